//! Loads with computed keys, and finding the cell for such a key.

use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::table::ArrayHeader;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::core::facts::Fact;
use crate::build::core::join::Edge;
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op, Region, ValueId};
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

impl Builder<'_> {
    /// The operands whose comparison `Below` says that an integer key is in the array part.
    pub fn bounds(&mut self, table: ValueId, key: ValueId) -> (ValueId, ValueId) {
        (self.add(key, -1), self.recall(Fact::ArrayLength(table)))
    }

    /// `passes/ranges.rs` looks for guards of just this form.
    pub fn guard_bounds(&mut self, table: ValueId, key: ValueId) -> Built {
        let (index, length) = self.bounds(table, key);
        self.guard(Condition::Below, index, length, Reason::Bounds)
    }

    pub fn split_on_bounds(&mut self, table: ValueId, key: ValueId) -> [Option<Edge>; 2] {
        self.recall(Fact::Array(table));

        let (index, length) = self.bounds(table, key);
        if index == length {
            return [None, Some(self.suspend())];
        }
        self.split(Condition::Below, index, length)
    }

    pub fn element(&mut self, table: ValueId, key: ValueId) -> Cell {
        Cell::Element(self.recall(Fact::Array(table)), key)
    }

    /// Makes a float key an integer, if that is what the site's keys have been.
    pub fn normalize(&mut self, key: Lua) -> Built<Lua> {
        let is_numeric = !key.is(Tag::Integer)
            && self.expected_tags(key, self.site().subject_tags()).is_within(TagSet::NUMBERS)
            && self.may_be_number(key);
        if is_numeric && self.bets_on(Bet::IntegerKeys) {
            Ok(Lua::new(Tag::Integer, self.convert_to_integer(key)?))
        } else {
            Ok(key)
        }
    }

    /// The slot of a key outside the array part, if the search can be inline.
    pub fn search(&mut self, table: ValueId, key: Lua) -> Built<Option<Cell>> {
        let found = match key.known_tag() {
            Some(Tag::String) if self.bets_on(Bet::ShortKeys) => {
                if !self.known_value(key).is_some_and(Constant::is_short_string) {
                    self.guard_member(
                        key.payload,
                        member::FLAGS,
                        Condition::Disjoint,
                        ValueId(member::LONG_STRING.into()),
                        Reason::Type,
                    );
                }
                self.emit(Op::FindField, &[table, key.payload])
            }
            Some(tag) if tag.has_payload() && !matches!(tag, Tag::Float | Tag::String) => {
                self.emit(Op::FindEntry, &[table, key.payload, key.tag])
            }
            _ => return Ok(None),
        };
        Ok(Some(Cell::Slot(found, 0, if key.is(Tag::String) { Region::AnyField } else { Region::Entry })))
    }

    /// A table's own value. If nil is not among the expected tags, the site has always found one.
    pub fn own_value(&mut self, object: Lua, key: Lua, expected: TagSet, may_be_hashed: bool) -> Built<Lua> {
        if let Some(value) = self.virtual_element(object, key) {
            return Ok(value);
        }
        let (table, key) = (self.escape(object).payload, self.escape(key));
        let by_helper = |builder: &mut Self| {
            let arguments = builder.arguments(&[table], &[key]);
            builder.ask_for_value(Helper::RawGet, &arguments)
        };
        let hashed = |builder: &mut Self| match builder.search(table, key)? {
            Some(cell) => builder.load_expecting(cell, expected),
            None => by_helper(builder),
        };
        if !key.is(Tag::Integer) {
            return hashed(self);
        }
        if let Some(value) = self.state.facts.get(Fact::Element(table, key.payload)) {
            return Ok(value);
        }
        if let Some(tag) = self.known_word(Fact::ElementTag(table, key.payload)) {
            let cell = self.element(table, key.payload);
            let value = self.load_payload(cell, tag);
            self.learn(Fact::Element(table, key.payload), value);
            return Ok(value);
        }
        let in_array = |builder: &mut Self| {
            let cell = builder.element(table, key.payload);
            builder.load_expecting(cell, expected)
        };
        if !may_be_hashed && !expected.contains(Tag::Nil) {
            self.guard_bounds(table, key.payload)?;
            let value = in_array(self)?;
            self.learn(Fact::Element(table, key.payload), value);
            return Ok(value);
        }
        let split = self.split_on_bounds(table, key.payload);
        self.choose(split, in_array, |builder| {
            builder.reach_to(table, key.payload);
            if may_be_hashed {
                let split = builder.split_on_hiding(table);
                builder.choose(split, hashed, |builder| {
                    let value = by_helper(builder)?;
                    if expected == TagSet::ANY { Ok(value) } else { builder.speculate(value, expected) }
                })
            } else {
                builder.guard_not_hashed(table, key.payload).map(|()| Lua::NIL)
            }
        })
    }

    /// Exits if the table may have a value for an integer key that is beyond the array part's length.
    pub fn guard_not_hashed(&mut self, table: ValueId, key: ValueId) -> Built {
        self.guard_flags_lack(table, ArrayHeader::SPARSE | ArrayHeader::HIDING)?;
        self.rarely(Condition::LessOrEqual, key, ValueId::ZERO, |builder| builder.guard_lacks_low_keys(table))
    }

    pub fn get_keyed(&mut self, object: Lua, key: Lua) -> Built<Lua> {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        if self.is_hopeless() {
            return self.general_form(Event::Index, &[object, key]);
        }
        if let Some(value) = self.index_c_data(object, key)? {
            return Ok(value);
        }
        if !object.is(Tag::Table) {
            let split = self.split_on_tag(object, Tag::Table);
            let from_table = |builder: &mut Self| builder.get_keyed(Lua::new(Tag::Table, object.payload), key);
            return self.choose(split, from_table, |builder| builder.inherit(object, key));
        }
        let (own_key, is_wary) = (self.normalize(key)?, !self.bets_on(Bet::KeyIsFound));
        let may_miss = site.has_missed() || is_wary;
        let expected = if may_miss { TagSet::ANY } else { site.result_tags() };
        let may_be_hashed = site.has_hashed() || is_wary;
        let may_be_zero = own_key.is(Tag::Integer) && self.expects_zero(own_key.payload);
        let own = if may_be_zero && !may_be_hashed && !expected.contains(Tag::Nil) {
            self.element_or_zero(object, own_key, expected)?
        } else {
            self.own_value(object, own_key, expected, may_be_hashed || may_be_zero)?
        };
        if !may_miss {
            self.guard(Condition::NotEqual, own.tag, ValueId::ZERO, Reason::Missing)?;
            return self.speculate(own, site.result_tags());
        }
        if !site.has_met_metatable() && self.bets_on(Bet::NoMetatable) {
            self.expect_metatable(object, None)?;
            return Ok(own);
        }
        let absent = |builder: &mut Self| {
            let metatable = builder.metatable(object);
            let split = builder.split(Condition::Equal, metatable, ValueId::ZERO);
            builder.choose(split, |_| Ok(Lua::NIL), |builder| builder.inherited_value(object, key))
        };
        let split = self.split_on_tag(own, Tag::Nil);
        self.choose(split, absent, |_| Ok(own))
    }

    fn inherited_value(&mut self, object: Lua, key: Lua) -> Built<Lua> {
        let site = self.site();
        let Some(cases) = site.has_called_metamethod().then(|| self.expected_metatables(object, site)).flatten() else {
            return self.inherit(object, key);
        };
        self.on_metatables(object, &cases, |builder, metatable| match builder.oracle.handler(metatable, Event::Index) {
            Some(handler) if handler.tag().is_function() => builder.call_handler(site, handler, &[object, key]),
            _ => builder.inherit(object, key),
        })
    }
}
