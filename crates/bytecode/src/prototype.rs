//! A compiled function: its code, constants, nested functions and debug information. It never changes once built.

use crate::number::Number;
use crate::{Dialect, Instruction, LineTable, OpCode, Text, chunk_id};
use std::sync::Arc;

/// Strings up to this length are "short": only they can be the field name of an instruction.
pub const MAX_SHORT_STRING_LENGTH: usize = 40;

/// The fourth register of a generic loop, in a dialect whose own loops have three. No program sees it.
pub const HIDDEN_LOCAL: &str = "(for position)";

/// The names of a loop's hidden variables, in a dialect that tells them apart.
pub const NUMERIC_LOOP_STATE: [&str; 3] = ["(for index)", "(for limit)", "(for step)"];
pub const GENERIC_LOOP_STATE: [&str; 4] = ["(for generator)", "(for state)", "(for control)", HIDDEN_LOCAL];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prototype {
    pub dialect: Dialect,
    /// The chunk's name; `None` when stripped.
    pub source: Option<Arc<[u8]>>,
    /// 0 for a main chunk.
    pub line_defined: u32,
    pub last_line_defined: u32,
    pub parameter_count: u8,
    pub is_vararg: bool,
    /// Whether its vararg parameter is a real table. `...` is then read from that, and not from the stack.
    pub has_vararg_table: bool,
    /// The number of registers.
    pub max_stack_size: u8,
    pub code: Vec<Instruction>,
    pub constants: Vec<Constant>,
    pub upvalues: Vec<UpvalueDescriptor>,
    pub children: Vec<Arc<Prototype>>,
    /// In order of `start_pc`.
    pub locals: Vec<LocalVariable>,
    pub lines: LineTable,
    /// If it has been given [probes](crate::probes), the function as it was loaded.
    pub without_probes: Option<Arc<Prototype>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(Text),
    /// `1LL`. This and the next two are C data, and each numeral in the source is an object of its own.
    Signed(i64),
    /// `1ULL`
    Unsigned(u64),
    /// `1i`, whose real part is zero.
    Imaginary(f64),
}

/// Where a new closure finds one of its upvalues.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UpvalueDescriptor {
    pub name: Option<Text>,
    /// Whether `index` is a register of the enclosing function, rather than one of its upvalues.
    pub in_stack: bool,
    pub index: u8,
    /// How the variable was declared, in the numbering of the dialect's chunks. Nothing depends on it.
    pub kind: u8,
}

/// A local variable that is in scope for the instructions `start_pc..end_pc`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalVariable {
    pub name: Text,
    pub start_pc: u32,
    pub end_pc: u32,
}

/// Takes the spare room from one of a finished prototype's lists. A short list moves, since `malloc` has blocks of every
/// small size at hand, and is slow to split one.
#[inline]
pub fn trim<T>(list: &mut Vec<T>) {
    if list.capacity() * size_of::<T>() > 1024 {
        list.shrink_to_fit();
    } else if list.len() < list.capacity() {
        let mut exact = Vec::with_capacity(list.len());
        exact.append(list);
        *list = exact;
    }
}

