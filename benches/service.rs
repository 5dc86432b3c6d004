//! What a server pays: for a stream for each request, changing shapes, many threads, others' backlogs and many plans.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod common;

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cuarray::Result;
use cuarray::prelude::*;
use rand::{RngExt, SeedableRng};

const THREADS: usize = 16;

fn requests(stream: &Stream) -> Result<()> {
    let weights = CuVector::<f32>::ones(stream, 1000)?;
    let request = |own: &Stream| (&weights + 1.0).eval_on(own).and(own.synchronize());
    let kept = common::microseconds(stream, || request(stream))?;
    let fresh = common::microseconds(stream, || request(&stream.device().new_stream()?))?;
    println!("a request: {kept:.1} µs on one stream, {fresh:.1} µs on a new one");
    Ok(())
}

fn changing_shapes(stream: &Stream) -> Result<()> {
    const MAX_ROWS: usize = 200_000;
    let pool = stream.device().pool();
    for (keeps_result, waits) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut most_held = 0;
        let mut nanoseconds_a_row = |changes: bool| {
            let (mut rng, mut _kept) = (rand::rngs::SmallRng::seed_from_u64(1), None);
            let (mut start, mut all_rows) = (Instant::now(), 0);
            pool.trim()?;
            for call in 0..600 {
                if call == 100 {
                    stream.synchronize()?;
                    (start, all_rows) = (Instant::now(), 0);
                }
                let rows = if changes { rng.random_range(1..=MAX_ROWS) } else { MAX_ROWS / 2 };
                let x = CuMatrix::<f32>::ones(stream, [rows, 1024])?;
                _kept = Some((&x * 2.0).eval()?.softmax(1)?).filter(|_| keeps_result);
                if waits {
                    stream.synchronize()?;
                }
                all_rows += rows;
                most_held = most_held.max(pool.usage().in_use + pool.usage().cached);
            }
            stream.synchronize().map(|()| start.elapsed().as_secs_f64() * 1e9 / all_rows as f64)
        };
        let (fixed, changing) = (nanoseconds_a_row(false)?, nanoseconds_a_row(true)?);
        let held = most_held as f64 / pool.usage().peak as f64;
        println!(
            "a row, keeping the last result: {keeps_result}, waiting for each: {waits}: {fixed:.2} ns at a fixed shape, \
             {changing:.2} ns at changing ones, holding {held:.2} times the peak"
        );
    }
    pool.trim()
}

/// `prepare` gives each thread its call.
fn calls_a_second<C: FnMut() -> Result<()>>(
    device: Device,
    prepare: impl Fn(Stream) -> Result<C> + Sync,
) -> Result<f64> {
    const LENGTH: Duration = Duration::from_millis(400);
    let ready = Barrier::new(THREADS);
    let run = || {
        let stream = device.new_stream()?;
        let mut call = prepare(stream.clone())?;
        call()?;
        device.finish_compiling()?;
        ready.wait();
        let (start, mut calls) = (Instant::now(), 0.0);
        while start.elapsed() < LENGTH {
            call()?;
            calls += 1.0;
        }
        stream.synchronize().map(|()| calls / start.elapsed().as_secs_f64())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(run)).collect();
        threads.into_iter().map(|thread| thread.join().expect("no panic")).sum()
    })
}

fn threads(stream: &Stream) -> Result<()> {
    let (device, shared) = (stream.device(), &CuVector::<f32>::ones(stream, 1024)?);
    let raw = calls_a_second(device, |own| own.with_raw([], |[]| common::empty_launch(&own)))?;
    let private = calls_a_second(device, |own| {
        let x = CuVector::<f32>::ones(&own, 1024)?;
        Ok(move || (&x + &x).eval().map(drop))
    })?;
    let common = calls_a_second(device, |own| {
        let x = CuVector::<f32>::ones(&own, 1024)?;
        Ok(move || (&x + shared).eval().map(drop))
    })?;
    let [raw, private, common] = [raw, private, common].map(|rate| rate / 1e3);
    println!(
        "{THREADS} threads, thousands of calls a second: {raw:.0} bare, {private:.0} on their own arrays, {common:.0} reading one"
    );
    Ok(())
}

