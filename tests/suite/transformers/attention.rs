//! Attention. The shapes lie on both sides of each tile's edge, and of each choice between kernels.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Result};
use rand::RngExt;

use super::{FLOATS, check_within, rounded, widened};
use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::assert_error;
use crate::samples::{FORMS, Form, Values, WRITABLE, arrange, cpu, seeded, values};

crate::tests! {
    Both: lengths_match_the_formula, head_sizes_match_the_formula, hidden_keys_have_no_effect, any_view_will_do,
        extreme_scales_match_the_formula, a_seen_nan_spoils_only_its_queries, small_weights_add_up,
        heads_merge_without_a_copy, one_graph_serves_a_growing_cache, bad_lengths_are_reported,
        edge_cases_and_mistakes;
}

#[derive(Clone, Copy, Debug)]
enum Hiding {
    None,
    /// For each query and key, with some rows hidden whole.
    Mask,
    /// The same by minus infinity, among finite biases.
    Bias,
    /// A mask of each sequence's keys, and a finite bias for each head.
    Padding,
    /// The type's lowest number as a bias. It hides nothing, so a row of it is a mean of all the values.
    Lowest,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    dtype: DType,
    queries: usize,
    keys: usize,
    /// Of the keys, and of the values.
    sizes: [usize; 2],
    /// Of the queries, and of the keys.
    heads: [usize; 2],
    is_causal: bool,
    hiding: Hiding,
    /// For the two sequences of the batch.
    lengths: Option<[i64; 2]>,
    form: Form,
    scale: Option<f64>,
    /// Of the queries and keys, and of the values.
    magnitudes: [f64; 2],
    /// Whether the operands are whole numbers. With a power of two as the scale, the scores are then exact.
    is_exact: bool,
}

const BATCH: usize = 2;
/// A count of queries for the decoding kernel, and one for the others.
const FEW_AND_MANY: [usize; 2] = [3, 70];

impl Case {
    fn new(dtype: DType, queries: usize, keys: usize) -> Case {
        Case {
            dtype,
            queries,
            keys,
            sizes: [64; 2],
            heads: [2, 1],
            is_causal: false,
            hiding: Hiding::None,
            lengths: None,
            form: Form::Dense,
            scale: None,
            magnitudes: [1.0; 2],
            is_exact: false,
        }
    }

    fn scale(&self) -> f64 {
        self.scale.unwrap_or((self.sizes[0] as f64).sqrt().recip())
    }

    fn operands(&self) -> Result<[DynTensor; 3]> {
        let Case { dtype, queries, keys, sizes, heads, magnitudes, .. } = *self;
        let mut rng = seeded((queries * keys) as u64);
        let mut draw = |shape: [usize; 4], magnitude: f64| {
            let drawn = widened(&values(&mut rng, DType::F64, &shape, Values::Tame)?)? * magnitude;
            rounded(if self.is_exact { drawn.round() } else { drawn }, dtype)
        };
        Ok([
            draw([BATCH, heads[0], queries, sizes[0]], magnitudes[0])?,
            draw([BATCH, heads[1], keys, sizes[0]], magnitudes[0])?,
            draw([BATCH, heads[1], keys, sizes[1]], magnitudes[1])?,
        ])
    }

    /// The mask and the bias. Every seventh key is hidden from all queries.
    fn masks(&self) -> Result<[Option<DynTensor>; 2]> {
        let (Case { dtype, queries, keys, heads, .. }, mut rng) = (*self, seeded(7));
        let mut mask = |shape: [usize; 4]| {
            let is_seen = |i: usize| i % keys % 7 != 3 && i / keys % shape[2] % 5 != 1 && rng.random_bool(0.7);
            CuTensor::from_shape(&cpu(), shape, &Vec::from_iter((0..shape.iter().product()).map(is_seen)))
        };
        let bias = |shape: [usize; 4]| widened(&values(&mut seeded(8), dtype, &shape, Values::Tame)?);
        let whole = [BATCH, heads[0], queries, keys];
        Ok(match self.hiding {
            Hiding::None => [None, None],
            Hiding::Mask => [Some(mask(whole)?.into()), None],
            Hiding::Bias => [None, Some(rounded(mask(whole)?.select(bias(whole)?, f64::NEG_INFINITY), dtype)?)],
            Hiding::Padding => {
                [Some(mask([BATCH, 1, 1, keys])?.into()), Some(rounded(bias([1, heads[0], 1, keys])? * 4.0, dtype)?)]
            }
            Hiding::Lowest => [None, Some(rounded(mask([1, 1, queries, keys])?.select(0.0, -largest(dtype)), dtype)?)],
        })
    }

