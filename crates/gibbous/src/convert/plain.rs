//! Conversions straight to and from the stack, for the types whose conversion runs none of the host's code.
//!
//! Each is a hidden method of a conversion trait, which declines by default and whenever it meets anything unusual; the
//! general conversion then starts afresh. Nothing here collects or moves the stack. Hosts cannot name these types, and
//! so can neither call the methods nor override them.

use crate::entry::{Inside, RawValue};
use crate::handles::Handle;
use gibbous_vm::slot::SlotPtr;

/// A value of the state that is entered.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    pub(crate) inside: Inside<'a>,
    pub(crate) value: RawValue,
}

/// Values on the stack that have yet to be read. It must not outlast a call of the host's code, which may move them.
pub struct Source<'a> {
    pub(crate) inside: Inside<'a>,
    first: SlotPtr,
    count: usize,
    pub(crate) taken: usize,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub(crate) fn new(inside: Inside<'a>, first: SlotPtr, count: usize) -> Source<'a> {
        Source { inside, first, count, taken: 0 }
    }

    #[inline(always)]
    pub(crate) fn has_more(&self) -> bool {
        self.taken < self.count
    }

    /// Past the end, values are nil.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Plain<'a> {
        let value = if self.has_more() { (self.first + self.taken).get() } else { RawValue::NIL };
        self.taken += 1;
        Plain { inside: self.inside, value }
    }
}

/// The free slots above the top of the stack.
pub struct Sink<'a> {
    pub(crate) inside: Inside<'a>,
    next: SlotPtr,
    end: SlotPtr,
    count: usize,
}

impl Sink<'_> {
    #[inline(always)]
    pub(crate) fn put(&mut self, value: RawValue) -> Option<()> {
        (self.next < self.end).then(|| {
            self.next.set(value);
            (self.next, self.count) = (self.next + 1, self.count + 1);
        })
    }

    #[inline(always)]
    pub(crate) fn put_handle(&mut self, handle: &Handle) -> Option<()> {
        if handle.belongs_to(self.inside.lua) { self.put(handle.raw().raw()) } else { None }
    }

    #[inline]
    pub(crate) fn put_bytes(&mut self, bytes: &[u8]) -> Option<()> {
        self.put(self.inside.vm().new_string(bytes).ok()?.into())
    }
}

impl Inside<'_> {
    /// Pushes what `write` puts, and gives their count. If that declines, nothing is pushed.
    #[inline(always)]
    pub fn push_plain(self, write: impl FnOnce(&mut Sink) -> Option<()>) -> Option<usize> {
        let mut thread = self.vm().current;
        let mut sink = Sink { inside: self, next: thread.top, end: thread.stack_end, count: 0 };
        write(&mut sink)?;
        thread.top = sink.next;
        Some(sink.count)
    }
}
