//! Plans sparse products, and the small problem of GMRES.

use super::*;
use crate::primitives::hessenberg::{Hessenberg, NextColumn, Weights};
use crate::primitives::sparse::{MAX_LENGTH, POPULAR_COLUMNS, SPARSE_TILE, SparseProduct};

#[test]
fn sparse_products() {
    plan_for_all("sparse", |case| {
        let [rows, width, entries] = [(); 3].map(|()| case.shape(1)[0].min(MAX_LENGTH));
        let (dtype, columns) = (case.dtype(is_number), case.one_of(&[1, 1, 2, 5, 32, 33, 4000]));
        let vector = |len: usize, dtype| case.planner.array(&[len], dtype);
        let (margin, direction) = (case.below(3), case.one_of(&[1, -1]));
        let operand = case.planner.array(&[width, margin + columns], dtype)?.narrowed(1, margin..)?;
        case.planner.apply(&SparseProduct {
            first_rows: &vector((rows + entries).div_ceil(SPARSE_TILE) + 1, DType::I32)?,
            popular: Some(&vector(POPULAR_COLUMNS, DType::I32)?).filter(|_| case.below(2) == 0),
            offsets: &vector(rows + 1, DType::I32)?,
            indices: &vector(entries, DType::I32)?,
            values: &vector(entries, dtype)?,
            operand: &operand.narrowed(0, step(.., direction))?,
            dense: &case.planner.array(&[rows, columns], dtype)?,
        })
    });
}

#[test]
fn hessenberg_problems() {
    plan_for_all("hessenberg", |case| {
        let (dtype, room) = (case.dtype(DType::is_field), 1 + case.below(2000));
        let problem = &Hessenberg::with_room(case.planner, room)?;
        let (vector, scalar) = (case.planner.array(&[1 + case.below(room)], dtype)?, |of| case.planner.array(&[], of));
        let (below, is_wanted, residual) = (&scalar(dtype.real())?, &scalar(DType::Bool)?, &scalar(DType::F64)?);
        case.planner.apply(&NextColumn { problem, parts: [&vector; 2], below, is_wanted, residual })?;
        case.planner.apply(&Weights { problem, dense: &vector })
    });
}