    /// For each score, its bias or minus infinity.
    fn addends(&self, [mask, bias]: &[Option<DynTensor>; 2]) -> Result<CuTensor<f64>> {
        let Case { queries, keys, heads, is_causal, lengths, .. } = *self;
        let shape = [BATCH, heads[0], queries, keys];
        let spread = |array: &Option<DynTensor>, otherwise: f64| match array {
            Some(array) => widened(array)?.broadcast(shape)?.to_vec(),
            None => Ok(vec![otherwise; shape.iter().product()]),
        };
        let (mask, mut addends) = (spread(mask, 1.0)?, spread(bias, 0.0)?);
        for (i, addend) in addends.iter_mut().enumerate() {
            let (batch, query, key) = (i / keys / queries / heads[0], i / keys % queries, i % keys);
            let length = lengths.map_or(keys, |lengths| lengths[batch] as usize);
            if mask[i] == 0.0 || key >= length || (is_causal && key + queries > query + length) {
                *addend = f64::NEG_INFINITY;
            }
        }
        CuTensor::from_shape(&cpu(), shape, &addends)
    }

    /// The result, and the bounds of docs/transformers.md.
    fn formula(&self, operands: &[DynTensor; 3], addends: &CuTensor<f64>) -> Result<(CuTensor<f64>, Vec<f64>)> {
        let (group, scale) = (self.heads[0] / self.heads[1], self.scale());
        let shared = |array: &DynTensor| widened(array)?.repeat(1, group).eval();
        let (q, k, v) = (widened(&operands[0])?, shared(&operands[1])?.into_swap_axes(2, 3)?, shared(&operands[2])?);
        let sees_any = addends.is_finite().along(-1).any();
        let weights = sees_any.select((q.matmul(&k)? * scale + addends).softmax(-1)?, 0.0).eval()?;

        let ([fixed, per_score], (_, tiniest)) = (roundings(self.dtype, self.keys), epsilon_and_tiniest(self.dtype));
        let scores = (q.abs().matmul(k.abs())? * scale.abs()).along(-1).max();
        let relative = scores * if self.is_exact { 0.0 } else { per_score } + fixed;
        Ok((weights.matmul(&v)?, (relative * weights.matmul(v.abs())? + tiniest).to_vec()?))
    }

    fn attend(&self, stream: &Stream, operands: &[DynTensor; 3], masks: &[Option<DynTensor>; 2]) -> Result<DynTensor> {
        let place = |array: &DynTensor| arrange(stream, array, self.form).map(|[view, _]| DynExpr::from(view));
        let mut how = Attention::default();
        (how.is_causal, how.scale) = (self.is_causal, self.scale);
        (how.mask, how.bias) = (masks[0].as_ref().map(place).transpose()?, masks[1].as_ref().map(place).transpose()?);
        if let Some(lengths) = self.lengths {
            how.key_lengths = Some(place(&CuVector::from_slice(&cpu(), &lengths)?.into())?);
        }
        let [q, k, v] = [place(&operands[0])?, place(&operands[1])?, place(&operands[2])?];
        let again = q.clone().attention(k.clone(), v.clone(), how.clone())?;
        let result = q.attention(k, v, how)?;
        compare(&again, &result, Tolerance::EXACT).map(|()| result)
    }

    /// With ordinary numbers, and then with NaN and infinities in the keys and values that no query sees.
    fn check(&self, stream: &Stream) -> Result<()> {
        let (mut operands, masks) = (self.operands()?, self.masks()?);
        let addends = self.addends(&masks)?;
        let (expected, bounds) = self.formula(&operands, &addends)?;
        check_within(&self.attend(stream, &operands, &masks)?, &expected, &bounds)?;

        let is_seen = addends.is_finite().along([1, 2]).any().swap_axes(2, 3).eval()?;
        if is_seen.all()?.item()? {
            return Ok(());
        }
        for (operand, poison) in operands[1..].iter_mut().zip([f64::INFINITY, f64::NAN]) {
            *operand = rounded(is_seen.select(widened(operand)?, poison), self.dtype)?;
        }
        check_within(&self.attend(stream, &operands, &masks)?, &expected, &bounds)
            .map_err(|error| cuarray::Error::new(error.kind(), format!("with NaN where no query looks, {error}")))
    }
}

