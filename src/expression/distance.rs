//! Finds Euclidean distances between points with many coordinates, for which a GPU has kernels of its own.

use std::slice::from_ref;

use super::graph::count;
use super::product::multiply;
use super::term::{Kind, Node};
use super::view::is_reshape;
use super::{Term, assign};
use crate::base::layout::AxisSet;
use crate::primitives::Runner;
use crate::primitives::distance::{Between, Distances, NEAREST_TEAM, Nearest};
use crate::primitives::map::Fold;
use crate::primitives::matmul::Epilogue;
use crate::runtime::RawArray;
use crate::{DType, Op, Precision, Reduction, Result};

/// Up to this depth `pairs` keeps a point in registers. Tiles of distances need this many points and centres.
const MAX_PAIRS_DEPTH: usize = 64;
const MIN_TILED_SIDE: usize = 16;
/// Ruling centres out repays its passes from these sizes on: the depth, the centres, and all the differences.
const MIN_NEAREST_DEPTH: usize = 24;
const MIN_NEAREST_CENTRES: usize = 96;
const MIN_NEAREST_WORK: usize = 1 << 30;
/// Past this depth, the rounding of the cosines would rule out little.
const MAX_NEAREST_DEPTH: usize = 1 << 16;
/// The cosines that are stored at a time, and the points that it takes to fill a card.
const COSINES: usize = 1 << 26;
const MIN_NEAREST_POINTS: usize = 1 << 10;

/// The two operands of a difference, each of which varies along the last axis and one other.
#[derive(Clone, Copy)]
pub(super) struct Distance<'a> {
    /// The first has the earlier axis.
    sides: [Side<'a>; 2],
    depth: usize,
    is_squared: bool,
}

#[derive(Clone, Copy)]
struct Side<'a> {
    term: &'a Term,
    /// Counted from the end.
    back: usize,
    len: usize,
}

/// The one axis longer than one, counted from the end.
fn only_long_axis(shape: &[usize]) -> Option<usize> {
    let axis = shape.iter().position(|&len| len > 1)?;
    (count(shape) == shape[axis]).then_some(shape.len() - axis)
}

