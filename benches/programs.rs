//! Times a step of two whole programs, call by call and as a graph. `programs.py` does so for PyTorch and CuPy.

#![allow(dead_code, reason = "the examples and other benchmarks use the rest of these modules")]

mod common;
#[path = "../examples/conjugate_gradient/solver.rs"]
mod solver;
#[path = "../examples/digits/training.rs"]
mod training;

use cuarray::Result;
use cuarray::prelude::*;

fn report<R>(stream: &Stream, name: &str, steps: usize, mut work: impl FnMut() -> Result<R>) -> Result<()> {
    let eager = common::microseconds(stream, &mut work)? / steps as f64;
    let (graph, _) = stream.capture(work)?;
    let replayed = common::microseconds(stream, || graph.replay())? / steps as f64;
    println!("cuarray\t{name}\t{eager:.1}\ncuarray\t{name}.graph\t{replayed:.1}");
    Ok(())
}

fn main() -> Result<()> {
    let stream = Device::best().stream();
    let mut training = training::Training::new(&stream, 0)?;
    report(&stream, "digits", 1, || training.step())?;
    for edge in [255, 4095] {
        let mut solver = solver::Solver::new(CuMatrix::ones(&stream, [edge, edge])?)?;
        report(&stream, &format!("conjugate_gradient.{edge}"), 20, || solver.advance(20))?;
    }
    Ok(())
}
