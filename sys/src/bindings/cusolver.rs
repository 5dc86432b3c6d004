// Written by scripts/generate-bindings; do not edit.
use crate::driver::CUstream_st;

#[repr(C)]
#[derive(Debug)]
pub struct cusolverDnContext {
    _unused: [u8; 0],
}
pub type cusolverDnHandle_t = *mut cusolverDnContext;
#[repr(C)]
#[derive(Debug)]
pub struct cusolverDnParams {
    _unused: [u8; 0],
}
pub type cusolverDnParams_t = *mut cusolverDnParams;
#[repr(C)]
#[repr(align(8))]
#[derive(Debug, Default, Copy, Clone)]
pub struct float2 {
    pub x: f32,
    pub y: f32,
}
#[repr(C)]
#[repr(align(16))]
#[derive(Debug, Default, Copy, Clone)]
pub struct double2 {
    pub x: f64,
    pub y: f64,
}
pub type cuFloatComplex = float2;
pub type cuDoubleComplex = double2;
pub type cuComplex = cuFloatComplex;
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
pub type cudaStream_t = *mut CUstream_st;
pub const CUBLAS_FILL_MODE_LOWER: cublasFillMode_t = 0;
pub const CUBLAS_FILL_MODE_UPPER: cublasFillMode_t = 1;
pub const CUBLAS_FILL_MODE_FULL: cublasFillMode_t = 2;
pub type cublasFillMode_t = ::std::os::raw::c_uint;
pub const CUBLAS_OP_N: cublasOperation_t = 0;
pub const CUBLAS_OP_T: cublasOperation_t = 1;
pub const CUBLAS_OP_C: cublasOperation_t = 2;
pub const CUBLAS_OP_HERMITAN: cublasOperation_t = 2;
pub const CUBLAS_OP_CONJG: cublasOperation_t = 3;
pub type cublasOperation_t = ::std::os::raw::c_uint;
pub const CUSOLVER_STATUS_SUCCESS: cusolverStatus_t = 0;
pub const CUSOLVER_STATUS_NOT_INITIALIZED: cusolverStatus_t = 1;
pub const CUSOLVER_STATUS_ALLOC_FAILED: cusolverStatus_t = 2;
pub const CUSOLVER_STATUS_INVALID_VALUE: cusolverStatus_t = 3;
pub const CUSOLVER_STATUS_ARCH_MISMATCH: cusolverStatus_t = 4;
pub const CUSOLVER_STATUS_MAPPING_ERROR: cusolverStatus_t = 5;
pub const CUSOLVER_STATUS_EXECUTION_FAILED: cusolverStatus_t = 6;
pub const CUSOLVER_STATUS_INTERNAL_ERROR: cusolverStatus_t = 7;
pub const CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED: cusolverStatus_t = 8;
pub const CUSOLVER_STATUS_NOT_SUPPORTED: cusolverStatus_t = 9;
pub const CUSOLVER_STATUS_ZERO_PIVOT: cusolverStatus_t = 10;
pub const CUSOLVER_STATUS_INVALID_LICENSE: cusolverStatus_t = 11;
pub const CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED: cusolverStatus_t = 12;
pub const CUSOLVER_STATUS_IRS_PARAMS_INVALID: cusolverStatus_t = 13;
pub const CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC: cusolverStatus_t = 14;
pub const CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE: cusolverStatus_t = 15;
pub const CUSOLVER_STATUS_IRS_PARAMS_INVALID_MAXITER: cusolverStatus_t = 16;
pub const CUSOLVER_STATUS_IRS_INTERNAL_ERROR: cusolverStatus_t = 20;
pub const CUSOLVER_STATUS_IRS_NOT_SUPPORTED: cusolverStatus_t = 21;
pub const CUSOLVER_STATUS_IRS_OUT_OF_RANGE: cusolverStatus_t = 22;
pub const CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES: cusolverStatus_t = 23;
pub const CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED: cusolverStatus_t = 25;
pub const CUSOLVER_STATUS_IRS_INFOS_NOT_DESTROYED: cusolverStatus_t = 26;
pub const CUSOLVER_STATUS_IRS_MATRIX_SINGULAR: cusolverStatus_t = 30;
pub const CUSOLVER_STATUS_INVALID_WORKSPACE: cusolverStatus_t = 31;
pub type cusolverStatus_t = ::std::os::raw::c_uint;
pub const CUSOLVER_EIG_MODE_NOVECTOR: cusolverEigMode_t = 0;
pub const CUSOLVER_EIG_MODE_VECTOR: cusolverEigMode_t = 1;
pub type cusolverEigMode_t = ::std::os::raw::c_uint;
bind! {
    pub fn cusolverDnCreate(handle: *mut cusolverDnHandle_t) -> cusolverStatus_t;
    pub fn cusolverDnDestroy(handle: cusolverDnHandle_t) -> cusolverStatus_t;
    pub fn cusolverDnSetStream(
        handle: cusolverDnHandle_t,
        streamId: cudaStream_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSpotrf_bufferSize(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDpotrf_bufferSize(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCpotrf_bufferSize(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZpotrf_bufferSize(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSpotrf(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        Workspace: *mut f32,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDpotrf(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        Workspace: *mut f64,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCpotrf(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        Workspace: *mut cuComplex,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZpotrf(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        Workspace: *mut cuDoubleComplex,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSpotrfBatched(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        Aarray: *mut *mut f32,
        lda: ::std::os::raw::c_int,
        infoArray: *mut ::std::os::raw::c_int,
        batchSize: ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDpotrfBatched(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        Aarray: *mut *mut f64,
        lda: ::std::os::raw::c_int,
        infoArray: *mut ::std::os::raw::c_int,
        batchSize: ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCpotrfBatched(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        Aarray: *mut *mut cuComplex,
        lda: ::std::os::raw::c_int,
        infoArray: *mut ::std::os::raw::c_int,
        batchSize: ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZpotrfBatched(
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        Aarray: *mut *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        infoArray: *mut ::std::os::raw::c_int,
        batchSize: ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSgetrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgetrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgetrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgetrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        Lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSgetrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        Workspace: *mut f32,
        devIpiv: *mut ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgetrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        Workspace: *mut f64,
        devIpiv: *mut ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgetrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        Workspace: *mut cuComplex,
        devIpiv: *mut ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgetrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        Workspace: *mut cuDoubleComplex,
        devIpiv: *mut ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSgetrs(
        handle: cusolverDnHandle_t,
        trans: cublasOperation_t,
        n: ::std::os::raw::c_int,
        nrhs: ::std::os::raw::c_int,
        A: *const f32,
        lda: ::std::os::raw::c_int,
        devIpiv: *const ::std::os::raw::c_int,
        B: *mut f32,
        ldb: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgetrs(
        handle: cusolverDnHandle_t,
        trans: cublasOperation_t,
        n: ::std::os::raw::c_int,
        nrhs: ::std::os::raw::c_int,
        A: *const f64,
        lda: ::std::os::raw::c_int,
        devIpiv: *const ::std::os::raw::c_int,
        B: *mut f64,
        ldb: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgetrs(
        handle: cusolverDnHandle_t,
        trans: cublasOperation_t,
        n: ::std::os::raw::c_int,
        nrhs: ::std::os::raw::c_int,
        A: *const cuComplex,
        lda: ::std::os::raw::c_int,
        devIpiv: *const ::std::os::raw::c_int,
        B: *mut cuComplex,
        ldb: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgetrs(
        handle: cusolverDnHandle_t,
        trans: cublasOperation_t,
        n: ::std::os::raw::c_int,
        nrhs: ::std::os::raw::c_int,
        A: *const cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        devIpiv: *const ::std::os::raw::c_int,
        B: *mut cuDoubleComplex,
        ldb: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSgeqrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgeqrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgeqrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgeqrf_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSgeqrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        TAU: *mut f32,
        Workspace: *mut f32,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgeqrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        TAU: *mut f64,
        Workspace: *mut f64,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgeqrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        TAU: *mut cuComplex,
        Workspace: *mut cuComplex,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgeqrf(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        TAU: *mut cuDoubleComplex,
        Workspace: *mut cuDoubleComplex,
        Lwork: ::std::os::raw::c_int,
        devInfo: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSorgqr_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *const f32,
        lda: ::std::os::raw::c_int,
        tau: *const f32,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDorgqr_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *const f64,
        lda: ::std::os::raw::c_int,
        tau: *const f64,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCungqr_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *const cuComplex,
        lda: ::std::os::raw::c_int,
        tau: *const cuComplex,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZungqr_bufferSize(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *const cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        tau: *const cuDoubleComplex,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSorgqr(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        tau: *const f32,
        work: *mut f32,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDorgqr(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        tau: *const f64,
        work: *mut f64,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCungqr(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        tau: *const cuComplex,
        work: *mut cuComplex,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZungqr(
        handle: cusolverDnHandle_t,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        k: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        tau: *const cuDoubleComplex,
        work: *mut cuDoubleComplex,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCreateParams(params: *mut cusolverDnParams_t) -> cusolverStatus_t;
    pub fn cusolverDnDestroyParams(params: cusolverDnParams_t) -> cusolverStatus_t;
    pub fn cusolverDnXsyevd_bufferSize(
        handle: cusolverDnHandle_t,
        params: cusolverDnParams_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: i64,
        dataTypeA: cudaDataType,
        A: *const ::std::os::raw::c_void,
        lda: i64,
        dataTypeW: cudaDataType,
        W: *const ::std::os::raw::c_void,
        computeType: cudaDataType,
        workspaceInBytesOnDevice: *mut usize,
        workspaceInBytesOnHost: *mut usize,
    ) -> cusolverStatus_t;
    pub fn cusolverDnXsyevd(
        handle: cusolverDnHandle_t,
        params: cusolverDnParams_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: i64,
        dataTypeA: cudaDataType,
        A: *mut ::std::os::raw::c_void,
        lda: i64,
        dataTypeW: cudaDataType,
        W: *mut ::std::os::raw::c_void,
        computeType: cudaDataType,
        bufferOnDevice: *mut ::std::os::raw::c_void,
        workspaceInBytesOnDevice: usize,
        bufferOnHost: *mut ::std::os::raw::c_void,
        workspaceInBytesOnHost: usize,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnXgesvd_bufferSize(
        handle: cusolverDnHandle_t,
        params: cusolverDnParams_t,
        jobu: ::std::os::raw::c_schar,
        jobvt: ::std::os::raw::c_schar,
        m: i64,
        n: i64,
        dataTypeA: cudaDataType,
        A: *const ::std::os::raw::c_void,
        lda: i64,
        dataTypeS: cudaDataType,
        S: *const ::std::os::raw::c_void,
        dataTypeU: cudaDataType,
        U: *const ::std::os::raw::c_void,
        ldu: i64,
        dataTypeVT: cudaDataType,
        VT: *const ::std::os::raw::c_void,
        ldvt: i64,
        computeType: cudaDataType,
        workspaceInBytesOnDevice: *mut usize,
        workspaceInBytesOnHost: *mut usize,
    ) -> cusolverStatus_t;
    pub fn cusolverDnXgesvd(
        handle: cusolverDnHandle_t,
        params: cusolverDnParams_t,
        jobu: ::std::os::raw::c_schar,
        jobvt: ::std::os::raw::c_schar,
        m: i64,
        n: i64,
        dataTypeA: cudaDataType,
        A: *mut ::std::os::raw::c_void,
        lda: i64,
        dataTypeS: cudaDataType,
        S: *mut ::std::os::raw::c_void,
        dataTypeU: cudaDataType,
        U: *mut ::std::os::raw::c_void,
        ldu: i64,
        dataTypeVT: cudaDataType,
        VT: *mut ::std::os::raw::c_void,
        ldvt: i64,
        computeType: cudaDataType,
        bufferOnDevice: *mut ::std::os::raw::c_void,
        workspaceInBytesOnDevice: usize,
        bufferOnHost: *mut ::std::os::raw::c_void,
        workspaceInBytesOnHost: usize,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnXgesvdp_bufferSize(
        handle: cusolverDnHandle_t,
        params: cusolverDnParams_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: i64,
        n: i64,
        dataTypeA: cudaDataType,
        A: *const ::std::os::raw::c_void,
        lda: i64,
        dataTypeS: cudaDataType,
        S: *const ::std::os::raw::c_void,
        dataTypeU: cudaDataType,
        U: *const ::std::os::raw::c_void,
        ldu: i64,
        dataTypeV: cudaDataType,
        V: *const ::std::os::raw::c_void,
        ldv: i64,
        computeType: cudaDataType,
        workspaceInBytesOnDevice: *mut usize,
        workspaceInBytesOnHost: *mut usize,
    ) -> cusolverStatus_t;
    pub fn cusolverDnXgesvdp(
        handle: cusolverDnHandle_t,
        params: cusolverDnParams_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: i64,
        n: i64,
        dataTypeA: cudaDataType,
        A: *mut ::std::os::raw::c_void,
        lda: i64,
        dataTypeS: cudaDataType,
        S: *mut ::std::os::raw::c_void,
        dataTypeU: cudaDataType,
        U: *mut ::std::os::raw::c_void,
        ldu: i64,
        dataTypeV: cudaDataType,
        V: *mut ::std::os::raw::c_void,
        ldv: i64,
        computeType: cudaDataType,
        bufferOnDevice: *mut ::std::os::raw::c_void,
        workspaceInBytesOnDevice: usize,
        bufferOnHost: *mut ::std::os::raw::c_void,
        workspaceInBytesOnHost: usize,
        d_info: *mut ::std::os::raw::c_int,
        h_err_sigma: *mut f64,
    ) -> cusolverStatus_t;
}
