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
//! | `appends.rs` | Stores that lengthen a list |
//! | `reductions.rs` | Variables that go round the loop |
//! | `registers.rs` | Drops the nodes that nothing needs, and gives the others registers |
//! | `ahead/` | Another use of vectors, in which the lanes are iterations of the loop around an inner one |
//!
//! Throughout, None means that the loop stays as it is.

mod ahead;
mod appends;
mod body;
mod memory;
mod reductions;
mod registers;
mod values;

use foldhash::HashMap;

use super::preheader::Preheader;
use crate::ir::vector_loop::{Input, Lanes, TagAccess, VectorLoop};
use crate::ir::{Address, Block, Class, Counter, Graph, Loop, LoopTree, Op, Region, ValueId, Width};
use crate::layout;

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
    /// The array part of a table from before the loop, and its length.
    Array(ValueId),
    Length(ValueId),
    /// The last index, until a bound has been found.
    Unknown,
}

impl Source {
    fn value_in(self, preheader: &mut Preheader) -> ValueId {
        match self {
            Source::Value(value) | Source::Array(value) => value,
            Source::Initial(parameter) => preheader.initial(parameter),
            Source::Bits(bits) => preheader.integer(bits as i64),
            Source::Length(table) => preheader
                .append(Op::Load(Address::Field(layout::ARRAY_LENGTH), Width::Bits32, Region::Length), &[table]),
            Source::Unknown => unreachable!("a plan has a last index"),
        }
    }
}

/// Where an item is in a list, to which it is added if it is not there.
fn position_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|own| *own == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

struct Inputs {
    all: Vec<Source>,
}

impl Inputs {
    fn of(&mut self, source: Source) -> Option<Input> {
        let index = position_in(&mut self.all, source);
        (index < VectorLoop::MOST_INPUTS).then_some(Input(index as u8))
    }

    /// The parameter that an input is the first value of.
    fn parameter(&self, input: Input) -> ValueId {
        let Source::Initial(parameter) = self.all[usize::from(input.0)] else { unreachable!("it goes round the loop") };
        parameter
    }

    /// Has that parameter start with a word of the VM instead.
    fn start_from(&self, input: Input, address: Address, operands: &[ValueId], preheader: &mut Preheader) {
        let parameter = self.parameter(input);
        let width = if preheader.graph.class(parameter) == Class::Float { Width::Float64 } else { Width::Bits64 };
        let value = preheader.append(Op::Load(address, width, Region::Runtime), operands);
        preheader.start_with(parameter, value);
    }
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
    inputs: Inputs,
    known: HashMap<ValueId, Known>,
    /// The parameters that move with the index, and the index itself.
    counters: Vec<ValueId>,
    /// The elements that must not be nil.
    present: Vec<TagAccess>,
    /// The tables that it may append to.
    lists: Vec<ValueId>,
    touches_c_memory: bool,
    /// Whether the program itself may leave the loop early.
    breaks: bool,
}

impl Planner<'_> {
    fn is_inside(&self, value: ValueId) -> bool {
        self.tree.defines(self.graph, self.found, value)
    }
}

/// What a parameter of a loop's header is in the next iteration.
fn next_value(graph: &Graph, parameter: ValueId) -> ValueId {
    graph.argument(graph[graph[parameter].block].predecessors[1], parameter)
}

/// The constant that each iteration adds to a parameter, if it does.
fn step_of(graph: &Graph, parameter: ValueId) -> Option<i64> {
    let next = &graph[next_value(graph, parameter)];
    (next.op == Op::Add && next.operands[0] == parameter)
        .then(|| graph.constant(next.operands[1]))?
        .map(|bits| bits as i64)
}

/// Whether a numeric loop is known to have fewer than so many iterations before its last.
fn is_short(graph: &Graph, found: &Loop, counter: Counter, fewest: usize) -> bool {
    let first = graph.passed(found.preheader, found.header, counter.index).and_then(|first| graph.constant(first));
    let ends = first.zip(graph.constant(counter.last));
    ends.is_some_and(|(first, last)| (first as i64).abs_diff(last as i64) < fewest as u64)
}

fn plan(graph: &Graph, tree: &LoopTree, found: &Loop) -> Option<(VectorLoop, Inputs)> {
    let Block { counter, ref parameters, is_cold, .. } = graph[found.header];
    let length: usize = found.blocks.iter().map(|&block| graph[block].instructions.len()).sum();
    let is_innermost = found.blocks[1..].iter().all(|&block| !graph[block].is_loop_header);
    if is_cold || found.has_warm_call || length > LONGEST || !is_innermost {
        return None;
    }
    let (index, step) = match counter {
        Some(counter)
            if is_short(graph, found, counter, VectorLoop::FEWEST_ITERATIONS)
                || !parameters.contains(&counter.index) =>
        {
            return None;
        }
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
        inputs: Inputs {
            all: vec![Source::Initial(index), counter.map_or(Source::Unknown, |counter| Source::Value(counter.last))],
        },
        known: HashMap::default(),
        counters: vec![index],
        present: Vec::new(),
        lists: Vec::new(),
        touches_c_memory: false,
        breaks: false,
    };
    let carried = planner.start_reductions()?;
    planner.follow_body()?;
    if !planner.is_numeric {
        // This only tells whether the loop is worth starting. The bound itself is applied like any other.
        planner.inputs.all[1] = planner.inputs.all[usize::from(planner.plan.bounds.first()?.limit.0)];
    }
    planner.finish_reductions(&carried)?;
    planner.settle_tags()?;
    planner.keep_order()?;
    let results = planner.plan.results();
    registers::assign(&mut planner.plan.body, &results, planner.plan.reductions.len())?;
    Some((planner.plan, planner.inputs))
}

/// Appends the vector loop to the preheader, and has the loop proper start with what it gives.
fn insert(graph: &mut Graph, found: &Loop, plan: VectorLoop, inputs: &Inputs) {
    let results: Vec<_> = plan.reductions.iter().map(|reduction| reduction.0).collect();
    graph.vector_loops.push(plan);
    let op = Op::Vectors(graph.vector_loops.len() as u32 - 1);
    let mut preheader = Preheader::of(graph, found);
    let operands: Vec<_> = inputs.all.iter().map(|source| source.value_in(&mut preheader)).collect();
    let index = preheader.append(op, &operands);
    for input in results {
        inputs.start_from(input, Address::Vm(VectorLoop::place_of(input)), &[], &mut preheader);
    }
    preheader.start_with(inputs.parameter(Input::FIRST), index);
}

pub fn vectorize(graph: &mut Graph) {
    if graph.order.iter().all(|&block| !graph[block].is_loop_header) {
        return;
    }
    let tree = LoopTree::new(graph);
    ahead::look_ahead(graph, &tree);
    for found in tree.loops() {
        if let Some((plan, inputs)) = plan(graph, &tree, found) {
            insert(graph, found, plan, &inputs);
        }
    }
}
