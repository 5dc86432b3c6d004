//! Reductions inside expressions.

use std::sync::atomic::{AtomicUsize, Ordering};

use cuarray::kernel::Elementwise;
use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Reduction, Result};
use rand::RngExt;

use crate::accuracy::Failures;
use crate::assert_error;
use crate::samples::{FORMS, Values, arrange, cpu, seeded, values};

crate::tests! {
    Both: random_formulas_match_their_steps, common_formulas_match_their_definitions, extremes_reach_the_whole_line,
        updates_read_the_whole_line_first, repeated_calls_tell_reductions_apart, mistakes_wait_for_the_run, chains_may_be_deep;
    Gpu: a_formula_is_one_launch;
}

const REDUCTIONS: [Reduction; 12] = {
    use Reduction::*;
    [Sum, Prod, Mean, Var { ddof: 0 }, Std { ddof: 1 }, Min, Max, ArgMin, ArgMax, Any, All, Norm]
};

/// Each shape with its axes: short, ragged and whole lines, those of many warps, and some that no team can take.
const LINES: [(&[usize], &[usize]); 11] = [
    (&[300, 3], &[1]),
    (&[37, 129], &[1]),
    (&[600, 256], &[1]),
    (&[70, 30], &[0]),
    (&[5, 3001], &[1]),
    (&[3, 8192], &[1]),
    (&[2, 70_001], &[1]),
    (&[4, 9, 12], &[1, 2]),
    (&[4, 9, 12], &[0, 2]),
    (&[50, 1], &[1]),
    (&[400, 200], &[0]),
];

fn random_formulas_match_their_steps(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for seed in 0..66 {
        let (mut rng, (shape, axes)) = (seeded(seed), LINES[seed as usize % LINES.len()]);
        let (dtype, len) = (DType::ALL[seed as usize % 15], axes.iter().map(|&axis| shape[axis]).product::<usize>());
        // The product of a long line of floats has no digits left to compare.
        let suits = |reduction: &Reduction| {
            reduction.accepts(dtype) && (*reduction != Reduction::Prod || len < 4 || !dtype.is_inexact())
        };
        let reduction = Some(REDUCTIONS[seed as usize % 12]).filter(suits).unwrap_or(Reduction::Mean);
        let (x, result) = (values(&mut rng, dtype, shape, Values::Tame)?, reduction.result_type(dtype));
        let [placed, _] = arrange(stream, &x, FORMS[rng.random_range(0..2) * rng.random_range(0..FORMS.len())])?;
        let x = placed.to_device(&cpu())?;

        let times = |x: &DynTensor, reduced: DynExpr| {
            let op = if result == DType::Bool { Op::BitXor } else { Op::Mul };
            DynExpr::apply(op, [DynExpr::from(x).cast(result), reduced]).eval()
        };
        let kept: Vec<_> = (0..shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] }).collect();
        let reduced = DynExpr::from(&x).reduce(reduction, Some(axes))?.into_reshape(kept)?;
        let lazily = || times(&placed, DynExpr::from(&placed).reduced(reduction, Some(axes)));
        let (actual, expected) = (lazily()?, times(&x, reduced.into())?);
        compare(&cuarray::testing::with_stand_ins(lazily)?, &actual, Tolerance::EXACT)?;
        // A sum's error goes with its terms' sizes, not its own. A half is rounded twice.
        let epsilon = if result.real() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let rounding = if result.size() == 2 { 1.0 / 64.0 } else { 32.0 * epsilon };
        let tolerance =
            Tolerance::within(rounding, 32.0 * epsilon * if reduction == Reduction::Sum { len as f64 } else { 1.0 });
        failures
            .note(compare(&actual, &expected, tolerance), || format!("seed {seed} {reduction:?} {dtype} {shape:?}"));
    }
    failures.finish()
}

fn normal(stream: &Stream, shape: [usize; 2]) -> Result<CuMatrix<f32>> {
    let mut x = CuMatrix::zeros(stream, shape)?;
    Rng::new(shape[1] as u64).fill_normal(&mut x, 1.0, 2.0).map(|()| x)
}

