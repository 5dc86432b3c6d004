//! Compiles `src/reverse.cu` with the nvcc, and for the architectures, that cuarray's build chose.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=src/reverse.cu");
    println!("cargo::rustc-check-cfg=cfg(has_cuda)");
    // A CPU-only build of cuarray sets neither.
    let (Ok(nvcc), Ok(gencode)) = (env::var("DEP_CUARRAY_NVCC"), env::var("DEP_CUARRAY_GENCODE")) else { return };
    // SAFETY: this is the only thread.
    unsafe { env::set_var("NVCC", nvcc) };
    // cuarray links the CUDA runtime. With debug information, cc would turn the optimiser off.
    let mut build = cc::Build::new();
    build.cuda(true).cudart("none").debug(false).flags(gencode.split(' ')).file("src/reverse.cu");
    cc::Build::new().cpp(true).objects(build.compile_intermediates()).compile("reverse");
    println!("cargo::rustc-cfg=has_cuda");
}
