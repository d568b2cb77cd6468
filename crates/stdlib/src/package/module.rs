//! `module` and `package.seeall`.

use crate::declare::effectful;
use gibbous_vm::api::{Call, LOADED_TABLE};
use gibbous_vm::{Builtin, Result};

pub static MODULE: Builtin = effectful("module", module);
pub static SEEALL: Builtin = effectful("seeall", seeall);

fn module(call: &mut Call) -> Result<usize> {
    let (name, count) = (call.copy(call.check_text(1)?)?, call.top());
    push_module(call, &name)?;
    let module = call.top();
    call.push_field(module, "_NAME")?;
    if call.last().is_nil() {
        let package = memchr::memrchr(b'.', &name).map_or(0, |dot| dot + 1);
        call.push(call.arg(module))?;
        call.store_field(module, "_M")?;
        for (field, text) in [("_NAME", &name[..]), ("_PACKAGE", &name[..package])] {
            call.push_bytes(text)?;
            call.store_field(module, field)?;
        }
    }
    let caller = call.frame(call.thread(), 1).filter(|frame| frame.function().prototype().is_some());
    let caller = caller.ok_or_else(|| call.error("'module' not called from a Lua function"))?.exact_function()?;
    call.set_environment(caller, call.check_table(module)?)?;
    for option in 2..=count {
        call.push(call.arg(option))?;
        call.push(call.arg(module))?;
        call.call(1, Some(0))?;
    }
    Ok(0)
}

/// Pushes the table that `package.loaded` has for `name`. Failing that, `a.b` is the field `b` of the global `a`, and
/// either is made if need be.
fn push_module(call: &mut Call, name: &[u8]) -> Result<()> {
    call.push(call.registry_table(LOADED_TABLE)?)?;
    let loaded = call.top();
    call.push_field(loaded, name)?;
    if call.last().as_table().is_some() {
        return Ok(());
    }
    let place = loaded + 1;
    call.set(place, call.globals());
    for part in name.split(|&byte| byte == b'.') {
        call.poll()?;
        call.push(call.raw_get(call.check_table(place)?, call.new_string(part)?.into()))?;
        if call.last().is_nil() {
            call.set(place + 1, call.new_table(0, 0)?.into());
            call.push(call.last())?;
            call.store_field(place, part)?;
        } else if call.last().as_table().is_none() {
            return Err(call.error_from(&[b"name conflict for module '", name, b"'"]));
        }
        call.remove(place);
    }
    call.push(call.last())?;
    call.store_field(loaded, name)
}

fn seeall(call: &mut Call) -> Result<usize> {
    let module = call.check_table(1)?;
    if call.is_read_only(module) {
        return Err(call.error("attempt to modify a read-only table"));
    }
    let metatable = call.metatable(module.into()).map_or_else(|| call.new_table(0, 1), Ok)?;
    call.set_metatable(module.into(), Some(metatable));
    call.push(metatable)?;
    call.push(call.globals())?;
    call.store_field(call.top() - 1, "__index").map(|()| 0)
}
