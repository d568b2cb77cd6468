//! The shorter ways from optimized code into a host function: with unboxed arguments and no frame, or, for one that may
//! use the state, through an entry in which the making of its frame is inlined.

use crate::heap::Gc;
use crate::object::NativeClosure;
use crate::slot::SlotPtr;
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

/// Takes the place of `call_from_optimized` for the closures of one builtin, by way of [`Vm::call_in_frame`].
#[derive(Debug)]
pub struct Framed(pub extern "C" fn(&mut Vm, SlotPtr, usize, usize, usize) -> isize);

impl PartialEq for Framed {
    fn eq(&self, other: &Framed) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Framed {}
