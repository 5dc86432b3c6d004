//! Attention, rotary embedding and the normalisations that are expressions.

use crate::routines::attention::{Options, attention};
use crate::routines::{normalize, rotary};
use crate::{DynExpr, DynTensor, Float, Operand, Pairing, Result};

/// Which keys each query of [`Nn::attention`](crate::Nn::attention) sees, and how its scores are made. By default it
/// sees them all. Any of the ways to hide keys can be combined.
///
/// Needs the feature `nn`.
///
/// The methods set the fields from typed operands.
#[derive(Clone, Default)]
#[must_use]
#[non_exhaustive]
pub struct Attention<'a> {
    /// Whether the last query sees all the keys in use, and each one before it one fewer. So the queries are the
    /// newest tokens of a cache. PyTorch's `is_causal` is the same only where there are as many queries as keys.
    pub is_causal: bool,
    /// `bool`s that broadcast to `[batch, heads, queries, keys]`. False hides a key.
    pub mask: Option<DynExpr<'a>>,
    /// Added to the scaled scores. It has the queries' type, and broadcasts as a mask does. −∞ hides a key.
    pub bias: Option<DynExpr<'a>>,
    /// How many of the first keys are in use: one `i64`, or one for each of the batch. They are read on the device, so
    /// one graph serves a growing cache.
    pub key_lengths: Option<DynExpr<'a>>,
    /// Multiplies the products of queries and keys. By default it is one over the root of their size.
    pub scale: Option<f64>,
}

impl<'a> Attention<'a> {
    /// With [`is_causal`](field@Self::is_causal) set.
    pub fn causal() -> Self {
        Attention { is_causal: true, ..Attention::default() }
    }

    /// With this [`mask`](field@Self::mask).
    pub fn mask(self, mask: impl Operand<'a, bool>) -> Self {
        Attention { mask: Some(DynExpr::new(mask.into_term())), ..self }
    }

    /// With this [`bias`](field@Self::bias).
    pub fn bias<T: Float>(self, bias: impl Operand<'a, T>) -> Self {
        Attention { bias: Some(DynExpr::new(bias.into_term())), ..self }
    }

    /// With these [`key_lengths`](field@Self::key_lengths).
    pub fn key_lengths(self, lengths: impl Operand<'a, i64>) -> Self {
        Attention { key_lengths: Some(DynExpr::new(lengths.into_term())), ..self }
    }

    /// With this [`scale`](field@Self::scale).
    pub fn scale(self, scale: f64) -> Self {
        Attention { scale: Some(scale), ..self }
    }
}

impl<'a> DynExpr<'a> {
    /// See [`Nn::attention`](crate::Nn::attention).
    pub fn attention(self, keys: DynExpr, values: DynExpr, how: Attention) -> Result<DynTensor> {
        let Attention { is_causal, mask, bias, key_lengths, scale } = how;
        let [mask, bias, lengths] = [mask, bias, key_lengths].map(|given| given.map(|given| given.term));
        let options = Options { mask, bias, lengths, is_causal, scale };
        self.run("attention", |stream, queries| attention(stream, [queries, &keys.term, &values.term], &options))
    }

    /// See [`Nn::rotary`](crate::Nn::rotary).
    pub fn rotary(self, positions: DynExpr<'a>, base: f64, pairing: Pairing) -> Self {
        DynExpr::new(rotary::rotary(&self.term, &positions.term, base, pairing).into())
    }

    /// See [`Nn::rms_norm`](crate::Nn::rms_norm).
    pub fn rms_norm(self, gain: DynExpr<'a>, epsilon: f64) -> Self {
        DynExpr::new(normalize::rms_norm(&self.term, &gain.term, epsilon).into())
    }

    /// See [`Nn::batch_norm`](crate::Nn::batch_norm).
    pub fn batch_norm(self, mean: Self, variance: Self, gain: Self, bias: Self, epsilon: f64) -> Self {
        let channels = [&mean.term, &variance.term, &gain.term, &bias.term];
        DynExpr::new(normalize::batch_norm(&self.term, channels, epsilon).into())
    }
}
