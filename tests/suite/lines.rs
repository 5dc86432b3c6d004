//! Work that shares passes over memory: several reductions, long and ragged lines, and normalisations of expressions.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Reduction, Result};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::accuracy::Failures;
use crate::assert_error;
use crate::samples::{FORMS, Form, Values, arrange, cpu, mirror, seeded, shard, values};

crate::tests! {
    Both: columns_reduce_together, rows_reduce_together, ragged_lines_keep_every_element, long_lines_keep_every_element,
        softmaxes_take_expressions, gradients_and_layer_norms_take_expressions, lazy_softmaxes_sit_in_expressions;
    Gpu: long_formulas_take_few_launches, few_long_lines_normalize, views_normalize;
}

/// For results of about the size of `magnitude`.
pub fn tolerance(dtype: DType, magnitude: f64) -> Tolerance {
    let epsilon = if dtype.real() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    match dtype {
        _ if !dtype.is_inexact() => Tolerance::EXACT,
        _ if dtype.size() == 2 => Tolerance::within(1.0 / 64.0, 32.0 * epsilon * magnitude),
        _ => Tolerance::within(32.0 * epsilon, 32.0 * epsilon * magnitude),
    }
}

/// Random reductions of two arrays and their product, as one call, against each alone on the CPU.
fn reduce_together(stream: &Stream, lines: &[(&[usize], &[usize])]) -> Result<()> {
    use Reduction::*;
    const REDUCTIONS: [Reduction; 10] =
        [Sum, Mean, Var { ddof: 0 }, Std { ddof: 1 }, Min, Max, ArgMin, ArgMax, All, Norm];
    const TYPES: [DType; 7] = [DType::F32, DType::F32, DType::BF16, DType::F64, DType::C32, DType::U8, DType::I32];
    let mut failures = Failures::default();
    for (seed, &(shape, axes)) in lines.iter().chain(lines).enumerate() {
        let rng = &mut seeded(seed as u64);
        let mut operand = || {
            let (dtype, form) = (*TYPES.choose(rng).unwrap(), rng.random_range(0..FORMS.len()));
            arrange(&cpu(), &values(rng, dtype, shape, Values::Tame)?, FORMS[if seed < lines.len() { 0 } else { form }])
        };
        let on_cpu = [operand()?, operand()?];
        let placed = [mirror(stream, &on_cpu[0])?, mirror(stream, &on_cpu[1])?];
        fn term([[x, _], [y, _]]: &[[DynTensor; 2]; 2], number: usize) -> DynExpr<'_> {
            match number {
                0 => x.into(),
                1 => y.into(),
                _ => DynExpr::apply(Op::Mul, [DynExpr::from(x).cast(DType::F32), DynExpr::from(y).cast(DType::F32)]),
            }
        }
        let mut draw = |_| {
            let (number, reduction) = (rng.random_range(0..3), *REDUCTIONS.choose(rng).unwrap());
            (number, if number == 2 || reduction.accepts(on_cpu[number][0].dtype()) { reduction } else { Mean })
        };
        let chosen: Vec<_> = (0..2 + seed % 5).map(&mut draw).collect();
        let lazy = chosen.iter().map(|&(number, reduction)| term(&placed, number).reduced(reduction, Some(axes)));
        let len = axes.iter().map(|&axis| shape[axis]).product::<usize>() as f64;
        for (actual, &(number, reduction)) in DynExpr::eval_all(lazy)?.iter().zip(&chosen) {
            let expected = term(&on_cpu, number).reduced(reduction, Some(axes)).eval()?;
            // A sum's error goes with its terms' sizes, not its own.
            let tolerance = tolerance(actual.dtype(), if reduction == Sum { len } else { 1.0 });
            failures.note(compare(actual, &expected, tolerance), || format!("seed {seed} {reduction:?} of {chosen:?}"));
        }
    }
    failures.finish()
}

/// Narrow rows with some left over, wide ones, short columns, and two reduced axes.
fn columns_reduce_together(stream: &Stream) -> Result<()> {
    reduce_together(
        stream,
        &[
            (&[9001, 70], &[0]),
            (&[40_003, 3], &[0]),
            (&[700, 523], &[0]),
            (&[5, 30_000], &[0]),
            (&[30, 9, 40, 12], &[0, 2]),
        ],
    )
}

/// Rows that no team can hold, whole arrays, two reduced axes, and short lines.
fn rows_reduce_together(stream: &Stream) -> Result<()> {
    reduce_together(
        stream,
        &[(&[2, 270_001], &[1]), (&[601, 503], &[0, 1]), (&[40, 5, 500], &[0, 2]), (&[3, 2000, 20], &[0, 2])],
    )
}

