//! Errors outside any protected call, which go to the panic function. That may jump or throw, and the host then goes on
//! using the state.

use super::{State, is_stop};
use gibbous_abi::landing::walk_to_landing;
use gibbous_abi::unwinder::{_Unwind_GetLanguageSpecificData, _Unwind_GetRegionStart};
use gibbous_sys::libraries::{global_symbol, module_base};
use gibbous_vm::Throw;
use gibbous_vm::call::builtin::{CFunction, HIDDEN};
use gibbous_vm::object::Status;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

#[derive(Default)]
struct Panic {
    function: Cell<Option<CFunction>>,
    /// The function has been called on top of frames that are yet to be dropped.
    is_unfinished: Cell<bool>,
}

/// Whether the C code in progress has destructors or handlers, for which the unwinder has tables.
fn has_cleanups() -> bool {
    let own = module_base(has_cleanups as *const () as usize);
    let (mut in_ours, mut in_others, mut is_linked_in) = (false, false, false);
    walk_to_landing(|frame| {
        // SAFETY: the frame is the unwinder's own.
        let (address, table) = unsafe { (_Unwind_GetRegionStart(frame), _Unwind_GetLanguageSpecificData(frame)) };
        is_linked_in = module_base(address) == own;
        *if is_linked_in { &mut in_ours } else { &mut in_others } |= table != 0;
    });
    // With the static library, the host's frames cannot be told from ours, so it is enough that it uses C++.
    let uses_cxx = || !global_symbol(c"__cxa_throw").is_null();
    in_others || is_linked_in && in_ours && uses_cxx()
}

impl State {
    /// Returns the previous function.
    pub fn set_panic_function(self, function: Option<CFunction>) -> Option<CFunction> {
        self.call().extension::<Panic>().function.replace(function)
    }

    /// For an error that has reached the host. The thread is emptied first.
    pub(super) fn panic(self, throw: Throw) -> ! {
        let (vm, mut thread) = (self.vm(), self.thread());
        thread.status = Status::Failed(throw);
        thread.top = thread.frame_end().min(thread.stack + (thread.stack_size as usize - 1));
        thread.push(vm.take_error(throw));
        self.call().extension::<Panic>().is_unfinished.set(false);
        self.call_panic_function(self.close().err().unwrap_or(throw))
    }

    /// For an error in a C++ function that nothing will catch. The panic function is called from here, so that its
    /// exception runs that function's destructors and handlers. The VM is still using the frames of the calls in
    /// progress, so the panic function gets a new one that only looks like an emptied thread.
    pub(super) fn panic_if_unprotected(self, throw: Throw) {
        let vm = self.vm();
        let is_error = throw != Throw::Yield && !is_stop(vm, throw);
        if is_error && self.is_running() && vm.is_unprotected() && has_cleanups() && self.enter_empty_frame() {
            self.call().extension::<Panic>().is_unfinished.set(true);
            self.call_panic_function(throw);
        }
    }

    fn enter_empty_frame(self) -> bool {
        let (vm, thread) = (self.vm(), self.thread());
        vm.try_ensure_stack(thread, thread.frame_end() - thread.top + 3) == Ok(true) && vm.enter_aside(&HIDDEN).is_ok()
    }

    /// Empties the thread if the exception that is about to reach the host comes of such a call.
    pub(super) fn finish_panic(self) {
        let is_unfinished = &self.call().extension::<Panic>().is_unfinished;
        if is_unfinished.get() && self.is_called_by_host() {
            is_unfinished.set(false);
            let mut thread = self.thread();
            if !self.vm().has_to_close(thread.base) {
                thread.top = thread.base;
            }
        }
    }

    fn call_panic_function(self, throw: Throw) -> ! {
        self.note_store();
        self.thread().push(self.vm().take_error(throw));
        if let Some(function) = self.call().extension::<Panic>().function.get() {
            type MayThrow = extern "C-unwind" fn(*mut c_void) -> c_int;
            // SAFETY: C code gave this as a `lua_CFunction`.
            let function = unsafe { std::mem::transmute::<CFunction, MayThrow>(function) };
            function(self.address() as *mut _);
        }
        if self.abi().is_first_generation {
            std::process::exit(1);
        }
        std::process::abort()
    }
}
