//! Making arrays.

use std::hash::Hash;

use super::{Admits, Array, CuMatrix, CuScalar, CuVector, DynTensor, R0, Rank, Shape, Storage};
use crate::base::element::as_bytes;
use crate::base::error::{ensure, error};
use crate::base::scalar::{round_down, shortest_decimal};
use crate::expression::{Term, assign};
use crate::primitives::sequence::Sequence;
use crate::primitives::{Runner, transfer};
use crate::runtime::{Buffer, RawArray, capture};
use crate::{Complex, DType, DynExpr, Element, Inexact, Layout, Math, Number, Op, Ordered, Result, Scalar, Stream};

impl DynTensor {
    /// An array with every element equal to `value`, and of its type.
    pub fn filled(stream: &Stream, shape: &[usize], value: Scalar) -> Result<DynTensor> {
        let array = RawArray::new(stream, shape, value.dtype())?;
        assign("full", stream, std::slice::from_ref(&array), &[Term::Scalar(value)])?;
        Ok(Array::from_raw(array, stream))
    }

    /// An array from its elements' bytes, in row-major order and the machine's byte order.
    pub fn from_bytes(stream: &Stream, shape: &[usize], dtype: DType, bytes: &[u8]) -> Result<DynTensor> {
        transfer::check_host_size("from_shape", &Layout::row_major(shape)?, dtype, bytes.len())?;
        let array = RawArray::new(stream, shape, dtype)?;
        transfer::upload(stream, &array, bytes)?;
        Ok(Array::from_raw(array, stream))
    }

    /// The vector of `count` values `start + i * step`, computed in the widest type of `dtype`'s kind.
    pub fn sequence(stream: &Stream, dtype: DType, start: Scalar, step: Scalar, count: usize) -> Result<DynTensor> {
        ensure!(dtype != DType::Bool, DType, "there is no sequence of {dtype}");
        let (array, work) = (RawArray::new(stream, &[count], dtype)?, dtype.widest());
        let (start, step) = (start.cast(work), step.cast(work));
        capture::note(|digest| (start.bytes(), step.bytes()).hash(digest));
        stream.write_dense(&array, &mut |dense| stream.apply(&Sequence { start, step, dense }))?;
        Ok(Array::from_raw(array, stream))
    }
}

impl<T: Element, R: Rank> Array<T, R> {
    /// An array with every element equal to `value`.
    ///
    /// # Errors
    /// The shape has another rank than the type, more than 16 axes or too many elements; or there is no memory.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let m = CuMatrix::full(&stream, [1, 2], 7)?;
    /// assert_eq!((&m + CuMatrix::ones(&stream, m.shape())?).to_vec()?, [8, 8]);
    /// assert!(CuVector::<i32>::zeros(&stream, m.shape()).is_err());
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn full<Sh: Shape>(stream: &Stream, shape: Sh, value: T) -> Result<Self>
    where
        R: Admits<Sh::Rank>,
    {
        R::check("full", shape.lengths())?;
        DynTensor::filled(stream, shape.lengths(), value.into()).map(Array::retag)
    }

    /// [`full`](Self::full) of zeros.
    pub fn zeros<Sh: Shape>(stream: &Stream, shape: Sh) -> Result<Self>
    where
        R: Admits<Sh::Rank>,
    {
        R::check("zeros", shape.lengths())?;
        Self::full(stream, shape, T::default())
    }

    /// [`full`](Self::full) of ones.
    pub fn ones<Sh: Shape>(stream: &Stream, shape: Sh) -> Result<Self>
    where
        R: Admits<Sh::Rank>,
    {
        R::check("ones", shape.lengths())?;
        Self::full(stream, shape, T::from_f64(1.0))
    }

    /// An array that is allocated but not written.
    ///
    /// # Safety
    /// Each element must be written before it is read: until then it holds whatever the memory last held.
    #[doc(alias("empty", "empty_like"))]
    pub unsafe fn uninit<Sh: Shape>(stream: &Stream, shape: Sh) -> Result<Self>
    where
        R: Admits<Sh::Rank>,
    {
        R::check("uninit", shape.lengths())?;
        Ok(Array::from_raw(RawArray::new(stream, shape.lengths(), T::DTYPE)?, stream))
    }

    /// An array from its elements in row-major order.
    ///
    /// # Errors
    /// The shape has another size than the slice, or one of [`full`](Self::full)'s.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let rows = CuMatrix::from_shape(&stream, [2, 2], &[1, 2, 3, 4])?;
    /// assert!(rows.equals(CuMatrix::from_nested(&stream, &[[1, 2], [3, 4]])?)?);
    /// assert!(rows.equals(CuMatrix::from_column_major(&stream, [2, 2], &[1, 3, 2, 4])?)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "array")]
    pub fn from_shape<Sh: Shape>(stream: &Stream, shape: Sh, values: &[T]) -> Result<Self>
    where
        R: Admits<Sh::Rank>,
    {
        R::check("from_shape", shape.lengths())?;
        DynTensor::from_bytes(stream, shape.lengths(), T::DTYPE, as_bytes(values)).map(Array::retag)
    }

