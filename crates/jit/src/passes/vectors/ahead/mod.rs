//! Puts a [`LookAhead`] before each inner loop that stores nothing, and that the loop around it runs again and again on
//! neighbouring elements. Products of matrices and filters are like that. Their sums of floats must keep their order, so
//! vectors do little for the inner loop by itself.
//!
//! | File | Job |
//! |---|---|
//! | `kinds.rs` | How each value differs from one iteration of the outer loop to the next |
//! | `round.rs` | Follows the inner loop's body, and repeats its checks for all lanes |
//! | `values.rs` | The word or the node for each value |
//! | `targets.rs` | The tables that the outer loop writes, none of which may be read ahead |

mod kinds;
mod round;
mod targets;
mod values;

use foldhash::HashMap;
use gibbous_vm::optimized::LookAheadRoom;

use self::kinds::Kind;
use super::{Inputs, Known, Source, is_short, next_value, registers, step_of};
use crate::ir::look_ahead::{LookAhead, Stage, Word};
use crate::ir::vector_loop::{Input, LANES, Lanes, Node, VectorLoop};
use crate::ir::{Address, AliasSet, BlockId, Class, Graph, Loop, LoopTree, Op, Region, Terminator, ValueId, Width};
use crate::layout;
use crate::passes::preheader::Preheader;

/// The totals of a window take at most so many vector registers.
const REGISTERS_FOR_TOTALS: usize = (LookAheadRoom::COLUMNS - 1) / LANES;

/// What has been made for the stage that is being planned.
#[derive(Default)]
struct Made {
    stage: Stage,
    words: HashMap<ValueId, Word>,
    lanes: HashMap<ValueId, Lanes>,
    /// The array and the key of each stream.
    streams: Vec<[Word; 2]>,
}

struct Planner<'a> {
    graph: &'a Graph,
    tree: &'a LoopTree,
    outer: &'a Loop,
    inner: &'a Loop,
    plan: LookAhead,
    inputs: Inputs,
    /// How many cells hold results.
    cells: usize,
    kinds: HashMap<ValueId, Option<Kind>>,
    /// The tags that are expected, and the arguments of the blocks that have been followed.
    known: HashMap<ValueId, Known>,
    /// The inner loop's parameters that are totals.
    totals: Vec<ValueId>,
    /// The tables from before the inner loop that have to be unwritten.
    read_tables: Vec<Word>,
    made: Made,
}

impl Planner<'_> {
    fn is_in_outer(&self, value: ValueId) -> bool {
        self.tree.defines(self.graph, self.outer, value)
    }

    fn is_in_inner(&self, value: ValueId) -> bool {
        self.tree.defines(self.graph, self.inner, value)
    }

    /// What a parameter of the inner loop starts as.
    fn initial(&self, parameter: ValueId) -> ValueId {
        self.graph.argument(self.inner.preheader, parameter)
    }

    /// Whether an iteration that reaches the inner loop makes it likely that the next will.
    fn is_reached_steadily(&mut self) -> bool {
        let graph = self.graph;
        let above = |&block: &BlockId| (block != self.outer.header).then(|| graph[block].dominator);
        let chain: Vec<_> = std::iter::successors(Some(self.inner.preheader), above).collect();
        chain.windows(2).all(|pair| match graph[pair[1]].terminator {
            Terminator::Branch(_, operands, sides) if sides.contains(&pair[0]) => {
                sides.iter().any(|&side| graph[side].is_cold || !self.outer.blocks.contains(&side))
                    || operands.iter().all(|&operand| self.kind(operand) == Some(Kind::Uniform))
            }
            _ => true,
        })
    }

    /// Sorts the inner loop's parameters into counters and totals.
    fn sort_parameters(&mut self, index: ValueId) -> Option<()> {
        let graph = self.graph;
        let others = graph[self.inner.header].parameters.iter().copied().filter(|&own| own != index);
        for parameter in [index].into_iter().chain(others) {
            let (input, initial) = (self.inputs.of(Source::Initial(parameter))?, self.initial(parameter));
            let (next, kind) = (&graph[next_value(graph, parameter)], self.kind(initial)?);
            let is_counter = (next.op == Op::Add && next.operands[0] == parameter && kind != Kind::Lanes)
                && !self.is_in_inner(next.operands[1])
                && self.kind(next.operands[1]) == Some(Kind::Uniform);
            if is_counter {
                let step = self.word(next.operands[1])?;
                self.note_reads_behind(initial)?;
                self.plan.counters.push((input, step));
                self.plan.moving.extend((kind == Kind::Moving).then_some(input));
            } else if graph.class(parameter) == Class::Float || kinds::is_integer_arithmetic(next.op) {
                // Any other word might be an object, which nothing would keep alive.
                self.plan.totals.push(input);
                self.totals.push(parameter);
            } else {
                return None;
            }
            self.kinds.insert(parameter, Some(if is_counter { kind } else { Kind::Lanes }));
        }
        let rows = self.plan.parameters().count();
        self.plan.vectors = REGISTERS_FOR_TOTALS.checked_div(self.totals.len())? / 2 * 2;
        (self.kind(index) == Some(Kind::Uniform) && self.plan.vectors > 0 && rows <= LookAheadRoom::ROWS).then_some(())
    }

    /// Ends the stage that is being planned, which gives these values for the totals.
    fn finish_stage(&mut self, values: impl Iterator<Item = ValueId>) -> Option<Stage> {
        let results: Vec<_> = values.map(|value| self.lanes_of(value)).collect::<Option<_>>()?;
        let mut stage = std::mem::take(&mut self.made).stage;
        // The results take the places of the totals one by one.
        let is_another_total =
            |(number, result): (u8, &Lanes)| matches!(stage.body.node(*result), Node::Partial(own) if own != number);
        if (0..).zip(&results).any(is_another_total) {
            return None;
        }
        registers::choose_step(&mut stage.body, &results);
        registers::assign(&mut stage.body, &results, self.totals.len() * self.plan.vectors)?;
        Some(Stage { results, ..stage })
    }

    fn plan_stages(&mut self, index: ValueId) -> Option<()> {
        let (graph, totals) = (self.graph, self.totals.clone());
        let initial: Vec<_> = totals.iter().map(|&total| self.initial(total)).collect();
        self.plan.start = self.finish_stage(initial.into_iter())?;
        self.follow_round(index)?;
        self.plan.round = self.finish_stage(totals.iter().map(|&total| next_value(graph, total)))?;
        let checks = self.read_tables.iter().map(|&table| crate::ir::look_ahead::Scalar::RequireUnwritten(table));
        self.plan.start.scalars.splice(0..0, checks);
        (self.inputs.all.len() + self.cells <= VectorLoop::MOST_INPUTS).then_some(())
    }
}

