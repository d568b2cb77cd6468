//! Moves, constants, loads and stores.
//!
//! An instruction adds to its base either an offset or an index, never both. An address that has both takes an `add`
//! first: `[array + 8 * key - 8]` is `add x13, array, key, lsl 3` and then `ldur x0, [x13, -8]`.

use dynasmrt::aarch64::{encode_floating_point_immediate, encode_logical_immediate_64bit};
use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::sums::Sum;
use super::{Assembler, KEPT, LEFT, RIGHT, SP, ZERO};
use crate::ir::{Class, Width};
use crate::masm::{Buffer, Label, Memory, Moves, Operand, Register, RegisterSet};

/// A constant that would take more instructions to build is loaded from the pool.
const MOST_BUILDING_STEPS: usize = 2;

/// The forms of address that a load or a store has.
#[derive(Clone, Copy)]
enum Address {
    /// The offset is a multiple of the size of the access, up to 4,095 times that.
    Scaled(Register, u32),
    /// The offset is from -256 to 255.
    Unscaled(Register, i32),
    /// The index is shifted left by nothing, or so as to count in the size of the access.
    Indexed(Register, Register, u32),
}

impl Address {
    fn with_offset(base: Register, offset: i32, bytes: usize) -> Option<Address> {
        match usize::try_from(offset) {
            Ok(distance) if distance.is_multiple_of(bytes) && distance / bytes < 1 << 12 => {
                Some(Address::Scaled(base, offset as u32))
            }
            _ => (-256..256).contains(&offset).then_some(Address::Unscaled(base, offset)),
        }
    }
}

/// A load or a store of a register of some family. The one for unscaled offsets has a name of its own.
macro_rules! access {
    ($assembler:expr, $mnemonic:ident $unscaled:ident, $family:ident($register:expr), $address:expr) => {
        match $address {
            Address::Scaled(base, offset) => a64!($assembler; $mnemonic $family($register), [XSP(base), offset]),
            Address::Unscaled(base, offset) => a64!($assembler; $unscaled $family($register), [XSP(base), offset]),
            Address::Indexed(base, index, shift) => {
                a64!($assembler; $mnemonic $family($register), [XSP(base), X(index), LSL shift])
            }
        }
    };
}

/// The members of a set two by two, each class by itself. The odd one of a class has no partner.
fn pairs(registers: RegisterSet) -> Vec<(Register, Option<Register>)> {
    let of_class = |class| {
        let mut members = registers.only(class).iter();
        std::iter::from_fn(move || Some((members.next()?, members.next())))
    };
    of_class(Class::Word).chain(of_class(Class::Float)).collect()
}

impl Moves for Assembler {
    fn mov(&mut self, target: Register, source: impl Into<Operand>) {
        self.encode_move(target, source.into());
    }

    fn load(&mut self, target: Register, source: Memory, width: Width) {
        self.writing(Some(target), |this| this.encode_load(target, source, width));
    }

    fn store(&mut self, target: Memory, width: Width, source: impl Into<Operand>) {
        let source = source.into();
        self.writing(None, |this| this.encode_store(target, width, source));
    }

    fn load_address(&mut self, target: Register, Memory { mut base, index, offset }: Memory) {
        if let Some((index, scale)) = index {
            let shift = scale.ilog2();
            a64!(self; add X(target), X(base), X(index), LSL shift);
            base = target;
        }
        self.add_constant(target, base, offset.into());
    }

    fn load_label(&mut self, target: Register, label: Label) {
        match self.offset_of(label) {
            Some(earlier) if !self.conditional_branches_reach() => {
                let (here, distance) = (self.label(), self.offset() - earlier);
                a64!(self; =>here; adr X(target), =>here);
                self.add_constant(target, target, -(distance as i64));
            }
            _ => a64!(self; adr X(target), =>label),
        }
    }

