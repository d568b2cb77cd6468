//! Upvalues: variables that closures share. An open one points into a stack; a closed one points at its own slot.

use std::ptr::NonNull;

use super::Thread;
use crate::cache::Subject;
use crate::error::Result;
use crate::heap::{Gc, Header, Heap, Kind};
use crate::slot::{Slot, SlotPtr};
use crate::state::Vm;
use crate::value::Value;

#[repr(C)]
pub struct Upvalue {
    pub header: Header,
    pub location: SlotPtr,
    /// The value once closed. Until then its payload is the thread's next open upvalue, lower in the stack.
    pub own: Slot,
}

impl Upvalue {
    /// Optimized code has taken the value for a constant.
    pub const WATCHED: u8 = 4;
    /// A closure has assigned to the variable.
    pub const ASSIGNED: u8 = 8;

    pub(crate) fn closed_in_cell(cell: NonNull<u8>, value: Value) -> Gc<Upvalue> {
        let header = Header::new(Kind::Upvalue, 0);
        // SAFETY: the caller has allocated the cell for it.
        let mut upvalue =
            unsafe { Gc::create(cell, Upvalue { header, location: SlotPtr::NULL, own: Slot::new(value) }) };
        upvalue.location = upvalue.own_slot();
        upvalue
    }
}

impl Gc<Upvalue> {
    #[inline(always)]
    fn own_slot(self) -> SlotPtr {
        // SAFETY: that field is a slot.
        unsafe { SlotPtr::new(self.as_ptr().wrapping_byte_add(std::mem::offset_of!(Upvalue, own)).cast()) }
    }

    #[inline(always)]
    pub fn get(self) -> Value {
        self.location.get()
    }

    pub fn is_open(self) -> bool {
        self.location != self.own_slot()
    }

    #[inline(always)]
    pub(crate) fn next_open(self) -> Option<Gc<Upvalue>> {
        // SAFETY: while an upvalue is open, this is the next open one.
        (self.own.payload != 0).then(|| unsafe { Gc::from_address(self.own.payload as usize) })
    }
}

impl Thread {
    /// The open upvalues, from the top of the stack down.
    pub(crate) fn open_upvalues(&self) -> impl Iterator<Item = Gc<Upvalue>> + use<> {
        std::iter::successors(self.first_open, |upvalue| upvalue.next_open())
    }

    /// Closes the upvalues of a dead thread. The collector has marked the values of those that live.
    pub(crate) fn abandon_upvalues(&self) {
        for mut upvalue in self.open_upvalues() {
            let value = upvalue.get();
            upvalue.own.set(value);
            upvalue.location = upvalue.own_slot();
        }
    }
}

impl Vm {
    pub fn new_closed_upvalue(&mut self, value: Value) -> Result<Gc<Upvalue>> {
        Ok(Upvalue::closed_in_cell(self.heap.allocate(size_of::<Upvalue>())?, value))
    }

    /// The upvalue for a slot of the running thread's stack.
    #[inline(always)]
    pub(crate) fn capture(&mut self, location: SlotPtr) -> Result<Gc<Upvalue>> {
        self.capture_with(self.current, location, |heap| heap.allocate(size_of::<Upvalue>()))
    }

    /// The upvalue for a slot of a thread's stack. `allocate` gives its cell, unless it exists already.
    #[inline(always)]
    pub fn capture_with<E>(
        &mut self,
        mut thread: Gc<Thread>,
        location: SlotPtr,
        allocate: impl FnOnce(&mut Heap) -> std::result::Result<NonNull<u8>, E>,
    ) -> std::result::Result<Gc<Upvalue>, E> {
        let (mut above, mut below) = (None, thread.first_open);
        while let Some(upvalue) = below.filter(|upvalue| upvalue.location >= location) {
            if upvalue.location == location {
                return Ok(upvalue);
            }
            (above, below) = (below, upvalue.next_open());
        }
        let own = Slot::new(Value { payload: below.map_or(0, Gc::address) as u64, ..Value::NIL });
        let upvalue =
            // SAFETY: `allocate` gives a cell for an upvalue.
            unsafe { Gc::create(allocate(&mut self.heap)?, Upvalue { header: Header::new(Kind::Upvalue, 0), location, own }) };
        match above {
            Some(mut above) => above.own.payload = upvalue.address() as u64,
            None => thread.first_open = Some(upvalue),
        }
        if !thread.header.has(Thread::HAS_CAPTURED) {
            thread.header.flags |= Thread::HAS_CAPTURED;
            self.collector.capturing_threads.push(thread);
        }
        Ok(upvalue)
    }

    /// Closes the upvalues of `thread` at `level` and above.
    #[inline(always)]
    pub fn close_upvalues(&mut self, mut thread: Gc<Thread>, level: SlotPtr) {
        while let Some(mut upvalue) = thread.first_open.filter(|upvalue| upvalue.location >= level) {
            thread.first_open = upvalue.next_open();
            let value = upvalue.get();
            upvalue.own.set(value);
            upvalue.location = upvalue.own_slot();
            self.heap.barrier(upvalue, value);
        }
    }

    #[inline(always)]
    pub(crate) fn set_upvalue(&mut self, upvalue: Gc<Upvalue>, value: Value) {
        if !upvalue.header.has(Upvalue::ASSIGNED) {
            self.note_assignment(upvalue);
        }
        upvalue.location.set(value);
        self.heap.barrier(upvalue, value);
    }

    #[cold]
    pub(crate) fn note_assignment(&mut self, mut upvalue: Gc<Upvalue>) {
        if upvalue.header.has(Upvalue::WATCHED) {
            self.fire(Subject::Object(upvalue.object()));
        }
        upvalue.header.flags = upvalue.header.flags & !Upvalue::WATCHED | Upvalue::ASSIGNED;
    }
}
