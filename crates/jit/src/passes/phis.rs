//! Replaces block parameters that always have one value, or that always equal another parameter.
//!
//! One kind stays although it has one value: a payload that is a plain constant, where code takes it for a pointer. In
//!
//! ```lua
//! for i = 1, n do
//!   sum = sum + p.x
//!   p = q
//! end
//! ```
//!
//! `p` and `q` may both be booleans, whose payload is 0. The builder cannot know that at the loop's head, so it guards
//! that `p` is a table and loads from its payload. The guard always fails. But a load from address 0 would be
//! invariant, and hoisting would move it to before that guard.

use crate::ir::{BlockId, Graph, Op, Terminator, ValueId};

struct Replacements(Vec<ValueId>);

impl Replacements {
    fn find(&self, mut value: ValueId) -> ValueId {
        while self.0[value.index()] != value {
            value = self.0[value.index()];
        }
        value
    }
}

/// Removes the parameters of `block` that are not to be kept, and the arguments passed for them.
pub(super) fn retain_parameters(graph: &mut Graph, block: BlockId, keep: impl Fn(ValueId) -> bool) {
    let parameters = std::mem::take(&mut graph[block].parameters);
    for predecessor in graph[block].predecessors.clone() {
        if let Terminator::Jump(_, arguments) = &mut graph[predecessor].terminator {
            let mut kept = parameters.iter().map(|&parameter| keep(parameter));
            arguments.retain(|_| kept.next() == Some(true));
        }
    }
    graph[block].parameters = parameters.into_iter().filter(|&parameter| keep(parameter)).collect();
}

/// What the parameter at `index` can be replaced by.
fn equivalent(graph: &Graph, replacements: &Replacements, block: BlockId, index: usize) -> Option<ValueId> {
    let parameters = &graph[block].parameters;
    let inputs = |index: usize| {
        graph[block].predecessors.iter().map(move |&from| replacements.find(graph[from].terminator.operands()[index]))
    };
    let mut others = inputs(index).filter(|&input| input != parameters[index]);
    let first = others.next()?;
    if others.all(|input| input == first) {
        return Some(first);
    }
    /// Parameters with the same inputs come from registers that are close together, such as a loop's hidden index and
    /// its visible one, so the search looks only so far back.
    const REACH: usize = 8;
    let is_twin = |&earlier: &usize| {
        replacements.find(parameters[earlier]) == parameters[earlier] && inputs(earlier).eq(inputs(index))
    };
    (index.saturating_sub(REACH)..index).find(is_twin).map(|earlier| parameters[earlier])
}

/// By value, whether it is an operand of something that could be hoisted, and that a bad operand would crash.
fn accessed_values(graph: &Graph) -> Vec<bool> {
    let mut is_accessed = vec![false; graph.values.len()];
    for &value in graph.order.iter().flat_map(|&block| &graph[block].instructions) {
        let effects = graph[value].op.effects();
        if effects.needs_checks && effects.writes.is_empty() {
            graph[value].operands.iter().for_each(|operand| is_accessed[operand.index()] = true);
        }
    }
    is_accessed
}

pub fn simplify(graph: &mut Graph) {
    let mut replacements = Replacements((0..graph.values.len() as u32).map(ValueId).collect());
    let mut is_accessed = accessed_values(graph);
    let (order, mut changed) = (graph.order.clone(), true);
    while std::mem::take(&mut changed) {
        for &block in order.iter().filter(|&&block| !graph.is_own_entry(block)) {
            for (index, &parameter) in graph[block].parameters.iter().enumerate() {
                if replacements.find(parameter) == parameter
                    && let Some(value) = equivalent(graph, &replacements, block, index)
                    && !(is_accessed[parameter.index()] && matches!(graph[value].op, Op::Constant(_)))
                {
                    is_accessed[value.index()] |= is_accessed[parameter.index()];
                    (replacements.0[parameter.index()], changed) = (value, true);
                }
            }
        }
    }
    if replacements.0.iter().enumerate().all(|(index, value)| value.index() == index) {
        return;
    }
    let replace = |value: &mut ValueId| *value = replacements.find(*value);
    for &block in &order {
        if let Some(counter) = &mut graph[block].counter {
            [&mut counter.index, &mut counter.last, &mut counter.step].into_iter().for_each(replace);
        }
        for index in 0..graph[block].parameters.len() {
            // A tag that takes the place of another describes that one's payloads too.
            let (parameter, heir) = (graph[block].parameters[index], replacements.find(graph[block].parameters[index]));
            if heir != parameter && graph[heir].op == Op::Phi {
                let payloads = std::mem::take(&mut graph[parameter].operands);
                graph[heir].operands.extend(payloads);
            }
        }
        if !graph[block].parameters.is_empty() {
            retain_parameters(graph, block, |parameter| replacements.find(parameter) == parameter);
        }
        graph[block].terminator.operands_mut().iter_mut().for_each(replace);
    }
    graph.values.iter_mut().flat_map(|instruction| &mut instruction.operands).for_each(replace);
    graph.snapshots.iter_mut().for_each(|snapshot| snapshot.for_each_value(replace));
}
