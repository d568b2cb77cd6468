//! The garbage collector: generational by sticky marks, and incremental.
//!
//! The invariant: a marked object that is black refers only to marked objects. The write barrier keeps it, by making
//! the object gray again or by marking what is stored. Marks stay after a collection, so marked means old. A young
//! collection marks from the roots and the gray objects, and frees what is still unmarked. A full one first flips the
//! epoch, which unmarks everything. Both go through the same [phases](Phase), in steps of bounded work; most young ones
//! take a single step. Threads have no barrier: one is made gray whenever it runs. Marking runs only at safepoints.

mod check;
mod cycle;
mod ephemerons;
mod external;
mod finalize;
mod generations;
mod mark;
mod metadata;
mod pacing;
mod parameters;
mod pipeline;
mod requests;
mod roots;
mod stacks;
mod weak;

use std::collections::VecDeque;

use foldhash::HashMap;
use generations::Generations;
use parameters::Parameters;
pub use roots::Roots;

use crate::debugging::ThreadId;
use crate::heap::{Gc, Header, Unfinished, Work};
use crate::object::{Prototype, Thread, Userdata};
use crate::table::Table;

const KB: usize = 1024;

/// The mode that `collectgarbage` reports. The collector works the same way in both, but for one promise of the
/// incremental mode: a finalizer that runs marks the end of a full collection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CollectorMode {
    #[default]
    Incremental,
    Generational,
}

/// When marking ends, each object that is still unmarked is *condemned*. The program can no longer reach it, so it may
/// run between the steps of the later phases too. What it allocates then is left to the next collection.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Marking what the program can reach. Dead weak values go as it ends.
    Marking,
    /// Picking out the condemned objects that have finalizers.
    Separating,
    /// Marking those, and what they refer to.
    Resurrecting,
    /// Removing dead weak keys.
    Clearing,
    /// Sweeping caches, code, shapes and prototypes.
    Forgetting,
    /// Freeing memory.
    Sweeping,
    #[default]
    Idle,
}

#[derive(Default)]
pub(crate) struct Collector {
    phase: Phase,
    /// Whether the present collection, or else the last, is a full one.
    is_full: bool,
    /// What is left of the present step.
    work: Work,
    /// The work that the present collection has done, and what it still owes for large allocations.
    work_done: usize,
    debt: usize,
    /// The furthest that the program has gone beyond its budget in this collection.
    largest_overrun: usize,
    /// The bytes that were marked, and those that the state held, when it started.
    marked_before: usize,
    held_before: usize,
    /// The roots have been marked since the program last ran.
    has_fresh_roots: bool,
    /// What the program has asked for. See [`Collector::mode`].
    asked_mode: CollectorMode,
    /// In a dialect that has a major mode: the old generation has outgrown its allowance, and no full collection since
    /// has freed much.
    is_major: bool,
    pub is_stopped: bool,
    /// A finalizer is running. Then the collector does not, and `collectgarbage` refuses its options.
    pub is_finalizing: bool,
    is_closing: bool,
    /// An emergency collection has not helped a finalizer, and would not help those that wait behind it until the heap
    /// has grown or shrunk.
    is_exhausted: bool,
    /// The dictionary that a finalizer of this batch has failed to grow since then. It is only compared.
    refused: Option<Gc<Table>>,
    /// The next paced collection is to be a whole full one.
    owes_full_cycle: bool,
    pub parameters: Parameters,
    nursery: pacing::Nursery,
    /// The bytes in use after the last full collection.
    baseline: usize,
    allocated_since_full: usize,
    /// How much of that young collections have freed.
    freed_since_full: usize,
    /// The bytes in use when the present or the last full collection started.
    in_use_before: usize,
    /// What explicit steps have paid toward a full collection, and how many in a row they have brought on.
    step_credit: usize,
    stepped_cycles: usize,
    /// The objects with finalizers that only a full collection can judge, less those that survived the last.
    waiting_owners: usize,
    /// Whether any has been made since marking last ended.
    has_new_owners: bool,
    /// How many the last young collection has judged.
    young_owners: usize,
    /// Memory outside the heap that has been taken since the last full collection, and that only one can free.
    metadata_growth: usize,
    /// How many times marking has ended.
    pub collections: u32,
    /// That count when the heap checker last had its turn.
    checked: u32,
    /// Large tables of which only the slots before the position have been scanned.
    pieces: Vec<(Gc<Table>, usize)>,
    /// Gray threads that go on running, or have more to be scanned. Marking comes to them when nothing else is left.
    running: Vec<Gc<Thread>>,
    deep_stacks: HashMap<Gc<Thread>, stacks::Scanned>,
    /// The bytes of the largest frame that this collection has scanned, or else the last. The next may meet it again.
    widest_frame: usize,
    weak: weak::WeakTables,
    /// Marking has ended in this very step, and dead weak values are still in their tables.
    keeps_dead_values: bool,
    /// A full collection has yet to drop the shared metatables of dead classes.
    has_classes_to_judge: bool,
    /// Whether a weak entry has been cleared since this was last reset.
    pub cleared_weak_entries: bool,
    metadata: metadata::Progress,
    finalizable: Generations<Gc<Header>>,
    /// Those of them that this collection has found dead, and how many of these it has marked.
    separated: Vec<Gc<Header>>,
    resurrected: usize,
    /// What each collection has separated. The oldest batch is finalized first, from its end.
    to_finalize: VecDeque<Vec<Gc<Header>>>,
    /// The last run of finalizers has left some for the next.
    has_backlog: bool,
    /// The bytes of these lists that count against the memory limit.
    list_bytes: usize,
    /// They own memory outside the heap, and are freed by a full collection.
    pub prototypes: Vec<Gc<Prototype>>,
    pub capturing_threads: Generations<Gc<Thread>>,
    /// The coroutines of a state that has a debugger, in the order of their numbers.
    pub numbered_threads: Generations<(ThreadId, Gc<Thread>)>,
    pub destructible: Generations<Gc<Userdata>>,
    pub external_buffers: external::ExternalBuffers,
}

