//! The system's unwinder, whose interface the Itanium C++ ABI specifies for every language.

use std::ffi::{c_int, c_void};

/// A frame that the unwinder is visiting.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Context(*mut c_void);

/// Answers to the unwinder.
pub const GO_ON: c_int = 0;
pub const STOP: c_int = 4;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;

/// The action in which the unwinder only looks for a handler.
const SEARCH_PHASE: c_int = 1;

unsafe extern "C" {
    pub fn _Unwind_Backtrace(step: extern "C" fn(Context, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    pub fn _Unwind_DeleteException(exception: usize);
    pub fn _Unwind_GetCFA(context: Context) -> usize;
    pub fn _Unwind_GetIP(context: Context) -> usize;
    pub fn _Unwind_GetLanguageSpecificData(context: Context) -> usize;
    pub fn _Unwind_GetRegionStart(context: Context) -> usize;
    fn _Unwind_SetGR(context: Context, register: c_int, value: usize);
    fn _Unwind_SetIP(context: Context, address: usize);
}

unsafe extern "C-unwind" {
    /// Returns only if nothing would catch the exception.
    pub fn _Unwind_Resume_or_Rethrow(exception: usize) -> c_int;
    fn _Unwind_RaiseException(exception: *mut Header) -> c_int;
}

/// The class of the exception that ends a cancelled thread, which nothing may keep from going on.
pub const CANCELLATION_CLASS: u64 = 0;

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

#[repr(C)]
struct Parcel<T>(Header, T);

/// Throws an exception of no C++ type, and gives the contents back if nothing would catch it. A handler that ends the
/// exception drops them.
///
/// # Safety
/// The frames as far as its catcher may be unwound.
pub unsafe fn throw<T>(class: u64, contents: T) -> T {
    extern "C" fn delete<T>(_: c_int, exception: *mut Header) {
        // SAFETY: it is the parcel below, whose catcher has done with it.
        drop(unsafe { unpack::<T>(exception as usize) });
    }
    let parcel = Box::into_raw(Box::new(Parcel(Header { class, delete: delete::<T>, private: [0; _] }, contents)));
    // SAFETY: see above.
    unsafe {
        _Unwind_RaiseException(parcel.cast());
        unpack(parcel as usize)
    }
}

/// # Safety
/// [`throw`] made the exception with this type, and it lasts as long as the reference is used.
pub unsafe fn contents<'a, T>(exception: usize) -> &'a T {
    // SAFETY: see above.
    unsafe { &(*(exception as *const Parcel<T>)).1 }
}

/// Ends an exception, and gives its contents.
///
/// # Safety
/// [`throw`] made the exception with this type, and it is not used again.
pub unsafe fn unpack<T>(exception: usize) -> T {
    // SAFETY: see above.
    unsafe { Box::from_raw(exception as *mut Parcel<T>).1 }
}

/// The answer of a frame that catches everything. It goes on at `address`, with `words` in the two registers in which
/// a function returns such a pair.
///
/// # Safety
/// The unwinder is asking about that frame, whose code expects this.
pub(crate) unsafe fn catch_all(actions: c_int, frame: Context, address: usize, words: [usize; 2]) -> c_int {
    if actions & SEARCH_PHASE != 0 {
        return HANDLER_FOUND;
    }
    // SAFETY: see above.
    unsafe {
        (0..).zip(words).for_each(|(register, word)| _Unwind_SetGR(frame, register, word));
        _Unwind_SetIP(frame, address);
    }
    INSTALL_CONTEXT
}

/// The personality of a frame that catches everything, and whose data is the address at which it then goes on. It
/// finds the exception there as a function's result.
///
/// # Safety
/// Only the unwinder may call it.
#[doc(hidden)]
pub unsafe extern "C" fn catch_at_label(_: c_int, actions: c_int, _: u64, exception: usize, frame: Context) -> c_int {
    // SAFETY: see above.
    unsafe { catch_all(actions, frame, _Unwind_GetLanguageSpecificData(frame), [exception, 0]) }
}
