//! The loop tree: which blocks make up each loop, how loops nest, and what each may write.
//!
//! The builder gives every loop one way in and one way round. Its *header* has just two predecessors: the *preheader*,
//! which ends in a jump to it, and the *latch*. A loop's blocks are those from which the latch can be reached without
//! passing the header, so the code on the way to a `break` or a `return` is not part of it.

use super::{AliasSet, BlockId, Graph, ValueId};

pub struct Loop {
    pub header: BlockId,
    pub preheader: BlockId,
    /// With those of its inner loops, in the graph's order.
    pub blocks: Vec<BlockId>,
    /// The blocks that every iteration runs if it goes round again: those that dominate the latch, in order.
    pub spine: Vec<BlockId>,
    pub writes: AliasSet,
    /// Whether it makes a real call in a block that is not cold.
    pub has_warm_call: bool,
    /// The index of the loop that it is in.
    parent: Option<usize>,
}

pub struct LoopTree {
    /// Inner loops come before the loops that they are in.
    loops: Vec<Loop>,
    /// For each block, the index of the innermost loop that it is in.
    innermost: Vec<Option<usize>>,
}

impl LoopTree {
    /// It stays true while instructions move, as long as no block and no write does.
    pub fn new(graph: &Graph) -> LoopTree {
        let mut tree = LoopTree { loops: Vec::new(), innermost: vec![None; graph.blocks.len()] };
        for &header in graph.order.iter().rev().filter(|&&block| graph[block].is_loop_header) {
            tree.add_loop(graph, header);
        }
        for &block in &graph.order {
            let Some(innermost) = tree.innermost[block.index()] else { continue };
            let writes = graph[block]
                .instructions
                .iter()
                .fold(AliasSet::NONE, |all, &value| all | graph[value].op.effects().writes);
            let has_warm_call = !graph[block].is_cold && writes.overlaps(AliasSet::CALLS);
            let mut enclosing = Some(innermost);
            while let Some(found) = enclosing.map(|index| &mut tree.loops[index]) {
                found.blocks.push(block);
                (found.writes, found.has_warm_call) = (found.writes | writes, found.has_warm_call || has_warm_call);
                enclosing = found.parent;
            }
        }
        tree
    }

    /// Claims the blocks of a loop, whose inner loops have been added, by walking back from its latch.
    fn add_loop(&mut self, graph: &Graph, header: BlockId) {
        let (own, preheader, latch) = (self.loops.len(), graph[header].predecessors[0], graph[header].predecessors[1]);
        let mut spine: Vec<_> =
            std::iter::successors(Some(latch), |&block| (block != header).then(|| graph[block].dominator)).collect();
        spine.reverse();
        let (blocks, writes) = (Vec::new(), AliasSet::NONE);
        self.loops.push(Loop { header, preheader, blocks, spine, writes, has_warm_call: false, parent: None });
        self.innermost[header.index()] = Some(own);
        let mut work = vec![latch];
        while let Some(block) = work.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block.index()] = Some(own);
                    work.extend(&graph[block].predecessors);
                }
                Some(inner) if inner != own => {
                    self.loops[inner].parent = Some(own);
                    work.push(self.loops[inner].preheader);
                }
                Some(_) => {}
            }
        }
    }

    /// The indices of the loops that a block is in, from the inside out.
    fn enclosing(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block.index()], |&index| self.loops[index].parent)
    }

    /// Inner loops come before the loops that they are in.
    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }

    /// Whether a value is defined in one of a loop's blocks.
    pub fn defines(&self, graph: &Graph, found: &Loop, value: ValueId) -> bool {
        self.enclosing(graph[value].block).any(|index| self.loops[index].header == found.header)
    }
}
