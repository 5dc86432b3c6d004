//! Arrays in the types that NCCL reduces as cuarray does.

use cuarray_sys::nccl::*;

use crate::base::error::error;
use crate::expression::{Term, assign};
use crate::primitives::Runner;
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result, Scalar, Stream};

pub struct Wire {
    pub operation: ncclRedOp_t,
    pub dtype: DType,
    /// For floats that travel as integers of the same order: NCCL's own extremes skip NaN.
    nan: Option<Scalar>,
}

impl Wire {
    pub fn new(what: &str, reduction: Reduction, dtype: DType) -> Result<Wire> {
        let operation = match reduction {
            Reduction::Sum if dtype != DType::Bool => ncclSum,
            Reduction::Mean if dtype.is_inexact() => ncclAvg,
            Reduction::Prod if dtype.is_integer() || dtype.is_float() => ncclProd,
            Reduction::Min if !dtype.is_complex() => ncclMin,
            Reduction::Max if !dtype.is_complex() => ncclMax,
            Reduction::All if dtype == DType::Bool => ncclMin,
            Reduction::Any if dtype == DType::Bool => ncclMax,
            _ => return Err(error!(DType, "{what}: ranks cannot take the {} of {dtype}", reduction.row().name)),
        };
        let is_keyed = dtype.is_float() && [ncclMin, ncclMax].contains(&operation);
        let dtype = match dtype {
            DType::F64 if is_keyed => DType::I64,
            _ if is_keyed => DType::I32,
            DType::Bool => DType::U8,
            DType::I16 | DType::U16 => DType::I32,
            other => other,
        };
        let winning = if operation == ncclMax { f64::INFINITY } else { f64::NEG_INFINITY };
        Ok(Wire { operation, dtype, nan: is_keyed.then(|| Scalar::of(winning, dtype)) })
    }

    /// NCCL's type, and how many of it a dense array has.
    pub fn elements(&self, dense: &RawArray) -> (ncclDataType_t, usize) {
        let data = match self.dtype.real() {
            DType::I8 => ncclInt8,
            DType::U8 => ncclUint8,
            DType::I32 => ncclInt32,
            DType::U32 => ncclUint32,
            DType::I64 => ncclInt64,
            DType::U64 => ncclUint64,
            DType::F16 => ncclFloat16,
            DType::BF16 => ncclBfloat16,
            DType::F32 => ncclFloat32,
            _ => ncclFloat64,
        };
        (data, dense.bytes() / self.dtype.real().size())
    }

    /// Flips the magnitudes of negative floats, which orders their bits as signed integers; and back.
    fn reordered(&self, bits: RawArray) -> Term {
        let (bits, last) = (Term::array(&RawArray { dtype: self.dtype, ..bits }), 8 * self.dtype.size() - 1);
        let sign = Term::apply(Op::Shr, [bits.clone(), Term::constant(last as f64, self.dtype)]);
        Term::apply(Op::BitXor, [bits, Term::apply(Op::BitAnd, [sign, Term::constant(f64::INFINITY, self.dtype)])])
    }

    /// A dense array, which is the array itself where that will do.
    pub fn encode(&self, stream: &Stream, array: &RawArray) -> Result<RawArray> {
        let Some(nan) = self.nan else {
            return if array.dtype == self.dtype { stream.contiguous(array) } else { stream.copied(array, self.dtype) };
        };
        let floats = Term::array(array).cast(array.dtype.wide()).to_array("reduce", stream)?;
        let is_nan = Term::apply(Op::IsNan, [Term::array(&floats)]);
        Term::apply(Op::Select, [is_nan, Term::Scalar(nan), self.reordered(floats)]).evaluate("reduce", stream)
    }

    pub fn decode(&self, stream: &Stream, dense: &RawArray, array: &RawArray) -> Result<()> {
        if self.nan.is_some() {
            assign("reduce", stream, std::slice::from_ref(dense), &[self.reordered(dense.clone())])?;
            return stream.copy(array, &RawArray { dtype: array.dtype.wide(), ..dense.clone() });
        }
        if std::sync::Arc::ptr_eq(&dense.buffer, &array.buffer) { Ok(()) } else { stream.copy(array, dense) }
    }
}
