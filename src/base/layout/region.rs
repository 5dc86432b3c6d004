//! Exact arithmetic on the sets of bytes that views cover.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Footprint, Lattice};

/// A set of bytes, in a form that does not depend on the order or direction of a view's axes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    lowest: usize,
    run: usize,
    /// Innermost first. Each step is longer than the extent of the axes before it.
    steps: SmallVec<[(usize, usize); 2]>,
}

impl Lattice for Region {
    fn lowest(&self) -> usize {
        self.lowest
    }

    fn run(&self) -> usize {
        self.run
    }

    fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.steps.iter().copied()
    }
}

impl Region {
    pub fn dense(start: usize, bytes: usize) -> Region {
        Region { lowest: start, run: bytes, steps: SmallVec::new() }
    }

    /// Exact, unless axes interleave without lying end to end: then the gaps between their elements count too.
    /// No view that can be written is like that.
    pub fn of(footprint: Footprint) -> Region {
        if footprint.run() == 0 {
            return Region::default();
        }
        let mut steps: SmallVec<[_; 4]> = footprint.steps().filter(|&(_, step)| step > 0).collect();
        steps.sort_unstable_by_key(|&(_, step)| step);
        steps.into_iter().fold(Region::dense(footprint.lowest(), footprint.run()), Region::repeated)
    }

    fn repeated(mut self, (len, step): (usize, usize)) -> Region {
        let extent = self.extent(|_| true);
        match self.steps.last_mut() {
            Some((count, inner)) if step % *inner == 0 && step / *inner <= *count => {
                *count += (len - 1) * step / *inner
            }
            None if step <= extent => self.run += (len - 1) * step,
            _ if step < extent => self = Region::dense(self.lowest, extent + (len - 1) * step),
            _ => self.steps.push((len, step)),
        }
        self
    }

    /// The first run that ends after `position`.
    fn run_from(&self, position: usize) -> Option<Range<usize>> {
        fn search(start: usize, run: usize, steps: &[(usize, usize)], position: usize) -> Option<Range<usize>> {
            let Some((&(len, step), inner)) = steps.split_last() else {
                return (run > 0 && position < start + run).then_some(start..start + run);
            };
            let mut indices = position.saturating_sub(start) / step..len;
            indices.find_map(|index| search(start + index * step, run, inner, position))
        }
        search(self.lowest, self.run, &self.steps, position)
    }

    /// Takes in a region whose runs touch or overlap these, as the next row's or column's do.
    fn absorb(&mut self, other: &Region) -> bool {
        let (lowest, end) = (self.lowest.min(other.lowest), (self.lowest + self.run).max(other.lowest + other.run));
        let joins = self.steps == other.steps && end - lowest <= self.run + other.run;
        // Longer runs could make two axes interleave.
        let joins = joins && self.steps.len() <= 1 || *self == *other;
        if joins {
            *self = other.steps().fold(Region::dense(lowest, end - lowest), Region::repeated);
        }
        joins
    }
}

/// What is left of a region when others have been taken from it.
pub(crate) struct Remainder {
    pub whole: Region,
    removed: Vec<Region>,
    /// No byte before this one is left.
    first: usize,
}

impl Remainder {
    pub fn new(whole: Region) -> Remainder {
        Remainder { first: whole.lowest, whole, removed: Vec::new() }
    }

    pub fn is_all_of(&self, region: &Region) -> bool {
        self.removed.is_empty() && self.whole == *region
    }

    pub fn overlaps(&self, region: &Region) -> bool {
        self.first_in(region).is_some()
    }

    /// Returns whether anything is left.
    pub fn remove(&mut self, region: &Region) -> bool {
        if self.whole == *region {
            return false;
        }
        if !self.overlaps(region) {
            return true;
        }
        let mut grown = region.clone();
        self.removed.retain(|earlier| !grown.absorb(earlier));
        self.removed.push(grown);
        self.first_in(&self.whole).inspect(|&first| self.first = first).is_some()
    }

    /// Skips from gap to gap, so it takes at most as many turns as the region has runs and removed parts.
    fn first_in(&self, region: &Region) -> Option<usize> {
        if !(region.may_overlap(&self.whole) && self.whole.may_overlap(region)) || self.removed.contains(region) {
            return None;
        }
        let mut position = self.first;
        loop {
            let next = position.max(region.run_from(position)?.start).max(self.whole.run_from(position)?.start);
            let covering = self.removed.iter().filter_map(|part| part.run_from(next)).filter(|run| run.start <= next);
            match covering.map(|run| run.end).max() {
                Some(end) => position = end,
                None if next == position => return Some(position),
                None => position = next,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{Layout, step};

    /// A random view of one array, as a region and as its bytes.
    fn view(rng: &mut impl RngExt, shape: &[usize]) -> (Region, BTreeSet<usize>) {
        let mut layout = Layout::row_major(shape).unwrap();
        for (axis, &len) in shape.iter().enumerate().filter(|_| rng.random_bool(0.6)).collect::<Vec<_>>() {
            let start = rng.random_range(0..len);
            let range = step(start..rng.random_range(start..=len), [1, 1, 2, -1][rng.random_range(0..4)]);
            layout = layout.slice_axis(axis, range).unwrap();
        }
        let along = |starts: Vec<isize>, (len, stride): (usize, isize)| {
            starts.iter().flat_map(|start| (0..len as isize).map(move |i| start + i * stride)).collect()
        };
        let elements = layout.axes().fold(vec![layout.offset() as isize], along);
        let bytes = elements.into_iter().flat_map(|element| [0, 1].map(|byte| 64 + 2 * element as usize + byte));
        (Region::of(Footprint { base: 64, width: 2, layout: &layout.t() }), bytes.collect())
    }

    #[test]
    fn remainders_match_sets_of_bytes() {
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        let shapes: [&[usize]; 4] = [&[60], &[6, 10], &[3, 4, 5], &[5, 2, 2, 3]];
        for _ in 0..2000 {
            let mut draw = || {
                let shape = shapes[rng.random_range(0..shapes.len())];
                view(&mut rng, shape)
            };
            let (whole, mut left) = draw();
            let mut remainder = Remainder::new(whole);
            while !left.is_empty() {
                let (region, bytes) = draw();
                assert_eq!(remainder.overlaps(&region), !left.is_disjoint(&bytes));
                left = &left - &bytes;
                assert_eq!(remainder.remove(&region), !left.is_empty());
            }
        }
    }

    #[test]
    fn neighbouring_rows_and_columns_are_removed_as_one() {
        let matrix = Layout::row_major(&[300, 200]).unwrap();
        let region = |layout: &Layout| Region::of(Footprint { base: 0, width: 4, layout });
        for (axis, len) in [(0, 300), (1, 200)] {
            let mut remainder = Remainder::new(region(&matrix));
            for index in (0..len).rev() {
                assert_eq!(remainder.remove(&region(&matrix.slice_axis(axis, index..=index).unwrap())), index > 0);
                assert_eq!(remainder.removed.len(), 1);
            }
        }
    }
}