    fn load_thread_local(&mut self, target: Register, offset: i32) {
        let variable = self.thread_local(offset);
        self.load(target, variable, Width::Bits32);
    }

    fn store_thread_local(&mut self, offset: i32, source: Register) {
        let variable = self.thread_local(offset);
        self.store(variable, Width::Bits32, source);
    }

    /// The stack pointer must be a multiple of 16 whenever it is used, so an odd register takes the room of two.
    fn push(&mut self, registers: RegisterSet) {
        for (first, second) in pairs(registers) {
            match (first.class(), second) {
                (Class::Word, Some(second)) => a64!(self; stp X(first), X(second), [sp, -16]!),
                (Class::Word, None) => a64!(self; str X(first), [sp, -16]!),
                (Class::Float, Some(second)) => a64!(self; stp D(first), D(second), [sp, -16]!),
                (Class::Float, None) => a64!(self; str D(first), [sp, -16]!),
            }
        }
    }

    fn pop(&mut self, registers: RegisterSet) {
        for (first, second) in pairs(registers).into_iter().rev() {
            match (first.class(), second) {
                (Class::Word, Some(second)) => a64!(self; ldp X(first), X(second), [sp], 16),
                (Class::Word, None) => a64!(self; ldr X(first), [sp], 16),
                (Class::Float, Some(second)) => a64!(self; ldp D(first), D(second), [sp], 16),
                (Class::Float, None) => a64!(self; ldr D(first), [sp], 16),
            }
        }
    }
}

impl Assembler {
    /// Like [`Moves::in_register`], for the operand of an instruction that takes register 31 as zero.
    pub(super) fn read(&mut self, operand: Operand, spare: Register) -> Register {
        match operand {
            Operand::Immediate(0) => ZERO,
            Operand::Register(register) if register != SP => register,
            _ => {
                self.mov(spare, operand);
                spare
            }
        }
    }

    /// Brings an address into a form that an access of so many bytes has. `spare` is not a part of it.
    fn address(&mut self, Memory { base, index, offset }: Memory, bytes: usize, spare: Register) -> Address {
        let Some((index, scale)) = index else {
            return Address::with_offset(base, offset, bytes).unwrap_or_else(|| {
                self.mov(spare, offset);
                Address::Indexed(base, spare, 0)
            });
        };
        let shift = scale.ilog2();
        if offset == 0 && (scale == 1 || usize::from(scale) == bytes) {
            return Address::Indexed(base, index, shift);
        }
        let sum = self.register_with(Sum { base, index, shift });
        self.address(Memory::at(sum, offset), bytes, spare)
    }

    fn thread_local(&mut self, offset: i32) -> Memory {
        // The number of `tpidr_el0`, less the bit that all system registers have.
        a64!(self; mrs X(KEPT), 0x5e82);
        Memory::at(KEPT, offset)
    }

    fn encode_move(&mut self, target: Register, source: Operand) {
        match (target.class(), source) {
            _ if source == target.into() => {}
            (_, Operand::Register(source)) => self.copy_register(target, source),
            _ if target == SP => {
                self.mov(LEFT, source);
                self.copy_register(SP, LEFT);
            }
            (_, Operand::Memory(memory)) => self.load(target, memory, Width::Bits64),
            (Class::Word, Operand::Immediate(bits)) => self.word_constant(target, bits),
            (Class::Float, Operand::Immediate(bits)) => self.float_constant(target, bits),
        }
    }

    fn copy_register(&mut self, target: Register, source: Register) {
        match (target.class(), source.class()) {
            _ if target == SP || source == SP => a64!(self; add XSP(target), XSP(source), 0),
            (Class::Word, Class::Word) => a64!(self; orr X(target), xzr, X(source)),
            (Class::Word, Class::Float) => a64!(self; fmov X(target), D(source)),
            (Class::Float, Class::Word) => a64!(self; fmov D(target), X(source)),
            (Class::Float, Class::Float) => a64!(self; fmov D(target), D(source)),
        }
    }

