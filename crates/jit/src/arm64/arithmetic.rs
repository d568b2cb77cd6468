//! Arithmetic. No operation on floats is fused with another, so each is rounded as the interpreter rounds it.

use dynasmrt::DynasmApi;
use dynasmrt::aarch64::encode_logical_immediate_64bit;

use super::{Assembler, FLOAT_LEFT, FLOAT_RIGHT, KEPT, LEFT, RIGHT};
use crate::ir::{Condition, Width};
use crate::masm::{
    Arithmetic, Division, Divisor, FloatOp, IntegerOp, Memory, Moves, Operand, Register, RegisterSet, Roles, Shift,
    ShiftWidth, UnaryOp,
};

const LEAST_INTEGER: u64 = 1 << 63;

impl Arithmetic for Assembler {
    fn integer(&mut self, op: IntegerOp, result: Register, left: impl Into<Operand>, right: impl Into<Operand>) {
        let (left, right) = (left.into(), right.into());
        self.writing(Some(result), |this| this.encode_integer(op, result, left, right));
    }

    fn float(&mut self, op: FloatOp, result: Register, left: Operand, right: Operand) {
        self.writing(Some(result), |this| this.encode_float(op, result, left, right));
    }

    fn unary(&mut self, op: UnaryOp, result: Register, source: impl Into<Operand>) {
        self.encode_unary(op, result, source.into());
    }

    fn shift(
        &mut self,
        shift: Shift,
        width: ShiftWidth,
        result: Register,
        value: impl Into<Operand>,
        count: impl Into<Operand>,
    ) {
        self.encode_shift(shift, width, result, value.into(), count.into());
    }

    fn divide(&mut self, part: Division, result: Register, dividend: Operand, divisor: Divisor, _: RegisterSet) {
        let dividend = self.read(dividend, LEFT);
        match divisor {
            Divisor::Any(divisor) => {
                let divisor = self.read(divisor, RIGHT);
                self.divide_by_any(part, result, dividend, divisor);
            }
            Divisor::Constant { value, reciprocal, shift } => {
                let (quotient, shift) = (if part == Division::Quotient { result } else { KEPT }, u32::from(shift));
                self.mov(RIGHT, reciprocal);
                // A negative dividend is complemented, divided and complemented again, which rounds down.
                a64!(self
                    ; eor X(KEPT), X(dividend), X(dividend), ASR 63
                    ; umulh X(KEPT), X(KEPT), X(RIGHT)
                    ; lsr X(KEPT), X(KEPT), shift
                    ; eor X(quotient), X(KEPT), X(dividend), ASR 63
                );
                if part == Division::Remainder {
                    self.mov(RIGHT, value);
                    a64!(self; msub X(result), X(quotient), X(RIGHT), X(dividend));
                }
            }
        }
    }

    fn set_if(&mut self, condition: Condition, result: Register, left: Operand, right: Operand) {
        let flags = self.compare(condition, left, right);
        self.set_from(flags, result);
    }

    fn add_to_memory(&mut self, memory: Memory, width: Width, amount: i32) {
        self.load(KEPT, memory, width);
        self.add_constant(KEPT, KEPT, amount.into());
        self.store(memory, width, KEPT);
    }
}

impl Assembler {
    /// An instruction has room for 12 bits, which may be shifted left by 12. Up to 24 bits, either register may be the
    /// stack pointer.
    pub(super) fn add_constant(&mut self, result: Register, mut source: Register, amount: i64) {
        let magnitude = amount.unsigned_abs();
        if magnitude >= 1 << 24 {
            self.mov(RIGHT, amount as u64);
            return a64!(self; add X(result), X(source), X(RIGHT));
        }
        for shift in [12, 0] {
            let part = magnitude as u32 >> shift & 0xfff;
            match part {
                0 => continue,
                _ if amount < 0 => a64!(self; sub XSP(result), XSP(source), part, LSL shift),
                _ => a64!(self; add XSP(result), XSP(source), part, LSL shift),
            }
            source = result;
        }
        self.mov(result, source);
    }

