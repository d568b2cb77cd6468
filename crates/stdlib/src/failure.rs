//! How a library function fails without raising an error.

use gibbous_vm::Result;
use gibbous_vm::api::{Call, Val};

/// Gives nil and the message on top of the stack.
pub fn give_nil_and_message(call: &Call) -> Result<usize> {
    let message = call.last();
    call.push(Val::NIL)?;
    call.push(message)?;
    Ok(2)
}
