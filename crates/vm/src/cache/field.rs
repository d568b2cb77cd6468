//! Linking and running the caches of accesses by name.

use gibbous_bytecode::OpCode;

use super::{Cache, Effect, MOST_CASES, MetatableCase, Place, ShapeCase, Site, SitePtr, Subject};
use crate::error::Result;
use crate::heap::Gc;
use crate::object::Str;
use crate::semantics::Event;
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::state::Vm;
use crate::table::{ShapeId, Table};
use crate::value::{Tag, Value};

/// Longer chains of `__index` tables are walked each time.
const LONGEST_CHAIN: usize = 12;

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
    /// What loading `key` does for a receiver that has `metatable` and no such key. The answer holds until one of the
    /// subjects passed to `depend` fires.
    pub fn resolve_load(
        &mut self,
        mut metatable: Option<Gc<Table>>,
        key: Gc<Str>,
        mut depend: impl FnMut(Subject),
    ) -> Effect {
        let (mut inherited, index) = (None, self.names.event(Event::Index));
        for _ in 0..LONGEST_CHAIN {
            let Some(holder) = metatable else { return Effect::Constant(Value::NIL) };
            let Some(handler) = self.watch_field(holder, index) else { break };
            depend(Subject::Field(holder, index));
            let parent = match handler.tag {
                Tag::Nil => return Effect::Constant(Value::NIL),
                Tag::Table => handler.table(),
                tag if tag.is_function() => return Effect::Call { function: handler, inherited },
                _ => break,
            };
            let Some(value) = self.watch_field(parent, key) else { break };
            depend(Subject::Field(parent, key));
            if !value.is_nil() {
                return Effect::Constant(value);
            }
            if !self.watch(Subject::Object(parent.object())) {
                break;
            }
            depend(Subject::Object(parent.object()));
            (metatable, inherited) = (parent.metatable, Some(parent));
        }
        Effect::Walk
    }

    /// What a store of a new key does for a receiver that has `metatable`.
    pub fn resolve_store(&mut self, metatable: Option<Gc<Table>>, mut depend: impl FnMut(Subject)) -> Effect {
        let Some(metatable) = metatable else { return Effect::Store };
        let name = self.names.event(Event::NewIndex);
        let Some(handler) = self.watch_field(metatable, name) else { return Effect::Walk };
        depend(Subject::Field(metatable, name));
        match handler.tag {
            Tag::Nil => Effect::Store,
            tag if tag.is_function() => Effect::Call { function: handler, inherited: None },
            _ => Effect::Walk,
        }
    }

    /// Where tables of a shape keep `key`. For a store, an absent key gets the shape that adding it leads to.
    pub fn resolve_place(&mut self, shape: ShapeId, key: Gc<Str>, is_store: bool) -> Place {
        if shape.is_dictionary() {
            return Place::Dictionary;
        }
        if let Some(slot) = self.shapes[shape].find(key) {
            return Place::Slot(slot as u8);
        }
        let added =
            if is_store && !shape.is_watched() { self.shapes.extended(shape, key, &mut self.heap) } else { None };
        added.map_or(Place::Absent, |added| Place::Add(added, self.shapes[shape].count))
    }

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
        let cache = site.cache.get_or_insert_default();
        if cache.shapes.len() == MOST_CASES {
            cache.many_shapes = true;
            return place;
        }
        cache.shapes.reserve_exact(1);
        cache.shapes.push(ShapeCase { shape, place });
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
            let is_plain = is_store && self.metamethod_of(metatable, Event::NewIndex).is_nil();
            return if is_plain { Effect::Store } else { Effect::Walk };
        };
        case.effect =
            if is_store { self.resolve_store(metatable, drop) } else { self.resolve_load(metatable, site.key(), drop) };
        case.epoch = self.watch_epoch;
        case.effect
    }

    /// Adds a case for `metatable` to the site's cache, unless there is one or there are too many.
    pub(crate) fn record_metatable(
        &mut self,
        mut site: SitePtr,
        metatable: Option<Gc<Table>>,
    ) -> Option<Gc<MetatableCase>> {
        let cache = site.cache.get_or_insert_default();
        let index =
            cache.metatables.iter().position(|case| case.metatable == metatable).unwrap_or(cache.metatables.len());
        if index == MOST_CASES {
            cache.many_metatables = true;
            return None;
        }
        if index == cache.metatables.len() {
            cache.metatables.reserve_exact(1);
            cache.metatables.push(MetatableCase {
                metatable,
                effect: Effect::Walk,
                epoch: self.watch_epoch.wrapping_sub(1),
            });
            metatable.into_iter().for_each(|metatable| self.heap.mark(metatable.object()));
        }
        Some(Gc::from_address(&raw mut cache.metatables[index] as usize))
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
        match (own, place) {
            (Some(slot), _) => self.assign_slot(table, slot, key.into(), value),
            // A table that is its own metatable may have just become watched.
            (None, Place::Add(added, slot)) if table.shape == shape => {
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
