//! The length operator.

use gibbous_vm::cache::Site;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::facts::Fact;
use super::{Builder, Built};
use crate::ir::{Address, Lua, Op, ValueId, Width};
use crate::layout;

impl Builder<'_> {
    pub(super) fn string_length(&mut self, string: Lua) -> ValueId {
        match self.known_value(string) {
            Some(string) => self.count(string.string().length),
            None => self.emit(Op::LoadImmutable(Address::Field(layout::STRING_LENGTH), Width::Word), &[string.payload]),
        }
    }

    /// A border of a table.
    pub(super) fn raw_length(&mut self, table: Lua) -> ValueId {
        let is_present = |value: Lua| !self.tags_of(value).contains(Tag::Nil);
        if let Some(length) = self.removed_table(table).and_then(|table| table.length(is_present)) {
            return self.count(length);
        }
        let table = self.escape(table).payload;
        let length = self.recall(Fact::Length(table));
        self.learn_word(Fact::Spans(table, length), length);
        length
    }

    pub(super) fn length_operator(&mut self, register: usize) -> Built<Lua> {
        let site = self.site();
        if site.second.is_empty() {
            self.leave_if_unreached()?;
        }
        let operand = self.expect_register(register, site.second)?;
        let of_string = |builder: &mut Self| {
            let string = builder.expect_tag(operand, Tag::String)?;
            Ok(Lua::new(Tag::Integer, builder.string_length(string)))
        };
        if operand.is(Tag::String) {
            return of_string(self);
        }
        if self.is_hopeless()
            || site.has(Site::HANDLED)
            || !self.expected_tags(operand, site.second).is_within(TagSet::of(Tag::Table).with(Tag::String))
        {
            return self.operator_metamethod(site, Event::Len, [operand; 2], [site.second; 2]);
        }
        let of_table = |builder: &mut Self| {
            let table = builder.refine(operand, Tag::Table);
            if !site.has(Site::INHERITED) && builder.failures() == 0 {
                builder.expect_metatable(table, None)?;
            }
            builder.guard_lacks(table, Event::Len)?;
            Ok(Lua::new(Tag::Integer, builder.raw_length(table)))
        };
        let split = self.split_on_tag(operand, Tag::Table);
        self.choose(split, of_table, of_string)
    }
}
