//! Arithmetic. Most instructions overwrite their left operand, so that is first copied to the result. If the result's
//! register holds the right operand, that has to get out of the way.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::{Assembler, RAX, RCX, RDX, XMM15};
use crate::ir::{Condition, Width};
use crate::masm::{
    Arithmetic, Buffer, Division, Divisor, FloatOp, IntegerOp, Memory, Moves, Operand, Register, RegisterSet, Shift,
    ShiftWidth, UnaryOp, near,
};

const SIGN: u64 = 1 << 63;

impl Arithmetic for Assembler {
    fn integer(&mut self, op: IntegerOp, result: Register, left: impl Into<Operand>, right: impl Into<Operand>) {
        self.encode_integer(op, result, left.into(), right.into());
    }

    fn float(&mut self, op: FloatOp, result: Register, left: Operand, right: Operand) {
        let right = self.start_in_place(result, left, right, XMM15);
        match op {
            FloatOp::Add => sse!(self, addsd, result, right),
            FloatOp::Subtract => sse!(self, subsd, result, right),
            FloatOp::Multiply => sse!(self, mulsd, result, right),
            FloatOp::Divide => sse!(self, divsd, result, right),
            FloatOp::Minimum => sse!(self, minsd, result, right),
            FloatOp::Maximum => sse!(self, maxsd, result, right),
        }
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

    fn divide(&mut self, part: Division, result: Register, dividend: Operand, divisor: Divisor, live: RegisterSet) {
        if live.contains(RDX) {
            self.mov(XMM15, RDX);
        }
        match divisor {
            Divisor::Any(divisor) => self.divide_by_any(part, dividend, divisor),
            Divisor::Constant { value, reciprocal, shift } => {
                // A negative dividend is complemented, divided and complemented again, which rounds down.
                self.mov(RCX, dividend);
                x64!(self
                    ; mov rdx, rcx; sar rdx, 63; xor rdx, rcx
                    ; mov rax, QWORD reciprocal as i64; mul rdx; shr rdx, shift as i8
                    ; mov rax, rcx; sar rax, 63; xor rax, rdx
                );
                if part == Division::Remainder {
                    self.mov(RDX, value);
                    x64!(self; imul rdx, rax; mov rax, rcx; sub rax, rdx);
                }
            }
        }
        if live.contains(RDX) {
            self.mov(RDX, XMM15);
        }
        self.mov(result, RAX);
    }

    fn set_if(&mut self, condition: Condition, result: Register, left: Operand, right: Operand) {
        self.compare(condition, left, right, false);
        match condition {
            Condition::NotEqual => x64!(self; setne al),
            Condition::LessOrEqual => x64!(self; setle al),
            Condition::AboveOrEqual => x64!(self; setae al),
            _ => {
                let done = self.label();
                x64!(self; mov eax, 1);
                self.jump_if(condition, near(done));
                x64!(self; xor eax, eax; =>done);
            }
        }
        x64!(self; movzx Rd(result), al);
    }

    fn add_to_memory(&mut self, memory: Memory, width: Width, amount: i32) {
        match width.bytes() {
            4 => with_memory!(self, memory, [add DWORD], [, amount]),
            _ => with_memory!(self, memory, [add QWORD], [, amount]),
        }
    }
}

impl Assembler {
    /// Copies `left` to `result`, and gives where `right` is after that.
    fn start_in_place(&mut self, result: Register, left: Operand, mut right: Operand, scratch: Register) -> Operand {
        if right == result.into() && left != right {
            self.mov(scratch, right);
            right = scratch.into();
        }
        self.mov(result, left);
        right
    }

    fn encode_integer(&mut self, op: IntegerOp, result: Register, mut left: Operand, mut right: Operand) {
        if right == result.into() && op != IntegerOp::Subtract {
            std::mem::swap(&mut left, &mut right);
        }
        if op == IntegerOp::And && right == Operand::Immediate(u32::MAX.into()) {
            let source = self.in_register(left, result);
            return x64!(self; mov Rd(result), Rd(source));
        }
        let right = self.narrow(right, RCX);
        // These have three operands.
        match (op, left, right) {
            (IntegerOp::Add, Operand::Register(base), Operand::Immediate(bits)) if base != result => {
                return self.load_address(result, Memory::at(base, bits as i32));
            }
            (IntegerOp::Add, Operand::Register(base), Operand::Register(index)) if base != result => {
                return self.load_address(result, Memory::indexed(base, index, 1, 0));
            }
            (IntegerOp::Multiply, _, Operand::Immediate(bits)) if !bits.is_power_of_two() => {
                let source = self.in_register(left, result);
                return x64!(self; imul Rq(result), Rq(source), bits as i32);
            }
            _ => {}
        }
        let right = self.start_in_place(result, left, right, RCX);
        match (op, right) {
            (IntegerOp::Add, _) => alu!(self, add, result, right),
            (IntegerOp::Subtract, _) => alu!(self, sub, result, right),
            (IntegerOp::Or, _) => alu!(self, or, result, right),
            (IntegerOp::Xor, _) => alu!(self, xor, result, right),
            (IntegerOp::And, _) => {
                alu!(self, and, result, right);
                self.note_zero_flag(result);
            }
            (IntegerOp::Multiply, Operand::Immediate(bits)) => x64!(self; shl Rq(result), bits.trailing_zeros() as i8),
            _ => match (op, self.in_register(right, RCX)) {
                (IntegerOp::Minimum, right) => x64!(self; cmp Rq(result), Rq(right); cmovg Rq(result), Rq(right)),
                (IntegerOp::Maximum, right) => x64!(self; cmp Rq(result), Rq(right); cmovl Rq(result), Rq(right)),
                (_, right) => x64!(self; imul Rq(result), Rq(right)),
            },
        }
    }

