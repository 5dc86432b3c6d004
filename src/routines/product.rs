//! Matrix products, their relatives from BLAS, and correlation.

use super::reduce::reduce;
use crate::base::error::ensure;
use crate::base::layout::{Dims, broadcast_pair};
use crate::expression::cache::{self, Call, Operands};
use crate::expression::{Term, assign};
use crate::primitives::correlate::Correlate;
use crate::primitives::matmul::{Addend, Epilogue, Product};
use crate::primitives::{Runner, check_type, check_writable};
use crate::runtime::RawArray;
use crate::{DType, Op, Precision, Reduction, Result, Scalar};

/// The operands' common type, which must be a number's.
fn number_type(what: &str, [a, b]: [&Term; 2]) -> Result<DType> {
    let dtype = a.dtype()?;
    ensure!(dtype != DType::Bool, DType, "{what} has no meaning for {dtype}");
    check_type(what, b.dtype()?, dtype).map(|()| dtype)
}

/// Two operands as batches of matrices, by NumPy's rule: a vector is a row on the left and a column on the right.
struct Factors {
    a: RawArray,
    b: RawArray,
    /// With the axes that stand for vectors.
    matrix_shape: Dims,
    /// Without them.
    shape: Dims,
}

impl Factors {
    fn new(what: &str, runner: &dyn Runner, terms: [&Term; 2]) -> Result<Factors> {
        number_type(what, terms)?;
        let (left, right) = (terms[0].shape()?, terms[1].shape()?);
        let agree = !left.is_empty() && left.last() == right.get(right.len().saturating_sub(2));
        ensure!(agree, Shape, "{what}: shapes {left:?} and {right:?} do not multiply");
        let (mut a, mut b) = (terms[0].to_array(what, runner)?, terms[1].to_array(what, runner)?);
        for (array, missing) in [(&mut a, 0), (&mut b, 1)] {
            if array.layout.rank() == 1 {
                array.layout = array.layout.insert_axis(missing)?;
            }
        }
        [a.layout, b.layout] = broadcast_pair(what, [&a.layout, &b.layout], 2)?;

        let last = a.layout.rank() - 1;
        let mut matrix_shape = Dims::from_slice(a.shape());
        matrix_shape[last] = b.shape()[last];
        let is_kept = |axis: &usize| !(*axis == last && right.len() == 1 || *axis == last - 1 && left.len() == 1);
        let shape = (0..=last).filter(is_kept).map(|axis| matrix_shape[axis]).collect();
        Ok(Factors { a, b, matrix_shape, shape })
    }

    fn multiply(self, runner: &dyn Runner, c: &RawArray, [alpha, beta]: [Scalar; 2]) -> Result<()> {
        let Factors { a, b, matrix_shape, .. } = self;
        if c.layout.is_empty() || a.layout.is_empty() || alpha.is_zero() {
            let scaled = Term::apply(Op::Mul, [Term::array(c), Term::Scalar(beta)]);
            return assign(
                "gemm",
                runner,
                std::slice::from_ref(c),
                &[if beta.is_zero() { Term::Scalar(beta) } else { scaled }],
            );
        }
        let (mut a, mut b) = (runner.apart_from(a, c)?, runner.apart_from(b, c)?);
        let mut c = c.viewed(c.layout.reshape(&matrix_shape)?);

        // A batch that shares its right factor is one tall product.
        if let [batch @ .., rows, columns] = &matrix_shape[..]
            && !batch.is_empty()
            && b.layout.axes().take(batch.len()).all(|(len, stride)| len == 1 || stride == 0)
            && let height = batch.iter().product::<usize>() * rows
            && let (Ok(tall_a), Ok(tall_c)) =
                (a.layout.reshape(&[height, a.layout.len() / height]), c.layout.reshape(&[height, *columns]))
        {
            (a.layout, c.layout) = (tall_a, tall_c);
            b.layout = batch.iter().try_fold(b.layout, |layout, _| layout.index(0, 0))?;
        }
        let addends = (!beta.is_zero()).then(|| Addend { factor: Some(beta), array: c.clone() }).into_iter().collect();
        let epilogue = Epilogue { alpha: (!alpha.is_one()).then_some(alpha), addends, has_relu: false };
        runner.apply(&Product { a, b, c, epilogue, precision: Precision::current() })
    }
}

pub fn matmul(runner: &dyn Runner, terms: [&Term; 2]) -> Result<RawArray> {
    if matches!((terms[0].shape()?, terms[1].shape()?), ([left], [right]) if left == right) {
        return dot(runner, terms);
    }
    cache::make(runner, Call::Matmul { precision: Precision::current() }, &terms, |runner, terms| {
        let factors = Factors::new("matmul", runner, [terms[0], terms[1]])?;
        let c = runner.array(&factors.shape, factors.a.dtype)?;
        factors.multiply(runner, &c, [1.0, 0.0].map(|factor| Scalar::of(factor, c.dtype))).map(|()| c)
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
        factors.multiply(runner, c, [alpha, beta]).map(|()| None)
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
pub fn outer_factors(what: &str, runner: &dyn Runner, [x, y]: [&Term; 2]) -> Result<[Term; 2]> {
    number_type(what, [x, y])?;
    let (left, right) = (x.shape()?, y.shape()?);
    ensure!(
        left.len() == 1 && right.len() == 1,
        Shape,
        "{what}: shapes {left:?} and {right:?} are not those of vectors"
    );
    let column = x.to_array(what, runner)?;
    Ok([Term::array(&column.viewed(column.layout.insert_axis(1)?)), y.clone()])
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
