//! Partial escape analysis. A new table exists only in the builder's state until something needs its address; it is
//! then allocated on that path alone, with its final shape and contents.

use gibbous_vm::heap::{CELL_SIZES, Kind, class_of};
use gibbous_vm::table::{EMPTY_ARRAY, ShapeId, Table, array_tag_bytes};
use gibbous_vm::value::Tag;

use super::facts::Fact;
use super::join::Join;
use super::state::State;
use super::types::Cell;
use super::{Builder, Built};
use crate::helpers::Helper;
use crate::ir::{Class, Lua, Op, Operands, RemovedTable, ValueId, Width};
use crate::layout::{self, SLOT, TABLE};

/// Each removed table is copied at every branch, so a function keeps no more than this many at once.
const MOST_REMOVED: usize = 16;
/// What a removed table costs the collector's budget: enough that a loop of them still brings a collection on.
const CHARGE: u32 = 16;
/// The fields of a new table whose values are kept as facts. More would push out other facts.
const MOST_FIELDS_REMEMBERED: usize = 4;

impl RemovedTable {
    pub(super) fn metatable(&self) -> Lua {
        self.contents[0]
    }

    pub(super) fn fields(&mut self) -> &mut [Lua] {
        &mut self.contents[1..=self.field_count]
    }

    pub(super) fn elements(&self) -> &[Lua] {
        &self.contents[1 + self.field_count..]
    }

    pub(super) fn set_element(&mut self, index: usize, value: Lua) {
        self.contents[1 + self.field_count + index] = value;
    }

    /// Lengthens the array part to `capacity`, if the table still fits in one cell then.
    pub(super) fn make_room(&mut self, capacity: usize) -> bool {
        let fits = capacity <= self.elements().len() || Table::inline_size(capacity, self.slot_capacity).is_some();
        if fits && capacity > self.elements().len() {
            self.contents.resize(1 + self.field_count + capacity, Lua::NIL);
        }
        fits
    }

    /// The border, if it does not depend on tags known only at run time.
    pub(super) fn length(&self, is_present: impl Fn(Lua) -> bool) -> Option<usize> {
        let length = self.elements().iter().take_while(|&&value| is_present(value)).count();
        self.elements()[length..].iter().all(|value| value.is(Tag::Nil)).then_some(length)
    }
}

