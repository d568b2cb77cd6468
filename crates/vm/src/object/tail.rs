//! Lists that lie in their object's own cell, after its fields, and so need no allocation or freeing of their own.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// One such list. The heap never moves the cell, so this is good for as long as the object that holds it.
pub struct Tail<T: Copy>(NonNull<[T]>);

impl<T: Copy> Tail<T> {
    pub(super) const EMPTY: Tail<T> = Tail(NonNull::slice_from_raw_parts(NonNull::dangling(), 0));

    /// Writes `items` at `next`, and moves that past them.
    ///
    /// # Safety
    /// `next` is aligned for them, and the cell of the object that will hold the list has room for them there.
    pub(super) unsafe fn write(next: &mut *mut u8, items: impl Iterator<Item = T>) -> Tail<T> {
        let (first, mut length) = (next.cast::<T>(), 0);
        // SAFETY: as the caller has promised.
        unsafe {
            for item in items {
                first.add(length).write(item);
                length += 1;
            }
            *next = first.add(length).cast();
            Tail(NonNull::slice_from_raw_parts(NonNull::new_unchecked(first), length))
        }
    }
}

impl<T: Copy> Deref for Tail<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the items have been written, in memory that lasts as long as this does.
        unsafe { self.0.as_ref() }
    }
}

impl<'a, T: Copy> IntoIterator for &'a mut Tail<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T: Copy> DerefMut for Tail<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}
