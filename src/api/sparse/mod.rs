//! Sparse matrices, Matrix Market files, and iterative solvers.
//!
//! ```
//! use cuarray::prelude::*;
//! use cuarray::sparse::{CsrMatrix, Solver};
//!
//! let stream = Device::best().stream();
//! let a = CsrMatrix::from_diagonals(&stream, [3, 3], [(-1, -1.0f64), (0, 2.0), (1, -1.0)])?;
//! let b = a.matmul(CuVector::from_slice(&stream, &[1.0, 2.0, 3.0])?)?;
//! assert_eq!(b.to_vec()?, [0.0, 0.0, 4.0]);
//!
//! let (x, convergence) = Solver::cg().solve(&a, &b)?;
//! assert!((x.get([2])? - 3.0).abs() < 1e-9 && convergence.steps.item()? == 3);
//! # Ok::<(), cuarray::Error>(())
//! ```
//!
//! Needs the feature `sparse`.

mod csr;
mod matrix_market;
mod operator;
mod solver;

pub use csr::CsrMatrix;
pub use matrix_market::MatrixMarket;
pub use operator::{Jacobi, Operator};
pub use solver::{Convergence, Solver};
