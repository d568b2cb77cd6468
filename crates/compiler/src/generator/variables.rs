//! Local variables and upvalues: declaring them, and finding what a name means.
//!
//! The variables of all the open functions are one stack. A variable is declared first and comes into scope later,
//! after its initial value; from then on its name points at it, and it remembers the one that it shadows.

use super::constants::Literal;
use super::scopes::Level;
use super::{Expression, Function, Generator, Kind, Register};
use crate::error::{Error, Result};
use crate::symbols::{Symbol, SymbolMap};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::{HIDDEN_LOCAL, LocalVariable, OpCode, UpvalueDescriptor};

const MAX_LOCALS_IN_SCOPE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    None,
    Const,
    Close,
    /// A vararg parameter that has a name. It is read-only.
    Varargs,
}

#[derive(Clone, Copy)]
enum Storage {
    NotInScope,
    /// `record` is the variable's entry in the debug information.
    Register {
        register: Register,
        record: usize,
    },
    Literal(Literal),
    Global,
}

struct Variable {
    name: Symbol,
    attribute: Attribute,
    storage: Storage,
    /// How many functions enclose the one that declares it.
    depth: usize,
    shadowed: Option<u32>,
}

#[derive(Default)]
pub struct Variables {
    stack: Vec<Variable>,
    in_scope: SymbolMap,
    /// How many declarations of globals are in scope.
    globals: usize,
}

impl Variables {
    pub fn len(&self) -> usize {
        self.stack.len()
    }

    pub fn bytes_held(&self) -> usize {
        self.stack.capacity() * size_of::<Variable>()
    }

    pub fn has_globals(&self) -> bool {
        self.globals > 0
    }

    /// That of the variable in scope that has this name.
    pub fn attribute_of(&self, name: Symbol) -> Option<Attribute> {
        self.in_scope.get(name).map(|index| self.stack[index as usize].attribute)
    }

    pub fn is_global(&self, name: Symbol) -> bool {
        self.in_scope.get(name).is_some_and(|index| matches!(self.stack[index as usize].storage, Storage::Global))
    }

    pub fn name(&self, variable: usize) -> Symbol {
        self.stack[variable].name
    }

    pub fn literal(&self, variable: u32) -> Literal {
        match self.stack[variable as usize].storage {
            Storage::Literal(literal) => literal,
            _ => unreachable!("the variable was resolved as a named literal"),
        }
    }
}

impl Generator {
    /// Checks that there may be one more of something, of which there are `count`.
    #[inline]
    pub(super) fn check_declarations(&self, count: usize, what: &str) -> Result {
        let most = self.dialect.compilation.most_declarations;
        match self.dialect.reporting.wording {
            _ if count < most => Ok(()),
            Wording::Puc => Err(Error::too_many(what, most)),
            Wording::LuaJit => Err(Error::semantic(format!("chunk has more than {most} local variables"))),
        }
    }

    /// How many of the function's variables no program sees, and no limit counts.
    pub(super) fn hidden_locals(&self) -> usize {
        let own = self.variables.stack[self.function.first_variable..].iter();
        own.filter(|variable| **self.symbols.text(variable.name) == *HIDDEN_LOCAL.as_bytes()).count()
    }

    /// A variable that `const` has declared cannot be shadowed, even by a later name in the same statement.
    fn check_not_constant(&self, name: Symbol) -> Result {
        let declared =
            &self.variables.stack[self.function.first_variable + usize::from(self.function.level.variables)..];
        if self.variables.attribute_of(name) == Some(Attribute::Const)
            || declared.iter().any(|variable| variable.name == name && variable.attribute == Attribute::Const)
        {
            return Err(Error::about("attempt to re-declare const variable", self.symbols.text(name)));
        }
        Ok(())
    }

    pub fn declare(&mut self, name: Symbol) -> Result {
        if self.dialect.syntax.has_extensions {
            self.check_not_constant(name)?;
        }
        let count = self.variables.len() - self.function.first_variable;
        if self.dialect.compilation.limits_only_registers {
            self.check_declarations(self.variables.len() + 1, "variable declarations")?;
        } else if count >= MAX_LOCALS_IN_SCOPE && count - self.hidden_locals() >= MAX_LOCALS_IN_SCOPE {
            return Err(self.function.limit_error("local variables", MAX_LOCALS_IN_SCOPE));
        }
        let depth = self.enclosing.len();
        self.variables.stack.push(Variable {
            name,
            attribute: Attribute::None,
            storage: Storage::NotInScope,
            depth,
            shadowed: None,
        });
        Ok(())
    }

