//! Setting a thread's debug hook, and interrupting a script by means of one.

use super::{Call, HookFunction, Hooks, ThreadRef};
use crate::error::Result;
use crate::heap::Gc;
use crate::object::Thread;

#[derive(Clone, Copy)]
pub struct Hook {
    pub function: HookFunction,
    /// The bits of [`Hooks`].
    pub mask: u8,
    pub count: u32,
}

/// Lets a signal handler raise `interrupted!` in a state's main thread.
pub struct Interrupter(Gc<Thread>);

impl Interrupter {
    /// # Safety
    /// The state must still exist.
    pub unsafe fn interrupt(&self) {
        let stop = |call: &mut Call, _| {
            call.vm().current.set_hook(None, 0, 0);
            Err(call.error("interrupted!"))
        };
        self.0.set_hook(Some(stop), Hooks::CALL | Hooks::RETURN | Hooks::LINE | Hooks::COUNT, 1);
    }
}

impl Call {
    pub fn hook(&self, thread: ThreadRef) -> Option<Hook> {
        let keeper = self.vm().keeper_of_hook(thread.0);
        let hooks = &keeper.hooks;
        hooks.function.map(|function| Hook { function, mask: hooks.events(), count: hooks.count })
    }

    pub fn set_hook(&self, thread: ThreadRef, hook: Option<Hook>) {
        let keeper = self.vm().keeper_of_hook(thread.0);
        match hook {
            Some(Hook { function, mask, count }) => keeper.set_hook(Some(function), mask, count),
            None => keeper.set_hook(None, 0, 0),
        }
    }

    /// From a hook, calls the function that lies under the last `arguments` values, for no results.
    #[inline]
    pub fn call_from_hook(&mut self, arguments: usize) -> Result<()> {
        self.vm().run_unhooked(|vm| Call::new(vm).call(arguments, Some(0)))
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.vm().roots.main)
    }
}