    /// The first instruction sets one quarter of the word, and fills the rest with zeros or with ones. Each other
    /// quarter that differs from the filling takes one more. So -70,000 is `movn x0, 0x116f; movk x0, 0xfffe, lsl 16`.
    fn word_constant(&mut self, target: Register, bits: u64) {
        let quarters = [0, 16, 32, 48].map(|shift: u32| (shift, u32::from((bits >> shift) as u16)));
        let differing = |filling: u32| quarters.into_iter().filter(move |&(_, quarter)| quarter != filling);
        let filling = if differing(0xffff).count() < differing(0).count() { 0xffff } else { 0 };
        let steps = differing(filling).count();
        if steps > 1 && encode_logical_immediate_64bit(bits).is_some() {
            return a64!(self; orr XSP(target), xzr, bits);
        }
        if steps > MOST_BUILDING_STEPS
            && let Some(pooled) = self.pooled(bits)
        {
            return a64!(self; ldr X(target), =>pooled);
        }
        let mut quarters = differing(filling);
        let (shift, first) = quarters.next().unwrap_or((0, filling));
        let first = first ^ filling;
        if filling == 0 {
            a64!(self; movz X(target), first, LSL shift);
        } else {
            a64!(self; movn X(target), first, LSL shift);
        }
        quarters.for_each(|(shift, quarter)| a64!(self; movk X(target), quarter, LSL shift));
    }

    /// An instruction has room for numbers such as 0.5, 3 and 10: four bits of fraction, and three of exponent.
    fn float_constant(&mut self, target: Register, bits: u64) {
        let short = f64::from_bits(bits) as f32;
        if f64::from(short).to_bits() == bits && encode_floating_point_immediate(short).is_some() {
            a64!(self; fmov D(target), short);
        } else if bits == 0 {
            a64!(self; movi D(target), 0);
        } else if let Some(pooled) = self.pooled(bits) {
            a64!(self; ldr D(target), =>pooled);
        } else {
            self.word_constant(LEFT, bits);
            self.copy_register(target, LEFT);
        }
    }

    fn encode_load(&mut self, target: Register, source: Memory, width: Width) {
        // An operation may have its first operand in `LEFT` while it loads its second.
        let spare = if target == RIGHT { RIGHT } else { LEFT };
        let address = self.address(source, width.bytes(), spare);
        match width {
            Width::Bits8 => access!(self, ldrb ldurb, W(target), address),
            Width::Bits16 => access!(self, ldrh ldurh, W(target), address),
            Width::Bits32 => access!(self, ldr ldur, W(target), address),
            Width::Signed8 => access!(self, ldrsb ldursb, X(target), address),
            Width::Signed16 => access!(self, ldrsh ldursh, X(target), address),
            Width::Signed32 => access!(self, ldrsw ldursw, X(target), address),
            Width::Float32 => access!(self, ldr ldur, S(target), address),
            _ if target.class() == Class::Float => access!(self, ldr ldur, D(target), address),
            _ => access!(self, ldr ldur, X(target), address),
        }
    }

    fn encode_store(&mut self, target: Memory, width: Width, source: Operand) {
        let source = match source {
            Operand::Immediate(bits) => Operand::Immediate(bits & u64::MAX >> (64 - 8 * width.bytes())),
            source => source,
        };
        let (source, address) = (self.read(source, RIGHT), self.address(target, width.bytes(), LEFT));
        match (source.class(), width.bytes()) {
            (Class::Float, 4) => access!(self, str stur, S(source), address),
            (Class::Float, _) => access!(self, str stur, D(source), address),
            (Class::Word, 1) => access!(self, strb sturb, W(source), address),
            (Class::Word, 2) => access!(self, strh sturh, W(source), address),
            (Class::Word, 4) => access!(self, str stur, W(source), address),
            (Class::Word, _) => access!(self, str stur, X(source), address),
        }
    }
}
