//! Many short lines, of which a GPU gives each thread whole ones.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, check_against_cpu};
use cuarray::{DynExpr, Op, Reduction, Result};

use crate::accuracy::Failures;
use crate::lines::tolerance;
use crate::samples::Form::{self, *};
use crate::samples::Values::{NearOne, Tame, Wild};
use crate::samples::{arrange, cpu, mirror, seeded, values};

crate::tests! {
    Gpu: reductions_of_short_lines, scans_of_short_lines, normalizations_of_short_lines, short_lines_in_place,
        short_lines_keep_their_range, gradients_in_two_orders;
}

/// Just over `count` elements, in lines of `len` along axis 1 that have `columns` side by side.
/// The last block is ragged.
fn shape(count: usize, len: usize, columns: usize) -> [usize; 3] {
    [count / (len * columns) + 38, len, columns]
}

/// Compares `compute` of values in a form with the CPU's.
fn check(
    stream: &Stream,
    (input, form): (&DynTensor, Form),
    tolerance: Tolerance,
    compute: impl Fn(&DynTensor) -> Result<DynTensor>,
) -> Result<()> {
    let on_cpu = arrange(&cpu(), input, form)?;
    check_against_cpu(stream.device(), tolerance, |stream| compute(&mirror(stream, &on_cpu)?[0]))
}

/// Lines of 33 are just too long.
fn reductions_of_short_lines(stream: &Stream) -> Result<()> {
    use {DType::*, Reduction::*};
    let mut failures = Failures::default();
    for (reduction, dtype, kind, len, columns, form) in [
        (Sum, I8, Wild, 5, 1, Dense),
        (Sum, F32, Tame, 32, 1, Dense),
        (Sum, F32, Tame, 33, 1, Dense),
        (ArgMin, F16, Wild, 32, 1, Flipped),
        (ArgMax, Bool, Wild, 17, 300, Padded),
        (Max, F64, Wild, 3, 2, Misaligned),
        (Var { ddof: 1 }, U8, Wild, 4, 7, Stepped),
        (Std { ddof: 0 }, C32, Tame, 2, 1, Transposed),
        (Prod, BF16, NearOne, 7, 1, Dense),
        (Norm, F32, Tame, 6, 50, RepeatsLast),
    ] {
        let input = values(&mut seeded(1), dtype, &shape(1 << 20, len, columns), kind)?;
        let tolerance = tolerance(reduction.result_type(dtype), len as f64);
        let outcome = check(stream, (&input, form), tolerance, |x| DynExpr::from(x).reduce(reduction, Some(&[1])));
        failures.note(outcome, || format!("{:?}", (reduction, dtype, len, columns, form)));
    }
    failures.finish()
}

fn scans_of_short_lines(stream: &Stream) -> Result<()> {
    use DType::*;
    type Scan = fn(&DynTensor) -> Result<DynTensor>;
    let [sum, product, least]: [Scan; 3] =
        [|x| DynExpr::from(x).cumsum(1), |x| DynExpr::from(x).cumprod(1), |x| DynExpr::from(x).cummin(1)];
    let mut failures = Failures::default();
    for (scan, dtype, kind, len, columns, form) in [
        (sum, BF16, Tame, 2, 1, Dense),
        (sum, I16, Wild, 7, 1, Flipped),
        (sum, Bool, Wild, 16, 5, Padded),
        (sum, F32, Tame, 17, 1, Dense),
        (sum, C64, Tame, 8, 1, Dense),
        (product, F32, NearOne, 5, 40, Misaligned),
        (product, I8, NearOne, 3, 1, Transposed),
        (least, I8, Wild, 32, 1, Dense),
        (least, F16, Wild, 3, 1, Stepped),
    ] {
        let input = values(&mut seeded(2), dtype, &shape(1 << 18, len, columns), kind)?;
        let outcome = check(stream, (&input, form), tolerance(dtype, len as f64), scan);
        failures.note(outcome, || format!("{:?}", (dtype, len, columns, form)));
    }
    failures.finish()
}

