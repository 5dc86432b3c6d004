//! Loading kernels: from the static library, through the few calls to the CUDA runtime that reach it, or from NVRTC.

use std::ffi::c_void;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use cuarray_sys::driver as cuda;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::background::Compilation;
use super::disk_cache::Request;
use super::kernel::Kernel;
use crate::base::error::{ensure, error};
use crate::driver::{Context, Function, Module, Specs};
use crate::{ErrorKind, Result};

// `HEADERS` has the names and texts of those that NVRTC needs, and `SYMBOLS` the prebuilt kernels, sorted by name.
include!(concat!(env!("OUT_DIR"), "/built.rs"));

/// How a driver turns down code that is too new for it, or that it may not compile.
const REFUSALS: [cuda::CUresult; 7] = [
    cuda::CUDA_ERROR_INVALID_IMAGE,
    cuda::CUDA_ERROR_NO_BINARY_FOR_GPU,
    cuda::CUDA_ERROR_INVALID_PTX,
    cuda::CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
    cuda::CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
    cuda::CUDA_ERROR_JIT_COMPILATION_DISABLED,
    cuda::CUDA_ERROR_INVALID_SOURCE,
];

/// Declares functions of the static libraries. A CPU-only build opens no GPU, so it never calls them.
macro_rules! linked {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[cfg(has_kernels)]
        unsafe extern "C" {
            $(pub fn $name($($argument: $type),*) -> u32;)*
        }
        $(
            #[cfg(not(has_kernels))]
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub unsafe fn $name($(_: $type),*) -> u32 {
                cuarray_sys::NOT_BOUND
            }
        )*
    };
}

linked! {
    fn cudaGetFuncBySymbol(function: *mut cuda::CUfunction, symbol: *const c_void);
    fn cudaGetLastError();
    fn cuarray_radix_sort(
        workspace: usize, workspace_bytes: *mut usize, kind: u8, width: i32, keys: usize, sorted: usize, count: u32,
        first_bit: i32, end_bit: i32, stream: cuda::CUstream
    );
}

/// Calls the CUDA runtime, whose status codes are the driver's.
pub fn call(context: &Context, name: &str, work: impl FnOnce() -> u32) -> Result<()> {
    context.call(name, || {
        let status = work();
        if status != 0 {
            // SAFETY: the call has no arguments. It clears the error, which is not the application's to find.
            unsafe { cudaGetLastError() };
        }
        status
    })
}

/// # Safety
/// `symbol` must be the host address of a `__global__` function that is linked into this program.
pub unsafe fn function_of_symbol(context: &Context, symbol: *const c_void) -> Result<Function> {
    let mut raw = std::ptr::null_mut();
    // SAFETY: the caller's.
    let load = || call(context, "cudaGetFuncBySymbol", || unsafe { cudaGetFuncBySymbol(&mut raw, symbol) });
    context.drained(|| context.with_room(load))?;
    // SAFETY: the runtime never unloads the program's own kernels.
    Ok(unsafe { Function::from_raw(raw) })
}

/// Without contraction each step rounds as it does on its own.
const OPTIONS: [&str; 3] = ["-std=c++17", "--fmad=false", "-default-device"];

fn request(source: &str, architecture: u32) -> Request<'_> {
    Request { source, headers: HEADERS, options: OPTIONS.map(String::from).into(), architecture }
}

/// A GPU that imitates another card gets that card's PTX, assembled for itself.
fn request_for<'a>(context: &Context, source: &'a str) -> Request<'a> {
    let [architecture, real] = [context.specs, context.real_specs].map(|specs| specs.architecture);
    let mut request = request(source, architecture);
    request.options.extend((real != architecture).then(|| format!("--ptxas-options=--gpu-name=sm_{real}")));
    request
}

/// Compiles source that may include cuarray's headers, through the disk cache.
pub fn compile(source: &str, architecture: u32) -> Result<Vec<u8>> {
    request(source, architecture).compile()
}

/// The same for a GPU.
pub fn compile_for(context: &Context, source: &str) -> Result<Vec<u8>> {
    request_for(context, source).compile()
}

