//! Fourier transforms through cuFFT, on views in place wherever it can read them.

use cuarray_sys::cufft;
use parking_lot::Mutex;

use super::{Direction, Transform, fit_spectrum, scale_into};
use crate::base::layout::{Track, Walk};
use crate::driver::plans::{Owned, Plans};
use crate::driver::{Context, data_type, library_error};
use crate::launch::{Grid, Planner, THREADS};
use crate::primitives::Runner;
use crate::primitives::kernels::fft::{HERMITIAN, HermitianParams};
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

/// One side of a transform, in cuFFT's advanced layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Side {
    dtype: DType,
    embedding: [i64; 3],
    stride: i64,
    distance: i64,
}

impl Side {
    /// `None` if cuFFT cannot address the array.
    fn of(array: &RawArray, rank: usize) -> Option<Side> {
        let batch_rank = array.layout.rank() - rank;
        let (mut embedding, mut stride, mut inner) = ([1; 3], 1, (1, 1));
        for (axis, (len, apart)) in array.layout.axes().skip(batch_rank).enumerate().rev() {
            let apart = if len == 1 { inner.0 * inner.1 } else { apart as i64 };
            if apart < inner.0 * inner.1 || apart % inner.1 != 0 {
                return None;
            }
            if axis + 1 == rank {
                stride = apart
            } else {
                embedding[axis + 1] = apart / inner.1
            }
            (embedding[axis], inner) = (len as i64, (len as i64, apart));
        }
        let batch = Walk::new(&array.shape()[..batch_rank], [Track::counting(1, array.layout.strides())]).merged();
        let distance = match &batch.axes[..] {
            [] => inner.0 * inner.1,
            [axis] if axis.strides[0] > 0 => axis.strides[0] as i64,
            _ => return None,
        };
        // Real numbers are moved in pairs.
        let is_aligned = array.address().is_multiple_of(2 * array.dtype.real().size());
        is_aligned.then_some(Side { dtype: array.dtype, embedding, stride, distance })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    device: usize,
    lengths: Vec<i64>,
    batch: i64,
    sides: [Side; 2],
}

struct Plan {
    /// Locked from setting its stream until its kernels are launched.
    handle: Mutex<Owned<cufft::cufftHandle>>,
    workspace_bytes: usize,
}

fn check(context: &Context, function: &str, status: cufft::cufftResult) -> Result<()> {
    context.check_library(&cufft::LIBRARY, function, status, cufft::CUFFT_ALLOC_FAILED)
}

impl Key {
    /// Returns the bytes of the plan's workspace.
    ///
    /// # Safety
    /// The handle must be new.
    unsafe fn make_plan(&self, handle: cufft::cufftHandle) -> Result<usize, cufft::cufftResult> {
        let Key { mut lengths, batch, sides: [mut from, mut to], .. } = self.clone();
        let (mut workspace_bytes, [from_type, to_type]) = (0, [from, to].map(|side| data_type(side.dtype)));
        #[rustfmt::skip]
        // SAFETY: the handle is live, and the arrays have an entry for each axis.
        let status = unsafe {
            match cufft::cufftSetAutoAllocation(handle, 0) {
                cufft::CUFFT_SUCCESS => cufft::cufftXtMakePlanMany(
                    handle, lengths.len() as i32, lengths.as_mut_ptr(),
                    from.embedding.as_mut_ptr(), from.stride, from.distance, from_type,
                    to.embedding.as_mut_ptr(), to.stride, to.distance, to_type,
                    batch, &mut workspace_bytes, if from.dtype.is_complex() { from_type } else { to_type },
                ),
                failure => failure,
            }
        };
        if status == cufft::CUFFT_SUCCESS { Ok(workspace_bytes) } else { Err(status) }
    }
}

impl Plan {
    fn new(context: &'static Context, key: &Key) -> Result<Plan> {
        // SAFETY: the two functions belong together.
        let create = |context| unsafe { Owned::new(context, cufft::cufftCreate, cufft::cufftDestroy) };
        // SAFETY: each handle is new.
        let make = |handle: &Owned<_>| unsafe { key.make_plan(handle.raw) };
        // The real attempt reports any failure.
        context.rehearse(|| _ = create(None).and_then(|handle| make(&handle)));
        let attempt = || {
            let handle =
                create(Some(context)).map_err(|status| library_error(&cufft::LIBRARY, "cufftCreate", status))?;
            let made = context.alone(|| make(&handle));
            check(context, "cufftXtMakePlanMany", made.err().unwrap_or(cufft::CUFFT_SUCCESS))?;
            context.finish_setup().map(|()| Plan { handle: Mutex::new(handle), workspace_bytes: made.unwrap_or(0) })
        };
        // cuFFT loads code for every plan.
        context.drained(|| context.with_room(attempt))
    }
}

pub fn transform(stream: &Stream, mut transform: Transform) -> Result<RawArray> {
    let (rank, scale, gives_reals) = (transform.rank, transform.scale, !transform.output.dtype.is_complex());
    if gives_reals {
        transform.input = spectrum_of_reals(stream, &transform)?;
    } else if Side::of(&transform.input, rank).is_none() {
        transform.input = stream.copied(&transform.input, transform.input.dtype)?;
    }
    // Strided writes repay themselves only if the reads are strided too.
    let strides = [&transform.input, &transform.output].map(|array| Side::of(array, rank).map(|side| side.stride));
    if !matches!(strides, [_, Some(1)] | [Some(2..), Some(_)]) {
        let shape = transform.output.shape().to_vec();
        transform.output.layout.make_row_major(&shape);
    }
    execute(stream, &transform)?;
    if scale != 1.0 && !gives_reals {
        scale_into(stream, &transform.output, &transform.output, scale)?;
    }
    Ok(transform.output)
}

/// The input, or else a scaled copy of it, for cuFFT to overwrite.
fn spectrum_of_reals(stream: &Stream, transform: &Transform) -> Result<RawArray> {
    let (mut shape, lengths) = (transform.output.shape().to_vec(), transform.lengths());
    let (len, last) = (lengths[lengths.len() - 1], shape.len() - 1);
    shape[last] = len / 2 + 1;
    let Transform { input, scale, is_input_spare, .. } = transform;
    if *is_input_spare && *scale == 1.0 && input.shape() == shape && input.layout.is_contiguous() {
        return Ok(input.clone());
    }
    let spectrum = RawArray::new(stream, &shape, input.dtype)?;
    fit_spectrum(stream, &spectrum, input, *scale)?;
    stream.plan(&[spectrum.modify()], &[], |planner| make_hermitian(planner, &spectrum, lengths))?;
    Ok(spectrum)
}

/// `lengths` are those of the real signal.
pub fn make_hermitian(planner: &Planner, dense: &RawArray, lengths: &[usize]) -> Result<()> {
    let [len, columns, rows] = [0, 1, 2].map(|back| lengths.iter().rev().nth(back).copied().unwrap_or(1));
    let (planes, frequencies) = (2 - len % 2, len / 2 + 1);
    let count = dense.layout.len() / frequencies * planes;
    let params = HermitianParams { spectrum: dense.pointer(), planes, count, rows, columns, frequencies };
    planner.launch(HERMITIAN.of(dense.dtype), Grid::of(count.div_ceil(THREADS)), params)
}

fn execute(stream: &Stream, transform: &Transform) -> Result<()> {
    static PLANS: Plans<Key, Plan> = Plans::new(64);
    let (Transform { direction, rank, input, output, .. }, context) = (transform, stream.gpu_queue().context);
    let lengths: Vec<_> = transform.lengths().iter().map(|&len| len as i64).collect();
    let batch = transform.signal().layout.len() as i64 / lengths.iter().product::<i64>();
    let sides = [input, output].map(|array| Side::of(array, *rank).expect("a dense array suits cuFFT"));
    let key = Key { device: context.ordinal, lengths, batch, sides };
    let plan = PLANS.get(&key, key.lengths.iter().sum::<i64>() as usize, || Plan::new(context, &key))?;

    let workspace = RawArray::new(stream, &[plan.workspace_bytes], DType::U8)?;
    let [from, to, scratch] = [input, output, &workspace].map(RawArray::address);
    let sign = if *direction == Direction::Forward { cufft::CUFFT_FORWARD } else { cufft::CUFFT_INVERSE as i32 };
    let reading = if output.dtype.is_complex() { input.read() } else { input.modify() };
    stream.submit(&[reading, output.write(), workspace.write()], move |stream| {
        let (handle, queue) = (plan.handle.lock(), stream.gpu_queue());
        // SAFETY: the plan describes these arrays, which `submit` has ordered.
        context.enter(|| unsafe {
            check(context, "cufftSetStream", cufft::cufftSetStream(handle.raw, queue.raw()))?;
            check(context, "cufftSetWorkArea", cufft::cufftSetWorkArea(handle.raw, scratch as _))?;
            check(context, "cufftXtExec", queue.in_turn(|| cufft::cufftXtExec(handle.raw, from as _, to as _, sign)))
        })
    })
}
