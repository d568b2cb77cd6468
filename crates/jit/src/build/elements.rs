//! Accesses with computed keys, constructors' lists, and the length operator.

use gibbous_vm::cache::Site;
use gibbous_vm::deopt::{Form, Reason, TableForm};
use gibbous_vm::object::Str;
use gibbous_vm::semantics::Event;
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::{Tag, TagSet};

use super::facts::{Effects, Fact};
use super::join::Edge;
use super::state::OpenList;
use super::types::Cell;
use super::{Builder, Built};
use crate::helpers::Helper;
use crate::ir::{Address, Condition, Lua, Op, ValueId, Width};
use crate::layout;

impl Builder<'_> {
    /// The operands whose comparison `Below` says that an integer key is in the array part.
    pub(super) fn bounds(&mut self, table: ValueId, key: ValueId) -> (ValueId, ValueId) {
        (self.add(key, -1), self.recall(Fact::ArrayCapacity(table)))
    }

    pub(super) fn guard_bounds(&mut self, table: ValueId, key: ValueId) -> Built {
        if self.is_in_array(table, key) {
            return Ok(());
        }
        let (index, capacity) = self.bounds(table, key);
        self.guard(Condition::Below, index, capacity, Reason::Bounds)?;
        self.guard_sweep(table, key)
    }

    pub(super) fn split_on_bounds(&mut self, table: ValueId, key: ValueId) -> [Option<Edge>; 2] {
        self.recall(Fact::Array(table));
        if self.is_in_array(table, key) {
            return [Some(self.suspend()), None];
        }
        let (index, capacity) = self.bounds(table, key);
        self.split(Condition::Below, index, capacity)
    }

    pub(super) fn element(&mut self, table: ValueId, key: ValueId) -> Cell {
        Cell::Element(self.recall(Fact::Array(table)), key)
    }

    /// Makes a float key an integer, if that is what the site's keys have been.
    fn normalize(&mut self, key: Lua) -> Built<Lua> {
        let is_numeric = !key.is(Tag::Integer)
            && self.expected_tags(key, self.site().second).is_within(TagSet::NUMBERS)
            && self.may_be_number(key);
        if is_numeric && self.failures() == 0 {
            Ok(Lua::new(Tag::Integer, self.convert_to_integer(key)?))
        } else {
            Ok(key)
        }
    }

    /// The index of a constant key in the array part of a removed table, if it is there.
    fn removed_index(&self, object: Lua, key: Lua) -> Option<usize> {
        let index = (self.known_value(key)?.as_integer()? as usize).checked_sub(1)?;
        (index < self.removed_table(object)?.elements().len()).then_some(index)
    }

    /// The slot of a key outside the array part, if the search can be inline.
    fn search(&mut self, table: ValueId, key: Lua) -> Built<Option<Cell>> {
        let found = match key.known_tag() {
            Some(Tag::String) if self.failures() < 2 => {
                if !self.known_value(key).is_some_and(|key| key.string().is_short()) {
                    self.guard_field(
                        key.payload,
                        layout::FLAGS,
                        Width::Byte,
                        Condition::Disjoint,
                        ValueId(Str::LONG.into()),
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
        Ok(Some(Cell::Slot(found, 0)))
    }

    /// A table's own value. If nil is not among the expected tags, the site has always found one.
    pub(super) fn own_value(&mut self, object: Lua, key: Lua, expected: TagSet, may_be_hashed: bool) -> Built<Lua> {
        if let Some((index, table)) = self.removed_index(object, key).zip(self.removed_table(object)) {
            return Ok(table.elements()[index]);
        }
        let (table, key) = (self.escape(object).payload, self.escape(key));
        let hashed = |builder: &mut Self| match builder.search(table, key)? {
            Some(cell) => builder.load_expecting(cell, expected),
            None => {
                let arguments = builder.arguments(&[table], &[key]);
                builder.ask_for_value(Helper::RawGet, &arguments)
            }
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
            if may_be_hashed { hashed(builder) } else { builder.guard_not_dictionary(table).map(|()| Lua::NIL) }
        })
    }

    pub(super) fn guard_not_dictionary(&mut self, table: ValueId) -> Built {
        let index_bits = self.count(!ShapeId::WATCHED as usize);
        self.guard_field(table, layout::SHAPE, Width::Half, Condition::Overlapping, index_bits, Reason::Shape);
        Ok(())
    }

    pub(super) fn get_keyed(&mut self, object: Lua, key: Lua) -> Built<Lua> {
        let site = self.site();
        if site.second.is_empty() {
            self.leave_if_unreached()?;
        }
        if self.is_hopeless() {
            return self.operation(Event::Index, &[object, key]);
        }
        if let Some(value) = self.index_c_data(object, key)? {
            return Ok(value);
        }
        if !object.is(Tag::Table) {
            let split = self.split_on_tag(object, Tag::Table);
            let from_table = |builder: &mut Self| builder.get_keyed(Lua::new(Tag::Table, object.payload), key);
            return self.choose(split, from_table, |builder| builder.inherit(object, key));
        }
        let (own_key, is_wary) = (self.normalize(key)?, self.failures() > 1);
        let may_miss = site.has(Site::MISSED) || is_wary;
        let own = self.own_value(
            object,
            own_key,
            if may_miss { TagSet::ANY } else { site.first },
            site.has(Site::HASHED) || is_wary,
        )?;
        if !may_miss {
            self.guard(Condition::NotEqual, own.tag, ValueId::ZERO, Reason::Missing)?;
            return self.speculate(own, site.first);
        }
        if !site.has(Site::INHERITED) && self.failures() == 0 {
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
        let Some(cases) = site.has(Site::HANDLED).then(|| self.expected_metatables(object, site)).flatten() else {
            return self.inherit(object, key);
        };
        self.on_metatables(object, &cases, |builder, metatable| {
            match builder.constant_handler(metatable, Event::Index) {
                Some(handler) if handler.tag.is_function() => builder.call_handler(site, handler, &[object, key]),
                _ => builder.inherit(object, key),
            }
        })
    }

    pub(super) fn set_keyed(&mut self, object: Lua, key: Lua, value: Lua) -> Built {
        let site = self.site();
        if site.second.is_empty() {
            self.leave_if_unreached()?;
        }
        if self.assign_c_data(&[object, key, value])? {
            return Ok(());
        }
        if !object.is(Tag::Table) || self.is_hopeless() {
            return self.operation(Event::NewIndex, &[object, key, value]).map(drop);
        }
        if site.has(Site::HANDLED) {
            return self.set_keyed_through_handler(object, key, value);
        }
        let key = self.normalize(key)?;
        if self.set_removed_element(object, key, value) {
            return Ok(());
        }
        let (table, key, value) = (self.escape(object), self.escape(key), self.escape(value));
        if !key.is(Tag::Integer) {
            return self.store_hashed(table, key, value);
        }
        if site.has(Site::HASHED) || self.failures() > 1 {
            let split = self.split_on_bounds(table.payload, key.payload);
            return self.either(
                split,
                |builder| builder.store_checked_element(table, key.payload, value),
                |builder| builder.store_hashed(table, key, value),
            );
        }
        if site.has(Site::GREW) {
            self.make_room_for(table.payload, key.payload, value)?;
        } else {
            self.guard_bounds(table.payload, key.payload)?;
        }
        self.store_checked_element(table, key.payload, value)
    }

    /// A store at a site that has met `__newindex`.
    fn set_keyed_through_handler(&mut self, object: Lua, key: Lua, value: Lua) -> Built {
        let site = self.site();
        let generic = |builder: &mut Self| builder.operation(Event::NewIndex, &[object, key, value]);
        let Some(cases) = self.expected_metatables(object, site).filter(|_| self.failures() < 2) else {
            return generic(self).map(drop);
        };
        let own = self.own_value(object, key, TagSet::ANY, true)?;
        let absent = |builder: &mut Self| {
            let handled = builder.on_metatables(object, &cases, |builder, metatable| {
                match builder.constant_handler(metatable, Event::NewIndex) {
                    Some(handler) if handler.tag.is_function() => {
                        builder.call_handler(site, handler, &[object, key, value])
                    }
                    Some(handler) if handler.tag == Tag::Table => {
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

    fn set_by_helper(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        let table = self.escape(table).payload;
        let arguments = self.arguments(&[table], &[key, value]);
        self.ask(Helper::Set, &arguments)?;
        self.clobber(Effects::TABLES);
        Ok(())
    }

    pub(super) fn set_removed_element(&mut self, object: Lua, key: Lua, value: Lua) -> bool {
        let index = self.known_value(key).and_then(|key| (key.as_integer()? as usize).checked_sub(1));
        let Some(index) =
            index.filter(|_| self.removed_table(object).is_some() && self.is_known_to_lack(object, Event::NewIndex))
        else {
            return false;
        };
        let Some(table) = self.removed_table_mut(object) else { return false };
        let capacity = table.elements().len();
        let fits = index < capacity || index == capacity && table.make_room((capacity + 1).next_power_of_two().max(4));
        if fits {
            table.set_element(index, value);
        }
        fits
    }

    /// Grows the array part if the key is just past it.
    pub(super) fn make_room_for(&mut self, table: ValueId, key: ValueId, value: Lua) -> Built {
        let (index, capacity) = self.bounds(table, key);
        self.rarely(Condition::AboveOrEqual, index, capacity, |builder| {
            builder.ask(Helper::GrowArray, &[table, key, value.tag])?;
            builder.clobber_where(Effects::ARRAYS, |builder, fact| {
                matches!(fact, Fact::Array(other) | Fact::ArrayCapacity(other) if builder.may_be_same(other, table))
            });
            Ok(())
        })
    }

    /// Stores at a key in the array part, unless `__newindex` would be consulted.
    fn store_checked_element(&mut self, table: Lua, key: ValueId, value: Lua) -> Built {
        let (site, old) = (self.site(), self.known_element_tag(table.payload, key));
        if old.is_some_and(|old| self.is_present(old)) || self.has_no_metatable(table) {
            // Nothing to check.
        } else if !site.has(Site::INHERITED) && self.failures() == 0 {
            self.expect_metatable(table, None)?;
        } else if !site.has(Site::MISSED) && self.failures() == 0 {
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

    fn is_present(&self, tag: ValueId) -> bool {
        self.decide(Condition::NotEqual, tag, ValueId::ZERO) == Some(true)
    }

    fn known_element_tag(&self, table: ValueId, key: ValueId) -> Option<ValueId> {
        let of_value = self.state.facts.get(Fact::Element(table, key)).map(|value| value.tag);
        of_value.or_else(|| self.known_word(Fact::ElementTag(table, key)))
    }

    pub(super) fn store_element(&mut self, table: ValueId, key: ValueId, value: Lua) {
        let (cell, old) = (self.element(table, key), self.known_element_tag(table, key));
        self.store_over(cell, value, old);
        self.barrier(table, value);
        let mut effects = if old == Some(value.tag) { Effects::ELEMENT_VALUES } else { Effects::ELEMENTS };
        if !(old.is_some_and(|old| self.is_present(old)) && self.is_present(value.tag)) {
            effects = effects | Effects::BORDERS;
        }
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
        self.clobber_where(effects, |builder, fact| match fact {
            Fact::Element(other, index) => may_alias(builder, other, index),
            Fact::ElementTag(other, index) => {
                may_alias(builder, other, index) && builder.known_word(fact) != Some(value.tag)
            }
            Fact::Length(other) => builder.may_be_same(other, table),
            _ => true,
        });
        keeping_tags.into_iter().for_each(|(other, index, tag)| self.learn_word(Fact::ElementTag(other, index), tag));
        self.learn(Fact::Element(table, key), value);
    }

    /// Whether two integers can be equal: not if they differ by a constant.
    fn may_be_equal(&self, left: ValueId, right: ValueId) -> bool {
        let [left, right] = [left, right].map(|value| self.split_sum(value));
        left.0 != right.0 || left.1 == right.1
    }

    fn store_hashed(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        let by_helper = |builder: &mut Self| builder.set_by_helper(table, key, value);
        match self.search(table.payload, key)? {
            Some(cell) => self.store_if_plain(table, cell, value, by_helper)?,
            None => by_helper(self)?,
        }
        if key.is(Tag::String) {
            self.clobber(Effects::FIELDS);
        }
        Ok(())
    }

    pub(super) fn set_list(&mut self) -> Built {
        let (instruction, site) = (self.instruction(), self.site());
        let (slot, stored) = (self.function().base + instruction.a(), site.data as usize);
        let list =
            self.state.open.filter(|_| instruction.b() == 0).unwrap_or(OpenList::ending_at(slot + 1 + instruction.b()));
        let (object, count) = (self.read(slot), list.end - slot - 1);
        let values: Vec<_> = (slot + 1..list.end).map(|index| self.read(index)).collect();
        if let Some(table) = self.removed_table_mut(object).filter(|_| list.more.is_none())
            && table.make_room(stored + count)
        {
            values.into_iter().enumerate().for_each(|(index, value)| table.set_element(stored + index, value));
            table.form = Form::Table(TableForm { length_hint: stored + count, ..table.table() });
        } else {
            let table = self.expect_tag(object, Tag::Table)?;
            let (table, count) = (self.escape(table).payload, self.store_list(slot + 1, list));
            let arguments = [table, self.count(stored), self.stack_address(slot + 1), count];
            self.ask(Helper::SetList, &arguments)?;
            self.clobber(Effects::ELEMENTS | Effects::BORDERS | Effects::ARRAYS);
        }
        self.state.open = None;
        Ok(())
    }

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
