//! Plans products for cuBLAS, on views in place wherever it can read them.
//!
//! cuBLASLt is asked for an algorithm once, when the plan is made, which saves the host's time at each call. A map follows
//! if it cannot apply the whole epilogue. What it has no good algorithm for goes to cuBLAS's plain GEMM.

use std::ptr::from_ref;

use super::{Activation, Addend, Epilogue, Product, gpu, matrix_strides};
use crate::base::layout::{Axis, BlasForm, PerOperand, Walk, with_length};
use crate::driver::Queue;
use crate::driver::blas::{ADVISED_WORKSPACE, Gemm, Matrices};
use crate::driver::blas_lt::{Extras, FusedGemm};
use crate::launch::Planner;
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::FIRST_ADDEND;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result};

/// Up to these, the host's time counts for more than the choice of a kernel: the multiplications of complex numbers,
/// and the bytes or the halves of a matrix that meets a vector.
const MAX_SHORT_WORK: usize = 1 << 26;
const MAX_SHORT_BYTES: usize = 24 << 20;
const MAX_SHORT_HALVES: usize = 32 << 20;
/// cuBLASLt splits a deeper sum of complex numbers worse.
const MAX_SHORT_DEPTH: usize = 1024;
/// An operand that cuBLAS cannot read in place is copied in pieces of up to this.
const MAX_COPY_BYTES: usize = 512 << 20;
/// A cached plan serves all addresses that agree modulo this.
const KNOWN_ALIGNMENT: usize = 16;

pub fn product(planner: &Planner, product: Product) -> Result<()> {
    match [&product.c, &product.a, &product.b].map(form) {
        [Some(BlasForm { transposed: true, .. }), Some(_), Some(_)] => {
            let product = with_plain_bias(planner, product)?;
            if with_epilogue(planner, &product)? {
                return Ok(());
            }
            product.with_map_after(planner, |product| plain(planner, &product))
        }
        [_, None, _] => with_readable(planner, product, 0),
        [_, _, None] => with_readable(planner, product, 1),
        _ => {
            let dtype = product.c.dtype;
            product.through_temporary(planner, dtype, |product| gpu::product(planner, product))
        }
    }
}

pub fn form(matrices: &RawArray) -> Option<BlasForm> {
    matrices.layout.matrix_form().filter(|_| matrices.layout.axes().all(|(len, stride)| len == 1 || stride >= 0))
}

/// Multiplies with a row-major copy of `a` (side 0) or `b` (side 1). A broadcast batch stays broadcast.
fn with_readable(planner: &Planner, mut product: Product, side: usize) -> Result<()> {
    let matrices = [&product.a, &product.b][side];
    let (distinct, batch_rank) = (matrices.layout.without_repeats(), matrices.layout.rank() - 2);
    let shape = [&distinct.shape()[..batch_rank], &matrices.shape()[batch_rank..]].concat();
    // The depth is never cut, as that would round the sums of the halves to their type.
    let axis = (0..batch_rank).chain([batch_rank + side]).find(|&axis| shape[axis] > 1);
    let source = matrices.viewed(distinct.broadcast(&shape)?);
    if let Some(axis) = axis.filter(|_| source.layout.len().saturating_mul(source.dtype.size()) > MAX_COPY_BYTES) {
        return product.cut(axis, shape[axis] / 2)?.into_iter().try_for_each(|half| gpu::product(planner, half));
    }
    let copy = planner.copied(&source, source.dtype)?.broadcast(matrices.shape())?;
    *if side == 0 { &mut product.a } else { &mut product.b } = copy;
    gpu::product(planner, product)
}

/// If an addend is one row repeated, but scaled or not laid out as cuBLASLt reads a bias, a copy takes its place.
fn with_plain_bias(planner: &Planner, mut product: Product) -> Result<Product> {
    let shape = product.c.shape();
    for addend in product.epilogue.addends.iter_mut().filter(|_| has_bias_epilogue(product.c.dtype)) {
        let Addend { factor, array } = addend;
        let (last, distinct) = (shape.len() - 1, array.layout.without_repeats());
        let is_plain = factor.is_none() && array.layout.strides()[last] == 1 && array.address() % KNOWN_ALIGNMENT == 0;
        if !is_plain && distinct.shape()[..last].iter().all(|&len| len == 1) {
            let row = planner.array(&with_length(distinct.shape(), last, shape[last]), array.dtype)?;
            let scaling = Epilogue { alpha: *factor, ..Epilogue::default() };
            scaling.apply(planner, &array.viewed(distinct).broadcast(row.shape())?, &row)?;
            *addend = Addend { factor: None, array: row.broadcast(shape)? };
        }
    }
    Ok(product)
}

