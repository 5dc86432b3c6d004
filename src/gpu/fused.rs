//! Kernels that NVRTC compiles for a job, from the same headers as the prebuilt ones.

use std::cell::Cell;
use std::fmt::Write;
use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cache;
use super::source::{self, Body, Pattern};
use crate::driver::{self, Context, Module};
use crate::ops::program::{Custom, Function, Job, Step, Value};
use crate::ops::table::{Builtin, Cost};
use crate::{DType, Result};

macro_rules! headers {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../cuda/", $name)))),*]
    };
}

const HEADERS: &[(&str, &str)] = headers![
    "body.cuh",
    "collective.cuh",
    "complex.cuh",
    "complex_functions.cuh",
    "extended.cuh",
    "functors.cuh",
    "map.cuh",
    "map_oblong.cuh",
    "map_tiled.cuh",
    "pack.cuh",
    "powers.cuh",
    "range.cuh",
    "reduce.cuh",
    "reduce_short.cuh",
    "reducers.cuh",
    "types.cuh",
    "view.cuh",
    "walk.cuh"
];

const KERNEL: &str = "cuarray_fused";

thread_local! {
    /// Set while a test compares fused results with those of single steps.
    pub static IS_SUSPENDED: Cell<bool> = const { Cell::new(false) };
}

pub fn is_enabled() -> bool {
    static IS_ALLOWED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("CUARRAY_FUSION").is_none_or(|value| value != "0"));
    *IS_ALLOWED && !IS_SUSPENDED.get()
}

/// All that a job's code depends on, as numbers: no value, length or address.
fn describe(job: &Job, words: &mut SmallVec<[u64; 32]>) {
    let number = |value: &Value| match *value {
        Value::Array(index) => 1 << 8 | index as u64,
        Value::Scalar(index) => 2 << 8 | index as u64,
        Value::Step(index) => 3 << 8 | index as u64,
    };
    let counts = [job.arrays.len(), job.scalars.len(), job.results.len()];
    words.push(counts.iter().fold(0, |word, &count| word << 16 | count as u64));
    job.arrays.iter().for_each(|array| words.push(array.dtype as u64));
    job.scalars.iter().for_each(|scalar| words.push(scalar.dtype() as u64));
    job.results.iter().for_each(|result| words.push(number(result)));
    for step in &job.steps {
        // No function has more than six operands.
        words.push(step.arguments.iter().fold(0, |word, value| word << 10 | number(value)));
        match &step.function {
            Function::Builtin(builtin) => words.push(builtin.code()),
            Function::Custom(custom) => words.extend([u64::MAX].into_iter().chain(custom.digest)),
        }
    }
}

/// The kernel for a job that fits one; `Unavailable` if it would have to be compiled and there is no NVRTC.
pub(super) fn function(
    context: &'static Context,
    job: &Job,
    pattern: Pattern,
    modes: u64,
    rank: usize,
) -> Result<driver::Function> {
    type Known = FxHashMap<Box<[u64]>, Result<driver::Function>>;
    static LOADED: LazyLock<RwLock<Known>> = LazyLock::new(RwLock::default);
    let (kind, reducer) = match pattern {
        Pattern::Flat => (0, 0),
        Pattern::Scattered => (6, 0),
        Pattern::Tiled => (1, 0),
        Pattern::Oblong => (2, 0),
        Pattern::Short(reducer, _) => (3, reducer as usize),
        Pattern::Rows(reducer, _) => (4, reducer as usize),
        Pattern::Columns(reducer, _) => (5, reducer as usize),
    };
    let mut key = SmallVec::new();
    key.push([context.ordinal, kind, reducer, rank].iter().fold(0, |word, &part| word << 8 | part as u64));
    key.push(modes);
    describe(job, &mut key);
    if let Some(known) = LOADED.read().get(&key[..]) {
        return known.clone();
    }
    let function = match compile(&kernel_source(job, pattern, modes, rank), context.architecture) {
        // SAFETY: the image is NVRTC's output, whole. It stays loaded, as graphs may hold its kernel.
        Ok(image) => Ok(Box::leak(Box::new(unsafe { Module::load(context, &image) }?))
            .function(KERNEL)?
            .starting_early(context)?),
        Err(error) => Err(error),
    };
    LOADED.write().entry(key[..].into()).or_insert(function).clone()
}

