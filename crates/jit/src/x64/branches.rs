//! Comparisons and branches. A near branch takes two bytes, and is never padded.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::padding::comparison_length;
use super::{Assembler, R15, RAX, RCX, XMM15};
use crate::ir::{Condition, Width};
use crate::masm::{Branches, Label, Memory, Moves, Operand, Register, Target};

impl Branches for Assembler {
    fn jump(&mut self, target: impl Into<Target>) {
        let Target { label, is_near } = target.into();
        if is_near {
            return x64!(self; jmp BYTE =>label);
        }
        self.fit_jump(0);
        x64!(self; jmp =>label);
    }

    fn branch(
        &mut self,
        condition: Condition,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
        target: impl Into<Target>,
    ) {
        self.compare_and_jump(condition, left.into(), right.into(), target.into());
    }

    fn branch_on_memory(
        &mut self,
        condition: Condition,
        memory: Memory,
        width: Width,
        right: impl Into<Operand>,
        target: impl Into<Target>,
    ) {
        let target = target.into();
        self.compare_memory(condition, memory, width, right.into(), !target.is_near);
        self.jump_if(condition, target);
    }

    /// A comparison of memory with a register fuses with its branch, which one with a constant does not.
    fn branch_if_polled(&mut self, poll: Memory, target: Label) {
        self.fit_jump(4);
        with_memory!(self, poll, [cmp QWORD], [, Rq(R15)]);
        x64!(self; ja =>target);
    }

    fn count_down(&mut self, memory: Memory, width: Width, amount: i32, target: Label) {
        match width.bytes() {
            4 => with_memory!(self, memory, [sub DWORD], [, amount]),
            _ => with_memory!(self, memory, [sub QWORD], [, amount]),
        }
        self.fit_jump(0);
        x64!(self; js =>target);
    }

    fn multiply_checked(&mut self, result: Register, left: Operand, right: Operand, overflow: Label) {
        match self.narrow(right, RCX) {
            Operand::Immediate(bits) => {
                let source = self.in_register(left, result);
                x64!(self; imul Rq(result), Rq(source), bits as i32);
            }
            right => {
                let right = self.in_register(right, RCX);
                self.mov(result, left);
                x64!(self; imul Rq(result), Rq(right));
            }
        }
        x64!(self; jo =>overflow);
    }

    fn convert_exactly(&mut self, result: Register, source: Operand, inexact: Label) {
        let register = self.in_register(source, XMM15);
        // What is out of range becomes the least integer, which converts back to an equal float only if it was that.
        x64!(self; cvttsd2si Rq(result), Rx(register); xorps xmm15, xmm15; cvtsi2sd xmm15, Rq(result));
        self.compare_and_jump(Condition::FloatNotEqual, XMM15.into(), source, inexact.into());
    }
}

fn is_test(condition: Condition) -> bool {
    matches!(condition, Condition::Disjoint | Condition::Overlapping)
}

impl Assembler {
    fn compare_and_jump(&mut self, condition: Condition, left: Operand, right: Operand, target: Target) {
        match (condition, left, right) {
            (Condition::Equal | Condition::NotEqual, Operand::Register(left), Operand::Immediate(0))
                if self.has_zero_flag_of(left) => {}
            // Only the least integer overflows when 1 is taken from it, and this needs no 64-bit constant.
            (Condition::Equal, Operand::Register(left), Operand::Immediate(0x8000_0000_0000_0000)) => {
                return x64!(self; cmp Rq(left), BYTE 1; jo =>target.label);
            }
            _ => self.compare(condition, left, right, !target.is_near),
        }
        self.jump_if(condition, target);
    }

