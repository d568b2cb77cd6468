//! The instructions of generic `for` loops.
//!
//! A loop over `ipairs` or `pairs` calls no iterator: its step is built in place, here for `ipairs` and in `traversal.rs` for
//! `next`. Any other iterator is an ordinary call, which may be inlined. Like the interpreter, a loop over `next` keeps its
//! position in the payload of its closing value, which is nil and so has no other use for it.

use gibbous_bytecode::operation::{LoopRegisters, Pc, Register};
use gibbous_vm::Intrinsic;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::UNKNOWN_POSITION;
use gibbous_vm::value::{Tag, TagSet};

use crate::analysis::Position;
use crate::build::calls::Call;
use crate::build::core::join::Join;
use crate::build::core::state::Slot;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built, Stop, survive};
use crate::ir::{Class, Condition, Lua, Op, ValueId};
use crate::oracle::{Bet, Target};
use crate::runtime::Helper;

/// The paths on which a loop goes on to another iteration, and those on which it is over.
#[derive(Default)]
pub struct Steps {
    pub onward: Join,
    pub over: Join,
}

impl Builder<'_> {
    pub fn prepare_generic_loop(&mut self, state: LoopRegisters, call: Pc) -> Built<Stop> {
        if self.site().left_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let (control, closing) = (self.register(state.first + 2), self.register(state.first + 3));
        if state.is_in_place() {
            self.snapshot_apart_from_stack(&[state.closing(), state.control()]);
            self.set_register(state.control(), control);
            self.set_register(state.closing(), closing);
        }
        let may_close = self.function().analysis.open(call).contains(state.closing());
        let start = |builder: &mut Self| {
            let is_midway = builder.emit(Op::Compare(Condition::NotEqual), &[control.tag, ValueId::ZERO]);
            let position = builder.emit(Op::Subtract, &[ValueId::ZERO, is_midway]);
            builder.set_register(state.closing(), Lua::new(Tag::Nil, position));
            Ok(())
        };
        if may_close {
            let split = self.split_on_tag(closing, Tag::Nil);
            self.either(split, start, |builder| builder.declare_to_close(state.closing()))?;
        } else {
            self.guard(Condition::Equal, closing.tag, ValueId::ZERO, Reason::Type)?;
            start(self)?;
        }
        Ok(self.go_to(Position::head(self.pc())))
    }

    /// Fixes the state that this instruction's exits restore, with these registers' values taken out of the stack. Their
    /// slots may then be overwritten before an exit.
    fn snapshot_apart_from_stack(&mut self, registers: &[Register]) {
        for &register in registers {
            let value = self.register(register);
            self.put(self.slot_of(register), Slot::holding(value));
        }
        self.state.snapshot = None;
        self.snapshot();
    }

    /// Builds the head of a generic loop: the call to its iterator, and the test of the result.
    pub fn iterate(&mut self, state: LoopRegisters, results: usize, body: Position) -> Built<Stop> {
        let pc = self.pc();
        let mut steps = Steps::default();
        if state.is_in_place() {
            self.snapshot_apart_from_stack(&[state.control()]);
        }
        survive(self.call_iterator(state, results, &mut steps))?;
        self.function_mut().pc = pc + 1;
        for edge in &mut steps.onward {
            self.within(edge, |builder| {
                if !state.is_in_place() {
                    let control = builder.register(state.results());
                    builder.set_register(state.control(), control);
                } else if state.is_exposed() && builder.register(state.closing()).is(Tag::Nil) {
                    let unknown = builder.bits(UNKNOWN_POSITION, Class::Word);
                    builder.set_register(state.closing(), Lua::new(Tag::Nil, unknown));
                }
            });
        }
        self.send_all(steps.onward, body);
        self.send_all(steps.over, Position::of(pc + 2));
        Ok(Stop::PathEnded)
    }

    fn call_iterator(&mut self, state: LoopRegisters, results: usize, steps: &mut Steps) -> Built {
        let call = self.current_call(state.results(), Some(2), Some(results));
        let Call { site, slot, .. } = call;
        let seen =
            if let Some(&[Target::Native(function)]) = site.targets().as_deref() { Some(function) } else { None };
        let (iterator, closing) = (self.register(state.iterator()), self.register(state.closing()));
        if site.has_cache()
            && self.settings.intrinsics
            && self.bets_on(Bet::Targets)
            && let Some(function) = self.known_value(iterator).or(seen)
            && let Some(intrinsic) = function.intrinsic()
        {
            let walks = intrinsic == Intrinsic::Next && closing.is(Tag::Nil);
            if walks || intrinsic == Intrinsic::IpairsStep && !site.has_met_non_table() {
                self.expect_value(iterator, function)?;
                let subject = self.register(state.subject());
                let table = self.expect_tag(subject, Tag::Table)?;
                let table = self.escape(table);
                return if walks {
                    self.step_pairs(state, call, table.payload, closing.payload, steps)
                } else {
                    self.step_ipairs(state, call, table, steps)
                };
            }
        }
        // The iterator may turn out to be `next`. A real call to it moves on without updating the position that the
        // loop keeps, so that is marked as unknown, or an exit would make the interpreter go back to an earlier key.
        self.snapshot();
        if self.tags_of(closing).contains(Tag::Nil) && closing.known_tag().is_some() {
            let unknown = self.bits(UNKNOWN_POSITION, Class::Word);
            self.set_register(state.closing(), Lua::new(Tag::Nil, unknown));
        } else if self.tags_of(closing).contains(Tag::Nil) {
            let (split, unknown) = (self.split_on_tag(closing, Tag::Nil), self.bits(UNKNOWN_POSITION, Class::Word));
            self.either(
                split,
                |builder| {
                    builder.set_register(state.closing(), Lua::new(Tag::Nil, unknown));
                    Ok(())
                },
                |_| Ok(()),
            )?;
        }
        let values = [state.iterator(), state.subject(), state.control()].map(|register| self.register(register));
        values.into_iter().zip(slot..).for_each(|(value, slot)| self.put(slot, Slot::holding(value)));
        self.start_watched_call();
        self.call_profiled(call, Self::call_lua)?;
        self.end_watched_call();
        let control = self.read(slot);
        let [over, onward] = self.split_on_tag(control, Tag::Nil);
        steps.over.extend(over);
        steps.onward.extend(onward);
        Ok(())
    }

    fn step_ipairs(&mut self, state: LoopRegisters, call: Call, table: Lua, steps: &mut Steps) -> Built {
        let (site, control) = (self.site(), self.register(state.control()));
        let index = self.expect_tag(control, Tag::Integer)?.payload;
        let key = Lua::new(Tag::Integer, self.add(index, 1));
        let mut absent = Join::new();
        let value = if site.has_hashed() || !self.bets_on(Bet::KeyInArray) {
            self.own_value(table, key, TagSet::ANY, true)?
        } else {
            let [within, beyond] = self.split_on_bounds(table.payload, key.payload);
            self.arm(beyond, &mut absent, |builder| {
                builder.reach_to(table.payload, key.payload);
                builder.guard_not_hashed(table.payload, key.payload)
            })?;
            let Some(within) = within else { return self.end_ipairs(absent, table, key, steps) };
            self.resume(within);
            let cell = self.element(table.payload, key.payload);
            Lua { tag: self.load_tag(cell), payload: ValueId::NONE }
        };
        let [over, onward] = self.split_on_tag(value, Tag::Nil);
        absent.extend(over);
        self.arm(onward, &mut steps.onward, |builder| {
            let value = if value.payload == ValueId::NONE {
                let cell = builder.element(table.payload, key.payload);
                builder.load_checked(cell, value.tag, site.second_result_tags())?
            } else {
                builder.speculate(value, site.second_result_tags())?
            };
            builder.give(call, &[key, value])
        })?;
        self.end_ipairs(absent, table, key, steps)
    }

    /// Ends the loop on the paths where the table has no value of its own for `key`.
    fn end_ipairs(&mut self, absent: Join, table: Lua, key: Lua, steps: &mut Steps) -> Built {
        let (site, over) = (self.site(), survive(self.join(absent))?.map(|()| self.suspend()));
        self.arm(over, &mut steps.over, |builder| {
            if builder.oracle.dialect().library.tables_are_raw {
                return Ok(());
            }
            if !site.has_met_metatable() {
                return builder.guard_lacks(table, gibbous_vm::semantics::Event::Index);
            }
            // Objects that are also lists have an `__index`, but it seldom has anything for an integer.
            let arguments = builder.arguments(&[], &[table, key]);
            let inherited = builder.ask(Helper::Inherit, &arguments)?;
            builder.guard(Condition::Equal, inherited, ValueId::ZERO, Reason::Missing)
        })
    }

    /// Loads the value whose tag has been loaded, fixing that tag if feedback has seen only one.
    pub(super) fn load_checked(&mut self, cell: Cell, mut tag: ValueId, seen: TagSet) -> Built<Lua> {
        if self.bets_on(Bet::IteratedTags)
            && let Some(expected) = seen.single().map(ValueId::of_tag)
        {
            self.guard(Condition::Equal, tag, expected, Reason::Type)?;
            tag = expected;
        }
        Ok(self.load_payload(cell, tag))
    }
}
