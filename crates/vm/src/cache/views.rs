//! Typed views of a site. Every site has the same 32 bytes, and its kind decides what they hold; a view gives that a
//! name and a type, and costs nothing.
//!
//! | View | `b` | `c` | `word` | `data` |
//! |---|---|---|---|---|
//! | [`FieldSite`], a load | The object | The slot | The shape that has that slot | The name |
//! | [`FieldSite`], a store | The slot | The value | The same | The name |
//! | [`CallSite`] | The arguments | The results wanted | The count of calls | The last callee |
//! | [`ListSite`] | The length | | | The keys stored before |
//! | [`VarargsSite`] | The parameters | The values wanted | | |
//! | [`BackEdge`] | | The iterations left in this round | The distance | The rounds |
//! | [`ConstructorSite`] | The room for fields | The room for elements | When `data` was made | The last table |
//! | [`ClosureSite`] | | | | The prototype |
//! | [`FallbackSite`] | An operand | The tag of a constant | The operator | Its payload |

use std::ops::{Deref, DerefMut};

use gibbous_bytecode::number::ArithOp;
use gibbous_bytecode::operation::Count;

use super::{Site, SiteKind, SitePtr};
use crate::heap::Gc;
use crate::object::Prototype;
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::string::Str;
use crate::table::{Nominal, ShapeId, Table};
use crate::value::Value;

