//! Places that can be assigned to: forming `table[key]`, storing, and multiple assignment.

use super::constants::Literal;
use super::{Expression, Generator, Kind, Register};
use crate::error::Result;
use crate::symbols::Symbol;
use gibbous_bytecode::OpCode;

impl Generator {
    /// Evaluates a table before its key's code starts. An upvalue or a vararg parameter waits, as it may be
    /// indexed where it is, unless the dialect loads tables early.
    pub fn table_operand(&mut self, table: &mut Expression) -> Result {
        if !matches!(table.kind, Kind::Upvalue(_) | Kind::VarargParameter(_))
            || self.dialect.compilation.loads_tables_early
        {
            self.place_anywhere(table)?;
        }
        Ok(())
    }

    /// If an upvalue was loaded early and nothing has happened since, its field can be read in one step after all. Removes
    /// the load, and gives the upvalue.
    #[inline]
    pub(super) fn take_back_upvalue(&mut self, read: OpCode, table: Register) -> Option<u8> {
        if !self.dialect.compilation.loads_tables_early || read != OpCode::GetField || !self.is_temporary(table) {
            return None;
        }
        let load = self.mergeable(OpCode::GetUpval)?;
        if load.a() != table.into() || self.function.lines.last() != Some(self.line) {
            return None;
        }
        self.remove_last_instruction();
        Some(load.b() as u8)
    }

    /// Gives the registers of the table and the key, for the next instruction alone.
    pub(super) fn load_far_field(&mut self, table: Option<Register>, name: u32) -> (Register, Register) {
        let key = self.borrow_registers(2);
        if table.is_none() {
            self.emit(OpCode::GetUpval, key + 1, 0, 0);
        }
        self.load_constant(key, name);
        (table.unwrap_or(key + 1), key)
    }

    /// The value of a place that will also be written, and so keeps its registers.
    pub fn value_of_place(&mut self, place: &Expression) -> Expression {
        let (read, table, key) = match place.kind {
            Kind::Index { read, table, key, .. } => (read, table, key),
            Kind::FarField { table, name } => {
                let (table, key) = self.load_far_field(table, name);
                (OpCode::GetTable, table, key)
            }
            _ => return *place,
        };
        Kind::Unplaced(self.emit(read, 0, table, key)).into()
    }

    /// Finishes any control flow in a key that was written in brackets.
    pub fn key_operand(&mut self, key: &mut Expression) -> Result {
        if key.has_exits() || matches!(key.kind, Kind::Comparison(_)) {
            self.place_anywhere(key)?;
        }
        self.read(key);
        Ok(())
    }

    /// Turns `table` into `table[key]`.
    pub fn index(&mut self, table: &mut Expression, key: &mut Expression) -> Result {
        if let Kind::Literal(string @ Literal::String(_)) = key.kind {
            key.kind = Kind::Constant(self.constant_index(string)?);
        }
        let field = match key.kind {
            Kind::Constant(index) => u8::try_from(index).ok().filter(|&index| self.is_short_string(index)),
            _ => None,
        };
        if let (Kind::Upvalue(upvalue), Some(key)) = (table.kind, field) {
            table.kind = Kind::Index { read: OpCode::GetTabUp, table: upvalue, key, read_only: None };
            return Ok(());
        }
        if let (Kind::Constant(name), None) = (key.kind, field)
            && self.dialect.compilation.loads_tables_early
            && !key.has_exits()
        {
            // The only upvalue that can still be waiting is the environment.
            let register = if let Kind::Upvalue(_) = table.kind { None } else { Some(self.place_anywhere(table)?) };
            table.kind = Kind::FarField { table: register, name };
            return Ok(());
        }
        if let Kind::VarargParameter(_) = table.kind {
            let (parameter, key) = (self.function.prototype.parameter_count, self.place_anywhere(key)?);
            table.kind = Kind::Index { read: OpCode::GetVarg, table: parameter, key, read_only: None };
            return Ok(());
        }
        let register = self.place_anywhere(table)?;
        let (read, key) = match (field, key.as_integer().and_then(|index| u8::try_from(index).ok())) {
            (Some(field), _) => (OpCode::GetField, field),
            (_, Some(index)) => (OpCode::GetI, index),
            _ => (OpCode::GetTable, self.place_anywhere(key)?),
        };
        table.kind = Kind::Index { read, table: register, key, read_only: None };
        Ok(())
    }

