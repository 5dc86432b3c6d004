//! Recording a thread's work instead of running it, and replaying the record.
//!
//! The driver sees nothing until the record is complete. So an error, a panic or a drop during a
//! capture leaves no stream in a broken state, and the CPU replays the very same record.

mod dependencies;
pub mod loops;
mod program;
mod step;

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{discriminant, take};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use program::Program;
pub use program::Replays;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use step::{Action, Step, Use, Work, flattened};

use super::doubt::touches;
use super::relay::CapturedRelays;
use super::submit::{Flow, Footing};
use super::{Access, Buffer, DeviceCheck, Intent, Stream};
use crate::Result;
use crate::base::error::ensure;

/// A temporary is sought among this many of the latest that have its size.
const REUSE_CANDIDATES: usize = 64;
/// Reusing a temporary orders its new steps after its old ones. So one of up to this size first rests for some steps.
const RESTING_BYTES: usize = 64 << 10;
const RESTING_STEPS: usize = 32;

/// A stream that the work was given to.
struct Lane {
    stream: Stream,
    /// Orders users' own kernels, which may share a module's variables.
    token: Arc<Buffer>,
}

/// A buffer that the record keeps alive.
struct Kept {
    buffer: Arc<Buffer>,
    /// That of the whole graph, once the record is complete. `None` if no step uses it.
    intent: Option<Intent>,
    /// How many steps had been recorded after its latest use.
    last_use: usize,
}

impl Kept {
    /// Whether anything but the record has it. A step's work has only addresses.
    fn is_held(&self) -> bool {
        Arc::strong_count(&self.buffer) > 1
    }
}

/// The counters that a graph draws from one random generator.
pub struct Draws {
    pub position: Arc<AtomicU64>,
    pub count: u64,
    /// Holds the replay's first counter. Loops advance it.
    pub base: Arc<Buffer>,
    /// The counters that have been drawn since it was last advanced.
    beyond_base: u64,
}

#[derive(Default)]
pub struct Recording {
    /// The first is the capture's own.
    lanes: Vec<Lane>,
    steps: Vec<Step>,
    /// The next step's launches beyond its first, and what has been noted for it.
    further_launches: usize,
    digest: DefaultHasher,
    buffers: Vec<Kept>,
    index_of: FxHashMap<usize, usize>,
    /// The buffers that the capture made and may reuse, by lane and size.
    made: FxHashMap<(usize, usize), Vec<usize>>,
    relays: CapturedRelays,
    /// How doubts follow the data through the steps, once the record is complete.
    flows: Vec<Flow>,
    checks: Vec<Arc<DeviceCheck>>,
    /// Holds the address of the replay's reports, if there are checks.
    pub reports_address: Option<Arc<Buffer>>,
    pub draws: Vec<Draws>,
    /// What must be done before the steps can run.
    preparations: Vec<Preparation>,
    program: Program,
}

type Preparation = Box<dyn Fn() -> Result<()> + Send + Sync>;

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

pub(super) fn record(stream: &Stream, Footing { accesses, checks, .. }: Footing, work: Work) -> Result<()> {
    with_active(|recording| recording.lane(stream)).transpose()?;
    with_active(|recording| {
        let first_check = recording.checks.len();
        recording.checks.extend_from_slice(checks);
        let flow = Flow { touches: touches(accesses), checks: first_check..recording.checks.len() };
        let launches = 1 + take(&mut recording.further_launches);
        recording.push(Action::Work { work, launches }, accesses, flow);
    });
    Ok(())
}

/// Before a step that has more than one launch.
pub fn count_steps(further_launches: usize) {
    with_active(|recording| recording.further_launches = further_launches);
}

/// For a step whose kernels are still being compiled, so that those of all the steps compile side by side.
pub fn before_instantiation(prepare: Preparation) {
    with_active(|recording| recording.preparations.push(prepare));
}

/// Notes values from the host that decide the next step's work, so that a loop can tell whether they change.
#[inline]
pub fn note(hash: impl FnOnce(&mut DefaultHasher)) {
    with_active(|recording| hash(&mut recording.digest));
}

/// Notes a buffer of constants that was made for the next step alone.
pub fn note_constants(buffer: &Arc<Buffer>, values: &[u8]) {
    note(|digest| values.hash(digest));
    with_active(|recording| recording.push_birth(buffer, Intent::Read));
}

