//! The [`Interval`] of each word of a graph, and the guards that this makes needless.
//!
//! The builder bounds a sum by looking at its terms, but cannot look round a loop. Here, in
//!
//! ```lua
//! for i = 1, 64 do a, b = b, bit.tobit(a + b + i) end
//! ```
//!
//! `a` and `b` are found to have 32 bits if they start so, and `i` to have 7. So neither sum can leave the integer form.

use gibbous_bytecode::number::doubles::LARGEST_INTEGER;

use crate::ir::{BlockId, Class, Condition, Graph, Interval, Op, Operands, ValueId};

/// After so many sweeps over the graph without settling, nothing is taken to be known.
const MOST_SWEEPS: usize = 12;
/// A guard that a sum fits asks that it would still fit if it were this many times as large. Later sums then need none.
const HEADROOM: i64 = 16;
/// How many additions are looked through for a sum that has been guarded.
const DEEPEST_SUM: u32 = 4;

/// What `entry_bounds.rs` asks for. Thousands of such values can be added up.
pub const AT_ENTRY: Interval = Interval::signed(40);

/// One of a few intervals that hold this one, so that a value which grows round a loop soon stops.
fn widened(interval: Interval) -> Interval {
    let usual = [Interval::unsigned(16), Interval::unsigned(31), Interval::SIGNED_32, Interval::unsigned(32), AT_ENTRY];
    usual.into_iter().find(|&own| interval.is_within(own)).unwrap_or(Interval::WORD)
}

pub struct Intervals(Vec<Interval>);

impl Intervals {
    pub fn of(&self, graph: &Graph, value: ValueId) -> Interval {
        if let Op::Constant(bits) = graph[value].op {
            Interval(bits as i64, bits as i64)
        } else {
            self.0[value.index()]
        }
    }

    /// Starts from knowing that no parameter has any value, and lets them grow until they hold all their arguments.
    /// Those that are `bounded` start within [`AT_ENTRY`].
    pub fn new(graph: &Graph, bounded: &[ValueId]) -> Intervals {
        let mut intervals = Intervals(vec![Interval::WORD; graph.values.len()]);
        let blocks = || graph.order.iter().copied();
        for block in blocks() {
            let parameters = graph[block].parameters.iter().filter(|_| !graph.is_own_entry(block));
            parameters.chain(&graph[block].instructions).for_each(|value| intervals.0[value.index()] = Interval::EMPTY);
        }
        let has_loops = blocks().any(|block| graph[block].is_loop_header);
        for _ in 0..MOST_SWEEPS {
            let changes = blocks().filter(|&block| intervals.sweep(graph, block, bounded)).count();
            if changes == 0 || !has_loops {
                return intervals;
            }
        }
        Intervals(vec![Interval::WORD; graph.values.len()])
    }

    /// Tells whether a parameter has grown.
    fn sweep(&mut self, graph: &Graph, id: BlockId, bounded: &[ValueId]) -> bool {
        let (block, mut has_grown) = (&graph[id], false);
        for (index, &parameter) in block.parameters.iter().enumerate() {
            let argument = |&from: &BlockId| self.of(graph, graph[from].terminator.operands()[index]);
            let found = match block.counter {
                Some(counter) if counter.index == parameter => {
                    argument(&block.predecessors[0]).hull(self.of(graph, counter.last))
                }
                _ if block.is_loop_header && bounded.contains(&parameter) => {
                    block.predecessors[1..].iter().map(argument).fold(AT_ENTRY, Interval::hull)
                }
                _ => block.predecessors.iter().map(argument).fold(Interval::EMPTY, Interval::hull),
            };
            let known = &mut self.0[parameter.index()];
            if !found.is_within(*known) {
                let grows_again = block.is_loop_header && *known != Interval::EMPTY;
                (*known, has_grown) =
                    (if grows_again { widened(found.hull(*known)) } else { found.hull(*known) }, true);
            }
        }
        for &value in &block.instructions {
            self.0[value.index()] = match (graph[value].op, &graph[value].operands[..]) {
                (Op::Load(_, width, _) | Op::LoadImmutable(_, width), _) => Interval::of_width(width),
                (Op::Compare(_), _) => Interval(0, 1),
                (op, &[left] | &[left, _]) if op.operand_class() == Some(Class::Word) => {
                    let right = graph[value].operands[graph[value].operands.len() - 1];
                    Interval::after(op, self.of(graph, left), self.of(graph, right))
                }
                _ => Interval::WORD,
            };
        }
        has_grown
    }
}

struct GuardRemover<'a> {
    intervals: &'a Intervals,
    /// For each value that a guard has bounded, that guard's block and the bounds.
    guarded: Vec<Option<(BlockId, Interval)>>,
}

impl GuardRemover<'_> {
    /// What is known of a value in a block, by the guards that have been passed on the way there too.
    fn interval_in(&self, graph: &Graph, block: BlockId, value: ValueId, depth: u32) -> Interval {
        let mut found = self.intervals.of(graph, value);
        let mut narrow_to = |other: Interval| found = found.intersection(other);
        match (self.guarded.get(value.index()).copied().flatten(), graph[value].op) {
            (Some((place, bounds)), _) if graph.dominates(place, block, 16) => narrow_to(bounds),
            (_, op @ (Op::Add | Op::Subtract)) if depth > 0 => {
                let [left, right] =
                    [0, 1].map(|index| self.interval_in(graph, block, graph[value].operands[index], depth - 1));
                narrow_to(Interval::after(op, left, right));
            }
            _ => {}
        }
        found
    }

    /// Whether an instruction is a guard that always passes. If it is one that has to stay, this notes what it shows.
    fn is_needless(&mut self, graph: &mut Graph, block: BlockId, guard: ValueId, headroom: ValueId) -> bool {
        let (op @ (Op::Guard(Condition::Below) | Op::GuardProduct(_)), &[left, right]) =
            (graph[guard].op, &graph[guard].operands[..])
        else {
            return false;
        };
        let [first, second] = [left, right].map(|operand| self.interval_in(graph, block, operand, DEEPEST_SUM));
        let Op::GuardProduct(checks_sign) = op else { return first.0 >= 0 && first.1 < second.0 };
        let is_never_minus_zero = first.0 >= 0 && second.0 >= 0;
        if Interval::after(Op::Multiply, first, second).is_within(Interval::INTEGER_FORM)
            && (!checks_sign || is_never_minus_zero)
        {
            return true;
        }
        if !checks_sign && right == ValueId::ONE {
            // Asking for more than the program needs is a bet, as moving the guard would be.
            let has_headroom = graph[guard].exit.is_some_and(|exit| exit.may_move);
            let largest = if has_headroom { LARGEST_INTEGER / HEADROOM } else { LARGEST_INTEGER };
            graph[guard].operands[1] = if has_headroom { headroom } else { right };
            self.guarded[left.index()] = Some((block, Interval(!largest, largest)));
        }
        false
    }
}

pub fn remove_needless_guards(graph: &mut Graph, intervals: &Intervals) {
    let mut remover = GuardRemover { intervals, guarded: vec![None; graph.values.len()] };
    let origin = graph[BlockId(0)].origin;
    let headroom =
        graph.add_value(Op::Constant(HEADROOM as u64), Operands::new(), Some(Class::Word), BlockId(0), origin);
    for block in graph.order.clone() {
        let mut instructions = std::mem::take(&mut graph[block].instructions);
        instructions.retain(|&value| !remover.is_needless(graph, block, value, headroom));
        graph[block].instructions = instructions;
    }
}
