//! The counters of [probes](gibbous_bytecode::probes), and the tool that puts probes in each chunk as it is loaded.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gibbous_bytecode::probes::MOST_COUNTERS;
use gibbous_sys::pages::{self, Access};

use super::Function;
use crate::state::Vm;

/// A child of `fork` finds them all zero, so what its parent has counted is not reported twice.
pub struct Counts {
    start: usize,
}

impl Counts {
    const BYTES: usize = MOST_COUNTERS * size_of::<u64>();

    pub fn new() -> io::Result<Counts> {
        let start = pages::reserve(Counts::BYTES, Access::ReadWrite).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the pages have just been mapped, and zeros are as good as any counts.
        unsafe { pages::clear_in_children(start..start + Counts::BYTES) };
        Ok(Counts { start })
    }

    #[inline(always)]
    fn cell(&self, counter: usize) -> &AtomicU64 {
        // SAFETY: the word lies in the mapping.
        unsafe { AtomicU64::from_ptr((self.start as *mut u64).add(counter % MOST_COUNTERS)) }
    }

    pub fn get(&self, counter: usize) -> u64 {
        self.cell(counter).load(Ordering::Relaxed)
    }
}

impl Drop for Counts {
    fn drop(&mut self) {
        // SAFETY: this is the mapping, and the state whose code used it is gone.
        unsafe { pages::unmap(self.start..self.start + Counts::BYTES) };
    }
}

pub(crate) struct Probing {
    counts: Arc<Counts>,
    rewrite: Box<dyn FnMut(&Function) -> Function>,
}

impl Vm {
    /// From now on, each chunk that is loaded runs as what `rewrite` makes of it. This can be done only once.
    pub fn probe(&mut self, counts: Arc<Counts>, rewrite: impl FnMut(&Function) -> Function + 'static) {
        assert!(self.probing.is_none(), "code may have the addresses of the earlier counters");
        self.probing = Some(Probing { counts, rewrite: Box::new(rewrite) });
    }

    pub(crate) fn with_probes(&mut self, chunk: &Function) -> Option<Function> {
        self.probing.as_mut().map(|probing| (probing.rewrite)(chunk))
    }

    fn counter(&self, counter: usize) -> &AtomicU64 {
        self.probing.as_ref().expect("only the rewriting of a chunk makes probes").counts.cell(counter)
    }

    /// Only the state's thread writes a counter, so this needs no locked instruction.
    #[inline(always)]
    pub(crate) fn count(&self, counter: usize) {
        let cell = self.counter(counter);
        cell.store(cell.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    pub fn address_of_counter(&self, counter: usize) -> usize {
        self.counter(counter).as_ptr() as usize
    }
}
