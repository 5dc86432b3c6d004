//! Kernels that NVRTC compiles for a job, from the same headers as the prebuilt ones.

use std::fmt::Write;
use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Custom, Function, Job, Value};
use crate::base::operations::{Builtin, Cost};
use crate::launch::fields::Field;
use crate::launch::kernel::{Body, Kernel, Kernels, Taking, Variant};
use crate::primitives::kernels::map as source;
use crate::{DType, Op};

/// What a [`Body`] has beside its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Style {
    pub lanes: usize,
    pub depth: usize,
    pub rank: usize,
    pub modes: u64,
}

/// All that a job's code depends on, as numbers: no value, length or address.
fn describe(job: &Job) -> Vec<u64> {
    let number = |value: &Value| match *value {
        Value::Array(index) => 1 << 8 | index as u64,
        Value::Scalar(index) => 2 << 8 | index as u64,
        Value::Step(index) => 3 << 8 | index as u64,
    };
    let counts = [job.arrays.len(), job.scalars.len(), job.results.len()];
    let mut words = vec![counts.iter().fold(0, |word, &count| word << 16 | count as u64)];
    job.arrays.iter().for_each(|array| words.push(array.dtype as u64));
    job.scalars.iter().for_each(|scalar| words.push(scalar.dtype() as u64));
    job.results.iter().for_each(|result| words.push(number(result)));
    for step in &job.steps {
        // No function has more than six operands.
        words.push(step.arguments.iter().fold(0, |word, value| word << 10 | number(value)));
        match &step.function {
            Function::Builtin(builtin) => words.push(builtin.code()),
            Function::Custom(custom) => words.extend([u64::MAX].into_iter().chain(custom.digest)),
            Function::Reduce(fold) => {
                words.extend([u64::MAX - 1, step.function.result_type() as u64]);
                words.extend(fold.reduction.row().name.bytes().map(u64::from));
            }
        }
    }
    words
}

/// For a job that fits one kernel. A reducing one has `reducers`, as its template's arguments.
pub fn kernel<V: Variant, P: Field>(
    kernels: &'static Kernels<V, P>,
    reducers: Option<String>,
    job: &Job,
    style: Style,
) -> Taking<P> {
    let is_reduced = reducers.is_some();
    compiled(kernels, reducers.unwrap_or_default(), job, style, || code(job, is_reduced, Calls::default()))
}

/// For a kernel of elementwise steps that has template arguments of its own.
pub fn elementwise<P: Field>(
    kernels: &'static Kernels<(), P>,
    arguments: String,
    job: &Job,
    style: Style,
) -> Taking<P> {
    compiled(kernels, arguments, job, style, || code(job, false, Calls::default()))
}

/// The kernel with these template arguments. `code` gives a new one's prelude, and its body's statements.
pub fn compiled<V: Variant, P: Field>(
    kernels: &'static Kernels<V, P>,
    arguments: String,
    job: &Job,
    style: Style,
    code: impl FnOnce() -> (String, String),
) -> Taking<P> {
    type Key = (usize, String, Style, Vec<u64>);
    static KNOWN: LazyLock<RwLock<FxHashMap<Key, &Kernel>>> = LazyLock::new(RwLock::default);
    let key = (std::ptr::from_ref(kernels) as usize, arguments, style, describe(job));
    if let Some(known) = KNOWN.read().get(&key) {
        return Taking::new(known);
    }
    let types = job.results.iter().map(|&result| job.dtype(result)).chain(job.arrays.iter().map(|array| array.dtype));
    let (Style { lanes, depth, rank, modes }, widths) = (style, types.map(|dtype| dtype.size()).collect());
    let body =
        Body { outputs: job.results.len(), widths, scalars: job.scalars.len(), rank, lanes, depth, modes: Some(modes) };
    let (prelude, statements) = code();
    let kernel = kernels.with_body(&summary(job, &key.1), &key.1, &body, &prelude, &statements);
    Taking::new(KNOWN.write().entry(key).or_insert_with(|| Box::leak(Box::new(kernel))))
}

/// What a profiler shows of a kernel: the first few of its types and of its steps, and the reducers in its `arguments`.
fn summary(job: &Job, arguments: &str) -> String {
    const MAX_TYPES: usize = 3;
    const MAX_STEPS: usize = 6;
    let first_distinct = |words: &mut dyn Iterator<Item = String>, count: usize| {
        let mut seen = FxHashSet::default();
        words.filter(|word| seen.insert(word.clone())).take(count).collect::<Vec<_>>().join(" ")
    };
    let types = job.arrays.iter().map(|array| array.dtype).chain(job.results.iter().map(|&result| job.dtype(result)));
    let types = first_distinct(&mut types.map(|dtype| dtype.to_string()), MAX_TYPES);
    let steps = first_distinct(&mut job.steps.iter().map(|step| format!("{:.32}", step.function.name())), MAX_STEPS);
    let reducers: Vec<_> = arguments.split("reducers::").skip(1).filter_map(|rest| rest.split('<').next()).collect();
    format!("{types} {steps} {}", reducers.join(" "))
}

