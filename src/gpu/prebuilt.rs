//! The static library of kernels, and the few calls to the CUDA runtime that reach it.

use std::ffi::c_void;
use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::catalog::Prebuilt::{
    self, Factor, Jacobi, LayerNorm, Qr, Softmax, SoftmaxAcross, SoftmaxGrad, SortLines, SplitProduct,
};
use crate::Result;
use crate::driver::{Context, Function};
use crate::error::error;

#[cfg(has_kernels)]
include!(concat!(env!("OUT_DIR"), "/symbols.rs"));
#[cfg(not(has_kernels))]
static SYMBOLS: &[unsafe extern "C" fn()] = &[];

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
    fn cudaGetFuncBySymbol(function: *mut cuarray_sys::driver::CUfunction, symbol: *const c_void);
    fn cudaRuntimeGetVersion(version: *mut i32);
    fn cudaGetLastError();
    fn cuarray_radix_sort(
        workspace: usize, workspace_bytes: *mut usize, words: usize, sorted: usize, count: u32, first_bit: i32,
        end_bit: i32, stream: cuarray_sys::driver::CUstream
    );
}

/// Calls the CUDA runtime, whose status codes are the driver's.
pub fn call(context: &Context, name: &str, work: impl FnOnce() -> u32) -> Result<()> {
    context.call(name, || {
        cuarray_sys::unless_exiting(|| {
            let status = work();
            if status != 0 {
                // SAFETY: the call has no arguments. It clears the error, which is not the application's to find.
                unsafe { cudaGetLastError() };
            }
            status
        })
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

/// Loads the kernel on first use.
#[inline]
pub fn function(context: &Context, kernel: Prebuilt) -> Result<Function> {
    static LOADED: LazyLock<RwLock<FxHashMap<(usize, Prebuilt), Function>>> = LazyLock::new(RwLock::default);
    static PLACES: LazyLock<FxHashMap<Prebuilt, usize>> =
        LazyLock::new(|| Prebuilt::all().into_iter().zip(0..).collect());

    if let Some(&function) = LOADED.read().get(&(context.ordinal, kernel)) {
        return Ok(function);
    }
    // SAFETY: the build script lists the kernels' symbols in the catalog's order.
    let function = unsafe { function_of_symbol(context, SYMBOLS[PLACES[&kernel]] as _) }?.starting_early(context)?;
    if matches!(
        kernel,
        Softmax(_)
            | SoftmaxGrad(_)
            | LayerNorm(_)
            | SplitProduct
            | SortLines(_)
            | Factor(_)
            | Jacobi(_)
            | Qr(_)
            | SoftmaxAcross(_)
    ) {
        function.allow_all_shared_memory(context)?;
    }
    LOADED.write().insert((context.ordinal, kernel), function);
    Ok(function)
}

/// Fails, saying what to do, if this card and driver cannot run the kernels.
pub fn check_usable(context: &Context) -> Result<()> {
    function(context, Prebuilt::Take).map(drop).map_err(|cause| {
        let mut toolkit = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { cudaRuntimeGetVersion(&mut toolkit) };
        let [toolkit, driver] = [toolkit, context.driver_version].map(|v| format!("{}.{}", v / 1000, v % 1000 / 10));
        error!(
            Unavailable,
            "kernels built with CUDA {toolkit} do not load on an sm_{card} card whose driver supports CUDA {driver} \
             ({cause}); build with CUARRAY_ARCHS={card} and a toolkit no newer than the driver",
            card = context.architecture
        )
    })
}
