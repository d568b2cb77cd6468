//! Leaves out the work that keeps a word's high half right, wherever nothing looks at that half.
//!
//! Each function of the `bit` module gives a signed number of 32 bits, so the builder extends each result's sign. In
//!
//! ```lua
//! x = bit.bxor(bit.ror(x, 2), bit.ror(x, 13)) + 1
//! ```
//!
//! the exclusive or reads only the low halves of the rotations, and so those may leave anything in the high ones. A value
//! that is right only in its low half is *partial*. This pass finds the values that have to be whole, from their uses
//! backward, and lets all the others be partial. An exit can take a partial value too, if the true one has 32 bits: it
//! extends the sign itself.

use gibbous_vm::value::Tag;

use super::entry_bounds;
use super::intervals::{self, Intervals};
use crate::ir::{BlockId, Class, Graph, Interval, Lua, Op, Operands, SnapshotId, Terminator, ValueId};

/// What an instruction needs of one of its operands.
#[derive(PartialEq)]
enum Need {
    Whole,
    LowHalf,
    /// The low half of its result depends only on the low half of the operand.
    AsResult,
}

fn need(graph: &Graph, value: ValueId, position: usize) -> Need {
    let (op, operands) = (graph[value].op, &graph[value].operands);
    let right = operands.get(1).and_then(|&right| graph.constant(right));
    match op {
        Op::Narrow(_) | Op::SignExtend(_) => Need::LowHalf,
        Op::Store(address, width, _) if position == address.operands() && width.bytes() <= 4 => Need::LowHalf,
        Op::And if right.is_some_and(|mask| mask >> 32 == 0) => Need::LowHalf,
        Op::Add | Op::Subtract | Op::Multiply | Op::And | Op::Or | Op::Xor => Need::AsResult,
        Op::ShiftLeft if right.is_some_and(|count| count < 64) => Need::AsResult,
        _ => Need::Whole,
    }
}

/// Whether an instruction leaves the low half of its first operand as it is.
fn keeps_low_half(graph: &Graph, value: ValueId) -> bool {
    let right = graph[value].operands.get(1).and_then(|&right| graph.constant(right)).map(|bits| bits as u32);
    matches!((graph[value].op, right), (Op::SignExtend(32), _) | (Op::And, Some(u32::MAX)) | (Op::Add, Some(0)))
}

fn instructions(graph: &Graph) -> impl Iterator<Item = ValueId> {
    graph.order.iter().flat_map(|&block| graph[block].instructions.iter().copied())
}

/// Those that an exit can still reach.
fn snapshots(graph: &Graph) -> Vec<SnapshotId> {
    let of_terminators = graph.order.iter().filter_map(|&block| graph[block].terminator.exit());
    let exits = instructions(graph).filter_map(|value| graph[value].exit).chain(of_terminators);
    let mut snapshots: Vec<_> = exits.map(|exit| exit.snapshot).collect();
    snapshots.sort_unstable();
    snapshots.dedup();
    snapshots
}

/// By value, whether it has to be whole.
fn find_whole(graph: &mut Graph, intervals: &Intervals, snapshots: &[SnapshotId]) -> Vec<bool> {
    let mut work = Vec::new();
    for &id in snapshots {
        let slots = std::mem::take(&mut graph[id].slots);
        graph[id].for_each_value(|value| work.push(*value));
        for &(_, value) in slots.iter().filter(|slot| slot.1 != Lua::UNLOADED) {
            if !value.is(Tag::Integer) || !intervals.of(graph, value.payload).is_within(Interval::SIGNED_32) {
                work.extend([value.tag, value.payload]);
            }
        }
        graph[id].slots = slots;
    }
    let graph = &*graph;
    let operands_with = |value: ValueId, wanted: Need| {
        let operands = graph[value].operands.iter().enumerate();
        operands.filter(move |(position, _)| need(graph, value, *position) == wanted).map(|(_, &operand)| operand)
    };
    instructions(graph).for_each(|value| work.extend(operands_with(value, Need::Whole)));
    for &block in &graph.order {
        if !matches!(graph[block].terminator, Terminator::Jump(..)) {
            work.extend(graph[block].terminator.operands());
        }
    }
    let mut is_whole = vec![false; graph.values.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut is_whole[value.index()], true) {
            continue;
        }
        if graph[value].op == Op::Phi {
            work.extend(graph.arguments(value));
        } else {
            work.extend(operands_with(value, Need::AsResult));
        }
    }
    is_whole
}

