//! Times products of seeded shapes, types and layouts beside a direct call of cuBLAS.
//!
//! The arguments are `[COUNT] [SEED]`. Each case is a line of its type, its rows, depth and columns, which operands are
//! transposed, and the two times in microseconds. The summary goes to standard error.

#[allow(dead_code, reason = "other benchmarks use the rest")]
mod common;

use std::ptr::from_ref;
use std::time::Duration;

use cuarray::prelude::*;
use cuarray::sys::cublas;
use cuarray::{DynExpr, Result, Scalar, args};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const MAX_SIZE: f64 = 50_000.0;
/// Larger products take long, and all go the same way.
const MAX_MULTIPLICATIONS: usize = 1 << 36;
const MAX_ELEMENTS: usize = 1 << 28;
const BATCH_TIME: Duration = Duration::from_millis(1);
const TOLERATED: f64 = 1.05;

/// The operands' type and the result's.
const TYPES: [[DType; 2]; 9] = {
    use DType::*;
    [[F16, F16], [BF16, BF16], [F32, F32], [F64, F64], [C32, C32], [C64, C64], [F16, F32], [BF16, F32], [I8, I32]]
};

struct Case {
    types: [DType; 2],
    /// The rows, the depth and the columns.
    sizes: [usize; 3],
    are_transposed: [bool; 2],
}

impl Case {
    /// Sizes are even on a logarithmic scale. Half of the cases have round ones, as tensor cores like.
    fn draw(rng: &mut StdRng, types: [DType; 2]) -> Case {
        // For `i8`, cuBLAS takes no others.
        let is_round = rng.random() || types[0] == DType::I8;
        let round = |size: usize| match size {
            _ if !is_round => size,
            ..16 if types[0] != DType::I8 => size.next_power_of_two(),
            _ => size.next_multiple_of(16),
        };
        loop {
            let sizes @ [m, k, n] = [(); 3].map(|()| round(MAX_SIZE.powf(rng.random()) as usize));
            if m * k * n <= MAX_MULTIPLICATIONS && (m * k).max(k * n).max(m * n) <= MAX_ELEMENTS {
                return Case { types, sizes, are_transposed: rng.random() };
            }
        }
    }

