//! `lua_State`: a thread as C code holds it, and pushing values on it.
//!
//! C code may use any thread at any time. Reading and pushing work on a thread as it is; anything that may collect or
//! call makes it the running one for the while.

use gibbous_vm::api::{Call, ThreadRef, Val};
use gibbous_vm::call::builtin::HOOK;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Thread;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Vm};
use std::ffi::c_int;
use std::mem::offset_of;
use std::num::NonZeroUsize;

/// `lua_getextraspace` is a macro that looks just before the `lua_State`.
const _: () = assert!(offset_of!(Thread, extra_space) + size_of::<usize>() == offset_of!(Thread, vm));

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State(NonZeroUsize);

impl State {
    #[inline(always)]
    pub fn of(thread: Gc<Thread>) -> State {
        // SAFETY: an address inside an object is not zero.
        State(unsafe { NonZeroUsize::new_unchecked(thread.address() + offset_of!(Thread, vm)) })
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub fn thread(self) -> Gc<Thread> {
        // SAFETY: the C API requires a live `lua_State`, which lies in its thread.
        unsafe { Gc::from_address(self.address() - offset_of!(Thread, vm)) }
    }

    pub fn view<'a>(self) -> ThreadRef<'a> {
        Val::new(self.thread().into()).as_thread().expect("a thread is a thread")
    }

    #[inline(always)]
    pub fn vm<'a>(self) -> &'a mut Vm {
        // SAFETY: C code uses a thread only while its state exists, and a `&mut Vm` is never assumed to be unique.
        unsafe { &mut *self.thread().vm }
    }

    /// The safe interface, for those of its methods that do not depend on which thread is running.
    #[inline(always)]
    pub fn call<'a>(self) -> &'a Call {
        Call::new(self.vm())
    }

    #[inline(always)]
    pub fn is_running(self) -> bool {
        self.vm().current == self.thread()
    }

    pub fn is_in_hook(self) -> bool {
        self.thread().top_function().is_identical(Value::builtin(&HOOK))
    }

    /// The write barrier for this thread's stack. The running thread is never black.
    #[inline(always)]
    pub fn note_store(self) {
        #[cold]
        fn touch(state: State) {
            state.vm().heap.touch(state.thread());
        }
        if self.thread().header.is_black() {
            touch(self);
        }
    }

    /// Pushes a value, and returns its type.
    #[inline(always)]
    pub fn push(self, value: Value) -> c_int {
        let mut thread = self.thread();
        if thread.top >= thread.stack_end || value.tag.is_collectable() && thread.header.is_black() {
            return self.push_slowly(value);
        }
        thread.push(value);
        value.tag.basic_type() as c_int
    }

    /// Growing a stack does not collect, so `value` need not be rooted.
    #[cold]
    #[inline(never)]
    fn push_slowly(self, value: Value) -> c_int {
        self.reserve(1);
        self.note_store();
        self.thread().push(value);
        value.tag.basic_type() as c_int
    }

    /// Makes room for values that C code has a right to push, which the collector may have taken away.
    #[inline(always)]
    pub fn reserve(self, count: usize) {
        #[cold]
        fn grow(state: State, count: usize) {
            state.run(|vm| vm.ensure_stack(count));
        }
        if self.thread().top + count > self.thread().stack_end {
            grow(self, count);
        }
    }

    /// Replaces the last `count` values, at least one, by `value`, and returns its type.
    #[inline(always)]
    pub fn replace_last(self, count: usize, value: Value) -> c_int {
        self.pop(count);
        self.thread().push(value);
        self.note_store();
        value.tag.basic_type() as c_int
    }

    /// Drops values of which none is to be closed.
    #[inline(always)]
    pub fn pop(self, count: usize) {
        let mut thread = self.thread();
        thread.top = thread.top - count;
    }

    /// Pushes what `make` allocates, and lets the collector run. `make` is tried again if memory is short.
    #[inline(always)]
    pub fn push_new<T: Into<Value> + Copy>(self, make: impl FnMut(&mut Vm) -> Result<T>) -> T {
        self.reserve(1);
        self.run(|vm| {
            let object = vm.retrying(make)?;
            vm.current.push(object.into());
            crate::boundary::safepoint(vm).map(|()| object)
        })
    }
}
