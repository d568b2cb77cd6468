//! Vectorization: puts a [`VectorLoop`] before each innermost loop whose iterations can run side by side. That is a
//! numeric loop, or any other that counts up until a bound ends it, as one over `ipairs` does.
//!
//! ```lua
//! for i = 1, n do y[i] = y[i] + a * x[i] end
//! ```
//!
//! Each lane does just the operations of one iteration, in their order, so the results are the same to the bit. Integers
//! may be summed in any order, but floats are added to their total one lane at a time. One comparison checks the tags of
//! eight elements, so no array has to know what it holds.
//!
//! | File | Job |
//! |---|---|
//! | `body.rs` | Follows the loop's blocks, and turns branches into masks |
//! | `values.rs` | Gives the node for each value |
//! | `memory.rs` | Streams, bounds, tags, and whether iterations depend on each other |
//! | `reductions.rs` | Variables that go round the loop |
//! | `registers.rs` | Drops the nodes that nothing needs, and gives the others registers |
//!
//! Throughout, None means that the loop stays as it is.

mod body;
mod memory;
mod reductions;
mod registers;
mod values;

use foldhash::HashMap;

use super::preheader::Preheader;
use crate::ir::vector_loop::{Input, Lanes, Node, TagAccess, VectorLoop};
use crate::ir::{Address, Block, Class, Counter, Graph, Loop, LoopTree, Op, Region, ValueId, Width};

/// A loop with more instructions would need too many registers in any case.
const LONGEST: usize = 250;

/// A mask, or None for every lane.
type Mask = Option<Lanes>;

/// Where an input comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// A value from before the loop.
    Value(ValueId),
    /// What a parameter of the header is in the first iteration.
    Initial(ValueId),
    Bits(u64),
    /// The last index, until a bound has been found.
    Unknown,
}

/// What is known of a value of the loop.
#[derive(Clone)]
enum Known {
    Lanes(Lanes),
    /// A tag that is checked before each step.
    Bits(u64),
    /// A parameter of a block, with the argument of each path that can be taken.
    OneOf(Vec<(Mask, ValueId)>),
}

struct Planner<'a> {
    graph: &'a Graph,
    tree: &'a LoopTree,
    found: &'a Loop,
    /// The parameter that counts, and whether the loop is a numeric one.
    index: ValueId,
    is_numeric: bool,
    plan: VectorLoop,
    inputs: Vec<Source>,
    known: HashMap<ValueId, Known>,
    /// The parameters that move with the index, and the index itself.
    counters: Vec<ValueId>,
    /// The elements that must not be nil.
    present: Vec<TagAccess>,
    touches_c_memory: bool,
    /// Whether the program itself may leave the loop early.
    breaks: bool,
}

impl Planner<'_> {
    fn is_inside(&self, value: ValueId) -> bool {
        self.tree.defines(self.graph, self.found, value)
    }

    fn input(&mut self, source: Source) -> Option<Input> {
        let index = self.inputs.iter().position(|&own| own == source).unwrap_or_else(|| {
            self.inputs.push(source);
            self.inputs.len() - 1
        });
        (index < VectorLoop::MOST_INPUTS).then_some(Input(index as u8))
    }

    fn add(&mut self, node: Node) -> Lanes {
        let nodes = &mut self.plan.nodes;
        let earlier = nodes.iter().position(|&own| own == node && !node.acts() && !matches!(node, Node::Load(_)));
        Lanes(earlier.unwrap_or_else(|| {
            nodes.push(node);
            nodes.len() - 1
        }) as u16)
    }

    fn node(&self, lanes: Lanes) -> Node {
        self.plan.nodes[lanes.index()]
    }
}

/// What a parameter of a loop's header is in the next iteration.
fn next_value(graph: &Graph, parameter: ValueId) -> ValueId {
    let header = &graph[graph[parameter].block];
    let index = header.parameters.iter().position(|&own| own == parameter).expect("it is a parameter");
    graph[header.predecessors[1]].terminator.operands()[index]
}

/// The constant that each iteration adds to a parameter, if it does.
fn step_of(graph: &Graph, parameter: ValueId) -> Option<i64> {
    let next = &graph[next_value(graph, parameter)];
    (next.op == Op::Add && next.operands[0] == parameter)
        .then(|| graph.constant(next.operands[1]))?
        .map(|bits| bits as i64)
}

