//! Exceptions in calls through the FFI.
//!
//! Every call that has a frame goes through [`relay`], which catches all exceptions and abandons the call with an error.
//! So no frame of the VM is unwound, and optimized code needs no tables.
//!
//! In a dialect whose errors unwind, an error in a callback travels to that relay as an exception too. The C++ code in
//! between runs its destructors, which may call back in their turn, and a `catch (...)` may end the error there.

use super::boundary::jump;
use crate::Ffi;
use crate::context::Context;
use gibbous_abi::unwinder;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::HIDDEN;
use gibbous_vm::call::{Aside, Checkpoint, Exception};
use gibbous_vm::object::Thread;
use gibbous_vm::value::Value;
use gibbous_vm::{Throw, Vm};
use std::mem::{ManuallyDrop, offset_of};

const CLASS: u64 = u64::from_be_bytes(*b"GIBBFFI\0");
/// How many values a destructor may pop, or push, through the C API.
const SPARE_VALUES: usize = 20;

gibbous_abi::catching_relay! {
    /// # Safety
    /// Only a caller that has made the frame and set the landing may call it, and only with the relay's registers.
    pub relay => catch, offset_of!(Vm, current), offset_of!(Thread, spill)
}

/// Notes that the state has a module in C++, which may give its functions to the FFI as pointers.
pub fn expect_exceptions(vm: &mut Vm) {
    vm.foreign.ffi.may_use_c_api = true;
    if Ffi::of(vm).is_some() {
        Context::new(Call::new(vm)).require_frames();
    }
}

/// An error that is unwinding C frames. The Lua frames that failed are still there, for a message handler to see. Above
/// them are a hidden frame that holds the error's value, and one like the FFI's own for the callbacks of destructors.
struct Flight {
    vm: *mut Vm,
    throw: Throw,
    /// The frame in which the FFI called C.
    checkpoint: Checkpoint,
    aside: Aside,
    /// The position of the error's value.
    value: usize,
}

impl Flight {
    /// None if the stack has no room.
    fn start(vm: &mut Vm, checkpoint: Checkpoint, throw: Throw) -> Option<Flight> {
        let mut thread = vm.current;
        if vm.try_ensure_stack(thread, thread.frame_end() - thread.top + 2 * SPARE_VALUES + 5) != Ok(true) {
            return None;
        }
        let aside = vm.enter_aside(&HIDDEN).ok()?;
        let (value, error) = (thread.position(thread.top), vm.take_error(throw));
        thread.push(error);
        vm.enter_aside(&crate::meta::CALL).ok()?;
        (0..SPARE_VALUES).for_each(|_| thread.push(error));
        Some(Flight { vm, throw, checkpoint, aside, value })
    }

    /// Makes it an ordinary error again.
    fn land(self, vm: &mut Vm) -> Throw {
        let flight = ManuallyDrop::new(self);
        vm.raise((vm.current.stack + flight.value).get());
        vm.leave_aside(flight.aside);
        flight.throw
    }
}

/// A C++ handler has ended the error, and the call into C goes on.
impl Drop for Flight {
    fn drop(&mut self) {
        // SAFETY: the handler is in a call that this state has made.
        let vm = unsafe { &mut *self.vm };
        vm.restore(self.checkpoint, vm.level_above(self.checkpoint), Ok(())).ok();
    }
}

unsafe extern "C" fn catch(vm: &mut Vm, address: usize) -> ! {
    // SAFETY: the unwinder has brought this exception, and only `fail` throws one of our class. The C frames are gone.
    unsafe {
        let class = unwinder::class_of(address);
        if class == CLASS && unwinder::contents::<Flight>(address).vm == vm {
            let throw = unwinder::unpack::<Flight>(address).land(vm);
            jump(vm, throw);
        }
        let message = vm.new_string(b"C++ exception").map_or(Value::NIL, Value::from);
        vm.raise(message);
        vm.foreign.exception =
            Some(Exception { address, has_value: false, discard: unwinder::_Unwind_DeleteException });
        jump(vm, if class == unwinder::CANCELLATION_CLASS { Throw::Abort } else { Throw::Exception })
    }
}

/// Makes the innermost call into C fail, whose frame is at the checkpoint. The C frames are unwound if the dialect's
/// errors do that and all of them have tables, and otherwise jumped over.
///
/// # Safety
/// There may be only C frames above that call, and Rust ones that own nothing and may be unwound.
#[cold]
#[inline(never)]
pub unsafe fn fail(vm: &mut Vm, checkpoint: Checkpoint, throw: Throw) -> ! {
    // SAFETY: see above.
    unsafe {
        if vm.options.dialect.runtime.errors_unwind && throw != Throw::Yield {
            if vm.foreign.exception.is_some() && matches!(throw, Throw::Exception | Throw::Abort) {
                throw_again(vm, checkpoint, throw);
            } else if let Some(flight) = Flight::start(vm, checkpoint, throw) {
                unwinder::throw(CLASS, flight).land(vm);
            }
        }
        jump(vm, throw)
    }
}

/// Sends on an exception that has crossed a callback, so that a handler for its type can take it.
unsafe fn throw_again(vm: &mut Vm, checkpoint: Checkpoint, throw: Throw) {
    vm.restore(checkpoint, vm.level_above(checkpoint), Err(throw)).ok();
    let Some(exception) = vm.foreign.exception.take().map(ManuallyDrop::new) else { return };
    // SAFETY: nothing else has caught it, and the caller vouches for the frames.
    unsafe { unwinder::_Unwind_Resume_or_Rethrow(exception.address) };
    vm.foreign.exception = Some(ManuallyDrop::into_inner(exception));
}