impl Constant {
    pub fn as_string(&self) -> Option<&[u8]> {
        match self {
            Constant::String(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn is_c_data(&self) -> bool {
        matches!(self, Constant::Signed(_) | Constant::Unsigned(_) | Constant::Imaginary(_))
    }

    pub(crate) fn as_number(&self) -> Option<Number> {
        match *self {
            Constant::Integer(value) => Some(Number::Integer(value)),
            Constant::Float(value) => Some(Number::Float(value)),
            _ => None,
        }
    }
}

impl Prototype {
    /// The chunk's name, or what stands for it when stripped.
    #[inline]
    pub fn chunk_name(&self) -> &[u8] {
        self.source.as_deref().unwrap_or(b"=?")
    }

    /// The chunk's name as messages show it.
    pub fn short_name(&self) -> Vec<u8> {
        chunk_id(self.chunk_name(), self.dialect)
    }

    /// How many upvalues come before those that a program can see.
    #[inline]
    pub fn hidden_upvalues(&self) -> usize {
        self.dialect.has_environments.into()
    }

    /// `None` when stripped, or if there is no such upvalue.
    #[inline]
    pub fn upvalue_name(&self, index: usize) -> Option<&[u8]> {
        self.upvalues.get(index)?.name.as_deref()
    }

    #[inline]
    pub fn string_constant(&self, index: usize) -> Option<&[u8]> {
        self.constants.get(index)?.as_string()
    }

    /// The register of the parameter that stands for the extra arguments, in a dialect that has one.
    #[inline]
    pub fn vararg_parameter(&self) -> Option<usize> {
        let has_one = self.dialect.syntax.has_vararg_parameter || self.has_vararg_table;
        (self.is_vararg && has_one).then_some(self.parameter_count.into())
    }

    /// Whether `...` is in the stack, below the frame.
    #[inline]
    pub fn has_hidden_arguments(&self) -> bool {
        self.is_vararg && !self.has_vararg_table
    }

    /// How many items the `NewTable` at `pc` makes room for, or how many come before those of the `SetList` there.
    #[inline]
    pub fn table_items(&self, pc: usize) -> usize {
        let instruction = self.code[pc];
        let extra = if instruction.k() { self.code[pc + 1].ax() } else { 0 };
        instruction.table_operands(self.dialect).1 + (extra << self.dialect.encoding.table_size_bits)
    }

    /// Whether closures may capture a loop's read-only variable, which is in this register. `end` is the `ForLoop` or
    /// the `TForCall`. Such a body ends by closing the variable, and the verifier lets no other capture it.
    #[inline]
    pub fn may_capture_loop_variable(&self, end: usize, variable: usize) -> bool {
        let last = self.code[end - 1];
        last.opcode() == OpCode::Close && last.a() == variable
    }

    /// The source line of an instruction; `None` when stripped.
    #[inline]
    pub fn line_at(&self, pc: usize) -> Option<u32> {
        self.lines.line_at(self.line_defined, pc)
    }

    /// Whether an instruction is on another line than an earlier one.
    #[inline]
    pub fn line_differs(&self, earlier: usize, pc: usize) -> bool {
        self.lines
            .distance(earlier, pc)
            .map_or_else(|| self.line_at(earlier) != self.line_at(pc), |distance| distance != 0)
    }

    /// An instruction after `pc` before which all are on its line. It may not be the furthest.
    #[inline]
    pub fn end_of_line(&self, pc: usize) -> usize {
        const FURTHEST: usize = 32;
        let Some(later) = self.lines.differences.get(pc + 1..) else { return self.code.len() };
        pc + 1 + later.iter().take(FURTHEST).take_while(|&&difference| difference == 0).count()
    }

    /// The source line of each instruction in turn; nothing when stripped.
    pub fn instruction_lines(&self) -> impl Iterator<Item = u32> {
        self.lines.iter(self.line_defined)
    }

    #[inline]
    pub fn has_line_info(&self) -> bool {
        !self.lines.differences.is_empty()
    }

    /// The name of the `n`th local in scope at `pc`, counting from 1. That local lives in register `n - 1`, which is
    /// inside the frame whatever a chunk's debug information claims.
    #[inline]
    pub fn local_name(&self, n: usize, pc: usize) -> Option<&[u8]> {
        let register = n.checked_sub(1).filter(|&register| register < self.max_stack_size.into())?;
        let started = self.locals.iter().take_while(|local| local.start_pc as usize <= pc);
        started.filter(|local| pc < local.end_pc as usize).nth(register).map(|local| &*local.name)
    }

    /// What [`Prototype::local_name`] calls the variable that a program knows as its `n`th at `pc`.
    #[inline]
    pub fn skip_hidden_locals(&self, mut n: usize, pc: usize) -> usize {
        if self.dialect.syntax.has_closing_value {
            return n;
        }
        let started = self.locals.iter().take_while(|local| local.start_pc as usize <= pc);
        for (index, local) in started.filter(|local| pc < local.end_pc as usize).enumerate() {
            n += usize::from(index < n && *local.name == *HIDDEN_LOCAL.as_bytes());
        }
        n
    }

    /// The lines on which a line hook can fire, in increasing order.
    pub fn active_lines(&self) -> Vec<u32> {
        let mut lines: Vec<u32> = self.instruction_lines().skip(self.is_vararg.into()).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    /// The same as [`Prototype::size_in_bytes`], with all the functions that are nested in it.
    pub fn size_with_children(&self) -> usize {
        self.size_in_bytes() + self.children.iter().map(|child| child.size_with_children()).sum::<usize>()
    }

    /// The memory of this prototype, without its children or its source name. Its texts are counted as if no other
    /// function shared them.
    pub fn size_in_bytes(&self) -> usize {
        let local_names: usize = self.locals.iter().map(|local| local.name.bytes_outside()).sum();
        let upvalue_names: usize =
            self.upvalues.iter().flat_map(|upvalue| &upvalue.name).map(Text::bytes_outside).sum();
        let strings: usize =
            self.constants.iter().filter_map(Constant::as_string).map(|text| Text::bytes_outside_for(text.len())).sum();
        size_of::<Self>()
            + size_of_val(&self.code[..])
            + size_of_val(&self.constants[..])
            + size_of_val(&self.upvalues[..])
            + size_of_val(&self.children[..])
            + size_of_val(&self.locals[..])
            + self.lines.size_in_bytes()
            + local_names
            + upvalue_names
            + strings
    }
}
