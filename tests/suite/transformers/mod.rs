//! Attention, rotary embedding, RMS norm and batch norm, against their plain formulas in `f64`.

mod attention;
mod decoding;
mod layers;

use cuarray::prelude::*;
use cuarray::{DynExpr, Error, ErrorKind, Result};

use crate::samples::cpu;

const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

pub fn tests() -> Vec<crate::Test> {
    attention::tests().into_iter().chain(decoding::tests()).chain(layers::tests()).collect()
}

/// On the CPU.
fn widened(array: &DynTensor) -> Result<CuTensor<f64>> {
    DynExpr::from(array.to_device(&cpu())?).cast(DType::F64).eval()?.into_typed()
}

fn rounded(values: Expr<f64, impl Rank>, dtype: DType) -> Result<DynTensor> {
    values.into_untyped().cast(dtype).eval()
}

/// Fails unless each element is within its bound. The message says where along each axis the others are.
fn check_within(actual: &DynTensor, expected: &CuTensor<f64>, bounds: &[f64]) -> Result<()> {
    let shape = expected.shape();
    assert_eq!((actual.shape(), bounds.len()), (shape, expected.len()));
    let (actual, expected) = (widened(actual)?.to_vec()?, expected.to_vec()?);
    let is_near = |i: usize| (actual[i] - expected[i]).abs() <= bounds[i];
    let wrong = Vec::from_iter((0..bounds.len()).filter(|&i| !is_near(i)));
    let Some(&first) = wrong.first() else { return Ok(()) };
    let along = |axis: usize| {
        let stride: usize = shape[axis + 1..].iter().product();
        let indices = std::collections::BTreeSet::from_iter(wrong.iter().map(|i| i / stride % shape[axis]));
        format!("{} from {:?}", indices.len(), Vec::from_iter(indices.iter().take(10)))
    };
    let (places, count) = (Vec::from_iter((0..shape.len()).map(along)).join("; "), wrong.len());
    let (actual, expected, bound) = (actual[first], expected[first], bounds[first]);
    let message = format!("{count} of {shape:?} are wrong, at {places}. Number {first} is {actual:e}");
    Err(Error::new(ErrorKind::Argument, format!("{message}, not {expected:e} ± {bound:.1e}")))
}
