//! Expressions: their graph, its lowering to elementwise jobs, and the cache of plans for calls on them.

mod assign;
pub mod cache;
mod lower;
mod reduce;
mod term;

pub use assign::{assign, in_one_pass};
pub use term::Term;
