//! The functions of `lauxlib.h` and `lualib.h`.

mod arguments;
mod buffer;
mod errors;
pub mod files;
mod libraries;
mod objects;
mod references;
