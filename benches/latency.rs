//! The fixed costs: starting up, compiling an expression, loading it from the disk cache, and replaying a graph.

mod common;

use std::process::Command;
use std::time::Instant;

use cuarray::prelude::*;
use cuarray::{Result, sys};

fn report<R>(what: &str, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let start = Instant::now();
    work().inspect(|_| println!("  {what:44}{:8.2} ms", start.elapsed().as_secs_f64() * 1e3))
}

/// Runs in a fresh process: once with an empty cache, and once with the cache that that left.
fn first_runs(is_cold: bool) -> Result<()> {
    let mut context = std::ptr::null_mut();
    // SAFETY: the pointer is to a live handle.
    unsafe {
        sys::driver::cuInit(0);
        sys::driver::cuDevicePrimaryCtxRetain(&mut context, 0);
    }
    let stream = report("from the context to a sum of two vectors", || {
        let stream = Device::gpu(0)?.stream();
        let v = CuVector::from_slice(&stream, &[1.0f32, 2.0])?;
        (&v + &v).eval()?.to_vec().map(|_| stream)
    })?;
    assert!(
        ![&sys::cublas::LIBRARY, &sys::curand::LIBRARY, &sys::nvrtc::LIBRARY].iter().any(|library| library.is_loaded())
    );

    let m = CuMatrix::<f32>::ones(&stream, [256, 256])?;
    let (row, half) = (m.row(0)?, m.cast::<f16>().eval()?);
    let first_run = |what: &str, work: &dyn Fn() -> Result<()>| {
        report(what, work)
            .and_then(|()| report("  and then its kernel is ready after", || stream.device().finish_compiling()))
    };
    if is_cold {
        first_run("a first expression, which loads NVRTC", &|| (&m * &m * &m).eval()?.get([0, 0]).map(drop))?;
    }
    first_run("a chain", &|| ((&m * &m + 1.0).sigmoid() * &m).eval()?.get([0, 0]).map(drop))?;
    first_run("a broadcast", &|| ((&m + row) * 2.0).gelu().eval()?.get([0, 0]).map(drop))?;
    first_run("a transposed operand, in f16", &|| (&half + half.t()).tanh().eval()?.get([0, 0]).map(drop))?;
    first_run("a sum of an expression", &|| (&m - 0.5).square().sum()?.item().map(drop))?;
    first_run("column sums of an expression", &|| (&m * row).exp().sum_axis(0)?.get([0]).map(drop))?;
    let three = || (&m * 0.9 + 0.1, m.square() * 0.5, &m / (m.sqrt() + 1e-8)).eval();
    first_run("three outputs", &|| three()?.0.get([0, 0]).map(drop))?;
    first_run("rows over their sums, which waits", &|| (&m / m.along(1).sum()).eval()?.get([0, 0]).map(drop))?;
    println!("  NVRTC is loaded: {}", sys::nvrtc::LIBRARY.is_loaded());
    Ok(())
}

fn main() -> Result<()> {
    if let Ok(cache) = std::env::var("LATENCY_CACHE") {
        return first_runs(cache == "empty");
    }
    let stream = Device::gpu(0)?.stream();
    let folder = tempfile::tempdir().expect("a temporary folder");
    for cache in ["empty", "filled"] {
        println!("first runs, with the disk cache {cache}:");
        let mut child = Command::new(std::env::current_exe().expect("this program"));
        assert!(
            child
                .env("LATENCY_CACHE", cache)
                .env("CUARRAY_CACHE_DIR", folder.path())
                .status()
                .is_ok_and(|s| s.success())
        );
    }

    let [launch, _] = common::limits(&stream)?;
    println!("{}: a bare launch takes {launch:.2} µs", stream.device());
    let (mut x, y) = (CuVector::<f32>::zeros(&stream, 1024)?, CuVector::<f32>::ones(&stream, 1024)?);
    for kernels in [10, 100, 1000] {
        let (graph, ()) = stream.capture(|| (0..kernels).try_for_each(|_| x.update(|x| x + &y)))?;
        let each = common::microseconds(&stream, || graph.replay())? / f64::from(kernels);
        println!("a replay of {kernels} dependent additions: {each:.2} µs each");
    }
    Ok(())
}
