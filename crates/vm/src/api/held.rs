//! Memory from Rust's allocator that a native function holds while it calls Lua or C code.
//!
//! A host may leave that code by `longjmp`, or drop the fiber that runs it, and then no destructor runs. So the state
//! keeps a copy of each such owner in its [`Ledger`], and drops the copy when the function's frame is known to be gone:
//! when an outer C function returns, or the thread is reset or collected, or the state is closed.

use super::{Call, buffer};
use crate::heap::Gc;
use crate::object::Thread;
use crate::state::Vm;
use std::cell::{Cell, UnsafeCell};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// The bits of an owner. The largest is a `Vec`.
type Words = MaybeUninit<[usize; 3]>;

struct Entry {
    serial: u64,
    /// It may be dead, so it is only compared and asked for its mark.
    thread: Gc<Thread>,
    owner: Words,
    release: unsafe fn(&mut Words),
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// Oldest first.
    entries: UnsafeCell<Vec<Entry>>,
    next_serial: Cell<u64>,
    pub(super) spare_buffer: Cell<Option<Box<buffer::Storage>>>,
}

impl Ledger {
    #[allow(clippy::mut_from_ref)]
    #[inline(always)]
    fn entries(&self) -> &mut Vec<Entry> {
        // SAFETY: a state is used by one thread at a time, and no owner that is dropped here holds another.
        unsafe { &mut *self.entries.get() }
    }

    /// Tells whether the entry was there.
    #[inline(always)]
    fn strike(&self, serial: u64) -> bool {
        self.entries().pop_if(|last| last.serial == serial).is_some() || self.strike_earlier(serial)
    }

    #[inline(never)]
    fn strike_earlier(&self, serial: u64) -> bool {
        let index = self.entries().binary_search_by_key(&serial, |entry| entry.serial);
        index.map(|index| self.entries().remove(index)).is_ok()
    }

    fn release_where(&self, is_abandoned: impl Fn(&Entry) -> bool) {
        for mut entry in self.entries().extract_if(.., |entry| is_abandoned(entry)) {
            // SAFETY: the function goes with the owner, whose `Held` is gone, or will find no entry.
            unsafe { (entry.release)(&mut entry.owner) }
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.release_where(|_| true);
    }
}

/// A `Box`, `Rc`, `Vec` or the like. Only what it points to can be reached, so the ledger's copy of it stays true. It
/// must not outlast the call that made it.
pub struct Held<P> {
    owner: ManuallyDrop<P>,
    ledger: NonNull<Ledger>,
    serial: u64,
}

impl<P> Held<P> {
    #[inline(always)]
    pub(super) fn ledger(&self) -> &Ledger {
        // SAFETY: a state does not move, and outlasts its calls.
        unsafe { self.ledger.as_ref() }
    }

    /// Takes the owner back. It must not be reached through this again.
    #[inline(always)]
    pub(super) fn take(&mut self) -> Option<P> {
        // SAFETY: an entry is struck once, and until then nothing has dropped its owner.
        self.ledger().strike(self.serial).then(|| unsafe { ManuallyDrop::take(&mut self.owner) })
    }
}

impl<P> Drop for Held<P> {
    #[inline]
    fn drop(&mut self) {
        self.take();
    }
}

impl<P: Deref> Deref for Held<P> {
    type Target = P::Target;

    #[inline(always)]
    fn deref(&self) -> &P::Target {
        &self.owner
    }
}

impl<P: DerefMut> DerefMut for Held<P> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut P::Target {
        &mut self.owner
    }
}

impl Call {
    /// Lets the state free what `owner` points to if the running function never returns. Dropping it must not use
    /// anything that it borrows.
    #[inline(always)]
    pub fn hold<P>(&self, owner: P) -> Held<P> {
        const { assert!(size_of::<P>() <= size_of::<Words>() && align_of::<P>() <= align_of::<Words>()) };
        let (ledger, owner) = (&self.host().ledger, ManuallyDrop::new(owner));
        let serial = ledger.next_serial.replace(ledger.next_serial.get() + 1);
        let mut copy = Words::uninit();
        // SAFETY: the owner fits. Of its two copies, only one is ever dropped.
        unsafe { copy.as_mut_ptr().cast::<P>().copy_from_nonoverlapping(&*owner, 1) };
        // SAFETY: it is given the words that were just written.
        let release = |words: &mut Words| unsafe { words.as_mut_ptr().cast::<P>().drop_in_place() };
        ledger.entries().push(Entry { serial, thread: self.vm().current, owner: copy, release });
        Held { owner, ledger: ledger.into(), serial }
    }
}

impl Vm {
    /// Tells what is held from now on from what is held already.
    #[inline(always)]
    pub fn held_so_far(&self) -> u64 {
        self.host.ledger.next_serial.get()
    }

    /// Frees what the calls on `thread` have come to hold since `start`. They will never go on.
    pub fn release_held(&mut self, thread: Gc<Thread>, start: u64) {
        self.host.ledger.release_where(|entry| entry.thread == thread && entry.serial >= start);
    }

    /// At the end of marking, lets go of the dead threads whose calls C code has left unfinished.
    pub(crate) fn forget_abandoned_threads(&mut self) {
        self.roots.waiting.retain(|thread| self.heap.is_marked(thread.object()));
        self.host.ledger.release_where(|entry| !self.heap.is_marked(entry.thread.object()));
    }
}