    /// [`from_shape`](Self::from_shape) in column-major order, which the array keeps. `t().to_vec()` gives that order
    /// back.
    #[doc(alias = "asfortranarray")]
    pub fn from_column_major<Sh: Shape>(stream: &Stream, shape: Sh, values: &[T]) -> Result<Self>
    where
        R: Admits<Sh::Rank>,
    {
        R::check("from_column_major", shape.lengths())?;
        let layout = Layout::column_major(shape.lengths())?;
        transfer::check_host_size("from_column_major", &layout, T::DTYPE, size_of_val(values))?;
        Ok(DynTensor::from_bytes(stream, layout.t().shape(), T::DTYPE, as_bytes(values))?.into_t().retag())
    }

    /// [`from_shape`](Self::from_shape) for nested Rust arrays, such as `&[[1, 2], [3, 4]]`.
    #[doc(alias = "array")]
    pub fn from_nested<N: Nested<Element = T>>(stream: &Stream, values: &N) -> Result<Self>
    where
        R: Admits<N::Rank>,
    {
        R::check("from_nested", &N::shape())?;
        // SAFETY: nested arrays of elements have no padding.
        let bytes = unsafe { std::slice::from_raw_parts(std::ptr::from_ref(values).cast(), size_of::<N>()) };
        DynTensor::from_bytes(stream, &N::shape(), T::DTYPE, bytes).map(Array::retag)
    }
}

impl<T: Element> CuScalar<T> {
    /// One value on the device.
    pub fn new(stream: &Stream, value: T) -> Result<Self> {
        Self::full(stream, [], value)
    }
}

impl<T: Element> CuVector<T> {
    /// [`from_shape`](Self::from_shape) for a vector.
    #[doc(alias = "array")]
    pub fn from_slice(stream: &Stream, values: &[T]) -> Result<Self> {
        Self::from_shape(stream, values.len(), values)
    }

    /// The same from a `Vec`, whose memory the CPU takes over without a copy. Its [`Pool`](crate::Pool) does not count that.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let values = vec![1.0f32; 6];
    /// let address = values.as_ptr();
    /// let m = CuVector::from_vec(&Device::cpu().stream(), values)?.into_reshape([2, -1])?;
    /// assert_eq!(m.as_ptr(), address.cast());
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("asarray", "from_shape_vec"))]
    pub fn from_vec(stream: &Stream, mut values: Vec<T>) -> Result<Self> {
        // A graph writes the values anew on each replay, so it needs a copy of its own.
        if stream.device().is_gpu() || capture::is_active() {
            return Self::from_slice(stream, &values);
        }
        let layout = Layout::row_major(&[values.len()])?;
        let memory = (values.as_mut_ptr() as usize, size_of_val(&values[..]));
        // SAFETY: only the deleter holds the memory, and nothing else refers to it.
        let buffer = unsafe { Buffer::foreign(stream.device(), memory, false, Some(Box::new(move || drop(values)))) };
        Ok(Array::from_raw(RawArray { buffer, layout, dtype: T::DTYPE }, stream))
    }

    /// `start`, `start + step` and so on, up to but not including `end`, even after rounding.
    ///
    /// # Errors
    /// The step is zero, or an argument is not finite.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// assert_eq!(CuVector::arange(&Device::best().stream(), 7, 0, -3)?.to_vec()?, [7, 4, 1]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn arange(stream: &Stream, start: T, end: T, step: T) -> Result<Self>
    where
        T: Number + Ordered,
    {
        let no_range = || error!(Argument, "arange: there is no range from {start} to {end} in steps of {step}");
        if T::DTYPE.is_integer() {
            let exact = |x: T| if T::DTYPE.is_signed() { x.cast::<i64>().into() } else { i128::from(x.cast::<u64>()) };
            let (span, stride) = (exact(end) - exact(start), exact(step));
            let count = (span + stride - stride.signum()).checked_div(stride).ok_or_else(no_range)?.max(0) as usize;
            return DynTensor::sequence(stream, T::DTYPE, start.into(), step.into(), count).map(Array::retag);
        }
        let [start, end, step] = [start, end, step].map(T::cast::<f64>);
        let count = count_steps::<T>(start, end, step).ok_or_else(no_range)?;
        let mut values = Self::inexact_sequence(stream, start.into(), step.into(), count)?;
        // Steps that are finer than the type may round to the end.
        if count > 1 && reaches::<T>(nth(start, step, (count - 1) as f64), end, step) {
            let sign = step.signum();
            let last = T::from_f64(sign * round_down::<T>((sign * end).next_down()).cast::<f64>());
            if step > 0.0 { values.update(|x| x.minimum(last)) } else { values.update(|x| x.maximum(last)) }?;
        }
        Ok(values)
    }

    /// A sequence whose values may be in range although the distance between them is not.
    fn inexact_sequence(stream: &Stream, start: Complex<f64>, step: Complex<f64>, count: usize) -> Result<Self> {
        let sequence =
            |scale: f64| DynTensor::sequence(stream, T::DTYPE, (start / scale).into(), (step / scale).into(), count);
        if (step * count.saturating_sub(1) as f64).is_finite() {
            return sequence(1.0).map(Array::retag);
        }
        let halves = sequence(2.0)?;
        DynExpr::apply(Op::Add, [(&halves).into(), (&halves).into()]).eval().map(Array::retag)
    }

    /// `count` evenly spaced values: `start + i * (end - start) / (count - 1)`. The last is exactly `end`.
    ///
    /// # Errors
    /// An end is not finite.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// assert_eq!(CuVector::linspace(&Device::best().stream(), 0.0, 1.0, 3)?.to_vec()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn linspace(stream: &Stream, start: T, end: T, count: usize) -> Result<Self>
    where
        T: Inexact,
    {
        let mut values = Self::in_equal_steps("linspace", stream, [start, end], count.saturating_sub(1), count)?;
        if count > 1 {
            values.set([count - 1], end)?;
        }
        Ok(values)
    }

    /// The first `count` values of the sequence that goes from one of `ends` to the other in `steps`.
    pub(super) fn in_equal_steps(
        what: &str,
        stream: &Stream,
        ends: [T; 2],
        steps: usize,
        count: usize,
    ) -> Result<Self> {
        let ([first, last], steps) = (ends.map(T::cast::<Complex<f64>>), steps.max(1) as f64);
        let step = if (last - first).is_finite() { (last - first) / steps } else { last / steps - first / steps };
        ensure!(step.is_finite(), Argument, "{what}: there is no finite step from {} to {}", ends[0], ends[1]);
        Self::inexact_sequence(stream, first, step, count)
    }
}

