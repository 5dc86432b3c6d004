//! Times the cases of `libraries.tsv`, and prints each with its microseconds. `libraries.py` adds PyTorch's and CuPy's.
//!
//! An argument keeps the cases that contain it.

#![allow(dead_code, reason = "other benchmarks use the rest of `common`")]

mod common;
#[path = "../tests/suite/libraries/operation.rs"]
mod operation;

use cuarray::Result;
use cuarray::prelude::*;

fn main() -> Result<()> {
    let stream = Device::best().stream();
    let wanted = std::env::args().skip(1).find(|word| word != "--bench").unwrap_or_default();
    for line in include_str!("libraries.tsv").lines().filter(|line| line.contains(&wanted)) {
        let [_, call, dtype, ref shapes @ ..] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let dtype = DType::ALL.into_iter().find(|known| known.name() == dtype).expect("a dtype's name");
        let shapes: Vec<Vec<_>> = shapes.iter().map(|shape| shape.split(',').flat_map(str::parse).collect()).collect();
        let inputs = operation::operands(&stream, call, dtype, &shapes.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let run = operation::named(call);
        println!("{line}\t{:.1}", common::microseconds(&stream, || run(&inputs))?);
    }
    Ok(())
}
