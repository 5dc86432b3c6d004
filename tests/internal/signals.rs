//! Plans recursive filters.

use super::selection::compile_all;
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

#[test]
fn each_kind_of_cascade_compiles() {
    compile_all(|planner, vector| {
        for (dtype, order, sections) in
            [(DType::F32, 2, 1), (DType::F16, 1, 1), (DType::BF16, 2, 8), (DType::F64, 15, 1)]
        {
            let (input, coefficients) = (vector(dtype), &vec![0.01; sections * (2 * order + 1)]);
            let (cascade, dense) = (Cascade { order, coefficients }, &planner.array(input.shape()?, dtype)?);
            with_job("lfilter", planner, dense.shape(), &[&input], &|job| {
                planner.apply(&Recurrence { cascade, job, axis: 0, dense, initial: None, last: None })
            })?;
        }
        Ok(())
    });
}
