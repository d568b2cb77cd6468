//! Expressions as control flow: conditions, `and`, `or` and `not`.
//!
//! An operand of `and` or `or` is tested before it is known whether its value is wanted. So the test is a `TestSet`
//! with no target; in the end it either gets one or is demoted to a `Test`. An exit from a comparison carries no value,
//! and goes to an instruction that loads a boolean if one is needed.

use super::constants::Literal;
use super::{Expression, Generator, JumpList, Kind, Pc, Register};
use crate::error::Result;
use gibbous_bytecode::{Instruction, OpCode};

const NO_TARGET: Register = Register::MAX;

impl Generator {
    /// Leaves the expression, by the jumps returned, when its truth is `truth`; control falls through otherwise.
    pub fn exit_when(&mut self, expression: &mut Expression, truth: bool) -> Result<JumpList> {
        self.read(expression);
        let exit = match expression.kind {
            Kind::Comparison(jump) => {
                if !truth {
                    self.invert(jump);
                }
                JumpList(jump)
            }
            Kind::Literal(literal) if literal.is_truthy() != truth => JumpList::EMPTY,
            Kind::Constant(_) if !truth => JumpList::EMPTY,
            _ => self.test(expression, truth)?,
        };
        let Expression { true_exits, false_exits, .. } = expression;
        let (leaving, staying) = if truth { (true_exits, false_exits) } else { (false_exits, true_exits) };
        *leaving = self.join(*leaving, exit)?;
        self.resolve_here(std::mem::replace(staying, JumpList::EMPTY))?;
        Ok(*leaving)
    }

    /// The jumps that a false condition takes.
    pub fn condition(&mut self, mut condition: Expression) -> Result<JumpList> {
        if let Kind::Literal(literal @ Literal::Nil) = &mut condition.kind {
            *literal = Literal::Boolean(false);
        }
        self.exit_when(&mut condition, false)
    }

    pub(super) fn logical_not(&mut self, expression: &mut Expression) -> Result {
        match expression.kind {
            Kind::Literal(literal) => expression.kind = Kind::Literal(Literal::Boolean(!literal.is_truthy())),
            Kind::Comparison(jump) => self.invert(jump),
            _ => {
                let operand = self.consume_final_operand(expression)?;
                expression.kind = Kind::Unplaced(self.emit(OpCode::Not, 0, operand, 0));
            }
        }
        std::mem::swap(&mut expression.true_exits, &mut expression.false_exits);
        [expression.true_exits, expression.false_exits].into_iter().try_for_each(|exits| {
            self.for_each_jump(exits, |generator, jump| {
                generator.discard_value(jump);
                Ok(())
            })
        })
    }

    /// Brings every exit here with its value in `target`, where the final operand's value already is.
    pub(super) fn join_exits(&mut self, expression: &Expression, target: Register) -> Result {
        let comparison = if let Kind::Comparison(jump) = expression.kind { JumpList(jump) } else { JumpList::EMPTY };
        let exits = [expression.false_exits, self.join(expression.true_exits, comparison)?];
        let mut needs_booleans = false;
        for jumps in exits {
            self.for_each_jump(jumps, |generator, jump| {
                needs_booleans |= generator.value_test(jump).is_none();
                Ok(())
            })?;
        }
        let mut booleans = [0; 2];
        if needs_booleans {
            // A comparison that fails falls into the load of `false`; any other final operand jumps over both loads.
            let past_loads = if comparison.is_empty() { self.jump() } else { JumpList::EMPTY };
            booleans = [OpCode::LFalseSkip, OpCode::LoadTrue].map(|load| self.emit(load, target, 0, 0));
            self.resolve_here(past_loads)?;
        }
        let end = self.jump_target();
        for (jumps, boolean) in exits.into_iter().zip(booleans) {
            self.for_each_jump(jumps, |generator, jump| {
                let Some(test) = generator.value_test(jump) else { return generator.aim(jump, boolean) };
                if test.b() == target.into() {
                    generator.discard_value(jump);
                } else {
                    generator.edit(jump - 1, |test| test.with_a(target));
                }
                generator.aim(jump, end)
            })?;
        }
        Ok(())
    }

    pub(super) fn discard_value(&mut self, jump: Pc) {
        if let Some(test) = self.value_test(jump) {
            self.edit(jump - 1, |_| Instruction::from_abc(OpCode::Test, test.b() as Register, 0, 0).with_k(test.k()));
        }
    }

    /// The `TestSet` that controls a jump.
    fn value_test(&self, jump: Pc) -> Option<Instruction> {
        Some(self.instruction(jump.checked_sub(1)?)).filter(|test| test.opcode() == OpCode::TestSet)
    }

    fn invert(&mut self, jump: Pc) {
        self.edit(jump - 1, |test| test.with_k(!test.k()));
    }

    fn test(&mut self, expression: &mut Expression, truth: bool) -> Result<JumpList> {
        if let Kind::Unplaced(pc) = expression.kind
            && let negation = self.instruction(pc)
            && negation.opcode() == OpCode::Not
        {
            self.remove_last_instruction();
            self.emit_with_k(OpCode::Test, negation.b() as Register, 0, 0, !truth);
        } else {
            let operand = self.consume_final_operand(expression)?;
            self.emit_with_k(OpCode::TestSet, NO_TARGET, operand, 0, truth);
        }
        Ok(self.jump())
    }

    /// A register that holds the final operand for the next instruction alone.
    fn consume_final_operand(&mut self, expression: &mut Expression) -> Result<Register> {
        let register = match expression.kind {
            Kind::Register(register) => register,
            _ => self.reserve_register()?,
        };
        self.place_final_operand(expression, register)?;
        self.release_register(register);
        Ok(register)
    }
}
