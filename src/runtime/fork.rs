//! Lets a forked child use the CPU. It has only the thread that forked, so no other may hold a pool's lock then.

use std::cell::Cell;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering;

use super::Device;
use super::rack::Rack;

thread_local! {
    static HELD: Cell<Option<[MutexGuard<'static, Rack>; 2]>> = const { Cell::new(None) };
}

extern "C" fn before() {
    HELD.set(Some([Device::cpu().pool(), Device::cpu().pinned_pool()].map(|pool| pool.rack(0))));
}

extern "C" fn after() {
    HELD.take();
}

extern "C" fn in_child() {
    after();
    super::locked::IS_FORKED.store(true, Ordering::Relaxed);
}

pub fn prepare() {
    // SAFETY: the handlers have no preconditions.
    unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) };
}
