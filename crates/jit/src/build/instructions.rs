//! The dispatch on opcodes, and the instructions too simple for a file of their own.

use gibbous_bytecode::number::ArithOp;
use gibbous_bytecode::{Instruction, OpCode};
use gibbous_vm::cache::Site;
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::{Builder, Built};
use crate::analysis::{Registers, successors};
use crate::ir::{Condition, Lua, Op, ValueId};
use crate::runtime::Helper;

impl Builder<'_> {
    pub(super) fn instruction(&self) -> Instruction {
        self.function().prototype.bytecode.code[self.function().pc]
    }

    pub(super) fn expect_register(&mut self, register: usize, seen: TagSet) -> Built<Lua> {
        self.read_expecting(self.function().base + register, seen)
    }

    /// Operand C, which the `k` bit makes a constant.
    fn c_or_constant(&mut self) -> Lua {
        let instruction = self.instruction();
        if instruction.k() {
            self.constant(self.function().prototype.constants[instruction.c()])
        } else {
            self.register(instruction.c())
        }
    }

    /// Builds the current instruction. Gives the next one, if the path goes straight on.
    pub(super) fn build_instruction(&mut self) -> Built<usize> {
        use OpCode::*;
        let (instruction, site, pc) = (self.instruction(), self.site(), self.function().pc);
        let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
        let next = successors(&self.function().prototype.bytecode.code, pc).first().copied().unwrap_or(pc);
        let result = match site.op {
            Site::TRAP => return Err(self.leave(Reason::Unreached)),
            Move => self.register(b),
            LoadK => self.constant(site.constant()),
            LFalseSkip => Lua::boolean(false),
            GetUpval => self.get_upvalue(b, site.first)?,
            GetTabUp => self.get_upvalue(b, site.second).and_then(|object| self.get_field(object, site.key()))?,
            GetField => self.expect_register(b, site.second).and_then(|object| self.get_field(object, site.key()))?,
            GetTable | GetI => {
                let object = self.keyed_receiver(b)?;
                let key = if site.op == GetI {
                    Lua::new(Tag::Integer, self.count(c))
                } else {
                    self.expect_register(c, site.second)?
                };
                self.get_keyed(object, key)?
            }
            SelfOp => {
                let object = self.expect_register(b, site.second)?;
                // The interpreter has the object in place by the time it calls a metamethod.
                self.snapshot();
                let key = self.c_or_constant();
                self.set_register(a + 1, object);
                if site.data == 0 {
                    self.operation(Event::Index, &[object, key])?
                } else {
                    self.get_field(object, site.key())?
                }
            }
            NewTable => self.construct_table()?,
            Unm => self.unary(ArithOp::Unm, b)?,
            BNot => self.unary(ArithOp::BNot, b)?,
            Not => self.not(b),
            Len => self.length_operator(b)?,
            Concat => self.concatenate(a, b)?,
            Closure => self.new_closure()?,
            op if op.arith_op().is_some() => self.binary()?,
            _ => return self.build_statement().map(|()| next),
        };
        self.set_register(a, result);
        Ok(next)
    }

    /// Builds an instruction that does not simply produce register A.
    fn build_statement(&mut self) -> Built {
        use OpCode::*;
        let (instruction, site) = (self.instruction(), self.site());
        let (a, b) = (instruction.a(), instruction.b());
        match site.op {
            LoadNil => (a..=a + b).for_each(|register| self.set_register(register, Lua::NIL)),
            SetUpval => self.set_upvalue(b, a)?,
            SetTabUp | SetField => {
                let object = if site.op == SetField {
                    self.expect_register(a, site.second)?
                } else {
                    self.get_upvalue(a, site.second)?
                };
                let value = self.c_or_constant();
                self.set_field(object, site.key(), value)?;
            }
            SetTable | SetI => {
                let object = self.keyed_receiver(a)?;
                let key = if site.op == SetI {
                    Lua::new(Tag::Integer, self.count(b))
                } else {
                    self.expect_register(b, site.second)?
                };
                let value = self.c_or_constant();
                self.set_keyed(object, key, value)?;
            }
            SetList => self.set_list()?,
            Close => {
                let live = self.function().analysis.live[self.function().pc + 1];
                self.close_from(a, 0, live | (self.possible_variables() & Registers::below(a)))?
            }
            Tbc => self.declare_to_close(a)?,
            Jmp => {
                return Err(self.go_to(2 * successors(&self.function().prototype.bytecode.code, self.function().pc)[0]));
            }
            Eq | EqK | EqI | Lt | Le | LtI | LeI | GtI | GeI | Test | TestSet => return Err(self.build_test()?),
            Call => self.build_call()?,
            TailCall => self.build_tail_call()?,
            Return | Return0 | Return1 => return Err(self.build_return()?),
            ForPrep => return Err(self.prepare_numeric_loop()?),
            ForLoop => return Err(self.step_numeric_loop()?),
            TForPrep => return Err(self.prepare_generic_loop()?),
            TForCall => return Err(self.go_to(2 * (self.function().pc + 1 - self.following().bx()) + 1)),
            Vararg => self.spread_varargs()?,
            ExtraArg => {}
            op => unreachable!("{op:?} is decoded away, or is built with the instruction before it"),
        }
        Ok(())
    }

    pub(super) fn following(&self) -> Instruction {
        self.function().prototype.bytecode.code[self.function().pc + 1]
    }

    fn keyed_receiver(&mut self, register: usize) -> Built<Lua> {
        let is_table = !self.site().has(Site::NOT_TABLE) && !self.site().second.is_empty();
        self.expect_register(register, if is_table { TagSet::of(Tag::Table) } else { TagSet::ANY })
    }

    /// The boolean that says whether the condition holds.
    pub(super) fn boolean(&mut self, condition: Condition, left: ValueId, right: ValueId) -> Lua {
        if let Some(holds) = self.decide(condition, left, right) {
            return Lua::boolean(holds);
        }
        let bit = self.emit(Op::Compare(condition), &[left, right]);
        let tag = self.add(bit, Tag::False as i64);
        self.unit.graph[tag].tags = TagSet::BOOLEANS;
        Lua { tag, payload: ValueId::ZERO }
    }

    fn not(&mut self, register: usize) -> Lua {
        let value = self.register(register);
        self.boolean(Condition::LessOrEqual, value.tag, ValueId::of_tag(Tag::False))
    }

    fn concatenate(&mut self, first: usize, count: usize) -> Built<Lua> {
        let (site, start) = (self.site(), self.function().base + first);
        if site.second.is_empty() {
            self.leave_if_unreached()?;
        }
        if !site.has(Site::HANDLED) && self.failures() < 2 {
            (start..start + count).for_each(|slot| self.store_slot(slot));
            let arguments = [self.stack_address(start), self.count(count)];
            return Ok(Lua::new(Tag::String, self.ask(Helper::Concatenate, &arguments)?));
        }
        for remaining in (2..=count).rev() {
            let position = Lua::new(Tag::Integer, self.count(remaining - 2));
            let operands = [self.read(start + remaining - 2), self.read(start + remaining - 1), position];
            let result = self.operation_at(site, remaining, Event::Concat, &operands)?;
            self.set_register(first + remaining - 2, result);
        }
        Ok(self.register(first))
    }
}
