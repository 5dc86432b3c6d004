//! Times random cases, each against its floor: a launch, plus the sectors that it must touch at the copy rate.
//!
//!     cargo bench --bench sweep -- SEED COUNT [--unchecked] [OPERATION_PREFIX ...]
//!
//! Prints `operation, description, microseconds, floor` for each. Cases that memory does not bound have `-` for
//! a floor; `sweep_torch.py` times those in PyTorch.

mod cases;
#[allow(dead_code, reason = "other benchmarks use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod operands;

use std::time::Duration;

use cuarray::prelude::*;
use cuarray::{DynExpr, Result};

use crate::cases::Case;

fn check(case: &Case, actual: &DynTensor) -> Result<bool> {
    let cpu = Device::cpu().stream();
    let expected = (case.run)(&case.inputs(&cpu)?)?;
    let relative = match actual.dtype().real() {
        DType::F16 => 2.0 * f16::EPSILON.to_f64(),
        DType::BF16 => 2.0 * bf16::EPSILON.to_f64(),
        DType::F32 => 256.0 * f64::from(f32::EPSILON),
        DType::F64 => 256.0 * f64::EPSILON,
        _ => 0.0,
    };
    // The inputs are near 1, and so is the error of a result that cancels.
    DynExpr::from(actual.to_device(&cpu)?).allclose(expected.into(), relative, relative)
}

fn main() -> Result<()> {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let number = |place: usize, default| words.get(place).map_or(default, |word| word.parse().expect("a number"));
    let (seed, count, prefixes) = (number(0, 1), number(1, 400), words.get(2..).unwrap_or_default());
    let stream = Device::gpu(0)?.stream();
    let [launch, copy] = common::limits(&stream)?;
    eprintln!("{}: a launch takes {launch:.2} µs, a copy of 256 MiB {copy:.1} µs", stream.device());

    let mut ratios = Vec::new();
    let wanted = |case: &Case| prefixes.is_empty() || prefixes.iter().any(|prefix| case.name.starts_with(prefix));
    for case in (0..count).map(|number| Case::draw(seed << 32 | number)).filter(wanted) {
        let inputs = case.inputs(&stream)?;
        let result = (case.run)(&inputs)?;
        let is_right = flags.iter().any(|flag| flag == "--unchecked") || check(&case, &result)?;
        assert!(is_right, "{} {} differs from the CPU", case.name, case.description());
        let floor = case.traffic(&inputs, &result).map(|bytes| launch + bytes * copy / (2 * common::COPY_BYTES) as f64);
        drop(result);
        let time = common::microseconds_in(&stream, Duration::from_millis(3), || (case.run)(&inputs))?;
        ratios.extend(floor.map(|floor| time / floor));
        let floor = floor.map_or("-".to_owned(), |floor| format!("{floor:.2}"));
        println!("{}\t{}\t{time:.2}\t{floor}", case.name, case.description());
    }
    ratios.sort_by(f64::total_cmp);
    if let [.., worst] = ratios[..] {
        let (median, slow) = (ratios[ratios.len() / 2], ratios.iter().filter(|&&ratio| ratio > 2.0).count());
        eprintln!(
            "{} cases: the median is {median:.2}x the floor, the worst {worst:.2}x; {slow} are past 2x",
            ratios.len()
        );
    }
    Ok(())
}
