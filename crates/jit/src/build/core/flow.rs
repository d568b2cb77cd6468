//! Control flow within one function: visiting its positions in order, with the paths that wait at each.

use gibbous_bytecode::operation::{Operation, Pc, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::join::Edge;
use super::state::Slot;
use crate::analysis::{Loop, Position, Registers};
use crate::build::{Builder, Built, Stop, survive};
use crate::ir::{AliasSet, ValueId};

impl Builder<'_> {
    /// The instruction that runs first at a position.
    pub fn pc_at(&self, position: Position) -> Pc {
        if !position.is_head_of_for() {
            return position.pc();
        }
        match self.function().prototype.operation(position.pc()) {
            Operation::PrepareGenericLoop { call, .. } => call,
            _ => position.pc() + 1,
        }
    }

    /// A stripped function does not say which registers are in scope, so any of them may have to keep an object alive.
    pub fn possible_variables(&self) -> Registers {
        let function = self.function();
        if !function.prototype.is_stripped() {
            return Registers::NONE;
        }
        let may_hold_object = |slot: &Slot| {
            !slot.is_dead()
                && (slot.value.tag == ValueId::NONE || self.tags_of(slot.value).iter().any(Tag::is_collectable))
        };
        let registers = self.state.slots.iter().skip(function.base).take(function.prototype.frame_size()).zip(0..);
        registers.filter(|(slot, _)| may_hold_object(slot)).map(|(_, register)| Register(register)).collect()
    }

    /// Makes `pc` the current instruction.
    pub fn arrive_at(&mut self, pc: Pc) {
        let function = self.function_mut();
        function.pc = pc;
        let live = function.analysis.live(pc);
        self.keep_only(live | self.possible_variables());
        (self.state.snapshot, self.state.checked_nesting) = (None, 0);
        self.state.allocated.clear();
        self.state.tally.advance();
    }

    /// Leaves a path waiting at a position.
    pub fn send(&mut self, mut edge: Edge, position: Position) {
        let (from, to) = (self.pc(), self.pc_at(position));
        self.within(&mut edge, |builder| {
            builder.arrive_at(to);
            builder.store_count_before_loop(position);
            builder.function().analysis.open(to).iter().for_each(|register| builder.share(register));
        });
        self.function_mut().pc = from;
        self.function_mut().pending.entry(position).or_default().push(edge);
    }

    pub fn send_all(&mut self, edges: impl IntoIterator<Item = Edge>, position: Position) {
        edges.into_iter().for_each(|edge| self.send(edge, position));
    }

    /// Ends the current path by going to a position.
    pub fn go_to(&mut self, position: Position) -> Stop {
        let edge = self.suspend();
        self.send(edge, position);
        Stop::PathEnded
    }

    pub fn gather(&mut self, position: Position) -> Built {
        let edges = self.function_mut().pending.remove(&position).unwrap_or_default();
        self.function_mut().pc = self.pc_at(position);
        self.join(edges)
    }

    /// Builds all that the waiting paths lead to from `start` to `end`, inclusive.
    pub fn build_range(&mut self, mut start: Position, end: Position) -> Built {
        while let Some((&next, _)) = self.function().pending.range(start..).next().filter(|waiting| *waiting.0 <= end) {
            let loops = &self.function().analysis.loops;
            let candidates = loops[loops.partition_point(|found| found.head < start)..]
                .iter()
                .take_while(|found| found.head <= next);
            match candidates.copied().find(|found| found.end >= next) {
                Some(found) => {
                    survive(self.build_loop(found))?;
                    start = found.end.next();
                }
                None => {
                    self.thread_paths(next)?;
                    survive(self.gather(next).and_then(|()| self.build_from(next, end)))?;
                    start = next.next();
                }
            }
        }
        Ok(())
    }

    /// Builds a loop, and has every path out of it leave to the interpreter.
    pub fn build_alone(&mut self, found: Loop) -> Built {
        self.build_range(found.head, found.end)?;
        while let Some((&position, _)) = self.function().pending.first_key_value() {
            if survive(self.gather(position))?.is_some() {
                self.arrive_at(self.pc_at(position));
                self.leave(Reason::LoopEnd);
            }
        }
        Ok(())
    }

    /// Builds instructions from a position until the path ends or meets another.
    pub fn build_from(&mut self, mut position: Position, end: Position) -> Built {
        let mut pc = self.pc_at(position);
        if position.is_head_of_for()
            && let Operation::CallIterator { state, results } = self.function().prototype.operation(pc)
        {
            self.arrive_at(pc);
            self.count_instruction(true)?;
            return Err(self.iterate(state, results, position.next())?);
        }
        loop {
            self.check_budget()?;
            self.size += 1;
            self.arrive_at(pc);
            self.count_instruction(false)?;
            let next = self.build_instruction()?;
            let function = self.function();
            let meets_another = function.pending.range(position.next()..=Position::of(next)).next().is_some()
                || function.analysis.loop_at(Position::of(next)).is_some();
            let opens_registers = !(function.analysis.open(next) - function.analysis.open(pc)).is_empty();
            if meets_another || opens_registers || Position::of(next) > end {
                return Err(self.go_to(Position::of(next)));
            }
            (pc, position) = (next, Position::of(next));
        }
    }

    /// Forgets all that a write to these classes may change, in the slots as well as in the heap.
    pub fn forget(&mut self, classes: AliasSet) {
        self.state.facts.forget(classes);
        if classes.overlaps(AliasSet::CALLS) {
            self.unload_slots();
        } else if classes.overlaps(AliasSet::VARIABLES) {
            self.state.slots.iter_mut().filter(|slot| slot.is_volatile).for_each(|slot| slot.unload(false));
        }
    }
}
