//! Making closures, and the upvalues that they capture. Both are removed objects at first.
//!
//! A captured variable is always in its slot, so a removed upvalue that is open needs only to name that slot. The slot
//! may have a real upvalue too, which is then the same one: the state keeps track of where that may be so.

use gibbous_vm::deopt::Form;
use gibbous_vm::heap::{Gc, Kind};
use gibbous_vm::object::{Prototype, SharedUpvalue};
use gibbous_vm::value::Tag;

use super::facts::Fact;
use super::{Builder, Built, Stop};
use crate::analysis::{Registers, captures};
use crate::ir::{Lua, Op, Region, RemovedObject, ValueId, Width};
use crate::layout;
use crate::runtime::Helper;

/// A closure with more upvalues would make frame states large, and is allocated at once.
const MOST_UPVALUES: usize = 8;

impl Builder<'_> {
    pub(super) fn new_closure(&mut self) -> Built<Lua> {
        let (site, parent, pc) = (self.site(), self.function().prototype, self.function().pc);
        if site.first.is_empty() {
            self.leave_if_unreached()?;
        }
        let child = parent.children[self.instruction().bx()];
        self.settle_sharing(parent, child)?;
        let (captured, target, base) = (captures(&parent, pc), self.instruction().a(), self.function().base);
        (captured - Registers::one(target)).iter().for_each(|register| self.share(register));
        let may_remove = child.captures.len() <= MOST_UPVALUES && self.settings.escape_analysis;
        if let Some(stand_in) = may_remove.then(|| self.vm.stand_in(child).ok()).flatten() {
            self.make_room_to_remove();
            let mut contents = vec![self.constant(stand_in.into())];
            contents.extend(child.captures.iter().map(|&(is_register, source)| {
                if is_register { self.open_upvalue(base + source as usize) } else { self.upvalue(source.into()) }
            }));
            let closure = self.remove(Form::Closure, contents);
            return Ok(self.charge(closure));
        }
        let arguments = [self.object(child), self.closure_address(), self.stack_address(base)];
        let closure = self.ask(Helper::NewClosure, &arguments)?;
        captured.iter().for_each(|register| self.state.note_captured(base + register));
        self.made_closures.insert(closure, child);
        Ok(Lua::new(Tag::Closure, closure))
    }

    /// Optimized code does not keep track of which upvalues all closures share, so that has to be settled now.
    fn settle_sharing(&mut self, parent: Gc<Prototype>, child: Gc<Prototype>) -> Built {
        for (index, &(is_register, source)) in child.captures.iter().enumerate() {
            let shared = child.shared_upvalues[index];
            if !is_register && shared.get().is_some() && shared == parent.shared_upvalues[source as usize] {
                self.shared_upvalue(parent, source.into());
            } else if shared != SharedUpvalue::VARIES {
                self.vm.stop_sharing(child, index);
                return Err(Stop::StartAgain);
            }
        }
        Ok(())
    }

    fn removed_upvalue_of(&self, slot: usize) -> Option<Lua> {
        self.state.objects.iter().find(|object| object.form == Form::OpenUpvalue(slot)).map(RemovedObject::value)
    }

    fn open_upvalue(&mut self, slot: usize) -> Lua {
        self.removed_upvalue_of(slot).unwrap_or_else(|| self.remove(Form::OpenUpvalue(slot), Vec::new()))
    }

    /// The real upvalue of a slot.
    pub(super) fn capture(&mut self, slot: usize) -> ValueId {
        self.state.note_captured(slot);
        let variable = self.stack_address(slot);
        self.emit(Op::Helper(Helper::Capture), &[variable])
    }

    /// At the head of a loop: these registers may have been captured by an earlier iteration, unless their upvalues
    /// are to stay removed.
    pub(super) fn assume_captured(&mut self, registers: Registers) {
        let base = self.function().base;
        for slot in registers.iter().map(|register| base + register) {
            if self.removed_upvalue_of(slot).is_none() {
                self.state.note_captured(slot);
            }
        }
    }

    /// Closes the upvalues of the slots from `level` up.
    pub(super) fn close_upvalues(&mut self, level: usize) {
        self.state.drop_unreachable_objects();
        let closing = |object: &RemovedObject| match object.form {
            Form::OpenUpvalue(slot) if slot >= level => Some((object.value(), slot)),
            _ => None,
        };
        while let Some((upvalue, slot)) = self.state.objects.iter().find_map(closing) {
            if self.state.captured.contains(&slot) {
                self.escape(upvalue);
            } else {
                let value = self.read(slot);
                let upvalue = self.state.removed_mut(upvalue).expect("it was just found");
                (upvalue.form, upvalue.contents) = (Form::ClosedUpvalue, vec![value]);
            }
        }
        if self.state.captured.iter().any(|&slot| slot >= level) {
            self.state.captured.retain(|&slot| slot < level);
            let level = self.stack_address(level);
            self.emit(Op::Helper(Helper::CloseUpvalues), &[level]);
        }
    }

    pub(super) fn initialize_closure(&mut self, address: ValueId, contents: &[Lua]) {
        let prototype = self.known_value(contents[0]).expect("a stand-in is a constant").closure().prototype;
        let header = self.count(Kind::Closure as usize | (contents.len() - 1) << (8 * layout::CLOSURE_UPVALUE_COUNT));
        self.initialize(address, 0, Width::Bits64, header);
        let pointer = self.object(prototype);
        self.initialize(address, layout::CLOSURE_PROTOTYPE, Width::Bits64, pointer);
        for (index, upvalue) in contents[1..].iter().enumerate() {
            self.initialize(address, layout::CLOSURE_UPVALUES + 8 * index as i32, Width::Bits64, upvalue.payload);
            self.learn_word(Fact::Upvalue(address, index as u8), upvalue.payload);
        }
        self.made_closures.insert(address, prototype);
    }

    pub(super) fn initialize_upvalue(&mut self, address: ValueId, value: Lua) {
        let (header, own) = (self.count(Kind::Upvalue as usize), self.add(address, layout::UPVALUE_OWN.into()));
        self.initialize(address, 0, Width::Bits64, header);
        self.initialize(address, layout::UPVALUE_LOCATION, Width::Bits64, own);
        self.initialize_slot(address, layout::UPVALUE_OWN, Region::New, value);
    }
}
