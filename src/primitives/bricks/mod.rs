//! Cuts a walk into *bricks*, for kernels that read it in one order of its axes and write it in another.
//!
//! A brick spans as many axes as it takes to have long runs in both orders, however short those axes are. All bricks
//! have one shape. So a thread finds its elements' places once, and then takes one brick after another.

use super::kernels::bricks::{BrickAxis, Bricks};
use crate::base::layout::{Dims, Walk};
use crate::launch::declare::USUAL_RANK;
use crate::launch::{Card, Grid};

/// A walk's axes, in the order of an operand's memory. Those along which it is broadcast come last.
fn order_of(walk: &Walk, operand: usize) -> Dims {
    let mut order: Dims = (0..walk.axes.len()).collect();
    order.sort_by_key(|&axis| walk.axes[axis].strides[operand].unsigned_abs().wrapping_sub(1));
    order
}

/// The first axis of an order that a brick does not take whole, after the elements of a run, which ends there.
fn end_of_run(lengths: &[usize], extents: &[usize], order: &[usize]) -> Option<(usize, usize)> {
    let place = order.iter().position(|&axis| extents[axis] < lengths[axis])?;
    Some((order[..=place].iter().map(|&axis| extents[axis]).product(), order[place]))
}

/// Those of a brick of at most `capacity` elements, whose runs are about as long in both orders.
fn extents(lengths: &[usize], orders: [&[usize]; 2], capacity: usize) -> Dims {
    let mut extents: Dims = lengths.iter().map(|_| 1).collect();
    let volume = |extents: &[usize]| extents.iter().product::<usize>();
    let ends = |extents: &[usize]| orders.map(|order| end_of_run(lengths, extents, order)).into_iter().flatten();
    while 2 * volume(&extents) <= capacity
        && let Some((_, axis)) = ends(&extents).min()
    {
        extents[axis] = lengths[axis].min(2 * extents[axis]);
    }
    // The room that is left goes to the runs' ends, in equal pieces.
    for (_, axis) in ends(&extents) {
        let most = capacity / (volume(&extents) / extents[axis]);
        extents[axis] = lengths[axis].div_ceil(lengths[axis].div_ceil(most));
    }
    extents
}

impl Bricks {
    /// For bricks that are read in the order of the operand `leader`, and written in that of the first. Also returns
    /// the walk that they belong to. `None` if it has too many axes, or a brick's offsets would not fit 32 bits.
    pub fn new(walk: &Walk, leader: usize, capacity: usize) -> Option<(Bricks, Walk)> {
        let mut walk = walk.clone();
        while walk.axes.len() < 2 {
            walk.axes.push(walk.unit_axis());
        }
        let lengths: Dims = walk.axes.iter().map(|axis| axis.len).collect();
        let (read_order, write_order) = (order_of(&walk, leader), order_of(&walk, 0));
        let extents = extents(&lengths, [&read_order, &write_order], capacity);
        let span = |operand: usize| -> usize {
            walk.axes
                .iter()
                .zip(&extents)
                .map(|(axis, extent)| axis.strides[operand].unsigned_abs() * (extent - 1))
                .sum()
        };
        if lengths.len() > USUAL_RANK || (0..walk.starts.len()).any(|operand| i32::try_from(span(operand)).is_err()) {
            return None;
        }

        // Bricks that share sectors are taken at about the same time. Whole axes come last, where no search goes.
        let count = |axis: usize| lengths[axis].div_ceil(extents[axis]);
        let mut taken = write_order.clone();
        taken.sort_by_key(|&axis| {
            (count(axis) == 1, extents[axis] == 1, if extents[axis] > 1 { count(axis) } else { 0 })
        });
        let axis = |&axis: &usize| BrickAxis {
            count: count(axis),
            extent: extents[axis],
            last_extent: lengths[axis] - (count(axis) - 1) * extents[axis],
            pitch: read_order.iter().take_while(|&&faster| faster != axis).map(|&faster| extents[faster]).product(),
        };
        let renumbered =
            |order: &[usize]| order.iter().filter_map(|axis| taken.iter().position(|own| own == axis)).collect();
        let bricks = Bricks {
            axes: taken.iter().map(axis).collect(),
            read_order: renumbered(&read_order),
            write_order: renumbered(&write_order),
            count: (0..lengths.len()).map(count).product(),
            volume: extents.iter().product(),
        };
        walk.axes = taken.iter().map(|&axis| walk.axes[axis].clone()).collect();
        Some((bricks, walk))
    }

    /// The elements that are read one after another.
    pub fn read_run(&self) -> usize {
        let mut axes = self.read_order.iter().map(|&axis| &self.axes[axis]);
        axes.find(|axis| axis.count > 1).map_or(self.volume, |end| end.pitch * end.extent)
    }

    /// A multiprocessor has so many `blocks`, which all stay until the end.
    pub fn grid(&self, card: &Card, blocks: usize) -> Grid {
        Grid::of(self.count.min(blocks * card.multiprocessors))
    }
}
