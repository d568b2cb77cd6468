//! Lua 5.4 and 5.5 for Rust programs, with an optimizing JIT, time and memory limits, and a sandbox.
//!
//! ```
//! use gibbous::{Error, Lua};
//! use std::time::Duration;
//!
//! let lua = Lua::sandboxed();
//! lua.set_time_limit(Some(Duration::from_millis(500)));
//! lua.globals().set("greet", lua.create_function(|_, name: String| Ok(format!("hello, {name}")))?)?;
//! assert_eq!(lua.load("greet('moon')").eval::<String>()?, "hello, moon");
//! assert!(matches!(lua.load("while true do end").exec(), Err(Error::TimeLimit { .. })));
//! # Ok::<(), Error>(())
//! ```
//!
//! A [`Lua`] and its handles are `Send` and `Sync`: one thread at a time runs in a state, and the others wait. A handle
//! keeps its value alive, but not its state; once the `Lua` is dropped, using one is [`Error::Closed`].

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod asynchronous;
mod chunk;
mod convert;
#[allow(unsafe_code)]
mod entry;
mod environment;
mod error;
#[cfg(test)]
#[allow(unsafe_code)]
mod failing_allocations;
#[allow(unsafe_code)]
mod handles;
#[allow(unsafe_code)]
mod host;
#[allow(unsafe_code)]
mod lua;
mod tools;
mod value;

pub use chunk::Chunk;
pub use convert::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, MultiValue, Variadic};
pub use error::{Error, Result, RuntimeError};
pub use handles::{AnyUserData, Function, LuaString, Table, Thread, ThreadStatus};
pub use host::{Registry, Scalar, ScalarArguments, ScalarResult, Scope, UserData};
pub use lua::{Dialect, InterruptHandle, Lua};
pub use tools::Profile;
pub use value::{Opaque, Value};
