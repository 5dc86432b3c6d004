//! Recording a thread's work instead of running it, and replaying the record.
//!
//! The driver sees nothing until the record is complete. So an error, a panic or a drop during a
//! capture leaves no stream in a broken state, and the CPU replays the very same record.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::doubt::touches;
use super::history::{History, Timeline, Uses};
use super::submit::{Flow, Footing, Replay};
use super::{Access, Buffer, Device, DeviceCheck, Intent, Stream};
use crate::Result;
use crate::base::error::ensure;
use crate::driver::{Executable, Role};

type Work = Box<dyn Fn(&Stream) -> Result<()> + Send + Sync>;

/// A place in `Recording::lanes`. Its steps are numbered through the whole record.
#[derive(Clone)]
struct Lane(usize);

impl Timeline for Lane {
    fn is(&self, other: &Lane) -> bool {
        self.0 == other.0
    }

    fn has_ended(&self, _: u64) -> bool {
        false
    }

    fn poll(&self, _: u64) -> bool {
        false
    }
}

struct Step {
    lane: usize,
    /// Indices into `Recording::buffers`, and whether the step writes them.
    uses: SmallVec<[(usize, bool); 4]>,
    work: Work,
}

/// The counters that a graph draws from one random generator.
pub struct Draws {
    pub position: Arc<AtomicU64>,
    pub count: u64,
    /// Holds the replay's first counter.
    pub base: Arc<Buffer>,
}

pub struct Recording {
    id: u64,
    device: Device,
    /// The streams that the work was given to.
    lanes: Vec<Stream>,
    steps: Vec<Step>,
    /// The launches of steps that have several, beyond their first.
    further_launches: usize,
    /// Kept alive, each with the intent of the whole graph; `None` until a step uses it.
    buffers: Vec<(Arc<Buffer>, Option<Intent>)>,
    index_of: FxHashMap<usize, usize>,
    /// The buffers that the capture made, by lane and size.
    made: FxHashMap<(usize, usize), Vec<usize>>,
    /// How doubts follow the data through the steps.
    flows: Vec<Flow>,
    checks: Vec<Arc<DeviceCheck>>,
    /// Holds the address of the replay's reports, if there are checks.
    pub reports_address: Option<Arc<Buffer>>,
    pub draws: Vec<Draws>,
    executable: Option<Executable>,
}

thread_local! {
    static ACTIVE: RefCell<Option<Box<Recording>>> = const { RefCell::new(None) };
}

fn with_active<R>(action: impl FnOnce(&mut Recording) -> R) -> Option<R> {
    // A thread that is being torn down captures nothing.
    ACTIVE.try_with(|active| active.borrow_mut().as_deref_mut().map(action)).ok().flatten()
}

#[inline]
pub fn is_active() -> bool {
    with_active(|_| ()).is_some()
}

pub fn forbid(what: &str) -> Result<()> {
    ensure!(!is_active(), Capture, "{what} cannot be captured in a graph");
    Ok(())
}

pub(super) fn record(stream: &Stream, footing: Footing, work: Work) -> Result<()> {
    let lane = with_active(|recording| recording.lane(stream)).transpose()?.unwrap_or_default();
    with_active(|recording| {
        // Reads come first: a step that reads what it overwrites needs the old contents.
        let mut accesses = SmallVec::<[Access; 4]>::from_slice(footing.accesses);
        accesses.sort_by_key(|access| access.intent == Intent::Overwrite);
        let uses = accesses.iter().map(|access| {
            let index = recording.keep(access.buffer);
            let intent = &mut recording.buffers[index].1;
            // What the graph overwrites first it needs nothing of.
            *intent = Some(match *intent {
                Some(Intent::Overwrite) => Intent::Overwrite,
                earlier => earlier.map_or(access.intent, |earlier| earlier.and(access.intent)),
            });
            (index, access.intent.writes())
        });
        let uses = uses.collect();
        recording.steps.push(Step { lane, uses, work });
        let first_check = recording.checks.len();
        recording.checks.extend_from_slice(footing.checks);
        recording.flows.push(Flow { touches: touches(footing.accesses), checks: first_check..recording.checks.len() });
    });
    Ok(())
}

