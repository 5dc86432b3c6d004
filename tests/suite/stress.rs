//! Random operations, drops and replays over 8 streams and 4 threads, against the same in order on the CPU.

use std::sync::Mutex;
use std::thread;

use cuarray::Result;
use cuarray::prelude::*;
use rand::RngExt;

use crate::samples::{DELAY, cpu, seeded};

crate::tests! {
    Both: a_short_run_matches_the_cpu;
    alone Both: a_long_run_matches_the_cpu;
    alone Gpu: it_fails_without_the_ordering;
}

const SLOTS: usize = 12;
const STREAMS: usize = 8;
const THREADS: u64 = 4;

/// Every action mixes values invertibly, so that one wrong element is never washed out.
#[derive(Clone, Copy)]
struct Action {
    kind: u32,
    /// `to` is written and `from` read.
    to: usize,
    from: usize,
    stream: usize,
    constant: u32,
}

struct Slot {
    values: CuMatrix<u32>,
    /// Reads the next slot's array and writes this one's, as they were when it was captured.
    graph: Option<Graph>,
    /// The same memory as an unrelated array, through which reads escape the ordering.
    stranger: Option<CuMatrix<u32>>,
}

struct World {
    streams: Vec<Stream>,
    slots: Vec<Mutex<Slot>>,
}

impl World {
    fn new(device: Device, hides_reads: bool) -> Result<World> {
        let streams = (0..STREAMS).map(|i| device.new_stream_with_priority(i as u8 % 3)).collect::<Result<Vec<_>>>()?;
        let slot = |i: usize| {
            let mut values = CuMatrix::zeros(&streams[i % STREAMS], [24, 24])?;
            Rng::new(i as u64).fill_integers(&mut values, ..)?;
            // SAFETY: the races touch only array memory on the device, which this process never frees.
            let stranger = hides_reads.then(|| unsafe {
                let mut parts = values.alias().into_raw_parts()?;
                std::mem::forget(parts.deleter.take());
                DynTensor::from_raw_parts(values.stream(), parts)?.into_typed()
            });
            Ok(Mutex::new(Slot { stranger: stranger.transpose()?, values, graph: None }))
        };
        Ok(World { slots: (0..SLOTS).map(slot).collect::<Result<_>>()?, streams })
    }

    /// Performs an action and, with its slots still locked, logs it with what it read.
    fn perform(&self, action: Action, log: &Mutex<Vec<(Action, u64)>>) -> Result<()> {
        let Action { kind, to, from, stream, constant } = action;
        let [mut first, mut second] = [to.min(from), to.max(from)].map(|slot| self.slots[slot].lock().unwrap());
        let (Slot { values: to, graph, stranger }, from) =
            if to < from { (&mut *first, &*second) } else { (&mut *second, &*first) };
        let from = from.stranger.as_ref().unwrap_or(&from.values);
        let (stream, fork, mut seen) = (&self.streams[stream], &self.streams[(stream + 1) % STREAMS], 0);
        match kind {
            0..35 => to.view_mut().on(stream).update(|x| x * 3 + from)?,
            35..50 => to.view_mut().on(stream).update(|x| x + from.on(fork).t())?,
            50..65 if stranger.is_some() => to.view_mut().on(stream).update(|x| (x + constant) ^ from)?,
            50..65 => *to = ((&*to + constant).eval_on(fork)? ^ from).eval_on(stream)?,
            65..70 => to.view_mut().on(stream).axpy(constant, DELAY.call(from, 100).eval_on(fork)?)?,
            70..80 => to.slice_mut(..5)?.on(stream).gemm(1, from.slice(..5)?, from.t(), 1)?,
            80..95 => graph.as_ref().map_or(Ok(()), |graph| graph.replay_on(stream))?,
            95..96 => {
                *graph = Some(
                    stream
                        .capture(|| to.axpy(DELAY.call(from.on(fork), 20).eval()?, (from + constant).eval_on(stream)?))?
                        .0,
                )
            }
            _ => seen = to.on(stream).sum()?.item()?,
        }
        log.lock().unwrap().push((action, seen));
        Ok(())
    }

    fn values(&self) -> Result<Vec<Vec<u32>>> {
        self.slots.iter().map(|slot| slot.lock().unwrap().values.to_vec()).collect()
    }
}

fn matches_the_cpu(device: Device, actions: u64, hides_reads: bool) -> Result<bool> {
    let (world, log) = (World::new(device, hides_reads)?, Mutex::default());
    let work = |seed| {
        let mut rng = seeded(seed);
        (0..actions / THREADS).try_for_each(|_| {
            let (kind, to) = (rng.random_range(0..100), rng.random_range(0..SLOTS));
            let from = (to + if (80..96).contains(&kind) { 1 } else { rng.random_range(1..SLOTS) }) % SLOTS;
            world.perform(Action { kind, to, from, stream: rng.random_range(0..STREAMS), constant: rng.random() }, &log)
        })
    };
    thread::scope(|scope| {
        (0..THREADS)
            .map(|seed| scope.spawn(move || work(seed)))
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|t| t.join().unwrap())
    })?;

    let (reference, log, again) = (World::new(cpu().device(), false)?, log.into_inner().unwrap(), Mutex::default());
    log.iter().try_for_each(|&(action, _)| reference.perform(action, &again))?;
    let reads_agree = log.iter().zip(again.into_inner().unwrap()).all(|(ours, theirs)| ours.1 == theirs.1);
    Ok(reads_agree && world.values()? == reference.values()?)
}

fn a_short_run_matches_the_cpu(stream: &Stream) -> Result<()> {
    assert!(matches_the_cpu(stream.device(), 2000, false)?);
    Ok(())
}

fn a_long_run_matches_the_cpu(stream: &Stream) -> Result<()> {
    assert!(matches_the_cpu(stream.device(), 100_000, false)?);
    Ok(())
}

fn it_fails_without_the_ordering(stream: &Stream) -> Result<()> {
    assert!(!matches_the_cpu(stream.device(), 10_000, true)?);
    Ok(())
}
