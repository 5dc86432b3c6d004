//! Graphs: work that is captured once and replayed as one launch.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use crate::primitives::Runner;
use crate::primitives::map::Job;
use crate::runtime::capture::{Recording, Replays};
use crate::runtime::{Buffer, RawArray};
use crate::{DType, Layout, Result, Stream};

/// Captured work, and every array that it touches.
///
/// A replay reads and writes the same arrays as the captured code did, so writing to one of them gives
/// the graph a new input. It is ordered like any other work, and draws new random numbers each time. An error
/// that the device finds in one replay spoils only what depends on it.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let mut x = CuVector::<f32>::zeros(&stream, 3)?;
/// let (graph, total) = stream.capture(|| x.square().sum())?;
/// for (input, expected) in [([1.0, 2.0, 3.0], 14.0), ([0.0, 0.0, 5.0], 25.0)] {
///     x.write_from(&input)?;
///     graph.replay()?;
///     assert_eq!(total.item()?, expected);
/// }
/// # Ok::<(), cuarray::Error>(())
/// ```
pub struct Graph {
    stream: Stream,
    recording: Mutex<Recording>,
}

impl Stream {
    /// Records, without running it, the work that `work` gives from this thread to any stream of this device.
    ///
    /// Steps that do not depend on each other can overlap in a replay. Arrays that `work` makes have no values until the
    /// first replay. Scalars, and values from ordinary host memory, are fixed as they are now. Reading a value
    /// or waiting is an error; after an error or a panic nothing has run, and the streams are as they were.
    pub fn capture<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(Graph, R)> {
        self.capture_for(Replays::Often, work)
    }

    pub(super) fn capture_for<R>(&self, replays: Replays, work: impl FnOnce() -> Result<R>) -> Result<(Graph, R)> {
        let (recording, result) = Recording::of(self, replays, work)?;
        Ok((Graph { stream: self.clone(), recording: Mutex::new(recording) }, result))
    }
}

impl Graph {
    /// Runs the work on the stream that it was captured on.
    pub fn replay(&self) -> Result<()> {
        self.replay_on(&self.stream)
    }

    /// Runs the work on any stream of the same device.
    pub fn replay_on(&self, stream: &Stream) -> Result<()> {
        let _turn = stream.queue().map(|queue| queue.foreign_turn.lock());
        let mut recording = self.recording.lock();
        recording.check_replay(stream)?;
        let set = |word: &Arc<Buffer>, value: u64| {
            let word = RawArray { buffer: word.clone(), layout: Layout::row_major(&[])?, dtype: DType::U64 };
            stream.compute(&Job::fill(&[], value.into()), &[word])
        };
        for draws in &recording.draws {
            set(&draws.base, draws.position.fetch_add(draws.count, Ordering::Relaxed))?;
        }
        let reports = recording.new_reports()?;
        if let Some((word, reports)) = recording.reports_address.as_ref().zip(reports.as_ref()) {
            set(word, reports.address as u64)?;
        }
        recording.replay(stream, reports.as_ref())
    }

    /// The pieces of work that were captured. On a GPU nearly every one is a kernel or a copy. A loop's steps count once.
    pub fn steps(&self) -> usize {
        self.recording.lock().len()
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "graph of {} steps on {}", self.steps(), self.stream.device())
    }
}