    /// `None` if cuBLAS refuses the case.
    fn time_cublas(&self, stream: &Stream, a: &DynTensor, b: &DynTensor) -> Result<Option<f64>> {
        let ([m, k, n], [a_turned, b_turned]) = (self.sizes.map(|size| size as i64), self.are_transposed);
        let mut c = DynTensor::filled(stream, &[self.sizes[0], self.sizes[2]], Scalar::from(0).cast(self.types[1]))?;
        let (compute, factor_type) = match self.types[1] {
            DType::I32 => (cublas::CUBLAS_COMPUTE_32I, DType::I32),
            dtype @ (DType::F64 | DType::C64) => (cublas::CUBLAS_COMPUTE_64F, dtype),
            dtype => (cublas::CUBLAS_COMPUTE_32F, if dtype == DType::C32 { dtype } else { DType::F32 }),
        };
        let [alpha, beta] = [1, 0].map(|factor| factor_bits(factor, factor_type));
        let [data, c_data] = self.types.map(data_type);
        let operation = |is_turned| if is_turned { cublas::CUBLAS_OP_T } else { cublas::CUBLAS_OP_N };
        let (a_pitch, b_pitch) = (if a_turned { m } else { k }, if b_turned { k } else { n });
        // SAFETY: the sizes are the arrays'. Column-major cuBLAS computes the transposed product.
        stream.with_cublas(args![a, b, &mut c], |handle, [a, b, c]| unsafe {
            // Otherwise it may round partial sums to 16 bits, which cuarray never does.
            cublas::cublasSetMathMode(handle, cublas::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
            #[rustfmt::skip]
            let gemm = || cublas::cublasGemmEx_64(
                handle, operation(b_turned), operation(a_turned), n, m, k, from_ref(&alpha).cast(), b, data, b_pitch,
                a, data, a_pitch, from_ref(&beta).cast(), c, c_data, n, compute, cublas::CUBLAS_GEMM_DEFAULT,
            );
            let is_taken = gemm() == cublas::CUBLAS_STATUS_SUCCESS;
            is_taken.then(|| common::microseconds_in(stream, BATCH_TIME, || Ok(gemm()))).transpose()
        })?
    }

    fn time_ours(&self, stream: &Stream, a: &DynTensor, b: &DynTensor) -> Result<f64> {
        let [m, k, n] = self.sizes;
        let operand = |values, [rows, columns]: [usize; 2], is_turned| {
            let all = DynTensor::slice(values, ..rows * columns)?;
            if is_turned {
                all.into_reshape([columns, rows])?.into_swap_axes(0, 1)
            } else {
                all.into_reshape([rows, columns])
            }
        };
        let (a, b) = (operand(a, [m, k], self.are_transposed[0])?, operand(b, [k, n], self.are_transposed[1])?);
        let widened = |operand| DynExpr::from(operand).cast(self.types[1]);
        // Each result is dropped at once, so that the next lies where it did, as cuBLAS's do.
        common::microseconds_in(stream, BATCH_TIME, || match self.types[0] == self.types[1] {
            true => DynExpr::from(&a).matmul((&b).into()).map(drop),
            false => widened(&a).matmul(widened(&b)).map(drop),
        })
    }
}

fn data_type(dtype: DType) -> cublas::cudaDataType {
    match dtype {
        DType::I8 => cublas::CUDA_R_8I,
        DType::I32 => cublas::CUDA_R_32I,
        DType::F16 => cublas::CUDA_R_16F,
        DType::BF16 => cublas::CUDA_R_16BF,
        DType::F32 => cublas::CUDA_R_32F,
        DType::F64 => cublas::CUDA_R_64F,
        DType::C32 => cublas::CUDA_C_32F,
        _ => cublas::CUDA_C_64F,
    }
}

/// A real number, followed by zeros that serve as an imaginary part.
fn factor_bits(factor: u8, dtype: DType) -> u128 {
    match dtype.real() {
        DType::F32 => f32::from(factor).to_bits().into(),
        DType::F64 => f64::from(factor).to_bits().into(),
        _ => factor.into(),
    }
}

fn values(stream: &Stream, seed: u64, dtype: DType) -> Result<DynTensor> {
    let mut normal = CuVector::<f32>::zeros(stream, MAX_ELEMENTS)?;
    Rng::new(seed).fill_normal(&mut normal, 0.0, 1.0)?;
    DynExpr::apply(cuarray::Op::Mul, [(&normal).into(), Scalar::from(4f32).into()]).cast(dtype).eval()
}

fn main() -> Result<()> {
    let mut numbers = std::env::args().flat_map(|word| word.parse::<u64>());
    let (count, seed) = (numbers.next().unwrap_or(900) as usize, numbers.next().unwrap_or(1));
    let (stream, mut rng, mut ratios) = (Device::gpu(0)?.stream(), StdRng::seed_from_u64(seed), Vec::new());
    for types in TYPES {
        let (a, b) = (values(&stream, 1, types[0])?, values(&stream, 2, types[0])?);
        for case in (0..count / TYPES.len()).map(|_| Case::draw(&mut rng, types)) {
            let Some(mut theirs) = case.time_cublas(&stream, &a, &b)? else { continue };
            let mut ours = case.time_ours(&stream, &a, &b)?;
            // The card's clock wanders by more than the tolerance, so a case that seems slow is timed again in turns.
            for _ in 0..3 {
                if ours > TOLERATED * theirs {
                    ours = ours.min(case.time_ours(&stream, &a, &b)?);
                    theirs = case.time_cublas(&stream, &a, &b)?.map_or(theirs, |again| again.min(theirs));
                }
            }
            let ([m, k, n], turned) = (case.sizes, case.are_transposed.map(|is| if is { "T" } else { "N" }).concat());
            println!("{}>{}\t{m}\t{k}\t{n}\t{turned}\t{ours:.2}\t{theirs:.2}", types[0], types[1]);
            ratios.push(ours / theirs);
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let (slow, worst) =
        (ratios.iter().filter(|&&ratio| ratio > TOLERATED).count(), ratios.iter().fold(0.0, |a, &b| b.max(a)));
    eprintln!(
        "{}: {} cases take {mean:.2} of cuBLAS's time; {slow} are over {TOLERATED}, the worst {worst:.2}",
        stream.device(),
        ratios.len()
    );
    Ok(())
}