/// The relative error of a result, and what each unit of its scores' size adds to that.
fn roundings(dtype: DType, keys: usize) -> [f64; 2] {
    let (epsilon, _) = epsilon_and_tiniest(dtype);
    let working = epsilon.min(f32::EPSILON.into());
    [epsilon + (16.0 + keys as f64 / 16.0) * working, 4.0 * working]
}

fn largest(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::MAX.into(),
        DType::BF16 => bf16::MAX.into(),
        DType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    }
}

/// Checks the cases that `of_type` gives for each type.
fn check_all(stream: &Stream, of_type: impl Fn(DType, &mut dyn FnMut(Case))) -> Result<()> {
    let mut cases = Vec::new();
    FLOATS.into_iter().for_each(|dtype| of_type(dtype, &mut |case| cases.push((cases.len(), case))));
    Failures::of_all(stream, &cases, |stream, (number, case)| (case.check(stream), format!("{number} {case:?}")))
}

fn lengths_match_the_formula(stream: &Stream) -> Result<()> {
    let few = [(1, 1), (1, 32), (1, 33), (1, 64), (1, 65), (1, 128), (1, 129), (8, 5), (8, 300), (1, 4500)];
    let many = [(9, 1), (9, 300), (63, 65), (64, 64), (65, 63), (128, 128), (129, 129), (257, 100), (200, 333)];
    check_all(stream, |dtype, add| {
        for ((queries, keys), is_causal) in few.into_iter().chain(many).flat_map(|both| [(both, false), (both, true)]) {
            add(Case { is_causal, ..Case::new(dtype, queries, keys) });
        }
        // So many queries fill a card without splitting their keys.
        add(Case { heads: [48, 4], sizes: [8; 2], is_causal: true, ..Case::new(dtype, 8, 300) });
    })
}

fn head_sizes_match_the_formula(stream: &Stream) -> Result<()> {
    let alike = [1, 7, 8, 32, 33, 40, 65, 72, 128, 129, 136, 256, 257].map(|size| [size; 2]);
    check_all(stream, |dtype, add| {
        for sizes in alike.into_iter().chain([[128, 8], [8, 128], [192, 128], [24, 5]]) {
            for queries in FEW_AND_MANY {
                add(Case { sizes, is_causal: true, ..Case::new(dtype, queries, 131) });
            }
        }
    })
}

fn hidden_keys_have_no_effect(stream: &Stream) -> Result<()> {
    use Hiding::*;
    check_all(stream, |dtype, add| {
        for (queries, size) in [(3, 64), (133, 64), (70, 128)] {
            let case = Case { sizes: [size; 2], heads: [4, 2], ..Case::new(dtype, queries, 150) };
            for hiding in [Mask, Bias, Padding] {
                add(Case { hiding, ..case });
                add(Case { hiding, is_causal: true, lengths: Some([149, 64]), ..case });
            }
            // In `f16` the lowest number is so small that it only rounds the scores.
            (dtype != DType::F16).then(|| add(Case { hiding: Lowest, scale: Some(0.0625), ..case }));
            add(Case { lengths: Some([0, 150]), ..case });
            add(Case { lengths: Some([129, 2]), is_causal: true, ..case });
        }
    })
}

fn any_view_will_do(stream: &Stream) -> Result<()> {
    check_all(stream, |dtype, add| {
        for (&form, queries) in FORMS[1..WRITABLE].iter().flat_map(|form| FEW_AND_MANY.map(|queries| (form, queries))) {
            let (hiding, lengths) = (Hiding::Padding, Some([67, 30]));
            add(Case { form, hiding, lengths, heads: [6, 2], sizes: [16; 2], ..Case::new(dtype, queries, 70) });
        }
    })
}

fn extreme_scales_match_the_formula(stream: &Stream) -> Result<()> {
    check_all(stream, |dtype, add| {
        for case in FEW_AND_MANY.map(|queries| Case { is_causal: true, ..Case::new(dtype, queries, 140) }) {
            for scale in [0.0, -0.3, 0.9e-20, 1e-20, 5.0] {
                add(Case { scale: Some(scale), ..case });
            }
            // Only a row's largest scores count. From the second on, some are too large for the flash kernel.
            for exponent in [10, 15, 27, 60] {
                add(Case { scale: Some(2f64.powi(exponent)), is_exact: true, ..case });
            }
            let (huge, root) = (largest(dtype) / 2.0, largest(dtype).sqrt());
            add(Case { magnitudes: [1.0, huge], scale: Some(0.01), ..case });
            add(Case { magnitudes: [1.0, 1024.0 / huge], ..case });
            add(Case { magnitudes: [root / 32.0, 1.0], scale: Some(64.0 / huge), ..case });
            for scale in [1e20, 1.1e20].into_iter().filter(|_| dtype != DType::F16) {
                add(Case { magnitudes: [4e-11, 1.0], scale: Some(scale), ..case });
            }
        }
    })
}

