//! Borders, repetitions, triangles, grids, differences and spaced sequences.

use std::ffi::c_void;

use cuarray::{Border, Complex, CuMatrix, CuVector, DType, DynExpr, DynTensor, GridOrder, Inexact, Result, Scalar};
use cuarray::{Error, ErrorKind, Stream, bf16, f16, with_element};

use crate::array::{alias, cuarray_array, cuarray_dtype, dtype_of, new_array, new_arrays, scalar_at};
use crate::device::{cuarray_stream, stream_of};
use crate::expr::{build, cuarray_expr, take, take_all};
use crate::status::*;

/// How elements go on past the ends of an axis. Each example extends `a b c` by two on each side.
pub type cuarray_border = i32;

/// `a a | a b c | c c`
pub const CUARRAY_BORDER_EDGE: cuarray_border = 0;
/// `c b | a b c | b a`
pub const CUARRAY_BORDER_REFLECT: cuarray_border = 1;
/// `b a | a b c | c b`
pub const CUARRAY_BORDER_SYMMETRIC: cuarray_border = 2;
/// `b c | a b c | a b`
pub const CUARRAY_BORDER_WRAP: cuarray_border = 3;

pub fn border_of(border: cuarray_border) -> Result<Border> {
    Ok(match border {
        CUARRAY_BORDER_EDGE => Border::Edge,
        CUARRAY_BORDER_REFLECT => Border::Reflect,
        CUARRAY_BORDER_SYMMETRIC => Border::Symmetric,
        CUARRAY_BORDER_WRAP => Border::Wrap,
        _ => return Err(bad_argument(format!("{border} is no border"))),
    })
}

/// `cuarray_pad` with a border that is made of the elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_pad_with(
    x: *mut cuarray_expr,
    widths: *const usize,
    rank: usize,
    border: cuarray_border,
) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.pad_with(items(widths.cast(), rank, "widths")?, border_of(border)?)))
}

/// Copies of the whole side by side, as many along each of the last axes as `counts` has. Further counts add axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_tile(x: *mut cuarray_expr, counts: *const usize, rank: usize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.tile(items(counts, rank, "counts")?)))
}

/// Each element `count` times in a row along an axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_repeat(x: *mut cuarray_expr, axis: isize, count: usize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.repeat(axis, count)))
}

/// Each slice along an axis as many times in a row as a vector of integers says. It waits for their total.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_repeat_each(
    x: *mut cuarray_expr,
    axis: isize,
    counts: *mut cuarray_expr,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, counts] = take([x, counts]);
    new_array(out, || x?.repeat_each(axis, counts?))
}

/// The same without a wait. `out` gets two handles: the slices with zeros after them, `capacity` in all, and their
/// `int64_t` total. The next read or wait that depends on either reports a negative count, or too large a total.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_repeat_each_within(
    x: *mut cuarray_expr,
    axis: isize,
    counts: *mut cuarray_expr,
    capacity: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, counts] = take([x, counts]);
    new_arrays(out, || x?.repeat_each_within(axis, counts?, capacity).map(|(repeated, total)| [repeated, total.into()]))
}

/// Zeros above a diagonal of the last two axes, `above` places above the main one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_tril(x: *mut cuarray_expr, above: isize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.tril(above)))
}

/// Zeros below that diagonal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_triu(x: *mut cuarray_expr, above: isize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.triu(above)))
}

/// `x[i + 1] - x[i]` along an axis, taken `order` times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_diff(x: *mut cuarray_expr, axis: isize, order: usize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.diff(axis, order)))
}

/// The slope along an axis, by central differences and one-sided ones at the ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_gradient(x: *mut cuarray_expr, axis: isize, spacing: f64) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.gradient(axis, spacing)))
}

/// A view in which axis `from` is the new axis `to`. The others keep their order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_move_axis(
    array: *const cuarray_array,
    from: isize,
    to: isize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || alias(array)?.into_move_axis(from, to))
}

/// The same of an expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_move_axis_expr(x: *mut cuarray_expr, from: isize, to: isize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.move_axis(from, to)))
}

/// A view of each run of `size` neighbours along an axis, as a new last axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_windows(
    array: *const cuarray_array,
    axis: isize,
    size: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || Ok(alias(array)?.windows(axis, size)?.alias()))
}

/// The same of an expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_windows_expr(x: *mut cuarray_expr, axis: isize, size: usize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.windows(axis, size)))
}

/// The elements in row-major order, as a vector.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_ravel(x: *mut cuarray_expr) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.ravel()))
}

