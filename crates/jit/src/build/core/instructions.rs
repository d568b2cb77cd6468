//! The dispatch on operations, and those that are too simple for a file of their own.

use gibbous_bytecode::operation::{Literal, Operand, Operation, Pc, Receiver, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::member::Member;
use crate::analysis::{Position, Registers};
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op, Region, ValueId, Width};
use crate::oracle::Name;

impl Builder<'_> {
    pub fn expect_register(&mut self, register: Register, seen: TagSet) -> Built<Lua> {
        self.read_expecting(self.slot_of(register), seen)
    }

    pub fn operand(&mut self, operand: Operand) -> Lua {
        match operand {
            Operand::Register(register) => self.register(register),
            Operand::Literal(literal) => self.constant(self.function().prototype.literal(literal)),
        }
    }

    pub fn expect_operand(&mut self, operand: Operand, seen: TagSet) -> Built<Lua> {
        if let Operand::Register(register) = operand {
            self.expect_register(register, seen)
        } else {
            Ok(self.operand(operand))
        }
    }

    /// The object and the name of an access by name.
    fn field_operands(&mut self, object: Receiver, name: usize) -> Built<(Lua, Name)> {
        let seen = self.site().subject_tags();
        let object = match object {
            Receiver::Register(register) => self.expect_register(register, seen)?,
            Receiver::Upvalue(index) => self.get_upvalue(index, seen)?,
        };
        let name = self.oracle.name(self.function().prototype.literal(Literal::Pooled(name)));
        Ok((object, name.expect("a verified name is a short string")))
    }

    /// Builds the current instruction. Gives the next one, if the path goes straight on.
    pub fn build_instruction(&mut self) -> Built<Pc> {
        use Operation::*;
        let (operation, site, pc) = (self.operation(), self.site(), self.pc());
        if site.is_trap() {
            return Err(self.leave(Reason::Unreached));
        }
        let (target, result) = match operation {
            Move { target, source } => (target, self.register(source)),
            Load { target, value } => (target, self.operand(Operand::Literal(value))),
            LoadFalseAndSkip { target } => (target, Lua::boolean(false)),
            GetUpvalue { target, upvalue } => (target, self.get_upvalue(upvalue, site.result_tags())?),
            GetField { target, object, name } => {
                let (object, name) = self.field_operands(object, name)?;
                (target, self.get_field(object, name)?)
            }
            GetKeyed { target, object, key } => {
                let (object, key) = (self.keyed_receiver(object)?, self.expect_operand(key, site.subject_tags())?);
                (target, self.get_keyed(object, key)?)
            }
            GetMethod { target, object, key } => (target, self.get_method(target, object, key)?),
            NewTable { target, .. } => (target, self.construct_table()?),
            Arithmetic { op, target, left, right, .. } => (target, self.binary(op, left, right)?),
            Unary { op, target, source, .. } => (target, self.unary(op, source)?),
            Bits { op, target, left, right } => (target, self.bit_operator(op, left, right)?),
            Not { target, source } => (target, self.not(source)),
            Length { target, source } => (target, self.length_operator(source)?),
            Concatenate { first, count } => (first, self.concatenate(first, count)?),
            NewClosure { target, child } => (target, self.new_closure(target, child)?),
            GetVararg { target, key } => (target, self.get_vararg(key)?),
            PrepareVarargParameter { parameter, makes_table: true } => (parameter, self.pack_varargs()?),
            PrepareVarargParameter { parameter, .. } => (parameter, Lua::NIL),
            _ => return self.build_statement(operation).map(|()| pc + 1),
        };
        self.set_register(target, result);
        Ok(operation.successors(pc)[0])
    }

    /// Builds an operation that does not simply put a value in a register.
    fn build_statement(&mut self, operation: Operation) -> Built {
        use Operation::*;
        match operation {
            LoadNil { first, count } => (0..count).for_each(|index| self.set_register(first + index, Lua::NIL)),
            SetUpvalue { upvalue, source } => self.set_upvalue(upvalue, source)?,
            SetField { object, name, value } => {
                let ((object, name), value) = (self.field_operands(object, name)?, self.operand(value));
                self.set_field(object, name, value)?;
            }
            SetKeyed { object, key, value } => {
                let (object, key) =
                    (self.keyed_receiver(object)?, self.expect_operand(key, self.site().subject_tags())?);
                let value = self.operand(value);
                self.set_keyed(object, key, value)?;
            }
            SetList { table, count, stored, .. } => self.set_list(table, count, stored)?,
            Close { level } => {
                let live = self.function().analysis.live(self.pc() + 1);
                self.close_from(level, 0, live | (self.possible_variables() & Registers::below(level)))?
            }
            DeclareToClose { variable } => self.declare_to_close(variable)?,
            Jump { target } => return Err(self.go_to(Position::of(target))),
            Test { test, jumps_if } => return Err(self.build_test(test, jumps_if)?),
            Call { function, arguments, results } => {
                self.call_profiled(self.current_call(function, arguments, results), Self::call_lua)?
            }
            // A native callee is called as usual, and the path goes on to the return that follows.
            TailCall { function, arguments, .. } => {
                self.call_profiled(self.current_call(function, arguments, None), Self::tail_call_lua)?
            }
            Return { first, count, .. } => return Err(self.build_return(first, count)?),
            PrepareNumericLoop { state, exit } => return Err(self.prepare_numeric_loop(state, exit)?),
            StepNumericLoop { state, body } => return Err(self.step_numeric_loop(state, body)?),
            PrepareGenericLoop { state, call } => return Err(self.prepare_generic_loop(state, call)?),
            CallIterator { .. } => {
                let StepGenericLoop { body, .. } = self.function().prototype.operation(self.pc() + 1) else {
                    unreachable!("a verified loop has its step")
                };
                return Err(self.go_to(Position::head(body - 1)));
            }
            Varargs { target, count } => self.spread_varargs(target, count)?,
            VarargsFromTable { target, count, table } => self.spread_vararg_table(target, count, table)?,
            CheckUndefined { value, .. } => {
                let value = self.register(value);
                self.guard(Condition::Equal, value.tag, ValueId::of_tag(Tag::Nil), Reason::Type)?;
            }
            Probe { counter, .. } => {
                let (place, count) =
                    (self.object(self.oracle.counter(counter)), Member(0, Width::Bits64, Region::Counter));
                let before = self.load_member(place, count);
                let after = self.add(before, 1);
                self.store_member(place, count, after);
            }
            Nothing => {}
            _ => unreachable!("{operation:?} is built with the instruction before it, or before the code is entered"),
        }
        Ok(())
    }

    fn get_method(&mut self, target: Register, object: Register, key: Operand) -> Built<Lua> {
        let object = self.expect_register(object, self.site().subject_tags())?;
        // The interpreter has the object in place by the time it calls a metamethod.
        self.snapshot();
        let name = match key {
            Operand::Literal(literal) => self.oracle.name(self.function().prototype.literal(literal)),
            Operand::Register(_) => None,
        };
        let key = self.operand(key);
        self.set_register(target + 1, object);
        match name {
            Some(name) => self.get_field(object, name),
            None => self.general_form(Event::Index, &[object, key]),
        }
    }

    fn keyed_receiver(&mut self, register: Register) -> Built<Lua> {
        let is_table = !self.site().has_met_non_table() && !self.site().subject_tags().is_empty();
        self.expect_register(register, if is_table { TagSet::of(Tag::Table) } else { TagSet::ANY })
    }

    /// The boolean that says whether the condition holds.
    pub fn boolean(&mut self, condition: Condition, left: ValueId, right: ValueId) -> Lua {
        if let Some(holds) = self.decide(condition, left, right) {
            return Lua::boolean(holds);
        }
        let bit = self.emit(Op::Compare(condition), &[left, right]);
        let tag = self.add(bit, Tag::False as i64);
        self.graph[tag].tags = TagSet::BOOLEANS;
        Lua { tag, payload: ValueId::ZERO }
    }

    fn not(&mut self, register: Register) -> Lua {
        let value = self.register(register);
        self.boolean(Condition::LessOrEqual, value.tag, ValueId::of_tag(Tag::False))
    }
}
