//! Turns what the parser recognises into instructions. This file holds the state of the functions being compiled, and
//! appends instructions; its siblings each add one concern to [`Generator`].

mod bits;
mod calls;
mod choices;
mod conditions;
mod constants;
mod expression;
mod globals;
mod jumps;
mod labels;
mod loops;
mod operators;
mod places;
mod registers;
mod scopes;
mod tables;
mod templates;
mod variables;

pub use calls::ResultCount;
pub use expression::{Expression, Kind};
pub use jumps::JumpList;
pub use loops::ForKind;
pub use operators::{BinaryOperator, UnaryOperator};
pub use tables::Constructor;
pub use variables::Attribute;

use crate::error::{Error, Result};
use crate::symbols::{Symbol, Symbols};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::{Dialect, Instruction, LineTableBuilder, OpCode, Prototype, trim};
use std::sync::Arc;

pub type Register = u8;
pub type Pc = u32;

/// Register 255 is never used, so that it can stand for "not chosen yet".
const MAX_REGISTERS: usize = 255;

pub struct Generator {
    pub dialect: Dialect,
    pub symbols: Symbols,
    /// The line that new instructions are attributed to.
    pub line: u32,
    function: Function,
    /// The functions that `function` is nested in, outermost first.
    enclosing: Vec<Function>,
    constants: constants::ConstantCache,
    variables: variables::Variables,
    labels: labels::Labels,
    /// The size of the functions that are complete.
    complete_bytes: usize,
    /// Whether to give up speed for [fewer registers](registers).
    is_frugal: bool,
}

struct Function {
    prototype: Prototype,
    lines: LineTableBuilder,
    /// The latest instruction that may be jumped to. It cannot be merged with the one before.
    last_target: Pc,
    free_register: Register,
    /// The locals in scope.
    level: scopes::Level,
    /// Where this function's entries start in the chunk's stack of variables.
    first_variable: usize,
    first_label: usize,
    blocks: Vec<scopes::Block>,
    upvalues: Vec<(Symbol, Attribute)>,
    constants: constants::OwnConstants,
    /// Whether returning has upvalues or variables to close.
    must_close: bool,
    /// The instruction that gives `arg` its value, if the function has that variable.
    arg_initializer: Option<Pc>,
    slots: registers::Slots,
}

impl Function {
    fn new(
        dialect: Dialect,
        source: Option<Arc<[u8]>>,
        line_defined: u32,
        first_variable: usize,
        first_label: usize,
    ) -> Self {
        Self {
            prototype: Prototype {
                dialect,
                source,
                line_defined,
                max_stack_size: 2,
                code: Vec::with_capacity(64),
                constants: Vec::with_capacity(16),
                locals: Vec::with_capacity(16),
                ..Prototype::default()
            },
            lines: LineTableBuilder::new(line_defined),
            last_target: 0,
            free_register: 0,
            level: scopes::Level::default(),
            first_variable,
            first_label,
            blocks: Vec::new(),
            upvalues: Vec::new(),
            constants: Default::default(),
            must_close: false,
            arg_initializer: None,
            slots: Default::default(),
        }
    }

    fn limit_error(&self, what: &str, limit: usize) -> Error {
        let place = match self.prototype.line_defined {
            0 => "main function".to_owned(),
            line => format!("function at line {line}"),
        };
        match self.prototype.dialect.reporting.wording {
            Wording::Puc => Error::syntax(format!("too many {what} (limit is {limit}) in {place}")),
            Wording::LuaJit => Error::semantic(format!("{place} has more than {limit} {what}")),
        }
    }

    fn bytes_held(&self) -> usize {
        let Prototype { code, constants, locals, .. } = &self.prototype;
        // Each instruction has a line, and a list may be copied when it grows.
        2 * (size_of_val(&code[..]) + code.len() + size_of_val(&constants[..]) + size_of_val(&locals[..]))
            + self.constants.bytes_held()
    }

    fn finish(&mut self) -> Prototype {
        let mut prototype = std::mem::take(&mut self.prototype);
        prototype.lines = std::mem::replace(&mut self.lines, LineTableBuilder::new(0)).finish();
        trim(&mut prototype.code);
        trim(&mut prototype.constants);
        trim(&mut prototype.upvalues);
        trim(&mut prototype.children);
        trim(&mut prototype.locals);
        prototype
    }
}

impl Generator {
    pub fn new(dialect: Dialect, chunk_name: &[u8]) -> Self {
        Self {
            dialect,
            symbols: Symbols::new(dialect),
            line: 1,
            function: Function::new(dialect, Some(chunk_name.into()), 0, 0, 0),
            enclosing: Vec::new(),
            constants: Default::default(),
            variables: Default::default(),
            labels: Default::default(),
            complete_bytes: 0,
            is_frugal: false,
        }
    }

    pub fn frugal(self) -> Self {
        Self { is_frugal: true, ..self }
    }

    pub fn limit_error(&self, what: &str, limit: usize) -> Error {
        self.function.limit_error(what, limit)
    }

