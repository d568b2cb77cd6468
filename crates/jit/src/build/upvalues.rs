//! Reading and writing upvalues, and closing variables.

use gibbous_vm::cache::Subject;
use gibbous_vm::deopt::{Form, Reason};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::{Prototype, Upvalue};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet, Value};

use super::facts::Fact;
use super::state::Slot;
use super::types::Cell;
use super::{Builder, Built, member};
use crate::analysis::{Registers, can_write_before_closing};
use crate::ir::{AliasSet, Condition, Lua, Op, Region, RemovedObject, ValueId};
use crate::layout;
use crate::runtime::{DECLINED, Helper};

impl Builder<'_> {
    /// The current function, or unloaded for the outermost one.
    fn own_closure(&self) -> Lua {
        self.function_in(self.function().base - 1, self.function().closure)
    }

    pub(super) fn closure_address(&mut self) -> ValueId {
        let closure = self.own_closure();
        if closure == Lua::UNLOADED { self.recall(Fact::OutermostClosure) } else { self.escape(closure).payload }
    }

    /// The upvalue that all closures of a prototype have. When it dies they are free to share another, so the code
    /// has to die with it.
    pub(super) fn shared_upvalue(&mut self, prototype: Gc<Prototype>, index: usize) -> Option<Gc<Upvalue>> {
        let upvalue = prototype.shared_upvalues[index].get()?;
        self.depend(Subject::SharedUpvalue(prototype, index as u8));
        self.unit.objects.insert(upvalue.object());
        Some(upvalue)
    }

    /// One of the current function's upvalues, if it is the same for every closure that runs this code.
    fn constant_upvalue(&mut self, index: usize) -> Option<Gc<Upvalue>> {
        let (prototype, closure) = (self.function().prototype, self.own_closure());
        if let Some(upvalue) = self.shared_upvalue(prototype, index) {
            return Some(upvalue);
        }
        if let Some(closure) = self.state.removed(closure) {
            return self
                .graph()
                .constant(closure.contents[1 + index].payload)
                .map(|address| Gc::from_address(address as usize));
        }
        let closure = Some(closure).filter(|&closure| closure != Lua::UNLOADED && !prototype.was_joined)?;
        Some(self.known_value(closure)?.closure().upvalue(index))
    }

    /// One of the current function's upvalues, which may be removed.
    pub(super) fn upvalue(&mut self, index: usize) -> Lua {
        if let Some(closure) = self.state.removed(self.own_closure()) {
            return closure.contents[1 + index];
        }
        let address = match self.constant_upvalue(index) {
            Some(upvalue) => self.object(upvalue),
            None => {
                let closure = self.closure_address();
                self.recall(Fact::Upvalue(closure, index as u8))
            }
        };
        Lua::new(Form::UPVALUE, address)
    }

    /// Whether the function that declared an open upvalue's variable will not assign to it again.
    fn is_settled(&mut self, upvalue: Gc<Upvalue>) -> bool {
        /// The frames to look through, at most, for the one that has the variable.
        const DEEPEST_SEARCH: usize = 2000;
        let vm = &*self.vm;
        *self.settled_upvalues.entry(upvalue).or_insert_with(|| {
            let location = upvalue.location;
            let thread = vm
                .waiting
                .iter()
                .chain([&vm.current])
                .find(|thread| (thread.stack..thread.stack + thread.stack_size as usize).contains(&location));
            let owner = thread
                .and_then(|&thread| vm.all_frames(thread).take(DEEPEST_SEARCH).find(|frame| frame.slot < location));
            let can_write = owner.and_then(|frame| {
                Some(can_write_before_closing(&*frame.prototype()?, frame.pc()?, location - frame.slot - 1))
            });
            can_write == Some(false)
        })
    }

    fn constant_variable(&mut self, mut upvalue: Gc<Upvalue>) -> Option<Value> {
        if upvalue.header.has(Upvalue::ASSIGNED) || !self.settings.constants {
            return None;
        }
        if upvalue.is_open() && !upvalue.header.has(Upvalue::WATCHED) && !self.is_settled(upvalue) {
            return None;
        }
        upvalue.header.flags |= Upvalue::WATCHED;
        self.depend(Subject::Object(upvalue.object()));
        Some(upvalue.get())
    }

    fn closed_upvalue(&self, upvalue: ValueId) -> Option<Gc<Upvalue>> {
        self.graph()
            .constant(upvalue)
            .map(|address| Gc::<Upvalue>::from_address(address as usize))
            .filter(|upvalue| !upvalue.is_open())
    }

    fn variable(&mut self, upvalue: ValueId) -> Cell {
        match self.closed_upvalue(upvalue) {
            Some(_) => Cell::Slot(upvalue, layout::UPVALUE_OWN, Region::Variable),
            None => Cell::Slot(self.load_member(upvalue, member::UPVALUE_LOCATION), 0, Region::Variable),
        }
    }

    pub(super) fn get_upvalue(&mut self, index: usize, seen: TagSet) -> Built<Lua> {
        if seen.is_empty() {
            self.leave_if_unreached()?;
        }
        if let Some(value) = self.constant_upvalue(index).and_then(|upvalue| self.constant_variable(upvalue)) {
            return Ok(self.constant(value));
        }
        let upvalue = self.upvalue(index);
        match self.state.removed(upvalue) {
            Some(&RemovedObject { form: Form::OpenUpvalue(slot), .. }) => return self.read_expecting(slot, seen),
            Some(closed) => return self.speculate(closed.contents[0], seen),
            None => {}
        }
        let upvalue = upvalue.payload;
        if let Some(value) = self.state.facts.get(Fact::Variable(upvalue)) {
            return self.speculate(value, seen);
        }
        let cell = self.variable(upvalue);
        let value =
            self.load_expecting(cell, if seen.single().is_some() && self.failures() < 3 { seen } else { TagSet::ANY })?;
        self.learn(Fact::Variable(upvalue), value);
        Ok(value)
    }

    pub(super) fn set_upvalue(&mut self, index: usize, register: usize) -> Built {
        let upvalue = self.upvalue(index);
        if self.set_removed_upvalue(upvalue, register) {
            return Ok(());
        }
        let upvalue = self.escape(upvalue).payload;
        if !self.constant_upvalue(index).is_some_and(|upvalue| upvalue.header.has(Upvalue::ASSIGNED)) {
            self.guard_member(
                upvalue,
                member::FLAGS,
                Condition::Disjoint,
                ValueId(Upvalue::WATCHED.into()),
                Reason::Declined,
            );
        }
        let value = self.register(register);
        let (value, cell) = (self.escape(value), self.variable(upvalue));
        let old = self.state.facts.get(Fact::Variable(upvalue)).map(|old| old.tag);
        self.store_over(cell, value, old);
        self.barrier(upvalue, value);
        self.clobber_where(
            AliasSet::VARIABLES,
            |builder, fact| matches!(fact, Fact::Variable(other) if builder.may_be_same(other, upvalue)),
        );
        if self.closed_upvalue(upvalue).is_none() {
            self.state.slots.iter_mut().filter(|slot| slot.is_volatile).for_each(|slot| slot.unload(false));
        }
        self.learn(Fact::Variable(upvalue), value);
        Ok(())
    }

    /// Assigns to an upvalue that has not been allocated, if it is one and no other stands for the same variable.
    fn set_removed_upvalue(&mut self, upvalue: Lua, register: usize) -> bool {
        let value = self.register(register);
        match self.state.removed(upvalue).map(|upvalue| upvalue.form) {
            Some(Form::OpenUpvalue(slot)) if !self.state.captured.contains(&slot) => {
                self.put(slot, Slot::holding(value));
                self.store_slot(slot);
                self.state.slots[slot].is_volatile = true;
                self.note_captured_store();
            }
            Some(Form::ClosedUpvalue) => {
                self.state.removed_mut(upvalue).expect("it was just found").contents[0] = value
            }
            _ => return false,
        }
        true
    }

    /// Notes a store to a register that closures may have captured.
    pub(super) fn note_captured_store(&mut self) {
        self.clobber_where(
            AliasSet::VARIABLES,
            |builder, fact| matches!(fact, Fact::Variable(upvalue) if builder.closed_upvalue(upvalue).is_none()),
        );
    }

    pub(super) fn declare_to_close(&mut self, register: usize) -> Built {
        self.share(register);
        let variable = self.stack_address(self.function().base + register);
        self.ask(Helper::MarkToClose, &[variable]).map(drop)
    }

    /// The registers from `first` up that may be open.
    pub(super) fn open_from(&self, first: usize) -> Registers {
        self.function().analysis.open(self.function().pc) & Registers::from(first)
    }

    /// Closes the variables from register `first` up. `pending` values are being returned meanwhile, and only the
    /// registers in `needed` are used afterwards.
    pub(super) fn close_from(&mut self, first: usize, pending: usize, needed: Registers) -> Built {
        let (open, analysis, slot) =
            (self.open_from(first), self.function().analysis.clone(), self.function().base + first);
        let to_close = (open & analysis.to_close).iter().count();
        if to_close > 0 {
            self.guard_nesting(1)?;
        }
        if !(open & analysis.captured).is_empty() {
            if to_close == 0 && self.state.captured.iter().any(|&captured| captured >= slot) {
                // A closure that is going out of scope is no reason to allocate its upvalues.
                self.snapshot();
                self.forget_registers_but(needed | self.open_from(0));
            }
            self.close_upvalues(slot);
        }
        (0..to_close).try_for_each(|_| self.close_one(slot, pending))
    }

    /// Calls the `__close` method of the innermost variable at `slot` or above, if there is one.
    fn close_one(&mut self, slot: usize, pending: usize) -> Built {
        let (site, level, declined) = (self.site(), self.stack_address(slot), self.count(DECLINED as usize));
        let handler = self.emit(Op::Helper(Helper::CloseHandler), &[level]);
        let call_directly = |builder: &mut Self| {
            let tag = builder.emit(Op::Helper(Helper::TakeToClose), &[level]);
            let object = builder.helper_value(tag);
            builder.call_metamethod(site, pending, Lua::new(Tag::Closure, handler), &[object, Lua::NIL]).map(drop)
        };
        let close = |builder: &mut Self| {
            let split = builder.split(Condition::NotEqual, handler, declined);
            builder.either(split, call_directly, |builder| {
                builder.operation_at(site, pending, Event::Close, &[]).map(drop)
            })
        };
        let split = self.split(Condition::NotEqual, handler, ValueId::ZERO);
        self.either(split, close, |_| Ok(()))
    }
}
