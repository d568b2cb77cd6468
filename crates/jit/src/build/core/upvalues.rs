//! Reading and writing upvalues, and closing variables.

use gibbous_bytecode::operation::Register;
use gibbous_vm::deopt::{Form, Reason};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::facts::Fact;
use super::member;
use super::state::Slot;
use super::tags::Cell;
use crate::analysis::Registers;
use crate::build::{Builder, Built};
use crate::ir::{AliasSet, Condition, Lua, Op, Region, ValueId, VirtualObject};
use crate::layout;
use crate::oracle::{Bet, Referent, Upvalue};
use crate::runtime::{DECLINED, Helper};

impl Builder<'_> {
    /// The current function, or unloaded for the outermost one.
    fn own_closure(&self) -> Lua {
        self.function_in(self.function().base - 1, self.function().closure)
    }

    pub fn closure_address(&mut self) -> ValueId {
        let closure = self.own_closure();
        if closure == Lua::UNLOADED { self.recall(Fact::OutermostClosure) } else { self.escape(closure).payload }
    }

    /// One of the current function's upvalues, if it is the same for every closure that runs this code.
    fn constant_upvalue(&mut self, index: usize) -> Option<Upvalue> {
        let (prototype, closure) = (self.function().prototype, self.own_closure());
        if let Some(upvalue) = self.oracle.shared_upvalue(prototype, index) {
            return Some(upvalue);
        }
        if let Some(closure) = self.state.virtual_object(closure) {
            return self.known_upvalue(closure.contents[1 + index].payload);
        }
        if closure == Lua::UNLOADED { None } else { self.oracle.upvalue_of(self.known_value(closure)?, index) }
    }

    /// One of the current function's upvalues, which may be virtual.
    pub fn upvalue(&mut self, index: usize) -> Lua {
        if let Some(closure) = self.state.virtual_object(self.own_closure()) {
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

    fn known_upvalue(&self, address: ValueId) -> Option<Upvalue> {
        if let Referent::Upvalue(upvalue) = self.referent(address)? { Some(upvalue) } else { None }
    }

    fn is_known_to_be_closed(&self, upvalue: ValueId) -> bool {
        self.known_upvalue(upvalue).is_some_and(Upvalue::is_closed)
    }

    fn variable(&mut self, upvalue: ValueId) -> Cell {
        if self.is_known_to_be_closed(upvalue) {
            Cell::Slot(upvalue, layout::UPVALUE_OWN, Region::Variable)
        } else {
            Cell::Slot(self.load_member(upvalue, member::UPVALUE_LOCATION), 0, Region::Variable)
        }
    }

    pub fn get_upvalue(&mut self, index: usize, seen: TagSet) -> Built<Lua> {
        if seen.is_empty() {
            self.leave_if_unreached()?;
        }
        if let Some(upvalue) = self.constant_upvalue(index)
            && self.settings.constants
            && let Some(value) = self.oracle.constant_variable(upvalue)
        {
            return Ok(self.constant(value));
        }
        let upvalue = self.upvalue(index);
        match self.state.virtual_object(upvalue) {
            Some(&VirtualObject { form: Form::OpenUpvalue(slot), .. }) => return self.read_expecting(slot, seen),
            Some(closed) => return self.speculate(closed.contents[0], seen),
            None => {}
        }
        let upvalue = upvalue.payload;
        if let Some(value) = self.state.facts.get(Fact::Variable(upvalue)) {
            return self.speculate(value, seen);
        }
        let cell = self.variable(upvalue);
        let value = self.load_expecting(
            cell,
            if seen.single().is_some() && self.bets_on(Bet::Tags) {
                seen
            } else if seen == TagSet::NUMBERS {
                seen.with(Tag::Nil)
            } else {
                TagSet::ANY
            },
        )?;
        self.learn(Fact::Variable(upvalue), value);
        Ok(value)
    }

    pub fn set_upvalue(&mut self, index: usize, register: Register) -> Built {
        let upvalue = self.upvalue(index);
        if self.set_virtual_upvalue(upvalue, register) {
            return Ok(());
        }
        let upvalue = self.escape(upvalue).payload;
        if !self.constant_upvalue(index).is_some_and(Upvalue::has_been_assigned) {
            self.guard_member(
                upvalue,
                member::FLAGS,
                Condition::Disjoint,
                ValueId(member::WATCHED_UPVALUE.into()),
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
        if !self.is_known_to_be_closed(upvalue) {
            self.state.slots.iter_mut().filter(|slot| slot.is_volatile).for_each(|slot| slot.unload(false));
        }
        self.learn(Fact::Variable(upvalue), value);
        Ok(())
    }

    /// Assigns to an upvalue that has not been allocated, if it is one and no other stands for the same variable.
    fn set_virtual_upvalue(&mut self, upvalue: Lua, register: Register) -> bool {
        let value = self.register(register);
        match self.state.virtual_object(upvalue).map(|upvalue| upvalue.form) {
            Some(Form::OpenUpvalue(slot)) if !self.state.captured.contains(&slot) => {
                self.put(slot, Slot::holding(value));
                self.store_slot(slot);
                self.state.slots[slot].is_volatile = true;
                self.note_captured_store();
            }
            Some(Form::ClosedUpvalue) => {
                self.state.virtual_object_mut(upvalue).expect("it was just found").contents[0] = value
            }
            _ => return false,
        }
        true
    }

    /// Notes a store to a register that closures may have captured.
    pub fn note_captured_store(&mut self) {
        self.clobber_where(
            AliasSet::VARIABLES,
            |builder, fact| matches!(fact, Fact::Variable(upvalue) if !builder.is_known_to_be_closed(upvalue)),
        );
    }

    pub fn declare_to_close(&mut self, register: Register) -> Built {
        self.share(register);
        let variable = self.stack_address(self.slot_of(register));
        self.ask(Helper::MarkToClose, &[variable]).map(drop)
    }

    /// The registers from `first` up that may be open.
    pub fn open_from(&self, first: Register) -> Registers {
        self.function().analysis.open(self.pc()) & Registers::from(first)
    }

    /// Closes the variables from register `first` up. `pending` values are being returned meanwhile, and only the
    /// registers in `needed` are used afterwards.
    pub fn close_from(&mut self, first: Register, pending: usize, needed: Registers) -> Built {
        let (open, analysis, slot) = (self.open_from(first), self.function().analysis.clone(), self.slot_of(first));
        let to_close = (open & analysis.to_close).iter().count();
        if to_close > 0 {
            self.guard_nesting(1)?;
        }
        if !(open & analysis.captured).is_empty() {
            if to_close == 0 && self.state.captured.iter().any(|&captured| captured >= slot) {
                // A closure that is going out of scope is no reason to allocate its upvalues.
                self.snapshot();
                self.forget_registers_but(needed | self.open_from(Register(0)));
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
            let count = 1 + usize::from(builder.oracle.dialect().runtime.passes_nil_to_close);
            builder
                .call_metamethod(site, pending, Lua::new(Tag::Closure, handler), &[object, Lua::NIL][..count])
                .map(drop)
        };
        let close = |builder: &mut Self| {
            let split = builder.split(Condition::NotEqual, handler, declined);
            builder.either(split, call_directly, |builder| {
                builder.general_form_at(site, pending, Event::Close, &[]).map(drop)
            })
        };
        let split = self.split(Condition::NotEqual, handler, ValueId::ZERO);
        self.either(split, close, |_| Ok(()))
    }
}
