//! The shorter ways from optimized code into a native function: with unboxed arguments and no frame, or, for one that may
//! use the state, through an entry in which the making of its frame is inlined.

use crate::api::{Call, Str, Val};
use crate::heap::Gc;
use crate::object::NativeClosure;
use crate::slot::{Slot, SlotPtr};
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

/// Where a search leaves its results.
#[repr(transparent)]
pub struct Found([Slot; Found::ROOM]);

impl Found {
    pub const ROOM: usize = 8;

    /// Tells whether there was room.
    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Val) -> bool {
        self.0.get_mut(index).map(|slot| slot.set(value.raw())).is_some()
    }
}

/// Takes a subject, a pattern and the position to start at. Returns the number of results, which is 0 if nothing matches,
/// or [`DECLINED`]. It has no frame, so it may allocate, but must not raise an error or use the stack.
pub type SearchEntry = for<'a> extern "C" fn(&'a Call, Str<'a>, Str<'a>, i64, &mut Found) -> u64;

/// The second way into a function that searches a string.
#[derive(Debug)]
pub struct Search {
    pub entry: SearchEntry,
    /// For `find`, whose results start with two positions: the entry for when its fourth argument is true.
    pub plain_entry: Option<SearchEntry>,
}

impl PartialEq for Search {
    fn eq(&self, other: &Search) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Search {}

/// Takes the place of `call_from_optimized` for the closures of one builtin, or for C functions, by way of [`Vm::call_in_frame`].
#[derive(Debug)]
#[repr(transparent)]
pub struct Framed(pub extern "C" fn(&mut Vm, SlotPtr, usize, usize, usize) -> isize);

impl PartialEq for Framed {
    fn eq(&self, other: &Framed) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Framed {}
