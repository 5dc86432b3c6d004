//! Reductions whose blocks pass their partial results on within one launch.

use std::thread;

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, check_against_cpu};
use cuarray::{DynExpr, Reduction, Result};

use crate::accuracy::Failures;
use crate::samples::Values::Tame;
use crate::samples::{Form, arrange, occupy, seeded, values};

crate::tests! {
    Gpu: small_reductions_are_one_launch, any_number_of_parts, streams_keep_apart, graphs_keep_apart,
        long_graphs_share_relays, loops_reuse_relays;
}

/// Small whole numbers, whose sum is exact in any order, and that sum.
fn summands(stream: &Stream, len: usize, salt: usize) -> Result<(CuVector<f32>, f32)> {
    let host: Vec<_> = (0..len).map(|i| (i * (salt + 1) % 11) as f32).collect();
    Ok((CuVector::from_slice(stream, &host)?, host.iter().sum()))
}

fn small_reductions_are_one_launch(stream: &Stream) -> Result<()> {
    for len in [1000, 10_000, 100_000, 1_000_000] {
        let (x, sum) = summands(stream, len, 0)?;
        let (graph, total) = stream.capture(|| x.sum())?;
        graph.replay()?;
        assert_eq!((graph.steps(), total.item()?), (1, sum), "{len}");

        let together = || (x.along(0).min(), (&x * 2.0).along(0).sum(), x.along(0).argmax()).eval();
        let (graph, (least, doubled, place)) = stream.capture(together)?;
        graph.replay()?;
        assert_eq!((graph.steps(), least.get([0])?, doubled.get([0])?, place.get([0])?), (1, 0.0, 2.0 * sum, 10));
    }
    Ok(())
}

/// From one part to more than the relay takes, both of chunks and along further axes.
fn any_number_of_parts(stream: &Stream) -> Result<()> {
    use Reduction::*;
    let rows = [4096, 4097, 8193, 12_289, 1 << 16, (1 << 16) + 1, 300_007].map(|len| (vec![3, len], vec![1]));
    let columns = [[129, 5], [1000, 1000], [1000, 1030], [20_001, 3], [349_524, 3], [349_527, 3], [1 << 19, 2]];
    let further = [2, 255, 257, 1024, 1025].map(|len| (vec![len, 7], vec![0, 1]));
    let middle = [(vec![9, 30, 700], vec![0, 2]), (vec![9, 700, 30], vec![0, 1]), (vec![4_000_000], vec![0])];
    let short_rows = [(vec![300, 150, 2], vec![0, 2]), (vec![3000, 38], vec![0, 1]), (vec![40_000, 5, 7], vec![0, 2])];
    let shapes = rows
        .into_iter()
        .chain(columns.map(|shape| (shape.to_vec(), vec![0])))
        .chain(further)
        .chain(middle)
        .chain(short_rows);
    let kinds = [(Sum, DType::I8), (ArgMax, DType::F16), (Min, DType::F32), (Var { ddof: 0 }, DType::C64)];
    let mut failures = Failures::default();
    for ((shape, axes), (reduction, dtype)) in shapes.flat_map(|shape| kinds.map(|kind| (shape.clone(), kind))) {
        let input = values(&mut seeded(1), dtype, &shape, Tame)?;
        let tolerance = if dtype == DType::C64 { Tolerance::within(1e-13, 0.0) } else { Tolerance::EXACT };
        for form in [Form::Dense, Form::Padded] {
            let reduce = |stream: &Stream| {
                let [array, _] = arrange(stream, &input, form)?;
                DynExpr::from(array).reduce(reduction, Some(&axes))
            };
            let outcome = check_against_cpu(stream.device(), tolerance, reduce);
            failures.note(outcome, || format!("{reduction:?} {dtype} {shape:?} {axes:?} {form:?}"));
        }
    }
    failures.finish()
}

