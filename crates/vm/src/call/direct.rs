//! Host functions that optimized code calls with unboxed arguments, and without a frame.

use crate::heap::Gc;
use crate::object::NativeClosure;
use crate::state::Vm;

pub const MOST_DIRECT_PARAMETERS: usize = 4;

/// What an entry returns to have the interpreter make the call through the builtin.
pub const DECLINED: u64 = u64::MAX;

/// What a word of an argument or result holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unboxed {
    Integer,
    /// Its bits.
    Float,
    /// The tag of any value, whose truth is what counts.
    Boolean,
    Userdata,
}

/// Takes the closure that is called and a word for each parameter. Returns [`DECLINED`], or the result's tag with its
/// payload in `helper_payload`. It must not unwind, nor use the state in any other way.
pub type DirectEntry = unsafe extern "C" fn(*mut Vm, Gc<NativeClosure>, u64, u64, u64, u64) -> u64;

/// The second way into the closures of one builtin.
#[derive(Debug)]
pub struct Direct {
    pub entry: DirectEntry,
    /// The type of a host object that comes before the parameters, if there is one.
    pub receiver: Option<Unboxed>,
    pub parameters: &'static [Unboxed],
    pub result: Option<Unboxed>,
}

impl PartialEq for Direct {
    fn eq(&self, other: &Direct) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Direct {}