    /// Sets the attribute of the variable just declared.
    pub fn set_attribute(&mut self, attribute: Attribute) {
        if let Some(variable) = self.variables.stack.last_mut() {
            variable.attribute = attribute;
        }
    }

    /// Brings the next declared variables into scope, in the next registers.
    pub fn activate_variables(&mut self, count: usize) -> Result {
        for _ in 0..count {
            let (record, start_pc) = (self.function.prototype.locals.len(), self.pc());
            self.check_declarations(record - self.function.slots.hidden_records, "local variables")?;
            if usize::from(self.function.level.registers) >= MAX_LOCALS_IN_SCOPE
                && self.dialect.compilation.limits_only_registers
            {
                return Err(self.function.limit_error("local variables", MAX_LOCALS_IN_SCOPE));
            }
            let name = self.activate(Storage::Register { register: self.function.level.registers, record });
            self.function.level.registers += 1;
            self.function.prototype.locals.push(LocalVariable {
                name: self.symbols.text(name).clone(),
                start_pc,
                end_pc: 0,
            });
        }
        Ok(())
    }

    /// Brings the next declared variables into scope as globals.
    pub fn activate_globals(&mut self, count: usize) {
        (0..count).for_each(|_| _ = self.activate(Storage::Global));
        self.variables.globals += count;
    }

    /// The name of one of the variables that are declared and not yet in scope.
    pub fn declared_name(&self, index: usize) -> Symbol {
        self.variables.name(self.function.first_variable + usize::from(self.function.level.variables) + index)
    }

    fn activate(&mut self, storage: Storage) -> Symbol {
        let index = self.function.first_variable + usize::from(self.function.level.variables);
        self.function.level.variables += 1;
        let variable = &mut self.variables.stack[index];
        variable.storage = storage;
        variable.shadowed = self.variables.in_scope.slot(variable.name).replace(index as u32);
        variable.name
    }

    /// Completes `local` with `declared` names and `count` values, of which all but `last` have been pushed.
    pub fn initialize_locals(&mut self, declared: usize, count: usize, last: Option<Expression>) -> Result {
        let attributes =
            || self.variables.stack[self.variables.len() - declared..].iter().map(|variable| variable.attribute);
        let to_close = attributes().position(|attribute| attribute == Attribute::Close);
        let can_fold = declared == count
            && attributes().next_back() == Some(Attribute::Const)
            && self.dialect.syntax.has_attributes;
        let first = self.function.level.registers;
        let literal = last.filter(|last| can_fold && !last.has_exits()).and_then(|last| match last.kind {
            Kind::NamedLiteral(variable) => Some(self.variables.literal(variable)),
            _ => last.as_literal(),
        });
        if let Some(literal) = literal {
            self.activate_variables(declared - 1)?;
            self.activate(Storage::Literal(literal));
        } else {
            self.push_exactly(declared, count, last)?;
            self.activate_variables(declared)?;
        }
        if let Some(offset) = to_close {
            self.note_variable_to_close();
            self.emit(OpCode::Tbc, first + offset as Register, 0, 0);
        }
        Ok(())
    }

    /// A local function is in scope inside itself, but a debugger sees it only once it has its value.
    pub fn end_local_function(&mut self) {
        let pc = self.pc();
        if let Some(local) = self.function.prototype.locals.last_mut() {
            local.start_pc = pc;
        }
    }

    pub(super) fn remove_variables(&mut self, level: Level) {
        let end_pc = self.pc();
        for variable in self.variables.stack.drain(self.function.first_variable + usize::from(level.variables)..).rev()
        {
            *self.variables.in_scope.slot(variable.name) = variable.shadowed;
            match variable.storage {
                Storage::Register { record, .. } => self.function.prototype.locals[record].end_pc = end_pc,
                Storage::Global => self.variables.globals -= 1,
                _ => {}
            }
        }
        self.function.level = level;
    }

