//! A small addition through the C ABI and through Rust, in turns, each on a thread of its own.

#[allow(dead_code, reason = "other benchmarks use the rest")]
#[path = "../../benches/common/mod.rs"]
mod common;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cuarray::Result;
use cuarray::prelude::*;
use cuarray_capi as _;

type Handle = *mut c_void;

unsafe extern "C" {
    fn cuarray_stream_default(device: i32, out: *mut Handle) -> i32;
    fn cuarray_full(
        stream: Handle,
        dtype: i32,
        shape: *const usize,
        rank: usize,
        value: *const f32,
        out: *mut Handle,
    ) -> i32;
    fn cuarray_of(array: Handle) -> Handle;
    fn cuarray_binary(op: i32, x: Handle, y: Handle) -> Handle;
    fn cuarray_eval(x: Handle, stream: Handle, out: *mut Handle) -> i32;
    fn cuarray_free(array: Handle);
}

fn through_rust(stream: &Stream) -> Result<f64> {
    let (a, b) = (CuVector::<f32>::zeros(stream, 1024)?, CuVector::<f32>::zeros(stream, 1024)?);
    common::microseconds(stream, || (&a + &b).eval())
}

fn through_c(stream: &Stream) -> Result<f64> {
    let [mut handle, mut a, mut b, mut sum] = [null_mut(); 4];
    // SAFETY: the calls follow the header. The few handles that are left last as long as the program.
    unsafe {
        assert_eq!(cuarray_stream_default(if stream.device().is_gpu() { 0 } else { -1 }, &mut handle), 0);
        for array in [&mut a, &mut b] {
            assert_eq!(cuarray_full(handle, DType::F32 as i32, &1024, 1, null(), array), 0);
        }
        common::microseconds(stream, || {
            let (earlier, both) = (sum, cuarray_binary(cuarray::Op::Add as i32, cuarray_of(a), cuarray_of(b)));
            assert_eq!(cuarray_eval(both, null_mut(), &mut sum), 0);
            cuarray_free(earlier);
            Ok(())
        })
    }
}

fn main() -> Result<()> {
    let stream = Device::best().stream();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..15 {
        for (times, time) in times.iter_mut().zip([through_rust, through_c]) {
            times.push(std::thread::scope(|scope| scope.spawn(|| time(&stream)).join().expect("no panic"))?);
        }
    }
    let [rust, c] = times.map(|mut times| *times.select_nth_unstable_by(7, f64::total_cmp).1);
    println!("{}: a small addition takes {rust:.2} µs through Rust, {c:.2} µs through C", stream.device());
    Ok(())
}
