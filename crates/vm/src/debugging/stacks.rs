//! Threads and their stacks, as a debugger sees them.

use std::sync::Arc;

use gibbous_bytecode::names::VariableName;

use super::{Debuggee, Location};
use crate::api::{ThreadRef, Val};
use crate::error::Result;
use crate::frame::Frame;
use crate::heap::Gc;
use crate::object::Thread;
use crate::state::Vm;

/// Threads are numbered as they are made. A number does not keep its thread alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

impl ThreadId {
    pub const MAIN: ThreadId = ThreadId(1);
}

/// A call in progress. It must be dropped before anything is pushed.
pub struct Level<'a> {
    debuggee: Debuggee<'a>,
    frame: Frame,
    /// Where in its thread's stack it was called. A deeper call has a greater position.
    pub position: usize,
}

impl<'a> Level<'a> {
    pub fn function(&self) -> Val<'a> {
        Val::new(self.frame.function)
    }

    /// The instruction that a Lua function has reached.
    pub fn location(&self) -> Option<Location> {
        Some(Location { function: Arc::clone(&self.frame.prototype()?.bytecode), pc: self.frame.pc()? })
    }

    pub fn is_tail_call(&self) -> bool {
        self.frame.link.is_tail_called()
    }

    /// What the caller's code calls the function. This takes no longer in a deep stack.
    pub fn name(&self) -> Option<VariableName<'a>> {
        if self.is_tail_call() {
            return None;
        }
        self.debuggee.0.vm().caller_of(&self.frame)?.name_of_callee()
    }
}

fn view<'a>(thread: Gc<Thread>) -> ThreadRef<'a> {
    Val::new(thread.into()).as_thread().expect("it is a thread")
}

fn object(thread: ThreadRef) -> Gc<Thread> {
    Val::from(thread).raw().thread()
}

impl<'a> Debuggee<'a> {
    /// The main thread, then the coroutines that have not been collected, oldest first.
    pub fn threads(self) -> impl DoubleEndedIterator<Item = (ThreadId, ThreadRef<'a>)> {
        let vm = self.0.vm();
        let all = std::iter::once((ThreadId::MAIN, vm.roots.main)).chain(vm.collector.numbered_threads.iter());
        all.map(|(id, thread)| (id, view(thread)))
    }

    pub fn thread(self, id: ThreadId) -> Option<ThreadRef<'a>> {
        let vm = self.0.vm();
        let numbered = vm.collector.numbered_threads.as_slice();
        let found = numbered.binary_search_by_key(&id, |entry| entry.0).map(|index| numbered[index].1);
        found.ok().or((id == ThreadId::MAIN).then_some(vm.roots.main)).map(view)
    }

    pub fn id_of(self, thread: ThreadRef) -> Option<ThreadId> {
        self.threads().find(|(_, other)| object(*other) == object(thread)).map(|(id, _)| id)
    }

    /// The running thread, the one that resumed it, and so on.
    pub fn active_threads(self) -> impl Iterator<Item = ThreadRef<'a>> {
        let vm = self.0.vm();
        std::iter::once(vm.current).chain(vm.roots.waiting.iter().rev().copied()).map(view)
    }

    /// The function that a coroutine runs, or will.
    pub fn body(self, thread: ThreadRef<'a>) -> Option<Val<'a>> {
        let thread = object(thread);
        let first = thread.stack + 1;
        let is_unstarted = !thread.has_frames() && thread.top > first;
        let outermost = || self.0.vm().frames(thread).last().map(|frame| frame.function);
        if is_unstarted { Some(first.get()) } else { outermost() }.map(Val::new)
    }

    /// The calls in progress, innermost first, numbered as [`Call::frame`](crate::Call::frame) numbers them.
    pub fn levels(self, thread: ThreadRef<'a>) -> impl Iterator<Item = Level<'a>> {
        let thread = object(thread);
        let level = move |frame: Frame| Level { debuggee: self, frame, position: thread.position(frame.origin) };
        self.0.vm().frames(thread).map(level)
    }

    /// Writes out a level's variables. Unlike the debug library's reaching for them, this leaves its code valid, and
    /// has no bearing on how it is compiled.
    pub fn materialize(self, thread: ThreadRef, level: usize) -> Result<()> {
        let (vm, thread) = (self.0.vm(), object(thread));
        match vm.frames(thread).nth(level) {
            Some(frame) if frame.activation.is_some() => vm.materialize_down_to(thread, frame.slot),
            _ => Ok(()),
        }
    }

    /// Has the next instruction that a thread runs reported.
    pub fn trace_once(self, thread: ThreadRef) {
        object(thread).set_traced(true);
    }
}

impl Vm {
    #[inline]
    pub(crate) fn note_new_thread(&mut self, thread: Gc<Thread>) {
        if self.debugging.debugger.is_some() {
            self.number_thread(thread);
        }
    }

    #[cold]
    fn number_thread(&mut self, thread: Gc<Thread>) {
        // The protocol's numbers are signed 32-bit integers. Later coroutines go without.
        if self.debugging.threads_made < i32::MAX as u32 - ThreadId::MAIN.0 {
            self.debugging.threads_made += 1;
            self.collector.numbered_threads.push((ThreadId(ThreadId::MAIN.0 + self.debugging.threads_made), thread));
        }
    }
}
