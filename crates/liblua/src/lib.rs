//! The C API as an archive. `cargo xtask dist` links each shared library from it.

extern crate gibbous_capi;
