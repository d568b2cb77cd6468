//! Comparisons and branches. A test for zero, for a sign or for one bit is a single instruction.

use dynasmrt::aarch64::encode_logical_immediate_64bit;
use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::{Assembler, FLOAT_LEFT, FLOAT_RIGHT, KEPT, LEFT, RIGHT};
use crate::ir::{Class, Condition, Width};
use crate::masm::{Arithmetic, Branches, Buffer, Label, Memory, Moves, Operand, Register, Target};

macro_rules! flags {
    ($($name:ident $code:ident, $opposite:ident $opposite_code:ident;)*) => {
        /// What can be asked of the flags.
        #[derive(Clone, Copy)]
        pub(super) enum Flags { $($name, $opposite),* }

        impl Flags {
            fn negated(self) -> Flags {
                match self { $(Flags::$name => Flags::$opposite, Flags::$opposite => Flags::$name),* }
            }
        }

        impl Assembler {
            pub(super) fn set_from(&mut self, flags: Flags, result: Register) {
                match flags {$(
                    Flags::$name => a64!(self; cset X(result), $code),
                    Flags::$opposite => a64!(self; cset X(result), $opposite_code),
                )*}
            }

            fn branch_on_flags(&mut self, flags: Flags, label: Label) {
                match flags {$(
                    Flags::$name => a64!(self; b.$code =>label),
                    Flags::$opposite => a64!(self; b.$opposite_code =>label),
                )*}
            }
        }
    };
}

flags! {
    Equal eq, NotEqual ne;
    Less lt, GreaterOrEqual ge;
    Greater gt, LessOrEqual le;
    Below lo, AboveOrEqual hs;
    Above hi, BelowOrEqual ls;
    Negative mi, NotNegative pl;
    Overflow vs, NoOverflow vc;
}

impl Flags {
    /// What holds after [`Assembler::compare`]. NaN sets the carry and overflow flags, and clears the other two.
    fn of(condition: Condition) -> Flags {
        use Condition::*;
        match condition {
            Equal | Disjoint | FloatEqual => Flags::Equal,
            Less => Flags::Less,
            Greater => Flags::Greater,
            Below => Flags::Below,
            FloatLess => Flags::Negative,
            FloatLessOrEqual => Flags::BelowOrEqual,
            _ => Flags::of(condition.negated()).negated(),
        }
    }
}

/// What one instruction can branch on.
#[derive(Clone, Copy)]
enum Test {
    Flags(Flags),
    Zero(Register),
    NotZero(Register),
    BitClear(Register, u32),
    BitSet(Register, u32),
}

impl Test {
    fn negated(self) -> Test {
        match self {
            Test::Flags(flags) => Test::Flags(flags.negated()),
            Test::Zero(register) => Test::NotZero(register),
            Test::NotZero(register) => Test::Zero(register),
            Test::BitClear(register, bit) => Test::BitSet(register, bit),
            Test::BitSet(register, bit) => Test::BitClear(register, bit),
        }
    }
}

fn is_test(condition: Condition) -> bool {
    matches!(condition, Condition::Disjoint | Condition::Overlapping)
}

fn is_signed(condition: Condition) -> bool {
    matches!(condition, Condition::Less | Condition::GreaterOrEqual | Condition::Greater | Condition::LessOrEqual)
}

impl Branches for Assembler {
    fn jump(&mut self, target: impl Into<Target>) {
        let label = target.into().label;
        a64!(self; b =>label);
    }

    fn branch(
        &mut self,
        condition: Condition,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
        target: impl Into<Target>,
    ) {
        let (left, right, target) = (left.into(), right.into(), target.into());
        self.writing(None, |this| this.compare_and_jump(condition, left, right, target));
    }

    fn branch_on_memory(
        &mut self,
        condition: Condition,
        memory: Memory,
        width: Width,
        right: impl Into<Operand>,
        target: impl Into<Target>,
    ) {
        let (right, target) = (right.into(), target.into());
        self.writing(None, |this| this.load_and_jump(condition, memory, width.bytes(), right, target));
    }

    /// A plain load will do. It sees another thread's request sooner or later, and the VM then takes that atomically.
    fn branch_if_polled(&mut self, poll: Memory, target: Label) {
        self.branch(Condition::NotEqual, poll, 0, target);
    }

    fn count_down(&mut self, memory: Memory, width: Width, amount: i32, target: Label) {
        self.add_to_memory(memory, width, -amount);
        self.branch(Condition::Overlapping, KEPT, 1u64 << (8 * width.bytes() - 1), target);
    }

    /// The product fits if the high word of the whole one is just its sign.
    fn multiply_checked(&mut self, result: Register, left: Operand, right: Operand, overflow: Label) {
        let (left, right) = (self.read(left, LEFT), self.read(right, RIGHT));
        a64!(self; smulh X(KEPT), X(left), X(right); mul X(result), X(left), X(right); cmp X(KEPT), X(result), ASR 63);
        self.jump_if(Test::Flags(Flags::NotEqual), overflow.into());
    }

    /// Converting back is not test enough: 2^63 becomes the greatest integer, which is rounded to 2^63 again.
    fn convert_exactly(&mut self, result: Register, source: Operand, inexact: Label) {
        let source = self.in_register(source, FLOAT_LEFT);
        a64!(self; fcvtzs X(result), D(source); scvtf D(FLOAT_RIGHT), X(result); fcmp D(source), D(FLOAT_RIGHT));
        self.flag_saturation(result);
        self.jump_if(Test::Flags(Flags::Overflow), inexact.into());
    }
}

