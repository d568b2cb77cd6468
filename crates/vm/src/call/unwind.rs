//! Errors. An error leaves every frame in place until it reaches its catcher, which runs the message handler on top
//! of them, closes their variables, and only then drops them.

use super::builtin::{HIDDEN, Intrinsic};
use super::driver::{Entry, MOST_NESTING};
use super::{Reentry, Step};
use crate::cache::Site;
use crate::error::{Result, Throw};
use crate::frame::{Frame, Link, LinkKind};
use crate::semantics::Event;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

/// The state of a native frame, to which it can go back after an error.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    /// The position of its first value.
    pub base: usize,
    nesting: u32,
}

impl Vm {
    /// Finds the error's catcher within the run, and gives the step that follows. Fails if the error leaves the run.
    #[cold]
    pub(super) fn unwind(&mut self, entry: Entry, mut throw: Throw) -> Result<Result<Step>> {
        if self.debugging.errors != Default::default() {
            throw = self.report_error(throw);
        }
        self.report_ending_by(throw);
        let mut thread = self.current;
        if thread.barriers == 0 {
            thread.hooks.interrupt_calls();
        }
        let floor = entry.position.filter(|_| thread == entry.thread).unwrap_or(0);
        let mut counted = 0;
        for frame in self.all_frames(thread).take_while(|frame| thread.position(frame.origin) > floor) {
            counted += u32::from(frame.link.is_counted());
            if frame.link.kind() == LinkKind::Guarded && throw != Throw::Abort {
                let base = thread.position(frame.link.caller(frame.origin)) + 1;
                let checkpoint = Checkpoint { base, nesting: self.nesting - counted };
                return Ok(self.reenter(Reentry::Failed { callee: thread.position(frame.origin), checkpoint, throw }));
            }
            if frame.link.catches() && throw != Throw::Abort {
                let Some(catcher) = self.caller_of(&frame) else { break };
                // A catcher that cannot be materialized for want of memory passes the error on.
                if catcher.activation.is_none() || self.materialize_down_to(thread, catcher.slot).is_ok() {
                    return Ok(self.catch(catcher, self.nesting - counted, throw));
                }
            }
        }
        if thread == entry.thread { Err(throw) } else { Ok(self.fail_coroutine(throw)) }
    }

    /// Hands the error to `catcher`, a frame of `pcall` or `xpcall`.
    fn catch(&mut self, catcher: Frame, nesting: u32, mut throw: Throw) -> Result<Step> {
        let mut thread = self.current;
        if catcher.link.kind() == LinkKind::Interpreted {
            catcher.link.site().flags |= Site::CAUGHT;
        }
        let checkpoint = Checkpoint { base: thread.position(catcher.slot) + 1, nesting };
        let handler = (catcher.slot + 1).get();
        if handler.tag.is_function() {
            throw = self.run_message_handler(handler, throw);
            if throw == Throw::Abort {
                return Err(throw);
            }
        } else if catcher.activation.is_none() {
            // Nothing has changed since the catcher was found, which saves finding it again.
            (thread.base, thread.spill) = (catcher.slot + 1, catcher.spill);
        }
        self.drop_frames(checkpoint, checkpoint.base + 1);
        let error = self.take_error(throw);
        thread.top = thread.base + 1;
        self.recover(error)
    }

    /// Goes on after a `__close` method that was called with the error in `saved`.
    pub(super) fn continue_recovery(&mut self, saved: SlotPtr) -> Result<Step> {
        self.recover(saved.get())
    }

    /// Calls the next `__close` method above the catcher's frame, which is on top, or returns from it with `error`.
    fn recover(&mut self, error: Value) -> Result<Step> {
        let mut thread = self.current;
        if let Some(variable) = self.next_to_close(thread.base) {
            let (object, function) = (variable.get(), variable + 2);
            thread.top = variable + 1;
            [error, self.metamethod(object, Event::Close), object, error]
                .into_iter()
                .for_each(|value| thread.push(value));
            self.nesting += 1;
            return Ok(self.step_to_call(function, Link::new(LinkKind::Recovering, function - thread.base + 1)));
        }
        thread.top = thread.base;
        thread.push(Value::boolean(false));
        thread.push(error);
        self.end_overflow(thread);
        self.finish_native(2)
    }