/// For a step that has more than one launch.
pub fn count_steps(further_launches: usize) {
    with_active(|recording| recording.further_launches += further_launches);
}

/// A buffer for the active capture, if there is one.
#[inline]
pub(super) fn allocate(stream: &Stream, bytes: usize) -> Option<Result<Arc<Buffer>>> {
    with_active(|recording| {
        let key = (recording.lane(stream)?, bytes);
        // A temporary that only the record still holds can serve again.
        let mut candidates = recording.made.get(&key).into_iter().flatten().rev().take(64);
        let buffer = match candidates.find(|&&index| Arc::strong_count(&recording.buffers[index].0) == 1) {
            Some(&index) => recording.buffers[index].0.clone(),
            None => {
                let buffer = Buffer::lasting(stream, bytes)?;
                buffer.state.write().awaits_replay_of = Some(recording.id);
                let index = recording.keep(&buffer);
                recording.buffers[index].1 = Some(Intent::Overwrite);
                recording.made.entry(key).or_default().push(index);
                buffer
            }
        };
        // Nothing that it held before, in this replay or the last, matters any more.
        recording.flows.push(Flow { touches: touches(&[Access::whole(&buffer, Intent::Overwrite)]), checks: 0..0 });
        Ok(buffer)
    })
}

/// Reserves `count` of a generator's counters. Returns the first and, in a capture, the buffer
/// whose value each replay adds to it.
pub fn reserve_counters(stream: &Stream, position: &Arc<AtomicU64>, count: u64) -> Result<(u64, Option<Arc<Buffer>>)> {
    let captured = with_active(|recording| {
        let known = recording.draws.iter().position(|draws| Arc::ptr_eq(&draws.position, position));
        if known.is_none() {
            recording.draws.push(Draws { position: position.clone(), count: 0, base: Buffer::lasting(stream, 8)? });
        }
        let index = known.unwrap_or(recording.draws.len() - 1);
        let draws = &mut recording.draws[index];
        draws.count += count;
        Ok((draws.count - count, Some(draws.base.clone())))
    });
    captured.unwrap_or_else(|| Ok((position.fetch_add(count, Ordering::Relaxed), None)))
}

impl Recording {
    /// Records what `work` submits on this thread.
    pub fn of<R>(stream: &Stream, work: impl FnOnce() -> Result<R>) -> Result<(Recording, R)> {
        struct End;
        impl Drop for End {
            fn drop(&mut self) {
                ACTIVE.take();
            }
        }
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        forbid("a capture")?;
        ACTIVE.set(Some(Box::new(Recording {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            device: stream.device(),
            lanes: vec![stream.clone()],
            steps: Vec::new(),
            further_launches: 0,
            buffers: Vec::new(),
            index_of: FxHashMap::default(),
            made: FxHashMap::default(),
            flows: Vec::new(),
            checks: Vec::new(),
            reports_address: None,
            draws: Vec::new(),
            executable: None,
        })));
        let _end = End;
        let result = work()?;
        let mut recording = *ACTIVE.take().expect("only this function ends a capture");
        if !recording.checks.is_empty() {
            let word = Buffer::lasting(stream, 8)?;
            recording.checks.iter().enumerate().for_each(|(place, check)| check.forward(&word, place));
            let index = recording.keep(&word);
            (recording.buffers[index].1, recording.reports_address) = (Some(Intent::Read), Some(word));
            // The steps read their own reports to learn where the replay's are.
            recording.buffers.extend(recording.checks.iter().map(|check| (check.report.clone(), Some(Intent::Read))));
        }
        recording.executable = recording.instantiate()?;
        Ok((recording, result))
    }

