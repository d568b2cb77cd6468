//! Machine code for loads, stores and comparisons of each width.

use dynasmrt::DynasmApi;

use super::assembler::{Memory, Operand};
use super::emit::Emitter;
use super::{RCX, XMM0, XMM15};
use crate::ir::{Condition, Width};

impl Emitter<'_> {
    pub(super) fn load(&mut self, result: u8, memory: Memory, width: Width) {
        let assembler = &mut self.assembler;
        match width {
            Width::Bits8 => with_memory!(assembler, memory, [movzx Rd(result), BYTE], []),
            Width::Bits16 => with_memory!(assembler, memory, [movzx Rd(result), WORD], []),
            Width::Bits32 => with_memory!(assembler, memory, [mov Rd(result), DWORD], []),
            Width::Signed8 => with_memory!(assembler, memory, [movsx Rq(result), BYTE], []),
            Width::Signed16 => with_memory!(assembler, memory, [movsx Rq(result), WORD], []),
            Width::Signed32 => with_memory!(assembler, memory, [movsxd Rq(result), DWORD], []),
            Width::Bits64 | Width::Float64 => assembler.load(result, Operand::Memory(memory)),
            Width::Float32 => with_memory!(assembler, memory, [movss Rx(result - XMM0), DWORD], []),
        }
    }

    pub(super) fn store(&mut self, memory: Memory, width: Width, source: Operand) {
        let assembler = &mut self.assembler;
        match (width, source) {
            (Width::Bits64 | Width::Float64, _) => assembler.store(memory, source),
            (Width::Float32, _) => {
                let source = assembler.in_register(source, XMM15) - XMM0;
                with_memory!(assembler, memory, [movss DWORD], [, Rx(source)]);
            }
            (Width::Bits8, Operand::Immediate(bits)) => with_memory!(assembler, memory, [mov BYTE], [, bits as i8]),
            (Width::Bits32, Operand::Immediate(bits)) => with_memory!(assembler, memory, [mov DWORD], [, bits as i32]),
            _ => match (width, assembler.in_register(source, RCX)) {
                (Width::Bits8 | Width::Signed8, source) => {
                    with_memory!(assembler, memory, [mov BYTE], [, Rb(source)])
                }
                (Width::Bits16 | Width::Signed16, source) => {
                    with_memory!(assembler, memory, [mov WORD], [, Rw(source)])
                }
                (_, source) => with_memory!(assembler, memory, [mov DWORD], [, Rd(source)]),
            },
        }
    }

    pub(super) fn compare_memory(&mut self, memory: Memory, width: Width, condition: Condition, right: Operand) {
        let is_test = matches!(condition, Condition::Disjoint | Condition::Overlapping);
        match (width, right) {
            (Width::Bits8, Operand::Immediate(bits)) if is_test => {
                with_memory!(self.assembler, memory, [test BYTE], [, bits as i8])
            }
            (Width::Bits8, Operand::Immediate(bits)) => {
                with_memory!(self.assembler, memory, [cmp BYTE], [, bits as i8])
            }
            (Width::Bits32, Operand::Immediate(bits)) if is_test => {
                with_memory!(self.assembler, memory, [test DWORD], [, bits as i32])
            }
            (Width::Bits32, Operand::Immediate(bits)) => {
                with_memory!(self.assembler, memory, [cmp DWORD], [, bits as i32])
            }
            (Width::Bits16, _) => {
                debug_assert!(!is_test);
                let right = self.assembler.in_register(right, RCX);
                with_memory!(self.assembler, memory, [cmp WORD], [, Rw(right)]);
            }
            // A constant that another instruction has needed in a register is found there.
            (Width::Bits8 | Width::Bits32, _) => match (width, is_test, self.assembler.in_register(right, RCX)) {
                (Width::Bits8, true, right) => with_memory!(self.assembler, memory, [test BYTE], [, Rb(right)]),
                (Width::Bits8, false, right) => with_memory!(self.assembler, memory, [cmp BYTE], [, Rb(right)]),
                (_, true, right) => with_memory!(self.assembler, memory, [test DWORD], [, Rd(right)]),
                (_, false, right) => with_memory!(self.assembler, memory, [cmp DWORD], [, Rd(right)]),
            },
            _ => {
                debug_assert_eq!(width, Width::Bits64);
                self.assembler.compare(condition, Operand::Memory(memory), right);
            }
        }
    }
}
