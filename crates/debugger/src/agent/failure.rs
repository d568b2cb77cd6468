//! Turns whatever goes wrong in work for a client into a message, so that the program does not see it.

use super::display;
use gibbous_vm::api::Call;
use gibbous_vm::{Result, Throw};

/// Why something that a client has asked for cannot be done.
pub enum Failure {
    Message(String),
    Throw(Throw),
}

pub type Outcome<T> = std::result::Result<T, Failure>;

impl From<Throw> for Failure {
    fn from(throw: Throw) -> Failure {
        Failure::Throw(throw)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Failure {
        Failure::Message(message.into())
    }
}

/// Runs `action` and drops what it has pushed. Only an abort gets out.
pub fn attempt<T>(
    call: &mut Call,
    action: impl FnOnce(&mut Call) -> Outcome<T>,
) -> Result<std::result::Result<T, String>> {
    let top = call.top();
    let outcome = match action(call) {
        Ok(value) => Ok(value),
        Err(Failure::Message(message)) => Err(message),
        Err(Failure::Throw(throw)) => {
            call.truncate(top);
            call.catch(throw)?;
            Err(display::plainly(call, call.last()))
        }
    };
    call.truncate(top);
    Ok(outcome)
}
