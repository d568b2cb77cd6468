//! Closures of Lua functions and of native ones.

use std::ptr::NonNull;

use super::{Prototype, SharedUpvalue, Upvalue};
use crate::cache::Subject;
use crate::error::Result;
use crate::heap::{Gc, Header, Kind};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// A Lua function. Pointers to its upvalues follow it.
#[repr(C)]
pub struct Closure {
    pub(crate) header: Header,
    pub upvalue_count: u32,
    pub prototype: Gc<Prototype>,
}

crate::value::object_value!(Closure, Closure, as_closure, closure);

/// A native function with upvalues, which follow it as slots.
#[repr(C)]
pub struct NativeClosure {
    pub(crate) header: Header,
    pub(crate) upvalue_count: u32,
    /// A builtin or a C function.
    pub function: Value,
    /// If it has been given one. A store needs the write barrier.
    pub environment: Option<Gc<Table>>,
}

crate::value::object_value!(NativeClosure, NativeClosure, as_native_closure, native_closure);

// The heap relies on this when it has no room to note that a closure is gray.
const _: () = assert!(std::mem::offset_of!(Closure, prototype) == 8);

impl Closure {
    pub(crate) fn in_cell(
        cell: NonNull<u8>,
        prototype: Gc<Prototype>,
        upvalues: impl ExactSizeIterator<Item = Gc<Upvalue>>,
    ) {
        let header = Header::new(Kind::Closure, 0);
        // SAFETY: the caller has allocated the cell for it.
        let closure = unsafe { Gc::create(cell, Closure { header, upvalue_count: upvalues.len() as u32, prototype }) };
        upvalues.enumerate().for_each(|(index, upvalue)| closure.put_upvalue(index, upvalue));
    }
}

impl Gc<Closure> {
    pub(crate) fn is_stand_in(self) -> bool {
        self.prototype.stand_in == Some(self)
    }

    #[inline(always)]
    pub fn upvalue(self, index: usize) -> Gc<Upvalue> {
        debug_assert!(index < self.upvalue_count as usize);
        // SAFETY: verified bytecode names only upvalues that its closure has.
        unsafe { self.tail::<Gc<Upvalue>>().add(index).read() }
    }

    #[inline(always)]
    fn put_upvalue(self, index: usize, upvalue: Gc<Upvalue>) {
        debug_assert!(index < self.upvalue_count as usize);
        // SAFETY: as in `upvalue`.
        unsafe { self.tail::<Gc<Upvalue>>().add(index).write(upvalue) }
    }
}

impl Gc<NativeClosure> {
    #[inline(always)]
    fn first_upvalue(self) -> SlotPtr {
        // SAFETY: the upvalues follow the closure.
        unsafe { SlotPtr::new(self.tail()) }
    }

    /// The slot of an upvalue, counting from 0. A store to it needs the write barrier.
    #[inline(always)]
    pub fn upvalue(self, index: usize) -> Option<SlotPtr> {
        (index < self.upvalue_count as usize).then(|| self.first_upvalue() + index)
    }
}

impl Vm {
    /// Makes a closure whose upvalues `find` supplies.
    #[inline(always)]
    pub fn new_closure(
        &mut self,
        prototype: Gc<Prototype>,
        mut find: impl FnMut(&mut Vm, usize) -> Result<Gc<Upvalue>>,
    ) -> Result<Gc<Closure>> {
        let count = prototype.shared_upvalues.len();
        let build = |header| Closure { header, upvalue_count: count as u32, prototype };
        let closure = self.heap.create(Kind::Closure, count * size_of::<Gc<Upvalue>>(), build)?;
        for index in 0..count {
            let upvalue = find(self, index)?;
            closure.put_upvalue(index, upvalue);
            let shared = prototype.shared_upvalues[index];
            if shared != SharedUpvalue::VARIES && shared != SharedUpvalue::one(upvalue) {
                self.note_sharing(prototype, index, upvalue);
            }
        }
        Ok(closure)
    }

    /// Makes a closure of a function nested in `parent`, whose frame starts at `base`.
    #[inline(always)]
    pub fn instantiate(&mut self, prototype: Gc<Prototype>, parent: Gc<Closure>, base: SlotPtr) -> Result<Gc<Closure>> {
        self.new_closure(prototype, |vm, index| match prototype.captures[index] {
            (true, register) => vm.capture(base + register as usize),
            (false, upvalue) => Ok(parent.upvalue(upvalue as usize)),
        })
    }

