//! Guards and exits, and deciding while compiling whether a condition holds.

use gibbous_vm::deopt::Reason;
use gibbous_vm::value::TagSet;

use super::member::Member;
use crate::build::{Builder, Built, Stop};
use crate::ir::{Address, BlockId, Class, Condition, Exit, Lua, Op, Operands, Region, Terminator, ValueId, Width};
use crate::layout;
use crate::oracle::Bet;
use crate::runtime::{DECLINED, Helper};

impl Builder<'_> {
    pub fn exit(&mut self, reason: Reason) -> Exit {
        // An exit that blames another instruction belongs just where it is: after a call, or at the code's entry.
        let may_move = self.blamed.is_none() && self.bets_on(Bet::GuardCanMove);
        let site = self.blamed.unwrap_or(self.origin());
        Exit {
            snapshot: self.snapshot(),
            reason,
            site,
            may_move,
            holds_on_every_path: false,
            seen: Some(self.oracle.site(site).amount_seen()),
        }
    }

    /// Ends the path by leaving to the interpreter.
    pub fn leave(&mut self, reason: Reason) -> Stop {
        let (exit, block) = (self.exit(reason), self.block);
        self.graph[block].is_cold |= self.graph[block].instructions.len() < 4 && block != BlockId(0);
        self.terminate(Terminator::Exit(exit))
    }

    /// Whether the condition is known to hold, or known not to.
    pub fn decide(&self, condition: Condition, left: ValueId, right: ValueId) -> Option<bool> {
        let right_bits = self.graph.constant(right);
        if let Some((left, right)) = self.graph.constant(left).zip(right_bits) {
            return Some(condition.holds(left, right));
        }
        if left == right && matches!(condition, Condition::Equal | Condition::NotEqual) {
            return Some(condition == Condition::Equal);
        }
        if let Some(bits) = right_bits
            && self.graph[left].tags != TagSet::ANY
        {
            let mut outcomes = self.graph[left].tags.iter().map(|tag| condition.holds(tag as u64, bits));
            let first = outcomes.next()?;
            if outcomes.all(|outcome| outcome == first) {
                return Some(first);
            }
        }
        let holds = |condition| {
            self.already_computed(&(Op::Guard(condition), [left, right][..].into())).is_some()
                || self.branched.get(&(condition, [left, right])).is_some_and(|&block| self.is_below(block))
        };
        if holds(condition) { Some(true) } else { holds(condition.negated()).then_some(false) }
    }

    /// Puts a constant on the right, where it can be an immediate.
    pub fn orient(&self, condition: Condition, left: ValueId, right: ValueId) -> (Condition, ValueId, ValueId) {
        match condition.mirrored() {
            Some(mirrored) if self.graph.constant(left).is_some() => (mirrored, right, left),
            _ => (condition, left, right),
        }
    }

    pub fn guard(&mut self, condition: Condition, left: ValueId, right: ValueId, reason: Reason) -> Built {
        let (condition, left, right) = self.orient(condition, left, right);
        match self.decide(condition, left, right) {
            Some(true) => {}
            Some(false) => return Err(self.leave(reason)),
            None => drop(self.check(Op::Guard(condition), &[left, right], reason)),
        }
        Ok(())
    }

    /// Appends an instruction that may exit, unless it is known to pass.
    pub fn check(&mut self, op: Op, operands: &[ValueId], reason: Reason) -> ValueId {
        let key = (op, Operands::from(operands));
        if let Some(value) = self.already_computed(&key) {
            return value;
        }
        let exit = self.exit(reason);
        let value = self.append(op, operands, Some(exit));
        if op.effects().is_repeatable() {
            self.numbered.insert(key, value);
        }
        value
    }

    pub fn guard_member(
        &mut self,
        pointer: ValueId,
        Member(offset, width, region): Member,
        condition: Condition,
        value: ValueId,
        reason: Reason,
    ) {
        self.check(Op::GuardMemory(Address::Field(offset), width, condition, region), &[pointer, value], reason);
    }

    /// Calls a helper, and exits if it declines.
    pub fn ask(&mut self, helper: Helper, arguments: &[ValueId]) -> Built<ValueId> {
        let (result, declined) = (self.emit(Op::Helper(helper), arguments), self.bits(DECLINED, Class::Word));
        self.guard(Condition::NotEqual, result, declined, Reason::Declined)?;
        Ok(result)
    }

    /// Calls a helper that gives a Lua value.
    pub fn ask_for_value(&mut self, helper: Helper, arguments: &[ValueId]) -> Built<Lua> {
        let tag = self.ask(helper, arguments)?;
        Ok(self.helper_value(tag))
    }

    /// The value whose tag a helper has just returned.
    pub fn helper_value(&mut self, tag: ValueId) -> Lua {
        Lua {
            tag,
            payload: self.emit(Op::Load(Address::Vm(layout::VM_HELPER_PAYLOAD), Width::Bits64, Region::Runtime), &[]),
        }
    }
}