    /// Sets the flags for [`Assembler::jump_if`]. If `pads`, the comparison and that jump are kept in one window.
    pub(super) fn compare(&mut self, condition: Condition, left: Operand, right: Operand, pads: bool) {
        use Condition::*;
        match condition {
            // With the operands swapped, "above" is false for NaN.
            FloatLess | FloatNotLess | FloatLessOrEqual | FloatNotLessOrEqual => self.compare_floats(right, left),
            FloatEqual | FloatNotEqual => self.compare_floats(left, right),
            _ => {
                let (left, right) = (self.in_register(left, RAX), self.narrow(right, RCX));
                if pads {
                    self.fit_jump(comparison_length(right));
                }
                match (is_test(condition), right) {
                    (false, Operand::Immediate(0)) => x64!(self; test Rq(left), Rq(left)),
                    (false, _) => alu!(self, cmp, left, right),
                    (true, Operand::Immediate(bits @ 0..0x100)) => x64!(self; test Rb(left), bits as i8),
                    (true, Operand::Immediate(bits)) => x64!(self; test Rq(left), bits as i32),
                    (true, _) => {
                        let right = self.in_register(right, RCX);
                        x64!(self; test Rq(left), Rq(right));
                    }
                }
            }
        }
    }

    fn compare_floats(&mut self, left: Operand, right: Operand) {
        sse!(self, ucomisd, self.in_register(left, XMM15), right);
    }

    fn compare_memory(&mut self, condition: Condition, memory: Memory, width: Width, right: Operand, pads: bool) {
        match (width, is_test(condition), right) {
            (Width::Bits8, true, Operand::Immediate(bits)) => with_memory!(self, memory, [test BYTE], [, bits as i8]),
            (Width::Bits8, false, Operand::Immediate(bits)) => with_memory!(self, memory, [cmp BYTE], [, bits as i8]),
            (Width::Bits32, true, Operand::Immediate(bits)) => {
                with_memory!(self, memory, [test DWORD], [, bits as i32])
            }
            (Width::Bits32, false, Operand::Immediate(bits)) => {
                with_memory!(self, memory, [cmp DWORD], [, bits as i32])
            }
            (Width::Bits64, false, Operand::Register(right)) => {
                if pads {
                    self.fit_jump(comparison_length(memory.into()));
                }
                with_memory!(self, memory, [cmp QWORD], [, Rq(right)]);
            }
            (Width::Bits64, ..) => self.compare(condition, memory.into(), right, pads),
            (_, is_test, _) => match (width, is_test, self.in_register(right, RCX)) {
                (Width::Bits8, true, right) => with_memory!(self, memory, [test BYTE], [, Rb(right)]),
                (Width::Bits8, false, right) => with_memory!(self, memory, [cmp BYTE], [, Rb(right)]),
                (Width::Bits16, false, right) => with_memory!(self, memory, [cmp WORD], [, Rw(right)]),
                (Width::Bits32, true, right) => with_memory!(self, memory, [test DWORD], [, Rd(right)]),
                (Width::Bits32, false, right) => with_memory!(self, memory, [cmp DWORD], [, Rd(right)]),
                _ => unreachable!("nothing asks whether {condition:?} holds at {width:?}"),
            },
        }
    }

    pub(super) fn jump_if(&mut self, condition: Condition, Target { label, is_near }: Target) {
        use Condition::*;
        macro_rules! jump {
            ($mnemonic:ident) => {
                if is_near { x64!(self; $mnemonic BYTE =>label) } else { x64!(self; $mnemonic =>label) }
            };
        }
        if !is_near {
            self.fit_jump(0);
        }
        match condition {
            Equal | Disjoint => jump!(je),
            NotEqual | Overlapping => jump!(jne),
            Less => jump!(jl),
            GreaterOrEqual => jump!(jge),
            Greater => jump!(jg),
            LessOrEqual => jump!(jle),
            Below | FloatNotLessOrEqual => jump!(jb),
            AboveOrEqual | FloatLessOrEqual => jump!(jae),
            FloatLess => jump!(ja),
            FloatNotLess => jump!(jbe),
            // NaN sets the zero flag too, and the parity flag.
            FloatEqual => {
                x64!(self; jp BYTE >unordered);
                jump!(je);
                x64!(self; unordered:);
            }
            FloatNotEqual => {
                jump!(jp);
                jump!(jne);
            }
        }
    }
}