/// The one loop that is inside another, if there is just one.
fn only_inner<'a>(graph: &Graph, tree: &'a LoopTree, outer: &Loop) -> Option<&'a Loop> {
    let mut headers = outer.blocks[1..].iter().filter(|&&block| graph[block].is_loop_header);
    let (Some(&header), None) = (headers.next(), headers.next()) else { return None };
    tree.loops().iter().find(|found| found.header == header)
}

/// The plan, its inputs, and the targets that the outer loop has to note.
fn plan(graph: &Graph, tree: &LoopTree, outer: &Loop, inner: &Loop) -> Option<(LookAhead, Inputs, Vec<ValueId>)> {
    let (around, counter) = graph[outer.header].counter.zip(graph[inner.header].counter)?;
    let is_whole = |found: &Loop, index| graph[found.header].parameters.contains(&index);
    let is_suitable = (is_whole(outer, around.index) && is_whole(inner, counter.index))
        && (step_of(graph, around.index) == Some(1) && matches!(step_of(graph, counter.index), Some(1 | -1)))
        && !graph[inner.header].is_cold
        && !outer.writes.overlaps(AliasSet::CALLS)
        && !is_short(graph, inner, counter, LookAhead::FEWEST_ROUNDS)
        && !is_short(graph, outer, around, VectorLoop::FEWEST_ITERATIONS - 1);
    if !is_suitable {
        return None;
    }
    let all = vec![
        Source::Initial(counter.index),
        Source::Value(counter.last),
        Source::Value(around.index),
        Source::Initial(around.index),
        Source::Value(around.last),
    ];
    let mut planner = Planner {
        graph,
        tree,
        outer,
        inner,
        plan: LookAhead { moving: vec![LookAhead::OUTER_INDEX], ..LookAhead::default() },
        inputs: Inputs { all },
        cells: 0,
        kinds: HashMap::default(),
        known: HashMap::default(),
        totals: Vec::new(),
        read_tables: Vec::new(),
        made: Made::default(),
    };
    if planner.kind(counter.last) != Some(Kind::Uniform) || !planner.is_reached_steadily() {
        return None;
    }
    planner.note_reads_behind(counter.last)?;
    planner.sort_parameters(counter.index)?;
    let noted = planner.find_targets()?;
    planner.plan_stages(counter.index)?;
    Some((planner.plan, planner.inputs, noted))
}

fn insert(graph: &mut Graph, [outer, inner]: [&Loop; 2], plan: LookAhead, inputs: &Inputs) {
    let rows: Vec<Input> = plan.parameters().collect();
    graph.look_aheads.push(plan);
    let op = Op::LookAhead(graph.look_aheads.len() as u32 - 1);

    // No window is left from an earlier run of the outer loop.
    let mut before_outer = Preheader::of(graph, outer);
    let at_once = before_outer.integer(i64::MIN);
    before_outer.append(Op::Store(Address::Vm(layout::VM_AHEAD_NEXT), Width::Bits64, Region::Runtime), &[at_once]);
    let sources: Vec<_> = (inputs.all.iter())
        .map(|&source| match source {
            Source::Initial(index) if before_outer.initial(index) != index => {
                Source::Value(before_outer.initial(index))
            }
            source => source,
        })
        .collect();

    let mut preheader = Preheader::of(graph, inner);
    let operands: Vec<_> = sources.iter().map(|source| source.value_in(&mut preheader)).collect();
    let column = preheader.append(op, &operands);
    for (row, input) in rows.into_iter().enumerate() {
        inputs.start_from(input, Address::Field(LookAhead::offset_of_row(row)), &[column], &mut preheader);
    }
}

pub fn look_ahead(graph: &mut Graph, tree: &LoopTree) {
    for outer in tree.loops() {
        if let Some(inner) = only_inner(graph, tree, outer)
            && let Some((plan, inputs, noted)) = plan(graph, tree, outer, inner)
        {
            targets::note_at_stores(graph, outer, &noted);
            insert(graph, [outer, inner], plan, &inputs);
        }
    }
}
