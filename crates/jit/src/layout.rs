//! Where the VM's structures keep what optimized code reads and writes.

use std::mem::offset_of;

use gibbous_vm::Vm;
use gibbous_vm::heap::{Cursor, Header};
use gibbous_vm::object::{CData, Closure, NativeClosure, Prototype, Queue, Thread, Upvalue, Userdata};
use gibbous_vm::slot::Slot;
use gibbous_vm::string::Str;
use gibbous_vm::table::{ArrayHeader, Entry, Layout, Shape, Table};

macro_rules! offsets {
    ($($name:ident = $type:ty, $($field:ident).+;)*) => { $(pub const $name: i32 = offset_of!($type, $($field).+) as i32;)* };
}

offsets! {
    COLOR = Header, color;
    FLAGS = Header, flags;
    ABSENT_EVENTS = Header, extra;
    SLOT_TAG = Slot, tag;
    SLOT_WATCH = Slot, watch;
    SLOT_NEXT = Slot, next;
    SLOT_KEY_TAG = Slot, key_tag;
    ENTRY_KEY = Entry, key_payload;
    SHAPE = Table, shape;
    METATABLE = Table, metatable;
    SLOTS = Table, slots;
    ARRAY = Table, array;
    ARRAY_LENGTH = Table, array_length;
    REACH = Table, reach;
    SLOT_CAPACITY = Table, slot_capacity;
    ENTRY_COUNT = Table, entry_count;
    SHAPE_LAYOUT = Shape, layout;
    SHAPE_COUNT = Shape, count;
    SHAPE_ABSENT_EVENTS = Shape, absent_events;
    LAYOUT_INDEX = Layout, index;
    LAYOUT_KEYS = Layout, first_key;
    STRING_HASH = Str, hash;
    STRING_LENGTH = Str, length;
    STRING_DATA = Str, data;
    CLOSURE_UPVALUE_COUNT = Closure, upvalue_count;
    CLOSURE_PROTOTYPE = Closure, prototype;
    NATIVE_CLOSURE_FUNCTION = NativeClosure, function.payload;
    UPVALUE_LOCATION = Upvalue, location;
    UPVALUE_OWN = Upvalue, own;
    USERDATA_CLASS = Userdata, class;
    C_DATA_TYPE = CData, type_id;
    PROTOTYPE_ENTRY = Prototype, entry;
    THREAD_BASE = Thread, base;
    THREAD_TOP = Thread, top;
    THREAD_SPILL = Thread, spill;
    THREAD_STACK = Thread, stack;
    THREAD_HOOK_REMAINING = Thread, hooks.remaining;
    THREAD_INTERRUPTED_BELOW = Thread, hooks.interrupted_below;
    CURSOR_NEXT = Cursor, next;
    CURSOR_END = Cursor, end;
    VM_STACK_LIMIT = Vm, stack_limit;
    VM_SPILL_LIMIT = Vm, spill_limit;
    VM_CURRENT = Vm, current;
    VM_NESTING = Vm, nesting;
    VM_NATIVE_ENTRY = Vm, optimized.native_entry;
    VM_INTERRUPTIONS = Vm, optimized.interruptions;
    VM_ERRNO = Vm, foreign.ffi.errno;
    VM_C_LANDING = Vm, foreign.ffi.landing;
    VM_WAS_CALLED_BACK = Vm, foreign.ffi.was_called_back;
    VM_POLL = Vm, heap.poll;
    VM_EPOCH = Vm, heap.epoch;
    VM_BUDGET = Vm, heap.budget;
    VM_CURSORS = Vm, heap.cursors;
    VM_SHAPES = Vm, shapes.first;
    VM_SAVED_REGISTERS = Vm, optimized.saved_registers;
    VM_AHEAD_FIRST = Vm, optimized.look_ahead.first;
    VM_AHEAD_NEXT = Vm, optimized.look_ahead.next;
    VM_AHEAD_TARGETS = Vm, optimized.look_ahead.targets;
    VM_AHEAD_RESULTS = Vm, optimized.look_ahead.results;
    VM_HELPER_PAYLOAD = Vm, optimized.helper_payload;
    VM_TYPE_METATABLES = Vm, roots.type_metatables;
    VM_TYPE_NAMES = Vm, names.types;
    VM_GUARDS_UNTIL_FAILURE = Vm, optimized.guards_until_failure;
}

/// An array part's header ends where its payloads start, and its tags go down from the byte before.
pub const ARRAY_HEADER: i32 = -(ArrayHeader::SIZE as i32);
pub const ARRAY_FLAGS: i32 = ARRAY_HEADER + offset_of!(ArrayHeader, flags) as i32;
pub const ARRAY_NOMINAL_SIZE: i32 = ARRAY_HEADER + offset_of!(ArrayHeader, nominal_size) as i32;
pub const ARRAY_CAPACITY: i32 = ARRAY_HEADER + offset_of!(ArrayHeader, capacity) as i32;
pub const ARRAY_FIRST_TAG: i32 = ARRAY_HEADER - 1;
const _: () = assert!(ARRAY_FLAGS == ARRAY_FIRST_TAG + 1);

pub const SLOT: i32 = size_of::<Slot>() as i32;
/// The second word of a function's slot.
pub const SLOT_LINK: i32 = 8;
pub const ENTRY: i32 = size_of::<Entry>() as i32;
pub const TABLE: i32 = size_of::<Table>() as i32;
pub const C_DATA_PAYLOAD: i32 = CData::PAYLOAD as i32;
pub const BUFFER_READ: i32 = (Queue::OFFSET + offset_of!(Queue, read)) as i32;
pub const BUFFER_WRITE: i32 = (Queue::OFFSET + offset_of!(Queue, write)) as i32;
pub const BUFFER_END: i32 = (Queue::OFFSET + offset_of!(Queue, end)) as i32;
pub const LONGEST_BUFFER: usize = Queue::LONGEST;
pub const CLOSURE_UPVALUES: i32 = size_of::<Closure>() as i32;

/// What a search that finds nothing points to. It is only ever read.
pub static NIL_SLOT: Slot = Slot::new(gibbous_vm::value::Value::NIL);
