//! The short kernels of a decoding step, which start before their predecessors end.

use cuarray::Result;
use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};

use crate::assert_error;

crate::tests! {
    Both: a_few_rows_are_put_in_order;
    Gpu: every_operand_may_have_just_been_written;
}

/// On both sides of a warp of indices, with duplicates and negative ones.
fn a_few_rows_are_put_in_order(stream: &Stream) -> Result<()> {
    const LENGTH: usize = 11;
    for (count, width) in [1, 2, 31, 32, 33].into_iter().flat_map(|count| [1, 3, 8, 200].map(|width| (count, width))) {
        let places = Vec::from_iter((0..count as i64).map(|i| i * i % 19 - 9));
        let values = Vec::from_iter(1..=(2 * count * width) as i16);
        let mut expected = vec![0; 2 * LENGTH * width];
        for (number, row) in values.chunks(width).enumerate() {
            let place = number / count * LENGTH + places[number % count].rem_euclid(LENGTH as i64) as usize;
            expected[place * width..][..width].copy_from_slice(row);
        }
        let values = CuTensor::from_shape(stream, [2, count, width], &values)?;
        let mut places = CuVector::from_slice(stream, &places)?;
        let mut target = CuTensor::<i16>::zeros(stream, [2, LENGTH, width])?;
        target.put(1, &places, &values)?;
        assert_eq!(target.to_vec()?, expected, "{count} rows of {width}");
        target.fill(0)?;
        target.put(1, places.flip(0)?.cast::<i32>().eval()?.flip(0)?, &values)?;
        assert_eq!(target.to_vec()?, expected, "{count} rows of {width}, at a view of i32");

        places.set([count - 1], LENGTH as i64)?;
        assert_error!(target.put(1, &places, -1).and_then(|()| stream.synchronize()), Index, "11");
        assert!(target.take_error()?.is_some());
        assert_eq!(target.to_vec()?, expected, "a bad index writes nothing");
    }
    Ok(())
}

const HEADS: usize = 4;
const WIDTH: usize = 256;
const CAPACITY: usize = 400;

/// A layer whose weights, gain and cache change between any two of its kernels.
struct Layer {
    x: CuMatrix<bf16>,
    gain: CuVector<bf16>,
    weights: CuMatrix<bf16>,
    cache: CuTensor<bf16>,
    length: CuVector<i64>,
}

impl Layer {
    fn new(stream: &Stream, seed: u64) -> Result<Layer> {
        let mut layer = Layer {
            x: CuMatrix::zeros(stream, [2, WIDTH])?,
            gain: CuVector::ones(stream, WIDTH)?,
            weights: CuMatrix::zeros(stream, [WIDTH, WIDTH])?,
            cache: CuTensor::zeros(stream, [2, CAPACITY, HEADS, WIDTH / HEADS])?,
            length: CuVector::full(stream, 1, 250)?,
        };
        let mut rng = Rng::new(seed);
        rng.fill_normal(&mut layer.x, bf16::ZERO, bf16::ONE)?;
        rng.fill_normal(&mut layer.weights, bf16::ZERO, bf16::from_f32(0.06))?;
        Ok(layer)
    }

    /// `pause` comes between each two kernels.
    fn step(&mut self, pause: &dyn Fn() -> Result<()>) -> Result<()> {
        self.gain.update(|gain| -gain).and_then(|()| pause())?;
        let normed = self.x.layer_norm(&self.gain, &self.gain, 1e-5)?;
        pause().and_then(|()| self.weights.update(|weights| -weights)).and_then(|()| pause())?;
        let heads =
            (normed.matmul_expr(&self.weights) + &self.gain).eval()?.into_reshape([2, 1, HEADS, WIDTH / HEADS])?;
        pause().and_then(|()| self.cache.put(1, &self.length, &heads)).and_then(|()| pause())?;
        self.length += 1;
        pause()?;
        let (past, how) = (self.cache.swap_axes(1, 2)?, Attention::causal().key_lengths(&self.length));
        let mixed =
            heads.swap_axes(1, 2)?.attention(&past, &past, how)?.into_swap_axes(1, 2)?.into_reshape([2, WIDTH])?;
        pause()?;
        self.x.assign((mixed.matmul_expr(self.weights.t()) + &normed).gelu_tanh()).and_then(|()| pause())
    }
}

/// Three layers that share nothing may run side by side in a graph. A wait between all kernels gives the same bits.
fn every_operand_may_have_just_been_written(stream: &Stream) -> Result<()> {
    const STEPS: usize = 60;
    let layers = || (0..3).map(|seed| Layer::new(stream, seed)).collect::<Result<Vec<_>>>();
    let [mut paused, mut hurried, mut replayed] = [layers()?, layers()?, layers()?];
    let (graph, ()) = stream.capture(|| replayed.iter_mut().try_for_each(|layer| layer.step(&|| Ok(()))))?;
    for _ in 0..STEPS {
        paused.iter_mut().try_for_each(|layer| layer.step(&|| stream.synchronize()))?;
    }
    (0..STEPS).try_for_each(|_| hurried.iter_mut().try_for_each(|layer| layer.step(&|| Ok(()))))?;
    (0..STEPS).try_for_each(|_| graph.replay())?;
    for (expected, actual) in paused.iter().cycle().zip(hurried.iter().chain(&replayed)) {
        assert!(expected.x.is_finite().all()?.item()?);
        compare(&actual.x, &expected.x, Tolerance::EXACT)?;
        compare(&actual.cache, &expected.cache, Tolerance::EXACT)?;
    }
    Ok(())
}
