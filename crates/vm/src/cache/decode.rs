//! Giving a function its sites when it is first called, within the memory limit.

use gibbous_bytecode::operation::Pc;

use super::pack::pack;
use super::sites::Windows;
use super::{Site, SiteKind, Sites};
use crate::error::Result;
use crate::heap::Gc;
use crate::object::Prototype;
use crate::state::Vm;

/// What the small vectors of a function that has run are taken to cost.
const FUNCTION_BYTES: usize = 256;
/// A longer function with no loop may well run only once, and so may a chunk's main function. Caches would take several
/// times the memory of their sites and save no time, so outside loops they wait for the second run.
const LONGEST_ALWAYS_CACHED: usize = 256;

const SITES_BETWEEN_POLLS: usize = 1 << 16;

/// The address space that mapping sites must leave for Rust's allocator, besides a share of what the state holds.
const MARGIN: usize = 4 << 20;

/// Has the sites that are in no loop run once without a cache.
fn postpone_caches(sites: &mut [Site]) {
    use SiteKind::*;
    let mut loop_start = usize::MAX;
    for (index, site) in sites.iter_mut().enumerate().rev() {
        if site.is_back_edge() {
            loop_start =
                loop_start.min(index.wrapping_add_signed(site.word as i32 as isize / size_of::<Site>() as isize));
        } else if index < loop_start
            && matches!(site.kind, GetUpvalueField | GetField | SetUpvalueField | SetField | Call | TailCall)
        {
            site.flags |= Site::UNTRIED;
        }
    }
}

impl Vm {
    /// Gives a prototype its sites for a call. The first call of a very long function gets only its first window.
    #[inline]
    pub(crate) fn prepare_sites_for_call(&mut self, mut prototype: Gc<Prototype>) -> Result<()> {
        let windows = if prototype.sites.is_empty() { Windows::of(&prototype.bytecode) } else { None };
        let Some((windows, longest)) = windows else { return self.prepare_sites(prototype) };
        self.count_sites(prototype, longest)?;
        let margin = MARGIN + self.heap.allocator.held() / 4;
        prototype.sites = Sites::windowed(prototype.bytecode.code.len(), windows, margin)?;
        self.decode_next_window(prototype);
        Ok(())
    }

    /// Gives a prototype all of its sites.
    pub(crate) fn prepare_sites(&mut self, mut prototype: Gc<Prototype>) -> Result<()> {
        let (length, heat) = (prototype.bytecode.code.len(), self.loop_threshold());
        if prototype.sites.is_empty() {
            self.count_sites(prototype, length)?;
            let mut sites = Vec::with_capacity(length);
            for pc in 0..length {
                self.check_abort_at(pc)?;
                sites.push(pack(&prototype, Pc(pc), heat));
            }
            if prototype.is_main || length > LONGEST_ALWAYS_CACHED && !sites.iter().any(Site::is_back_edge) {
                postpone_caches(&mut sites);
            }
            prototype.sites = sites.into_boxed_slice().into();
        } else if prototype.sites.is_partial() {
            self.count_sites(prototype, length)?;
            // The site that ends the window comes last, so that the window still works if this is stopped.
            let window = prototype.sites.decoded();
            for pc in (0..window.start).chain((window.end..length).rev()) {
                self.check_abort_at(pc)?;
                prototype.sites[pc] = pack(&prototype, Pc(pc), heat);
            }
            prototype.sites.finish_decoding();
        }
        Ok(())
    }

    #[inline(always)]
    fn check_abort_at(&mut self, pc: usize) -> Result<()> {
        if (pc + 1).is_multiple_of(SITES_BETWEEN_POLLS) { self.check_abort() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn decode_next_window(&mut self, mut prototype: Gc<Prototype>) {
        // A cache gives its shapes to tables that the collector has passed, and counts on being swept to keep them.
        for cache in prototype.sites.iter().filter_map(|site| site.cache.as_deref()) {
            cache.mark_shapes(&mut self.shapes, &mut self.heap);
        }
        let (window, heat) = (prototype.sites.next_window(), self.loop_threshold());
        window.clone().for_each(|pc| prototype.sites[pc] = pack(&prototype, Pc(pc), heat));
        postpone_caches(&mut prototype.sites[window]);
    }

    /// Counts this many sites of a prototype against the limit, in the place of those counted before.
    fn count_sites(&mut self, mut prototype: Gc<Prototype>, count: usize) -> Result<()> {
        let more = (FUNCTION_BYTES + count * size_of::<Site>()).saturating_sub(prototype.site_bytes);
        // A function goes on to need memory for its caches, so it does not start with the very last that there is.
        let spare = more.min(self.heap.allocator.held() / 32);
        self.heap.reserve(more + spare)?;
        self.heap.unreserve(spare);
        prototype.site_bytes += more;
        self.grow_metadata(more);
        Ok(())
    }
}
