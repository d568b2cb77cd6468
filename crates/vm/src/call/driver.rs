//! The loop that takes steps, and the count of nested calls.

use gibbous_bytecode::Dialect;

use super::Step;
use crate::error::{Result, Throw};
use crate::frame::LinkKind;
use crate::heap::Gc;
use crate::object::Thread;
use crate::state::Vm;

/// PUC Lua's limit on nested C calls.
pub(super) const MOST_NESTING: u32 = 200;
/// More than LuaJIT's stack has room for, and little enough for a thread to keep its count in 16 bits.
const MOST_NESTING_IN_LUA: u32 = 50_000;

/// The count of nested calls at which one that starts no driver is refused.
pub fn most_nesting(dialect: Dialect) -> u32 {
    if dialect.runtime.limits_all_nesting { MOST_NESTING } else { MOST_NESTING_IN_LUA }
}

/// Where a run of the driver began: it ends when the frame called in that slot returns or fails.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub thread: Gc<Thread>,
    /// None if the run resumed the thread. Then it also ends when the thread yields.
    pub position: Option<usize>,
}

impl Vm {
    /// Takes steps until the entry's frame returns. Its results are then on top of the stack, and this is their count.
    /// After an error every frame is still there.
    #[inline(never)]
    pub(super) fn run(&mut self, entry: Entry, first: Result<Step>) -> Result<usize> {
        let mut thread = entry.thread;
        let was_entry = std::mem::replace(&mut thread.is_entry, true);
        let result = self.take_steps(entry, first);
        thread.is_entry = was_entry;
        result
    }

    #[inline(always)]
    fn take_steps(&mut self, entry: Entry, mut next: Result<Step>) -> Result<usize> {
        loop {
            next = match next {
                Ok(Step::Interpret) => self.interpret(),
                Ok(Step::Enter) => self.run_optimized(self.step.address, self.step.count, self.step.data),
                Ok(Step::Call) => self.enter(self.step.slot, self.step.link),
                Ok(Step::Return) => {
                    let (results, link, count) = (self.step.slot, self.step.link, self.step.count);
                    let mut thread = self.current;
                    let is_entry = match link.kind() {
                        LinkKind::Boundary => entry.position == Some(thread.position(results)),
                        kind => kind == LinkKind::Start && entry.position.is_none(),
                    };
                    if is_entry && thread == entry.thread {
                        (thread.base, thread.top) = (link.caller(results) + 1, results + count);
                        return Ok(count);
                    }
                    self.resume_caller(results, link, count)
                }
                Err(Throw::Transfer) => self.step.pending,
                Err(Throw::Yield) if self.current == entry.thread => return Err(Throw::Yield),
                Err(Throw::Yield) => self.yield_to_resumer(),
                Err(throw) => self.unwind(entry, throw)?,
            };
        }
    }

    /// Makes the driver take `step` once the running builtin has returned this.
    #[inline(always)]
    pub(crate) fn transfer(&mut self, step: Result<Step>) -> Result<usize> {
        self.step.pending = step;
        Err(Throw::Transfer)
    }

    /// Counts a call that PUC Lua would make on the C stack.
    #[inline(always)]
    pub(crate) fn nest(&mut self) -> Result<()> {
        if self.nesting + 1 >= MOST_NESTING {
            self.check_nesting()?;
        }
        self.nesting += 1;
        Ok(())
    }

    /// Calls just past the limit are let through: they are the ones that handle the error.
    #[cold]
    fn check_nesting(&mut self) -> Result<()> {
        if !self.options.dialect.runtime.limits_all_nesting {
            return if self.is_nested_too_deeply(1) { Err(self.runtime_error("stack overflow")) } else { Ok(()) };
        }
        match self.nesting + 1 {
            MOST_NESTING => Err(self.runtime_error("C stack overflow")),
            nesting if nesting >= MOST_NESTING / 10 * 11 => Err(self.error_in_handler()),
            _ => Ok(()),
        }
    }

    /// Whether `more` nested calls, which bring the count to [`MOST_NESTING`] or beyond, are too many.
    #[cold]
    pub(super) fn is_nested_too_deeply(&self, more: u32) -> bool {
        if self.options.dialect.runtime.limits_all_nesting {
            return true;
        }
        // A message handler has some room past either limit.
        let room = if self.is_handling_error { MOST_NESTING / 10 } else { 0 };
        let threads = self.roots.waiting.iter().chain([&self.current]);
        let native: u32 = threads.map(|thread| u32::from(thread.barriers) + u32::from(thread.is_entry)).sum();
        self.nesting + more >= MOST_NESTING_IN_LUA + room || native >= MOST_NESTING + room
    }

    #[inline(always)]
    pub(crate) fn has_room_to_nest(&self, more: u32) -> bool {
        self.nesting + more < MOST_NESTING || !self.is_nested_too_deeply(more)
    }

    /// How many of the levels that syntax may nest have been used by calls.
    pub(crate) fn nesting_for_syntax(&self) -> u32 {
        if self.options.dialect.runtime.limits_all_nesting { self.nesting } else { 0 }
    }
}
