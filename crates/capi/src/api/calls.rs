//! Calling functions, and raising and catching errors.

use crate::boundary::continuation::{self, Continuation, Record};
use crate::boundary::{State, status};
use gibbous_vm::Throw;
use std::ffi::c_int;

/// Whether a call with this continuation may yield.
#[inline(always)]
fn may_yield(state: State, continuation: usize) -> bool {
    continuation != 0 && state.thread().barriers == 0 && state.is_running() && !state.is_in_hook()
}

#[unsafe(no_mangle)]
pub extern "C" fn lua_callk(state: State, arguments: c_int, results: c_int, context: isize, function: usize) {
    let (arguments, wanted) = (arguments as usize, usize::try_from(results).ok());
    if function != 0 || !state.is_running() {
        return call_in_general(state, arguments, Continuation { function, context, wanted });
    }
    if let Err(throw) = state.vm().call(state.thread().top - arguments - 1, wanted) {
        state.raise(throw);
    }
}

#[inline(never)]
fn call_in_general(state: State, arguments: usize, next: Continuation) {
    if may_yield(state, next.function) {
        return state.run(|vm| continuation::call(vm, arguments, Record::Call(next)));
    }
    state.run(|vm| vm.call(vm.current.top - arguments - 1, next.wanted));
}

/// Where it may yield, an error too goes to the continuation, as in PUC Lua.
#[unsafe(no_mangle)]
extern "C" fn lua_pcallk(
    state: State,
    arguments: c_int,
    results: c_int,
    handler: c_int,
    context: isize,
    function: usize,
) -> c_int {
    let (mut thread, arguments, wanted) = (state.thread(), arguments as usize, usize::try_from(results).ok());
    let handler = (handler != 0).then(|| thread.position(state.stack_slot(handler)));
    if may_yield(state, function) {
        let record = Record::Protected(Continuation { function, context, wanted }, handler.unwrap_or(0));
        state.run(|vm| continuation::call(vm, arguments, record));
        return status::OK;
    }
    state.run(|vm| {
        let callee = thread.top - arguments - 1;
        let Err(throw) = vm.protect(thread.position(callee), handler, |vm| vm.call(callee, wanted)) else {
            return Ok(status::OK);
        };
        thread.push(vm.take_error(throw));
        // The host's allocator is full of what the dropped frames held, and not every allocation can collect for
        // itself.
        if throw == Throw::Memory {
            vm.collect_in_emergency();
        }
        Ok(status::of(throw))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn lua_error(state: State) -> ! {
    state.raise(state.vm().raise(state.get(-1)))
}
