//! Turning expressions into a job, without recursion and in time linear in their nodes.

use std::slice::from_ref;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::term::Call;
use super::{Term, check_device};
use crate::error::error;
use crate::ops::program::{Job, Step, Value};
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// How far back a repeated array or step is looked for: as far as one kernel reaches.
const WINDOW: usize = 96;

struct Lowering<'a> {
    what: &'a str,
    stream: &'a Stream,
    job: &'a mut Job,
    shared: FxHashMap<*const Call, Value>,
}

impl Job {
    /// The job that computes `terms`, each broadcast to `shape`. A result may be a bare array or scalar.
    #[inline]
    pub(crate) fn lower(what: &str, stream: &Stream, terms: &[Term], shape: &[usize]) -> Result<Job> {
        let mut job = Job { shape: shape.into(), ..Job::default() };
        let mut lowering = Lowering { what, stream, job: &mut job, shared: FxHashMap::default() };
        for term in terms {
            let own = term.shape()?;
            if crate::layout::broadcast_shapes(own, shape).is_none_or(|both| both[..] != *shape) {
                return Err(error!(Shape, "{what}: shape {own:?} does not broadcast to {shape:?}"));
            }
            let value = lowering.value(term)?;
            lowering.job.results.push(value);
        }
        Ok(job)
    }

    /// Makes every result a step, as an elementwise job needs.
    #[inline]
    pub(crate) fn copy_bare_results(&mut self) {
        for index in 0..self.results.len() {
            if let bare @ (Value::Array(_) | Value::Scalar(_)) = self.results[index] {
                self.results[index] = self.push_cast(bare, self.dtype(bare));
            }
        }
    }
}

impl Lowering<'_> {
    fn value(&mut self, root: &Term) -> Result<Value> {
        // The calls that wait for operands, with the values that they have so far.
        let mut waiting: SmallVec<[(&Arc<Call>, SmallVec<[Option<Value>; 3]>, usize); 4]> = SmallVec::new();
        let mut term = root;
        loop {
            let mut done = match term {
                Term::Invalid(error) => return Err(error.clone()),
                Term::Scalar(value) => {
                    self.job.scalars.push(*value);
                    Some(Value::Scalar(self.job.scalars.len() - 1))
                }
                Term::Array(leaf) => Some(self.array(&leaf.0)?),
                Term::Call(call) => self.shared.get(&Arc::as_ptr(call)).copied().or_else(|| {
                    waiting.push((call, smallvec![None; call.operands.len()], 0));
                    None
                }),
            };
            term = loop {
                let Some((call, values, place)) = waiting.last_mut() else {
                    return Ok(done.expect("the root is done"));
                };
                values[*place] = done.or(values[*place]);
                // The deepest operand first, so that few values are alive at a time.
                let missing = (0..values.len()).rev().filter(|&i| values[i].is_none());
                if let Some(next) = missing.max_by_key(|&i| call.operands[i].depth()) {
                    *place = next;
                    break &call.operands[next];
                }
                done = Some(self.step(call, values.iter().flatten().copied().collect()));
                waiting.pop();
            };
        }
    }

    fn array(&mut self, array: &RawArray) -> Result<Value> {
        check_device(self.what, array, self.stream)?;
        let (shape, arrays) = (&self.job.shape[..], &mut self.job.arrays);
        let layout = if array.shape() == shape { &array.layout } else { &array.layout.broadcast(shape)? };
        let is_same = |known: &RawArray| {
            Arc::ptr_eq(&known.buffer, &array.buffer) && known.dtype == array.dtype && known.layout == *layout
        };
        Ok(Value::Array(find_recent(arrays, is_same).unwrap_or_else(|| {
            arrays.push(array.viewed(*layout));
            arrays.len() - 1
        })))
    }

    fn step(&mut self, call: &Arc<Call>, arguments: SmallVec<[Value; 3]>) -> Value {
        let (step, steps) = (Step { function: call.function.clone(), arguments }, &mut self.job.steps);
        let value = Value::Step(find_recent(steps, |known| *known == step).unwrap_or_else(|| {
            steps.push(step);
            steps.len() - 1
        }));
        if Arc::strong_count(call) > 1 {
            self.shared.insert(Arc::as_ptr(call), value);
        }
        value
    }
}

fn find_recent<T>(items: &[T], is_wanted: impl Fn(&T) -> bool) -> Option<usize> {
    (items.len().saturating_sub(WINDOW)..items.len()).rfind(|&index| is_wanted(&items[index]))
}

impl Term {
    /// The values in a new row-major array.
    #[inline]
    pub(crate) fn evaluate(&self, what: &str, stream: &Stream) -> Result<RawArray> {
        let mut job = Job::lower(what, stream, from_ref(self), self.shape()?)?;
        job.copy_bare_results();
        let output = RawArray::new(stream, &job.shape, self.dtype()?)?;
        stream.compute(&job, from_ref(&output)).map(|()| output)
    }

    /// The values in an array, which is the term's own if it is one.
    pub(crate) fn to_array(&self, what: &str, stream: &Stream) -> Result<RawArray> {
        match self {
            Term::Array(leaf) => check_device(what, &leaf.0, stream).map(|()| leaf.0.clone()),
            _ => self.evaluate(what, stream),
        }
    }
}
