//! Tables that have not been allocated: making them, and writing them out when they escape.
//!
//! A virtual table is a [`TableForm`], which has its shape and sizes, and a list of values: its metatable, its fields in the
//! order of the shape, and its elements. So `{ 10, x = y }` has the contents nil, `y`, 10. It stays virtual only while it
//! would fit in one cell of the heap.

use gibbous_vm::deopt::{Form, TableForm};
use gibbous_vm::heap::Kind;
use gibbous_vm::table::{ArrayHeader, Nominal, ShapeId, array_prefix_bytes, empty_array};
use gibbous_vm::value::Tag;

use crate::build::core::facts::Fact;
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Class, Condition, Lua, Op, Region, ValueId, VirtualObject, Width};
use crate::layout::{self, SLOT, TABLE};
use crate::oracle::Referent;
use crate::runtime::Helper;

/// The fields of a new table whose values are kept as facts. More would push out other facts.
const MOST_FIELDS_REMEMBERED: usize = 4;
/// A constructor that has learned to give more slots than this goes on learning, as its later tables may be far
/// smaller.
const MOST_SLOTS_ASSUMED: usize = 10;

impl VirtualObject {
    pub fn is_table(&self) -> bool {
        matches!(self.form, Form::Table(_))
    }

    pub fn table(&self) -> TableForm {
        if let Form::Table(form) = self.form { form } else { unreachable!("only a table is asked") }
    }

    pub fn metatable(&self) -> Lua {
        self.contents[0]
    }

    pub fn fields(&mut self) -> &mut [Lua] {
        let count = self.table().field_count;
        &mut self.contents[1..=count]
    }

    pub fn elements(&self) -> &[Lua] {
        &self.contents[1 + self.table().field_count..]
    }

    pub fn set_element(&mut self, index: usize, value: Lua) {
        let first = 1 + self.table().field_count;
        self.contents[first + index] = value;
    }

    /// Adds a field, which gives the table `shape`, if it still fits in one cell then.
    pub fn add_field(&mut self, shape: ShapeId, value: Lua) -> bool {
        let old = self.table();
        let (field_count, slot_capacity) = (old.field_count + 1, old.slot_capacity.max(old.field_count + 1));
        let fits = member::fits_in_one_cell(self.elements().len(), slot_capacity);
        if fits {
            self.form = Form::Table(TableForm { shape, field_count, slot_capacity, ..old });
            self.contents.insert(field_count, value);
        }
        fits
    }

    /// Lengthens the array part to `capacity`, if the table still fits in one cell then.
    pub fn make_room(&mut self, capacity: usize) -> bool {
        let form = self.table();
        let fits = capacity <= self.elements().len() || member::fits_in_one_cell(capacity, form.slot_capacity);
        if fits && capacity > self.elements().len() {
            self.contents.resize(1 + form.field_count + capacity, Lua::NIL);
        }
        fits
    }
}

