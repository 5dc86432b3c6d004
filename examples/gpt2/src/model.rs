//! The network, and its cache of keys and values.

use anyhow::ensure;
use cuarray::Result;
use cuarray::prelude::*;
use serde::Deserialize;

/// What the network needs of `config.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    #[serde(rename = "n_layer")]
    pub layers: usize,
    #[serde(rename = "n_head")]
    pub heads: usize,
    #[serde(rename = "n_embd")]
    pub width: usize,
    /// Of the hidden layer of each block; by default four times the width.
    #[serde(rename = "n_inner")]
    pub hidden_width: Option<usize>,
    /// The most tokens in a text.
    #[serde(rename = "n_positions")]
    pub positions: usize,
    #[serde(rename = "vocab_size")]
    pub vocabulary: usize,
    #[serde(rename = "layer_norm_epsilon")]
    pub epsilon: f64,
    #[serde(rename = "eos_token_id")]
    pub end_of_text: u32,
}

struct Linear<T> {
    weights: CuMatrix<T>,
    bias: CuVector<T>,
}

impl<T: Float> Linear<T> {
    fn of<'a>(&'a self, x: &'a CuMatrix<T>) -> Expr<'a, T, cuarray::R2> {
        x.matmul_expr(&self.weights) + &self.bias
    }
}

struct Norm<T> {
    gain: CuVector<T>,
    bias: CuVector<T>,
    epsilon: f64,
}

impl<T: Float> Norm<T> {
    fn of(&self, x: &CuMatrix<T>) -> Result<CuMatrix<T>> {
        x.layer_norm(&self.gain, &self.bias, self.epsilon)
    }
}

struct Block<T> {
    before_attention: Norm<T>,
    to_heads: Linear<T>,
    from_heads: Linear<T>,
    before_hidden: Norm<T>,
    to_hidden: Linear<T>,
    from_hidden: Linear<T>,
}

/// The keys and values of the tokens so far. Its length is on the device, so that one graph serves every step.
pub struct Cache<T> {
    /// For each block, `[batch, capacity, keys and values, heads, size]`.
    blocks: Vec<CuTensor<T>>,
    length: CuScalar<i64>,
}

impl<T> Cache<T> {
    /// Forgets every token.
    pub fn clear(&mut self) -> Result<()> {
        self.length.fill(0)
    }
}

impl<T: Float> Block<T> {
    /// `x` has a row for each new token of each text. Those go at `positions`, and the cache then holds `length`.
    fn attend(
        &self,
        x: &CuMatrix<T>,
        cache: &mut CuTensor<T>,
        positions: &CuVector<i64>,
        length: &CuScalar<i64>,
    ) -> Result<CuMatrix<T>> {
        let [batch, heads, size] = [0, 3, 4].map(|axis| cache.shape()[axis]);
        let projected = self.to_heads.of(&self.before_attention.of(x)?).eval()?;
        let parts = projected.reshape([batch, positions.len(), 3, heads, size])?;
        cache.put(1, positions, parts.slice_axis(2, 1..)?)?;

        let queries = parts.index(2, 0)?.into_swap_axes(1, 2)?;
        let past = cache.permute([2, 0, 3, 1, 4])?;
        let mixed = queries.attention(past.index(0, 0)?, past.index(0, 1)?, Attention::causal().key_lengths(length))?;
        let merged = mixed.into_swap_axes(1, 2)?.into_reshape([batch * positions.len(), heads * size])?;
        (self.from_heads.of(&merged) + x).eval()
    }

    fn feed_forward(&self, x: &CuMatrix<T>) -> Result<CuMatrix<T>> {
        let hidden = self.to_hidden.of(&self.before_hidden.of(x)?).gelu_tanh().eval()?;
        (self.from_hidden.of(&hidden) + x).eval()
    }
}

pub struct Model<T> {
    config: Config,
    of_tokens: CuMatrix<T>,
    of_positions: CuMatrix<T>,
    blocks: Vec<Block<T>>,
    last_norm: Norm<T>,
}

