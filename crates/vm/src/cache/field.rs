//! Linking and running the caches of accesses by name.

use gibbous_bytecode::OpCode;

use super::{Cache, Effect, MetatableCase, Place, ShapeCase, Site, SitePtr};
use crate::error::Result;
use crate::heap::{Charge, Gc};
use crate::object::Str;
use crate::semantics::Event;
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::state::Vm;
use crate::table::{ShapeId, Table};
use crate::value::{Tag, Value};

impl Cache {
    #[inline(always)]
    fn place_for(&self, shape: ShapeId) -> Option<Place> {
        self.shapes.iter().find(|case| case.shape == shape).map(|case| case.place)
    }

    /// The constant that the first case gives, if it holds for `metatable`.
    #[inline(always)]
    pub(crate) fn first_constant(&self, metatable: Option<Gc<Table>>, epoch: u32) -> Option<Value> {
        match *self.metatables.first()? {
            MetatableCase { metatable: own, effect: Effect::Constant(value), epoch: linked }
                if own == metatable && linked == epoch =>
            {
                Some(value)
            }
            _ => None,
        }
    }
}

impl Vm {
    #[inline(always)]
    fn place(&mut self, site: SitePtr, table: Gc<Table>, is_store: bool) -> Place {
        match site.cache.as_deref() {
            Some(cache) if cache.many_shapes => self.resolve_place(table.shape, site.key(), is_store),
            cache => cache
                .and_then(|cache| cache.place_for(table.shape))
                .unwrap_or_else(|| self.link_shape(site, table, is_store)),
        }
    }

    #[cold]
    fn link_shape(&mut self, mut site: SitePtr, table: Gc<Table>, is_store: bool) -> Place {
        let (shape, place) = (table.shape, self.resolve_place(table.shape, site.key(), is_store));
        let Some(cache) = self.cache_of(&mut site) else { return place };
        if !self.add_case(&mut cache.shapes, &mut cache.charge, ShapeCase { shape, place }) {
            cache.many_shapes = true;
            return place;
        }
        match (place, site.op) {
            (Place::Dictionary, _) => site.flags |= Site::HASHED,
            (Place::Absent, OpCode::SelfOp) => site.word = shape.0,
            (Place::Slot(slot), OpCode::GetField | OpCode::GetTabUp) => {
                (site.word, site.c) = (shape.0, slot as u16 * SLOT_SIZE as u16)
            }
            (Place::Slot(slot), OpCode::SetField | OpCode::SetTabUp) if !shape.is_watched() => {
                (site.word, site.b) = (shape.0, slot as u16 * SLOT_SIZE as u16);
            }
            _ => {}
        }
        place
    }

    #[inline(always)]
    fn effect(&mut self, site: SitePtr, metatable: Option<Gc<Table>>, is_store: bool) -> Effect {
        let cases = site.cache.as_deref().map_or(&[][..], |cache| &cache.metatables);
        match cases.iter().find(|case| case.metatable == metatable) {
            Some(case) if case.epoch == self.watch_epoch => case.effect,
            _ => self.link_metatable(site, metatable, is_store),
        }
    }

    #[inline(never)]
    fn link_metatable(&mut self, site: SitePtr, metatable: Option<Gc<Table>>, is_store: bool) -> Effect {
        let Some(mut case) = self.record_metatable(site, metatable) else {
            return match is_store {
                true if self.metamethod_of(metatable, Event::NewIndex).is_nil() => Effect::Store,
                true => Effect::Walk,
                false => self.effect_by_parent(site, metatable),
            };
        };
        case.effect =
            if is_store { self.resolve_store(metatable, drop) } else { self.resolve_load(metatable, site.key(), drop) };
        case.epoch = self.watch_epoch;
        case.effect
    }

    fn effect_by_parent(&mut self, mut site: SitePtr, metatable: Option<Gc<Table>>) -> Effect {
        let (key, Some(metatable)) = (site.key(), metatable) else { return Effect::Constant(Value::NIL) };
        let Some(cache) = site.cache.as_deref_mut().filter(|cache| !cache.many_parents) else { return Effect::Walk };
        let (parent, shape) =
            (self.metamethod_of(Some(metatable), Event::Index).as_table(), metatable.shape.unwatched());
        if cache.metatable_shape.replace(shape).is_some_and(|earlier| earlier != shape) {
            cache.metatable_shape = Some(ShapeId::NONE);
        }
        let Some((parent, mut case)) = parent.and_then(|parent| {
            Some((parent, self.find_or_add_case(&mut cache.parents, &mut cache.charge, Some(parent))?))
        }) else {
            cache.many_parents = true;
            return Effect::Walk;
        };
        if case.epoch != self.watch_epoch {
            (case.effect, case.epoch) = (self.resolve_inherited(parent, key, drop), self.watch_epoch);
        }
        case.effect
    }

