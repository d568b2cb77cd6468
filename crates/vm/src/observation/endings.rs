//! The moments at which a tool wants to look at the heap, because the program's frames are about to go: when its script ends,
//! and when memory has run out. At exit, what only their variables held would be garbage.

use gibbous_bytecode::operation::Operation;

use crate::api::{Call, Val};
use crate::cache::SiteKind;
use crate::error::{Result, Throw};
use crate::state::Vm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Script,
    Memory,
}

#[derive(Default)]
pub(crate) struct Endings {
    listener: Option<fn(&Call, Ending)>,
    /// The address of the script's prototype, or 0.
    script: usize,
}

impl Call {
    /// `listener` may collect in an emergency and read the heap, and must change nothing else.
    pub fn listen_for_endings(&self, listener: fn(&Call, Ending)) {
        self.vm().endings.listener = Some(listener);
    }

    /// Notes that the program ends when this function does. Each of its ways out becomes a trap.
    pub fn set_script(&self, function: Val) -> Result<()> {
        let vm = self.vm();
        let (Some(closure), Some(_)) = (function.raw().as_closure(), vm.endings.listener) else { return Ok(()) };
        let mut prototype = closure.prototype;
        vm.prepare_sites(prototype)?;
        vm.endings.script = prototype.address();
        for (pc, operation) in prototype.bytecode().operations() {
            if matches!(operation, Operation::Return { .. } | Operation::TailCall { .. }) {
                prototype.sites[pc.0].kind = SiteKind::Trap;
            }
        }
        Ok(())
    }

    /// Call it while the script's frames are still there, as from the message handler of an error that nothing catches.
    pub fn note_end_of_script(&self) {
        if std::mem::take(&mut self.vm().endings.script) != 0 {
            self.vm().report_ending(Ending::Script);
        }
    }
}

impl Vm {
    #[cold]
    pub(crate) fn report_ending(&mut self, ending: Ending) {
        if let Some(listener) = self.endings.listener {
            listener(Call::new(self), ending);
        }
    }

    /// Call it at a trap, in a frame of `prototype`.
    pub(crate) fn pass_trap(&mut self, prototype: usize, operation: Operation) {
        match operation {
            _ if prototype != self.endings.script => {}
            Operation::Return { .. } => Call::new(self).note_end_of_script(),
            // After `return main()` the script has no frame, but what `main` has captured is still the program's.
            Operation::TailCall { function, .. } => self.roots.last_callee = (self.current.base + function.0).get(),
            _ => {}
        }
    }

    /// Call it as an error starts to unwind the stack.
    #[inline]
    pub(crate) fn report_ending_by(&mut self, throw: Throw) {
        match throw {
            Throw::Memory => self.report_ending(Ending::Memory),
            Throw::Abort if self.stop_reason().is_some() => Call::new(self).note_end_of_script(),
            _ => {}
        }
    }
}
