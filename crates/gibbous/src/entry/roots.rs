//! The roots that keep handles' values alive. A handle may be dropped on any thread, and never waits for the state: its
//! root is then put on a list, which whoever enters next empties.

use super::{Core, Inside, RawValue, Shared};
use std::sync::atomic::Ordering;

impl Shared {
    pub fn release(&self, root: usize) {
        if self.core.is_owned_by_current_thread() {
            return self.core.lock().drop_root(root);
        }
        let mut released = self.released.lock();
        released.push(root);
        self.has_released.store(true, Ordering::Relaxed);
    }
}

impl Core {
    #[inline]
    fn drop_root(&self, index: usize) {
        // SAFETY: whoever has the core has the state, and none of the host's code runs while the roots are read.
        if let Some(vm) = unsafe { self.vm.get().as_mut() } {
            vm.roots.handles[index] = RawValue::NIL;
            self.free_roots.borrow_mut().push(index);
        }
    }
}

impl Inside<'_> {
    /// Keeps a value alive until [`Shared::release`] is given the result.
    #[inline]
    pub fn add_root(self, value: RawValue) -> usize {
        self.drop_released_roots();
        let roots = &mut self.vm().roots.handles;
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
}
