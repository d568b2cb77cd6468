//! Growing and tidying a large dictionary a little at a time, as keys are added.
//!
//! Rebuilding millions of entries at once would stop the program for a tenth of a second. So a dictionary that can grow
//! where it is starts early, when it is nearly full. Lookups and traversals know nothing of this: between any two steps
//! each key is in the chain of its bucket, and the entries are in the order of insertion.
//!
//! To **grow**, it needs twice the buckets. Each is first *copied* to a twin, so that both lead to the same chain, and
//! the capacity can double. Then the chains are *split*: each entry leaves that of the twin to which it does not hash.
//!
//! ```text
//! copied   bucket ─┬─▶ c ─▶ b ─▶ a        split   bucket ─▶ c ─▶ a
//!          twin   ─┘                              twin   ─▶ b
//! ```
//!
//! To **tidy**, the entries with values *slide* down over those without, and the link to each is put right.

use std::ops::Range;

use super::dictionary::{DEAD_KEY, LARGEST_CAPACITY, sides_of};
use super::nominal::Census;
use super::{Entry, Table, Tables};
use crate::heap::{Gc, Heap, Notes};
use crate::slot::Slot;
use crate::value::Tag;

/// A step is taken each time that so many keys have been added.
const INTERVAL: u32 = 16;
/// No smaller dictionary is given room to grow, even under stress.
const SMALLEST_TENDED: u32 = 1024;
/// The work starts when one entry in so many is free, and has to be done before none is.
const LEAD: usize = 16;
/// How many buckets or entries a step deals with. A slide has to pass all entries, and a copy as many buckets.
const COPIED: usize = 2 * LEAD * INTERVAL as usize;
const SLID: usize = 3 * LEAD * INTERVAL as usize / 2;
const SPLIT: usize = 4 * INTERVAL as usize;
/// The entries whose buckets are fetched from memory together.
const BATCH: usize = 64;
const COUNTED: usize = 16 * INTERVAL as usize;
const SAMPLES: usize = 512;

#[repr(u32)]
#[derive(Clone, Copy)]
enum Progress {
    /// This is what zeros mean.
    Idle = 0,
    /// So many buckets have twins, which know of the entries before `known`.
    Copying { copied: u32, known: u32 },
    /// So many of the oldest entries are still in two chains.
    Splitting { left: u32 },
    /// The entries from `write` up to `read` are vacant, and in no chain.
    Sliding { write: u32, read: u32 },
    /// It will be rebuilt at once when it is full.
    Waiting,
}

/// What the collector has to be told after a step.
pub(crate) struct Tended {
    /// The bytes of entries that have been filled since the last.
    pub filled: usize,
    /// The indices to which entries have moved.
    pub moved: Range<usize>,
}

/// What a large dictionary keeps in the notes of its buffer.
struct Upkeep {
    progress: Progress,
    /// Of as many entries as its total, from the first. Some of them may have been cleared since.
    census: Census,
}

const _: () = assert!(size_of::<Upkeep>() <= size_of::<Notes>());

impl Upkeep {
    fn count_up_to(&mut self, table: Gc<Table>, end: usize) {
        let indices = self.census.total..end.min(table.entry_count as usize);
        self.census.add_all(indices.map(|index| table.entry(index).integer_key()));
    }
}

/// What a bucket, or the entry before it in a chain, holds to lead to an entry.
fn link_to(index: usize) -> u32 {
    ((index + 1) * size_of::<Entry>()) as u32
}

impl Table {
    /// Whether [`Tables::tend_dictionary`] has to be called before the next key is added.
    #[inline(always)]
    pub(crate) fn is_due_for_tending(&self) -> bool {
        (self.entry_count + 1).is_multiple_of(INTERVAL) && self.slot_capacity >= SMALLEST_TENDED
    }