    fn encode_integer(&mut self, op: IntegerOp, result: Register, mut left: Operand, mut right: Operand) {
        if matches!(left, Operand::Immediate(_)) && op != IntegerOp::Subtract {
            std::mem::swap(&mut left, &mut right);
        }
        if let Operand::Immediate(bits) = right {
            let source = self.in_register(left, LEFT);
            if self.with_immediate(op, result, source, bits) {
                return;
            }
            left = source.into();
        }
        let (left, right) = (self.read(left, LEFT), self.read(right, RIGHT));
        match op {
            IntegerOp::Add => a64!(self; add X(result), X(left), X(right)),
            IntegerOp::Subtract => a64!(self; sub X(result), X(left), X(right)),
            IntegerOp::Multiply => a64!(self; mul X(result), X(left), X(right)),
            IntegerOp::And => a64!(self; and X(result), X(left), X(right)),
            IntegerOp::Or => a64!(self; orr X(result), X(left), X(right)),
            IntegerOp::Xor => a64!(self; eor X(result), X(left), X(right)),
            IntegerOp::Minimum => a64!(self; cmp X(left), X(right); csel X(result), X(left), X(right), lt),
            IntegerOp::Maximum => a64!(self; cmp X(left), X(right); csel X(result), X(left), X(right), gt),
        }
    }

    /// Does an operation with a constant if it has a short form, and tells whether it had. That of a logical one
    /// takes a run of ones, which may be rotated and repeated.
    fn with_immediate(&mut self, op: IntegerOp, result: Register, source: Register, bits: u64) -> bool {
        let is_pattern = encode_logical_immediate_64bit(bits).is_some();
        let (power, power_below) = (bits.trailing_zeros(), bits.wrapping_sub(1).trailing_zeros());
        match op {
            IntegerOp::Add => self.add_constant(result, source, bits as i64),
            IntegerOp::Subtract => self.add_constant(result, source, bits.wrapping_neg() as i64),
            IntegerOp::Multiply if bits.is_power_of_two() => a64!(self; lsl X(result), X(source), power),
            IntegerOp::Multiply if bits.wrapping_sub(1).is_power_of_two() => {
                a64!(self; add X(result), X(source), X(source), LSL power_below)
            }
            IntegerOp::And if is_pattern => a64!(self; and XSP(result), X(source), bits),
            IntegerOp::Or if is_pattern => a64!(self; orr XSP(result), X(source), bits),
            IntegerOp::Xor if is_pattern => a64!(self; eor XSP(result), X(source), bits),
            IntegerOp::Xor if bits == u64::MAX => a64!(self; mvn X(result), X(source)),
            _ => return false,
        }
        true
    }

    fn encode_float(&mut self, op: FloatOp, result: Register, left: Operand, right: Operand) {
        let (left, right) = (self.in_register(left, FLOAT_LEFT), self.in_register(right, FLOAT_RIGHT));
        match op {
            FloatOp::Add => a64!(self; fadd D(result), D(left), D(right)),
            FloatOp::Subtract => a64!(self; fsub D(result), D(left), D(right)),
            FloatOp::Multiply => a64!(self; fmul D(result), D(left), D(right)),
            FloatOp::Divide => a64!(self; fdiv D(result), D(left), D(right)),
            // `fmin` and `fmax` have other rules for NaN and for zeros.
            FloatOp::Minimum => a64!(self; fcmp D(left), D(right); fcsel D(result), D(left), D(right), mi),
            FloatOp::Maximum => a64!(self; fcmp D(left), D(right); fcsel D(result), D(left), D(right), gt),
        }
    }