/// Compiles source that may include cuarray's headers, through the disk cache.
pub fn compile(source: &str, architecture: u32) -> Result<Vec<u8>> {
    // Without contraction each step rounds as it does on its own.
    cache::compile(source, HEADERS, &["-std=c++17", "--fmad=false", "-default-device"], architecture)
}

/// Compiles a job's kernels for each access pattern, without running them.
pub fn compile_every_pattern(job: &Job, architecture: u32) -> Result<()> {
    use source::{Mode, Reducer};
    let dtype = job.dtype(job.results[0]);
    let summed = Reducer::Sum.canonical(dtype).unwrap_or(dtype);
    let modes = |input| Mode::pack(job.results.iter().map(|_| Mode::Unit).chain(job.arrays.iter().map(|_| input)));
    let reducing = [Pattern::Short, Pattern::Rows, Pattern::Columns].map(|of| of(Reducer::Sum, summed));
    [Pattern::Flat, Pattern::Scattered, Pattern::Tiled, Pattern::Oblong].into_iter().chain(reducing).try_for_each(
        |pattern| {
            let input = if matches!(pattern, Pattern::Tiled | Pattern::Oblong) { Mode::Staged } else { Mode::Unit };
            compile(&kernel_source(job, pattern, modes(input), 2), architecture).map(drop)
        },
    )
}

fn kernel_source(job: &Job, pattern: Pattern, modes: u64, rank: usize) -> String {
    let outputs = job.results.len();
    let name = |value: &Value| match *value {
        Value::Array(index) => source::lane(outputs + index, job.dtype(*value)),
        Value::Scalar(index) => format!("get<{}>(settings.scalar[{index}], 0)", job.dtype(*value)),
        Value::Step(index) => format!("v{index}"),
    };
    let (mut customs, mut lane) = (Vec::<&Custom>::new(), String::new());
    for (index, step) in job.steps.iter().enumerate() {
        let arguments: Vec<_> = step.arguments.iter().map(name).collect();
        let call = match &step.function {
            Function::Builtin(builtin) => source::call(*builtin, &arguments),
            Function::Custom(custom) => {
                let number = customs.iter().position(|known| known.digest == custom.digest).unwrap_or_else(|| {
                    customs.push(custom);
                    customs.len() - 1
                });
                format!(
                    "cast<{}>(::user{number}::{}(wide({})))",
                    custom.result,
                    custom.name,
                    arguments.join("), wide(")
                )
            }
        };
        // Not const: the compiler would try to fold each integer, in time exponential in the shared values.
        let feeds_a_step = job.steps[index..].iter().any(|later| later.arguments.contains(&Value::Step(index)));
        // A value that is only stored needs no hiding, which would slow copies of bytes.
        let is_reduced = matches!(pattern, Pattern::Short(..) | Pattern::Rows(..) | Pattern::Columns(..));
        let value = if feeds_a_step || is_reduced { format!("opaque({call}, settings.zero)") } else { call };
        let _ = writeln!(lane, "auto v{index} = {value};");
    }
    for (output, result) in job.results.iter().enumerate() {
        let _ = writeln!(lane, "put(packs[{output}], e, {});", name(result));
    }

    let types = job.results.iter().map(|&result| job.dtype(result)).chain(job.arrays.iter().map(|array| array.dtype));
    let widths: Vec<_> = types.map(DType::size).collect();
    let statements = source::each_lane(&lane);
    let is_light = |step: &Step| match step.function {
        Function::Builtin(Builtin::Op(op, _)) => op.row().cost <= Cost::Light,
        Function::Builtin(Builtin::Cast { .. }) => true,
        Function::Custom(_) => false,
    };
    let body = Body {
        pattern,
        outputs,
        widths: &widths,
        scalars: job.scalars.len(),
        rank,
        modes: Some(modes),
        is_brief: job.steps.len() <= 4 && job.steps.iter().all(is_light),
        statements: &statements,
    };
    let entry = pattern.entry(KERNEL, "Body");
    let mut text = format!("#include \"{}\"\n", entry.header);
    for (number, Custom { name, source, .. }) in customs.into_iter().enumerate() {
        let types = "using cuarray::c32; using cuarray::c64;";
        let _ = writeln!(
            text,
            "namespace user{number} {{ {types}\n#line 1 \"{name}\"\n{source}\n\n}}\n#line 1 \"call of {name}\""
        );
    }
    text + "namespace cuarray {\n" + &body.definition("Body") + &entry.definition + "}\n"
}
