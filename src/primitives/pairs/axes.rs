//! Finds the rows, the line and the depth among a job's axes.

use crate::base::layout::{Axis, AxisSet, Dims, Walk, broadcast_with};
use crate::launch::MAX_POSITIONS;
use crate::launch::declare::Mode;
use crate::primitives::map::{Fold, Job};
use crate::runtime::RawArray;

/// The most axes of the rows and the matrices, once merged. It keeps the kernel's parameters small.
const MAX_WALK_RANK: usize = 6;
const NO_AXES: AxisSet = AxisSet(0);

/// One way to see a job as pairs. The operands are the outputs, then the inputs.
pub struct Axes {
    /// The rows, and then the matrices.
    pub walk: Walk,
    pub rows: usize,
    pub line: Axis,
    pub reduces_rows: bool,
    pub operands: Vec<Operand>,
    /// The axes of the outer reductions, and the one of the inner. Either may be empty.
    pub outer: AxisSet,
    pub depth: AxisSet,
    rank: usize,
}

pub struct Operand {
    pub varies_with_row: bool,
    pub varies_with_column: bool,
    /// This and the rest are along the depth.
    pub length: usize,
    pub stride: isize,
    pub mode: Mode,
}

impl Axes {
    pub fn candidates(job: &Job, outputs: &[RawArray]) -> Vec<Axes> {
        let rank = shapes(job).map(<[usize]>::len).max().unwrap_or(0);
        let mut reduced = Vec::new();
        for axes in folds(job).map(|fold| reduced_axes(fold, rank)) {
            reduced.extend((axes != NO_AXES && !reduced.contains(&axes)).then_some(axes));
        }
        let choices = match reduced[..] {
            _ if shapes(job).any(|shape| shape.contains(&0)) => return Vec::new(),
            [only] => [(only, NO_AXES), (NO_AXES, only)],
            [first, second] => [(second, first), (first, second)],
            _ => return Vec::new(),
        };
        let is_apart = |(outer, depth): &(AxisSet, AxisSet)| depth.0.count_ones() <= 1 && outer.0 & depth.0 == 0;
        let choices = choices.into_iter().filter(is_apart);
        choices.filter_map(|(outer, depth)| Domain::new(job, outputs, rank, outer, depth)?.axes()).collect()
    }

    /// Those of a reduction's axes that are longer than one.
    pub fn reduced_by(&self, fold: &Fold) -> AxisSet {
        reduced_axes(fold, self.rank)
    }

    pub fn matrices(&self) -> usize {
        self.walk.count() / self.rows
    }
}

fn folds<'a>(job: &'a Job) -> impl Iterator<Item = &'a Fold> {
    job.steps.iter().filter_map(|step| step.function.fold())
}

/// Every value of the job broadcasts to one of these.
fn shapes<'a>(job: &'a Job) -> impl Iterator<Item = &'a [usize]> {
    folds(job).map(|fold| &fold.shape[..]).chain([job.shape])
}

/// For this and the next, a shape of a lower rank has its axes last.
fn long_axes(shape: &[usize], rank: usize) -> AxisSet {
    AxisSet((rank - shape.len()..).zip(shape).map(|(axis, &len)| u32::from(len > 1) << axis).sum())
}

fn reduced_axes(fold: &Fold, rank: usize) -> AxisSet {
    long_axes(&fold.axes.mask(&fold.shape), rank)
}

/// A job whose outer reductions and depth have been chosen.
struct Domain<'a> {
    job: &'a Job<'a>,
    outputs: &'a [RawArray],
    /// Of all the pairs. It has length one along the depth, where values may differ in their lengths.
    shape: Dims,
    outer: AxisSet,
    depth: AxisSet,
}

impl<'a> Domain<'a> {
    fn new(job: &'a Job, outputs: &'a [RawArray], rank: usize, outer: AxisSet, depth: AxisSet) -> Option<Self> {
        let mut shape = Dims::from_elem(1, rank);
        let flattened = |own: &[usize]| AxisSet(!depth.0 >> (rank - own.len())).mask(own);
        let agree = shapes(job).all(|own| broadcast_with(&mut shape, &flattened(own)));
        (agree && long_axes(job.shape, rank).0 & outer.0 == 0).then_some(Domain { job, outputs, shape, outer, depth })
    }