/// The slowest of an idle stream's requests, while another thread keeps a quarter of a second of work queued.
fn beside_a_backlog(stream: &Stream) -> Result<()> {
    let (device, host) = (stream.device(), vec![1.0f32; 16 << 20]);
    let transform = |len: usize| CuVector::<Complex<f32>>::ones(stream, len)?.fft([0]).map(drop);
    transform(256)?;
    let (urgent, mut large) = (device.new_stream_with_priority(1)?, CuVector::<f32>::zeros(stream, 1 << 30)?);
    let request = || CuVector::from_slice(&urgent, &host[..1000])?.sum()?.item();
    type Round<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);
    let others: [(&str, Round); 8] = [
        ("nothing else", &|_| Ok(())),
        ("small uploads", &|_| (0..200).try_for_each(|_| CuVector::from_slice(stream, &host[..1000]).map(drop))),
        ("large uploads", &|_| CuVector::from_slice(stream, &host).map(drop)),
        ("trims", &|_| device.pool().trim().and(device.pinned_pool().trim())),
        ("new streams", &|round| (0..10 << round).map(|_| device.new_stream()).collect::<Result<Vec<_>>>().map(drop)),
        ("the first new transform", &|_| transform(128)),
        ("new transforms", &|round| transform(512 << round)),
        ("new transforms of odd sizes", &|round| CuVector::<f32>::ones(stream, 1000 + round)?.rfft([0]).map(drop)),
    ];
    request().and(large.update(|x| x + 1.0)).and(stream.device().finish_compiling()).and(stream.synchronize())?;
    for (what, other) in others {
        let is_over = AtomicBool::new(false);
        let slowest = thread::scope(|scope| {
            let busy = scope.spawn(|| {
                let round = |round| (0..90).try_for_each(|_| large.update(|x| x + 1.0)).and_then(|()| other(round));
                let outcome = (0..3).try_for_each(round).and_then(|()| stream.synchronize());
                is_over.store(true, Ordering::Relaxed);
                outcome
            });
            let mut slowest = Duration::ZERO;
            while !is_over.load(Ordering::Relaxed) {
                let start = Instant::now();
                slowest = request().map(|_| slowest.max(start.elapsed()))?;
            }
            busy.join().expect("no panic").map(|()| slowest)
        })?;
        println!("the slowest urgent request beside a backlog and {what}: {:.2} ms", slowest.as_secs_f64() * 1e3);
    }
    Ok(())
}

/// The microseconds of a call, when the calls go round so many items.
fn in_turn<T, R>(stream: &Stream, items: &[T], call: impl Fn(&T) -> Result<R>) -> Result<f64> {
    let all = || items.iter().try_for_each(|item| call(item).map(drop)).and_then(|()| stream.device().synchronize());
    Ok(common::microseconds(stream, all)? / items.len() as f64)
}

fn caches(stream: &Stream) -> Result<()> {
    let eye = CuMatrix::<f32>::eye(stream, 128)?;
    for count in [4, 17, 64] {
        let streams = (0..count).map(|_| stream.device().new_stream()).collect::<Result<Vec<_>>>()?;
        let each = in_turn(stream, &streams, |own| eye.on(own).inverse()?.get([0, 0]))?;
        println!("an inverse on each of {count} streams in turn: {each:.1} µs");
    }
    let signal = CuVector::<Complex<f32>>::ones(stream, 300 * 256)?;
    for count in [32, 65, 300] {
        let batches: Vec<_> = (1..=count).collect();
        let each = in_turn(stream, &batches, |&batch| signal.slice(..256 * batch)?.reshape([batch, 256])?.fft([1]))?;
        println!("a transform of each of {count} shapes in turn: {each:.1} µs");
    }
    Ok(())
}

fn main() -> Result<()> {
    let stream = Device::gpu(0)?.stream();
    println!("{}", stream.device());
    let wanted = std::env::args().nth(1).filter(|argument| !argument.starts_with('-')).unwrap_or_default();
    type Part = fn(&Stream) -> Result<()>;
    let parts: [(&str, Part); 5] = [
        ("requests", requests),
        ("shapes", changing_shapes),
        ("threads", threads),
        ("backlog", beside_a_backlog),
        ("caches", caches),
    ];
    parts.iter().filter(|(name, _)| name.contains(&wanted)).try_for_each(|(_, part)| part(&stream))
}
