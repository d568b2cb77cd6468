//! Reading and writing tables, metatables and user values.
//!
//! Each function first tries the case that neither calls nor allocates. Stores go through the VM's own, which fire the
//! watchpoints that optimized code relies on. A value being stored stays on the stack until the store is done.

use super::types;
use crate::boundary::{State, Text};
use gibbous_vm::api::Val;
use gibbous_vm::heap::Gc;
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::table::Table;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Vm};
use std::ffi::{c_int, c_void};

/// The table that a raw access names.
#[inline(always)]
pub fn table_at(state: State, index: c_int) -> Gc<Table> {
    state.get(index).as_table().unwrap_or_else(|| state.fail(|call| call.error("table expected")))
}

/// What a table itself has for a key, if no metamethod has a say.
#[inline(always)]
fn own(object: Value, lookup: impl FnOnce(Gc<Table>) -> Value) -> Option<Value> {
    let table = object.as_table()?;
    Some(lookup(table)).filter(|value| !value.is_nil() || table.metatable.is_none())
}

#[inline(never)]
fn push_indexed(state: State, object: Value, mut key: impl FnMut(&mut Vm) -> Result<Value>) -> c_int {
    let value = state.run_script(|vm| {
        let key = vm.retrying(&mut key)?;
        let outcome = vm.index(object, key)?;
        vm.complete(outcome)
    });
    state.push(value.unwrap_or(Value::NIL))
}

/// Assigns the last value, and pops `count`.
#[inline(never)]
fn assign(state: State, object: Value, is_name: bool, count: usize, mut key: impl FnMut(&mut Vm) -> Result<Value>) {
    state.run_script(|vm| {
        let outcome = vm.retrying(|vm| key(vm).and_then(|key| vm.assign(object, key, state.get(-1), is_name)))?;
        vm.complete(outcome)
    });
    state.pop(count);
}

#[inline(always)]
fn push_field(state: State, object: Value, name: Text) -> c_int {
    let vm = state.vm();
    if let Some(key) = name.cached(vm)
        && let Some(value) = own(object, |table| vm.raw_get_field(table, key))
    {
        return state.push(value);
    }
    push_indexed(state, object, move |vm| name.intern(vm).map(Value::from))
}

/// Pops a value into a slot that has one already, and `count` values in all.
#[inline(always)]
fn overwrite(state: State, table: Gc<Table>, slot: Option<SlotPtr>, key: Value, count: usize) -> bool {
    let Some(slot) = slot.filter(|slot| !slot.get().is_nil() && !table.header.has(Table::READ_ONLY)) else {
        return false;
    };
    state.vm().assign_slot(table, slot, key, state.get(-1));
    state.pop(count);
    true
}

#[inline(always)]
fn store_field(state: State, object: Value, name: Text) {
    if let Some(table) = object.as_table()
        && let Some(key) = name.cached(state.vm())
        && overwrite(state, table, table.find_field(&state.vm().shapes, key), key.into(), 1)
    {
        return;
    }
    assign(state, object, true, 1, move |vm| name.intern(vm).map(Value::from));
}

/// Pops a value into the array part, if that takes no more than a store, and `count` values in all.
#[inline(always)]
fn store_element(state: State, mut table: Gc<Table>, key: i64, count: usize) -> bool {
    let value = state.get(-1);
    if !table.try_set_element(key, value) {
        return false;
    }
    state.pop(count);
    state.vm().heap.barrier(table, value);
    true
}

#[inline(always)]
fn plain_table(object: Value) -> Option<Gc<Table>> {
    object.as_table().filter(|table| table.metatable.is_none())
}

