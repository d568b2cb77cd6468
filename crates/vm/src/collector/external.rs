//! The host's buffers that strings keep, and giving them back when those die.

use foldhash::HashMap;

use super::generations::Generations;
use crate::heap::{Gc, Heap, Work};
use crate::string::{ExternalBuffer, Str};

#[derive(Default)]
pub(crate) struct ExternalBuffers {
    /// The keys of `buffers`.
    pub(super) strings: Generations<Gc<Str>>,
    buffers: HashMap<Gc<Str>, ExternalBuffer>,
    /// Those whose short string has been given another. The host may still be reading one that it has just pushed, so
    /// they wait for a collection.
    replaced: Vec<ExternalBuffer>,
}

impl ExternalBuffers {
    pub fn add(&mut self, string: Gc<Str>, buffer: ExternalBuffer) {
        match self.buffers.insert(string, buffer) {
            Some(replaced) => self.replaced.push(replaced),
            None => self.strings.push(string),
        }
    }

    /// Returns whether the sweep is over.
    pub(super) fn sweep_some(&mut self, work: &mut Work, heap: &Heap) -> bool {
        self.replaced.clear();
        // A short string that was dead when marking ended may have been made again since, which marks it.
        self.strings
            .sweep_some(work, |string| heap.is_marked(string.object()) || self.buffers.remove(&string).is_none())
    }

    /// Frees them all, newest first.
    pub fn clear(&mut self) {
        self.replaced.clear();
        std::mem::take(&mut self.strings).iter().rev().for_each(|string| drop(self.buffers.remove(&string)));
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        let entries = self.buffers.capacity() + self.replaced.capacity();
        self.strings.size_in_bytes() + entries * size_of::<(Gc<Str>, ExternalBuffer)>()
    }
}
