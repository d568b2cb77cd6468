//! Moves, loads and stores.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::{Assembler, RCX, RSP, XMM15};
use crate::ir::{Class, Width};
use crate::masm::{Arithmetic, IntegerOp, Label, Memory, Moves, Operand, Register, RegisterSet};

/// The bytes that [`Moves::push`] needs below the general registers: for the floats, and to keep the stack aligned.
fn room_for_floats(registers: RegisterSet) -> usize {
    8 * (registers.only(Class::Float).len() + registers.len() % 2)
}

/// Each float of a set, and where it is saved.
fn saved_floats(registers: RegisterSet) -> impl Iterator<Item = (Register, Memory)> {
    registers.only(Class::Float).iter().zip((0..).map(|index| Memory::at(RSP, 8 * index)))
}

impl Moves for Assembler {
    fn mov(&mut self, target: Register, source: impl Into<Operand>) {
        match source.into() {
            Operand::Register(source) if source == target => {}
            source if target.class() == Class::Word => self.move_word(target, source),
            source => self.move_float(target, source),
        }
    }

    fn load(&mut self, target: Register, source: Memory, width: Width) {
        match width {
            Width::Bits8 => with_memory!(self, source, [movzx Rd(target), BYTE], []),
            Width::Bits16 => with_memory!(self, source, [movzx Rd(target), WORD], []),
            Width::Bits32 => with_memory!(self, source, [mov Rd(target), DWORD], []),
            Width::Signed8 => with_memory!(self, source, [movsx Rq(target), BYTE], []),
            Width::Signed16 => with_memory!(self, source, [movsx Rq(target), WORD], []),
            Width::Signed32 => with_memory!(self, source, [movsxd Rq(target), DWORD], []),
            Width::Bits64 | Width::Float64 => self.mov(target, source),
            Width::Float32 => with_memory!(self, source, [movss Rx(target), DWORD], []),
        }
    }

    fn store(&mut self, target: Memory, width: Width, source: impl Into<Operand>) {
        match width {
            Width::Bits64 | Width::Float64 => self.store_word(target, source.into()),
            _ => self.store_part(target, width, source.into()),
        }
    }

    fn load_address(&mut self, target: Register, memory: Memory) {
        with_memory!(self, memory, [lea Rq(target),], []);
    }

    fn load_label(&mut self, target: Register, label: Label) {
        x64!(self; lea Rq(target), [=>label]);
    }

    fn load_thread_local(&mut self, target: Register, offset: i32) {
        x64!(self; fs mov Rd(target), [DWORD offset]);
    }

    fn store_thread_local(&mut self, offset: i32, source: Register) {
        x64!(self; fs mov [DWORD offset], Rd(source));
    }

    fn push(&mut self, registers: RegisterSet) {
        registers.only(Class::Word).iter().for_each(|register| x64!(self; push Rq(register)));
        if room_for_floats(registers) > 0 {
            self.integer(IntegerOp::Subtract, RSP, RSP, room_for_floats(registers));
        }
        saved_floats(registers).for_each(|(register, place)| self.store_word(place, register.into()));
    }

    fn pop(&mut self, registers: RegisterSet) {
        saved_floats(registers).for_each(|(register, place)| self.mov(register, place));
        if room_for_floats(registers) > 0 {
            self.integer(IntegerOp::Add, RSP, RSP, room_for_floats(registers));
        }
        registers.only(Class::Word).iter().rev().for_each(|register| x64!(self; pop Rq(register)));
    }
}

impl Assembler {
    fn move_word(&mut self, target: Register, source: Operand) {
        match source {
            Operand::Register(source) if source.class() == Class::Float => x64!(self; movq Rq(target), Rx(source)),
            Operand::Register(source) => x64!(self; mov Rq(target), Rq(source)),
            Operand::Memory(memory) => with_memory!(self, memory, [mov Rq(target), QWORD], []),
            Operand::Immediate(0) => x64!(self; xor Rd(target), Rd(target)),
            Operand::Immediate(bits) if bits <= u32::MAX.into() => x64!(self; mov Rd(target), bits as i32),
            Operand::Immediate(bits) if i32::try_from(bits as i64).is_ok() => x64!(self; mov Rq(target), bits as i32),
            Operand::Immediate(bits) => x64!(self; mov Rq(target), QWORD bits as i64),
        }
    }

    fn move_float(&mut self, target: Register, source: Operand) {
        match source {
            Operand::Register(source) if source.class() == Class::Float => x64!(self; movaps Rx(target), Rx(source)),
            Operand::Register(source) => x64!(self; movq Rx(target), Rq(source)),
            Operand::Immediate(0) => x64!(self; xorps Rx(target), Rx(target)),
            source => sse!(self, movsd, target, source),
        }
    }

    fn store_word(&mut self, target: Memory, source: Operand) {
        match self.narrow(source, RCX) {
            Operand::Immediate(bits) => with_memory!(self, target, [mov QWORD], [, bits as i32]),
            Operand::Register(source) if source.class() == Class::Float => {
                with_memory!(self, target, [movsd QWORD], [, Rx(source)])
            }
            source => {
                let source = self.in_register(source, RCX);
                with_memory!(self, target, [mov QWORD], [, Rq(source)]);
            }
        }
    }

    /// Stores fewer than 64 bits.
    fn store_part(&mut self, target: Memory, width: Width, source: Operand) {
        match (width, source) {
            (Width::Float32, _) => {
                let source = self.in_register(source, XMM15);
                with_memory!(self, target, [movss DWORD], [, Rx(source)]);
            }
            (Width::Bits8, Operand::Immediate(bits)) => with_memory!(self, target, [mov BYTE], [, bits as i8]),
            (Width::Bits32, Operand::Immediate(bits)) => with_memory!(self, target, [mov DWORD], [, bits as i32]),
            _ => match (width.bytes(), self.in_register(source, RCX)) {
                (1, source) => with_memory!(self, target, [mov BYTE], [, Rb(source)]),
                (2, source) => with_memory!(self, target, [mov WORD], [, Rw(source)]),
                (_, source) => with_memory!(self, target, [mov DWORD], [, Rd(source)]),
            },
        }
    }
}
