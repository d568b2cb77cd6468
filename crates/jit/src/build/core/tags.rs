//! Tags: loading and storing tagged values, speculating on tags, and remembering what a guard or a branch has shown.

use gibbous_vm::deopt::Reason;
use gibbous_vm::value::{Tag, TagSet};

use super::join::Edge;
use crate::build::{Builder, Built};
use crate::ir::{Address, Class, Condition, Lua, Op, Operands, Region, ValueId, Width};
use crate::layout::{ARRAY_HEADER, SLOT, SLOT_TAG};
use crate::oracle::Bet;

/// A place in memory for a tagged value.
#[derive(Clone, Copy)]
pub enum Cell {
    Stack(i32),
    /// At an offset from a pointer.
    Slot(ValueId, i32, Region),
    /// In an array, at a key.
    Element(ValueId, ValueId),
}

impl Cell {
    fn region(self, of_tag: bool) -> Region {
        match self {
            Cell::Stack(_) => Region::Stack,
            Cell::Slot(.., region) => region,
            Cell::Element(..) if of_tag => Region::ElementTag,
            Cell::Element(..) => Region::Element,
        }
    }

    pub fn stack(slot: usize) -> Cell {
        Cell::Stack(slot as i32 * SLOT)
    }
}

impl Builder<'_> {
    /// The address of a cell's tag or payload, and its operands.
    fn address(&self, cell: Cell, of_tag: bool) -> (Address, Operands) {
        let extra = if of_tag { SLOT_TAG } else { 0 };
        match cell {
            Cell::Stack(offset) => (Address::Stack(offset + extra), Operands::new()),
            Cell::Slot(pointer, offset, _) => (Address::Field(offset + extra), [pointer][..].into()),
            Cell::Element(array, key) => match self.known_integer(key).filter(|key| (0..1 << 24).contains(key)) {
                Some(key) => (
                    Address::Field(if of_tag { i64::from(ARRAY_HEADER) - key } else { 8 * (key - 1) } as i32),
                    [array][..].into(),
                ),
                None => (if of_tag { Address::ElementTag } else { Address::Element }, [array, key][..].into()),
            },
        }
    }

    pub fn load_tag(&mut self, cell: Cell) -> ValueId {
        let (address, operands) = self.address(cell, true);
        self.emit(Op::Load(address, Width::Bits8, cell.region(true)), &operands)
    }

    pub fn load_payload(&mut self, cell: Cell, tag: ValueId) -> Lua {
        let (address, operands) = self.address(cell, false);
        // A nil in the stack may be the closing value of a loop over `next`, which keeps its position in the payload.
        let payload = match tag.as_tag() {
            Some(Tag::Nil) if !matches!(cell, Cell::Stack(_)) => ValueId::ZERO,
            Some(Tag::False | Tag::True) => ValueId::ZERO,
            Some(Tag::Float) => self.emit(Op::Load(address, Width::Float64, cell.region(false)), &operands),
            _ => self.emit(Op::Load(address, Width::Bits64, cell.region(false)), &operands),
        };
        Lua { tag, payload }
    }

    pub fn load(&mut self, cell: Cell) -> Lua {
        let tag = self.load_tag(cell);
        self.load_payload(cell, tag)
    }

    pub fn guard_cell(&mut self, cell: Cell, condition: Condition, tag: Tag, reason: Reason) {
        let (address, mut operands) = self.address(cell, true);
        operands.push(ValueId::of_tag(tag));
        self.check(Op::GuardMemory(address, Width::Bits8, condition, cell.region(true)), &operands, reason);
    }

    pub fn guard_stored_tag(&mut self, slot: usize, tag: Tag, reason: Reason) {
        self.guard_cell(Cell::stack(slot), Condition::Equal, tag, reason);
        self.state.slots[slot].value.tag = ValueId::of_tag(tag);
    }

    /// Loads a value that is expected to have one of the tags. If nil is not among them, the value is not nil.
    pub fn load_expecting(&mut self, cell: Cell, expected: TagSet) -> Built<Lua> {
        if let Some(tag) = expected.single()
            && self.bets_on(Bet::Tags)
        {
            self.guard_cell(cell, Condition::Equal, tag, Reason::Type);
            return Ok(self.load_payload(cell, ValueId::of_tag(tag)));
        }
        let value = if self.has_only_doubles() && expected.without(Tag::Nil) == TagSet::NUMBERS {
            // It is likely to be used as a float, which then need not pass through an integer register.
            let (tag, float) = (self.load_tag(cell), self.load_payload(cell, ValueId::of_tag(Tag::Float)));
            Lua { tag, payload: self.payload_bits(float) }
        } else {
            self.load(cell)
        };
        if !expected.contains(Tag::Nil) {
            self.guard(Condition::NotEqual, value.tag, ValueId::ZERO, Reason::Missing)?;
        }
        Ok(value)
    }

    /// Stores a value that has escaped, with no barrier. `old` is the tag that the cell has, if that is known.
    pub fn store_over(&mut self, cell: Cell, value: Lua, old: Option<ValueId>) {
        let keeps_position = matches!(cell, Cell::Stack(_)) && value.payload != ValueId::ZERO;
        if keeps_position || self.tags_of(value).iter().any(Tag::has_payload) {
            let (address, mut operands) = self.address(cell, false);
            operands.push(value.payload);
            self.emit(
                Op::Store(
                    address,
                    if value.is(Tag::Float) { Width::Float64 } else { Width::Bits64 },
                    cell.region(false),
                ),
                &operands,
            );
        }
        if old != Some(value.tag) {
            let (address, mut operands) = self.address(cell, true);
            operands.push(value.tag);
            self.emit(Op::Store(address, Width::Bits8, cell.region(true)), &operands);
        }
    }

    pub fn store(&mut self, cell: Cell, value: Lua) {
        self.store_over(cell, value, None);
    }

    pub fn barrier(&mut self, object: ValueId, value: Lua) {
        if self.tags_of(value).iter().any(Tag::is_collectable) {
            self.emit(Op::Barrier, &[object, value.tag, value.payload]);
        }
    }

    pub fn tags_of(&self, value: Lua) -> TagSet {
        self.graph[value.tag].tags
    }

    /// The operands whose comparison `Overlapping` says that `tag` is one of `tags`.
    pub fn membership(&mut self, tag: ValueId, tags: TagSet) -> (ValueId, ValueId) {
        (self.emit(Op::ShiftLeft, &[ValueId::ONE, tag]), self.count(tags.0.into()))
    }

    /// The payload as a word, whatever the tag.
    pub fn payload_bits(&mut self, value: Lua) -> ValueId {
        if self.graph.class(value.payload) == Class::Float {
            self.emit(Op::FloatToBits, &[value.payload])
        } else {
            value.payload
        }
    }

    /// The tag and the payload of each value, as a helper takes them.
    pub fn arguments(&mut self, first: &[ValueId], values: &[Lua]) -> Operands {
        let mut arguments = Operands::from(first);
        for &value in values {
            let value = self.escape(value);
            arguments.extend([value.tag, self.payload_bits(value)]);
        }
        arguments
    }

    /// Notes that `value` has turned out to have `tag`.
    pub fn refine(&mut self, value: Lua, tag: Tag) -> Lua {
        if value.known_tag().is_some() {
            return value;
        }
        let payload = if tag == Tag::Float { self.emit(Op::BitsToFloat, &[value.payload]) } else { value.payload };
        self.replace(value, Lua::new(tag, payload))
    }

    pub fn replace(&mut self, old: Lua, new: Lua) -> Lua {
        self.state.values_mut().filter(|value| **value == old).for_each(|value| *value = new);
        new
    }

    pub fn expect_tag(&mut self, value: Lua, tag: Tag) -> Built<Lua> {
        self.guard(Condition::Equal, value.tag, ValueId::of_tag(tag), Reason::Type)?;
        Ok(self.refine(value, tag))
    }

    /// Fixes the tag if feedback has seen only one.
    pub fn speculate(&mut self, value: Lua, seen: TagSet) -> Built<Lua> {
        match seen.intersection(self.tags_of(value)).single() {
            Some(tag) if value.known_tag().is_none() && self.bets_on(Bet::Tags) => self.expect_tag(value, tag),
            _ => Ok(value),
        }
    }

    /// The tags that a value is expected to have, given those that feedback has seen.
    pub fn expected_tags(&self, value: Lua, seen: TagSet) -> TagSet {
        if value.known_tag().is_some() { self.tags_of(value) } else { self.tags_of(value).intersection(seen) }
    }

    /// Splits the path by whether `value` has `tag`: first the one on which it has. Pass that one's value to
    /// [`Builder::refine`].
    pub fn split_on_tag(&mut self, value: Lua, tag: Tag) -> [Option<Edge>; 2] {
        self.split(Condition::Equal, value.tag, ValueId::of_tag(tag))
    }
}
