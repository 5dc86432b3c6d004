//! Times GPT-2 small's shapes, with random weights, on a GPU. `speed.py` does the same with PyTorch.

use std::cell::RefCell;
use std::time::Instant;

use anyhow::Result;
use cuarray::prelude::*;
use gpt2::{Config, Generator, Model, Sampling};

const SMALL: Config = Config {
    layers: 12,
    heads: 12,
    width: 768,
    hidden_width: None,
    positions: 1024,
    vocabulary: 50_257,
    epsilon: 1e-5,
    end_of_text: 50_256,
};
const PREFILL: [usize; 2] = [8, 1024];
/// The tokens in the cache, halfway through the steps that are timed.
const CONTEXT: usize = 512;
const DECODING_STEPS: usize = 20;
const ROUNDS: usize = 5;

/// The median of some rounds of `calls`, after one that warms up.
fn microseconds(stream: &Stream, calls: usize, mut call: impl FnMut() -> cuarray::Result<()>) -> Result<f64> {
    let mut round = || {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        stream.synchronize().map(|()| start.elapsed().as_secs_f64() * 1e6 / calls as f64)
    };
    round()?;
    stream.device().finish_compiling()?;
    let mut times = (0..ROUNDS).map(|_| round()).collect::<cuarray::Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

fn random_model<T: Float>(stream: &Stream) -> Result<Model<T>> {
    let rng = RefCell::new(Rng::new(0));
    Model::new(SMALL, |name, shape| {
        let is_gain = shape.len() == 1 && name.ends_with("weight");
        let mut array = CuTensor::zeros(stream, shape)?;
        rng.borrow_mut().fill_normal(&mut array, T::from_f64(f64::from(is_gain)), T::from_f64(0.02))?;
        Ok(array)
    })
}

fn random_tokens(stream: &Stream, shape: [usize; 2]) -> cuarray::Result<CuMatrix<i64>> {
    let mut tokens = CuMatrix::zeros(stream, shape)?;
    Rng::new(1).fill_integers(&mut tokens, 0..SMALL.vocabulary as i64).map(|()| tokens)
}

/// The memory is the peak beyond the weights and the cache. A pool keeps its peak, so no earlier work may take more.
fn prefill<T: Float>(stream: &Stream) -> Result<()> {
    let (model, tokens) = (random_model::<T>(stream)?, random_tokens(stream, PREFILL)?);
    let (mut cache, pool) = (model.cache(PREFILL[0], PREFILL[1])?, stream.device().pool());
    let held = pool.usage().in_use;
    let time = microseconds(stream, 4, || cache.clear().and_then(|()| model.forward(&tokens, &mut cache).map(drop)))?;
    println!("prefill {} {PREFILL:?}\t{time:.0} µs\t{} MiB", T::DTYPE, (pool.usage().peak - held) >> 20);
    Ok(())
}

fn decode<T: Float>(stream: &Stream) -> Result<()> {
    let model = random_model::<T>(stream)?;
    let length = CONTEXT - DECODING_STEPS - ROUNDS * DECODING_STEPS / 2;
    for batch in [1, 4, 16] {
        let prompts = random_tokens(stream, [batch, length])?;
        let mut generator = Generator::new(&model, &prompts, SMALL.positions - length, Sampling::Greedy)?;
        let time = microseconds(stream, DECODING_STEPS, || generator.advance())?;
        println!("decode {} batch {batch}\t{time:.0} µs", T::DTYPE);
    }
    Ok(())
}

/// One block's, on views of a projection.
fn attention<T: Float>(stream: &Stream) -> Result<()> {
    let mut parts = CuTensor::<T>::zeros(stream, [PREFILL[0], PREFILL[1], 3, SMALL.heads, SMALL.width / SMALL.heads])?;
    Rng::new(2).fill_normal(&mut parts, T::from_f64(0.0), T::from_f64(1.0))?;
    let parts = parts.into_permute([2, 0, 3, 1, 4])?;
    let (queries, keys, values) = (parts.index(0, 0)?, parts.index(0, 1)?, parts.index(0, 2)?);
    let time = microseconds(stream, 20, || (&queries).attention(&keys, &values, Attention::causal()).map(drop))?;
    println!("attention {} {PREFILL:?}\t{time:.0} µs", T::DTYPE);
    Ok(())
}

fn main() -> Result<()> {
    let stream = Device::gpu(0)?.stream();
    prefill::<bf16>(&stream)?;
    prefill::<f32>(&stream)?;
    decode::<bf16>(&stream)?;
    decode::<f32>(&stream)?;
    attention::<bf16>(&stream)?;
    attention::<f32>(&stream)
}
