//! Removes what nothing needs, and lists the values that each snapshot needs.

use super::phis::retain_parameters;
use crate::ir::{Exit, Graph, Op, Terminator, ValueId};

struct Marker {
    is_live: Vec<bool>,
    is_listed: Vec<bool>,
    work: Vec<ValueId>,
}

impl Marker {
    fn mark(&mut self, value: ValueId) {
        if !std::mem::replace(&mut self.is_live[value.index()], true) {
            self.work.push(value);
        }
    }

    fn mark_exit(&mut self, graph: &mut Graph, exit: Option<Exit>) {
        let Some(exit) = exit.filter(|exit| !std::mem::replace(&mut self.is_listed[exit.snapshot.index()], true))
        else {
            return;
        };
        let mut values = Vec::with_capacity(graph[exit.snapshot].slots.len() + 4);
        graph[exit.snapshot].for_each_value(|value| values.extend(value.as_tag().is_none().then_some(*value)));
        values.retain(|&value| graph.is_computed(value));
        values.sort_unstable();
        values.dedup();
        values.iter().for_each(|&value| self.mark(value));
        graph[exit.snapshot].values = values;
    }
}

pub fn remove(graph: &mut Graph) {
    let mut marker = Marker {
        is_live: vec![false; graph.values.len()],
        is_listed: vec![false; graph.snapshots.len()],
        work: Vec::new(),
    };
    let order = graph.order.clone();
    for &block in &order {
        for &value in &graph[block].instructions {
            if !graph[value].op.effects().is_removable() {
                marker.mark(value);
            }
        }
        if !matches!(graph[block].terminator, Terminator::Jump(..)) {
            graph[block].terminator.operands().iter().for_each(|&value| marker.mark(value));
            marker.mark_exit(graph, graph[block].terminator.exit());
        }
    }
    graph
        .own_entry
        .iter()
        .flat_map(|entry| &graph[entry.block].parameters)
        .for_each(|&parameter| marker.mark(parameter));
    while let Some(value) = marker.work.pop() {
        if graph[value].op != Op::Phi {
            graph[value].operands.iter().for_each(|&operand| marker.mark(operand));
            marker.mark_exit(graph, graph[value].exit);
        } else {
            graph.arguments(value).for_each(|argument| marker.mark(argument));
        }
    }
    for block in order {
        graph[block].instructions.retain(|value| marker.is_live[value.index()]);
        if !graph[block].parameters.is_empty() {
            retain_parameters(graph, block, |parameter| marker.is_live[parameter.index()]);
        }
    }
}
