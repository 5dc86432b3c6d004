//! Plans attention.

use super::*;
use crate::routines::attention::{Options, attention, attention_reporting_to};

#[test]
fn any_attention() {
    plan_for_all("attention", |case| {
        let (lengths, dtype) = (case.shape(2), case.dtype(DType::is_float));
        let queries = case.one_of(&[1, 8, 9, lengths[0].min(1 << 16)]);
        let (batch, key_heads, group) = (1 + case.below(9), 1 + case.below(9), case.one_of(&[1, 1, 4]));
        let (keys, size) = (lengths[1].min(1 << 20), case.one_of(&[1, 7, 40, 64, 65, 128, 136, 256, 257]));
        let (value_size, is_dense) = (case.one_of(&[size, size, 8, 300]), case.below(2) == 0);
        let operand = |shape: [usize; 4]| match is_dense {
            true => Ok(Term::array(&case.planner.array(&shape, dtype)?)),
            false => case.array(&shape, dtype),
        };
        let q = operand([batch, key_heads * group, queries, size])?;
        let (k, v) = (operand([batch, key_heads, keys, size])?, operand([batch, key_heads, keys, value_size])?);
        let perhaps = |shape: &[usize], dtype| (case.below(3) == 0).then(|| case.array(shape, dtype)).transpose();
        let options = Options {
            mask: perhaps(&[batch, 1, 1, keys], DType::Bool)?,
            bias: perhaps(&[queries, keys], dtype)?,
            lengths: perhaps(&[batch], DType::I64)?,
            is_causal: case.below(2) == 0,
            scale: case.one_of(&[None, None, Some(-1.0)]),
        };
        let check = options.lengths.as_ref().map(|_| case.check.clone());
        attention_reporting_to(case.planner, [&q, &k, &v], &options, check).map(drop)
    });
}

#[test]
fn each_kernel_has_its_cases_and_none_stores_the_scores() {
    use DType::*;
    const KEYS: usize = 4096;
    let (decode, flash, tiled) = (&["decode", "merge"][..], &["flash", "tiled"][..], &["tiled"][..]);
    for (name, card) in cards() {
        let [flash, of_f32] = match name {
            "T4" => [tiled; 2],
            _ if card.has_hopper_kernels => [&["warpgroups", "tiled"][..]; 2],
            _ => [flash, tiled],
        };
        // Eight queries of two heads fill so small a card.
        let of_eight = if name == "Orin" { &decode[..1] } else { decode };
        for (dtype, queries, size, expected) in [
            (BF16, 8, 256, of_eight),
            (BF16, 8, 257, tiled),
            (F64, 1, 64, decode),
            (F64, 1, 65, tiled),
            (BF16, 9, 64, flash),
            (F16, KEYS, 128, flash),
            (F16, KEYS, 136, tiled),
            (F16, KEYS, 60, tiled),
            (F32, KEYS, 64, of_f32),
            (F32, KEYS, 68, tiled),
        ] {
            let planner = Planner::new(card, Device::cpu(), []);
            let [q, k] = [queries, KEYS].map(|len| Term::array(&planner.array(&[1, 2, len, size], dtype).unwrap()));
            let result = attention(&planner, [&q, &k, &k], &Options::default()).unwrap();
            let plan = planner.finish(Some(result));
            let kinds = Vec::from_iter(plan.names().filter_map(|name| name.split('_').nth(3)));
            assert_eq!(kinds, expected, "{name}, {dtype}, {queries} queries of {size}");
            // The operands are temporaries too.
            let own_bytes = plan.scratch_bytes - 2 * (queries + KEYS) * size * dtype.size();
            assert!(own_bytes < 1 << 20, "{name}, {dtype}, {queries} queries of {size}");
        }
    }
}
