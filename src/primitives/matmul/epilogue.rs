//! What a product does to its sums before it rounds and stores them.

use std::slice::from_ref;

use super::or_one;
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::EpilogueParams;
use crate::primitives::map::{Job, Value};
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Scalar};

/// `alpha sums + addends`, and then the activation. A factor that is `None` is one. The others are not zero, for which
/// BLAS would skip an operand and its NaNs; a plan depends on no more of their values.
#[derive(Clone, Default)]
pub struct Epilogue {
    pub alpha: Option<Scalar>,
    /// Only `scaled.rs` sets it, in place of `alpha` and where no addend has a factor. It holds that number in the type
    /// that sums are kept in, and then a zero and a one, as cuBLAS wants `beta` on the device too.
    pub on_device: Option<RawArray>,
    /// At most `MAX_ADDENDS`, such as a bias and a residual. One of them may coincide with `c`.
    pub addends: Vec<Addend>,
    /// A product takes relu only for floats, and gelu only for the halves.
    pub activation: Activation,
}

/// The function that a layer applies last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// The identity.
    #[default]
    None,
    /// [`relu`](crate::Math::relu), which keeps NaN.
    Relu,
    /// Gelu's approximation by tanh.
    GeluTanh,
}

#[derive(Clone)]
pub struct Addend {
    pub factor: Option<Scalar>,
    /// Broadcast to the shape of `c`.
    pub array: RawArray,
}

impl Addend {
    /// Whether its values are those that `c` has before the product.
    pub fn is_in(&self, c: &RawArray) -> bool {
        self.array.footprint().coincides_with(&c.footprint())
    }
}

impl Epilogue {
    /// Places in `on_device`.
    pub(super) const ZERO: usize = 1;
    pub(super) const ONE: usize = 2;

    fn scales(&self) -> bool {
        self.alpha.is_some() || self.on_device.is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.scales() && self.addends.is_empty() && self.activation == Activation::None
    }

    /// With a view of each addend.
    pub fn viewed(&self, view: impl Fn(&RawArray) -> Result<RawArray>) -> Result<Epilogue> {
        let addends = self.addends.iter().map(|addend| Ok(Addend { array: view(&addend.array)?, ..*addend }));
        Ok(Epilogue { addends: addends.collect::<Result<_>>()?, on_device: self.on_device.clone(), ..*self })
    }

    /// For a kernel that keeps its sums in `dtype`. It leaves out gelu, which few kernels have.
    pub(super) fn params(&self, dtype: DType) -> EpilogueParams {
        EpilogueParams {
            alpha: or_one(self.alpha, dtype).into(),
            device_alpha: self.on_device.as_ref().map(RawArray::pointer).unwrap_or_default(),
            factors: self.addends.iter().map(|addend| or_one(addend.factor, dtype).into()).collect(),
            addends: self.addends.len(),
            has_relu: self.activation == Activation::Relu,
            is_empty: self.is_empty(),
        }
    }

    /// As a map from stored sums to `c`, which may be the same array.
    pub fn apply(&self, runner: &dyn Runner, sums: &RawArray, c: &RawArray) -> Result<()> {
        // An activation alone rounds only once anyway.
        let dtype = if !self.scales() && self.addends.is_empty() { sums.dtype } else { sums.dtype.wide() };
        let cast = |job: &mut Job, value, to| if job.dtype(value) == to { value } else { job.push_cast(value, to) };
        let scalar = |job: &mut Job, factor: Scalar| {
            job.scalars.push(factor.cast(dtype));
            Value::Scalar(job.scalars.len() - 1)
        };
        let on_device = self.on_device.as_ref().map(|all| all.narrowed(0, ..1)?.broadcast(sums.shape())).transpose()?;
        let mut job = Job::of(sums);
        let mut total = cast(&mut job, Value::Array(0), dtype);
        if let Some(alpha) = self.alpha.map(|alpha| scalar(&mut job, alpha)) {
            total = job.push(Op::Mul, &[alpha, total]);
        }
        if let Some(alpha) = &on_device {
            job.arrays.push(alpha);
            let alpha = cast(&mut job, Value::Array(1), dtype);
            total = job.push(Op::Mul, &[alpha, total]);
        }
        for Addend { factor, array } in &self.addends {
            let values = Value::Array(job.arrays.len());
            job.arrays.push(array);
            let values = cast(&mut job, values, dtype);
            total = match factor.map(|factor| scalar(&mut job, factor)) {
                Some(factor) => job.push(Op::MulAdd, &[factor, values, total]),
                None => job.push(Op::Add, &[total, values]),
            };
        }
        total = match self.activation {
            Activation::None => total,
            Activation::Relu => job.push(Op::Relu, &[total]),
            Activation::GeluTanh => job.push(Op::GeluTanh, &[total]),
        };
        job.results[0] = cast(&mut job, total, c.dtype);
        runner.compute(&job, from_ref(c))
    }
}
