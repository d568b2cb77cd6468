//! The addresses that C code calls for callbacks.
//!
//! They come a pair of pages at a time. The first page is a row of identical thunks, written once and never writable
//! again. Each finds its [`Slot`] at the same offset in the second page, which is never executable. Where the system
//! gives no executable memory, they come from the [`reserve`] instead.

use super::boundary::{callback_entry, scalar_callback_entry};
use super::callback::Callback;
use super::reserve::{self, Row};
use std::collections::VecDeque;

const PAGE: usize = 4096;

/// `lea r10, [rip + PAGE - 7]` and `jmp [r10]`, padded with traps.
const THUNK: [u8; size_of::<Slot>()] = {
    let [a, b, c, d] = (PAGE as u32 - 7).to_le_bytes();
    [0x4c, 0x8d, 0x15, a, b, c, d, 0x41, 0xff, 0x22, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc]
};

#[repr(C)]
pub struct Slot {
    entry: unsafe extern "C" fn(),
    /// None until the thunk is first handed out.
    pub callback: Option<Box<Callback>>,
}

impl Slot {
    pub const UNUSED: Slot = Slot { entry: callback_entry, callback: None };
}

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
    pub const GROWTH: usize = 2 * PAGE + PAGE / THUNK.len() * (size_of::<Callback>() + 32);

    pub fn has_any(&self) -> bool {
        !self.pages.is_empty() || !self.rows.is_empty()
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
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and only its own bytes are written.
        let start = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 2 * PAGE, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return None;
            }
            for offset in (0..PAGE).step_by(THUNK.len()) {
                start.byte_add(offset).cast::<[u8; THUNK.len()]>().write(THUNK);
                start.byte_add(PAGE + offset).cast::<Slot>().write(Slot::UNUSED);
            }
            if libc::mprotect(start, PAGE, libc::PROT_READ | libc::PROT_EXEC) != 0 {
                libc::munmap(start, 2 * PAGE);
                return None;
            }
            start as usize
        };
        self.pages.insert(self.pages.partition_point(|&page| page < start), start);
        self.free.extend((start..start + PAGE).step_by(THUNK.len()));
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
        let is_thunk =
            address.is_multiple_of(THUNK.len()) && self.pages.binary_search(&(address / PAGE * PAGE)).is_ok();
        // SAFETY: each thunk has a slot a page further on.
        is_thunk.then(|| unsafe { &mut *((address + PAGE) as *mut Slot) })
    }
}

impl Drop for Thunks {
    fn drop(&mut self) {
        for &start in &self.pages {
            // SAFETY: the second page is full of slots, and the state that they lead to is gone.
            unsafe {
                std::ptr::slice_from_raw_parts_mut((start + PAGE) as *mut Slot, PAGE / THUNK.len()).drop_in_place();
                libc::munmap(start as *mut _, 2 * PAGE);
            }
        }
    }
}