impl Collector {
    /// The mode whose parameters and promises hold.
    fn mode(&self) -> CollectorMode {
        if self.is_major { CollectorMode::Incremental } else { self.asked_mode }
    }

    /// Returns the mode that was asked for before.
    pub fn set_mode(&mut self, mode: CollectorMode) -> CollectorMode {
        self.is_major = false;
        std::mem::replace(&mut self.asked_mode, mode)
    }

    fn unfinished(&self) -> Unfinished {
        match (self.pieces.is_empty(), self.weak.has_positions()) {
            (true, false) => Unfinished::None,
            (true, true) => Unfinished::WeakTables,
            (false, _) => Unfinished::AnyTable,
        }
    }

    /// Whether a full collection has seen the last of the stacks, and has yet to finish with caches and code.
    pub fn has_ended_marking(&self) -> bool {
        self.is_full && (Phase::Separating..Phase::Sweeping).contains(&self.phase)
    }

    /// Whether a finalizer wants to grow the dictionary that an earlier one could not. Thousands may be waiting to try,
    /// and each would pass over all its entries before it failed.
    #[inline]
    pub fn has_refused(&self, table: Gc<Table>) -> bool {
        self.is_exhausted && self.is_finalizing && self.refused == Some(table)
    }

    pub fn note_refused(&mut self, table: Gc<Table>) {
        self.refused = self.is_exhausted.then_some(table);
    }

    /// The dead objects whose finalizers have yet to run.
    pub fn due_for_finalizers(&self) -> impl Iterator<Item = Gc<Header>> {
        self.to_finalize.iter().flatten().copied()
    }

    fn is_in_full_cycle(&self) -> bool {
        self.is_full && self.phase != Phase::Idle
    }

    fn size_of_lists(&self) -> usize {
        let batches: usize = self.to_finalize.iter().chain([&self.separated]).map(Vec::capacity).sum();
        // Every object with a finalizer may have to be separated.
        2 * self.finalizable.size_in_bytes()
            + self.capturing_threads.size_in_bytes()
            + self.destructible.size_in_bytes()
            + self.external_buffers.size_in_bytes()
            + self.weak.size_in_bytes()
            + (batches + 2 * self.pieces.capacity() + self.running.capacity()) * size_of::<usize>()
    }
}
