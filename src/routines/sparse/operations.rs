//! What is computed from a sparse matrix.

use smallvec::SmallVec;

use super::build::{Diagonal, value_for_each};
use super::*;
use crate::base::error::error;
use crate::base::layout::with_length;
use crate::expression::cache::{self, Call};
use crate::primitives::sort::{Direction, Sorted};
use crate::primitives::sparse::SparseProduct;
use crate::primitives::transfer::copy_to_device;
use crate::primitives::{Runner, check_type};
use crate::routines::group::{bincount, reduce_segments};
use crate::routines::order::sort;
use crate::routines::scatter::scatter;
use crate::{Layout, Op};

fn zeros(stream: &Stream, shape: &[usize], dtype: DType) -> Result<RawArray> {
    let zeros = stream.array(shape, dtype)?;
    stream.fill(&zeros, 0.0).map(|()| zeros)
}

impl Csr {
    fn values(&self) -> Term {
        Term::array(&self.values)
    }

    /// The same pattern with a copy of other values.
    pub fn with_values(&self, what: &str, stream: &Stream, values: &Term) -> Result<Csr> {
        let values = value_for_each(what, values, self.pattern.entries())?.evaluate(what, stream)?;
        Ok(Csr { pattern: self.pattern.clone(), values })
    }

    /// A copy on the device of `stream`, which is read on `source`.
    pub fn to_device(&self, stream: &Stream, source: &Stream) -> Result<Csr> {
        check_not_captured("to_device")?;
        let Pattern { shape, offsets, indices, first_rows, popular } = &*self.pattern;
        let popular = popular.as_ref().map(|array| copy_to_device(stream, source, array)).transpose()?;
        let [offsets, indices, first_rows, values] =
            [offsets, indices, first_rows, &self.values].map(|array| copy_to_device(stream, source, array));
        let pattern = Pattern { shape: *shape, offsets: offsets?, indices: indices?, first_rows: first_rows?, popular };
        Ok(Csr { pattern: Arc::new(pattern), values: values? })
    }

    pub fn to_dense(&self, stream: &Stream) -> Result<RawArray> {
        const WHAT: &str = "to_dense";
        let dense = zeros(stream, &self.pattern.shape, self.values.dtype)?;
        let flat = dense.viewed(dense.layout.reshape(&[dense.layout.len()])?);
        scatter(WHAT, stream, &flat, None, &[0], &[self.pattern.keys(WHAT, stream)?], &self.values()).map(|()| dense)
    }

    pub fn transposed(&self, stream: &Stream) -> Result<Csr> {
        const WHAT: &str = "transpose";
        check_not_captured(WHAT)?;
        let (pattern, [rows, columns]) = (&self.pattern, self.pattern.shape);
        // The sort is stable, so the rows of each column still ascend.
        let order = sort(WHAT, stream, &Term::array(&pattern.indices), 0, Sorted::Indices, Direction::Ascending)?;
        let (order, keys) = (Term::array(&order), pattern.columns() * number(rows) + pattern.rows(WHAT, stream)?);
        let (keys, values) = (taken(WHAT, stream, &keys, &order)?, taken(WHAT, stream, &self.values(), &order)?);
        Csr::from_ascending_keys(WHAT, stream, [columns, rows], &Term::array(&keys), values)
    }

    pub fn diagonal(&self, stream: &Stream, offset: isize) -> Result<RawArray> {
        const WHAT: &str = "diagonal";
        let (diagonal, entries) = (Diagonal::new(self.pattern.shape, offset), self.pattern.entries());
        if entries == 0 {
            return zeros(stream, &[diagonal.len], self.values.dtype);
        }
        let keys = stored(WHAT, stream, &self.pattern.keys(WHAT, stream)?)?;
        let wanted = stored(WHAT, stream, &diagonal.keys()?)?;
        let nearest = [places(WHAT, stream, &wanted, &keys, Answer::LeftPlace)?, number(entries - 1)];
        let nearest = stored(WHAT, stream, &Term::apply(Op::Minimum, nearest))?;
        let is_present = Term::array(&taken(WHAT, stream, &keys, &nearest)?).equal(&wanted);
        is_present.keep(Term::array(&taken(WHAT, stream, &self.values(), &nearest)?)).evaluate(WHAT, stream)
    }

