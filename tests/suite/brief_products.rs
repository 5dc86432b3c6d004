//! Products that last a few microseconds, whose kernels read whole packs around operands of any alignment.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Layout, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;

use crate::accuracy::Failures;
use crate::products::{SAME, WIDENINGS, integers};
use crate::samples::{cpu, seeded};

crate::tests! {
    Gpu: seeded_shapes_are_exact, shapes_at_the_limits_are_exact, outer_products_keep_special_values;
}

fn types() -> Vec<[DType; 2]> {
    use DType::*;
    [F16, BF16, F32, F64, C32, C64].map(|dtype| [dtype; 2]).into_iter().chain(WIDENINGS).collect()
}

/// A copy in a random layout, and all of its buffer. The rest of that would spoil any sum that it reached.
fn embedded(stream: &Stream, rng: &mut SmallRng, matrix: &DynTensor) -> Result<[DynTensor; 2]> {
    let (along, shape) = (rng.random_range(0..2), matrix.shape());
    let (pitch, offset) = match rng.random_range(0..3) {
        0 => (shape[along], 0),
        1 => (shape[along].next_multiple_of(16), 16),
        _ => (shape[along] + rng.random_range(0..16), rng.random_range(0..16)),
    };
    let mut layout = Layout::new(shape, &if along == 1 { [pitch as isize, 1] } else { [1, pitch as isize] }, offset)?;
    if rng.random_bool(0.1) {
        layout = layout.flip(1 - along)?;
    }
    let spoiler = Scalar::from(if matrix.dtype().is_integer() { 101.0 } else { f64::NAN }).cast(matrix.dtype());
    let whole = DynTensor::filled(stream, &[layout.required_len() + rng.random_range(0..2) * 16], spoiler)?;
    // SAFETY: `whole` is read only to see what was written through the alias.
    let mut view = unsafe { whole.alias() }.into_view_as(&layout)?;
    view.assign(&matrix.to_device(stream)?)?;
    Ok([view, whole])
}

/// Against the CPU, which also shows that nothing beside the result is written.
fn check(stream: &Stream, seed: u64, [narrow, wide]: [DType; 2], [rows, depth, columns]: [usize; 3]) -> Result<()> {
    let most = if narrow == DType::I8 { 127 } else { 3 };
    let a = integers(stream, seed, most, &[rows, depth], narrow)?;
    let b = integers(stream, !seed, most, &[depth, columns], narrow)?;
    let zeros = DynTensor::filled(stream, &[rows, columns], Scalar::from(0).cast(wide))?;
    let buffer_of_product = |stream: &Stream| {
        let rng = &mut seeded(seed);
        let ([a, _], [b, _]) = (embedded(stream, rng, &a)?, embedded(stream, rng, &b)?);
        let [mut c, whole] = embedded(stream, rng, &zeros)?;
        c.assign(DynExpr::from(&a).cast(wide).matmul_expr(DynExpr::from(&b).cast(wide))).map(|()| whole)
    };
    compare(&buffer_of_product(stream)?, &buffer_of_product(&cpu())?, SAME)
}

fn check_all(stream: &Stream, shapes: impl Iterator<Item = ([DType; 2], [usize; 3])>) -> Result<()> {
    Failures::of_all(stream, &Vec::from_iter((0..).zip(shapes)), |stream, &(seed, (types, sizes))| {
        (check(stream, seed, types, sizes), format!("seed {seed} {types:?} {sizes:?}"))
    })
}

fn seeded_shapes_are_exact(stream: &Stream) -> Result<()> {
    const WORK: std::ops::Range<usize> = 1 << 14..1 << 25;
    let mut rng = seeded(0);
    let shapes = std::iter::repeat_with(|| [(); 3].map(|()| 50_000f64.powf(rng.random()) as usize));
    let brief = shapes.filter(|&[m, k, n]| WORK.contains(&(m * k * n)) && (m * k).max(k * n).max(m * n) < 1 << 21);
    check_all(stream, types().into_iter().cycle().zip(brief).take(900))
}

/// Beside the limits between the thin kernel, the staged one and a map; and with more chunks than a cluster has.
fn shapes_at_the_limits_are_exact(stream: &Stream) -> Result<()> {
    let shapes = [
        [[64, 128, 64], [64, 129, 64]],
        [[33, 8, 47], [33, 9, 47]],
        [[512, 2, 1024], [513, 2, 1024]],
        [[511, 1, 256], [512, 1, 256]],
        [[3000, 1, 63], [3000, 1, 64]],
        [[1024, 1, 1024], [1025, 1, 1024]],
        [[7, 45_001, 19], [40, 20_000, 24]],
    ];
    check_all(
        stream,
        types().into_iter().flat_map(|types| shapes.concat().into_iter().map(move |sizes| (types, sizes))),
    )
}

fn outer_products_keep_special_values(stream: &Stream) -> Result<()> {
    let special = [f64::NAN, f64::INFINITY, 0.0, -1.5, 6e4, 1e-7, 3e38, 1e-40];
    let values = CuVector::from_slice(stream, &special.repeat(64))?;
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        let x = DynExpr::from(&values).cast(dtype).eval()?;
        let outer = |x: DynTensor| DynExpr::from(&x.reshape([512, 1])?).matmul((&x.reshape([1, 512])?).into());
        let expected = outer(x.to_device(&cpu())?)?;
        compare(&outer(x)?, &expected, Tolerance::within(0.0, f64::from_bits(1)))?;
    }
    Ok(())
}
