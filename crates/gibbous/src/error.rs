//! What can go wrong, and how an error crosses between Rust and Lua.

use crate::Value;
use std::fmt;
use std::sync::Arc;

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. After any of these but `Closed`, the state can be used again.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// A chunk does not compile.
    Syntax(String),
    /// Lua code, or a host function that it called, raised an error.
    Runtime(Box<RuntimeError>),
    /// The memory limit was reached, or the system has no more.
    Memory,
    /// The time limit was reached.
    TimeLimit {
        /// Where the script was.
        traceback: String,
    },
    /// An [`InterruptHandle`](crate::InterruptHandle) stopped the script.
    Interrupted {
        /// Where the script was.
        traceback: String,
    },
    /// A value is not of the type that is wanted.
    Conversion(String),
    /// A handle was given to a state other than its own.
    WrongState,
    /// A host object is already borrowed in a way that rules out this borrow.
    Borrowed,
    /// The state was used from a typed function, or from the destructor of a value that it owns.
    Busy,
    /// The state has been dropped.
    Closed,
    /// An error of the host's own.
    External(Arc<dyn std::error::Error + Send + Sync>),
}

/// An error raised while Lua code was running.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuntimeError {
    /// The error as text.
    pub message: String,
    /// The calls that were in progress.
    pub traceback: String,
    /// The value that was raised.
    pub value: Value,
    /// What a host function returned, if that is where the error came from.
    pub cause: Option<Error>,
}

impl Error {
    /// Wraps an error of the host's, or a message. Lua code sees its text.
    pub fn external(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::External(error.into().into())
    }

    /// The host's own error, even if it has passed through Lua code.
    pub fn downcast_ref<T: std::error::Error + 'static>(&self) -> Option<&T> {
        match self {
            Error::External(error) => error.downcast_ref(),
            Error::Runtime(error) => error.cause.as_ref()?.downcast_ref(),
            _ => None,
        }
    }

    /// The Lua calls that were in progress, if any were.
    pub fn traceback(&self) -> Option<&str> {
        match self {
            Error::Runtime(error) => Some(&error.traceback),
            Error::TimeLimit { traceback } | Error::Interrupted { traceback } => Some(traceback),
            _ => None,
        }
    }

    #[cold]
    pub(crate) fn expected(wanted: &str, value: &Value) -> Error {
        Error::Conversion(format!("{wanted} expected, got {}", value.type_name()))
    }
}

/// The alternate form, `{:#}`, adds the traceback.
impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Error::Syntax(message) | Error::Conversion(message) => message,
            Error::Runtime(error) => &error.message,
            Error::Memory => "not enough memory",
            Error::TimeLimit { .. } => gibbous_vm::limits::TIME_LIMIT_MESSAGE,
            Error::Interrupted { .. } => "interrupted",
            Error::WrongState => "the value belongs to another Lua state",
            Error::Borrowed => "the host object is already borrowed",
            Error::Busy => "the Lua state cannot be used from a typed function or a destructor",
            Error::Closed => "the Lua state is closed",
            Error::External(error) => return write!(formatter, "{error}"),
        })?;
        match self.traceback() {
            Some(traceback) if formatter.alternate() => write!(formatter, "\n{traceback}"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Error::External(error) => error.source(),
            Error::Runtime(error) => error.cause.as_ref().map(|cause| cause as _),
            _ => None,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::external(error)
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Error {
        Error::Conversion(message.to_string())
    }
}
