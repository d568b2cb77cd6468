//! Numbering spill slots. Values whose lives do not overlap share one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::liveness::{Liveness, Position};
use crate::ir::Graph;

/// The slot of each spilled value, and how many slots there are.
pub fn assign_slots(graph: &Graph, liveness: &Liveness, is_spilled: &[bool]) -> Option<(Vec<Option<u16>>, usize)> {
    let mut lives = Vec::new();
    for &id in &graph.order {
        let (block, start) = (&graph[id], liveness.spans[id.index()].start);
        // A parameter's slot may be written at the end of any predecessor.
        let jumps = || block.predecessors.iter().map(|from| liveness.spans[from.index()].end - 1);
        let parameters = block
            .parameters
            .iter()
            .map(|&value| (jumps().min().unwrap_or(start), jumps().max().unwrap_or(start), value));
        let results = block.instructions.iter().zip(start + 1..).map(|(&value, position)| (position, position, value));
        let spilled = parameters.chain(results).filter(|life| is_spilled[life.2.index()]);
        lives.extend(spilled.map(|(first, last, value)| (first, last.max(liveness.ends[value.index()]), value)));
    }
    lives.sort_unstable();
    let (mut slots, mut count) = (vec![None; graph.values.len()], 0u16);
    let mut in_use: BinaryHeap<Reverse<(Position, u16)>> = BinaryHeap::new();
    for (first, last, value) in lives {
        let slot = match in_use.peek() {
            Some(&Reverse((end, slot))) if end < first => in_use.pop().map(|_| slot)?,
            _ => {
                count = count.checked_add(1)?;
                count - 1
            }
        };
        in_use.push(Reverse((last, slot)));
        slots[value.index()] = Some(slot);
    }
    Some((slots, count.into()))
}