/// Runs `check` for each type, with few and with many queries.
fn check_each_kernel(stream: &Stream, check: impl Fn(&Stream, DType, usize) -> Result<()> + Sync) -> Result<()> {
    let cases = FLOATS.map(|dtype| FEW_AND_MANY.map(|queries| (dtype, queries))).concat();
    Failures::of_all(stream, &cases, |stream, &(dtype, rows)| (check(stream, dtype, rows), format!("{dtype} {rows}")))
}

fn a_seen_nan_spoils_only_its_queries(stream: &Stream) -> Result<()> {
    check_each_kernel(stream, |stream, dtype, queries| {
        let (case, no_masks) = (Case { is_causal: true, ..Case::new(dtype, queries, 200) }, [None, None]);
        let (expected, bounds) = case.formula(&case.operands()?, &case.addends(&no_masks)?)?;
        // Only the last query sees the last key. For the queries themselves, that is the one to spoil.
        for spoilt in 0..3 {
            let mut operands = case.operands()?;
            operands[spoilt].slice_mut((.., .., -1))?.assign(cuarray::Scalar::from(f64::NAN).cast(dtype))?;
            let mut actual = widened(&case.attend(stream, &operands, &no_masks)?)?;
            let are_nan = actual.slice((.., .., -1))?.is_nan().eval()?;
            compare(&are_nan, &are_nan.ones_like()?, Tolerance::EXACT)?;
            actual.slice_mut((.., .., -1))?.assign(expected.slice((.., .., -1))?)?;
            check_within(&actual.into(), &expected, &bounds)?;
        }
        Ok(())
    })
}

/// One key takes nearly all the weight, and each of the others less than `f16` can hold.
fn small_weights_add_up(stream: &Stream) -> Result<()> {
    const KEYS: usize = 5000;
    check_each_kernel(stream, |stream, dtype, queries| {
        let is_first = indices::<i32, _>([1, 1, KEYS, 8], 2).equal(0).eval_on(stream)?;
        let q = rounded(CuTensor::<f64>::ones(stream, [1, 1, queries, 8])?.into_expr(), dtype)?;
        let (k, v) = (rounded(is_first.select(2.25, 0.0), dtype)?, rounded(is_first.select(0.0, 1024.0), dtype)?);
        let actual = DynExpr::from(q).attention(k.into(), v.into(), Attention::default().scale(1.0))?;
        let others = (KEYS - 1) as f64 * (-18f64).exp();
        let mean = 1024.0 * others / (1.0 + others);
        let bound = mean * roundings(dtype, KEYS)[0];
        check_within(&actual, &CuTensor::full(&cpu(), actual.shape(), mean)?, &vec![bound; actual.len()])
    })
}

fn heads_merge_without_a_copy(stream: &Stream) -> Result<()> {
    let fused = values(&mut seeded(1), DType::BF16, &[2, 50, 3, 4, 16], Values::Tame)?.to_device(stream)?;
    let fused: CuTensor<bf16> = fused.into_typed()?;
    let [q, k, v] = [0, 1, 2].map(|part| fused.index(2, part)?.into_swap_axes(1, 2));
    let (q, k, v) = (q?, k?, v?);
    let result = q.attention(&k, &v, Attention::causal())?;
    let of_copies = q.to_contiguous()?.attention(k.to_contiguous()?, &v * 1.0, Attention::causal())?;
    compare(&result, &of_copies, Tolerance::EXACT)?;
    assert!(result.into_swap_axes(1, 2)?.into_reshape([100, 64])?.is_contiguous());

    let shared = q.attention(k.slice(..1)?, v.slice(..1)?, Attention::causal())?;
    compare(&shared.index(0, 0)?, &of_copies.index(0, 0)?, Tolerance::EXACT)
}

