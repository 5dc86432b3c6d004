//! Writes `sys/src/bindings` from the headers in the folders that it is given, and the allowlists in `headers/`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let includes: Vec<_> = env::args().skip(1).map(|folder| format!("-I{folder}")).collect();
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    for library in ["driver", "cublas", "cublaslt", "curand", "nvrtc", "cufft", "cusolver", "cudnn", "nccl"] {
        let header = here.join(format!("headers/{library}.h"));
        let mut builder = bindgen::builder()
            .header(header.to_str().ok_or("the checkout's path is not UTF-8")?)
            .clang_args(&includes)
            .raw_line("// Written by scripts/generate-bindings; do not edit.")
            .disable_header_comment()
            .formatter(bindgen::Formatter::Prettyplease)
            .generate_comments(false)
            .layout_tests(false)
            .derive_default(true)
            .prepend_enum_name(false)
            .merge_extern_blocks(true);
        for pattern in fs::read_to_string(header.with_extension("allow"))?.split_whitespace() {
            builder = builder.allowlist_item(pattern);
        }
        if !matches!(library, "driver" | "nvrtc") {
            builder = builder.blocklist_type("CUstream_st").raw_line("use crate::driver::CUstream_st;");
        }
        let bindings = builder.generate()?.to_string().replace("unsafe extern \"C\" {", "bind! {");
        fs::write(here.join(format!("../src/bindings/{library}.rs")), bindings)?;
    }
    Ok(())
}
