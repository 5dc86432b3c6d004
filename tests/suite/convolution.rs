//! Convolutions with a bias and an activation, by our kernel and by each kind of cuDNN's engines.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Precision, Result, Scalar};

use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::assert_error;
use crate::samples::cpu;

crate::tests! {
    Both: layers_match_their_steps, activations_keep_nan, layers_replay, edge_cases_and_mistakes;
}

const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];
const ACTIVATIONS: [Activation; 3] = [Activation::None, Activation::Relu, Activation::GeluTanh];

#[derive(Clone, Copy, Debug)]
struct Case {
    images: [usize; 4],
    weights: [usize; 4],
    how: Convolution,
    dtype: DType,
    precision: Precision,
    has_channels_last: bool,
}

/// The first shape is for our kernel. A CPU has one way, so it needs no other.
fn cases(stream: &Stream) -> Vec<Case> {
    let padded = Convolution { padding: [1, 1], ..Convolution::default() };
    let shapes = [
        ([2, 4, 9, 7], [6, 2, 3, 2], Convolution { groups: 2, stride: [2, 1], ..padded }),
        ([2, 32, 18, 20], [32, 32, 3, 3], padded),
        ([3, 64, 15, 15], [128, 64, 1, 1], Convolution::default()),
        ([2, 3, 63, 65], [19, 3, 7, 7], Convolution { stride: [2, 2], dilation: [1, 2], padding: [3, 6], groups: 1 }),
        ([4, 48, 50, 50], [48, 1, 3, 3], Convolution { groups: 48, ..padded }),
    ];
    let types = FLOATS.map(|dtype| (dtype, Precision::Full)).into_iter().chain([(DType::F32, Precision::Tf32)]);
    let mut cases = Vec::new();
    for &(images, weights, how) in &shapes[..if stream.device().is_gpu() { shapes.len() } else { 1 }] {
        for (dtype, precision) in types.clone() {
            cases.extend([false, true].map(|has_channels_last| Case {
                images,
                weights,
                how,
                dtype,
                precision,
                has_channels_last,
            }));
        }
    }
    cases
}

impl Case {
    /// The images, weights and bias, on the CPU. Every type holds their eighths, and every precision their sums.
    fn operands(&self) -> Result<[CuTensor<f64>; 3]> {
        let mut rng = Rng::new(3);
        let mut draw = |shape: &[usize]| {
            let mut values = CuTensor::<i32>::zeros(&cpu(), shape)?;
            rng.fill_integers(&mut values, -8..=8)?;
            (values.cast::<f64>() / 8.0).eval()
        };
        Ok([draw(&self.images)?, draw(&self.weights)?, draw(&self.weights[..1])?])
    }

    /// On the CPU. The bias is a view with gaps.
    fn layer(&self, stream: &Stream, operands: &[CuTensor<f64>; 3], activation: Activation) -> Result<CuTensor<f64>> {
        let place = |array: &CuTensor<f64>| DynExpr::from(array.to_device(stream)?).cast(self.dtype).eval();
        let [mut images, weights] = [place(&operands[0])?, place(&operands[1])?];
        if self.has_channels_last {
            images = images.permute([0, 2, 3, 1])?.to_contiguous()?.into_permute([0, 3, 1, 2])?;
        }
        let bias = place(&operands[2].repeat(0, 2).eval()?)?.into_slice_axis(0, step(.., 2))?;
        let layer = || DynExpr::from(&images).conv2d_layer(weights.into(), bias.into(), activation, self.how);
        let result = self.precision.scope(layer)?;
        assert_eq!(result.strides()[1] == 1, self.has_channels_last);
        DynExpr::from(result.to_device(&cpu())?).cast(DType::F64).eval()?.into_typed()
    }
}

