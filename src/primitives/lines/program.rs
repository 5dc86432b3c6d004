//! Writes the CUDA program of a job that has reductions.

use std::fmt::Write;

use super::ShortLines;
use super::usage::{Varying, last_reduction};
use crate::launch::declare::screaming;
use crate::launch::kernel::Taking;
use crate::primitives::kernels::lines::{Dealing, LINES, LinesParams, SHORT_LINES};
use crate::primitives::kernels::reduce::ReduceOptions;
use crate::primitives::map::fused::{self, Calls, Style};
use crate::primitives::map::{Fold, Job, Value};
use crate::primitives::reduce::{self, Statistic};

/// The threads that share a line.
#[derive(Clone, Copy)]
pub struct Team {
    pub threads: usize,
    /// Those of its cluster; one for a team that fits a block.
    pub blocks: usize,
    /// The most that each thread has.
    pub registers: usize,
    pub dealing: Dealing,
    /// A bit for each array that is read only after the last reduction.
    pub late: u32,
}

pub fn kernel(
    job: &Job,
    style: Style,
    Team { threads, blocks, registers, dealing, late }: Team,
) -> Taking<LinesParams> {
    let dealing = screaming(&format!("{dealing:?}"));
    // The arguments tell kernels apart, so they have the registers too.
    let arguments = format!("Program<{registers}>, {threads}, {blocks}, {dealing}, {late}u");
    let cluster = if blocks > 1 { format!("IN_CLUSTERS_OF({blocks})") } else { String::new() };
    let prelude =
        || format!("#define ATTRIBUTES MAX_REGISTERS({registers}) {cluster}\n{}", program(job, style.modes, late));
    fused::compiled(&LINES, arguments, job, style, || (prelude(), String::new()))
}

pub fn short_kernel(job: &Job, &ShortLines { style, lines, late, .. }: &ShortLines) -> Taking<LinesParams> {
    let code = || (program(job, style.modes, late), String::new());
    fused::compiled(&SHORT_LINES, format!("Program<0>, {lines}, {late}u"), job, style, code)
}

/// Those of each reduction.
pub fn options(job: &Job) -> Vec<ReduceOptions> {
    let length = |fold: &Fold| fold.axes.mask(&fold.shape).iter().product();
    let folds = job.steps.iter().filter_map(|step| step.function.fold());
    folds.map(|fold| reduce::options(Statistic::Of(fold.reduction), fold.dtype, length(fold))).collect()
}

/// A value that is the same all along its line is one variable. Any other is an array over the thread's elements.
fn program(job: &Job, modes: u64, late: u32) -> String {
    const EACH_ELEMENT: &str = "#pragma unroll\nfor (int i = 0; i < T::ELEMENTS; ++i)";
    let (outputs, varying) = (job.results.len(), Varying::new(job, modes));
    let (mut calls, mut text, mut reductions) = (Calls::default(), String::new(), 0);
    let name = |&value: &Value| match (value, job.dtype(value), varying.has(value)) {
        (Value::Array(index), dtype, true) => format!("team.template element<{dtype}>({}, i)", outputs + index),
        (Value::Array(index), dtype, false) => format!("team.template element<{dtype}>({}, 0)", outputs + index),
        (Value::Scalar(index), dtype, _) => format!("get<{dtype}>(settings.scalar[{index}], 0)"),
        (Value::Step(index), _, true) => format!("v{index}[i]"),
        (Value::Step(index), _, false) => format!("v{index}"),
    };
    for (index, step) in job.steps.iter().enumerate() {
        let arguments: Vec<_> = step.arguments.iter().map(name).collect();
        let (dtype, fold) = (step.function.result_type(), step.function.fold());
        let call = match fold {
            Some(fold) => {
                let (reducer, element) = (fold.reduction.reducer(fold.dtype), &arguments[0]);
                let reducer = format!("reducers::{reducer:?}<{}>", reducer.canonical(fold.dtype).unwrap_or(fold.dtype));
                reductions += 1;
                format!(
                    "cast<{dtype}>(team.template reduce<{reducer}, {}>([&](int i) {{ return {element}; }}))",
                    reductions - 1
                )
            }
            None => calls.of(&step.function, &arguments),
        };
        let (declaration, each) =
            if varying.has(Value::Step(index)) { ("[T::ELEMENTS]", EACH_ELEMENT) } else { ("", "") };
        let own = name(&Value::Step(index));
        let _ = writeln!(text, "{dtype} v{index}{declaration};\n{each} {own} = opaque({call}, settings.zero);");
        if index == last_reduction(job) {
            let _ = writeln!(text, "team.template read<{late}u>();");
        }
    }
    for (output, result) in job.results.iter().enumerate() {
        let _ = writeln!(text, "{EACH_ELEMENT} team.set({output}, i, {});", name(result));
    }
    format!(
        "{}namespace cuarray {{\ntemplate <int REGISTERS> struct Program {{\n\
         template <class S, class T> CUARRAY_INLINE static void run(const S& settings, T& team) {{\n{text}}}\n}};\n}}\n",
        calls.definitions()
    )
}
