//! Calling a C function so that control can come back over its frames: by a jump, as `longjmp` would, or as an
//! exception.

use std::ffi::{c_int, c_void};

use crate::convention::landing::{CATCH_OFFSET, PRESERVED_WORDS};
pub use crate::convention::landing::{call_with_landing, jump};
use crate::unwinder::{self, _Unwind_Backtrace, _Unwind_GetCFA, _Unwind_GetRegionStart, Context, GO_ON, STOP};

/// The registers that a call preserves, starting with the stack pointer.
#[repr(C)]
pub struct Preserved([usize; PRESERVED_WORDS]);

impl Preserved {
    /// Where [`call_with_landing`] keeps the address of its landing.
    #[inline]
    pub fn stack_pointer(&self) -> usize {
        self.0[0]
    }
}

/// How control has come back from C, and what the value is.
#[repr(usize)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// The function's result.
    Returned,
    /// What was given to [`jump`].
    Jumped,
    /// The address of an exception.
    Unwound,
}

#[repr(C)]
pub struct Outcome {
    pub value: usize,
    pub way: Way,
}

/// The unwinder asks this what to do in the frame of [`call_with_landing`].
pub(crate) extern "C" fn personality(_: c_int, actions: c_int, _: u64, exception: usize, frame: Context) -> c_int {
    // SAFETY: that function goes on at this offset with an `Outcome` in its registers.
    unsafe {
        let address = unwinder::_Unwind_GetIP(frame) + CATCH_OFFSET;
        unwinder::catch_all(actions, frame, address, [exception, Way::Unwound as usize])
    }
}

/// Shows `visit` each frame of this native stack down to the innermost call into C, and gives the address of that call's
/// landing. Gives 0 if there is none, or if a frame on the way has no tables.
pub fn walk_to_landing<F: FnMut(Context)>(visit: F) -> usize {
    extern "C" fn step<F: FnMut(Context)>(frame: Context, walk: *mut c_void) -> c_int {
        // SAFETY: `walk` is the pair below, the frame is the unwinder's own, and `call_with_landing` has the address of
        // its landing on top of the stack.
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
