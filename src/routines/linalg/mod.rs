//! Dense linear algebra.

pub mod eigen;
pub mod factors;
pub mod functions;
mod problem;
mod steps;
pub mod tridiagonal;

pub use problem::Problem;
