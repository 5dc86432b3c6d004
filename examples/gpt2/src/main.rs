//! Streams text from a prompt.

use std::io::Write;
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Error, Result, ensure};
use clap::{Parser, ValueEnum};
use cuarray::prelude::*;
use gpt2::{Checkpoint, DEFAULT_MODEL, Generator, Sampling};
use tokenizers::{DecodeOptions, EncodeOptions};

#[derive(Clone, Copy, ValueEnum)]
enum Type {
    F32,
    F16,
    Bf16,
}

/// Continues a text with GPT-2.
#[derive(Parser)]
struct Arguments {
    prompt: String,
    /// A folder, or a model on the Hugging Face Hub.
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: String,
    /// The most tokens to add.
    #[arg(long, default_value = "64")]
    tokens: NonZero<usize>,
    /// Sample from this many of the likeliest tokens, and not greedily.
    #[arg(long)]
    top_k: Option<NonZero<usize>>,
    #[arg(long, default_value_t = 1.0, requires = "top_k")]
    temperature: f32,
    #[arg(long, default_value_t = 0, requires = "top_k")]
    seed: u64,
    /// The type of the weights and the activations.
    #[arg(long, value_enum, default_value_t = Type::F32)]
    dtype: Type,
    /// Use the CPU even if there is a GPU.
    #[arg(long)]
    cpu: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let temperature = arguments.temperature;
    ensure!(temperature >= 0.0 && temperature.is_finite(), "the temperature is {temperature}");
    match arguments.dtype {
        Type::F32 => generate::<f32>(arguments),
        Type::F16 => generate::<f16>(arguments),
        Type::Bf16 => generate::<bf16>(arguments),
    }
}

fn generate<T: Float>(Arguments { prompt, model, tokens, top_k, temperature, seed, cpu, .. }: Arguments) -> Result<()> {
    let device = if cpu { Device::cpu() } else { Device::best() };
    let (checkpoint, stream) = (Checkpoint::find(&model)?, device.stream());
    let (tokenizer, model) = (checkpoint.tokenizer()?, checkpoint.model::<T>(&stream)?);
    let encoded = tokenizer.encode(prompt.as_str(), &EncodeOptions::default()).wait().map_err(Error::msg)?;
    let ids = encoded[0].ids();
    let sampling = top_k.map_or(Sampling::Greedy, |k| Sampling::TopK { k: k.get(), temperature, rng: Rng::new(seed) });

    let prompts = CuMatrix::from_shape(&stream, [1, ids.len()], ids)?.cast::<i64>().eval()?;
    let mut generator = Generator::new(&model, &prompts, tokens.get(), sampling)?;
    let (mut text, mut out) = (tokenizer.decode_stream(ids.to_vec(), DecodeOptions::default()), std::io::stdout());
    write!(out, "{prompt}")?;
    let mut token = generator.newest()?[0] as u32;
    let (start, mut steps) = (Instant::now(), 0);
    while token != model.config().end_of_text {
        write!(out, "{}", text.step(&[token]).map_err(Error::msg)?.unwrap_or_default())?;
        out.flush()?;
        if steps + 1 == tokens.get() {
            break;
        }
        generator.advance()?;
        (token, steps) = (generator.newest()?[0] as u32, steps + 1);
    }
    writeln!(out)?;
    if steps > 0 {
        eprintln!("{:.1} tokens a second, in {} on {device}", steps as f64 / start.elapsed().as_secs_f64(), T::DTYPE);
    }
    Ok(())
}
