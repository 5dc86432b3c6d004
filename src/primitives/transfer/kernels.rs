//! The kernel that hands a few bytes to the host.

use super::*;

declare! {
    structs {
        DeliverParams {
            /// Pinned and zeroed. Each word gets four bytes, and above them "has arrived".
            mailbox: *mut VolatileWord,
            from: *const char,
            bytes: i64,
        }
    }
    kernels {
        DELIVER<(), DeliverParams> = Kernels::one("transfer/deliver.cuh", "deliver");
    }
}
