//! The facts by which dialects differ, grouped by who asks for them.
//!
//! A fact says one thing that a program could observe, and code asks for it only to decide that thing. Two differences
//! that happen to come together in today's dialects are still two facts. Lua 5.1 both lacks `//` and has `continue`, but a
//! parser that asked "is there no `//`?" before it read `continue` would mislead its reader, and fail the next dialect.

mod command;
mod ffi;
mod front_end;
mod library;
mod reporting;
mod runtime;

pub use command::*;
pub use ffi::*;
pub use front_end::*;
pub use library::*;
pub use reporting::*;
pub use runtime::*;

use crate::number::Numbers;

pub struct Description {
    /// What `--lua` takes.
    pub name: &'static str,
    /// As in `5.4`.
    pub version: &'static str,
    /// The release of the dialect's own implementation that Gibbous follows.
    pub release: &'static str,
    pub numbers: Numbers,
    pub float_digits: FloatDigits,
    /// Whether functions, userdata and threads have environments. A Lua function's is its first upvalue, which every
    /// function has and no program sees.
    pub has_environments: bool,
    pub syntax: Syntax,
    pub encoding: Encoding,
    pub compilation: Compilation,
    pub runtime: Runtime,
    pub collection: Collection,
    pub reporting: Reporting,
    pub library: Library,
    pub modules: Modules,
    pub ffi: ForeignInterface,
    pub command: Command,
}

/// How many significant digits `tostring` gives a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatDigits {
    Fourteen,
    /// Fifteen if they read back as the same float, and otherwise seventeen, which always do.
    Enough,
    /// Fourteen, for an integer too. Nothing marks a float, NaN has no sign, and the locale has no say.
    Plain,
}