    fn operands(&self) -> impl Iterator<Item = &RawArray> {
        self.outputs.iter().chain(self.job.arrays.iter().copied())
    }

    /// The length, and the stride in bytes, of each axis along which an array varies.
    fn varying(&self, array: &'a RawArray) -> impl Iterator<Item = (AxisSet, usize, isize)> {
        let axes = (self.shape.len() - array.layout.rank()..).zip(array.layout.axes());
        let axes = axes.filter(|(_, (len, stride))| *len > 1 && *stride != 0);
        axes.map(|(axis, (len, stride))| (AxisSet(1 << axis), len, stride * array.dtype.size() as isize))
    }

    fn varies(&self, array: &RawArray, axes: AxisSet) -> bool {
        self.varying(array).any(|(axis, ..)| axis.0 & axes.0 != 0)
    }

    fn axes(&self) -> Option<Axes> {
        let (rank, outer) = (self.shape.len(), self.outer.0);
        let long = long_axes(&self.shape, rank).0;
        // The axes that can be rows beside a line: no input varies along both.
        let free = |line: u32| {
            let columns = self.job.arrays.iter().filter(|array| self.varies(array, AxisSet(line)));
            columns.flat_map(|array| self.varying(array)).fold(long & !line, |free, (axis, ..)| free & !axis.0)
        };
        if outer != 0 {
            // The line has the last of the reduced axes, so that an index counts it fastest. Any others are the rows.
            let lines = (0..rank).filter(|&axis| self.outer.contains(axis)).map(|axis| outer >> axis << axis);
            return lines.into_iter().find_map(|line| {
                let rows = if line == outer { free(line) } else { outer & !line };
                (rows & !free(line) == 0).then(|| self.arranged(AxisSet(rows), AxisSet(line)))?
            });
        }
        // Neighbouring threads have neighbouring rows, so the rows must be what the output has fastest.
        let stored = self.varying(&self.outputs[0]).filter(|(axis, ..)| *axis != self.depth);
        let (fastest, ..) = stored.min_by_key(|(.., stride)| stride.unsigned_abs())?;
        let lines = (0..rank).filter(|&axis| self.shape[axis] > 1 && free(1 << axis) & fastest.0 != 0);
        let line = 1 << lines.max_by_key(|&axis| self.shape[axis])?;
        self.arranged(AxisSet(free(line)), AxisSet(line))
    }

    fn arranged(&self, row_axes: AxisSet, line_axes: AxisSet) -> Option<Axes> {
        let walk_of = |axes: AxisSet| {
            Walk::new(&axes.mask(&self.shape), self.operands().map(|array| array.track_in(&self.shape))).merged()
        };
        let (mut walk, along) = (walk_of(row_axes), walk_of(line_axes));
        let ([line], rows) = (&along.axes[..], walk.count()) else { return None };
        walk.axes.extend(walk_of(AxisSet(row_axes.0 | line_axes.0).complement()).axes);
        (rows > 1 && walk.count().max(line.len) <= MAX_POSITIONS && walk.axes.len() <= MAX_WALK_RANK).then_some(())?;

        let operand = |array: &RawArray| {
            let (width, along_depth) = (array.dtype.size(), self.varying(array).find(|own| own.0 == self.depth));
            let (length, stride) = along_depth.map_or((1, width as isize), |(_, length, stride)| (length, stride));
            let others = self.varying(array).filter(|(axis, ..)| *axis != self.depth);
            let offsets = others.fold(array.address() | (length * width), |bits, (.., stride)| bits | stride as usize);
            let mode = match Mode::along(stride, width) {
                Mode::Unit if offsets.is_multiple_of(16) => Mode::Dense,
                mode => mode,
            };
            let [varies_with_row, varies_with_column] = [row_axes, line_axes].map(|axes| self.varies(array, axes));
            Operand { varies_with_row, varies_with_column, length, stride, mode }
        };
        let (outer, depth, operands) = (self.outer, self.depth, self.operands().map(operand).collect());
        let (reduces_rows, rank) = (outer.0 & row_axes.0 != 0, self.shape.len());
        Some(Axes { walk, rows, line: line.clone(), reduces_rows, operands, outer, depth, rank })
    }
}
