//! Linking and running the caches of accesses by name.

use super::run::{Adding, Inheriting, Locating};
use super::{Cache, FieldPlace, Inheritance, MetatableCase, ShapeCase, Site, SitePtr};
use crate::error::Result;
use crate::heap::{Charge, Gc};
use crate::semantics::Event;
use crate::slot::Slot;
use crate::state::Vm;
use crate::table::{ShapeId, Table};
use crate::value::{Tag, Value};

impl Cache {
    #[inline(always)]
    fn place_for(&self, shape: ShapeId) -> Option<FieldPlace> {
        self.shapes.iter().find(|case| case.shape == shape).map(|case| case.place)
    }

    /// The constant that the first case gives, if it holds for `metatable`.
    #[inline(always)]
    pub(crate) fn first_constant(&self, metatable: Option<Gc<Table>>, epoch: u32) -> Option<Value> {
        match *self.metatables.first()? {
            MetatableCase { metatable: own, inheritance: Inheritance::Constant(value), epoch: linked }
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
    fn place(&mut self, site: SitePtr, table: Gc<Table>, is_store: bool) -> FieldPlace {
        match site.cache.as_deref() {
            Some(cache) if cache.many_shapes => self.resolve_place(table.shape, site.as_field().name(), is_store),
            cache => cache
                .and_then(|cache| cache.place_for(table.shape))
                .unwrap_or_else(|| self.link_shape(site, table, is_store)),
        }
    }

    #[cold]
    fn link_shape(&mut self, mut site: SitePtr, table: Gc<Table>, is_store: bool) -> FieldPlace {
        let (shape, place) = (table.shape, self.resolve_place(table.shape, site.as_field().name(), is_store));
        let Some(cache) = self.cache_of(&mut site) else { return place };
        if !self.add_case(&mut cache.shapes, &mut cache.charge, ShapeCase { shape, place }) {
            cache.many_shapes = true;
            return place;
        }
        match place {
            FieldPlace::Dictionary => site.flags |= Site::HASHED,
            FieldPlace::Absent => site.as_field().expect(shape, None),
            FieldPlace::Slot(slot) => site.as_field().expect(shape, Some(slot)),
            FieldPlace::Add(_) => {}
        }
        place
    }

    #[inline(always)]
    fn inheritance(&mut self, site: SitePtr, metatable: Option<Gc<Table>>, is_store: bool) -> Inheritance {
        let cases = site.cache.as_deref().map_or(&[][..], |cache| &cache.metatables);
        match cases.iter().find(|case| case.metatable == metatable) {
            Some(case) if case.epoch == self.watchpoints.epoch => case.inheritance,
            _ => self.link_metatable(site, metatable, is_store),
        }
    }

    #[inline(never)]
    fn link_metatable(&mut self, site: SitePtr, metatable: Option<Gc<Table>>, is_store: bool) -> Inheritance {
        let Some(mut case) = self.record_metatable(site, metatable) else {
            return match is_store {
                true if self.metamethod_of(metatable, Event::NewIndex).is_nil() => Inheritance::Store,
                true => Inheritance::Walk,
                false => self.inheritance_by_parent(site, metatable),
            };
        };
        case.inheritance = if is_store {
            self.resolve_store(metatable, drop)
        } else {
            self.resolve_load(metatable, site.as_field().name(), drop)
        };
        case.epoch = self.watchpoints.epoch;
        case.inheritance
    }

    fn inheritance_by_parent(&mut self, mut site: SitePtr, metatable: Option<Gc<Table>>) -> Inheritance {
        let (key, Some(metatable)) = (site.as_field().name(), metatable) else { return Inheritance::Missing };
        let Some(cache) = site.cache.as_deref_mut().filter(|cache| !cache.many_parents) else {
            return Inheritance::Walk;
        };
        let (parent, shape) =
            (self.metamethod_of(Some(metatable), Event::Index).as_table(), metatable.shape.unwatched());
        if cache.metatable_shape.replace(shape).is_some_and(|earlier| earlier != shape) {
            cache.metatable_shape = Some(ShapeId::NONE);
        }
        let Some((parent, mut case)) = parent.and_then(|parent| {
            Some((parent, self.find_or_add_case(&mut cache.parents, &mut cache.charge, Some(parent))?))
        }) else {
            cache.many_parents = true;
            return Inheritance::Walk;
        };
        if case.epoch != self.watchpoints.epoch {
            (case.inheritance, case.epoch) = (self.resolve_inherited(parent, key, drop), self.watchpoints.epoch);
        }
        case.inheritance
    }

    fn find_or_add_case(
        &mut self,
        cases: &mut Vec<MetatableCase>,
        charge: &mut Option<Charge>,
        metatable: Option<Gc<Table>>,
    ) -> Option<Gc<MetatableCase>> {
        let index = cases.iter().position(|case| case.metatable == metatable).unwrap_or(cases.len());
        let case =
            MetatableCase { metatable, inheritance: Inheritance::Walk, epoch: self.watchpoints.epoch.wrapping_sub(1) };
        if index == cases.len() && self.add_case(cases, charge, case) {
            metatable.into_iter().for_each(|metatable| self.heap.mark(metatable.object()));
        }
        // SAFETY: callers use it before they add another case.
        cases.get_mut(index).map(|case| unsafe { Gc::to(&raw mut *case) })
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

    /// Loads the site's key from `object`, unless that takes a call or is an error.
    #[inline(never)]
    pub(crate) fn cached_load(&mut self, mut site: SitePtr, object: Value) -> Option<Value> {
        if site.take_untried()
            && let Some(table) = object.as_table()
        {
            let own = self.raw_get_field(table, site.as_field().name());
            let value = if own.is_nil() {
                self.inherit_without_calls(object, site.as_field().name().into())
            } else {
                Some(own)
            };
            if value.is_some() {
                return value;
            }
        }
        site.record_subject(object.tag);
        if let Some(table) = object.as_table() {
            let place = self.place(site, table, false);
            if let Some(slot) =
                place.locate(&mut Locating(table, site.as_field().name())).filter(|slot| slot.tag != Tag::Nil)
            {
                return Some(slot.get());
            }
        }
        site.flags |= Site::MISSED;
        let inheritance = self.inheritance(site, self.metatable_of(object), false);
        inheritance.load(Inheriting { vm: self, object, key: site.as_field().name() })
    }

    /// Stores under the site's key. Returns false, having done nothing, if a metatable must be followed.
    #[inline(never)]
    pub(crate) fn cached_store(&mut self, mut site: SitePtr, object: Value, value: Value) -> Result<bool> {
        let is_plain = |table: &Gc<Table>| table.metatable.is_none();
        if site.take_untried()
            && let Some(table) = object.as_table().filter(is_plain)
        {
            return self.raw_set_field(table, site.as_field().name(), value).map(|()| true);
        }
        site.record_subject(object.tag);
        let Some(table) = object.as_table().filter(|table| !table.header.has(Table::READ_ONLY)) else {
            self.record_metatable(site, self.metatable_of(object));
            return Ok(false);
        };
        let (key, place) = (site.as_field().name(), self.place(site, table, true));
        let own = place.locate(&mut Locating(table, key));
        if let Some(mut slot) = own.filter(|slot| slot.tag != Tag::Nil) {
            if !slot.get().is_identical(value) {
                slot.watch |= Slot::REASSIGNED;
            }
            self.assign_slot(table, slot, key.into(), value);
            return Ok(true);
        }
        site.flags |= Site::MISSED;
        let shape = table.shape;
        if !matches!(self.inheritance(site, table.metatable, true), Inheritance::Store) {
            return Ok(false);
        }
        let is_list = own.is_none() && table.has_been_a_list();
        if is_list {
            site.flags |= Site::LISTED;
        }
        match (own, place) {
            (Some(slot), _) => self.assign_slot(table, slot, key.into(), value),
            // A table that is its own metatable may have just become watched.
            (None, FieldPlace::Add(addition))
                if table.shape == shape && (!is_list || value.is_nil() || self.tables().admit_field(table)) =>
            {
                addition.perform(&mut Adding { vm: self, site, table, value })?;
            }
            (None, _) => self.raw_set_field(table, key, value)?,
        }
        Ok(true)
    }
}
