//! Recursive filters and spectra: against SciPy, against the CPU or the definition, and their errors.

#[cfg(feature = "fft")]
mod convolution;
mod recursive;
#[cfg(feature = "fft")]
mod spectral;

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{Dyn, DynExpr, Result};

use crate::accuracy::epsilon_and_tiniest;
use crate::samples::{Form, Values, arrange, cpu, mirror, seeded, values};

pub fn tests() -> Vec<crate::Test> {
    let modules = [
        recursive::tests(),
        #[cfg(feature = "fft")]
        spectral::tests(),
        #[cfg(feature = "fft")]
        convolution::tests(),
    ];
    modules.into_iter().flatten().collect()
}

/// A fixture's call, such as `fft:0,1:4,4:2`: a name, and lists of numbers.
fn parsed(call: &str) -> (&str, Vec<Vec<usize>>) {
    let mut words = call.split(':');
    (words.next().unwrap(), words.map(|list| list.split(',').flat_map(str::parse).collect()).collect())
}

/// On the CPU, and within 2 of zero.
fn noise(dtype: DType, shape: &[usize]) -> Result<DynTensor> {
    values(&mut seeded(shape.iter().sum::<usize>() as u64), dtype, shape, Values::Tame)
}

fn placed(stream: &Stream, values: &DynTensor, form: Form) -> Result<DynTensor> {
    mirror(stream, &arrange(&cpu(), values, form)?).map(|[array, _]| array)
}

/// Real or complex as before, with the precision of `real`. On the CPU.
fn in_precision(array: &DynTensor, real: DType) -> Result<DynTensor> {
    let complex = if real == DType::F64 { DType::C64 } else { DType::C32 };
    DynExpr::from(array.to_device(&cpu())?).cast(if array.dtype().is_complex() { complex } else { real }).eval()
}

fn widened(array: &DynTensor) -> Result<Vec<Complex<f64>>> {
    DynExpr::from(array.to_device(&cpu())?).cast(DType::C64).eval()?.into_typed::<_, Dyn>()?.to_vec()
}

/// To some ε of the largest finite value: so many of the result's type, and so many of `f64`.
fn check_near(actual: &DynTensor, expected: &DynTensor, [own, double]: [f64; 2]) -> Result<()> {
    let sizes = widened(expected)?.into_iter().map(|value| value.norm());
    let largest = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
    let bound = (own * epsilon_and_tiniest(actual.dtype()).0 + double * f64::EPSILON) * largest;
    compare(&in_precision(actual, DType::F64)?, &in_precision(expected, DType::F64)?, Tolerance::within(0.0, bound))
}
