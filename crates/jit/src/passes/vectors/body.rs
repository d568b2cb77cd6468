//! Following the body of a loop, block by block.
//!
//! Each block has a mask of the lanes that would run it. A branch is dealt with in one of four ways:
//!
//! | Its condition | What becomes of it |
//! |---|---|
//! | Follows from the tags that are expected | Only one side is followed |
//! | Is a check of bounds | The loop stops before it would fail, so only the side within bounds is followed |
//! | Chooses between storing and appending | Only the side that stores is followed (`appends.rs`) |
//! | Leads out of the loop on one side | The loop stops if any lane would leave |
//! | Is anything else | Both sides are computed, each under its mask |

use foldhash::HashMap;
use gibbous_bytecode::number::doubles::INTEGER_BITS;

use super::values::Computing;
use super::{Known, Mask, Planner, Source, next_value};
use crate::ir::vector_loop::{Lanes, Node};
use crate::ir::{Address, BlockId, Condition, Op, Terminator, ValueId, Width};

/// For each block, the blocks from which it can be reached, and in which lanes.
type Arrivals = HashMap<BlockId, Vec<(BlockId, Mask)>>;

impl Planner<'_> {
    pub(super) fn follow_body(&mut self) -> Option<()> {
        let (graph, found) = (self.graph, self.found);
        let mut arrivals = Arrivals::default();
        for &block in &found.blocks {
            let mask = match arrivals.remove(&block) {
                Some(paths) => self.enter(block, &paths),
                None if block == found.header => None,
                None => continue,
            };
            graph[block].instructions.iter().try_for_each(|&value| self.follow(value, mask))?;
            for (successor, mask) in self.leave(block, mask)? {
                arrivals.entry(successor).or_default().push((block, mask));
            }
        }
        // C memory has no bounds, so only iterations that are sure to run may read it. And a loop that changes what it
        // searches through seldom runs for long.
        let is_rash = self.touches_c_memory && self.plan.body.has(Node::is_stop)
            || self.breaks && (self.has_stored_word() || !self.plan.stored_tags.is_empty());
        (arrivals.contains_key(&found.header) && !is_rash).then_some(())
    }

    fn has_stored_word(&self) -> bool {
        self.plan.body.has(|node| matches!(node, Node::Store(..)))
    }

    /// Notes what a block's parameters are, and gives its mask.
    fn enter(&mut self, block: BlockId, paths: &[(BlockId, Mask)]) -> Mask {
        let graph = self.graph;
        for (index, &parameter) in graph[block].parameters.iter().enumerate() {
            let arguments = paths.iter().map(|&(from, mask)| (mask, graph[from].terminator.operands()[index]));
            self.known.insert(parameter, Known::OneOf(arguments.collect()));
        }
        if self.found.spine.contains(&block) {
            return None;
        }
        let masks: Vec<_> = paths.iter().map(|path| path.1).collect::<Option<_>>()?;
        masks.into_iter().reduce(|left, right| self.add(Node::Binary(Op::Or, left, right)))
    }

    /// An instruction that only computes is left until something uses it.
    fn follow(&mut self, value: ValueId, mask: Mask) -> Option<()> {
        let instruction = &self.graph[value];
        match (instruction.op, &instruction.operands[..]) {
            (Op::Poll, _) => Some(()),
            (Op::Load(Address::ElementTag, ..), &[array, key]) => self.load_tag(value, array, key),
            (Op::GuardMemory(Address::ElementTag, _, condition, _), &[array, key, tag]) => {
                self.guard_tag(array, key, condition, tag)
            }
            (Op::Store(Address::ElementTag, ..), &[array, key, tag]) => self.store_tag(array, key, tag, mask),
            (Op::Load(address, Width::Bits64 | Width::Float64, region), &[base, key]) => {
                let access = self.access(address, region, [base, key], mask)?;
                let lanes = self.add(Node::Load(access));
                self.known.insert(value, Known::Lanes(lanes));
                Some(())
            }
            (Op::Store(address, Width::Bits64 | Width::Float64, region), &[base, key, stored]) => {
                let (access, mut stored) = (self.access(address, region, [base, key], mask)?, self.lanes(stored)?);
                if let Some(mask) = mask {
                    let old = self.add(Node::Load(access));
                    stored = self.add(Node::Select(mask, stored, old));
                }
                self.add(Node::Store(access, stored));
                Some(())
            }
            (Op::Guard(condition), &[left, right]) => self.require(condition, [left, right], mask),
            (Op::GuardProduct(_), &[value, factor]) => self.require_to_fit(value, factor),
            (Op::FloatToInteger, &[float]) => {
                let lanes = self.exact_integer(float)?;
                self.known.insert(value, Known::Lanes(lanes));
                Some(())
            }
            (op @ (Op::FloorDivide | Op::Modulo), &[dividend, divisor]) => {
                let lanes = self.divide(op, dividend, divisor);
                self.known.extend(lanes.map(|lanes| (value, Known::Lanes(lanes))));
                Some(())
            }
            (Op::NumberToFloat, &[tag, _]) => self.is_float(tag).then_some(()),
            (op, _) => op.effects().is_removable().then_some(()),
        }
    }

    /// Makes the loop stop before a condition fails in any of the mask's lanes.
    fn require(&mut self, condition: Condition, operands: [ValueId; 2], mask: Mask) -> Option<()> {
        if let Some(holds) = self.decide(condition, operands) {
            return holds.then_some(());
        }
        if self.checks_plain_list(condition, operands) || self.bound(condition, operands).is_some() {
            return Some(());
        }
        let fails = self.narrowed(mask, condition.negated(), operands)?;
        self.stop(Node::Stop(fails))
    }

    /// Makes the loop stop before the product of a value and a small constant can leave the integer form of a double.
    fn require_to_fit(&mut self, value: ValueId, factor: ValueId) -> Option<()> {
        let factor = self.graph.constant(factor).filter(|factor| (1..1 << 24).contains(factor))?;
        let spare_bits = factor.next_power_of_two().ilog2();
        self.bound_to_bits(value, INTEGER_BITS - spare_bits).or_else(|| {
            let lanes = self.lanes(value)?;
            self.stop(Node::StopUnlessNarrow(lanes, (Node::NARROW_BITS - spare_bits) as u8))
        })
    }

    /// Adding 2^52 + 2^51 to a small float rounds it, and leaves it in the low bits of the sum. Subtracting goes the other way.
    fn conversion_offset(&mut self) -> Option<Lanes> {
        self.splat(Source::Bits(((3u64 << 51) as f64).to_bits()))
    }

    /// Vectors divide only floats. That is exact enough for small integers, and the loop stops at any other.
    fn divide(&mut self, op: Op, dividend: ValueId, divisor: ValueId) -> Option<Lanes> {
        let divisor = self
            .graph
            .constant(divisor)
            .filter(|divisor| (2..1 << 32).contains(divisor) && !divisor.is_power_of_two())?;
        if !self.is_inside(dividend) || self.has_stored_word() {
            return None;
        }
        let (integer, extra) = (self.lanes(dividend)?, self.conversion_offset()?);
        let divisor = self.splat(Source::Bits((divisor as f64).to_bits()))?;
        self.stop(Node::StopUnlessNarrow(integer, Node::NARROW_BITS as u8))?;
        let offset = self.add(Node::Binary(Op::Add, integer, extra));
        let float = self.add(Node::Binary(Op::FloatSubtract, offset, extra));
        let ratio = self.add(Node::Binary(Op::FloatDivide, float, divisor));
        let mut result = self.add(Node::Unary(Op::Floor, ratio));
        if op == Op::Modulo {
            let multiple = self.add(Node::Binary(Op::FloatMultiply, result, divisor));
            result = self.add(Node::Binary(Op::FloatSubtract, float, multiple));
        }
        let sum = self.add(Node::Binary(Op::FloatAdd, result, extra));
        Some(self.add(Node::Binary(Op::Subtract, sum, extra)))
    }

    /// The loop stops at a float that is not small, or that rounding changes.
    fn exact_integer(&mut self, float: ValueId) -> Option<Lanes> {
        let (float, extra) = (self.lanes(float)?, self.conversion_offset()?);
        let sum = self.add(Node::Binary(Op::FloatAdd, float, extra));
        let [integer, rounded] = [Op::Subtract, Op::FloatSubtract].map(|op| self.add(Node::Binary(op, sum, extra)));
        let differs = self.add(Node::Compare(Condition::FloatNotEqual, rounded, float));
        self.stop(Node::Stop(differs))?;
        self.stop(Node::StopUnlessNarrow(integer, Node::NARROW_BITS as u8)).map(|()| integer)
    }

    fn stop(&mut self, node: Node) -> Option<()> {
        let has_stored = self.has_stored_word();
        self.add(node);
        (!has_stored).then_some(())
    }

    /// Whether a test may be what makes a later access safe. Memory is read for all lanes, and tags before any lane is
    /// tested, so such a test cannot become a mask.
    fn may_vouch_for_access(&self, condition: Condition, [left, right]: [ValueId; 2]) -> bool {
        let is_invariant = !self.is_inside(left) && !self.is_inside(right);
        // A check of bounds is unsigned, and no list is as long as the ranges of the other unsigned checks.
        let may_check_bounds = matches!(condition, Condition::Below | Condition::AboveOrEqual)
            && self.graph.constant(right).is_none_or(|limit| limit <= u32::MAX.into());
        // The tag of a value may vary while its payload does not (`invariance.rs`).
        let is_fixed = |&payload: &ValueId| !self.is_inside(payload) && self.graph.constant(payload).is_none();
        let has_fixed_payload = self.graph[left].op == Op::Phi && self.graph[left].operands.iter().any(is_fixed);
        is_invariant || may_check_bounds || has_fixed_payload
    }

    /// The lanes of a mask in which a condition holds.
    fn narrowed(&mut self, mask: Mask, condition: Condition, [left, right]: [ValueId; 2]) -> Option<Lanes> {
        if self.may_vouch_for_access(condition, [left, right]) {
            return None;
        }
        let compare = Node::Compare(condition, self.lanes(left)?, self.lanes(right)?);
        let holds = self.add(compare);
        Some(mask.map_or(holds, |mask| self.add(Node::Binary(Op::And, mask, holds))))
    }

    /// The blocks that a block leads to, with their masks.
    fn leave(&mut self, block: BlockId, mask: Mask) -> Option<Vec<(BlockId, Mask)>> {
        let (condition, operands, [yes, no]) = match self.graph[block].terminator {
            Terminator::Jump(target, _) => return Some(vec![(target, mask)]),
            Terminator::Branch(condition, operands, targets) => (condition, operands, targets),
            _ => return None,
        };
        let [stays_if_yes, stays_if_no] = [yes, no].map(|target| self.found.blocks.contains(&target));
        // The builder shares the loop's own addition with no other, so no test of the program's looks like this.
        let is_last_test =
            self.is_numeric && condition == Condition::NotEqual && operands[0] == next_value(self.graph, self.index);
        let only = match self.decide(condition, operands) {
            _ if is_last_test => yes,
            Some(true) if stays_if_yes => yes,
            Some(false) if stays_if_no => no,
            Some(_) => return None,
            None if condition == Condition::Below && self.append(operands, [yes, no], mask).is_some() => yes,
            None if stays_if_yes && condition == Condition::Below && self.bound(condition, operands).is_some() => yes,
            None if stays_if_yes && stays_if_no => {
                let [holds, fails] = [condition, condition.negated()].map(|own| self.narrowed(mask, own, operands));
                return Some(vec![(yes, Some(holds?)), (no, Some(fails?))]);
            }
            None => {
                let (stays, inside, outside) =
                    if stays_if_yes { (condition, yes, no) } else { (condition.negated(), no, yes) };
                if self.bound(stays, operands).is_none() {
                    self.breaks |= self.graph[outside].terminator.exit().is_none();
                    self.require(stays, operands, mask)?;
                }
                inside
            }
        };
        Some(vec![(only, mask)])
    }
}
