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
use crate::ir::{Class, Graph, Loop, LoopTree, Op, Operands, Terminator, ValueId};

/// A smaller charge is for C data, which loops of a few instructions make.
const SLIGHT: u32 = 16;

pub fn settle(graph: &mut Graph) {
    drop_needless(graph);
    let mut instructions = graph.order.iter().flat_map(|&block| &graph[block].instructions);
    if instructions.any(|&value| matches!(graph[value].op, Op::Charge(..SLIGHT))) {
        LoopTree::new(graph).loops().iter().for_each(|found| batch(graph, found));
    }
    for block in graph.order.clone() {
        let mut instructions = std::mem::take(&mut graph[block].instructions);
        let bytes = |value: ValueId| if let Op::Charge(bytes) = graph[value].op { Some(bytes) } else { None };
        let total = instructions.iter().copied().filter_map(bytes).sum();
        let kept = instructions.iter().copied().find(|&value| bytes(value).is_some());
        instructions.retain(|&value| bytes(value).is_none() || Some(value) == kept);
        graph[block].instructions = instructions;
        if let Some(kept) = kept {
            graph[kept].op = Op::Charge(total);
        }
    }
}

fn drop_needless(graph: &mut Graph) {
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
        instructions.retain(|&value| !allocates || !matches!(graph[value].op, Op::Charge(_)));
        graph[block].instructions = instructions;
    }
}

/// Has an innermost loop pay its slight charges once before it starts, and then in batches. Otherwise each iteration of
/// `while p < stop do p = p + 1 end` would wait for the one before it to write the budget.
///
/// Every iteration then pays the same, whichever path it takes.
fn batch(graph: &mut Graph, found: &Loop) {
    let is_innermost = found.blocks.iter().all(|&block| block == found.header || !graph[block].is_loop_header);
    let warm =
        found.blocks.iter().filter(|&&block| !graph[block].is_cold).flat_map(|&block| &graph[block].instructions);
    let slight = |&value: &ValueId| if let Op::Charge(bytes @ ..SLIGHT) = graph[value].op { bytes } else { 0 };
    let total = warm.map(slight).sum::<u32>().min(SLIGHT);
    if total == 0 || !is_innermost {
        return;
    }
    for &block in &found.blocks {
        let mut instructions = std::mem::take(&mut graph[block].instructions);
        instructions.retain(|&value| !matches!(graph[value].op, Op::Charge(..SLIGHT)));
        graph[block].instructions = instructions;
    }
    Preheader::of(graph, found).append(Op::Charge(total), &[]);
    let next = next_index(graph, found).unwrap_or_else(|| count_iterations(graph, found));
    let (stepping, origin) = (graph[next].block, graph[next].origin);
    let charge = graph.add_value(Op::ChargeAt(total), [next][..].into(), None, stepping, origin);
    graph[stepping].instructions.push(charge);
}

/// The index of the next iteration, in a loop that counts by one. Unlike the index itself, it does not start at 0, for
/// which each run of a short loop would pay a whole batch.
fn next_index(graph: &Graph, found: &Loop) -> Option<ValueId> {
    let header = &graph[found.header];
    let counter = header.counter.filter(|counter| matches!(graph.constant(counter.step), Some(1 | u64::MAX)))?;
    let next = graph.passed(header.predecessors[1], found.header, counter.index)?;
    found.spine.contains(&graph[next].block).then_some(next)
}

/// Gives the loop a count of its iterations, and returns that as it is at the end of each.
fn count_iterations(graph: &mut Graph, found: &Loop) -> ValueId {
    let (latch, origin) = (graph[found.header].predecessors[1], graph[found.header].origin);
    let count = graph.add_value(Op::Phi, Operands::new(), Some(Class::Word), found.header, origin);
    let next = graph.add_value(Op::Add, [count, ValueId::ONE][..].into(), Some(Class::Word), latch, origin);
    graph[found.header].parameters.push(count);
    graph[latch].instructions.push(next);
    for (block, argument) in [(found.preheader, ValueId::ZERO), (latch, next)] {
        let Terminator::Jump(_, arguments) = &mut graph[block].terminator else {
            unreachable!("a header is jumped to")
        };
        arguments.push(argument);
    }
    next
}