    fn lane(&mut self, stream: &Stream) -> Result<usize> {
        let (ours, theirs) = (self.device, stream.device());
        ensure!(ours == theirs, DeviceMismatch, "work on {theirs} cannot be part of a graph on {ours}");
        Ok(self.lanes.iter().position(|lane| lane == stream).unwrap_or_else(|| {
            self.lanes.push(stream.clone());
            self.lanes.len() - 1
        }))
    }

    fn keep(&mut self, buffer: &Arc<Buffer>) -> usize {
        *self.index_of.entry(Arc::as_ptr(buffer) as usize).or_insert_with(|| {
            self.buffers.push((buffer.clone(), None));
            self.buffers.len() - 1
        })
    }

    /// Submits the steps to private streams, one for each lane, while the driver captures those.
    fn instantiate(&self) -> Result<Option<Executable>> {
        let private = |priority| self.device.stream_in_role(Role::Capture { priority }, priority);
        let streams = self.lanes.iter().map(Stream::priority).map(private).collect::<Result<Vec<_>>>()?;
        let queues: Vec<_> = streams.iter().filter_map(Stream::queue).collect();
        let Some((origin, forks)) = queues.split_first() else { return Ok(None) };
        let mut histories: Vec<History<Lane>> = self.buffers.iter().map(|_| History::default()).collect();
        // One after each step. The driver still uses a captured event when the capture ends, so none is dropped before.
        let mut fences = Vec::new();
        let submit_all = || {
            fences.push(origin.fence(true)?);
            forks.iter().try_for_each(|fork| fork.wait(&fences[0]))?;
            for (number, Step { lane, uses, work }) in (1..).zip(&self.steps) {
                let mut waits = Uses::new();
                uses.iter().for_each(|&(index, writes)| histories[index].order(&Lane(*lane), writes, &mut waits));
                waits.iter().try_for_each(|earlier| queues[*lane].wait(&fences[earlier.step as usize]))?;
                work(&streams[*lane])?;
                if !forks.is_empty() {
                    fences.push(queues[*lane].fence(true)?);
                }
                uses.iter().for_each(|&(index, writes)| _ = histories[index].note(&Lane(*lane), number, writes));
            }
            forks.iter().try_for_each(|fork| origin.wait(fences.push_mut(fork.fence(true)?)))
        };
        Executable::capture(origin, submit_all).map(Some)
    }

    pub fn len(&self) -> usize {
        self.steps.len() + self.further_launches
    }

    /// Fails unless a replay on `stream` may begin.
    pub fn check_replay(&self, stream: &Stream) -> Result<()> {
        forbid("a replay")?;
        let (ours, theirs) = (self.device, stream.device());
        ensure!(ours == theirs, DeviceMismatch, "replay: the graph is on {ours}, the stream on {theirs}");
        Ok(())
    }

    /// Where one replay's checks report, if the record has any.
    pub fn new_reports(&self) -> Result<Option<Arc<Buffer>>> {
        (!self.checks.is_empty()).then(|| DeviceCheck::blank_reports(self.device, self.checks.len())).transpose()
    }

    /// Runs the record as one piece of work. The address of `reports` must be in `reports_address`.
    pub fn replay(&mut self, stream: &Stream, reports: Option<&Arc<Buffer>>) -> Result<()> {
        let used = self.buffers.iter().filter_map(|(buffer, intent)| Some(Access::whole(buffer, (*intent)?)));
        let run = |(place, check): (usize, &Arc<DeviceCheck>)| Some(check.in_replay(reports?, place));
        let (accesses, checks): (Vec<_>, Vec<_>) =
            (used.collect(), self.checks.iter().enumerate().filter_map(run).collect());
        let footing = Footing {
            accesses: &accesses,
            checks: &checks,
            replay: Some(Replay { capture: self.id, flows: &self.flows }),
        };
        let mut work = || match (&mut self.executable, stream.queue()) {
            // SAFETY: the record keeps every buffer of its steps alive, and `ordered` orders them all.
            (Some(executable), Some(queue)) => unsafe { executable.launch(queue) },
            _ => self.steps.iter().try_for_each(|step| (step.work)(stream)),
        };
        stream.ordered(footing, &mut work).map(drop)
    }
}
