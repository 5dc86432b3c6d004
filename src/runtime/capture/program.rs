//! What a record's replay runs: one of the driver's graphs, or several if it has loops that are too long to unroll.

use std::slice::from_ref;

use smallvec::SmallVec;

use super::dependencies::{Claim, Dependencies};
use super::step::{Action, Flag, Step, Use, Work, flattened};
use crate::Result;
use crate::driver::{Executable, Nodes, Role};
use crate::runtime::{Buffer, Stream};

/// The most nodes that a loop is unrolled to in a graph that is kept. Each costs about 5 µs to make.
const MAX_UNROLLED: usize = 1 << 14;
/// With this many nodes, the gap between two launches of a graph no longer counts.
const WORTHWHILE_NODES: usize = 256;

/// How often a record is replayed, which says how much its preparation may cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Replays {
    Once,
    Often,
}

enum Piece {
    Work(Work),
    Graph(Executable),
    Times(usize, Program),
    /// The host reads the flag at this address.
    While(usize, Program),
}

#[derive(Default)]
pub struct Program(Vec<Piece>);

impl Program {
    /// The steps are run on a device like `stream`'s, and `buffers` are those that their uses name.
    pub fn of(steps: &[Step], buffers: &[&Buffer], stream: &Stream, replays: Replays) -> Result<Program> {
        if stream.queue().is_none() {
            return Ok(Program::step_by_step(steps));
        }
        let max_unrolled = if replays == Replays::Once { WORTHWHILE_NODES } else { MAX_UNROLLED };
        let builder = Builder { stream, buffers, memories: memories(buffers), max_unrolled, has_conditionals: true };
        builder.program(steps, replays).or_else(|error| match has_while(steps) {
            // A library may capture nodes that a conditional node cannot hold.
            true => Builder { has_conditionals: false, ..builder }.program(steps, replays),
            false => Err(error),
        })
    }

    fn step_by_step(steps: &[Step]) -> Program {
        let piece = |step: &Step| match &step.action {
            Action::Work { work, .. } => Some(Piece::Work(work.clone())),
            Action::Birth => None,
            Action::Times { count, body } => Some(Piece::Times(*count, Program::step_by_step(body))),
            Action::While { flag, body } => Some(Piece::While(flag.address, Program::step_by_step(body))),
        };
        Program(steps.iter().filter_map(piece).collect())
    }

    /// # Safety
    /// The steps must be alive, and their memory be ordered for `stream`.
    pub unsafe fn run(&mut self, stream: &Stream) -> Result<()> {
        // SAFETY: the caller's.
        self.0.iter_mut().try_for_each(|piece| unsafe {
            match piece {
                Piece::Work(work) => work(stream),
                Piece::Graph(executable) => executable.launch(stream.gpu_queue()),
                Piece::Times(count, body) => (0..*count).try_for_each(|_| body.run(stream)),
                Piece::While(flag, body) => {
                    while is_set(*flag, stream)? {
                        body.run(stream)?;
                    }
                    Ok(())
                }
            }
        })
    }
}

/// # Safety
/// The byte at `flag` must be ordered for `stream`.
unsafe fn is_set(flag: usize, stream: &Stream) -> Result<bool> {
    // SAFETY: the caller's.
    let Some(queue) = stream.queue() else { return Ok(unsafe { (flag as *const u8).read() } != 0) };
    let mut byte = 0u8;
    // A copy to ordinary memory would wait during the queue's turn.
    queue.synchronize()?;
    // SAFETY: the caller's; a copy to ordinary memory has ended when the call returns.
    unsafe { queue.copy((&raw mut byte) as usize, flag, 1) }.map(|()| byte != 0)
}

fn has_while(steps: &[Step]) -> bool {
    flattened(steps).any(|step| matches!(step.action, Action::While { .. }))
}

/// A number for each buffer, which those that overlap share. Foreign memory can be wrapped twice.
fn memories(buffers: &[&Buffer]) -> Vec<usize> {
    let mut memories: Vec<_> = (0..buffers.len()).collect();
    let mut by_address: Vec<_> = (0..buffers.len()).filter(|&index| buffers[index].bytes > 0).collect();
    by_address.sort_unstable_by_key(|&index| buffers[index].address);
    let (mut current, mut end) = (0, 0);
    for index in by_address {
        let Buffer { address, bytes, .. } = *buffers[index];
        current = if address < end { current } else { index };
        (memories[index], end) = (current, end.max(address + bytes));
    }
    memories
}

struct Builder<'a> {
    stream: &'a Stream,
    buffers: &'a [&'a Buffer],
    memories: Vec<usize>,
    max_unrolled: usize,
    has_conditionals: bool,
}

