//! Writes the CUDA program of a job that has reductions.

use std::fmt::Write;

use crate::launch::declare::Mode;
use crate::launch::kernel::Taking;
use crate::primitives::kernels::lines::{LINES, LinesParams};
use crate::primitives::map::fused::{self, Calls, Style};
use crate::primitives::map::{Job, Value};

pub fn kernel(job: &Job, style: Style, is_packed: bool) -> Taking<LinesParams> {
    fused::compiled(&LINES, format!("Program<{is_packed}>"), job, style, || (program(job, style), String::new()))
}

/// A value that is the same all along its line is one variable. Any other is an array over the thread's packs and lanes.
fn program(job: &Job, Style { lanes, depth, modes, .. }: Style) -> String {
    let outputs = job.results.len();
    let each_element =
        format!("#pragma unroll\nfor (int k = 0; k < {depth}; ++k)\n#pragma unroll\nfor (int e = 0; e < {lanes}; ++e)");
    let (mut calls, mut text, mut varying, mut reductions) = (Calls::default(), String::new(), Vec::new(), 0);
    let varies = |value: &Value, varying: &[bool]| match *value {
        Value::Array(index) => !Mode::Constant.is_of(outputs + index, modes),
        Value::Scalar(_) => false,
        Value::Step(index) => varying[index],
    };
    let name = |value: &Value, varying: &[bool]| match (*value, job.dtype(*value), varies(value, varying)) {
        (Value::Array(index), dtype, true) => format!("get<{dtype}>(team.packs[k][{}], e)", outputs + index),
        (Value::Array(index), dtype, false) => format!("get<{dtype}>(team.packs[0][{}], 0)", outputs + index),
        (Value::Scalar(index), dtype, _) => format!("get<{dtype}>(settings.scalar[{index}], 0)"),
        (Value::Step(index), _, true) => format!("v{index}[k][e]"),
        (Value::Step(index), _, false) => format!("v{index}"),
    };
    for (index, step) in job.steps.iter().enumerate() {
        let arguments: Vec<_> = step.arguments.iter().map(|value| name(value, &varying)).collect();
        let (dtype, fold) = (step.function.result_type(), step.function.fold());
        let call = match fold {
            Some(fold) => {
                let (reducer, element) = (fold.reduction.row().reducer, &arguments[0]);
                let reducer = format!("reducers::{reducer:?}<{}>", reducer.canonical(fold.dtype).unwrap_or(fold.dtype));
                reductions += 1;
                format!(
                    "cast<{dtype}>(team.template reduce<{reducer}>({}, [&](int k, int e) {{ return {element}; }}))",
                    reductions - 1
                )
            }
            None => calls.of(&step.function, &arguments),
        };
        varying.push(fold.is_none() && step.arguments.iter().any(|value| varies(value, &varying)));
        let (declaration, each) =
            if varying[index] { (format!("[{depth}][{lanes}]"), &*each_element) } else { (String::new(), "") };
        let own = name(&Value::Step(index), &varying);
        let _ = writeln!(text, "{dtype} v{index}{declaration};\n{each} {own} = opaque({call}, settings.zero);");
    }
    for (output, result) in job.results.iter().enumerate() {
        let _ = writeln!(text, "{each_element} put(team.packs[k][{output}], e, {});", name(result, &varying));
    }
    format!(
        "{}namespace cuarray {{\ntemplate <bool PACKED> struct Program {{\nstatic constexpr bool IS_PACKED = PACKED;\n\
         template <class S, class T> CUARRAY_INLINE static void run(const S& settings, T& team) {{\n{text}}}\n}};\n}}\n",
        calls.definitions()
    )
}