    /// Roughly how much memory the chunk takes so far.
    pub fn bytes_held(&self) -> usize {
        let open = self.enclosing.iter().chain([&self.function]).map(Function::bytes_held).sum::<usize>();
        open + self.complete_bytes
            + self.symbols.bytes_held()
            + self.constants.bytes_held()
            + self.labels.bytes_held()
            + self.variables.bytes_held()
    }

    pub fn begin_main_function(&mut self) -> Result {
        self.enter_block();
        self.add_upvalue(0, Symbol::ENV, Attribute::None, true, 0)?;
        self.end_parameters(true)
    }

    #[inline(never)]
    pub fn begin_function(&mut self, line: u32) -> Result {
        if self.function.prototype.children.len() >= Instruction::MAX_BX {
            return Err(Error::too_many("functions", Instruction::MAX_BX));
        }
        let source = self.function.prototype.source.clone();
        let function = Function::new(self.dialect, source, line, self.variables.len(), self.labels.visible_count());
        self.enclosing.push(std::mem::replace(&mut self.function, function));
        self.enter_block();
        if self.dialect.has_environments {
            self.add_upvalue(self.enclosing.len(), Symbol::ENV, Attribute::None, false, 0)?;
        }
        Ok(())
    }

    /// Brings the parameters, which are the variables declared so far, into scope.
    pub fn end_parameters(&mut self, is_vararg: bool) -> Result {
        let declared = self.variables.len() - self.function.first_variable;
        // The main function declares none. A vararg parameter has its value only after the first instruction.
        let late = usize::from(is_vararg && declared > 0 && self.dialect.syntax.has_vararg_parameter);
        self.activate_variables(declared - late)?;
        let count = self.function.level.registers;
        self.function.prototype.parameter_count = count;
        self.function.prototype.is_vararg = is_vararg;
        if is_vararg {
            self.emit(OpCode::VarargPrep, count, 0, 0);
        }
        self.activate_variables(late)?;
        self.reserve_registers(declared)
    }

    pub fn complete_function(&mut self) -> Result<Prototype> {
        if self.function.slots.have_run_out {
            return Err(Error::out_of_registers());
        }
        let has_returned = || [OpCode::Return, OpCode::Return0, OpCode::Return1].map(|last| self.mergeable(last));
        if !self.dialect.compilation.omits_unreachable_return || has_returned() == [None; 3] {
            self.emit_return(self.function.level.registers, ResultCount::Exactly(0))?;
        }
        self.leave_block()?;
        self.complete_arg_variable();
        self.complete_returns();
        self.complete_varargs();
        self.shorten_jump_chains()?;
        Ok(self.function.finish())
    }

    /// Returns to the enclosing function, where the new closure is in the next register.
    #[inline(never)]
    pub fn end_function(&mut self, last_line: u32) -> Result<Expression> {
        self.function.prototype.last_line_defined = last_line;
        let child = Arc::new(self.complete_function()?);
        self.complete_bytes += child.size_in_bytes();
        self.function = self.enclosing.pop().expect("a function was begun");
        let index = self.function.prototype.children.len();
        self.function.prototype.children.push(child);
        let mut closure = Kind::Unplaced(self.append(Instruction::from_abx(OpCode::Closure, 0, index))).into();
        self.push(&mut closure)?;
        Ok(closure)
    }

    fn pc(&self) -> Pc {
        self.function.prototype.code.len() as Pc
    }

    fn instruction(&self, pc: Pc) -> Instruction {
        self.function.prototype.code[pc as usize]
    }

    fn edit(&mut self, pc: Pc, change: impl FnOnce(Instruction) -> Instruction) {
        let instruction = &mut self.function.prototype.code[pc as usize];
        *instruction = change(*instruction);
    }

    fn append(&mut self, instruction: Instruction) -> Pc {
        self.function.prototype.code.push(instruction);
        self.function.lines.push(self.line);
        self.pc() - 1
    }

    fn emit(&mut self, opcode: OpCode, a: u8, b: u8, c: u8) -> Pc {
        self.append(Instruction::from_abc(opcode, a, b, c))
    }

    fn emit_with_k(&mut self, opcode: OpCode, a: u8, b: u8, c: u8, k: bool) -> Pc {
        self.append(Instruction::from_abc(opcode, a, b, c).with_k(k))
    }

    fn remove_last_instruction(&mut self) {
        self.function.prototype.code.pop();
        self.function.lines.pop();
    }

    /// Attributes the last instruction to an earlier line, such as its operator's.
    pub fn set_last_line(&mut self, line: u32) {
        self.function.lines.pop();
        self.function.lines.push(line);
    }

    /// Runs `emit` as if the parser were on another line.
    fn on_line<T>(&mut self, line: u32, emit: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.line, line);
        let result = emit(self);
        self.line = current;
        result
    }

    /// The last instruction, if it has this opcode and is the only way to reach the next one.
    fn mergeable(&self, opcode: OpCode) -> Option<Instruction> {
        let last = *self.function.prototype.code.last()?;
        (last.opcode() == opcode && self.pc() > self.function.last_target).then_some(last)
    }
}
