//! Sets of bytecode registers, and which an operation reads and writes.

use std::ops::{BitAnd, BitOr, Sub};

use gibbous_bytecode::operation::{Operand, Operation, Receiver, Register, Test};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers([u64; 4]);

impl Registers {
    const COUNT: usize = 256;

    pub const NONE: Registers = Registers([0; 4]);
    pub const ALL: Registers = Registers([u64::MAX; 4]);

    pub fn below(Register(end): Register) -> Registers {
        let ones = |count: usize| if count >= 64 { u64::MAX } else { (1 << count) - 1 };
        Registers([0, 64, 128, 192].map(|start| ones(end.saturating_sub(start))))
    }

    pub fn run(first: Register, count: usize) -> Registers {
        Registers::below(first + count) - Registers::below(first)
    }

    pub fn from(first: Register) -> Registers {
        Registers::ALL - Registers::below(first)
    }

    pub fn one(Register(register): Register) -> Registers {
        let mut words = [0; 4];
        words[register / 64 % 4] = 1 << (register % 64);
        Registers(words)
    }

    pub fn contains(self, Register(register): Register) -> bool {
        register < Registers::COUNT && self.0[register / 64] >> (register % 64) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == [0; 4]
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let word = self.0.iter().position(|&word| word != 0)?;
            let bit = self.0[word].trailing_zeros() as usize;
            self.0[word] &= self.0[word] - 1;
            Some(Register(word * 64 + bit))
        })
    }
}

impl FromIterator<Register> for Registers {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Registers {
        registers.into_iter().fold(Registers::NONE, |all, register| all | Registers::one(register))
    }
}

macro_rules! set_operator {
    ($trait:ident $method:ident |$a:ident, $b:ident| $word:expr) => {
        impl $trait for Registers {
            type Output = Registers;

            fn $method(self, other: Registers) -> Registers {
                let combine = |$a: u64, $b: u64| $word;
                Registers(std::array::from_fn(|index| combine(self.0[index], other.0[index])))
            }
        }
    };
}

set_operator!(BitOr bitor |a, b| a | b);
set_operator!(BitAnd bitand |a, b| a & b);
set_operator!(Sub sub |a, b| a & !b);

/// The registers that an operation reads. A call or an allocation reads all those below it: the collector may look at
/// them, and in a stripped function nothing else tells that they are in scope.
#[inline(always)]
pub fn reads(operation: Operation) -> Registers {
    use Operation::*;
    let (one, none) = (Registers::one, Registers::NONE);
    let of = |operand| if let Operand::Register(register) = operand { one(register) } else { none };
    let owner = |object| if let Receiver::Register(register) = object { one(register) } else { none };
    match operation {
        Move { source, .. }
        | SetUpvalue { source, .. }
        | Unary { source, .. }
        | Not { source, .. }
        | Length { source, .. }
        | GetVararg { key: source, .. }
        | VarargsFromTable { table: source, .. }
        | CheckUndefined { value: source, .. }
        | DeclareToClose { variable: source } => one(source),
        GetField { object, .. } => owner(object),
        SetField { object, value, .. } => owner(object) | of(value),
        GetKeyed { object, key, .. } | GetMethod { object, key, .. } => one(object) | of(key),
        SetKeyed { object, key, value } => one(object) | of(key) | of(value),
        Arithmetic { left, right, .. } | Fallback { left, right, .. } => of(left) | of(right),
        Bits { left, right, .. } => one(left) | of(right),
        Test { test, .. } => match test {
            self::Test::Truth(source) | self::Test::TruthAndSet { source, .. } => one(source),
            self::Test::Equal(left, right) => one(left) | of(right),
            self::Test::Less(left, right) | self::Test::LessOrEqual(left, right) => of(left) | of(right),
        },
        Concatenate { first, count } => Registers::below(first + count),
        NewTable { target, .. } | NewClosure { target, .. } => Registers::below(target),
        Call { function, arguments, .. } | TailCall { function, arguments, .. } => {
            arguments.map_or(Registers::ALL, |count| Registers::below(function + 1 + count))
        }
        Return { first, count, .. } => count.map_or(Registers::from(first), |count| Registers::run(first, count)),
        SetList { table, count, .. } => count.map_or(Registers::from(table), |count| Registers::run(table, 1 + count)),
        PrepareNumericLoop { state, .. } | StepNumericLoop { state, .. } => Registers::run(state.first, 3),
        PrepareGenericLoop { state, .. } => Registers::run(state.first, 4),
        CallIterator { state, .. } => Registers::below(state.first + 4),
        StepGenericLoop { state, .. } => one(state.results()),
        PrepareVarargParameter { parameter, .. } => Registers::below(parameter),
        Load { .. }
        | LoadFalseAndSkip { .. }
        | LoadNil { .. }
        | GetUpvalue { .. }
        | Close { .. }
        | Jump { .. }
        | Varargs { .. }
        | PrepareVarargs
        | Probe { .. }
        | Nothing => none,
    }
}

/// The registers whose values an operation may change or destroy.
#[inline(always)]
pub fn writes(operation: Operation) -> Registers {
    use Operation::*;
    match operation {
        Move { target, .. }
        | Load { target, .. }
        | LoadFalseAndSkip { target }
        | GetUpvalue { target, .. }
        | GetField { target, .. }
        | GetKeyed { target, .. }
        | Arithmetic { target, .. }
        | Bits { target, .. }
        | Unary { target, .. }
        | Not { target, .. }
        | Length { target, .. }
        | GetVararg { target, .. }
        | PrepareVarargParameter { parameter: target, .. }
        | Test { test: self::Test::TruthAndSet { target, .. }, .. } => Registers::one(target),
        LoadNil { first, count } => Registers::run(first, count),
        GetMethod { target, .. } => Registers::run(target, 2),
        // These may collect, and then nothing above their own register is kept.
        Call { function: first, .. }
        | TailCall { function: first, .. }
        | Concatenate { first, .. }
        | NewTable { target: first, .. }
        | NewClosure { target: first, .. } => Registers::from(first),
        Varargs { target, count } | VarargsFromTable { target, count, .. } => {
            count.map_or(Registers::from(target), |count| Registers::run(target, count))
        }
        PrepareNumericLoop { state, .. } => Registers::run(state.first, 3) | Registers::one(state.variable()),
        StepNumericLoop { state, .. } if state.is_exposed() => {
            Registers::one(state.index()) | Registers::one(state.limit())
        }
        StepNumericLoop { state, .. } => Registers::one(state.index()) | Registers::one(state.variable()),
        PrepareGenericLoop { state, .. } if state.is_in_place() => Registers::run(state.closing(), 2),
        PrepareGenericLoop { state, .. } => Registers::one(state.closing()),
        CallIterator { state, .. } => Registers::from(state.results()),
        StepGenericLoop { state, .. } if state.is_in_place() => Registers::NONE,
        StepGenericLoop { state, .. } => Registers::one(state.control()),
        CheckUndefined { .. }
        | SetUpvalue { .. }
        | SetField { .. }
        | SetKeyed { .. }
        | SetList { .. }
        | Fallback { .. }
        | Close { .. }
        | DeclareToClose { .. }
        | Jump { .. }
        | Test { .. }
        | Return { .. }
        | PrepareVarargs
        | Probe { .. }
        | Nothing => Registers::NONE,
    }
}
