//! Choosing some allocations to stand for all, and following each until it dies.
//!
//! Every byte is as likely as any other to be chosen. Nothing is added to the bumping of a cursor: a run of cells is just cut short
//! before the cell that is to be a sample, so that taking that cell needs a refill.

use std::cell::RefCell;

use foldhash::HashMap;

use super::block::{CELL_SIZES, CLASSES};
use super::{Heap, Poll};

/// The bytes between samples start at the first of these, so that a small program has enough, and grow to the second.
const LEAST_INTERVAL: f64 = 512.0;
const GREATEST_INTERVAL: f64 = (256 << 10) as f64;
/// The interval is about this part of all that has been allocated.
const SAMPLES_AT_EACH_SCALE: f64 = 4096.0;

#[derive(Clone, Copy)]
pub struct Sample {
    /// The bytes that it stands for.
    pub bytes: u64,
    /// The observer's number for where it was allocated.
    pub origin: u32,
}

struct Unplaced {
    /// Its address and whether it is large, for as long as it lives.
    memory: Option<(usize, bool)>,
    bytes: u64,
}

#[derive(Default)]
struct Followed {
    /// Those for which the stack has yet to be walked.
    unplaced: Vec<Unplaced>,
    /// Cells from before the last collection and since, with their addresses.
    old: Vec<(usize, Sample)>,
    young: Vec<(usize, Sample)>,
    /// A large allocation that grows in place may be chosen again.
    large: HashMap<usize, Vec<Sample>>,
}

pub(crate) struct Sampler {
    random: fastrand::Rng,
    allocated: f64,
    /// For each class, the end of its cursor if the cell after that is a sample, and the interval that has chosen it.
    due: [(usize, f64); CLASSES],
    followed: RefCell<Followed>,
}

impl Sampler {
    pub fn new(seed: u64) -> Sampler {
        Sampler {
            random: fastrand::Rng::with_seed(seed),
            allocated: 0.0,
            due: Default::default(),
            followed: RefCell::default(),
        }
    }

    fn interval(&self) -> f64 {
        (self.allocated / SAMPLES_AT_EACH_SCALE).clamp(LEAST_INTERVAL, GREATEST_INTERVAL)
    }

    /// How many allocations of this size go by before one is chosen.
    fn gap(&mut self, size: usize) -> usize {
        (-(1.0 - self.random.f64()).ln() * self.interval() / size as f64) as usize
    }

    fn take(&mut self, memory: (usize, bool), size: usize, interval: f64, poll: &Poll) {
        let chance = -(-(size as f64) / interval).exp_m1();
        let bytes = (size as f64 / chance).round();
        self.allocated += bytes;
        self.followed.get_mut().unplaced.push(Unplaced { memory: Some(memory), bytes: bytes as u64 });
        poll.request(Poll::SAMPLE);
    }

    /// The most cells that the next run of a class may have, its first included.
    pub(super) fn cells_until_sample(&mut self, class: usize) -> usize {
        self.gap(CELL_SIZES[class].into()).saturating_add(1)
    }

    /// Gives each sample since the last call the origin that `place` gives for its bytes.
    pub fn place(&self, mut place: impl FnMut(u64) -> u32) {
        let followed = &mut *self.followed.borrow_mut();
        for Unplaced { memory, bytes } in followed.unplaced.drain(..) {
            let sample = Sample { bytes, origin: place(bytes) };
            match memory {
                Some((address, true)) => followed.large.entry(address).or_default().push(sample),
                Some((address, false)) => followed.young.push((address, sample)),
                None => {}
            }
        }
    }

    pub fn has_unplaced(&self) -> bool {
        !self.followed.borrow().unplaced.is_empty()
    }

    /// Those that no collection has found dead.
    pub fn live(&self) -> Vec<Sample> {
        let followed = self.followed.borrow();
        let cells = followed.old.iter().chain(&followed.young).map(|cell| cell.1);
        cells.chain(followed.large.values().flatten().copied()).collect()
    }

    /// A large allocation has been freed, or now starts elsewhere.
    pub(super) fn move_large(&mut self, from: usize, to: Option<usize>) {
        let followed = self.followed.get_mut();
        let samples = followed.large.remove(&from);
        followed.large.extend(to.zip(samples));
        for sample in followed.unplaced.iter_mut().filter(|sample| sample.memory == Some((from, true))) {
            sample.memory = to.map(|to| (to, true));
        }
    }
}

impl Heap {
    /// Call it when a cursor that ended at `old_end` has been given a run from `cell` on, of at most `most_cells`.
    #[cold]
    pub(super) fn sample_run(&mut self, class: usize, old_end: usize, cell: usize, most_cells: usize) {
        let Some(sampler) = &mut self.sampler else { return };
        let (size, end) = (usize::from(CELL_SIZES[class]), self.cursors[class].end);
        let (interval, (due_at, due_interval)) = (sampler.interval(), sampler.due[class]);
        sampler.due[class] = (if (end - cell) / size == most_cells { end } else { 0 }, interval);
        if due_at != 0 && due_at == old_end {
            sampler.take((cell, false), size, due_interval, &self.poll);
        } else if sampler.gap(size) == 0 {
            sampler.take((cell, false), size, interval, &self.poll);
        }
    }

    #[inline]
    pub(super) fn sample_large(&mut self, address: usize, size: usize) {
        if let Some(sampler) = self.sampler.as_mut().filter(|_| size > 0)
            && sampler.gap(size) == 0
        {
            sampler.take((address, true), size, sampler.interval(), &self.poll);
        }
    }

    /// Call it once nothing more will be marked, and before anything is freed.
    pub(crate) fn forget_dead_samples(&mut self, is_full: bool) {
        let Some(mut sampler) = self.sampler.take() else { return };
        let Followed { unplaced, old, young, large } = sampler.followed.get_mut();
        for sample in unplaced {
            sample.memory.take_if(|&mut (address, is_large)| !self.keeps(address, is_large));
        }
        if is_full {
            young.append(old);
        }
        young.retain(|cell| self.keeps(cell.0, false));
        // What has been allocated since marking ended is kept, but is still young.
        old.extend(young.extract_if(.., |cell| super::block::is_marked(cell.0, self.epoch)));
        large.retain(|&address, _| self.keeps(address, true));
        self.sampler = Some(sampler);
    }

    /// Samples from now on, or stops and forgets the samples.
    pub(crate) fn set_sampler(&mut self, sampler: Option<Sampler>) {
        self.retire_cursors();
        self.sampler = sampler.map(Box::new);
    }
}
