//! The middle end, from a graph as the builder has left it to one that is ready for the allocator.

use crate::ir::Graph;
use crate::passes;
use crate::settings::Settings;

/// `name` is for the report of a graph that is malformed.
pub fn optimize(graph: &mut Graph, settings: &Settings, name: &str) {
    let verify = |graph: &mut Graph, phase: &str| {
        if let Some(Err(problem)) = settings.checks.then(|| graph.verify()) {
            panic!("the IR of {name} is malformed after {phase}: {problem}\n{graph:#}");
        }
    };
    verify(graph, "building");
    for pass in passes::PASSES.iter().filter(|pass| (pass.is_on)(settings)) {
        (pass.run)(graph);
        verify(graph, pass.name);
    }
}
