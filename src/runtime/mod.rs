//! Devices, streams, memory and the ordering between them: what both back ends run on.

mod buffer;
pub mod capture;
mod check;
mod device;
mod event;
pub mod history;
mod pool;
mod raw_array;
mod stream;
mod submit;

pub use buffer::{Buffer, HostLoan};
pub use check::DeviceCheck;
pub use device::Device;
pub use event::{Completion, Event};
pub use pool::{MemoryUsage, Pool, advise_huge_pages};
pub use raw_array::RawArray;
pub use stream::Stream;
pub use submit::{Access, Intent, submitted};
