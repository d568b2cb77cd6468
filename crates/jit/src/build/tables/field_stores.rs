//! Stores by name: replacing a field, adding one, or calling `__newindex`.

use gibbous_vm::cache::FieldPlace;
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::fields::Group;
use super::steps::Adding;
use crate::build::core::facts::Fact;
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Address, AliasSet, Condition, Lua, Op, Region, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Metatable, Name};
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn set_field(&mut self, object: Lua, key: Name, value: Lua) -> Built {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        if !object.is(Tag::Table) || self.is_hopeless() || site.has_called_metamethod() {
            return self.set_through_handler(object, key, value);
        }
        if self.set_virtual_field(object, key, value) {
            return Ok(());
        }
        let (table, value) = (self.escape(object), self.escape(value));
        match self.expected_shapes(table.payload, key, true) {
            Some(groups) => drop(self.on_shapes(table.payload, &groups, |builder, group| {
                builder.store_in_place(table, key, value, group).map(|()| Lua::NIL)
            })?),
            None => self.store_by_search(table, key, value, None)?,
        }
        self.clobber_where(AliasSet::field(key.id), |builder, fact| match fact {
            Fact::Field(other, name) => name == key && builder.may_be_same(other, table.payload),
            _ => false,
        });
        self.learn(Fact::Field(table.payload, key), value);
        Ok(())
    }

    /// A store at a site that has met `__newindex`.
    fn set_through_handler(&mut self, object: Lua, key: Name, value: Lua) -> Built {
        let (site, name) = (self.site(), self.constant(key));
        // A fourth operand says that the key is a name.
        let generic = |builder: &mut Self| builder.general_form(Event::NewIndex, &[object, name, value, Lua::NIL]);
        if self.assign_c_data(&[object, name, value, Lua::NIL])? {
            return Ok(());
        }
        let is_object = (object.is(Tag::Table) || object.is(Tag::Userdata)) && !self.is_hopeless();
        let Some(cases) = is_object.then(|| self.expected_metatables(object, site)).flatten() else {
            return generic(self).map(drop);
        };
        let own = if object.is(Tag::Table) { self.own_field(object, key, TagSet::ANY)? } else { Lua::NIL };
        let absent = |builder: &mut Self| {
            builder.on_metatables(object, &cases, |builder, metatable| {
                match builder.oracle.handler(metatable, Event::NewIndex) {
                    Some(handler) if handler.tag().is_function() => {
                        builder.call_handler(site, handler, &[object, name, value])
                    }
                    _ => generic(builder),
                }
            })
        };
        let split = self.split_on_tag(own, Tag::Nil);
        self.either(split, |builder| absent(builder).map(drop), |builder| builder.store_by_helper(object, key, value))
    }

    /// Stores into a table that has not been allocated, if it is one and can stay so.
    pub fn set_virtual_field(&mut self, object: Lua, key: Name, value: Lua) -> bool {
        let Some(shape) = self.virtual_table(object).map(|table| table.table().shape) else { return false };
        if !self.is_known_to_lack(object, Event::NewIndex) {
            return false;
        }
        let place = self.oracle.place(shape, key, true);
        let is_new = matches!(place, FieldPlace::Add(_));
        if key.event() == Some(Event::Mode) || is_new && !self.admit_virtual_field(object, value) {
            return false;
        }
        let table = self.virtual_table_mut(object).expect("the table is virtual");
        match place {
            FieldPlace::Slot(index) => table.fields()[index as usize] = value,
            FieldPlace::Add(added) if table.add_field(added.shape, value) => _ = self.oracle.keep(added.shape),
            _ => return false,
        }
        true
    }

    /// Exits if a store of a new key would be handled by the table's metatable.
    pub fn guard_plain_store(&mut self, table: Lua) -> Built {
        let cases: Option<Vec<Metatable>> = self.expected_metatables(table, self.site());
        if let Some(&[only]) = cases.as_deref()
            && self.bets_on(Bet::OneMetatable)
        {
            self.expect_metatable(table, only)?;
        }
        self.guard_lacks(table, Event::NewIndex)
    }

    fn store_in_place(&mut self, table: Lua, key: Name, value: Lua, &(place, ref shapes): &Group) -> Built {
        let site = self.site();
        match place {
            FieldPlace::Slot(_) if !shapes[0].is_watched() => {
                let cell = self.cell(table.payload, key, Some(place)).expect("the key has a slot");
                let old = self.state.facts.get(Fact::Field(table.payload, key));
                if old.is_none_or(|old| self.decide(Condition::NotEqual, old.tag, ValueId::ZERO) != Some(true))
                    && !self.has_no_metatable(table)
                {
                    if site.has_missed() || !self.bets_on(Bet::StoreReplaces) {
                        self.guard_plain_store(table)?;
                    } else {
                        self.guard_cell(cell, Condition::NotEqual, Tag::Nil, Reason::Missing);
                    }
                }
                self.store_over(cell, value, old.map(|old| old.tag));
            }
            // A new field may move a list's elements to a dictionary.
            FieldPlace::Add(_) if site.has_added_field_to_list() && !self.bets_on(Bet::ListsStayPut) => {
                return self.store_by_helper(table, key, value);
            }
            FieldPlace::Add(addition) => {
                self.guard_plain_store(table)?;
                self.admit_field(table.payload, value)?;
                return addition.perform(&mut Adding::new(self, table.payload, shapes[0], key, value));
            }
            FieldPlace::Absent => return self.store_by_helper(table, key, value),
            _ => return self.store_by_search(table, key, value, Some(place)),
        }
        self.barrier(table.payload, value);
        Ok(())
    }

    pub fn has_no_metatable(&self, table: Lua) -> bool {
        self.known_word(Fact::Metatable(table.payload)) == Some(ValueId::ZERO)
    }

    /// Stores directly if the key has a value that nothing watches.
    fn store_by_search(&mut self, table: Lua, key: Name, value: Lua, place: Option<FieldPlace>) -> Built {
        if self.state.facts.get(Fact::Field(table.payload, key)) == Some(value)
            && value.known_tag().is_some_and(|tag| tag != Tag::Nil)
        {
            return Ok(());
        }
        let cell = self.cell(table.payload, key, place).expect("a search gives a slot");
        self.store_if_plain(table, cell, value, |builder| builder.store_by_helper(table, key, value))
    }

    /// Stores into a slot found by a search, unless it is nil or watched: then `otherwise` does the store. At a site
    /// that has always found a value, nil exits.
    pub fn store_if_plain(
        &mut self,
        table: Lua,
        cell: Cell,
        value: Lua,
        otherwise: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        let Cell::Slot(pointer, offset, _) = cell else { unreachable!("a search gives a slot") };
        let watch =
            self.emit(Op::Load(Address::Field(offset + layout::SLOT_WATCH), Width::Bits8, Region::Runtime), &[pointer]);
        let (watched, tag) = (self.count(member::WATCHED_SLOT.into()), self.load_tag(cell));
        let store = |builder: &mut Self| {
            builder.store(cell, value);
            builder.barrier(table.payload, value);
            Ok(())
        };
        if !self.site().has_missed() && self.bets_on(Bet::StoreReplaces) {
            self.guard(Condition::NotEqual, tag, ValueId::ZERO, Reason::Missing)?;
            self.guard(Condition::Disjoint, watch, watched, Reason::Declined)?;
            return store(self);
        }
        // One branch tests both. `tag - 1` is negative just for nil, and `watch << 56` just for a watched slot, so the
        // two together are not negative just when the store is plain.
        let shift = self.count(56);
        let operands = [self.add(tag, -1), self.emit(Op::ShiftLeft, &[watch, shift])];
        let combined = self.emit(Op::Or, &operands);
        let split = self.split(Condition::GreaterOrEqual, combined, ValueId::ZERO);
        self.either(split, store, otherwise)
    }

    fn store_by_helper(&mut self, table: Lua, key: Name, value: Lua) -> Built {
        let first = [self.escape(table).payload, self.constant(key).payload];
        let arguments = self.arguments(&first, &[value]);
        self.ask(Helper::SetField, &arguments)?;
        self.clobber(
            AliasSet::SHAPES | AliasSet::field(key.id) | AliasSet::ARRAYS | AliasSet::BORDERS | AliasSet::ELEMENTS,
        );
        Ok(())
    }
}
