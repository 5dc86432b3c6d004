//! Who last wrote a piece of memory and who has read it since: the state machine that orders streams.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;
use crate::driver::Queue;

/// The reads of one write that a timeline marks at once. Memory that is read more often, as weights are, is seldom
/// written, so its reads go unmarked and cost nothing.
const MARKED_READS: u32 = 32;
/// From this many readers on, a new one first asks which of the others have finished.
const MANY_READERS: usize = 64;

/// A sequence of numbered steps.
pub trait Timeline: Clone {
    fn is(&self, other: &Self) -> bool;
    /// Whether a step is known to have ended. Asks nobody.
    fn has_ended(&self, step: u64) -> bool;
    /// The same, after asking the device.
    fn poll(&self, step: u64) -> bool;
}

impl Timeline for Arc<Queue> {
    #[inline]
    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(self, other)
    }

    #[inline]
    fn has_ended(&self, step: u64) -> bool {
        Queue::has_ended(self, step)
    }

    fn poll(&self, step: u64) -> bool {
        Queue::poll(self, step) == Ok(true)
    }
}

/// The last use of some memory on one timeline.
#[derive(Clone)]
pub struct Use<T = Arc<Queue>> {
    pub timeline: T,
    pub step: u64,
    /// How many uses it stands for.
    count: u32,
}

pub type Uses<T = Arc<Queue>> = SmallVec<[Use<T>; 2]>;

/// Has the host wait for some uses.
pub fn finish(uses: Uses) -> Result<()> {
    uses.iter().try_for_each(|earlier| earlier.timeline.finish(earlier.step))
}

pub struct History<T = Arc<Queue>> {
    writer: Option<Use<T>>,
    /// One for each timeline that has read since the write, and so is ordered after it.
    readers: SmallVec<[Use<T>; 1]>,
    /// Whether uses should be marked at once. A mark made later would also cover unrelated work, which
    /// would ruin double buffering; but memory that stays on one timeline should pay nothing.
    pub is_shared: bool,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        History { writer: None, readers: SmallVec::new(), is_shared: false }
    }
}

impl<T: Timeline> History<T> {
    /// The uses that a read or a write must come after. Readers stand in for the writer that they followed.
    #[inline]
    fn conflicts(&self, writes: bool) -> &[Use<T>] {
        if writes && !self.readers.is_empty() { &self.readers } else { self.writer.as_slice() }
    }

    /// Those of them that are not known to have ended.
    pub fn pending(&self, writes: bool) -> Uses<T> {
        self.conflicts(writes).iter().filter(|earlier| !earlier.timeline.has_ended(earlier.step)).cloned().collect()
    }

    /// Adds to `waits` what a coming use on `timeline` must wait for.
    #[inline]
    pub fn order(&mut self, timeline: &T, writes: bool, waits: &mut Uses<T>) {
        if !writes && self.readers.iter().any(|reader| reader.timeline.is(timeline)) {
            return;
        }
        if self.conflicts(writes).iter().any(|earlier| !earlier.timeline.is(timeline)) {
            self.is_shared = true;
            waits.extend(self.pending(writes).into_iter().filter(|earlier| !earlier.timeline.is(timeline)));
        }
    }

    /// Notes a use that has been ordered. Returns whether its step should be marked at once.
    #[inline]
    pub fn note(&mut self, timeline: &T, step: u64, writes: bool) -> bool {
        if writes {
            self.readers.clear();
        }
        let uses = if writes { self.writer.as_mut_slice() } else { &mut self.readers };
        if let Some(known) = uses.iter_mut().find(|earlier| earlier.timeline.is(timeline)) {
            // Two threads can read on one timeline, and note it in either order.
            (known.step, known.count) = (known.step.max(step), known.count.saturating_add(1));
            return self.is_shared && (writes || known.count <= MARKED_READS);
        }
        let first = Use { timeline: timeline.clone(), step, count: 1 };
        if writes {
            self.writer = Some(first);
        } else {
            if self.readers.len() >= MANY_READERS {
                self.readers.retain(|reader| !reader.timeline.poll(reader.step));
            }
            self.readers.push(first);
        }
        self.is_shared
    }

    /// Whether a write on `timeline`, or else by the host, is known to need no wait.
    #[inline]
    pub fn is_free_for(&self, timeline: Option<&T>) -> bool {
        let is_own = |earlier: &Use<T>| timeline.is_some_and(|timeline| earlier.timeline.is(timeline));
        self.conflicts(true).iter().all(|earlier| is_own(earlier) || earlier.timeline.has_ended(earlier.step))
    }

