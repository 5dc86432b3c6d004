//! Matrix products, their relatives from BLAS, and correlation.

use super::reduce::reduce;
use crate::base::error::ensure;
use crate::expression::Term;
use crate::expression::cache::{self, Call, Operands};
use crate::expression::product::{Factors, number_type};
use crate::primitives::correlate::Correlate;
use crate::primitives::{Runner, check_type, check_writable};
use crate::runtime::RawArray;
use crate::{Op, Precision, Reduction, Result, Scalar};

pub fn matmul(runner: &dyn Runner, terms: [&Term; 2]) -> Result<RawArray> {
    if matches!((terms[0].shape()?, terms[1].shape()?), ([left], [right]) if left == right) {
        return dot(runner, terms);
    }
    cache::make(runner, Call::Matmul { precision: Precision::current() }, &terms, |runner, terms| {
        let factors = Factors::new("matmul", runner, [terms[0], terms[1]])?;
        let c = runner.array(&factors.shape, factors.a.dtype)?;
        factors
            .multiply(runner, &c, [1.0, 0.0].map(|factor| Scalar::of(factor, c.dtype)), Precision::current())
            .map(|()| c)
    })
}

/// `c = alpha a b + beta c`.
pub fn gemm(runner: &dyn Runner, c: &RawArray, [alpha, beta]: [Scalar; 2], [a, b]: [&Term; 2]) -> Result<()> {
    let (precision, beta_is_zero) = (Precision::current(), beta.is_zero());
    let call = Call::Gemm { precision, alpha_is_zero: alpha.is_zero(), alpha_is_one: alpha.is_one(), beta_is_zero };
    let terms = &[a, b, &Term::Scalar(alpha), &Term::Scalar(beta)];
    let operands = Operands { terms, outputs: std::slice::from_ref(c), updates: !beta_is_zero, checks: &[] };
    let routine = |runner: &dyn Runner, terms: &[&Term]| {
        let &[a, b, &Term::Scalar(alpha), &Term::Scalar(beta)] = terms else {
            unreachable!("the cache keeps the terms' kinds")
        };
        check_writable("gemm", c, runner)?;
        [a.dtype()?, alpha.dtype(), beta.dtype()]
            .into_iter()
            .try_for_each(|dtype| check_type("gemm", dtype, c.dtype))?;
        let factors = Factors::new("gemm", runner, [a, b])?;
        let (found, needed) = (&factors.shape[..], c.shape());
        ensure!(found == needed, Shape, "gemm: the product has shape {found:?}, the destination {needed:?}");
        factors.multiply(runner, c, [alpha, beta], precision).map(|()| None)
    };
    cache::run(runner, call, operands, &routine).map(drop)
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
    Ok([x.viewed(|layout| layout.insert_axis(1))?, y.clone()])
}

/// The terms are the image and the filter.
pub fn correlate(runner: &dyn Runner, terms: [&Term; 2], steps: [usize; 2]) -> Result<RawArray> {
    let (dtype, shape, window) = (number_type("correlate", terms)?, terms[0].shape()?, terms[1].shape()?);
    let fits = shape.len() == 2 && window.len() == 2 && window.iter().zip(shape).all(|(&w, &len)| 0 < w && w <= len);
    ensure!(fits, Shape, "correlate: a filter of shape {window:?} does not fit in a matrix of shape {shape:?}");
    ensure!(!steps.contains(&0), Argument, "correlate: a step is zero");
    let steps = [0, 1].map(|axis| steps[axis].min(shape[axis]));
    cache::make(runner, Call::Correlate { steps }, &terms, |runner, terms| {
        let dense = runner.array(&[0, 1].map(|axis| (shape[axis] - window[axis]) / steps[axis] + 1), dtype)?;
        let (image, filter) = (&terms[0].to_array("correlate", runner)?, &terms[1].to_array("correlate", runner)?);
        runner.apply(&Correlate { image, filter, steps, dense: &dense }).map(|()| dense)
    })
}
