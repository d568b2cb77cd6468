//! Entering a state from Rust. Soundness rests on three things here.
//!
//! A reentrant lock keeps other threads out. A gate, shut while the VM runs and opened only around a host function that
//! has a frame, keeps out code that the VM calls at other moments: destructors and typed functions. And the state is
//! freed only when no entry is in progress.

mod roots;
mod run;

use crate::asynchronous::Handoff;
use crate::host::Failure;
use crate::{Error, Lua, Result};
use gibbous_vm::Vm;
use gibbous_vm::api::State;
use gibbous_vm::limits::Stop;
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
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
        crate::tools::write_reports(gibbous_vm::Call::new(state.vm()));
        self.vm.set(std::ptr::null_mut());
        drop(state);
        self.depth.set(0);
        // These hold handles, which would keep `Shared` alive in a cycle.
        drop((self.metatables.take(), self.cause.take(), self.deferred.take(), self.panic.take()));
        self.handoff.clear();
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

    #[inline(always)]
    pub fn set_gate(self, is_shut: bool) -> Gate<'a> {
        Gate(&self.core.is_shut, self.core.is_shut.replace(is_shut))
    }
}

/// Puts the gate back as it was.
pub(crate) struct Gate<'a>(&'a Cell<bool>, bool);

impl Drop for Gate<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}
