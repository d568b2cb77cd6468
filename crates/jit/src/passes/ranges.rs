//! Removes the bounds checks of keys that move in step with the index of a numeric loop.
//!
//! A bounds check is `Guard(Below) key - 1, length`. Where the key is the loop's index plus something invariant, it
//! runs through an *induction range*, from its value in the first iteration to its value in the last. If both ends of
//! that are in bounds, so is all between.
//!
//! ```lua
//! for i = 1, #t do sum = sum + t[i] end        -- the ends are 0 and #t - 1, so nothing needs checking
//! for i = from, to do sum = sum + t[i + k] end -- from + k - 1 and to + k - 1 are checked before the loop
//! ```
//!
//! The second is a bet, because the loop may be left before it gets to `to`. If a guard before the loop fails, the
//! interpreter runs the loop, and the failure counts against the loop's start, so that the next compilation checks each
//! key as it comes. The bet is made only for checks that every iteration reaches.
//!
//! All sums wrap, so two ends that are in bounds might have the whole range of integers between them. For a loop that
//! counts up, the guard `first <= last`, unsigned, rules that out: the index covers less than 2^64, and the keys cover
//! the same distance modulo 2^64.
//!
//! A loop that appends to some table has to load the lengths of all tables again in each iteration. But while it
//! shortens none, a key that is within a length before the loop stays within it.
//!
//! The guard that such a sum fits the integer form of a double is also made only at both ends.

use gibbous_vm::deopt::Reason;

use super::invariance::Invariance;
use super::preheader::Preheader;
use super::sums::Sum;
use crate::ir::{AliasSet, Condition, Counter, Graph, Interval, Loop, LoopTree, Op, Origin, Region, ValueId};

/// A bounds check, with the zero-based index that it checks in the first iteration and in the last.
struct Check {
    guard: ValueId,
    /// Whether every iteration that goes round again reaches it.
    always_runs: bool,
    first: Sum,
    last: Sum,
    length: ValueId,
}

/// A numeric loop that is being worked on.
struct CountedLoop<'a> {
    tree: &'a LoopTree,
    found: &'a Loop,
    counter: Counter,
    preheader: Preheader<'a>,
    /// None if the step is not a constant.
    is_upward: Option<bool>,
    has_guarded_start: bool,
}

