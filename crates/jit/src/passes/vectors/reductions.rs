//! Variables that go round a loop, other than its index. Each has to be one of three kinds:
//!
//! | Lua | Kind |
//! |---|---|
//! | `k = k + 1` | A counter, which may be used in any way |
//! | `if t[i] > 0 then sum = sum + t[i] end`, with integers | Each lane keeps a total of its own |
//! | `sum = sum + x[i] * y[i]`, with floats | The terms are computed side by side, and added in order |
//!
//! A lane's total is not what the program would have in that iteration. So nothing may depend on it, except the next total
//! by way of one associative operation.

use super::values::Computing;
use super::{Known, Planner, Source, next_value, registers, step_of};
use crate::ir::vector_loop::{Lanes, Node, Reduction};
use crate::ir::{Class, Op, ValueId};

impl Planner<'_> {
    /// Gives the parameters, in the order of their reductions. All count as counters until they are finished.
    pub(super) fn start_reductions(&mut self) -> Option<Vec<ValueId>> {
        let (graph, index) = (self.graph, self.index);
        let carried: Vec<_> = graph[self.found.header].parameters.iter().copied().filter(|&own| own != index).collect();
        for (number, &parameter) in carried.iter().enumerate() {
            let input = self.inputs.of(Source::Initial(parameter))?;
            self.plan.reductions.push((input, Reduction::Counter));
            if step_of(graph, parameter) == step_of(graph, index) {
                self.counters.push(parameter);
            } else {
                let partial = self.add(Node::Partial(number as u8));
                self.known.insert(parameter, Known::Lanes(partial));
            }
        }
        Some(carried)
    }

    /// Also settles which nodes a step runs.
    pub(super) fn finish_reductions(&mut self, carried: &[ValueId]) -> Option<()> {
        for (number, &parameter) in carried.iter().enumerate() {
            if !self.counters.contains(&parameter) {
                let (partial, next) = (self.lanes(parameter)?, self.lanes(next_value(self.graph, parameter))?);
                self.plan.reductions[number].1 = match self.graph.class(parameter) {
                    Class::Float => self.in_order(partial, next)?,
                    Class::Word => Reduction::ByLanes { op: Op::Phi, next },
                };
            }
        }
        let results = self.plan.results();
        registers::choose_step(&mut self.plan.body, &results);
        self.check_totals()
    }

    fn in_order(&self, partial: Lanes, next: Lanes) -> Option<Reduction> {
        let Node::Binary(op, left, right) = self.plan.body.node(next) else { return None };
        let (term, is_left) = if left == partial { (right, true) } else { (left, false) };
        let is_simple = (left == partial) != (right == partial) && op.operand_class() == Some(Class::Float);
        (is_simple && !self.plan.is_downward).then_some(Reduction::InOrder { op, term, is_left })
    }

    /// Follows each total through the step, and finds its operation. Until then that is `Op::Phi`.
    fn check_totals(&mut self) -> Option<()> {
        // By node, the reduction whose total it is.
        let mut totals: Vec<Option<u8>> = vec![None; self.plan.body.nodes.len()];
        let mut bounded = Vec::new();
        for lanes in self.plan.body.step.clone() {
            let (node, of) = (self.plan.body.node(lanes), |lanes: Lanes| totals[lanes.index()]);
            totals[lanes.index()] = match node {
                Node::Partial(number) => self.operation_of(number).map(|_| Some(number))?,
                _ if node.operands().all(|operand| of(operand).is_none()) => None,
                Node::Select(mask, yes, no) if of(mask).is_none() && of(yes) == of(no) => of(yes),
                Node::StopUnlessNarrow(total, _) => {
                    bounded.extend(of(total));
                    None
                }
                Node::Binary(op, left, right) => match (op, of(left), of(right)) {
                    (Op::Subtract, Some(number), None) => Some(self.combine_by(number, Op::Add)?),
                    (_, Some(number), None) | (_, None, Some(number)) => Some(self.combine_by(number, op)?),
                    _ => return None,
                },
                _ => return None,
            };
        }
        let is_sound = |(number, (_, reduction)): (u8, &(_, Reduction))| match *reduction {
            Reduction::Counter => true,
            Reduction::InOrder { term, .. } => totals[term.index()].is_none(),
            Reduction::ByLanes { op, next } => {
                op != Op::Phi && totals[next.index()] == Some(number) && (op == Op::Add || !bounded.contains(&number))
            }
        };
        (0..).zip(&self.plan.reductions).all(is_sound).then_some(())
    }

    /// None unless the lanes have totals of their own.
    fn operation_of(&mut self, number: u8) -> Option<&mut Op> {
        if let Reduction::ByLanes { op, .. } = &mut self.plan.reductions[usize::from(number)].1 {
            Some(op)
        } else {
            None
        }
    }

    fn combine_by(&mut self, number: u8, op: Op) -> Option<u8> {
        let is_associative = matches!(op, Op::Add | Op::And | Op::Or | Op::Xor | Op::Minimum | Op::Maximum);
        let earlier = std::mem::replace(self.operation_of(number)?, op);
        (is_associative && (earlier == op || earlier == Op::Phi)).then_some(number)
    }
}
