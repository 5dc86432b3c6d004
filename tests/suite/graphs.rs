//! Capture and replay.

use std::thread;

use cuarray::prelude::*;
use cuarray::{Layout, RawParts, Result};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::assert_error;
use crate::samples::{DELAY, numbers, occupy};

crate::tests! {
    Both: replays_match_direct_calls, graphs_keep_what_they_touch, replays_are_ordered, failures_leave_the_stream_usable,
        other_threads_are_left_alone, replays_do_not_race_reads, pinned_buffers_feed_a_graph,
        random_programs_replay_as_they_run, aliases_stay_in_order;
}

/// Temporaries, products, random numbers, host values, sorting and a forked stream.
fn busy_work(x: &mut CuMatrix<f32>, rng: &mut Rng, fork: &Stream) -> Result<CuVector<f32>> {
    let stream = x.stream().clone();
    let mut noise = CuMatrix::zeros(&stream, [40, 40])?;
    rng.fill_uniform(&mut noise, -1.0..1.0)?;
    let mut weights = CuVector::from_slice(&stream, &numbers::<f32>(0..40))?;
    weights += 1.0;
    let (left, right) = (x.on(fork).matmul(&noise)?.softmax(1)?, (noise.t() * &weights).sort(0)?.cumsum(1)?);
    stream.wait(&fork.record()?)?;
    rng.fill_normal(&mut noise.t_mut(), 0.0, 1.0)?;
    x.update(|x| (x + &left + &right + &noise).sin())?;
    x.sum_axis(0)
}

fn replays_match_direct_calls(stream: &Stream) -> Result<()> {
    let fork = stream.device().new_stream()?;
    let (mut direct, mut replayed) =
        ((CuMatrix::eye(stream, 40)?, Rng::new(3)), (CuMatrix::eye(stream, 40)?, Rng::new(3)));
    let (graph, sums) = stream.capture(|| busy_work(&mut replayed.0, &mut replayed.1, &fork))?;
    assert!(replayed.0.equals(&direct.0)?, "capturing runs nothing");
    assert_error!(sums.to_vec(), Capture, "replayed");
    assert_error!(stream.capture(|| sums.sum())?.0.replay(), Capture);
    for round in 0..4 {
        graph.replay_on([stream, &fork][round % 2])?;
        assert_eq!(sums.to_vec()?, busy_work(&mut direct.0, &mut direct.1, &fork)?.to_vec()?);
        for (x, rng) in [&mut direct, &mut replayed] {
            rng.fill_uniform(&mut x.row_mut(round)?, 0.0..1.0)?;
        }
    }
    stream.capture(|| Ok(()))?.0.replay()
}

fn graphs_keep_what_they_touch(stream: &Stream) -> Result<()> {
    let (a, b) = (CuMatrix::full(stream, [64, 64], 2.0f32)?, CuMatrix::full(stream, [64, 64], 3.0f32)?);
    let (first, (second, product)) = (stream.capture(|| a.matmul(&a))?, stream.capture(|| a.matmul(&b))?);
    first.0.replay()?;
    drop((first, a, b));
    let _others = (0..8).map(|_| CuMatrix::<f32>::zeros(stream, [64, 64])).collect::<Result<Vec<_>>>()?;
    second.replay()?;
    assert_eq!(product.to_vec()?, [384.0; 4096]);
    Ok(())
}

fn replays_are_ordered(stream: &Stream) -> Result<()> {
    let (before, after) = (stream.device().new_stream()?, stream.device().new_stream()?);
    let mut x = CuVector::<u32>::zeros(stream, 100)?;
    let (graph, y) = stream.capture(|| (DELAY.call(&x, 30_000) + 0).eval()?.expr().maximum(&x).eval())?;
    occupy(&before)?;
    x.view_mut().on(&before).fill(7)?;
    graph.replay()?;
    x.view_mut().on(&after).fill(9)?;
    drop(graph);
    assert_eq!(y.on(&after).to_vec()?, [7; 100]);
    Ok(())
}

fn failures_leave_the_stream_usable(stream: &Stream) -> Result<()> {
    let mut x = CuVector::<i32>::ones(stream, 4)?;
    assert_error!(stream.capture(|| x.fill(5).and_then(|()| x.sum()?.item())), Capture, "reading a value");
    assert_error!(stream.capture(|| stream.synchronize()), Capture);
    assert_error!(stream.capture(|| stream.capture(|| Ok(()))), Capture);
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        stream.capture(|| x.fill(5).map(|()| std::panic::resume_unwind(Box::new(())))).map(drop)
    }));
    assert!(panicked.is_err());
    assert_eq!((&x + 1).sum()?.item()?, 8);

    // A refusal that the code handles does not spoil the capture.
    let (graph, ()) = stream.capture(|| x.to_vec().map(drop).or_else(|_| x.fill(6)))?;
    assert_error!(stream.capture(|| graph.replay()), Capture);
    graph.replay()?;
    assert_eq!(x.to_vec()?, [6; 4]);
    Ok(())
}

