//! The positions that several operands step through together, with their axes reordered and merged.
//! The build script shares this file.

use smallvec::SmallVec;

/// One operand: element `i` is at `start + unit * Σ i[a] * strides[a]`.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    /// The address of its buffer; zero if it is not in memory.
    pub base: usize,
    pub start: usize,
    pub unit: usize,
    /// Missing axes have stride zero.
    pub strides: &'a [isize],
    /// Where given, an axis of length one is broadcast.
    pub lengths: &'a [usize],
    /// The walk's leading axes, which come before the operand's own.
    pub added_axes: usize,
}

impl<'a> Track<'a> {
    /// An operand that is not in memory.
    pub const NONE: Track<'static> = Track::counting(0, &[]);

    /// No address, but a number that starts at zero.
    pub const fn counting(unit: usize, strides: &'a [isize]) -> Self {
        Track { base: 0, start: 0, unit, strides, lengths: &[], added_axes: 0 }
    }

    #[inline]
    fn stride(&self, axis: usize) -> isize {
        let own = axis.wrapping_sub(self.added_axes);
        let stride = self.strides.get(own).filter(|_| self.lengths.get(own) != Some(&1));
        stride.map_or(0, |stride| stride * self.unit as isize)
    }
}

pub type PerOperand<T> = SmallVec<[T; 5]>;

#[derive(Clone, Debug, Default)]
pub struct Axis {
    pub len: usize,
    pub strides: PerOperand<isize>,
}

impl Axis {
    pub fn of_operands(&self, operands: &[usize]) -> Axis {
        Axis { len: self.len, strides: operands.iter().map(|&operand| self.strides[operand]).collect() }
    }

    /// Makes each step one of `lanes` elements.
    pub fn count_packs(&mut self, lanes: usize) {
        self.len = self.len.div_ceil(lanes);
        self.strides.iter_mut().for_each(|stride| *stride *= lanes as isize);
    }
}

#[derive(Clone, Debug)]
pub struct Walk {
    pub bases: PerOperand<usize>,
    pub starts: PerOperand<usize>,
    /// Fastest first; none of length one, unless cut to that.
    pub axes: SmallVec<[Axis; 3]>,
}

