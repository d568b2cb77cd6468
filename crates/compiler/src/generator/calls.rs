//! Lists of values: calls, `...`, `return`, and fitting a list to the number of values wanted.

use super::{Expression, Generator, Kind, Register};
use crate::error::{Error, Result};
use crate::symbols::Symbol;
use gibbous_bytecode::OpCode;

#[derive(Clone, Copy)]
pub enum ResultCount {
    Exactly(usize),
    All,
}

impl ResultCount {
    fn operand(self) -> u8 {
        match self {
            ResultCount::Exactly(count) => (count + 1) as u8,
            ResultCount::All => 0,
        }
    }
}

impl Generator {
    pub fn vararg(&mut self) -> Result<Expression> {
        if !self.function.prototype.is_vararg {
            return Err(Error::syntax("cannot use '...' outside a vararg function"));
        }
        Ok(Kind::Vararg(self.emit(OpCode::Vararg, 0, 0, 1)).into())
    }

    /// Chooses how many values a call or `...` leaves. The first of them holds a register; the others are not reserved.
    pub fn set_result_count(&mut self, expression: &Expression, count: ResultCount) -> Result {
        match expression.kind {
            Kind::Call(pc) => self.edit(pc, |call| call.with_c(count.operand())),
            Kind::Vararg(pc) => {
                let first = self.reserve_register()?;
                self.edit(pc, |vararg| vararg.with_a(first).with_c(count.operand()));
            }
            _ => {}
        }
        Ok(())
    }

    /// Completes a list of `count` values, of which all but `last` have been pushed, so that it fills `wanted`
    /// registers.
    pub fn push_exactly(&mut self, wanted: usize, count: usize, last: Option<Expression>) -> Result {
        let missing = wanted.saturating_sub(count);
        let is_open = last.is_some_and(|last| last.has_many_values());
        match last {
            Some(last) if is_open => {
                self.set_result_count(&last, ResultCount::Exactly((wanted + 1).saturating_sub(count)))?
            }
            Some(mut last) => _ = self.push(&mut last)?,
            None => {}
        }
        let first_missing = self.free_register();
        self.reserve_registers(missing)?;
        if missing > 0 && !is_open {
            self.load_nil(first_missing, self.free_register() - 1);
        }
        self.function.free_register -= count.saturating_sub(wanted) as u8;
        Ok(())
    }

    /// Pushes `object.name` and then `object`, and returns the first one's register.
    pub fn method(&mut self, object: &mut Expression, name: Symbol) -> Result<Register> {
        let source = self.place_anywhere(object)?;
        self.release_register(source);
        let function = self.free_register();
        self.reserve_registers(2)?;
        let mut name = Expression::string(name);
        let (key, is_constant) = self.register_or_constant(&mut name)?;
        self.emit_with_k(OpCode::SelfOp, function, source, key, is_constant);
        self.release(&name);
        Ok(function)
    }

    /// Calls `function` with the values pushed after it, and then `last`. If that has many values, the caller has
    /// already asked for them all.
    pub fn call(&mut self, function: Register, last: Option<Expression>, line: u32) -> Result<Expression> {
        let is_open = last.is_some_and(|last| last.has_many_values());
        if let Some(mut last) = last.filter(|_| !is_open) {
            self.push(&mut last)?;
        }
        let arguments = if is_open { 0 } else { self.free_register() - function };
        let pc = self.emit(OpCode::Call, function, arguments, ResultCount::Exactly(1).operand());
        self.set_last_line(line);
        self.function.free_register = function + 1;
        Ok(Kind::Call(pc).into())
    }

    /// Returns a list of `count` values, of which all but `last` have been pushed.
    pub fn return_values(&mut self, count: usize, last: Option<Expression>) -> Result {
        let (mut first, mut results) = (self.function.level.registers, ResultCount::Exactly(count));
        match last {
            Some(last) if last.has_many_values() => {
                results = ResultCount::All;
                self.set_result_count(&last, results)?;
                if let (Kind::Call(pc), 1, false) = (last.kind, count, self.has_variable_to_close()) {
                    self.edit(pc, |call| call.with_opcode(OpCode::TailCall));
                }
            }
            Some(mut only) if count == 1 => first = self.place_anywhere(&mut only)?,
            Some(mut last) => _ = self.push(&mut last)?,
            None => {}
        }
        self.emit_return(first, results);
        Ok(())
    }

    pub(super) fn emit_return(&mut self, first: Register, count: ResultCount) {
        let opcode = match count {
            ResultCount::Exactly(0) => OpCode::Return0,
            ResultCount::Exactly(1) => OpCode::Return1,
            _ => OpCode::Return,
        };
        self.emit(opcode, first, count.operand(), 0);
    }

    /// Tells each return what only the end of the function reveals: whether its frame needs tidying.
    pub(super) fn complete_returns(&mut self) {
        let (prototype, must_close) = (&mut self.function.prototype, self.function.must_close);
        if !must_close && !prototype.is_vararg {
            return;
        }
        let vararg_offset = if prototype.is_vararg { prototype.parameter_count + 1 } else { 0 };
        for instruction in &mut prototype.code {
            let opcode = match instruction.opcode() {
                OpCode::Return | OpCode::Return0 | OpCode::Return1 => OpCode::Return,
                OpCode::TailCall => OpCode::TailCall,
                _ => continue,
            };
            *instruction = instruction.with_opcode(opcode).with_k(must_close).with_c(vararg_offset);
        }
    }
}
