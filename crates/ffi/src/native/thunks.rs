//! The addresses that C code calls for callbacks.
//!
//! They come a pair of pages at a time. The first page is a row of identical thunks, written once and never writable
//! again. Each finds its [`Slot`] at the same offset in the second page, which is never executable. Where the system
//! gives no executable memory, they come from the [`reserve`] instead.

use super::boundary::{callback_entry, scalar_callback_entry};
use super::callback::Callback;
use super::reserve::{self, Row};
use gibbous_abi::THUNK_SIZE;
use gibbous_sys::pages::{self, Access};
use std::collections::VecDeque;

pub type Slot = gibbous_abi::ThunkSlot<Callback>;

pub const UNUSED: Slot = Slot { entry: callback_entry, callback: None };

#[derive(Default)]
pub struct Thunks {
    /// The address of each pair of pages, in order.
    pages: Vec<usize>,
    rows: Vec<Row>,
    /// The one freed longest ago is used first, so that a stale pointer is noticed for as long as can be.
    free: VecDeque<usize>,
}

impl Thunks {
    /// The memory that a pair of pages and its callbacks take.
    pub fn growth() -> usize {
        2 * pages::size() + pages::size() / THUNK_SIZE * (size_of::<Callback>() + 32)
    }

    pub fn is_exhausted(&self) -> bool {
        self.free.is_empty()
    }

    /// Adds free thunks, if any are to be had.
    pub fn grow(&mut self) {
        if self.map_pages().is_none()
            && let Some(row) = reserve::claim()
        {
            self.free.extend(row.addresses());
            self.rows.push(row);
        }
    }

    /// None if the system gives no executable memory.
    fn map_pages(&mut self) -> Option<()> {
        let size = pages::size();
        let (start, thunk) = (pages::map(2 * size, Access::ReadWrite)?, gibbous_abi::thunk(size));
        // SAFETY: the mapping is new, and only its own bytes are written.
        unsafe {
            for address in (start..start + size).step_by(THUNK_SIZE) {
                (address as *mut [u8; THUNK_SIZE]).write(thunk);
                ((address + size) as *mut Slot).write(UNUSED);
            }
            if !gibbous_sys::code::seal(start..start + size) {
                pages::unmap(start..start + 2 * size);
                return None;
            }
        }
        self.pages.insert(self.pages.partition_point(|&page| page < start), start);
        self.free.extend((start..start + size).step_by(THUNK_SIZE));
        Some(())
    }

    pub fn next_free(&self) -> Option<usize> {
        self.free.front().copied()
    }

    /// Gives [`Thunks::next_free`] to a callback.
    pub fn take(&mut self, callback: Callback) {
        let Some(slot) = self.free.pop_front().and_then(|address| self.slot(address)) else { return };
        slot.entry = if callback.scalar_entry.is_some() { scalar_callback_entry } else { callback_entry };
        // A callback that is running may be freed, so a slot's box stays where it is.
        match &mut slot.callback {
            Some(old) => **old = callback,
            empty => *empty = Some(Box::new(callback)),
        }
    }

    pub fn release(&mut self, address: usize) {
        self.free.push_back(address);
    }

    /// The slot of the thunk at an address, if it is one of these.
    pub fn slot(&mut self, address: usize) -> Option<&mut Slot> {
        if let Some(slot) = self.rows.iter_mut().find_map(|row| row.slot(address)) {
            return Some(slot);
        }
        let size = pages::size();
        let is_thunk = address.is_multiple_of(THUNK_SIZE) && self.pages.binary_search(&(address / size * size)).is_ok();
        // SAFETY: each thunk has a slot a page further on.
        is_thunk.then(|| unsafe { &mut *((address + size) as *mut Slot) })
    }
}

impl Drop for Thunks {
    fn drop(&mut self) {
        let size = pages::size();
        for &start in &self.pages {
            // SAFETY: the second page is full of slots, and the state that they lead to is gone.
            unsafe {
                std::ptr::slice_from_raw_parts_mut((start + size) as *mut Slot, size / THUNK_SIZE).drop_in_place();
                pages::unmap(start..start + 2 * size);
            }
        }
    }
}
