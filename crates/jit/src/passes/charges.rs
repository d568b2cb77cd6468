//! Drops the charges for virtual objects where a real allocation is sure to follow, and sums each block's others.
//!
//! A program may make garbage only to bring a collection on, so every path that makes an object has to spend some of
//! the collector's budget. Here the table is allocated in three iterations, and the charge stands for it in the rest:
//!
//! ```lua
//! while not finalized do
//!   local point = { i }
//!   if i <= 3 then samples[i] = point end
//! end
//! ```

use gibbous_vm::deopt::Reason;

use crate::ir::{Graph, Op, Terminator, ValueId};

pub fn settle(graph: &mut Graph) {
    // Whether every path from the start of a block allocates before it returns or goes round a loop. Blocks are
    // visited last first, so the head of a loop is still false when its back edge asks.
    let mut must_allocate = vec![false; graph.blocks.len()];
    for block in graph.order.clone().into_iter().rev() {
        let allocates_later = match &graph[block].terminator {
            // Code that keeps leaving here is compiled again, with this path in it.
            Terminator::Exit(exit) => exit.reason == Reason::Unreached,
            Terminator::Return(_) | Terminator::TailCall(_) => false,
            onward => onward.successors().iter().all(|next| must_allocate[next.index()]),
        };
        let mut instructions = std::mem::take(&mut graph[block].instructions);
        let allocates = allocates_later || instructions.iter().any(|&value| matches!(graph[value].op, Op::Allocate(_)));
        must_allocate[block.index()] = allocates;

        let bytes = |value: ValueId| if let Op::Charge(bytes) = graph[value].op { Some(bytes) } else { None };
        let total = instructions.iter().copied().filter_map(bytes).sum();
        let kept = if allocates { None } else { instructions.iter().copied().find(|&value| bytes(value).is_some()) };
        instructions.retain(|&value| bytes(value).is_none() || Some(value) == kept);
        graph[block].instructions = instructions;
        if let Some(kept) = kept {
            graph[kept].op = Op::Charge(total);
        }
    }
}
