//! Tells the crate, and the build scripts of its dependents, where the CUDA toolkit is.

mod toolkit;

use std::env;
use std::path::Path;

use toolkit::{ROOT_VARIABLES, Toolkit};

fn main() {
    println!("cargo::rerun-if-changed=build");
    for name in ROOT_VARIABLES.iter().chain(&["VIRTUAL_ENV", "CONDA_PREFIX", "DOCS_RS"]) {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let local = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(".cuda");
    let found = match env::var_os("DOCS_RS") {
        Some(_) => Err("this is a documentation build".to_owned()),
        None => Toolkit::find(|name| env::var_os(name), &local),
    };
    match found {
        Ok(Toolkit { nvcc, libraries }) => {
            println!("cargo::rerun-if-changed={}", nvcc.display());
            println!("cargo::metadata=nvcc={}", nvcc.display());
            println!("cargo::metadata=libraries={}", libraries.display());
            println!("cargo::rustc-env=CUARRAY_TOOLKIT_LIBRARIES={}", libraries.display());
        }
        Err(reason) => println!("cargo::metadata=missing={reason}"),
    }
}
