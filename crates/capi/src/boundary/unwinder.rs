//! The system's unwinder, whose interface the Itanium C++ ABI specifies for every language.

use std::ffi::{c_int, c_void};

/// A frame that the unwinder is visiting.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Context(*mut c_void);

/// Answers to the unwinder.
pub const GO_ON: c_int = 0;
pub const STOP: c_int = 4;
pub const HANDLER_FOUND: c_int = 6;
pub const INSTALL_CONTEXT: c_int = 7;

/// The action in which the unwinder only looks for a handler.
pub const SEARCH_PHASE: c_int = 1;

unsafe extern "C" {
    pub fn _Unwind_Backtrace(visit: extern "C" fn(Context, &mut usize) -> c_int, data: &mut usize) -> c_int;
    pub fn _Unwind_DeleteException(exception: usize);
    pub fn _Unwind_GetCFA(context: Context) -> usize;
    pub fn _Unwind_GetIP(context: Context) -> usize;
    pub fn _Unwind_GetRegionStart(context: Context) -> usize;
    pub fn _Unwind_SetGR(context: Context, register: c_int, value: usize);
    pub fn _Unwind_SetIP(context: Context, address: usize);
}

unsafe extern "C-unwind" {
    /// Returns only if nothing would catch the exception.
    pub fn _Unwind_Resume_or_Rethrow(exception: usize) -> c_int;
}