/// In a capture, what a user's own kernel must declare as scratch to stay in order with the others on its stream.
pub fn token_of(stream: &Stream) -> Result<Option<Arc<Buffer>>> {
    with_active(|recording| recording.lane(stream).map(|lane| recording.lanes[lane].token.clone())).transpose()
}

/// A buffer for the active capture, if there is one.
#[inline]
pub(super) fn allocate(stream: &Stream, bytes: usize) -> Option<Result<Arc<Buffer>>> {
    with_active(|recording| recording.allocate(stream, bytes))
}

/// A relay for the active capture, if there is one.
#[inline]
pub(super) fn relay(stream: &Stream, bytes: usize) -> Option<Result<Arc<Buffer>>> {
    with_active(|recording| recording.lane(stream).and_then(|_| recording.relays.take(stream, bytes)))
}

/// Reserves `count` of a generator's counters. Returns the first and, in a capture, the buffer
/// whose value each replay adds to it.
pub fn reserve_counters(stream: &Stream, position: &Arc<AtomicU64>, count: u64) -> Result<(u64, Option<Arc<Buffer>>)> {
    let captured = with_active(|recording| {
        let known = recording.draws.iter().position(|draws| Arc::ptr_eq(&draws.position, position));
        if known.is_none() {
            let base = Buffer::lasting(stream, 8)?;
            recording.draws.push(Draws { position: position.clone(), count: 0, base, beyond_base: 0 });
        }
        let index = known.unwrap_or(recording.draws.len() - 1);
        let draws = &mut recording.draws[index];
        draws.count += count;
        draws.beyond_base += count;
        Ok((draws.beyond_base - count, Some(draws.base.clone())))
    });
    captured.unwrap_or_else(|| Ok((position.fetch_add(count, Ordering::Relaxed), None)))
}

/// A generator's next counter, once what this thread is capturing has run.
pub fn position_after_capture(position: &Arc<AtomicU64>) -> u64 {
    let drawn = with_active(|recording| {
        recording.draws.iter().filter(|draws| Arc::ptr_eq(&draws.position, position)).map(|draws| draws.count).sum()
    });
    let next = position.load(Ordering::Relaxed).wrapping_add(drawn.unwrap_or(0));
    note(|digest| next.hash(digest));
    next
}

impl Recording {
    /// Records what `work` submits on this thread.
    pub fn of<R>(stream: &Stream, replays: Replays, work: impl FnOnce() -> Result<R>) -> Result<(Recording, R)> {
        forbid("a capture")?;
        let lanes = vec![Lane { stream: stream.clone(), token: Buffer::token(stream.device()) }];
        ACTIVE.set(Some(Box::new(Recording { lanes, ..Recording::default() })));
        let _end = scopeguard::guard((), |()| drop(ACTIVE.take()));
        let result = work()?;
        let mut recording = *ACTIVE.take().expect("only this function ends a capture");
        recording.complete(stream, replays).map(|()| (recording, result))
    }

    fn complete(&mut self, stream: &Stream, replays: Replays) -> Result<()> {
        for used in flattened(&self.steps).flat_map(|step| &step.uses) {
            let intent = &mut self.buffers[used.buffer].intent;
            // What the graph overwrites first it needs nothing of.
            *intent = Some(match *intent {
                Some(Intent::Overwrite) => Intent::Overwrite,
                earlier => earlier.map_or(used.intent, |earlier| earlier.and(used.intent)),
            });
        }
        self.flows = self.steps.iter_mut().map(|step| take(&mut step.flow)).collect();
        if !self.checks.is_empty() {
            let word = Buffer::lasting(stream, 8)?;
            self.checks.iter().enumerate().for_each(|(place, check)| check.forward(&word, place));
            // The steps read their own reports to learn where the replay's are.
            let read = self.checks.iter().map(|check| check.report.clone()).chain([word.clone()]);
            self.buffers.extend(read.map(|buffer| Kept { buffer, intent: Some(Intent::Read), last_use: 0 }));
            self.reports_address = Some(word);
        }
        self.preparations.drain(..).try_for_each(|prepare| prepare())?;
        let buffers: Vec<_> = self.buffers.iter().map(|kept| &*kept.buffer).collect();
        self.program = Program::of(&self.steps, &buffers, stream, replays)?;
        Ok(())
    }

    fn lane(&mut self, stream: &Stream) -> Result<usize> {
        let (ours, theirs) = (self.stream().device(), stream.device());
        ensure!(ours == theirs, DeviceMismatch, "work on {theirs} cannot be part of a graph on {ours}");
        Ok(self.lanes.iter().position(|lane| lane.stream == *stream).unwrap_or_else(|| {
            self.lanes.push(Lane { stream: stream.clone(), token: Buffer::token(ours) });
            self.lanes.len() - 1
        }))
    }

