//! Entering a state from Rust. Soundness rests on three things here.
//!
//! A reentrant lock keeps other threads out. A gate, shut while the VM runs and opened only around a host function that
//! has a frame, keeps out code that the VM calls at other moments: destructors and typed functions. And the state is
//! freed only when no entry is in progress.

use crate::asynchronous::Handoff;
use crate::host::Failure;
use crate::{Error, Lua, Result, RuntimeError, Value};
use gibbous_vm::api::{Call, Event, State, Val};
use gibbous_vm::call::builtin::HOST;
use gibbous_vm::limits::Stop;
use gibbous_vm::{Throw, Vm};
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub(crate) type RawValue = gibbous_vm::value::Value;
pub(crate) type Thrown<T> = gibbous_vm::Result<T>;

pub(crate) struct Shared {
    core: ReentrantMutex<Core>,
    /// The roots of handles that were dropped outside the state. Dropping one must not wait for it.
    released: Mutex<Vec<usize>>,
    has_released: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Core {
    state: RefCell<Option<State>>,
    /// Null once the state is closed.
    vm: Cell<*mut Vm>,
    pub is_shut: Cell<bool>,
    depth: Cell<usize>,
    is_closing: Cell<bool>,
    /// A stop has been reported to the host, but stands until the outermost entry ends.
    is_stop_reported: Cell<bool>,
    /// The outermost entry has more to do when it ends than to let go of the lock.
    has_loose_ends: Cell<bool>,
    free_roots: RefCell<Vec<usize>>,
    time_limit: Cell<Option<Duration>>,
    /// A panic on its way through Lua frames.
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
    /// The last error of a host function, and the message that was raised for it.
    pub cause: Cell<Option<(Vec<u8>, Error)>>,
    /// How a direct call of the closure at this address failed, for the interpreter to raise.
    pub deferred: Cell<Option<(usize, Box<Failure>)>>,
    pub metatables: RefCell<HashMap<TypeId, crate::Table>>,
    pub handoff: Handoff,
}

// SAFETY: a state shares nothing with its thread, and holds only `Send` values of the host's. Scoped functions, which
// are not, exist only while their thread holds the lock.
unsafe impl Send for Core {}

impl Shared {
    pub fn new(mut state: State) -> Shared {
        let core = Core { vm: Cell::new(state.vm()), state: RefCell::new(Some(state)), ..Core::default() };
        Shared { core: ReentrantMutex::new(core), released: Mutex::default(), has_released: AtomicBool::new(false) }
    }

    pub fn release(&self, root: usize) {
        if self.core.is_owned_by_current_thread() {
            return self.core.lock().drop_root(root);
        }
        let mut released = self.released.lock();
        released.push(root);
        self.has_released.store(true, Ordering::Relaxed);
    }

    /// Frees the state, as soon as no entry is in progress.
    pub fn close(&self) {
        let core = self.core.lock();
        core.is_closing.set(true);
        core.has_loose_ends.set(true);
        if core.depth.get() == 0 {
            core.close();
        }
    }

    /// Holds the state for this thread without entering it.
    pub fn lock(&self) -> ReentrantMutexGuard<'_, Core> {
        self.core.lock()
    }
}

impl Core {
    /// Ends the outermost entry.
    #[inline(never)]
    fn leave(&self) {
        // SAFETY: the state is this thread's, and was not closed while it was entered.
        let vm = unsafe { &mut *self.vm.get() };
        let is_reported = self.is_stop_reported.take();
        self.has_loose_ends.set(false);
        vm.set_deadline(None);
        vm.clear_stop(|reason| reason == Stop::Interrupt && !is_reported);
        if self.is_closing.get() {
            self.close();
        }
    }

    #[cold]
    fn close(&self) {
        let Some(mut state) = self.state.take() else { return };
        // Finalizers may call host functions, and are held to the time limit.
        self.depth.set(1);
        self.is_shut.set(true);
        state.vm().clear_stop(|_| false);
        state.vm().set_deadline(self.next_deadline());
        state.vm().shut_down();
        self.vm.set(std::ptr::null_mut());
        drop(state);
        self.depth.set(0);
        // These hold handles, which would keep `Shared` alive in a cycle.
        drop((self.metatables.take(), self.cause.take(), self.deferred.take(), self.panic.take()));
        self.handoff.clear();
    }