impl Walk {
    /// Visits a shape, which must not be empty, in row-major order.
    #[inline]
    pub fn new<'a>(shape: &[usize], tracks: impl IntoIterator<Item = Track<'a>>) -> Walk {
        let mut walk = Walk { bases: SmallVec::new(), starts: SmallVec::new(), axes: SmallVec::new() };
        let long_axes = (0..shape.len()).rev().filter(|&axis| shape[axis] != 1);
        long_axes.clone().for_each(|axis| walk.axes.push(Axis { len: shape[axis], strides: SmallVec::new() }));
        tracks.into_iter().for_each(|track| {
            walk.bases.push(track.base);
            walk.starts.push(track.start);
            long_axes.clone().zip(&mut walk.axes[..]).for_each(|(axis, own)| own.strides.push(track.stride(axis)));
        });
        walk
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// Joins neighbouring axes where every operand allows it. The order of the positions stays.
    pub fn merge(&mut self) {
        self.axes.dedup_by(|outer, inner| {
            let continues = |(&inner_stride, &outer_stride): (&isize, &isize)| {
                inner_stride.checked_mul(inner.len as isize) == Some(outer_stride)
            };
            let joins = inner.strides.iter().zip(&outer.strides).all(continues);
            if joins {
                inner.len *= outer.len;
            }
            joins
        });
    }

    #[inline]
    pub fn merged(mut self) -> Walk {
        self.merge();
        self
    }

    /// The same positions for one operand alone, which may let more axes merge.
    pub fn of_operand(&self, operand: usize) -> Walk {
        self.of_operands(&[operand]).merged()
    }

    /// The same axes for some of the operands.
    pub fn of_operands(&self, operands: &[usize]) -> Walk {
        let [bases, starts] =
            [&self.bases, &self.starts].map(|all| operands.iter().map(|&operand| all[operand]).collect());
        Walk { bases, starts, axes: self.axes.iter().map(|axis| axis.of_operands(operands)).collect() }
    }

    /// The line along one axis of a shape, and the walk over the others.
    pub fn around_line<'a>(shape: &[usize], axis: usize, tracks: impl IntoIterator<Item = Track<'a>>) -> (Axis, Walk) {
        let mut walk = Walk::new(shape, tracks);
        let line = walk.remove((shape[axis] != 1).then(|| shape[axis + 1..].iter().filter(|&&len| len != 1).count()));
        (line, walk.merged())
    }

    /// Reorders and reverses the axes so that `stride` is positive and grows, then merges them.
    #[inline]
    pub fn order_by(&mut self, stride: impl Fn(&Axis) -> isize) {
        for axis in 0..self.axes.len() {
            if stride(&self.axes[axis]) < 0 {
                self.reverse(axis);
            }
        }
        if self.axes.len() > 1 {
            self.axes.sort_by_key(stride);
            self.merge();
        }
    }

    /// Joins neighbouring elements of `width` bytes, up to 16 bytes of them, where two operands have them contiguous
    /// and aligned. `offset` is a further step that must keep the alignment. Returns the new width.
    pub fn widen(&mut self, operands: [usize; 2], mut width: usize, offset: usize) -> usize {
        let Some((row, others)) = self.axes.split_first_mut() else { return width };
        let offsets = |operand: usize| {
            others.iter().fold(self.starts[operand], |bits, axis| bits | axis.strides[operand] as usize)
        };
        let offsets = offsets(operands[0]) | offsets(operands[1]) | offset | 16;
        while offsets.is_multiple_of(2 * width)
            && row.len.is_multiple_of(2)
            && operands.iter().all(|&operand| row.strides[operand] == width as isize)
        {
            width *= 2;
            row.count_packs(2);
        }
        width
    }

    pub fn reverse(&mut self, axis: usize) {
        self.advance(axis, self.axes[axis].len - 1);
        self.axes[axis].strides.iter_mut().for_each(|stride| *stride = -*stride);
    }

    pub fn advance(&mut self, axis: usize, steps: usize) {
        for (start, stride) in self.starts.iter_mut().zip(&self.axes[axis].strides) {
            *start = start.wrapping_add_signed(stride * steps as isize);
        }
    }

    /// An axis of length one.
    pub fn unit_axis(&self) -> Axis {
        Axis { len: 1, strides: smallvec::smallvec![0; self.starts.len()] }
    }

    /// Takes an axis out of the walk; a unit axis for `None`.
    pub fn remove(&mut self, axis: Option<usize>) -> Axis {
        match axis {
            Some(axis) => self.axes.remove(axis),
            None => self.unit_axis(),
        }
    }

    /// Pieces of at most `limit` positions that together cover the walk.
    pub fn pieces(mut self, limit: usize) -> Vec<Walk> {
        if self.count() <= limit {
            return vec![self];
        }
        let axis = self.axes.iter().rposition(|axis| axis.len > 1).unwrap_or(0);
        // A power of two keeps the second piece as aligned as the first.
        let cut = self.axes[axis].len.next_power_of_two() / 2;
        let mut rest = self.clone();
        rest.advance(axis, cut);
        rest.axes[axis].len -= cut;
        self.axes[axis].len = cut;
        self.pieces(limit).into_iter().chain(rest.pieces(limit)).collect()
    }

    /// One operand's address at a position.
    #[inline]
    pub fn address(&self, operand: usize, mut position: usize) -> usize {
        let mut address = self.starts[operand];
        for axis in &self.axes {
            address = address.wrapping_add_signed((position % axis.len) as isize * axis.strides[operand]);
            position /= axis.len;
        }
        address
    }

    /// Splits `count` positions from `first` on into runs along the fastest axis.
    /// `visit` gets the positions already done, one operand's address, its stride and the run's length.
    #[inline]
    pub fn for_each_run(
        &self,
        operand: usize,
        first: usize,
        count: usize,
        mut visit: impl FnMut(usize, usize, isize, usize),
    ) {
        let along = |axis: usize| self.axes.get(axis).map_or((1, 0), |axis| (axis.len, axis.strides[operand]));
        let ((columns, stride), (rows, row_stride)) = (along(0), along(1));
        let (mut column, mut row) = (first % columns, first / columns % rows);
        let (mut row_start, mut done) = (self.address(operand, first - column), 0);
        while done < count {
            let len = (columns - column).min(count - done);
            visit(done, row_start.wrapping_add_signed(column as isize * stride), stride, len);
            (done, column, row) = (done + len, 0, row + 1);
            if row < rows {
                row_start = row_start.wrapping_add_signed(row_stride);
            } else {
                (row, row_start) = (0, self.address(operand, first + done));
            }
        }
    }
}
