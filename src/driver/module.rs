//! Loaded kernels, and the one place that launches them.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;

use cuarray_sys::driver as cuda;

use super::{Context, Handle, Queue, call};
use crate::Result;
use crate::base::error::error;

pub struct Module {
    context: &'static Context,
    raw: Handle<cuda::CUmodule>,
}

impl Module {
    /// # Safety
    /// `image` must be PTX or a whole cubin or fatbin: the driver trusts the sizes inside it.
    pub unsafe fn load(context: &'static Context, image: &[u8]) -> Result<Module> {
        // Aligned for a cubin, and ending in the zero that PTX needs.
        let mut words = vec![0u64; image.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);
        let mut raw = null_mut();
        // SAFETY: the caller's; the driver copies the image.
        let load = || unsafe { call!(context, cuModuleLoadData(&mut raw, words.as_ptr().cast())) };
        context.drained(|| context.with_room(load))?;
        Ok(Module { context, raw: Handle(raw) })
    }

    /// Valid while the module lives.
    pub fn function(&self, name: &str) -> Result<Function> {
        let missing =
            || error!(Argument, "the module has no kernel `{name}`; is it declared `extern \"C\" __global__`?");
        let (symbol, mut raw) = (CString::new(name).map_err(|_| missing())?, null_mut());
        // SAFETY: the handle is live and the name ends in a zero.
        let load = || unsafe { call!(self.context, cuModuleGetFunction(&mut raw, self.raw.0, symbol.as_ptr())) };
        match self.context.drained(load) {
            Err(error) if error.status() == Some(cuda::CUDA_ERROR_NOT_FOUND) => Err(missing()),
            other => other.map(|()| Function { raw: Handle(raw), starts_early: false }),
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _ = self.context.synchronize();
        // SAFETY: the handle is ours, and none of its kernels is running.
        let _ = unsafe { call!(self.context, cuModuleUnload(self.raw.0)) };
    }
}

/// The sizes of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
    /// The neighbouring blocks that run as a cluster; one leaves that to the kernel.
    pub cluster: u32,
}

#[derive(Clone, Copy)]
pub struct Function {
    raw: Handle<cuda::CUfunction>,
    starts_early: bool,
}

impl Function {
    /// # Safety
    /// `raw` must be a kernel that stays loaded while this value is used.
    pub unsafe fn from_raw(raw: cuda::CUfunction) -> Function {
        Function { raw: Handle(raw), starts_early: false }
    }

    /// Differs from every other loaded kernel's.
    pub fn id(&self) -> usize {
        self.raw.0 as usize
    }

    /// Lets a kernel that begins with `wait_for_turn` start before its predecessor ends, where it was
    /// compiled for a card that can. That makes a launch a quarter cheaper.
    pub fn starting_early(self, context: &Context) -> Result<Function> {
        let version = self.attribute(context, cuda::CU_FUNC_ATTRIBUTE_PTX_VERSION)?;
        // Older drivers cannot capture such launches.
        Ok(Function { starts_early: version >= 90 && context.specs.driver_version >= 12030, ..self })
    }

    /// `None` with a driver before 550, which does not tell.
    pub fn parameter_sizes(&self, context: &Context) -> Result<Option<Vec<usize>>> {
        if context.specs.driver_version < 12040 {
            return Ok(None);
        }
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the handle is live, and the pointers are to live integers.
            match unsafe { call!(context, cuFuncGetParamInfo(self.raw.0, sizes.len(), &mut offset, &mut size)) } {
                Ok(()) => sizes.push(size),
                Err(error) if error.status() == Some(cuda::CUDA_ERROR_INVALID_VALUE) => return Ok(Some(sizes)),
                Err(error) => return Err(error),
            }
        }
    }

    /// Lifts the limit of 48 KiB on dynamic shared memory.
    pub fn allow_all_shared_memory(&self, context: &Context) -> Result<()> {
        let dynamic =
            context.specs.shared_bytes as i32 - self.attribute(context, cuda::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let attribute = cuda::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the handle is live.
        unsafe { call!(context, cuFuncSetAttribute(self.raw.0, attribute, dynamic)) }
    }

    fn attribute(&self, context: &Context, attribute: cuda::CUfunction_attribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the handle is live, and the pointer is to a live integer.
        unsafe { call!(context, cuFuncGetAttribute(&mut value, attribute, self.raw.0)) }.map(|()| value)
    }

    /// # Safety
    /// `parameters` must point to values of the kernel's parameter types, for which it is sound to run.
    #[inline]
    pub unsafe fn launch(&self, queue: &Queue, geometry: &Geometry, parameters: &mut [*mut c_void]) -> Result<()> {
        let Geometry { blocks, threads, shared_bytes, cluster } = *geometry;
        let mut attributes =
            [cuda::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, cuda::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION]
                .map(|id| cuda::CUlaunchAttribute { id, ..Default::default() });
        attributes[0].value.programmaticStreamSerializationAllowed = 1;
        attributes[1].value.clusterDim = cuda::CUlaunchAttributeValue_union__bindgen_ty_1 { x: cluster, y: 1, z: 1 };
        let attributes = &mut attributes[usize::from(!self.starts_early)..1 + usize::from(cluster > 1)];
        let config = cuda::CUlaunchConfig {
            gridDimX: blocks[0],
            gridDimY: blocks[1],
            gridDimZ: blocks[2],
            blockDimX: threads[0],
            blockDimY: threads[1],
            blockDimZ: threads[2],
            sharedMemBytes: shared_bytes,
            hStream: queue.raw(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        // SAFETY: the caller's.
        queue.in_turn(|| unsafe {
            call!(queue.context, cuLaunchKernelEx(&config, self.raw.0, parameters.as_mut_ptr(), null_mut()))
        })
    }
}