/// The values are small whole numbers, so an element that is lost, or met twice, shows.
fn keep_every_element(stream: &Stream, cases: &[(DType, [usize; 2], Form, Form)]) -> Result<()> {
    let mut failures = Failures::default();
    for (seed, &(dtype, shape @ [rows, len], from, to)) in cases.iter().enumerate() {
        let rng = &mut seeded(seed as u64);
        let mut numbers = |rows: usize| {
            let mut numbers: Vec<u8> = (0..rows * len).map(|_| rng.random_range(1..30)).collect();
            // The largest is at or near an end.
            (0..rows).for_each(|row| numbers[row * len + (len + row % 7 - 3) % len] = 40);
            DynExpr::from(CuTensor::from_shape(&cpu(), [rows, len], &numbers)?).cast(dtype).eval()
        };
        let (x, gain) = (numbers(rows)?, numbers(1)?);
        let results = |stream: &Stream| {
            let ([x, _], gain) = (arrange(stream, &x, from)?, gain.to_device(stream)?);
            let [mut output, whole] = arrange(stream, &DynTensor::filled(&cpu(), &shape, 0f32.into())?, to)?;
            let along = |reduction| DynExpr::from(&x).reduced(reduction, Some(&[1])).cast(DType::F32);
            let single = |array| DynExpr::from(array).cast(DType::F32);
            let total = single(&x).reduced(Reduction::Sum, Some(&[1]));
            let own = DynExpr::apply(Op::MulAdd, [single(&x), single(&gain), along(Reduction::ArgMax)]);
            DynTensor::assign_all(std::slice::from_mut(&mut output), &[DynExpr::apply(Op::Add, [own, total])])?;
            let spread = DynExpr::apply(Op::Div, [along(Reduction::Var { ddof: 0 }), along(Reduction::Max)]);
            Ok::<_, cuarray::Error>((whole, spread.eval()?))
        };
        let (actual, expected) = (results(stream)?, results(&cpu())?);
        let outcome = compare(&actual.0, &expected.0, Tolerance::EXACT).and(compare(
            &actual.1,
            &expected.1,
            tolerance(if dtype.size() == 2 { dtype } else { DType::F32 }, 0.0),
        ));
        failures.note(outcome, || format!("{dtype} {shape:?} from {from:?} to {to:?}"));
    }
    failures.finish()
}

fn ragged_lines_keep_every_element(stream: &Stream) -> Result<()> {
    use {DType::*, Form::*};
    keep_every_element(
        stream,
        &[
            (F32, [37, 255], Dense, Dense),
            (F32, [37, 257], Dense, Dense),
            (F32, [301, 1001], Dense, Dense),
            (F32, [9, 1024], Misaligned, Padded),
            (BF16, [301, 1027], Dense, Dense),
            (BF16, [9, 514], Padded, Misaligned),
            (U8, [9, 4099], Dense, Dense),
            (F64, [9, 129], Misaligned, Dense),
        ],
    )
}

/// In clusters of each size, and on both sides of the longest line that one holds.
fn long_lines_keep_every_element(stream: &Stream) -> Result<()> {
    use {DType::*, Form::*};
    keep_every_element(
        stream,
        &[
            (F32, [7, 16_388], Dense, Dense),
            (BF16, [7, 50_257], Dense, Dense),
            (F32, [3, 30_001], Flipped, Dense),
            (F64, [3, 9000], Dense, Padded),
            (F32, [2, 131_072], Dense, Dense),
            (F32, [2, 131_076], Dense, Dense),
        ],
    )
}

/// Lines in registers, in a cluster, too long for that, and across memory.
const NORMALIZED: [([usize; 2], usize); 6] =
    [([90, 13], 1), ([70, 1001], 1), ([3, 40_000], 1), ([2, 270_001], 1), ([700, 104], 0), ([5, 20_000], 0)];

