//! Sets of bytecode registers, and which an instruction reads and writes.

use std::ops::{BitAnd, BitOr, Range, Sub};

use gibbous_bytecode::{Instruction, OpCode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers([u128; 2]);

impl Registers {
    const COUNT: usize = 256;

    pub fn below(end: usize) -> Registers {
        let ones = |count: usize| if count >= 128 { u128::MAX } else { (1 << count) - 1 };
        Registers([ones(end), ones(end.saturating_sub(128))])
    }

    pub fn range(range: Range<usize>) -> Registers {
        Registers::below(range.end) - Registers::below(range.start)
    }

    pub fn from(start: usize) -> Registers {
        Registers::range(start..Registers::COUNT)
    }

    pub fn one(register: usize) -> Registers {
        let mut words = [0; 2];
        words[register / 128 % 2] = 1 << (register % 128);
        Registers(words)
    }

    pub fn contains(self, register: usize) -> bool {
        register < Registers::COUNT && self.0[register / 128] >> (register % 128) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == [0; 2]
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let word = self.0.iter().position(|&word| word != 0)?;
            let bit = self.0[word].trailing_zeros() as usize;
            self.0[word] &= self.0[word] - 1;
            Some(word * 128 + bit)
        })
    }
}

macro_rules! set_operator {
    ($trait:ident $method:ident |$a:ident, $b:ident| $word:expr) => {
        impl $trait for Registers {
            type Output = Registers;

            fn $method(self, other: Registers) -> Registers {
                let combine = |$a: u128, $b: u128| $word;
                Registers([combine(self.0[0], other.0[0]), combine(self.0[1], other.0[1])])
            }
        }
    };
}

set_operator!(BitOr bitor |a, b| a | b);
set_operator!(BitAnd bitand |a, b| a & b);
set_operator!(Sub sub |a, b| a & !b);

/// The registers that an instruction reads. A call or an allocation reads all those below it: the collector may look
/// at them, and in a stripped function nothing else tells that they are in scope.
pub fn reads(instruction: Instruction) -> Registers {
    use OpCode::*;
    let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
    let (one, none) = (Registers::one, Registers::default());
    let c_or_constant = if instruction.k() { none } else { one(c) };
    match instruction.opcode() {
        Move | GetI | GetField | AddI | AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK
        | ShrI | ShlI | Unm | BNot | Not | Len | TestSet => one(b),
        GetTable | Add | Sub | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr => one(b) | one(c),
        SetUpval | Tbc | EqK | EqI | LtI | LeI | GtI | GeI | Test | Return1 | MmBinI | MmBinK => one(a),
        Eq | Lt | Le | MmBin => one(a) | one(b),
        SetTabUp => c_or_constant,
        SetTable => one(a) | one(b) | c_or_constant,
        SetI | SetField => one(a) | c_or_constant,
        SelfOp => one(b) | c_or_constant,
        Concat => Registers::below(a + b),
        NewTable | Closure => Registers::below(a),
        Call | TailCall if b == 0 => Registers::from(0),
        Call | TailCall => Registers::below(a + b),
        Return | SetList if b == 0 => Registers::from(a),
        Return => Registers::range(a..a + b - 1),
        SetList => Registers::range(a..a + b + 1),
        ForLoop | ForPrep => Registers::range(a..a + 3),
        TForPrep => Registers::range(a..a + 4),
        TForCall => Registers::below(a + 4),
        TForLoop => one(a + 4),
        _ => none,
    }
}

/// The registers whose values an instruction may change or destroy.
pub fn writes(instruction: Instruction) -> Registers {
    use OpCode::*;
    let a = instruction.a();
    match instruction.opcode() {
        SetUpval | SetTabUp | SetTable | SetI | SetField | Close | Tbc | Jmp | Eq | Lt | Le | EqK | EqI | LtI | LeI
        | GtI | GeI | Test | Return | Return0 | Return1 | SetList | VarargPrep | ExtraArg | MmBin | MmBinI | MmBinK => {
            Registers::default()
        }
        LoadNil => Registers::range(a..a + instruction.b() + 1),
        SelfOp => Registers::range(a..a + 2),
        // These may collect, and then nothing above their own register is kept.
        Call | TailCall | Concat | NewTable | Closure => Registers::from(a),
        Vararg if instruction.c() == 0 => Registers::from(a),
        Vararg => Registers::range(a..a + instruction.c() - 1),
        ForPrep => Registers::range(a..a + 4),
        ForLoop => Registers::one(a) | Registers::one(a + 3),
        TForPrep => Registers::one(a + 3),
        TForCall => Registers::from(a + 4),
        TForLoop => Registers::one(a + 2),
        _ => Registers::one(a),
    }
}
