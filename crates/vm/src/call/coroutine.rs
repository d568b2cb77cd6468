//! Switching between threads.
//!
//! Resuming from Lua starts no new run of the driver: it changes which thread is running. The frame of `coroutine.resume`,
//! or of a function made by `coroutine.wrap`, waits on top of the resumer's stack. When the coroutine yields, returns or
//! fails, its values are copied there and that frame returns them. Native code waits on the native stack instead, so
//! [`Vm::resume`] does start a run, and leaves the values on the coroutine's stack.
//!
//! One field, `saved_nesting`, has two uses. While a coroutine runs, it holds its resumer's count of nested calls. While
//! it is suspended, it holds its own, which count again when it is resumed.

use super::control::WRAPPED;
use super::driver::Entry;
use super::{Resumption, Step};
use crate::api::Call;
use crate::error::{Result, Throw};
use crate::frame::{Link, LinkKind};
use crate::heap::Gc;
use crate::object::{Status, Thread};
use crate::state::Vm;
use crate::value::Value;
use gibbous_bytecode::dialect::Wording;

const NOT_SUSPENDED: &str = "cannot resume non-suspended coroutine";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoroutineStatus {
    Running,
    Suspended,
    Normal,
    Dead,
}

impl CoroutineStatus {
    /// As `coroutine.status` gives it.
    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            CoroutineStatus::Running => "running",
            CoroutineStatus::Suspended => "suspended",
            CoroutineStatus::Normal => "normal",
            CoroutineStatus::Dead => "dead",
        }
    }
}

/// How a thread resumed by native code stopped. The values are on top of its stack.
pub enum Resumed {
    Yielded(usize),
    Returned(usize),
}

impl Vm {
    pub fn coroutine_status(&self, thread: Gc<Thread>) -> CoroutineStatus {
        match thread.status {
            _ if thread == self.current => CoroutineStatus::Running,
            Status::Yielded => CoroutineStatus::Suspended,
            Status::Normal if thread.has_frames() => CoroutineStatus::Normal,
            Status::Normal if thread.top > thread.base => CoroutineStatus::Suspended,
            _ => CoroutineStatus::Dead,
        }
    }

