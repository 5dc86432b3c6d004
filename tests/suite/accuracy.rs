//! The bounds of docs/numerics.md, as a check of one result against a reference.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, scalars};
use cuarray::{Accuracy, DynExpr, Error, ErrorKind, Op, Reduction, Result};

use crate::operation::{op_named, run};
use crate::samples::cpu;

/// The gap above 1, and the smallest positive value.
pub fn epsilon_and_tiniest(dtype: DType) -> (f64, f64) {
    match dtype.real() {
        DType::F16 => (f16::EPSILON.into(), f16::from_bits(1).into()),
        DType::BF16 => (bf16::EPSILON.into(), bf16::from_bits(1).into()),
        DType::F32 => (f32::EPSILON.into(), f32::from_bits(1).into()),
        _ => (f64::EPSILON, f64::from_bits(1)),
    }
}

fn magnitudes(array: &DynTensor) -> Result<DynTensor> {
    DynExpr::apply(Op::Abs, [DynExpr::from(array.to_device(&cpu())?).cast(DType::C64)]).eval()
}

fn floats(array: &DynTensor, shape: &[usize]) -> Result<Vec<f64>> {
    array.broadcast(shape)?.into_typed::<f64, cuarray::Dyn>()?.to_vec()
}

/// Fails unless `actual` is within the operation's bound of `expected`.
pub fn check(name: &str, inputs: &[DynTensor], actual: &DynTensor, expected: &DynTensor) -> Result<()> {
    let (dtype, shape, kind) = (expected.dtype(), expected.shape(), name.split(':').next().unwrap_or(name));
    let (epsilon, tiniest) = epsilon_and_tiniest(dtype);
    let working = if dtype.size() == 2 { f32::EPSILON.into() } else { epsilon };
    let accuracy = op_named(name).map(|op| op.accuracy(inputs[inputs.len() / 3].dtype()));
    let moves_values =
        ["cast", "min", "max", "sort", "take", "take_along_axis", "put", "put_along_axis", "concat", "stack"];
    if !dtype.is_inexact() || moves_values.contains(&kind) || accuracy == Some(Accuracy::Exact) || expected.is_empty() {
        return compare(actual, expected, Tolerance::EXACT);
    }
    if accuracy == Some(Accuracy::Function) {
        return compare(actual, expected, Tolerance::ulps(if dtype.size() == 2 { 1 } else { 4 }));
    }
    if actual.shape() != shape || actual.dtype() != dtype {
        return compare(actual, expected, Tolerance::EXACT);
    }

    // The error may be `relative * |expected| + absolute[i]`.
    let sizes = inputs.iter().map(magnitudes).collect::<Result<Vec<_>>>()?;
    let (len, count) = (expected.len(), (inputs[0].len() / expected.len()).max(1) as f64);
    let size = |i: usize| floats(&sizes[i], shape);
    let scaled = |factor: f64, values: Vec<f64>| values.iter().map(|x| factor * x).collect::<Vec<_>>();
    let of_sizes =
        |factor: f64| run(name, &sizes).and_then(|total| floats(&total, shape)).map(|total| scaled(factor, total));
    let largest = |i: usize| {
        let finite = DynExpr::apply(
            Op::Select,
            [DynExpr::apply(Op::IsFinite, [(&sizes[i]).into()]), (&sizes[i]).into(), cuarray::Scalar::from(0.0).into()],
        );
        Ok::<_, Error>(
            floats(&finite.reduce(Reduction::Max, None).unwrap_or(DynTensor::filled(&cpu(), &[], 0.0.into())?), &[])?
                [0],
        )
    };
    let pairwise = |terms: f64| (terms.log2() + 2.0) * working;
    let (relative, absolute) = match kind {
        "sum" | "mean" => (epsilon, of_sizes(pairwise(count))?),
        "cumsum" | "dot" => (epsilon, of_sizes(pairwise(inputs[0].len() as f64))?),
        "matmul" => {
            // Random errors grow as the root of the depth. The worst-case bound would pass a deep sum that lost terms.
            let depth = inputs[0].shape()[inputs[0].rank() - 1] as f64;
            (epsilon, of_sizes(working * (depth.min(depth.sqrt() + 8.0) + 2.0))?)
        }
        "correlate" => (epsilon, of_sizes(working * (inputs[1].len() + 2) as f64)?),
        "prod" => (epsilon + 2.0 * count * working, vec![0.0; len]),
        "norm" => (epsilon + pairwise(count), vec![0.0; len]),
        "var" => (epsilon, vec![8.0 * working * largest(0)?.powi(2); len]),
        "std" => (epsilon, vec![8.0 * working * largest(0)?; len]),
        "log_softmax" => (8.0 * epsilon, vec![8.0 * working * (1.0 + largest(0)?); len]),
        "softmax" => (epsilon + 8.0 * working * (1.0 + largest(0)?), vec![0.0; len]),
        "softmax_grad" => {
            let line = inputs[0].shape()[name[kind.len() + 1..].parse::<usize>().expect("an axis")] as f64;
            (8.0 * epsilon, scaled(8.0 * working * largest(1)? * (1.0 + line * largest(0)?), size(0)?))
        }
        // With the tests' epsilon of 1/4, the deviation is at least 1/2.
        "layer_norm" => (8.0 * epsilon, vec![8.0 * working * (2.0 * largest(0)? * largest(1)? + largest(2)?); len]),
        "gamma" if dtype.size() > 2 => (16.0 * epsilon, vec![0.0; len]),
        "ln_gamma" => {
            // The reflection formula subtracts from ln Γ(1 - x).
            let reflected = |x: cuarray::Scalar| Some(1.0 - x.to::<f64>()).filter(|&x| x > 1.0).map(libm::lgamma);
            let involved = scalars(&inputs[0])?.into_iter().map(|x| reflected(x).map_or(0.0, |size| 1.0 + size));
            (8.0 * epsilon, scaled(8.0 * working, involved.collect()))
        }
        "exp2" => {
            let involved = size(0)?.into_iter().zip(floats(&magnitudes(expected)?, shape)?);
            (8.0 * epsilon, scaled(8.0 * epsilon, involved.map(|(z, result)| z * 2f64.ln() * result).collect()))
        }
        "gelu" | "gelu_tanh" | "exp_m1" | "ln_1p" => (8.0 * epsilon, scaled(8.0 * epsilon, size(0)?)),
        "gelu_grad" | "ln" | "logaddexp" => (8.0 * epsilon, vec![8.0 * epsilon; len]),
        "mul_add" => (8.0 * epsilon, scaled(8.0 * epsilon, size(2)?)),
        "powf" | "powi" => {
            let involved = |((x, y), result): ((f64, f64), f64)| {
                result * y * if kind == "powf" { x.ln().abs() + std::f64::consts::PI } else { 1.0 }
            };
            let parts = size(0)?.into_iter().zip(size(1)?).zip(floats(&magnitudes(expected)?, shape)?);
            (8.0 * epsilon, scaled(8.0 * working, parts.map(involved).collect()))
        }
        _ => (8.0 * epsilon, vec![0.0; len]),
    };

    let pairs = scalars(actual)?.into_iter().zip(scalars(expected)?).zip(absolute).enumerate();
    // These are bounded part by part, so one part still rounds beside an infinite one.
    let has_parts = ["asin", "acos", "asinh", "acosh", "log2", "log10"].contains(&kind);
    for (i, ((actual, expected), absolute)) in pairs {
        let tolerance = Tolerance::within(relative, absolute.max(0.0) + 8.0 * tiniest);
        if !(tolerance.admits(actual, expected) || (has_parts && admits_parts(tolerance, actual.to(), expected.to()))) {
            let operands: Vec<_> =
                inputs.iter().filter(|x| x.shape() == shape).flat_map(scalars).map(|all| all[i]).collect();
            return Err(Error::new(
                ErrorKind::Argument,
                format!("element {i} is {actual:?}, not {expected:?}, for {operands:?}"),
            ));
        }
    }
    Ok(())
}

