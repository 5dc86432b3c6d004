//! Work on layouts with short axes in any order, which a GPU cuts into bricks.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, check_against_cpu};
use cuarray::{Dyn, DynExpr, Layout, Op, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::accuracy::Failures;
use crate::samples::Values::Tame;
use crate::samples::{Form, arrange, seeded, shard, values};

crate::tests! {
    Gpu: maps_over_short_axes, samples_fill_any_view, short_rows_keep_their_gaps, transposed_parts_interleave;
}

/// About `count` elements, on `rank` axes of which all but one are short.
fn short_axes(rng: &mut SmallRng, rank: usize, count: usize) -> Vec<usize> {
    let mut shape: Vec<usize> = (1..rank).map(|_| *[2, 2, 3, 3, 5, 7, 16, 33].choose(rng).unwrap()).collect();
    shape.push(count / shape.iter().product::<usize>() + 2);
    shape.shuffle(rng);
    shape
}

/// Its axes are in any order, and some are flipped, stepped or cut from longer ones.
fn any_layout(rng: &mut SmallRng, shape: &[usize]) -> Result<Layout> {
    let mut order: Vec<_> = (0..shape.len()).collect();
    order.shuffle(rng);
    let (mut strides, mut offset, mut extent) = (vec![0; shape.len()], 0, 1);
    for axis in order {
        let [is_flipped, is_stepped, is_cut] = [0.25, 0.1, 0.2].map(|chance| rng.random_bool(chance));
        let stride = extent << u32::from(is_stepped);
        strides[axis] = if is_flipped { -(stride as isize) } else { stride as isize };
        offset += if is_flipped { (shape[axis] - 1) * stride } else { 0 };
        extent = stride * (shape[axis] + usize::from(is_cut));
    }
    Layout::new(shape, &strides, offset)
}

/// A view of `whole`.
fn part(whole: &DynTensor, layout: &Layout) -> Result<DynTensor> {
    // SAFETY: the tests read `whole` only to see what was written through the alias.
    unsafe { whole.alias() }.into_view_as(layout)
}

/// Copies, and updates in place from a broadcast. The gaps of the destination must stay as they are.
fn maps_over_short_axes(stream: &Stream) -> Result<()> {
    let (mut failures, mut is_wanted) = (Failures::default(), shard());
    for case in (0..30).filter(|_| is_wanted()) {
        let (rng, dtype) = (&mut seeded(case), [DType::U8, DType::I16, DType::U8, DType::F32][case as usize % 4]);
        let shape = short_axes(rng, 2 + case as usize % 5, 1 << 21);
        let is_copy = case % 3 > 0;
        let own: Vec<_> = shape.iter().map(|&len| if is_copy || rng.random_bool(0.6) { len } else { 1 }).collect();
        let (to, from) = (any_layout(rng, &shape)?, any_layout(rng, &own)?);
        let mut memory = |layout: &Layout| values(rng, dtype, &[layout.required_len()], Tame);
        let (old, source) = (memory(&to)?, memory(&from)?);
        let write = |stream: &Stream| {
            let (whole, source) = (old.to_device(stream)?, part(&source.to_device(stream)?, &from)?);
            let sum = || Ok(DynExpr::apply(Op::Add, [part(&whole, &to)?.into(), (&source).into()]));
            let value: Result<DynExpr> = if is_copy { Ok((&source).into()) } else { sum() };
            part(&whole, &to)?.assign(value?).map(|()| whole)
        };
        let outcome = check_against_cpu(stream.device(), Tolerance::EXACT, write);
        failures.note(outcome, || format!("{case}: {dtype} {from:?} into {to:?}"));
    }
    failures.finish()
}

/// Fills and copies of rows that end inside sectors, on both sides of the sizes and lengths that take bricks.
fn short_rows_keep_their_gaps(stream: &Stream) -> Result<()> {
    use DType::*;
    let (mut failures, mut is_wanted) = (Failures::default(), shard());
    let cases = [
        (U8, [10_000, 25], [27, 1]),
        (U8, [11_000, 25], [27, 1]),
        (U8, [1100, 511], [514, 1]),
        (U8, [1100, 513], [514, 1]),
        (I16, [300_001, 2], [6, 1]),
        (F32, [50_000, 6], [45, 2]),
        (I64, [32, 10_001], [20_002, 2]),
        (I64, [1_100_000, 3], [5, 1]),
    ];
    for (dtype, shape, strides) in cases.into_iter().filter(|_| is_wanted()) {
        let (rng, to) = (&mut seeded(1), Layout::new(&shape, &strides, 1)?);
        let (old, source) = (values(rng, dtype, &[to.required_len() + 1], Tame)?, values(rng, dtype, &shape, Tame)?);
        for is_fill in [false, true] {
            let outcome = check_against_cpu(stream.device(), Tolerance::EXACT, |stream| {
                let (whole, source) = (old.to_device(stream)?, source.to_device(stream)?);
                let value: DynExpr = if is_fill { Scalar::from(9).cast(dtype).into() } else { source.into() };
                part(&whole, &to)?.assign(value).map(|()| whole)
            });
            failures.note(outcome, || format!("{dtype} {to:?}, filled: {is_fill}"));
        }
    }
    failures.finish()
}

/// The larger part is first copied into the result's order.
fn transposed_parts_interleave(stream: &Stream) -> Result<()> {
    for rows in [680, 690] {
        let (rng, shape) = (&mut seeded(2), [rows, 512, 3]);
        let (first, second) = (values(rng, DType::I16, &shape, Tame)?, values(rng, DType::I16, &shape, Tame)?);
        check_against_cpu(stream.device(), Tolerance::EXACT, |stream| {
            let [turned, _] = arrange(stream, &first, Form::Transposed)?;
            concat(2, &[turned, second.to_device(stream)?])
        })?;
    }
    Ok(())
}

/// A view gets the samples that a contiguous array would, whatever the number of them that a counter gives.
fn samples_fill_any_view(stream: &Stream) -> Result<()> {
    type Fill<T> = fn(&mut Rng, &mut CuTensor<T>) -> Result<()>;
    fn compare<T: Element>(stream: &Stream, layout: &Layout, fill: Fill<T>) -> Result<()> {
        let blank = || CuTensor::<T>::ones(stream, [layout.required_len()]).map(DynTensor::from);
        let (expected, actual) = (blank()?, blank()?);
        let mut dense = CuTensor::<T>::zeros(stream, layout.shape())?;
        fill(&mut Rng::new(5), &mut dense)?;
        part(&expected, layout)?.assign(&DynTensor::from(dense))?;
        fill(&mut Rng::new(5), &mut part(&actual, layout)?.into_typed::<T, Dyn>()?)?;
        assert!(actual.to_bytes()? == expected.to_bytes()?, "{} {layout:?}", T::DTYPE);
        Ok(())
    }
    for count in [(1 << 19) - 1, 1 << 19] {
        let misaligned = Layout::new(&[count], &[1], 1)?;
        compare::<f32>(stream, &misaligned, |rng, x| rng.fill_normal(x, 0.0, 1.0))?;
        compare::<f64>(stream, &misaligned, |rng, x| rng.fill_uniform(x, 0.0..1.0))?;
    }
    let mut is_wanted = shard();
    for case in (0..120).filter(|_| is_wanted()) {
        let rng = &mut seeded(case);
        let shape = short_axes(rng, 1 + case as usize % 8, [5, 3000, 100_000, 100_000, 3_000_000][case as usize % 5]);
        let Some(shape) = Some(shape).filter(|shape| shape.iter().product::<usize>() < 1 << 22) else { continue };
        let layout = any_layout(rng, &shape)?;
        compare::<f32>(stream, &layout, |rng, x| rng.fill_normal(x, 0.0, 1.0))?;
        match case % 7 {
            0 => compare::<f64>(stream, &layout, |rng, x| rng.fill_normal(x, 0.0, 1.0)),
            1 => compare::<f16>(stream, &layout, |rng, x| rng.fill_uniform(x, f16::ZERO..f16::ONE)),
            2 => compare::<u8>(stream, &layout, |rng, x| rng.fill_integers(x, ..)),
            3 => compare::<i64>(stream, &layout, |rng, x| rng.fill_integers(x, ..)),
            4 => compare::<bool>(stream, &layout, |rng, x| rng.fill_bernoulli(x, 0.5)),
            5 => compare::<f32>(stream, &layout, |rng, x| rng.fill_exponential(x, 2.0)),
            _ => compare::<f32>(stream, &layout, |rng, x| rng.fill_gamma(x, 2.0, 1.0)),
        }?;
    }
    Ok(())
}