    /// Multiplies each entry by the factor at its place. The factors broadcast to the matrix's shape.
    pub fn scaled(&self, stream: &Stream, factors: &Term) -> Result<Csr> {
        const WHAT: &str = "scaled";
        check_type(WHAT, factors.dtype()?, self.values.dtype)?;
        let (given, shape) = (Layout::row_major(factors.shape()?)?, self.pattern.shape);
        let misfit = |_| error!(Shape, "{WHAT}: shape {:?} does not broadcast to {shape:?}", given.shape());
        let spread = given.broadcast(&shape).map_err(misfit)?;
        let of_entries = if given.len() == 1 {
            factors.viewed_if_changed(|layout| layout.reshape(&[]))?
        } else {
            let [down, across] = [0, 1].map(|axis| number(spread.strides()[axis] as usize));
            let positions = self.pattern.rows(WHAT, stream)? * down + self.pattern.columns() * across;
            Term::array(&taken(WHAT, stream, &factors.viewed(|layout| layout.reshape(&[given.len()]))?, &positions)?)
        };
        self.with_values(WHAT, stream, &(self.values() * of_entries))
    }

    pub fn plus(&self, stream: &Stream, other: &Csr) -> Result<Csr> {
        const WHAT: &str = "add";
        check_not_captured(WHAT)?;
        let (shape, other_shape) = (self.pattern.shape, other.pattern.shape);
        ensure!(shape == other_shape, Shape, "{WHAT}: shapes {shape:?} and {other_shape:?} differ");
        check_type(WHAT, other.values.dtype, self.values.dtype)?;
        check_entries(WHAT, self.pattern.entries() + other.pattern.entries())?;
        let keys = Term::join(WHAT, 0, vec![self.pattern.keys(WHAT, stream)?, other.pattern.keys(WHAT, stream)?])?;
        let values = Term::join(WHAT, 0, vec![self.values(), other.values()])?;
        Csr::from_keys(WHAT, stream, shape, &stored(WHAT, stream, &keys)?, &values)
    }

    /// The axis is 0 or 1.
    pub fn sum_axis(&self, stream: &Stream, axis: usize) -> Result<RawArray> {
        let Pattern { shape, offsets, indices, .. } = &*self.pattern;
        match axis {
            0 => bincount(stream, &Term::array(indices), Some(&self.values()), shape[1]),
            _ => reduce_segments("sum_axis", stream, Reduction::Sum, 0, [&self.values(), &Term::array(offsets)]),
        }
    }

    /// The product with a dense vector or matrix.
    pub fn matmul(&self, stream: &Stream, operand: &Term) -> Result<RawArray> {
        const WHAT: &str = "matmul";
        let (Pattern { shape, offsets, indices, first_rows, popular }, given) = (&*self.pattern, operand.shape()?);
        let fits = matches!(*given, [len] | [len, _] if len == shape[1]);
        ensure!(fits, Shape, "{WHAT}: a sparse matrix of shape {shape:?} cannot multiply shape {given:?}");
        check_type(WHAT, operand.dtype()?, self.values.dtype)?;
        let result_shape = with_length(given, 0, shape[0]);
        if self.values.layout.is_empty() || result_shape.contains(&0) {
            return zeros(stream, &result_shape, self.values.dtype);
        }
        let own = [first_rows, offsets, indices, &self.values].map(Term::array);
        let popular = popular.as_ref().map(Term::array);
        let terms: SmallVec<[_; 6]> = own.iter().chain([operand]).chain(&popular).collect();
        cache::make(stream, Call::SparseProduct, &terms, |runner, terms| {
            let arrays = terms.iter().map(|term| term.to_array(WHAT, runner)).collect::<Result<Vec<_>>>()?;
            let [first_rows, offsets, indices, values, operand] = &arrays[..5] else { unreachable!("there are five") };
            let as_matrix = |array: &RawArray| match array.layout.rank() {
                1 => array.layout.insert_axis(1).map(|layout| array.viewed(layout)),
                _ => Ok(array.clone()),
            };
            let (operand, result) = (as_matrix(operand)?, runner.array(&result_shape, values.dtype)?);
            let has_contiguous_rows = operand.shape()[1] == 1 || operand.layout.strides()[1] == 1;
            let operand = &if has_contiguous_rows { operand } else { runner.copied(&operand, operand.dtype)? };
            let (dense, popular) = (&as_matrix(&result)?, arrays.get(5));
            runner
                .apply(&SparseProduct { first_rows, popular, offsets, indices, values, operand, dense })
                .map(|()| result)
        })
    }
}
