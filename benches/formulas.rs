//! Times formulas as users write them. `formulas cpu` times the CPU, on smaller arrays.

#[allow(dead_code, reason = "other benchmarks use the rest")]
mod common;

use cuarray::Result;
use cuarray::prelude::*;

fn main() -> Result<()> {
    let is_cpu = std::env::args().any(|argument| argument == "cpu");
    let (stream, mut rng) = (&if is_cpu { Device::cpu() } else { Device::gpu(0)? }.stream(), Rng::new(1));
    let (rows, columns) = (if is_cpu { 500 } else { 12_000 }, 5000);
    let mut normal = |shape: [usize; 2]| {
        let mut values = CuMatrix::<f32>::zeros(stream, shape)?;
        rng.fill_normal(&mut values, 0.0, 1.0).map(|()| values)
    };
    let (x, row, column) = (normal([rows, columns])?, normal([1, columns])?, normal([rows, 1])?);
    let (z, wide) = (x.cast::<Complex<f32>>().eval()?, x.cast::<f64>().eval()?);
    let (centre, spread) = (x.mean()?, x.std(0)?);
    let time = |name: &str, formula: &dyn Fn() -> Result<()>| {
        common::microseconds(stream, formula).map(|time| println!("{name}\t{time:.1}"))
    };

    time("times_row", &|| (&x * &row).eval().map(drop))?;
    time("times_function_of_row", &|| (&x * row.sin().tanh()).eval().map(drop))?;
    time("times_function_of_column_f64", &|| (&wide * column.cast::<f64>().sin().tanh()).eval().map(drop))?;
    time("sum_times_function_of_row", &|| (&x * row.sin().tanh()).sum().map(drop))?;
    time("sum_with_host_scalars", &|| ((&x - 0.1) * 1.1).square().sum().map(drop))?;
    time("sum_with_device_scalars", &|| ((&x - &centre) * &spread).square().sum().map(drop))?;
    time("long_sum_with_host_scalars", &|| ((&x - 0.1) / 1.1).square().exp().sum().map(drop))?;
    time("long_sum_with_device_scalars", &|| ((&x - &centre) / &spread).square().exp().sum().map(drop))?;
    time("column_sums_with_device_scalars", &|| ((&x - &centre) / &spread).square().sum_axis(0).map(drop))?;
    time("column_sums_with_a_row", &|| ((&x - &row) / &row).square().sum_axis(0).map(drop))?;
    time("row_sums_with_a_column", &|| ((&x - &column) / &column).square().sum_axis(1).map(drop))?;
    time("largest_magnitude", &|| z.abs().max().map(drop))?;
    time("sum_of_narrowed", &|| wide.cast::<f32>().sum().map(drop))?;

    // Each has as many elements as the matrix above.
    for columns in [12, 100, 1000, 1001, 2560, 5000, 16_000] {
        let (x, gain) = (normal([x.len() / columns, columns])?, normal([1, columns])?);
        let half = x.cast::<bf16>().eval()?;
        let time = |name: &str, formula: &dyn Fn() -> Result<()>| time(&format!("{name} {columns}"), formula);
        let column = |values: CuVector<f32>| values.into_insert_axis(1);
        time("rms_norm", &|| (&x / (x.square().along(-1).mean() + 1e-6).sqrt() * &gain).eval().map(drop))?;
        time("rms_norm_in_steps", &|| {
            (&x / (column(x.square().mean_axis(1)?)? + 1e-6).sqrt() * &gain).eval().map(drop)
        })?;
        time("rms_norm_bf16", &|| {
            let x = half.cast::<f32>();
            (x.clone() * (x.square().along(-1).mean() + 1e-6).sqrt().recip() * &gain).cast::<bf16>().eval().map(drop)
        })?;
        time("logsumexp", &|| {
            let top = x.along(-1).max();
            ((&x - top.clone()).exp().along(-1).sum().ln() + top).eval().map(drop)
        })?;
        time("logsumexp_in_steps", &|| {
            let top = column(x.max_axis(1)?)?;
            (column((&x - &top).exp().sum_axis(1)?)?.ln() + &top).eval().map(drop)
        })?;
        time("standardize", &|| ((&x - x.along(-1).mean()) / x.along(-1).std(0)).eval().map(drop))?;
        time("masked_softmax", &|| gain.greater(0.5).select(&x * 0.125, -1e9).softmax(1).map(drop))?;
    }
    let small = normal([256, 30])?;
    time("small_standardize", &|| ((&small - small.along(0).mean()) / small.along(0).std(0)).eval().map(drop))
}