/// Value `n` of a sequence, as [`CuVector::inexact_sequence`] computes it.
fn nth(start: f64, step: f64, n: f64) -> f64 {
    if (step * n).is_finite() { start + step * n } else { (start / 2.0 + step / 2.0 * n) * 2.0 }
}

/// Whether a value, rounded to `T`, is at or past the end of a range that goes the way of `step`.
fn reaches<T: Element>(value: f64, end: f64, step: f64) -> bool {
    T::from_f64(value).cast::<f64>() * step.signum() >= end * step.signum()
}

/// The length of a range of floats, if it has one.
fn count_steps<T: Element>(start: f64, end: f64, step: f64) -> Option<usize> {
    let steps = if (end - start).is_finite() { (end - start) / step } else { end / step - start / step };
    if !steps.is_finite() || !step.is_finite() {
        return None;
    }
    if reaches::<T>(start, end, step) {
        return Some(0);
    }
    // A sliver of a step is often only the rounding of decimal arguments, as from 0 to 1 by 0.01. It adds no value if
    // that would be the end, for the arguments as they are or as they were written.
    let whole = steps.floor();
    let as_written = |x| shortest_decimal(x, T::DTYPE);
    let is_end = |start: f64, step: f64| reaches::<T>(nth(start, step, whole), end, step);
    let is_whole =
        steps == whole || (steps - whole < 0.5 && (is_end(start, step) || is_end(as_written(start), as_written(step))));
    Some((if is_whole { whole } else { whole + 1.0 } as usize).max(1))
}

impl<T: Element> CuMatrix<T> {
    /// The identity matrix of a size. The errors are [`full`](Self::full)'s.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let v = CuVector::from_slice(&Device::best().stream(), &[1, 1])?;
    /// assert!(CuMatrix::eye(v.stream(), 2)?.equals(CuMatrix::diagflat(&v)?)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "identity")]
    pub fn eye(stream: &Stream, size: usize) -> Result<Self> {
        Self::rectangular_eye(stream, [size, size], 0)
    }

    /// The square matrix that has an array's elements, in row-major order, on its diagonal, and zeros elsewhere.
    #[doc(alias = "diag")]
    pub fn diagflat<R: Rank, S: Storage>(values: &Array<T, R, S>) -> Result<Self> {
        let mut matrix = Self::zeros(values.stream(), [values.len(); 2])?;
        matrix.diagonal_mut(0)?.into_reshape(values.shape())?.assign(values)?;
        Ok(matrix)
    }
}

mod sealed {
    pub trait Sealed {}
    impl<T: crate::Element> Sealed for T {}
    impl<N: Sealed, const LEN: usize> Sealed for [N; LEN] {}
}

/// An element, or Rust arrays of elements nested to any depth.
pub trait Nested: sealed::Sealed {
    /// The innermost type.
    type Element;
    /// The depth.
    type Rank: Rank;

    /// The length at each depth.
    fn shape() -> Vec<usize>;
}

impl<T: Element> Nested for T {
    type Element = T;
    type Rank = R0;

    fn shape() -> Vec<usize> {
        Vec::new()
    }
}

impl<N: Nested, const LEN: usize> Nested for [N; LEN] {
    type Element = N::Element;
    type Rank = <N::Rank as Rank>::Higher;

    fn shape() -> Vec<usize> {
        [vec![LEN], N::shape()].concat()
    }
}
