//! How a host function's errors and panics get through Lua's frames.

use crate::entry::Inside;
use crate::{Error, Value};
use gibbous_vm::Throw;
use gibbous_vm::api::Call;
use gibbous_vm::heap::Poll;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) enum Failure {
    Error(Error),
    /// The argument at this position does not convert.
    Argument(usize, Error),
    Panic(Box<dyn Any + Send>),
    /// The VM has raised an error of its own.
    Thrown(Throw),
}

impl From<Error> for Box<Failure> {
    #[cold]
    fn from(error: Error) -> Box<Failure> {
        Box::new(Failure::Error(error))
    }
}

/// The failure is boxed, so that a count of results is returned in registers.
pub(super) type Outcome<T> = std::result::Result<T, Box<Failure>>;

#[inline(always)]
pub(super) fn catching<T>(action: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|panic| Err(Failure::Panic(panic).into()))
}

/// The failure of a method that is called on something else.
#[cold]
pub(super) fn bad_receiver(name: &str, value: &Value) -> Box<Failure> {
    Failure::Argument(1, Error::expected(name, value)).into()
}

impl Inside<'_> {
    /// Turns a host function's failure into Lua's. A panic becomes an abort, which no script can catch.
    #[cold]
    #[allow(clippy::boxed_local, reason = "unboxing here keeps the callers small")]
    pub(super) fn raise(self, call: &Call, failure: Box<Failure>) -> Throw {
        let (position, error) = match *failure {
            Failure::Thrown(throw) => return throw,
            Failure::Panic(panic) => {
                std::mem::forget(self.core.panic.replace(Some(panic)));
                call.vm().heap.poll.request(Poll::ABORT);
                return Throw::Abort;
            }
            Failure::Argument(position, error) => (Some(position), error),
            Failure::Error(error) => (None, error),
        };
        if let Err(throw) = call.poll() {
            return throw;
        }
        // The host has only passed on what it was told of a coroutine's end.
        if call.vm().is_closing_itself() {
            return Throw::Abort;
        }
        // Formatting and dropping an error run the host's code.
        let raised = catching(|| {
            let message = error.to_string().into_bytes();
            let throw = match (&error, position) {
                (Error::Memory, _) => Throw::Memory,
                (Error::Runtime(inner), _) if self.check(std::slice::from_ref(&inner.value)).is_ok() => {
                    call.throw(inner.value.raw())
                }
                (_, Some(position)) => call.argument_error(position, &message),
                (_, None) => call.error(&message),
            };
            self.core.cause.set(Some((message, error)));
            Ok(throw)
        });
        raised.unwrap_or_else(|panic| self.raise(call, panic))
    }
}
