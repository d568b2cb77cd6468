//! Loads and stores: registers, upvalues and tables.
//!
//! The methods of [`Cursor`] are inlined into the dispatch loop. They take the cases that cannot fail: a field of the shape
//! that the site expects, or an element of the array part. The free functions take the rest, as far as `__index`,
//! `__newindex` and errors.
//!
//! Each path also sets the site's flags to what it has met, since the optimizer builds only the cases that they name. In
//! `t[#t + 1] = v` the key is absent and the array part grows, so the site gets `MISSED` and `GREW`.

use gibbous_bytecode::operation::{Operation, Pc};

use super::{Cursor, Flow};
use crate::cache::{Site, SiteKind};
use crate::call::Step;
use crate::error::Result;
use crate::heap::Gc;
use crate::semantics::{Event, Outcome};
use crate::slot::SLOT_SIZE;
use crate::state::Vm;
use crate::table::{Table, normalize_key};
use crate::value::{Tag, Value};

impl Cursor {
    #[inline(always)]
    pub(super) fn load_nil(&mut self) -> Flow {
        self.a().set_nil();
        for index in 1..self.site.as_list().fixed_count() {
            // Keeps a loop that seldom runs from being unrolled.
            std::hint::black_box(self.a() + index).set_nil();
        }
        self.advance(1)
    }

    #[inline(always)]
    pub(super) fn set_upvalue(&mut self, vm: &mut Vm) -> Flow {
        vm.set_upvalue(self.closure().upvalue(self.site.b as usize), self.a().get());
        self.advance(1)
    }

    /// Operand C, which may name a constant.
    #[inline(always)]
    fn c_or_constant(self) -> Value {
        if !self.site.has_constant_value() {
            return self.c();
        }
        // SAFETY: verified bytecode names only constants that exist.
        unsafe { *self.closure().prototype.constants.get_unchecked(self.site.c as usize / SLOT_SIZE) }
    }

    #[inline(always)]
    pub(super) fn get_field(&mut self, vm: &mut Vm, object: Value) -> Flow {
        if let Some(table) = object.as_table() {
            if self.site.as_field().expects(table.shape) {
                let value = self.site.as_field().slot_to_load(table).get();
                if !value.is_nil() {
                    return self.load(value);
                }
            } else if table.shape.is_dictionary()
                && self.site.has(Site::HASHED)
                && let Some(slot) = table.find_short(self.site.as_field().name()).filter(|slot| slot.tag != Tag::Nil)
            {
                return self.load(slot.get());
            }
        }
        self.load_or_index(vm.cached_load(self.site, object))
    }

    #[inline(always)]
    fn load_or_index(&mut self, value: Option<Value>) -> Flow {
        match value {
            Some(value) => self.load(value),
            None => Flow::Slow(index),
        }
    }

    #[inline(always)]
    pub(super) fn get_method(&mut self, vm: &mut Vm) -> Flow {
        let object = self.b();
        let inherited = object
            .as_table()
            .filter(|table| self.site.as_field().expects(table.shape))
            .and_then(|table| self.site.cache.as_deref()?.first_constant(table.metatable, vm.watchpoints.epoch));
        let Some(method) = inherited
            .or_else(|| if self.site.as_field().has_name() { vm.cached_load(self.site, object) } else { None })
        else {
            return Flow::Slow(index);
        };
        (self.a() + 1).set(object);
        self.load(method)
    }

    #[inline(always)]
    pub(super) fn get_keyed(&mut self, vm: &mut Vm, key: Value) -> Flow {
        let object = self.b();
        if let (Some(table), Some(key)) = (object.as_table(), key.as_integer())
            && let Some(index) = table.array_index(key)
            && table.element_tag(index) != Tag::Nil
        {
            self.site.record_subject(Tag::Integer);
            return self.load(table.element(index));
        }
        self.load_or_index(load_keyed(vm, *self, object, key))
    }

    #[inline(always)]
    pub(super) fn set_field(&mut self, vm: &mut Vm, object: Value) -> Flow {
        if let Some(table) = object.as_table().filter(|table| self.site.as_field().expects(table.shape)) {
            let slot = self.site.as_field().slot_to_store(table);
            if slot.tag != Tag::Nil {
                let value = self.c_or_constant();
                slot.set(value);
                vm.heap.barrier(table, value);
                return self.advance(1);
            }
        }
        Flow::Slow(store_field)
    }

    #[inline(always)]
    pub(super) fn set_keyed(&mut self, vm: &mut Vm, key: Value) -> Flow {
        if let (Some(mut table), Some(key)) = (self.a().get().as_table(), key.as_integer()) {
            let (value, index) = (self.c_or_constant(), table.array_index(key));
            let is_plain = table.metatable.is_none();
            if (is_plain || index.is_some_and(|index| table.element_tag(index) != Tag::Nil))
                && table.try_set_element(key, value)
            {
                self.site.record_subject(Tag::Integer);
                if !is_plain {
                    self.site.flags |= Site::INHERITED;
                } else if index.is_none() {
                    self.site.flags |= Site::MISSED | Site::GREW;
                }
                vm.heap.barrier(table, value);
                return self.advance(1);
            }
        }
        Flow::Slow(store_keyed)
    }

