//! The buffer of code and its constants, and macros over `dynasm` that take operands wherever they are.

use std::collections::BTreeMap;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler};

use crate::masm::{Assembled, Buffer, Label, Moves, Operand, Register, TooLong};

macro_rules! x64 {
    ($assembler:expr; $($code:tt)*) => { dynasmrt::dynasm!($assembler.code; .arch x64; $($code)*) };
}

/// An instruction with a memory operand, which goes between the two bracketed parts. `dynasm` spends a byte more on a
/// base that it does not know beforehand, so the two commonest are spelled out.
macro_rules! with_memory {
    ($assembler:expr, $memory:expr, [$($before:tt)*], [$($after:tt)*]) => {{
        let $crate::masm::Memory { base, index, offset } = $memory;
        match (index, i8::try_from(offset)) {
            (None, Ok(offset)) if base == $crate::x64::RBX => x64!($assembler; $($before)* [BYTE rbx + offset] $($after)*),
            (None, Ok(offset)) if base == $crate::x64::R15 => x64!($assembler; $($before)* [BYTE r15 + offset] $($after)*),
            (None, Ok(offset)) => x64!($assembler; $($before)* [BYTE Rq(base) + offset] $($after)*),
            (None, Err(_)) if base == $crate::x64::R15 => x64!($assembler; $($before)* [r15 + offset] $($after)*),
            (None, Err(_)) => x64!($assembler; $($before)* [Rq(base) + offset] $($after)*),
            (Some((index, 8)), Ok(offset)) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 8 + offset] $($after)*),
            (Some((index, 4)), Ok(offset)) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 4 + offset] $($after)*),
            (Some((index, 2)), Ok(offset)) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 2 + offset] $($after)*),
            (Some((index, _)), Ok(offset)) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) + offset] $($after)*),
            (Some((index, 8)), Err(_)) => x64!($assembler; $($before)* [Rq(base) + Rq(index) * 8 + offset] $($after)*),
            (Some((index, 4)), Err(_)) => x64!($assembler; $($before)* [Rq(base) + Rq(index) * 4 + offset] $($after)*),
            (Some((index, 2)), Err(_)) => x64!($assembler; $($before)* [Rq(base) + Rq(index) * 2 + offset] $($after)*),
            (Some((index, _)), Err(_)) => x64!($assembler; $($before)* [Rq(base) + Rq(index) + offset] $($after)*),
        }
    }};
}

/// An integer instruction whose destination is a register and whose source is anything. It may use `rcx`.
macro_rules! alu {
    ($assembler:expr, $mnemonic:ident, $target:expr, $source:expr) => {{
        use $crate::masm::Operand;
        let target: $crate::masm::Register = $target;
        match $assembler.narrow($source, $crate::x64::RCX) {
            Operand::Register(source) => x64!($assembler; $mnemonic Rq(target), Rq(source)),
            Operand::Memory(memory) => with_memory!($assembler, memory, [$mnemonic Rq(target), QWORD], []),
            Operand::Immediate(bits) if i8::try_from(bits as i64).is_ok() => x64!($assembler; $mnemonic Rq(target), BYTE bits as _),
            Operand::Immediate(bits) => x64!($assembler; $mnemonic Rq(target), bits as i32),
        }
    }};
}

/// A floating-point instruction whose destination is a register and whose source is anything.
macro_rules! sse {
    ($assembler:expr, $mnemonic:ident, $target:expr, $source:expr) => {{
        use $crate::masm::Operand;
        let target: $crate::masm::Register = $target;
        match $source {
            Operand::Register(source) => x64!($assembler; $mnemonic Rx(target), Rx(source)),
            Operand::Memory(memory) => with_memory!($assembler, memory, [$mnemonic Rx(target), QWORD], []),
            Operand::Immediate(bits) => {
                let label = $assembler.pooled(bits);
                x64!($assembler; $mnemonic Rx(target), QWORD [=>label]);
            }
        }
    }};
}

/// A loop whose head has so few instructions may fit in one line of the instruction cache, and is aligned to let it.
const SHORT_LOOP: usize = 8;

pub struct Assembler {
    pub(super) code: VecAssembler<X64Relocation>,
    /// Constants that are read from after the code.
    pool: BTreeMap<u64, Label>,
    /// An offset at which the zero flag says whether a register is 0, because the instruction before has computed it.
    zero_flag: Option<(usize, Register)>,
}

impl Buffer for Assembler {
    /// Every branch that is not near has 32 bits.
    fn with_reach(_: usize) -> Assembler {
        Assembler { code: VecAssembler::new(0), pool: BTreeMap::new(), zero_flag: None }
    }

    fn offset(&self) -> usize {
        self.code.offset().0
    }

    fn label(&mut self) -> Label {
        self.code.new_dynamic_label()
    }

    fn bind(&mut self, label: Label) {
        self.code.dynamic_label(label);
        self.zero_flag = None;
    }

    fn align_loop(&mut self, instructions: usize) {
        self.align(if instructions <= SHORT_LOOP { 32 } else { 16 });
    }

    fn finish(mut self) -> Result<Assembled, TooLong> {
        let length = self.offset();
        self.code.align(8, 0xcc);
        for (bits, label) in std::mem::take(&mut self.pool) {
            self.bind(label);
            self.code.push_u64(bits);
        }
        Ok(Assembled { bytes: self.code.finalize().expect("every label is bound, and within reach"), length })
    }
}

impl Assembler {
    pub(super) fn pooled(&mut self, bits: u64) -> Label {
        *self.pool.entry(bits).or_insert_with(|| self.code.new_dynamic_label())
    }

    /// Puts a constant that is too wide for an immediate in `scratch`.
    pub(super) fn narrow(&mut self, operand: Operand, scratch: Register) -> Operand {
        match operand {
            Operand::Immediate(bits) if i32::try_from(bits as i64).is_err() => {
                self.in_register(operand, scratch).into()
            }
            operand => operand,
        }
    }

    /// Notes that the last instruction has set the zero flag from all 64 bits of its result.
    pub(super) fn note_zero_flag(&mut self, result: Register) {
        self.zero_flag = Some((self.offset(), result));
    }

    pub(super) fn has_zero_flag_of(&self, register: Register) -> bool {
        self.zero_flag == Some((self.offset(), register))
    }
}
