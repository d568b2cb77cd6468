//! What Gibbous needs from the operating system, beyond Rust's standard library and ISO C's.
//!
//! No other crate maps memory, handles a signal or opens a shared library by itself, so a port to another system starts
//! here. This crate knows nothing of Lua, and its interface names no type or constant of the C library.
//!
//! It is a part of Gibbous, and makes no promise of stability.

pub mod code;
pub mod descriptors;
pub mod errno;
pub mod libraries;
pub mod malloc;
pub mod memcheck;
pub mod pages;
pub mod process;
pub mod processor;
pub mod signals;
pub mod tasks;
pub mod threads;
pub mod timer;