    fn encode_unary(&mut self, op: UnaryOp, result: Register, source: Operand) {
        let source = match op {
            UnaryOp::SignExtend(_) | UnaryOp::IntegerToFloat => self.in_register(source, RAX),
            UnaryOp::Truncate => self.in_register(source, XMM15),
            // The others work in place. A scalar SSE instruction would otherwise wait for the result's old value.
            _ => {
                self.mov(result, source);
                result
            }
        };
        match op {
            UnaryOp::Negate => x64!(self; neg Rq(result)),
            UnaryOp::SignExtend(8) => x64!(self; movsx Rq(result), Rb(source)),
            UnaryOp::SignExtend(16) => x64!(self; movsx Rq(result), Rw(source)),
            UnaryOp::SignExtend(_) => x64!(self; movsxd Rq(result), Rd(source)),
            UnaryOp::SwapBytes(ShiftWidth::Bits32) => x64!(self; bswap Rd(result)),
            UnaryOp::SwapBytes(ShiftWidth::Bits64) => x64!(self; bswap Rq(result)),
            UnaryOp::FloatNegate => {
                self.mov(XMM15, SIGN);
                x64!(self; xorps Rx(result), xmm15);
            }
            UnaryOp::FloatAbsolute => {
                self.mov(XMM15, !SIGN);
                x64!(self; andps Rx(result), xmm15);
            }
            UnaryOp::SquareRoot => x64!(self; sqrtsd Rx(result), Rx(result)),
            UnaryOp::Floor => x64!(self; roundsd Rx(result), Rx(result), 9),
            UnaryOp::Ceiling => x64!(self; roundsd Rx(result), Rx(result), 10),
            UnaryOp::IntegerToFloat => x64!(self; xorps Rx(result), Rx(result); cvtsi2sd Rx(result), Rq(source)),
            UnaryOp::Truncate => x64!(self; cvttsd2si Rq(result), Rx(source)),
            UnaryOp::FloatToSingle => x64!(self; cvtsd2ss Rx(result), Rx(result)),
            UnaryOp::SingleToFloat => x64!(self; cvtss2sd Rx(result), Rx(result)),
        }
    }

    fn encode_shift(&mut self, shift: Shift, width: ShiftWidth, result: Register, value: Operand, count: Operand) {
        let count = self.start_in_place(result, value, count, RCX);
        let constant = if let Operand::Immediate(count) = count { Some(count as i8) } else { None };
        if constant.is_none() {
            self.mov(RCX, count);
        }
        macro_rules! encode {
            ($mnemonic:ident) => {
                match (width, constant) {
                    (ShiftWidth::Bits32, Some(count)) => x64!(self; $mnemonic Rd(result), count & 31),
                    (ShiftWidth::Bits64, Some(count)) => x64!(self; $mnemonic Rq(result), count & 63),
                    (ShiftWidth::Bits32, None) => x64!(self; $mnemonic Rd(result), cl),
                    (ShiftWidth::Bits64, None) => x64!(self; $mnemonic Rq(result), cl),
                }
            };
        }
        match shift {
            Shift::Left => encode!(shl),
            Shift::Right => encode!(shr),
            Shift::RightSigned => encode!(sar),
            Shift::RotateLeft => encode!(rol),
            Shift::RotateRight => encode!(ror),
        }
        // A shift by 0 leaves the flags alone.
        if (shift, width) == (Shift::Right, ShiftWidth::Bits64) && constant.is_some_and(|count| count & 63 != 0) {
            self.note_zero_flag(result);
        }
    }

    /// Leaves the result in `rax`. `idiv` rounds toward zero, so where the remainder and the divisor differ in sign,
    /// the quotient is one too large. Dividing the least integer by -1 would trap, so -1 is a case of its own.
    /// Natural numbers of 32 bits need none of that, and many processors divide them several times as fast.
    fn divide_by_any(&mut self, part: Division, dividend: Operand, divisor: Operand) {
        self.mov(RCX, divisor);
        self.mov(RAX, dividend);
        x64!(self
            ; mov rdx, rax; or rdx, rcx; shr rdx, 32; jnz BYTE >wide
            ; div ecx; jmp BYTE >done
            ; wide:
            ; cmp rcx, -1; jne BYTE >divide
            ; neg rax; xor edx, edx; jmp BYTE >done
            ; divide:
            ; cqo; idiv rcx
            ; test rdx, rdx; jz BYTE >done
            ; xor rdx, rcx; js BYTE >round
            ; xor rdx, rcx; jmp BYTE >done
            ; round:
            ; xor rdx, rcx; add rdx, rcx; dec rax
            ; done:
        );
        if part == Division::Remainder {
            self.mov(RAX, RDX);
        }
    }
}
