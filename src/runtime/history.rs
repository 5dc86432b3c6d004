//! Who last wrote a piece of memory and who has read it since: the state machine that orders streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use crate::Result;
use crate::driver::{Fence, Queue};

/// A sequence of work that can mark its progress and wait for another's mark.
pub trait Timeline: Clone {
    type Mark: Clone;
    fn is(&self, other: &Self) -> bool;
    fn mark(&self) -> Result<Self::Mark>;
    fn wait_for(&self, mark: &Self::Mark) -> Result<()>;
}

/// Set only to show that a test fails without the waits.
pub static SKIPS_WAITS: AtomicBool = AtomicBool::new(false);

impl Timeline for Arc<Queue> {
    type Mark = Arc<Fence>;

    #[inline]
    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(self, other)
    }

    fn mark(&self) -> Result<Arc<Fence>> {
        self.fence()
    }

    fn wait_for(&self, mark: &Arc<Fence>) -> Result<()> {
        if SKIPS_WAITS.load(Ordering::Relaxed) { Ok(()) } else { self.wait(mark) }
    }
}

struct Use<T: Timeline> {
    timeline: T,
    /// At or after the use; made when first needed, unless the memory is shared.
    mark: Option<T::Mark>,
}

impl<T: Timeline> Use<T> {
    fn mark(&mut self) -> Result<&T::Mark> {
        let mark = match self.mark.take() {
            Some(mark) => mark,
            None => self.timeline.mark()?,
        };
        Ok(self.mark.insert(mark))
    }
}

pub struct History<T: Timeline = Arc<Queue>> {
    writer: Option<Use<T>>,
    /// The last read on each timeline since the write, and so ordered after it.
    readers: SmallVec<[Use<T>; 1]>,
    /// Whether uses are marked at once. A mark made later would also cover unrelated work, which
    /// would ruin double buffering; but memory that stays on one timeline should pay nothing.
    pub is_shared: bool,
}

impl<T: Timeline> Default for History<T> {
    fn default() -> Self {
        History { writer: None, readers: SmallVec::new(), is_shared: false }
    }
}

impl<T: Timeline> History<T> {
    /// The uses that a read or a write must come after. Readers stand in for the writer that they followed.
    fn conflicts(&mut self, writes: bool) -> &mut [Use<T>] {
        if writes && !self.readers.is_empty() { &mut self.readers } else { self.writer.as_mut_slice() }
    }

    /// Makes `timeline` wait for what the coming use depends on.
    #[inline]
    pub fn order(&mut self, timeline: &T, writes: bool) -> Result<()> {
        if !writes && self.readers.iter().any(|reader| reader.timeline.is(timeline)) {
            return Ok(());
        }
        let mut crossed = false;
        for earlier in self.conflicts(writes).iter_mut().filter(|earlier| !earlier.timeline.is(timeline)) {
            timeline.wait_for(earlier.mark()?)?;
            crossed = true;
        }
        self.is_shared |= crossed;
        Ok(())
    }

    /// Notes a use that [`History::order`] prepared.
    #[inline]
    pub fn note(&mut self, timeline: &T, writes: bool, mark: Option<T::Mark>) {
        if writes {
            self.readers.clear();
        }
        let uses = if writes { self.writer.as_mut_slice() } else { &mut self.readers };
        match uses.iter_mut().find(|earlier| earlier.timeline.is(timeline)) {
            Some(earlier) => earlier.mark = mark,
            None if writes => self.writer = Some(Use { timeline: timeline.clone(), mark }),
            None => self.readers.push(Use { timeline: timeline.clone(), mark }),
        }
    }

    /// The marks that the host must see reached before it reads or writes.
    pub fn marks(&mut self, writes: bool) -> Result<SmallVec<[T::Mark; 2]>> {
        self.conflicts(writes).iter_mut().map(|earlier| earlier.mark().cloned()).collect()
    }