/// The users' functions that a job calls, with those of `calls`, and its body's statements.
pub fn code<'a>(job: &'a Job, is_reduced: bool, mut calls: Calls<'a>) -> (String, String) {
    let outputs = job.results.len();
    let name = |value: &Value| match *value {
        Value::Array(index) => source::lane(outputs + index, job.dtype(*value)),
        Value::Scalar(index) => format!("get<{}>(settings.scalar[{index}], 0)", job.dtype(*value)),
        Value::Step(index) => format!("v{index}"),
    };
    let mut lane = String::new();
    for (index, step) in job.steps.iter().enumerate() {
        let arguments: Vec<_> = step.arguments.iter().map(name).collect();
        let call = match (&step.function, &step.arguments[..]) {
            (Function::Builtin(Builtin::Op(Op::Div, DType::F32)), [_, Value::Scalar(_)]) => {
                format!("ops::div_by_scalar({})", arguments.join(", "))
            }
            (function, _) => calls.of(function, &arguments),
        };
        // Not const: the compiler would try to fold each integer, in time exponential in the shared values.
        let feeds_a_step = job.steps[index..].iter().any(|later| later.arguments.contains(&Value::Step(index)));
        // A value that is only stored needs no hiding, which would slow copies of bytes.
        let value = if feeds_a_step || is_reduced { format!("opaque({call}, settings.zero)") } else { call };
        let _ = writeln!(lane, "auto v{index} = {value};");
    }
    for (output, result) in job.results.iter().enumerate() {
        let _ = writeln!(lane, "put(packs[{output}], e, {});", name(result));
    }
    (calls.definitions(), source::each_lane(&lane))
}

/// The most [`code_size`] that one kernel inlines, which bounds its compile time. Further steps are called out of line.
const MAX_INLINED: usize = 256;

/// Roughly the code that a function takes for a whole pack, in units of one exponential of `f32`.
fn code_size(function: Builtin) -> usize {
    let Builtin::Op(op, dtype) = function else { return 0 };
    let each = match op.row().cost {
        Cost::Signless | Cost::Light => 0,
        Cost::Medium => 1,
        Cost::Heavy | Cost::Rare => 4,
    };
    // A wider type has fewer lanes, but longer functions.
    each * if dtype.is_complex() { 32 } else { (16 / dtype.size()).max(4) }
}

/// Writes calls of elementwise functions, and notes those that need a definition.
#[derive(Default)]
pub struct Calls<'a> {
    users: Vec<&'a Custom>,
    out_of_line: Vec<Builtin>,
    inlined: usize,
}

/// The place of an item in a list, to which it is added if it is new.
fn place_in<T>(list: &mut Vec<T>, item: T, is_same: fn(&T, &T) -> bool) -> usize {
    list.iter().position(|known| is_same(known, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl<'a> Calls<'a> {
    pub fn of(&mut self, function: &'a Function, arguments: &[String]) -> String {
        match function {
            Function::Builtin(builtin) => self.of_builtin(*builtin, arguments),
            Function::Custom(custom) => self.of_user(custom, arguments),
            Function::Reduce(_) => unreachable!("a reduction is not elementwise"),
        }
    }

    fn of_builtin(&mut self, function: Builtin, arguments: &[String]) -> String {
        if self.inlined + code_size(function) <= MAX_INLINED {
            self.inlined += code_size(function);
            return source::call(function, arguments);
        }
        format!("called{}({})", place_in(&mut self.out_of_line, function, Builtin::eq), arguments.join(", "))
    }

    pub fn of_user(&mut self, custom: &'a Custom, arguments: &[String]) -> String {
        let number = place_in(&mut self.users, custom, |a, b| a.digest == b.digest);
        format!("cast<{}>(::user{number}::{}(wide({})))", custom.result, custom.name, arguments.join("), wide("))
    }

    pub fn definitions(&self) -> String {
        let define = |(number, Custom { name, source, .. }): (usize, &Custom)| {
            let types = "using cuarray::c32; using cuarray::c64;";
            format!(
                "namespace user{number} {{ {types}\n#line 1 \"{name}\"\n{source}\n\n}}\n#line 1 \"call of {name}\"\n"
            )
        };
        let wrap = |(number, function): (usize, &Builtin)| {
            let operand = |(place, dtype)| (format!("{dtype} x{place}"), format!("x{place}"));
            let (parameters, names): (Vec<_>, Vec<_>) = function.operand_types().enumerate().map(operand).unzip();
            let head = format!("{} called{number}({})", function.result_type(), parameters.join(", "));
            format!("namespace cuarray {{ __noinline__ {head} {{ return {}; }} }}\n", source::call(*function, &names))
        };
        let users = self.users.iter().copied().enumerate().map(define);
        self.out_of_line.iter().enumerate().map(wrap).chain(users).collect()
    }
}
