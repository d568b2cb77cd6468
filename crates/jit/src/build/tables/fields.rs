//! Loads by name: translating a site's cases on shapes and on metatables into guards.
//!
//! `p.x` is built in two steps. The first finds the table's own value, with one arm for each [`Group`] of shapes: `{x, y}`
//! and `{x, z}` both have `x` in their first slot, so they share a load. A site with too many shapes searches for the key.
//!
//! The second step is for an own value that is nil. If the site has never missed, it is only a guard. Otherwise it
//! dispatches on the metatable, or on the class that its `__index` names, and builds what the oracle says is inherited.

use gibbous_vm::cache::{FieldPlace, Inheritance};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::{Tag, TagSet};

use super::steps::{Inheriting, Locating};
use crate::build::core::facts::Fact;
use crate::build::core::join::Join;
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op, Region, ValueId};
use crate::oracle::{Bet, Constant, Metatable, Name, Referent};
use crate::runtime::Helper;

/// Shapes that have a key in the same place.
pub type Group = (FieldPlace, Vec<ShapeId>);

impl Builder<'_> {
    /// The shape that a table is known to have.
    pub fn known_shape(&self, table: ValueId) -> Option<ShapeId> {
        if let Referent::Shape(shape) = self.referent(self.known_word(Fact::Shape(table))?)? {
            Some(shape)
        } else {
            None
        }
    }

    /// The shapes to expect of a table, grouped by where they have `key`. None if there are too many.
    pub fn expected_shapes(&mut self, table: ValueId, key: Name, is_store: bool) -> Option<Vec<Group>> {
        let shapes = match (self.known_shape(table), self.known_table(table)) {
            (Some(shape), _) => vec![shape],
            (_, Some(constant)) if self.bets_on(Bet::ConstantStaysAlike) => vec![self.oracle.present_shape(constant)],
            _ if self.bets_on(Bet::Shapes) => self.site().shapes()?,
            _ => return None,
        };
        let mut groups: Vec<Group> = Vec::new();
        for shape in shapes {
            let place = self.oracle.place(shape, key, is_store);
            let is_alike =
                |group: &&mut Group| group.0 == place && (!is_store || group.1[0].is_watched() == shape.is_watched());
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.1.push(shape),
                None => groups.push((place, vec![shape])),
            }
        }
        Some(groups)
    }

    fn expect_shape(&mut self, table: ValueId, shape: ShapeId) {
        let constant = self.object(shape);
        if self.known_word(Fact::Shape(table)) != Some(constant) {
            self.guard_member(table, member::SHAPE, Condition::Equal, constant, Reason::Shape);
            self.learn_word(Fact::Shape(table), constant);
        }
    }

    /// Builds an arm for each group of shapes, and exits for any other shape.
    pub fn on_shapes(
        &mut self,
        table: ValueId,
        groups: &[Group],
        mut build: impl FnMut(&mut Self, &Group) -> Built<Lua>,
    ) -> Built<Lua> {
        if let [group @ (_, shapes)] = groups
            && let [shape] = shapes[..]
        {
            self.expect_shape(table, shape);
            return build(self, group);
        }
        let actual =
            self.known_word(Fact::LoadedShape(table)).unwrap_or_else(|| self.load_member(table, member::SHAPE));
        self.learn_word(Fact::LoadedShape(table), actual);
        let (mut results, mut rest) = (Join::new(), Some(self.suspend()));
        for (index, group) in groups.iter().enumerate() {
            let mut matched = Join::new();
            for &shape in &group.1 {
                let Some(edge) = rest.take() else { break };
                self.resume(edge);
                let constant = self.object(shape);
                let is_last = index + 1 == groups.len() && Some(&shape) == group.1.last();
                let [yes, no] = self.split_case(actual, constant, is_last.then_some(Reason::Shape))?;
                matched.extend(yes);
                rest = no;
            }
            let matched = self.joined(matched)?;
            self.value_arm(matched, &mut results, |builder| build(builder, group))?;
        }
        self.join_values(results)
    }

    pub fn get_field(&mut self, object: Lua, key: Name) -> Built<Lua> {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        if site.has_called_metamethod() && !object.is(Tag::Table) {
            let name = self.constant(key);
            if let Some(value) = self.index_c_data(object, name)? {
                return Ok(value);
            }
        }
        if object.known_tag().is_none() || self.is_hopeless() {
            return self.get_from_anything(object, key);
        }
        if !object.is(Tag::Table) {
            return self.inherited_field(object, key);
        }
        if self.settings.constants
            && let Some(table) = self.known_table(object.payload)
            && let Some(value) = self.oracle.constant_field(table, key)
        {
            return Ok(self.constant(value));
        }
        let may_miss = site.has_missed() || !self.bets_on(Bet::KeyIsFound);
        let own = self.own_field(object, key, if may_miss { TagSet::ANY } else { site.result_tags() })?;
        if !may_miss && !own.is(Tag::Nil) {
            let own = self.speculate(own, site.result_tags())?;
            return self.guard(Condition::NotEqual, own.tag, ValueId::ZERO, Reason::Missing).map(|()| own);
        }
        let value = if own.known_tag().is_none() && self.expect_to_inherit_nothing(object, key)? {
            own
        } else {
            let split = self.split_on_tag(own, Tag::Nil);
            self.choose(split, |builder| builder.inherited_field(object, key), |_| Ok(own))?
        };
        if site.has_called_metamethod() { Ok(value) } else { self.speculate(value, site.result_tags()) }
    }

    /// Whether a table's own value is the result even if it is nil, as that of `node.next` usually is. This may guard the
    /// metatable, which is cheaper than a branch on the value.
    fn expect_to_inherit_nothing(&mut self, object: Lua, key: Name) -> Built<bool> {
        let site = self.site();
        if self.virtual_table(object).is_some() || site.has_called_metamethod() {
            return Ok(false);
        }
        let table = self.resolve(object).payload;
        let known = self.known_word(Fact::Metatable(table)).and_then(|address| self.known_metatable(address));
        let is_one_class = self.known_shape(table).is_some() && self.bets_on(Bet::OneMetatable);
        let metatable = match (known, site.metatables().as_deref()) {
            (Some(known), _) => known,
            (None, Some(&[only])) if is_one_class => only,
            _ => return Ok(false),
        };
        if !matches!(self.oracle.inheritance(metatable, key), Inheritance::Missing) {
            return Ok(false);
        }
        self.expect_metatable(object, metatable).map(|()| true)
    }

    /// A site that has seen receivers of several types.
    fn get_from_anything(&mut self, object: Lua, key: Name) -> Built<Lua> {
        let name = self.constant(key);
        if self.is_hopeless() || self.site().has_called_metamethod() {
            return self.general_form(Event::Index, &[object, name]);
        }
        let split = self.split_on_tag(object, Tag::Table);
        let from_table = |builder: &mut Self| builder.get_field(Lua::new(Tag::Table, object.payload), key);
        self.choose(split, from_table, |builder| builder.inherit(object, name))
    }

    /// A table's own value for `key`. If nil is not among the expected tags, the site has always found one.
    pub fn own_field(&mut self, object: Lua, key: Name, expected: TagSet) -> Built<Lua> {
        if let Some(table) = self.virtual_table(object) {
            return Ok(self
                .oracle
                .slot_of(table.table().shape, key)
                .map_or(Lua::NIL, |index| table.contents[1 + index]));
        }
        let table = self.resolve(object).payload;
        if let Some(value) = self.state.facts.get(Fact::Field(table, key)) {
            return Ok(value);
        }
        let value = match self.expected_shapes(table, key, false) {
            Some(groups) => {
                self.on_shapes(table, &groups, |builder, group| match builder.cell(table, key, Some(group.0)) {
                    Some(cell) => builder.load_expecting(cell, expected),
                    None => Ok(Lua::NIL),
                })?
            }
            None => self.cell(table, key, None).map_or(Ok(Lua::NIL), |cell| self.load_expecting(cell, expected))?,
        };
        self.learn(Fact::Field(table, key), value);
        Ok(value)
    }

    /// Where a table has `key`, given its place if that is known. A search that fails finds a nil slot.
    pub fn cell(&mut self, table: ValueId, key: Name, place: Option<FieldPlace>) -> Option<Cell> {
        let name = self.constant(key).payload;
        match place {
            Some(place) => place.locate(&mut Locating { builder: self, table, key }),
            None => Some(Cell::Slot(self.emit(Op::FindField, &[table, name]), 0, Region::Field(key.id))),
        }
    }

    /// What an object with no value of its own for `key` inherits, where nothing is assumed of its metatable.
    pub fn inherit(&mut self, object: Lua, key: Lua) -> Built<Lua> {
        if self.site().has_called_metamethod() {
            return self.general_form(Event::Index, &[object, key]);
        }
        if self.known_value(key).is_some_and(Constant::is_short_string) {
            let arguments = self.arguments(&[key.payload], &[object]);
            return self.ask_for_value(Helper::InheritName, &arguments);
        }
        let arguments = self.arguments(&[], &[object, key]);
        self.ask_for_value(Helper::Inherit, &arguments)
    }

    fn inherited_field(&mut self, object: Lua, key: Name) -> Built<Lua> {
        let site = self.site();
        let parent =
            self.handler_of_virtual(object, Event::Index).and_then(|parent| self.known_value(parent)?.as_table());
        if let Some(parent) = parent {
            return self.inherit_from(object, key, Some(parent), true);
        }

        let address = self.metatable(object);
        if self.known_metatable(address).is_none()
            && self.bets_on(Bet::Metatables)
            && let Some((parents, metatable_shape)) = site.parents()
        {
            let inherit = |builder: &mut Self| {
                let parent = builder.parent(address, metatable_shape)?;
                let cases = builder.known_metatable(parent).map_or(parents, |known| vec![known]);
                builder.on_tables(parent, &cases, |builder, parent| builder.inherit_from(object, key, parent, true))
            };
            if site.result_tags().contains(Tag::Nil) && object.is(Tag::Table) {
                let split = self.split(Condition::NotEqual, address, ValueId::ZERO);
                return self.choose(split, inherit, |_| Ok(Lua::NIL));
            }
            self.guard(Condition::NotEqual, address, ValueId::ZERO, Reason::Metatable)?;
            return inherit(self);
        }
        match self.expected_metatables(object, site) {
            Some(cases) => self.on_metatables(object, &cases, |builder, metatable| {
                builder.inherit_from(object, key, metatable, false)
            }),
            None => {
                let name = self.constant(key);
                self.inherit(object, name)
            }
        }
    }

    /// The table that a metatable has for `__index`. `shape` is the only one that the site has seen it have.
    fn parent(&mut self, metatable: ValueId, shape: Option<ShapeId>) -> Built<ValueId> {
        let name = self.oracle.event_name(Event::Index);
        if let Some(parent) = self.state.facts.get(Fact::Field(metatable, name)) {
            return Ok(self.expect_tag(parent, Tag::Table)?.payload);
        }
        let mut place = None;
        if let Some(shape) = shape {
            // A few of the metatables are watched, from before the site knew that they were many.
            let operands = [self.load_member(metatable, member::SHAPE), self.count(!ShapeId::WATCHED as usize)];
            let (actual, expected) = (self.emit(Op::And, &operands), self.object(shape));
            self.guard(Condition::Equal, actual, expected, Reason::Metatable)?;
            place = Some(self.oracle.place(shape, name, false));
        }
        let Some(cell) = self.cell(metatable, name, place) else { return Err(self.leave(Reason::Metatable)) };
        self.guard_cell(cell, Condition::Equal, Tag::Table, Reason::Metatable);
        let parent = self.load_payload(cell, ValueId::of_tag(Tag::Table));
        self.learn(Fact::Field(metatable, name), parent);
        Ok(parent.payload)
    }

    /// What an object inherits, given its metatable or, with `is_parent`, the table that its `__index` names.
    fn inherit_from(&mut self, object: Lua, key: Name, table: Metatable, is_parent: bool) -> Built<Lua> {
        let inheritance = match table {
            Some(parent) if is_parent => self.oracle.inheritance_from(parent, key),
            metatable => self.oracle.inheritance(metatable, key),
        };
        let key = self.constant(key);
        inheritance.load(Inheriting { builder: self, object, key })
    }
}