/// Writes to `views` a view for each index along an axis, which the views drop. `count` must be the axis's length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_unstack(
    array: *const cuarray_array,
    axis: isize,
    views: *mut *mut cuarray_array,
    count: usize,
) -> cuarray_status {
    guard(|| {
        let array = alias(array)?;
        let slices = array.unstack(axis)?;
        if slices.len() != count || (views.is_null() && count > 0) {
            return Err(bad_argument(format!("unstack: `views` needs room for just {} handles", slices.len())));
        }
        for (index, slice) in slices.iter().enumerate() {
            views.add(index).write(Box::into_raw(Box::new(cuarray_array(slice.alias()))));
        }
        Ok(())
    })
}

/// Coordinate `number` of each point of the grid of `count` vectors. Each runs along the axis of its own number, except
/// that the first two change places if `is_xy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_meshgrid(
    vectors: *const *mut cuarray_expr,
    count: usize,
    is_xy: bool,
    number: usize,
) -> *mut cuarray_expr {
    build(|| {
        let grid = DynExpr::meshgrid(&take_all(vectors, count)?, if is_xy { GridOrder::Xy } else { GridOrder::Ij });
        grid.into_iter().nth(number).ok_or_else(|| bad_argument(format!("meshgrid: there is no vector {number}")))
    })
}

/// `cuarray_full` with another array's shape, type and stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_full_like(
    array: *const cuarray_array,
    value: *const c_void,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || match alias(array)? {
        model if value.is_null() => model.zeros_like(),
        model => DynTensor::filled(model.stream(), model.shape(), scalar_at(value, model.dtype(), "value")?),
    })
}

/// A matrix of zeros, with ones on the diagonal `above` places above the main one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_eye(
    stream: *const cuarray_stream,
    dtype: cuarray_dtype,
    rows: usize,
    columns: usize,
    above: isize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || {
        let (stream, shape) = (stream_of(stream)?, [rows, columns]);
        with_element!(dtype_of(dtype)?, T => CuMatrix::<T>::rectangular_eye(stream, shape, above).map(Into::into))
    })
}

#[derive(Clone, Copy)]
enum Spacing {
    WithEnd,
    WithoutEnd,
    PowersOf(f64),
}

unsafe fn spaced(
    stream: &Stream,
    dtype: DType,
    ends: [*const c_void; 2],
    count: usize,
    spacing: Spacing,
) -> Result<DynTensor> {
    fn of<T: Inexact>(stream: &Stream, ends: [Scalar; 2], count: usize, spacing: Spacing) -> Result<DynTensor> {
        let [start, end] = ends.map(Scalar::to::<T>);
        match spacing {
            Spacing::WithEnd => CuVector::linspace(stream, start, end, count),
            Spacing::WithoutEnd => CuVector::linspace_without_end(stream, start, end, count),
            Spacing::PowersOf(base) => CuVector::logspace(stream, start, end, count, base),
        }
        .map(Into::into)
    }
    let make = match dtype {
        DType::F16 => of::<f16>,
        DType::BF16 => of::<bf16>,
        DType::F32 => of::<f32>,
        DType::F64 => of::<f64>,
        DType::C32 => of::<Complex<f32>>,
        DType::C64 => of::<Complex<f64>>,
        _ => return Err(Error::new(ErrorKind::DType, format!("there are no evenly spaced values of {dtype}"))),
    };
    make(stream, [scalar_at(ends[0], dtype, "start")?, scalar_at(ends[1], dtype, "end")?], count, spacing)
}

/// `count` evenly spaced values from `start`, of which the last is `end` if `has_end`, and otherwise the next would be.
/// Each points to a `dtype`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_linspace(
    stream: *const cuarray_stream,
    dtype: cuarray_dtype,
    start: *const c_void,
    end: *const c_void,
    count: usize,
    has_end: bool,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let spacing = if has_end { Spacing::WithEnd } else { Spacing::WithoutEnd };
    new_array(out, || spaced(stream_of(stream)?, dtype_of(dtype)?, [start, end], count, spacing))
}

/// `base` to `count` evenly spaced powers, the first `start` and the last `end`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_logspace(
    stream: *const cuarray_stream,
    dtype: cuarray_dtype,
    start: *const c_void,
    end: *const c_void,
    count: usize,
    base: f64,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || spaced(stream_of(stream)?, dtype_of(dtype)?, [start, end], count, Spacing::PowersOf(base)))
}