    /// Replaces the error in flight by what `handler` makes of it. An error in the handler goes to the handler too.
    ///
    /// On LuaJIT it does not, and no handler of that thread runs, until the handler has returned or caught an error.
    pub fn run_message_handler(&mut self, handler: Value, mut throw: Throw) -> Throw {
        let nesting = self.nesting;
        let mut level = nesting + u32::from(nesting + 1 == MOST_NESTING);
        let thread = self.current;
        self.hide_failed_c_operator();
        let (was_handling, earlier) = (std::mem::replace(&mut self.is_handling_error, true), self.in_unguarded_handler);
        while throw == Throw::Error {
            if self.in_unguarded_handler == Some(thread) {
                throw = self.error_in_handler();
                break;
            }
            self.in_unguarded_handler = (!self.options.dialect.runtime.retries_message_handler).then_some(thread);
            let error = self.take_error_as_raised(throw);
            self.nesting = level;
            match self.enter_aside(&HIDDEN).and_then(|_| self.call_values(&[handler, error])) {
                Ok(value) => {
                    self.roots.error_value = value;
                    break;
                }
                Err(new) => throw = new,
            }
            level += 1;
        }
        (self.nesting, self.is_handling_error) = (nesting, was_handling);
        self.in_unguarded_handler = earlier.filter(|&other| other != thread);
        throw
    }

    /// On LuaJIT, an operator that fails on C data leaves no frame, and so the error is the instruction's own.
    fn hide_failed_c_operator(&mut self) {
        let mut slot = self.current.base - 1;
        let intrinsic = slot.function().as_builtin().and_then(|builtin| builtin.intrinsic);
        let is_operator = matches!(intrinsic, Some(Intrinsic::CData(_))) && slot.link().kind() == LinkKind::Metamethod;
        if is_operator && self.options.dialect.reporting.hides_failed_c_operators {
            slot.payload = Value::builtin(&HIDDEN).payload;
        }
    }

