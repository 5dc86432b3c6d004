//! Times `f32` and complex products of many shapes under each `Precision`.

#[allow(dead_code, reason = "other benchmarks use the rest")]
mod common;

use cuarray::prelude::*;
use cuarray::{DynExpr, Precision, Result};

/// The batch, the rows, the depth and the columns, and whether each operand is transposed.
const SHAPES: [([usize; 4], [bool; 2]); 17] = [
    ([1, 4096, 4096, 4096], [false, false]),
    ([1, 4096, 4096, 4096], [true, false]),
    ([1, 4096, 4096, 4096], [false, true]),
    ([1, 4097, 4099, 4101], [false, false]),
    ([1, 3001, 4503, 5005], [true, true]),
    ([1, 16384, 2048, 2048], [false, false]),
    ([1, 8192, 1024, 8192], [false, false]),
    ([1, 1024, 65536, 1024], [false, false]),
    ([8, 2048, 2048, 2048], [false, false]),
    ([64, 1024, 1024, 1024], [false, false]),
    ([1, 8192, 8192, 8192], [false, false]),
    ([1, 8192, 256, 8192], [false, false]),
    ([1, 2048, 2048, 2048], [false, false]),
    ([1, 1300, 1300, 1300], [false, false]),
    ([1, 1024, 1024, 1024], [false, false]),
    ([200, 384, 384, 512], [false, false]),
    ([1, 256, 8192, 8192], [false, false]),
];

fn main() -> Result<()> {
    let (stream, mut rng) = (Device::gpu(0)?.stream(), Rng::new(1));
    println!("{}: microseconds under Full, Plain and Tf32, and Plain over Full", stream.device());
    for dtype in [DType::F32, DType::C32] {
        for ([batch, rows, depth, columns], turned) in SHAPES {
            let mut operand = |rows, columns, is_turned| {
                let mut parts = CuTensor::<f32>::zeros(&stream, [2, batch, columns, rows])?;
                rng.fill_normal(&mut parts, 0.0, 1.0)?;
                let values = parts.index(0, 0)?.cast::<Complex<f32>>() + parts.index(0, 1)?.cast() * Complex::I;
                let values = values.into_untyped().cast(dtype).eval()?;
                if is_turned { values.into_swap_axes(1, 2) } else { values.into_reshape([batch, rows, columns]) }
            };
            let (a, b) = (operand(rows, depth, turned[0])?, operand(depth, columns, turned[1])?);
            let time = |precision: Precision| {
                precision.scope(|| common::microseconds(&stream, || DynExpr::from(&a).matmul((&b).into())))
            };
            // The better of two rounds, as the card's clock lags behind its load.
            let round = || Ok([time(Precision::Full)?, time(Precision::Plain)?, time(Precision::Tf32)?]);
            let rounds = [round(), round()].into_iter().collect::<Result<Vec<_>>>()?;
            let [full, plain, tf32] = [0, 1, 2].map(|i| rounds[0][i].min(rounds[1][i]));
            let [left, right] = turned.map(|is_turned| if is_turned { "ᵀ" } else { "" });
            let shape = format!("{batch} x [{rows}, {depth}]{left} [{depth}, {columns}]{right}");
            println!("{dtype} {shape:42}{full:9.1}{plain:9.1}{tf32:9.1}{:6.2}", plain / full);
        }
    }
    Ok(())
}
