//! Effects: what an operation reads and writes, and what else ties it to its place.
//!
//! Memory is divided into *alias classes*. Two accesses can touch the same bytes only if they have a class in common,
//! so a load may move past any operation that writes none of the classes that it reads. In
//!
//! ```lua
//! for i = 1, n do out[i] = point.x end
//! ```
//!
//! the store writes the values and tags of elements. The load of `x` reads the class of fields named `x`, and the class
//! of shapes, so it gives the same value in every iteration.
//!
//! Why does it read shapes? **An access also reads whatever the checks that make it safe read.** The slot of `x` exists
//! only while the table has the shape that a guard has seen. So wherever that guard has to run again, the load does
//! too.

use std::ops::BitOr;

/// A set of alias classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AliasSet(u64);

macro_rules! alias_classes {
    ($($(#[doc = $doc:literal])+ $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)* FirstField }

        impl AliasSet {
            $($(#[doc = $doc])+ pub const $name: AliasSet = AliasSet(1 << Bit::$name as u32);)*
        }
    };
}

alias_classes! {
    /// The payloads in array parts.
    ELEMENT_VALUES,
    /// The tags in array parts.
    ELEMENT_TAGS,
    /// Written where an array part may move, get longer or get holes.
    ARRAYS,
    /// Written where an array part may get shorter or get holes. While it is not, a key that is in bounds stays so.
    BORDERS,
    /// The nominal reaches of tables, from which `#` starts its search.
    REACH,
    /// The shapes of tables, and where their slots are.
    SHAPES,
    /// The values that dictionaries have for keys other than strings.
    ENTRIES,
    /// Which metatable an object has.
    METATABLES,
    /// The values of upvalues.
    VARIABLES,
    /// The slots of the Lua stack.
    STACK,
    /// What only a real call can change, such as which upvalues a closure has.
    CALLS,
    /// All that C data holds or points to.
    C_MEMORY,
    /// The VM's own words, the flags of objects, and where the stack lies.
    RUNTIME,
    /// What probes have counted.
    COUNTERS,
    /// Objects that have been allocated and are still being filled in. Nothing else points to them yet.
    NEW_OBJECTS,
    /// What matters only to whoever uses the operation's result: the memory that it has allocated, or a second result.
    SCRATCH,
}

impl AliasSet {
    pub const NONE: AliasSet = AliasSet(0);
    pub const ALL: AliasSet = AliasSet(u64::MAX);
    pub const ELEMENTS: AliasSet = AliasSet::ELEMENT_VALUES.and(AliasSet::ELEMENT_TAGS);
    /// The lengths and the flags of array parts.
    pub const LENGTHS: AliasSet = AliasSet::ARRAYS.and(AliasSet::BORDERS);
    /// The values that tables have for strings. They take all the bits that are left, and names share those in turn.
    pub const FIELDS: AliasSet = AliasSet(u64::MAX << Bit::FirstField as u32);
    /// All that a store into a table can change.
    pub const TABLES: AliasSet =
        AliasSet::FIELDS.and(AliasSet::ENTRIES).and(AliasSet::SHAPES).and(AliasSet::ELEMENTS).and(AliasSet::LENGTHS);

    pub fn field(name: FieldId) -> AliasSet {
        AliasSet(1 << (Bit::FirstField as u32 + u32::from(name.0) % AliasSet::FIELDS.0.count_ones()))
    }

    /// The union, for use in constants.
    pub const fn and(self, other: AliasSet) -> AliasSet {
        AliasSet(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn overlaps(self, other: AliasSet) -> bool {
        self.0 & other.0 != 0
    }

    pub fn contains(self, other: AliasSet) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for AliasSet {
    type Output = AliasSet;

    fn bitor(self, other: AliasSet) -> AliasSet {
        self.and(other)
    }
}

/// The name of a field. A compilation numbers names as it meets them, so no hash decides which of them share a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldId(pub u16);

/// What a load, a store or a guard finds at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// A table's shape, the pointer to its slots, or how many of those it has.
    Shape,
    Metatable,
    Field(FieldId),
    /// A table's value for a string that is not known until run time.
    AnyField,
    /// A dictionary's value for a key that is not a string.
    Entry,
    /// Any key or value of a dictionary, as a traversal finds it.
    AnyEntry,
    /// The pointer to an array part.
    Array,
    /// An array part's length or header.
    Length,
    /// The same length, where a store is known to raise it.
    Growth,
    Element,
    ElementTag,
    /// The value of an upvalue, which lies in the stack while it is open.
    Variable,
    Stack,
    /// A closure's pointers to its upvalues, or the running closure itself.
    Closure,
    CMemory,
    Runtime,
    Counter,
    /// A part of an object that has just been allocated.
    New,
}

impl Region {
    /// The classes that a store here changes.
    pub fn written(self) -> AliasSet {
        match self {
            Region::Shape => AliasSet::SHAPES,
            Region::Metatable => AliasSet::METATABLES,
            Region::Field(name) => AliasSet::field(name),
            Region::AnyField => AliasSet::FIELDS,
            Region::Entry => AliasSet::ENTRIES,
            Region::AnyEntry => AliasSet::FIELDS | AliasSet::ENTRIES,
            Region::Array | Region::Growth => AliasSet::ARRAYS,
            Region::Length => AliasSet::BORDERS,
            Region::Element => AliasSet::ELEMENT_VALUES,
            Region::ElementTag => AliasSet::ELEMENT_TAGS,
            Region::Variable => AliasSet::VARIABLES,
            Region::Stack => AliasSet::STACK,
            Region::Closure => AliasSet::CALLS,
            Region::CMemory => AliasSet::C_MEMORY,
            Region::Runtime => AliasSet::RUNTIME,
            Region::Counter => AliasSet::COUNTERS,
            Region::New => AliasSet::NEW_OBJECTS,
        }
    }

    /// The classes that a load from here depends on: its own, and those of the checks that make it safe.
    pub fn read(self) -> AliasSet {
        self.written()
            | match self {
                Region::Field(_) | Region::AnyField | Region::Entry | Region::AnyEntry => AliasSet::SHAPES,
                Region::Length | Region::Growth | Region::ElementTag => AliasSet::LENGTHS,
                Region::Element => AliasSet::LENGTHS | AliasSet::ELEMENT_TAGS,
                Region::Variable | Region::Stack => AliasSet::VARIABLES | AliasSet::STACK,
                Region::Runtime => AliasSet::SCRATCH,
                _ => AliasSet::NONE,
            }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub reads: AliasSet,
    pub writes: AliasSet,
    /// It may leave to the interpreter.
    pub exits: bool,
    /// It is safe only after the checks that come before it, because it follows a pointer or divides.
    pub needs_checks: bool,
}

impl Effects {
    /// It may run anywhere that its operands are known.
    pub const PURE: Effects =
        Effects { reads: AliasSet::NONE, writes: AliasSet::NONE, exits: false, needs_checks: false };
    /// It depends on nothing but its operands, and some operands would crash it.
    pub const PARTIAL: Effects = Effects { needs_checks: true, ..Effects::PURE };

    pub const fn reading(self, classes: AliasSet) -> Effects {
        Effects { reads: self.reads.and(classes), needs_checks: true, ..self }
    }

    pub const fn writing(self, classes: AliasSet) -> Effects {
        Effects { writes: self.writes.and(classes), needs_checks: true, ..self }
    }

    pub const fn exiting(self) -> Effects {
        Effects { exits: true, ..self }
    }

    /// Whether doing it again with the same operands is sure to have the same outcome.
    pub fn is_repeatable(self) -> bool {
        self.reads.is_empty() && self.writes.is_empty()
    }

    /// Whether it can be dropped if nothing uses its result.
    pub fn is_removable(self) -> bool {
        !self.exits && AliasSet::SCRATCH.contains(self.writes)
    }
}

/// The words in which the tables of operations and of helpers declare effects.
pub mod vocabulary {
    pub use super::AliasSet as In;
    use super::Effects;

    pub const PURE: Effects = Effects::PURE;
    pub const PARTIAL: Effects = Effects::PARTIAL;
    /// It looks at anything, and changes nothing that the program can see.
    pub const QUERY: Effects = reads(In::ALL).writing(In::SCRATCH);

    pub const fn reads(classes: In) -> Effects {
        PURE.reading(classes)
    }

    pub const fn writes(classes: In) -> Effects {
        PURE.writing(classes)
    }

    /// It looks at anything, and changes these classes and the VM's own state.
    pub const fn changes(classes: In) -> Effects {
        QUERY.writing(classes).writing(In::RUNTIME)
    }
}
