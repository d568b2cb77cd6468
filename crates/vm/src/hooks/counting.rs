//! Count hooks in optimized code.
//!
//! *Counting* code lowers its thread's count of remaining instructions just as the interpreter would, and leaves to the
//! interpreter a few instructions before that runs out (`build/core/counting.rs` in the JIT). So it is always the
//! interpreter that calls the hook, and it does so at the same instruction in every mode.
//!
//! Optimized functions call each other without looking at the thread. So either all of a state's code counts, or none
//! does, and to change over is to drop it all. A state starts to count when a thread with a count hook has lost about as
//! much time in the interpreter as compiling everything again takes. A thread without a hook then runs the same code, with
//! a count that is filled up when it runs out. When that has happened often enough, and no thread with a hook has entered
//! any code meanwhile, the state stops counting.

use super::Hooks;
use crate::cache::SiteKind;
use crate::heap::Gc;
use crate::object::Thread;
use crate::options::JitMode;
use crate::state::Vm;

/// Counting code checks the count only so often. It runs while more instructions than this remain.
pub const LONGEST_STRETCH: u32 = 32;
/// With a smaller count, leaving the code and entering it again for each event costs more than it saves.
const SMALLEST_COUNT: u32 = 100;
/// The count of a thread that has no count hook.
pub(super) const IDLE_COUNT: u32 = 1 << 26;
/// How many bytes of code can be compiled in the time that it takes to interpret a round of a loop under a hook, and in
/// the time that counting code loses in an [`IDLE_COUNT`] of instructions.
const CODE_BYTES_PER_ROUND: usize = 64;
const CODE_BYTES_PER_IDLE_COUNT: usize = 32 << 10;

#[derive(Default)]
pub struct Counting {
    /// The events that a thread's hook may want while it runs optimized code: [`Hooks::COUNT`], or none.
    served: u8,
    /// How many bytes of code could have been compiled in the time that has been lost by not changing over.
    loss: usize,
    /// How many have been installed since the last change.
    pub(crate) code_bytes: usize,
}

impl Vm {
    /// Whether new code has to count.
    pub fn counts_instructions(&self) -> bool {
        self.optimized.counting.served != 0
    }

    /// Whether `thread` has a hook that keeps it in the interpreter.
    #[inline(always)]
    pub(crate) fn must_interpret(&self, thread: Gc<Thread>) -> bool {
        thread.hooks.mask() & !self.optimized.counting.served != 0
    }

    /// Whether the running thread, which has a hook, would get anywhere in optimized code.
    #[inline(always)]
    pub(crate) fn can_count_in_code(&self) -> bool {
        !self.must_interpret(self.current) && self.current.hooks.remaining > LONGEST_STRETCH
    }

    /// Tells whether the running thread's hook, if it has one, lets it use optimized code. If it does not, the caller has
    /// spent about so many `rounds` of a loop in the interpreter.
    pub(crate) fn admit_hook(&mut self, rounds: usize) -> bool {
        let (hooks, is_eager) = (&self.current.hooks, self.options.jit == JitMode::Eager);
        if hooks.mask() == 0 {
            return true;
        }
        let smallest = if is_eager { LONGEST_STRETCH + 1 } else { SMALLEST_COUNT };
        if hooks.mask() != Hooks::COUNT || (1..smallest).contains(&hooks.count) || !self.has_optimizer() {
            return false;
        }
        if self.counts_instructions() {
            self.optimized.counting.loss = 0;
        } else {
            self.lose_by_not_changing(if is_eager { usize::MAX } else { rounds * CODE_BYTES_PER_ROUND });
        }
        self.counts_instructions()
    }

    fn lose_by_not_changing(&mut self, code_bytes: usize) {
        let counting = &mut self.optimized.counting;
        counting.loss = counting.loss.saturating_add(code_bytes);
        if counting.loss > counting.code_bytes {
            *counting = Counting { served: counting.served ^ Hooks::COUNT, loss: 0, code_bytes: 0 };
            self.invalidate_without_blame(|_| true);
        }
    }

    /// Counting code has left the top frame's next instruction to the interpreter.
    pub(crate) fn take_over_counting(&mut self) {
        let mut thread = self.current;
        if thread.hooks.mask() & Hooks::COUNT == 0 && thread.hooks.remaining <= LONGEST_STRETCH {
            thread.hooks.remaining = IDLE_COUNT;
            if self.counts_instructions() {
                self.lose_by_not_changing(CODE_BYTES_PER_IDLE_COUNT);
            }
        }
    }

    /// Counting code has found that the call which the top frame's last instruction made was interrupted.
    pub(crate) fn take_over_interrupted(&mut self) {
        let mut thread = self.current;
        thread.hooks.traces_jump = thread.site.kind == SiteKind::Jump && thread.was_interrupted();
    }
}

impl Hooks {
    /// A signal handler may have set the hook while optimized code had the count in a register, and wrote it back later.
    pub(crate) fn correct_count(&mut self) {
        if self.mask() & Hooks::COUNT != 0 && self.count != 0 {
            self.remaining = self.remaining.clamp(1, self.count);
        }
    }

    /// Whether the hook wants count events, but no instruction of this thread counts toward them.
    fn is_count_paused(&self) -> bool {
        self.events() & !self.mask() & Hooks::COUNT != 0
    }

    /// The instructions before the next count event.
    pub(super) fn count_left(&self) -> u32 {
        if self.is_count_paused() { self.paused_count } else { self.remaining }
    }

    /// Call it once the mask and the events are set.
    pub(super) fn set_count_left(&mut self, count: u32) {
        (self.paused_count, self.remaining) = (count, if self.is_count_paused() { IDLE_COUNT } else { count });
    }
}
