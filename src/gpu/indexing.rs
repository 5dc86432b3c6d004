//! Plans the kernels of `cuda/indexing.cuh`.

use std::slice::from_ref;

use super::catalog::Prebuilt;
use super::launch::{Launches, MAX_POSITIONS, THREADS, bits_for};
use crate::backend::Indexing;
use crate::layout::{Axis, Walk};
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

/// As in `cuda/indexing.cuh`.
const TAKE_DEPTH: usize = 8;

struct Plan<'a> {
    indexing: &'a Indexing,
    walk: Walk,
    width: usize,
    repeats: Axis,
}

impl<'a> Plan<'a> {
    /// Where whole rows are indexed, neighbouring elements move together, up to 16 bytes of them.
    fn new(indexing: &'a Indexing) -> Result<Self> {
        let (mut walk, mut width) = (indexing.walk()?, indexing.values.dtype.size());
        if walk.axes.first().is_some_and(|row| row.strides[1] == 0) {
            width = walk.widen([0, 2], width, indexing.line().1 as usize);
        }
        Ok(Plan { indexing, repeats: walk.unit_axis(), walk, width })
    }

    /// Has each thread take several elements along an axis on which the index stays the same, but not the fastest.
    fn with_repeats(mut self) -> Self {
        let is_large = self.walk.count() >= 1 << 20;
        let suits = |axis: &usize| self.walk.axes[*axis].strides[1] == 0 && self.walk.axes[*axis].len >= TAKE_DEPTH;
        if let Some(shared) = (1..self.walk.axes.len()).rfind(suits).filter(|_| is_large) {
            (0..).zip(&mut self.walk.axes).for_each(|(place, axis)| axis.strides[3] = (place == shared).into());
            let axis = &mut self.walk.axes[shared];
            self.repeats = axis.clone();
            axis.len = axis.len.div_ceil(TAKE_DEPTH);
            self.repeats.strides.iter_mut().for_each(|stride| *stride *= axis.len as isize);
        }
        self
    }

    /// `table` is an address and a size in bits.
    fn add(&self, stream: &Stream, launches: &mut Launches, kernel: Prebuilt, table: [usize; 2]) -> Result<()> {
        let (length, stride) = self.indexing.line();
        self.walk.clone().try_for_each_piece(MAX_POSITIONS, &mut |walk| {
            let launch = launches.prebuilt(stream, kernel, walk.count().div_ceil(THREADS))?;
            launch
                .sizes(&[self.indexing.check.report.address, length, stride as usize, self.width])
                .sizes(&table)
                .line(&self.repeats)
                .walk(walk);
            Ok(())
        })
    }
}

pub fn take(stream: &Stream, indexing: &Indexing) -> Result<()> {
    let mut launches = Launches::default();
    Plan::new(indexing)?.with_repeats().add(stream, &mut launches, Prebuilt::Take, [0, 0])?;
    let accesses = [indexing.array.read(), indexing.indices.read(), indexing.values.write()];
    // SAFETY: the parameters are an `IndexParams` over these operands, and the kernel checks each index.
    unsafe { launches.submit(stream, &accesses, from_ref(&indexing.check)) }
}

pub fn put(stream: &Stream, indexing: &Indexing) -> Result<()> {
    let plan = Plan::new(indexing)?;
    let bits = bits_for(plan.walk.count().min(indexing.array.bytes() / plan.width)) + 1;
    let table = RawArray::new(stream, &[(2 << bits) + 1], DType::U64)?;
    stream.fill(&table, 0.0)?;
    let mut launches = Launches::default();
    for kernel in [Prebuilt::PutElect, Prebuilt::PutWrite] {
        plan.add(stream, &mut launches, kernel, [table.address(), bits])?;
    }
    let accesses = [indexing.array.update(), indexing.indices.read(), indexing.values.read(), table.modify()];
    // SAFETY: as in `take`; the table has twice as many entries as there are elements to name.
    unsafe { launches.submit(stream, &accesses, from_ref(&indexing.check)) }
}
