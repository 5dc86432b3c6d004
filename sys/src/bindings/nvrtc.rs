// Written by scripts/generate-bindings; do not edit.

pub const NVRTC_SUCCESS: nvrtcResult = 0;
pub const NVRTC_ERROR_OUT_OF_MEMORY: nvrtcResult = 1;
pub const NVRTC_ERROR_PROGRAM_CREATION_FAILURE: nvrtcResult = 2;
pub const NVRTC_ERROR_INVALID_INPUT: nvrtcResult = 3;
pub const NVRTC_ERROR_INVALID_PROGRAM: nvrtcResult = 4;
pub const NVRTC_ERROR_INVALID_OPTION: nvrtcResult = 5;
pub const NVRTC_ERROR_COMPILATION: nvrtcResult = 6;
pub const NVRTC_ERROR_BUILTIN_OPERATION_FAILURE: nvrtcResult = 7;
pub const NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION: nvrtcResult = 8;
pub const NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION: nvrtcResult = 9;
pub const NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID: nvrtcResult = 10;
pub const NVRTC_ERROR_INTERNAL_ERROR: nvrtcResult = 11;
pub const NVRTC_ERROR_TIME_FILE_WRITE_FAILED: nvrtcResult = 12;
pub const NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED: nvrtcResult = 13;
pub const NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED: nvrtcResult = 14;
pub const NVRTC_ERROR_PCH_CREATE: nvrtcResult = 15;
pub const NVRTC_ERROR_CANCELLED: nvrtcResult = 16;
pub const NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED: nvrtcResult = 17;
pub type nvrtcResult = ::std::os::raw::c_uint;
#[repr(C)]
#[derive(Debug)]
pub struct _nvrtcProgram {
    _unused: [u8; 0],
}
pub type nvrtcProgram = *mut _nvrtcProgram;
bind! {
    pub fn nvrtcVersion(
        major: *mut ::std::os::raw::c_int,
        minor: *mut ::std::os::raw::c_int,
    ) -> nvrtcResult;
    pub fn nvrtcGetNumSupportedArchs(
        numArchs: *mut ::std::os::raw::c_int,
    ) -> nvrtcResult;
    pub fn nvrtcGetSupportedArchs(
        supportedArchs: *mut ::std::os::raw::c_int,
    ) -> nvrtcResult;
    pub fn nvrtcCreateProgram(
        prog: *mut nvrtcProgram,
        src: *const ::std::os::raw::c_char,
        name: *const ::std::os::raw::c_char,
        numHeaders: ::std::os::raw::c_int,
        headers: *const *const ::std::os::raw::c_char,
        includeNames: *const *const ::std::os::raw::c_char,
    ) -> nvrtcResult;
    pub fn nvrtcDestroyProgram(prog: *mut nvrtcProgram) -> nvrtcResult;
    pub fn nvrtcCompileProgram(
        prog: nvrtcProgram,
        numOptions: ::std::os::raw::c_int,
        options: *const *const ::std::os::raw::c_char,
    ) -> nvrtcResult;
    pub fn nvrtcGetPTXSize(prog: nvrtcProgram, ptxSizeRet: *mut usize) -> nvrtcResult;
    pub fn nvrtcGetPTX(
        prog: nvrtcProgram,
        ptx: *mut ::std::os::raw::c_char,
    ) -> nvrtcResult;
    pub fn nvrtcGetCUBINSize(
        prog: nvrtcProgram,
        cubinSizeRet: *mut usize,
    ) -> nvrtcResult;
    pub fn nvrtcGetCUBIN(
        prog: nvrtcProgram,
        cubin: *mut ::std::os::raw::c_char,
    ) -> nvrtcResult;
    pub fn nvrtcGetProgramLogSize(
        prog: nvrtcProgram,
        logSizeRet: *mut usize,
    ) -> nvrtcResult;
    pub fn nvrtcGetProgramLog(
        prog: nvrtcProgram,
        log: *mut ::std::os::raw::c_char,
    ) -> nvrtcResult;
}
