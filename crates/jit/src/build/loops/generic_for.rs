//! The instructions of generic `for` loops. Like the interpreter, they keep the position of a loop over `next` in the
//! payload of its closing value.

use gibbous_bytecode::dialect::TableRules;
use gibbous_bytecode::operation::{LoopRegisters, Pc, Register};
use gibbous_vm::Intrinsic;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::UNKNOWN_POSITION;
use gibbous_vm::table::{AFTER_ZERO, AMONG_FIELDS, ShapeId};
use gibbous_vm::value::{Tag, TagSet};

use crate::analysis::Position;
use crate::build::calls::Call;
use crate::build::core::facts::Fact;
use crate::build::core::join::{Edge, Join};
use crate::build::core::member;
use crate::build::core::state::Slot;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built, Stop, survive};
use crate::ir::{Class, Condition, Lua, Op, Region, ValueId};
use crate::layout;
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
    fn load_checked(&mut self, cell: Cell, mut tag: ValueId, seen: TagSet) -> Built<Lua> {
        if self.bets_on(Bet::IteratedTags)
            && let Some(expected) = seen.single().map(ValueId::of_tag)
        {
            self.guard(Condition::Equal, tag, expected, Reason::Type)?;
            tag = expected;
        }
        Ok(self.load_payload(cell, tag))
    }

    pub fn advance(&mut self, table: ValueId, position: ValueId, results: ValueId) -> ValueId {
        self.emit(Op::Helper(Helper::Advance), &[table, position, results])
    }

    /// Sends a weak table the slow way, since it may have dead keys that the collector has yet to remove.
    fn unless_weak(&mut self, edge: Option<Edge>, table: ValueId, missed: &mut Join) -> Option<Edge> {
        self.resume(edge?);
        let (flags, weak) = (self.load_member(table, member::FLAGS), self.integer(member::WEAK_TABLE.into()));
        let [weak, strong] = self.split(Condition::Overlapping, flags, weak);
        missed.extend(weak);
        strong
    }

    /// Where key 0 comes first, sends the first step the slow way if the table may have that key.
    fn leave_zero_to_helper(&mut self, table: ValueId, position: ValueId, missed: &mut Join) -> Built {
        let is_first = self.split(Condition::Equal, position, ValueId::ZERO);
        let first = |builder: &mut Self| {
            let (flags, zero) =
                (builder.load_member(table, member::SHAPE_FLAGS), builder.count(member::ZERO_SLOT.into()));
            builder.go_on_if(Condition::Disjoint, flags, zero, missed)?;
            let (shape, index_bits) =
                (builder.load_member(table, member::SHAPE), builder.count(!ShapeId::WATCHED as usize));
            builder.go_on_if(Condition::Overlapping, shape, index_bits, missed)
        };
        self.either(is_first, first, |_| Ok(()))
    }

    fn step_pairs(
        &mut self,
        state: LoopRegisters,
        call: Call,
        table: ValueId,
        mut position: ValueId,
        steps: &mut Steps,
    ) -> Built {
        let site = self.site();
        let unknown = self.bits(UNKNOWN_POSITION, Class::Word);
        if !state.is_exposed() && self.bets_on(Bet::PositionIsKept) {
            self.guard(Condition::NotEqual, position, unknown, Reason::Declined)?;
        } else {
            let [lost, known] = self.split(Condition::Equal, position, unknown);
            let find = |builder: &mut Self| {
                let control = builder.register(state.control());
                let arguments = builder.arguments(&[table], &[control]);
                Ok(Lua::new(Tag::Integer, builder.ask(Helper::PositionAfter, &arguments)?))
            };
            let lost = if state.is_exposed() { lost } else { self.cold(lost) };
            position = self.choose([lost, known], find, |_| Ok(Lua::new(Tag::Integer, position)))?.payload;
        }
        let (given, mut missed, leads_with_zero) = (position, Join::new(), self.table_rules() == TableRules::LuaJit);
        if leads_with_zero {
            self.leave_zero_to_helper(table, position, &mut missed)?;
            let others = self.integer(!AFTER_ZERO as i64);
            position = self.emit(Op::And, &[position, others]);
        }
        let (next, length) = (self.add(position, 1), self.recall(Fact::ArrayLength(table)));
        let produce = |builder: &mut Self, key: Lua, value: Lua, position: ValueId| {
            builder.set_register(state.closing(), Lua::new(Tag::Nil, position));
            builder.give(call, &[key, value])
        };
        let mut found = Join::new();
        let [in_array, beyond] = self.split(Condition::Below, position, length);
        match in_array {
            Some(edge) if site.result_tags().contains(Tag::Integer) => {
                self.resume(edge);
                let cell = self.element(table, next);
                let tag = self.load_tag(cell);
                let [absent, present] = self.split(Condition::Equal, tag, ValueId::ZERO);
                missed.extend(absent);
                self.arm(present, &mut found, |builder| {
                    let value = builder.load_checked(cell, tag, site.second_result_tags())?;
                    produce(builder, Lua::new(Tag::Integer, next), value, next)
                })?;
            }
            edge => missed.extend(edge),
        }
        if let Some(edge) = beyond {
            self.resume(edge);
            let (among_fields, entries) = (self.count(AMONG_FIELDS), self.load_member(table, member::ENTRY_COUNT));
            let unvisited = self.emit(Op::Xor, &[position, among_fields]);
            let unvisited = self.emit(Op::Minimum, &[unvisited, entries]);
            let [mut in_dictionary, elsewhere] = self.split(Condition::NotEqual, unvisited, ValueId::ZERO);
            missed.extend(elsewhere);
            if let Some(edge) = in_dictionary.take() {
                self.resume(edge);
                let [plain, hiding] = self.split_on_hiding(table);
                missed.extend(hiding);
                in_dictionary = plain;
            }
            if let Some(edge) = self.unless_weak(in_dictionary, table, &mut missed) {
                self.resume(edge);
                let (index, next) = (self.add(unvisited, -1), self.add(unvisited, AMONG_FIELDS as i64 - 1));
                let (first, size) = (self.recall(Fact::Slots(table)), self.integer(layout::ENTRY.into()));
                let offset = self.emit(Op::Multiply, &[index, size]);
                let entry = self.emit(Op::Add, &[first, offset]);
                let tag = self.load_tag(Cell::Slot(entry, 0, Region::AnyEntry));
                let [absent, present] = self.split(Condition::Equal, tag, ValueId::ZERO);
                missed.extend(absent);
                self.arm(present, &mut found, |builder| {
                    if leads_with_zero {
                        // Key 0 has come already.
                        let bits = builder.load_member(entry, member::ENTRY_KEY);
                        builder.go_on_if(Condition::NotEqual, bits, ValueId::ZERO, &mut missed)?;
                    }
                    let key = Lua {
                        tag: builder.load_member(entry, member::SLOT_KEY_TAG),
                        payload: builder.load_member(entry, member::ENTRY_KEY),
                    };
                    let key = if builder.bets_on(Bet::IteratedTags) {
                        builder.speculate(key, site.result_tags())?
                    } else {
                        key
                    };
                    // A table holds every whole key as an integer, however large.
                    if builder.has_only_doubles() && builder.may_be(key, Tag::Integer) {
                        let split = builder.split_on_tag(key, Tag::Integer);
                        let check = |builder: &mut Self| {
                            builder.guard_fits(key.payload);
                            Ok(())
                        };
                        builder.either(split, check, |_| Ok(()))?;
                    }
                    let value =
                        builder.load_checked(Cell::Slot(entry, 0, Region::AnyEntry), tag, site.second_result_tags())?;
                    produce(builder, key, value, next)
                })?;
            }
        }
        if survive(self.join(missed))?.is_some() {
            self.reserve_slots(call.slot + 2);
            let results = self.stack_address(call.slot);
            let position = self.advance(table, given, results);
            let [over, onward] = self.split(Condition::Equal, position, ValueId::ZERO);
            steps.over.extend(over);
            self.arm(onward, &mut found, |builder| {
                let [key_tag, tag] = [0, 1].map(|index| builder.load_tag(Cell::stack(call.slot + index)));
                let key = builder.load_checked(Cell::stack(call.slot), key_tag, site.result_tags())?;
                let value = builder.load_checked(Cell::stack(call.slot + 1), tag, site.second_result_tags())?;
                produce(builder, key, value, position)
            })?;
        }
        steps.onward.append(&mut found);
        Ok(())
    }
}
