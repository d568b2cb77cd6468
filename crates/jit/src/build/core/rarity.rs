//! Marking the outcomes of tests that the interpreter has seldom seen.
//!
//! A cold block is laid out after the rest, and its calls do not drive a loop's values out of their registers. Blocks
//! inherit coldness, which is right for a branch but not for a way out of a loop: that is rare for an iteration, and
//! certain for the loop.

use super::join::{Edge, Join};
use crate::build::Builder;
use crate::ir::Terminator;

/// An outcome is rare if the other has been this many times as common. A wrong guess costs two taken jumps.
const ODDS: u32 = 8;
/// Fewer runs of the common outcome than this say too little.
const EVIDENCE: u32 = 32;

impl Builder<'_> {
    /// Takes the paths on which the current test skips its jump, and those on which it takes it.
    pub fn mark_rare_outcome(&mut self, outcomes: [&Join; 2]) {
        let counts = self.site().outcomes().map(u32::from);
        let rare = usize::from(counts[1] < counts[0]);
        if self.settings.rarity
            && counts[1 - rare] >= EVIDENCE.max(ODDS * counts[rare])
            && !outcomes[1 - rare].is_empty()
        {
            let unplaced = outcomes[rare].iter().filter(|edge| !edge.is_placed);
            unplaced.for_each(|edge| self.graph[edge.block].is_cold = true);
        }
    }

    /// Makes the paths that have left a loop warm again. The loop's blocks are numbered from `first_block`.
    pub fn warm_loop_exits(&mut self, first_block: usize) {
        let mut pending = std::mem::take(&mut self.function_mut().pending);
        let mut continuations = std::mem::take(&mut self.continuations);
        let joins = pending.values_mut().chain(continuations.iter_mut().map(|continuation| &mut continuation.join));
        joins.flatten().filter(|edge| edge.block.index() >= first_block).for_each(|edge| self.warm(edge));
        (self.function_mut().pending, self.continuations) = (pending, continuations);
    }

    /// What has been placed inside the loop stays cold, and so out of its way.
    fn warm(&mut self, edge: &mut Edge) {
        if !edge.is_placed {
            self.graph[edge.block].is_cold = false;
        } else if self.graph[edge.block].is_cold {
            let next = self.new_block(&[edge.block], false);
            self.graph[edge.block].terminator = Terminator::Jump(next, Vec::new());
            (edge.block, edge.is_placed) = (next, false);
        }
    }
}
