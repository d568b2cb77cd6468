//! Jumps whose target is not known yet.
//!
//! The jumps that wait for one target form a ring, each pointing at the next through its own offset. Exchanging two
//! links splices two rings into one, so long chains of `or` and `elseif` compile in linear time with no side storage.

use super::{Generator, Pc};
use crate::error::{Error, Result};
use gibbous_bytecode::{Instruction, OpCode};

/// Any one member of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JumpList(pub(super) Pc);

impl JumpList {
    pub const EMPTY: JumpList = JumpList(Pc::MAX);

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

pub(super) fn too_far() -> Error {
    Error::syntax("control structure too long")
}

/// Chains of jumps are followed only this far, as they can be cycles.
const LONGEST_CHAIN: usize = 100;

impl Generator {
    /// Emits a jump to itself, which is a ring of one.
    pub fn jump(&mut self) -> JumpList {
        JumpList(self.append(Instruction::from_ax(OpCode::Jmp, Instruction::JUMP_BIAS as usize - 1)))
    }

    /// The position of the next instruction, to be jumped to.
    pub fn jump_target(&mut self) -> Pc {
        self.function.last_target = self.pc();
        self.pc()
    }

    pub fn join(&mut self, first: JumpList, second: JumpList) -> Result<JumpList> {
        if first.is_empty() || second.is_empty() {
            return Ok(if first.is_empty() { second } else { first });
        }
        let (after_first, after_second) = (self.destination(first.0), self.destination(second.0));
        self.aim(first.0, after_second)?;
        self.aim(second.0, after_first)?;
        Ok(first)
    }

    /// Aims jumps at a place that needs no value from them.
    pub fn resolve(&mut self, jumps: JumpList, target: Pc) -> Result {
        self.for_each_jump(jumps, |generator, jump| {
            generator.discard_value(jump);
            generator.aim(jump, target)
        })
    }

    pub fn resolve_here(&mut self, jumps: JumpList) -> Result {
        let here = self.jump_target();
        self.resolve(jumps, here)
    }

    /// `visit` may aim the jump that it is given.
    pub(super) fn for_each_jump(&mut self, jumps: JumpList, mut visit: impl FnMut(&mut Self, Pc) -> Result) -> Result {
        let mut next = (!jumps.is_empty()).then_some(jumps.0);
        while let Some(jump) = next {
            next = Some(self.destination(jump)).filter(|&next| next != jumps.0);
            visit(self, jump)?;
        }
        Ok(())
    }

    fn destination(&self, jump: Pc) -> Pc {
        (jump + 1).wrapping_add_signed(self.instruction(jump).sj())
    }

    pub(super) fn aim(&mut self, jump: Pc, target: Pc) -> Result {
        let biased = i64::from(target) - i64::from(jump + 1) + i64::from(Instruction::JUMP_BIAS);
        let field = usize::try_from(biased).ok().filter(|&field| field <= Instruction::MAX_AX).ok_or_else(too_far)?;
        self.edit(jump, |_| Instruction::from_ax(OpCode::Jmp, field));
        Ok(())
    }

    /// A step that does nothing, so that a line hook sees the current line.
    pub fn mark_line(&mut self) {
        self.append(Instruction::jump(0));
    }

    /// The same, unless the code from `start` on ends on this line already.
    pub fn mark_new_line(&mut self, start: Pc) {
        if self.pc() == start || self.function.lines.last() != Some(self.line) {
            self.mark_line();
        }
    }

    /// Hooks see which jumps LuaJIT shortens: only those that go forward, and not past a mark.
    fn shorten_forward_jumps(&mut self) -> Result {
        for pc in (0..self.pc()).rev() {
            let jumps = |pc| self.instruction(pc).opcode() == OpCode::Jmp && self.instruction(pc).sj() != 0;
            if jumps(pc) && self.destination(pc) > pc && jumps(self.destination(pc)) {
                self.aim(pc, self.destination(self.destination(pc)))?;
            }
        }
        Ok(())
    }

    /// Makes a jump to a jump go straight to the end of the chain.
    pub(super) fn shorten_jump_chains(&mut self) -> Result {
        if self.dialect.compilation.shortens_only_forward_jumps {
            return self.shorten_forward_jumps();
        }
        for pc in 0..self.pc() {
            let is_jump = |pc| self.instruction(pc).opcode() == OpCode::Jmp;
            let chain = std::iter::successors(Some(pc), |&pc| is_jump(pc).then(|| self.destination(pc)));
            if let Some(end) = chain.skip(1).take(LONGEST_CHAIN).last() {
                self.aim(pc, end)?;
            }
        }
        Ok(())
    }
}
