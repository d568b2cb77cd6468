//! The expressions that choose between two values: `c ? a : b`, `a ?? b` and `a?.b`.
//!
//! Each way through one puts its value in the same register, the first that was free when the expression began.

use super::{Expression, Generator, JumpList, Kind, Pc, Register};
use crate::error::Result;
use gibbous_bytecode::OpCode;

impl Generator {
    /// Ends the first way with this value, and gives the jump over the second. `to_second` leads there.
    pub fn end_first_choice(&mut self, value: &mut Expression, to_second: JumpList) -> Result<JumpList> {
        let register = self.push(value)?;
        self.release_register(register);
        let to_end = self.jump();
        self.resolve_here(to_second).map(|()| to_end)
    }

    /// Ends the second way with this value.
    pub fn end_choice(&mut self, to_end: JumpList, value: &mut Expression) -> Result<Expression> {
        self.push(value)?;
        self.resolve_here(to_end).map(|()| *value)
    }

    /// The left side of `??`. Its true exit is the jump over the right side.
    pub(super) fn begin_coalescing(&mut self, left: &mut Expression) -> Result {
        let register = self.push(left)?;
        left.true_exits = self.jump_on_nil(register, false)?;
        self.release_register(register);
        Ok(())
    }

    /// What `?.` does first: adds a jump to `skips`, which is taken if the value is nil.
    pub fn skip_if_nil(&mut self, value: &mut Expression, skips: &mut JumpList) -> Result {
        let register = self.place_anywhere(value)?;
        let skip = self.jump_on_nil(register, true)?;
        self.join(*skips, skip).map(|all| *skips = all)
    }

    /// This is `==`, so a null pointer is nil too.
    fn jump_on_nil(&mut self, register: Register, is_nil: bool) -> Result<JumpList> {
        let mut nil = Expression::nil();
        let (operand, is_constant) = self.register_or_constant(&mut nil)?;
        self.release(&nil);
        self.emit_with_k(if is_constant { OpCode::EqK } else { OpCode::Eq }, register, operand, 0, is_nil);
        Ok(self.jump())
    }

    /// Ends a chain that has `?.` in it, whose value is nil where it was skipped.
    pub fn end_optional_chain(&mut self, mut value: Expression, skips: JumpList) -> Result<Expression> {
        let last = value.kind;
        let to_end = self.end_first_choice(&mut value, skips)?;
        let value = self.end_choice(to_end, &mut Expression::nil())?;
        Ok(if let Kind::Call(pc) = last { Kind::OptionalCall(pc).into() } else { value })
    }

    /// Asks for more results from the call at `pc`, and for more nils from the load that comes two instructions later.
    pub(super) fn widen_optional_call(&mut self, pc: Pc, more: u8) {
        self.edit(pc, |call| call.with_c(2 + more));
        self.edit(pc + 2, |load| load.with_b(more));
    }
}
