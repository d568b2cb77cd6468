//! `luaL_ref`. The free references form a list in the table itself, laid out as modules that look there expect.

use crate::api::tables::{store_raw, table_at};
use crate::boundary::State;
use gibbous_vm::heap::Gc;
use gibbous_vm::table::Table;
use gibbous_vm::value::Value;
use std::ffi::c_int;

const NIL_REFERENCE: c_int = -1;

fn store(state: State, table: Gc<Table>, key: i64, value: Value) {
    state.push(value);
    store_raw(state, table, Value::integer(key), 1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_ref(state: State, index: c_int) -> c_int {
    if state.get(-1).is_nil() {
        state.pop(1);
        return NIL_REFERENCE;
    }
    let (table, list) = (table_at(state, index), state.abi().free_list_key);
    let free = table.get_integer(list).as_integer();
    match free {
        // This keeps the key from being handed out.
        None if list > 0 => store(state, table, list, Value::integer(0)),
        None | Some(0) => {}
        Some(free) => store(state, table, list, table.get_integer(free)),
    }
    let reference = free.filter(|&free| free != 0).unwrap_or_else(|| state.vm().raw_length(table) as i64 + 1);
    store_raw(state, table, Value::integer(reference), 1);
    reference as c_int
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_unref(state: State, index: c_int, reference: c_int) {
    if reference >= 0 {
        let (table, list) = (table_at(state, index), state.abi().free_list_key);
        store(state, table, reference.into(), table.get_integer(list));
        store(state, table, list, Value::integer(reference.into()));
    }
}
