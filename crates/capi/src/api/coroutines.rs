//! Resuming, yielding and closing threads.

use super::push::push_bytes;
use super::stack::lua_gettop;
use super::{Out, give};
use crate::boundary::{State, must_pass, rethrow, status};
use gibbous_vm::Throw;
use gibbous_vm::call::builtin::HIDDEN;
use gibbous_vm::call::{Resumed, Resumption};
use gibbous_vm::object::Status;
use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_resume(state: State, from: Option<State>, arguments: c_int, results: Out<c_int>) -> c_int {
    let (vm, mut thread, arguments) = (state.vm(), state.thread(), arguments as usize);
    // Even the main thread may be resumed, and can then yield.
    let barriers = std::mem::take(&mut thread.barriers);
    let outcome = vm.resume_from(from.map(State::thread), thread, arguments);
    thread.barriers = barriers;
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(refusal) => {
            state.pop(arguments);
            push_bytes(state, refusal.as_bytes());
            give(results, 1);
            return status::RUNTIME;
        }
    };
    let (status, count) = match outcome {
        Ok(Resumed::Yielded(count)) => (status::YIELD, count as c_int),
        Ok(Resumed::Returned(_)) => (status::OK, lua_gettop(state)),
        Err(throw) => {
            show_error(state, throw);
            if let Some(exception) = vm.foreign.exception.take() {
                rethrow(exception);
            }
            (status::of(throw), lua_gettop(state))
        }
    };
    give(results, count);
    status
}

/// Leaves a failed thread with two copies of its error: one for the resumer to take, and one for closing the thread.
/// They go in a frame of their own if the failed one is a Lua function's, which C code must not write in.
fn show_error(state: State, throw: Throw) {
    let (vm, mut thread) = (state.vm(), state.thread());
    let error = vm.take_error(throw);
    let is_lua = thread.top_function().as_closure().is_some();
    vm.on_thread(thread, |vm| {
        if is_lua && vm.enter_aside(&HIDDEN).is_ok() {
            thread.push(error);
        }
        if vm.try_ensure_stack(thread, 1) == Ok(true) {
            thread.push(error);
        }
    });
}

/// Returns only in a hook.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_yieldk(state: State, count: c_int, context: isize, function: usize) -> c_int {
    let mut thread = state.thread();
    if !state.claim() {
        state.fail(|call| call.vm().runtime_error("attempt to yield from outside a coroutine"));
    }
    let throw = state.vm().start_yield(count as usize);
    if throw == Throw::Yield && state.is_in_hook() {
        thread.hooks.wants_yield = true;
        return 0;
    }
    if throw == Throw::Yield && function != 0 {
        thread.resumption = Resumption::Continuation { function, context };
    }
    state.raise(throw)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_status(state: State) -> c_int {
    match state.thread().status {
        Status::Normal => status::OK,
        Status::Yielded => status::YIELD,
        Status::Failed(throw) => status::of(throw),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_isyieldable(state: State) -> c_int {
    (state.thread().barriers == 0).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_closethread(state: State, _from: Option<State>) -> c_int {
    let Err(throw) = state.close() else { return status::OK };
    if must_pass(state.vm(), throw) {
        state.raise(throw);
    }
    state.push(state.vm().take_error(throw));
    status::of(throw)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_resetthread(state: State) -> c_int {
    lua_closethread(state, None)
}
