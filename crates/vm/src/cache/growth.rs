//! Making caches and adding to them, within the state's memory limit.
//!
//! A cache only saves time, so where there is no room for one its site goes without, and looks everything up. Code that
//! allocates nothing can then neither fail nor take the process past its limit.

use super::{Cache, MOST_CASES, Site};
use crate::heap::Charge;
use crate::state::Vm;

/// What `malloc` adds to an allocation.
const OVERHEAD: usize = 16;

impl Vm {
    /// A site's cache, which is made if need be and if there is room.
    #[inline]
    pub(super) fn cache_of<'a>(&mut self, site: &'a mut Site) -> Option<&'a mut Cache> {
        if site.cache.is_none() {
            let charge = Charge::new(&self.heap.allocator, size_of::<Cache>() + OVERHEAD).ok()?;
            self.grow_metadata(size_of::<Cache>() + OVERHEAD);
            site.cache = Some(Box::new(Cache { charge: Some(charge), ..Cache::default() }));
        }
        site.cache.as_deref_mut()
    }

    /// Adds to one of a cache's lists. Returns false if the list is full, or the limit has no room.
    pub(super) fn add_case<T>(&mut self, list: &mut Vec<T>, charge: &mut Option<Charge>, case: T) -> bool {
        if list.len() == list.capacity() {
            let bytes = size_of::<T>() + if list.is_empty() { OVERHEAD } else { 0 };
            let is_refused = |charge: &mut Charge| charge.grow_by(&self.heap.allocator, bytes).is_err();
            if list.len() == MOST_CASES || charge.as_mut().is_some_and(is_refused) {
                return false;
            }
            self.grow_metadata(bytes);
            list.reserve_exact(1);
        }
        list.push(case);
        true
    }
}
