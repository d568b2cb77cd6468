//! Calling functions, and raising and catching errors.

use crate::boundary::continuation::{self, Continuation, Record};
use crate::boundary::{State, as_callback, must_pass, status};
use gibbous_vm::value::{Tag, Value};
use gibbous_vm::{Result, Throw, Vm};
use std::ffi::c_int;
use std::time::Duration;

/// How long a C function may run when the host of a stopped state calls it outside any protected call.
const GRACE: Duration = Duration::from_millis(100);

/// Whether a call with this continuation may yield.
#[inline(always)]
fn may_yield(state: State, continuation: usize) -> bool {
    continuation != 0 && state.thread().barriers == 0 && state.claim() && !state.is_in_hook()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_callk(state: State, arguments: c_int, results: c_int, context: isize, function: usize) {
    let (vm, arguments, wanted) = (state.vm(), arguments as usize, usize::try_from(results).ok());
    if function != 0 || !state.is_running() || vm.is_stopping() {
        return call_in_general(state, arguments, Continuation { function, context, wanted });
    }
    let checkpoint = vm.checkpoint();
    if let Err(throw) = as_callback(vm, |vm| vm.call(state.thread().top - arguments - 1, wanted)) {
        state.tidy(checkpoint, throw, false);
        state.raise_unless_stopped(throw);
        give_nothing(state, wanted);
    }
}

#[inline(never)]
fn call_in_general(state: State, arguments: usize, next: Continuation) {
    let call = |vm: &mut Vm| vm.call(vm.current.top - arguments - 1, next.wanted);
    // A host that tidies up after a time limit still needs the likes of `luaL_openlibs` and `debug.traceback`.
    let is_native =
        || matches!(state.get(-1 - arguments as c_int).tag, Tag::Builtin | Tag::CFunction | Tag::NativeClosure);
    let outcome = if state.vm().is_stopping() && is_native() && state.is_called_by_host() {
        state.run_script(|vm| vm.despite_stop(GRACE, call))
    } else if may_yield(state, next.function) {
        state.run_script(|vm| continuation::call(vm, arguments, Record::Call(next)))
    } else {
        state.run_script(call)
    };
    if outcome.is_none() {
        give_nothing(state, next.wanted);
    }
}

/// Pushes the results of a call that was stopped.
#[cold]
fn give_nothing(state: State, wanted: Option<usize>) {
    (0..wanted.unwrap_or(0)).for_each(|_| _ = state.push(Value::NIL));
}

/// Where it may yield, an error too goes to the continuation, as in PUC Lua.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pcallk(
    state: State,
    arguments: c_int,
    results: c_int,
    handler: c_int,
    context: isize,
    function: usize,
) -> c_int {
    let (thread, arguments, wanted) = (state.thread(), arguments as usize, usize::try_from(results).ok());
    let handler = (handler != 0).then(|| thread.position(state.stack_slot(handler)));
    if may_yield(state, function) {
        let record = Record::Protected(Continuation { function, context, wanted }, handler.unwrap_or(0));
        state.run(|vm| {
            continuation::call(vm, arguments, record).inspect_err(|&throw| {
                // This call has caught it, though the continuation has yet to hear of that.
                vm.foreign.exception.take_if(|_| throw == Throw::Exception);
            })
        });
        return status::OK;
    }
    let callee = thread.top - arguments - 1;
    call_protected(state, thread.position(callee), handler, |vm| vm.call(callee, wanted))
}

/// Gives the status of `action`. An error takes the place of the values from position `level` up.
#[inline(always)]
pub fn call_protected(
    state: State,
    level: usize,
    handler: Option<usize>,
    action: impl FnOnce(&mut Vm) -> Result<()>,
) -> c_int {
    let mut thread = state.thread();
    state.run(|vm| {
        let Err(throw) = vm.protect(level, handler, action) else { return Ok(status::OK) };
        if must_pass(vm, throw) {
            return Err(throw);
        }
        thread.push(vm.take_error(throw));
        // The host's allocator is full of what the dropped frames held, and not every allocation can collect for
        // itself.
        if throw == Throw::Memory {
            vm.collect_in_emergency();
        }
        Ok(status::of(vm, throw))
    })
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_error(state: State) -> ! {
    let (vm, throw) = (state.vm(), state.vm().raise(state.get(-1)));
    if state.is_running() {
        state.tidy(vm.checkpoint(), throw, false);
    }
    state.raise(throw)
}
