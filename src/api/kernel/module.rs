//! Whole kernels.

use std::ffi::c_void;
use std::hash::Hash;
use std::sync::Arc;

use super::Arg;
use crate::base::error::{ensure, error};
use crate::driver::{self, Context, Function, Geometry};
use crate::launch::load;
use crate::runtime::{Access, capture};
use crate::{Device, Result, Stream};

/// Compiled kernels, loaded on one GPU.
///
/// ```no_run
/// use cuarray::kernel::{Grid, Module};
/// use cuarray::{args, prelude::*};
///
/// let gpu = Device::gpu(0)?;
/// let source = r#"
///     extern "C" __global__ void shift(float* out, const float* in, float by, size_t n) {
///         size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
///         if (i < n) out[i] = in[i] + by;
///     }"#;
/// let shift = Module::from_source(gpu, source)?.kernel("shift")?;
/// let x = CuVector::<f32>::ones(&gpu.stream(), 1000)?;
/// let mut y = CuVector::<f32>::zeros(&gpu.stream(), 1000)?;
/// // SAFETY: the kernel reads `in` and writes `out`, below n only.
/// unsafe { shift.launch(&gpu.stream(), Grid::covering(x.len()), args![&mut y, &x, 0.5f32, x.len()]) }?;
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    device: Device,
    loaded: Arc<driver::Module>,
}

fn context_of(device: Device) -> Result<&'static Context> {
    let no_gpu = || error!(Unavailable, "a CUDA kernel needs a GPU; an Elementwise function runs anywhere");
    device.context().ok_or_else(no_gpu)
}

/// Compiles CUDA C++17 for a GPU with NVRTC, through the disk cache. An error carries the compiler's log.
///
/// The source may include `view.cuh` and `types.cuh`, but none of the toolkit's headers. Multiplications
/// and additions are not contracted; call `fma` for that.
pub fn compile(device: Device, source: &str) -> Result<Vec<u8>> {
    load::compile_for(context_of(device)?, source.trim_start_matches('\u{feff}'))
}

impl Module {
    /// [Compiles](compile) CUDA source, and loads it.
    pub fn from_source(device: Device, source: &str) -> Result<Module> {
        let image = compile(device, source)?;
        // SAFETY: the image is NVRTC's output, whole.
        unsafe { Module::from_cubin(device, &image) }
    }

    /// Loads PTX, which the driver compiles.
    pub fn from_ptx(device: Device, ptx: &str) -> Result<Module> {
        let ptx = ptx.trim_start_matches('\u{feff}');
        ensure!(!ptx.starts_with('\x7f') && !ptx.contains('\0'), Compile, "the PTX is not text");
        // SAFETY: the driver parses and checks text.
        unsafe { Module::from_cubin(device, ptx.as_bytes()) }
    }

    /// Loads a cubin or a fatbin.
    ///
    /// # Safety
    /// The image must be a compiler's output, whole: the driver trusts the sizes inside it.
    pub unsafe fn from_cubin(device: Device, image: &[u8]) -> Result<Module> {
        // SAFETY: the caller's.
        Ok(Module { device, loaded: Arc::new(unsafe { driver::Module::load(context_of(device)?, image) }?) })
    }

    /// The kernel that is declared `extern "C" __global__` under a name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::new(self.device, name, self.loaded.function(name)?, Some(self.loaded.clone()))
    }
}

/// The blocks and threads of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The blocks along x, y and z. A launch of no blocks does nothing.
    pub blocks: [usize; 3],
    /// A block's threads along x, y and z.
    pub threads: [u32; 3],
    /// A block's dynamic shared memory.
    pub shared_bytes: u32,
}

impl Grid {
    /// Blocks of 256 threads along x, with at least `count` threads in all.
    pub fn covering(count: usize) -> Grid {
        Grid { blocks: [count.div_ceil(256), 1, 1], threads: [256, 1, 1], shared_bytes: 0 }
    }
}

/// A kernel of your own, ready to launch.
#[derive(Clone)]
pub struct Kernel {
    device: Device,
    name: String,
    function: Function,
    /// Of the parameters, if the driver tells.
    sizes: Option<Vec<usize>>,
    module: Option<Arc<driver::Module>>,
}

impl Kernel {
    fn new(device: Device, name: &str, function: Function, module: Option<Arc<driver::Module>>) -> Result<Kernel> {
        function.allow_all_shared_memory(context_of(device)?)?;
        let sizes = function.parameter_sizes(context_of(device)?)?;
        Ok(Kernel { device, name: name.to_owned(), function, sizes, module })
    }

    /// A kernel from a `.cu` file that your build script compiled into this program. Errors call it `name`.
    ///
    /// # Safety
    /// `symbol` must be the address of a `__global__` function.
    pub unsafe fn from_symbol(device: Device, name: &str, symbol: *const c_void) -> Result<Kernel> {
        // SAFETY: the caller's.
        Kernel::new(device, name, unsafe { load::function_of_symbol(context_of(device)?, symbol) }?, None)
    }

    /// Launches the kernel, ordered by its arguments' borrows. It can be captured. With driver 550 or later, their
    /// count and sizes are checked.
    ///
    /// # Safety
    /// There must be an argument of each parameter's type. The kernel must stay inside the arrays, write only
    /// to those that are borrowed mutably, and be free of races. In a graph it follows only the work on its arrays,
    /// and users' other kernels on its stream.
    pub unsafe fn launch<'a>(&self, stream: &Stream, grid: Grid, arguments: impl AsRef<[Arg<'a>]>) -> Result<()> {
        let (Kernel { device, name, function, sizes, module }, arguments) = (self, arguments.as_ref());
        let theirs = stream.device();
        ensure!(theirs == *device, DeviceMismatch, "{name} is loaded on {device}, but the stream is on {theirs}");
        let values: Vec<_> = arguments.iter().map(|argument| argument.bytes.clone()).collect();
        if let Some(sizes) = sizes {
            let given: Vec<_> = values.iter().map(Vec::len).collect();
            ensure!(given == *sizes, Argument, "{name} takes arguments of {sizes:?} bytes, not {given:?}");
        }
        arguments.iter().try_for_each(|argument| argument.check_contiguous(name))?;
        let (mut accesses, token) = (Arg::accesses(name, stream, arguments)?, capture::token_of(stream)?);
        accesses.extend(token.as_ref().map(Access::scratch));

        let Grid { blocks, threads, shared_bytes } = grid;
        let fits = blocks[0] <= i32::MAX as usize && blocks[1].max(blocks[2]) <= u16::MAX.into();
        ensure!(fits, Argument, "{name}: {blocks:?} blocks are more than a launch can have");
        if blocks.contains(&0) {
            return Ok(());
        }
        let geometry = Geometry { blocks: blocks.map(|count| count as u32), threads, shared_bytes, cluster: 1 };
        let numbers = arguments.iter().filter(|argument| argument.address().is_null()).map(|argument| &argument.bytes);
        capture::note(|digest| (function.id(), blocks, threads, shared_bytes, Vec::from_iter(numbers)).hash(digest));
        let (function, module) = (*function, module.clone());
        stream.submit(&accesses, move |stream| {
            // A graph keeps the module loaded.
            let _module = &module;
            let mut pointers: Vec<_> = values.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
            // SAFETY: the caller's.
            stream.queue().map_or(Ok(()), |queue| unsafe { function.launch(queue, &geometry, &mut pointers) })
        })
    }
}
