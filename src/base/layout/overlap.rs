//! Whether elements share memory. Both tests err on the side of "they may".

use smallvec::SmallVec;

use super::Layout;

impl Layout {
    /// Whether two indices may name the same element, as in a broadcast.
    pub fn may_overlap_itself(&self) -> bool {
        let long_axes = self.axes().filter(|&(len, _)| len > 1);
        let mut axes: SmallVec<[_; 4]> = long_axes.map(|(len, stride)| (stride.unsigned_abs(), len)).collect();
        axes.sort_unstable();
        let mut span = 0;
        let falls_inside = |(stride, len): (usize, usize)| {
            let inside = stride <= span;
            span += stride * (len - 1);
            inside
        };
        !self.is_empty() && axes.into_iter().any(falls_inside)
    }
}

/// Runs of bytes that repeat along some axes.
pub(crate) trait Lattice {
    fn lowest(&self) -> usize;
    /// The bytes in a run; zero if there are none.
    fn run(&self) -> usize;
    /// Each axis's length, and its step in bytes.
    fn steps(&self) -> impl Iterator<Item = (usize, usize)>;

    /// The bytes from the lowest to the highest, over the axes whose step passes `counts`.
    fn extent(&self, counts: impl Fn(usize) -> bool) -> usize {
        self.run() + self.steps().filter(|&(_, step)| counts(step)).map(|(len, step)| (len - 1) * step).sum::<usize>()
    }

    fn may_overlap(&self, other: &Self) -> bool {
        if self.run() == 0 || other.run() == 0 {
            return false;
        }
        let (a, b) = (self.lowest(), other.lowest());
        if a + self.extent(|_| true) <= b || b + other.extent(|_| true) <= a {
            return false;
        }
        // Interleaved views, such as two column ranges, cover different remainders of some step.
        let separates = |period: usize| {
            let gap = (b % period + period - a % period) % period;
            self.extent(|step| step % period != 0) <= gap && gap + other.extent(|step| step % period != 0) <= period
        };
        !self.steps().any(|(_, step)| step > 0 && separates(step))
    }
}

/// The bytes that a layout covers in a buffer at `base`.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a> {
    pub base: usize,
    pub width: usize,
    pub layout: &'a Layout,
}

impl Lattice for Footprint<'_> {
    fn lowest(&self) -> usize {
        self.base + self.layout.reach().0 as usize * self.width
    }

    fn run(&self) -> usize {
        if self.layout.is_empty() { 0 } else { self.width }
    }

    fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.layout.axes().filter(|&(len, _)| len > 1).map(|(len, stride)| (len, stride.unsigned_abs() * self.width))
    }
}

impl Footprint<'_> {
    /// Whether each index names the same bytes in both.
    pub fn coincides_with(&self, other: &Footprint) -> bool {
        let start =
            |footprint: &Footprint| footprint.base.wrapping_add(footprint.layout.offset.wrapping_mul(footprint.width));
        let in_step = self.layout.axes().zip(other.layout.strides()).all(|((len, a), &b)| len == 1 || a == b);
        self.layout.shape() == other.layout.shape()
            && self.width == other.width
            && start(self) == start(other)
            && in_step
    }
}