    /// Whether a write on `timeline` would wait for nothing.
    pub fn is_confined_to(&mut self, timeline: Option<&T>) -> bool {
        self.conflicts(true).iter().all(|earlier| timeline.is_some_and(|timeline| earlier.timeline.is(timeline)))
    }
}

impl History {
    /// Forgets the uses if all have ended, and says whether they have.
    pub fn try_retire(&mut self) -> Result<bool> {
        for mark in self.marks(true)? {
            if !mark.is_reached()? {
                return Ok(false);
            }
        }
        (self.writer, self.readers) = (None, SmallVec::new());
        Ok(true)
    }

    /// Waits for all the uses to end.
    pub fn finish(&mut self) -> Result<()> {
        self.marks(true)?.iter().try_for_each(|mark| mark.synchronize())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};
    use std::rc::Rc;

    use rand::{RngExt, SeedableRng};

    use super::*;

    const LINES: usize = 4;
    /// For each timeline, the number of its steps that are known to have ended.
    type Clock = [u32; LINES];

    #[derive(Clone)]
    struct Model {
        id: usize,
        clock: Rc<RefCell<Clock>>,
        driver_calls: Rc<Cell<u32>>,
    }

    impl Timeline for Model {
        type Mark = Clock;

        fn is(&self, other: &Self) -> bool {
            self.id == other.id
        }

        fn mark(&self) -> Result<Clock> {
            self.driver_calls.update(|calls| calls + 1);
            Ok(*self.clock.borrow())
        }

        fn wait_for(&self, mark: &Clock) -> Result<()> {
            self.driver_calls.update(|calls| calls + 1);
            self.clock.borrow_mut().iter_mut().zip(mark).for_each(|(known, &seen)| *known = seen.max(*known));
            Ok(())
        }
    }

    fn timelines() -> [Model; LINES] {
        let driver_calls = Rc::new(Cell::new(0));
        std::array::from_fn(|id| Model { id, clock: Rc::default(), driver_calls: driver_calls.clone() })
    }

    /// Returns what the step is ordered after, itself included.
    fn step(history: &mut History<Model>, line: &Model, writes: bool) -> Clock {
        history.order(line, writes).unwrap();
        line.clock.borrow_mut()[line.id] += 1;
        history.note(line, writes, history.is_shared.then(|| line.mark().unwrap()));
        *line.clock.borrow()
    }

    #[test]
    fn every_conflicting_pair_is_ordered() {
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        for _ in 0..300 {
            let (lines, mut histories) = (timelines(), [(); 3].map(|()| History::default()));
            let mut past: Vec<(usize, usize, u32, bool)> = Vec::new();
            for _ in 0..40 {
                let (memory, id, writes) = (rng.random_range(0..3), rng.random_range(0..LINES), rng.random_bool(0.3));
                let clock = step(&mut histories[memory], &lines[id], writes);
                for &(_, line, time, _) in past.iter().filter(|use_| use_.0 == memory && (writes || use_.3)) {
                    assert!(clock[line] >= time);
                }
                past.push((memory, id, clock[id], writes));
            }
        }
    }

    #[test]
    fn one_timeline_costs_no_driver_call() {
        let ([line, ..], mut history) = (timelines(), History::default());
        for writes in [true, false, false, true, true, false] {
            step(&mut history, &line, writes);
        }
        assert_eq!(line.driver_calls.get(), 0);
    }

    #[test]
    fn shared_memory_does_not_wait_for_unrelated_later_work() {
        let ([a, b, ..], mut shared, mut unrelated) = (timelines(), History::default(), History::default());
        step(&mut shared, &a, true);
        step(&mut shared, &b, false);
        let written = step(&mut shared, &a, true);
        step(&mut unrelated, &a, true);
        assert_eq!(step(&mut shared, &b, false)[a.id], written[a.id]);
    }

    #[test]
    fn readers_do_not_wait_for_each_other() {
        let ([a, b, c, _], mut history) = (timelines(), History::default());
        step(&mut history, &a, true);
        step(&mut history, &b, false);
        assert_eq!(step(&mut history, &c, false)[b.id], 0);
    }
}
