//! Bets that the words which a loop keeps to 32 bits are not much wider when it starts.
//!
//! ```lua
//! local a, b = state[1], state[2]
//! for i = 1, 64 do a, b = b, bit.tobit(a + b + K[i]) end
//! ```
//!
//! Nothing is known of what `state` holds, so the sums would be guarded in all 64 iterations for the sake of the first two.
//! One guard of `a` and one of `b` before the loop do instead.

use gibbous_bytecode::number::doubles::INTEGER_BITS;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::intervals::{AT_ENTRY, Intervals};
use super::preheader::Preheader;
use crate::ir::{Graph, Interval, LoopTree, Lua, Op, ValueId};

/// How many other variables a word may pass through before it comes round, as `a` takes that of `b`.
const LONGEST_RELAY: u32 = 8;

/// Whether a parameter of a loop's header has 32 bits, with a sign or without, after the first few iterations.
fn settles(graph: &Graph, intervals: &Intervals, parameter: ValueId, relays: u32) -> bool {
    let header = &graph[graph[parameter].block];
    header.predecessors[1..].iter().all(|&latch| {
        let Some(next) = graph.passed(latch, graph[parameter].block, parameter) else { return false };
        intervals.of(graph, next).is_within(Interval::signed(33))
            || relays > 0 && header.parameters.contains(&next) && settles(graph, intervals, next, relays - 1)
    })
}

/// Adds the guards, and gives the parameters that now start within [`AT_ENTRY`].
pub fn guard(graph: &mut Graph, intervals: &Intervals) -> Vec<ValueId> {
    let mut bounded = Vec::new();
    for found in LoopTree::new(graph).loops() {
        let instructions = found.blocks.iter().flat_map(|&block| &graph[block].instructions);
        let sums = instructions.filter(|&&value| matches!(graph[value].op, Op::GuardProduct(_)));
        let exits: Vec<_> = sums.filter_map(|&value| graph[value].exit).collect();
        let Some(blamed) = exits.first() else { continue };
        if !exits.iter().all(|exit| exit.may_move) {
            continue;
        }
        let state = &graph[graph[graph[found.header].instructions[0]].exit.expect("a poll can exit").snapshot];
        let is_wanted = |&parameter: &ValueId| {
            state.slots.iter().any(|slot| slot.1 == Lua::new(Tag::Integer, parameter))
                && !intervals.of(graph, parameter).is_within(AT_ENTRY)
                && settles(graph, intervals, parameter, LONGEST_RELAY)
        };
        let parameters: Vec<_> = graph[found.header].parameters.iter().copied().filter(is_wanted).collect();
        let mut preheader = Preheader::of(graph, found);
        for &parameter in &parameters {
            let operands = [preheader.initial(parameter), preheader.integer(1 << (INTEGER_BITS - AT_ENTRY.bits()))];
            preheader.check(Op::GuardProduct(false), operands, Reason::Arithmetic, blamed.site);
        }
        bounded.extend(parameters);
    }
    bounded
}
