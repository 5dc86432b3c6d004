//! Folding two stretches of a record that do the same work into a loop.
//!
//! A body may rebind a variable, as in `x = f(&x)?`. The second stretch then reads an array that the first one made, in
//! the place where the first read an older one. Such a value is *carried*: it is copied from each round to the next.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::step::{Action, Flag, Step, flattened};
use super::{Recording, with_active};
use crate::base::error::error;
use crate::driver::Function;
use crate::runtime::doubt::Touch;
use crate::runtime::submit::Flow;
use crate::runtime::{Buffer, Intent, RawArray};
use crate::{DType, Layout, Result};

/// A loop reserves random numbers for all the rounds that it may take. A generator has 256 times this many counters.
const MAX_DRAWN: u64 = 1 << 56;

/// A point between two calls of a loop's body.
pub struct Mark {
    step: usize,
    /// From each generator so far.
    drawn: Vec<u64>,
}

/// How a loop goes round.
pub struct Rounds<'a> {
    /// With a flag, the most that there can be.
    pub count: usize,
    pub end: End<'a>,
}

#[derive(Clone, Copy)]
pub enum End<'a> {
    /// The calls add to the counter. That is left out if nothing reads it.
    Counted { counter: &'a RawArray },
    /// The flag is a `bool` that says whether to go on. See [`Flag::setter`].
    Flagged { flag: &'a RawArray, setter: Option<Function> },
}

/// Places in `Recording::buffers`.
#[derive(Clone, Copy, PartialEq)]
struct Carried {
    /// Has the value before the loop.
    initial: usize,
    /// What a round reads.
    current: usize,
    /// What a round makes.
    next: usize,
}

fn active<R>(action: impl FnOnce(&mut Recording) -> R) -> R {
    with_active(action).expect("loops are recorded in a capture")
}

/// The words that hold the generators' first counters, and how far each must be advanced for the draws since last time.
pub fn take_draws() -> Vec<(Arc<Buffer>, u64)> {
    active(|recording| {
        let drawn = recording.draws.iter_mut().filter(|draws| draws.beyond_base > 0);
        drawn.map(|draws| (draws.base.clone(), std::mem::take(&mut draws.beyond_base))).collect()
    })
}

pub fn mark() -> Mark {
    active(|Recording { steps, buffers, made, draws, .. }| {
        // What lives across a mark may be carried, so it must not become a temporary of the next round.
        made.values_mut().for_each(|made| made.retain(|&index| !buffers[index].is_held()));
        Mark { step: steps.len(), drawn: draws.iter().map(|draws| draws.count).collect() }
    })
}

/// If the steps from `start` to `middle` do the same as those since, replaces them all by a loop and returns `true`.
pub fn fold(
    [start, middle]: [&Mark; 2],
    rounds: Rounds,
    copy: &dyn Fn(&RawArray, &RawArray) -> Result<()>,
) -> Result<bool> {
    let stretches = |Recording { steps, buffers, .. }: &mut Recording| {
        carried(&steps[start.step..middle.step], &steps[middle.step..], &|index| buffers[index].is_held())
    };
    let Some(carried) = active(stretches) else { return Ok(false) };
    let mut round = active(|recording| {
        recording.draw_for(rounds.count, [start, middle])?;
        let round = recording.steps.split_off(middle.step);
        recording.steps.truncate(start.step);
        Result::Ok(round)
    })?;
    let pass_on = |to: usize, from: usize| {
        let [to, from] = active(|recording| [to, from].map(|index| recording.buffers[index].buffer.clone()));
        active(|recording| recording.push_birth(&to, Intent::Overwrite));
        let layout = Layout::row_major(&[to.bytes.min(from.bytes)])?;
        let [to, from] = [to, from].map(|buffer| RawArray { buffer, layout, dtype: DType::U8 });
        copy(&to, &from)
    };
    carried.iter().try_for_each(|value| pass_on(value.next, value.initial))?;
    let first_of_body = active(|recording| recording.steps.len());
    carried.iter().try_for_each(|value| pass_on(value.current, value.next))?;
    active(|recording| {
        if let End::Counted { counter } = rounds.end {
            drop_unread(&mut round, recording.keep(&counter.buffer));
        }
        let body = recording.steps.drain(first_of_body..).chain(round).collect();
        recording.push_loop(body, rounds);
    });
    Ok(true)
}

/// Records `body` once, as a loop that runs while the `bool` in `flag` is true, which may be never. It carries no values.
#[cfg(feature = "sparse")]
pub fn record_while(
    what: &str,
    flag: &RawArray,
    setter: Option<Function>,
    body: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    use crate::base::error::ensure;

    let drawn = |recording: &Recording| recording.draws.iter().map(|draws| draws.count).sum::<u64>();
    let drawn_before = active(|recording| drawn(recording));
    // What is alive now must last for all the rounds. Afterwards it can be reused.
    let (start, alive) = active(|Recording { steps, buffers, made, .. }| {
        let alive =
            made.iter_mut().map(|(&key, made)| (key, made.extract_if(.., |it| buffers[*it].is_held()).collect()));
        (steps.len(), alive.collect::<Vec<(_, Vec<_>)>>())
    });
    body()?;
    active(|recording| {
        let is_kept = |step: &Step| match (&step.action, &step.uses[..]) {
            (Action::Birth, [new]) => new.intent.writes() && recording.buffers[new.buffer].is_held(),
            _ => false,
        };
        ensure!(drawn(recording) == drawn_before, Capture, "{what}: a captured closure cannot draw random numbers");
        ensure!(
            !flattened(&recording.steps[start..]).any(is_kept),
            Capture,
            "{what}: a captured closure keeps an array that it made; assign to an older one instead"
        );
        let body = recording.steps.split_off(start);
        recording.push_loop(body, Rounds { count: usize::MAX, end: End::Flagged { flag, setter } });
        alive.into_iter().for_each(|(key, buffers)| recording.made.entry(key).or_default().extend(buffers));
        Ok(())
    })
}

/// The values that go from one stretch to the next. `None` unless the two do the same.
fn carried(first: &[Step], second: &[Step], is_held: &dyn Fn(usize) -> bool) -> Option<Vec<Carried>> {
    let [first, second] = [first, second].map(|steps| flattened(steps).collect::<Vec<_>>());
    let is_alike = |(a, b): (&&Step, &&Step)| a.digest == b.digest && a.uses.len() == b.uses.len();
    (first.len() == second.len() && first.iter().zip(&second).all(is_alike)).then_some(())?;

    // By buffer, the place of its latest birth.
    let mut births = [FxHashMap::default(), FxHashMap::default()];
    let mut older = FxHashMap::default();
    for (place, (a, b)) in first.iter().zip(&second).enumerate() {
        for (x, y) in a.uses.iter().zip(&b.uses).filter(|(x, _)| !x.is_scratch).map(|(x, y)| (x.buffer, y.buffer)) {
            if let Action::Birth = a.action {
                births[0].insert(x, place);
                births[1].insert(y, place);
            }
            let birth = births[0].get(&x);
            (birth == births[1].get(&y) && (birth.is_some() || *older.entry(x).or_insert(y) == y)).then_some(())?;
        }
    }
    let mut read = FxHashSet::default();
    let mut carried = Vec::new();
    for (initial, current) in older {
        read.insert(current).then_some(())?;
        if initial != current {
            let birth = births[0].get(&current)?;
            let next = second[*birth].uses[0].buffer;
            (births[1].get(&next) == Some(birth)).then_some(())?;
            carried.push(Carried { initial, current, next });
        }
    }
    // The loop writes none of these, so a variable that still has one lags further behind than a stretch is long.
    let unwritten = births[0].keys().filter(|buffer| !read.contains(buffer) && !births[1].contains_key(buffer));
    (!unwritten.chain(carried.iter().map(|value| &value.initial)).any(|&buffer| is_held(buffer))).then_some(())?;
    // An outer loop compares this one's steps, so their order must not follow the buffers' numbers.
    carried.sort_unstable_by_key(|value| births[1][&value.next]);
    Some(carried)
}

/// Drops the steps that write a counter, unless another reads it.
fn drop_unread(steps: &mut Vec<Step>, counter: usize) {
    let writes = |step: &Step| step.uses.iter().any(|used| used.buffer == counter && used.intent.writes());
    let reads = |step: &Step| !writes(step) && step.uses.iter().any(|used| used.buffer == counter);
    if !flattened(steps).any(reads) {
        steps.retain(|step| !writes(step));
    }
}

/// All that a loop writes counts as depending on all that it reads, as its rounds pass values on in any order.
fn flow_of(body: &[Step]) -> Flow {
    let (mut touches, mut replaced) = (Vec::new(), FxHashSet::default());
    for Step { flow, action, .. } in body {
        for touch in &flow.touches {
            let is_new = [None, Some(&touch.region)].iter().any(|&region| replaced.contains(&(touch.buffer, region)));
            touches.push(Touch { is_source: touch.is_source && !is_new, ..touch.clone() });
        }
        // A birth replaces every part of its buffer.
        let region = |region| Some(region).filter(|_| !matches!(action, Action::Birth));
        let own = flow.touches.iter().filter(|touch| touch.is_replaced);
        replaced.extend(own.map(|touch| (touch.buffer, region(&touch.region))));
    }
    let checks = body.iter().map(|step| step.flow.checks.clone()).filter(|checks| !checks.is_empty());
    Flow { touches: touches.into(), checks: checks.reduce(|first, last| first.start..last.end).unwrap_or_default() }
}

impl Recording {
    /// Counts the draws since `middle` for each of the rounds, in place of all those since `start`.
    fn draw_for(&mut self, rounds: usize, [start, middle]: [&Mark; 2]) -> Result<()> {
        for (generator, draws) in self.draws.iter_mut().enumerate() {
            let [before, first] = [start, middle].map(|mark| mark.drawn.get(generator).copied().unwrap_or(0));
            let total = (draws.count - first).checked_mul(rounds as u64).and_then(|all| all.checked_add(before));
            draws.count = total.filter(|&total| total <= MAX_DRAWN).ok_or_else(|| {
                error!(Argument, "a loop of up to {rounds} steps would use up its random generator; lower the limit")
            })?;
        }
        Ok(())
    }

    fn push_loop(&mut self, body: Vec<Step>, Rounds { count, end }: Rounds) {
        if body.iter().all(|step| step.launches() == 0) {
            return self.steps.extend(body);
        }
        let flow = flow_of(&body);
        (count, flattened(&body).count()).hash(&mut self.digest);
        match end {
            End::Counted { .. } => self.push(Action::Times { count, body }, &[], flow),
            End::Flagged { flag, setter } => {
                let action = Action::While { flag: Flag { address: flag.address(), setter }, body };
                self.push(action, &[flag.read()], flow)
            }
        }
    }
}
