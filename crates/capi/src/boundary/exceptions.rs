//! C++ exceptions, and those of any other language that uses the system's unwinder.
//!
//! An exception that leaves a C function is caught at its landing, whatever its type. It crosses the VM as an error
//! does, and the API function that entered the VM throws the same object again. So only C frames and API functions are
//! ever unwound, and optimized code needs no tables.
//!
//! The library for C++ has a [`Runtime`]. There `pcall` catches exceptions, and Lua's own errors and yields reach their
//! landing as exceptions, which runs the destructors on the way. LuaJIT's interface does the same with no runtime: its
//! errors are exceptions of no C++ type, which only `catch (...)` takes.

use super::landing::Landing;
use super::{PROMISED_SLOTS, State};
use gibbous_abi::unwinder::{self, CANCELLATION_CLASS};
use gibbous_sys::libraries::global_symbol;
use gibbous_vm::call::Exception;
use gibbous_vm::call::builtin::HIDDEN;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Throw, Vm};
use std::ffi::c_void;

/// The class of an error that unwinds with no runtime.
const OWN_CLASS: u64 = u64::from_be_bytes(*b"GIBBOUS\0");

/// What `cxx.c` in the `liblua` crate provides.
#[repr(C)]
pub struct Runtime {
    throw: unsafe extern "C-unwind" fn() -> !,
    discard: unsafe extern "C" fn(usize),
}

/// None in a library that is linked without `cxx.c`.
fn runtime() -> Option<&'static Runtime> {
    let table = gibbous_abi::weak_symbol!("liblua_cxx_runtime") as *const Runtime;
    // SAFETY: the table is a constant.
    unsafe { table.as_ref() }
}

/// Turns an exception that has reached a landing into an error. `thrown` is what [`throw_in_cxx`] sent there, if
/// anything. As on PUC Lua, the error's value is whatever is now on top of the stack. LuaJIT has words for that.
pub(super) fn catch(vm: &mut Vm, address: usize, thrown: Option<Throw>) -> Throw {
    let mut thread = vm.current;
    let discard = runtime().map_or(unwinder::_Unwind_DeleteException as _, |runtime| runtime.discard);
    // SAFETY: the unwinder has brought this exception.
    let class = unsafe { unwinder::class_of(address) };
    let errors_unwind = vm.options.dialect.runtime.errors_unwind;
    // A handler may have caught the error that was sent here, and thrown something else.
    let thrown = thrown.filter(|_| !errors_unwind || class == OWN_CLASS);
    let has_value = thread.top > thread.base && (thrown.is_some() || !errors_unwind);
    let exception = Exception { address, has_value, discard };
    if thrown == Some(Throw::Yield) {
        return Throw::Yield;
    }
    let value = match exception.has_value {
        true => thread.pop(),
        false => vm.new_string(b"C++ exception").map_or(Value::NIL, Value::from),
    };
    vm.raise(value);
    if let Some(throw) = thrown {
        return throw;
    }
    vm.foreign.exception = Some(exception);
    if (runtime().is_some() || errors_unwind) && class != CANCELLATION_CLASS { Throw::Exception } else { Throw::Abort }
}

/// Sends an error or a yield to `landing` as an exception. Returns if this library's errors do not unwind, or if there
/// is no memory for that, or if a frame on the way has no tables.
pub(super) fn throw_in_cxx(state: State, landing: &mut Landing, throw: Throw) {
    let vm = state.vm();
    if runtime().is_none() && !vm.options.dialect.runtime.errors_unwind {
        return;
    }
    vm.take_over(landing.thread);
    if throw != Throw::Yield && show_error(vm, landing, throw).is_err() {
        return;
    }
    landing.thrown = Some(throw);
    // SAFETY: above the landing are C and C++ frames, and API functions that may be unwound.
    unsafe {
        match runtime() {
            Some(runtime) => (runtime.throw)(),
            None => unwinder::throw(OWN_CLASS, ()),
        }
    }
    if throw != Throw::Yield {
        let error = vm.current.pop();
        vm.raise(error);
    }
}

/// Pushes the error, where handlers look for it and where it is safe from the calls that destructors make.
fn show_error(vm: &mut Vm, landing: &Landing, throw: Throw) -> Result<()> {
    let mut thread = vm.current;
    if !vm.try_ensure_stack(thread, thread.frame_end() - thread.top + PROMISED_SLOTS + 3)? {
        return Err(throw);
    }
    if thread.position(thread.base) != landing.checkpoint.base {
        // The frames that failed are still there. Destructors get one of their own, with values that they may pop.
        vm.enter_aside(&HIDDEN)?;
        (0..PROMISED_SLOTS).for_each(|_| thread.push(Value::NIL));
    }
    thread.push(vm.take_error(throw));
    Ok(())
}

/// Sends an exception on its way, from an API function that owns nothing.
pub fn rethrow(exception: Exception) -> ! {
    let address = std::mem::ManuallyDrop::new(exception).address;
    // SAFETY: the exception has been caught by nothing else, and the two functions are those of the C++ runtime.
    unsafe {
        unwinder::_Unwind_Resume_or_Rethrow(address);
        // Nothing catches it. C++ has its own way to say what it was, and to end the process.
        let [begin_catch, terminate] = [c"__cxa_begin_catch", c"_ZSt9terminatev"].map(global_symbol);
        if !begin_catch.is_null() && !terminate.is_null() {
            std::mem::transmute::<*mut c_void, extern "C" fn(usize)>(begin_catch)(address);
            std::mem::transmute::<*mut c_void, extern "C" fn()>(terminate)();
        }
    }
    std::process::abort()
}
