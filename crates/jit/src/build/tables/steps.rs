//! The optimizer's implementation of the steps of cache cases, which appends the IR that does each of them. The cases
//! themselves are declared in the VM's `cache/steps.rs`.

use gibbous_vm::cache::{AddField, Inherit, Locate};
use gibbous_vm::deopt::Reason;
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::Tag;

use crate::build::core::facts::Fact;
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built, Stop};
use crate::ir::{AliasSet, Condition, Lua, Op, Region, ValueId};
use crate::layout::SLOT;
use crate::oracle::{Bet, Constant, Name, Table};
use crate::runtime::Helper;

pub struct Locating<'a, 'b> {
    pub builder: &'a mut Builder<'b>,
    pub table: ValueId,
    pub key: Name,
}

impl Locate for Locating<'_, '_> {
    type Slot = Cell;

    fn slot_at(&mut self, index: u8) -> Cell {
        Cell::Slot(self.builder.recall(Fact::Slots(self.table)), i32::from(index) * SLOT, Region::Field(self.key.id))
    }

    fn search_dictionary(&mut self) -> Option<Cell> {
        let Locating { ref mut builder, table, key } = *self;
        let operands = [table, builder.constant(key).payload, ValueId::of_tag(Tag::String)];
        let slot =
            builder.known_word(Fact::Entry(table, key)).unwrap_or_else(|| builder.emit(Op::FindEntry, &operands));
        builder.learn_word(Fact::Entry(table, key), slot);
        Some(Cell::Slot(slot, 0, Region::Field(key.id)))
    }
}

pub struct Adding<'a, 'b> {
    builder: &'a mut Builder<'b>,
    table: ValueId,
    old_shape: ShapeId,
    key: Name,
    value: Lua,
    /// Where the table's slots are, once it has room.
    slots: ValueId,
}

impl<'a, 'b> Adding<'a, 'b> {
    pub fn new(builder: &'a mut Builder<'b>, table: ValueId, old_shape: ShapeId, key: Name, value: Lua) -> Self {
        Adding { builder, table, old_shape, key, value, slots: ValueId::NONE }
    }
}

impl AddField for Adding<'_, '_> {
    type Failure = Stop;

    fn make_room(&mut self, slot: u8) -> Built {
        let Adding { ref mut builder, table, .. } = *self;
        let used = builder.count(slot.into());
        let known = builder.known_word(Fact::SlotCapacity(table));
        let has_room = known.is_some_and(|capacity| builder.decide(Condition::Below, used, capacity) == Some(true));
        if !has_room && !builder.site().has_grown() && builder.bets_on(Bet::SlotsHaveRoom) {
            builder.guard_member(table, member::SLOT_CAPACITY, Condition::Greater, used, Reason::Bounds);
        } else if !has_room {
            let capacity = builder.load_member(table, member::SLOT_CAPACITY);
            builder.rarely(Condition::LessOrEqual, capacity, used, |builder| {
                builder.ask(Helper::GrowSlots, &[table])?;
                builder.clobber_where(
                    AliasSet::SHAPES,
                    |builder, fact| matches!(fact, Fact::Slots(other) if builder.may_be_same(other, table)),
                );
                Ok(())
            })?;
        }
        self.slots = builder.recall(Fact::Slots(table));
        Ok(())
    }

    fn set_shape(&mut self, shape: ShapeId) {
        let Adding { ref mut builder, table, old_shape, .. } = *self;
        let (old, new) = (builder.object(old_shape), builder.object(shape));
        builder.store_member(table, member::SHAPE, new);
        // A table that is known to have another shape is another table.
        builder.clobber_where(AliasSet::SHAPES, |builder, fact| match fact {
            Fact::Shape(other) => builder.known_word(fact) == Some(old) && builder.may_be_same(other, table),
            fact => matches!(fact, Fact::LoadedShape(_)),
        });
        builder.learn_word(Fact::Shape(table), new);
    }

    fn initialize(&mut self, slot: u8) {
        self.builder.initialize_slot(self.slots, i32::from(slot) * SLOT, Region::Field(self.key.id), self.value);
    }

    fn barrier(&mut self) {
        self.builder.barrier(self.table, self.value);
    }
}

pub struct Inheriting<'a, 'b> {
    pub builder: &'a mut Builder<'b>,
    pub object: Lua,
    pub key: Lua,
}

impl Inherit<Constant, Table> for Inheriting<'_, '_> {
    type Outcome = Built<Lua>;

    fn receiver_is_table(&self) -> bool {
        self.object.is(Tag::Table)
    }

    fn give(self, value: Option<Constant>) -> Built<Lua> {
        Ok(value.map_or(Lua::NIL, |value| self.builder.constant(value)))
    }

    fn call(self, function: Constant, inherited: Option<Table>) -> Built<Lua> {
        let site = self.builder.site();
        if !site.has_called_metamethod() {
            return self.walk();
        }
        let receiver = inherited.map_or(self.object, |table| self.builder.constant(table));
        self.builder.call_handler(site, function, &[receiver, self.key])
    }

    fn walk(self) -> Built<Lua> {
        self.builder.inherit(self.object, self.key)
    }
}
