//! Reporting an error where it is raised, with a forecast of whether Lua code will catch it.

use super::{DebugEvent, Debuggee};
use crate::call::builtin::FINALIZER;
use crate::call::control::WRAPPED;
use crate::error::Throw;
use crate::heap::Gc;
use crate::object::Thread;
use crate::state::Vm;
use crate::value::Value;

/// Which errors to report. One is caught if `pcall`, `xpcall` or `coroutine.resume` will return it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ErrorFilter {
    pub caught: bool,
    pub uncaught: bool,
}

impl Debuggee<'_> {
    pub fn set_error_filter(self, filter: ErrorFilter) {
        self.0.vm().debugging.errors = filter;
    }
}

fn is_in_wrap(thread: Gc<Thread>) -> bool {
    thread.top_function().runs(&WRAPPED)
}

impl Vm {
    /// Whether the error in flight will be caught, and how many wrapped coroutines it will end on its way.
    fn forecast(&self) -> (bool, usize) {
        let mut threads = std::iter::once(self.current).chain(self.roots.waiting.iter().rev().copied()).peekable();
        let mut wraps = 0;
        while let Some(thread) = threads.next() {
            for frame in self.all_frames(thread) {
                if frame.link.catches() {
                    return (true, wraps);
                } else if frame.function.is_identical(Value::builtin(&FINALIZER)) {
                    return (false, wraps);
                }
            }
            match threads.peek() {
                Some(&resumer) if is_in_wrap(resumer) => wraps += 1,
                Some(&resumer) => {
                    return (
                        resumer.has_frames() && resumer.top_function().without_upvalues().as_builtin().is_some(),
                        wraps,
                    );
                }
                None => {}
            }
        }
        (false, wraps)
    }

    /// Reports the error in flight, if it is new and the debugger wants it. Returns what is in flight afterwards.
    #[cold]
    pub(crate) fn report_error(&mut self, throw: Throw) -> Throw {
        let debugging = &mut self.debugging;
        if throw != Throw::Error || debugging.is_busy || std::mem::replace(&mut debugging.has_seen_error, true) {
            return throw;
        }
        if debugging.rethrows > 0 && is_in_wrap(self.current) {
            debugging.rethrows -= 1;
            return throw;
        }
        let (is_caught, rethrows) = self.forecast();
        let is_wanted = if is_caught { self.debugging.errors.caught } else { self.debugging.errors.uncaught };
        let outcome = if is_wanted { self.notify_debugger(DebugEvent::Error { is_caught }) } else { Ok(()) };
        (self.debugging.has_seen_error, self.debugging.rethrows) = (true, rethrows);
        outcome.err().unwrap_or(throw)
    }
}
