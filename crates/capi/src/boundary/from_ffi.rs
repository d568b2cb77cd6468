//! API functions whose caller was itself called through the FFI, as `ffi.C.some_host_function()` is.
//!
//! To the FFI that is a callback, and the same is due (see `native/boundary.rs` in that crate). Whoever made the call
//! must learn that Lua objects may have changed, and an error has to end that call.

use gibbous_vm::call::Checkpoint;
use gibbous_vm::{Throw, Vm};

/// Runs what may allocate, collect or call. It is cheaper to do this always than to find out who the caller is.
#[inline(always)]
pub fn as_callback<T>(vm: &mut Vm, action: impl FnOnce(&mut Vm) -> T) -> T {
    let landing = vm.foreign.ffi.landing;
    let result = action(vm);
    (vm.foreign.ffi.landing, vm.foreign.ffi.was_called_back) = (landing, true);
    result
}

/// Returns only if the running thread's frame at the checkpoint is not a call through the FFI.
#[cold]
pub fn fail_call(vm: &mut Vm, checkpoint: Checkpoint, throw: Throw) {
    if gibbous_ffi::native::is_call_of_c(vm.current.stack + (checkpoint.base - 1)) {
        // SAFETY: above that call are C frames, and API functions that own nothing.
        unsafe { gibbous_ffi::native::fail(vm, checkpoint, throw) }
    }
}