    /// The hashes of up to [`BATCH`] entries with the bits of `flip` changed. Their chains start to be fetched.
    fn fetch_chains(&self, indices: Range<usize>, flip: u32, heap: &Heap) -> [u32; BATCH] {
        let mut hashes = [0; BATCH];
        let strings = indices.clone().filter_map(|index| self.entry(index).key()?.as_string());
        strings.for_each(|string| heap.prefetch_address(string.address()));
        for (hash, index) in hashes.iter_mut().zip(indices.clone()) {
            *hash = self.entry(index).hash() ^ flip;
            heap.prefetch_address(self.bucket(*hash).address());
        }
        hashes[..indices.len()]
            .iter()
            .for_each(|&hash| heap.prefetch_address(self.linked(*self.bucket(hash)).address()));
        hashes
    }

    /// Gives twins to some of the buckets, which are numbered from the lowest address.
    fn copy_buckets(&self, numbers: Range<usize>) {
        let count = self.slot_capacity as usize;
        let first = self.bucket(numbers.start as u32).as_ptr();
        // SAFETY: room has been made for as many buckets again below them.
        unsafe { first.sub(count).copy_from_nonoverlapping(first, numbers.len()) };
    }

    /// Whether about a fifth of the entries, or more, would go if it were tidied.
    pub(crate) fn is_worth_tidying(&self) -> bool {
        // Multiples of the golden ratio spread evenly, whatever pattern the removed keys have.
        let spread = |nth: usize| ((nth as u32).wrapping_mul(0x9e37_79b1) as usize * self.entry_count as usize) >> 32;
        (0..SAMPLES).filter(|&nth| self.entry(spread(nth)).slot.tag == Tag::Nil).count() * 5 >= SAMPLES
    }
}

