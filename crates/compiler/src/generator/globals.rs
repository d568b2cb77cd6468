//! Globals, which are fields of `_ENV`, and what declaring them changes.
//!
//! A chunk may use any global until it declares one. From then on it may use only those that are declared, unless
//! `global *` is in scope too. That declaration is kept as a variable whose name is `*`.

use super::constants::Literal;
use super::{Attribute, Expression, Generator, Kind};
use crate::error::{Error, Result};
use crate::symbols::Symbol;
use gibbous_bytecode::{Instruction, OpCode};

impl Generator {
    pub fn declare_all_globals(&mut self, attribute: Attribute) -> Result {
        let all = self.symbols.intern(b"*");
        self.declare(all)?;
        self.set_attribute(attribute);
        self.activate_globals(1);
        Ok(())
    }

    /// `_ENV[name]`, whatever has been declared.
    pub fn global(&mut self, name: Symbol) -> Result<Expression> {
        if self.variables.has_globals() && self.variables.is_global(Symbol::ENV) {
            let name = self.symbols.name(name);
            return Err(Error::semantic(format!("_ENV is global when accessing variable '{name}'")));
        }
        let mut environment = self.variable(Symbol::ENV)?;
        if !self.dialect.has_environments {
            self.table_operand(&mut environment)?;
        }
        self.field(&mut environment, name)?;
        Ok(environment)
    }

    pub(super) fn declared_global(&mut self, name: Symbol, attribute: Attribute) -> Result<Expression> {
        let mut global = self.global(name)?;
        if let (Kind::Index { read_only, .. }, Attribute::Const) = (&mut global.kind, attribute) {
            *read_only = Some(name);
        }
        Ok(global)
    }

    /// What a name means that no declaration has.
    pub(super) fn undeclared_global(&mut self, name: Symbol) -> Result<Expression> {
        if !self.variables.has_globals() {
            return self.global(name);
        }
        let all = self.symbols.intern(b"*");
        match self.variables.attribute_of(all) {
            Some(attribute) => self.declared_global(name, attribute),
            None => Err(Error::semantic(format!("variable '{}' not declared", self.symbols.name(name)))),
        }
    }

    /// A declaration may give a value only to a global that has none.
    pub fn check_undefined(&mut self, name: Symbol, line: u32) -> Result {
        let mut global = self.global(name)?;
        let register = self.place_anywhere(&mut global)?;
        self.set_last_line(line);
        let index = self.constant_index(Literal::String(name))? as usize;
        let operand = if index < Instruction::MAX_BX { index + 1 } else { 0 };
        self.append(Instruction::from_abx(OpCode::ErrNNil, register, operand));
        self.set_last_line(line);
        self.release(&global);
        Ok(())
    }
}