    /// The same, after asking the device.
    pub fn poll_for(&self, timeline: Option<&T>) -> bool {
        let is_own = |earlier: &Use<T>| timeline.is_some_and(|timeline| earlier.timeline.is(timeline));
        self.conflicts(true).iter().all(|earlier| is_own(earlier) || earlier.timeline.poll(earlier.step))
    }

    /// For the memory's next owner, who shares it with nobody yet.
    #[inline]
    pub fn forget_ended(&mut self) {
        if self.is_free_for(None) {
            (self.writer, self.readers) = (None, SmallVec::new());
        }
    }

    pub fn last_writer(&self) -> Option<&T> {
        self.writer.as_ref().map(|writer| &writer.timeline)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use rand::{RngExt, SeedableRng};

    use super::*;

    const LINES: usize = 4;
    /// For each timeline, the number of its steps that have ended.
    type Clock = [u64; LINES];

    #[derive(Clone)]
    struct Model {
        id: usize,
        /// What each of its steps is ordered after, itself included.
        steps: Rc<RefCell<Vec<Clock>>>,
        /// What the host has waited for.
        host: Rc<RefCell<Clock>>,
    }

    impl Timeline for Model {
        fn is(&self, other: &Self) -> bool {
            Rc::ptr_eq(&self.steps, &other.steps)
        }

        fn has_ended(&self, step: u64) -> bool {
            step <= self.host.borrow()[self.id]
        }

        fn poll(&self, step: u64) -> bool {
            self.has_ended(step)
        }
    }

    fn later(a: Clock, b: Clock) -> Clock {
        std::array::from_fn(|id| a[id].max(b[id]))
    }

    fn timelines() -> [Model; LINES] {
        let host = Rc::default();
        std::array::from_fn(|id| Model { id, steps: Rc::new(RefCell::new(vec![[0; LINES]])), host: Rc::clone(&host) })
    }

    /// Returns what the step is ordered after, and whether it needed a wait or a mark.
    fn step(history: &mut History<Model>, line: &Model, writes: bool) -> (Clock, bool) {
        let mut waits = Uses::new();
        history.order(line, writes, &mut waits);
        let own = later(*line.steps.borrow().last().unwrap(), *line.host.borrow());
        let mut clock = waits.iter().map(|wait| wait.timeline.steps.borrow()[wait.step as usize]).fold(own, later);
        clock[line.id] = line.steps.borrow().len() as u64;
        line.steps.borrow_mut().push(clock);
        (clock, history.note(line, clock[line.id], writes) | !waits.is_empty())
    }

    #[test]
    fn every_conflicting_pair_is_ordered() {
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        for _ in 0..300 {
            let (lines, mut histories) = (timelines(), [(); 3].map(|()| History::default()));
            let mut past: Vec<(usize, usize, u64, bool)> = Vec::new();
            for _ in 0..40 {
                let (memory, id, writes) = (rng.random_range(0..3), rng.random_range(0..LINES), rng.random_bool(0.3));
                let (clock, _) = step(&mut histories[memory], &lines[id], writes);
                for &(_, line, time, _) in past.iter().filter(|use_| use_.0 == memory && (writes || use_.3)) {
                    assert!(clock[line] >= time);
                }
                past.push((memory, id, clock[id], writes));
                if rng.random_bool(0.1) {
                    *lines[id].host.borrow_mut() = clock;
                    histories[rng.random_range(0..3)].forget_ended();
                }
            }
        }
    }

    #[test]
    fn one_timeline_costs_no_driver_call() {
        let ([line, ..], mut history) = (timelines(), History::default());
        assert!([true, false, false, true, true, false].iter().all(|&writes| !step(&mut history, &line, writes).1));
    }

    #[test]
    fn shared_memory_is_marked_until_it_proves_to_be_only_read() {
        let ([a, b, ..], mut shared) = (timelines(), History::default());
        for _ in 0..2 {
            step(&mut shared, &a, true);
            assert_eq!((0..100).filter(|_| step(&mut shared, &b, false).1).count(), MARKED_READS as usize);
        }
    }

    #[test]
    fn readers_do_not_wait_for_each_other() {
        let ([a, b, c, _], mut history) = (timelines(), History::default());
        step(&mut history, &a, true);
        step(&mut history, &b, false);
        assert_eq!(step(&mut history, &c, false).0[b.id], 0);
    }

    #[test]
    fn readers_that_have_finished_are_forgotten() {
        let mut history = History::default();
        for _ in 0..1000 {
            let [request, ..] = timelines();
            *request.host.borrow_mut() = step(&mut history, &request, false).0;
        }
        assert!(history.readers.len() <= MANY_READERS);
    }
}
