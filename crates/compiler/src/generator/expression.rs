//! Expressions whose code is not finished, and the steps that finish them.
//!
//! The code for an expression is delayed until its use is known: a literal may become an operand, an index may turn
//! out to be assigned to, and the instruction that computes a value may write it straight into a local.

use super::constants::Literal;
use super::{Generator, JumpList, Pc, Register};
use crate::error::Result;
use crate::symbols::Symbol;
use gibbous_bytecode::number::{Number, float_to_integer};
use gibbous_bytecode::{Instruction, OpCode};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Literal(Literal),
    /// A literal that has been given a place among the function's constants.
    Constant(u32),
    /// A numeral such as `1LL`, which has this constant to itself. It has metamethods, so it is never an immediate operand.
    CData(u32),
    /// A `<const>` local with a literal value, which has no register. The number is its place among the variables.
    NamedLiteral(u32),
    Local {
        register: Register,
        variable: u32,
    },
    /// The function's own vararg parameter, which needs a table only if it is used as a value. The number is its place
    /// among the variables.
    VarargParameter(u32),
    Upvalue(u8),
    /// `table[key]`; `read` is the instruction that loads it, and so says what the two operands are.
    Index {
        read: OpCode,
        table: u8,
        key: u8,
        /// Its name, if this is a global that was declared `<const>`.
        read_only: Option<Symbol>,
    },
    /// A field, or with no table a global, whose name is a constant that cannot be an operand. Nothing is loaded for it until
    /// it is read or written.
    FarField {
        table: Option<Register>,
        name: u32,
    },
    /// The value is in this register.
    Register(Register),
    /// The value is computed by this instruction, whose target is still to be chosen.
    Unplaced(Pc),
    /// A comparison, with the jump that is taken when it holds.
    Comparison(Pc),
    /// A call whose number of results is still to be chosen.
    Call(Pc),
    /// A call that `?.` may skip. It has one result, unless a list needs a fixed number of them.
    OptionalCall(Pc),
    Vararg(Pc),
}

#[derive(Clone, Copy, Debug)]
pub struct Expression {
    pub kind: Kind,
    /// Jumps that leave early with a true value, as the left side of `or` does.
    pub(super) true_exits: JumpList,
    pub(super) false_exits: JumpList,
}

impl From<Kind> for Expression {
    fn from(kind: Kind) -> Self {
        Self { kind, true_exits: JumpList::EMPTY, false_exits: JumpList::EMPTY }
    }
}

impl Expression {
    pub fn nil() -> Self {
        Kind::Literal(Literal::Nil).into()
    }

    pub fn boolean(value: bool) -> Self {
        Kind::Literal(Literal::Boolean(value)).into()
    }

    pub fn number(value: Number) -> Self {
        Kind::Literal(value.into()).into()
    }

    pub fn string(value: Symbol) -> Self {
        Kind::Literal(Literal::String(value)).into()
    }

    pub fn has_many_values(&self) -> bool {
        matches!(self.kind, Kind::Call(_) | Kind::Vararg(_))
    }

    pub(super) fn has_exits(&self) -> bool {
        !self.true_exits.is_empty() || !self.false_exits.is_empty()
    }

    /// The value, if it is the same on every path.
    pub(super) fn as_literal(&self) -> Option<Literal> {
        match self.kind {
            Kind::Literal(literal) if !self.has_exits() => Some(literal),
            _ => None,
        }
    }

    pub(super) fn as_number(&self) -> Option<Number> {
        match self.as_literal()? {
            Literal::Integer(value) => Some(Number::Integer(value)),
            Literal::Float(value) => Some(Number::Float(value)),
            _ => None,
        }
    }

    pub(super) fn as_integer(&self) -> Option<i64> {
        match self.as_literal()? {
            Literal::Integer(value) => Some(value),
            _ => None,
        }
    }
}

/// The `Bx` field for a signed value, if it fits.
fn biased_bx(value: i64) -> Option<usize> {
    usize::try_from(value.checked_add(Instruction::BX_BIAS.into())?).ok().filter(|&bx| bx <= Instruction::MAX_BX)
}

impl Generator {
    /// Commits to reading the expression, for one value.
    pub fn read(&mut self, expression: &mut Expression) {
        expression.kind = match expression.kind {
            Kind::NamedLiteral(variable) => Kind::Literal(self.variables.literal(variable)),
            Kind::Local { register, .. } => Kind::Register(register),
            Kind::VarargParameter(_) => {
                self.function.prototype.has_vararg_table = true;
                Kind::Register(self.function.prototype.parameter_count)
            }
            Kind::Upvalue(index) => Kind::Unplaced(self.emit(OpCode::GetUpval, 0, index, 0)),
            Kind::Index { read, table, key, .. } => {
                if read != OpCode::GetTabUp {
                    self.release_register(table);
                }
                if matches!(read, OpCode::GetTable | OpCode::GetVarg) {
                    self.release_register(key);
                }
                match self.take_back_upvalue(read, table) {
                    Some(upvalue) => Kind::Unplaced(self.emit(OpCode::GetTabUp, 0, upvalue, key)),
                    None => Kind::Unplaced(self.emit(read, 0, table, key)),
                }
            }
            Kind::FarField { table, name } => {
                let (register, key) = self.load_far_field(table, name);
                table.into_iter().for_each(|table| self.release_register(table));
                Kind::Unplaced(self.emit(OpCode::GetTable, 0, register, key))
            }
            Kind::Call(pc) | Kind::OptionalCall(pc) => Kind::Register(self.instruction(pc).a() as Register),
            Kind::Vararg(pc) => {
                self.edit(pc, |vararg| vararg.with_c(2));
                Kind::Unplaced(pc)
            }
            _ => return,
        };
    }

