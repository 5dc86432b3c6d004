//! Handles of the optional libraries, and bounded caches of them.

use std::hash::Hash;
use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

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
            Some(context) => drop((context.synchronize(), context.alone(destroy))),
            None => drop(destroy()),
        }
    }
}

/// The values that were used last. Work and graphs that hold one keep it after it is evicted.
pub struct Plans<K, V> {
    capacity: NonZero<usize>,
    cache: Mutex<Option<LruCache<K, Arc<V>>>>,
}

impl<K: Hash + Eq + Clone, V> Plans<K, V> {
    pub const fn new(capacity: usize) -> Self {
        Plans { capacity: NonZero::new(capacity).expect("room for a plan"), cache: Mutex::new(None) }
    }

    /// Making and destroying can be slow, so neither holds the lock.
    pub fn get(&self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        if let Some(known) = self.cache.lock().as_mut().and_then(|cache| cache.get(key)) {
            return Ok(known.clone());
        }
        let made = Arc::new(make()?);
        let _evicted =
            self.cache.lock().get_or_insert_with(|| LruCache::new(self.capacity)).push(key.clone(), made.clone());
        Ok(made)
    }
}
