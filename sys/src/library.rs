//! Opening a shared library on first use.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The status that a function returns when its library, or its symbol, is missing.
pub const NOT_BOUND: u32 = 0x7fff_ffff;

/// The library folder of the toolkit that the build found.
const TOOLKIT: Option<&str> = option_env!("CUARRAY_TOOLKIT_LIBRARIES");

/// One of NVIDIA's shared libraries. Once open, it stays open.
#[derive(Debug)]
pub struct Library {
    title: &'static str,
    file_names: &'static [&'static str],
    /// The start of the name of a file that the library opens itself, but cannot find beside it in pip's layout.
    companion: Option<&'static str>,
    is_linked: bool,
    opened: OnceLock<Result<libloading::Library, String>>,
}

impl Library {
    pub(crate) const fn new(
        title: &'static str,
        file_names: &'static [&'static str],
        companion: Option<&'static str>,
        is_linked: bool,
    ) -> Self {
        Self { title, file_names, companion, is_linked, opened: OnceLock::new() }
    }

    /// Opens the library, from the toolkit found at build time or else the loader's path, or says why it cannot.
    pub fn load(&self) -> Result<(), &str> {
        if self.is_linked { Ok(()) } else { self.handle().map(drop) }
    }

    /// Whether the library is open already.
    pub fn is_loaded(&self) -> bool {
        self.is_linked || matches!(self.opened.get(), Some(Ok(_)))
    }

    /// Whether the linker has bound the functions.
    pub fn is_linked(&self) -> bool {
        self.is_linked
    }

    /// Looks up a function, which need not be among the bindings, in the shared library.
    ///
    /// # Safety
    /// `F` must be the function's pointer type.
    pub unsafe fn symbol<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library is never closed.
        unsafe { self.handle().ok()?.get::<F>(name.as_bytes()).ok().map(|symbol| *symbol) }
    }

    fn handle(&self) -> Result<&libloading::Library, &str> {
        self.opened.get_or_init(|| crate::exit::opening(|| self.search())).as_ref().map_err(String::as_str)
    }

    /// The files that [`Library::load`] tries, in order. A bare name is left to the loader's path.
    pub fn candidates(&self) -> Vec<PathBuf> {
        // pip gives cuDNN and NCCL folders of their own, beside the toolkit's.
        let beside = format!("../../{}/lib", self.title.to_lowercase());
        let folders = TOOLKIT.into_iter().flat_map(|toolkit| [toolkit.into(), Path::new(toolkit).join(&beside)]);
        let in_toolkit = folders.flat_map(|folder| self.file_names.iter().map(move |name| folder.join(name)));
        in_toolkit.filter(|path| path.exists()).chain(self.file_names.iter().map(PathBuf::from)).collect()
    }

    fn search(&self) -> Result<libloading::Library, String> {
        let mut failures = Vec::new();
        for path in self.candidates() {
            match open(&path) {
                Ok(library) => {
                    self.open_companion(&path);
                    return Ok(library);
                }
                Err(error) => failures.push(error.to_string()),
            }
        }
        Err(format!("{} could not be loaded ({})", self.title, failures.join("; ")))
    }

    fn open_companion(&self, library: &Path) {
        let (Some(prefix), Some(folder)) = (self.companion, library.parent()) else { return };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(prefix) {
                std::mem::forget(open(&entry.path()));
            }
        }
    }
}

fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the initialisers of NVIDIA's libraries have no preconditions.
    unsafe { libloading::Library::new(path) }
}
