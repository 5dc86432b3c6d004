//! The checks of scaled dot-product attention.

use std::sync::Arc;

use super::normalize::float_type;
use crate::base::error::{ensure, error};
use crate::expression::Term;
use crate::expression::cache::{self, Call, Operands};
use crate::launch::MAX_POSITIONS;
use crate::primitives::attention::{Attend, KeyLengths};
use crate::primitives::{Runner, check_type};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Layout, Result};

const WHAT: &str = "attention";

/// See [`Attention`](crate::Attention).
#[derive(Clone, Default)]
pub struct Options {
    pub mask: Option<Term>,
    pub bias: Option<Term>,
    pub lengths: Option<Term>,
    pub is_causal: bool,
    pub scale: Option<f64>,
}

fn four_axes(name: &str, term: &Term) -> Result<[usize; 4]> {
    let shape = term.shape()?;
    let axes = "[batch, heads, length, size]";
    let lengths = shape.try_into().map_err(|_| error!(Shape, "{WHAT}: the {name}, of {shape:?}, are not {axes}"))?;
    let fits = shape.iter().all(|&len| len <= MAX_POSITIONS);
    ensure!(fits, Shape, "{WHAT}: the {name}, of {shape:?}, have an axis longer than 2^30");
    Ok(lengths)
}

/// The shapes that the queries, keys, values, mask, bias and lengths are broadcast to.
fn shapes([queries, keys, values]: [&Term; 3]) -> Result<[Vec<usize>; 6]> {
    let (q, k, v) = (four_axes("queries", queries)?, four_axes("keys", keys)?, four_axes("values", values)?);
    let ([batch, heads, rows, size], [key_batch, key_heads, count, key_size]) = (q, k);
    ensure!(k[..3] == v[..3], Shape, "{WHAT}: keys of {k:?} and values of {v:?} differ before their last axes");
    let fits = size == key_size && [1, batch].contains(&key_batch);
    ensure!(fits, Shape, "{WHAT}: queries of {q:?} and keys of {k:?} differ in their batch or size");
    ensure!(
        heads.is_multiple_of(key_heads),
        Shape,
        "{WHAT}: {heads} heads of queries cannot share {key_heads} of keys"
    );
    ensure!(size > 0, Shape, "{WHAT}: the queries, of {q:?}, have a size of zero");
    let fits = (batch * heads).saturating_mul(rows) <= MAX_POSITIONS;
    ensure!(fits, Shape, "{WHAT}: the queries, of {q:?}, have more than 2^30 rows");
    let (scores, of_keys) = (vec![batch, heads, rows, count], |size| vec![batch, key_heads, count, size]);
    Ok([q.into(), of_keys(size), of_keys(v[3]), scores.clone(), scores, vec![batch]])
}

/// The terms are the queries, the keys and the values. The result lies in memory as `[batch, queries, heads, size]`.
pub fn attention(runner: &dyn Runner, operands: [&Term; 3], options: &Options) -> Result<RawArray> {
    let keys = four_axes("keys", operands[1])?[2];
    let describe = move |length| error!(Index, "{WHAT}: a key length of {length} is not between 0 and {keys}");
    let check = options.lengths.as_ref().map(|_| DeviceCheck::new(runner.device(), describe)).transpose()?;
    attention_reporting_to(runner, operands, options, check)
}

/// There must be a check if there are lengths.
pub fn attention_reporting_to(
    runner: &dyn Runner,
    operands: [&Term; 3],
    options: &Options,
    check: Option<Arc<DeviceCheck>>,
) -> Result<RawArray> {
    let (dtype, shapes, is_causal) = (float_type(WHAT, operands[0])?, shapes(operands)?, options.is_causal);
    let scale = options.scale.unwrap_or_else(|| (shapes[0][3] as f64).sqrt().recip());
    let is_finite = if dtype == DType::F64 { scale.is_finite() } else { (scale as f32).is_finite() };
    ensure!(is_finite, Argument, "{WHAT}: a scale of {scale:e} is not finite in {}", dtype.wide());
    let has_keys = shapes[1][2] > 0;
    ensure!(has_keys || check.is_none(), Shape, "{WHAT}: there are key lengths, but no room for a key");

    let optional = [&options.mask, &options.bias, &options.lengths].map(Option::as_ref);
    let (all, are_given) = ([operands.map(Some), optional].concat(), optional.map(|term| term.is_some()));
    let names = ["queries", "keys", "values", "mask", "bias", "key lengths"];
    for (place, wanted) in [dtype, dtype, dtype, DType::Bool, dtype, DType::I64].into_iter().enumerate() {
        let Some(term) = all[place] else { continue };
        let (name, own, shape) = (names[place], term.shape()?, &shapes[place]);
        check_type(WHAT, term.dtype()?, wanted)?;
        let fits = Layout::row_major(own)?.broadcast(shape).is_ok();
        ensure!(fits, Shape, "{WHAT}: shape {own:?} of the {name} does not broadcast to {shape:?}");
    }

    let routine = |runner: &dyn Runner, terms: &[&Term]| {
        let (mut terms, mut arrays) = (terms.iter(), [const { None }; 6]);
        for place in (0..all.len()).filter(|&place| all[place].is_some()) {
            let array = terms.next().expect("each has a term").to_array(WHAT, runner)?;
            arrays[place] = Some(array.broadcast(&shapes[place])?);
        }
        let [Some(queries), Some(keys), Some(values), mask, bias, counts] = arrays else {
            unreachable!("the first three are always given")
        };
        let stored = [shapes[0][0], shapes[0][2], shapes[0][1], shapes[2][3]];
        let result = runner.array(&stored, dtype)?.permuted(&[0, 2, 1, 3])?;
        if result.layout.is_empty() || !has_keys {
            return runner.fill(&result, 0.0).map(|()| Some(result));
        }
        let lengths = counts.zip(check.clone()).map(|(counts, check)| KeyLengths { counts, check });
        runner.apply(&Attend {
            queries,
            keys,
            values,
            mask,
            bias,
            lengths,
            is_causal,
            scale,
            output: result.clone(),
        })?;
        Ok(Some(result))
    };
    let (terms, mut made) = (Vec::from_iter(all.iter().copied().flatten()), None);
    let call = Call::Attention { are_given, is_causal, scale_bits: scale.to_bits() };
    let operands = Operands { terms: &terms, checks: check.as_slice(), ..Operands::default() };
    cache::run(runner, call, operands, &routine, &mut made)?;
    Ok(made.expect("the routine makes an array"))
}
