//! Which instructions line and count hooks see. They see those that PUC Lua dispatches, and that depends on whether a
//! call was interrupted. Every opcode that `shows_instruction` or `is_traced` may hide is one that `count_quietly`
//! declines.

use gibbous_bytecode::OpCode;

use super::Hooks;
use crate::cache::Site;
use crate::heap::Gc;
use crate::object::Thread;
use crate::value::Tag;

impl Hooks {
    /// Counts an ordinary instruction if that is all there is to do for it. Returns whether it was.
    #[inline(always)]
    pub(crate) fn count_quietly(&mut self, op: OpCode) -> bool {
        use OpCode::*;
        let is_ordinary = !matches!(
            op,
            ExtraArg | VarargPrep | TForCall | TForLoop | Jmp | TailCall | Return | MmBin | MmBinK | Site::TRAP
        );
        let is_quiet = self.mask() & (Hooks::LINE | Hooks::COUNT | Hooks::TRACED) == Hooks::COUNT
            && self.remaining > 1
            && is_ordinary
            && !self.resumes_instruction;
        self.remaining -= u32::from(is_quiet);
        is_quiet
    }

    /// Notes that every call under way has been interrupted.
    #[inline(always)]
    pub(crate) fn interrupt_calls(&mut self) {
        if self.mask() != 0 {
            self.interrupted_below = u32::MAX;
        }
    }
}

impl Gc<Thread> {
    /// Notes that the top frame starts an instruction that may call.
    #[inline(always)]
    pub(crate) fn start_hooked_call(mut self) {
        if self.hooks.mask() != 0 {
            self.hooks.interrupted_below = self.hooks.interrupted_below.min(self.position(self.base) as u32);
        }
    }

    /// Whether the thread has a hook, and the call that has just returned to the top frame was interrupted.
    #[inline(always)]
    pub(crate) fn was_interrupted(self) -> bool {
        self.hooks.mask() != 0 && self.position(self.base) < self.hooks.interrupted_below as usize
    }

    /// Whether the top frame returns a native function's results in what is, to hooks, still the tail call.
    pub(crate) fn is_ending_tail_call(self) -> bool {
        let prototype = self.top_function().closure().prototype;
        let previous = prototype.pc_of(self.site).checked_sub(1).map(|pc| prototype.bytecode.code[pc].opcode());
        previous == Some(OpCode::TailCall) && !self.was_interrupted()
    }

    /// Whether hooks see the top frame's next instruction, which is at `pc`.
    pub(super) fn shows_instruction(mut self, bytecode: &gibbous_bytecode::Prototype, pc: usize) -> bool {
        let is_integer = |register| self.base.at_byte(register).tag == Tag::Integer;
        match bytecode.code[pc].opcode() {
            // Two integers get here only by a division by zero, which is the error of the instruction before.
            OpCode::MmBin => !(is_integer(self.site.a) && is_integer(self.site.b)),
            OpCode::MmBinK => !(is_integer(self.site.a) && self.site.constant().tag == Tag::Integer),
            OpCode::Return => !self.is_ending_tail_call(),
            OpCode::TForLoop => self.was_interrupted(),
            _ => std::mem::take(&mut self.hooks.traces_jump) || is_traced(bytecode, pc),
        }
    }
}

/// PUC Lua usually runs some instructions as part of the one before, where hooks do not see them.
pub(crate) fn is_traced(bytecode: &gibbous_bytecode::Prototype, pc: usize) -> bool {
    match bytecode.code[pc].opcode() {
        OpCode::VarargPrep | OpCode::TForLoop => false,
        OpCode::Jmp => pc == 0 || !bytecode.code[pc - 1].opcode().is_test(),
        _ => true,
    }
}
