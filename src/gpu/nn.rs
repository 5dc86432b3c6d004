//! Plans the kernels of `cuda/window.cuh`.

use super::catalog::Prebuilt;
use super::launch::{Launches, THREADS, bits_for};
use super::{Gpu, context, cudnn};
use crate::nn::{Layers, Pass, Windows, has_channels_last, new_images};
use crate::runtime::RawArray;
use crate::{DType, Result, Scalar, Stream};

/// The most multiplications that our kernel makes in less time than a call of cuDNN takes.
const SMALL: usize = 1 << 22;
/// The most terms that a plain running sum adds accurately.
const MAX_PLAIN_TERMS: usize = 256;

/// Mirrors `Gives` in `cuda/window.cuh`.
#[derive(Clone, Copy)]
enum Gives {
    Mean,
    Largest,
    Winner,
}

impl Launches {
    /// `Results`.
    fn results(&mut self, dense: &RawArray, windows: &Windows) -> &mut Self {
        let Windows { how, size, input, output } = *windows;
        self.sizes(&[dense.address()]).divisor(dense.shape()[1]).divisor(dense.shape()[2]).divisor(dense.shape()[3]);
        self.pair(dense.layout.len(), has_channels_last(dense).into());
        (0..2).fold(self, |this, axis| {
            this.divisor(how.stride[axis]).pair(size[axis], how.padding[axis]);
            this.pair(how.dilation[axis], input[axis]).pair(output[axis], 0)
        })
    }

    /// `Images`.
    fn images(&mut self, array: &RawArray) -> &mut Self {
        array.layout.strides().iter().fold(self.sizes(&[array.address()]), |this, &stride| this.word(stride as u64))
    }
}

/// `arrays` are the source, the winners (or the source again) and the result.
fn pool(
    stream: &Stream,
    kernel: Prebuilt,
    gives: Gives,
    windows: &Windows,
    [source, winners, dense]: [&RawArray; 3],
) -> Result<()> {
    let (Windows { size, how, .. }, is_mean) = (windows, matches!(gives, Gives::Mean));
    let taps = size[0] * size[1];
    let terms = match kernel {
        Prebuilt::PoolGrad(_) => size[0].div_ceil(how.stride[0]) * size[1].div_ceil(how.stride[1]),
        _ if is_mean => taps,
        _ => 0,
    };
    let divisor = Scalar::of(if is_mean { taps as f64 } else { 1.0 }, source.dtype.wide());
    let mut launches = Launches::default();
    launches.prebuilt(stream, kernel, dense.layout.len().div_ceil(THREADS))?;
    launches.results(dense, windows).images(source).images(winners);
    launches.pair(gives as usize, (terms > MAX_PLAIN_TERMS).into()).word(divisor.repeated()[0]);
    // SAFETY: the parameters are a `PoolParams` over these operands, whose sizes are the windows'.
    unsafe { launches.submit(stream, &[source.read(), winners.read(), dense.write()], &[]) }
}

impl Layers for Gpu {
    fn convolve(&self, stream: &Stream, pass: Pass, windows: &Windows, arrays: [&RawArray; 3]) -> Result<()> {
        let ([x, w, y], result) = (arrays, arrays[pass as usize]);
        let (inputs, outputs, count) = (w.shape()[1], w.shape()[0] / windows.how.groups, result.layout.len());
        let (outer, [rows, columns]) = match pass {
            Pass::Forward => (inputs, windows.size),
            Pass::InputGrad => (outputs, windows.size),
            Pass::WeightGrad => (x.shape()[0], windows.output),
        };
        let terms = outer * rows * columns;
        if count * terms > SMALL && cudnn::convolve(stream, pass, windows, arrays)? {
            return Ok(());
        }
        let for_occupancy = (context(stream).multiprocessors * 4 * THREADS / count).min(terms / 4);
        let (lane_bits, mut launches) =
            (bits_for(for_occupancy.max(terms / 1024).clamp(1, THREADS)), Launches::default());
        launches.prebuilt(stream, Prebuilt::Convolve(x.dtype), count.div_ceil(THREADS >> lane_bits))?;
        launches.results(result, windows).images(x).images(w).images(y).divisor(inputs).divisor(outputs);
        launches.divisor(rows).divisor(columns).pair(terms, lane_bits).word(pass as u64);
        // SAFETY: the parameters are a `ConvolveParams` over these operands, whose sizes are the windows'.
        unsafe { launches.submit(stream, &pass.accesses(arrays), &[]) }
    }

    fn pool(
        &self,
        stream: &Stream,
        takes_largest: bool,
        windows: &Windows,
        input: &RawArray,
        output: &RawArray,
    ) -> Result<()> {
        let gives = if takes_largest { Gives::Largest } else { Gives::Mean };
        pool(stream, Prebuilt::Pool(input.dtype), gives, windows, [input, input, output])
    }

    fn pool_grad(
        &self,
        stream: &Stream,
        windows: &Windows,
        input: Option<&RawArray>,
        upstream: &RawArray,
        gradient: &RawArray,
    ) -> Result<()> {
        let kernel = Prebuilt::PoolGrad(upstream.dtype);
        let Some(input) = input else {
            return pool(stream, kernel, Gives::Mean, windows, [upstream, upstream, gradient]);
        };
        let winners =
            new_images(stream, [0, 1, 2, 3].map(|axis| upstream.shape()[axis]), DType::I32, has_channels_last(input))?;
        pool(stream, Prebuilt::Pool(input.dtype), Gives::Winner, windows, [input, input, &winners])?;
        pool(stream, kernel, Gives::Largest, windows, [upstream, &winners, gradient])
    }
}

impl Pass {
    pub(super) fn accesses(self, arrays: [&RawArray; 3]) -> [crate::runtime::Access<'_>; 3] {
        [0, 1, 2].map(|i| if i == self as usize { arrays[i].write() } else { arrays[i].read() })
    }
}
