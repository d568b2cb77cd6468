//! The length operator.

use gibbous_bytecode::dialect::TableRules;
use gibbous_bytecode::operation::Register;
use gibbous_vm::semantics::Event;
use gibbous_vm::table::Nominal;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::core::facts::Fact;
use crate::build::{Builder, Built};
use crate::ir::{Address, AliasSet, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn string_length(&mut self, string: Lua) -> ValueId {
        match self.known_value(string).and_then(Constant::as_bytes) {
            Some(bytes) => self.count(bytes.len()),
            None => {
                self.emit(Op::LoadImmutable(Address::Field(layout::STRING_LENGTH), Width::Bits64), &[string.payload])
            }
        }
    }

    /// The length of a table that is expected to have no holes.
    pub fn length_of_list(&mut self, table: Lua) -> ValueId {
        if let Some(length) = self.virtual_length(table) {
            return self.count(length);
        }
        let table = self.escape(table).payload;
        self.guard_dense(table);
        self.measure(table)
    }

    /// The length of a dense array.
    fn measure(&mut self, table: ValueId) -> ValueId {
        let length = self.recall(Fact::ArrayLength(table));
        // LuaJIT's search starts from the same place whatever it has found before.
        if self.table_rules() != TableRules::LuaJit && self.known_word(Fact::Length(table)) != Some(length) {
            let (array, mark) = (self.recall(Fact::Array(table)), Nominal::mark_of_answers(self.table_rules()));
            let reach = if mark == 0 { length } else { self.add(length, mark.into()) };
            self.emit(Op::Measure, &[table, array, reach]);
            self.learn_word(Fact::Length(table), length);
        }

        length
    }

    /// What `#` gives for a table.
    pub fn raw_length(&mut self, table: Lua) -> Built<Lua> {
        if self.bets_on(Bet::NoHoles) {
            return Ok(Lua::new(Tag::Integer, self.length_of_list(table)));
        }
        if let Some(length) = self.virtual_length(table) {
            return Ok(Lua::new(Tag::Integer, self.count(length)));
        }
        let table = self.escape(table).payload;
        let flags = self.array_flags(table);
        let split = self.split(Condition::Equal, flags, ValueId::ZERO);
        let with_holes = |builder: &mut Self| {
            let border = builder.emit(Op::Helper(Helper::Border), &[table]);
            builder.forget_array(table);
            builder.forget_length(table);
            // The search may shorten the visible part of the array. A load of a key beyond that has to raise the
            // table's reach, so it cannot be answered from what is known.
            builder.clobber(AliasSet::ELEMENTS);
            Ok(Lua::new(Tag::Integer, border))
        };
        self.choose(split, |builder| Ok(Lua::new(Tag::Integer, builder.measure(table))), with_holes)
    }

    pub fn length_operator(&mut self, register: Register) -> Built<Lua> {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let operand = self.expect_register(register, site.subject_tags())?;
        let of_string = |builder: &mut Self| {
            let string = builder.expect_tag(operand, Tag::String)?;
            Ok(Lua::new(Tag::Integer, builder.string_length(string)))
        };
        if operand.is(Tag::String) {
            return of_string(self);
        }
        if self.is_hopeless()
            || site.has_called_metamethod()
            || !self.expected_tags(operand, site.subject_tags()).is_within(TagSet::of(Tag::Table).with(Tag::String))
        {
            return self.operator_metamethod(site, Event::Len, [operand; 2], [site.subject_tags(); 2]);
        }
        let of_table = |builder: &mut Self| {
            let table = builder.refine(operand, Tag::Table);
            if builder.oracle.dialect().runtime.asks_tables_for_length {
                if !site.has_met_metatable() && builder.bets_on(Bet::NoMetatable) {
                    builder.expect_metatable(table, None)?;
                }
                builder.guard_lacks(table, Event::Len)?;
            }
            builder.raw_length(table)
        };
        let split = self.split_on_tag(operand, Tag::Table);
        self.choose(split, of_table, of_string)
    }
}
