//! Which of a body's nodes are needed, and the register of each. Nothing is ever spilled.

use crate::ir::vector_loop::{Body, Lanes, Node, VectorLoop};

/// Has a step run the nodes that act, and all that those and the results use.
pub fn choose_step(body: &mut Body, results: &[Lanes]) {
    let mut is_needed: Vec<_> = body.nodes.iter().map(|node| node.acts()).collect();
    results.iter().for_each(|lanes| is_needed[lanes.index()] = true);
    for (index, node) in body.nodes.iter().enumerate().rev() {
        if is_needed[index] {
            node.operands().for_each(|operand| is_needed[operand.index()] = true);
        }
    }
    body.step = (0..body.nodes.len() as u16).map(Lanes).filter(|lanes| is_needed[lanes.index()]).collect();
}

/// The register of each node, if there are enough where `invariants` keep theirs throughout.
fn try_to_assign(body: &Body, results: &[Lanes], totals: usize, invariants: &[Lanes]) -> Option<Vec<u8>> {
    let kept = totals + invariants.len();
    let mut free: Vec<_> = (kept..VectorLoop::MOST_REGISTERS).rev().map(|register| register as u8).collect();
    let (mut registers, mut last_uses) = (vec![0; body.nodes.len()], vec![None; body.nodes.len()]);
    for &lanes in &body.step {
        body.node(lanes).operands().for_each(|operand| last_uses[operand.index()] = Some(lanes));
    }
    results.iter().for_each(|lanes| last_uses[lanes.index()] = None);
    for &lanes in &body.step {
        let node = body.node(lanes);
        for operand in node.operands() {
            let is_finished = last_uses[operand.index()].take_if(|last| *last == lanes).is_some();
            free.extend(Some(registers[operand.index()]).filter(|&own| is_finished && usize::from(own) >= kept));
        }
        registers[lanes.index()] = match (node, invariants.iter().position(|&own| own == lanes)) {
            (Node::Partial(number), _) => number,
            (_, Some(position)) => (totals + position) as u8,
            _ if node.acts() => 0,
            _ => free.pop()?,
        };
    }
    (kept <= VectorLoop::MOST_REGISTERS).then_some(registers)
}

/// The first so many registers are left for `totals`. As many inputs as there is room for are spread over their lanes just once,
/// and the others in each step.
pub fn assign(body: &mut Body, results: &[Lanes], totals: usize) -> Option<()> {
    let is_splat = |lanes: &Lanes| matches!(body.node(*lanes), Node::Splat(_));
    let mut invariants: Vec<_> = body.step.iter().copied().filter(is_splat).collect();
    body.registers = loop {
        match try_to_assign(body, results, totals, &invariants) {
            Some(registers) => break registers,
            None => invariants.pop()?,
        };
    };
    body.step.retain(|lanes| !invariants.contains(lanes));
    body.invariants = invariants;
    Some(())
}
