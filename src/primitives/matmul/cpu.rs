//! Matrix products: floats through `matrixmultiply`, integers by wrapping 64-bit loops.

use matrixmultiply::CGemmOption::Standard;
use num_complex::Complex;

use super::{FIRST_ADDEND, Product};
use crate::base::parallel;
use crate::primitives::cpu::{check_room, run};
use crate::primitives::vector::vectorised;
use crate::primitives::{Planned, Runner};
use crate::{DType, Float, Result, Scalar, Stream};

pub fn product(stream: &Stream, product: Product) -> Result<()> {
    let dtype = if product.c.dtype.is_integer() { product.c.dtype.widest() } else { product.c.dtype.wide() };
    if dtype != product.a.dtype {
        let (a, b) = (stream.compacted(&product.a, dtype)?, stream.compacted(&product.b, dtype)?);
        let sums = stream.array(product.c.shape(), dtype)?;
        self::product(stream, product.bare(a, b, sums.clone()))?;
        return product.epilogue.apply(stream, &sums, &product.c);
    }
    // Bands are cut from the rows.
    let product = if product.sizes()[0] < product.sizes()[1].min(16) { product.transposed()? } else { product };
    product.with_map_after(stream, |product| gemm(stream, &product))
}

fn gemm(stream: &Stream, product: &Product) -> Result<()> {
    let (batch, [rows, columns, depth], strides) = (product.batch(), product.sizes(), product.strides());
    let (dtype, [alpha, beta]) = (product.c.dtype, product.blas_factors(Some(FIRST_ADDEND)));
    // A fixed band, so that the bits do not depend on the number of threads.
    const BAND: usize = 128;
    stream.submit(&product.accesses(), move |_| {
        let bands = rows.div_ceil(BAND);
        if dtype.is_integer() {
            check_room(columns * dtype.size(), batch.count() * bands)?;
        }
        parallel::for_each_range(
            batch.count() * bands,
            (rows.min(BAND) * columns).saturating_mul(depth) / 8,
            &|items| {
                for item in items {
                    let top = item % bands * BAND;
                    let start = |operand: usize, row: usize| {
                        batch
                            .address(operand, item / bands)
                            .wrapping_add_signed((row * dtype.size()) as isize * strides[operand][0])
                    };
                    let band = Band {
                        sizes: [BAND.min(rows - top), depth, columns],
                        starts: [start(0, top), start(1, top), start(2, 0)],
                        strides,
                    };
                    // SAFETY: the buffers are locked, and each band of `c` is one thread's.
                    unsafe { band.multiply(dtype, alpha, beta) };
                }
            },
        );
        Ok(())
    })
}

/// Some rows of one product; the arrays are for `c`, `a` and `b`.
struct Band {
    /// The rows, the depth and the columns.
    sizes: [usize; 3],
    starts: [usize; 3],
    strides: [[isize; 2]; 3],
}

impl Band {
    /// Gives `put` the sums of a row of `a` with `N` contiguous columns of `b`, from `left` on.
    #[inline(always)]
    unsafe fn strip<T: Float, const N: usize>(&self, row: *const T, left: usize, put: impl Fn(usize, T)) {
        let (b, [_, [_, a1], [b0, _]]) = (self.starts[2] as *const T, self.strides);
        let sums = (0..self.sizes[1] as isize).fold([T::default(); N], |sums, l| {
            // SAFETY: the caller's, as in `multiply`.
            let (factor, values) = unsafe { (*row.offset(l * a1), *b.offset(l * b0).add(left).cast::<[T; N]>()) };
            std::array::from_fn(|j| sums[j] + factor * values[j])
        });
        (0..N).for_each(|j| put(left + j, sums[j]));
    }

