//! `lua_Debug`, which each interface lays out in its own way. C code need not have initialized any of it.

use crate::boundary::{State, Text};
use gibbous_vm::api::Frame;
use gibbous_vm::heap::Gc;
use std::ptr::NonNull;

/// Where an integer lies in the record, and how many bytes it has.
#[derive(Clone, Copy)]
pub struct Field {
    offset: usize,
    size: usize,
}

impl Field {
    /// One that this interface does not have.
    pub const ABSENT: Field = Field { offset: 0, size: 0 };

    pub const fn byte(offset: usize) -> Field {
        Field { offset, size: 1 }
    }

    pub const fn short(offset: usize) -> Field {
        Field { offset, size: 2 }
    }

    pub const fn int(offset: usize) -> Field {
        Field { offset, size: 4 }
    }

    pub const fn word(offset: usize) -> Field {
        Field { offset, size: 8 }
    }

    pub fn exists(self) -> bool {
        self.size != 0
    }
}

/// Every layout starts with these.
pub const EVENT: Field = Field::int(0);
pub const NAME: Field = Field::word(8);
pub const NAME_KIND: Field = Field::word(16);
pub const KIND: Field = Field::word(24);
pub const SOURCE: Field = Field::word(32);

pub struct Layout {
    pub source_length: Field,
    pub current_line: Field,
    pub first_line: Field,
    pub last_line: Field,
    pub upvalue_count: Field,
    pub parameter_count: Field,
    pub is_vararg: Field,
    pub added_arguments: Field,
    pub is_tail_call: Field,
    pub first_transferred: Field,
    pub transferred_count: Field,
    /// The offset of `LUA_IDSIZE` bytes.
    pub short_source: usize,
    /// The private part. It has the frame's position, and its thread if there is room.
    pub frame: Field,
}

/// Room for a record of any layout.
pub type Storage = [usize; 18];

const ID_SIZE: usize = 60;
const POSITION_BITS: u32 = 20;
const THREAD_ALIGNMENT: usize = 16;

/// A pointer to a record with the layout of the state that it is used with.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Record(NonNull<u8>);

impl Record {
    /// # Safety
    /// The storage must outlast the record.
    pub unsafe fn new(storage: &mut Storage) -> Record {
        Record(NonNull::from(storage).cast())
    }

    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    fn write(self, offset: usize, bytes: &[u8]) {
        // SAFETY: the layout has a field of this size there.
        unsafe { self.0.as_ptr().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub fn set(self, field: Field, value: impl Into<i64>) {
        self.write(field.offset, &value.into().to_le_bytes()[..field.size]);
    }

    pub fn set_text(self, field: Field, text: impl Into<Text>) {
        self.set(field, text.into().address() as i64);
    }

    pub fn set_short_source(self, layout: &Layout, name: &[u8]) {
        let mut padded = [0; ID_SIZE];
        padded[..name.len()].copy_from_slice(name);
        self.write(layout.short_source, &padded);
    }

    /// The bits of a field that has been set.
    pub fn get(self, field: Field) -> usize {
        let mut bytes = [0; _];
        // SAFETY: as in `write`.
        unsafe { self.0.as_ptr().add(field.offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), field.size) };
        usize::from_le_bytes(bytes)
    }

    /// Makes the record stand for the frame at a level of `state`. Tells whether there is one.
    pub fn aim(self, state: State, level: usize) -> bool {
        let Some(frame) = state.call().frame(state.view(), level) else { return false };
        let (field, thread) = (state.abi().record.frame, state.thread().address() / THREAD_ALIGNMENT);
        let thread = if field.size == size_of::<usize>() { thread } else { 0 };
        self.set(field, (thread << POSITION_BITS | frame.position()) as i64);
        true
    }

    pub fn frame<'a>(self, state: State) -> Option<Frame<'a>> {
        let id = self.get(state.abi().record.frame);
        let owner = match id >> POSITION_BITS {
            0 => state,
            // SAFETY: the C API requires a `lua_Debug` whose thread is still alive.
            thread => State::of(unsafe { Gc::from_address(thread * THREAD_ALIGNMENT) }),
        };
        owner.call().frame_at_position(owner.view(), id % (1 << POSITION_BITS))
    }
}
