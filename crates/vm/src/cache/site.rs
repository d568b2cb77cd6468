//! Sites: an operation packed for the interpreter, with what has been learned at it.
//!
//! What most of a site's fields hold depends on its kind. Outside this folder they are read through `views.rs` and
//! `feedback.rs`, but for registers.

use gibbous_bytecode::operation::BitOperator;

use std::ops::{Deref, DerefMut};

use super::{Cache, CacheState, SiteKind};
use crate::slot::SlotPtr;
use crate::value::{Tag, TagSet, Value};

/// Register operands are byte offsets from the frame's base.
#[repr(C)]
pub struct Site {
    pub kind: SiteKind,
    pub(crate) flags: u8,
    pub(crate) a: u16,
    pub(crate) b: u16,
    pub(crate) c: u16,
    pub(super) first: TagSet,
    pub(super) second: TagSet,
    pub(super) word: u32,
    pub(super) data: u64,
    pub cache: Option<Box<Cache>>,
}

const _: () = assert!(size_of::<Site>() == 32);

impl Site {
    /// Chooses between the two variants of a kind. Each of the methods that test it says which those are.
    pub(super) const VARIANT: u8 = 1;
    /// The key was looked for outside the array part; for a named access, in a dictionary.
    pub const HASHED: u8 = 2;
    /// The key was absent, or its value nil.
    pub const MISSED: u8 = 4;
    /// A store had to make room.
    pub const GREW: u8 = 8;
    /// For arithmetic on doubles, or the start of their loop: the integer form would not do, so it now gives floats.
    pub const WIDENED: u8 = Site::GREW;
    /// A metatable had a say.
    pub const INHERITED: u8 = 16;
    /// A metamethod was called.
    pub const HANDLED: u8 = 32;
    /// The receiver of a computed key was not a table.
    pub const NOT_TABLE: u8 = 64;
    /// For an access by name or a call: it is to run once without a cache.
    pub(super) const UNTRIED: u8 = Site::NOT_TABLE;
    /// For a call to `pcall`: it has caught an error.
    pub const CAUGHT: u8 = 128;
    /// For a call to a C function: it has called back.
    pub const CALLED_BACK: u8 = Site::CAUGHT;
    /// For a store by name: it has added a field to a table that has had elements.
    pub const LISTED: u8 = Site::CAUGHT;
    /// For a store with an integer key: it has stored nil.
    pub const CLEARED: u8 = Site::CAUGHT;

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Whether this is the run that goes without a cache.
    #[inline(always)]
    pub(super) fn take_untried(&mut self) -> bool {
        let is_untried = self.has(Site::UNTRIED);
        if is_untried {
            self.flags &= !Site::UNTRIED;
        }
        is_untried
    }

    /// For a probe: the number of its counter.
    #[inline(always)]
    pub(crate) fn counter(&self) -> usize {
        self.word as usize
    }

    /// For a store or a method: whether operand C names a constant, not a register.
    #[inline(always)]
    pub(crate) fn has_constant_value(&self) -> bool {
        self.has(Site::VARIANT)
    }

    /// For a test: the outcome for which it takes its jump.
    #[inline(always)]
    pub(crate) fn jumps_if(&self) -> bool {
        self.has(Site::VARIANT)
    }

    /// For a return or a tail call: whether there may be variables to close.
    #[inline(always)]
    pub(crate) fn closes(&self) -> bool {
        self.has(Site::VARIANT)
    }

    /// For a constructor's list: whether the next site belongs to it.
    #[inline(always)]
    pub(crate) fn skips_next(&self) -> bool {
        self.has(Site::VARIANT)
    }

    /// For either end of a loop whose variable is in place: whether closures may capture that.
    #[inline(always)]
    pub(crate) fn is_exposed(&self) -> bool {
        self.has(Site::VARIANT)
    }

    /// For the start of a function with a vararg parameter: whether that gets a table.
    #[inline(always)]
    pub(crate) fn makes_table(&self) -> bool {
        self.has(Site::VARIANT)
    }

    #[inline(always)]
    pub(crate) fn bit_operator(&self) -> BitOperator {
        BitOperator::ALL[self.word as usize]
    }

    /// The constant operand, where it can only be an integer.
    #[inline(always)]
    pub(crate) fn integer(&self) -> Value {
        Value::integer(self.data as i64)
    }

    #[inline(always)]
    pub(crate) fn jumps_forward(&self) -> bool {
        self.word as i32 > 0
    }

    /// The constant operand, whose tag is in `c`.
    #[inline(always)]
    pub fn constant(&self) -> Value {
        // SAFETY: `decode` put a tag there.
        Value { payload: self.data, tag: unsafe { std::mem::transmute::<u8, Tag>(self.c as u8) } }
    }

    pub(super) fn set_constant(&mut self, value: Value) {
        (self.data, self.c) = (value.payload, value.tag as u16);
    }

    pub(crate) fn is_back_edge(&self) -> bool {
        use SiteKind::*;
        matches!(self.kind, Jump | StepNumericLoop | StepGenericLoop | StepNumericLoopInPlace | StepGenericLoopInPlace)
            && !self.jumps_forward()
    }

    /// None if this kind of instruction has no cache until it meets a metamethod, and has met none.
    pub fn cache_state(&self) -> Option<CacheState> {
        use SiteKind::*;
        let always_cached = matches!(
            self.kind,
            GetUpvalueField
                | GetField
                | GetMethod
                | SetUpvalueField
                | SetField
                | Call
                | TailCall
                | CallIterator
                | CallIteratorInPlace
        );
        self.cache.as_ref().map(|cache| cache.state()).or(always_cached.then_some(CacheState::Unlinked))
    }
}

/// An unchecked pointer to a site, good for as long as its prototype lives.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SitePtr(*mut Site);

impl SitePtr {
    pub(crate) const NULL: SitePtr = SitePtr(std::ptr::null_mut());

    /// # Safety
    /// The pointer is to one of a prototype's sites, and the prototype lives for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(pointer: *mut Site) -> SitePtr {
        SitePtr(pointer)
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut Site {
        self.0
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub(crate) fn offset(self, count: isize) -> SitePtr {
        SitePtr(self.0.wrapping_offset(count))
    }

    #[inline(always)]
    pub fn next(self) -> SitePtr {
        self.offset(1)
    }

    #[inline(always)]
    pub(crate) fn jump(self) -> SitePtr {
        SitePtr(self.0.wrapping_byte_offset(self.word as i32 as isize))
    }

    /// For a test, how often it has skipped the jump that follows it and how often taken it. That jump has no operands,
    /// so it keeps the counts, which wrap.
    pub fn outcomes(self) -> [u16; 2] {
        [self.next().a, self.next().b]
    }

    #[inline(always)]
    pub fn count_outcome(self, is_taken: bool) {
        let jump = &mut *self.next();
        let count = if is_taken { &mut jump.b } else { &mut jump.a };
        *count = count.wrapping_add(1);
    }

    /// For a call, the base of the frame that makes it, given the slot of the function called.
    #[inline(always)]
    pub(crate) fn base_of_caller(self, function: SlotPtr) -> SlotPtr {
        function.bytes_below(self.a)
    }
}

impl Deref for SitePtr {
    type Target = Site;

    #[inline(always)]
    fn deref(&self) -> &Site {
        // SAFETY: the type's invariant.
        unsafe { &*self.0 }
    }
}

impl DerefMut for SitePtr {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Site {
        // SAFETY: the type's invariant.
        unsafe { &mut *self.0 }
    }
}