    pub fn field(&mut self, table: &mut Expression, name: Symbol) -> Result {
        self.index(table, &mut Expression::string(name))
    }

    pub fn store(&mut self, place: &Expression, value: &mut Expression) -> Result {
        match place.kind {
            Kind::Local { register, .. } => {
                self.release(value);
                return self.place(value, register);
            }
            Kind::Upvalue(upvalue) => {
                let register = self.place_anywhere(value)?;
                self.emit(OpCode::SetUpval, register, upvalue, 0);
            }
            Kind::Index { read, table, key, .. } => {
                self.function.prototype.has_vararg_table |= read == OpCode::GetVarg;
                let write = match read {
                    OpCode::GetTabUp => OpCode::SetTabUp,
                    OpCode::GetField => OpCode::SetField,
                    OpCode::GetI => OpCode::SetI,
                    _ => OpCode::SetTable,
                };
                let (operand, is_constant) = self.register_or_constant(value)?;
                self.emit_with_k(write, table, key, operand, is_constant);
            }
            Kind::FarField { table, name } => {
                let (operand, is_constant) = self.register_or_constant(value)?;
                let (table, key) = self.load_far_field(table, name);
                self.emit_with_k(OpCode::SetTable, table, key, operand, is_constant);
            }
            _ => unreachable!("the parser only assigns to places"),
        }
        self.release(value);
        Ok(())
    }

    /// The store of `function f() end` belongs to the line on which that starts.
    pub fn store_function(&mut self, place: &Expression, closure: &mut Expression, line: u32) -> Result {
        let line_of_key = if let Kind::FarField { .. } = place.kind { line } else { self.line };
        self.on_line(line_of_key, |code| code.store(place, closure))?;
        self.set_last_line(line);
        Ok(())
    }

    /// Stores happen from right to left, so in `t[i], i = ...` the earlier place must use a copy of the variable.
    pub fn protect_earlier_places(&mut self, earlier: &mut [Expression], assigned: &Expression) -> Result {
        let copy = self.free_register();
        let (load, source) = match assigned.kind {
            Kind::Local { register, .. } => (OpCode::Move, register),
            Kind::Upvalue(upvalue) => (OpCode::GetUpval, upvalue),
            _ => return Ok(()),
        };
        let mut is_used = false;
        for place in earlier {
            if let Kind::FarField { table: Some(table), .. } = &mut place.kind
                && (*table, load) == (source, OpCode::Move)
            {
                (*table, is_used) = (copy, true);
            }
            let Kind::Index { read, table, key, .. } = &mut place.kind else { continue };
            if *table == source && (*read == OpCode::GetTabUp) == (load == OpCode::GetUpval) {
                (*table, is_used) = (copy, true);
                if *read == OpCode::GetTabUp {
                    *read = OpCode::GetField;
                }
            }
            if *key == source && matches!(read, OpCode::GetTable | OpCode::GetVarg) && load == OpCode::Move {
                (*key, is_used) = (copy, true);
            }
        }
        if is_used {
            self.emit(load, copy, source, 0);
            self.reserve_register()?;
        }
        Ok(())
    }

    /// Assigns a list of `count` values, of which all but `last` have been pushed.
    pub fn assign(&mut self, mut places: &[Expression], count: usize, mut last: Expression) -> Result {
        match places.split_last() {
            Some((last_place, others)) if places.len() == count => {
                if last.has_many_values() || matches!(last.kind, Kind::OptionalCall(_)) {
                    self.read(&mut last);
                }
                self.store(last_place, &mut last)?;
                places = others;
            }
            _ => self.push_exactly(places.len(), count, Some(last))?,
        }
        places.iter().rev().try_for_each(|place| self.store_top(place))
    }

    /// Pops the last value that was pushed into `place`.
    pub fn store_top(&mut self, place: &Expression) -> Result {
        let top: Register = self.free_register() - 1;
        self.store(place, &mut Kind::Register(top).into())
    }
}