/// Streams are dropped while their work waits, so that later ones inherit relays that are still in use.
fn streams_keep_apart(stream: &Stream) -> Result<()> {
    let sums = |salt: usize| {
        let (x, sum) = summands(stream, 200_000, salt)?;
        let mut totals = Vec::new();
        for _ in 0..8 {
            let own = stream.device().new_stream()?;
            occupy(&own)?;
            (0..20).try_for_each(|_| x.on(&own).sum().map(|total| totals.push(total)))?;
        }
        totals.iter().try_for_each(|total| total.item().map(|total| assert_eq!(total, sum)))
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|salt| scope.spawn(move || sums(salt))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

/// Two graphs of one stream, with two branches each, are replayed side by side and beside that stream's own work.
fn graphs_keep_apart(stream: &Stream) -> Result<()> {
    let others = [stream.device().new_stream()?, stream.device().new_stream()?];
    let arrays = (0..5).map(|salt| summands(stream, 500_000 + 1000 * salt, salt)).collect::<Result<Vec<_>>>()?;
    let capture = |first: usize| {
        let mut totals = [CuVector::<f64>::zeros(stream, 1)?, CuVector::<f64>::zeros(&others[0], 1)?];
        let (graph, ()) = stream.capture(|| {
            for (total, (x, _)) in totals.iter_mut().zip(&arrays[first..]) {
                let sum = x.on(total.stream()).sum()?;
                total.update(|total| total + sum.cast::<f64>())?;
            }
            Ok(())
        })?;
        Ok((graph, totals))
    };
    let graphs = [0, 2].into_iter().map(capture).collect::<Result<Vec<_>>>()?;
    let mut direct = Vec::new();
    others.iter().chain([stream]).try_for_each(occupy)?;
    for _ in 0..100 {
        graphs.iter().zip(&others).try_for_each(|((graph, _), other)| graph.replay_on(other))?;
        direct.push(arrays[4].0.sum()?);
    }
    for (total, (_, sum)) in graphs.iter().flat_map(|(_, totals)| totals).zip(&arrays) {
        assert_eq!(total.get([0])?, 100.0 * f64::from(*sum));
    }
    direct.iter().try_for_each(|total| total.item().map(|total| assert_eq!(total, arrays[4].1)))
}

/// More steps than a graph has relays, of growing sizes, and none of which depends on another's result.
fn long_graphs_share_relays(stream: &Stream) -> Result<()> {
    let arrays = (0..100).map(|salt| summands(stream, 50_000 + 5000 * salt, salt)).collect::<Result<Vec<_>>>()?;
    let (graph, totals) = stream.capture(|| arrays.iter().map(|(x, _)| x.sum()).collect::<Result<Vec<_>>>())?;
    for _ in 0..3 {
        (0..20).try_for_each(|_| graph.replay())?;
        for (total, (_, sum)) in totals.iter().zip(&arrays) {
            assert_eq!(total.item()?, *sum);
        }
    }
    Ok(())
}

/// Independent sums of several sizes, in loops that are unrolled, launched again and again, or ended by the device.
fn loops_reuse_relays(stream: &Stream) -> Result<()> {
    let arrays = (0..20).map(|salt| summands(stream, 100_000 + 20_000 * salt, salt)).collect::<Result<Vec<_>>>()?;
    for (rounds, is_counted) in [(7, true), (300, true), (50, false)] {
        let mut totals = CuVector::<f64>::zeros(stream, arrays.len())?;
        let mut add_all = || {
            arrays.iter().enumerate().try_for_each(|(place, (x, _))| {
                let sum = x.sum()?;
                totals.slice_mut(place..place + 1)?.update(|total| total + sum.cast::<f64>())
            })
        };
        if is_counted {
            stream.repeat(rounds, |_| add_all())?;
        } else {
            stream.repeat_until(1000, |step| add_all().and_then(|()| step.equal(rounds as i64 - 1).eval()))?;
        }
        let expected: Vec<_> = arrays.iter().map(|(_, sum)| rounds as f64 * f64::from(*sum)).collect();
        assert_eq!(totals.to_vec()?, expected, "{rounds}");
    }
    Ok(())
}
