//! Computes `take`, `indices` and small joins in the kernel of the elementwise steps around them.

pub mod joins;

use std::sync::Arc;

use super::Term;
use super::assign::{clashes, overlaps};
use super::graph::{Graph, count};
use super::term::{Kind, Node};
use crate::primitives::Runner;
use crate::primitives::lookup::{Lookups, Source};
use crate::primitives::map::Job;
use crate::runtime::{Buffer, DeviceCheck, RawArray};
use crate::{DType, Layout, Result};

/// The `take` or `indices` that a node is, or is a view of.
pub fn looked_up(node: &Node) -> Option<&Node> {
    let inner = if let Kind::View(_) = node.kind { node.operands[0].as_node()? } else { node };
    matches!(inner.kind, Kind::Take(_) | Kind::Indices).then_some(inner)
}

/// Whether a `take` has an expression for each of its indices, which the kernel then computes.
pub fn computes_indices(take: &Node) -> bool {
    let indices = &take.operands[1];
    indices.as_node().is_some() && indices.is_elementwise() && indices.shape().is_ok_and(|shape| *shape == *take.shape)
}

/// The values of a large `take` with no stage below it, if one kernel can compute its indices too.
pub fn with_computed_indices(what: &str, runner: &dyn Runner, take: &Term) -> Result<Option<RawArray>> {
    /// Fewer indices take less time to store than a plan takes to make, and one that stores them is cached.
    const MIN_INDICES: usize = 1 << 20;
    let suits = |node: &&Arc<Node>| computes_indices(node) && count(&node.shape) >= MIN_INDICES;
    let Some(node) = take.as_node().filter(suits).filter(|_| runner.card().is_some_and(|card| card.fuses)) else {
        return Ok(None);
    };
    let taken = [runner.array(&node.shape, node.dtype)?];
    Ok(compute(what, runner, &Graph::new(&[take]), &taken)?.then(|| taken[0].clone()))
}

/// One of a job's arrays that does not come straight from memory.
struct Lookup {
    /// Stands for it while the job is lowered. A buffer of its own tells it from every other array.
    token: RawArray,
    array: RawArray,
    source: Source,
    check: Option<Arc<DeviceCheck>>,
    /// For indices that are computed, their place among the job's results.
    result: Option<usize>,
}

impl Lookup {
    fn plain(token: RawArray, array: RawArray, source: Source) -> Lookup {
        Lookup { token, array, source, check: None, result: None }
    }

    /// `None` if strides cannot express the node's view, or there is nothing to take from.
    fn new(runner: &dyn Runner, node: &Node, inner: &Node) -> Result<Option<Lookup>> {
        let view = if let Kind::View(view) = &node.kind { **view } else { Layout::row_major(&node.shape)? };
        let token = |dtype| RawArray { buffer: Buffer::token(runner.device()), layout: view, dtype };
        let Kind::Take(along) = inner.kind else {
            let token = token(if i32::try_from(inner.shape[0]).is_ok() { DType::I32 } else { DType::I64 });
            return Ok(Some(Lookup::plain(token.clone(), token, Source::Positions)));
        };
        let (whole, axis) = (inner.operands[0].to_array(along.what, runner)?, along.axis);
        let first = whole.layout.slice_axis(axis, ..1).and_then(|first| first.broadcast(&inner.shape));
        let Some(first) = first.ok().and_then(|first| first.under(&view)) else { return Ok(None) };
        let mut indices = None;
        if !computes_indices(inner) {
            let spread = along.spread(runner, whole.shape(), &inner.operands[1])?;
            let Some(places) = spread.layout.under(&view) else { return Ok(None) };
            indices = Some(spread.viewed(places));
        }
        let (token, array, check) =
            (token(whole.dtype), whole.viewed(first), Some(along.check(runner, whole.shape())?));
        Ok(Some(Lookup { token, array, source: Source::Taken { whole, axis, indices }, check, result: None }))
    }
}

/// Returns `false` if no kernel suits. The graph's only stages must be lookups, of arrays, and it has no reductions.
pub fn compute(what: &str, runner: &dyn Runner, graph: &Graph, outputs: &[RawArray]) -> Result<bool> {
    compute_with(what, runner, graph, outputs, Vec::new())
}

/// The same where the tokens of some `lookups` are in the graph already.
fn compute_with(
    what: &str,
    runner: &dyn Runner,
    graph: &Graph,
    outputs: &[RawArray],
    mut lookups: Vec<Lookup>,
) -> Result<bool> {
    // Storing the stages gives the same bits.
    if runner.card().is_some_and(|card| card.stands_in) {
        return Ok(false);
    }
    let mut index_terms = Vec::new();
    let terms = graph.with_replaced(|node| {
        let Some(inner) = looked_up(node) else { return Ok(None) };
        let Some(mut lookup) = Lookup::new(runner, node, inner)? else { return Ok(None) };
        if matches!(lookup.source, Source::Taken { indices: None, .. }) {
            lookup.result = Some(outputs.len() + index_terms.len());
            index_terms.push(inner.operands[1].clone());
        }
        let stand_in = Term::array(&lookup.token).cast(node.dtype);
        lookups.push(lookup);
        Ok(Some(stand_in))
    })?;
    if terms.iter().any(Term::has_stage) {
        return Ok(false);
    }
    let mut job = Job::new(outputs[0].shape());
    job.lower(what, runner, terms.iter().chain(&index_terms))?;
    job.copy_bare_results();

    let (mut arrays, mut sources, mut checks) = (Vec::new(), Vec::new(), Vec::new());
    let mut results = job.results[..outputs.len()].to_vec();
    for &array in &job.arrays {
        let place = lookups.iter().position(|lookup| Arc::ptr_eq(&lookup.token.buffer, &array.buffer));
        let plain = || Lookup::plain(array.clone(), array.clone(), Source::Memory);
        let Lookup { array, source, check, result, .. } = place.map_or_else(plain, |place| lookups.swap_remove(place));
        let is_overwritten = match &source {
            Source::Memory => clashes(&array, outputs),
            Source::Positions => false,
            Source::Clamped { whole, .. } => overlaps(whole, outputs),
            Source::Taken { whole, indices, .. } => indices.iter().chain([whole]).any(|array| overlaps(array, outputs)),
        };
        if is_overwritten {
            return Ok(false);
        }
        arrays.push(array);
        sources.push(source);
        checks.extend(check);
        results.extend(result.map(|result| job.results[result]));
    }
    let job = &Job { results: results.into(), ..job.over(job.shape, &arrays) };
    let lookups = Lookups { job, sources: &sources, checks: &checks, outputs };
    if lookups.fit_one_kernel() { runner.try_fused(&lookups) } else { Ok(false) }
}