    /// The table and the key of a load or a store.
    fn object_and_key(self) -> (Value, Value) {
        let (name, integer) = (|| self.site.as_field().name().into(), self.site.integer());
        match self.kind() {
            SiteKind::GetUpvalueField => (self.upvalue(self.site.b), name()),
            SiteKind::GetMethod if !self.site.as_field().has_name() => (self.b(), self.c_or_constant()),
            SiteKind::GetField | SiteKind::GetMethod => (self.b(), name()),
            SiteKind::GetKeyed => (self.b(), self.c()),
            SiteKind::GetElement => (self.b(), integer),
            SiteKind::SetUpvalueField => (self.upvalue(self.site.a), name()),
            SiteKind::SetField => (self.a().get(), name()),
            SiteKind::SetKeyed => (self.a().get(), self.b()),
            _ => (self.a().get(), integer),
        }
    }
}

#[inline(always)]
fn is_in_zero_slot(table: Gc<Table>, key: Value) -> bool {
    key.as_integer().is_some_and(|key| table.has_slot_for(key))
}

/// Notes where a computed key was looked for, and normalizes it.
#[inline(always)]
fn record_key(mut at: Cursor, object: Value, key: Value) -> Value {
    at.site.record_subject(key.tag);
    let key = normalize_key(key);
    if key.tag == Tag::Float {
        at.site.record_fraction();
    }
    match object.as_table() {
        Some(table) if is_in_zero_slot(table, key) => at.site.record_zero_slot(),
        Some(table) if key.as_integer().map_or(table.shape.is_dictionary(), |key| table.may_have_beyond(key)) => {
            at.site.flags |= Site::HASHED;
        }
        Some(_) => {}
        None => at.site.flags |= Site::NOT_TABLE,
    }
    key
}

#[inline(never)]
fn load_keyed(vm: &mut Vm, mut at: Cursor, object: Value, key: Value) -> Option<Value> {
    let key = record_key(at, object, key);
    // A long string takes long to find, and the slow path polls.
    let table = object.as_table().filter(|_| !vm.is_stopping())?;
    let value = vm.raw_get(table, key);
    if !value.is_nil() {
        return Some(value);
    }
    at.site.flags |= Site::MISSED;
    if table.metatable.is_none() {
        return Some(value);
    }
    at.site.flags |= Site::INHERITED;
    vm.inherit_without_calls(object, key)
}

fn index(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (object, key) = at.object_and_key();
    if at.kind() == SiteKind::GetMethod {
        at.site.record_subject(object.tag);
        (at.a() + 1).set(object);
    }
    vm.record_metatable(at.site, vm.metatable_of(object));
    let outcome = vm.index(object, key)?;
    vm.conclude(at.site, outcome)
}

fn store_field(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let object = if at.kind() == SiteKind::SetField { at.a().get() } else { at.upvalue(at.site.a) };
    let value = at.c_or_constant();
    if vm.retrying(|vm| vm.cached_store(at.site, object, value))? {
        vm.go_on_at(at.site.next())
    } else {
        assign(vm, at)
    }
}

fn store_keyed(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (object, key) = at.object_and_key();
    let (key, value) = (record_key(at, object, key), at.c_or_constant());
    let Some(table) = object.as_table().filter(|table| !table.header.has(Table::READ_ONLY)) else {
        return assign(vm, at);
    };
    if value.is_nil() {
        at.site.flags |= Site::CLEARED | if is_in_zero_slot(table, key) { Site::HASHED } else { 0 };
    }
    let index = key.as_integer().and_then(|key| table.element_index(key));
    let slot = if index.is_none() { table.find(&vm.shapes, key) } else { None };
    if index.map(|index| table.element_tag(index)).or(slot.map(|slot| slot.tag)).is_none_or(|tag| tag == Tag::Nil) {
        at.site.flags |= Site::MISSED;
        if let Some(metatable) = table.metatable {
            at.site.flags |= Site::INHERITED;
            if !vm.metamethod_of(Some(metatable), Event::NewIndex).is_nil() {
                return assign(vm, at);
            }
        }
    }
    match slot {
        Some(slot) => vm.assign_slot(table, slot, key, value),
        None if index.is_none() => {
            if let Some(key) = key.as_integer().filter(|_| !value.is_nil())
                && vm.retrying(|vm| vm.tables().extend_array(table, key))?
            {
                at.site.flags |= Site::GREW;
                vm.raw_set_integer(table, key, value)?;
            } else {
                let takes_node = !value.is_nil() || key.as_integer().is_some_and(|key| table.takes_node_for_nil(key));
                vm.retrying(|vm| vm.insert(table, key, value))?;
                if is_in_zero_slot(table, key) {
                    at.site.record_zero_slot();
                } else if takes_node {
                    at.site.flags |= Site::HASHED;
                }
            }
        }
        None => vm.raw_set(table, key, value)?,
    }
    vm.go_on_at(at.site.next())
}

/// A store that follows `__newindex`, or fails.
fn assign(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (object, key) = at.object_and_key();
    let is_name = matches!(at.kind(), SiteKind::SetField | SiteKind::SetUpvalueField);
    at.site.flags |= Site::INHERITED | Site::HANDLED;
    vm.record_metatable(at.site, vm.metatable_of(object));
    let outcome: Outcome = vm.retrying(|vm| vm.assign(object, key, at.c_or_constant(), is_name))?;
    vm.conclude(at.site, outcome)
}

/// A declaration may give a value only to a global that has none.
pub(super) fn check_undefined(vm: &mut Vm, at: Cursor) -> Result<Step> {
    if at.a().tag == Tag::Nil {
        return vm.go_on_at(at.site.next());
    }
    let prototype = at.closure().prototype;
    let name = match prototype.bytecode.operation(Pc(prototype.pc_of(at.site))) {
        Operation::CheckUndefined { name: Some(index), .. } => prototype.bytecode().string_constant(index),
        _ => None,
    };
    Err(vm.runtime_error_from(&[b"global '", name.unwrap_or(b"?"), b"' already defined"]))
}