    fn stream(&self) -> &Stream {
        &self.lanes[0].stream
    }

    fn keep(&mut self, buffer: &Arc<Buffer>) -> usize {
        *self.index_of.entry(Arc::as_ptr(buffer) as usize).or_insert_with(|| {
            self.buffers.push(Kept { buffer: buffer.clone(), intent: None, last_use: 0 });
            self.buffers.len() - 1
        })
    }

    fn allocate(&mut self, stream: &Stream, bytes: usize) -> Result<Arc<Buffer>> {
        let key = (self.lane(stream)?, bytes);
        let rest = if bytes <= RESTING_BYTES { RESTING_STEPS } else { 0 };
        // A temporary that only the record still holds can serve again.
        let is_free = |kept: &&Kept| !kept.is_held() && self.steps.len().saturating_sub(kept.last_use) >= rest;
        let candidates = self.made.get(&key).into_iter().flatten().rev().take(REUSE_CANDIDATES);
        let buffer = match candidates.map(|&index| &self.buffers[index]).find(is_free) {
            Some(kept) => kept.buffer.clone(),
            None => {
                let buffer = Buffer::lasting(stream, bytes)?;
                buffer.state.write().awaits_replay = true;
                let index = self.keep(&buffer);
                self.made.entry(key).or_default().push(index);
                buffer
            }
        };
        // Nothing that it held before, in this replay or the last, matters any more.
        self.push_birth(&buffer, Intent::Overwrite);
        Ok(buffer)
    }

    fn push_birth(&mut self, buffer: &Arc<Buffer>, intent: Intent) {
        let accesses = [Access::whole(buffer, intent)];
        self.push(Action::Birth, &accesses, Flow { touches: touches(&accesses), checks: 0..0 });
    }

    fn push(&mut self, action: Action, accesses: &[Access], flow: Flow) {
        // Reads come first: a step that reads what it overwrites needs the old contents.
        let mut accesses = SmallVec::<[Access; 4]>::from_slice(accesses);
        accesses.sort_by_key(|access| access.intent == Intent::Overwrite);
        let mut digest = take(&mut self.digest);
        discriminant(&action).hash(&mut digest);
        let uses = accesses.iter().map(|access| {
            access.hash_but_for_buffer(&mut digest);
            let buffer = self.keep(access.buffer);
            self.buffers[buffer].last_use = self.steps.len() + 1;
            Use { buffer, intent: access.intent, region: access.region(), is_scratch: access.is_scratch }
        });
        let uses = uses.collect();
        self.steps.push(Step { action, uses, flow, digest: digest.finish() });
    }

    pub fn len(&self) -> usize {
        self.steps.iter().map(Step::launches).sum()
    }

    /// Fails unless a replay on `stream` may begin.
    pub fn check_replay(&self, stream: &Stream) -> Result<()> {
        forbid("a replay")?;
        let (ours, theirs) = (self.stream().device(), stream.device());
        ensure!(ours == theirs, DeviceMismatch, "replay: the graph is on {ours}, the stream on {theirs}");
        Ok(())
    }

    /// Where one replay's checks report, if the record has any.
    pub fn new_reports(&self) -> Result<Option<Arc<Buffer>>> {
        let blank = || DeviceCheck::blank_reports(self.stream().device(), self.checks.len());
        (!self.checks.is_empty()).then(blank).transpose()
    }

    /// Runs the record as one piece of work. The address of `reports` must be in `reports_address`.
    pub fn replay(&mut self, stream: &Stream, reports: Option<&Arc<Buffer>>) -> Result<()> {
        let used = self.buffers.iter().filter_map(|kept| Some(Access::whole(&kept.buffer, kept.intent?)));
        let run = |(place, check): (usize, &Arc<DeviceCheck>)| Some(check.in_replay(reports?, place));
        let (accesses, checks): (Vec<_>, Vec<_>) =
            (used.collect(), self.checks.iter().enumerate().filter_map(run).collect());
        let footing = Footing { accesses: &accesses, checks: &checks, replay: Some(&self.flows) };
        // SAFETY: the record keeps its steps and their buffers alive, and `ordered` orders them all.
        stream.ordered(footing, &mut || unsafe { self.program.run(stream) }).map(drop)
    }
}
