//! The garbage collector: generational by sticky marks, and incremental for full collections.
//!
//! The invariant: a marked object that is black refers only to marked objects. The write barrier keeps it, by making
//! the object gray again or by marking what is stored. Marks stay after a collection, so marked means old. A young
//! collection marks from the roots and the gray objects, and frees what is still unmarked. A full one first flips the
//! epoch, which unmarks everything; it marks in steps, during which there are no young collections, and then sweeps in
//! steps. Threads have no barrier: one is made gray whenever it runs. The collector runs only at safepoints.

mod check;
mod cycle;
mod finalize;
mod generations;
mod mark;
mod pacing;
mod parameters;
mod requests;
mod weak;

use std::collections::VecDeque;

use generations::Generations;
use parameters::Parameters;

use crate::debugging::ThreadId;
use crate::heap::Gc;
use crate::object::{Thread, Userdata};
use crate::table::Table;
use crate::value::Value;

const KB: usize = 1024;

/// The mode that `collectgarbage` reports. The collector works the same way in both, but for one promise of the
/// incremental mode: a finalizer that runs marks the end of a full collection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CollectorMode {
    #[default]
    Incremental,
    Generational,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    Marking,
    Sweeping,
}

pub(crate) struct Collector {
    phase: Phase,
    pub mode: CollectorMode,
    pub is_stopped: bool,
    /// A finalizer is running. Then the collector does not, and `collectgarbage` refuses its options.
    pub is_finalizing: bool,
    is_closing: bool,
    /// An emergency collection has not helped one of the finalizers that are running, and would not help the next.
    is_exhausted: bool,
    /// The next paced collection is to be a whole full one.
    owes_full_cycle: bool,
    pub parameters: Parameters,
    nursery: usize,
    /// The bytes in use after the last full collection.
    baseline: usize,
    allocated_since_full: usize,
    step_credit: usize,
    /// The objects with finalizers that only a full collection can judge, less those that survived the last.
    waiting_owners: usize,
    /// How many the last young collection has judged.
    young_owners: usize,
    /// Memory outside the heap that has been taken since the last full collection, and that only one can free.
    metadata_growth: usize,
    /// How many times memory has been made free.
    pub collections: u32,
    /// Large tables of which only the slots before the position have been scanned.
    pieces: Vec<(Gc<Table>, usize)>,
    /// Gray threads that go on running while a full collection marks. They are scanned when nothing else is left.
    running: Vec<Gc<Thread>>,
    weak: weak::WeakTables,
    /// Whether a weak entry has been cleared since this was last reset.
    pub cleared_weak_entries: bool,
    finalizable: Generations<Value>,
    to_finalize: VecDeque<Value>,
    pub capturing_threads: Generations<Gc<Thread>>,
    /// The coroutines of a state that has a debugger, in the order of their numbers.
    pub numbered_threads: Generations<(ThreadId, Gc<Thread>)>,
    pub destructible: Generations<Gc<Userdata>>,
}

impl Default for Collector {
    fn default() -> Collector {
        Collector {
            phase: Phase::Idle,
            mode: CollectorMode::default(),
            is_stopped: false,
            is_finalizing: false,
            is_closing: false,
            is_exhausted: false,
            owes_full_cycle: false,
            parameters: Parameters::default(),
            nursery: pacing::SMALLEST_NURSERY,
            baseline: 0,
            allocated_since_full: 0,
            step_credit: 0,
            waiting_owners: 0,
            young_owners: 0,
            metadata_growth: 0,
            collections: 0,
            pieces: Vec::new(),
            running: Vec::new(),
            weak: weak::WeakTables::default(),
            cleared_weak_entries: false,
            finalizable: Generations::default(),
            to_finalize: VecDeque::new(),
            capturing_threads: Generations::default(),
            numbered_threads: Generations::default(),
            destructible: Generations::default(),
        }
    }
}

impl Collector {
    #[inline(always)]
    pub fn is_scanning_in_pieces(&self) -> bool {
        !self.pieces.is_empty()
    }
}
