//! What is known about the heap on the current path: the results of earlier loads, stores and guards.
//!
//! A load looks for its *fact* first, and appends nothing if that is there. A store, or anything else that writes, says
//! which alias classes it *clobbers*, and the facts in those classes are forgotten. The builder can be more exact than
//! the classes, because it knows which object is written. In
//!
//! ```lua
//! local a = p.x
//! q.y = 1       -- another name, so another class: p.x is still known
//! ORIGIN.x = 2  -- the same class. p.x is forgotten, unless p is known to be another constant or a new table
//! ```
//!
//! A fact is kept across a join if every path has it, and round a loop if the loop writes none of its classes. For
//! that, the builder adds up all that has been clobbered since the loop's head, whether or not any fact was lost.

use gibbous_vm::value::Tag;

use super::member;
use crate::build::Builder;
use crate::ir::{Address, AliasSet, Lua, Op, Region, ValueId, Width};
use crate::oracle::Name;

/// More facts make joins slower and keep more values alive.
const MOST_FACTS: usize = 64;

/// Something in the heap. The first operand is the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// Known only as a constant.
    Shape(ValueId),
    /// The shape, where it may be one of several.
    LoadedShape(ValueId),
    Slots(ValueId),
    /// Where a search has found a key, or a nil slot.
    Entry(ValueId, Name),
    /// A lower bound.
    SlotCapacity(ValueId),
    Metatable(ValueId),
    /// The table's own value, which may be nil.
    Field(ValueId, Name),
    Array(ValueId),
    ArrayLength(ValueId),
    /// The array part has no holes.
    Dense(ValueId),
    /// The table's own value, for a key that is in its array part.
    Element(ValueId, ValueId),
    /// The tag of such a value, which outlasts stores of others with the same tag.
    ElementTag(ValueId, ValueId),
    /// The table's own value, for a key that is either in its array part or 0.
    ElementOrZero(ValueId, ValueId),
    /// What `#` has given.
    Length(ValueId),
    /// An upvalue's value.
    Variable(ValueId),
    /// A closure's upvalue.
    Upvalue(ValueId, u8),
    OutermostClosure,
    /// The type id of C data, known only as a constant.
    CType(ValueId),
    /// A word is known to fit the integer form of a dialect that has only doubles.
    Fits(ValueId),
    /// The scalar at an offset from an address.
    CMemory(ValueId, i32, Width),
}

impl Fact {
    /// Equality, for searches. Most of the facts that one passes are of another kind, and are ruled out without a call.
    #[inline(always)]
    fn is(&self, other: &Fact) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self == other
    }

    pub fn class(self) -> AliasSet {
        match self {
            Fact::Shape(_) | Fact::LoadedShape(_) | Fact::Slots(_) | Fact::SlotCapacity(_) | Fact::Entry(..) => {
                AliasSet::SHAPES
            }
            Fact::Metatable(_) => AliasSet::METATABLES,
            Fact::Field(_, key) => AliasSet::field(key.id),
            Fact::Array(_) => AliasSet::ARRAYS,
            Fact::ArrayLength(_) | Fact::Dense(_) => AliasSet::ARRAYS | AliasSet::BORDERS,
            Fact::Element(..) => AliasSet::ELEMENT_VALUES,
            Fact::ElementTag(..) => AliasSet::ELEMENT_TAGS,
            Fact::ElementOrZero(..) => AliasSet::ELEMENT_VALUES | AliasSet::ENTRIES,
            Fact::Length(_) => AliasSet::ARRAYS | AliasSet::BORDERS | AliasSet::REACH,
            Fact::Variable(_) => AliasSet::VARIABLES,
            Fact::Upvalue(..) | Fact::OutermostClosure => AliasSet::CALLS,
            Fact::CType(_) | Fact::Fits(_) => AliasSet::NONE,
            Fact::CMemory(..) => AliasSet::C_MEMORY,
        }
    }
}