/// By value, whether it will be partial.
fn find_partial(graph: &Graph, is_whole: &[bool]) -> Vec<bool> {
    let (mut is_partial, mut has_changed) = (vec![false; graph.values.len()], true);
    while std::mem::take(&mut has_changed) {
        for &block in &graph.order {
            for &value in graph[block].parameters.iter().chain(&graph[block].instructions) {
                if is_whole[value.index()] || is_partial[value.index()] {
                    continue;
                }
                let mut operands = graph[value].operands.iter().enumerate();
                is_partial[value.index()] = match graph[value].op {
                    Op::Phi => graph.arguments(value).any(|argument| is_partial[argument.index()]),
                    Op::Narrow(_) => true,
                    _ if keeps_low_half(graph, value) => true,
                    _ => operands.any(|(position, own)| {
                        is_partial[own.index()] && need(graph, value, position) == Need::AsResult
                    }),
                };
                has_changed |= is_partial[value.index()];
            }
        }
    }
    is_partial
}

fn drop_extensions(graph: &mut Graph, intervals: &Intervals) {
    let snapshots = snapshots(graph);
    let is_whole = find_whole(graph, intervals, &snapshots);
    let is_partial = find_partial(graph, &is_whole);
    let mut heirs: Vec<_> = (0..graph.values.len() as u32).map(ValueId).collect();
    for value in instructions(graph).collect::<Vec<_>>() {
        let Some(&first) = graph[value].operands.first() else { continue };
        let is_extended = !is_partial[first.index()] && intervals.of(graph, first).is_within(Interval::SIGNED_32);
        match graph[value].op {
            Op::Narrow(operation) if is_partial[value.index()] => graph[value].op = Op::Partial(operation),
            Op::SignExtend(32) if is_extended => heirs[value.index()] = heirs[first.index()],
            _ if is_partial[value.index()] && keeps_low_half(graph, value) => {
                heirs[value.index()] = heirs[first.index()]
            }
            _ => {}
        }
    }
    let origin = graph[BlockId(0)].origin;
    let tag =
        graph.add_value(Op::Constant(Lua::PARTIAL_INTEGER), Operands::new(), Some(Class::Word), BlockId(0), origin);
    let replace = |value: &mut ValueId| *value = heirs.get(value.index()).copied().unwrap_or(*value);
    for id in snapshots {
        let slots = graph[id].slots.iter_mut().map(|slot| &mut slot.1).filter(|value| value.is(Tag::Integer));
        slots.filter(|value| is_partial[value.payload.index()]).for_each(|value| value.tag = tag);
        graph[id].for_each_value(replace);
    }
    graph.values.iter_mut().flat_map(|instruction| &mut instruction.operands).for_each(replace);
    graph.blocks.iter_mut().flat_map(|block| block.terminator.operands_mut()).for_each(replace);
}

pub fn narrow(graph: &mut Graph) {
    let has = |graph: &Graph, is_wanted: fn(Op) -> bool| instructions(graph).any(|value| is_wanted(graph[value].op));
    let has_extensions =
        has(graph, |op| matches!(op, Op::Narrow(_))) || instructions(graph).any(|value| keeps_low_half(graph, value));
    if !has_extensions && !has(graph, |op| matches!(op, Op::GuardProduct(_))) {
        return;
    }
    let mut intervals = Intervals::new(graph, &[]);
    let bounded = if has_extensions { entry_bounds::guard(graph, &intervals) } else { Vec::new() };
    if !bounded.is_empty() {
        intervals = Intervals::new(graph, &bounded);
    }
    intervals::remove_needless_guards(graph, &intervals);
    if has_extensions {
        drop_extensions(graph, &intervals);
    }
}
