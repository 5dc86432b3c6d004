//! Times random cases, each against its floor: a launch, plus the sectors that it must touch at the copy rate.
//!
//!     cargo bench --bench sweep -- SEED COUNT [--unchecked] [--screen] [OPERATION_PREFIX | CASE_NUMBER ...]
//!
//! Prints `operation, description, microseconds, floor, case number` for each. Cases that memory does not bound have
//! `-` for a floor; `sweep_torch.py` times those in PyTorch. `--screen` times a case only briefly, unless it is slow.

mod cases;
#[allow(dead_code, reason = "other benchmarks use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod operands;

use std::time::Duration;

use cuarray::prelude::*;
use cuarray::{DynExpr, Op, Result, Scalar};

use crate::cases::Case;

/// A case is slow past this many times its floor.
const SLOW: f64 = 2.0;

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
    // Some inputs are outside a function's domain, where both sides must give NaN.
    let marked = |values: DynTensor| {
        let mark = Scalar::from(-1000).cast(values.dtype());
        let is_number = DynExpr::apply(Op::Equal, [(&values).into(), (&values).into()]);
        DynExpr::apply(Op::Select, [is_number, (&values).into(), mark.into()]).eval()
    };
    // The inputs are near 1, and so is the error of a result that cancels.
    DynExpr::from(marked(actual.to_device(&cpu)?)?).allclose(marked(expected)?.into(), relative, relative)
}

fn main() -> Result<()> {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let number = |place: usize, default| words.get(place).map_or(default, |word| word.parse().expect("a number"));
    let has_flag = |flag: &str| flags.iter().any(|own| own == flag);
    let (seed, count, choices) = (number(0, 1), number(1, 400), words.get(2..).unwrap_or_default());
    let stream = Device::gpu(0)?.stream();
    let [launch, copy] = common::limits(&stream)?;
    eprintln!("{}: a launch takes {launch:.2} µs, a copy of 256 MiB {copy:.1} µs", stream.device());

    let mut ratios = Vec::new();
    for (number, case) in (0..count).map(|number| (number, Case::draw(seed << 32 | number))) {
        let is_chosen = |choice: &String| case.name.starts_with(choice) || choice.parse() == Ok(number);
        if !choices.is_empty() && !choices.iter().any(is_chosen) {
            continue;
        }
        let inputs = case.inputs(&stream)?;
        let result = (case.run)(&inputs)?;
        let is_right = has_flag("--unchecked") || check(&case, &result)?;
        assert!(is_right, "{} {} differs from the CPU", case.name, case.description());
        let floor = case.traffic(&inputs, &result).map(|bytes| launch + bytes * copy / (2 * common::COPY_BYTES) as f64);
        drop(result);
        let timed = |batch| common::microseconds_in(&stream, Duration::from_micros(batch), || (case.run)(&inputs));
        let brief = has_flag("--screen").then(|| timed(200)).transpose()?;
        let time =
            brief.filter(|&time| floor.is_none_or(|floor| time <= SLOW * floor)).map_or_else(|| timed(3000), Ok)?;
        ratios.extend(floor.map(|floor| time / floor));
        let floor = floor.map_or("-".to_owned(), |floor| format!("{floor:.2}"));
        println!("{}\t{}\t{time:.2}\t{floor}\t{number}", case.name, case.description());
    }
    ratios.sort_by(f64::total_cmp);
    if let [.., worst] = ratios[..] {
        let (median, slow) = (ratios[ratios.len() / 2], ratios.iter().filter(|&&ratio| ratio > SLOW).count());
        eprintln!(
            "{} cases: the median is {median:.2}x the floor, the worst {worst:.2}x; {slow} are past {SLOW}x",
            ratios.len()
        );
    }
    Ok(())
}
