//! The C API as an archive. `cargo xtask dist` links the shared library from it, with the versions in `exports.map`.

extern crate gibbous_capi;