fn other_threads_are_left_alone(stream: &Stream) -> Result<()> {
    let x = CuVector::<i32>::ones(stream, 4)?;
    let (graph, meanwhile) = stream.capture(|| {
        let doubled = (&x * 2).eval()?;
        thread::scope(|scope| {
            scope.spawn(|| x.sum()?.item().map(|sum| (sum, doubled.to_vec().is_err()))).join().unwrap()
        })
    })?;
    assert_eq!((meanwhile, graph.steps()), ((4, true), 1));
    Ok(())
}

/// A replay writes without a borrow; a reader must see all of it or none.
fn replays_do_not_race_reads(stream: &Stream) -> Result<()> {
    let mut x = CuVector::<i32>::zeros(stream, 100_000)?;
    let (graph, ()) =
        stream.capture(|| x.chunks_mut(0, 30_000)?.try_for_each(|mut part| part.update(|part| part + 1)))?;
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let own = stream.device().new_stream().unwrap();
                (0..10).for_each(|_| graph.replay_on(&own).unwrap());
            });
        }
        for _ in 0..10 {
            assert!(x.to_vec().unwrap().windows(2).all(|pair| pair[0] == pair[1]));
        }
    });
    assert_eq!(x.get([99_999])?, 20);
    Ok(())
}

fn pinned_buffers_feed_a_graph(stream: &Stream) -> Result<()> {
    for len in [5, 50_000] {
        let (mut input, mut output) =
            (PinnedBuffer::<i32>::zeros(stream.device(), len)?, PinnedBuffer::zeros(stream.device(), len)?);
        let mut x = CuVector::zeros(stream, len)?;
        let (graph, ()) =
            stream.capture(|| x.upload_from(&input).and_then(|()| x.square().eval()?.download_into(&mut output)))?;
        for value in [3, 4] {
            input.write()?.fill(value);
            graph.replay()?;
            let squares = output.read()?;
            assert_error!(graph.replay(), Busy);
            assert_eq!(*squares, vec![value * value; len]);
        }
        let _writing = input.write()?;
        assert_error!(graph.replay(), Busy);
    }
    Ok(())
}

/// Steps of many kinds on random rows of a few arrays, so that some depend on each other and most do not.
fn random_programs_replay_as_they_run(stream: &Stream) -> Result<()> {
    const ROWS: usize = 12;
    let run = |arrays: &mut [CuMatrix<i64>; 3], seed: u64| {
        let mut rng = SmallRng::seed_from_u64(seed);
        (0..300).try_for_each(|_| {
            arrays.swap(0, rng.random_range(0..3));
            let ([to, from, other], [i, j, k]) = (&mut *arrays, [(); 3].map(|()| rng.random_range(0..ROWS)));
            match rng.random_range(0..7) {
                0 => to.row_mut(i)?.assign((from.row(j)? * 3 + other.row(k)?) % 1009),
                1 => to.update_slice(i, |to| (to.row(j) + to.row(k).flip(0)) % 1009),
                2 => to.col_mut(i)?.assign(from.sum_axis(1)? % 1009),
                3 => to.row_mut(i)?.assign(from.row(j)?.cumsum(0)?.sort(0)? % 1009),
                4 => to.slice_mut((i, j))?.assign(from.row(k)?.dot(other.row(j)?)? % 1009),
                5 => to.row_mut(i)?.assign(from.row(j)?.take(0, other.row(k)?)?),
                _ => to.row_mut(i)?.write_from(&numbers::<i64>((0..20_000).map(|x| (x + j as i32) % 1009))),
            }
        })
    };
    for seed in 0..4 {
        let arrays = || [(); 3].map(|()| CuMatrix::<i64>::ones(stream, [ROWS, 20_000]).unwrap());
        let (mut direct, mut replayed) = (arrays(), arrays());
        let (graph, ()) = stream.capture(|| run(&mut replayed, seed))?;
        run(&mut direct, seed)?;
        graph.replay()?;
        assert!(direct.iter().zip(&replayed).all(|(direct, replayed)| direct.equals(replayed).unwrap()), "seed {seed}");
    }
    Ok(())
}

fn aliases_stay_in_order(stream: &Stream) -> Result<()> {
    let mut x = CuVector::<u32>::zeros(stream, 4)?;
    stream.synchronize()?;
    let (base, layout) = (x.as_ptr() as _, Layout::row_major(&[4])?);
    let parts = RawParts { base, layout, dtype: DType::U32, is_read_only: true, deleter: None };
    // SAFETY: `x` outlives the alias, and all their work is on one stream.
    let alias: CuVector<u32> = unsafe { DynTensor::from_raw_parts(stream, parts) }?.into_typed()?;
    let (graph, seen) = stream.capture(|| x.update(|x| DELAY.call(x + 1, 5000)).and_then(|()| alias.sum()))?;
    graph.replay()?;
    assert_eq!(seen.item()?, 4);
    Ok(())
}
