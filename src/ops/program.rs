//! An elementwise expression as a list of steps.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::table::Builtin;
use crate::layout::{Dims, Track};
use crate::runtime::{Access, RawArray};
use crate::{DType, Scalar};

/// Computes `count` results from as many of each operand. All are dense and aligned, and the
/// results overlap nothing.
pub(crate) type Loop = Box<dyn Fn(*mut u8, &[*const u8], usize) + Send + Sync>;

/// A user's function, in CUDA and in Rust.
pub(crate) struct Custom {
    pub name: String,
    pub source: String,
    pub operands: Vec<DType>,
    pub result: DType,
    pub on_cpu: Loop,
}

/// By the CUDA side alone, so that defining a function again compiles nothing.
impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.source, &self.operands, self.result)
            == (&other.name, &other.source, &other.operands, other.result)
    }
}

impl Eq for Custom {}

impl Hash for Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.source.len()).hash(state);
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Builtin(Builtin),
    Custom(Arc<Custom>),
}

impl Function {
    pub fn cast(from: DType, to: DType) -> Function {
        Function::Builtin(Builtin::Cast { from, to })
    }

    pub fn result_type(&self) -> DType {
        match self {
            Function::Builtin(builtin) => builtin.result_type(),
            Function::Custom(custom) => custom.result,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Function::Builtin(Builtin::Op(op, _)) => op.name(),
            Function::Builtin(Builtin::Cast { .. }) => "cast",
            Function::Custom(custom) => &custom.name,
        }
    }
}

/// An index into a job's arrays, scalars or steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Array(usize),
    Scalar(usize),
    Step(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub function: Function,
    /// Of the steps, only earlier ones.
    pub arguments: SmallVec<[Value; 3]>,
}

/// Steps over operands that all have one shape.
#[derive(Clone, Default)]
pub(crate) struct Job {
    pub shape: Dims,
    pub arrays: SmallVec<[RawArray; 2]>,
    pub scalars: SmallVec<[Scalar; 2]>,
    pub steps: SmallVec<[Step; 1]>,
    /// Always steps, except that a reduction may take a bare array.
    pub results: SmallVec<[Value; 1]>,
}

impl Job {
    /// The array's own values, for a reduction.
    pub fn of(array: RawArray) -> Job {
        Job {
            shape: array.shape().into(),
            arrays: smallvec![array],
            results: smallvec![Value::Array(0)],
            ..Job::default()
        }
    }

    pub fn fill(shape: &[usize], value: Scalar) -> Job {
        let job = Job {
            shape: shape.into(),
            scalars: smallvec![value],
            results: smallvec![Value::Scalar(0)],
            ..Job::default()
        };
        job.cast(value.dtype())
    }

    /// Adds a step that casts, or copies, the one result.
    pub fn cast(mut self, to: DType) -> Job {
        self.results[0] = self.push_cast(self.results[0], to);
        self
    }

    pub fn push_cast(&mut self, value: Value, to: DType) -> Value {
        self.steps.push(Step { function: Function::cast(self.dtype(value), to), arguments: smallvec![value] });
        Value::Step(self.steps.len() - 1)
    }

    pub fn dtype(&self, value: Value) -> DType {
        match value {
            Value::Array(index) => self.arrays[index].dtype,
            Value::Scalar(index) => self.scalars[index].dtype(),
            Value::Step(index) => self.steps[index].function.result_type(),
        }
    }

    pub fn tracks(&self) -> impl Iterator<Item = Track<'_>> {
        self.arrays.iter().map(RawArray::track)
    }

    /// Those of reading the arrays and writing `outputs`.
    pub fn accesses<'a>(&'a self, outputs: &'a [RawArray]) -> SmallVec<[Access<'a>; 4]> {
        self.arrays.iter().map(RawArray::read).chain(outputs.iter().map(RawArray::write)).collect()
    }
}
