//! Generating tokens, with one graph for every step after the prompt.

use anyhow::ensure;
use cuarray::Result;
use cuarray::prelude::*;

use crate::Model;

/// How a token is chosen from its logits.
pub enum Sampling {
    /// The likeliest.
    Greedy,
    /// One of the `k` likeliest, by the softmax of their logits over the temperature.
    TopK { k: usize, temperature: f32, rng: Rng },
}

impl Sampling {
    /// A column with a token for each row of logits.
    pub fn choose<T: Float>(&mut self, logits: &CuMatrix<T>) -> Result<CuMatrix<i64>> {
        let Sampling::TopK { k, temperature, rng } = self else { return logits.along(1).argmax().eval() };
        let (best, tokens) = logits.top_k(1, *k)?;
        // With Gumbel noise added, the largest logit is a sample of their softmax.
        let mut noise = CuMatrix::<f32>::zeros(best.stream(), [best.shape()[0], *k])?;
        rng.fill_exponential(&mut noise, 1.0)?;
        tokens.take_along_axis(1, (best.cast::<f32>() - noise.ln() * *temperature).along(1).argmax())
    }
}

/// Continues some texts side by side. The graph keeps the weights and the cache alive.
pub struct Generator {
    newest: CuMatrix<i64>,
    step: Graph,
}

impl Generator {
    /// Reads a row of `prompts` for each text, and chooses the first of up to `count` new tokens.
    pub fn new<T: Float>(
        model: &Model<T>,
        prompts: &CuMatrix<i64>,
        count: usize,
        mut sampling: Sampling,
    ) -> anyhow::Result<Generator> {
        let (batch, length, most) = (prompts.shape()[0], prompts.shape()[1], model.config().positions);
        ensure!(length > 0, "the prompt is empty");
        ensure!(length.saturating_add(count) <= most, "{length} tokens and {count} new ones exceed the model's {most}");
        let mut cache = model.cache(batch, length + count)?;
        let mut newest = sampling.choose(&model.forward(prompts, &mut cache)?)?;
        let (step, ()) = prompts.stream().capture(|| {
            let next = sampling.choose(&model.forward(&newest, &mut cache)?)?;
            newest.assign(&next)
        })?;
        Ok(Generator { newest, step })
    }

    /// Waits for each text's newest token.
    pub fn newest(&self) -> Result<Vec<i64>> {
        self.newest.to_vec()
    }

    /// Starts on the next tokens, without waiting.
    pub fn advance(&mut self) -> Result<()> {
        self.step.replay()
    }
}