impl<'a> Distance<'a> {
    /// For a norm of differences along their last axis, or a sum of their squares.
    fn of(fold: &Fold, operand: &'a Term) -> Option<Self> {
        let (gaps, is_squared) = match (fold.reduction, operand.as_operation()?) {
            (Reduction::Norm, _) => (operand, false),
            (Reduction::Sum, (Op::Square, [gaps])) => (gaps, true),
            (Reduction::Sum, (Op::Mul, [Term::Node(a), gaps @ Term::Node(b)])) if std::sync::Arc::ptr_eq(a, b) => {
                (gaps, true)
            }
            _ => return None,
        };
        let (Op::Sub, [a, b]) = gaps.as_operation()? else { return None };
        let depth = *fold.shape.last()?;
        let side = |term: &'a Term| {
            let (_, others) = term.shape().ok()?.split_last().filter(|(len, _)| **len == depth)?;
            Some(Side { term, back: only_long_axis(others)? + 1, len: count(others) }).filter(|_| term.is_elementwise())
        };
        let (a, b) = (side(a)?, side(b)?);
        let is_along_depth = only_long_axis(&fold.axes.mask(&fold.shape)) == Some(1);
        let sides = if a.back > b.back { [a, b] } else { [b, a] };
        (is_along_depth && a.back != b.back && matches!(fold.dtype, DType::F32 | DType::F64)).then_some(Distance {
            sides,
            depth,
            is_squared,
        })
    }

    /// The same, if they are best computed in tiles.
    pub fn in_tiles(fold: &Fold, operand: &'a Term) -> Option<Self> {
        Distance::of(fold, operand).filter(|distance| {
            distance.depth > MAX_PAIRS_DEPTH && distance.sides.iter().all(|side| side.len >= MIN_TILED_SIDE)
        })
    }

    fn matrices(&self, what: &str, runner: &dyn Runner) -> Result<[RawArray; 2]> {
        let [points, centres] = self.sides.map(|side| {
            let dense = runner.contiguous(&side.term.to_array(what, runner)?)?;
            Ok(dense.viewed(dense.layout.reshape(&[side.len, self.depth])?))
        });
        Ok([points?, centres?])
    }

    pub fn store(&self, what: &str, runner: &dyn Runner, dense: &RawArray) -> Result<()> {
        let [points, centres] = &self.matrices(what, runner)?;
        runner.apply(&Distances { between: Between { points, centres, is_squared: self.is_squared }, dense })
    }

    /// For the least of enough such distances along one side, or its index. That side comes second.
    pub fn to_nearest(node: &'a Node) -> Option<Self> {
        let fold = node.kind.fold().filter(|fold| matches!(fold.reduction, Reduction::Min | Reduction::ArgMin))?;
        let mut inner = node.operands[0].as_node()?;
        if let Kind::View(view) = &inner.kind {
            inner = inner.operands[0].as_node().filter(|below| is_reshape(view, &below.shape))?;
        }
        let mut distance = Distance::of(inner.kind.fold()?, &inner.operands[0])?;
        let long_axes = || (0..fold.shape.len()).filter(|&axis| fold.shape[axis] > 1);
        long_axes().map(|axis| fold.shape[axis]).eq(distance.sides.map(|side| side.len)).then_some(())?;
        if only_long_axis(&fold.axes.mask(&fold.shape))? == fold.shape.len() - long_axes().next()? {
            distance.sides.reverse();
        }
        let ([points, centres], depth) = (distance.sides.map(|side| side.len), distance.depth);
        let suits = (MIN_NEAREST_DEPTH..=MAX_NEAREST_DEPTH).contains(&depth)
            && (MIN_NEAREST_CENTRES..=COSINES / MIN_NEAREST_POINTS).contains(&centres)
            && points >= MIN_NEAREST_POINTS
            && count(&[points, centres, depth]) >= MIN_NEAREST_WORK;
        suits.then_some(distance)
    }

    /// The values of the node that this leads [`to_nearest`](Self::to_nearest). Tensor cores find the cosines of the
    /// angles between the points and the centres, as seen from the centres' mean.
    pub fn nearest(&self, what: &str, runner: &dyn Runner, node: &Node) -> Result<Term> {
        let [points, centres] = &self.matrices(what, runner)?;
        let (dtype, [rows, columns]) = (points.dtype, self.sides.map(|side| side.len));
        let mean = Term::array(centres).reduced(Reduction::Mean, AxisSet(0b01))?;
        let origin =
            Term::apply(Op::Select, [Term::apply(Op::IsFinite, [mean.clone()]), mean, Term::constant(0.0, dtype)]);
        let origin = &origin.evaluate(what, runner)?;
        let from_origin = |matrix: &RawArray| Term::apply(Op::Sub, [Term::array(matrix), Term::array(origin)]);
        let radii = &from_origin(centres).reduced(Reduction::Norm, AxisSet(0b10))?.evaluate(what, runner)?;

        let in_whole_packs = |rows: usize, len: usize| {
            runner.array(&[rows, len.next_multiple_of(NEAREST_TEAM)], DType::F16)?.narrowed(1, ..len)
        };
        let directions = |matrix: &RawArray| -> Result<RawArray> {
            let (gaps, units) = (from_origin(matrix), in_whole_packs(matrix.shape()[0], self.depth)?);
            // A point at the origin gets zeros. Any that is about as near has a score that the kernel takes for zero.
            let least =
                Term::constant(if dtype == DType::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }, dtype);
            let radius = Term::apply(Op::Maximum, [gaps.clone().reduced(Reduction::Norm, AxisSet(0b10))?, least]);
            let scaled = Term::apply(Op::Mul, [gaps, Term::apply(Op::Recip, [radius])]).cast(DType::F16);
            assign(what, runner, from_ref(&units), &[scaled]).map(|()| units)
        };
        let to_centres = directions(centres)?.permuted(&[1, 0])?;
        let (results, step) =
            (runner.array(&[rows], node.dtype)?, rows.div_ceil(rows.div_ceil(COSINES / columns.max(self.depth))));
        for range in (0..rows).step_by(step).map(|first| first..rows.min(first + step)) {
            let (points, dense) = (&points.narrowed(0, range.clone())?, &results.narrowed(0, range.clone())?);
            let cosines = &in_whole_packs(range.len(), columns)?;
            multiply(
                runner,
                [directions(points)?, to_centres.clone()],
                None,
                Epilogue::default(),
                cosines,
                Precision::Full,
            )?;
            let between = Between { points, centres, is_squared: self.is_squared };
            runner.apply(&Nearest { between, origin, radii, cosines, dense })?;
        }
        Ok(Term::array(&results.viewed(results.layout.reshape(&node.shape)?)))
    }
}
