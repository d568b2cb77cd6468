//! Which instructions line and count hooks see. They see those that PUC Lua dispatches, and that depends on whether a
//! call was interrupted. Every operation that `shows_instruction` or `is_traced` may hide is one that `passes_quietly`
//! declines.

use gibbous_bytecode::operation::{Operand, Operation, Pc};

use super::Hooks;
use crate::cache::{Site, SiteKind, SitePtr};
use crate::heap::Gc;
use crate::object::{Prototype, Thread};
use crate::value::Tag;

/// A run of some function's instructions that are all on one line. Moving forward within it is no event.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    first_site: SitePtr,
    start: usize,
    end: usize,
}

impl Line {
    pub const UNKNOWN: Line = Line { first_site: SitePtr::NULL, start: 0, end: 0 };

    #[inline]
    pub(super) fn starting_at(prototype: &Prototype, pc: usize) -> Line {
        Line { first_site: prototype.first_site(), start: pc, end: prototype.bytecode.end_of_line(pc) }
    }
}

/// By the kind of its site, whether hooks always see the instruction, and it needs no more than counting.
static IS_ORDINARY: [bool; 256] = {
    use SiteKind::*;
    let special = [
        Nothing,
        Probe,
        PrepareVarargs,
        PrepareVarargParameter,
        CallIterator,
        CallIteratorInPlace,
        StepGenericLoop,
        StepGenericLoopInPlace,
        Jump,
        TailCall,
        Return,
        Fallback,
        FallbackConstant,
        Trap,
        Undecoded,
    ];
    let (mut table, mut index) = ([true; 256], 0);
    while index < special.len() {
        table[special[index] as usize] = false;
        index += 1;
    }
    table
};

impl Hooks {
    /// Counts the instruction at `site` if it is ordinary and brings no event. Returns whether it was.
    #[inline(always)]
    pub(crate) fn passes_quietly(&mut self, site: SitePtr, line: &Line) -> bool {
        let mask = self.mask();
        if !(1..Hooks::TRACED).contains(&mask) || !IS_ORDINARY[site.kind as usize] || self.resumes_instruction {
            return false;
        }
        let counts = mask & Hooks::COUNT != 0;
        if counts && self.remaining <= 1 {
            return false;
        }
        if mask & Hooks::LINE != 0 {
            // In another function than the line's, this is out of range.
            let pc = site.as_ptr().addr().wrapping_sub(line.first_site.as_ptr().addr()) / size_of::<Site>();
            if pc >= line.end || !(line.start..pc).contains(&(self.last_pc as usize)) {
                return false;
            }
            self.last_pc = pc as u32;
        }
        self.remaining -= u32::from(counts);
        true
    }

    /// Whether the thread has a hook that takes no interest in calls and returns.
    #[inline(always)]
    pub(crate) fn ignores_calls(&self) -> bool {
        self.mask() != 0 && self.mask() & (Hooks::CALL | Hooks::RETURN | Hooks::TRACED) == 0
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
        let previous = prototype.pc_of(self.site).checked_sub(1).map(|pc| prototype.bytecode.operation(Pc(pc)));
        matches!(previous, Some(Operation::TailCall { .. })) && !self.was_interrupted()
    }

    /// Whether hooks see the top frame's next instruction, which is at `pc`.
    #[inline]
    pub(super) fn shows_instruction(mut self, bytecode: &gibbous_bytecode::Prototype, pc: usize) -> bool {
        let is_integer = |register| self.base.at_byte(register).tag == Tag::Integer;
        match bytecode.operation(Pc(pc)) {
            // Two integers get here only by a division by zero, which is the error of the instruction before.
            Operation::Fallback { left: Operand::Register(_), right: Operand::Register(_), .. } => {
                !(is_integer(self.site.a) && is_integer(self.site.b))
            }
            Operation::Fallback { .. } => !(is_integer(self.site.a) && self.site.constant().tag == Tag::Integer),
            Operation::Return { count: None, .. } => !self.is_ending_tail_call(),
            Operation::StepGenericLoop { .. } => self.was_interrupted(),
            _ => std::mem::take(&mut self.hooks.traces_jump) || is_traced(bytecode, pc),
        }
    }
}

/// PUC Lua usually runs some instructions as part of the one before, where hooks do not see them.
pub fn is_traced(bytecode: &gibbous_bytecode::Prototype, pc: usize) -> bool {
    match bytecode.operation(Pc(pc)) {
        Operation::PrepareVarargs | Operation::PrepareVarargParameter { .. } => false,
        Operation::StepGenericLoop { .. } | Operation::Nothing | Operation::Probe { .. } => false,
        Operation::Jump { .. } => {
            pc == 0
                || !matches!(
                    bytecode.operation(Pc(pc - 1)),
                    Operation::Test { .. } | Operation::Probe { is_outcome: true, .. }
                )
        }
        _ => true,
    }
}
