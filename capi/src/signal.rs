//! Recursive filters.

use cuarray::DynTensor;

use crate::array::{cuarray_array, new_array, new_arrays};
use crate::expr::{cuarray_expr, take};
use crate::status::*;

/// The `y` with `Σ a[k] y[n - k] = Σ b[k] x[n - k]` along an axis, as SciPy's `lfilter`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_lfilter(
    x: *mut cuarray_expr,
    b: *const f64,
    b_count: usize,
    a: *const f64,
    a_count: usize,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.lfilter(items(b, b_count, "b")?, items(a, a_count, "a")?, signed(axis)))
}

/// The same from a state, SciPy's `zi`. Writes two handles: the result, and the state after it. A state is in double
/// precision, and has `x`'s shape but for the filter's order along the axis. The given one broadcasts to that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_lfilter_with_state(
    x: *mut cuarray_expr,
    b: *const f64,
    b_count: usize,
    a: *const f64,
    a_count: usize,
    axis: usize,
    state: *mut cuarray_expr,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, state] = take([x, state]);
    new_arrays(out, || {
        let (b, a) = (items(b, b_count, "b")?, items(a, a_count, "a")?);
        x?.lfilter_with_state(b, a, signed(axis), state?).map(<[DynTensor; 2]>::from)
    })
}

/// Filters by each of `count` second-order sections in turn. Each is six numbers: `b0, b1, b2, a0, a1, a2`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_sosfilt(
    x: *mut cuarray_expr,
    sections: *const f64,
    count: usize,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.sosfilt(items(sections.cast(), count, "sections")?, signed(axis)))
}

/// The same with a state and two handles, as `cuarray_lfilter_with_state`. A state has a first axis for the sections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_sosfilt_with_state(
    x: *mut cuarray_expr,
    sections: *const f64,
    count: usize,
    axis: usize,
    state: *mut cuarray_expr,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, state] = take([x, state]);
    new_arrays(out, || {
        let sections = items(sections.cast(), count, "sections")?;
        x?.sosfilt_with_state(sections, signed(axis), state?).map(<[DynTensor; 2]>::from)
    })
}
