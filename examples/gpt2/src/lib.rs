//! GPT-2 on cuarray.

#[cfg(feature = "checkpoints")]
mod checkpoint;
mod generator;
mod model;

#[cfg(feature = "checkpoints")]
pub use checkpoint::{Checkpoint, DEFAULT_MODEL};
pub use generator::{Generator, Sampling};
pub use model::{Cache, Config, Model};
