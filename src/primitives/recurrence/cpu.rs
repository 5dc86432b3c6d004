//! The recurrence as it is defined, with the lines shared out among the threads.

use super::{Cascade, Recurrence};
use crate::base::parallel;
use crate::primitives::cpu::run_mut;
use crate::{Result, Stream};

pub fn recurrence(stream: &Stream, recurrence: &Recurrence) -> Result<()> {
    let (lines, len) = (recurrence.lines(), recurrence.job.shape[recurrence.axis]);
    let (order, coefficients) = (recurrence.cascade.order, recurrence.cascade.coefficients.to_vec());
    recurrence.in_rows(stream, |rows, states| {
        let (rows_at, states_at) = (rows.address(), states.address());
        stream.submit(&[rows.modify(), states.modify()], move |_| {
            let cascade = Cascade { order, coefficients: &coefficients };
            parallel::for_each_range(lines, len.saturating_mul(cascade.states()), &|lines| {
                for line in lines {
                    // SAFETY: both buffers are locked and dense, and each of their rows is one thread's.
                    let row_of = |address, len| unsafe { run_mut::<f64>(address, line * len..(line + 1) * len) };
                    let states = row_of(states_at, cascade.states());
                    row_of(rows_at, len).iter_mut().for_each(|sample| *sample = cascade.step(states, *sample));
                }
            });
            Ok(())
        })
    })
}