/// Whether a numeric loop is known to have too few iterations.
fn is_short(graph: &Graph, found: &Loop, counter: Counter) -> bool {
    let position = graph[found.header].parameters.iter().position(|&parameter| parameter == counter.index);
    let first = position.and_then(|position| graph.constant(graph[found.preheader].terminator.operands()[position]));
    let ends = first.zip(graph.constant(counter.last));
    ends.is_some_and(|(first, last)| (first as i64).abs_diff(last as i64) < VectorLoop::FEWEST_ITERATIONS as u64)
}

fn plan(graph: &Graph, tree: &LoopTree, found: &Loop) -> Option<(VectorLoop, Vec<Source>)> {
    let Block { counter, ref parameters, is_cold, .. } = graph[found.header];
    let length: usize = found.blocks.iter().map(|&block| graph[block].instructions.len()).sum();
    let is_innermost = found.blocks[1..].iter().all(|&block| !graph[block].is_loop_header);
    if is_cold || found.has_warm_call || length > LONGEST || !is_innermost {
        return None;
    }
    let (index, step) = match counter {
        Some(counter) if is_short(graph, found, counter) || !parameters.contains(&counter.index) => return None,
        Some(counter) => (counter.index, step_of(graph, counter.index).filter(|step| matches!(step, 1 | -1))?),
        None => (parameters.iter().copied().find(|&parameter| step_of(graph, parameter) == Some(1))?, 1),
    };
    let mut planner = Planner {
        graph,
        tree,
        found,
        index,
        is_numeric: counter.is_some(),
        plan: VectorLoop { is_downward: step < 0, ..VectorLoop::default() },
        inputs: vec![Source::Initial(index), counter.map_or(Source::Unknown, |counter| Source::Value(counter.last))],
        known: HashMap::default(),
        counters: vec![index],
        present: Vec::new(),
        touches_c_memory: false,
        breaks: false,
    };
    let carried = planner.start_reductions()?;
    planner.follow_body()?;
    if !planner.is_numeric {
        // This only tells whether the loop is worth starting. The bound itself is applied like any other.
        planner.inputs[1] = planner.inputs[usize::from(planner.plan.bounds.first()?.limit.0)];
    }
    planner.finish_reductions(&carried)?;
    planner.settle_tags()?;
    planner.keep_order()?;
    registers::assign(&mut planner.plan)?;
    Some((planner.plan, planner.inputs))
}

/// Appends the vector loop to the preheader, and has the loop proper start with what it gives.
fn insert(graph: &mut Graph, found: &Loop, plan: VectorLoop, inputs: &[Source]) {
    let results: Vec<_> = plan.reductions.iter().map(|reduction| reduction.0).collect();
    graph.vector_loops.push(plan);
    let op = Op::Vectors(graph.vector_loops.len() as u32 - 1);
    let mut preheader = Preheader::of(graph, found);
    let operand = |&source: &Source| match source {
        Source::Value(value) => value,
        Source::Initial(parameter) => preheader.initial(parameter),
        Source::Bits(bits) => preheader.integer(bits as i64),
        Source::Unknown => unreachable!("a plan has a last index"),
    };
    let operands: Vec<_> = inputs.iter().map(operand).collect();
    let index = preheader.append(op, &operands);
    for input in results.into_iter().chain([Input::FIRST]) {
        let Source::Initial(parameter) = inputs[usize::from(input.0)] else { unreachable!("it goes round the loop") };
        let width = if preheader.graph.class(parameter) == Class::Float { Width::Float64 } else { Width::Bits64 };
        let load = Op::Load(Address::Vm(VectorLoop::place_of(input)), width, Region::Runtime);
        let value = if input == Input::FIRST { index } else { preheader.append(load, &[]) };
        preheader.start_with(parameter, value);
    }
}

pub fn vectorize(graph: &mut Graph) {
    if graph.order.iter().all(|&block| !graph[block].is_loop_header) {
        return;
    }
    let tree = LoopTree::new(graph);
    for found in tree.loops() {
        if let Some((plan, inputs)) = plan(graph, &tree, found) {
            insert(graph, found, plan, &inputs);
        }
    }
}
