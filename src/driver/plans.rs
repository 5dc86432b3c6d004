//! Handles of NVIDIA's libraries, and bounded caches of them.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::Context;
use crate::Result;

/// A handle that is destroyed when it is dropped.
pub struct Owned<H: Copy> {
    pub raw: H,
    destroy: unsafe fn(H) -> u32,
    /// For one that running kernels may use.
    context: Option<&'static Context>,
}

// SAFETY: the libraries' handles are not tied to a thread, and their owners lock those that calls change.
unsafe impl<H: Copy> Send for Owned<H> {}
// SAFETY: as above.
unsafe impl<H: Copy> Sync for Owned<H> {}

impl<H: Copy + Default> Owned<H> {
    /// # Safety
    /// `destroy` must take the handle, which no running kernel uses.
    pub unsafe fn of(raw: H, destroy: unsafe fn(H) -> u32) -> Self {
        Owned { raw, destroy, context: None }
    }

    /// From now on, dropping it first waits for the card.
    pub fn outlive_kernels(&mut self, context: &'static Context) {
        self.context = Some(context);
    }

    /// Fails with `create`'s status. With a context, both calls run while nothing is being captured.
    ///
    /// # Safety
    /// `create` must write a handle, when it returns zero, that `destroy` takes.
    pub unsafe fn new(
        context: Option<&'static Context>,
        create: unsafe fn(*mut H) -> u32,
        destroy: unsafe fn(H) -> u32,
    ) -> Result<Self, u32> {
        let mut raw = H::default();
        // SAFETY: the caller's.
        let mut create = || unsafe { create(&mut raw) };
        match if let Some(context) = context { context.alone(create) } else { create() } {
            0 => Ok(Owned { raw, destroy, context }),
            status => Err(status),
        }
    }
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and none of its kernels is running.
        let destroy = || unsafe { (self.destroy)(self.raw) };
        match self.context {
            Some(context) => drop(context.drained(|| (context.synchronize(), context.alone(destroy)))),
            None => drop(destroy()),
        }
    }
}

/// A plan's tables grow with its elements, so it takes a slot for each this many, up to a large plan's slots.
const ELEMENTS_IN_A_SLOT: usize = 8192;
const SLOTS_OF_A_LARGE_PLAN: usize = 32;

struct Entry<V> {
    plan: Arc<V>,
    slots: usize,
}

/// A bounded cache. Work and graphs that hold a plan keep it after it is evicted.
pub struct Plans<K, V> {
    slots: usize,
    entries: Mutex<HashMap<K, Entry<V>, FxBuildHasher>>,
}

impl<K: Hash + Eq + Clone, V> Plans<K, V> {
    /// With room for this many large plans, or many more small ones.
    pub const fn new(large_plans: usize) -> Self {
        Plans { slots: large_plans * SLOTS_OF_A_LARGE_PLAN, entries: Mutex::new(HashMap::with_hasher(FxBuildHasher)) }
    }

    /// Making and destroying can be slow, so neither holds the lock.
    pub fn get(&self, key: &K, elements: usize, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        if let Some(known) = self.entries.lock().get(key) {
            return Ok(known.plan.clone());
        }
        let (plan, slots) = (Arc::new(make()?), (elements / ELEMENTS_IN_A_SLOT).clamp(1, SLOTS_OF_A_LARGE_PLAN));
        let mut evicted = Vec::new();
        let mut entries = self.entries.lock();
        while entries.values().map(|entry| entry.slots).sum::<usize>() + slots > self.slots {
            // At random: evicting the oldest would miss every time on a cycle of one plan too many.
            let victim = entries.keys().nth(RandomState::new().hash_one(key) as usize % entries.len()).cloned();
            evicted.push(victim.and_then(|victim| entries.remove(&victim)));
        }
        evicted.push(entries.insert(key.clone(), Entry { plan: plan.clone(), slots }));
        Ok(plan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of misses when `count` plans are used in a cycle, and how many the cache then holds.
    fn cycle(count: usize, elements: usize) -> (f64, usize) {
        let (plans, mut misses) = (Plans::new(64), 0.0);
        for key in (0..count).cycle().take(50 * count) {
            let make = || {
                misses += 1.0;
                Ok(())
            };
            plans.get(&key, elements, make).unwrap();
        }
        (misses / (50 * count) as f64, plans.entries.lock().len())
    }

    #[test]
    fn a_cycle_of_plans_mostly_hits() {
        assert_eq!(cycle(1000, 4096), (0.02, 1000));
        let (misses, held) = cycle(65, 1 << 24);
        assert!(misses < 0.2 && held == 64, "{misses} {held}");
    }
}
