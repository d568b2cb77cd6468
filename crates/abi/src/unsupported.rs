//! Stands in for a convention on a target that has none yet. There the optimizer is never installed, `require "ffi"`
//! fails and the C API is left out of the build, so none of these functions is reached.

#![allow(clippy::missing_safety_doc)]

use crate::{Passing, Plan, Refusal, Register, THUNK_SIZE, Transfer, Types};

pub const ARCHITECTURE: Option<&str> = None;
pub const RESULT_ADDRESS: Register = Register::Integer(0);
pub(crate) const MOST_PIECES: usize = 2;

pub type Words = [u64; 2];
pub type ScalarEntry<T> = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, T, f64, f64, f64, f64) -> ScalarResult;

#[doc(hidden)]
pub fn unsupported() -> ! {
    unreachable!("this target has no calling convention")
}

pub(crate) fn plan<T: Types>(_: &T, _: T::Id, _: &[T::Id]) -> Result<Plan, Refusal> {
    unsupported()
}

#[derive(Default)]
pub struct Registers(());

impl Registers {
    pub fn index(_: Register) -> u8 {
        unsupported()
    }

    pub fn word(&mut self, _: u8) -> &mut u64 {
        unsupported()
    }

    pub fn at(&mut self, _: Register) -> &mut u64 {
        unsupported()
    }

    pub fn gather(&mut self, _: Passing) -> Words {
        unsupported()
    }

    pub fn scatter(&mut self, _: Passing, _: Words) {
        unsupported()
    }
}

#[repr(transparent)]
pub struct ScalarResult(u64);

impl ScalarResult {
    pub fn new(word: u64) -> ScalarResult {
        ScalarResult(word)
    }
}

pub unsafe fn call_c(
    _: usize,
    _: &Plan,
    _: &mut Registers,
    _: &[u64],
    _: *mut usize,
    _: unsafe extern "C" fn(),
    _: *mut (),
) -> Result<(), usize> {
    unsupported()
}

pub unsafe fn abandon_c_call(_: usize, _: *mut (), _: usize, _: usize) -> ! {
    unsupported()
}

pub unsafe fn run_optimized(_: usize, _: *mut (), _: Transfer) -> (usize, Transfer) {
    unsupported()
}

pub fn thunk(_: usize) -> [u8; THUNK_SIZE] {
    unsupported()
}

pub fn thread_pointer() -> usize {
    unsupported()
}

pub fn to_long_double(_: f64) -> [u64; 2] {
    unsupported()
}

pub fn from_long_double(_: [u64; 2]) -> f64 {
    unsupported()
}

#[macro_export]
macro_rules! callback_thunks {
    ($count:expr, $slots:path) => {
        (|| -> usize { $crate::unsupported() })()
    };
}

#[macro_export]
macro_rules! catching_relay {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $catch:path, $current:expr, $spill:expr) => {
        $visibility unsafe extern "C" fn $name() {
            let _ = ($catch, $current, $spill);
            $crate::unsupported()
        }
    };
}

#[macro_export]
macro_rules! callback_entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $enter:path) => {
        $visibility unsafe extern "C" fn $name() {
            let _ = $enter;
            $crate::unsupported()
        }
    };
}

#[macro_export]
macro_rules! scalar_callback_entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $offset:expr) => {
        $visibility unsafe extern "C" fn $name() {
            let _ = $offset;
            $crate::unsupported()
        }
    };
}
