//! Plans the steps of GMRES's small problem.

use super::{Hessenberg, NextColumn, Weights};
use crate::Result;
use crate::launch::{Grid, Planner};
use crate::primitives::kernels::hessenberg::{self as kernels, *};
use crate::runtime::RawArray;

fn params(Hessenberg { triangle, rotations, side, taken }: &Hessenberg) -> kernels::Hessenberg {
    let [triangle, rotations, side, taken] = [triangle, rotations, side, taken].map(RawArray::pointer);
    kernels::Hessenberg { triangle, rotations, side, taken }
}

pub fn take_column(planner: &Planner, column: &NextColumn) -> Result<()> {
    let NextColumn { problem, parts, below, is_wanted, residual } = *column;
    let [part, other_part, below, is_wanted, residual] =
        [parts[0], parts[1], below, is_wanted, residual].map(RawArray::pointer);
    let (problem, step) = (params(problem), parts[0].layout.len() - 1);
    let params = NextColumnParams { problem, part, other_part, below, is_wanted, residual, step };
    planner.launch(TAKE_COLUMN.of(parts[0].dtype), Grid::of(1), params)
}

pub fn find_weights(planner: &Planner, &Weights { problem, dense }: &Weights) -> Result<()> {
    let params = WeightsParams { problem: params(problem), weights: dense.pointer(), count: dense.layout.len() };
    planner.launch(FIND_WEIGHTS.of(dense.dtype), Grid::of(1), params)
}
