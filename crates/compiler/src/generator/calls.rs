//! Lists of values: calls, `...`, `return`, and fitting a list to the number of values wanted.

use super::{Expression, Generator, Kind, Register};
use crate::error::{Error, Result};
use crate::symbols::Symbol;
use gibbous_bytecode::{Instruction, MAX_SHORT_STRING_LENGTH, OpCode};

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
    /// The operand for a count. Unless every register can be used, the limit on registers is met before this one.
    fn count_operand(&self, count: ResultCount, what: &str) -> Result<u8> {
        match count {
            ResultCount::Exactly(255..) if self.dialect.compilation.uses_every_register => {
                Err(self.function.limit_error(what, u8::MAX.into()))
            }
            _ => Ok(count.operand()),
        }
    }

    pub fn vararg(&mut self) -> Result<Expression> {
        if !self.function.prototype.is_vararg {
            return Err(Error::syntax("cannot use '...' outside a vararg function"));
        }
        let table = self.function.prototype.vararg_parameter().unwrap_or(0) as Register;
        Ok(Kind::Vararg(self.emit(OpCode::Vararg, 0, table, 1)).into())
    }

    /// Chooses how many values a call or `...` leaves. The first of them holds a register; the others are not reserved.
    pub fn set_result_count(&mut self, expression: &Expression, count: ResultCount) -> Result {
        let operand = self.count_operand(count, "multiple results")?;
        match expression.kind {
            Kind::Call(pc) => self.edit(pc, |call| call.with_c(operand)),
            Kind::Vararg(pc) => {
                let first = self.reserve_register()?;
                self.edit(pc, |vararg| vararg.with_a(first).with_c(operand));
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
        let has_exits = last.is_some_and(|last| last.has_exits());
        if self.dialect.compilation.uses_every_register {
            self.grow_frame(missing)?;
        }
        match last {
            Some(Expression { kind: Kind::OptionalCall(pc), .. }) if missing > 0 && !has_exits => {
                self.check_slots(missing)?;
                self.reserve_registers(missing)?;
                self.widen_optional_call(pc, missing as u8);
                return Ok(());
            }
            Some(last) if is_open => {
                self.set_result_count(&last, ResultCount::Exactly((wanted + 1).saturating_sub(count)))?
            }
            Some(mut last) => _ = self.push(&mut last)?,
            None => {}
        }
        let first_missing = self.free_register();
        self.check_slots(missing)?;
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
        let needs_short_name = self.dialect.encoding.method_needs_short_name;
        let may_be_constant = !needs_short_name || self.symbols.text(name).len() <= MAX_SHORT_STRING_LENGTH;
        let mut name = Expression::string(name);
        let (key, is_constant) = if may_be_constant {
            self.register_or_constant(&mut name)?
        } else {
            (self.place_anywhere(&mut name)?, false)
        };
        if is_constant || !needs_short_name {
            self.emit_with_k(OpCode::SelfOp, function, source, key, is_constant);
        } else {
            self.emit(OpCode::Move, function + 1, source, 0);
            self.emit(OpCode::GetTable, function, source, key);
        }
        self.release(&name);
        Ok(function)
    }

    pub fn begin_arguments(&mut self) {
        self.function.slots.open_calls += 1;
    }

    /// Calls `function` with the values pushed after it, and then `last`. If that has many values, the caller has
    /// already asked for them all.
    pub fn call(&mut self, function: Register, last: Option<Expression>, line: u32) -> Result<Expression> {
        let is_open = last.is_some_and(|last| last.has_many_values());
        if let Some(mut last) = last
            && !is_open
        {
            self.push_listed(&mut last)?;
        }
        self.function.slots.open_calls -= 1;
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
                    if self.dialect.compilation.has_lines_of_last_tokens {
                        self.set_last_line(self.line);
                    }
                }
            }
            Some(mut only) if count == 1 => first = self.place_anywhere(&mut only)?,
            Some(mut last) => _ = self.push_listed(&mut last)?,
            None => {}
        }
        self.emit_return(first, results)
    }

    pub(super) fn emit_return(&mut self, first: Register, count: ResultCount) -> Result {
        let opcode = match count {
            ResultCount::Exactly(0) => OpCode::Return0,
            ResultCount::Exactly(1) => OpCode::Return1,
            _ => OpCode::Return,
        };
        self.emit(opcode, first, self.count_operand(count, "returns")?, 0);
        Ok(())
    }

    /// Tells each return what only the end of the function reveals: whether its frame needs tidying.
    pub(super) fn complete_returns(&mut self) {
        let (prototype, must_close) = (&mut self.function.prototype, self.function.must_close);
        if !must_close && !prototype.has_hidden_arguments() {
            return;
        }
        let vararg_offset = if prototype.has_hidden_arguments() { prototype.parameter_count + 1 } else { 0 };
        for instruction in &mut prototype.code {
            let opcode = match instruction.opcode() {
                OpCode::Return | OpCode::Return0 | OpCode::Return1 => OpCode::Return,
                OpCode::TailCall => OpCode::TailCall,
                _ => continue,
            };
            *instruction = instruction.with_opcode(opcode).with_k(must_close).with_c(vararg_offset);
        }
    }

    /// Declares `arg` just after the parameters, where `VarargPrep` can put a table.
    pub fn declare_arg_variable(&mut self) -> Result {
        let (name, register) = (self.symbols.intern(b"arg"), self.reserve_register()?);
        self.declare(name)?;
        self.function.arg_initializer = Some(self.emit(OpCode::Move, register, register, 0));
        self.activate_variables(1)
    }

    /// Only the whole body shows what `arg` is: nil if `...` was used, and otherwise the table.
    pub(super) fn complete_arg_variable(&mut self) {
        let Some(pc) = self.function.arg_initializer else { return };
        if self.function.prototype.code.iter().any(|instruction| instruction.opcode() == OpCode::Vararg) {
            self.edit(pc, |initializer| Instruction::from_abc(OpCode::LoadNil, initializer.a() as Register, 0, 0));
        } else {
            self.function.prototype.has_vararg_table = true;
        }
    }

    /// A vararg parameter needs no table while the function only reads its fields, as in `t[i]` and `t.n`. If it has
    /// turned out to need one, those reads and `...` must use that table.
    pub(super) fn complete_varargs(&mut self) {
        if !self.function.prototype.has_vararg_table {
            return;
        }
        for instruction in &mut self.function.prototype.code {
            match instruction.opcode() {
                OpCode::GetVarg => *instruction = instruction.with_opcode(OpCode::GetTable),
                OpCode::Vararg => *instruction = instruction.with_k(true),
                _ => {}
            }
        }
    }
}
