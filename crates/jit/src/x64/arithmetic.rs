//! Machine code for the IR's arithmetic. The result may have the register of either operand.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use gibbous_vm::call::ffi::BitOperation;

use super::assembler::{Memory, Operand};
use super::emit::Emitter;
use super::{RAX, RCX, RDX, XMM0, XMM15};
use crate::ir::{Condition, Op};

const SIGN: u64 = 1 << 63;

impl Emitter<'_> {
    pub(super) fn arithmetic(&mut self, op: Op, result: u8, operands: &[Operand], live: u32) {
        let (left, right) = (operands[0], operands[operands.len() - 1]);
        let assembler = &mut self.assembler;
        match op {
            Op::FloatToBits | Op::BitsToFloat => assembler.load(result, left),
            Op::IntegerToFloat => {
                let source = assembler.in_register(left, RAX);
                x64!(assembler; xorps Rx(result - XMM0), Rx(result - XMM0); cvtsi2sd Rx(result - XMM0), Rq(source));
            }
            Op::FloatNegate | Op::FloatAbsolute => {
                assembler.load(result, left);
                assembler.load(XMM15, Operand::Immediate(if op == Op::FloatNegate { SIGN } else { !SIGN }));
                if op == Op::FloatNegate {
                    x64!(assembler; xorps Rx(result - XMM0), xmm15)
                } else {
                    x64!(assembler; andps Rx(result - XMM0), xmm15)
                }
            }
            Op::SquareRoot | Op::Floor | Op::Ceiling | Op::FloatToSingle | Op::SingleToFloat => {
                assembler.load(result, left);
                let result = result - XMM0;
                match op {
                    Op::SquareRoot => x64!(assembler; sqrtsd Rx(result), Rx(result)),
                    Op::FloatToSingle => x64!(assembler; cvtsd2ss Rx(result), Rx(result)),
                    Op::SingleToFloat => x64!(assembler; cvtss2sd Rx(result), Rx(result)),
                    _ => x64!(assembler; roundsd Rx(result), Rx(result), if op == Op::Floor { 9 } else { 10 }),
                }
            }
            Op::Truncate => self.truncate(result, left),
            Op::TruncateToByte => {
                let source = assembler.in_register(left, XMM15) - XMM0;
                x64!(assembler; cvttsd2si Rq(result), Rx(source));
            }
            Op::SignExtend(bits) => match (bits, assembler.in_register(left, RAX)) {
                (8, source) => x64!(assembler; movsx Rq(result), Rb(source)),
                (16, source) => x64!(assembler; movsx Rq(result), Rw(source)),
                (_, source) => x64!(assembler; movsxd Rq(result), Rd(source)),
            },
            Op::Narrow(operation) => self.narrow(operation, result, left, right),
            Op::Compare(condition) => self.materialize(condition, result, left, right),
            Op::ShiftLeft => self.shift(result, left, right),
            Op::FloorDivide | Op::Modulo => self.divide(op == Op::Modulo, result, left, right, live),
            _ if result >= XMM0 => self.float_binary(op, result, left, right),
            _ => self.integer_binary(op, result, left, right),
        }
    }

    fn integer_binary(&mut self, op: Op, result: u8, mut left: Operand, mut right: Operand) {
        let assembler = &mut self.assembler;
        if right == Operand::Register(result) && op.is_commutative() {
            std::mem::swap(&mut left, &mut right);
        }
        match (op, left, assembler.narrow(right, RCX)) {
            (Op::Add, Operand::Register(base), Operand::Immediate(bits)) if base != result => {
                return with_memory!(assembler, Memory::at(base, bits as i32), [lea Rq(result),], []);
            }
            (Op::Add, Operand::Register(base), Operand::Register(index)) if base != result => {
                return x64!(assembler; lea Rq(result), [BYTE Rq(base) + Rq(index) + 0]);
            }
            (Op::Multiply, _, Operand::Immediate(bits)) if !bits.is_power_of_two() => {
                let source = assembler.in_register(left, result);
                return x64!(assembler; imul Rq(result), Rq(source), bits as i32);
            }
            (_, _, narrowed) => right = narrowed,
        }
        if right == Operand::Register(result) && left != right {
            assembler.load(RCX, right);
            right = Operand::Register(RCX);
        }
        assembler.load(result, left);
        match (op, right) {
            (Op::Add, _) => alu!(assembler, add, result, right),
            (Op::Subtract, _) => alu!(assembler, sub, result, right),
            (Op::And, _) => alu!(assembler, and, result, right),
            (Op::Or, _) => alu!(assembler, or, result, right),
            (Op::Xor, _) => alu!(assembler, xor, result, right),
            (Op::Multiply, Operand::Immediate(bits)) => x64!(assembler; shl Rq(result), bits.trailing_zeros() as i8),
            _ => match (op, assembler.in_register(right, RCX)) {
                (Op::Multiply, right) => x64!(assembler; imul Rq(result), Rq(right)),
                (Op::Minimum, right) => x64!(assembler; cmp Rq(result), Rq(right); cmovg Rq(result), Rq(right)),
                (Op::Maximum, right) => x64!(assembler; cmp Rq(result), Rq(right); cmovl Rq(result), Rq(right)),
                _ => unreachable!("{op:?} is not an instruction"),
            },
        }
    }

    fn float_binary(&mut self, op: Op, result: u8, left: Operand, mut right: Operand) {
        let assembler = &mut self.assembler;
        if right == Operand::Register(result) && left != right {
            assembler.load(XMM15, right);
            right = Operand::Register(XMM15);
        }
        assembler.load(result, left);
        match op {
            Op::FloatAdd => sse!(assembler, addsd, result, right),
            Op::FloatSubtract => sse!(assembler, subsd, result, right),
            Op::FloatMultiply => sse!(assembler, mulsd, result, right),
            Op::FloatDivide => sse!(assembler, divsd, result, right),
            Op::FloatMinimum => sse!(assembler, minsd, result, right),
            Op::FloatMaximum => sse!(assembler, maxsd, result, right),
            _ => unreachable!("{op:?} is not an instruction"),
        }
    }

    fn materialize(&mut self, condition: Condition, result: u8, left: Operand, right: Operand) {
        let assembler = &mut self.assembler;
        assembler.compare(condition, left, right);
        match condition {
            Condition::NotEqual => x64!(assembler; setne al),
            Condition::LessOrEqual => x64!(assembler; setle al),
            _ => {
                let done = assembler.label();
                x64!(assembler; mov eax, 1);
                assembler.jump_if(condition, done);
                x64!(assembler; xor eax, eax; =>done);
            }
        }
        x64!(assembler; movzx Rd(result), al);
    }

    fn shift(&mut self, result: u8, value: Operand, count: Operand) {
        let assembler = &mut self.assembler;
        if let Operand::Immediate(count) = count {
            assembler.load(result, value);
            return match count as i64 {
                count @ 0..64 => x64!(assembler; shl Rq(result), count as i8),
                count @ -63..0 => x64!(assembler; shr Rq(result), -count as i8),
                _ => assembler.load(result, Operand::Immediate(0)),
            };
        }
        assembler.load(RCX, count);
        assembler.load(result, value);
        x64!(assembler
            ; cmp rcx, 64
            ; jb BYTE >left
            ; neg rcx
            ; shr Rq(result), cl
            ; cmp rcx, 64
            ; jb BYTE >done
            ; xor Rd(result), Rd(result)
            ; left:
            ; shl Rq(result), cl
            ; done:
        );
    }

    fn truncate(&mut self, result: u8, float: Operand) {
        let (source, done) = (self.assembler.in_register(float, XMM15), self.assembler.label());
        // What does not fit gives -2^63. Less 2^64, it is negative just if it is an unsigned integer or far below.
        let wrap = self.defer(done, move |emitter| {
            emitter.assembler.load(XMM15, Operand::Register(source));
            sse!(emitter.assembler, subsd, XMM15, Operand::Immediate(2f64.powi(64).to_bits()));
            x64!(emitter.assembler; cvttsd2si rax, xmm15; test rax, rax; cmovs Rq(result), rax);
        });
        x64!(self.assembler; cvttsd2si Rq(result), Rx(source - XMM0); cmp Rq(result), BYTE 1; jo =>wrap; =>done);
    }

    fn narrow(&mut self, operation: BitOperation, result: u8, value: Operand, count: Operand) {
        let assembler = &mut self.assembler;
        macro_rules! shift {
            ($mnemonic:ident) => {
                match count {
                    Operand::Immediate(count) => x64!(assembler; $mnemonic eax, count as i8 & 31),
                    _ => {
                        assembler.load(RCX, count);
                        x64!(assembler; $mnemonic eax, cl);
                    }
                }
            };
        }
        assembler.load(RAX, value);
        match operation {
            BitOperation::ShiftLeft => shift!(shl),
            BitOperation::ShiftRight => shift!(shr),
            BitOperation::ShiftRightSigned => shift!(sar),
            BitOperation::RotateLeft => shift!(rol),
            BitOperation::RotateRight => shift!(ror),
            _ => x64!(assembler; bswap eax),
        }
        x64!(assembler; movsxd Rq(result), eax);
    }

    /// Floor division or its remainder. The divisor is not zero.
    fn divide(&mut self, wants_remainder: bool, result: u8, dividend: Operand, divisor: Operand, live: u32) {
        let assembler = &mut self.assembler;
        let constant = if let Operand::Immediate(bits @ 2..SIGN) = divisor { Some(bits) } else { None };
        if let Some(power) = constant.filter(|divisor| divisor.is_power_of_two() && !wants_remainder) {
            assembler.load(result, dividend);
            return x64!(assembler; sar Rq(result), power.trailing_zeros() as i8);
        }
        let keeps_rdx = live & 1 << RDX != 0;
        if keeps_rdx {
            x64!(assembler; movq xmm15, rdx);
        }
        if let Some(divisor) = constant {
            // A negative dividend is complemented, divided and complemented again, which rounds down. What is divided
            // is below 2^63, so a 64-bit reciprocal is exact.
            let shift = (divisor - 1).ilog2();
            let reciprocal = (1u128 << (64 + shift)).div_ceil(divisor.into()) as u64;
            assembler.load(RCX, dividend);
            x64!(assembler
                ; mov rdx, rcx; sar rdx, 63; xor rdx, rcx
                ; mov rax, QWORD reciprocal as i64; mul rdx; shr rdx, shift as i8
                ; mov rax, rcx; sar rax, 63; xor rax, rdx
            );
            if wants_remainder {
                assembler.load(RDX, Operand::Immediate(divisor));
                x64!(assembler; imul rdx, rax; mov rax, rcx; sub rax, rdx);
            }
        } else {
            assembler.load(RCX, divisor);
            assembler.load(RAX, dividend);
            // Dividing the least integer by -1 would trap.
            x64!(assembler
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
            if wants_remainder {
                x64!(assembler; mov rax, rdx);
            }
        }
        if keeps_rdx {
            x64!(assembler; movq rdx, xmm15);
        }
        assembler.load(result, Operand::Register(RAX));
    }

    pub(super) fn float_to_integer(&mut self, result: u8, source: Operand, exit: DynamicLabel) {
        let assembler = &mut self.assembler;
        let register = assembler.in_register(source, XMM15) - XMM0;
        // What is out of range becomes the least integer, which converts back to an equal float only if it was that.
        x64!(assembler; cvttsd2si Rq(result), Rx(register); xorps xmm15, xmm15; cvtsi2sd xmm15, Rq(result));
        sse!(assembler, ucomisd, XMM15, source);
        assembler.jump_if(Condition::FloatNotEqual, exit);
    }
}
