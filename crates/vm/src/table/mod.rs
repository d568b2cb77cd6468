//! Tables: an array part for the keys from 1 up, and either shaped slots or a dictionary for the rest.
//!
//! A table starts shaped. It turns into a dictionary when it is given a key that is not a constant short string, or too
//! many keys, and turns back only if all its keys move to the array part. Both keep keys in the order of insertion, and
//! storing nil keeps the slot.
//!
//! Key 0 has a shaped slot too, if it is the table's first key outside the array part. It is then always the first slot, so
//! a list that counts from 0 needs no dictionary, and finding its first element needs no search.
//!
//! This is storage alone. Metamethods, watchpoints and errors other than for memory belong to `semantics`.

mod appends;
mod array;
mod barrier;
mod clear;
mod dictionary;
mod event;
mod gradual;
mod insert;
mod list;
mod nominal;
mod read_only;
mod redistribute;
mod resize;
mod shape;
mod traverse;

use std::cell::Cell;
use std::ptr::NonNull;

pub(crate) use array::array_bytes;
pub use array::{ArrayHeader, array_prefix_bytes, empty_array};
pub use dictionary::{Entry, INTEGER_HASH_MULTIPLIER, INTEGER_HASH_RUN_BITS};
pub(crate) use event::EVENTS;
pub use event::Event;
use gibbous_bytecode::number::float_to_integer;
pub use list::Searcher;
pub use nominal::{Keys, Nominal};
pub use resize::{FIRST_CAPACITY, capacity_for};
pub(crate) use shape::MOST_FIELDS;
pub use shape::{Layout, Shape, ShapeId, Shapes};
pub use traverse::{AFTER_ZERO, AMONG_FIELDS};

use crate::error::Result;
use crate::heap::{Gc, Header, Heap, Kind, LARGEST_CELL};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::string::Str;
use crate::value::{Tag, Value};

#[repr(C)]
pub struct Table {
    /// Its `extra` byte has a bit for each common metamethod that this table is known to lack.
    pub header: Header,
    pub shape: ShapeId,
    pub metatable: Option<Gc<Table>>,
    /// The shape's slots, or the dictionary's entries.
    pub slots: SlotPtr,
    /// The array part's payloads, going up. Its header and its tags lie before them.
    pub array: *mut u64,
    pub array_length: u32,
    /// [`Nominal::reach`].
    pub reach: Cell<u32>,
    pub slot_capacity: u32,
    /// How many of a dictionary's entries have been used.
    pub entry_count: u32,
}

const _: () = assert!(size_of::<Table>() == 48);
crate::value::object_value!(Table, Table, as_table, table);

impl Table {
    /// The slots lie in the table's own cell.
    pub const INLINE_SLOTS: u8 = 4;
    /// The array part lies in the table's own cell, after any slots.
    pub const INLINE_ARRAY: u8 = 8;
    pub const READ_ONLY: u8 = 16;
    /// The table is shaped, and its first slot is for key 0. Its shape has `Names::zero` there.
    pub const ZERO_SLOT: u8 = 32;
    /// The table is a metatable that stands for many equal ones, and that no program may hold.
    pub const SHARED: u8 = 64;
    /// More array elements than this are not put in the table's own cell, where they would stay after it grew.
    const MOST_INLINE_ELEMENTS: usize = 16;

    /// The size of the cell for a table that holds its slots and its array part itself, if it may.
    #[inline]
    pub fn inline_size(elements: usize, fields: usize) -> Option<usize> {
        let fits = elements <= Table::MOST_INLINE_ELEMENTS && fields <= MOST_FIELDS;
        fits.then(|| size_of::<Table>() + fields * SLOT_SIZE + array_bytes(elements))
            .filter(|&size| size <= LARGEST_CELL)
    }

