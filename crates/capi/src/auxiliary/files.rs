//! The results of file and process operations, and the closing functions of the `io` library's handles.

use super::objects::luaL_checkudata;
use crate::boundary::{State, Text, as_c_function, call_function};
use gibbous_stdlib::{give_exit_status, give_outcome};
use gibbous_vm::api::stdio::checked;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::builtin::CFunction;
use std::ffi::c_int;
use std::io::Error;

/// `luaL_Stream`.
#[repr(C)]
struct Stream {
    file: *mut libc::FILE,
    close: Option<CFunction>,
}

pub fn install(call: &Call) {
    let own = [close_file, close_pipe, refuse_to_close].map(as_c_function);
    gibbous_stdlib::set_foreign_closer(call, |call, function| call_function(call.vm(), function), own);
}

fn stream<'a>(state: State) -> &'a mut Stream {
    // SAFETY: a userdata with this metatable starts with a stream, and is the argument of the running function.
    unsafe { &mut *luaL_checkudata(state, 1, c"FILE*".into()).cast() }
}

extern "C-unwind" fn close_file(state: State) -> c_int {
    // SAFETY: a closing function is called once, on an open file.
    luaL_fileresult(state, (unsafe { libc::fclose(stream(state).file) } == 0).into(), Text::NULL)
}

extern "C-unwind" fn close_pipe(state: State) -> c_int {
    // SAFETY: as in `close_file`.
    let status = unsafe { libc::pclose(stream(state).file) };
    state.run(|vm| give_exit_status(Call::new(vm), checked(status))) as c_int
}

extern "C-unwind" fn refuse_to_close(state: State) -> c_int {
    stream(state).close = Some(as_c_function(refuse_to_close));
    state.push(Val::NIL.raw());
    crate::api::push::push_bytes(state, b"cannot close standard file");
    2
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_fileresult(state: State, succeeded: c_int, name: Text) -> c_int {
    let outcome = if succeeded != 0 { Ok(()) } else { Err(Error::last_os_error()) };
    state.run(|vm| give_outcome(Call::new(vm), outcome, name.get())) as c_int
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_execresult(state: State, status: c_int) -> c_int {
    let error = Error::last_os_error();
    let has_failed =
        if state.abi().is_first_generation { status == -1 } else { status != 0 && error.raw_os_error() != Some(0) };
    let error = has_failed.then_some(error);
    state.run(|vm| give_exit_status(Call::new(vm), error.map_or(Ok(status), Err))) as c_int
}
