//! The indices by which C code names values: those of its frame, and the pseudo-indices.
//!
//! Each interface has other pseudo-indices, but all are far below 0. Nearer indices are told apart without asking which
//! interface it is.

use super::State;
use crate::abis::Abi;
use crate::abis::lua51::{ENVIRONMENT_INDEX, GLOBALS_INDEX};
use gibbous_vm::api::Val;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::NativeClosure;
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::Value;
use std::ffi::c_int;

const HIGHEST_PSEUDO_INDEX: c_int = -10_000;
const MOST_UPVALUES: c_int = 255;

/// What an index of [`HIGHEST_PSEUDO_INDEX`] or less stands for.
enum Place {
    Stack(SlotPtr),
    Registry,
    Environment,
    Globals,
    Upvalue(Gc<NativeClosure>, SlotPtr),
    Nothing,
}

impl State {
    #[inline(always)]
    pub fn registry_index(self) -> c_int {
        self.vm().foreign.registry_index
    }

    pub fn upvalue_index(self, number: c_int) -> c_int {
        self.vm().foreign.upvalue_origin - number
    }

    #[inline(always)]
    pub fn is_pseudo_index(self, index: c_int) -> bool {
        index <= HIGHEST_PSEUDO_INDEX && !matches!(self.locate(index), Place::Stack(_))
    }

    /// The slot of an index that is valid and not a pseudo-index.
    #[inline(always)]
    pub fn stack_slot(self, index: c_int) -> SlotPtr {
        let thread = self.thread();
        let origin = if index > 0 { thread.base - 1 } else { thread.top };
        origin.offset(index as isize)
    }

    #[inline(always)]
    fn upvalue_of(self, function: Value, index: c_int) -> Option<(Gc<NativeClosure>, SlotPtr)> {
        let closure = function.as_native_closure()?;
        Some((closure, closure.upvalue((self.vm().foreign.upvalue_origin - 1 - index) as usize)?))
    }

    /// The function whose upvalues the pseudo-indices name. In a hook, it is the one that caused the event.
    pub(super) fn function(self) -> Value {
        if !self.is_in_hook() {
            return self.thread().top_function();
        }
        self.call().frame(self.view(), 0).map_or(Value::NIL, |frame| frame.function().raw())
    }

    #[inline(never)]
    fn locate(self, index: c_int) -> Place {
        let (abi, thread) = (self.abi(), self.thread());
        match index {
            _ if index == abi.registry_index => return Place::Registry,
            ENVIRONMENT_INDEX if abi.dialect.has_environments => return Place::Environment,
            GLOBALS_INDEX if abi.dialect.has_environments => return Place::Globals,
            _ => {}
        }
        if let Some((closure, slot)) = self.upvalue_of(self.function(), index) {
            return Place::Upvalue(closure, slot);
        }
        if index > abi.registry_index && index.unsigned_abs() as usize <= thread.top - thread.base {
            return Place::Stack(self.stack_slot(index));
        }
        // A module's symbols need not show that it was built for another interface, but its pseudo-indices do.
        let has_index = |abi: &Abi| (abi.upvalue_origin - MOST_UPVALUES - 1..=abi.registry_index).contains(&index);
        match Abi::all().find(|other| has_index(other) && other.dialect != abi.dialect) {
            Some(other) => {
                self.fail(|call| call.error(format!("C code built for {}, but this is {}", other.dialect, abi.dialect)))
            }
            None => Place::Nothing,
        }
    }

    /// The value at an acceptable index, if there is one.
    #[inline(always)]
    pub fn find(self, index: c_int) -> Option<Value> {
        let thread = self.thread();
        if index > 0 {
            let slot = thread.base + (index - 1) as usize;
            if slot < thread.top { Some(slot.get()) } else { None }
        } else if index > HIGHEST_PSEUDO_INDEX {
            Some(self.stack_slot(index).get())
        } else if index == self.registry_index() {
            Some(self.vm().roots.registry.into())
        } else if let Some((_, slot)) = self.upvalue_of(thread.top_function(), index) {
            Some(slot.get())
        } else {
            self.find_slowly(index)
        }
    }

    #[cold]
    #[inline(never)]
    fn find_slowly(self, index: c_int) -> Option<Value> {
        match self.locate(index) {
            Place::Stack(slot) | Place::Upvalue(_, slot) => Some(slot.get()),
            Place::Registry => Some(self.vm().roots.registry.into()),
            Place::Environment => Some(Val::from(self.environment()).raw()),
            Place::Globals => Some(Val::from(self.globals()).raw()),
            Place::Nothing => None,
        }
    }

    #[inline(always)]
    pub fn get(self, index: c_int) -> Value {
        self.find(index).unwrap_or(Value::NIL)
    }

    #[inline(always)]
    pub fn set(self, index: c_int, value: Value) {
        if index > HIGHEST_PSEUDO_INDEX {
            self.stack_slot(index).set(value);
            self.note_store();
        } else if let Some((closure, slot)) = self.upvalue_of(self.thread().top_function(), index) {
            slot.set(value);
            self.vm().heap.barrier(closure, value);
        } else {
            self.set_slowly(index, value);
        }
    }

    #[cold]
    #[inline(never)]
    fn set_slowly(self, index: c_int, value: Value) {
        match self.locate(index) {
            Place::Stack(slot) => {
                slot.set(value);
                self.note_store();
            }
            Place::Registry => self.vm().roots.registry = value.as_table().unwrap_or(self.vm().roots.registry),
            Place::Upvalue(closure, slot) => {
                slot.set(value);
                self.vm().heap.barrier(closure, value);
            }
            Place::Environment if !self.thread().has_frames() => {
                self.fail(|call| call.vm().runtime_error("no calling environment"))
            }
            Place::Environment => _ = self.give_environment(self.function(), value),
            Place::Globals => _ = self.give_environment(self.thread().into(), value),
            Place::Nothing => {}
        }
    }
}
