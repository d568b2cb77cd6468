//! Thunks that are part of the program, for a process that may not make executable memory. All of its states share
//! them, a row at a time.

use super::thunks::Slot;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

const ROWS: usize = 128;
const ROW_LENGTH: usize = 32;
/// A thunk is as long as its slot.
const SIZE: usize = size_of::<Slot>();

static IS_CLAIMED: [AtomicBool; ROWS] = [const { AtomicBool::new(false) }; _];
static mut SLOTS: [[MaybeUninit<Slot>; ROW_LENGTH]; ROWS] = [const { [const { MaybeUninit::uninit() }; _] }; _];

#[cfg(target_arch = "x86_64")]
fn first_thunk() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn thunks() {
        std::arch::naked_asm!(
            ".balign {size}",
            ".set .Lslot_offset, 0",
            ".rept {count}",
            "lea r10, [rip + {slots} + .Lslot_offset]",
            "jmp qword ptr [r10]",
            ".skip {size} - 10, 0xcc",
            ".set .Lslot_offset, .Lslot_offset + {size}",
            ".endr",
            count = const ROWS * ROW_LENGTH,
            size = const SIZE,
            slots = sym SLOTS,
        )
    }
    (thunks as *const () as usize).next_multiple_of(SIZE)
}

#[cfg(not(target_arch = "x86_64"))]
fn first_thunk() -> usize {
    unreachable!("there is no FFI for this target")
}

/// The right to use one row, by its number.
pub struct Row(usize);

pub fn claim() -> Option<Row> {
    let row = Row(IS_CLAIMED.iter().position(|is_claimed| !is_claimed.swap(true, Ordering::Acquire))?);
    // SAFETY: the row is now ours alone.
    (0..ROW_LENGTH).for_each(|index| unsafe { row.slots().add(index).write(Slot::UNUSED) });
    Some(row)
}

impl Row {
    fn slots(&self) -> *mut Slot {
        (&raw mut SLOTS).cast::<Slot>().wrapping_add(self.0 * ROW_LENGTH)
    }

    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        (first_thunk() + self.0 * ROW_LENGTH * SIZE..).step_by(SIZE).take(ROW_LENGTH)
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
