//! Resuming, yielding and closing threads.

use super::push::push_bytes;
use super::stack::lua_gettop;
use super::{Out, give};
use crate::abis::lua51;
use crate::boundary::{State, as_callback, must_pass, rethrow, status};
use gibbous_vm::Throw;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::HIDDEN;
use gibbous_vm::call::{Resumed, Resumption};
use gibbous_vm::object::Status;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// In the first generation it has two parameters, and the second is the number of arguments.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_resume(state: State, from: Option<State>, arguments: c_int, results: *mut c_int) -> c_int {
    if state.abi().is_first_generation {
        return lua51::threads::lua_resume(state, from.map_or(0, State::address) as c_int);
    }
    // SAFETY: C code gives a place for the number of results.
    resume(state, from, arguments, unsafe { results.cast::<MaybeUninit<c_int>>().as_mut() })
}

pub fn resume(state: State, from: Option<State>, arguments: c_int, results: Out<c_int>) -> c_int {
    let (vm, mut thread, arguments) = (state.vm(), state.thread(), arguments as usize);
    // Even the main thread may be resumed, and can then yield.
    let barriers = std::mem::take(&mut thread.barriers);
    let outcome = as_callback(vm, |vm| vm.resume_from(from.map(State::thread), thread, arguments));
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
            (status::of(state.vm(), throw), lua_gettop(state))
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
    } else if throw == Throw::Yield && state.vm().has_to_close(thread.base) {
        thread.resumption = Resumption::CloseAndReturn;
    }
    state.raise(throw)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_status(state: State) -> c_int {
    match state.thread().status {
        Status::Normal => status::OK,
        Status::Yielded => status::YIELD,
        Status::Failed(throw) => status::of(state.vm(), throw),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_isyieldable(state: State) -> c_int {
    // For LuaJIT, only a thread that is being run can yield.
    let is_idle = state.abi().is_first_generation && state.thread().landing == 0;
    (state.thread().barriers == 0 && !is_idle).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_closethread(state: State, from: Option<State>) -> c_int {
    let is_own = from == Some(state) && state.call().dialect().library.coroutine_may_close_itself;
    if is_own && state.thread() != state.vm().roots.main && state.claim() {
        state.fail(Call::close_running_thread);
    }
    let Err(throw) = state.close() else { return status::OK };
    if must_pass(state.vm(), throw) {
        state.raise(throw);
    }
    state.push(state.vm().take_error(throw));
    status::of(state.vm(), throw)
}

/// Only OpenResty's has the second parameter.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_resetthread(state: State, subject: Option<State>) -> c_int {
    match subject {
        Some(subject) if state.abi().is_first_generation => {
            lua51::threads::lua_resetthread(state, subject);
            status::OK
        }
        _ => lua_closethread(state, None),
    }
}