impl Assembler {
    fn compare_and_jump(&mut self, condition: Condition, left: Operand, right: Operand, target: Target) {
        use Condition::*;
        let may_test_bit = target.is_near || self.bit_tests_reach();
        let test = match (condition, right) {
            (Equal, Operand::Immediate(0)) => Test::Zero(self.read(left, LEFT)),
            (NotEqual, Operand::Immediate(0)) => Test::NotZero(self.read(left, LEFT)),
            (Less, Operand::Immediate(0)) if may_test_bit => Test::BitSet(self.read(left, LEFT), 63),
            (GreaterOrEqual, Operand::Immediate(0)) if may_test_bit => Test::BitClear(self.read(left, LEFT), 63),
            (Disjoint | Overlapping, Operand::Immediate(bits)) if may_test_bit && bits.is_power_of_two() => {
                let is_set = Test::BitSet(self.read(left, LEFT), bits.ilog2());
                if condition == Overlapping { is_set } else { is_set.negated() }
            }
            // Only the least integer overflows when 1 is taken from it.
            (Equal, Operand::Immediate(0x8000_0000_0000_0000)) => {
                self.compare(Equal, left, 1.into());
                Test::Flags(Flags::Overflow)
            }
            _ => Test::Flags(self.compare(condition, left, right)),
        };
        self.jump_if(test, target);
    }

    /// Both sides are extended from so many bytes, with their signs if the condition looks at those.
    fn load_and_jump(&mut self, condition: Condition, memory: Memory, bytes: usize, right: Operand, target: Target) {
        let (is_signed, spare) = (is_signed(condition), 64 - 8 * bytes);
        let width = match (bytes, is_signed) {
            (1, false) => Width::Bits8,
            (1, true) => Width::Signed8,
            (2, false) => Width::Bits16,
            (2, true) => Width::Signed16,
            (4, false) => Width::Bits32,
            (4, true) => Width::Signed32,
            _ => Width::Bits64,
        };
        self.load(LEFT, memory, width);
        if let Operand::Immediate(bits) = right {
            let extended = if is_signed { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare };
            return self.compare_and_jump(condition, LEFT.into(), extended.into(), target);
        }
        if width == Width::Bits64 || is_test(condition) {
            return self.compare_and_jump(condition, LEFT.into(), right, target);
        }
        let right = self.read(right, RIGHT);
        match width {
            Width::Bits8 => a64!(self; cmp WSP(LEFT), W(right), UXTB),
            Width::Signed8 => a64!(self; cmp WSP(LEFT), W(right), SXTB),
            Width::Bits16 => a64!(self; cmp WSP(LEFT), W(right), UXTH),
            Width::Signed16 => a64!(self; cmp WSP(LEFT), W(right), SXTH),
            _ => a64!(self; cmp W(LEFT), W(right)),
        }
        self.jump_if(Test::Flags(Flags::of(condition)), target);
    }

    /// Sets the flags, and tells what they then say if the condition holds.
    pub(super) fn compare(&mut self, condition: Condition, left: Operand, right: Operand) -> Flags {
        if condition.class() == Class::Float {
            self.compare_floats(left, right);
        } else if is_test(condition) {
            self.test_bits(left, right);
        } else {
            self.compare_words(left, right);
        }
        Flags::of(condition)
    }

    fn compare_floats(&mut self, left: Operand, right: Operand) {
        let left = self.in_register(left, FLOAT_LEFT);
        if right == Operand::Immediate(0) {
            return a64!(self; fcmp D(left), 0.0);
        }
        let right = self.in_register(right, FLOAT_RIGHT);
        a64!(self; fcmp D(left), D(right));
    }

    fn test_bits(&mut self, left: Operand, right: Operand) {
        let left = self.read(left, LEFT);
        match right {
            Operand::Immediate(bits) if encode_logical_immediate_64bit(bits).is_some() => a64!(self; tst X(left), bits),
            right => {
                let right = self.read(right, RIGHT);
                a64!(self; tst X(left), X(right));
            }
        }
    }

    /// Adding a small number sets the flags just as subtracting its negation would.
    fn compare_words(&mut self, left: Operand, right: Operand) {
        if let Operand::Immediate(bits) = right {
            let magnitude = (bits as i64).unsigned_abs();
            if let Some(shift) = [0u32, 12].into_iter().find(|&shift| magnitude & !(0xfff << shift) == 0) {
                let (left, part) = (self.in_register(left, LEFT), (magnitude >> shift) as u32);
                return match magnitude == bits {
                    true => a64!(self; cmp XSP(left), part, LSL shift),
                    false => a64!(self; cmn XSP(left), part, LSL shift),
                };
            }
        }
        let (left, right) = (self.read(left, LEFT), self.read(right, RIGHT));
        a64!(self; cmp X(left), X(right));
    }

    fn jump_if(&mut self, test: Test, Target { label, is_near }: Target) {
        if is_near || self.conditional_branches_reach() {
            return self.encode_branch(test, label);
        }
        let over = self.label();
        self.encode_branch(test.negated(), over);
        self.jump(label);
        self.bind(over);
    }

    fn encode_branch(&mut self, test: Test, label: Label) {
        match test {
            Test::Flags(flags) => self.branch_on_flags(flags, label),
            Test::Zero(register) => a64!(self; cbz X(register), =>label),
            Test::NotZero(register) => a64!(self; cbnz X(register), =>label),
            Test::BitClear(register, bit) => a64!(self; tbz X(register), bit, =>label),
            Test::BitSet(register, bit) => a64!(self; tbnz X(register), bit, =>label),
        }
    }
}
