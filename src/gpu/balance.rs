//! Plans the kernels of `cuda/balance.cuh`.

use std::slice::from_ref;
use std::sync::Arc;

use super::catalog::Prebuilt;
use super::context;
use super::launch::Launches;
use crate::linalg::{Scaling, Undo};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Result, Stream};

/// `BALANCE_THREADS` in `cuda/balance.cuh`.
const MAX_THREADS: usize = 1024;
/// The elements that are worth a thread.
const SHARE: usize = 8;
/// Up to this many elements, one block in one launch beats many blocks and a launch for each step.
const ONE_BLOCK: usize = 1 << 16;

/// Mirrors `Step` in `cuda/balance.cuh`.
#[derive(Clone, Copy)]
enum Step {
    Clear,
    Survey,
    Measure,
    TryRows,
    WeighRows,
    ChooseRows,
    ChooseColumns,
    Apply,
}

/// The room for a `Ledger` and its exponents.
pub fn ledger_bytes(rows: usize, columns: usize) -> usize {
    size_of::<[i32; 5]>() + (rows + columns).div_ceil(2).saturating_mul(4)
}

/// The record of how a batch was scaled.
pub struct Balanced {
    scaling: Scaling,
    /// A row of bytes for each matrix.
    pub ledgers: RawArray,
}

/// What decides whether a result stands.
pub struct Verdict<'a> {
    pub check: &'a Arc<DeviceCheck>,
    /// A dense `i32` for each matrix, which fails if it is not zero.
    pub statuses: Option<&'a RawArray>,
    /// The other results that a failure spoils.
    pub others: &'a [RawArray],
}

impl Launches {
    /// `Ledgers`.
    pub fn ledgers(&mut self, balanced: &Balanced, blocks: usize) -> &mut Self {
        self.addresses(&[balanced.ledgers.address()]).sizes(&[balanced.ledgers.shape()[1], blocks])
    }

    /// A `Matrix`: the first of a dense batch, or one without columns.
    pub fn matrix(&mut self, array: Option<&RawArray>) -> &mut Self {
        let Some(array) = array else { return self.zeros(4) };
        let (shape, strides, rank) = (array.shape(), array.layout.strides(), array.layout.rank());
        self.addresses(&[array.address()])
            .sizes(&[strides[rank - 2] as usize, strides[rank - 1] as usize])
            .pair(shape[rank - 2], shape[rank - 1])
    }
}

impl Balanced {
    /// Scales a system in place. Each side is one matrix, or a dense batch.
    pub fn new(stream: &Stream, scaling: Scaling, a: &RawArray, b: Option<&RawArray>) -> Result<Balanced> {
        use Step::*;
        let last = a.layout.rank() - 1;
        let (rows, width) = (a.shape()[last - 1], a.shape()[last] + b.map_or(0, |b| b.shape()[last]));
        let shape = [a.shape()[..last - 1].iter().product(), ledger_bytes(rows, width)];
        let balanced = Balanced { scaling, ledgers: RawArray::new(stream, &shape, DType::U8)? };
        let (blocks, threads) = balanced.crew(stream, rows * width);
        let steps: &[Step] = match scaling {
            Scaling::RowsAndColumns => &[Clear, Survey, Measure, TryRows, WeighRows, ChooseRows, ChooseColumns, Apply],
            _ => &[Clear, Survey, Measure, ChooseRows, ChooseColumns, Apply],
        };
        let mut launches = Launches::default();
        for together in steps.chunks(if blocks == 1 { steps.len() } else { 1 }) {
            launches.prebuilt(stream, Prebuilt::Balance(a.dtype), shape[0] * blocks)?.block(threads, 0);
            launches.ledgers(&balanced, blocks).matrix(Some(a)).matrix(b);
            launches.pair(together[0] as usize, together[together.len() - 1] as usize).word(scaling as u64);
        }
        let accesses = [a.modify(), b.unwrap_or(a).modify(), balanced.ledgers.write()];
        // SAFETY: the parameters are `BalanceParams` over these arrays.
        unsafe { launches.submit(stream, &accesses, &[]) }.map(|()| balanced)
    }

    /// The blocks for a matrix, and the threads of each.
    fn crew(&self, stream: &Stream, elements: usize) -> (usize, usize) {
        let most_blocks = (context(stream).multiprocessors / self.ledgers.shape()[0]).max(1);
        let blocks = if elements <= ONE_BLOCK { 1 } else { elements.div_ceil(SHARE * MAX_THREADS).min(most_blocks) };
        (blocks, elements.div_ceil(SHARE).clamp(32, MAX_THREADS).next_power_of_two())
    }

    /// Scales a result back in place. It is one matrix, or a dense batch.
    pub fn restore(&self, stream: &Stream, result: &RawArray, undo: Undo, verdict: Option<Verdict>) -> Result<()> {
        let (count, mut launches) = (self.ledgers.shape()[0], Launches::default());
        let (blocks, threads) = self.crew(stream, result.layout.len() / count);
        let (checks, statuses, others) = match verdict {
            Some(Verdict { check, statuses, others }) => (from_ref(check), statuses, others),
            None => (&[][..], None, &[][..]),
        };
        let needs_finite = usize::from(self.scaling.needs_finite());
        launches.prebuilt(stream, Prebuilt::Restore(result.dtype), count * blocks)?.block(threads, 0);
        launches.ledgers(self, blocks).matrix(Some(result));
        launches.sizes(&[checks.first().map_or(0, |check| check.report.address)]);
        launches.addresses(&[statuses.map_or(0, RawArray::address)]).pair(undo as usize, needs_finite);
        let mut accesses = vec![self.ledgers.read(), result.modify()];
        accesses.extend(statuses.map(RawArray::read).into_iter().chain(others.iter().map(RawArray::modify)));
        // SAFETY: the parameters are a `RestoreParams` over these arrays.
        unsafe { launches.submit(stream, &accesses, checks) }
    }
}
