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

use super::preheader::Preheader;
use crate::ir::{Graph, Loop, LoopTree, Op, Terminator, ValueId};

/// A smaller charge is for C data alone, which loops of a few instructions make.
const SLIGHT: u32 = 16;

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
    let mut instructions = graph.order.iter().flat_map(|&block| &graph[block].instructions);
    if instructions.any(|&value| matches!(graph[value].op, Op::Charge(..SLIGHT))) {
        LoopTree::new(graph).loops().iter().for_each(|found| batch(graph, found));
    }
}

/// Has an innermost loop that counts by one pay its slight charges once before it starts, and then in batches. Otherwise
/// each iteration would wait for the one before it to write the budget.
fn batch(graph: &mut Graph, found: &Loop) {
    let header = &graph[found.header];
    let counter = header.counter.filter(|counter| matches!(graph.constant(counter.step), Some(1 | u64::MAX)));
    let position = counter.and_then(|counter| header.parameters.iter().position(|&own| own == counter.index));
    let is_innermost = found.blocks.iter().all(|&block| block == found.header || !graph[block].is_loop_header);
    let Some(position) = position.filter(|_| is_innermost) else { return };
    // The next index is no multiple at once, in a short loop from 0.
    let next = graph[header.predecessors[1]].terminator.operands()[position];
    let (stepping, origin) = (graph[next].block, graph[next].origin);
    if !found.spine.contains(&stepping) {
        return;
    }
    let mut total = 0;
    for &block in &found.spine {
        let mut instructions = std::mem::take(&mut graph[block].instructions);
        instructions.retain(|&value| {
            let Op::Charge(bytes @ ..SLIGHT) = graph[value].op else { return true };
            total += bytes;
            false
        });
        graph[block].instructions = instructions;
    }
    if total > 0 {
        Preheader::of(graph, found).append(Op::Charge(total), &[]);
        let charge = graph.add_value(Op::ChargeAt(total), [next][..].into(), None, stepping, origin);
        graph[stepping].instructions.push(charge);
    }
}
