//! Which of a vector loop's nodes are needed, and the register of each. Nothing is ever spilled.

use crate::ir::vector_loop::{Lanes, Node, VectorLoop};

/// The nodes that act, and all that those and the reductions use, in order.
pub fn needed_nodes(plan: &VectorLoop) -> Vec<Lanes> {
    let mut is_needed: Vec<_> = plan.nodes.iter().map(|node| node.acts()).collect();
    plan.reductions.iter().filter_map(|own| own.1.operand()).for_each(|lanes| is_needed[lanes.index()] = true);
    for (index, node) in plan.nodes.iter().enumerate().rev() {
        if is_needed[index] {
            node.operands().for_each(|operand| is_needed[operand.index()] = true);
        }
    }
    (0..plan.nodes.len() as u16).map(Lanes).filter(|lanes| is_needed[lanes.index()]).collect()
}

/// The register of each node, if there are enough where `invariants` keep theirs throughout.
fn try_to_assign(plan: &VectorLoop, invariants: &[Lanes]) -> Option<Vec<u8>> {
    let kept = plan.reductions.len() + invariants.len();
    let mut free: Vec<_> = (kept..VectorLoop::MOST_REGISTERS).rev().map(|register| register as u8).collect();
    let (mut registers, mut last_uses) = (vec![0; plan.nodes.len()], vec![None; plan.nodes.len()]);
    for &lanes in &plan.step {
        plan.nodes[lanes.index()].operands().for_each(|operand| last_uses[operand.index()] = Some(lanes));
    }
    plan.reductions.iter().filter_map(|own| own.1.operand()).for_each(|lanes| last_uses[lanes.index()] = None);
    for &lanes in &plan.step {
        let node = plan.nodes[lanes.index()];
        for operand in node.operands() {
            let is_finished = last_uses[operand.index()].take_if(|last| *last == lanes).is_some();
            free.extend(Some(registers[operand.index()]).filter(|&own| is_finished && usize::from(own) >= kept));
        }
        registers[lanes.index()] = match (node, invariants.iter().position(|&own| own == lanes)) {
            (Node::Partial(number), _) => number,
            (_, Some(position)) => (plan.reductions.len() + position) as u8,
            _ if node.acts() => 0,
            _ => free.pop()?,
        };
    }
    (kept <= VectorLoop::MOST_REGISTERS).then_some(registers)
}

/// As many inputs as there is room for are spread over their lanes before the loop, and the others in each step.
pub fn assign(plan: &mut VectorLoop) -> Option<()> {
    let is_splat = |lanes: &Lanes| matches!(plan.nodes[lanes.index()], Node::Splat(_));
    let mut invariants: Vec<_> = plan.step.iter().copied().filter(is_splat).collect();
    plan.registers = loop {
        match try_to_assign(plan, &invariants) {
            Some(registers) => break registers,
            None => invariants.pop()?,
        };
    };
    plan.step.retain(|lanes| !invariants.contains(lanes));
    plan.invariants = invariants;
    Some(())
}
