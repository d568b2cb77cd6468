//! The members of the VM's structures that can change, each with its width and the region that it belongs to; and
//! the bits that those members hold.

use gibbous_vm::heap::Header;
use gibbous_vm::object::{CData, Upvalue};
use gibbous_vm::slot::Slot;
use gibbous_vm::string::Str;
use gibbous_vm::table::Table;

use crate::ir::{Region, Width};
use crate::layout;

/// An offset from a pointer, and what lies there.
#[derive(Clone, Copy)]
pub struct Member(pub i32, pub Width, pub Region);

pub const SLOTS: Member = Member(layout::SLOTS, Width::Bits64, Region::Shape);
pub const SHAPE: Member = Member(layout::SHAPE, Width::Bits32, Region::Shape);
pub const SLOT_CAPACITY: Member = Member(layout::SLOT_CAPACITY, Width::Bits32, Region::Shape);
pub const ENTRY_COUNT: Member = Member(layout::ENTRY_COUNT, Width::Bits32, Region::Shape);
pub const METATABLE: Member = Member(layout::METATABLE, Width::Bits64, Region::Metatable);
pub const ARRAY: Member = Member(layout::ARRAY, Width::Bits64, Region::Array);
pub const ARRAY_LENGTH: Member = Member(layout::ARRAY_LENGTH, Width::Bits32, Region::Length);
pub const ARRAY_FLAGS: Member = Member(layout::ARRAY_FLAGS, Width::Bits8, Region::Length);
pub const ARRAY_NOMINAL_SIZE: Member = Member(layout::ARRAY_NOMINAL_SIZE, Width::Bits32, Region::Length);
pub const ARRAY_CAPACITY: Member = Member(layout::ARRAY_CAPACITY, Width::Bits32, Region::Length);
pub const ARRAY_FIRST_TAG: Member = Member(layout::ARRAY_FIRST_TAG, Width::Bits16, Region::ElementTag);
pub const FLAGS: Member = Member(layout::FLAGS, Width::Bits8, Region::Runtime);
/// The same byte, for the bits that change only with the shape, or before any code can see them.
pub const SHAPE_FLAGS: Member = Member(layout::FLAGS, Width::Bits8, Region::Shape);
pub const SLOT_KEY_TAG: Member = Member(layout::SLOT_KEY_TAG, Width::Bits8, Region::AnyEntry);
pub const ENTRY_KEY: Member = Member(layout::ENTRY_KEY, Width::Bits64, Region::AnyEntry);
pub const UPVALUE_LOCATION: Member = Member(layout::UPVALUE_LOCATION, Width::Bits64, Region::Runtime);
/// The length, for a store that raises it.
pub const GREATER_ARRAY_LENGTH: Member = Member(layout::ARRAY_LENGTH, Width::Bits32, Region::Growth);

/// A closure's pointer to one of its upvalues.
pub fn upvalue(index: u8) -> Member {
    Member(layout::CLOSURE_UPVALUES + 8 * i32::from(index), Width::Bits64, Region::Closure)
}

/// Bits of [`FLAGS`].
pub const LONG_STRING: u8 = Str::LONG;
pub const INDIRECT_STRING: u8 = Str::INDIRECT;
pub const WEAK_TABLE: u8 = Header::WEAK;
pub const ZERO_SLOT: u8 = Table::ZERO_SLOT;
pub const SHARED_METATABLE: u8 = Table::SHARED;
pub const TABLE_IN_ONE_CELL: u8 = Table::INLINE_SLOTS | Table::INLINE_ARRAY;
pub const WATCHED_UPVALUE: u8 = Upvalue::WATCHED;
/// A bit of a slot's watch byte.
pub const WATCHED_SLOT: u8 = Slot::WATCHED;
/// A bit of the type id of C data.
pub const C_POINTER: u32 = CData::POINTER;

/// Whether a table with room for so many elements and fields has them all in its own cell.
pub fn fits_in_one_cell(elements: usize, fields: usize) -> bool {
    Table::inline_size(elements, fields).is_some()
}
