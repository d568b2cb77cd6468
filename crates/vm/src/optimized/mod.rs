//! Optimized code, as the VM sees it: when to ask for it, how to enter it, and how long it lives.

mod c_returns;
mod calls;
mod code;
mod draft;
mod jobs;
mod look_ahead;
mod tiering;
mod transition;

pub use calls::{call_builtin_from_optimized, call_from_optimized};
pub(crate) use code::CodeId;
pub(crate) use code::Codes;
pub use code::{Code, InlinedFunction, Validity};
pub use draft::{Declined, Draft, Optimizer, Outline, Translated, Translation};
pub use look_ahead::LookAheadRoom;
pub use tiering::{LONG_FUNCTION, Tiering};
pub use transition::{Departure, Stubs};

use crate::call::direct::Framed;
use crate::deopt::SAVED_REGISTERS;
use crate::hooks::Counting;
use crate::state::Vm;

/// The part of a state that belongs to optimized code.
#[repr(C)]
pub struct Optimized {
    /// How many times optimized code has given way to the interpreter, the collector or the poll word.
    pub interruptions: u64,
    /// The second half of the result of a helper that it calls.
    pub helper_payload: u64,
    /// Under deoptimization stress: how many guards pass before one is made to fail.
    pub guards_until_failure: i32,
    pub(crate) invalidation_count: u32,
    /// The general registers, then the floating-point ones, as it left them at its last exit.
    pub saved_registers: [u64; SAVED_REGISTERS],
    /// Where it calls anything but a Lua function or a known builtin: [`call_from_optimized`], or the C API's way in, which
    /// passes on to that whatever is no C function.
    pub native_entry: Framed,
    pub(crate) optimizer: Option<Box<dyn Optimizer>>,
    pub(crate) stubs: Stubs,
    pub(crate) codes: Codes,
    pub(crate) counting: Counting,
    pub(crate) jobs: jobs::Jobs,
    pub look_ahead: LookAheadRoom,
}

impl Default for Optimized {
    fn default() -> Optimized {
        Optimized {
            interruptions: 0,
            helper_payload: 0,
            guards_until_failure: 0,
            invalidation_count: 0,
            saved_registers: [0; _],
            native_entry: Framed(call_from_optimized),
            optimizer: None,
            stubs: Stubs::default(),
            codes: Codes::default(),
            counting: Counting::default(),
            jobs: jobs::Jobs::default(),
            look_ahead: LookAheadRoom::default(),
        }
    }
}

impl Vm {
    pub fn install_optimizer(&mut self, optimizer: Box<dyn Optimizer>) {
        self.optimized.stubs = optimizer.stubs();
        self.collector.prototypes.iter_mut().for_each(|prototype| prototype.entry = self.optimized.stubs.interpret);
        self.optimized.optimizer = Some(optimizer);
    }

    /// Moves every frame to the interpreter, because code that was compiled can no longer run.
    pub fn give_up_all_code(&mut self) {
        self.invalidate_without_blame(|_| true);
        // Without memory for that, the next poll tries again.
        self.review_frames().ok();
    }
}