impl<T: Float> Model<T> {
    /// `source` gives each array, from its name in transformers and the shape that it should have.
    pub fn new(config: Config, source: impl Fn(&str, &[usize]) -> Result<CuTensor<T>>) -> anyhow::Result<Self> {
        let Config { heads, width, epsilon, .. } = config;
        ensure!(heads > 0 && width.is_multiple_of(heads), "a width of {width} does not make {heads} heads");
        let hidden_width = config.hidden_width.unwrap_or(4 * width);
        let array = |name: &str, part: &str, shape: &[usize]| {
            let name = format!("{name}.{part}");
            let array = source(&name, shape)?;
            ensure!(array.shape() == shape, "{name} has shape {:?}, but the configuration {shape:?}", array.shape());
            Ok(array)
        };
        let matrix = |name: &str, shape: [usize; 2]| anyhow::Ok(array(name, "weight", &shape)?.into_rank()?);
        let vector = |name: &str, part: &str, len: usize| anyhow::Ok(array(name, part, &[len])?.into_rank()?);
        let linear = |name: &str, shape: [usize; 2]| {
            anyhow::Ok(Linear { weights: matrix(name, shape)?, bias: vector(name, "bias", shape[1])? })
        };
        let norm = |name: &str| {
            anyhow::Ok(Norm { gain: vector(name, "weight", width)?, bias: vector(name, "bias", width)?, epsilon })
        };
        let block = |number: usize| {
            anyhow::Ok(Block {
                before_attention: norm(&format!("h.{number}.ln_1"))?,
                to_heads: linear(&format!("h.{number}.attn.c_attn"), [width, 3 * width])?,
                from_heads: linear(&format!("h.{number}.attn.c_proj"), [width, width])?,
                before_hidden: norm(&format!("h.{number}.ln_2"))?,
                to_hidden: linear(&format!("h.{number}.mlp.c_fc"), [width, hidden_width])?,
                from_hidden: linear(&format!("h.{number}.mlp.c_proj"), [hidden_width, width])?,
            })
        };
        Ok(Model {
            of_tokens: matrix("wte", [config.vocabulary, width])?,
            of_positions: matrix("wpe", [config.positions, width])?,
            blocks: (0..config.layers).map(block).collect::<anyhow::Result<_>>()?,
            last_norm: norm("ln_f")?,
            config,
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// An empty one, for `batch` texts of up to `capacity` tokens.
    pub fn cache(&self, batch: usize, capacity: usize) -> Result<Cache<T>> {
        let (&Config { heads, width, .. }, stream) = (&self.config, self.of_tokens.stream());
        let blocks = self.blocks.iter().map(|_| CuTensor::zeros(stream, [batch, capacity, 2, heads, width / heads]));
        Ok(Cache { blocks: blocks.collect::<Result<_>>()?, length: CuScalar::new(stream, 0)? })
    }

    /// Adds a row of `tokens` to each text in the cache, and returns the logits of the token that follows each.
    pub fn forward(&self, tokens: &CuMatrix<i64>, cache: &mut Cache<T>) -> Result<CuMatrix<T>> {
        let (batch, count, width) = (tokens.shape()[0], tokens.shape()[1], self.config.width);
        let positions = (&cache.length + indices::<i64, _>(count, 0)).eval()?;
        cache.length += count as i64;

        let embedded = self.of_tokens.take(0, &tokens.ravel()?)?.into_reshape([batch, count, width])?;
        let mut x = (embedded + self.of_positions.take_expr(0, &positions)).reshape([batch * count, width]).eval()?;
        for (block, past) in self.blocks.iter().zip(&mut cache.blocks) {
            x = block.attend(&x, past, &positions, &cache.length)?;
            x = block.feed_forward(&x)?;
        }
        let last = x.into_slice_axis(0, step(count - 1.., count as isize))?;
        self.last_norm.of(&last)?.matmul(self.of_tokens.t())
    }
}
