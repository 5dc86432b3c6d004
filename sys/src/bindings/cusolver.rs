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
pub struct gesvdjInfo {
    _unused: [u8; 0],
}
pub type gesvdjInfo_t = *mut gesvdjInfo;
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
    pub fn cusolverDnSsyevd_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *const f32,
        lda: ::std::os::raw::c_int,
        W: *const f32,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDsyevd_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *const f64,
        lda: ::std::os::raw::c_int,
        W: *const f64,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCheevd_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *const cuComplex,
        lda: ::std::os::raw::c_int,
        W: *const f32,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZheevd_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *const cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        W: *const f64,
        lwork: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSsyevd(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        W: *mut f32,
        work: *mut f32,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDsyevd(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        W: *mut f64,
        work: *mut f64,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCheevd(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        W: *mut f32,
        work: *mut cuComplex,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZheevd(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        W: *mut f64,
        work: *mut cuDoubleComplex,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCreateGesvdjInfo(info: *mut gesvdjInfo_t) -> cusolverStatus_t;
    pub fn cusolverDnDestroyGesvdjInfo(info: gesvdjInfo_t) -> cusolverStatus_t;
    pub fn cusolverDnSgesvdj_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *const f32,
        lda: ::std::os::raw::c_int,
        S: *const f32,
        U: *const f32,
        ldu: ::std::os::raw::c_int,
        V: *const f32,
        ldv: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgesvdj_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *const f64,
        lda: ::std::os::raw::c_int,
        S: *const f64,
        U: *const f64,
        ldu: ::std::os::raw::c_int,
        V: *const f64,
        ldv: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgesvdj_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *const cuComplex,
        lda: ::std::os::raw::c_int,
        S: *const f32,
        U: *const cuComplex,
        ldu: ::std::os::raw::c_int,
        V: *const cuComplex,
        ldv: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgesvdj_bufferSize(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *const cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        S: *const f64,
        U: *const cuDoubleComplex,
        ldu: ::std::os::raw::c_int,
        V: *const cuDoubleComplex,
        ldv: ::std::os::raw::c_int,
        lwork: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnSgesvdj(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f32,
        lda: ::std::os::raw::c_int,
        S: *mut f32,
        U: *mut f32,
        ldu: ::std::os::raw::c_int,
        V: *mut f32,
        ldv: ::std::os::raw::c_int,
        work: *mut f32,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnDgesvdj(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut f64,
        lda: ::std::os::raw::c_int,
        S: *mut f64,
        U: *mut f64,
        ldu: ::std::os::raw::c_int,
        V: *mut f64,
        ldv: ::std::os::raw::c_int,
        work: *mut f64,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnCgesvdj(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuComplex,
        lda: ::std::os::raw::c_int,
        S: *mut f32,
        U: *mut cuComplex,
        ldu: ::std::os::raw::c_int,
        V: *mut cuComplex,
        ldv: ::std::os::raw::c_int,
        work: *mut cuComplex,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
    pub fn cusolverDnZgesvdj(
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        econ: ::std::os::raw::c_int,
        m: ::std::os::raw::c_int,
        n: ::std::os::raw::c_int,
        A: *mut cuDoubleComplex,
        lda: ::std::os::raw::c_int,
        S: *mut f64,
        U: *mut cuDoubleComplex,
        ldu: ::std::os::raw::c_int,
        V: *mut cuDoubleComplex,
        ldv: ::std::os::raw::c_int,
        work: *mut cuDoubleComplex,
        lwork: ::std::os::raw::c_int,
        info: *mut ::std::os::raw::c_int,
        params: gesvdjInfo_t,
    ) -> cusolverStatus_t;
}