    /// Makes an empty table in a new cell of [`Table::inline_size`].
    #[inline(always)]
    pub(crate) fn in_cell(cell: NonNull<u8>, elements: usize, fields: usize, nominal: Nominal) -> Gc<Table> {
        let empty = Table {
            header: Header::new(Kind::Table, Table::INLINE_SLOTS | Table::INLINE_ARRAY),
            shape: ShapeId::EMPTY,
            metatable: None,
            slots: SlotPtr::NULL,
            array: empty_array(nominal.rules_and_nodes, false),
            array_length: 0,
            reach: Cell::new(nominal.reach),
            slot_capacity: fields as u32,
            entry_count: 0,
        };
        // SAFETY: the caller has allocated the cell for it.
        let mut table = unsafe { Gc::create(cell, empty) };
        // SAFETY: the cell has room for the slots after the table.
        table.slots = unsafe { SlotPtr::new(table.tail()) };
        if elements > 0 {
            let memory = (table.slots + fields).as_ptr().cast();
            table.adopt_empty_array(memory, ArrayHeader::new(0, nominal, elements));
        }
        table
    }

    /// How many slots the collector has to look at, at most.
    #[inline]
    pub(crate) fn extent(&self) -> usize {
        self.array_extent() + self.slot_capacity as usize
    }

    #[inline(always)]
    pub fn get_integer(&self, key: i64) -> Value {
        if self.array_index(key).is_none() {
            self.reach_to(key);
        }
        self.peek_integer(key)
    }

    /// Like [`Table::get_integer`], for a read that the program has not asked for.
    #[inline(always)]
    pub fn peek_integer(&self, key: i64) -> Value {
        match self.element_index(key) {
            Some(index) => self.element(index),
            None if self.shape.is_dictionary() => self.find_bits(Value::integer(key)).map_or(Value::NIL, SlotPtr::get),
            None if self.has_slot_for(key) => self.slots.get(),
            None => Value::NIL,
        }
    }

    /// Whether this integer key has a shaped slot.
    #[inline(always)]
    pub fn has_slot_for(&self, key: i64) -> bool {
        key == 0 && self.header.has(Table::ZERO_SLOT)
    }

    /// The slot of a short string key.
    #[inline(always)]
    pub fn find_field(&self, shapes: &Shapes, key: Gc<Str>) -> Option<SlotPtr> {
        if self.shape.is_dictionary() {
            self.find_short(key)
        } else {
            shapes[self.shape].find(key).map(|index| self.slots + index)
        }
    }

    /// The slot of a normalized key that is not in the array part.
    #[inline(always)]
    pub fn find(&self, shapes: &Shapes, key: Value) -> Option<SlotPtr> {
        match key.as_string() {
            Some(string) if string.is_short() => self.find_field(shapes, string),
            _ if !self.shape.is_dictionary() => {
                key.as_integer().is_some_and(|key| self.has_slot_for(key)).then_some(self.slots)
            }
            Some(string) => self.find_long(string),
            None => self.find_bits(key),
        }
    }
}

/// Gives equal keys equal bits.
#[inline(always)]
pub fn normalize_key(key: Value) -> Value {
    match key.tag {
        Tag::Float => float_to_integer(f64::from_bits(key.payload)).map_or(key, Value::integer),
        Tag::Nil | Tag::False | Tag::True => Value { payload: 0, tag: key.tag },
        _ => key,
    }
}

/// What it takes to make a table, or to change how much it can hold.
pub struct Tables<'a> {
    pub(crate) heap: &'a mut Heap,
    pub(crate) shapes: &'a Shapes,
}

impl Tables<'_> {
    /// Makes a table with room for the keys 1 to `elements` and for `fields` others, which may be more than the program has
    /// asked for.
    #[inline(always)]
    pub fn new_table_with_room(&mut self, elements: usize, fields: usize, nominal: Nominal) -> Result<Gc<Table>> {
        match Table::inline_size(elements, fields) {
            Some(size) => Ok(Table::in_cell(self.heap.allocate(size)?, elements, fields, nominal)),
            None => self.new_large_table(elements, fields, nominal),
        }
    }

    #[inline(never)]
    fn new_large_table(&mut self, elements: usize, fields: usize, nominal: Nominal) -> Result<Gc<Table>> {
        let fields_fit = Table::inline_size(0, fields).is_some();
        let mut table = self.new_table_with_room(0, if fields_fit { fields } else { 0 }, nominal)?;
        if fields > MOST_FIELDS {
            self.reserve_entries(table, fields)?;
        }
        self.reserve_elements(table, elements)?;
        table.set_nominal(nominal);
        Ok(table)
    }
}
