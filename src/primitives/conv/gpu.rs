//! Plans the kernels of `cuda/conv/window.cuh`.

use super::{Convolve, Pool, PoolGrad, Windows, has_channels_last, new_images, shape_of};
use crate::launch::{Grid, Planner, THREADS, bits_for};
use crate::primitives::kernels::conv::*;
use crate::primitives::matmul::Activation;
use crate::runtime::RawArray;
use crate::{DType, Result, Scalar};

/// The most multiplications that our kernel makes in less time than a call of cuDNN takes.
const SMALL: usize = 1 << 22;
/// The most terms that a plain running sum adds accurately.
const MAX_PLAIN_TERMS: usize = 256;

fn results(dense: &RawArray, &Windows { how, size, input, output }: &Windows) -> Results {
    let [down, across] = [0, 1].map(|axis| WindowAxis {
        stride: how.stride[axis],
        size: size[axis],
        padding: how.padding[axis],
        dilation: how.dilation[axis],
        input: input[axis],
        output: output[axis],
    });
    let ([_, channels, rows, columns], count) = (shape_of(dense), dense.layout.len());
    let has_channels_last = has_channels_last(dense);
    Results { start: dense.pointer(), channels, rows, columns, count, has_channels_last, down, across }
}

fn images(array: &RawArray) -> Images {
    Images { start: array.pointer(), stride: array.layout.strides().to_vec() }
}

/// The lengths of the three axes that the terms of each result run over.
fn term_shape(&Convolve { pass, ref windows, arrays: [x, w, _], .. }: &Convolve) -> [usize; 3] {
    match pass {
        Pass::Forward => [w.shape()[1], windows.size[0], windows.size[1]],
        Pass::InputGrad => [w.shape()[0] / windows.how.groups, windows.size[0], windows.size[1]],
        Pass::WeightGrad => [x.shape()[0], windows.output[0], windows.output[1]],
    }
}

pub fn is_small(task: &Convolve) -> bool {
    task.result().layout.len() * term_shape(task).iter().product::<usize>() <= SMALL
}

pub fn convolve(planner: &Planner, task: &Convolve) -> Result<()> {
    let (&Convolve { pass, ref windows, arrays, finish }, [outer, term_rows, term_columns]) = (task, term_shape(task));
    let ([_, w, _], result) = (arrays, arrays[pass as usize]);
    let (terms, count) = (outer * term_rows * term_columns, result.layout.len());
    // Threads share a sum if the card would otherwise be idle, or if the sum is long.
    let for_occupancy = (planner.card.multiprocessors * 4 * THREADS / count).min(terms / 4);
    let lane_bits = bits_for(for_occupancy.max(terms / 1024).clamp(1, THREADS));
    let (results, [input, weights, output]) = (results(result, windows), arrays.map(images));
    let (inputs, outputs) = (w.shape()[1], w.shape()[0] / windows.how.groups);
    let params = ConvolveParams {
        results,
        input,
        weights,
        output,
        inputs,
        outputs,
        term_rows,
        term_columns,
        terms,
        lane_bits,
        pass,
        bias: finish.map(|finish| images(finish.bias)).unwrap_or_default(),
        has_relu: finish.is_some_and(|finish| finish.activation == Activation::Relu),
        has_gelu: finish.is_some_and(|finish| finish.activation == Activation::GeluTanh),
    };
    planner.launch(CONVOLVE.of(result.dtype), Grid::of(count.div_ceil(THREADS >> lane_bits)), params)
}

/// For results that are each a sum of at most `terms` elements of the source.
fn pool_params(windows: &Windows, gives: Gives, terms: usize, source: &RawArray, dense: &RawArray) -> PoolParams {
    let divisor = if gives == Gives::Mean { windows.size[0] * windows.size[1] } else { 1 };
    PoolParams {
        results: results(dense, windows),
        source: images(source),
        winners: Images::default(),
        gives,
        is_long: terms > MAX_PLAIN_TERMS,
        divisor_bits: Scalar::of(divisor as f64, source.dtype.wide()).repeated()[0],
    }
}

fn from_windows(planner: &Planner, windows: &Windows, gives: Gives, input: &RawArray, dense: &RawArray) -> Result<()> {
    let terms = if gives == Gives::Mean { windows.size[0] * windows.size[1] } else { 0 };
    let grid = Grid::of(dense.layout.len().div_ceil(THREADS));
    planner.launch(POOL.of(input.dtype), grid, pool_params(windows, gives, terms, input, dense))
}

pub fn pool(planner: &Planner, &Pool { takes_largest, ref windows, input, output }: &Pool) -> Result<()> {
    from_windows(planner, windows, if takes_largest { Gives::Largest } else { Gives::Mean }, input, output)
}

pub fn pool_grad(planner: &Planner, &PoolGrad { ref windows, input, upstream, gradient }: &PoolGrad) -> Result<()> {
    let terms = (0..2).map(|axis| windows.size[axis].div_ceil(windows.how.stride[axis])).product();
    let gives = if input.is_some() { Gives::Largest } else { Gives::Mean };
    let mut params = pool_params(windows, gives, terms, upstream, gradient);
    if let Some(input) = input {
        let winners = new_images(planner, shape_of(upstream), DType::I32, has_channels_last(input))?;
        from_windows(planner, windows, Gives::Winner, input, &winners)?;
        params.winners = images(&winners);
    }
    planner.launch(POOL_GRAD.of(upstream.dtype), Grid::of(gradient.layout.len().div_ceil(THREADS)), params)
}
