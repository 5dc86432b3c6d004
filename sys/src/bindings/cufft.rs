// Written by scripts/generate-bindings; do not edit.
use crate::driver::CUstream_st;

pub const CUFFT_FORWARD: i32 = -1;
pub const CUFFT_INVERSE: u32 = 1;
pub type cudaStream_t = *mut CUstream_st;
pub const CUDA_R_16F: cudaDataType_t = 2;
pub const CUDA_C_16F: cudaDataType_t = 6;
pub const CUDA_R_16BF: cudaDataType_t = 14;
pub const CUDA_C_16BF: cudaDataType_t = 15;
pub const CUDA_R_32F: cudaDataType_t = 0;
pub const CUDA_C_32F: cudaDataType_t = 4;
pub const CUDA_R_64F: cudaDataType_t = 1;
pub const CUDA_C_64F: cudaDataType_t = 5;
pub const CUDA_R_4I: cudaDataType_t = 16;
pub const CUDA_C_4I: cudaDataType_t = 17;
pub const CUDA_R_4U: cudaDataType_t = 18;
pub const CUDA_C_4U: cudaDataType_t = 19;
pub const CUDA_R_8I: cudaDataType_t = 3;
pub const CUDA_C_8I: cudaDataType_t = 7;
pub const CUDA_R_8U: cudaDataType_t = 8;
pub const CUDA_C_8U: cudaDataType_t = 9;
pub const CUDA_R_16I: cudaDataType_t = 20;
pub const CUDA_C_16I: cudaDataType_t = 21;
pub const CUDA_R_16U: cudaDataType_t = 22;
pub const CUDA_C_16U: cudaDataType_t = 23;
pub const CUDA_R_32I: cudaDataType_t = 10;
pub const CUDA_C_32I: cudaDataType_t = 11;
pub const CUDA_R_32U: cudaDataType_t = 12;
pub const CUDA_C_32U: cudaDataType_t = 13;
pub const CUDA_R_64I: cudaDataType_t = 24;
pub const CUDA_C_64I: cudaDataType_t = 25;
pub const CUDA_R_64U: cudaDataType_t = 26;
pub const CUDA_C_64U: cudaDataType_t = 27;
pub const CUDA_R_8F_E4M3: cudaDataType_t = 28;
pub const CUDA_R_8F_UE4M3: cudaDataType_t = 28;
pub const CUDA_R_8F_E5M2: cudaDataType_t = 29;
pub const CUDA_R_8F_UE8M0: cudaDataType_t = 30;
pub const CUDA_R_6F_E2M3: cudaDataType_t = 31;
pub const CUDA_R_6F_E3M2: cudaDataType_t = 32;
pub const CUDA_R_4F_E2M1: cudaDataType_t = 33;
pub type cudaDataType_t = ::std::os::raw::c_uint;
pub use self::cudaDataType_t as cudaDataType;
pub const CUFFT_SUCCESS: cufftResult_t = 0;
pub const CUFFT_INVALID_PLAN: cufftResult_t = 1;
pub const CUFFT_ALLOC_FAILED: cufftResult_t = 2;
pub const CUFFT_INVALID_TYPE: cufftResult_t = 3;
pub const CUFFT_INVALID_VALUE: cufftResult_t = 4;
pub const CUFFT_INTERNAL_ERROR: cufftResult_t = 5;
pub const CUFFT_EXEC_FAILED: cufftResult_t = 6;
pub const CUFFT_SETUP_FAILED: cufftResult_t = 7;
pub const CUFFT_INVALID_SIZE: cufftResult_t = 8;
pub const CUFFT_UNALIGNED_DATA: cufftResult_t = 9;
pub const CUFFT_INVALID_DEVICE: cufftResult_t = 11;
pub const CUFFT_NO_WORKSPACE: cufftResult_t = 13;
pub const CUFFT_NOT_IMPLEMENTED: cufftResult_t = 14;
pub const CUFFT_NOT_SUPPORTED: cufftResult_t = 16;
pub const CUFFT_MISSING_DEPENDENCY: cufftResult_t = 17;
pub const CUFFT_NVRTC_FAILURE: cufftResult_t = 18;
pub const CUFFT_NVJITLINK_FAILURE: cufftResult_t = 19;
pub const CUFFT_NVSHMEM_FAILURE: cufftResult_t = 20;
pub type cufftResult_t = ::std::os::raw::c_uint;
pub use self::cufftResult_t as cufftResult;
pub type cufftHandle = ::std::os::raw::c_int;
bind! {
    pub fn cufftCreate(handle: *mut cufftHandle) -> cufftResult;
    pub fn cufftSetWorkArea(
        plan: cufftHandle,
        workArea: *mut ::std::os::raw::c_void,
    ) -> cufftResult;
    pub fn cufftSetAutoAllocation(
        plan: cufftHandle,
        autoAllocate: ::std::os::raw::c_int,
    ) -> cufftResult;
    pub fn cufftSetStream(plan: cufftHandle, stream: cudaStream_t) -> cufftResult;
    pub fn cufftDestroy(plan: cufftHandle) -> cufftResult;
    pub fn cufftXtMakePlanMany(
        plan: cufftHandle,
        rank: ::std::os::raw::c_int,
        n: *mut ::std::os::raw::c_longlong,
        inembed: *mut ::std::os::raw::c_longlong,
        istride: ::std::os::raw::c_longlong,
        idist: ::std::os::raw::c_longlong,
        inputtype: cudaDataType,
        onembed: *mut ::std::os::raw::c_longlong,
        ostride: ::std::os::raw::c_longlong,
        odist: ::std::os::raw::c_longlong,
        outputtype: cudaDataType,
        batch: ::std::os::raw::c_longlong,
        workSize: *mut usize,
        executiontype: cudaDataType,
    ) -> cufftResult;
    pub fn cufftXtExec(
        plan: cufftHandle,
        input: *mut ::std::os::raw::c_void,
        output: *mut ::std::os::raw::c_void,
        direction: ::std::os::raw::c_int,
    ) -> cufftResult;
}
