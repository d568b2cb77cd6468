//! What each instruction of a structurally sound function does to its registers, and where control goes next.

use super::hidden_variables;
use crate::{OpCode, Operand, Prototype};
use std::ops::{BitAnd, BitOr, Not, Range};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers([u64; 4]);

static ABOVE: [Registers; 257] = {
    let (mut sets, mut first) = ([Registers([0; 4]); 257], 256);
    while first > 0 {
        first -= 1;
        sets[first] = sets[first + 1];
        sets[first].0[first / 64] |= 1 << (first % 64);
    }
    sets
};

impl Registers {
    /// Those from `first` up.
    pub fn above(first: usize) -> Registers {
        ABOVE[first.min(256)]
    }

    pub fn range(range: Range<usize>) -> Registers {
        Registers::above(range.start) & !Registers::above(range.end)
    }

    pub fn one(register: usize) -> Registers {
        Registers::range(register..register + 1)
    }

    /// The register after the highest.
    pub fn end(self) -> usize {
        self.0.iter().rposition(|&word| word != 0).map_or(0, |index| 64 * index + self.0[index].ilog2() as usize + 1)
    }

    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }
}

impl BitAnd for Registers {
    type Output = Registers;
    fn bitand(self, other: Registers) -> Registers {
        Registers(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl BitOr for Registers {
    type Output = Registers;
    fn bitor(self, other: Registers) -> Registers {
        !(!self & !other)
    }
}

impl Not for Registers {
    type Output = Registers;
    fn not(self) -> Registers {
        Registers(self.0.map(Not::not))
    }
}

/// In the order in which they happen.
#[derive(Default)]
pub struct Effects {
    pub reads: Registers,
    /// Left with no value: a callee's frame lies over them, or the collector takes them for dead.
    pub destroys: Registers,
    pub writes: Registers,
    pub captures: Registers,
    /// Declared to be closed.
    pub declares: Registers,
    pub closes: Registers,
}

/// `TestSet` and `ForPrep` write on only one of their paths; this is that one.
#[inline(always)]
pub fn effects(prototype: &Prototype, pc: usize) -> Effects {
    let instruction = prototype.code[pc];
    let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
    let mut effects = Effects::default();
    for (operand, register) in instruction.opcode().operands().into_iter().zip([a, b, c]) {
        match operand {
            Operand::Target => effects.writes = Registers::one(register),
            Operand::RegisterOrConstant if instruction.k() => {}
            Operand::Register | Operand::RegisterOrConstant => effects.reads = effects.reads | Registers::one(register),
            _ => {}
        }
    }
    let run = |length: usize| Registers::range(a..a + length);
    // Open values are written by the instruction before, so only the registers below them count.
    let is_open = || instruction.consumes_open_results(prototype.dialect);
    let list = |length: usize| if is_open() { Registers::range(a..prototype.code[pc - 1].a()) } else { run(length) };
    match instruction.opcode() {
        OpCode::LoadNil => effects.writes = run(b + 1),
        OpCode::SelfOp => effects.writes = run(2),
        OpCode::NewTable => effects.destroys = Registers::above(a),
        OpCode::Closure => {
            let upvalues = prototype.children[instruction.bx()].upvalues.iter().filter(|upvalue| upvalue.in_stack);
            effects.captures =
                upvalues.fold(Registers::default(), |set, upvalue| set | Registers::one(upvalue.index.into()));
            effects.destroys = Registers::above(a);
        }
        OpCode::Concat => (effects.reads, effects.destroys) = (run(b), Registers::above(a)),
        OpCode::Call => {
            (effects.reads, effects.destroys, effects.writes) = (list(b), Registers::above(a), run(c.saturating_sub(1)))
        }
        OpCode::TailCall => (effects.reads, effects.destroys, effects.writes) = (list(b), Registers::above(a), run(0)),
        OpCode::Return => effects.reads = list(b.saturating_sub(1)),
        OpCode::SetList => effects.reads = list(instruction.table_operands(prototype.dialect).0 + 1),
        OpCode::Vararg => {
            (effects.destroys, effects.writes) =
                if c == 0 { (Registers::above(a), run(0)) } else { (run(0), run(c - 1)) };
            if prototype.has_vararg_table {
                effects.reads = Registers::one(b);
            }
        }
        OpCode::VarargPrep => effects.writes = prototype.vararg_parameter().map(Registers::one).unwrap_or_default(),
        OpCode::Close => effects.closes = Registers::above(a),
        OpCode::Tbc => effects.declares = run(1),
        OpCode::ForPrep | OpCode::ForLoop => {
            (effects.reads, effects.destroys, effects.writes) =
                (run(3), Registers::above(a), run(hidden_variables(prototype).numeric + 1))
        }
        OpCode::TForPrep => {
            (effects.reads, effects.destroys, effects.writes) = (run(4), Registers::above(a), run(4));
            if prototype.dialect.syntax.has_closing_value {
                effects.declares = Registers::one(a + hidden_variables(prototype).generic - 1);
            }
        }
        OpCode::TForCall => {
            let first = a + hidden_variables(prototype).generic;
            (effects.reads, effects.destroys) = (run(4), Registers::above(first));
            effects.writes = Registers::range(first..first + c);
        }
        OpCode::TForLoop => {
            let has_copy = !prototype.dialect.syntax.has_read_only_loop_variable;
            effects.reads = Registers::one(a + hidden_variables(prototype).generic);
            effects.writes = if has_copy { Registers::one(a + 2) } else { run(0) };
        }
        _ => {}
    }
    effects
}

/// Whether control may go on to the next instruction, and where else it may go.
#[inline]
pub fn successors(prototype: &Prototype, pc: usize) -> (bool, Option<usize>) {
    let instruction = prototype.code[pc];
    match instruction.opcode() {
        OpCode::Return | OpCode::Return0 | OpCode::Return1 => (false, None),
        OpCode::Jmp => (false, (pc + 1).checked_add_signed(instruction.sj() as isize)),
        OpCode::LFalseSkip => (false, Some(pc + 2)),
        OpCode::ForPrep => (true, Some(pc + instruction.bx() + 2)),
        OpCode::TForPrep => (false, Some(pc + instruction.bx() + 1)),
        OpCode::ForLoop | OpCode::TForLoop => (true, Some(pc + 1 - instruction.bx())),
        opcode => (true, opcode.is_test().then_some(pc + 2)),
    }
}
