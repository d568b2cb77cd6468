//! The instructions at the two ends of a `for` loop, and at the end of `repeat`.

use super::jumps::too_far;
use super::{Attribute, Expression, Generator, JumpList, Pc};
use crate::error::Result;
use crate::symbols::Symbol;
use gibbous_bytecode::{GENERIC_LOOP_STATE, Instruction, NUMERIC_LOOP_STATE, OpCode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ForKind {
    Numeric,
    Generic,
    /// A generic loop with three registers, which calls its iterator with ordinary instructions.
    Frugal,
}

impl ForKind {
    /// How many values the loop starts from.
    pub fn value_count(self) -> usize {
        match self {
            ForKind::Numeric | ForKind::Frugal => 3,
            ForKind::Generic => 4,
        }
    }
}

impl Generator {
    pub fn generic_loop(&self) -> ForKind {
        if self.is_frugal { ForKind::Frugal } else { ForKind::Generic }
    }

    /// The number of hidden locals that hold a loop's state. A read-only variable is a part of the state itself.
    fn state_size(&self, kind: ForKind) -> usize {
        kind.value_count() - usize::from(self.dialect.syntax.has_read_only_loop_variable)
    }

    /// Declares the hidden locals, and the loop's first variable.
    pub fn declare_for_state(&mut self, kind: ForKind, first_name: Symbol) -> Result {
        let names: &[&str] = if kind == ForKind::Numeric { &NUMERIC_LOOP_STATE } else { &GENERIC_LOOP_STATE };
        for name in &names[..self.state_size(kind)] {
            let is_named = self.dialect.compilation.names_loop_state;
            let name = if is_named { self.symbols.intern(name.as_bytes()) } else { Symbol::FOR_STATE };
            self.declare(name)?;
        }
        self.declare(first_name)?;
        if self.dialect.syntax.has_read_only_loop_variable {
            self.set_attribute(Attribute::Const);
        }
        Ok(())
    }

    /// Completes the `count` values that a generic loop starts from, of which all but `last` have been pushed.
    pub fn push_iterator(&mut self, kind: ForKind, count: usize, last: Expression) -> Result {
        if self.dialect.syntax.has_closing_value {
            return self.push_exactly(kind.value_count(), count, Some(last));
        }
        self.push_exactly(ForKind::Frugal.value_count(), count, Some(last))?;
        if kind == ForKind::Generic {
            let position = self.reserve_register()?;
            self.load_nil(position, position);
        }
        Ok(())
    }

    /// Brings the state, whose values have been pushed, into scope.
    pub fn activate_for_state(&mut self, kind: ForKind) -> Result {
        self.activate_variables(self.state_size(kind))?;
        if kind == ForKind::Generic && self.dialect.syntax.has_closing_value {
            self.note_variable_to_close();
        } else if kind == ForKind::Generic {
            self.function.slots.hidden_records += 1;
        }
        if kind != ForKind::Numeric {
            // Room to call the iterator with its two arguments.
            self.grow_frame(self.state_size(kind) + 3 - kind.value_count())?;
        }
        Ok(())
    }

    /// Returns the position of the instruction that starts the loop.
    pub fn begin_for_body(&mut self, kind: ForKind, variable_count: usize) -> Result<Pc> {
        let opcode = if kind == ForKind::Numeric { OpCode::ForPrep } else { OpCode::TForPrep };
        let start = self.emit(opcode, self.free_register() - kind.value_count() as u8, 0, 0);
        self.release_temporaries();
        self.enter_block();
        self.activate_variables(variable_count)?;
        self.reserve_registers(variable_count)?;
        Ok(start)
    }

    pub fn end_for_body(&mut self, kind: ForKind, variable_count: usize, start: Pc, line: u32) -> Result {
        self.end_iteration(None)?;
        self.leave_block()?;
        let state = self.instruction(start).a() as u8;
        let body_length = self.jump_target() - (start + 1);
        if kind == ForKind::Frugal {
            if body_length > Instruction::JUMP_BIAS as Pc / 2 {
                return Err(too_far());
            }
            self.aim(start, self.pc())?;
            let step = Instruction::plain_iteration(state, variable_count as u8, body_length as i32);
            self.on_line(line, |code| step.into_iter().for_each(|instruction| _ = code.append(instruction)));
            return Ok(());
        }
        if kind == ForKind::Generic {
            self.emit(OpCode::TForCall, state, 0, variable_count as u8);
            self.set_last_line(line);
        }
        let distance_back = (self.pc() - start) as usize;
        if distance_back > Instruction::MAX_BX {
            return Err(too_far());
        }
        self.edit(start, |prepare| Instruction::from_abx(prepare.opcode(), state, body_length as usize));
        let opcode = if kind == ForKind::Numeric { OpCode::ForLoop } else { OpCode::TForLoop };
        self.append(Instruction::from_abx(opcode, state, distance_back));
        self.set_last_line(line);
        Ok(())
    }

    /// Leaves the body of `repeat`, whose locals the condition can see, and aims the jumps of a false condition.
    pub fn end_repeat_body(&mut self, mut again: JumpList, start: Pc) -> Result {
        let body = self.function.block();
        self.leave_block()?;
        if body.must_close {
            let done = self.jump();
            self.resolve_here(again)?;
            self.close_from(body.level);
            again = self.jump();
            self.resolve_here(done)?;
        }
        self.resolve(again, start)
    }
}