/// The longest lines are not whole packs, and go to teams.
fn normalizations_of_short_lines(stream: &Stream) -> Result<()> {
    use DType::*;
    type Normalize = fn(&DynTensor) -> Result<DynTensor>;
    let softmax: Normalize = |x| DynExpr::from(x).softmax(1);
    let logarithm: Normalize = |x| DynExpr::from(x).log_softmax(1);
    let gradient: Normalize = |x| DynExpr::from(x).softmax_grad((&x.flip(0)?).into(), 1);
    let layer: Normalize = |x| {
        let rows = x.index(2, 0)?;
        DynExpr::from(&rows).layer_norm((&rows.index(0, 1)?).into(), (&rows.index(0, 2)?).into(), 0.1)
    };
    let mut failures = Failures::default();
    for (normalize, dtype, len, columns, form) in [
        (softmax, F16, 5, 1, Dense),
        (softmax, F32, 3, 2, Padded),
        (logarithm, BF16, 2, 1, Misaligned),
        (logarithm, F64, 31, 1, Dense),
        (gradient, F32, 6, 1, Dense),
        (layer, F32, 8, 1, Dense),
        (layer, BF16, 10, 1, Transposed),
        (layer, F16, 109, 1, Dense),
    ] {
        let input = values(&mut seeded(3), dtype, &shape(1 << 18, len, columns), Tame)?;
        let outcome = check(stream, (&input, form), tolerance(dtype, 4.0), normalize);
        failures.note(outcome, || format!("{:?}", (dtype, len, columns, form)));
    }
    failures.finish()
}

/// Nothing beside the view changes.
fn short_lines_in_place(stream: &Stream) -> Result<()> {
    for form in [Dense, Misaligned, Padded] {
        let input = values(&mut seeded(4), DType::I16, &shape(1 << 18, 3, 1)[..2], Wild)?;
        check_against_cpu(stream.device(), Tolerance::EXACT, |stream| {
            let [x, whole] = arrange(stream, &input, form)?;
            let largest = DynExpr::from(&x).reduced(Reduction::Max, Some(&[1]));
            // SAFETY: an assignment reads all of its operands before it writes.
            unsafe { x.alias() }.assign(DynExpr::apply(Op::Sub, [(&x).into(), largest])).map(|()| whole)
        })?;
    }
    Ok(())
}

fn short_lines_keep_their_range(stream: &Stream) -> Result<()> {
    let rows = |line: [f32; 4]| CuVector::from_slice(stream, &line)?.broadcast([1 << 18, 4])?.to_contiguous();
    let huge = rows([3e38, 3e38, -3e38, -3e38])?;
    assert!(huge.sum_axis(1)?.equal(0.0).all()?.item()?);
    assert!(huge.std_axis(1, 0)?.equal(3e38).all()?.item()?);
    assert!(huge.cumsum(1)?.equals(&rows([3e38, f32::INFINITY, 3e38, 0.0])?)?);
    let (large, small) = (2f32.powi(100), 2f32.powi(-100));
    assert!(rows([large, large, small, small])?.cumprod(1)?.equals(&rows([large, f32::INFINITY, large, 1.0])?)?);
    let (gain, bias) = (CuVector::<f32>::ones(stream, 4)?, CuVector::<f32>::zeros(stream, 4)?);
    for size in [large, small] {
        let signs = rows([size, -size, size, -size])?.layer_norm(&gain, &bias, 0.0)?;
        assert!(signs.equals(&rows([1.0, -1.0, 1.0, -1.0])?)?, "{size}");
    }
    Ok(())
}

/// One operand is copied first.
fn gradients_in_two_orders(stream: &Stream) -> Result<()> {
    let input = values(&mut seeded(5), DType::F32, &[1030, 1030], Tame)?;
    for (form, axis) in [(Dense, 0), (Transposed, 1)] {
        let gradient = |x: &DynTensor| DynExpr::from(x).softmax_grad((&x.t()).into(), axis);
        check(stream, (&input, form), tolerance(DType::F32, 100.0), gradient)?;
    }
    Ok(())
}