/// Compares a normalisation of expressions with the CPU's of their values. Every other one costs too much to recompute.
fn normalize_expressions(
    stream: &Stream,
    magnitude: f64,
    normalize: impl for<'a> Fn([DynExpr<'a>; 2], usize) -> Result<DynTensor>,
) -> Result<()> {
    let mut failures = Failures::default();
    for (seed, (shape, axis)) in NORMALIZED.into_iter().enumerate() {
        let (rng, dtype) = (&mut seeded(seed as u64), [DType::F64, DType::BF16, DType::F32, DType::F32][seed % 4]);
        let mut operand = |shape: &[usize]| values(rng, dtype, shape, Values::Tame)?.to_device(stream);
        let (x, y, row) = (operand(&shape)?, operand(&shape)?, operand(&shape[1..])?);
        let sum = || DynExpr::apply(Op::Add, [(&x).into(), if seed == 5 { &y } else { &row }.into()]);
        let product = || DynExpr::apply(Op::Mul, [(&y).into(), (&row).into()]);
        let stored = [sum().eval()?.to_device(&cpu())?, product().eval()?.to_device(&cpu())?];
        let (actual, expected) = (normalize([sum(), product()], axis)?, normalize(stored.map(Into::into), axis)?);
        failures.note(compare(&actual, &expected, tolerance(dtype, magnitude)), || format!("{dtype} {shape:?}"));
    }
    failures.finish()
}

fn softmaxes_take_expressions(stream: &Stream) -> Result<()> {
    normalize_expressions(stream, 0.0, |[x, _], axis| x.softmax(axis))?;
    normalize_expressions(stream, 0.0, |[x, _], axis| x.log_softmax(axis))
}

fn gradients_and_layer_norms_take_expressions(stream: &Stream) -> Result<()> {
    normalize_expressions(stream, 1.0, |[x, upstream], axis| {
        let y = x.softmax(axis)?;
        DynExpr::apply(Op::Abs, [y.into()]).softmax_grad(upstream, axis)
    })?;
    normalize_expressions(stream, 1.0, |[x, gain], _| x.layer_norm(gain.clone(), gain, 1e-5))
}

/// Compares each normalisation of an array in a form with the CPU's. Only `layer_norm` keeps to the last axis.
fn normalize_arrays(stream: &Stream, cases: &[(DType, &[usize], usize, Form)]) -> Result<()> {
    let (mut failures, mut is_wanted) = (Failures::default(), shard());
    for (seed, &(dtype, shape, axis, form)) in cases.iter().enumerate().filter(|_| is_wanted()) {
        let mut operand = {
            let mut rng = seeded(seed as u64);
            move |shape: &[usize]| values(&mut rng, dtype, shape, Values::Tame)
        };
        let row = &shape[shape.len() - 1..];
        let (x, upstream, gain, bias) = (operand(shape)?, operand(shape)?, operand(row)?, operand(row)?);
        let weights = DynExpr::from(&x).softmax(axis)?;
        let results = |stream: &Stream| {
            let ([x, _], [turned, _]) = (arrange(stream, &x, form)?, arrange(stream, &upstream, form)?);
            let [weights, gain, bias] = [&weights, &gain, &bias].map(|array| array.to_device(stream));
            Ok::<_, cuarray::Error>([
                ("softmax", 0.0, DynExpr::from(&x).softmax(axis)?),
                ("log_softmax", 0.0, DynExpr::from(&x).log_softmax(axis)?),
                ("softmax_grad", 8.0 / shape[axis] as f64, DynExpr::from(weights?).softmax_grad(turned.into(), axis)?),
                ("layer_norm", 4.0, DynExpr::from(&x).layer_norm(gain?.into(), bias?.into(), 1e-5)?),
            ])
        };
        for ((name, magnitude, actual), (.., expected)) in results(stream)?.into_iter().zip(results(&cpu())?) {
            // The weights of a long line are subnormal in `f16`.
            let magnitude = if dtype == DType::F16 { magnitude.max(1.0 / 32.0) } else { magnitude };
            let outcome = compare(&actual, &expected, tolerance(dtype, magnitude));
            failures.note(outcome, || format!("{name} of {form:?} {dtype} {shape:?}"));
        }
    }
    failures.finish()
}

/// On both sides of the shortest, the longest and the most lines that an H100 spreads over clusters.
fn few_long_lines_normalize(stream: &Stream) -> Result<()> {
    use {DType::*, Form::*};
    normalize_arrays(
        stream,
        &[
            (F32, &[3, 4096], 1, Dense),
            (F32, &[3, 4100], 1, Dense),
            (F64, &[2, 2051], 1, Misaligned),
            (BF16, &[33, 8201], 1, Dense),
            (BF16, &[34, 8201], 1, Dense),
            (F16, &[5, 25_751], 1, Padded),
            (F32, &[9001], 0, Flipped),
            (F32, &[9001, 3], 0, Stepped),
            (F64, &[32_768], 0, Dense),
            (F64, &[32_770], 0, Dense),
            (BF16, &[34, 121_167], 1, Dense),
            (F64, &[17, 114_688], 1, Dense),
            (F64, &[17, 114_690], 1, Dense),
        ],
    )
}