    pub(super) fn release(&mut self, expression: &Expression) {
        if let Kind::Register(register) = expression.kind {
            self.release_register(register);
        }
    }

    /// Puts the value in the next free register.
    pub fn push(&mut self, expression: &mut Expression) -> Result<Register> {
        self.read(expression);
        self.release(expression);
        let register = self.reserve_register()?;
        self.place(expression, register)?;
        Ok(register)
    }

    /// Puts the value in some register, which may be a local's own.
    pub(super) fn place_anywhere(&mut self, expression: &mut Expression) -> Result<Register> {
        self.read(expression);
        match expression.kind {
            Kind::Register(register) if !expression.has_exits() => Ok(register),
            Kind::Register(register) if self.is_temporary(register) => {
                self.place(expression, register).map(|()| register)
            }
            _ => self.push(expression),
        }
    }

    /// Puts the value in `target`, on every path.
    pub(super) fn place(&mut self, expression: &mut Expression, target: Register) -> Result {
        self.place_final_operand(expression, target)?;
        if expression.has_exits() || matches!(expression.kind, Kind::Comparison(_)) {
            self.join_exits(expression, target)?;
        }
        *expression = Kind::Register(target).into();
        Ok(())
    }

    /// Puts the value in `target` on the path that takes no early exit.
    pub(super) fn place_final_operand(&mut self, expression: &mut Expression, target: Register) -> Result {
        self.read(expression);
        match expression.kind {
            Kind::Literal(literal) => self.load_literal(target, literal)?,
            Kind::Constant(index) | Kind::CData(index) => self.load_constant(target, index),
            Kind::Unplaced(pc) => self.edit(pc, |instruction| instruction.with_a(target)),
            Kind::Register(source) if source == target => {}
            Kind::Register(source) => _ = self.emit(OpCode::Move, target, source, 0),
            _ => return Ok(()),
        }
        expression.kind = Kind::Register(target);
        Ok(())
    }

    /// Makes a literal into a constant that fits in an operand, if it can be.
    pub(super) fn constant_operand(&mut self, expression: &mut Expression) -> Result<Option<u8>> {
        let index = match expression.kind {
            _ if expression.has_exits() => return Ok(None),
            Kind::Literal(literal) => self.constant_index(literal)?,
            Kind::Constant(index) => index,
            _ => return Ok(None),
        };
        Ok(u8::try_from(index).ok().inspect(|_| expression.kind = Kind::Constant(index)))
    }

    /// An `RK` operand and its `k` bit.
    pub(super) fn register_or_constant(&mut self, expression: &mut Expression) -> Result<(u8, bool)> {
        Ok(match self.constant_operand(expression)? {
            Some(index) => (index, true),
            None => (self.place_anywhere(expression)?, false),
        })
    }

    pub(super) fn load_literal(&mut self, target: Register, literal: Literal) -> Result {
        let immediate = |opcode, value| Some(Instruction::from_abx(opcode, target, biased_bx(value)?));
        let instruction = match literal {
            Literal::Nil => {
                self.load_nil(target, target);
                return Ok(());
            }
            Literal::Boolean(true) => Some(Instruction::from_abc(OpCode::LoadTrue, target, 0, 0)),
            Literal::Boolean(false) => Some(Instruction::from_abc(OpCode::LoadFalse, target, 0, 0)),
            Literal::Integer(value) => immediate(OpCode::LoadI, value),
            Literal::Float(value) => float_to_integer(value).and_then(|value| immediate(OpCode::LoadF, value)),
            Literal::String(_) => None,
        };
        match instruction {
            Some(instruction) => _ = self.append(instruction),
            None => self.constant_index(literal).map(|index| self.load_constant(target, index))?,
        }
        Ok(())
    }

    pub(super) fn load_constant(&mut self, target: Register, index: u32) {
        if index as usize <= Instruction::MAX_BX {
            self.append(Instruction::from_abx(OpCode::LoadK, target, index as usize));
        } else {
            self.emit(OpCode::LoadKX, target, 0, 0);
            self.append(Instruction::from_ax(OpCode::ExtraArg, index as usize));
        }
    }

    /// Clears `first..=last`, by widening the instruction before if it clears a range that touches this one.
    pub(super) fn load_nil(&mut self, first: Register, last: Register) {
        if let Some(previous) = self.mergeable(OpCode::LoadNil) {
            let (previous_first, previous_last) = (previous.a() as Register, (previous.a() + previous.b()) as Register);
            if first <= previous_last + 1 && previous_first <= last + 1 {
                let (first, last) = (first.min(previous_first), last.max(previous_last));
                return self.edit(self.pc() - 1, |load| load.with_a(first).with_b(last - first));
            }
        }
        self.emit(OpCode::LoadNil, first, last - first, 0);
    }
}
