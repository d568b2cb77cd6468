//! How control passes into C, and back into Lua. The assembly for that is in the `abi` crate.
//!
//! # What a caller of C must do
//!
//! Round every call, it copies the `errno` of `vm.foreign.ffi` to the thread's and back, so that
//! nothing the VM does in between can disturb it. While [`Ffi::needs_frames`](crate::Ffi::needs_frames) is false
//! and the state has no host in C, that is all. Otherwise C may call back or throw, and:
//!
//! 1. The running thread's top frame must be a native one whose function is the `__call` of C data, as if that builtin
//!    were running: its slot and link are written, and the thread's `base`, `top` and `spill` are stored. Whatever C
//!    data the arguments point into must be reachable from the frames.
//! 2. `landing` must be the address of a word on the native stack, above anything pushed for the call, that holds the
//!    address at which to go on after an error. Optimized code gives the word through which it departs.
//! 3. The call must go through the [`relay`].
//!
//! Nothing need be undone afterwards. A callback sets `was_called_back`, which callers clear first: if it is still
//! false, the stack has not moved, nothing was collected or invalidated, and no Lua object has changed.
//!
//! An error in a callback, or an exception, ends at the landing. It arrives as optimized code departs, with
//! [`Departure::Pending`]. The `Throw` is the departure's data, and is also left pending for the driver.

use super::callback::Callback;
use super::relay;
use gibbous_abi::{Plan, Registers};
use gibbous_sys::errno;
use gibbous_vm::heap::Gc;
use gibbous_vm::optimized::Departure;
use gibbous_vm::{Result, Throw, Vm};

/// Calls `function` from a builtin, with `registers` and the words of `stack`, and leaves its result in `registers`.
#[inline]
pub fn call(vm: &mut Vm, function: usize, plan: &Plan, registers: &mut Registers, stack: &[u64]) -> Result<()> {
    errno::set(vm.foreign.ffi.errno);
    // C code that the FFI called may have come here through the C API, and may yet call back.
    let outer_landing = vm.foreign.ffi.landing;
    let (landing, state) = (&raw mut vm.foreign.ffi.landing, std::ptr::from_mut(vm).cast());
    // SAFETY: the script vouches for the function and its signature.
    let outcome = unsafe { gibbous_abi::call_c(function, plan, registers, stack, landing, relay, state) };
    vm.foreign.ffi.landing = outer_landing;
    // SAFETY: `jump` gave a `Throw` as the data.
    outcome.map_err(|throw| unsafe { std::mem::transmute::<usize, Throw>(throw) })?;
    vm.foreign.ffi.errno = errno::get();
    Ok(())
}

/// Makes the innermost call into C fail.
///
/// # Safety
/// There may be only C frames above it, and Rust ones that own nothing.
pub unsafe fn jump(vm: &mut Vm, throw: Throw) -> ! {
    const _: () = assert!(Departure::Pending as usize != 0);
    vm.leave_error_pending(throw);
    let landing = vm.foreign.ffi.landing;
    // SAFETY: the caller has checked that the landing is that of a call in progress.
    unsafe {
        gibbous_abi::abandon_c_call(landing, std::ptr::from_mut(vm).cast(), Departure::Pending as usize, throw as usize)
    }
}

gibbous_abi::scalar_callback_entry! {
    /// Where the thunk of a callback with a scalar entry leads.
    pub scalar_callback_entry => std::mem::offset_of!(Callback, scalar_entry)
}

gibbous_abi::callback_entry! {
    /// Where the thunk of any other callback leads.
    pub callback_entry => super::reentry::enter
}

const _: unsafe extern "C-unwind" fn(Gc<Callback>, &mut Registers, *mut u8) = super::reentry::enter;