/// Annex G leaves open the sign of an infinity beside a NaN.
fn admits_parts(tolerance: Tolerance, actual: Complex<f64>, expected: Complex<f64>) -> bool {
    let part = |x: f64| if expected.is_nan() && x.is_infinite() { x.abs() } else { x }.into();
    tolerance.admits(part(actual.re), part(expected.re)) && tolerance.admits(part(actual.im), part(expected.im))
}

/// Collects the failures of many cases, so that one run shows them all.
#[derive(Default)]
pub struct Failures {
    cases: usize,
    messages: Vec<String>,
}

impl Failures {
    pub fn note(&mut self, outcome: Result<()>, case: impl FnOnce() -> String) {
        self.cases += 1;
        self.messages.extend(outcome.err().map(|error| format!("{}: {error}", case())));
    }

    /// Checks each case, which gives its outcome and its name. A GPU's go side by side, as most of them compile kernels.
    pub fn of_all<T: Sync>(
        stream: &Stream,
        cases: &[T],
        check: impl Fn(&Stream, &T) -> (Result<()>, String) + Sync,
    ) -> Result<()> {
        let (threads, mut failures) = (if stream.device().is_gpu() { 16 } else { 1 }, Failures::default());
        let share = |first: usize| {
            let stream = stream.device().new_stream().expect("there is room for a stream");
            Vec::from_iter(cases.iter().skip(first).step_by(threads).map(|case| check(&stream, case)))
        };
        std::thread::scope(|scope| {
            for thread in Vec::from_iter((0..threads).map(|first| scope.spawn(move || share(first)))) {
                thread.join().unwrap().into_iter().for_each(|(outcome, case)| failures.note(outcome, || case));
            }
        });
        failures.finish()
    }

    pub fn finish(mut self) -> Result<()> {
        assert!(self.cases > 0);
        let failed = self.messages.len();
        // One message for each operation and type.
        self.messages.dedup_by_key(|message| message.split(' ').take(2).collect::<String>());
        self.messages.truncate(40);
        let report = format!("{failed} of {} cases failed:\n{}", self.cases, self.messages.join("\n"));
        if failed == 0 { Ok(()) } else { Err(Error::new(ErrorKind::Argument, report)) }
    }
}
