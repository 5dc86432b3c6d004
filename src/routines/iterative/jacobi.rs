//! The preconditioner that divides by a diagonal.

use super::control::report;
use crate::base::error::{ensure, error};
use crate::expression::Term;
use crate::routines::check_field;
use crate::routines::reduce::reduce;
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result, Stream};

/// A checked copy of a diagonal to divide by.
pub fn jacobi_divisors(stream: &Stream, diagonal: &Term) -> Result<RawArray> {
    const WHAT: &str = "Jacobi";
    let (dtype, shape) = (diagonal.dtype()?, diagonal.shape()?);
    check_field(WHAT, dtype)?;
    ensure!(shape.len() == 1, Shape, "{WHAT}: the diagonal, of shape {shape:?}, is not a vector");
    let divisors = diagonal.evaluate(WHAT, stream)?;
    if divisors.layout.is_empty() {
        return Ok(divisors);
    }
    let is_bad = Term::apply(Op::BitNot, [Term::array(&divisors).is_nonzero() & Term::array(&divisors).is_finite()]);
    let [any, first] = [Reduction::Any, Reduction::ArgMax].map(|reduction| reduce(stream, &is_bad, reduction, None));
    let code = Term::array(&any?).keep(Term::array(&first?) + Term::constant(1.0, DType::I64));
    let describe = |code| error!(Numerical, "{WHAT}: element {} of the diagonal is zero, infinite or NaN", code - 1);
    report(WHAT, stream, code, &divisors, describe).map(|()| divisors)
}
