//! Running a thread for native code, which may use any thread at any time.
//!
//! Calls on different threads need not nest. A host with fibers can call `a`, leave it blocked in a C function, call
//! `b`, and then let `a` go on and finish first. The VM cannot see those switches, and needs only two rules for them:
//!
//! - `current` and `waiting` together have one entry for each resume or visit in progress, and one for the main thread.
//!   Any of them may be the running one while C code has control.
//! - When C code gives control back, its own thread [takes over](Vm::take_over).
//!
//! Each thread has its own count of nested calls, so a thousand blocked fibers do not add up to an overflow.

use super::Resumed;
use crate::error::Result;
use crate::heap::Gc;
use crate::object::{Status, Thread};
use crate::state::Vm;

/// A call into C that is this near on the native stack is taken to be the caller's. No fiber's stack is as small.
const NEARBY: usize = 8 << 10;

/// What is needed to end a visit.
pub struct Visit {
    previous: Gc<Thread>,
    /// What the visited thread had in its field of this name.
    nesting: u16,
}

impl Vm {
    /// Runs `action` with `thread` as the running thread, as a part of what the running one is doing.
    pub fn on_thread<T>(&mut self, thread: Gc<Thread>, action: impl FnOnce(&mut Vm) -> T) -> T {
        let mut previous = self.current;
        if thread == previous {
            return action(self);
        }
        previous.nesting = self.nesting as u16;
        self.roots.waiting.push(previous);
        self.switch_to(thread);
        let result = action(self);
        self.go_back_to(previous);
        result
    }

    /// Makes `thread` run for C code, which may have nothing to do with the thread that is running.
    #[inline(never)]
    pub fn start_visit(&mut self, thread: Gc<Thread>) -> Visit {
        let visit = Visit { previous: self.current, nesting: thread.nesting };
        self.count_calls_from(Some(thread));
        self.roots.waiting.push(self.current);
        self.switch_to(thread);
        visit
    }

    #[inline(never)]
    pub fn end_visit(&mut self, visit: Visit) {
        self.current.nesting = visit.nesting;
        self.go_back_to(visit.previous);
        self.nesting = self.current.nesting.into();
    }

    /// Resumes a thread for C code that names `from` as the resumer. If that is refused, the error says why.
    pub fn resume_from(
        &mut self,
        from: Option<Gc<Thread>>,
        thread: Gc<Thread>,
        arguments: usize,
    ) -> std::result::Result<Result<Resumed>, &'static str> {
        self.count_calls_from(from);
        let outcome = self.refusal_to_resume(thread, arguments).map_or_else(|| Ok(self.resume(thread, arguments)), Err);
        self.nesting = self.current.nesting.into();
        outcome
    }

    /// Puts the running thread's count of nested calls away, and goes on from that of `caller`.
    fn count_calls_from(&mut self, caller: Option<Gc<Thread>>) {
        self.current.nesting = self.nesting as u16;
        let marker = 0u8;
        // Recursion through ever new threads has to overflow too, before the native stack does.
        if self.current.landing.wrapping_sub(&raw const marker as usize) >= NEARBY {
            let busy = caller.filter(|caller| caller.status == Status::Normal && caller.has_frames());
            self.nesting = busy.map_or(0, |caller| caller.nesting.into());
        }
    }

    /// Makes a thread that is waiting, or running already, the running one.
    pub fn take_over(&mut self, thread: Gc<Thread>) {
        if thread != self.current {
            self.current.nesting = self.nesting as u16;
            self.nesting = thread.nesting.into();
            let running = self.exchange_waiting(self.current, thread);
            self.switch_to(running);
        }
    }

    /// How many of the waiting threads the collector must keep. While C code has control of one, that code may have left
    /// any of them for good by `longjmp`. They then live as on PUC Lua: only if something refers to them.
    pub(crate) fn waiting_roots(&self) -> usize {
        if self.roots.waiting.iter().any(|thread| thread.landing != 0) { 0 } else { self.roots.waiting.len() }
    }

    /// Forgets the calls on `thread` that C code has left by `longjmp`, as if they had ended.
    pub fn forget_calls_on(&mut self, thread: Gc<Thread>) {
        self.release_held(thread, 0);
        self.roots.waiting.retain(|&waiting| waiting != thread);
        if self.current == thread && thread != self.roots.main {
            let other = self.roots.waiting.pop().unwrap_or(self.roots.main);
            self.switch_to(other);
            self.nesting = other.nesting.into();
        } else if self.current != thread && thread == self.roots.main {
            self.roots.waiting.insert(0, thread);
        }
    }

    /// Ends the running thread's turn. `previous` runs again, unless its own call has ended meanwhile.
    #[inline(always)]
    pub(super) fn go_back_to(&mut self, previous: Gc<Thread>) {
        let last = self.roots.waiting.pop().expect("a thread that was made to run has left another waiting");
        let running = if last == previous { last } else { self.exchange_waiting(last, previous) };
        self.switch_to(running);
    }

    /// Lets `offered` wait in the place of `wanted`. Returns the one that is not waiting afterwards.
    #[cold]
    fn exchange_waiting(&mut self, offered: Gc<Thread>, wanted: Gc<Thread>) -> Gc<Thread> {
        let place = self.roots.waiting.iter_mut().rfind(|thread| **thread == wanted);
        place.map_or(offered, |place| std::mem::replace(place, offered))
    }
}