    /// For the shapes that the library's packing would only slow; returns false for others.
    unsafe fn try_directly<T: Float>(&self, alpha: T, beta: T) -> bool {
        let Band { sizes: [m, k, n], starts: [c, a, b], strides: [[c0, c1], [a0, a1], [b0, b1]] } = *self;
        let (c, a, b) = (c as *mut T, a as *const T, b as *const T);
        let (is_dots, is_small) = (n == 1 && a1 == 1 && b0 == 1, k <= 16 && n <= 32 && n % 4 == 0 && b1 == 1);
        // SAFETY: the caller's, as in `multiply`.
        let rows = move |i: isize| unsafe {
            let put = |j: usize, sum: T| {
                let out = c.offset(i * c0 + j as isize * c1);
                *out = if beta == T::default() { alpha * sum } else { alpha * sum + beta * *out };
            };
            if is_dots {
                return put(0, dot(run(a.offset(i * a0) as _, 0..k), run(b as _, 0..k)));
            }
            // Wide strips have more additions that need not wait for one another.
            let (row, wide) = (a.offset(i * a0), n / 16 * 16);
            (0..wide).step_by(16).for_each(|left| self.strip::<T, 16>(row, left, put));
            (wide..n).step_by(4).for_each(|left| self.strip::<T, 4>(row, left, put));
        };
        (is_dots || is_small).then(|| (0..m as isize).for_each(rows)).is_some()
    }

    unsafe fn multiply(&self, dtype: DType, alpha: Scalar, beta: Scalar) {
        let Band { sizes: [m, k, n], starts: [c, a, b], strides: [[c0, c1], [a0, a1], [b0, b1]] } = *self;
        macro_rules! gemm {
            ($function:ident($($option:expr),*), $scalar:expr) => {
                matrixmultiply::$function($($option,)* m, k, n, $scalar(alpha), a as _, a0, a1, b as _, b0, b1, $scalar(beta), c as _, c0, c1)
            };
        }
        // SAFETY: the caller's; the sizes and strides are the operands' own.
        unsafe {
            match dtype {
                DType::F32 if self.try_directly::<f32>(alpha.to(), beta.to()) => {}
                DType::F64 if self.try_directly::<f64>(alpha.to(), beta.to()) => {}
                DType::F32 => gemm!(sgemm(), Scalar::to),
                DType::F64 => gemm!(dgemm(), Scalar::to),
                DType::C32 => gemm!(cgemm(Standard, Standard), |x: Scalar| bytemuck::cast(x.to::<Complex<f32>>())),
                DType::C64 => gemm!(zgemm(Standard, Standard), |x: Scalar| bytemuck::cast(x.to::<Complex<f64>>())),
                _ => {
                    let (c, a, b) = (c as *mut u64, a as *const u64, b as *const u64);
                    let (alpha, beta, mut sums) = (alpha.to::<u64>(), beta.to::<u64>(), vec![0u64; n]);
                    for i in 0..m as isize {
                        for l in 0..k as isize {
                            let factor = *a.offset(i * a0 + l * a1);
                            for (j, sum) in (0..).zip(&mut sums) {
                                *sum = sum.wrapping_add(factor.wrapping_mul(*b.offset(l * b0 + j * b1)));
                            }
                        }
                        for (j, sum) in (0..).zip(&mut sums) {
                            let out = c.offset(i * c0 + j * c1);
                            *out = alpha.wrapping_mul(std::mem::take(sum)).wrapping_add(beta.wrapping_mul(*out));
                        }
                    }
                }
            }
        }
    }
}

fn dot<T: Float>(a: &[T], b: &[T]) -> T {
    const LANES: usize = 32;
    if a.len() > 64 * LANES {
        let middle = a.len().next_power_of_two() / 2;
        return dot(&a[..middle], &b[..middle]) + dot(&a[middle..], &b[middle..]);
    }
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let sums = vectorised(
        #[inline(always)]
        || a.iter().zip(b).fold([T::default(); LANES], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i])),
    );
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b);
    sums.into_iter().take(a.len() * LANES).chain(rest).fold(T::default(), |total, term| total + term)
}