    #[inline]
    fn drop_root(&self, index: usize) {
        // SAFETY: whoever has the core has the state, and none of the host's code runs while the roots are read.
        if let Some(vm) = unsafe { self.vm.get().as_mut() } {
            vm.roots[index] = RawValue::NIL;
            self.free_roots.borrow_mut().push(index);
        }
    }

    /// A call in progress keeps the deadline that it has.
    pub fn set_time_limit(&self, limit: Option<Duration>) {
        self.time_limit.set(limit);
        self.has_loose_ends.set(true);
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.time_limit.get().and_then(|limit| Instant::now().checked_add(limit))
    }
}

/// Proof that this thread has the state, and that it is open.
#[derive(Clone, Copy)]
pub(crate) struct Inside<'a> {
    pub lua: &'a Lua,
    pub core: &'a Core,
    vm: *mut Vm,
}

/// An entry in progress.
pub(crate) struct Entered<'a> {
    lua: &'a Lua,
    core: ReentrantMutexGuard<'a, Core>,
}

impl Entered<'_> {
    #[inline]
    pub fn inside(&self) -> Inside<'_> {
        Inside { lua: self.lua, core: &self.core, vm: self.core.vm.get() }
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let core = &*self.core;
        core.depth.set(core.depth.get() - 1);
        if core.depth.get() == 0 && (core.time_limit.get().is_some() || core.has_loose_ends.get()) {
            core.leave();
        }
    }
}

impl Lua {
    /// Enters the state. The outermost entry starts the clock.
    #[inline(always)]
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        self.enter_until(Core::next_deadline)
    }

    #[inline(always)]
    pub(crate) fn enter_until(&self, deadline: impl FnOnce(&Core) -> Option<Instant>) -> Result<Entered<'_>> {
        let core = self.0.core.lock();
        if core.vm.get().is_null() {
            return Err(Error::Closed);
        } else if core.is_shut.get() {
            return Err(Error::Busy);
        }
        let is_outermost = core.depth.replace(core.depth.get() + 1) == 0;
        let entered = Entered { lua: self, core };
        if is_outermost && entered.core.time_limit.get().is_some() {
            entered.inside().vm().set_deadline(deadline(&entered.core));
        }
        Ok(entered)
    }

    /// Enters the state for one piece of work that needs no conversions.
    pub(crate) fn run<T>(&self, action: impl FnOnce(&mut Call, Inside) -> Thrown<T>) -> Result<T> {
        let entered = self.enter()?;
        entered.inside().run(|call| action(call, entered.inside()))
    }
}

/// Runs `action` for code that the VM has called.
///
/// # Safety
/// `shared` must own `vm`, which is running on this thread.
#[inline(always)]
pub(crate) unsafe fn from_within<T>(shared: *const Shared, vm: *mut Vm, action: impl FnOnce(Inside) -> T) -> T {
    // SAFETY: whoever entered the state holds a count of the `Arc`, and the lock. This `Lua` is never dropped.
    let (lua, core) = unsafe { (ManuallyDrop::new(Lua(Arc::from_raw(shared))), &*(*shared).core.data_ptr()) };
    action(Inside { lua: &lua, core, vm })
}