    /// Why `thread`, with `arguments` values pushed for it, cannot be resumed.
    #[inline(always)]
    pub fn refusal_to_resume(&self, thread: Gc<Thread>, arguments: usize) -> Option<&'static str> {
        let more = u32::from(thread.saved_nesting) + 2;
        match thread.status {
            Status::Normal if thread.has_frames() => Some(NOT_SUSPENDED),
            Status::Normal if thread.top - thread.base == arguments => Some("cannot resume dead coroutine"),
            Status::Failed(_) => Some("cannot resume dead coroutine"),
            _ if !self.has_room_to_nest(more) => Some("C stack overflow"),
            _ => None,
        }
    }

    /// Makes `thread` run, with the `count` values on top of its stack.
    #[inline(always)]
    pub(super) fn start_resuming(&mut self, mut thread: Gc<Thread>, count: usize) -> Result<Step> {
        self.enter_thread(thread);
        if std::mem::replace(&mut thread.status, Status::Normal) == Status::Yielded {
            return match thread.resumption {
                Resumption::Return => self.finish_native(count),
                _ => self.resume_specially(count),
            };
        }
        let function = thread.top - count - 1;
        Ok(self.step_to_call(function, Link::new(LinkKind::Start, function - thread.stack)))
    }

    #[inline(always)]
    pub(super) fn enter_thread(&mut self, mut thread: Gc<Thread>) {
        let own_nesting = std::mem::replace(&mut thread.saved_nesting, self.nesting as u16);
        self.nesting += u32::from(own_nesting) + 1;
        thread.resumer = self.current;
        self.roots.waiting.push(self.current);
        self.switch_to(thread);
    }

    /// Makes the resumer run again. Returns the thread that was running.
    #[inline(always)]
    pub(super) fn stop_resuming(&mut self, status: Status) -> Gc<Thread> {
        let mut thread = self.current;
        let outer = u32::from(thread.saved_nesting);
        thread.saved_nesting = if status == Status::Yielded { (self.nesting - outer - 1) as u16 } else { 0 };
        (thread.status, self.nesting) = (status, outer);
        self.go_back_to(thread.resumer);
        thread
    }

    /// Resumes a thread from native code, which has checked [`Vm::refusal_to_resume`].
    pub fn resume(&mut self, thread: Gc<Thread>, arguments: usize) -> Result<Resumed> {
        let first = self.start_resuming(thread, arguments);
        self.run_resumed(thread, first)
    }

    #[inline(always)]
    pub(super) fn run_resumed(&mut self, thread: Gc<Thread>, first: Result<Step>) -> Result<Resumed> {
        let (status, result) =
            match self.run(Entry { thread, position: None }, first).or_else(|throw| self.settle_failure(throw)) {
                Ok(count) => (Status::Normal, Ok(Resumed::Returned(count))),
                Err(Throw::Yield) => (Status::Yielded, Ok(Resumed::Yielded(thread.yielded as usize))),
                Err(throw) => (Status::Failed(throw), Err(self.keep_error(throw))),
            };
        self.stop_resuming(status);
        result
    }

    /// Suspends the running thread, whose top frame is native, with the `count` values on top of its stack.
    #[inline(always)]
    pub fn start_yield(&mut self, count: usize) -> Throw {
        let mut thread = self.current;
        if thread.barriers > 0 {
            return self.refuse_yield();
        }
        thread.yielded = count as u32;
        thread.hooks.interrupt_calls();
        Throw::Yield
    }

    #[cold]
    fn refuse_yield(&mut self) -> Throw {
        match self.wording() {
            Wording::LuaJit => Call::new(self).error("attempt to yield across C-call boundary"),
            _ if self.current == self.roots.main => self.runtime_error("attempt to yield from outside a coroutine"),
            _ => self.runtime_error("attempt to yield across a C-call boundary"),
        }
    }

    #[inline(always)]
    pub(crate) fn yield_to_resumer(&mut self) -> Result<Step> {
        let thread = self.stop_resuming(Status::Yielded);
        self.receive_from(thread, thread.yielded as usize)
    }

    pub(super) fn finish_coroutine(&mut self, count: usize) -> Result<Step> {
        let thread = self.stop_resuming(Status::Normal);
        self.receive_from(thread, count)
    }

    /// Whether the top frame is that of a function made by `coroutine.wrap`, not that of `coroutine.resume`.
    #[inline(always)]
    fn is_wrapped(&self) -> bool {
        let function = self.current.top_function().as_native_closure();
        function.is_some_and(|closure| closure.function.is_identical(Value::builtin(&WRAPPED)))
    }

    /// Returns from the resuming frame with the top `count` values of `source`.
    #[inline(always)]
    fn receive_from(&mut self, mut source: Gc<Thread>, count: usize) -> Result<Step> {
        let mut thread = self.current;
        source.top = source.top - count;
        if !self.try_ensure_stack(thread, count + 1)? {
            return self.refuse_resume("too many results to resume");
        }
        thread.push(Value::boolean(true));
        source.top.copy_down(thread.top, count);
        thread.top = thread.top + count;
        self.finish_native(count + usize::from(!self.is_wrapped()))
    }

    /// Leaves a copy of the error on the failed thread's stack, for when it is closed.
    fn keep_error(&mut self, throw: Throw) -> Throw {
        let mut thread = self.current;
        self.roots.error_value = self.take_error(throw);
        thread.top = thread.frame_end();
        if thread.top >= thread.stack + thread.stack_size as usize {
            thread.top = thread.top - 1;
        }
        thread.push(self.roots.error_value);
        throw
    }

    /// Ends the running coroutine from within. No `pcall` stops that, and its resumer gets no results.
    pub(crate) fn start_closing_itself(&mut self) -> Throw {
        self.current.is_closing_itself = true;
        self.roots.error_value = Value::NIL;
        Throw::Abort
    }

    pub fn is_closing_itself(&self) -> bool {
        self.current.is_closing_itself
    }

    /// What becomes of the running coroutine now that `throw` has left its body. If it is closing itself, this is where
    /// its variables are closed, and then it has returned no values unless that fails.
    #[inline]
    fn settle_failure(&mut self, throw: Throw) -> Result<usize> {
        if throw == Throw::Abort && self.is_closing_itself() {
            self.reset_thread(Err(throw)).map(|()| 0)
        } else {
            Err(throw)
        }
    }

    pub(super) fn fail_coroutine(&mut self, throw: Throw) -> Result<Step> {
        let Err(mut throw) = self.settle_failure(throw) else { return self.finish_coroutine(0) };
        self.keep_error(throw);
        let thread = self.stop_resuming(Status::Failed(throw));
        if self.is_wrapped() && self.options.dialect.syntax.has_closing_value {
            throw = self.close_thread(thread).err().unwrap_or(throw);
        }
        self.report_failed_resume(throw)
    }

    #[cold]
    pub(super) fn refuse_resume(&mut self, message: &str) -> Result<Step> {
        let message = match (message, self.wording()) {
            (NOT_SUSPENDED, Wording::LuaJit) => "cannot resume running coroutine",
            _ => message,
        };
        let throw = self.raise_message(message.as_bytes());
        self.report_failed_resume(throw)
    }

    fn report_failed_resume(&mut self, throw: Throw) -> Result<Step> {
        if throw == Throw::Abort {
            return Err(throw);
        }
        let (mut thread, error) = (self.current, self.take_error(throw));
        if !self.is_wrapped() {
            thread.top = thread.base;
            thread.push(Value::boolean(false));
            thread.push(error);
            return self.finish_native(2);
        }
        Err(match error.as_string().filter(|_| throw != Throw::Memory) {
            Some(message) => Call::new(self).error(message.bytes()),
            None => self.raise(error),
        })
    }

    /// Empties a thread that is not running, closing its variables. Fails with the error that had stopped it, or with
    /// that of a `__close` method.
    pub fn close_thread(&mut self, mut thread: Gc<Thread>) -> Result<()> {
        let outcome = match std::mem::replace(&mut thread.status, Status::Normal) {
            Status::Failed(throw) => {
                self.roots.error_value = thread.pop();
                // An abort that is over must not stop the script that closes the thread.
                let is_over = throw == Throw::Abort && self.foreign.exception.is_none() && self.check_abort().is_ok();
                Err(if is_over { Throw::Error } else { throw })
            }
            _ => Ok(()),
        };
        (thread.saved_nesting, thread.resumption) = (0, Resumption::Return);
        self.on_thread(thread, |vm| vm.reset_thread(outcome))
    }
}