/// For `f64` a bias or relu takes cuBLASLt longer than a map, and for complex numbers it has none.
fn has_bias_epilogue(dtype: DType) -> bool {
    dtype.wide() == DType::F32
}

/// A product's batch as calls of the library, each of which covers its longest axis.
struct Calls<'a> {
    product: &'a Product,
    /// From the operands' first elements.
    offsets: Walk,
    batch: Axis,
}

impl<'a> Calls<'a> {
    fn new(product: &'a Product) -> Self {
        let mut offsets = product.batch();
        let batch = offsets.remove((0..offsets.axes.len()).max_by_key(|&axis| offsets.axes[axis].len));
        offsets.starts.fill(0);
        Calls { product, offsets, batch }
    }

    /// An operand as column-major cuBLAS sees it. One that has no form is a vector.
    fn matrices(&self, operand: usize) -> Matrices {
        let array = self.product.operands().nth(operand).expect("the product has the operand");
        let form = form(array).unwrap_or(BlasForm { transposed: true, leading_dimension: 0, batch_stride: 0 });
        let strides = self.offsets.axes.iter().chain([&self.batch]).map(|axis| axis.strides[operand] as usize);
        let line = form.leading_dimension * array.dtype.size();
        let address_bits = strides.fold(array.address() | line | KNOWN_ALIGNMENT, |bits, stride| bits | stride);
        Matrices {
            is_transposed: !form.transposed,
            leading_dimension: form.leading_dimension as i64,
            batch_stride: self.batch.strides[operand] as i64 / array.dtype.size() as i64,
            alignment: 1 << address_bits.trailing_zeros(),
        }
    }

    /// cuBLAS computes the transpose of the row-major `c`, with the operands exchanged.
    fn gemm(&self) -> Gemm {
        let (Product { a, c, precision, .. }, [rows, columns, depth]) = (self.product, self.product.sizes());
        Gemm {
            operand_type: a.dtype,
            result_type: c.dtype,
            allows_tf32: *precision == Precision::Tf32,
            has_device_factors: self.product.epilogue.on_device.is_some(),
            sizes: [columns, rows, depth].map(|size| size as i64),
            count: self.batch.len as i64,
            a: self.matrices(2),
            b: self.matrices(1),
            c: self.matrices(0),
        }
    }

