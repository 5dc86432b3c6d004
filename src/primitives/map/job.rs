//! An elementwise expression as a list of steps.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::base::layout::{AxisSet, Dims, Track};
use crate::base::operations::{Builtin, Cost};
use crate::launch::fields::Settings;
use crate::primitives::Accesses;
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Scalar};

/// Computes `count` results from as many of each operand. All are dense and aligned, and the
/// results overlap nothing.
pub type Loop = Box<dyn Fn(*mut u8, &[*const u8], usize) + Send + Sync>;

/// A user's function, in CUDA and in Rust.
pub struct Custom {
    pub name: String,
    pub source: String,
    /// Of the name, the source and the types, so that defining a function again compiles nothing.
    pub digest: [u64; 4],
    pub result: DType,
    pub on_cpu: Loop,
}

/// Two definitions may share their source and differ in their closures.
impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A reduction inside an expression, which keeps its axes.
#[derive(PartialEq)]
pub struct Fold {
    pub reduction: Reduction,
    pub axes: AxisSet,
    /// Of the operand.
    pub dtype: DType,
    pub shape: Dims,
}

#[derive(Clone, PartialEq)]
pub enum Function {
    Builtin(Builtin),
    Custom(Arc<Custom>),
    /// Of the primitives, only `Lines` and `Pairs` take a job that has one.
    Reduce(Arc<Fold>),
}

impl Function {
    pub fn cast(from: DType, to: DType) -> Function {
        Function::Builtin(Builtin::Cast { from, to })
    }

    pub fn result_type(&self) -> DType {
        match self {
            Function::Builtin(builtin) => builtin.result_type(),
            Function::Custom(custom) => custom.result,
            Function::Reduce(fold) => fold.reduction.result_type(fold.dtype),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Function::Builtin(Builtin::Op(op, _)) => op.name(),
            Function::Builtin(Builtin::Cast { .. }) => "cast",
            Function::Custom(custom) => &custom.name,
            Function::Reduce(fold) => fold.reduction.row().name,
        }
    }

    /// Never for a user's function, whose cost is unknown, nor for a reduction.
    pub fn costs_at_most(&self, cost: Cost) -> bool {
        match self {
            Function::Builtin(Builtin::Op(op, _)) => op.row().cost <= cost,
            Function::Builtin(Builtin::Cast { .. }) => true,
            Function::Custom(_) | Function::Reduce(_) => false,
        }
    }

    #[inline]
    pub fn fold(&self) -> Option<&Fold> {
        if let Function::Reduce(fold) = self { Some(fold) } else { None }
    }
}

/// An index into a job's arrays, scalars or steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Array(usize),
    Scalar(usize),
    Step(usize),
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub function: Function,
    /// Of the steps, only earlier ones.
    pub arguments: SmallVec<[Value; 3]>,
}

/// Steps over operands that broadcast to one shape.
#[derive(Clone)]
pub struct Job<'a> {
    pub shape: &'a [usize],
    pub arrays: Vec<&'a RawArray>,
    pub scalars: SmallVec<[Scalar; 4]>,
    pub steps: SmallVec<[Step; 6]>,
    /// Always steps, except that a reduction may take a bare array.
    pub results: SmallVec<[Value; 3]>,
}

impl<'a> Job<'a> {
    #[inline]
    pub fn new(shape: &'a [usize]) -> Self {
        Job { shape, arrays: Vec::new(), scalars: SmallVec::new(), steps: SmallVec::new(), results: SmallVec::new() }
    }

    /// The same steps over other arrays.
    pub fn over<'b>(&self, shape: &'b [usize], arrays: impl IntoIterator<Item = &'b RawArray>) -> Job<'b> {
        let Job { scalars, steps, results, .. } = self.clone();
        Job { shape, arrays: arrays.into_iter().collect(), scalars, steps, results }
    }

    /// The array's own values, for a reduction.
    #[inline]
    pub fn of(array: &'a RawArray) -> Self {
        Job { arrays: vec![array], results: smallvec![Value::Array(0)], ..Job::new(array.shape()) }
    }

    pub fn fill(shape: &'a [usize], value: Scalar) -> Self {
        Job { scalars: smallvec![value], results: smallvec![Value::Scalar(0)], ..Job::new(shape) }.cast(value.dtype())
    }

    /// Adds a step that casts, or copies, the one result.
    #[inline]
    pub fn cast(mut self, to: DType) -> Self {
        self.results[0] = self.push_cast(self.results[0], to);
        self
    }

    /// Makes every result a step, as an elementwise job needs.
    #[inline]
    pub fn copy_bare_results(&mut self) {
        for index in 0..self.results.len() {
            if let bare @ (Value::Array(_) | Value::Scalar(_)) = self.results[index] {
                self.results[index] = self.push_cast(bare, self.dtype(bare));
            }
        }
    }

    /// The arguments must have the type that the operation works on.
    pub fn push(&mut self, op: Op, arguments: &[Value]) -> Value {
        let function = Function::Builtin(Builtin::Op(op, self.dtype(arguments[usize::from(op == Op::Select)])));
        self.steps.push(Step { function, arguments: arguments.into() });
        Value::Step(self.steps.len() - 1)
    }

    pub fn push_cast(&mut self, value: Value, to: DType) -> Value {
        self.steps.push(Step { function: Function::cast(self.dtype(value), to), arguments: smallvec![value] });
        Value::Step(self.steps.len() - 1)
    }

    #[inline]
    pub fn dtype(&self, value: Value) -> DType {
        match value {
            Value::Array(index) => self.arrays[index].dtype,
            Value::Scalar(index) => self.scalars[index].dtype(),
            Value::Step(index) => self.steps[index].function.result_type(),
        }
    }

    #[inline]
    pub fn tracks(&self) -> impl Iterator<Item = Track<'_>> {
        self.arrays.iter().map(|array| array.track_in(self.shape))
    }

    /// For a kernel that is compiled for the job.
    pub fn settings(&self, modes: u64) -> Settings {
        Settings { modes, code: 0, scalars: self.scalars.iter().map(|&scalar| scalar.into()).collect() }
    }

    /// Those of reading the arrays and writing `outputs`.
    #[inline]
    pub fn accesses<'b>(&'b self, outputs: &'b [RawArray]) -> Accesses<'b> {
        let mut accesses = SmallVec::new();
        self.arrays.iter().for_each(|array| accesses.push(array.read()));
        outputs.iter().for_each(|array| accesses.push(array.write()));
        accesses
    }
}
