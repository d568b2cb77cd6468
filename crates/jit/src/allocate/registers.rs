//! Registers, sets of them, and the description of a machine. Nothing here is particular to one processor.

use std::fmt;
use std::ops::{BitOr, Sub};

use gibbous_vm::deopt::SAVED_REGISTERS;

use crate::ir::{Class, Op};

/// What the allocator has to know of the machine, and of the code that will be generated for it.
pub struct Machine {
    /// The registers of each class that may hold values, best first.
    pub words: &'static [Register],
    pub floats: &'static [Register],
    /// A register that is never allocated.
    pub scratch: Register,
    /// Whether the operand at an index must be in a register even if it is a constant.
    pub needs_register: fn(Op, usize) -> bool,
    /// Whether an operation writes its result before it has finished with its operands.
    pub writes_early: fn(Op) -> bool,
}

/// One of up to 32 general registers, or of up to 32 floating-point ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(u8);

impl Register {
    pub const COUNT: usize = SAVED_REGISTERS;
    const PER_CLASS: u8 = Register::COUNT as u8 / 2;

    /// The general register that instructions encode with this number.
    pub const fn word(number: u8) -> Register {
        assert!(number < Register::PER_CLASS);
        Register(number)
    }

    pub const fn float(number: u8) -> Register {
        assert!(number < Register::PER_CLASS);
        Register(Register::PER_CLASS + number)
    }

    pub fn class(self) -> Class {
        if self.0 < Register::PER_CLASS { Class::Word } else { Class::Float }
    }

    /// Its place among the registers of both classes, which is also where an exit saves it.
    pub const fn index(self) -> usize {
        self.0 as usize % Register::COUNT
    }
}

/// The register's number within its class, as an assembler wants it.
impl From<Register> for u8 {
    fn from(register: Register) -> u8 {
        register.0 % Register::PER_CLASS
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.class() == Class::Word { 'w' } else { 'f' }, u8::from(*self))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub const EMPTY: RegisterSet = RegisterSet(0);

    pub const fn of(registers: &[Register]) -> RegisterSet {
        match registers {
            [] => RegisterSet::EMPTY,
            [first, rest @ ..] => RegisterSet(1 << first.0 | RegisterSet::of(rest).0),
        }
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 & 1 << register.0 != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    pub fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register.0);
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The members of one class.
    pub fn only(self, class: Class) -> RegisterSet {
        let words = (1 << Register::PER_CLASS) - 1;
        RegisterSet(self.0 & if class == Class::Word { words } else { !words })
    }

    /// The general registers in order, and then the floating-point ones.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Register> {
        Members(self)
    }
}

struct Members(RegisterSet);

impl Iterator for Members {
    type Item = Register;

    fn next(&mut self) -> Option<Register> {
        let first = (self.0 != RegisterSet::EMPTY).then(|| Register(self.0.0.trailing_zeros() as u8))?;
        self.0.remove(first);
        Some(first)
    }
}

impl DoubleEndedIterator for Members {
    fn next_back(&mut self) -> Option<Register> {
        let last = Register(self.0.0.checked_ilog2()? as u8);
        self.0.remove(last);
        Some(last)
    }
}

impl BitOr for RegisterSet {
    type Output = RegisterSet;

    fn bitor(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 | other.0)
    }
}

impl Sub for RegisterSet {
    type Output = RegisterSet;

    fn sub(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 & !other.0)
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> RegisterSet {
        RegisterSet(registers.into_iter().fold(0, |bits, register| bits | 1 << register.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_the_first_and_last_registers_of_both_classes() {
        let corners = [Register::word(0), Register::word(31), Register::float(0), Register::float(31)];
        let set = RegisterSet::of(&corners);
        assert!(set.iter().eq(corners) && set.iter().rev().eq(corners.into_iter().rev()));
        assert_eq!(set - set.only(Class::Word), RegisterSet::of(&corners[2..]));
        assert_eq!(corners.map(u8::from), [0, 31, 0, 31]);
        assert_eq!(corners.map(Register::index), [0, 31, 32, 63]);
    }
}