    /// The closure that frames show in the place of any of this prototype's whose allocation was removed. It tells all
    /// that the prototype does, but its upvalues are nil.
    pub fn stand_in(&mut self, mut prototype: Gc<Prototype>) -> Result<Gc<Closure>> {
        if let Some(closure) = prototype.stand_in {
            return Ok(closure);
        }
        let (count, upvalue) = (prototype.captures.len(), self.new_closed_upvalue(Value::NIL)?);
        let build = |header| Closure { header, upvalue_count: count as u32, prototype };
        let closure = self.heap.create(Kind::Closure, count * size_of::<Gc<Upvalue>>(), build)?;
        (0..count).for_each(|index| closure.put_upvalue(index, upvalue));
        prototype.stand_in = Some(closure);
        self.heap.barrier(prototype, closure.into());
        Ok(closure)
    }

    #[cold]
    fn note_sharing(&mut self, mut prototype: Gc<Prototype>, index: usize, upvalue: Gc<Upvalue>) {
        if prototype.shared_upvalues[index] == SharedUpvalue::UNSET {
            prototype.shared_upvalues[index] = SharedUpvalue::one(upvalue);
            self.heap.mark(upvalue.object());
        } else {
            self.stop_sharing(prototype, index);
        }
    }

    pub fn stop_sharing(&mut self, mut prototype: Gc<Prototype>, index: usize) {
        prototype.shared_upvalues[index] = SharedUpvalue::VARIES;
        self.fire(Subject::SharedUpvalue(prototype, index as u8));
    }

    /// `debug.setupvalue`.
    pub(crate) fn assign_upvalue(&mut self, closure: Gc<Closure>, index: usize, value: Value) {
        let upvalue = closure.upvalue(index);
        if upvalue.is_open() {
            self.distrust_captured_variables();
        }
        self.set_upvalue(upvalue, value);
    }

    /// `debug.upvaluejoin`: makes `closure` use `upvalue` in the place of one of its own.
    pub(crate) fn join_upvalue(&mut self, closure: Gc<Closure>, index: usize, upvalue: Gc<Upvalue>) {
        if upvalue.is_open() && closure.prototype.assigns_upvalue(index) {
            self.distrust_captured_variables();
        }
        closure.put_upvalue(index, upvalue);
        self.heap.touch(closure);
        self.note_join(closure.prototype, index);
    }

    /// `setfenv`. Code that was compiled after the first such change to a closure of this function loads the cell again
    /// after each call, so a program may go on changing environments without any code being dropped.
    pub(crate) fn replace_environment(&mut self, closure: Gc<Closure>, environment: Gc<Table>) -> Result<()> {
        if closure.upvalue(0).get().is_identical(environment.into()) {
            return Ok(());
        }
        let (cell, mut prototype) = (self.new_closed_upvalue(environment.into())?, closure.prototype);
        let is_only_closure = prototype.is_main && prototype.shared_upvalues[0].get() == Some(closure.upvalue(0));
        closure.put_upvalue(0, cell);
        self.heap.touch(closure);
        if is_only_closure && prototype.sites.is_empty() {
            // It has never run, so nothing relies on the old cell, and its new globals can be constants too.
            prototype.shared_upvalues[0] = SharedUpvalue::UNSET;
            self.note_sharing(prototype, 0, cell);
        } else if !prototype.was_joined || prototype.shared_upvalues[0] != SharedUpvalue::VARIES {
            self.note_join(prototype, 0);
        }
        Ok(())
    }

    fn note_join(&mut self, mut prototype: Gc<Prototype>, index: usize) {
        self.stop_sharing(prototype, index);
        prototype.was_joined = true;
        self.fire(Subject::Object(prototype.object()));
    }

    /// Optimized code keeps a captured variable in a register if no closure's bytecode assigns to it. This ends that.
    fn distrust_captured_variables(&mut self) {
        self.watchpoints.captured_variables_are_volatile = true;
        self.fire(Subject::CapturedVariables);
    }

    /// Makes a closure of a builtin or a C function, with `count` upvalues copied from `values`.
    pub fn new_native_closure(&mut self, function: Value, values: SlotPtr, count: usize) -> Result<Gc<NativeClosure>> {
        let build = |header| NativeClosure { header, upvalue_count: count as u32, function, environment: None };
        let closure = self.heap.create(Kind::NativeClosure, count * SLOT_SIZE, build)?;
        (0..count).for_each(|index| (closure.first_upvalue() + index).initialize((values + index).get()));
        Ok(closure)
    }
}
