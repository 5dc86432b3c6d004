//! Convolutions through cuDNN's graph API, with their bias and activation where it has an engine for the whole.

use cuarray_sys::cudnn::*;

use super::{Convolve, Pass, Windows, has_channels_last, new_images, shape_of};
use crate::driver::Context;
use crate::driver::dnn::Value::{Constant, Factor, Flag, Integers, Part, Type};
use crate::driver::dnn::{ALIGNMENT, Descriptor, Execution};
use crate::driver::plans::Plans;
use crate::primitives::Runner;
use crate::primitives::matmul::Activation;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result, Stream};

const WORKSPACE_LIMIT: usize = 1 << 30;
/// What an engine must not do. Winograd's larger tiles lose several bits.
const FORBIDDEN: [cudnnBackendNumericalNote_t; 4] = [
    CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
    CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
    CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6,
    CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13,
];

/// A pass's kind of operation, and the names of its attributes.
struct Names {
    kind: cudnnBackendDescriptorType_t,
    /// Of the input, the weights and the output.
    tensors: [cudnnBackendAttributeName_t; 3],
    convolution: cudnnBackendAttributeName_t,
    alpha: cudnnBackendAttributeName_t,
    beta: cudnnBackendAttributeName_t,
}

fn names(pass: Pass) -> Names {
    match pass {
        Pass::InputGrad => Names {
            kind: CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            tensors: [
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
            ],
            convolution: CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            alpha: CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            beta: CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
        },
        Pass::WeightGrad => Names {
            kind: CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
            tensors: [
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
            ],
            convolution: CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
            alpha: CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
            beta: CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
        },
        Pass::Forward => Names {
            kind: CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            tensors: [
                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
            ],
            convolution: CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
            alpha: CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
            beta: CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
        },
    }
}

/// The tensors of a graph, by their numbers. Those after the bias are never stored.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tensor {
    Input,
    Weights,
    Output,
    Bias,
    Sums,
    Biased,
    Clipped,
    IsNumber,
}

/// All that decides the engine.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Problem {
    device: usize,
    pass: Pass,
    windows: Windows,
    /// Of the input, the weights and the output.
    shapes: [[usize; 4]; 3],
    dtype: DType,
    channels_last: bool,
    allows_tf32: bool,
    /// What follows the bias, if there is one.
    activation: Option<Activation>,
}

impl Problem {
    fn tensor(&self, context: &Context, tensor: Tensor) -> Result<Descriptor> {
        let shape = match tensor {
            Tensor::Bias => [1, self.shapes[2][1], 1, 1],
            _ => self.shapes[(tensor as usize).min(2)],
        };
        let (shape @ [_, c, h, w], is_virtual) = (shape.map(|len| len as i64), tensor > Tensor::Bias);
        let strides = if self.channels_last { [h * w * c, 1, w * c, c] } else { [c * h * w, h * w, w, 1] };
        let dtype = match tensor {
            Tensor::IsNumber => DType::Bool,
            _ if is_virtual => self.dtype.wide(),
            _ => self.dtype,
        };
        let attributes = [
            (CUDNN_ATTR_TENSOR_UNIQUE_ID, Integers(&[tensor as i64])),
            (CUDNN_ATTR_TENSOR_DATA_TYPE, Type(dtype)),
            (CUDNN_ATTR_TENSOR_DIMENSIONS, Integers(&shape)),
            (CUDNN_ATTR_TENSOR_STRIDES, Integers(&strides)),
            (CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Integers(&[ALIGNMENT as i64])),
            (CUDNN_ATTR_TENSOR_IS_VIRTUAL, Flag(is_virtual)),
        ];
        Descriptor::new(context, CUDNN_BACKEND_TENSOR_DESCRIPTOR, &attributes)
    }

    fn convolution(&self, context: &Context, output: Tensor) -> Result<Descriptor> {
        let (how, names) = (self.windows.how, names(self.pass));
        let [padding, stride, dilation] =
            [how.padding, how.stride, how.dilation].map(|pair| pair.map(|count| count as i64));
        // The groups follow from the shapes.
        let attributes = [
            (CUDNN_ATTR_CONVOLUTION_COMP_TYPE, Type(self.dtype.wide())),
            (CUDNN_ATTR_CONVOLUTION_CONV_MODE, Constant(CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)),
            (CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Integers(&[2])),
            (CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, Integers(&padding)),
            (CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, Integers(&padding)),
            (CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Integers(&stride)),
            (CUDNN_ATTR_CONVOLUTION_DILATIONS, Integers(&dilation)),
        ];
        let windows = Descriptor::new(context, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, &attributes)?;
        let attributes = [
            (names.tensors[0], Part(&self.tensor(context, Tensor::Input)?)),
            (names.tensors[1], Part(&self.tensor(context, Tensor::Weights)?)),
            (names.tensors[2], Part(&self.tensor(context, output)?)),
            (names.convolution, Part(&windows)),
            (names.alpha, Factor(1.0, self.dtype)),
            (names.beta, Factor(0.0, self.dtype)),
        ];
        Descriptor::new(context, names.kind, &attributes)
    }