fn one_graph_serves_a_growing_cache(stream: &Stream) -> Result<()> {
    let case = Case { is_causal: true, ..Case::new(DType::F32, 1, 300) };
    let operands = case.operands()?;
    let [q, k, v] = operands.each_ref().map(|own| own.to_device(stream)?.into_typed::<f32, cuarray::Dyn>());
    let (q, k, v, mut length) = (q?, k?, v?, CuScalar::new(stream, 0i64)?);
    let (graph, result) = stream.capture(|| q.attention(&k, &v, Attention::causal().key_lengths(&length)))?;
    for count in [0, 1, 64, 65, 301, 300] {
        length.fill(count)?;
        graph.replay()?;
        if count > 300 {
            assert_error!(result.to_vec(), Index, "301");
            continue;
        }
        let addends = Case { lengths: Some([count; 2]), ..case }.addends(&[None, None])?;
        let (expected, bounds) = case.formula(&operands, &addends)?;
        check_within(&result.to_device(&cpu())?.into(), &expected, &bounds)?;
    }
    Ok(())
}

fn bad_lengths_are_reported(stream: &Stream) -> Result<()> {
    for (dtype, queries) in [(DType::F32, 1), (DType::F32, 70), (DType::BF16, 70)] {
        let case = Case::new(dtype, queries, 200);
        let [q, k, v] = case.operands()?.map(|own| own.to_device(stream));
        let (q, k, v) = (q?, k?, v?);
        for bad in [-1, 201, 1 << 32, i64::MIN] {
            let how = Attention::causal().key_lengths(CuVector::from_slice(stream, &[5, bad])?);
            let result = DynExpr::from(&q).attention((&k).into(), (&v).into(), how)?;
            assert_error!(result.to_bytes(), Index, &format!("key length of {bad} is not between 0 and 200"));
        }
    }
    Ok(())
}

fn edge_cases_and_mistakes(stream: &Stream) -> Result<()> {
    let (ones, all) = (|shape: [usize; 4]| CuTensor::<f32>::ones(stream, shape), Attention::default);
    let attend = |q, k, v, how| ones(q)?.attention(ones(k)?, ones(v)?, how);
    let (q, k) = ([2, 4, 3, 8], [2, 2, 5, 8]);
    assert_eq!(attend(q, [2, 2, 0, 8], [2, 2, 0, 1], all())?.to_vec()?, [0.0; 24]);
    assert_eq!(attend([2, 4, 0, 8], k, k, all().key_lengths(1))?.shape(), [2, 4, 0, 8]);
    assert_eq!(attend(q, k, [2, 2, 5, 0], all())?.shape(), [2, 4, 3, 0]);
    // Scores of minus infinity are no mask.
    for queries in FEW_AND_MANY {
        let keys = CuTensor::full(stream, k, bf16::NEG_INFINITY)?;
        let result = ones([2, 2, queries, 8])?.cast::<bf16>().attention(&keys, keys.ones_like()?, all())?;
        assert!(result.is_nan().all()?.item()?, "{queries} queries");
    }

    assert_error!(ones(q)?.index(0, 0)?.attention(ones(k)?, ones(k)?, all()), Shape, "[batch, heads, length, size]");
    assert_error!(attend(q, k, [2, 2, 6, 8], all()), Shape, "values of [2, 2, 6, 8]");
    assert_error!(attend(q, [2, 2, 5, 7], k, all()), Shape, "batch or size");
    assert_error!(attend([3, 4, 3, 8], k, k, all()), Shape, "batch or size");
    assert_error!(attend([2, 3, 3, 8], k, k, all()), Shape, "3 heads of queries cannot share 2");
    assert_error!(attend([2, 4, 3, 0], [2, 2, 5, 0], k, all()), Shape, "size of zero");
    assert_error!(attend(q, k, k, all().mask(CuVector::<bool>::ones(stream, 3)?)), Shape, "[3] of the mask");
    assert_error!(attend(q, k, k, all().bias(CuVector::<f64>::ones(stream, 5)?)), DType, "f64");
    assert_error!(attend(q, k, k, all().key_lengths(CuVector::<i64>::ones(stream, 3)?)), Shape, "key lengths");
    assert_error!(attend(q, [2, 2, 0, 8], [2, 2, 0, 8], all().key_lengths(1)), Shape, "no room");
    for scale in [f64::NAN, 1e39] {
        assert_error!(attend(q, k, k, all().scale(scale)), Argument, "not finite in f32");
    }
    let one = ones([1, 1, 1, 1])?;
    let endless = one.broadcast([1, 1, (1 << 30) + 1, 1])?;
    assert_error!(one.attention(&endless, &endless, all()), Shape, "2^30");
    Ok(())
}
