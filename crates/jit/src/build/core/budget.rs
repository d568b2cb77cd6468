//! Giving up on a graph that grows too large for the optimizer, or for the state's memory limit.
//!
//! No allocation of the optimizer can fail, so it asks beforehand. What all of its phases will need is in proportion to
//! the graph, and is asked for, with some to spare, whenever the graph has outgrown the last answer.

use gibbous_vm::optimized::Declined;

use crate::build::{Builder, Built, Stop};

/// A function whose graph needs more values than this is left to the interpreter.
const MOST_VALUES: usize = 400_000;
/// What the phases need together for a value, for a block, and for a slot of the frame in a block or a snapshot.
const VALUE_BYTES: usize = 320;
const BLOCK_BYTES: usize = 768;
const SLOT_BYTES: usize = 32;

#[derive(Default)]
pub struct Budget {
    /// The slots and the fields of virtual objects in all snapshots.
    pub described: usize,
    pub granted: usize,
}

impl Builder<'_> {
    #[inline]
    pub fn check_budget(&mut self) -> Built {
        let (values, blocks) = (self.graph.values.len(), self.graph.blocks.len());
        if values > MOST_VALUES {
            return Err(Stop::GiveUp(Declined::ForGood));
        }
        let slots = self.budget.described + blocks * self.slots / 2;
        let needed = values * VALUE_BYTES + blocks * BLOCK_BYTES + slots * SLOT_BYTES;
        let is_outgrown = needed > self.budget.granted;
        if is_outgrown {
            self.budget.granted = needed + needed / 4;
        }
        if self.oracle.is_stopping() || is_outgrown && !self.oracle.has_room(self.budget.granted) {
            return Err(Stop::GiveUp(Declined::ForNow));
        }
        Ok(())
    }
}
