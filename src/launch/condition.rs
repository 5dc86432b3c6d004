//! The kernel through which a flag decides whether a graph's loop goes on.

use std::sync::LazyLock;

use super::kernel::{Kernel, Limits};
use super::load;
use crate::driver::{Context, Function};
use crate::{ErrorKind, Result};

/// The first driver whose conditional nodes may be nested and captured into.
const CONDITIONAL_NODES: i32 = 12040;

/// NVRTC compiles it, as an older driver would refuse a module that calls the function.
static KERNEL: LazyLock<Kernel> = LazyLock::new(|| Kernel {
    name: "cuarray_set_condition".into(),
    limits: Limits { threads: 1, takes_all_shared_memory: false, is_hopper_only: false },
    body: Default::default(),
    source: Some(include_str!("../../cuda/repeat/condition.cu").into()),
});

/// `None` where the host must read the flag.
pub fn setter(context: &'static Context) -> Result<Option<Function>> {
    if context.specs.driver_version < CONDITIONAL_NODES {
        return Ok(None);
    }
    match load::function(context, &KERNEL) {
        Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Compile) => Ok(None),
        outcome => outcome.map(Some),
    }
}
