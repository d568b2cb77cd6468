//! Loads by name: translating a site's cases on shapes and on metatables into guards.

use gibbous_vm::cache::{Effect, Place, Site, Subject};
use gibbous_vm::deopt::Reason;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Str;
use gibbous_vm::semantics::Event;
use gibbous_vm::slot::Slot;
use gibbous_vm::table::{ShapeId, Table};
use gibbous_vm::value::{Tag, TagSet, Value};

use super::facts::Fact;
use super::join::Join;
use super::metatables::Metatable;
use super::types::Cell;
use super::{Builder, Built, member};
use crate::ir::{Condition, Lua, Op, Region, ValueId};
use crate::layout::SLOT;
use crate::runtime::Helper;

/// Shapes that have a key in the same place.
pub(super) type Group = (Place, Vec<ShapeId>);

impl Builder<'_> {
    pub(super) fn shape(&mut self, shape: ShapeId) -> ValueId {
        self.unit.shapes.insert(shape);
        self.count(shape.0 as usize)
    }

    /// The shapes to expect of a table, grouped by where they have `key`. None if there are too many.
    pub(super) fn expected_shapes(&mut self, table: ValueId, key: Gc<Str>, is_store: bool) -> Option<Vec<Group>> {
        let known = self.known_word(Fact::Shape(table)).and_then(|shape| self.graph().constant(shape));
        let constant = self
            .graph()
            .constant(table)
            .filter(|_| self.failures() == 0)
            .map(|address| Gc::<Table>::from_address(address as usize));
        let shapes = if let Some(shape) = known {
            vec![ShapeId(shape as u32)]
        } else if let Some(constant) = constant {
            self.expected_shapes.push((constant, constant.shape));
            vec![constant.shape]
        } else {
            let site = self.site();
            let cache = site
                .cache
                .as_deref()
                .filter(|cache| !cache.many_shapes && !cache.shapes.is_empty() && self.failures() < 3)?;
            cache.shapes.iter().map(|case| case.shape).collect()
        };
        let mut groups: Vec<Group> = Vec::new();
        for shape in shapes {
            let place = self.vm.resolve_place(shape, key, is_store);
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
        let constant = self.shape(shape);
        if self.known_word(Fact::Shape(table)) != Some(constant) {
            self.guard_member(table, member::SHAPE, Condition::Equal, constant, Reason::Shape);
            self.learn_word(Fact::Shape(table), constant);
        }
    }

    /// Builds an arm for each group of shapes, and exits for any other shape.
    pub(super) fn on_shapes(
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
                let constant = self.shape(shape);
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

    /// The value of a constant table's field, if it is a good bet that it will stay. Watching a table makes its stores
    /// slower and its shape its own, so instances of classes are left alone.
    fn constant_field(&mut self, table: Gc<Table>, key: Gc<Str>) -> Option<Value> {
        let slot =
            table.find_field(&self.vm.shapes, key).filter(|slot| slot.tag != Tag::Nil && self.settings.constants)?;
        let is_namespace = table.shape.is_watched() || Value::from(table).is_identical(self.vm.globals());
        let is_module = table.metatable.is_none() && (slot.tag.is_function() || slot.tag == Tag::Table);
        let is_stable = slot.watch & Slot::REASSIGNED == 0 || slot.tag.is_function() && is_namespace;
        let value =
            if is_stable && (is_namespace || is_module) { self.vm.watch_field(table, key)? } else { return None };
        self.depend(Subject::Field(table, key));
        Some(value)
    }

    pub(super) fn get_field(&mut self, object: Lua, key: Gc<Str>) -> Built<Lua> {
        let site = self.site();
        if site.second.is_empty() {
            self.leave_if_unreached()?;
        }
        if site.has(Site::HANDLED) && !object.is(Tag::Table) {
            let name = self.constant(key.into());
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
        if let Some(value) = self.known_value(object).and_then(|object| self.constant_field(object.table(), key)) {
            return Ok(self.constant(value));
        }
        let may_miss = site.has(Site::MISSED) || self.failures() > 1;
        let own = self.own_field(object, key, if may_miss { TagSet::ANY } else { site.first })?;
        if !may_miss && !own.is(Tag::Nil) {
            self.guard(Condition::NotEqual, own.tag, ValueId::ZERO, Reason::Missing)?;
            return self.speculate(own, site.first);
        }
        let split = self.split_on_tag(own, Tag::Nil);
        let value = self.choose(split, |builder| builder.inherited_field(object, key), |_| Ok(own))?;
        if site.has(Site::HANDLED) { Ok(value) } else { self.speculate(value, site.first) }
    }

    /// A site that has seen receivers of several types.
    fn get_from_anything(&mut self, object: Lua, key: Gc<Str>) -> Built<Lua> {
        let name = self.constant(key.into());
        if self.is_hopeless() || self.site().has(Site::HANDLED) {
            return self.operation(Event::Index, &[object, name]);
        }
        let split = self.split_on_tag(object, Tag::Table);
        let from_table = |builder: &mut Self| builder.get_field(Lua::new(Tag::Table, object.payload), key);
        self.choose(split, from_table, |builder| builder.inherit(object, name))
    }

    /// A table's own value for `key`. If nil is not among the expected tags, the site has always found one.
    pub(super) fn own_field(&mut self, object: Lua, key: Gc<Str>, expected: TagSet) -> Built<Lua> {
        if let Some(table) = self.removed_table(object) {
            return Ok(self.vm.shapes[table.table().shape]
                .find(key)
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
    pub(super) fn cell(&mut self, table: ValueId, key: Gc<Str>, place: Option<Place>) -> Option<Cell> {
        let (name, region) = (self.object(key), Region::Field(super::facts::field_id(key)));
        Some(match place {
            Some(Place::Slot(index)) => Cell::Slot(self.recall(Fact::Slots(table)), i32::from(index) * SLOT, region),
            Some(Place::Absent | Place::Add(..)) => return None,
            Some(Place::Dictionary) => {
                let known = self.known_word(Fact::Entry(table, key));
                let slot =
                    known.unwrap_or_else(|| self.emit(Op::FindEntry, &[table, name, ValueId::of_tag(Tag::String)]));
                self.learn_word(Fact::Entry(table, key), slot);
                Cell::Slot(slot, 0, region)
            }
            None => Cell::Slot(self.emit(Op::FindField, &[table, name]), 0, region),
        })
    }

    /// What an object with no value of its own for `key` inherits, where nothing is assumed of its metatable.
    pub(super) fn inherit(&mut self, object: Lua, key: Lua) -> Built<Lua> {
        if self.site().has(Site::HANDLED) {
            return self.operation(Event::Index, &[object, key]);
        }
        let arguments = self.arguments(&[], &[object, key]);
        self.ask_for_value(Helper::Inherit, &arguments)
    }

    fn inherited_field(&mut self, object: Lua, key: Gc<Str>) -> Built<Lua> {
        let site = self.site();
        let parent =
            self.handler_of_removed(object, Event::Index).and_then(|parent| self.known_value(parent)?.as_table());
        if let Some(parent) = parent {
            return self.inherit_from(object, key, Some(parent), true);
        }
        let cache = site.cache.as_deref().filter(|cache| cache.dispatches_on_parents() && self.failures() < 3);
        let address = self.metatable(object);
        if let Some(cache) = cache.filter(|_| self.known_metatable(address).is_none()) {
            let parents: Vec<_> = cache.parents.iter().map(|case| case.metatable).collect();
            let inherit = |builder: &mut Self| {
                let parent = builder.parent(address, cache.metatable_shape)?;
                let cases = builder.known_metatable(parent).map_or(parents, |known| vec![known]);
                builder.on_tables(parent, &cases, |builder, parent| builder.inherit_from(object, key, parent, true))
            };
            if site.first.contains(Tag::Nil) && object.is(Tag::Table) {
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
                let name = self.constant(key.into());
                self.inherit(object, name)
            }
        }
    }

    /// The table that a metatable has for `__index`. `shape` is the only one that the site has seen it have.
    fn parent(&mut self, metatable: ValueId, shape: Option<ShapeId>) -> Built<ValueId> {
        let name = self.vm.names.event(Event::Index);
        if let Some(parent) = self.state.facts.get(Fact::Field(metatable, name)) {
            return Ok(self.expect_tag(parent, Tag::Table)?.payload);
        }
        let mut place = None;
        if let Some(shape) = shape.filter(|&shape| shape != ShapeId::NONE) {
            // A few of the metatables are watched, from before the site knew that they were many.
            let operands = [self.load_member(metatable, member::SHAPE), self.count(!ShapeId::WATCHED as usize)];
            let (actual, expected) = (self.emit(Op::And, &operands), self.shape(shape));
            self.guard(Condition::Equal, actual, expected, Reason::Metatable)?;
            place = Some(self.vm.resolve_place(shape, name, false));
        }
        let Some(cell) = self.cell(metatable, name, place) else { return Err(self.leave(Reason::Metatable)) };
        self.guard_cell(cell, Condition::Equal, Tag::Table, Reason::Metatable);
        let parent = self.load_payload(cell, ValueId::of_tag(Tag::Table));
        self.learn(Fact::Field(metatable, name), parent);
        Ok(parent.payload)
    }

    /// What an object inherits, given its metatable or, with `is_parent`, the table that its `__index` names.
    fn inherit_from(&mut self, object: Lua, key: Gc<Str>, table: Metatable, is_parent: bool) -> Built<Lua> {
        let (site, name) = (self.site(), self.constant(key.into()));
        let depend = |subject| _ = self.unit.dependencies.insert(subject);
        let effect = match table.filter(|_| is_parent) {
            Some(parent) => self.vm.resolve_inherited(parent, key, depend),
            None => self.vm.resolve_load(table, key, depend),
        };
        match effect {
            Effect::Constant(value) if object.is(Tag::Table) || !value.is_nil() => Ok(self.constant(value)),
            Effect::Call { function, inherited } if site.has(Site::HANDLED) => {
                let receiver = inherited.map_or(object, |table| self.constant(table.into()));
                self.call_handler(site, function, &[receiver, name])
            }
            _ => self.inherit(object, name),
        }
    }
}