    /// `call` gets the operands' addresses, the workspace's, and those of `alpha` and `beta`, the `residual`'s factor.
    fn plan(
        self,
        planner: &Planner,
        residual: Option<usize>,
        workspace_bytes: usize,
        call: impl Fn(&Queue, &[usize], usize, [usize; 2]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let workspace = planner.array(&[workspace_bytes.max(1)], DType::U8)?;
        let Calls { product, offsets, .. } = self;
        let Epilogue { on_device, addends, .. } = &product.epilogue;
        let pointers: Vec<_> = product.operands().chain([&workspace]).chain(on_device).map(RawArray::pointer).collect();
        let (factors, operands) = (product.blas_factors(residual), product.operands().count());
        let has_residual = residual.is_some() && !addends.is_empty();
        let to_beta = product.c.dtype.wide().size() * if has_residual { Epilogue::ONE } else { Epilogue::ZERO };
        planner.call_library(&pointers, &factors, move |queue, addresses, factors| {
            let (starts, workspace) = (&addresses[..operands], addresses[operands]);
            // cuBLAS may read a complex factor as one aligned word.
            let on_host: [u128; 2] = [factors[0], factors[1]].map(bytemuck::cast);
            let factors = match addresses.get(operands + 1) {
                Some(&alpha) => [alpha, alpha + to_beta],
                None => on_host.each_ref().map(|factor| from_ref(factor).expose_provenance()),
            };
            (0..offsets.count()).try_for_each(|number| {
                let at = starts.iter().enumerate().map(|(i, start)| start.wrapping_add(offsets.address(i, number)));
                call(queue, &at.collect::<PerOperand<_>>(), workspace, factors)
            })
        })
    }
}

/// `c = alpha a b + beta c`.
fn plain(planner: &Planner, product: &Product) -> Result<()> {
    // The plain GEMM has better kernels for vectors and for complex numbers.
    let ([rows, columns, depth], dtype) = (product.sizes(), product.a.dtype);
    let (work, is_half) = (product.c.layout.len().saturating_mul(depth), dtype.size() == 2);
    let suits_lt = match rows.min(columns) {
        1 => work <= if is_half { MAX_SHORT_HALVES } else { MAX_SHORT_BYTES / dtype.size() },
        _ => !dtype.is_complex() || (work <= MAX_SHORT_WORK && depth <= MAX_SHORT_DEPTH),
    };
    // cuBLASLt can take twice as long over a column of halves as over the same results in a row.
    if suits_lt && is_half && columns == 1 && rows > 1 && matrix_strides(&product.c)[0] == 1 {
        return plain(planner, &product.clone().transposed()?);
    }
    let has_beta = !product.epilogue.addends.is_empty();
    if suits_lt && with_algorithm(planner, product, None, has_beta.then_some(FIRST_ADDEND))? {
        return Ok(());
    }
    let calls = Calls::new(product);
    let gemm = calls.gemm();
    calls.plan(planner, Some(FIRST_ADDEND), ADVISED_WORKSPACE, move |queue, at, workspace, factors| {
        // SAFETY: the GEMM describes the operands, which the plan's run has ordered, as it has the workspace.
        unsafe { gemm.run(queue, [at[2], at[1], at[0]], workspace, factors) }
    })
}

/// Returns false, having done nothing, unless cuBLASLt can apply an epilogue that a plain GEMM cannot.
fn with_epilogue(planner: &Planner, product: &Product) -> Result<bool> {
    let (Product { c, epilogue, .. }, calls) = (product, Calls::new(product));
    let (mut bias, mut residual) = (None, None);
    for (operand, Addend { factor, array }) in (FIRST_ADDEND..).zip(&epilogue.addends) {
        let is_row = matrix_strides(array) == [0, 1] && array.layout.strides().iter().all(|&stride| stride >= 0);
        // The kernels for an unaligned residual take longer than a map.
        if calls.matrices(operand).alignment < KNOWN_ALIGNMENT {
            return Ok(false);
        } else if is_row && factor.is_none() && bias.is_none() {
            bias = Some(operand);
        } else if residual.is_none() && form(array).is_some_and(|form| form.transposed) {
            residual = Some(operand);
        } else {
            return Ok(false);
        }
    }
    let is_suited = match bias.is_some() || epilogue.activation != Activation::None {
        true => has_bias_epilogue(c.dtype),
        false => epilogue.addends.iter().any(|addend| !addend.is_in(c)),
    };
    Ok(is_suited && with_algorithm(planner, product, bias, residual)?)
}

/// Asks cuBLASLt for an algorithm now. Returns false, having done nothing, if it has none. `bias` and `residual` number
/// operands, and the result is row-major.
pub fn with_algorithm(
    planner: &Planner,
    product: &Product,
    bias: Option<usize>,
    residual: Option<usize>,
) -> Result<bool> {
    let calls = Calls::new(product);
    let extras = Extras {
        residual: calls.matrices(residual.unwrap_or(0)),
        bias_stride: bias.map(|bias| calls.matrices(bias).batch_stride),
        has_relu: product.epilogue.activation == Activation::Relu,
        has_gelu: product.epilogue.activation == Activation::GeluTanh,
    };
    // With no GPU there is no library to ask, and the plan is only looked at.
    let fused = match planner.device.context().map(|context| FusedGemm::new(context, &calls.gemm(), &extras)) {
        Some(Ok(None)) => return Ok(false),
        None if (extras.has_relu || extras.has_gelu) && !planner.card.has_hopper_kernels => return Ok(false),
        answer => answer.transpose()?.flatten(),
    };
    let workspace_bytes = fused.as_ref().map_or(0, |fused| fused.workspace_bytes);
    calls.plan(planner, residual, workspace_bytes, move |queue, at, workspace, factors| {
        let (fused, bias) = (fused.as_ref().expect("a plan that runs has a GPU"), bias.map(|bias| at[bias]));
        // SAFETY: as in `plain`.
        unsafe { fused.run(queue, [at[2], at[1], at[residual.unwrap_or(0)], at[0]], bias, workspace, factors) }
    })?;
    Ok(true)
}
