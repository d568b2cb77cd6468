//! The functions of `lua.h`, which the reference manual specifies, and those of `gibbous.h`.

pub mod calls;
pub mod chunks;
pub mod collector;
pub mod coroutines;
mod debug;
pub mod format;
mod hooks;
pub mod lifetime;
mod limits;
mod names;
pub mod operators;
pub mod push;
pub mod read;
pub mod record;
pub mod stack;
pub mod tables;
mod tools;
mod upvalues;

/// The numbers of the types.
pub mod types {
    use std::ffi::c_int;

    pub const NONE: c_int = -1;
    pub const NIL: c_int = 0;
    pub const LIGHT_USERDATA: c_int = 2;
    pub const NUMBER: c_int = 3;
    pub const STRING: c_int = 4;
    pub const TABLE: c_int = 5;
}

/// A place for a result, which C code need not have initialized, and may leave out.
pub type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

#[inline(always)]
pub fn give<T>(out: Out<T>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}
