//! Stores with computed keys, and constructors' lists.

use gibbous_bytecode::operation::{Count, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::core::facts::Fact;
use crate::build::{Builder, Built};
use crate::ir::{AliasSet, Condition, Lua, ValueId};
use crate::oracle::Bet;
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn set_keyed(&mut self, object: Lua, key: Lua, value: Lua) -> Built {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        if self.assign_c_data(&[object, key, value])? {
            return Ok(());
        }
        if !object.is(Tag::Table) || self.is_hopeless() {
            return self.general_form(Event::NewIndex, &[object, key, value]).map(drop);
        }
        if site.has_called_metamethod() {
            return self.set_keyed_through_handler(object, key, value);
        }
        let key = self.normalize(key)?;
        if key.is(Tag::Integer) && !site.has_stored_nil() && self.bets_on(Bet::NoNilIsStored) {
            self.guard(Condition::NotEqual, value.tag, ValueId::ZERO, Reason::Type)?;
        }
        if self.set_virtual_element(object, key, value) {
            return Ok(());
        }
        let (table, key, value) = (self.escape(object), self.escape(key), self.escape(value));
        if !key.is(Tag::Integer) {
            return self.store_hashed(table, key, value);
        }
        let split = self.split_on_tag(value, Tag::Nil);
        self.either(
            split,
            |builder| builder.clear_element(table, key),
            |builder| builder.keeping_rows(table.payload, value, |builder| builder.set_element(table, key, value)),
        )
    }

    /// Stores a value other than nil under an integer key.
    fn set_element(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        if self.expects_zero(key.payload) && !self.site().has_hashed() && self.bets_on(Bet::KeyInArray) {
            return self.set_element_or_zero(table, key, value);
        }
        if !self.site().has_hashed() && !self.site().has_grown() && self.bets_on(Bet::KeyInArray) {
            self.guard_bounds(table.payload, key.payload)?;
            return self.store_checked_element(table, key.payload, value);
        }
        // A site that has appended is likely to go on doing so, and that arm comes first.
        let [within, beyond] = self.split_on_bounds(table.payload, key.payload);
        self.either(
            [beyond, within],
            |builder| builder.store_beyond_array(table, key, value),
            |builder| builder.store_checked_element(table, key.payload, value),
        )
    }

    /// A store at a site that has met `__newindex`.
    fn set_keyed_through_handler(&mut self, object: Lua, key: Lua, value: Lua) -> Built {
        let site = self.site();
        let generic = |builder: &mut Self| builder.general_form(Event::NewIndex, &[object, key, value]);
        let Some(cases) = self.expected_metatables(object, site) else {
            return generic(self).map(drop);
        };
        if !self.bets_on(Bet::StoreHandlers) {
            return generic(self).map(drop);
        }
        let own = self.own_value(object, key, TagSet::ANY, true)?;
        let absent = |builder: &mut Self| {
            let handled = builder.on_metatables(object, &cases, |builder, metatable| {
                match builder.oracle.handler(metatable, Event::NewIndex) {
                    Some(handler) if handler.tag().is_function() => {
                        builder.call_handler(site, handler, &[object, key, value])
                    }
                    Some(handler) if handler.tag() == Tag::Table => {
                        let target = builder.constant(handler);
                        builder.set_by_helper(target, key, value).map(|()| Lua::NIL)
                    }
                    _ => generic(builder),
                }
            });
            handled.map(drop)
        };
        let split = self.split_on_tag(own, Tag::Nil);
        self.either(split, absent, |builder| builder.set_by_helper(object, key, value))
    }

    pub fn set_by_helper(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        let table = self.escape(table).payload;
        let (helper, arguments) = match key.is(Tag::Integer) {
            true => (Helper::SetInteger, self.arguments(&[table, key.payload], &[value])),
            false => (Helper::Set, self.arguments(&[table], &[key, value])),
        };
        self.ask(helper, &arguments)?;
        self.clobber(AliasSet::TABLES);
        Ok(())
    }

    /// `rawset`
    pub fn raw_set(&mut self, table: ValueId, key: Lua, value: Lua) -> Built {
        let (key, value) = (self.escape(key), self.escape(value));
        let by_helper = |builder: &mut Self| {
            let arguments = builder.arguments(&[table], &[key, value]);
            builder.ask(Helper::RawSet, &arguments)?;
            builder.clobber(AliasSet::TABLES);
            Ok(())
        };
        if !key.is(Tag::Integer) || self.may_be(value, Tag::Nil) {
            return by_helper(self);
        }
        let [within, beyond] = self.split_on_bounds(table, key.payload);
        let replace = |builder: &mut Self| {
            builder.store_element(table, key.payload, value);
            Ok(())
        };
        self.either([beyond, within], |builder| builder.append_or(table, key.payload, value, by_helper), replace)
    }

    /// Stores at a key in the array part, unless `__newindex` would be consulted.
    pub fn store_checked_element(&mut self, table: Lua, key: ValueId, value: Lua) -> Built {
        let (site, old) = (self.site(), self.known_element_tag(table.payload, key));
        if old.is_some_and(|old| self.presence(old) == Some(true)) || self.has_no_metatable(table) {
            // Nothing to check.
        } else if !site.has_met_metatable() && self.bets_on(Bet::NoMetatable) {
            self.expect_metatable(table, None)?;
        } else if !site.has_missed() && self.bets_on(Bet::StoreReplaces) {
            let cell = self.element(table.payload, key);
            self.guard_cell(cell, Condition::NotEqual, Tag::Nil, Reason::Missing);
        } else {
            let cell = self.element(table.payload, key);
            let (tag, metatable) = (self.load_tag(cell), self.metatable(table));
            let split = self.split(Condition::Equal, tag, ValueId::ZERO);
            self.either(split, |builder| builder.guard_metatable_lacks(metatable, Event::NewIndex), |_| Ok(()))?;
        }
        self.store_element(table.payload, key, value);
        Ok(())
    }

    fn known_element_tag(&self, table: ValueId, key: ValueId) -> Option<ValueId> {
        let of_value = self.state.facts.get(Fact::Element(table, key)).map(|value| value.tag);
        of_value.or_else(|| self.known_word(Fact::ElementTag(table, key)))
    }

    pub fn store_element(&mut self, table: ValueId, key: ValueId, value: Lua) {
        let (cell, old) = (self.element(table, key), self.known_element_tag(table, key));
        self.store_over(cell, value, old);
        self.barrier(table, value);
        self.forget_element(table, key, value);
        self.learn(Fact::Element(table, key), value);
    }

    /// Forgets what is known of the elements that a store of `value` may have changed.
    pub fn forget_element(&mut self, table: ValueId, key: ValueId, value: Lua) {
        let old = self.known_element_tag(table, key);
        let classes = if old == Some(value.tag) { AliasSet::ELEMENT_VALUES } else { AliasSet::ELEMENTS };
        let may_alias =
            |builder: &Self, other, index| builder.may_be_same(other, table) && builder.may_be_equal(index, key);
        let keeping_tags: Vec<_> = (self.state.facts.iter())
            .filter_map(|(fact, known)| match fact {
                Fact::Element(other, index) if index != key && may_alias(self, other, index) => {
                    (known.tag == value.tag || old == Some(value.tag)).then_some((other, index, known.tag))
                }
                _ => None,
            })
            .collect();
        self.clobber_where(classes, |builder, fact| match fact {
            Fact::Element(other, index) | Fact::ElementOrZero(other, index) => may_alias(builder, other, index),
            Fact::ElementTag(other, index) => {
                may_alias(builder, other, index) && builder.known_word(fact) != Some(value.tag)
            }
            _ => true,
        });
        keeping_tags.into_iter().for_each(|(other, index, tag)| self.learn_word(Fact::ElementTag(other, index), tag));
    }

    /// Whether two integers can be equal: not if they differ by a constant.
    fn may_be_equal(&self, left: ValueId, right: ValueId) -> bool {
        let [left, right] = [left, right].map(|value| self.split_sum(value));
        left.0 != right.0 || left.1 == right.1
    }

    pub fn store_hashed(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        let by_helper = |builder: &mut Self| builder.set_by_helper(table, key, value);
        match self.search(table.payload, key)? {
            Some(cell) => self.store_if_plain(table, cell, value, by_helper)?,
            None => by_helper(self)?,
        }
        if key.is(Tag::String) {
            self.clobber(AliasSet::FIELDS);
        } else if key.is(Tag::Integer) {
            self.forget_zero(table.payload);
        }
        Ok(())
    }

    pub fn set_list(&mut self, table: Register, count: Count, stored: usize) -> Built {
        let slot = self.slot_of(table);
        let list = self.list(slot + 1, count);
        let object = self.read(slot);
        let values: Vec<_> = (slot + 1..list.end).map(|index| self.read(index)).collect();
        if list.more.is_some() || !self.fill_virtual(object, stored, &values) {
            let table = self.expect_tag(object, Tag::Table)?;
            let (table, count) = (self.escape(table).payload, self.store_list(slot + 1, list));
            let arguments = [table, self.count(stored), self.stack_address(slot + 1), count];
            self.ask(Helper::SetList, &arguments)?;
            self.clobber(AliasSet::ELEMENTS | AliasSet::BORDERS | AliasSet::ARRAYS);
        }
        self.state.open = None;
        Ok(())
    }
}
