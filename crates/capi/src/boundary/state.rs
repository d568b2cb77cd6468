//! `lua_State`: a thread as C code holds it, the indices into its top frame, and how errors leave an API function.
//!
//! C code may use any thread at any time. Reading and pushing work on a thread as it is; anything that may collect or
//! call makes it the running one for the while.

use super::{cross, x64};
use gibbous_vm::api::{Call, ThreadRef, Val};
use gibbous_vm::call::Checkpoint;
use gibbous_vm::call::builtin::{CFunction, HOOK};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::{Status, Thread};
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Throw, Vm};
use std::cell::Cell;
use std::ffi::c_int;
use std::mem::offset_of;
use std::num::NonZeroUsize;

/// The pseudo-index of the registry. Those of upvalues lie below it.
pub const REGISTRY: c_int = -1_001_000;

/// `lua_getextraspace` is a macro that looks just before the `lua_State`.
const _: () = assert!(offset_of!(Thread, extra_space) + size_of::<usize>() == offset_of!(Thread, vm));

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State(NonZeroUsize);

/// The frame that a thread had on top when it was made to run: the position of its base, and its checkpoint.
type Visit = (usize, Checkpoint);

#[derive(Default)]
struct PanicFunction(Cell<Option<CFunction>>);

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
        Gc::from_address(self.address() - offset_of!(Thread, vm))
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

    /// The slot of an index that is valid and not a pseudo-index.
    #[inline(always)]
    pub fn stack_slot(self, index: c_int) -> SlotPtr {
        let thread = self.thread();
        let origin = if index > 0 { thread.base - 1 } else { thread.top };
        SlotPtr(origin.0.wrapping_offset(index as isize))
    }

    #[inline(always)]
    fn upvalue_slot(self, index: c_int) -> Option<SlotPtr> {
        self.thread().top_function().as_native_closure()?.upvalue((REGISTRY - index - 1) as usize)
    }

    /// The value at an acceptable index, if there is one.
    #[inline(always)]
    pub fn find(self, index: c_int) -> Option<Value> {
        let thread = self.thread();
        if index > 0 {
            let slot = thread.base + (index - 1) as usize;
            if slot < thread.top { Some(slot.get()) } else { None }
        } else if index > REGISTRY {
            Some(self.stack_slot(index).get())
        } else if index == REGISTRY {
            Some(self.vm().registry.into())
        } else {
            self.upvalue_slot(index).map(SlotPtr::get)
        }
    }

    #[inline(always)]
    pub fn get(self, index: c_int) -> Value {
        self.find(index).unwrap_or(Value::NIL)
    }

    #[inline(always)]
    pub fn set(self, index: c_int, value: Value) {
        if index > REGISTRY {
            self.stack_slot(index).set(value);
            self.note_store();
        } else if index == REGISTRY {
            self.vm().registry = value.as_table().unwrap_or(self.vm().registry);
        } else if let Some(slot) = self.upvalue_slot(index) {
            slot.set(value);
            self.vm().heap.barrier(self.thread().top_function().native_closure(), value);
        }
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

    /// Runs `action` with this as the running thread. If it fails, the error is raised in the calling C function.
    #[inline(always)]
    pub fn run<T>(self, action: impl FnOnce(&mut Vm) -> Result<T>) -> T {
        let (vm, previous) = (self.vm(), self.vm().current);
        let is_visiting = previous != self.thread();
        let visit = is_visiting.then(|| self.start_visit());
        let outcome = action(vm);
        if let Some(visit) = visit {
            self.end_visit(previous, visit, outcome.as_ref().err().copied());
        }
        outcome.unwrap_or_else(|throw| self.raise(throw))
    }

    #[inline(never)]
    fn start_visit(self) -> Visit {
        let (vm, thread) = (self.vm(), self.thread());
        vm.waiting.push(vm.current);
        vm.switch_to(thread);
        (thread.position(thread.base), vm.checkpoint())
    }

    /// An error goes to the thread that was running, so the frames that it leaves in this one are dropped here.
    #[inline(never)]
    fn end_visit(self, previous: Gc<Thread>, (base, checkpoint): Visit, failure: Option<Throw>) {
        let (vm, thread) = (self.vm(), self.thread());
        if let Some(throw) = failure {
            let left = vm.all_frames(thread).take_while(|frame| thread.position(frame.origin) >= base).last();
            let level = thread.position(left.map_or(thread.top, |frame| frame.origin));
            vm.restore(checkpoint, level, Err(throw)).ok();
        }
        vm.waiting.pop();
        vm.switch_to(previous);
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

    /// Raises the error that `make` gives.
    #[cold]
    #[inline(never)]
    pub fn fail(self, make: impl FnOnce(&Call) -> Throw) -> ! {
        match self.run(|vm| Err::<std::convert::Infallible, _>(make(Call::new(vm)))) {}
    }

    #[cold]
    #[inline(never)]
    pub fn raise(self, throw: Throw) -> ! {
        match self.vm().foreign.landing {
            0 => self.panic(throw),
            // SAFETY: the landing is that of a call in progress. Above it are C frames, and API functions that own
            // nothing.
            landing => unsafe { x64::jump(landing, throw as usize) },
        }
    }

    /// An error outside any protected call. The panic function may leave by a jump, so the state is made whole first.
    fn panic(self, throw: Throw) -> ! {
        let (vm, mut thread) = (self.vm(), self.thread());
        thread.status = Status::Failed(throw);
        thread.top = thread.frame_end().min(thread.stack + (thread.stack_size as usize - 1));
        thread.push(vm.take_error(throw));
        vm.nesting = 0;
        let throw = vm.close_thread(thread).err().unwrap_or(throw);
        self.note_store();
        thread.push(vm.take_error(throw));
        if let Some(function) = self.call().extension::<PanicFunction>().0.get() {
            // SAFETY: C code gave this as a `lua_CFunction`.
            unsafe { function(self.address() as *mut _) };
        }
        std::process::abort()
    }

    /// Returns the previous function.
    pub fn set_panic_function(self, function: Option<CFunction>) -> Option<CFunction> {
        self.call().extension::<PanicFunction>().0.replace(function)
    }

    /// Calls a reader, a writer or a hook of this thread, which must be running. It cannot yield.
    pub fn call_back(self, function: usize, [b, c, d]: [usize; 3]) -> Result<usize> {
        let mut thread = self.thread();
        thread.barriers += 1;
        let outcome = cross(self.vm(), function, [self.address(), b, c, d]);
        thread.barriers -= 1;
        outcome
    }
}
