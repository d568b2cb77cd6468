//! Calling a C function so that control can come back over its frames: by a jump, as `longjmp` would, or as an
//! exception.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};

use crate::unwinder::{self, _Unwind_Backtrace, _Unwind_GetCFA, _Unwind_GetRegionStart, Context, GO_ON, STOP};

/// The registers that a call preserves: `rbx`, `rbp`, `r12` to `r15`, and last `rsp`.
#[repr(C)]
pub struct Preserved([usize; 7]);

impl Preserved {
    /// Where [`call_with_landing`] keeps the address of its landing.
    #[inline]
    pub fn stack_pointer(&self) -> usize {
        self.0[6]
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

/// How far past its return address [`call_with_landing`] goes on after an exception: the length of the `xor`.
const CATCH_OFFSET: usize = 2;

/// Calls `function(a, b, c, d)`, having saved the registers in `landing`. Every exception stops in this frame.
///
/// # Safety
/// The function takes up to four word-sized arguments, and `landing` stays where it is until the call is over.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_landing(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    function: usize,
    landing: *mut Preserved,
) -> Outcome {
    naked_asm!(
        ".cfi_startproc",
        // 0x1b says that the address is four bytes, relative to its own place.
        ".cfi_personality 0x1b, {personality}",
        "push r9",
        ".cfi_def_cfa_offset 16",
        "mov [r9], rbx",
        "mov [r9 + 8], rbp",
        "mov [r9 + 16], r12",
        "mov [r9 + 24], r13",
        "mov [r9 + 32], r14",
        "mov [r9 + 40], r15",
        "mov [r9 + 48], rsp",
        "call r8",
        "xor edx, edx",
        "pop rcx",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        personality = sym personality,
    )
}

/// Makes the call that filled `landing` return `value`.
///
/// # Safety
/// That call is in progress on this native stack, and the frames above it own nothing.
#[unsafe(naked)]
pub unsafe extern "C" fn jump(landing: *const Preserved, value: usize) -> ! {
    naked_asm!(
        "mov rbx, [rdi]",
        "mov rbp, [rdi + 8]",
        "mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]",
        "mov r14, [rdi + 32]",
        "mov r15, [rdi + 40]",
        "mov rsp, [rdi + 48]",
        "mov rax, rsi",
        "mov edx, {jumped}",
        "pop rcx",
        "ret",
        jumped = const Way::Jumped as u32,
    )
}

/// The unwinder asks this what to do in the frame of [`call_with_landing`].
extern "C" fn personality(_: c_int, actions: c_int, _: u64, exception: usize, frame: Context) -> c_int {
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
