//! The operator `..`.

use gibbous_bytecode::operation::{Operation, Register};
use gibbous_vm::Intrinsic;
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, ValueId};
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn concatenate(&mut self, first: Register, count: usize) -> Built<Lua> {
        let (site, start) = (self.site(), self.slot_of(first));
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        if !site.has_called_metamethod() && self.bets_on(Bet::PlainConcatenation) {
            if self.is_message_of_assert(first) && self.bets_on(Bet::AssertionHolds) {
                return self.skip_message(start, count);
            }
            (start..start + count).for_each(|slot| self.store_slot(slot));
            let arguments = [self.stack_address(start), self.count(count)];
            return Ok(Lua::new(Tag::String, self.ask(Helper::Concatenate, &arguments)?));
        }
        if count == 2 && site.subject_tags().single() == Some(Tag::Table) && !self.is_hopeless() {
            return self.concatenate_tables(start);
        }
        for remaining in (2..=count).rev() {
            let result = self.concatenate_last_two(start, remaining)?;
            self.set_register(first + (remaining - 2), result);
        }
        Ok(self.register(first))
    }

    /// Of the `remaining` values from slot `start`.
    fn concatenate_last_two(&mut self, start: usize, remaining: usize) -> Built<Lua> {
        let position = Lua::new(Tag::Integer, self.count(remaining - 2));
        let operands = [self.read(start + remaining - 2), self.read(start + remaining - 1), position];
        self.general_form_at(self.site(), remaining, Event::Concat, &operands)
    }

    /// Calls the first one's handler, which may then be inlined. With a third value there could be no exit in between.
    fn concatenate_tables(&mut self, start: usize) -> Built<Lua> {
        let (site, left) = (self.site(), self.read(start));
        let left = self.expect_tag(left, Tag::Table)?;
        let Some(cases) = self.expected_metatables(left, site) else { return self.concatenate_last_two(start, 2) };
        self.on_metatables(left, &cases, |builder, metatable| {
            match builder.oracle.handler(metatable, Event::Concat).filter(|handler| handler.tag().is_function()) {
                Some(handler) => {
                    builder.guard_room_to_inline()?;
                    let (function, operands) =
                        (builder.constant(handler), [start, start + 1].map(|own| builder.read(own)));
                    builder.call_metamethod(site, 2, function, &operands)
                }
                None => builder.concatenate_last_two(start, 2),
            }
        })
    }

    /// Whether the result is the second argument in `assert(found, "no " .. name)`, and is not given back.
    fn is_message_of_assert(&mut self, message: Register) -> bool {
        let Operation::Call { function, arguments: Some(2), results: Some(0 | 1) } =
            self.function().prototype.operation(self.pc() + 1)
        else {
            return false;
        };
        let callee = self.state.slot(self.slot_of(function)).value;
        function + 2 == message && self.known_value(callee).and_then(Constant::intrinsic) == Some(Intrinsic::Assert)
    }

    /// Checks that the assertion holds, and that joining its message would not fail. Then any string will do for that.
    fn skip_message(&mut self, start: usize, count: usize) -> Built<Lua> {
        let condition = self.read(start - 1);
        self.guard(Condition::Greater, condition.tag, ValueId::of_tag(Tag::False), Reason::Declined)?;
        for slot in start..start + count {
            let piece = self.read(slot);
            let (bit, joinable) = self.membership(piece.tag, TagSet::NUMBERS.with(Tag::String));
            self.guard(Condition::Overlapping, bit, joinable, Reason::Type)?;
        }
        Ok(self.constant(self.oracle.type_name(Tag::String)))
    }
}
