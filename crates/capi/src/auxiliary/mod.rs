//! The functions of `lauxlib.h` and `lualib.h`.

mod arguments;
mod buffer;
pub mod errors;
pub mod files;
pub mod libraries;
pub mod objects;
mod references;