fn common_formulas_match_their_definitions(stream: &Stream) -> Result<()> {
    let close = Tolerance::within(1e-5, 1e-5);
    // The last two are on either side of the longest line that a team holds.
    for shape in [[9, 7], [700, 1000], [2, 16_384], [2, 16_388]] {
        let (x, gain) = (normal(stream, shape)?, normal(stream, [1, shape[1]])?);
        let column = |values: CuVector<f32>| values.into_reshape([shape[0], 1]);

        let scaled = (&x / (x.square().along(-1).mean() + 1e-6).sqrt() * &gain).eval()?;
        compare(&scaled, &(&x / (column(x.square().mean_axis(1)?)? + 1e-6).sqrt() * &gain).eval()?, close)?;

        let top = x.along(1).max();
        let weights = (&x - top.clone()).exp();
        let total = weights.clone().along(1).sum();
        compare(&(weights.clone() / total.clone()).eval()?, &x.softmax(1)?, Tolerance::within(1e-5, 0.0))?;
        compare(&(&x - (total.ln() + top.clone()).eval()?).eval()?, &x.log_softmax(1)?, close)?;
        compare(&weights.sum_axis(1)?, &(&x - column(x.max_axis(1)?)?).exp().sum_axis(1)?, close)?;

        let masked = || gain.greater(0.0).select(&x * 0.5, f32::NEG_INFINITY);
        compare(&masked().softmax(1)?, &masked().eval()?.softmax(1)?, Tolerance::within(1e-5, 0.0))?;
        compare(&x.cast::<bf16>().softmax(1)?, &x.cast::<bf16>().eval()?.softmax(1)?, Tolerance::ulps(1))?;

        let (mean, deviation, largest) = (x.along(1).mean(), x.along(1).std(1), top).eval()?;
        compare(&mean, &column(x.mean_axis(1)?)?, close)?;
        compare(&deviation, &column(x.std_axis(1, 1)?)?, close)?;
        compare(&largest, &column(x.max_axis(1)?)?, Tolerance::EXACT)?;
    }
    let x = normal(stream, [20, 30])?;
    let centred = (&x - x.along(0).mean() - x.along(1).mean() + x.along(..).mean()).eval()?;
    assert!(centred.sum_axis(0)?.abs().max()?.item()? < 1e-4 && centred.sum_axis(1)?.abs().max()?.item()? < 1e-4);

    // A line that repeats one value, and ends inside a pack.
    let two = CuMatrix::full(stream, [3, 1], 2.0f32)?;
    assert_eq!((two.broadcast([3, 7])?.along(1).sum() + 1.0).eval()?.to_vec()?, [15.0; 3]);
    Ok(())
}

fn extremes_reach_the_whole_line(stream: &Stream) -> Result<()> {
    for len in [5, 200, 4000] {
        let mut x = CuMatrix::full(stream, [3, len], 3e38f32)?;
        x.set([1, len - 1], f32::NAN)?;
        x.row_mut(2)?.fill(1e-40)?;
        for ratios in [(&x / x.along(1).mean()).eval()?, (&x / x.along(1).max() + x.along(1).std(0)).eval()?] {
            assert!(ratios.row(1)?.is_nan().all()?.item()?);
            assert!(ratios.row(0)?.allclose(1.0, 1e-6, 0.0)? && ratios.row(2)?.allclose(1.0, 1e-4, 0.0)?);
        }
        x.set([2, 0], f32::INFINITY)?;
        let shares = (&x * 1.0).softmax(1)?;
        assert!(shares.row(0)?.allclose(1.0 / len as f32, 1e-6, 0.0)? && shares.slice(1..)?.is_nan().all()?.item()?);

        // Every element of a line sees the same bits.
        let x = normal(stream, [3, len])?;
        let repeated = (&x * 0.0 + x.along(1).var(0)).eval()?;
        assert!(repeated.min_axis(1)?.equals(repeated.max_axis(1)?)?);
    }
    Ok(())
}

