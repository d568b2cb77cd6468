//! Suspending a thread that the host has resumed, together with the coroutines that it is resuming in turn.
//!
//! Each parked thread but the last waits in the frame of `coroutine.resume` or of a wrapped coroutine, which names the
//! next. To scripts they all look "normal", so none can be resumed or closed.

use super::Resumed;
use super::builtin::Builtin;
use super::control::{RESUME, WRAPPED};
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::object::{Status, Thread};
use crate::state::Vm;
use crate::value::Value;

/// To the host this is a yield of nothing, after which it calls [`Vm::keep_parked`]. It returns nothing.
pub static PARK: Builtin = Builtin::new("await", |call| Err(call.vm().park()));

/// The coroutine that a parked thread is resuming.
fn resumed_by(thread: Gc<Thread>) -> Option<Gc<Thread>> {
    let function = thread.top_function();
    match function.as_native_closure() {
        Some(closure) if closure.function.is_identical(Value::builtin(&WRAPPED)) => {
            closure.upvalue(0)?.get().as_thread()
        }
        _ if function.is_identical(Value::builtin(&RESUME)) => thread.base.get().as_thread(),
        _ => None,
    }
}

impl Vm {
    /// The thread that [`PARK`] would suspend, if no native frame stands in the way.
    pub fn thread_to_park(&self) -> Option<Gc<Thread>> {
        let running = self.roots.waiting.iter().copied().chain([self.current]).rev();
        running.take_while(|thread| thread.barriers == 0).find(|&thread| thread.is_entry)
    }

    fn park(&mut self) -> Throw {
        if self.thread_to_park().is_none() {
            return self.runtime_error("attempt to yield across a C-call boundary");
        }
        let throw = self.start_yield(0);
        while !self.current.is_entry {
            let inner = self.stop_resuming(Status::Yielded);
            self.keep_parked(inner);
        }
        self.current.yielded = 0;
        throw
    }

    /// Tells whether a thread that has just yielded was parked, and if so keeps scripts from resuming it.
    pub fn keep_parked(&mut self, mut thread: Gc<Thread>) -> bool {
        let is_parked = resumed_by(thread).is_some() || thread.top_function().is_identical(Value::builtin(&PARK));
        if is_parked {
            thread.status = Status::Normal;
        }
        is_parked
    }

    /// Like [`Vm::resume`], for a thread that the host has parked.
    pub fn resume_parked(&mut self, thread: Gc<Thread>) -> Result<Resumed> {
        let mut innermost = thread;
        while let Some(inner) = resumed_by(innermost) {
            self.enter_thread(innermost);
            innermost = inner;
        }
        innermost.status = Status::Yielded;
        let first = self.start_resuming(innermost, 0);
        self.run_resumed(thread, first)
    }
}
