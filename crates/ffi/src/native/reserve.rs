//! Thunks that are part of the program, for a process that may not make executable memory. All of its states share
//! them, a row at a time.

use super::thunks::{Slot, UNUSED};
use gibbous_abi::THUNK_SIZE;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

const ROWS: usize = 128;
const ROW_LENGTH: usize = 32;

static IS_CLAIMED: [AtomicBool; ROWS] = [const { AtomicBool::new(false) }; _];
static mut SLOTS: [[MaybeUninit<Slot>; ROW_LENGTH]; ROWS] = [const { [const { MaybeUninit::uninit() }; _] }; _];

fn first_thunk() -> usize {
    gibbous_abi::callback_thunks!(ROWS * ROW_LENGTH, SLOTS)
}

/// The right to use one row, by its number.
pub struct Row(usize);

pub fn claim() -> Option<Row> {
    let row = Row(IS_CLAIMED.iter().position(|is_claimed| !is_claimed.swap(true, Ordering::Acquire))?);
    // SAFETY: the row is now ours alone.
    (0..ROW_LENGTH).for_each(|index| unsafe { row.slots().add(index).write(UNUSED) });
    Some(row)
}

impl Row {
    fn slots(&self) -> *mut Slot {
        (&raw mut SLOTS).cast::<Slot>().wrapping_add(self.0 * ROW_LENGTH)
    }

    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        (first_thunk() + self.0 * ROW_LENGTH * THUNK_SIZE..).step_by(THUNK_SIZE).take(ROW_LENGTH)
    }

    /// The slot of the thunk at an address, if it is in this row.
    pub fn slot(&mut self, address: usize) -> Option<&mut Slot> {
        let index = self.addresses().position(|own| own == address)?;
        // SAFETY: `claim` has filled the row's slots.
        Some(unsafe { &mut *self.slots().add(index) })
    }
}

impl Drop for Row {
    fn drop(&mut self) {
        // SAFETY: `claim` has filled the slots, and the state that they lead to is gone.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.slots(), ROW_LENGTH).drop_in_place() };
        IS_CLAIMED[self.0].store(false, Ordering::Release);
    }
}
