//! Stores that may lengthen a list, as in `for i = 1, n do squares[i] = i * i end`.
//!
//! The builder gives such a store two arms: one for a key within the array part, and one that appends. A vector loop takes
//! the first for all its keys. It makes room for them before it starts, and sets the length when it stops.

use super::{Mask, Planner, Source};
use crate::ir::vector_loop::Bound;
use crate::ir::{Address, BlockId, Condition, Op, Region, ValueId};
use crate::layout;
use crate::passes::sums::Sum;

impl Planner<'_> {
    /// The table from before the loop of which a value is this member.
    pub(super) fn owner(&self, value: ValueId, offset: i32, region: Region) -> Option<ValueId> {
        let load = &self.graph[value];
        let is_member =
            matches!(load.op, Op::Load(Address::Field(own), _, theirs) if (own, theirs) == (offset, region));
        is_member.then(|| load.operands[0]).filter(|&table| !self.is_inside(table))
    }

    /// Whether a guard is that a list which the loop appends to has no metatable. Any other gets no room.
    pub(super) fn checks_plain_list(&self, condition: Condition, [left, right]: [ValueId; 2]) -> bool {
        (condition, right) == (Condition::Equal, ValueId::ZERO)
            && self.owner(left, layout::METATABLE, Region::Metatable).is_some_and(|table| self.lists.contains(&table))
    }

    /// Whether a block does nothing but store a value under the key after `index`.
    fn only_stores(&self, block: BlockId, table: ValueId, index: ValueId) -> bool {
        let (graph, index) = (self.graph, Sum::of(self.graph, index, &|_| false));
        let is_element = |operands: &[ValueId]| {
            let key = Sum::of(graph, operands[1], &|_| false);
            self.owner(operands[0], layout::ARRAY, Region::Array) == Some(table)
                && (key.terms == index.terms && key.constant == index.constant.wrapping_add(1))
        };
        let mut stores_tag = false;
        let is_plain =
            graph[block].instructions.iter().all(|&value| match (graph[value].op, &graph[value].operands[..]) {
                (Op::Store(Address::Element, ..), operands) => is_element(operands),
                (Op::Store(Address::ElementTag, ..), operands) => {
                    stores_tag = self.bits(operands[2]).is_some_and(|tag| tag != 0);
                    is_element(operands)
                }
                (Op::Load(_, _, Region::Metatable), &[owner]) => owner == table,
                (Op::Guard(Condition::Equal), &[left, ValueId::ZERO]) => {
                    self.owner(left, layout::METATABLE, Region::Metatable) == Some(table)
                }
                _ => false,
            });
        is_plain && stores_tag
    }

    fn appends_from(&self, block: BlockId, table: ValueId) -> bool {
        let graph = self.graph;
        let below = self.found.blocks.iter().filter(|&&other| graph.dominates(block, other, 8));
        below.flat_map(|&other| &graph[other].instructions).any(|&value| {
            matches!(graph[value].op, Op::Store(_, _, Region::Growth)) && graph[value].operands[0] == table
        })
    }

    /// Takes a branch on `index` being below `length` for such a store, if it is one.
    pub(super) fn append(
        &mut self,
        [index, length]: [ValueId; 2],
        [within, beyond]: [BlockId; 2],
        mask: Mask,
    ) -> Option<()> {
        let table = self.owner(length, layout::ARRAY_LENGTH, Region::Length)?;
        let is_append = (mask.is_none() && !self.plan.is_downward && !self.lists.contains(&table))
            && (self.only_stores(within, table, index) && self.appends_from(beyond, table));
        let (start, constant) = is_append.then(|| self.moving(index))??;
        let limit = self.inputs.of(Source::Value(table))?;
        self.lists.push(table);
        self.plan.appends.push(Bound { start, constant, limit });
        Some(())
    }
}