#[derive(Clone, Default)]
pub struct Facts(Vec<(Fact, Lua)>);

impl Facts {
    pub fn get(&self, fact: Fact) -> Option<Lua> {
        self.0.iter().rev().find(|known| known.0.is(&fact)).map(|known| known.1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Fact, Lua)> {
        self.0.iter().copied()
    }

    pub fn copy_from(&mut self, other: &Facts) {
        self.0.clone_from(&other.0);
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Lua> {
        self.0.iter_mut().map(|known| &mut known.1)
    }

    pub fn forget(&mut self, classes: AliasSet) {
        self.0.retain(|known| !known.0.class().overlaps(classes));
    }

    pub fn intersect(&mut self, other: &Facts) {
        // Paths that have just parted have most of their facts in the same places.
        let mut positions = 0..;
        self.0.retain(|known| {
            let is_same = |theirs: &(Fact, Lua)| theirs.1 == known.1 && theirs.0.is(&known.0);
            positions.next().and_then(|position| other.0.get(position)).is_some_and(is_same)
                || other.0.iter().any(is_same)
        });
    }
}

impl Builder<'_> {
    pub fn learn(&mut self, fact: Fact, value: Lua) {
        let facts = &mut self.state.facts.0;
        if let Some(known) = facts.iter_mut().find(|known| known.0.is(&fact)) {
            known.1 = value;
        } else if self.settings.load_elimination {
            if facts.len() == MOST_FACTS {
                facts.remove(0);
            }
            facts.push((fact, value));
        }
    }

    pub fn learn_word(&mut self, fact: Fact, word: ValueId) {
        self.learn(fact, Lua::new(Tag::Integer, word));
    }

    pub fn known_word(&self, fact: Fact) -> Option<ValueId> {
        self.state.facts.get(fact).map(|value| value.payload)
    }

    /// A word of the heap, loaded unless it is known.
    pub fn recall(&mut self, fact: Fact) -> ValueId {
        if let Some(word) = self.known_word(fact) {
            return word;
        }
        let word = match fact {
            Fact::Slots(table) => self.load_member(table, member::SLOTS),
            Fact::Metatable(object) => self.load_member(object, member::METATABLE),
            Fact::Array(table) => self.load_member(table, member::ARRAY),
            Fact::ArrayLength(table) => self.load_member(table, member::ARRAY_LENGTH),
            Fact::Upvalue(closure, index) => self.load_member(closure, member::upvalue(index)),
            Fact::OutermostClosure => self.emit(Op::Load(Address::Stack(0), Width::Bits64, Region::Closure), &[]),
            _ => unreachable!("{fact:?} is not a plain word"),
        };
        self.learn_word(fact, word);
        word
    }

    /// Notes that the code may have changed anything in these classes.
    pub fn clobber(&mut self, classes: AliasSet) {
        self.clobber_where(classes, |_, _| true);
    }

    /// Notes a change in these classes that affects only the facts for which `may_alias` holds.
    pub fn clobber_where(&mut self, classes: AliasSet, may_alias: impl Fn(&Self, Fact) -> bool) {
        (self.writes, self.recursion.writes) = (self.writes | classes, self.recursion.writes | classes);
        for index in (0..self.state.facts.0.len()).rev() {
            let fact = self.state.facts.0[index].0;
            if fact.class().overlaps(classes) && may_alias(self, fact) {
                self.state.facts.0.remove(index);
            }
        }
    }

    /// Whether two pointers that the current path has can be the same object.
    pub fn may_be_same(&self, left: ValueId, right: ValueId) -> bool {
        let is_distinct =
            |value: ValueId| matches!(self.graph[value].op, Op::Constant(_) | Op::Object(..) | Op::Allocate(_));
        // Values are numbered as they are made, and a new object is none that was there before it.
        let is_newer_made = matches!(self.graph[left.max(right)].op, Op::Allocate(_));
        left == right || !(is_newer_made || is_distinct(left) && is_distinct(right))
    }
}
