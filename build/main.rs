//! Writes the headers for the kernels' declarations, and compiles the kernels into a static library; or settles for a
//! CPU-only build.

#![allow(dead_code, unused_imports, reason = "the library uses the rest of the files that it shares with this script")]

mod architectures;
#[path = "../src/base"]
mod base {
    pub mod dtype;
    pub mod layout {
        mod walk;
        pub use walk::*;
    }
    pub mod operations;
    pub mod reductions;
}
#[path = "../src/launch"]
mod launch {
    pub mod declare;
    pub mod fields;
    pub mod kernel;
}
#[path = "../src/primitives"]
mod primitives {
    pub mod kernels;
}

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use launch::kernel::Prebuilt;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The source in one translation unit. Each is a module that the driver loads whole on first use,
/// and each costs nvcc about a second to start on.
const UNIT_BYTES: usize = 32_000;

const HOPPER: &str = "-gencode=arch=compute_90,code=sm_90";
/// The only code of a kernel that uses instructions which other cards lack. Any other PTX would be a stub that traps,
/// and a driver that is told to compile PTX would take it.
const ONLY_HOPPER: [&str; 2] = ["-gencode=arch=compute_90a,code=sm_90a", "-gencode=arch=compute_90a,code=compute_90a"];

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={}", error.to_string().replace('\n', " "));
    }
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=cuda");
    println!("cargo::rustc-check-cfg=cfg(has_kernels, has_hopper_kernels)");
    for name in ["CUARRAY_ARCHS", "CUARRAY_REQUIRE_GPU", "NVCC_CCBIN"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut kernels, mut headers) = (Vec::new(), String::new());
    for &(folder, declared) in primitives::kernels::ALL {
        let path = out.join(folder).join("declared.cuh");
        fs::create_dir_all(out.join(folder))?;
        fs::write(&path, format!("#pragma once\nnamespace cuarray {{\n{}}}\n", (declared.header)()))?;
        let own: Vec<_> = declared.kernels.iter().map(|kernels| kernels.prebuilt()).collect();
        // NVRTC needs the shared headers, and those of kernels that it alone builds, or builds with other bodies.
        if own.is_empty() || own.iter().any(Vec::is_empty) || own.iter().flatten().any(|kernel| kernel.has_body) {
            headers += &embedded_headers(folder, path)?;
        }
        kernels.extend(own.into_iter().flatten());
    }
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    let write_tables = |kernels: &[Prebuilt]| fs::write(out.join("built.rs"), tables(&headers, kernels));
    let Ok(nvcc) = env::var("DEP_CUARRAY_TOOLKIT_NVCC") else {
        let reason = env::var("DEP_CUARRAY_TOOLKIT_MISSING")?;
        if env::var("CUARRAY_REQUIRE_GPU").is_ok_and(|value| value == "1") {
            return Err(format!("CUARRAY_REQUIRE_GPU is set, but {reason}").into());
        }
        println!("cargo::warning=building for the CPU only: {reason}");
        println!("cargo::rustc-env=CUARRAY_CPU_ONLY={reason}");
        return Ok(write_tables(&[])?);
    };

    let major = env::var("DEP_CUARRAY_TOOLKIT_MAJOR")?.parse()?;
    let (gencode, options) = (architectures::flags(&supported_architectures(&nvcc)?)?, nvcc_options(major)?);
    let mut sources = vec![(PathBuf::from("cuda/sort/radix_sort.cu"), false)];
    sources.extend(write_units(&kernels, &out)?);
    write_tables(&kernels)?;
    let has_hopper = gencode.iter().any(|flag| flag == HOPPER);
    let with_flags = |(source, is_hopper_only)| {
        let gencode = if is_hopper_only && has_hopper { ONLY_HOPPER.map(String::from).into() } else { gencode.clone() };
        (source, [gencode, options.clone()].concat())
    };
    let objects = compile(&nvcc, &out, sources.into_iter().map(with_flags).collect())?;
    cc::Build::new().cpp(true).objects(objects).try_compile("cuarray_kernels")?;

    println!("cargo::rustc-link-search=native={}", env::var("DEP_CUARRAY_TOOLKIT_LIBRARIES")?);
    println!("cargo::rustc-link-lib=static=cudart_static");
    println!("cargo::rustc-cfg=has_kernels");
    println!("cargo::rustc-env=CUARRAY_TOOLKIT_MAJOR={major}");
    if has_hopper {
        println!("cargo::rustc-cfg=has_hopper_kernels");
    }
    // For dependents that compile kernels of their own.
    println!("cargo::metadata=nvcc={nvcc}");
    println!("cargo::metadata=gencode={}", gencode.join(" "));
    Ok(())
}

