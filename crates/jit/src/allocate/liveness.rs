//! Where values are live and where they are used, with instructions numbered in the order of the blocks.

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::{BlockId, Exit, Graph, Op, ValueId};

pub type Position = u32;

pub struct Liveness {
    /// Each block's positions: one for its parameters, one for each instruction, and one for its terminator.
    pub spans: Vec<Range<Position>>,
    /// Not counting the block's own parameters.
    pub live_in: Vec<Vec<ValueId>>,
    /// Where each value is an operand, in order. A mention in a snapshot is not a use: it needs no register.
    pub uses: Vec<SmallVec<[Position; 4]>>,
    /// The last position at which each value is live.
    pub ends: Vec<Position>,
    /// The positions of the calls that are not in cold blocks.
    pub calls: Vec<Position>,
}

/// Calls `visit` with the operands and the exit of each instruction of a block, and last of its terminator.
pub fn for_each_use(graph: &Graph, block: BlockId, mut visit: impl FnMut(usize, &[ValueId], &[ValueId])) {
    let mentioned = |exit: Option<Exit>| exit.map_or(&[][..], |exit| &graph[exit.snapshot].values);
    let block = &graph[block];
    for (index, &value) in block.instructions.iter().enumerate() {
        visit(index + 1, &graph[value].operands, mentioned(graph[value].exit));
    }
    visit(block.instructions.len() + 1, block.terminator.operands(), mentioned(block.terminator.exit()));
}

impl Liveness {
    pub fn new(graph: &Graph) -> Liveness {
        let (values, blocks) = (graph.values.len(), graph.blocks.len());
        let mut this = Liveness {
            spans: vec![0..0; blocks],
            live_in: vec![Vec::new(); blocks],
            uses: vec![SmallVec::new(); values],
            ends: vec![0; values],
            calls: Vec::new(),
        };
        // Each value, with each block but its own that uses it.
        let (mut remote, mut last_block, mut start) = (Vec::new(), vec![BlockId(u32::MAX); values], 0);
        for &block in &graph.order {
            for_each_use(graph, block, |index, operands, mentioned| {
                let position = start + index as Position;
                operands.iter().for_each(|operand| this.uses[operand.index()].push(position));
                for &value in operands.iter().chain(mentioned) {
                    this.ends[value.index()] = position;
                    if std::mem::replace(&mut last_block[value.index()], block) != block
                        && graph[value].block != block
                        && graph.is_computed(value)
                    {
                        remote.push((value, block));
                    }
                }
            });
            let calls = graph[block]
                .instructions
                .iter()
                .zip(start + 1..)
                .filter(|(value, _)| matches!(graph[**value].op, Op::Call(..)));
            if !graph[block].is_cold {
                this.calls.extend(calls.map(|(_, position)| position));
            }
            let end = start + graph[block].instructions.len() as Position + 2;
            this.spans[block.index()] = std::mem::replace(&mut start, end)..end;
        }
        remote.sort_unstable();
        let mut work = Vec::new();
        for (value, block) in remote {
            work.push(block);
            while let Some(block) = work.pop() {
                if block == graph[value].block || this.live_in[block.index()].last() == Some(&value) {
                    continue;
                }
                this.live_in[block.index()].push(value);
                for &predecessor in &graph[block].predecessors {
                    this.ends[value.index()] = this.ends[value.index()].max(this.spans[predecessor.index()].end - 1);
                    work.push(predecessor);
                }
            }
        }
        this
    }

    pub fn is_live_in(&self, block: BlockId, value: ValueId) -> bool {
        self.live_in[block.index()].binary_search(&value).is_ok()
    }

    /// The first use at or after `position`.
    pub fn next_use(&self, value: ValueId, position: Position) -> Option<Position> {
        let uses = &self.uses[value.index()];
        uses.get(uses.partition_point(|&used| used < position)).copied()
    }

    pub fn has_call(&self, span: &Range<Position>) -> bool {
        self.calls.get(self.calls.partition_point(|&call| call < span.start)).is_some_and(|call| span.contains(call))
    }
}
