//! cuarray's C ABI: thin wrappers over its untyped core. `include/cuarray.h` is generated from these files.
//!
//! The contract of every function is the header's: each pointer is null or valid for what it is named, and a
//! handle is live. The `unsafe` here is all in the helpers that turn pointers into references on that word.

#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, reason = "the contract above covers all")]
#![allow(unsafe_op_in_unsafe_fn, reason = "the contract above covers all")]

#[cfg(feature = "archives")]
mod archives;
mod array;
mod contract;
mod device;
mod exchange;
mod expr;
#[cfg(feature = "fft")]
mod fft;
mod filters;
mod graph;
mod group;
#[cfg(feature = "sparse")]
mod iterative;
mod lazy;
#[cfg(feature = "linalg")]
mod linalg;
#[cfg(feature = "nccl")]
mod nccl;
#[cfg(feature = "nn")]
mod nn;
mod operations;
mod order;
mod patterns;
mod random;
mod selecting;
mod signal;
#[cfg(feature = "sparse")]
mod sparse;
#[cfg(feature = "fft")]
mod spectral;
mod statistics;
mod status;
mod views;
