//! The real model against what transformers makes of it in `f64`, on the best device. The first run downloads it.

use std::process::{Command, Output};
use std::sync::LazyLock;

use anyhow::Result;
use cuarray::prelude::*;
use gpt2::{Checkpoint, DEFAULT_MODEL, Generator, Sampling};
use serde::Deserialize;

#[derive(Deserialize)]
struct Fixture {
    prompt: String,
    ids: Vec<i64>,
    continuation: String,
    /// Between the tokens whose logits are the samples.
    spacing: usize,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    token: i64,
    largest: f32,
    samples: Vec<f32>,
}

/// The logits are near -70, so this is about 130 of their last places.
const TOLERANCE: f32 = 1e-3;

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| serde_json::from_str(include_str!("fixture.json")).unwrap());
/// Shared, so that only one test downloads.
static CHECKPOINT: LazyLock<Checkpoint> = LazyLock::new(|| Checkpoint::find(DEFAULT_MODEL).unwrap());

fn run(arguments: &[&str]) -> Output {
    LazyLock::force(&CHECKPOINT);
    Command::new(env!("CARGO_BIN_EXE_gpt2")).args(arguments).output().unwrap()
}

#[test]
fn the_logits_match_at_every_step() -> Result<()> {
    let (Fixture { ids, spacing, steps, .. }, stream) = (&*FIXTURE, Device::best().stream());
    let model = CHECKPOINT.model::<f32>(&stream)?;
    let (mut cache, mut new) = (model.cache(1, ids.len() + steps.len())?, ids.clone());
    for (number, step) in steps.iter().enumerate() {
        let logits = model.forward(&CuMatrix::from_shape(&stream, [1, new.len()], &new)?, &mut cache)?.to_vec()?;
        let samples = logits.iter().step_by(*spacing).zip(&step.samples);
        for (actual, expected) in samples.chain([(&logits[step.token as usize], &step.largest)]) {
            assert!((actual - expected).abs() <= TOLERANCE, "step {number}: {actual}, not {expected}");
        }
        new = vec![step.token];
    }
    Ok(())
}

#[test]
fn the_graph_gives_the_greedy_tokens_for_each_text_of_a_batch() -> Result<()> {
    let (Fixture { ids, steps, .. }, stream) = (&*FIXTURE, Device::best().stream());
    let other = Vec::from_iter(ids.iter().rev().copied());
    let prompts = CuMatrix::from_shape(&stream, [2, ids.len()], &[&other[..], ids].concat())?;
    let mut generator = Generator::new(&CHECKPOINT.model::<f32>(&stream)?, &prompts, steps.len(), Sampling::Greedy)?;
    for (number, step) in steps.iter().enumerate() {
        assert_eq!(generator.newest()?[1], step.token, "step {number}");
        generator.advance()?;
    }
    Ok(())
}

#[test]
fn the_program_continues_the_prompt() {
    let output = run(&[&FIXTURE.prompt, "--tokens", "16"]);
    let [text, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(text, format!("{}{}\n", FIXTURE.prompt, FIXTURE.continuation), "{notes}");
    assert!(notes.contains("tokens a second"), "{notes}");
}

#[test]
fn mistakes_are_named() {
    let mistakes: [(&[&str], _); _] = [
        (&[""], "the prompt is empty"),
        (&["Hello", "--tokens", "1024"], "exceed the model's 1024"),
        (&["Hello", "--model", env!("CARGO_MANIFEST_DIR")], "has no config.json"),
        (&["Hello", "--top-k", "5", "--temperature", "nan"], "the temperature is NaN"),
    ];
    for (arguments, message) in mistakes {
        let output = run(arguments);
        let notes = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && notes.contains(message), "{arguments:?}: {notes}");
    }
}

#[test]
fn top_k_samples_the_softmax_anew_in_each_replay() -> Result<()> {
    const DRAWS: usize = 10_000;
    let (stream, temperature) = (Device::best().stream(), 2.0);
    let weights = CuVector::from_slice(&stream, &[0.2f32, 0.05, 0.5, 0.3])?;
    let logits = (weights.ln() * temperature).broadcast([DRAWS, 4]).eval()?;
    let mut sampling = Sampling::TopK { k: 3, temperature, rng: Rng::new(1) };
    let (graph, tokens) = stream.capture(|| sampling.choose(&logits))?;
    let draw = || graph.replay().and_then(|()| tokens.to_vec());
    let (first, second) = (draw()?, draw()?);
    assert_ne!(first, second);
    for (token, chance) in [(0, 0.2), (1, 0.0), (2, 0.5), (3, 0.3)] {
        let share = first.iter().filter(|&&drawn| drawn == token).count() as f64 / DRAWS as f64;
        // Four standard deviations.
        assert!((share - chance).abs() <= 4.0 * (chance * (1.0 - chance) / DRAWS as f64).sqrt(), "{token}: {share}");
    }
    Ok(())
}
