//! Loops whose steps are recorded once and replayed.

use std::slice::from_ref;

use crate::base::error::ensure;
use crate::expression::{Term, assign};
use crate::launch::condition;
use crate::primitives::Runner;
use crate::runtime::RawArray;
use crate::runtime::capture::loops::{self, End, Mark, Rounds};
use crate::runtime::capture::{self, Replays};
use crate::{CuScalar, DType, Layout, Op, Result, Stream, Value};

/// Enough for a first call that differs, and then twice the three calls in which three arrays take turns.
const MAX_RECORDED_CALLS: usize = 7;

impl Stream {
    /// Runs `body` for `count` steps, with no work by the host for each. Its argument counts the steps from zero.
    ///
    /// `body` is only called until it has given the same work twice, usually two times, and that work is replayed.
    /// So what changes from step to step must be in arrays: `body` may update, rebind or swap those. It must not
    /// count, collect or choose on the host, and can do only what can be [captured](Stream::capture). Loops can be
    /// nested and captured. Values and random numbers are those of a `for` loop. An error that the device finds spoils
    /// all that the loop writes.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let (mut x, mut history) = (CuVector::full(&stream, 2, 1.0)?, CuVector::zeros(&stream, 5)?);
    /// stream.repeat(5, |step| {
    ///     x *= 2.0;
    ///     history.put(0, step, x.sum()?)
    /// })?;
    /// assert_eq!(history.to_vec()?, [4.0, 8.0, 16.0, 32.0, 64.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("fori_loop", "scan"))]
    pub fn repeat(&self, count: usize, mut body: impl FnMut(&CuScalar<i64>) -> Result<()>) -> Result<()> {
        self.repeat_any(count, &mut body)
    }

    /// Like [`Stream::repeat`], until `body` returns a `bool` scalar that is true, or for `max_steps`. Returns how many
    /// steps were taken. The device decides, so the call does not wait, unless the driver is older than 550, there is no
    /// NVRTC, or a step has over 16,384 launches.
    ///
    /// # Errors
    /// `body` gives other work on its second call than on its first, as when it swaps arrays or keeps older ones.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let squares = CuVector::from_slice(&stream, &[4.0, 9.0])?;
    /// let mut roots = squares.clone();
    /// let steps = stream.repeat_until(100, |_| {
    ///     roots.update(|x| (x + &squares / x) / 2.0)?;
    ///     (roots.square() - &squares).abs().max()?.less(1e-12).eval()
    /// })?;
    /// assert_eq!((steps.item()?, roots.to_vec()?), (6, vec![2.0, 3.0]));
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("while_loop"))]
    pub fn repeat_until<D: Value<bool>>(
        &self,
        max_steps: usize,
        mut body: impl FnMut(&CuScalar<i64>) -> Result<D>,
    ) -> Result<CuScalar<i64>> {
        self.repeat_until_any(max_steps, &mut |step| body(step).map(Value::into_term))
    }

    fn repeat_any(&self, count: usize, body: &mut dyn FnMut(&CuScalar<i64>) -> Result<()>) -> Result<()> {
        let (mut step, recorded) = self.in_a_graph(|| {
            let mut step = CuScalar::<i64>::zeros(self, [])?;
            let mut marks = vec![self.mark()?];
            for calls in 1..=count.min(MAX_RECORDED_CALLS) {
                body(&step)?;
                step.update(|step| step + 1)?;
                marks.push(self.mark()?);
                // The latest calls are compared with as many before them. An odd one before those runs as it is.
                let (skipped, period) = (calls % 2, calls / 2);
                let Some(rounds) = (count - skipped).checked_div(period) else { continue };
                let stretches = [&marks[skipped], &marks[skipped + period]];
                if self.fold(stretches, Rounds { count: rounds, end: End::Counted { counter: &step.raw() } })? {
                    return Ok((step, skipped + rounds * period));
                }
            }
            Ok((step, marks.len() - 1))
        })?;
        (recorded..count).try_for_each(|index| step.fill(index as i64).and_then(|()| body(&step)))
    }

    fn repeat_until_any(
        &self,
        max_steps: usize,
        body: &mut dyn FnMut(&CuScalar<i64>) -> Result<Term>,
    ) -> Result<CuScalar<i64>> {
        const WHAT: &str = "repeat_until";
        let setter = self.queue().map(|queue| condition::setter(queue.context)).transpose()?.flatten();
        let limit = Term::Scalar(i64::try_from(max_steps).unwrap_or(i64::MAX).into());
        self.in_a_graph(|| {
            let (step, goes_on) = (CuScalar::<i64>::zeros(self, [])?, CuScalar::full(self, [], true)?);
            let (counter, flag, mut marks) = (step.raw(), goes_on.raw(), vec![self.mark()?]);
            for _ in 0..max_steps.min(2) {
                let is_done = body(&step)?;
                let shape = is_done.shape()?;
                ensure!(
                    shape.is_empty(),
                    Shape,
                    "{WHAT}: the condition has shape {shape:?}; take `all` or `any` of it"
                );
                let taken = Term::array(&counter) + Term::Scalar(1i64.into());
                let goes_on =
                    Term::apply(Op::BitNot, [is_done]) & Term::apply(Op::Less, [taken.clone(), limit.clone()]);
                assign(WHAT, self, &[counter.clone(), flag.clone()], &[taken, goes_on])?;
                marks.push(self.mark()?);
            }
            if let [start, middle, _] = &marks[..] {
                let rounds = Rounds { count: max_steps, end: End::Flagged { flag: &flag, setter } };
                ensure!(
                    self.fold([start, middle], rounds)?,
                    Capture,
                    "{WHAT}: the body gave other work on its second call than on its first; keep what changes in \
                     arrays, and assign to those rather than swap or keep them"
                );
            }
            Ok(step)
        })
    }

    /// Adds to this thread's capture, or else captures `work` and replays it.
    fn in_a_graph<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        if capture::is_active() {
            return work();
        }
        let (graph, result) = self.capture_for(Replays::Once, work)?;
        graph.replay().map(|()| result)
    }

    /// Ends a call of a body. The generators move on here, so that each call draws from the same offsets.
    fn mark(&self) -> Result<Mark> {
        for (buffer, drawn) in loops::take_draws() {
            let base = RawArray { buffer, layout: Layout::row_major(&[])?, dtype: DType::U64 };
            assign("repeat", self, from_ref(&base), &[Term::array(&base) + Term::Scalar(drawn.into())])?;
        }
        Ok(loops::mark())
    }

    fn fold(&self, stretches: [&Mark; 2], rounds: Rounds) -> Result<bool> {
        loops::fold(stretches, rounds, &|to, from| self.copy(to, from))
    }
}
