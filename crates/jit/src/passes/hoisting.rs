//! Loop-invariant code motion: what a loop would compute, load or check in the same way in every iteration is done
//! once, before it.
//!
//! ```lua
//! for y = 1, grid.height do
//!   local row, scale = rows[y], grid.scale
//!   for x = 1, #row do row[x] = row[x] * scale end
//! end
//! ```
//!
//! The outer loop writes only elements. So the guards on the shape of `grid` and the tag of its `scale`, the load of
//! that field, and the loads of the length and the array of `rows` all move to its preheader. Inner loops go first, so
//! what leaves one can go on to leave the next. `invariance.rs` decides what may move.
//!
//! A guard that has moved exits to the start of the first iteration, where nothing has happened yet, so moving it
//! changes no result. It may fail where the program would have left the loop before reaching it. That counts against
//! its instruction like any failure, and the next compilation leaves it in the loop
//! ([`Exit::may_move`](crate::ir::Exit)).
//!
//! Only what runs in every iteration moves, and guards that are expected to hold on every path. A loop that makes calls is
//! left alone: a call may write anything, and no register survives one, so reloading a value would cost as much as computing
//! it again.

use super::invariance::Invariance;
use super::preheader::Preheader;
use crate::ir::{Graph, LoopTree};

pub fn hoist(graph: &mut Graph) {
    let (tree, mut invariance) = (LoopTree::new(graph), Invariance::default());
    for found in tree.loops().iter().filter(|found| !found.has_warm_call) {
        invariance.examine(graph, &tree, found, true);
        if invariance.movable.is_empty() {
            continue;
        }
        let mut preheader = Preheader::of(graph, found);
        invariance.movable.iter().for_each(|&value| preheader.adopt(value));
        for &block in &found.blocks {
            let mut instructions = std::mem::take(&mut graph[block].instructions);
            instructions.retain(|&value| graph[value].block == block);
            graph[block].instructions = instructions;
        }
    }
}