impl CountedLoop<'_> {
    fn is_inside(&self, value: ValueId) -> bool {
        self.tree.defines(self.preheader.graph, self.found, value)
    }

    fn as_check(&self, guard: ValueId, always_runs: bool) -> Option<Check> {
        let graph = &*self.preheader.graph;
        let (Op::Guard(Condition::Below), &[checked, length]) = (graph[guard].op, &graph[guard].operands[..]) else {
            return None;
        };
        if graph[guard].exit?.reason != Reason::Bounds {
            return None;
        }
        let [first, last] = self.induction_range(checked)?;
        Some(Check { guard, always_runs, first, last, length })
    }

    /// What a value is in the first iteration and in the last, if it is the index plus something invariant.
    fn induction_range(&self, value: ValueId) -> Option<[Sum; 2]> {
        let (graph, index) = (&*self.preheader.graph, self.counter.index);
        let mut offset = Sum::of(graph, value, &|value| self.is_inside(value));
        if offset.take_varying(|term| self.is_inside(term))? != index {
            return None;
        }
        let at = |index| Sum::of(graph, index, &|_| false).plus(&offset);
        Some([at(self.preheader.initial(index))?, at(self.counter.last)?])
    }

    /// Makes a guard that a sum fits the integer form needless. Returns false if it is no such guard, or has to stay.
    fn cover_overflow(&mut self, guard: ValueId) -> bool {
        let instruction = &self.preheader.graph[guard];
        let (op @ Op::GuardProduct(false), &[sum, ValueId::ONE]) = (instruction.op, &instruction.operands[..]) else {
            return false;
        };
        let Some((ends, blamed)) = self.induction_range(sum).zip(self.counter.blamed) else { return false };
        if ends.iter().any(|end| end.terms.is_empty() && !Interval::INTEGER_FORM.has(end.constant)) {
            return false;
        }
        self.guard_start(Reason::Arithmetic, blamed);
        for end in ends.iter().filter(|end| !end.terms.is_empty()) {
            let end = end.compute(&mut self.preheader);
            self.preheader.check(op, [end, ValueId::ONE], Reason::Arithmetic, blamed);
        }
        true
    }

    /// Exits unless the index starts within 2^62 of zero. From there it cannot go nearly all the way round, in either direction.
    fn guard_start(&mut self, reason: Reason, blamed: Origin) {
        let first = self.preheader.initial(self.counter.index);
        let is_near = self.preheader.graph.constant(first).is_some_and(|bits| (bits as i64).unsigned_abs() < 1 << 62);
        if !is_near && !std::mem::replace(&mut self.has_guarded_start, true) {
            let start = [first, self.preheader.integer(1 << 62)];
            let operands = [self.preheader.append(Op::Add, &start), self.preheader.integer(i64::MIN)];
            self.preheader.check(Op::Guard(Condition::Below), operands, reason, blamed);
        }
    }

    /// The lower and the higher end of a check's range, if the direction is known.
    fn ends<'c>(&self, check: &'c Check) -> Option<(&'c Sum, &'c Sum)> {
        Some(if self.is_upward? { (&check.first, &check.last) } else { (&check.last, &check.first) })
    }

    fn always_passes(&self, check: &Check) -> bool {
        let is_below = |high: &Sum| match self.preheader.graph.constant(check.length) {
            Some(length) => high.is_natural_number() && (high.constant as u64) < length,
            None => high.is_short_of(check.length),
        };
        self.ends(check).is_some_and(|(low, high)| low.is_natural_number() && is_below(high))
    }

    /// A value in the preheader that a check's length is sure to be at least. `safe_loads` could be made there.
    fn least_length(&mut self, length: ValueId, safe_loads: &[ValueId]) -> Option<ValueId> {
        if !self.is_inside(length) {
            return Some(length);
        }
        let (op, operands) = (self.preheader.graph[length].op, self.preheader.graph[length].operands.clone());
        let only_grows = matches!(op, Op::Load(_, _, Region::Length)) && !self.found.writes.overlaps(AliasSet::BORDERS);
        (only_grows && safe_loads.binary_search(&length).is_ok()).then(|| self.preheader.append(op, &operands))
    }

    /// Exits before the loop unless the whole of a check's range is below `length`.
    fn guard_range(&mut self, check: &Check, length: ValueId, blamed: Origin) {
        let guard = |preheader: &mut Preheader, condition, operands| {
            preheader.check(Op::Guard(condition), operands, Reason::Bounds, blamed)
        };
        if let Some((low, high)) = self.ends(check) {
            let highest = high.compute(&mut self.preheader);
            guard(&mut self.preheader, Condition::Below, [highest, length]);
            if !low.is_natural_number() {
                let lowest = low.compute(&mut self.preheader);
                guard(&mut self.preheader, Condition::AboveOrEqual, [highest, lowest]);
            }
            return;
        }
        self.guard_start(Reason::Bounds, blamed);
        for end in [&check.first, &check.last] {
            let end = end.compute(&mut self.preheader);
            guard(&mut self.preheader, Condition::Below, [end, length]);
        }
    }

    fn find_checks(&self) -> Vec<Check> {
        let (mut checks, mut spine) = (Vec::new(), self.found.spine.iter().peekable());
        for block in &self.found.blocks {
            let always_runs = spine.next_if_eq(&block).is_some();
            let instructions = self.preheader.graph[*block].instructions.iter();
            checks.extend(instructions.filter_map(|&value| self.as_check(value, always_runs)));
        }
        checks
    }

    /// Makes a check needless, if it is not so already. Returns false if that cannot be done.
    fn cover(&mut self, check: &Check, safe_loads: &[ValueId]) -> bool {
        if self.always_passes(check) {
            return true;
        }
        if check.always_runs
            && let Some(blamed) = self.counter.blamed
            && let Some(length) = self.least_length(check.length, safe_loads)
        {
            self.guard_range(check, length, blamed);
            return true;
        }
        false
    }

    fn remove_checks(&mut self, invariance: &mut Invariance) {
        let mut checks = self.find_checks();
        if checks.iter().any(|check| self.is_inside(check.length)) {
            invariance.examine(self.preheader.graph, self.tree, self.found, false);
        }
        checks.retain(|check| self.cover(check, &invariance.safe_loads));
        // The checks are in the order of the loop's instructions.
        let mut needless = checks.iter().map(|check| check.guard).peekable();
        for &block in &self.found.blocks {
            let mut instructions = std::mem::take(&mut self.preheader.graph[block].instructions);
            instructions.retain(|value| needless.next_if_eq(value).is_none() && !self.cover_overflow(*value));
            self.preheader.graph[block].instructions = instructions;
        }
    }
}

pub fn remove_bounds_checks(graph: &mut Graph) {
    if graph.order.iter().all(|&block| graph[block].counter.is_none()) {
        return;
    }
    let (tree, mut invariance) = (LoopTree::new(graph), Invariance::default());
    for found in tree.loops() {
        let Some(counter) = graph[found.header].counter else { continue };
        let is_upward = graph.constant(counter.step).map(|step| step as i64 > 0);
        let preheader = Preheader::of(graph, found);
        CountedLoop { tree: &tree, found, counter, preheader, is_upward, has_guarded_start: false }
            .remove_checks(&mut invariance);
    }
}
