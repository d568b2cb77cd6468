//! The buffer of code and its constants, and how far an instruction can refer.
//!
//! Every instruction has four bytes, so the more else it says, the fewer bits it has for a distance. Code that is too
//! long for a form does without it:
//!
//! | Longer than | Instead of | It has |
//! |---|---|---|
//! | 32 KB | `tbz`, which tests a bit and branches | `tst` and `b.eq` |
//! | 1 MB | `b.eq` or `cbz` | The opposite branch, over a plain `b` |
//! | 1 MB | A load from the pool of constants, which follows the code | The constant built in place |

use std::collections::BTreeMap;

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynasmApi, DynasmError, DynasmLabelApi, VecAssembler};

use super::sums::Sums;
use crate::masm::{Assembled, Buffer, Label, TooLong};

macro_rules! a64 {
    ($assembler:expr; $($code:tt)*) => { dynasmrt::dynasm!($assembler.code; .arch aarch64; $($code)*) };
}

const BIT_TEST_REACH: usize = 32 << 10;
const CONDITIONAL_REACH: usize = 1 << 20;
/// Cores fetch aligned groups of at least four instructions.
const LOOP_ALIGNMENT: usize = 16;

pub struct Assembler {
    pub(super) code: VecAssembler<Aarch64Relocation>,
    /// Constants that are read from after the code.
    pool: BTreeMap<u64, Label>,
    reach: usize,
    pub(super) sums: Sums,
}

impl Buffer for Assembler {
    fn with_reach(reach: usize) -> Assembler {
        Assembler { code: VecAssembler::new(0), pool: BTreeMap::new(), reach, sums: Sums::default() }
    }

    fn offset(&self) -> usize {
        self.code.offset().0
    }

    fn label(&mut self) -> Label {
        self.code.new_dynamic_label()
    }

    fn bind(&mut self, label: Label) {
        self.code.dynamic_label(label);
        self.sums = Sums::default();
    }

    fn align_loop(&mut self, _: usize) {
        while !self.offset().is_multiple_of(LOOP_ALIGNMENT) {
            a64!(self; nop);
        }
    }

    fn finish(mut self) -> Result<Assembled, TooLong> {
        let length = self.offset();
        self.code.align(8, 0);
        for (bits, label) in std::mem::take(&mut self.pool) {
            self.bind(label);
            self.code.push_u64(bits);
        }
        let size = self.offset();
        match self.code.finalize() {
            Err(DynasmError::ImpossibleRelocation(_)) if size > self.reach => Err(TooLong(size)),
            bytes => Ok(Assembled { bytes: bytes.expect("every label is bound, and within reach"), length }),
        }
    }
}

impl Assembler {
    pub(super) fn bit_tests_reach(&self) -> bool {
        self.reach < BIT_TEST_REACH
    }

    /// The same goes for `adr`, and for loads from the pool.
    pub(super) fn conditional_branches_reach(&self) -> bool {
        self.reach < CONDITIONAL_REACH
    }

    /// None if the pool is too far away.
    pub(super) fn pooled(&mut self, bits: u64) -> Option<Label> {
        let is_in_reach = self.conditional_branches_reach();
        is_in_reach.then(|| *self.pool.entry(bits).or_insert_with(|| self.code.new_dynamic_label()))
    }

    /// The offset of a label, if it has been bound.
    pub(super) fn offset_of(&self, label: Label) -> Option<usize> {
        self.code.labels().resolve_dynamic(label).ok().map(|offset| offset.0)
    }
}
