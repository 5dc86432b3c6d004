//! Devices, streams, memory and the ordering between them: what both back ends run on.

mod access;
mod buffer;
pub mod capture;
mod check;
mod device;
mod doubt;
mod event;
#[cfg(unix)]
mod fork;
mod history;
mod locked;
mod pool;
mod rack;
mod raw_array;
mod relay;
mod source;
mod stream;
mod submit;

pub use access::{Access, Intent};
pub use buffer::{Buffer, HostLoan};
pub use check::DeviceCheck;
pub use device::Device;
pub use event::{Completion, Event};
pub use pool::{MemoryUsage, Pool};
pub use raw_array::RawArray;
pub use relay::MAX_RELAY_BYTES;
pub use source::advise_huge_pages;
pub use stream::Stream;
