//! The tools that report on a run: profiles of time and of memory, explanations, snapshots of the heap, and coverage.
//!
//! They record little while the program runs, and put names and words to it at the end. Options ask for them
//! [for a whole run](start), and a script or a host may [take a profile or a snapshot](on_demand) at any time.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![deny(unsafe_code)]

mod coverage;
mod explain;
mod functions;
mod heap;
mod library_names;
mod module;
pub mod on_demand;
mod output;
mod profile;
mod recorder;
mod run;
mod source;
#[allow(unsafe_code)]
mod symbols;

pub use module::FUNCTIONS;
pub use profile::{Flames, set_flame_drawer};
pub use run::{finish, options_for_children, start};
pub use source::printable;

/// The error is a message for the user.
pub type Outcome<T = ()> = Result<T, String>;