#[inline(never)]
pub fn store_raw(state: State, table: Gc<Table>, key: Value, count: usize) {
    state.run(|vm| vm.retrying(|vm| vm.raw_set(table, key, state.get(-1))));
    state.pop(count);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getglobal(state: State, name: Text) -> c_int {
    push_field(state, state.vm().globals(), name)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getfield(state: State, index: c_int, name: Text) -> c_int {
    push_field(state, state.get(index), name)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_gettable(state: State, index: c_int) -> c_int {
    let (object, key) = (state.get(index), state.get(-1));
    let value = own(object, |table| state.vm().raw_get(table, key)).unwrap_or_else(|| {
        push_indexed(state, object, move |_| Ok(key));
        state.thread().pop()
    });
    state.replace_last(1, value)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_geti(state: State, index: c_int, key: i64) -> c_int {
    let object = state.get(index);
    match own(object, |table| table.get_integer(key)) {
        Some(value) => state.push(value),
        None => push_indexed(state, object, move |_| Ok(Value::integer(key))),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_rawget(state: State, index: c_int) -> c_int {
    state.replace_last(1, state.vm().raw_get(table_at(state, index), state.get(-1)))
}

/// The key that the caller of `lua_rawgeti` or `lua_rawseti` has passed. If it is an `int`, the high half of its
/// register may hold anything. Nearly always it holds just the sign, and the interface does not matter.
#[inline(always)]
fn raw_key(state: State, word: i64) -> i64 {
    #[cold]
    fn is_narrow(state: State) -> bool {
        state.abi().is_first_generation
    }
    let narrow = i64::from(word as c_int);
    if narrow != word && is_narrow(state) { narrow } else { word }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_rawgeti(state: State, index: c_int, key: i64) -> c_int {
    state.push(table_at(state, index).get_integer(raw_key(state, key)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_rawgetp(state: State, index: c_int, key: *mut c_void) -> c_int {
    state.push(state.vm().raw_get(table_at(state, index), Value::light_userdata(key)))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setglobal(state: State, name: Text) {
    store_field(state, state.vm().globals(), name);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setfield(state: State, index: c_int, name: Text) {
    store_field(state, state.get(index), name);
}

/// Pops the last value into `table` under the key before it, if that needs no new slot.
#[inline(always)]
fn store_in_place(state: State, table: Gc<Table>, key: Value) -> bool {
    match (key.as_integer(), key.as_string().filter(|key| key.is_short())) {
        (Some(key), _) => store_element(state, table, key, 2),
        (_, Some(name)) => overwrite(state, table, table.find_field(&state.vm().shapes, name), key, 2),
        _ => false,
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_settable(state: State, index: c_int) {
    let (object, key) = (state.get(index), state.get(-2));
    match plain_table(object) {
        Some(table) if store_in_place(state, table, key) => {}
        Some(table) => store_raw(state, table, key, 2),
        None => assign(state, object, false, 2, move |_| Ok(key)),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_seti(state: State, index: c_int, key: i64) {
    let object = state.get(index);
    if !plain_table(object).is_some_and(|table| store_element(state, table, key, 1)) {
        assign(state, object, false, 1, move |_| Ok(Value::integer(key)));
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_rawset(state: State, index: c_int) {
    let (table, key) = (table_at(state, index), state.get(-2));
    if !store_in_place(state, table, key) {
        store_raw(state, table, key, 2);
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_rawseti(state: State, index: c_int, key: i64) {
    let table = table_at(state, index);
    if !store_element(state, table, key, 1) {
        store_raw(state, table, Value::integer(raw_key(state, key)), 1);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_rawsetp(state: State, index: c_int, key: *mut c_void) {
    store_raw(state, table_at(state, index), Value::light_userdata(key), 1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_next(state: State, index: c_int) -> c_int {
    let table = table_at(state, index);
    let Some(position) = state.vm().position_after(table, state.get(-1)) else {
        state.fail(|call| call.vm().runtime_error("invalid key to 'next'"))
    };
    let Some((key, value, _)) = state.vm().advance(table, position) else {
        state.pop(1);
        return 0;
    };
    state.replace_last(1, key);
    state.push(value);
    1
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getmetatable(state: State, index: c_int) -> c_int {
    state.vm().own_metatable(state.get(index)).map(|metatable| state.push(metatable.into())).is_some().into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setmetatable(state: State, index: c_int) -> c_int {
    state.vm().set_metatable(state.get(index), state.get(-1).as_table());
    state.pop(1);
    1
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getiuservalue(state: State, index: c_int, number: c_int) -> c_int {
    let userdata = Val::new(state.get(index)).as_userdata();
    let value = userdata.and_then(|userdata| state.call().user_value(userdata, number as usize));
    let kind = state.push(Val::from(value).raw());
    if value.is_some() { kind } else { types::NONE }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setiuservalue(state: State, index: c_int, number: c_int) -> c_int {
    let (userdata, value) = (Val::new(state.get(index)).as_userdata(), Val::new(state.thread().pop()));
    userdata.is_some_and(|userdata| state.call().set_user_value(userdata, number as usize, value)).into()
}
