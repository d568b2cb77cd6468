//! The three stages of a compilation, and what passes between them.
//!
//! ```text
//! the Lua thread   begin ──▶ Draft ─────────────────────────▶ install ──▶ Code
//! any thread            └──▶ translate ──▶ Translation ───────┘
//! ```
//!
//! The program runs on during the second stage, and may free all that the first has seen. So that stage has only
//! addresses, which it copies and never follows.

use std::sync::Arc;

use gibbous_sys::tasks::Work;

use super::{Code, InlinedFunction, Stubs};
use crate::cache::{Site, SitePtr, Subject};
use crate::deopt::{Exit, FrameStates};
use crate::heap::{Gc, Header};
use crate::object::Prototype;
use crate::sequence_points::SequencePoints;
use crate::state::Vm;
use crate::table::ShapeId;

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

    /// Does all of a compilation that needs the live VM, and gives the rest as work for any thread. With `back_edge`, the
    /// code is entered from a running frame as that jump is taken.
    fn begin(
        &mut self,
        vm: &mut Vm,
        prototype: Gc<Prototype>,
        back_edge: Option<SitePtr>,
    ) -> Result<(Draft, Work<Translated>), Declined>;

    /// Makes machine code executable. All that the draft assumes is still true.
    fn install(&mut self, vm: &mut Vm, draft: Draft, translation: Translation) -> Result<Code, Declined>;

    /// Frees the machine code of something that `install` returned.
    fn release(&mut self, code: &Code);
}

/// What code that is not yet made will refer to and assume. [`Code`] explains the fields that it has too.
pub struct Draft {
    pub prototype: Gc<Prototype>,
    pub back_edge: Option<SitePtr>,
    pub frame_slots: usize,
    pub functions: Vec<InlinedFunction>,
    pub dependencies: Vec<Subject>,
    pub objects: Vec<Gc<Header>>,
    pub shapes: Vec<ShapeId>,
    /// The most that the code can allocate between two polls.
    pub cell_bytes: usize,
    /// About how much memory translating it takes. The time is in proportion.
    pub working_bytes: usize,
}

pub type Translated = Result<Translation, Declined>;

/// Machine code that has no address yet.
pub struct Translation {
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions.
    pub length: usize,
    /// The offset at which the interpreter enters.
    pub direct_entry: usize,
    pub spill_bytes: usize,
    pub points: SequencePoints,
    pub exits: Vec<Exit>,
    pub states: FrameStates,
}

// SAFETY: its only pointers are to sites. Nothing follows them before the state that owns those has installed it.
unsafe impl Send for Translation {}

/// What another thread may know of a function.
pub struct Outline {
    pub bytecode: Arc<gibbous_bytecode::Prototype>,
    first_site: usize,
}

impl Outline {
    pub fn of(prototype: &Prototype) -> Outline {
        Outline { bytecode: prototype.bytecode.clone(), first_site: prototype.first_site().address() }
    }

    /// Only for storing in a [`Translation`].
    pub fn site(&self, pc: usize) -> SitePtr {
        assert!(pc < self.bytecode.code.len());
        // SAFETY: a translation is dropped unread if one of its functions has died.
        unsafe { SitePtr::new((self.first_site as *mut Site).wrapping_add(pc)) }
    }
}