impl Builder<'_> {
    /// The table of the constructor being built.
    pub fn construct_table(&mut self) -> Built<Lua> {
        let (elements, fields, nominal) = self.oracle.constructor_sizes(self.site());
        // A constructor has fewer slots than it declares if its tables become dictionaries.
        let has_usual_slots = (nominal.nodes()..=nominal.nodes() + MOST_SLOTS_ASSUMED).contains(&fields);
        if member::fits_in_one_cell(elements, fields) && has_usual_slots {
            return Ok(self.new_virtual_table(elements, fields, nominal));
        }
        let site = self.object(self.site());
        Ok(Lua::new(Tag::Table, self.ask(Helper::NewTable, &[site])?))
    }

    pub fn new_virtual_table(&mut self, elements: usize, fields: usize, nominal: Nominal) -> Lua {
        self.make_room_for_virtual();
        let form = TableForm {
            shape: ShapeId::EMPTY,
            field_count: 0,
            slot_capacity: fields,
            length: 0,
            has_zero_slot: false,
            nominal,
        };
        let table = self.new_virtual(Form::Table(form), vec![Lua::NIL; 1 + elements]);
        self.charge(table)
    }

    /// `table.new` and `table.create`.
    pub fn new_sized_table(&mut self, elements: ValueId, fields: ValueId) -> Built<Lua> {
        let known = |size| usize::try_from(i32::try_from(self.known_integer(size)?).ok()?).ok();
        match known(elements).zip(known(fields)).filter(|sizes| member::fits_in_one_cell(sizes.0, sizes.1)) {
            Some((elements, fields)) => {
                Ok(self.new_virtual_table(elements, fields, Nominal::new(self.table_rules(), elements, fields)))
            }
            None => Ok(Lua::new(Tag::Table, self.ask(Helper::NewSizedTable, &[elements, fields])?)),
        }
    }

    pub fn virtual_table(&self, value: Lua) -> Option<&VirtualObject> {
        self.state.virtual_object(value).filter(|object| object.is_table())
    }

    pub fn virtual_table_mut(&mut self, value: Lua) -> Option<&mut VirtualObject> {
        self.state.virtual_object_mut(value).filter(|object| object.is_table())
    }

    pub fn initialize_table(&mut self, allocated: Lua, table: &mut VirtualObject) {
        let (address, form, capacity) = (allocated.payload, table.table(), table.elements().len());
        let flags = member::TABLE_IN_ONE_CELL | if form.has_zero_slot { member::ZERO_SLOT } else { 0 };
        let header = Kind::Table as u64 | u64::from(flags) << (8 * layout::FLAGS);
        let (shape, slots) = (self.object(form.shape), self.add(address, TABLE.into()));
        let tags = TABLE + form.slot_capacity as i32 * SLOT;
        let payloads = tags + array_prefix_bytes(capacity) as i32;
        let array = if capacity == 0 {
            self.object(Referent::Address(empty_array(form.nominal.rules_and_nodes, false) as u64))
        } else {
            self.add(address, payloads.into())
        };
        let visible = form.length.min(form.nominal.unwatched());
        let (length, slot_capacity) = (self.count(visible), self.count(form.slot_capacity));
        let metatable = if table.metatable().is(Tag::Nil) { ValueId::ZERO } else { table.metatable().payload };
        let reach = form.nominal.reach as usize;
        let words = [
            (
                0,
                self.object(Referent::TableHeader(header | u64::from(form.shape.0) << (8 * layout::SHAPE), form.shape)),
            ),
            (layout::METATABLE, metatable),
            (layout::SLOTS, slots),
            (layout::ARRAY, array),
            (layout::ARRAY_LENGTH, self.count(visible | reach << (8 * (layout::REACH - layout::ARRAY_LENGTH)))),
            (layout::SLOT_CAPACITY, slot_capacity),
        ];
        words.into_iter().for_each(|(offset, word)| self.initialize(address, offset, Width::Bits64, word));
        for (index, &value) in table.fields().iter().enumerate() {
            self.initialize_slot(address, TABLE + index as i32 * SLOT, Region::New, value);
        }
        if capacity > 0 {
            self.initialize_array(address, tags, array, table);
        }
        let facts = [Fact::Shape, Fact::Metatable, Fact::Slots, Fact::SlotCapacity, Fact::Array, Fact::ArrayLength];
        for (fact, word) in facts.into_iter().zip([shape, metatable, slots, slot_capacity, array, length]) {
            self.learn_word(fact(address), word);
        }
        for index in 0..form.field_count.min(MOST_FIELDS_REMEMBERED) {
            let name = self.oracle.name_in_slot(form.shape, index);
            self.learn(Fact::Field(address, name), table.fields()[index]);
        }
        // While this table was virtual, the builder saw every store to it. From now on it may be given a `__mode`
        // unseen, which would make weak any table that has it for a metatable. So those cannot stay virtual either.
        while let Some(owner) =
            self.state.objects.iter().find(|owner| owner.is_table() && owner.metatable() == allocated)
        {
            self.escape(owner.value());
        }
    }

    /// Writes the array part, whose memory starts at `offset` in the table's cell.
    fn initialize_array(&mut self, address: ValueId, offset: i32, array: ValueId, table: &VirtualObject) {
        let (form, capacity) = (table.table(), table.elements().len());
        let elements = &table.elements()[..form.length];
        let is_hiding = form.length > form.nominal.unwatched();
        let flags = match (is_hiding, elements.iter().any(|&value| self.presence(value.tag) == Some(false))) {
            (true, _) => ArrayHeader::HOLES | ArrayHeader::HIDING,
            (false, true) => ArrayHeader::HOLES,
            (false, false) => 0,
        };
        // The header and the known tags, which run backward from it, are written a word at a time.
        let mut bytes = vec![0; array_prefix_bytes(capacity) - ArrayHeader::SIZE];
        bytes
            .iter_mut()
            .rev()
            .zip(elements)
            .for_each(|(byte, value)| *byte = value.known_tag().unwrap_or(Tag::Nil) as u8);
        bytes.extend(ArrayHeader::new(flags, form.nominal, capacity).bytes());
        for (index, &word) in bytes.as_chunks().0.iter().enumerate() {
            let word = self.bits(u64::from_le_bytes(word), Class::Word);
            self.initialize(address, offset + 8 * index as i32, Width::Bits64, word);
        }
        let mut has_nil = ValueId::ZERO;
        for (index, &value) in elements.iter().enumerate() {
            let key = self.count(index + 1);
            self.store_over(Cell::Element(array, key), value, value.known_tag().map(ValueId::of_tag));
            if flags == 0 && self.presence(value.tag).is_none() {
                let is_nil = self.emit(Op::Compare(Condition::Equal), &[value.tag, ValueId::ZERO]);
                has_nil = self.emit(Op::Or, &[has_nil, is_nil]);
            }
        }
        if has_nil != ValueId::ZERO {
            const _: () = assert!(ArrayHeader::HOLES == 1);
            self.initialize(array, layout::ARRAY_FLAGS, Width::Bits8, has_nil);
        } else if flags == 0 {
            self.learn_word(Fact::Dense(address), ValueId::ONE);
        }
    }

    /// Fills a slot that has held nothing, clearing its flags.
    pub fn initialize_slot(&mut self, pointer: ValueId, offset: i32, region: Region, value: Lua) {
        let tag = value.known_tag().unwrap_or(Tag::Nil);
        let last_half = self.count((tag as usize) << (8 * (layout::SLOT_TAG - layout::SLOT_KEY_TAG)));
        self.store_member(pointer, member::Member(offset + layout::SLOT_KEY_TAG, Width::Bits32, region), last_half);
        self.store_over(Cell::Slot(pointer, offset, region), value, Some(ValueId::of_tag(tag)));
    }
}
