//! Optimized code, as the VM sees it: when to ask for it, how to enter it, and how long it lives.

mod calls;
mod code;
mod tiering;
mod transition;

pub use calls::{call_builtin_from_optimized, call_from_optimized};
pub(crate) use code::CodeId;
pub(crate) use code::Codes;
pub use code::{Code, InlinedFunction, Validity};
pub use tiering::{LONG_FUNCTION, Tiering};
pub use transition::{Departure, Stubs};

use crate::cache::SitePtr;
use crate::heap::Gc;
use crate::object::Prototype;
use crate::state::Vm;

/// Why a function is left to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declined {
    ForGood,
    /// Memory is short, or the script is being stopped.
    ForNow,
}

/// What the VM needs from a JIT.
pub trait Optimizer {
    fn stubs(&self) -> Stubs;

    /// Compiles a function. With `back_edge`, the code is entered from the running frame as that jump is taken.
    fn compile(&mut self, vm: &mut Vm, prototype: Gc<Prototype>, back_edge: Option<SitePtr>) -> Result<Code, Declined>;

    /// Frees the machine code of something that `compile` returned.
    fn release(&mut self, code: &Code);
}

impl Vm {
    pub fn install_optimizer(&mut self, optimizer: Box<dyn Optimizer>) {
        self.stubs = optimizer.stubs();
        self.prototypes.iter_mut().for_each(|prototype| prototype.entry = self.stubs.interpret);
        self.optimizer = Some(optimizer);
    }

    /// Moves every frame to the interpreter, because code that was compiled can no longer run.
    pub fn give_up_all_code(&mut self) {
        self.invalidate_without_blame(|_| true);
        // Without memory for that, the next poll tries again.
        self.review_frames().ok();
    }
}
