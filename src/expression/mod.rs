//! Expressions: their graph, its cutting into passes over memory, and the cache of plans for calls on them.

mod assign;
mod by_rows;
pub mod cache;
mod digest;
mod distance;
mod epilogue;
mod evaluate;
mod explain;
mod graph;
mod join;
mod lookup;
mod lower;
mod memory_order;
#[cfg_attr(not(feature = "sparse"), allow(dead_code, reason = "only the sparse routines use them all"))]
mod operators;
pub mod product;
mod reduce;
mod schedule;
mod take;
mod term;
mod view;
mod window;

pub use assign::assign;
pub use explain::{Explanation, Pass, explain};
pub use lower::with_job;
pub use schedule::{in_one_pass, without_stages};
pub use take::{IndexedAxis, Origin};
pub use term::Term;
