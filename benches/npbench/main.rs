//! NPBench's 54 kernels and four everyday tasks, written as the guide teaches. `npbench_peers.py` runs the peers.
//!
//! | Arguments | Does |
//! |---|---|
//! | `[time] [NAME…]` | Checks the small cases and times the large, in ms: warm, and the first call |
//! | `graph [NAME…]` | Times them as replayed graphs, checked against plain calls: warm, and the capture with its first replay |
//! | `check [NAME…]` | Compares the small cases' checksums with NumPy's, in `checksums.tsv` |
//! | `save FOLDER [NAME…]` | Saves their results, for `npbench_peers.py` to compare in full |
//! | `parts` | Times single steps, in µs |

#![allow(clippy::reversed_empty_ranges, reason = "a negative bound counts from the end")]

mod algebra;
mod cases;
mod inputs;
mod irregular;
mod networks;
mod others;
mod parts;
mod repeated;
mod stencils;
mod tuned;

use std::time::Instant;

use cuarray::prelude::*;
use cuarray::{DynExpr, Result};

use crate::inputs::{Problem, noise};

type Vector = CuVector<f64>;
type Matrix = CuMatrix<f64>;
type Tensor = CuTensor<f64>;
type C = Complex<f64>;
type Outcome<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A weighted sum of the results' real parts, and the same of their magnitudes.
fn checksum(results: &[DynTensor]) -> Result<[f64; 2]> {
    results.iter().try_fold([0.0; 2], |[sum, scale], result| {
        let values: Vector = DynExpr::from(result).cast(DType::F64).reshape(-1).eval()?.into_typed()?;
        let terms = noise(values.stream(), values.len(), 999)? * values;
        Ok([sum + (&terms).sum()?.item()?, scale + terms.abs().sum()?.item()?])
    })
}

fn check(stream: &Stream, small: &Problem) -> Outcome {
    let mut rows = include_str!("checksums.tsv").lines().filter_map(|line| line.split_once('\t'));
    let expected: f64 = rows.find(|&(name, _)| name == small.name).ok_or("there is no checksum")?.1.parse()?;
    let results = cases::run(stream, small, small.inputs(stream)?)?;
    agree(&results, checksum(&results)?, expected)
}

fn agree(results: &[DynTensor], [sum, scale]: [f64; 2], expected: f64) -> Outcome {
    let tolerance = if results[0].dtype() == DType::F32 { 1e-5 } else { 1e-11 };
    if (sum - expected).abs() <= tolerance * scale { Ok(()) } else { Err(format!("{sum} is not {expected}").into()) }
}

fn save(stream: &Stream, small: &Problem, folder: &str) -> Outcome {
    for (place, result) in cases::run(stream, small, small.inputs(stream)?)?.iter().enumerate() {
        result.save_npy(std::path::Path::new(folder).join(format!("{}.{place}.npy", small.name)))?;
    }
    Ok(())
}

/// The time until the work has ended on the device.
fn milliseconds<R>(stream: &Stream, work: impl FnOnce() -> Result<R>) -> Result<(f64, R)> {
    stream.synchronize()?;
    let start = Instant::now();
    let result = work()?;
    stream.synchronize()?;
    Ok((start.elapsed().as_secs_f64() * 1e3, result))
}

fn timed_once(stream: &Stream, large: &Problem) -> Result<(f64, Vec<DynTensor>)> {
    let inputs = large.inputs(stream)?;
    milliseconds(stream, || cases::run(stream, large, inputs))
}

/// Of two to seven runs, as many as fit in 400 ms.
fn median(mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut times = Vec::new();
    while times.len() < 2 || (times.len() < 7 && times.iter().sum::<f64>() < 400.0) {
        times.push(run()?);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[(times.len() - 1) / 2])
}

fn time(stream: &Stream, large: &Problem) -> Outcome {
    let (cold, [sum, _]) = timed_once(stream, large).and_then(|(cold, results)| Ok((cold, checksum(&results)?)))?;
    stream.device().finish_compiling()?;
    let warm = median(|| Ok(timed_once(stream, large)?.0))?;
    println!("cuarray\t{}\t{warm:.3}\t{cold:.1}\t{sum:.10e}", large.name);
    Ok(())
}

fn time_graph(stream: &Stream, large: &Problem) -> Outcome {
    let ([expected, scale], inputs) = (checksum(&timed_once(stream, large)?.1)?, large.inputs(stream)?);
    let (cold, (graph, results)) = milliseconds(stream, || {
        let (graph, results) = stream.capture(|| cases::run(stream, large, inputs))?;
        graph.replay().map(|()| (graph, results))
    })?;
    agree(&results, [checksum(&results)?[0], scale], expected)?;
    let warm = median(|| Ok(milliseconds(stream, || graph.replay())?.0))?;
    println!("graph\t{}\t{warm:.3}\t{cold:.1}\t{} steps", large.name, graph.steps());
    Ok(())
}

fn main() -> Outcome {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let (words, stream): (Vec<&str>, _) = (words.iter().map(String::as_str).collect(), &Device::best().stream());
    let (mode, folder, names) = match &words[..] {
        ["parts"] => return Ok(parts::run(stream)?),
        ["save", folder, names @ ..] => ("save", *folder, names),
        [mode @ ("time" | "graph" | "check"), names @ ..] => (*mode, "", names),
        names => ("time", "", names),
    };
    let (mut cases, mut failures) = (inputs::cases()?, 0);
    if let Some(name) = names.iter().find(|&&name| cases.iter().all(|case| case.small.name != name)) {
        return Err(format!("there is no case {name}").into());
    }
    cases.retain(|case| names.is_empty() || names.contains(&case.small.name));
    for case in &cases {
        let outcome = match (mode, &case.large) {
            ("save", _) => save(stream, &case.small, folder),
            ("check", _) => check(stream, &case.small).map(|()| println!("check\t{}\tok", case.small.name)),
            // Checking first would compile the kernels that the first call is to pay for.
            ("time", Some(large)) => time(stream, large).and_then(|()| check(stream, &case.small)),
            ("graph", Some(large)) => time_graph(stream, large),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            println!("{mode}\t{}\tfailed: {error}", case.small.name);
            // A program that reads values back cannot be a graph.
            failures +=
                usize::from(error.downcast_ref().map(cuarray::Error::kind) != Some(cuarray::ErrorKind::Capture));
        }
        stream.device().pool().trim()?;
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} cases failed").into()) }
}