fn layers_match_their_steps(stream: &Stream) -> Result<()> {
    let check = |stream: &Stream, case: &Case| {
        let operands @ [images, weights, bias] = &case.operands()?;
        let sums = images.conv2d(weights, case.how)?;
        let biased = DynExpr::from((&sums + bias.reshape([bias.len(), 1, 1])?).eval()?);
        // The bound of docs/libraries.md.
        let roundings = if case.dtype.size() == 2 { 2.0 } else { 64.0 };
        let bound = roundings * epsilon_and_tiniest(case.dtype).0 * sums.abs().max()?.item()?;
        for (activation, op) in ACTIVATIONS.into_iter().zip([None, Some(Op::Relu), Some(Op::GeluTanh)]) {
            let expected = op.map_or(biased.clone(), |op| DynExpr::apply(op, [biased.clone()])).eval()?;
            compare(
                &case.layer(stream, operands, activation)?,
                &expected.into_typed()?,
                Tolerance::within(0.0, bound),
            )?;
        }
        Ok(())
    };
    Failures::of_all(stream, &cases(stream), |stream, case| (check(stream, case), format!("{case:?}")))
}

fn activations_keep_nan(stream: &Stream) -> Result<()> {
    let check = |stream: &Stream, case: &Case| {
        let mut operands = case.operands()?;
        operands[0].index_mut(0, 1)?.fill(f64::NAN)?;
        operands[2].set([0], f64::NAN)?;
        ACTIVATIONS.into_iter().try_for_each(|activation| {
            let are_nan = case.layer(stream, &operands, activation)?.is_nan().eval()?;
            let along = |axis| indices::<i32, _>(are_nan.shape(), axis);
            let expected = (along(0).equal(1) | along(1).equal(0)).eval_on(&cpu())?;
            compare(&are_nan, &expected, Tolerance::EXACT)
                .map_err(|error| cuarray::Error::new(error.kind(), format!("{activation:?}: {error}")))
        })
    };
    Failures::of_all(stream, &cases(stream), |stream, case| (check(stream, case), format!("{case:?}")))
}

fn layers_replay(stream: &Stream) -> Result<()> {
    let mut images = CuTensor::<bf16>::zeros(stream, [2, 20, 20, 32])?.into_permute([0, 3, 1, 2])?;
    let weights = CuTensor::full(stream, [40, 32, 3, 3], bf16::from_f32(0.25))?;
    let bias = (indices::<f32, _>(40, 0) - 20.0).cast::<bf16>().eval_on(stream)?;
    let layer =
        |images: &CuTensor<bf16>| images.conv2d_layer(&weights, &bias, Activation::Relu, Convolution::default());
    let (graph, result) = stream.capture(|| layer(&images))?;
    for seed in 0..2 {
        Rng::new(seed).fill_normal(&mut images, bf16::ZERO, bf16::ONE)?;
        graph.replay()?;
        compare(&result, &layer(&images)?, Tolerance::EXACT)?;
    }
    Ok(())
}

fn edge_cases_and_mistakes(stream: &Stream) -> Result<()> {
    let (ones, how) = (|shape: [usize; 4]| CuTensor::<f32>::ones(stream, shape), Convolution::default());
    let bias = CuVector::from_slice(stream, &[3.0f32, -1.0])?;
    let layer = |images, weights| ones(images)?.conv2d_layer(ones(weights)?, &bias, Activation::Relu, how);
    assert_eq!(layer([1, 0, 1, 2], [2, 0, 1, 1])?.to_vec()?, [3.0, 3.0, 0.0, 0.0]);
    assert_eq!(layer([0, 1, 1, 2], [2, 1, 1, 1])?.shape(), [0, 2, 1, 2]);
    assert_error!(layer([1, 1, 2, 2], [3, 1, 1, 1]), Shape, "a bias of [2]", "[3, 1, 1, 1]");
    let (one, wide) = (DynExpr::from(ones([1; 4])?), DynTensor::filled(stream, &[1], Scalar::from(1f64))?);
    assert_error!(one.clone().conv2d_layer(one, wide.into(), Activation::None, how), DType, "f64");
    Ok(())
}
