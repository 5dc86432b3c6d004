//! Cholesky factors by cuSOLVER. Of a large `f32` matrix it gets only blocks on the diagonal, and most of the work goes
//! to our split product.

use std::ops::Range;

use cuarray_sys::cusolver;

use super::balance::{Balanced, Verdict};
use super::steps::{job, reduced, write_lower_triangle};
use super::{LOWER, Matrices, call, card, each, no_workspace};
use crate::launch::Grid;
use crate::primitives::Runner;
use crate::primitives::kernels::solve::{PANEL, PANEL_COLUMNS, PanelParams, SOLVE_PANEL, Scaling, Undo};
use crate::primitives::map::{Job, Value};
use crate::primitives::matmul::{Addend, Epilogue, Product, Update};
use crate::primitives::solve::Check;
use crate::runtime::RawArray;
use crate::{DType, Layout, Op, Precision, Reduction, Result, Scalar, Stream};

/// The largest block on the diagonal. Up to here cuSOLVER mostly waits for its chain of small steps, as we would.
const MAX_BLOCK: usize = 4096;
/// The size from which blocks are quicker.
const MIN_SIZE_FOR_BLOCKS: usize = 6144;

pub fn cholesky(stream: &Stream, a: &RawArray, check: &Check) -> Result<RawArray> {
    let a = Matrices::copy(stream, a)?;
    let balanced = Balanced::new(stream, Scaling::Diagonal, &a.array, None)?;
    let goes_by_blocks =
        a.array.dtype == DType::F32 && a.rows >= MIN_SIZE_FOR_BLOCKS && card(stream).has_hopper_kernels;
    let blocks = if goes_by_blocks { a.rows.div_ceil(MAX_BLOCK) } else { 1 };
    let size = a.rows.div_ceil(blocks).next_multiple_of(PANEL);
    let statuses = stream.array(&[a.rows.div_ceil(size), a.count, 1], DType::I32)?;
    for (number, first) in (0..a.rows).step_by(size).enumerate() {
        let block = first..a.rows.min(first + size);
        factor_block(stream, &a, block.clone(), &statuses.narrowed(0, number..number + 1)?)?;
        if block.end < a.rows {
            eliminate(stream, &a, block)?;
        }
    }
    let failures = failures(stream, &a, &statuses)?;
    write_lower_triangle(stream, &a.array, &a.array)?;
    let verdict = Verdict { check: Some(check), statuses: Some(&failures), others: &[] };
    balanced.restore(stream, &a.array, Undo::ByRow, verdict).map(|()| a.array)
}

/// Factors a block on the diagonal in place. `statuses` is dense, with one for each matrix.
fn factor_block(stream: &Stream, a: &Matrices, block: Range<usize>, statuses: &RawArray) -> Result<()> {
    let (dtype, pitch, n, status) = (a.array.dtype, a.rows, block.len(), statuses.address());
    let (at, count) = (a.places(), a.count);
    let corner = move |number: usize| at(number) + block.start * (pitch + 1) * dtype.size();
    // SAFETY: the blocks lie inside the matrices, and are all of them if those are many.
    unsafe {
        if a.are_many() {
            let all = a.addresses(stream)?;
            let list = all.address();
            return call(stream, "potrfBatched", &[&a.array, statuses, &all], no_workspace, move |handle, _, _| {
                solver!(dtype, potrfBatched(handle, LOWER, n, list, pitch, status, count))
            });
        }
        let size = |handle, len| solver!(dtype, potrf_bufferSize(handle, LOWER, n, corner(0), pitch, len));
        call(stream, "potrf", &[&a.array, statuses], size, move |handle, work, len| {
            each(count, |i| solver!(dtype, potrf(handle, LOWER, n, corner(i), pitch, work, len, (status + 4 * i))))
        })
    }
}

/// Not zero for each matrix that has a bad status or pivot. For some sizes, cuSOLVER leaves NaN and reports nothing.
fn failures(stream: &Stream, a: &Matrices, statuses: &RawArray) -> Result<RawArray> {
    let (n, real) = (a.rows, a.array.dtype.real());
    let diagonals = a.array.viewed(Layout::new(&[a.count, n], &[(n * n) as isize, n as isize + 1], 0)?);
    let (shape, numbers) = ([a.count, n], [Scalar::of(0.0, real), Scalar::from(1i32)]);
    let worst = match statuses.shape()[0] {
        1 => statuses.viewed(statuses.layout.index(0, 0)?),
        _ => reduced(stream, Reduction::Max, &Job::of(statuses), 0)?,
    };
    let flaws = job(&shape, [&diagonals, &worst], &numbers, |job, [pivots, status]| {
        let pivots = if a.array.dtype == real { pivots } else { job.push_cast(pivots, real) };
        let is_positive = job.push(Op::Less, &[Value::Scalar(0), pivots]);
        job.push(Op::Select, &[is_positive, status, Value::Scalar(1)])
    });
    reduced(stream, Reduction::Max, &flaws, 1)
}

/// Completes the columns of a factored block, and takes them out of the rest.
fn eliminate(stream: &Stream, a: &Matrices, block: Range<usize>) -> Result<()> {
    let n = a.rows;
    (0..a.count).try_for_each(|number| {
        // Transposed, the matrix is row-major and its factor lies above the diagonal.
        let matrix = a.array.viewed(Layout::new(&[n, n], &[n as isize, 1], number * n * n)?);
        let beyond = matrix.narrowed(1, block.end..)?;
        let rows = beyond.narrowed(0, block.clone())?;
        solve(stream, &matrix.narrowed(0, block.clone())?.narrowed(1, block.clone())?, &rows)?;
        subtract(stream, beyond.narrowed(0, block.end..)?, [&rows, &rows], true)
    })
}

/// `Uᵀ X = B` in place, for a whole number of panels. Halving makes most of the products deep.
pub fn solve(runner: &dyn Runner, upper: &RawArray, b: &RawArray) -> Result<()> {
    let (rows, columns) = (b.shape()[0], b.shape()[1]);
    if rows == PANEL {
        return runner.plan(&[upper.read(), b.modify()], &[], &|planner| {
            let pitch = b.layout.strides()[0];
            let params = PanelParams { triangle: upper.pointer(), unknowns: b.pointer(), pitch, columns };
            planner.launch(SOLVE_PANEL.of(()), Grid::of(columns.div_ceil(PANEL_COLUMNS)), params)
        });
    }
    let half = (rows / 2).next_multiple_of(PANEL);
    let (top, first, second) = (upper.narrowed(0, ..half)?, b.narrowed(0, ..half)?, b.narrowed(0, half..)?);
    solve(runner, &top.narrowed(1, ..half)?, &first)?;
    subtract(runner, second.clone(), [&top.narrowed(1, half..)?, &first], false)?;
    solve(runner, &upper.narrowed(0, half..)?.narrowed(1, half..)?, &second)
}

/// `c -= aᵀ b`.
fn subtract(runner: &dyn Runner, c: RawArray, [a, b]: [&RawArray; 2], is_upper: bool) -> Result<()> {
    let addends = vec![Addend { factor: None, array: c.clone() }];
    let epilogue = Epilogue { alpha: Some(Scalar::from(-1f32)), addends, ..Epilogue::default() };
    let product = Product { a: a.permuted(&[1, 0])?, b: b.clone(), c, epilogue, precision: Precision::Full };
    runner.apply(&Update { product, is_upper })
}
