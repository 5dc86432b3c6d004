//! Times the products that have ways of their own, and a large Cholesky factor, each beside what it is measured against.

#[allow(dead_code, reason = "other benchmarks use the rest")]
mod common;

use common::microseconds;
use cuarray::prelude::*;
use cuarray::{DynExpr, Result};

fn normal(stream: &Stream, shape: [usize; 2], dtype: DType) -> Result<DynTensor> {
    let mut values = CuMatrix::<f32>::zeros(stream, shape)?;
    Rng::new(1).fill_normal(&mut values, 0.0, 4.0)?;
    DynExpr::from(&values).cast(dtype).eval()
}

fn symmetric(stream: &Stream) -> Result<()> {
    println!("a matrix times its transpose, and times its copy's");
    for dtype in [DType::BF16, DType::F32, DType::F64, DType::C32] {
        for shape in [[8192, 4096], [4096, 4096], [3000, 1000], [2048, 8192], [1024, 30_000], [384, 300_000]] {
            let a = normal(stream, shape, dtype)?;
            let time = |b: &DynTensor| {
                common::microseconds_in(stream, std::time::Duration::from_millis(3), || {
                    DynExpr::from(&a).matmul((&b.t()).into())
                })
            };
            println!("{dtype}\t{shape:?}\t{:.1}\t{:.1}", time(&a)?, time(&a.deep_clone()?)?);
        }
    }
    Ok(())
}

fn integers(stream: &Stream, copy_microseconds: f64) -> Result<()> {
    println!("an integer matrix times a vector, its transpose times one, and reading it at a copy's rate");
    for dtype in [DType::I8, DType::I16, DType::I32, DType::I64] {
        for shape @ [rows, columns] in [[16384, 16384 / dtype.size()], [1001, 100_003], [3_000_000, 40]] {
            let a = normal(stream, shape, dtype)?;
            let time = |a: cuarray::DynExpr, depth| {
                let x = normal(stream, [depth, 1], dtype)?;
                common::microseconds_in(stream, std::time::Duration::from_millis(3), || a.clone().matmul((&x).into()))
            };
            let floor = copy_microseconds * (rows * columns * dtype.size()) as f64 / (2 * common::COPY_BYTES) as f64;
            println!(
                "{dtype}\t{shape:?}\t{:.1}\t{:.1}\t{floor:.1}",
                time((&a).into(), columns)?,
                time((&a.t()).into(), rows)?
            );
        }
    }
    Ok(())
}

/// `special_products.py` has cuSOLVER's side, for the same matrices.
fn cholesky(stream: &Stream) -> Result<()> {
    println!("an f32 Cholesky factor, and the norm of its residual over the matrix's");
    for size in [4096, 6144, 10_000, 16384] {
        let places = CuVector::arange(stream, 0.0, size as f64, 1.0)?;
        let a = (100.0 / ((places.insert_axis(1)? - &places).abs() + 100.0)).cast::<f32>().eval()?;
        let time = microseconds(stream, || a.cholesky())?;
        let factor = a.cholesky()?.cast::<f64>().eval()?;
        let residual = (factor.matmul_expr(factor.t()) - a.cast::<f64>()).norm()?.item()?;
        println!("{size}\t{time:.0}\t{:.2e}", residual / a.cast::<f64>().norm()?.item()?);
    }
    Ok(())
}

fn main() -> Result<()> {
    let stream = Device::gpu(0)?.stream();
    let is_wanted = |part: &str| std::env::args().skip(1).all(|word| word == part || word.starts_with("--"));
    println!("{}, in microseconds", stream.device());
    if is_wanted("symmetric") {
        symmetric(&stream)?;
    }
    if is_wanted("integers") {
        integers(&stream, common::limits(&stream)?[1])?;
    }
    if is_wanted("cholesky") {
        cholesky(&stream)?;
    }
    Ok(())
}