#[derive(Clone)]
enum State {
    Compiling(&'static Kernel, Arc<Compilation>),
    /// A failure is kept if another try would only fail again.
    Loaded(Result<Function>),
}

/// A device's ordinal and a kernel's address.
type Key = (usize, usize);

static KNOWN: LazyLock<RwLock<FxHashMap<Key, State>>> = LazyLock::new(RwLock::default);

fn key(context: &Context, kernel: &'static Kernel) -> Key {
    (context.ordinal, std::ptr::from_ref(kernel) as usize)
}

/// Starts to compile a new kernel, unless the disk cache has it. `None` for a prebuilt one that is not loaded.
fn state(context: &'static Context, kernel: &'static Kernel) -> Option<State> {
    if let Some(known) = KNOWN.read().get(&key(context, kernel)) {
        return Some(known.clone());
    }
    let source = kernel.source.as_deref()?;
    let compilation = Compilation::new(move || compile_for(context, source));
    let new = State::Compiling(kernel, compilation.clone());
    let state = KNOWN.write().entry(key(context, kernel)).or_insert(new).clone();
    if matches!(&state, State::Compiling(_, first) if Arc::ptr_eq(first, &compilation)) {
        request_for(context, source).find().map_or_else(|| compilation.start(), |image| compilation.skip(image));
    }
    Some(state)
}

/// Whether [`function`] would have to wait for NVRTC, which from now on works on the kernel in the background.
pub fn is_compiling(context: &'static Context, kernel: &'static Kernel) -> bool {
    matches!(state(context, kernel), Some(State::Compiling(_, compilation)) if !compilation.is_finished())
}

/// Loads the kernel on first use. `Unavailable` if it would have to be compiled and there is no NVRTC, or the driver
/// refuses what NVRTC makes.
pub fn function(context: &'static Context, kernel: &'static Kernel) -> Result<Function> {
    let keep = |loaded: Result<Function>| {
        KNOWN.write().insert(key(context, kernel), State::Loaded(loaded.clone()));
        loaded
    };
    let function = match state(context, kernel) {
        Some(State::Loaded(known)) => return known,
        None => prebuilt(context, &kernel.name)?,
        Some(State::Compiling(_, compilation)) => match compiled(context, &kernel.name, &compilation) {
            Err(error) if matches!(error.kind(), ErrorKind::Compile | ErrorKind::Unavailable) => {
                return keep(Err(error));
            }
            // Any other failure may pass, so the next call starts afresh.
            outcome => outcome.inspect_err(|_| _ = KNOWN.write().remove(&key(context, kernel)))?,
        },
    };
    if kernel.limits.takes_all_shared_memory {
        function.allow_all_shared_memory(context)?;
    }
    keep(Ok(function.starting_early(context)?))
}

/// Waits for the kernels that are being compiled for a device, and loads them. Without NVRTC their stand-ins remain.
pub fn finish_compiling(context: &'static Context) -> Result<()> {
    let compiling = |(key, state): (&Key, &State)| match state {
        State::Compiling(kernel, _) if key.0 == context.ordinal => Some(*kernel),
        _ => None,
    };
    let kernels: Vec<_> = KNOWN.read().iter().filter_map(compiling).collect();
    let mut failures = kernels.into_iter().filter_map(|kernel| function(context, kernel).err());
    failures.find(|error| error.kind() != ErrorKind::Unavailable).map_or(Ok(()), Err)
}

fn compiled(context: &'static Context, name: &str, compilation: &Compilation) -> Result<Function> {
    let image = compilation.finish().as_ref().map_err(Clone::clone)?;
    // SAFETY: the image is NVRTC's output, whole. It stays loaded, as graphs may hold its kernel.
    let function =
        unsafe { Module::load(context, image) }.and_then(|module| Box::leak(Box::new(module)).function(name));
    context.runs_nvrtcs_code.fetch_or(function.is_ok(), Ordering::Relaxed);
    function.map_err(|cause| match cause.status() {
        Some(status) if REFUSALS.contains(&status) => {
            error!(Unavailable, "the driver refuses NVRTC's code ({cause}); use a toolkit no newer than the driver")
        }
        _ => cause,
    })
}

fn prebuilt(context: &Context, name: &str) -> Result<Function> {
    let place = SYMBOLS.binary_search_by_key(&name, |symbol| symbol.0).expect("every declared kernel is built");
    // SAFETY: the build script has compiled a kernel for each symbol.
    unsafe { function_of_symbol(context, SYMBOLS[place].1 as _) }
}

/// Fails, saying what to do, if this card and driver cannot run the kernels.
pub fn check_usable(context: &Context) -> Result<()> {
    let (Specs { architecture, driver_version, .. }, oldest) = (context.real_specs, Specs::T4.architecture);
    let name = &context.name;
    ensure!(
        architecture >= oldest,
        Unavailable,
        "{name} is sm_{architecture}, and cuarray needs sm_{oldest} (Turing) or later"
    );

    let toolkit_major: i32 = option_env!("CUARRAY_TOOLKIT_MAJOR").and_then(|major| major.parse().ok()).unwrap_or(0);
    let driver = format!("the driver supports CUDA {}.{}", driver_version / 1000, driver_version % 1000 / 10);
    let remedy = match driver_version {
        12000.. => "update it, or build with the toolkit that scripts/install-toolkit fetches for it",
        _ => "update it to 525 or later",
    };
    let is_new_enough = driver_version / 1000 >= toolkit_major;
    ensure!(is_new_enough, Unavailable, "the kernels were built with CUDA {toolkit_major}, but {driver}; {remedy}");

    prebuilt(context, "cuarray_kernel_deliver").map(drop).map_err(|cause| {
        error!(
            Unavailable,
            "the kernels do not load on {name}, where {driver} ({cause}); build with CUARRAY_ARCHS={architecture}"
        )
    })
}
