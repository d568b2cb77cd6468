//! The loop that takes steps, and the ways in which native code starts it.

use super::Step;
use super::builtin::Builtin;
use crate::cache::SitePtr;
use crate::error::{Result, Throw};
use crate::frame::{Link, LinkKind};
use crate::heap::Gc;
use crate::object::Thread;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

/// PUC Lua's limit on nested C calls.
pub const MOST_NESTING: u32 = 200;

/// Where a run of the driver began: it ends when the frame called in that slot returns or fails.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub thread: Gc<Thread>,
    /// None if the run resumed the thread. Then it also ends when the thread yields.
    pub position: Option<usize>,
}

/// What is needed to take a hidden frame off again.
#[derive(Clone, Copy)]
pub struct Aside {
    base: usize,
    top: usize,
    site: SitePtr,
}

impl Vm {
    /// Takes steps until the entry's frame returns. Its results are then on top of the stack, and this is their count.
    /// After an error every frame is still there.
    #[inline(always)]
    pub(super) fn run(&mut self, entry: Entry, first: Result<Step>) -> Result<usize> {
        let outer = std::mem::replace(&mut self.entry_thread, entry.thread);
        let result = self.take_steps(entry, first);
        self.entry_thread = outer;
        result
    }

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
                Err(Throw::Transfer) => self.pending,
                Err(Throw::Yield) if self.current == entry.thread => return Err(Throw::Yield),
                Err(Throw::Yield) => self.yield_to_resumer(),
                Err(throw) => self.unwind(entry, throw)?,
            };
        }
    }

    /// Makes the driver take `step` once the running builtin has returned this.
    #[inline(always)]
    pub(crate) fn transfer(&mut self, step: Result<Step>) -> Result<usize> {
        self.pending = step;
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
        match self.nesting + 1 {
            MOST_NESTING => Err(self.runtime_error("C stack overflow")),
            nesting if nesting >= MOST_NESTING / 10 * 11 => Err(self.error_in_handler()),
            _ => Ok(()),
        }
    }

    /// From a native frame, calls the value in `function` with the values above it. They are replaced by `wanted`
    /// results, or by all. The callee cannot yield. After an error its frames stay, for the catcher to remove.
    #[inline]
    pub fn call(&mut self, function: SlotPtr, wanted: Option<usize>) -> Result<()> {
        let mut thread = self.current;
        thread.barriers += 1;
        let result = self.call_yieldable(function, wanted);
        thread.barriers -= 1;
        result
    }

    /// Like [`Vm::call`], but a yield passes through, as `Throw::Yield`.
    #[inline]
    pub fn call_yieldable(&mut self, function: SlotPtr, wanted: Option<usize>) -> Result<()> {
        let mut thread = self.current;
        let position = thread.position(function);
        self.nest()?;
        let link = Link::new(LinkKind::Boundary, function - thread.base + 1);
        // Most callees are Lua functions that run to their end in one step, for which the driver need not start.
        let first = match function.get().as_closure() {
            Some(closure) => {
                thread.base = function + 1;
                self.enter_closure(closure, link)
            }
            None => self.enter(function, link),
        };
        let next = match first {
            Ok(Step::Enter) => self.run_optimized(self.step.address, self.step.count, self.step.data),
            Ok(Step::Interpret) => self.interpret(),
            step => step,
        };
        let result = match next {
            Ok(Step::Return) if self.step.link.kind() == LinkKind::Boundary => {
                let (results, count) = (self.step.slot, self.step.count);
                debug_assert!(self.current == thread && thread.position(results) == position);
                (thread.base, thread.top) = (results - link.data() + 1, results + count);
                Ok(count)
            }
            step => self.run(Entry { thread, position: Some(position) }, step),
        };
        self.nesting -= 1;
        let count = result?;
        if let Some(wanted) = wanted.filter(|&wanted| wanted != count) {
            self.ensure_stack(wanted.saturating_sub(count))?;
            let end = thread.stack + position + wanted;
            thread.top.until(end).for_each(SlotPtr::set_nil);
            thread.top = end;
        }
        Ok(())
    }

    /// From a native frame, calls the first value with the others, and returns its first result.
    pub fn call_values(&mut self, values: &[Value]) -> Result<Value> {
        self.ensure_stack(values.len())?;
        let mut thread = self.current;
        let function = thread.top;
        values.iter().for_each(|&value| thread.push(value));
        self.call(function, Some(1))?;
        Ok(thread.pop())
    }

    /// Puts a hidden native frame on top of the running one, whatever that is, so that the VM can call Lua code.
    pub fn enter_aside(&mut self, function: &'static Builtin) -> Result<Aside> {
        let mut thread = self.current;
        let aside = Aside { base: thread.position(thread.base), top: thread.position(thread.top), site: thread.site };
        thread.top = thread.frame_end();
        self.ensure_stack(2).inspect_err(|_| thread.top = thread.stack + aside.top)?;
        let slot = thread.top + 1;
        thread.top.set_continuation(thread.site, 0);
        slot.start_frame(Value::builtin(function), Link::new(LinkKind::Aside, slot - thread.base + 1));
        (thread.base, thread.top) = (slot + 1, slot + 1);
        Ok(aside)
    }

    pub fn leave_aside(&mut self, aside: Aside) {
        let mut thread = self.current;
        (thread.base, thread.top, thread.site) = (thread.stack + aside.base, thread.stack + aside.top, aside.site);
    }
}
