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
    "functors.cuh",
    "map.cuh",
    "map_tiled.cuh",
    "pack.cuh",
    "reduce.cuh",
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

/// All that a kernel's code depends on: no value, length or address.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    ordinal: usize,
    pattern: Pattern,
    modes: u64,
    rank: usize,
    arrays: SmallVec<[DType; 16]>,
    scalars: SmallVec<[DType; 16]>,
    steps: SmallVec<[Step; 6]>,
    results: SmallVec<[Value; 3]>,
}

/// The kernel for a job; `Unavailable` if it would have to be compiled and there is no NVRTC.
pub(super) fn function(
    context: &'static Context,
    job: &Job,
    pattern: Pattern,
    modes: u64,
    rank: usize,
) -> Result<driver::Function> {
    static LOADED: LazyLock<RwLock<FxHashMap<Key, Result<driver::Function>>>> = LazyLock::new(RwLock::default);
    let key = Key {
        ordinal: context.ordinal,
        pattern,
        modes,
        rank,
        arrays: job.arrays.iter().map(|array| array.dtype).collect(),
        scalars: job.scalars.iter().map(|scalar| scalar.dtype()).collect(),
        steps: job.steps.iter().cloned().collect(),
        results: job.results[..].into(),
    };
    if let Some(known) = LOADED.read().get(&key) {
        return known.clone();
    }
    let image = match compile(&kernel_source(job, pattern, modes, rank), context.architecture) {
        Ok(image) => image,
        Err(error) => return LOADED.write().entry(key).or_insert(Err(error)).clone(),
    };
    // SAFETY: the image is NVRTC's output, whole. It stays loaded, as graphs may hold its kernel.
    let module = Box::leak(Box::new(unsafe { Module::load(context, &image) }?));
    let function = module.function(KERNEL)?.starting_early(context)?;
    LOADED.write().entry(key).or_insert(Ok(function)).clone()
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
    let patterns =
        [Pattern::Flat, Pattern::Tiled, Pattern::Rows(Reducer::Sum, summed), Pattern::Columns(Reducer::Sum, summed)];
    patterns.into_iter().try_for_each(|pattern| {
        let input = if pattern == Pattern::Tiled { Mode::Staged } else { Mode::Unit };
        compile(&kernel_source(job, pattern, modes(input), 2), architecture).map(drop)
    })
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
                let number = customs.iter().position(|known| *known == &**custom).unwrap_or_else(|| {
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
        let _ = writeln!(lane, "const auto v{index} = {call};");
    }
    for (output, result) in job.results.iter().enumerate() {
        let _ = writeln!(lane, "put(packs[{output}], e, {});", name(result));
    }

    let types = job.results.iter().map(|&result| job.dtype(result)).chain(job.arrays.iter().map(|array| array.dtype));
    let widths: Vec<_> = types.map(DType::size).collect();
    let statements = source::each_lane(&lane);
    let body = Body {
        pattern,
        outputs,
        widths: &widths,
        scalars: job.scalars.len(),
        rank,
        modes: Some(modes),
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
