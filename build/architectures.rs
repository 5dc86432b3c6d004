//! Which GPUs the kernels are compiled for.

use std::env;

use cuarray_sys::driver as cuda;

/// The oldest architecture that both CUDA 12 and 13 compile for.
const OLDEST: u32 = 75;

/// nvcc's `-gencode` flags. `supported` lists the architectures that this nvcc knows.
pub fn flags(supported: &[u32]) -> Result<Vec<String>, String> {
    let asked = env::var("CUARRAY_ARCHS").unwrap_or_default();
    let mut native = parse(&asked)?;
    if let Some(unknown) = native.iter().find(|arch| !supported.contains(arch)) {
        return Err(format!("CUARRAY_ARCHS names {unknown}, but this nvcc compiles for {supported:?}"));
    }
    if native.is_empty() {
        // A card newer than the toolkit runs the PTX of the newest architecture before it.
        let nearest = |visible| supported.iter().copied().filter(|&arch| OLDEST <= arch && arch <= visible).max();
        native = visible().into_iter().filter_map(nearest).collect();
    }
    native.sort_unstable();
    native.dedup();
    let portable = native.last().copied().unwrap_or(OLDEST);
    if native.is_empty() {
        native = vec![80, 90];
    }
    let machine_code = native.iter().map(|arch| format!("-gencode=arch=compute_{arch},code=sm_{arch}"));
    Ok(machine_code.chain([format!("-gencode=arch=compute_{portable},code=compute_{portable}")]).collect())
}

/// Reads lists such as `80,90`, `sm_86 sm_90` and `8.0;9.0`.
fn parse(list: &str) -> Result<Vec<u32>, String> {
    let words = list.split([',', ';', ' ']).filter(|word| !word.is_empty());
    words
        .map(|word| {
            let number = word.trim_start_matches("sm_").replace('.', "").parse().ok().filter(|&arch| arch >= OLDEST);
            number
                .ok_or_else(|| format!("CUARRAY_ARCHS names `{word}`; it takes numbers from {OLDEST} on, as in 80,90"))
        })
        .collect()
}

fn visible() -> Vec<u32> {
    let attribute = |device, attribute| {
        let mut value = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { cuda::cuDeviceGetAttribute(&mut value, attribute, device) };
        value as u32
    };
    let mut count = 0;
    // SAFETY: the pointer is to a live integer, which stays zero if there is no driver.
    unsafe {
        cuda::cuInit(0);
        cuda::cuDeviceGetCount(&mut count);
    }
    (0..count)
        .map(|device| {
            10 * attribute(device, cuda::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
                + attribute(device, cuda::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        })
        .collect()
}