impl Builder<'_> {
    /// The nodes that some steps come to in one graph. `usize::MAX` if they cannot be in one.
    fn nodes(&self, steps: &[Step]) -> usize {
        let nodes = |step: &Step| match &step.action {
            Action::Times { count, body } => count.saturating_mul(self.nodes(body)),
            Action::While { flag, body } if flag.setter.is_some() && self.has_conditionals => self.nodes(body),
            Action::While { .. } => usize::MAX,
            Action::Work { .. } | Action::Birth => step.launches(),
        };
        steps.iter().map(nodes).fold(0, usize::saturating_add)
    }

    /// Whether a step goes into a graph with its neighbours.
    fn fits(&self, step: &Step) -> bool {
        match step.action {
            Action::Times { .. } => self.nodes(from_ref(step)) <= self.max_unrolled,
            Action::While { .. } => self.nodes(from_ref(step)) <= MAX_UNROLLED,
            Action::Work { .. } | Action::Birth => true,
        }
    }

    fn program(&self, steps: &[Step], replays: Replays) -> Result<Program> {
        let mut pieces = Vec::new();
        for run in steps.chunk_by(|a, b| self.fits(a) && self.fits(b)) {
            match &run[0].action {
                Action::Times { count, body } if !self.fits(&run[0]) => {
                    pieces.extend(self.long_loop(*count, body, replays)?)
                }
                Action::While { flag, body } if !self.fits(&run[0]) => {
                    pieces.push(Piece::While(flag.address, self.program(body, Replays::Often)?))
                }
                // Launching a step costs less than making a node of it.
                _ if replays == Replays::Once && !has_while(run) => pieces.extend(Program::step_by_step(run).0),
                _ => pieces.push(Piece::Graph(self.instantiate(run, 1)?)),
            }
        }
        Ok(Program(pieces))
    }

    /// Launches a graph of a few rounds again and again, which is quicker than a conditional node.
    fn long_loop(&self, count: usize, body: &[Step], replays: Replays) -> Result<Vec<Piece>> {
        if !body.iter().all(|step| self.fits(step)) {
            return Ok(vec![Piece::Times(count, self.program(body, Replays::Often)?)]);
        }
        // A launch costs about as much as making a node, so the square root balances the two.
        let nodes = self.nodes(body);
        let rounds = (count.saturating_mul(nodes).isqrt().min(WORTHWHILE_NODES) / nodes).clamp(1, count);
        let mut pieces =
            vec![Piece::Times(count / rounds, Program(vec![Piece::Graph(self.instantiate(body, rounds)?)]))];
        if !count.is_multiple_of(rounds) {
            pieces.push(Piece::Times(count % rounds, self.program(body, replays)?));
        }
        Ok(pieces)
    }

    /// Submits the steps to a private stream while the driver captures that.
    fn instantiate(&self, steps: &[Step], rounds: usize) -> Result<Executable> {
        fn depth(steps: &[Step]) -> usize {
            let below = |step: &Step| depth(step.body()) + usize::from(matches!(step.action, Action::While { .. }));
            steps.iter().map(below).max().unwrap_or(0)
        }
        // Making a stream can wait for captures to end, so those of the conditional nodes are made first.
        let priority = self.stream.priority();
        let private = |_| self.stream.device().stream_in_role(Role::Capture { priority }, priority);
        let streams = (0..=depth(steps)).map(private).collect::<Result<Vec<_>>>()?;
        Executable::capture(streams[0].gpu_queue(), || self.submit(steps, rounds, &streams))
    }

    /// Has each step follow only those that it depends on. What comes next follows them all.
    fn submit(&self, steps: &[Step], rounds: usize, streams: &[Stream]) -> Result<()> {
        let (queue, mut dependencies, mut ends) =
            (streams[0].gpu_queue(), Dependencies::default(), Vec::<Nodes>::new());
        let follow = |steps: &[usize], ends: &[Nodes]| {
            // SAFETY: the nodes are this capture's.
            unsafe { queue.capture_after(steps.iter().flat_map(|&step| ends[step].iter().copied()).collect()) }
        };
        unrolled(steps, rounds, &mut |step| {
            let uses = flattened(from_ref(step)).flat_map(|step| &step.uses);
            let claims: SmallVec<[_; 8]> = uses.map(|used| self.claim(used)).collect();
            follow(&dependencies.add(&claims), &ends)?;
            match &step.action {
                Action::Work { work, .. } => work(&streams[0]),
                Action::While { flag: Flag { address, setter: Some(setter) }, body } => {
                    let submit_body = || self.submit(body, 1, &streams[1..]);
                    // SAFETY: the record keeps the flag alive, and this step has claimed it.
                    unsafe { queue.capture_while(*setter, *address, streams[1].gpu_queue(), submit_body) }
                }
                _ => unreachable!("only these are given, and fit"),
            }?;
            queue.last_captured().map(|nodes| ends.push(nodes))
        })?;
        follow(&dependencies.last(), &ends)
    }

    fn claim<'a>(&self, used: &'a Use) -> Claim<'a> {
        // A token has no bytes, but stands for something that its users share.
        let region = Some(&used.region).filter(|_| self.buffers[used.buffer].bytes > 0);
        Claim { memory: self.memories[used.buffer], region, writes: used.intent.writes() }
    }
}

/// Visits each step that becomes nodes, as often as it runs.
fn unrolled<'a>(steps: &'a [Step], rounds: usize, visit: &mut dyn FnMut(&'a Step) -> Result<()>) -> Result<()> {
    (0..rounds).flat_map(|_| steps).try_for_each(|step| match &step.action {
        Action::Birth => Ok(()),
        Action::Times { count, body } => unrolled(body, *count, visit),
        Action::Work { .. } | Action::While { .. } => visit(step),
    })
}
