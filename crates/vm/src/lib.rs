//! The Gibbous virtual machine. It knows no IR and no instruction encoding: it reaches the JIT through
//! [`optimized::Optimizer`].
//!
//! Libraries and hosts use what this root and [`api`] export. The other modules are public only for the workspace's other crates:
//! their pointers are unchecked, and they make no promise of stability.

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
