//! The system's unwinder, whose interface the Itanium C++ ABI specifies for every language.

use std::ffi::{c_int, c_void};

use crate::landing::call_with_landing;

/// A frame that the unwinder is visiting.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Context(*mut c_void);

/// Answers to the unwinder.
const GO_ON: c_int = 0;
const STOP: c_int = 4;
pub(crate) const HANDLER_FOUND: c_int = 6;
pub(crate) const INSTALL_CONTEXT: c_int = 7;

/// The action in which the unwinder only looks for a handler.
pub(crate) const SEARCH_PHASE: c_int = 1;

unsafe extern "C" {
    fn _Unwind_Backtrace(step: extern "C" fn(Context, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    pub fn _Unwind_DeleteException(exception: usize);
    fn _Unwind_GetCFA(context: Context) -> usize;
    pub(crate) fn _Unwind_GetIP(context: Context) -> usize;
    pub fn _Unwind_GetLanguageSpecificData(context: Context) -> usize;
    pub fn _Unwind_GetRegionStart(context: Context) -> usize;
    pub(crate) fn _Unwind_SetGR(context: Context, register: c_int, value: usize);
    pub(crate) fn _Unwind_SetIP(context: Context, address: usize);
}

unsafe extern "C-unwind" {
    /// Returns only if nothing would catch the exception.
    pub fn _Unwind_Resume_or_Rethrow(exception: usize) -> c_int;
    fn _Unwind_RaiseException(exception: *mut Header) -> c_int;
}

/// How every exception starts.
#[repr(C, align(16))]
struct Header {
    class: u64,
    delete: extern "C" fn(c_int, *mut Header),
    private: [usize; 6],
}

/// # Safety
/// The address is that of an exception.
pub unsafe fn class_of(exception: usize) -> u64 {
    // SAFETY: see above.
    unsafe { (*(exception as *const Header)).class }
}

/// Throws an exception that has nothing but its class. Returns if nothing would catch it.
///
/// # Safety
/// The frames as far as its catcher may be unwound.
pub unsafe fn throw_bare(class: u64) {
    extern "C" fn delete(_: c_int, exception: *mut Header) {
        // SAFETY: it is the box below, whose catcher has done with it.
        drop(unsafe { Box::from_raw(exception) });
    }
    let exception = Box::into_raw(Box::new(Header { class, delete, private: [0; _] }));
    // SAFETY: see above.
    unsafe { _Unwind_RaiseException(exception) };
    delete(0, exception);
}

/// Shows `visit` each frame of this native stack down to the innermost call into C, and gives the address of that call's
/// landing. Gives 0 if there is none, or if a frame on the way has no tables.
pub fn walk_to_landing<F: FnMut(Context)>(visit: F) -> usize {
    extern "C" fn step<F: FnMut(Context)>(frame: Context, walk: *mut c_void) -> c_int {
        // SAFETY: `walk` is the pair below, the frame is the unwinder's own, and `call_with_landing` has pushed just the
        // address of its landing.
        unsafe {
            let (visit, found) = &mut *walk.cast::<(F, usize)>();
            if _Unwind_GetRegionStart(frame) != call_with_landing as *const () as usize {
                visit(frame);
                return GO_ON;
            }
            *found = *(_Unwind_GetCFA(frame) as *const usize);
        }
        STOP
    }
    let mut walk = (visit, 0);
    // SAFETY: `step` takes just such a pair.
    unsafe { _Unwind_Backtrace(step::<F>, (&raw mut walk).cast()) };
    walk.1
}
