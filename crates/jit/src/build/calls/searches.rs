//! `string.find` and `string.match`, which are called like helpers, with no frame. So all that is known of the heap is
//! still known after them, which matters in a lexer's loop.
//!
//! The results are left above the arguments. Those are then intact if the search declines, as it does for any error.

use gibbous_vm::call::direct::{Found, Search};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::Call;
use crate::build::core::state::{OpenList, Slot};
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op, ValueId};
use crate::oracle::Bet;
use crate::runtime::Helper;

impl Builder<'_> {
    /// Builds the call, or returns false having built nothing.
    pub fn search_string(&mut self, search: &Search, call: Call, arguments: &[Lua]) -> Built<bool> {
        let [subject, pattern, start, plain] =
            [0, 1, 2, 3].map(|index| arguments.get(index).copied().unwrap_or(Lua::NIL));
        let entry = match (search.plain_entry, self.decide(Condition::Greater, plain.tag, ValueId::of_tag(Tag::False)))
        {
            (None, _) | (_, Some(false)) => search.entry,
            (Some(entry), Some(true)) => entry,
            (Some(_), None) => return Ok(false),
        };
        let are_strings = self.may_be(subject, Tag::String) && self.may_be(pattern, Tag::String);
        if !are_strings || !start.is(Tag::Nil) && !self.may_be_number(start) {
            return Ok(false);
        }
        let (subject, pattern) = (self.expect_tag(subject, Tag::String)?, self.expect_tag(pattern, Tag::String)?);
        let (start, first) = (self.starting_position(start)?, call.arguments.end);
        self.reserve_slots(first + Found::ROOM);
        let operands = [subject.payload, pattern.payload, start, self.stack_address(first)];
        let count = self.ask(Helper::Search(entry as usize), &operands)?;
        let wanted = self.results_to_load(call, count)?;
        let found = |builder: &mut Self| match wanted {
            Some(wanted) => {
                let load = |index| builder.result_of_search(search, first, count, index);
                let results: Vec<_> = (0..wanted).map(load).collect::<Built<_>>()?;
                builder.give(call, &results)
            }
            None => {
                builder.state.slots.resize(first, Slot::DEAD);
                builder.deliver(first, OpenList { end: first, more: Some(count) }, call.slot, None)
            }
        };
        let split = self.split(Condition::NotEqual, count, ValueId::ZERO);
        self.either(split, found, |builder| builder.give(call, &[Lua::NIL])).map(|()| true)
    }

    fn starting_position(&mut self, start: Lua) -> Built<ValueId> {
        if start.known_tag().is_none() {
            let split = self.split_on_tag(start, Tag::Nil);
            let given = |builder: &mut Self| Ok(Lua::new(Tag::Integer, builder.position_argument(start)?));
            return Ok(self.choose(split, |_| Ok(Lua::new(Tag::Integer, ValueId::ONE)), given)?.payload);
        }
        if start.is(Tag::Nil) { Ok(ValueId::ONE) } else { self.position_argument(start) }
    }

    fn position_argument(&mut self, value: Lua) -> Built<ValueId> {
        let position = self.integer_argument(value)?;
        self.guard_position(position).map(|()| position)
    }

    /// How many results the call wants. If that is all, and it has always had as many, it exits for any other number.
    fn results_to_load(&mut self, call: Call, count: ValueId) -> Built<Option<usize>> {
        let is_own_call = call.link == self.site().link();
        match self.site().only_count() {
            Some(usual) if call.wanted.is_none() && is_own_call && self.bets_on(Bet::Tags) => {
                let (actual, expected) = (self.emit(Op::Maximum, &[count, ValueId::ONE]), self.count(usual));
                // This exit makes the call again, whereas one for `Reason::Results` would take its results from the stack.
                self.guard(Condition::Equal, actual, expected, Reason::Type).map(|()| Some(usual))
            }
            _ => Ok(call.wanted),
        }
    }

    /// One of the `count` results of a search that has matched, which lie from slot `first`.
    fn result_of_search(&mut self, search: &Search, first: usize, count: ValueId, index: usize) -> Built<Lua> {
        let cell = Cell::stack(first + index);
        match (index, search.plain_entry) {
            (0 | 1, Some(_)) => Ok(self.load_payload(cell, ValueId::of_tag(Tag::Integer))),
            (0, None) => self.load_expecting(cell, self.site().result_tags().without(Tag::Nil)),
            (Found::ROOM.., _) => Ok(Lua::NIL),
            _ => self.value_or_nil(count, index, cell),
        }
    }
}
