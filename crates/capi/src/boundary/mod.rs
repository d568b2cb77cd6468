//! Crossing between C and the VM.
//!
//! Every call into C goes through [`cross`], which leaves a [`landing`] on the native stack. An error or a yield in an
//! API function goes to the innermost landing, over C frames only, and is an ordinary `Err` from there on. So are
//! [`exceptions`]: nothing ever jumps or unwinds through the VM's own frames.

pub mod census;
pub mod continuation;
mod environments;
mod exceptions;
mod from_ffi;
mod indices;
mod landing;
mod leaving;
mod panic;
mod state;
mod text;
pub mod thunks;

pub use exceptions::rethrow;
pub use from_ffi::as_callback;
pub use landing::cross;
pub use state::State;
pub use text::Text;

use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::call::direct::Framed;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Thread;
use gibbous_vm::optimized::call_from_optimized;
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::{Tag, Value};
use gibbous_vm::{Result, Throw, Vm};
use std::ffi::c_int;

/// The status codes of the API.
pub mod status {
    use super::{Throw, Vm, c_int};

    /// What PUC Lua gives for an exception that is not its own.
    pub const EXCEPTION: c_int = -1;
    pub const OK: c_int = 0;
    pub const YIELD: c_int = 1;
    pub const RUNTIME: c_int = 2;
    pub const SYNTAX: c_int = 3;
    pub const MEMORY: c_int = 4;
    pub const HANDLER: c_int = 5;
    pub const FILE: c_int = 6;

    pub fn of(vm: &Vm, throw: Throw) -> c_int {
        match throw {
            Throw::Memory => MEMORY,
            Throw::Handler => HANDLER,
            Throw::Exception if !vm.options.dialect.runtime.errors_unwind => EXCEPTION,
            Throw::Yield => YIELD,
            Throw::Error | Throw::Exception | Throw::Abort | Throw::Transfer => RUNTIME,
        }
    }
}

/// What a C function of the first generation returns in order to yield all its values.
pub const YIELDING: c_int = -1;

/// The free slots that C code may count on: `LUA_MINSTACK`. Pushes check anyway, but within these they cannot fail.
pub const PROMISED_SLOTS: usize = 20;

#[inline(always)]
pub fn promise_slots(vm: &mut Vm) -> Result<()> {
    if vm.current.top + PROMISED_SLOTS <= vm.current.stack_end { Ok(()) } else { grow_frame(vm) }
}

#[cold]
fn grow_frame(vm: &mut Vm) -> Result<()> {
    vm.retrying(|vm| vm.ensure_stack(PROMISED_SLOTS))
}

type Caller = fn(&mut Vm, CFunction) -> Result<usize>;

/// Has the state call its C functions through `caller`, or else directly.
pub fn set_caller(vm: &mut Vm, caller: Option<Caller>) {
    vm.foreign.call_c_function = Some(caller.unwrap_or(call_function));
    let is_plain = caller.is_none() && !vm.options.stress.deopt;
    vm.optimized.native_entry = Framed(if is_plain { enter_native } else { call_from_optimized });
}

/// Takes the place of [`call_from_optimized`], so that a C function is reached with no further dispatch.
extern "C" fn enter_native(vm: &mut Vm, base: SlotPtr, count: usize, what: usize, spill: usize) -> isize {
    let tag = match what {
        _ if what == Tag::NativeClosure as usize => Tag::NativeClosure,
        _ if what == Tag::CFunction as usize => Tag::CFunction,
        _ => return call_from_optimized(vm, base, count, what, spill),
    };
    match (Value { payload: (base - 1).payload, tag }).without_upvalues() {
        Value { tag: Tag::CFunction, payload } => enter_function(vm, base, count, tag, spill, payload as usize),
        _ => call_from_optimized(vm, base, count, what, spill),
    }
}

/// Whatever can be read before the frame is written is read then, as some processors make a load wait for the addresses of
/// all earlier stores.
#[inline(always)]
fn enter_function(vm: &mut Vm, base: SlotPtr, count: usize, tag: Tag, spill: usize, function: usize) -> isize {
    let (thread, mut checkpoint) = (vm.current, vm.checkpoint());
    checkpoint.base = thread.position(base);
    let has_room = base + count + PROMISED_SLOTS <= thread.stack_end;
    vm.call_in_frame(tag, base, count, spill, |vm, _| {
        if !has_room {
            grow_frame(vm)?;
        }
        let count = landing::cross_from(vm, thread, checkpoint, function, [State::of(thread).address(), 0, 0, 0])?;
        check_results(vm, thread, count)
    })
}

/// Runs a C function in the frame on top, and returns how many results it has left there.
pub fn call_function(vm: &mut Vm, function: CFunction) -> Result<usize> {
    run_in_frame(vm, function as usize, 0, 0)
}

/// Runs a `lua_CFunction`, or a function like it with two further arguments, such as a `lua_KFunction`.
#[inline(always)]
pub fn run_in_frame(vm: &mut Vm, function: usize, second: usize, third: isize) -> Result<usize> {
    let thread = vm.current;
    promise_slots(vm)?;
    let count = cross(vm, function, [State::of(thread).address(), second, third as usize, 0])?;
    check_results(vm, thread, count)
}

/// Takes the word that a C function of the running thread has returned, and gives the number of its results.
#[inline(always)]
fn check_results(vm: &mut Vm, thread: Gc<Thread>, word: usize) -> Result<usize> {
    let count = word as u32 as usize;
    if thread.base + count > thread.top || thread.stack + thread.last_to_close as usize >= thread.base {
        return return_carefully(vm, count);
    }
    Ok(count)
}

#[cold]
fn return_carefully(vm: &mut Vm, count: usize) -> Result<usize> {
    let mut thread = vm.current;
    if count as c_int == YIELDING && State::of(thread).abi().is_first_generation {
        return Err(vm.start_yield(thread.top - thread.base));
    }
    let present = thread.top - thread.base.min(thread.top);
    if count > present + PROMISED_SLOTS {
        return Err(vm.runtime_error("a C function returned more results than it has values"));
    }
    // PUC Lua lets a function return a few values that it has not pushed, and modules do so by mistake.
    for _ in present..count {
        vm.ensure_stack(1)?;
        thread.base.open_gap(thread.top);
        thread.base.set_nil();
        thread.top = thread.top + 1;
    }
    continuation::close_before_return(vm, count)
}

pub fn as_c_function(function: extern "C-unwind" fn(State) -> c_int) -> CFunction {
    // SAFETY: a `State` is passed as a pointer is, and a C function is only ever called with one.
    unsafe { std::mem::transmute::<extern "C-unwind" fn(State) -> c_int, CFunction>(function) }
}

/// The safepoint of an API function. It does not raise the error of a stopped state, as the host may be outside any
/// protected call. The state stays stopped, and Lua code notices at its next poll.
#[inline(always)]
pub fn safepoint(vm: &mut Vm) -> Result<()> {
    vm.safepoint().or_else(|throw| if is_stop(vm, throw) { Ok(()) } else { Err(throw) })
}

/// Whether a failure is that of a time limit or an interrupt.
pub fn is_stop(vm: &Vm, throw: Throw) -> bool {
    throw == Throw::Abort && !must_pass(vm, throw)
}

/// Whether no protected call may catch a failure: it is an exception, or the end of a coroutine that closes itself.
pub fn must_pass(vm: &Vm, throw: Throw) -> bool {
    throw == Throw::Abort && (vm.foreign.exception.is_some() || vm.is_closing_itself())
}
