//! Plans the elementwise kernel over bricks, for layouts whose axes are too short for packs or for tiles, and for
//! outputs with gaps inside their sectors.

use super::{Job, fused};
use crate::Result;
use crate::base::layout::Walk;
use crate::base::operations::Cost;
use crate::launch::declare::Mode;
use crate::launch::{Planner, THREADS};
use crate::primitives::kernels::bricks::{BRICK_BLOCKS, BrickParams, Bricks, MAP_BRICKS};

/// The elements that a thread takes of each brick, and the registers that it has for them and their places.
const MAX_DEPTH: usize = 16;
const REGISTERS: usize = 64;
/// With more operands, a thread would have too few elements.
const MAX_OPERANDS: usize = 5;
/// A job's steps are unrolled over those elements. This bounds the product, and so the compile time.
const MAX_UNROLLED: usize = 128;
/// What a step that is not light counts for there.
const COSTLY_STEP: usize = 16;

pub struct InBricks {
    bricks: Bricks,
    walk: Walk,
    style: fused::Style,
}

impl InBricks {
    /// The operands of `walk` are the outputs, then the inputs, and have these `widths`.
    pub fn new(job: &Job, walk: &Walk, widths: &[usize]) -> Option<InBricks> {
        let inputs = job.results.len()..widths.len();
        let fastest = |operand: usize| {
            let apart = |axis: &usize| walk.axes[*axis].strides[operand].unsigned_abs();
            let mut axes: Vec<_> = (0..walk.axes.len()).filter(|axis| apart(axis) > 0).collect();
            axes.sort_by_key(apart);
            axes
        };
        // The largest input that lies in another order than the outputs leads. Any in its order are staged too.
        let size = |&input: &usize| fastest(input).iter().map(|&axis| walk.axes[axis].len).product::<usize>();
        let leader = inputs.clone().filter(|&input| !fastest(input).is_sorted()).rev().max_by_key(size);
        let is_staged = |operand: usize| inputs.contains(&operand) && leader.map(fastest) == Some(fastest(operand));
        let modes = (0..widths.len()).map(|operand| if is_staged(operand) { Mode::Staged } else { Mode::Strided });

        let values: usize = widths[inputs.clone()].iter().map(|width| width.div_ceil(4)).sum();
        let registers = widths.len() + values + usize::from(leader.is_some());
        let steps = job.steps.iter().map(|step| if step.function.costs_at_most(Cost::Light) { 1 } else { COSTLY_STEP });
        let depth = MAX_DEPTH.min(REGISTERS / registers).min(MAX_UNROLLED / steps.sum::<usize>().max(1));
        if widths.len() > MAX_OPERANDS || depth < MAX_DEPTH / 4 {
            return None;
        }
        let (modes, (bricks, walk)) = (Mode::pack(modes), Bricks::new(walk, leader.unwrap_or(0), depth * THREADS)?);
        Some(InBricks { style: fused::Style { lanes: 1, depth, rank: walk.axes.len(), modes }, bricks, walk })
    }

    /// Memory must be read for each sector that is only partly written, which goes faster if the kernel asks for it.
    pub fn launch(self, planner: &Planner, job: &Job, splits_sectors: bool) -> Result<()> {
        let InBricks { bricks, walk, style } = self;
        let (kernel, grid) =
            (fused::elementwise(&MAP_BRICKS, String::new(), job, style), bricks.grid(&planner.card, BRICK_BLOCKS));
        let span = walk.axes.iter().map(|axis| axis.len * axis.strides[0].unsigned_abs()).max().unwrap_or(0);
        // A smaller output is likely to be in the cache.
        let fetches_outputs = splits_sectors && span > planner.card.l2_bytes / 2;
        planner.launch(
            kernel,
            grid,
            BrickParams { bricks, fetches_outputs, settings: job.settings(style.modes), walk: walk.with_lines(&[]) },
        )
    }
}
