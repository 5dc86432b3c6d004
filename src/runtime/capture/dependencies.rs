//! Which earlier steps of a graph each one must follow, from the memory that they use.
//!
//! The steps are dealt to a few *chains*, each of which runs in order. So how far each chain is known to have come
//! tells all that a step follows, and no edge is made that others imply.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use crate::base::layout::{Lattice, Region};

/// The most steps that run side by side. The driver has about as many hardware queues.
const CHAINS: usize = 8;
/// The latest claims on one piece of memory keep their regions. Older ones count for all of it, which bounds the work.
const RECENT_CLAIMS: usize = 16;

/// What a step does to some memory.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// Claims can overlap only if they agree in this.
    pub memory: usize,
    /// `None` for all of it.
    pub region: Option<&'a Region>,
    pub writes: bool,
}

impl Claim<'_> {
    fn conflicts_with(&self, other: &Claim) -> bool {
        let overlap = |(ours, theirs): (&Region, &Region)| ours.may_overlap(theirs) && theirs.may_overlap(ours);
        (self.writes || other.writes) && self.region.zip(other.region).is_none_or(overlap)
    }
}

/// For each chain, the latest of some steps that is on it.
type Frontier = [Option<usize>; CHAINS];

#[derive(Default)]
struct Claims<'a> {
    /// Each with its step.
    recent: ArrayVec<(usize, Claim<'a>), RECENT_CLAIMS>,
    older_reads: Frontier,
    older_writes: Frontier,
}

struct Node {
    chain: usize,
    /// Of the steps that it follows, and itself.
    reached: Frontier,
}

#[derive(Default)]
pub struct Dependencies<'a> {
    claims: FxHashMap<usize, Claims<'a>>,
    nodes: Vec<Node>,
    tails: Frontier,
}

fn merge(into: &mut Frontier, other: &Frontier) {
    into.iter_mut().zip(other).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
}

impl<'a> Dependencies<'a> {
    /// Adds the next step, and returns the numbers of those that it must directly follow.
    pub fn add(&mut self, claims: &[Claim<'a>]) -> ArrayVec<usize, CHAINS> {
        let mut needed = self.conflicts(claims);
        let mut reached = Frontier::default();
        needed.iter().flatten().for_each(|&step| merge(&mut reached, &self.nodes[step].reached));

        // The latest tail that the step follows anyway costs nothing. Failing that, the oldest costs least.
        let followed = (0..CHAINS).filter(|&chain| reached[chain] == self.tails[chain]);
        let oldest = || (0..CHAINS).min_by_key(|&chain| self.tails[chain]);
        let chain = followed.max_by_key(|&chain| self.tails[chain]).or_else(oldest).expect("there are chains");
        needed[chain] = self.tails[chain];
        needed[chain].inspect(|&tail| merge(&mut reached, &self.nodes[tail].reached));

        let step = self.nodes.len();
        (reached[chain], self.tails[chain]) = (Some(step), Some(step));
        self.nodes.push(Node { chain, reached });
        claims.iter().for_each(|&claim| self.note(step, claim));
        self.without_implied(&needed)
    }

    /// The steps that no other follows.
    pub fn last(&self) -> ArrayVec<usize, CHAINS> {
        self.without_implied(&self.tails)
    }

    fn conflicts(&self, claims: &[Claim]) -> Frontier {
        let mut needed = Frontier::default();
        for claim in claims {
            let Some(Claims { recent, older_reads, older_writes }) = self.claims.get(&claim.memory) else { continue };
            merge(&mut needed, older_writes);
            if claim.writes {
                merge(&mut needed, older_reads);
            }
            for &(step, _) in recent.iter().filter(|(_, earlier)| claim.conflicts_with(earlier)) {
                let latest = &mut needed[self.nodes[step].chain];
                *latest = Some(step).max(*latest);
            }
        }
        needed
    }

    fn note(&mut self, step: usize, claim: Claim<'a>) {
        let Claims { recent, older_reads, older_writes } = self.claims.entry(claim.memory).or_default();
        if recent.is_full() {
            let (oldest, Claim { writes, .. }) = recent.remove(0);
            let older = if writes { older_writes } else { older_reads };
            older[self.nodes[oldest].chain] = Some(oldest);
        }
        recent.push((step, claim));
    }

    fn without_implied(&self, steps: &Frontier) -> ArrayVec<usize, CHAINS> {
        let all = || steps.iter().flatten().copied();
        let follows = |later: usize, step: usize| self.nodes[later].reached[self.nodes[step].chain] >= Some(step);
        all().filter(|&step| !all().any(|other| other != step && follows(other, step))).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn conflicting_steps_are_ordered_by_edges_that_no_others_imply() {
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        let regions: Vec<_> = (0..40).map(|start| Region::dense(start, 1 + start % 3)).collect();
        for round in 0..60 {
            let (memories, write_share) = (1 + round % 12, [0.05, 0.3, 0.8][round % 3]);
            let (mut dependencies, mut steps) = (Dependencies::default(), Vec::<Vec<Claim>>::new());
            let mut ancestors: Vec<BTreeSet<usize>> = Vec::new();
            for _ in 0..120 {
                let count = rng.random_range(0..4);
                let claim = |_| Claim {
                    memory: rng.random_range(0..memories),
                    region: regions.get(rng.random_range(0..regions.len() + 2)),
                    writes: rng.random_bool(write_share),
                };
                let claims: Vec<_> = (0..count).map(claim).collect();
                let edges = dependencies.add(&claims);
                let mut all: BTreeSet<_> = edges.iter().flat_map(|&edge| ancestors[edge].clone()).collect();
                assert!(edges.iter().all(|&edge| all.insert(edge)));
                for (number, earlier) in steps.iter().enumerate() {
                    let conflicts = |a: &Claim| earlier.iter().any(|b| a.memory == b.memory && a.conflicts_with(b));
                    assert!(all.contains(&number) || !claims.iter().any(conflicts));
                }
                steps.push(claims);
                ancestors.push(all);
            }
            let ended = dependencies.last().into_iter().flat_map(|last| ancestors[last].iter().copied().chain([last]));
            assert_eq!(ended.collect::<BTreeSet<_>>().len(), steps.len());
        }
    }

    #[test]
    fn readers_and_writers_of_separate_parts_run_side_by_side() {
        let (halves, mut dependencies) = ([Region::dense(0, 8), Region::dense(8, 8)], Dependencies::default());
        let whole = |writes| Claim { memory: 0, region: None, writes };
        let half = |half: usize| Claim { memory: 1, region: Some(&halves[half]), writes: true };
        let mut add = |claims: Vec<_>| BTreeSet::from_iter(dependencies.add(&claims));
        assert_eq!(add(vec![whole(true)]), [].into());
        assert_eq!(add(vec![whole(false), half(0)]), [0].into());
        assert_eq!(add(vec![whole(false), half(1)]), [0].into());
        assert_eq!(add(vec![whole(true)]), [1, 2].into());
    }
}