impl Tables<'_> {
    /// Takes the next step for a dictionary that is about to be given a key, if it is large and has any to take.
    #[inline(never)]
    pub(crate) fn tend_dictionary(&mut self, table: Gc<Table>) -> Option<Tended> {
        let mut upkeep = self.upkeep_of(table)?;
        let mut moved = 0..0;
        let end = upkeep.census.total + COUNTED;
        upkeep.count_up_to(table, end);
        let next = match upkeep.progress {
            Progress::Idle => self.plan(table),
            Progress::Copying { copied, known } => self.copy_some(table, copied as usize, known as usize),
            Progress::Splitting { left } => self.split_some(table, left as usize),
            Progress::Sliding { write, read } => self.slide_some(table, write as usize, read as usize, &mut moved),
            Progress::Waiting => Progress::Waiting,
        };
        // The notes have moved if the buffer has grown.
        self.upkeep_of(table).into_iter().for_each(|mut upkeep| upkeep.progress = next);
        Some(Tended { filled: INTERVAL as usize * size_of::<Entry>(), moved })
    }

    fn upkeep_of(&self, table: Gc<Table>) -> Option<Gc<Upkeep>> {
        // SAFETY: it fits in the notes, nothing else uses them, and zeros are a valid one.
        self.heap.notes_of(table.slot_buffer()?).map(|notes| unsafe { notes.cast() })
    }

    /// Call when a dictionary's entries have all been put in place, as by rebuilding it.
    pub(super) fn stop_tending(&mut self, table: Gc<Table>) {
        if let Some(mut upkeep) = self.upkeep_of(table) {
            *upkeep = Upkeep { progress: Progress::Idle, census: Census::default() };
        }
    }

    /// The keys that a large dictionary has, and some that it has lost, unless many are about to be dropped.
    pub(super) fn running_census(&mut self, table: Gc<Table>) -> Option<Gc<Census>> {
        let mut upkeep = self.upkeep_of(table).filter(|_| table.entry_count >= SMALLEST_TENDED)?;
        if matches!(upkeep.progress, Progress::Sliding { .. } | Progress::Waiting) || table.is_worth_tidying() {
            return None;
        }
        upkeep.count_up_to(table, usize::MAX);
        // SAFETY: the caller reads it before the buffer changes.
        Some(unsafe { Gc::to(&raw const upkeep.census) })
    }

    fn plan(&mut self, table: Gc<Table>) -> Progress {
        let capacity = table.slot_capacity as usize;
        if capacity - table.entry_count as usize > capacity / LEAD {
            return Progress::Idle;
        }
        if table.is_worth_tidying() {
            return Progress::Sliding { write: 0, read: 0 };
        }
        let buffer = table.slot_buffer().filter(|_| capacity < LARGEST_CAPACITY);
        match buffer.is_some_and(|buffer| self.heap.make_room_around(buffer, sides_of(2 * capacity))) {
            true => Progress::Copying { copied: 0, known: table.entry_count },
            false => Progress::Waiting,
        }
    }

    fn copy_some(&mut self, mut table: Gc<Table>, copied: usize, known: usize) -> Progress {
        let count = table.slot_capacity as usize;
        let changed = (known..table.entry_count as usize).map(|index| table.entry(index).hash() as usize % count);
        changed.filter(|&number| number < copied).for_each(|number| table.copy_buckets(number..number + 1));
        // The last twins go where the heap has its record of the buffer.
        if copied + COPIED + Heap::FRONT / size_of::<u32>() < count {
            table.copy_buckets(copied..copied + COPIED);
            return Progress::Copying { copied: (copied + COPIED) as u32, known: table.entry_count };
        }
        table.slot_buffer().into_iter().for_each(|(buffer, _)| {
            self.heap.move_front(buffer, sides_of(2 * count).below);
        });
        table.copy_buckets(copied..count);
        table.slot_capacity *= 2;
        Progress::Splitting { left: table.entry_count }
    }

    /// The newest go first, as each is then the first of what the two chains share.
    fn split_some(&mut self, table: Gc<Table>, left: usize) -> Progress {
        const _: () = assert!(SPLIT <= BATCH);
        let first = left.saturating_sub(SPLIT);
        let twins = table.fetch_chains(first..left, table.slot_capacity / 2, self.heap);
        for index in (first..left).rev() {
            table.replace_link(twins[index - first], link_to(index), table.entry(index).slot.next);
        }
        if first == 0 { Progress::Idle } else { Progress::Splitting { left: first as u32 } }
    }

    fn slide_some(
        &mut self,
        mut table: Gc<Table>,
        mut write: usize,
        read: usize,
        moved: &mut Range<usize>,
    ) -> Progress {
        let (first_written, end) = (write, (read + SLID).min(table.entry_count as usize));
        let keeps_integers = table.keeps_cleared_integers();
        for first in (read..end).step_by(BATCH) {
            let indices = first..end.min(first + BATCH);
            for (index, hash) in indices.clone().zip(table.fetch_chains(indices, 0, self.heap)) {
                write += usize::from(table.slide(index, write, hash, keeps_integers));
            }
        }
        *moved = first_written..write;
        if end < table.entry_count as usize {
            return Progress::Sliding { write: write as u32, read: end as u32 };
        }
        table.entry_count = write as u32;
        self.stop_tending(table);
        if write < table.slot_capacity as usize / 8 {
            *moved = 0..0;
            self.heap.note_rearranged(table);
            self.tidy_dictionary(table, true);
        }
        Progress::Idle
    }
}

impl Table {
    /// Moves an entry down to a vacant one if it stays, and tells whether it does. Otherwise it becomes vacant.
    #[inline]
    fn slide(&self, from: usize, to: usize, hash: u32, keeps_integers: bool) -> bool {
        let (mut source, mut target) = (self.entry(from), self.entry(to));
        let stays = source.stays(keeps_integers);
        if stays && from == to {
            return true;
        }
        self.replace_link(hash, link_to(from), if stays { link_to(to) } else { source.slot.next });
        if stays {
            if target.slot.watch & Slot::SKIPPED != 0 {
                self.stop_skipping(target.slot_pointer());
            }
            let slot = Slot { watch: source.slot.watch & !Slot::SKIPPED, ends_skipped_run: false, ..source.slot };
            *target = Entry { slot, key_payload: source.key_payload };
        }
        (source.slot.tag, source.slot.key_tag) = (Tag::Nil, DEAD_KEY);
        stays
    }
}