    /// Notes the state of the native frame on top.
    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        let thread = self.current;
        Checkpoint { base: thread.position(thread.base), nesting: self.nesting }
    }

    /// Makes the checkpoint's frame the top one, and closes the upvalues from `level` up.
    pub fn drop_frames(&mut self, checkpoint: Checkpoint, level: usize) {
        let mut thread = self.current;
        self.in_unguarded_handler.take_if(|handling| *handling == thread);
        thread.hooks.drop_frames(checkpoint.base);
        self.close_upvalues(thread, thread.stack + level);
        let base = thread.stack + checkpoint.base;
        if thread.base != base
            && thread.has_optimized_frames()
            && let Some(frame) = self.all_frames(thread).find(|frame| frame.slot < base)
        {
            thread.spill = frame.spill;
        }
        thread.base = base;
        self.nesting = checkpoint.nesting;
    }

    /// Goes back to a native frame after `outcome`, closing the variables from `level` up, and leaves the thread's top
    /// there. Returns the outcome as the `__close` methods left it.
    ///
    /// A coroutine that is closing itself goes on doing so even if one of them fails, so no catcher on the way may see that
    /// error. It waits in the roots for the next variable, or for the thread's resumer.
    pub fn restore(&mut self, checkpoint: Checkpoint, level: usize, outcome: Result<()>) -> Result<()> {
        if outcome != Err(Throw::Abort) || !self.is_closing_itself() || self.foreign.exception.is_some() {
            return self.close_above(checkpoint, level, outcome);
        }
        let so_far = self.take_closing_failure().unwrap_or(Throw::Abort);
        if let Err(throw) = self.close_above(checkpoint, level, Err(so_far))
            && throw != Throw::Abort
        {
            self.roots.closing_failure = Some((throw, self.roots.error_value));
        }
        Err(Throw::Abort)
    }

    fn take_closing_failure(&mut self) -> Option<Throw> {
        let (throw, value) = self.roots.closing_failure.take()?;
        self.roots.error_value = value;
        Some(throw)
    }

    fn close_above(&mut self, checkpoint: Checkpoint, level: usize, mut outcome: Result<()>) -> Result<()> {
        let mut thread = self.current;
        // An exception waits here while variables are closed, and goes on whatever their methods do.
        let exception = self.foreign.exception.take().zip(outcome.err());
        loop {
            self.drop_frames(checkpoint, level);
            let Some(variable) = self.next_to_close(thread.stack + level) else { break };
            let is_abort = outcome == Err(Throw::Abort) && exception.is_none();
            if is_abort && !thread.is_closing_itself {
                continue;
            }
            let error = outcome.err().filter(|_| !is_abort).map(|throw| self.take_error(throw));
            let (call, count) = self.call_to_close(variable.get(), error);
            thread.top = variable + 1;
            thread.push(error.unwrap_or(Value::NIL));
            match self.call_values(&call[..count]) {
                Ok(_) => self.roots.error_value = thread.pop(),
                Err(throw) => outcome = Err(throw),
            }
        }
        thread.top = thread.stack + level;
        self.end_overflow(thread);
        let Some((exception, throw)) = exception else { return outcome };
        self.foreign.exception = Some(exception);
        Err(throw)
    }

    /// The position of the lowest frame above the checkpoint's, or of the thread's top if there is none.
    pub fn level_above(&self, checkpoint: Checkpoint) -> usize {
        let thread = self.current;
        let origins = self.all_frames(thread).map(|frame| thread.position(frame.origin));
        origins.take_while(|&origin| origin >= checkpoint.base).last().unwrap_or(thread.position(thread.top))
    }

    /// Goes back to a native frame whose C code has left its calls by `longjmp`, or has caught their error as an
    /// exception. The values of the top frame, which that code has been using as its own, come down with it.
    pub fn abandon_frames(&mut self, checkpoint: Checkpoint) {
        let mut thread = self.current;
        let level = self.level_above(checkpoint);
        let (values, has_left) = (thread.base, thread.position(thread.base) > checkpoint.base);
        let count = if has_left && thread.top > values { thread.top - values } else { 0 };
        self.drop_frames(checkpoint, level);
        while self.next_to_close(thread.stack + level).is_some() {}
        values.copy_down(thread.stack + level, count);
        thread.top = thread.stack + level + count;
    }

    /// Runs `action` from a native frame. After an error, runs the message handler at position `handler` if there is
    /// one, and cuts the stack back to position `level`; [`Vm::take_error`] then gives the error's value.
    #[inline]
    pub fn protect<T>(
        &mut self,
        level: usize,
        handler: Option<usize>,
        action: impl FnOnce(&mut Vm) -> Result<T>,
    ) -> Result<T> {
        let checkpoint = self.checkpoint();
        self.foreign.protections += 1;
        let outcome = action(self).map_err(|mut throw| {
            if let Some(handler) = handler {
                throw = self.run_message_handler((self.current.stack + handler).get(), throw);
            }
            self.restore(checkpoint, level, Err(throw)).err().unwrap_or(throw)
        });
        self.foreign.protections -= 1;
        outcome
    }

    /// Whether it is certain that nothing would catch an error in the running thread.
    pub fn is_unprotected(&self) -> bool {
        let catches = |frame: Frame| frame.link.catches() || frame.link.kind() == LinkKind::Guarded;
        self.foreign.protections == 0 && self.roots.waiting.is_empty() && !self.all_frames(self.current).any(catches)
    }

    /// Drops all of the running thread's frames, closing its variables. If a hook's error has stopped the thread,
    /// hooks stay off until that is done.
    pub(super) fn reset_thread(&mut self, outcome: Result<()>) -> Result<()> {
        let mut thread = self.current;
        let failed_hook = std::mem::take(&mut thread.hooks.failed_at);
        let outcome = self.restore(Checkpoint { base: 1, nesting: self.nesting }, 1, outcome);
        thread.hooks.failed_at = failed_hook;
        thread.hooks.drop_frames(1);
        if std::mem::take(&mut thread.is_closing_itself) && outcome == Err(Throw::Abort) {
            self.take_closing_failure().map_or(Ok(()), Err)
        } else {
            outcome
        }
    }
}
