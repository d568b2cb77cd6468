//! Counting memory that comes from Rust's allocator against a state's limit, for as long as its owner lasts.

use std::cell::Cell;
use std::rc::Rc;

use super::Allocator;
use crate::error::{Result, Throw};

pub(crate) struct Charge {
    /// The sum of the state's charges.
    total: Rc<Cell<usize>>,
    size: usize,
}

impl Charge {
    pub fn new(allocator: &Allocator, size: usize) -> Result<Charge> {
        let mut charge = Charge { total: allocator.charged.clone(), size: 0 };
        charge.grow_to(allocator, size).map(|()| charge)
    }

    pub fn grow_by(&mut self, allocator: &Allocator, more: usize) -> Result<()> {
        self.grow_to(allocator, self.size + more)
    }

    /// Fails if the limit has no room for the difference.
    pub fn grow_to(&mut self, allocator: &Allocator, size: usize) -> Result<()> {
        let more = size.saturating_sub(self.size);
        if more > 0 && !allocator.has_room(more) {
            return Err(Throw::Memory);
        }
        self.total.set(self.total.get() + more);
        self.size += more;
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.set(self.total.get() - self.size);
    }
}
