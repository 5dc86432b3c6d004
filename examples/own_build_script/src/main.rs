//! Launches a kernel from a `.cu` file that this crate's build script compiles.

use cuarray::prelude::*;

#[cfg(has_cuda)]
fn run(gpu: Device) -> cuarray::Result<()> {
    use cuarray::kernel::{Grid, Kernel};
    unsafe extern "C" {
        fn reverse();
    }
    // SAFETY: `reverse` is a `__global__` function.
    let kernel = unsafe { Kernel::from_symbol(gpu, "reverse", reverse as _) }?;
    let input = CuVector::arange(&gpu.stream(), 0.0f32, 1000.0, 1.0)?;
    let mut output = CuVector::<f32>::zeros(&gpu.stream(), input.len())?;
    // SAFETY: the kernel reads `in` and writes `out`, below `count` only.
    unsafe {
        kernel.launch(&gpu.new_stream()?, Grid::covering(input.len()), cuarray::args![&mut output, &input, input.len()])
    }?;
    assert!(output.equals(input.flip(0)?)?);
    println!("the kernel reversed {} elements", output.len());
    Ok(())
}

fn main() -> cuarray::Result<()> {
    let device = Device::best();
    println!("device: {device}");
    #[cfg(has_cuda)]
    if device.is_gpu() {
        run(device)?;
    }
    Ok(())
}
