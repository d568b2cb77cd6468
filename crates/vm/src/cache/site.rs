//! Sites: an instruction decoded for the interpreter, with its feedback.

use std::ops::{Deref, DerefMut};

use gibbous_bytecode::{Instruction, OpCode};

use super::{Cache, CacheState};
use crate::heap::Gc;
use crate::object::Str;
use crate::slot::SlotPtr;
use crate::table::{Nominal, ShapeId};
use crate::value::{Tag, TagSet, Value};

/// Register operands are byte offsets from the frame's base.
#[repr(C)]
pub struct Site {
    pub op: OpCode,
    pub(crate) flags: u8,
    pub(crate) a: u16,
    pub b: u16,
    pub c: u16,
    /// The tags of the result; for an operator, of the left operand.
    pub first: TagSet,
    /// The tags of the computed key, or of the receiver of a named access; for an operator, of the right operand. For
    /// an open list of values, a bit for each length seen, the last standing for any greater one.
    pub second: TagSet,
    /// The shape for which the site's fast path holds, the distance of its jump, or its count of calls.
    pub(crate) word: u32,
    /// A constant's payload, a key, the last function called, the last table made, or a loop's count of rounds.
    pub data: u64,
    pub cache: Option<Box<Cache>>,
}

const _: () = assert!(size_of::<Site>() == 32);

impl Site {
    /// The instruction's `k` bit.
    pub const K: u8 = 1;
    /// The key was looked for outside the array part; for a named access, in a dictionary.
    pub const HASHED: u8 = 2;
    /// The key was absent, or its value nil.
    pub const MISSED: u8 = 4;
    /// A store had to make room.
    pub const GREW: u8 = 8;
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
    /// Lists this long and longer share a bit.
    pub(crate) const MANY_VALUES: usize = 14;
    /// The opcode of a site at which a debugger is called. No instruction is decoded to it.
    pub const TRAP: OpCode = OpCode::LoadKX;
    /// The opcode of the site after a [window](super::Sites). No instruction is decoded to this either.
    pub(crate) const UNDECODED: OpCode = OpCode::LoadI;

    /// The opcode of an instruction's site. Several that differ only in how they spell a constant become one.
    pub(crate) fn operation(instruction: Instruction) -> OpCode {
        use OpCode::*;
        match instruction.opcode() {
            LoadI | LoadF | LoadKX | LoadFalse | LoadTrue => LoadK,
            AddI => AddK,
            op => op,
        }
    }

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

    #[inline(always)]
    pub fn key(&self) -> Gc<Str> {
        Gc::from_address(self.data as usize)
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

    /// A constructor sees no tags, so it keeps the sizes that its instruction gives in their place.
    pub(super) fn declare_sizes(&mut self, elements: u16, node_bits: u8) {
        (self.first.0, self.second.0) = (elements, node_bits.min(Nominal::MOST_NODE_BITS).into());
    }

    /// The figures that a constructor's tables start with, whatever room the site has learned to give them.
    #[inline(always)]
    pub fn declared_sizes(&self) -> Nominal {
        Nominal { size: self.first.0.into(), node_bits: self.second.0 as u8, taken: 0, reach: Nominal::UNMEASURED }
    }

    #[inline(always)]
    pub(crate) fn record_count(&mut self, count: usize) {
        self.second.0 |= 1 << count.min(Site::MANY_VALUES);
    }

    #[inline(always)]
    pub(crate) fn count_call(&mut self) {
        self.word = self.word.wrapping_add(1);
    }

    /// How many times the interpreter has made this call.
    pub fn calls(&self) -> u32 {
        self.word.wrapping_sub(ShapeId::NONE.0)
    }

    pub(crate) fn is_back_edge(&self) -> bool {
        matches!(self.op, OpCode::Jmp | OpCode::ForLoop | OpCode::TForLoop) && self.word as i32 <= 0
    }

    /// The lengths of the open lists seen, if all were short.
    pub fn counts(&self) -> Option<impl Iterator<Item = usize> + use<>> {
        let bits = self.second.0;
        (bits >> Site::MANY_VALUES == 0).then(|| (0..Site::MANY_VALUES).filter(move |count| bits >> count & 1 != 0))
    }

    /// None if this kind of instruction has no cache until it meets a metamethod, and has met none.
    pub fn cache_state(&self) -> Option<CacheState> {
        use OpCode::*;
        let always_cached =
            matches!(self.op, GetTabUp | GetField | SelfOp | SetTabUp | SetField | Call | TailCall | TForCall);
        self.cache.as_ref().map(|cache| cache.state()).or(always_cached.then_some(CacheState::Unlinked))
    }
}

/// An unchecked pointer to a site, good for as long as its prototype lives.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SitePtr(pub *mut Site);

impl SitePtr {
    pub(crate) const NULL: SitePtr = SitePtr(std::ptr::null_mut());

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
        SlotPtr(function.0.wrapping_byte_sub(self.a as usize))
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
