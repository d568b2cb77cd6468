//! Range analysis for the indices of integer loops.
//!
//! `for i = 1, #t` needs no bounds checks on `t[i]`. In any other peeled loop, the first iteration checks the key that
//! the last one will use as well as its own, for each key that moves in step with the index; that covers those between.

use gibbous_bytecode::OpCode;
use gibbous_vm::cache::SitePtr;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::facts::Fact;
use super::state::Slot;
use super::{Builder, Built};
use crate::analysis::Loop;
use crate::ir::{Condition, Lua, Op, ValueId};

/// An integer is known to lie from a constant up to another value, inclusive.
#[derive(Clone, Copy)]
pub(super) struct Range {
    lowest: i64,
    highest: ValueId,
}

/// The innermost loop, while it is an integer loop that is peeled.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    /// The index in the peeled iteration, which also names the loop, and in the iteration being built.
    first: ValueId,
    index: ValueId,
    last: ValueId,
    /// The instruction that is blamed if the loop turns out to stop short of its last index.
    prepare: SitePtr,
}

/// How many additions may lie between an index and a key.
const DEEPEST_KEY: usize = 3;

impl Builder<'_> {
    /// The slot of the first hidden variable of the integer loop whose head has been reached.
    fn integer_loop(&self, found: Loop) -> Option<usize> {
        let prepare = self.function().prototype.bytecode.code[found.head / 2];
        let first = self.function().base + prepare.a();
        let is_numeric = found.head % 2 == 1 && prepare.opcode() == OpCode::ForPrep && self.settings.ranges;
        (is_numeric && (first..first + 4).all(|slot| self.state.slot(slot).value.is(Tag::Integer))).then_some(first)
    }

    /// Starts the peeled iteration of a loop. Its index is hidden from folding, so that keys can be traced to it.
    pub(super) fn start_sweep(&mut self, found: Loop) -> Option<Sweep> {
        let prepare = self.function().prototype.site(found.head / 2);
        let slot = self.integer_loop(found).filter(|_| self.root.tiering.failures_at(prepare) == 0)?;
        let [last, index] = [1, 3].map(|offset| self.read(slot + offset).payload);
        let first = self.append(Op::Add, &[index, ValueId::ZERO], None);
        self.put(slot + 3, Slot::holding(Lua::new(Tag::Integer, first)));
        Some(Sweep { first, index: first, last, prepare })
    }

    /// Goes on with the loop proper, whose head has been reached.
    pub(super) fn continue_sweep(&mut self, found: Loop, sweep: Sweep) -> Option<Sweep> {
        let slot = self.integer_loop(found)?;
        Some(Sweep { index: self.read(slot + 3).payload, ..sweep })
    }

    /// What a key will be in the last iteration, if it is the index plus something that the loop has not computed.
    fn last_key(&mut self, sweep: Sweep, key: ValueId, depth: usize) -> Option<ValueId> {
        if key == sweep.index {
            return Some(sweep.last);
        }
        let (Op::Add, &[left, right]) = (self.graph()[key].op, &self.graph()[key].operands[..]) else { return None };
        [(left, right), (right, left)].into_iter().filter(|_| depth < DEEPEST_KEY).find_map(|(moving, offset)| {
            // Should the offset differ in the loop proper, so will the last key, of which nothing is known then.
            let last = self.last_key(sweep, moving, depth + 1).filter(|_| self.graph()[offset].op != Op::Phi)?;
            Some(self.emit(Op::Add, &[last, offset]))
        })
    }

    /// In a peeled iteration whose own key is in the array part: exits unless those of the others will be.
    pub(super) fn guard_sweep(&mut self, table: ValueId, key: ValueId) -> Built {
        let Some(sweep) = self.sweep.filter(|sweep| sweep.index == sweep.first) else { return Ok(()) };
        let Some(last) = self.last_key(sweep, key, 0).filter(|_| self.is_settled_before(sweep, table, key)) else {
            return Ok(());
        };
        let blamed = self.blamed.replace(sweep.prepare);
        // An index this far from zero could wrap all the way round.
        let (biased, range) = (self.add(self.graph()[sweep.first].operands[0], 1 << 62), self.integer(i64::MIN));
        let (index, length) = self.bounds(table, last);
        let guarded = self.guard(Condition::Below, biased, range, Reason::Bounds);
        let guarded = guarded.and_then(|()| self.guard(Condition::Below, index, length, Reason::Bounds));
        self.blamed = blamed;
        guarded.map(|()| self.learn_word(Fact::Sweeps(table, last, sweep.first), last))
    }

    /// Whether the table and the key's offset are likely to be the same in every iteration.
    fn is_settled_before(&self, sweep: Sweep, table: ValueId, key: ValueId) -> bool {
        let (mut work, mut steps) = (vec![table, key], 0..64);
        let mut uses_of_index = 0;
        while let Some(value) = work.pop() {
            let instruction = &self.graph()[value];
            if value == sweep.first {
                uses_of_index += 1;
            } else if steps.next().is_none() || value > sweep.first && instruction.op == Op::Phi {
                return false;
            } else if value > sweep.first {
                work.extend(&instruction.operands);
            }
        }
        uses_of_index == 1
    }

    /// The index of the integer loop whose head has been reached, if it counts up, and its last index.
    fn counter(&mut self, found: Loop) -> Option<(ValueId, ValueId)> {
        let first = self.integer_loop(found)?;
        let [last, step, index] = [1, 2, 3].map(|offset| self.state.slot(first + offset).value.payload);
        (![last, step, index].contains(&ValueId::NONE) && self.known_integer(step)? > 0).then_some((index, last))
    }

    /// The least value that the index of a loop takes, asked as the loop is entered.
    pub(super) fn lowest_index(&mut self, found: Loop) -> Option<i64> {
        let (index, _) = self.counter(found)?;
        self.known_integer(index).or_else(|| Some(self.ranges.get(&index)?.lowest))
    }

    /// Notes the range of a loop's index at its head.
    pub(super) fn bound_index(&mut self, found: Loop, lowest: Option<i64>) {
        if let Some((lowest, (index, highest))) = lowest.zip(self.counter(found)) {
            self.ranges.insert(index, Range { lowest, highest });
        }
    }

    /// What a position is known not to exceed, if it is known to be at least 1.
    pub(super) fn highest_position(&self, position: ValueId) -> Option<ValueId> {
        let (base, offset) = match (self.graph()[position].op, &self.graph()[position].operands[..]) {
            (Op::Add, &[base, amount]) => (base, self.known_integer(amount)?),
            _ => (position, 0),
        };
        let range = self.ranges.get(&base)?;
        (offset <= 0 && range.lowest.checked_add(offset)? >= 1).then_some(range.highest)
    }

    pub(super) fn is_in_array(&mut self, table: ValueId, key: ValueId) -> bool {
        let spanned = self.highest_position(key).map(|highest| Fact::Spans(table, highest));
        let swept = self.sweep.and_then(|sweep| Some(Fact::Sweeps(table, self.last_key(sweep, key, 0)?, sweep.first)));
        spanned.into_iter().chain(swept).any(|fact| self.state.facts.get(fact).is_some())
    }
}
