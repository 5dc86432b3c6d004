//! Convolutions through cuDNN, by the first deterministic algorithm that its heuristics offer.

use std::sync::Arc;

use cuarray_sys::cudnn::*;
use parking_lot::Mutex;

use super::{Convolve, Pass, Windows, has_channels_last, new_images, shape_of};
use crate::driver::plans::{Owned, Plans};
use crate::driver::{Context, library_error};
use crate::primitives::Runner;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result, Scalar, Stream};

const WORKSPACE_LIMIT: usize = 1 << 30;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    device: usize,
    pass: Pass,
    windows: Windows,
    /// Of the input, the weights and the output.
    shapes: [[usize; 4]; 3],
    dtype: DType,
    channels_last: bool,
    allows_tf32: bool,
}

struct Plan {
    /// Locked from setting its stream until its kernels are launched.
    handle: Arc<Mutex<Owned<cudnnHandle_t>>>,
    images: [Owned<cudnnTensorDescriptor_t>; 2],
    weights: Owned<cudnnFilterDescriptor_t>,
    convolution: Owned<cudnnConvolutionDescriptor_t>,
    /// With its workspace's bytes; `None` if there is no suitable one.
    algorithm: Option<(u32, usize)>,
}

fn check(context: &Context, function: &str, status: cudnnStatus_t) -> Result<()> {
    context.check_library(&LIBRARY, function, status, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
}

impl Plan {
    fn new(context: &'static Context, key: &Key) -> Result<Plan> {
        static HANDLES: Plans<usize, Mutex<Owned<cudnnHandle_t>>> = Plans::new(2);
        let failed = |status| library_error(&LIBRARY, "cudnnCreate", status);
        let (data, compute) = match key.dtype {
            DType::F16 => (CUDNN_DATA_HALF, CUDNN_DATA_FLOAT),
            DType::BF16 => (CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT),
            DType::F32 => (CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT),
            _ => (CUDNN_DATA_DOUBLE, CUDNN_DATA_DOUBLE),
        };
        let (format, how) = (if key.channels_last { CUDNN_TENSOR_NHWC } else { CUDNN_TENSOR_NCHW }, key.windows.how);
        let [input, [k, c, r, s], output] = key.shapes.map(|shape| shape.map(|len| len as i32));
        let [pad, step, gap] = [how.padding, how.stride, how.dilation].map(|pair| pair.map(|count| count as i32));
        // SAFETY: each pair of functions belongs together, and the rest take live descriptors and numbers.
        unsafe {
            let images = |[n, c, h, w]: [i32; 4]| {
                let images =
                    Owned::new(None, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor).map_err(failed)?;
                let status = cudnnSetTensor4dDescriptor(images.raw, format, data, n, c, h, w);
                check(context, "cudnnSetTensor4dDescriptor", status).map(|()| images)
            };
            let handle = || Owned::new(Some(context), cudnnCreate, cudnnDestroy).map(Mutex::new).map_err(failed);
            let mut plan = Plan {
                handle: HANDLES.get(&context.ordinal, 0, || context.new_handle(&LIBRARY, handle))?,
                images: [images(input)?, images(output)?],
                weights: Owned::new(None, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor).map_err(failed)?,
                convolution: Owned::new(None, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor)
                    .map_err(failed)?,
                algorithm: None,
            };
            let (raw, mode) = (plan.convolution.raw, CUDNN_CROSS_CORRELATION);
            for status in [
                cudnnSetFilter4dDescriptor(plan.weights.raw, data, format, k, c, r, s),
                cudnnSetConvolution2dDescriptor(raw, pad[0], pad[1], step[0], step[1], gap[0], gap[1], mode, compute),
                cudnnSetConvolutionGroupCount(raw, how.groups as i32),
            ] {
                check(context, "describing a convolution to cuDNN", status)?;
            }
            plan.algorithm = context.enter(|| plan.choose(key));
            Ok(plan)
        }
    }

    /// Leaves the convolution with the algorithm's kind of arithmetic.
    fn choose(&self, key: &Key) -> Option<(u32, usize)> {
        let (handle, [x, y]) = (self.handle.lock(), self.images.each_ref().map(|images| images.raw));
        let (w, convolution) = (self.weights.raw, self.convolution.raw);
        let forbids_tf32 = key.dtype == DType::F32 && !key.allows_tf32;
        let preferred = match key.dtype {
            DType::F16 | DType::BF16 => CUDNN_TENSOR_OP_MATH,
            _ if forbids_tf32 => CUDNN_FMA_MATH,
            _ => CUDNN_DEFAULT_MATH,
        };
        macro_rules! first_suitable {
            ($list:ident, $size:ident, $lossy:ident, ($a:expr, $b:expr, $c:expr)) => {{
                let (mut offers, mut count) = ([Default::default(); 16], 0);
                cudnnSetConvolutionMathType(convolution, preferred);
                $list(handle.raw, $a, $b, convolution, $c, offers.len() as i32, &mut count, offers.as_mut_ptr());
                offers.iter().take(count as usize).find_map(|offer| {
                    // Winograd's larger tiles lose several bits.
                    let suits = offer.status == CUDNN_STATUS_SUCCESS
                        && offer.determinism == CUDNN_DETERMINISTIC
                        && offer.algo != $lossy;
                    let (mut bytes, math) = (0, if forbids_tf32 { preferred } else { offer.mathType });
                    let is_ready = suits
                        && cudnnSetConvolutionMathType(convolution, math) == CUDNN_STATUS_SUCCESS
                        && $size(handle.raw, $a, $b, convolution, $c, offer.algo, &mut bytes) == CUDNN_STATUS_SUCCESS;
                    (is_ready && bytes <= WORKSPACE_LIMIT).then_some((offer.algo, bytes))
                })
            }};
        }
        // SAFETY: the descriptors are live, and the list has the length that is given.
        unsafe {
            // The handle's last stream may be gone.
            cudnnSetStream(handle.raw, std::ptr::null_mut());
            match key.pass {
                Pass::Forward => first_suitable!(
                    cudnnGetConvolutionForwardAlgorithm_v7,
                    cudnnGetConvolutionForwardWorkspaceSize,
                    CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED,
                    (x, w, y)
                ),
                Pass::InputGrad => first_suitable!(
                    cudnnGetConvolutionBackwardDataAlgorithm_v7,
                    cudnnGetConvolutionBackwardDataWorkspaceSize,
                    CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED,
                    (w, y, x)
                ),
                Pass::WeightGrad => first_suitable!(
                    cudnnGetConvolutionBackwardFilterAlgorithm_v7,
                    cudnnGetConvolutionBackwardFilterWorkspaceSize,
                    CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED,
                    (x, y, w)
                ),
            }
        }
    }
}

/// Returns false, having done nothing, if cuDNN has no deterministic algorithm within the workspace's limit.
pub fn convolve(stream: &Stream, &Convolve { pass, windows, arrays }: &Convolve) -> Result<bool> {
    static PLANS: Plans<Key, Plan> = Plans::new(128);
    let (context, result) = (stream.gpu_queue().context, arrays[pass as usize]);
    let key = Key {
        device: context.ordinal,
        pass,
        windows,
        shapes: arrays.map(shape_of),
        dtype: result.dtype,
        channels_last: has_channels_last(arrays[if pass == Pass::Forward { 0 } else { 2 }]),
        allows_tf32: Precision::current() == Precision::Tf32,
    };
    let plan = PLANS.get(&key, 0, || Plan::new(context, &key))?;
    let Some((algorithm, bytes)) = plan.algorithm else { return Ok(false) };

    // The result is packed already.
    let packed = |place: usize| {
        let (array, order) = (arrays[place], if key.channels_last { [0, 2, 3, 1] } else { [0, 1, 2, 3] });
        if array.layout.permute(order)?.is_contiguous() && array.address().is_multiple_of(16) {
            return Ok(array.clone());
        }
        let copy = new_images(stream, key.shapes[place], array.dtype, key.channels_last)?;
        stream.copy(&copy, array).map(|()| copy)
    };
    let (packed, workspace) = ([packed(0)?, packed(1)?, packed(2)?], RawArray::new(stream, &[bytes], DType::U8)?);
    let addresses = [&packed[0], &packed[1], &packed[2], &workspace].map(RawArray::address);
    let factors = [1.0, 0.0].map(|factor| Scalar::of(factor, result.dtype.wide()).repeated());
    let task = Convolve { pass, windows, arrays: packed.each_ref() };
    stream.submit(&[&task.accesses()[..], &[workspace.write()]].concat(), move |stream| {
        let (handle, queue) = (plan.handle.lock(), stream.gpu_queue());
        let [xs, ys] = plan.images.each_ref().map(|images| images.raw);
        let (raw, ws, how) = (handle.raw, plan.weights.raw, plan.convolution.raw);
        let [one, zero] = factors.each_ref().map(|factor| factor.as_ptr().cast());
        let [x, w, y, work] = addresses.map(|address| address as *mut std::ffi::c_void);
        // SAFETY: the plan describes these arrays, which `submit` has ordered.
        context.enter(|| unsafe {
            check(context, "cudnnSetStream", cudnnSetStream(raw, queue.raw()))?;
            let status = queue.in_turn(|| match pass {
                Pass::Forward => {
                    cudnnConvolutionForward(raw, one, xs, x, ws, w, how, algorithm, work, bytes, zero, ys, y)
                }
                Pass::InputGrad => {
                    cudnnConvolutionBackwardData(raw, one, ws, w, ys, y, how, algorithm, work, bytes, zero, xs, x)
                }
                Pass::WeightGrad => {
                    cudnnConvolutionBackwardFilter(raw, one, xs, x, ys, y, how, algorithm, work, bytes, zero, ws, w)
                }
            });
            check(context, "a convolution in cuDNN", status)
        })
    })?;
    Ok(true)
}
