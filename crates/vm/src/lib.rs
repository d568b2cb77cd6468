//! The Gibbous virtual machine. It knows no IR and no instruction encoding: it reaches the JIT through
//! [`optimized::Optimizer`].
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.
//!
//! Libraries are written against what this root and [`api`] export. The hidden modules are public only for the JIT, the
//! two C boundaries, the tools and the Rust API: their pointers are unchecked, so misusing them is unsound though it
//! needs no `unsafe`.

pub mod api;
#[doc(hidden)]
pub mod cache;
#[doc(hidden)]
pub mod call;
mod collector;
#[doc(hidden)]
pub mod debugging;
#[doc(hidden)]
pub mod deopt;
mod error;
#[doc(hidden)]
pub mod frame;
#[doc(hidden)]
pub mod heap;
#[doc(hidden)]
pub mod hooks;
mod interpreter;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod object;
#[doc(hidden)]
pub mod observation;
#[doc(hidden)]
pub mod optimized;
mod options;
#[doc(hidden)]
pub mod poll;
#[doc(hidden)]
pub mod semantics;
#[doc(hidden)]
pub mod sequence_points;
#[doc(hidden)]
pub mod slot;
mod state;
mod statistics;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod value;

pub use api::Call;
pub use call::builtin::{Builtin, Intrinsic};
pub use call::control;
pub use collector::CollectorMode;
pub use error::{Result, Throw};
pub use options::{Dump, JitMode, Options, Stress};
pub use state::Vm;
