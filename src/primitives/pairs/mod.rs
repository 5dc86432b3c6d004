//! A job over a broadcast of small operands, such as distances or forces, on a GPU and without storing its pairs.
//!
//! The job is seen as a stack of matrices. Each *pair* has a *row*, and a *column* along the *line*. No input varies
//! with both. Any value may also have a few elements along one more axis, the *depth*, such as a point's coordinates.
//! *Inner* reductions go along the depth. *Outer* ones go along the line, and perhaps the rows too; a job that has none
//! stores a value for each pair.

mod axes;
mod gpu;
mod graph;
mod program;
mod tiling;

use axes::Axes;
use gpu::Blocks;
use graph::Graph;
use tiling::Tiling;

use super::map::Job;
use super::{Accesses, Planned};
use crate::base::layout::Lattice;
use crate::launch::{Card, Planner};
use crate::runtime::RawArray;
use crate::{Result, Stream};

pub struct Pairs<'a> {
    job: &'a Job<'a>,
    outputs: &'a [RawArray],
    axes: Axes,
    graph: Graph<'a>,
    tiling: Tiling,
    blocks: Blocks,
}

impl<'a> Pairs<'a> {
    /// `None` unless the job has reductions and that form, and this is the quickest way to compute it.
    pub fn new(card: &Card, job: &'a Job, outputs: &'a [RawArray]) -> Option<Self> {
        // Every block reads the columns, while others already write.
        let is_read =
            |output: &RawArray| job.arrays.iter().any(|input| input.footprint().may_overlap(&output.footprint()));
        (card.fuses && job.arrays.len() > 1 && job.fits_one_kernel() && !outputs.iter().any(is_read)).then_some(())?;
        Axes::candidates(job, outputs).into_iter().find_map(|axes| {
            let graph = Graph::new(job, &axes).filter(|graph| gpu::is_quickest(card, &axes, graph))?;
            let tiling = Tiling::new(&axes, &graph)?;
            Some(Pairs { blocks: Blocks::new(card, &axes, &graph, &tiling)?, job, outputs, axes, graph, tiling })
        })
    }
}

impl Planned for Pairs<'_> {
    fn accesses(&self) -> Accesses<'_> {
        self.job.accesses(self.outputs)
    }

    fn on_cpu(&self, _: &Stream) -> Result<()> {
        unreachable!("pairs are made for a card")
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::pairs(planner, self)
    }
}