    fn pointwise(
        &self,
        context: &Context,
        mode: cudnnPointwiseMode_t,
        operands: &[Tensor],
        result: Tensor,
    ) -> Result<Descriptor> {
        let attributes = [
            (CUDNN_ATTR_POINTWISE_MODE, Constant(CUDNN_TYPE_POINTWISE_MODE, mode)),
            (CUDNN_ATTR_POINTWISE_MATH_PREC, Type(self.dtype.wide())),
            // cuDNN deprecates this, but without it the relu of some engines makes zero of NaN.
            (CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, Constant(CUDNN_TYPE_NAN_PROPOGATION, CUDNN_PROPAGATE_NAN)),
        ];
        let function = Descriptor::new(context, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, &attributes)?;
        let operands = operands.iter().map(|&operand| self.tensor(context, operand)).collect::<Result<Vec<_>>>()?;
        let result = self.tensor(context, result)?;
        let mut attributes = vec![
            (CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, Part(&function)),
            (CUDNN_ATTR_OPERATION_POINTWISE_YDESC, Part(&result)),
        ];
        let names = [
            CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
            CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
            CUDNN_ATTR_OPERATION_POINTWISE_TDESC,
        ];
        attributes.extend(names.into_iter().zip(operands.iter().map(Part)));
        Descriptor::new(context, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, &attributes)
    }

    fn operations(&self, context: &Context) -> Result<Vec<Descriptor>> {
        use Tensor::*;
        let add_bias = |result| (CUDNN_POINTWISE_ADD, &[Sums, Bias][..], result);
        let steps: &[(_, &[Tensor], _)] = match self.activation {
            None => return Ok(vec![self.convolution(context, Output)?]),
            Some(Activation::None) => &[add_bias(Output)],
            // Some engines on tensor cores lose NaN whatever they are told, so it is passed around the relu.
            Some(Activation::Relu) if self.suits_tensor_cores() => &[
                add_bias(Biased),
                (CUDNN_POINTWISE_RELU_FWD, &[Biased], Clipped),
                (CUDNN_POINTWISE_CMP_EQ, &[Biased, Biased], IsNumber),
                (CUDNN_POINTWISE_BINARY_SELECT, &[Clipped, Biased, IsNumber], Output),
            ],
            Some(Activation::Relu) => &[add_bias(Biased), (CUDNN_POINTWISE_RELU_FWD, &[Biased], Output)],
            Some(Activation::GeluTanh) => {
                &[add_bias(Biased), (CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, &[Biased], Output)]
            }
        };
        let steps = steps.iter().map(|&(mode, operands, result)| self.pointwise(context, mode, operands, result));
        [self.convolution(context, Sums)].into_iter().chain(steps).collect()
    }

    fn suits_tensor_cores(&self) -> bool {
        self.dtype.size() == 2 || self.allows_tf32
    }

    /// Whether an engine for the whole layer beats the plain one and a map. Those for groups are many times slower. So
    /// are those on tensor cores, if they must reorder the images or, with an activation, pad their channels.
    fn is_worth_fusing(&self, activation: Activation) -> bool {
        let has_packs = (self.shapes[0][1] * self.dtype.size()).is_multiple_of(ALIGNMENT);
        let is_tidy = self.channels_last && (has_packs || activation == Activation::None);
        // cuDNN's gelu is only as accurate as a half.
        let is_accurate = activation != Activation::GeluTanh || self.dtype.size() == 2;
        self.windows.how.groups == 1 && is_accurate && (is_tidy || !self.suits_tensor_cores())
    }

    fn execution(&self, context: &'static Context) -> Result<Option<Execution>> {
        if self.activation.is_some_and(|activation| !self.is_worth_fusing(activation)) {
            return Ok(None);
        }
        // In `f64` tensor cores round nothing more, but their relu is in doubt.
        let allows_tensor_cores = self.suits_tensor_cores() || self.dtype == DType::F64 && self.activation.is_none();
        let suits =
            |note| !FORBIDDEN.contains(&note) && (allows_tensor_cores || note != CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
        Execution::new(context, &self.operations(context)?, WORKSPACE_LIMIT, |notes| notes.iter().copied().all(suits))
    }
}

/// Returns false, having done nothing, if cuDNN has no suitable engine.
pub fn convolve(stream: &Stream, task: &Convolve) -> Result<bool> {
    static PLANS: Plans<Problem, Option<Execution>> = Plans::new(128);
    let (&Convolve { pass, windows, arrays, finish }, context) = (task, stream.gpu_queue().context);
    let problem = Problem {
        device: context.ordinal,
        pass,
        windows,
        shapes: arrays.map(shape_of),
        dtype: task.result().dtype,
        channels_last: has_channels_last(arrays[if pass == Pass::Forward { 0 } else { 2 }]),
        allows_tf32: task.result().dtype == DType::F32 && Precision::current() == Precision::Tf32,
        activation: finish.map(|finish| finish.activation),
    };
    let plan = PLANS.get(&problem, 0, || problem.execution(context))?;
    let Some(Execution { workspace_bytes, .. }) = *plan else { return Ok(false) };

    // The result is packed already.
    let packed = |array: &RawArray| {
        let order = if problem.channels_last { [0, 2, 3, 1] } else { [0, 1, 2, 3] };
        if array.layout.permute(order)?.is_contiguous() && array.address().is_multiple_of(ALIGNMENT) {
            return Ok(array.clone());
        }
        let copy = new_images(stream, shape_of(array), array.dtype, problem.channels_last)?;
        stream.copy(&copy, array).map(|()| copy)
    };
    let packed = task.operands().map(packed).collect::<Result<Vec<_>>>()?;
    let workspace = RawArray::new(stream, &[workspace_bytes], DType::U8)?;
    let (addresses, scratch) = (Vec::from_iter(packed.iter().map(RawArray::address)), workspace.address());
    let mut accesses = super::accesses(pass, &packed);
    accesses.push(workspace.write());
    stream.submit(&accesses, move |stream| {
        let execution = Option::as_ref(&plan).expect("there is an engine");
        // SAFETY: the problem describes these arrays, which `submit` has ordered.
        unsafe { execution.run(stream.gpu_queue(), &addresses, scratch) }
    })?;
    Ok(true)
}
