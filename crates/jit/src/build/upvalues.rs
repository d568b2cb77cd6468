//! Upvalues, the closures that capture them, and closing variables.

use gibbous_vm::cache::Subject;
use gibbous_vm::deopt::Reason;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::{Prototype, SharedUpvalue, Upvalue};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet, Value};

use super::facts::{Effects, Fact};
use super::types::Cell;
use super::{Builder, Built, Stop};
use crate::analysis::{Registers, can_write_before_closing, captures};
use crate::helpers::{DECLINED, Helper};
use crate::ir::{Condition, Lua, Op, ValueId, Width};
use crate::layout;

impl Builder<'_> {
    fn closure(&mut self) -> ValueId {
        let closure = self.function().closure;
        if closure == Lua::UNLOADED { self.recall(Fact::OutermostClosure) } else { closure.payload }
    }

    /// The upvalue that all closures of a prototype have. When it dies they are free to share another, so the code
    /// has to die with it.
    fn shared_upvalue(&mut self, prototype: Gc<Prototype>, index: usize) -> Option<Gc<Upvalue>> {
        let upvalue = prototype.shared_upvalues[index].get()?;
        self.depend(Subject::SharedUpvalue(prototype, index as u8));
        self.unit.objects.insert(upvalue.object());
        Some(upvalue)
    }

    /// One of the current function's upvalues, if it is the same for every closure that runs this code.
    fn constant_upvalue(&mut self, index: usize) -> Option<Gc<Upvalue>> {
        let (prototype, closure) = (self.function().prototype, self.function().closure);
        if let Some(upvalue) = self.shared_upvalue(prototype, index) {
            return Some(upvalue);
        }
        let closure = Some(closure).filter(|&closure| closure != Lua::UNLOADED && !prototype.was_joined)?;
        Some(self.known_value(closure)?.closure().upvalue(index))
    }

    fn upvalue(&mut self, index: usize) -> ValueId {
        match self.constant_upvalue(index) {
            Some(upvalue) => self.object(upvalue),
            None => {
                let closure = self.closure();
                self.recall(Fact::Upvalue(closure, index as u8))
            }
        }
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
            Some(_) => Cell::Slot(upvalue, layout::UPVALUE_OWN),
            None => Cell::Slot(self.load_field(upvalue, layout::UPVALUE_LOCATION, Width::Word), 0),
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
        if !self.constant_upvalue(index).is_some_and(|upvalue| upvalue.header.has(Upvalue::ASSIGNED)) {
            self.guard_field(
                upvalue,
                layout::FLAGS,
                Width::Byte,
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
            Effects::VARIABLES,
            |builder, fact| matches!(fact, Fact::Variable(other) if builder.may_be_same(other, upvalue)),
        );
        if self.closed_upvalue(upvalue).is_none() {
            self.state.slots.iter_mut().filter(|slot| slot.is_volatile).for_each(|slot| slot.unload(false));
        }
        self.learn(Fact::Variable(upvalue), value);
        Ok(())
    }

    /// Notes a store to a register that closures may have captured.
    pub(super) fn note_captured_store(&mut self) {
        self.clobber_where(
            Effects::VARIABLES,
            |builder, fact| matches!(fact, Fact::Variable(upvalue) if builder.closed_upvalue(upvalue).is_none()),
        );
    }

    pub(super) fn new_closure(&mut self) -> Built<Lua> {
        let (site, parent, pc) = (self.site(), self.function().prototype, self.function().pc);
        if site.first.is_empty() {
            self.leave_if_unreached()?;
        }
        // The helper does not keep track of which upvalues are shared, so that has to be settled now.
        let child = parent.children[self.instruction().bx()];
        for (index, &(is_register, source)) in child.captures.iter().enumerate() {
            let shared = child.shared_upvalues[index];
            if !is_register && shared.get().is_some() && shared == parent.shared_upvalues[source as usize] {
                self.shared_upvalue(parent, source.into());
            } else if shared != SharedUpvalue::VARIES {
                self.vm.stop_sharing(child, index);
                return Err(Stop::StartAgain);
            }
        }
        let (captured, target) = (captures(&parent, pc), self.instruction().a());
        (captured - Registers::one(target)).iter().for_each(|register| self.share(register));
        let arguments = [self.object(child), self.closure(), self.stack_address(self.function().base)];
        let closure = self.ask(Helper::NewClosure, &arguments)?;
        self.made_closures.insert(closure, child);
        Ok(Lua::new(Tag::Closure, closure))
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

    /// Closes the variables from register `first` up. `pending` values are being returned meanwhile.
    pub(super) fn close_from(&mut self, first: usize, pending: usize) -> Built {
        let (open, analysis, slot) =
            (self.open_from(first), self.function().analysis.clone(), self.function().base + first);
        let to_close = (open & analysis.to_close).iter().count();
        if to_close > 0 {
            self.guard_nesting(1)?;
        }
        if !(open & analysis.captured).is_empty() {
            let level = self.stack_address(slot);
            self.emit(Op::Helper(Helper::CloseUpvalues), &[level]);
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
