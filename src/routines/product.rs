//! Matrix products, and their relatives from BLAS.

use std::slice::from_ref;

use super::reduce::reduce;
use crate::base::error::ensure;
use crate::expression::cache::{self, Call};
use crate::expression::product::number_type;
use crate::expression::{Term, assign};
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{Op, Precision, Reduction, Result, Scalar};

#[inline]
pub fn matmul(runner: &dyn Runner, terms: [&Term; 2]) -> Result<RawArray> {
    let multiply = |runner: &dyn Runner, terms: &[&Term]| {
        Term::product("matmul", terms[0].clone(), terms[1].clone())?.evaluate("matmul", runner)
    };
    // Building the product's node would be a good part of a small call.
    match terms.iter().all(|term| matches!(term.before_widening().unwrap_or(term), Term::Array(_))) {
        true => cache::make(runner, Call::Matmul { precision: Precision::current() }, &terms, multiply),
        false => multiply(runner, &terms),
    }
}

/// `c = alpha a b + beta c`. As in BLAS, what has a factor of zero is not read.
pub fn gemm(runner: &dyn Runner, c: &RawArray, [alpha, beta]: [Scalar; 2], [a, b]: [Term; 2]) -> Result<()> {
    [a.dtype()?, alpha.dtype(), beta.dtype()].into_iter().try_for_each(|dtype| check_type("gemm", dtype, c.dtype))?;
    let alpha = if a.shape()?.last() == Some(&0) { Scalar::of(0.0, c.dtype) } else { alpha };
    let product = Term::product("gemm", a, b)?;
    let (found, needed) = (product.shape()?, c.shape());
    ensure!(found == needed, Shape, "gemm: the product has shape {found:?}, the destination {needed:?}");
    let scaled = |(factor, term): (Scalar, Term)| match factor.is_one() {
        true => term,
        false => Term::apply(Op::Mul, [Term::Scalar(factor), term]),
    };
    let parts = [(alpha, product), (beta, Term::array(c))].into_iter().filter(|part| !part.0.is_zero()).map(scaled);
    let sum = parts.reduce(|product, old| Term::apply(Op::Add, [product, old]));
    assign("gemm", runner, from_ref(c), &[sum.unwrap_or(Term::Scalar(beta))])
}

pub fn dot(runner: &dyn Runner, terms: [&Term; 2]) -> Result<RawArray> {
    let (dtype, left, right) = (number_type("dot", terms)?, terms[0].shape()?, terms[1].shape()?);
    ensure!(
        left.len() == 1 && left == right,
        Shape,
        "dot: shapes {left:?} and {right:?} are not those of equal vectors"
    );
    let products = Term::apply(Op::Mul, terms.map(|term| term.clone().cast(dtype.wide())));
    let total = reduce(runner, &products, Reduction::Sum, None)?;
    if total.dtype == dtype { Ok(total) } else { Term::array(&total).cast(dtype).evaluate("dot", runner) }
}

/// Two vectors, as a column and a row.
pub fn outer_factors(what: &str, [x, y]: [&Term; 2]) -> Result<[Term; 2]> {
    number_type(what, [x, y])?;
    let (left, right) = (x.shape()?, y.shape()?);
    ensure!(
        left.len() == 1 && right.len() == 1,
        Shape,
        "{what}: shapes {left:?} and {right:?} are not those of vectors"
    );
    Ok([x.with_new_axis(1)?, y.clone()])
}