    /// What a name means here. A name that no variable has is a field of `_ENV`.
    pub fn variable(&mut self, name: Symbol) -> Result<Expression> {
        let Some(index) = self.variables.in_scope.get(name) else {
            if name == Symbol::ENV {
                return Ok(Kind::Upvalue(self.upvalue(self.enclosing.len(), name)?).into());
            }
            return self.undeclared_global(name);
        };
        let variable = &self.variables.stack[index as usize];
        let kind = match variable.storage {
            Storage::Register { register, .. } if variable.depth == self.enclosing.len() => {
                if variable.attribute == Attribute::Varargs {
                    Kind::VarargParameter(index)
                } else {
                    Kind::Local { register, variable: index }
                }
            }
            Storage::Global => return self.declared_global(name, variable.attribute),
            Storage::Register { .. } => Kind::Upvalue(self.upvalue(self.enclosing.len(), name)?),
            _ => Kind::NamedLiteral(index),
        };
        Ok(kind.into())
    }

    pub fn check_writable(&self, place: &Expression) -> Result {
        let (name, attribute) = match place.kind {
            Kind::Local { variable, .. } | Kind::NamedLiteral(variable) | Kind::VarargParameter(variable) => {
                let variable = &self.variables.stack[variable as usize];
                (variable.name, variable.attribute)
            }
            Kind::Upvalue(upvalue) => self.function.upvalues[usize::from(upvalue)],
            Kind::Index { read_only: Some(name), .. } => (name, Attribute::Const),
            Kind::Index { .. } | Kind::FarField { .. } => return Ok(()),
            _ => return Err(Error::syntax("syntax error")),
        };
        match attribute {
            Attribute::None => Ok(()),
            _ => Err(Error::about("attempt to assign to const variable", self.symbols.text(name))),
        }
    }

    fn function_at(&mut self, depth: usize) -> &mut Function {
        self.enclosing.get_mut(depth).unwrap_or(&mut self.function)
    }

    /// The upvalue by which the function at `depth` reaches a variable declared outside it, made if need be. The main
    /// function's `_ENV` ends the recursion for a name with no variable.
    fn upvalue(&mut self, depth: usize, name: Symbol) -> Result<u8> {
        if let Some(index) = self.function_at(depth).upvalues.iter().position(|upvalue| upvalue.0 == name) {
            return Ok(index as u8);
        }
        let outer = depth - 1;
        match self.variables.in_scope.get(name).map(|index| &self.variables.stack[index as usize]) {
            Some(&Variable { depth: owner, attribute, storage: Storage::Register { register, .. }, .. })
                if owner == outer =>
            {
                self.function_at(outer).note_captured(register);
                self.function_at(outer).prototype.has_vararg_table |= attribute == Attribute::Varargs;
                self.add_upvalue(depth, name, attribute, true, register)
            }
            _ => {
                let index = self.upvalue(outer, name)?;
                let (_, attribute) = self.function_at(outer).upvalues[usize::from(index)];
                self.add_upvalue(depth, name, attribute, false, index)
            }
        }
    }

    pub(super) fn add_upvalue(
        &mut self,
        depth: usize,
        name: Symbol,
        attribute: Attribute,
        in_stack: bool,
        index: u8,
    ) -> Result<u8> {
        let text = Some(self.symbols.text(name).clone());
        let kind = match attribute {
            Attribute::None => 0,
            Attribute::Const => 1,
            Attribute::Varargs => 2,
            Attribute::Close => self.dialect.encoding.kind_to_close,
        };
        let function = self.function_at(depth);
        let most = function.prototype.dialect.compilation.most_upvalues;
        if function.upvalues.len() >= most + function.prototype.hidden_upvalues() {
            return Err(function.limit_error("upvalues", most));
        }
        // Many functions have only `_ENV`, and then the list need not be trimmed.
        if function.upvalues.is_empty() {
            function.prototype.upvalues.reserve_exact(1);
        }
        function.upvalues.push((name, attribute));
        function.prototype.upvalues.push(UpvalueDescriptor { name: text, in_stack, index, kind });
        Ok((function.upvalues.len() - 1) as u8)
    }
}