fn updates_read_the_whole_line_first(stream: &Stream) -> Result<()> {
    let mut x = CuMatrix::from_nested(stream, &[[1, 2], [3, 5]])?;
    x.update(|x| x.along(1).max() - x)?;
    assert_eq!(x.to_vec()?, [1, 0, 2, 0]);
    x.update(|x| x.t() + x.along(1).max())?;
    assert_eq!(x.to_vec()?, [2, 3, 2, 2]);

    // An error spreads as the values do.
    let bad = x.take(0, CuVector::from_slice(stream, &[7i64])?)?;
    x.slice_mut((..1, ..1))?.assign(bad.slice((.., ..1))?)?;
    x.update(|x| x.along(1).max() - x)?;
    assert_error!(x.get([0, 1]), Index);
    assert_error!(stream.synchronize().and(x.get([0, 0])), Index);
    Ok(())
}

fn repeated_calls_tell_reductions_apart(stream: &Stream) -> Result<()> {
    let x = CuMatrix::from_nested(stream, &[[1.0f64, 3.0], [7.0, 5.0]])?;
    for factor in [1.0, 2.0] {
        let plus = |reduced: Expr<f64, cuarray::R2>| {
            (&x * 0.0 + reduced * factor).eval()?.get([0, 0]).map(|value| value / factor)
        };
        assert_eq!([plus(x.along(1).min())?, plus(x.along(1).max())?, plus(x.along(0).max())?], [1.0, 3.0, 7.0]);
        assert_eq!(
            [plus(x.along(1).var(0))?, plus(x.along(1).var(1))?, plus(x.along([0, -1]).sum())?],
            [1.0, 2.0, 16.0]
        );
    }
    Ok(())
}

fn mistakes_wait_for_the_run(stream: &Stream) -> Result<()> {
    let (x, empty) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuMatrix::<f32>::ones(stream, [2, 0])?);
    assert_error!((x.along(2).sum() + 1.0).eval(), Index, "sum");
    assert_error!(x.along(-3).mean().eval(), Index, "no axis -3");
    assert_error!(x.along([1, -1]).sum().eval(), Index, "twice");
    assert_error!((&x + empty.along(1).max()).eval(), Shape, "nothing to choose");
    assert_eq!((&x + empty.along(1).prod()).eval()?.to_vec()?, [2.0; 6]);
    assert_eq!((&empty - empty.along(0).max()).eval()?.shape(), [2, 0]);
    Ok(())
}

fn chains_may_be_deep(stream: &Stream) -> Result<()> {
    let x = CuVector::from_slice(stream, &[1i64, 2])?;
    let chain = (0..3000).fold(x.expr(), |value, _| value.along(0).max() + 1);
    assert_eq!(chain.eval()?.to_vec()?, [3002]);

    // The whole array passes each reduction, which must not compute it again from the start.
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let count = |x: i64| {
        CALLS.fetch_add(1, Ordering::Relaxed);
        x
    };
    // SAFETY: the CUDA function only computes.
    let counted = unsafe { Elementwise::new("same", "long long same(long long x) { return x; }", count) }?;
    let before = CALLS.load(Ordering::Relaxed);
    let chain = (0..500).fold(x.expr(), |value, _| counted.call(value.clone() - value.along(0).min()));
    assert_eq!(chain.eval()?.to_vec()?, [0, 1]);
    assert!(stream.device().is_gpu() || CALLS.load(Ordering::Relaxed) - before < 10 * 500 * x.len());
    Ok(())
}

fn a_formula_is_one_launch(stream: &Stream) -> Result<()> {
    let (small, large) = (normal(stream, [256, 30])?, normal(stream, [3000, 2560])?);
    let standardized = |x: &CuMatrix<f32>, axis: usize| ((x - x.along(axis).mean()) / x.along(axis).std(0)).eval();
    assert_eq!(stream.capture(|| standardized(&small, 0))?.0.steps(), 1);
    assert_eq!(stream.capture(|| (&large * 0.5).softmax(1))?.0.steps(), 1);
    assert_eq!(stream.capture(|| standardized(&large, 1))?.0.steps(), 1);
    Ok(())
}
