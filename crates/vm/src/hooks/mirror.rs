//! The stack that a hook written in C sees: the values of the function that caused the event.
//!
//! PUC Lua runs such a hook in that function's own frame, so index 1 is its first argument or register. Here a hook has
//! a frame of its own, which starts with copies. A second set of copies, in a frame below, tells which of them the hook
//! has changed, so that writing those back does not undo what `lua_setlocal` or a called function has done.
//!
//! ```text
//! | function | values | hook | as last seen | hook | copies, and whatever the hook pushes
//! ```

use std::ops::Range;

use crate::api::{Call, Val};
use crate::call::builtin::HOOK;
use crate::error::Result;
use crate::slot::SlotPtr;
use crate::state::Vm;

/// The values of the frame under the hidden one whose values start at `base`.
fn values_under(base: SlotPtr) -> Range<SlotPtr> {
    (base - 1).link().caller(base - 1) + 1..base - 2
}

impl Vm {
    /// From the empty frame of a hook, makes the two sets of copies. They go when that frame does.
    pub fn mirror_hooked_frame(&mut self) -> Result<()> {
        self.copy_values_under()?;
        self.retrying(|vm| vm.enter_aside(&HOOK))?;
        self.copy_values_under()
    }

    fn copy_values_under(&mut self) -> Result<()> {
        let mut thread = self.current;
        let Range { start, end } = values_under(thread.base);
        self.retrying(|vm| vm.ensure_stack(end - start))?;
        let values = values_under(thread.base);
        values.start.until(values.end).for_each(|slot| thread.push(slot.get()));
        Ok(())
    }

    /// Writes the copies that the hook has changed to the function's frame, and brings the others up to date.
    pub fn reconcile_hooked_frame(&mut self) -> Result<()> {
        let thread = self.current;
        let seen = values_under(thread.base);
        let originals = values_under(seen.start).start;
        let kept = thread.top.max(thread.base) - thread.base;
        for index in 0..kept.min(seen.end - seen.start) {
            let (copy, seen) = (thread.base + index, seen.start + index);
            if !copy.get().is_identical(seen.get()) {
                let call = Call::new(self);
                if let Some(frame) = call.frame(call.thread(), 0) {
                    frame.set_local(index as i32 + 1, Val::new(copy.get()))?;
                }
            }
            copy.set((originals + index).get());
            seen.set((originals + index).get());
        }
        Ok(())
    }
}
