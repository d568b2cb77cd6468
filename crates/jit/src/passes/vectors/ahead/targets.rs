//! The tables whose elements the outer loop writes. What has been read ahead from one of those might be out of date when
//! its iteration comes, so every table that a look-ahead reads is compared with them.
//!
//! In `c[i][j] = sum`, the loop loads `c[i]` in each iteration, and only after the inner loop. So it notes that table in
//! the VM before it stores, and a window relies on the one that was noted last. Noting another ends the window.

use gibbous_vm::optimized::LookAheadRoom;

use super::{Kind, Planner};
use crate::ir::look_ahead::{LookAhead, Target};
use crate::ir::{Address, AliasSet, Class, Condition, Graph, Loop, Op, Region, ValueId, Width};
use crate::layout;
use crate::runtime::Helper;

/// The table whose array part an instruction reads or writes, if it does and that can be told.
pub fn table_behind(graph: &Graph, value: ValueId) -> Option<ValueId> {
    let (address, region) = match graph[value].op {
        Op::Load(address, _, region) | Op::Store(address, _, region) | Op::GuardMemory(address, _, _, region) => {
            (address, region)
        }
        Op::Helper(Helper::ExtendArray) => return Some(graph[value].operands[0]),
        _ => return None,
    };
    match (region, address) {
        (Region::Array, _) | (Region::Length | Region::Growth, Address::Field(layout::ARRAY_LENGTH)) => {
            Some(graph[value].operands[0])
        }
        (Region::Length | Region::Element | Region::ElementTag, _) => {
            let array = &graph[graph[value].operands[0]];
            matches!(array.op, Op::Load(_, _, Region::Array)).then(|| array.operands[0])
        }
        _ => None,
    }
}

fn writes_array(graph: &Graph, value: ValueId) -> bool {
    graph[value].op.effects().writes.overlaps(AliasSet::ELEMENTS | AliasSet::LENGTHS)
}

impl Planner<'_> {
    /// Gives those that have to be noted, by their numbers.
    pub(super) fn find_targets(&mut self) -> Option<Vec<ValueId>> {
        let graph = self.graph;
        let (mut tables, mut noted) = (Vec::new(), Vec::new());
        for &value in self.outer.blocks.iter().flat_map(|&block| &graph[block].instructions) {
            // C may call back, and Lua may then run another look-ahead.
            if matches!(graph[value].op, Op::CallC(..) | Op::Helper(Helper::Host(_))) {
                return None;
            }
            if !writes_array(graph, value) {
                continue;
            }
            let table = table_behind(graph, value)?;
            if tables.contains(&table) {
                continue;
            }
            tables.push(table);
            let target = if self.is_in_outer(table) {
                noted.push(table);
                // One that differs each time would end every window at once.
                (self.kind(table)? == Kind::Uniform).then_some(Target::Noted(noted.len() as u8 - 1))?
            } else {
                Target::Known(self.word(table)?)
            };
            self.plan.targets.push(target);
        }
        (tables.len() <= LookAheadRoom::TARGETS).then_some(noted)
    }
}

/// Has the loop note each of these tables before it writes to it.
pub fn note_at_stores(graph: &mut Graph, outer: &Loop, noted: &[ValueId]) {
    for &block in &outer.blocks {
        let mut pending: Vec<_> = (0..).zip(noted.iter().copied()).collect();
        for value in std::mem::take(&mut graph[block].instructions) {
            let written = table_behind(graph, value).filter(|_| writes_array(graph, value));
            if let Some(position) = pending.iter().position(|own| Some(own.1) == written) {
                let (number, table) = pending.swap_remove(position);
                note(graph, value, number, table);
            }
            graph[block].instructions.push(value);
        }
    }
}

/// Appends to the block of `store`. The index of the next window becomes the least of all if the table is a new one: the
/// least integer less 1 is the greatest.
fn note(graph: &mut Graph, store: ValueId, number: u8, table: ValueId) {
    let (block, origin) = (graph[store].block, graph[store].origin);
    let least =
        graph.add_value(Op::Constant(i64::MIN as u64), [][..].into(), Some(Class::Word), graph.order[0], origin);
    let mut append = |op: Op, operands: &[ValueId]| {
        let value = graph.add_value(op, operands.into(), op.result_class(), block, origin);
        graph[block].instructions.push(value);
        value
    };
    let [target, next] = [LookAhead::place_of_target(number), layout::VM_AHEAD_NEXT].map(Address::Vm);
    let [old_target, old_next] =
        [target, next].map(|place| append(Op::Load(place, Width::Bits64, Region::Runtime), &[]));
    let is_same = append(Op::Compare(Condition::Equal), &[old_target, table]);
    let latest = append(Op::Subtract, &[least, is_same]);
    let new_next = append(Op::Minimum, &[old_next, latest]);
    for (place, value) in [(target, table), (next, new_next)] {
        append(Op::Store(place, Width::Bits64, Region::Runtime), &[value]);
    }
}
