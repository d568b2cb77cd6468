//! Running an API function's work on its thread, and how a failure leaves that function.

use super::landing::Landing;
use super::{State, as_callback, cross, exceptions, from_ffi, is_stop};
use gibbous_vm::api::Call;
use gibbous_vm::call::Checkpoint;
use gibbous_vm::{Result, Throw, Vm};

impl State {
    /// Runs `action` with this as the running thread. If it fails, the error is raised in the calling C function.
    #[inline(always)]
    pub fn run<T>(self, action: impl FnOnce(&mut Vm) -> Result<T>) -> T {
        self.attempt(action).unwrap_or_else(|throw| self.raise(throw))
    }

    /// The same for an action that may run a script. Gives None if the state is stopped and the caller is the host,
    /// which has no way to catch that.
    #[inline(always)]
    pub fn run_script<T>(self, action: impl FnOnce(&mut Vm) -> Result<T>) -> Option<T> {
        self.attempt(action).map_err(|throw| self.raise_unless_stopped(throw)).ok()
    }

    #[inline(always)]
    fn attempt<T>(self, action: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        let vm = self.vm();
        let visit = (!self.is_running()).then(|| vm.start_visit(self.thread()));
        let checkpoint = vm.checkpoint();
        let outcome = as_callback(vm, action);
        if let Err(throw) = outcome {
            self.tidy(checkpoint, throw, visit.is_some());
        }
        if let Some(visit) = visit {
            vm.end_visit(visit);
        }
        outcome
    }

    /// An error leaves its frames for its catcher to drop. They are dropped here if that is on another thread, or may
    /// be the host. It does not return if the caller was called through the FFI.
    #[cold]
    #[inline(never)]
    pub fn tidy(self, checkpoint: Checkpoint, throw: Throw, is_visiting: bool) {
        let vm = self.vm();
        if is_visiting || throw == Throw::Abort || vm.foreign.exception.is_some() {
            vm.restore(checkpoint, vm.level_above(checkpoint), Err(throw)).ok();
        }
        if !is_visiting {
            from_ffi::fail_call(vm, checkpoint, throw);
        }
    }

    /// Makes this the running thread if the calling C function is its own, and tells whether it is running.
    #[inline(always)]
    pub fn claim(self) -> bool {
        #[cold]
        fn take_over(state: State) -> bool {
            let is_own = Landing::innermost(state).is_some_and(|landing| landing.thread == state.thread());
            if is_own {
                state.vm().take_over(state.thread());
            }
            is_own
        }
        self.is_running() || take_over(self)
    }

    /// Whether the caller is the host's own code, and not a function that Lua has called.
    pub fn is_called_by_host(self) -> bool {
        Landing::innermost(self).is_none()
    }

    /// Raises the error that `make` gives.
    #[cold]
    #[inline(never)]
    pub fn fail(self, make: impl FnOnce(&Call) -> Throw) -> ! {
        match self.run(|vm| Err::<std::convert::Infallible, _>(make(Call::new(vm)))) {}
    }

    #[cold]
    #[inline(never)]
    pub fn raise_unless_stopped(self, throw: Throw) {
        if !is_stop(self.vm(), throw) || !self.is_called_by_host() {
            self.raise(throw);
        }
    }

    #[cold]
    #[inline(never)]
    pub fn raise(self, throw: Throw) -> ! {
        let vm = self.vm();
        if let Some(exception) = vm.foreign.exception.take_if(|_| matches!(throw, Throw::Abort | Throw::Exception)) {
            let (value, mut thread) = (vm.take_error(throw), self.thread());
            self.finish_panic();
            if exception.has_value && vm.try_ensure_stack(thread, 1) == Ok(true) {
                self.note_store();
                thread.push(value);
            }
            exceptions::rethrow(exception);
        }
        let Some(landing) = Landing::innermost(self) else { self.panic(throw) };
        self.panic_if_unprotected(throw);
        exceptions::throw_in_cxx(self, landing, throw);
        // SAFETY: the landing is that of a call in progress. Above it are C frames, and API functions that own nothing.
        unsafe { gibbous_abi::landing::jump(std::ptr::from_mut(landing).cast(), throw as usize) }
    }

    /// Empties the thread and closes its variables. That also forgets any calls that the host has left by `longjmp`.
    pub fn close(self) -> Result<()> {
        let (vm, mut thread) = (self.vm(), self.thread());
        if self.is_running() {
            vm.nesting = 0;
        }
        let may_have_been_left = self.is_running() || vm.roots.waiting.contains(&thread);
        if may_have_been_left && Landing::innermost(self).is_none_or(|landing| landing.thread != thread) {
            vm.forget_calls_on(thread);
        }
        (thread.landing, thread.barriers) = (0, (thread == vm.roots.main).into());
        let visit = vm.start_visit(thread);
        let outcome = as_callback(vm, |vm| vm.close_thread(thread));
        vm.end_visit(visit);
        outcome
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
