//! Resuming and yielding without continuations, and what OpenResty keeps in a thread.

use crate::api::coroutines::resume;
use crate::api::push::push_bytes;
use crate::boundary::{State, YIELDING, status};
use gibbous_vm::Throw;
use gibbous_vm::api::Val;
use gibbous_vm::object::Status;
use std::ffi::{c_int, c_void};

pub fn lua_resume(state: State, arguments: c_int) -> c_int {
    let mut thread = state.thread();
    if matches!(thread.status, Status::Failed(_)) || thread.status == Status::Normal && thread.has_frames() {
        thread.top = thread.base;
        push_bytes(state, b"cannot resume non-suspended coroutine");
        return status::RUNTIME;
    }
    resume(state, None, arguments, None)
}

/// The C function goes on, and yields by returning what this gives. So its destructors run as they usually do.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_yield(state: State, count: c_int) -> c_int {
    let (mut thread, count) = (state.thread(), count as usize);
    if thread.barriers > 0 || !state.claim() {
        state.fail(|call| call.vm().runtime_error("attempt to yield across C-call boundary"));
    }
    let throw = state.vm().start_yield(count);
    debug_assert_eq!(throw, Throw::Yield);
    if state.is_in_hook() {
        thread.hooks.wants_yield = true;
        return 0;
    }
    // The resumer learns how many values there are from the size of the frame.
    (thread.top - count).copy_down(thread.base, count);
    thread.top = thread.base + count;
    YIELDING
}

/// Makes `subject` as if `state` had just made it.
pub fn lua_resetthread(state: State, subject: State) {
    subject.close().map_err(|throw| state.vm().take_error(throw)).ok();
    state.give_environment(subject.thread().into(), Val::from(state.globals()).raw());
    subject.thread().inherit_host_data(state.thread());
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getexdata(state: State) -> *mut c_void {
    state.thread().extra_space
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setexdata(state: State, data: *mut c_void) {
    state.thread().extra_space = data;
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getexdata2(state: State) -> *mut c_void {
    state.thread().second_extra_space
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setexdata2(state: State, data: *mut c_void) {
    state.thread().second_extra_space = data;
}
