//! A short queue in which objects wait while their memory is fetched.
//!
//! In a large heap nearly every object that marking meets is a cache miss. Asking for it, and going on with others until
//! it has come, lets the processor wait for many at once.

use crate::heap::{Gc, Header};

pub(super) struct Pipeline<const LENGTH: usize> {
    objects: [Gc<Header>; LENGTH],
    /// How many objects have ever left it, and entered it.
    left: usize,
    entered: usize,
}

impl<const LENGTH: usize> Pipeline<LENGTH> {
    #[inline(always)]
    pub fn new() -> Self {
        Pipeline { objects: [Gc::DANGLING; LENGTH], left: 0, entered: 0 }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.entered - self.left == LENGTH
    }

    /// Adds an object to a pipeline that is not full.
    #[inline(always)]
    pub fn push(&mut self, object: Gc<Header>) {
        debug_assert!(!self.is_full());
        self.objects[self.entered % LENGTH] = object;
        self.entered += 1;
    }

    /// Takes the object that has waited longest.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<Gc<Header>> {
        (self.left < self.entered).then(|| {
            self.left += 1;
            self.objects[(self.left - 1) % LENGTH]
        })
    }
}