impl<'a> Inside<'a> {
    #[inline(always)]
    pub fn vm(self) -> &'a mut Vm {
        // SAFETY: the state is open and this thread's. A `&mut Vm` is never assumed to be unique.
        unsafe { &mut *self.vm }
    }

    /// Fails if the script has to stop.
    #[inline]
    pub fn poll(self) -> Result<()> {
        if self.vm().is_stopping() { self.run(|_| Ok(())) } else { Ok(()) }
    }

    /// Keeps a value alive until [`Shared::release`] is given the result.
    #[inline]
    pub fn add_root(self, value: RawValue) -> usize {
        self.drop_released_roots();
        let roots = &mut self.vm().roots;
        let index = self.core.free_roots.borrow_mut().pop().unwrap_or_else(|| {
            roots.push(value);
            roots.len() - 1
        });
        roots[index] = value;
        index
    }

    #[inline(always)]
    pub fn drop_released_roots(self) {
        #[cold]
        fn drop_all(inside: Inside) {
            let mut released = inside.lua.0.released.lock();
            inside.lua.0.has_released.store(false, Ordering::Relaxed);
            released.drain(..).for_each(|index| inside.core.drop_root(index));
        }
        if self.lua.0.has_released.load(Ordering::Relaxed) {
            drop_all(self);
        }
    }

    /// Runs `action` in a protected frame of its own, with the gate shut. It may collect first.
    #[inline]
    pub fn run<T>(self, action: impl FnOnce(&mut Call) -> Thrown<T>) -> Result<T> {
        self.run_tracing(|call, _| action(call))
    }

    /// The same, where `action` may give the traceback of its failure.
    #[inline]
    pub fn run_tracing<T>(self, action: impl FnOnce(&mut Call, &mut Vec<u8>) -> Thrown<T>) -> Result<T> {
        self.drop_released_roots();
        let mut traceback = Vec::new();
        let outcome = self.protect(|call| {
            call.vm().safepoint()?;
            action(call, &mut traceback).inspect_err(|&throw| {
                if throw == Throw::Error && traceback.is_empty() {
                    traceback = call.traceback_text(call.thread(), 0);
                }
            })
        });
        outcome.map_err(|throw| self.describe(throw, &traceback))
    }

    #[inline(always)]
    fn protect<T>(self, action: impl FnOnce(&mut Call) -> Thrown<T>) -> Thrown<T> {
        let vm = self.vm();
        self.core.is_shut.set(true);
        let outcome = vm.protect(vm.current.position(vm.current.top), None, |vm| {
            let aside = vm.retrying(|vm| vm.enter_aside(&HOST))?;
            action(Call::new(vm)).inspect(|_| vm.leave_aside(aside))
        });
        self.core.is_shut.set(false);
        outcome
    }

    /// Takes the error in flight out of the VM. If it stands for a panic, that goes on instead.
    #[cold]
    pub fn describe(self, throw: Throw, traceback: &[u8]) -> Error {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (vm, cause) = (self.vm(), self.core.cause.take());
        // The value is rooted first, because dropping a failure runs the host's code, which may collect.
        let value = self.lift(Val::new(vm.take_error(throw)));
        let (raised, panic) = (value.raw(), self.core.panic.take());
        let _deferred = self.core.deferred.take();
        if let Some(panic) = panic {
            vm.clear_stop(|_| true);
            std::panic::resume_unwind(panic);
        }
        if let Some(reason) = vm.stop_reason() {
            let traceback = text(vm.stop_traceback().unwrap_or(traceback));
            // Until every Lua frame is gone, the stop stands.
            self.core.is_stop_reported.set(true);
            self.core.has_loose_ends.set(true);
            return if reason == Stop::TimeLimit {
                Error::TimeLimit { traceback }
            } else {
                Error::Interrupted { traceback }
            };
        }
        if throw == Throw::Memory {
            // What the dropped frames held may have finalizers, which must run before another collection can free it.
            let _shut = self.set_gate(true);
            vm.collect_in_emergency();
            return Error::Memory;
        }
        let cause = cause.filter(|(message, _)| raised.as_bytes().is_some_and(|raised| raised.ends_with(message)));
        let has_text = raised.is_string_or_number() || !Call::new(vm).metafield(raised, Event::ToString).is_nil();
        let display = |call: &mut Call| call.push(raised).and_then(|()| Ok(text(call.push_display(1)?.bytes())));
        let message = match (raised.as_bytes(), has_text) {
            (Some(bytes), _) => Some(text(bytes)),
            (None, true) => match self.protect(display) {
                Err(Throw::Abort) => return self.describe(Throw::Abort, traceback),
                outcome => outcome.ok(),
            },
            (None, false) => None,
        };
        let message = message.unwrap_or_else(|| format!("(error object is a {} value)", Value::type_name(&value)));
        let cause = cause.map(|(_, error)| error);
        Error::Runtime(Box::new(RuntimeError { message, traceback: text(traceback), value, cause }))
    }
}
