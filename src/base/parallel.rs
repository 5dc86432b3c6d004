//! Spreading host work over the cores.
//!
//! The callers hold locks on arrays. A rayon worker that waits runs other tasks meanwhile, which could
//! ask for the same locks; so the pool is private, and a caller inside another pool works alone.

use std::ops::Range;
use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The elements of simple work that repay waking another thread.
pub const GRAIN: usize = 1 << 15;

fn pool() -> Option<&'static ThreadPool> {
    static POOL: LazyLock<Option<(u32, ThreadPool)>> = LazyLock::new(|| {
        Some((std::process::id(), ThreadPoolBuilder::new().thread_name(|i| format!("cuarray-{i}")).build().ok()?))
    });
    let (process, pool) = POOL.as_ref()?;
    // A forked child has none of the pool's threads, so it works alone.
    let may_enter = || rayon::current_thread_index().is_none() && *process == std::process::id();
    (pool.current_thread_index().is_some() || may_enter()).then_some(pool)
}

pub fn threads() -> usize {
    pool().map_or(1, ThreadPool::current_num_threads)
}

pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    match pool() {
        Some(pool) => pool.join(a, b),
        None => (a(), b()),
    }
}

/// Covers `0..count` with ranges, where each item costs as much as `cost` simple elements.
pub fn for_each_range(count: usize, cost: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    fn halve(range: Range<usize>, enough: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        if range.len() < 2 * enough {
            return work(range);
        }
        let middle = range.start + range.len() / 2;
        join(|| halve(range.start..middle, enough, work), || halve(middle..range.end, enough, work));
    }
    let enough = GRAIN.div_ceil(cost.max(1));
    if count < 2 * enough { work(0..count) } else { halve(0..count, enough.max(count / (8 * threads())), work) }
}