macro_rules! views {
    ($($(#[doc = $doc:literal])+ $view:ident, $method:ident: $($kind:ident)|+;)*) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Copy)]
        pub struct $view(SitePtr);

        impl SitePtr {
            #[inline(always)]
            pub fn $method(self) -> $view {
                debug_assert!(matches!(self.kind, SiteKind::Trap $(| SiteKind::$kind)+), "{:?}", self.kind);
                $view(self)
            }
        }

        impl Deref for $view {
            type Target = Site;

            #[inline(always)]
            fn deref(&self) -> &Site {
                &self.0
            }
        }

        impl DerefMut for $view {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut Site {
                &mut self.0
            }
        }
    )*};
}

views! {
    /// An access by name. The first shape that has the name in a slot is kept in the site itself.
    FieldSite, as_field: GetField | GetUpvalueField | GetMethod | SetField | SetUpvalueField;
    /// A call, or the call of a loop's iterator.
    CallSite, as_call: Call | TailCall | CallIterator | CallIteratorInPlace;
    /// An instruction that works on a run of registers.
    ListSite, as_list: Return | SetList | Concatenate | LoadNil;
    /// `...`
    VarargsSite, as_varargs: Varargs | VarargsFromTable;
    /// A jump that goes round a loop. It counts iterations, and after each *round* of them takes a slow path.
    BackEdge, as_back_edge: Jump | StepNumericLoop | StepGenericLoop | StepNumericLoopInPlace | StepGenericLoopInPlace;
    /// A table constructor, which learns how much room its tables need.
    ConstructorSite, as_constructor: NewTable;
    /// A function expression.
    ClosureSite, as_closure: NewClosure;
    /// The general form of an arithmetic operator.
    FallbackSite, as_fallback: Fallback | FallbackConstant;
}

/// A count is kept as one more than it is, so that 0 can stand for an open list.
pub(super) fn pack_count(count: Count) -> u16 {
    count.map_or(0, |count| count as u16 + 1)
}

#[inline(always)]
fn unpack_count(packed: u16) -> Count {
    usize::from(packed).checked_sub(1)
}

impl FieldSite {
    /// False for a method whose key is not a short string, which then has no cache.
    #[inline(always)]
    pub fn has_name(self) -> bool {
        self.data != 0
    }

    #[inline(always)]
    pub fn name(self) -> Gc<Str> {
        // SAFETY: a site with a name holds one of its prototype's constants.
        unsafe { Gc::from_address(self.data as usize) }
    }

    /// Whether the fast path holds for this shape. For a method, that is a shape which lacks the name.
    #[inline(always)]
    pub(crate) fn expects(self, shape: ShapeId) -> bool {
        shape.0 == self.word
    }

    #[inline(always)]
    pub(crate) fn slot_to_load(self, table: Gc<Table>) -> SlotPtr {
        table.slots.at_byte(self.c)
    }

    #[inline(always)]
    pub(crate) fn slot_to_store(self, table: Gc<Table>) -> SlotPtr {
        table.slots.at_byte(self.b)
    }

    /// Makes the fast path hold for `shape`, which has the name in `slot`, if this kind of access can use that.
    pub(super) fn expect(mut self, shape: ShapeId, slot: Option<u8>) {
        use SiteKind::*;
        match (self.kind, slot.map(|slot| u16::from(slot) * SLOT_SIZE as u16)) {
            (GetMethod, None) => self.word = shape.0,
            (GetField | GetUpvalueField, Some(offset)) => (self.word, self.c) = (shape.0, offset),
            (SetField | SetUpvalueField, Some(offset)) if !shape.is_watched() => {
                (self.word, self.b) = (shape.0, offset)
            }
            _ => {}
        }
    }
}

impl CallSite {
    #[inline(always)]
    pub(crate) fn arguments(self) -> Count {
        unpack_count(self.b)
    }

    /// How many results are wanted.
    #[inline(always)]
    pub fn wanted(self) -> Count {
        unpack_count(self.c)
    }

    /// Whether this is the last function that the cache was told of.
    #[inline(always)]
    pub(crate) fn has_just_called(self, callee: Value) -> bool {
        callee.payload == self.data
    }

    #[inline(always)]
    pub(super) fn set_last_callee(mut self, callee: Value) {
        self.data = callee.payload;
    }

    #[inline(always)]
    pub(crate) fn count_call(mut self) {
        self.word = self.word.wrapping_add(1);
    }

    /// How many times the interpreter has made this call.
    #[inline(always)]
    pub fn calls(self) -> u32 {
        self.word
    }
}

impl ListSite {
    #[inline(always)]
    pub(crate) fn count(self) -> Count {
        unpack_count(self.b)
    }

    /// The count of a list that is never open.
    #[inline(always)]
    pub(crate) fn fixed_count(self) -> usize {
        usize::from(self.b) - 1
    }

    /// How many of a constructor's elements come before these.
    #[inline(always)]
    pub(crate) fn stored(self) -> usize {
        self.data as usize
    }
}

impl VarargsSite {
    /// How many named parameters the function has.
    #[inline(always)]
    pub(crate) fn parameters(self) -> usize {
        self.b.into()
    }

    #[inline(always)]
    pub(crate) fn wanted(self) -> Count {
        unpack_count(self.c)
    }
}

impl BackEdge {
    /// Returns whether that ends the round.
    #[inline(always)]
    pub(crate) fn count_iteration(mut self) -> bool {
        self.c -= 1;
        self.c == 0
    }

    #[inline(always)]
    pub(crate) fn start_round(mut self, iterations: u16) {
        self.c = iterations;
    }

    #[inline(always)]
    pub(crate) fn rounds(self) -> u64 {
        self.data
    }

    #[inline(always)]
    pub(crate) fn set_rounds(mut self, rounds: u64) {
        self.data = rounds;
    }
}

impl ConstructorSite {
    /// How many elements and fields its next table will have room for.
    #[inline(always)]
    pub fn room(self) -> (usize, usize) {
        (self.c.into(), self.b.into())
    }

    #[inline(always)]
    pub(crate) fn set_room(mut self, elements: usize, fields: usize) {
        [self.c, self.b] = [elements, fields].map(|room| room.min(u16::MAX.into()) as u16);
    }

    /// The figures that its tables start with, whatever room it has learned to give them. It sees no tags, so it
    /// keeps these in their place.
    #[inline(always)]
    pub fn declared_sizes(self) -> Nominal {
        Nominal {
            size: self.first.0.into(),
            rules_and_nodes: self.second.0 as u8,
            taken: 0,
            reach: Nominal::UNMEASURED,
        }
    }

    /// The votes for its room for elements, and for fields. They are the halves of its flags.
    #[inline(always)]
    pub(crate) fn votes(self) -> (u8, u8) {
        (self.flags >> 4, self.flags & 15)
    }

    #[inline(always)]
    pub(crate) fn set_votes(mut self, elements: u8, fields: u8) {
        self.flags = elements << 4 | fields;
    }

    /// The last table that it made, unless there has been a collection since, which may have freed it.
    #[inline(always)]
    pub(crate) fn last_table(self, collections: u32) -> Option<Gc<Table>> {
        // SAFETY: no marking has ended since the table was made.
        (self.word == collections && self.data != 0).then(|| unsafe { Gc::from_address(self.data as usize) })
    }

    #[inline(always)]
    pub(crate) fn set_last_table(mut self, table: Gc<Table>, collections: u32) {
        (self.data, self.word) = (table.address() as u64, collections);
    }
}

impl ClosureSite {
    #[inline(always)]
    pub(crate) fn prototype(self) -> Gc<Prototype> {
        // SAFETY: this kind of site holds one of its prototype's children.
        unsafe { Gc::from_address(self.data as usize) }
    }
}

impl FallbackSite {
    #[inline(always)]
    pub(crate) fn op(self) -> ArithOp {
        ArithOp::ALL[self.word as usize]
    }

    #[inline(always)]
    pub(crate) fn is_constant_first(self) -> bool {
        self.has(Site::VARIANT)
    }
}
