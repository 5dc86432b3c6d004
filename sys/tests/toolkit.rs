//! Toolkit discovery, on mock installations.

#[path = "../build/toolkit.rs"]
mod toolkit;

use std::fs;
use std::path::Path;

use toolkit::Toolkit;

fn install(root: &Path, home: &str, libraries: &str) -> Toolkit {
    let home = root.join(home);
    let nvcc = home.join("bin").join(format!("nvcc{}", std::env::consts::EXE_SUFFIX));
    let toolkit = Toolkit { nvcc, libraries: home.join(libraries) };
    for file in [&toolkit.nvcc, &toolkit.libraries.join("libcudart_static.a")] {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    toolkit
}

fn find(name: &str, value: &Path, local: &Path) -> Result<Toolkit, String> {
    Toolkit::find(|asked| (asked == name).then(|| value.into()), local)
}

#[test]
fn every_layout_is_found_through_every_variable() {
    let layouts = [
        ("", "lib64"),
        ("", "targets/x86_64-linux/lib"),
        ("nvidia/cu13", "lib"),
        ("nvidia/cu14", "lib"),
        ("lib/python3.12/site-packages/nvidia/cu13", "lib"),
    ];
    for (home, libraries) in layouts {
        let root = tempfile::Builder::new().prefix("a path with spaces").tempdir().unwrap();
        let (root, nowhere) = (root.path(), &root.path().join("nowhere"));
        let expected = install(root, home, libraries);
        for name in ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"] {
            assert_eq!(find(name, root, nowhere).as_ref(), Ok(&expected), "{name}");
        }
        assert_eq!(find("PATH", &root.join("bin"), nowhere).as_ref(), Ok(&expected));
        assert_eq!(find("UNRELATED", nowhere, root).as_ref(), Ok(&expected));
    }
}

#[test]
fn a_named_folder_without_a_toolkit_ends_the_search() {
    let root = tempfile::tempdir().unwrap();
    install(root.path(), "", "lib64");
    let reason = find("CUDA_HOME", &root.path().join("empty"), root.path()).unwrap_err();
    assert!(reason.contains("CUDA_HOME") && reason.contains("empty"), "{reason}");
}
