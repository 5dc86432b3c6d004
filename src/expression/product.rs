//! Matrix products inside expressions.

use smallvec::smallvec;

use super::term::Kind;
use super::{Term, assign};
use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, broadcast_pair, broadcast_shapes};
use crate::primitives::matmul::Product;
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, Op, Precision, Result, Scalar};

impl Term {
    /// The matrix product, as precise as this thread's products are now.
    #[allow(dead_code, reason = "the API does not build it yet")]
    pub(crate) fn product(what: &str, a: Term, b: Term) -> Result<Term> {
        let (dtype, left, right) = (number_type(what, [&a, &b])?, a.shape()?, b.shape()?);
        let misfit = || error!(Shape, "{what}: shapes {left:?} and {right:?} do not multiply");
        let [(left_batch, left_matrix), (right_batch, right_matrix)] =
            [left, right].map(|shape| shape.split_at(shape.len().saturating_sub(2)));
        let agree = !left.is_empty() && left_matrix.last() == right_matrix.first();
        let mut shape = broadcast_shapes(left_batch, right_batch).filter(|_| agree).ok_or_else(misfit)?;
        shape.extend(left_matrix[..left_matrix.len() - 1].iter().chain(&right_matrix[1..]).copied());
        Ok(Term::node(Kind::Product(Precision::current()), smallvec![a, b], shape, dtype))
    }
}

/// A new array of a product's values.
pub(super) fn multiply(what: &str, runner: &dyn Runner, operands: &[Term], precision: Precision) -> Result<RawArray> {
    let factors = Factors::new(what, runner, [&operands[0], &operands[1]])?;
    let c = runner.array(&factors.shape, factors.a.dtype)?;
    factors.multiply(runner, &c, [1.0, 0.0].map(|factor| Scalar::of(factor, c.dtype)), precision).map(|()| c)
}

/// The operands' common type, which must be a number's.
pub fn number_type(what: &str, [a, b]: [&Term; 2]) -> Result<DType> {
    let dtype = a.dtype()?;
    ensure!(dtype != DType::Bool, DType, "{what} has no meaning for {dtype}");
    check_type(what, b.dtype()?, dtype).map(|()| dtype)
}

/// Two operands as batches of matrices, by NumPy's rule: a vector is a row on the left and a column on the right.
pub struct Factors {
    pub a: RawArray,
    b: RawArray,
    /// With the axes that stand for vectors.
    matrix_shape: Dims,
    /// Without them.
    pub shape: Dims,
}

impl Factors {
    pub fn new(what: &str, runner: &dyn Runner, terms: [&Term; 2]) -> Result<Factors> {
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

    pub fn multiply(
        self,
        runner: &dyn Runner,
        c: &RawArray,
        [alpha, beta]: [Scalar; 2],
        precision: Precision,
    ) -> Result<()> {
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
        runner.apply(&Product { alpha, a, b, beta, c, precision })
    }
}
