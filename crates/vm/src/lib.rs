//! The Gibbous virtual machine. It knows no IR and no instruction encoding: it reaches the JIT through
//! [`optimized::Optimizer`].
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.
//!
//! Libraries are written against what this root and [`api`] export. The hidden modules are public only for the JIT, the
//! two C boundaries, the tools and the Rust API. Making one of their pointers from an address is `unsafe`, but nothing
//! checks that a pointer is still good when it is used: see [`heap::Gc`].
//!
//! The modules are listed from the bottom up. The first two layers name nothing above them, not even [`Vm`], and
//! `tests/layers.rs` holds them to that. The others are methods of [`Vm`], and call each other.

// Memory.
mod error;
#[doc(hidden)]
pub mod heap;
#[doc(hidden)]
pub mod slot;
#[doc(hidden)]
pub mod value;

// Strings and tables.
#[doc(hidden)]
pub mod string;
#[doc(hidden)]
pub mod table;

// Code, and the objects that hold it.
#[doc(hidden)]
pub mod cache;
#[doc(hidden)]
pub mod frame;
#[doc(hidden)]
pub mod object;
#[doc(hidden)]
pub mod sequence_points;

// Running.
#[doc(hidden)]
pub mod call;
mod collector;
#[doc(hidden)]
pub mod deopt;
mod interpreter;
#[doc(hidden)]
pub mod optimized;
mod options;
pub mod random;
mod safepoint;
#[doc(hidden)]
pub mod semantics;
mod state;

// Tools.
pub mod api;
#[doc(hidden)]
pub mod debugging;
#[doc(hidden)]
pub mod hooks;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod observation;
mod statistics;

pub use api::Call;
pub use call::builtin::{Builtin, Intrinsic};
pub use call::control;
pub use collector::CollectorMode;
pub use error::{Result, Throw};
pub use options::{Dump, JitMode, Options, Stress};
pub use state::Vm;
pub use string::ExternalBuffer;