/// Arrays that are read across their grain, that are copied first, and whose columns' statistics are.
fn views_normalize(stream: &Stream) -> Result<()> {
    use {DType::*, Form::*};
    normalize_arrays(
        stream,
        &[
            (F32, &[384, 512], 1, Transposed),
            (F32, &[385, 512], 1, Transposed),
            (BF16, &[85, 1024, 4], 2, Transposed),
            (F16, &[1001, 300], 1, Transposed),
            (F64, &[4, 64, 1123], 2, Transposed),
            (F16, &[1500, 64, 3], 1, Dense),
            (F32, &[40, 7001], 0, Dense),
            (F64, &[2100, 127], 1, Dense),
            (F64, &[2100, 129], 1, Dense),
            (BF16, &[93, 5184], 0, Dense),
            (F16, &[2, 2047, 1023], 1, Dense),
            (F32, &[2, 2048, 1025], 1, Dense),
        ],
    )
}

fn lazy_softmaxes_sit_in_expressions(stream: &Stream) -> Result<()> {
    let close = Tolerance::within(1e-5, 1e-6);
    for (shape, axis) in [([50, 301], 1), ([700, 104], 0)] {
        let mut x = CuMatrix::<f32>::zeros(stream, shape)?;
        Rng::new(1).fill_normal(&mut x, 100.0, 2.0)?;
        let (shares, logarithms) = (x.softmax(axis)?, x.log_softmax(axis)?);
        let entropy = (x.along(axis).softmax() * x.along(axis).log_softmax()).sum_axis(axis)?;
        compare(&entropy, &(&shares * &logarithms).sum_axis(axis)?, close)?;
        compare(&(&x * 0.0 + x.along(axis).logsumexp()).eval()?, &(&x - &logarithms).eval()?, close)?;
    }
    const INFINITY: f32 = f32::INFINITY;
    let rows = [[-INFINITY, -INFINITY], [INFINITY, 0.0], [3e38, 3e38], [0.0, -30.0], [-INFINITY, 2.0], [f32::NAN, 0.0]];
    let x = CuMatrix::from_nested(stream, &rows)?;
    let expected = [[-INFINITY], [INFINITY], [3e38], [(-30f32).exp()], [2.0], [f32::NAN]];
    compare(&x.along(-1).logsumexp().eval()?, &CuMatrix::from_nested(stream, &expected)?, Tolerance::ulps(4))?;
    compare(&x.along(-1).log_softmax().eval()?, &x.log_softmax(1)?, Tolerance::ulps(4))?;
    compare(&x.along(-1).softmax().eval()?, &x.softmax(1)?, Tolerance::ulps(4))?;
    assert_eq!(CuMatrix::<f64>::ones(stream, [2, 4])?.along(..).softmax().eval()?.to_vec()?, [0.125; 8]);

    let empty = CuMatrix::<f32>::ones(stream, [2, 0])?;
    assert_eq!(empty.along(1).softmax().eval()?.shape(), [2, 0]);
    assert_eq!(empty.along(1).logsumexp().to_vec()?, [-INFINITY; 2]);
    assert_eq!(empty.cast::<f16>().logsumexp()?.item()?, f16::NEG_INFINITY);
    assert_error!(x.along(2).softmax().eval(), Index, "softmax");
    assert_error!(DynExpr::from(&x).cast(DType::I32).logsumexp_along(None).eval(), DType, "logsumexp");
    Ok(())
}

fn long_formulas_take_few_launches(stream: &Stream) -> Result<()> {
    let (x, gain) = (CuMatrix::<f32>::ones(stream, [300, 1001])?, CuVector::<f32>::ones(stream, 1001)?);
    assert_eq!(stream.capture(|| (&x + &x).log_softmax(1))?.0.steps(), 1);
    assert_eq!(stream.capture(|| (&x + &x).layer_norm(&gain, &gain, 1e-5))?.0.steps(), 1);
    assert_eq!(stream.capture(|| x.softmax_grad(&x * &gain, 1))?.0.steps(), 1);

    // A graph replays a cluster's launch.
    let long = CuMatrix::<f32>::ones(stream, [3, 1 << 16])?;
    let (graph, shares) = stream.capture(|| (&long * 2.0).softmax(1))?;
    graph.replay()?;
    assert!(shares.equals(&long / 65_536.0)?);
    Ok(())
}
