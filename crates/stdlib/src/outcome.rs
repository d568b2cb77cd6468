//! The results by which a library function reports success or failure without raising an error.

use gibbous_vm::Result;
use gibbous_vm::api::{Call, Val, stdio};
use std::ffi::c_int;
use std::io;

/// Gives nil and the message on top of the stack.
pub fn give_nil_and_message(call: &Call) -> Result<usize> {
    let message = call.last();
    call.push(Val::NIL)?;
    call.push(message)?;
    Ok(2)
}

/// Gives nil, a message and the error's number.
pub fn give_failure(call: &Call, error: &io::Error, name: Option<&[u8]>) -> Result<usize> {
    let reason = stdio::describe(error);
    call.push(Val::NIL)?;
    call.push(call.joined(&[name.unwrap_or_default(), if name.is_some() { b": " } else { b"" }, &reason])?)?;
    call.push(i64::from(error.raw_os_error().unwrap_or(0)))?;
    Ok(3)
}

pub fn give_outcome(call: &Call, outcome: io::Result<()>, name: Option<&[u8]>) -> Result<usize> {
    match outcome {
        Ok(()) => call.give(true),
        Err(error) => give_failure(call, &error, name),
    }
}

/// Gives whether a process succeeded, how it ended, and its exit code or signal.
pub fn give_exit_status(call: &Call, status: io::Result<c_int>) -> Result<usize> {
    let (how, code) = match status {
        Err(error) => return give_failure(call, &error, None),
        Ok(status) if libc::WIFSIGNALED(status) => ("signal", libc::WTERMSIG(status)),
        Ok(status) => ("exit", libc::WEXITSTATUS(status)),
    };
    call.push((code == 0).then_some(true))?;
    call.push_bytes(how)?;
    call.push(i64::from(code))?;
    Ok(3)
}
