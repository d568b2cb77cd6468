//! The store into a table that the helpers share. It declines, having done nothing, whatever would call `__newindex`, raise
//! an error or fire a watchpoint.

use gibbous_vm::Vm;
use gibbous_vm::heap::Gc;
use gibbous_vm::semantics::Event;
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::table::{Table, normalize_key};
use gibbous_vm::value::Value;

/// How the program has written a store.
#[derive(PartialEq)]
pub(super) enum Spelling {
    Keyed,
    Named,
    Raw,
}

#[inline(always)]
pub(super) fn store(vm: &mut Vm, table: Gc<Table>, key: Value, new: Value, spelling: Spelling) -> bool {
    let key = normalize_key(key);
    let element = key.as_integer().and_then(|key| table.element_index(key));
    let slot = if element.is_none() { table.find(&vm.shapes, key) } else { None };
    let old = element.map(|index| table.element(index)).or(slot.map(SlotPtr::get)).unwrap_or(Value::NIL);
    let is_handled =
        spelling != Spelling::Raw && old.is_nil() && !vm.metamethod_of(table.metatable, Event::NewIndex).is_nil();
    let is_invalid = key.is_nil() || key.as_float().is_some_and(f64::is_nan) || table.header.has(Table::READ_ONLY);
    if is_handled || is_invalid || table.shape.is_watched() && vm.store_would_fire(table, key, old, new) {
        return false;
    }
    match slot {
        Some(slot) => vm.assign_slot(table, slot, key, new),
        None if spelling == Spelling::Named => return vm.raw_set_field(table, key.string(), new).is_ok(),
        None if element.is_some() => return vm.raw_set(table, key, new).is_ok(),
        None => return vm.insert(table, key, new).is_ok(),
    }
    true
}

#[inline(never)]
pub(super) fn store_integer(vm: &mut Vm, table: Gc<Table>, key: i64, new: Value) -> bool {
    store(vm, table, Value::integer(key), new, Spelling::Keyed)
}
