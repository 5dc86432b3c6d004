//! Plans recursive filters.

use super::*;
use crate::expression::with_job;
use crate::primitives::recurrence::{Cascade, Recurrence};

#[test]
fn recursive_filters() {
    plan_for_all("recurrence", |case| {
        let (shape, dtype, planner) = (case.any_shape(), case.dtype(DType::is_float), case.planner);
        let (order, sections) =
            case.one_of(&[(2, 1), (2, 1), (2, 1), (1, 1), (3, 1), (2, 3), (2, 9), (16, 1), (300, 1)]);
        // The larger makes the filter unstable.
        let coefficients = &vec![case.one_of(&[0.01, 0.01, 0.01, 3.0]); sections * (2 * order + 1)];
        let (cascade, axis) = (Cascade { order, coefficients }, case.below(shape.len()));
        let states = [sections, shape[..axis].iter().product(), order, shape[axis + 1..].iter().product()];
        let state = || (case.below(2) == 0).then(|| planner.array(&states, DType::F64)).transpose();
        let (initial, last, dense) = (state()?, state()?, &planner.array(&shape, dtype)?);
        with_job("lfilter", planner, &shape, &[&case.term(&shape, dtype)?], &|job| {
            planner.apply(&Recurrence { cascade, job, axis, dense, initial: initial.as_ref(), last: last.as_ref() })
        })
    });
}
