//! Making closures, and the upvalues that they capture. Both are virtual objects at first.
//!
//! A captured variable is always in its slot, so a virtual upvalue that is open needs only to name that slot. The slot
//! may have a real upvalue too, which is then the same one: the state keeps track of where that may be so.

use gibbous_bytecode::operation::Register;
use gibbous_vm::deopt::Form;
use gibbous_vm::heap::Kind;
use gibbous_vm::value::Tag;

use crate::analysis::Registers;
use crate::build::core::facts::Fact;
use crate::build::{Builder, Built, Stop};
use crate::ir::{Lua, Op, Region, ValueId, VirtualObject, Width};
use crate::layout;
use crate::oracle::{Capture, Constant};
use crate::runtime::Helper;

/// A closure with more upvalues would make frame states large, and is allocated at once.
const MOST_UPVALUES: usize = 8;

impl Builder<'_> {
    pub fn new_closure(&mut self, target: Register, index: usize) -> Built<Lua> {
        if self.site().result_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let (parent, base) = (self.function().prototype, self.function().base);
        let (child, captured) = (parent.child(index), parent.registers_captured_by(index));
        if !self.oracle.settle_sharing(parent, child) {
            return Err(Stop::StartAgain);
        }
        (captured - Registers::one(target)).iter().for_each(|register| self.share(register));
        let may_be_virtual = child.captures().len() <= MOST_UPVALUES && self.settings.escape_analysis;
        if let Some(stand_in) = may_be_virtual.then(|| self.oracle.stand_in(child)).flatten() {
            self.make_room_for_virtual();
            let mut contents = vec![self.constant(stand_in)];
            contents.extend(child.captures().map(|capture| match capture {
                Capture::Register(register) => self.open_upvalue(self.slot_of(register)),
                Capture::Upvalue(index) => self.upvalue(index),
            }));
            let closure = self.new_virtual(Form::Closure, contents);
            return Ok(self.charge(closure));
        }
        let arguments = [self.object(child), self.closure_address(), self.stack_address(base)];
        let closure = self.ask(Helper::NewClosure, &arguments)?;
        captured.iter().for_each(|register| self.state.note_captured(base + register.0));
        self.made_closures.insert(closure, child);
        Ok(Lua::new(Tag::Closure, closure))
    }

    fn virtual_upvalue_of(&self, slot: usize) -> Option<Lua> {
        self.state.objects.iter().find(|object| object.form == Form::OpenUpvalue(slot)).map(VirtualObject::value)
    }

    fn open_upvalue(&mut self, slot: usize) -> Lua {
        self.virtual_upvalue_of(slot).unwrap_or_else(|| self.new_virtual(Form::OpenUpvalue(slot), Vec::new()))
    }

    /// The real upvalue of a slot.
    pub fn capture(&mut self, slot: usize) -> ValueId {
        self.state.note_captured(slot);
        let variable = self.stack_address(slot);
        self.emit(Op::Helper(Helper::Capture), &[variable])
    }

    /// At the head of a loop: these registers may have been captured by an earlier iteration, unless their upvalues
    /// are to stay virtual.
    pub fn assume_captured(&mut self, registers: Registers) {
        let base = self.function().base;
        for slot in registers.iter().map(|register| base + register.0) {
            if self.virtual_upvalue_of(slot).is_none() {
                self.state.note_captured(slot);
            }
        }
    }

    /// Closes the upvalues of the slots from `level` up.
    pub fn close_upvalues(&mut self, level: usize) {
        self.state.drop_unreachable_objects();
        let closing = |object: &VirtualObject| match object.form {
            Form::OpenUpvalue(slot) if slot >= level => Some((object.value(), slot)),
            _ => None,
        };
        while let Some((upvalue, slot)) = self.state.objects.iter().find_map(closing) {
            if self.state.captured.contains(&slot) {
                self.escape(upvalue);
            } else {
                let value = self.read(slot);
                let upvalue = self.state.virtual_object_mut(upvalue).expect("it was just found");
                (upvalue.form, upvalue.contents) = (Form::ClosedUpvalue, vec![value]);
            }
        }
        if self.state.captured.iter().any(|&slot| slot >= level) {
            self.state.captured.retain(|&slot| slot < level);
            let level = self.stack_address(level);
            self.emit(Op::Helper(Helper::CloseUpvalues), &[level]);
        }
    }

    pub fn initialize_closure(&mut self, address: ValueId, contents: &[Lua]) {
        let prototype = self.known_value(contents[0]).and_then(Constant::prototype).expect("a stand-in is a constant");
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

    pub fn initialize_upvalue(&mut self, address: ValueId, value: Lua) {
        let (header, own) = (self.count(Kind::Upvalue as usize), self.add(address, layout::UPVALUE_OWN.into()));
        self.initialize(address, 0, Width::Bits64, header);
        self.initialize(address, layout::UPVALUE_LOCATION, Width::Bits64, own);
        self.initialize_slot(address, layout::UPVALUE_OWN, Region::New, value);
    }
}