    fn find_or_add_case(
        &mut self,
        cases: &mut Vec<MetatableCase>,
        charge: &mut Option<Charge>,
        metatable: Option<Gc<Table>>,
    ) -> Option<Gc<MetatableCase>> {
        let index = cases.iter().position(|case| case.metatable == metatable).unwrap_or(cases.len());
        let case = MetatableCase { metatable, effect: Effect::Walk, epoch: self.watch_epoch.wrapping_sub(1) };
        if index == cases.len() && self.add_case(cases, charge, case) {
            metatable.into_iter().for_each(|metatable| self.heap.mark(metatable.object()));
        }
        cases.get_mut(index).map(|case| Gc::from_address(&raw mut *case as usize))
    }

    /// Adds a case for `metatable` to the site's cache, unless there is one or there are too many.
    pub(crate) fn record_metatable(
        &mut self,
        mut site: SitePtr,
        metatable: Option<Gc<Table>>,
    ) -> Option<Gc<MetatableCase>> {
        let cache = self.cache_of(&mut site)?;
        if cache.many_metatables {
            return None;
        }
        // Two metatables that do nothing but name the same class are a sign that every object has its own.
        let class_of = |metatable: Gc<Table>| {
            self.metamethod_of(Some(metatable), Event::Index)
                .as_table()
                .filter(|_| self.shapes[metatable.shape].count() == 1)
        };
        let mut others =
            cache.metatables.iter().filter_map(|case| case.metatable).filter(|&other| Some(other) != metatable);
        let has_twin =
            metatable.and_then(class_of).is_some_and(|class| others.any(|other| class_of(other) == Some(class)));
        let case =
            if has_twin { None } else { self.find_or_add_case(&mut cache.metatables, &mut cache.charge, metatable) };
        if case.is_none() {
            (cache.many_metatables, cache.metatables) = (true, Vec::new());
        }
        case
    }

    #[inline(always)]
    fn own_slot(table: Gc<Table>, place: Place, key: Gc<Str>) -> Option<SlotPtr> {
        match place {
            Place::Slot(slot) => Some(table.slots + slot as usize),
            Place::Dictionary => table.find_short(key),
            Place::Absent | Place::Add(..) => None,
        }
    }

    /// Loads the site's key from `object`, unless that takes a call or is an error.
    #[inline(never)]
    pub(crate) fn cached_load(&mut self, mut site: SitePtr, object: Value) -> Option<Value> {
        if site.take_untried()
            && let Some(table) = object.as_table()
        {
            let own = self.raw_get_field(table, site.key());
            let value = if own.is_nil() { self.inherit_without_calls(object, site.key().into()) } else { Some(own) };
            if value.is_some() {
                return value;
            }
        }
        site.second.insert(object.tag);
        if let Some(table) = object.as_table() {
            let place = self.place(site, table, false);
            if let Some(slot) = Vm::own_slot(table, place, site.key()).filter(|slot| slot.tag != Tag::Nil) {
                return Some(slot.get());
            }
        }
        site.flags |= Site::MISSED;
        match self.effect(site, self.metatable_of(object), false) {
            Effect::Constant(value) => (object.tag == Tag::Table || !value.is_nil()).then_some(value),
            Effect::Walk => self.inherit_without_calls(object, site.key().into()),
            _ => None,
        }
    }

    /// Stores under the site's key. Returns false, having done nothing, if a metatable must be followed.
    #[inline(never)]
    pub(crate) fn cached_store(&mut self, mut site: SitePtr, object: Value, value: Value) -> Result<bool> {
        let is_plain = |table: &Gc<Table>| table.metatable.is_none();
        if site.take_untried()
            && let Some(table) = object.as_table().filter(is_plain)
        {
            return self.raw_set_field(table, site.key(), value).map(|()| true);
        }
        site.second.insert(object.tag);
        let Some(mut table) = object.as_table().filter(|table| !table.header.has(Table::READ_ONLY)) else {
            self.record_metatable(site, self.metatable_of(object));
            return Ok(false);
        };
        let (key, place) = (site.key(), self.place(site, table, true));
        let own = Vm::own_slot(table, place, key);
        if let Some(mut slot) = own.filter(|slot| slot.tag != Tag::Nil) {
            if !slot.get().is_identical(value) {
                slot.watch |= Slot::REASSIGNED;
            }
            self.assign_slot(table, slot, key.into(), value);
            return Ok(true);
        }
        site.flags |= Site::MISSED;
        let shape = table.shape;
        if !matches!(self.effect(site, table.metatable, true), Effect::Store) {
            return Ok(false);
        }
        let is_list = own.is_none() && table.has_been_a_list();
        if is_list {
            site.flags |= Site::LISTED;
        }
        match (own, place) {
            (Some(slot), _) => self.assign_slot(table, slot, key.into(), value),
            // A table that is its own metatable may have just become watched.
            (None, Place::Add(added, slot))
                if table.shape == shape && (!is_list || value.is_nil() || self.admit_field(table)) =>
            {
                if u32::from(slot) >= table.slot_capacity {
                    site.flags |= Site::GREW;
                    self.grow_slots(table)?;
                }
                table.shape = added;
                (table.slots + slot as usize).initialize(value);
                self.heap.barrier(table, value);
            }
            (None, _) => self.raw_set_field(table, key, value)?,
        }
        Ok(true)
    }
}