impl Builder<'_> {
    pub(super) fn new_table(&mut self, elements: usize, fields: usize) -> Built<Lua> {
        if Table::inline_size(elements, fields).is_none() {
            let sizes = [self.count(elements), self.count(fields)];
            return Ok(Lua::new(Tag::Table, self.ask(Helper::NewTable, &sizes)?));
        }
        self.state.drop_unreachable_tables();
        if let Some(oldest) = self
            .state
            .tables
            .iter()
            .map(|table| table.identity)
            .min()
            .filter(|_| self.state.tables.len() >= MOST_REMOVED)
        {
            self.escape(Lua::new(Tag::Table, oldest));
        }
        let identity = self.new_value(Op::Removed, Operands::new(), Some(Class::Word), self.block);
        let charge = self.emit(Op::Charge(CHARGE), &[]);
        self.charges.insert(identity, charge);
        let contents = vec![Lua::NIL; 1 + elements];
        self.state.tables.push(RemovedTable {
            identity,
            shape: ShapeId::EMPTY,
            slot_capacity: fields,
            length_hint: 0,
            field_count: 0,
            contents,
        });
        let table = Lua::new(Tag::Table, identity);
        Ok(if self.settings.escape_analysis { table } else { self.escape(table) })
    }

    pub(super) fn removed(&self, value: Lua) -> Option<&RemovedTable> {
        self.state.tables.iter().find(|table| table.identity == value.payload)
    }

    pub(super) fn removed_mut(&mut self, value: Lua) -> Option<&mut RemovedTable> {
        self.state.tables.iter_mut().find(|table| table.identity == value.payload)
    }

    /// Brings up to date a value that was read before its table was allocated.
    pub(super) fn resolve(&self, value: Lua) -> Lua {
        self.state
            .allocated
            .iter()
            .find(|pair| pair.0 == value.payload)
            .map_or(value, |pair| Lua { payload: pair.1, ..value })
    }

    /// Makes sure that a value exists at run time.
    pub(super) fn escape(&mut self, value: Lua) -> Lua {
        let Some(index) = self.state.tables.iter().position(|table| table.identity == value.payload) else {
            return self.resolve(value);
        };
        let mut table = self.state.tables.swap_remove(index);
        let capacity = table.elements().len();
        let size = Table::inline_size(capacity, table.slot_capacity).expect("a removed table fits in a cell");
        let address = self.emit(Op::Allocate(CELL_SIZES[class_of(size)].into()), &[]);
        self.unit.graph[self.charges[&table.identity]].op = Op::Charge(0);
        self.state.allocated.push((table.identity, address));
        let allocated = self.replace(value, Lua::new(Tag::Table, address));
        table.contents.iter_mut().for_each(|value| *value = self.escape(*value));
        self.initialize(address, &mut table);
        // Nothing watches a new metatable, so it might make its owners weak.
        while let Some(owner) = self.state.tables.iter().find(|owner| owner.metatable() == allocated) {
            self.escape(Lua::new(Tag::Table, owner.identity));
        }
        allocated
    }

    pub(super) fn escape_all(&mut self) {
        self.state.drop_unreachable_tables();
        while let Some(table) = self.state.tables.last() {
            self.escape(Lua::new(Tag::Table, table.identity));
        }
    }

    fn initialize(&mut self, address: ValueId, table: &mut RemovedTable) {
        let capacity = table.elements().len();
        let header = Kind::Table as u64 | u64::from(Table::INLINE_SLOTS | Table::INLINE_ARRAY) << (8 * layout::FLAGS);
        let (shape, slots) = (self.shape(table.shape), self.add(address, TABLE.into()));
        let tags = TABLE + table.slot_capacity as i32 * SLOT;
        let payloads = tags + array_tag_bytes(capacity) as i32;
        let array = if capacity == 0 {
            self.count(EMPTY_ARRAY.payloads() as usize)
        } else {
            self.add(address, payloads.into())
        };
        let (array_capacity, slot_capacity) = (self.count(capacity), self.count(table.slot_capacity));
        let metatable = if table.metatable().is(Tag::Nil) { ValueId::ZERO } else { table.metatable().payload };
        let words = [
            (0, self.bits(header | u64::from(table.shape.0) << (8 * layout::SHAPE), Class::Word)),
            (layout::METATABLE, metatable),
            (layout::SLOTS, slots),
            (layout::ARRAY, array),
            (
                layout::ARRAY_CAPACITY,
                self.count(capacity | table.length_hint << (8 * (layout::LENGTH_HINT - layout::ARRAY_CAPACITY))),
            ),
            (layout::SLOT_CAPACITY, slot_capacity),
        ];
        words.into_iter().for_each(|(offset, word)| self.store_field(address, offset, Width::Word, word));
        for (index, &value) in table.fields().iter().enumerate() {
            self.initialize_slot(address, TABLE + index as i32 * SLOT, value);
        }
        if capacity > 0 {
            // The known tags are written a word at a time. They run backward from the payloads.
            let mut bytes = vec![0; array_tag_bytes(capacity)];
            bytes
                .iter_mut()
                .rev()
                .zip(table.elements())
                .for_each(|(byte, value)| *byte = value.known_tag().unwrap_or(Tag::Nil) as u8);
            for (index, &word) in bytes.as_chunks().0.iter().enumerate() {
                let word = self.bits(u64::from_le_bytes(word), Class::Word);
                self.store_field(address, tags + 8 * index as i32, Width::Word, word);
            }
            for (index, &value) in table.elements().iter().enumerate() {
                let key = self.count(index + 1);
                self.store_over(Cell::Element(array, key), value, value.known_tag().map(ValueId::of_tag));
            }
        }
        let facts = [Fact::Shape, Fact::Metatable, Fact::Slots, Fact::SlotCapacity, Fact::Array, Fact::ArrayCapacity];
        for (fact, word) in facts.into_iter().zip([shape, metatable, slots, slot_capacity, array, array_capacity]) {
            self.learn_word(fact(address), word);
        }
        for index in 0..table.field_count.min(MOST_FIELDS_REMEMBERED) {
            self.learn(Fact::Field(address, self.vm.shapes[table.shape].keys()[index]), table.fields()[index]);
        }
    }

    /// Fills a slot that has held nothing, clearing its flags.
    pub(super) fn initialize_slot(&mut self, pointer: ValueId, offset: i32, value: Lua) {
        let tag = value.known_tag().unwrap_or(Tag::Nil);
        let last_half = self.count((tag as usize) << (8 * (layout::SLOT_TAG - layout::SLOT_KEY_TAG)));
        self.store_field(pointer, offset + layout::SLOT_KEY_TAG, Width::Half, last_half);
        self.store_over(Cell::Slot(pointer, offset), value, Some(ValueId::of_tag(tag)));
    }

    /// Allocates each table that is not removed, with the same layout and in the same places, on every path.
    pub(super) fn reconcile_tables(&mut self, edges: &mut Join) {
        edges.iter_mut().for_each(|edge| edge.state.drop_unreachable_tables());
        while let Some(identity) =
            edges.iter().find_map(|edge| edges.iter().find_map(|other| disagreement(&edge.state, &other.state)))
        {
            for edge in edges.iter_mut() {
                self.within(edge, |builder| builder.escape(Lua::new(Tag::Table, identity)));
            }
        }
    }
}

/// A removed table of `state` that cannot be merged with what `other` has.
fn disagreement(state: &State, other: &State) -> Option<ValueId> {
    if state.tables.is_empty() {
        return None;
    }
    let conflict = |(own, theirs): (Lua, Lua)| {
        (own != theirs && state.tables.iter().any(|table| table.identity == own.payload)).then_some(own.payload)
    };
    let layout = |table: &RemovedTable| {
        (table.shape, table.slot_capacity, table.length_hint, table.contents.len(), table.metatable())
    };
    let in_tables = state.tables.iter().find_map(|table| {
        match other.tables.iter().find(|theirs| theirs.identity == table.identity && layout(theirs) == layout(table)) {
            Some(theirs) => table.contents.iter().copied().zip(theirs.contents.iter().copied()).find_map(conflict),
            None => Some(table.identity),
        }
    });
    let slots = state.slots.iter().zip(&other.slots).map(|(own, theirs)| (own.value, theirs.value));
    in_tables.or_else(|| slots.chain(state.carried.zip(other.carried)).find_map(conflict))
}
