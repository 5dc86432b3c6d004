//! Which GPUs the kernels are compiled for.

use std::env;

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
        native = visible().unwrap_or_default().into_iter().filter_map(nearest).collect();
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
    let number = |word: &str| {
        let number = word.trim_start_matches("sm_").replace('.', "").parse().ok().filter(|&arch| arch >= OLDEST);
        number.ok_or_else(|| format!("CUARRAY_ARCHS names `{word}`; it takes numbers from {OLDEST} on, as in 80,90"))
    };
    list.split([',', ';', ' ']).filter(|word| !word.is_empty()).map(number).collect()
}

/// Not through `cuarray-sys`, whose `link` feature would make this script need cuBLAS.
fn visible() -> Result<Vec<u32>, libloading::Error> {
    const CAPABILITY_MAJOR_AND_MINOR: [i32; 2] = [75, 76];
    // SAFETY: the signatures are those of cuda.h, and the pointers are to live integers, which a failure leaves zero.
    unsafe {
        let driver = libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })?;
        let driver = std::mem::ManuallyDrop::new(driver);
        let get = driver.get::<unsafe extern "C" fn(*mut i32, i32, i32) -> u32>(b"cuDeviceGetAttribute")?;
        let mut count = 0;
        driver.get::<unsafe extern "C" fn(u32) -> u32>(b"cuInit")?(0);
        driver.get::<unsafe extern "C" fn(*mut i32) -> u32>(b"cuDeviceGetCount")?(&mut count);
        let digit = |device, attribute| {
            let mut value = 0;
            get(&mut value, attribute, device);
            value as u32
        };
        let [major, minor] = CAPABILITY_MAJOR_AND_MINOR;
        Ok((0..count).map(|device| 10 * digit(device, major) + digit(device, minor)).collect())
    }
}
