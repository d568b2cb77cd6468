//! Snapshots of the heap: all of it for Chrome's DevTools, or what keeps most of it alive as text.

mod devtools;
mod dominators;
mod names;
mod retainers;

use std::io::{Result, Write};

use gibbous_vm::api::Call;
use gibbous_vm::observation::graph::{Census, Edge, Graph, Node};

use self::names::Names;
use crate::Outcome;
use crate::output::{Output, write_all};
use crate::source::Quoter;

pub type Format = fn(&mut Snapshot, &mut dyn Write) -> Result<()>;

pub const FORMATS: [(&str, Format); 2] = [("heapsnapshot", devtools::write), ("txt", retainers::write)];

/// Its nodes have numbers. 0 is a root that stands for all the roots, and the objects follow.
pub struct Snapshot<'a> {
    graph: Graph<'a>,
    census: &'a Census<'a>,
    names: Names<'a>,
    /// Words to follow "Heap".
    moment: &'a str,
}

impl<'a> Snapshot<'a> {
    fn count(&self) -> usize {
        1 + self.census.count()
    }

    /// In the order of their numbers. None is the root.
    fn nodes(&self) -> impl Iterator<Item = Option<Node<'a>>> + use<'a> {
        [None].into_iter().chain(self.census.nodes().map(Some))
    }

    fn node(&self, number: usize) -> Option<Node<'a>> {
        number.checked_sub(1).map(|number| self.census.node(number))
    }

    fn size(&self, node: Option<Node>) -> usize {
        node.map_or(0, |node| self.graph.size(node))
    }

    /// Gives each edge with the number of its target.
    fn edges(&self, node: Option<Node<'a>>, mut visit: impl FnMut(Edge<'a>, usize)) {
        let numbered =
            |edge: Edge<'a>| self.census.number(edge.target).into_iter().for_each(|number| visit(edge, 1 + number));
        match node {
            Some(node) => self.graph.edges(node, numbered),
            None => self.graph.roots(numbered),
        }
    }
}

pub fn write(call: &Call, quoter: &Quoter, moment: &str, outputs: Vec<Output<Format>>) -> Outcome {
    let graph = call.heap_graph();
    let census = Census::of(graph);
    if census.count() >= u32::MAX as usize - 1 {
        return Err("the heap has too many objects for a snapshot".into());
    }
    let mut snapshot = Snapshot { graph, census: &census, names: Names::new(graph, quoter.clone()), moment };
    write_all(outputs, |format, file| format(&mut snapshot, file))
}