    fn encode_unary(&mut self, op: UnaryOp, result: Register, source: Operand) {
        use UnaryOp::*;
        let source = match op {
            Negate | SignExtend(_) | SwapBytes(_) | IntegerToFloat => self.read(source, LEFT),
            _ => self.in_register(source, FLOAT_LEFT),
        };
        match op {
            Negate => a64!(self; neg X(result), X(source)),
            SignExtend(8) => a64!(self; sxtb X(result), W(source)),
            SignExtend(16) => a64!(self; sxth X(result), W(source)),
            SignExtend(_) => a64!(self; sxtw X(result), W(source)),
            SwapBytes(ShiftWidth::Bits32) => a64!(self; rev W(result), W(source)),
            SwapBytes(ShiftWidth::Bits64) => a64!(self; rev X(result), X(source)),
            FloatNegate => a64!(self; fneg D(result), D(source)),
            FloatAbsolute => a64!(self; fabs D(result), D(source)),
            SquareRoot => a64!(self; fsqrt D(result), D(source)),
            Floor => a64!(self; frintm D(result), D(source)),
            Ceiling => a64!(self; frintp D(result), D(source)),
            IntegerToFloat => a64!(self; scvtf D(result), X(source)),
            FloatToSingle => a64!(self; fcvt S(result), D(source)),
            SingleToFloat => a64!(self; fcvt D(result), S(source)),
            Truncate => {
                self.mov(LEFT, LEAST_INTEGER);
                a64!(self; fcvtzs X(result), D(source); fcmp D(source), D(source));
                self.flag_saturation(result);
                a64!(self; csel X(result), X(LEFT), X(result), vs);
            }
        }
    }

    /// Follows `fcvtzs` and a comparison of floats. It sets the overflow flag unless those were equal and the conversion
    /// has not saturated upward.
    ///
    /// The processor makes 0 of NaN, and the greatest integer of any float that is too large. No float is equal to that
    /// integer, and only it overflows when 1 is added.
    pub(super) fn flag_saturation(&mut self, converted: Register) {
        a64!(self; ccmn X(converted), 1, 0b0001, eq);
    }

    fn encode_shift(&mut self, shift: Shift, width: ShiftWidth, result: Register, value: Operand, mut count: Operand) {
        let value = self.read(value, LEFT);
        // There is only a rotation to the right.
        if shift == Shift::RotateLeft {
            count = match count {
                Operand::Immediate(count) => count.wrapping_neg().into(),
                count => {
                    let count = self.read(count, RIGHT);
                    a64!(self; neg X(RIGHT), X(count));
                    RIGHT.into()
                }
            };
        }
        macro_rules! encode {
            ($mnemonic:ident) => {
                if let Operand::Immediate(count) = count {
                    let (narrow, wide) = (count as u32 & 31, count as u32 & 63);
                    match width {
                        ShiftWidth::Bits32 => a64!(self; $mnemonic W(result), W(value), narrow),
                        ShiftWidth::Bits64 => a64!(self; $mnemonic X(result), X(value), wide),
                    }
                } else {
                    let count = self.read(count, RIGHT);
                    match width {
                        ShiftWidth::Bits32 => a64!(self; $mnemonic W(result), W(value), W(count)),
                        ShiftWidth::Bits64 => a64!(self; $mnemonic X(result), X(value), X(count)),
                    }
                }
            };
        }
        match shift {
            Shift::Left => encode!(lsl),
            Shift::Right => encode!(lsr),
            Shift::RightSigned => encode!(asr),
            Shift::RotateLeft | Shift::RotateRight => encode!(ror),
        }
    }

    /// `sdiv` rounds toward zero. So where there is a remainder, and it differs in sign from the divisor, the quotient
    /// is one too large. Nothing traps: the least integer divided by -1 is itself.
    fn divide_by_any(&mut self, part: Division, result: Register, dividend: Register, divisor: Register) {
        let (quotient, remainder) = (Self::SCRATCH, Self::COUNT);
        a64!(self
            ; sdiv X(quotient), X(dividend), X(divisor)
            ; msub X(remainder), X(quotient), X(divisor), X(dividend)
            ; eor X(KEPT), X(remainder), X(divisor)
            ; cmp XSP(remainder), 0
            ; ccmp X(KEPT), 0, 0b0000, ne
        );
        match part {
            Division::Quotient => {
                a64!(self; sub XSP(KEPT), XSP(quotient), 1; csel X(result), X(KEPT), X(quotient), mi)
            }
            Division::Remainder => {
                a64!(self; add X(KEPT), X(remainder), X(divisor); csel X(result), X(KEPT), X(remainder), mi)
            }
        }
    }
}