fn supported_architectures(nvcc: &str) -> Result<Vec<u32>> {
    let known = String::from_utf8(Command::new(nvcc).arg("--list-gpu-arch").output()?.stdout)?;
    Ok(known.lines().filter_map(|line| line.strip_prefix("compute_")?.parse().ok()).collect())
}

fn nvcc_options(major: u32) -> Result<Vec<String>> {
    // Without contraction each step rounds as it does on the CPU.
    let mut options = vec!["-std=c++17", "--fmad=false", "-Xfatbin=-compress-all"];
    if major >= 13 {
        // CUDA 12.8 has this too, but drivers before 550, which run CUDA 12, cannot unpack it.
        options.push("--compress-mode=size");
        // CUB refuses Microsoft's traditional preprocessor.
        options.extend((env::var("CARGO_CFG_TARGET_ENV")? == "msvc").then_some("-Xcompiler=/Zc:preprocessor"));
    }
    Ok(options.into_iter().map(String::from).collect())
}

/// The headers of a folder of `cuda`, and its generated one, as Rust: each name with its text.
fn embedded_headers(folder: &str, generated: PathBuf) -> Result<String> {
    let files = fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("cuda").join(folder))?;
    let mut paths: Vec<_> = files.flatten().map(|file| file.path()).filter(|path| path.is_file()).collect();
    paths.sort();
    let entry = |path: PathBuf| {
        let name = format!("{folder}/{}", path.file_name().unwrap_or_default().display());
        format!("({:?}, include_str!({path:?})),\n", name.trim_start_matches('/'))
    };
    Ok(paths.into_iter().chain([generated]).map(entry).collect())
}

/// Returns each source, and whether it is for sm_90a.
fn write_units(kernels: &[Prebuilt], out: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let mut by_header: BTreeMap<(&str, bool), Vec<String>> = BTreeMap::new();
    for Prebuilt { header, definition, is_hopper_only, .. } in kernels {
        let units = by_header.entry((header, *is_hopper_only)).or_default();
        match units.last_mut().filter(|unit| unit.len() < UNIT_BYTES) {
            Some(unit) => *unit += definition,
            None => units.push(definition.clone()),
        }
    }
    let mut sources = Vec::new();
    for ((header, is_hopper_only), units) in by_header {
        for (number, unit) in units.iter().enumerate() {
            let path = out.join(header.replace('/', "_").replace(".cuh", &format!("_{number}.cu")));
            fs::write(&path, format!("#include \"{header}\"\nnamespace cuarray {{\n{unit}}}\n"))?;
            sources.push((path, is_hopper_only));
        }
    }
    Ok(sources)
}

/// The embedded headers, and the kernels' names and host symbols, as Rust.
fn tables(headers: &str, kernels: &[Prebuilt]) -> String {
    let declarations: String = kernels.iter().map(|Prebuilt { name, .. }| format!("fn {name}();\n")).collect();
    let entries: String = kernels.iter().map(|Prebuilt { name, .. }| format!("({name:?}, {name}),\n")).collect();
    format!(
        "static HEADERS: &[(&str, &str)] = &[{headers}];\nunsafe extern \"C\" {{\n{declarations}}}\n\
         static SYMBOLS: &[(&str, unsafe extern \"C\" fn())] = &[{entries}];\n"
    )
}

/// One `cc` build for each source and its flags: given several, it would link their device code into a single module.
fn compile(nvcc: &str, out: &Path, sources: Vec<(PathBuf, Vec<String>)>) -> Result<Vec<PathBuf>> {
    // SAFETY: this is the only thread so far. cc wraps the host compiler's flags only for an nvcc named this way.
    unsafe { env::set_var("NVCC", nvcc) };
    let mut build = cc::Build::new();
    // With debug information cc adds -G, which turns the optimiser off.
    build.cuda(true).cudart("none").debug(false).opt_level(2).warnings(false).include("cuda").include(out);
    build.ccbin(env::var_os("NVCC_CCBIN").is_none());

    let queue = Mutex::new(sources.into_iter());
    let next = || queue.lock().ok()?.next();
    let work = || -> Result<Vec<PathBuf>> {
        let mut objects = Vec::new();
        while let Some((source, flags)) = next() {
            objects.extend(build.clone().flags(flags).file(source).try_compile_intermediates()?);
        }
        Ok(objects)
    };
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    let mut objects = Vec::new();
    thread::scope(|scope| -> Result<()> {
        for worker in (0..jobs).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            objects.extend(worker.join().map_err(|_| "a compiling thread panicked")??);
        }
        Ok(())
    })?;
    objects.sort();
    Ok(objects)
}
