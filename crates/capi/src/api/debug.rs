//! Describing frames and functions, and reaching local variables.

use super::names;
use super::record::{KIND, NAME, NAME_KIND, Record, SOURCE};
use crate::boundary::{State, Text};
use gibbous_vm::api::{Call, Frame, Val};
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Vm};
use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getstack(state: State, level: c_int, record: Record) -> c_int {
    usize::try_from(level).is_ok_and(|level| record.aim(state, level)).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getinfo(state: State, options: Text, record: Record) -> c_int {
    let (options, function, frame) = match options.bytes() {
        [b'>', ..] if !state.get(-1).tag.is_function() => return 0,
        [b'>', options @ ..] => (options, Val::new(state.thread().pop()), None),
        options => {
            let Some(frame) = record.frame(state) else { return 0 };
            (options, frame.function(), Some(frame))
        }
    };
    let invalid = options.iter().filter(|&&option| !describe(state, option, function, frame.as_ref(), record)).count();
    if invalid > 0 && state.abi().is_first_generation {
        return 0;
    }
    if options.contains(&b'f') {
        let exact = frame.as_ref().map_or(Ok(function), Frame::exact_function);
        state.push(exact.unwrap_or_else(|throw| state.raise(throw)).raw());
    }
    if options.contains(&b'L') {
        state.push(state.run(|vm| active_lines(vm, function)));
    }
    (invalid == 0).into()
}

/// Returns whether the option exists.
fn describe(state: State, option: u8, function: Val, frame: Option<&Frame>, record: Record) -> bool {
    let (layout, prototype) = (&state.abi().record, function.prototype());
    match option {
        b'S' => describe_source(state, function, record),
        b'l' => record.set(layout.current_line, frame.and_then(Frame::shown_line).map_or(-1, i64::from)),
        b'u' => {
            record.set(layout.upvalue_count, function.upvalue_count() as i64);
            record.set(layout.parameter_count, prototype.map_or(0, |own| own.parameter_count));
            record.set(layout.is_vararg, prototype.is_none_or(|own| own.is_vararg));
        }
        b'n' => {
            let called = frame.and_then(Frame::name);
            record.set_text(NAME, called.as_ref().map_or(Text::NULL, |called| names::name(state, called.name)));
            record.set_text(NAME_KIND, called.map_or(c"".into(), |called| names::name(state, called.kind.as_bytes())));
        }
        b't' if layout.is_tail_call.exists() => {
            record.set(layout.is_tail_call, frame.is_some_and(Frame::is_tail_call));
            record.set(layout.added_arguments, frame.map_or(0, Frame::added_arguments));
        }
        b'r' if layout.first_transferred.exists() => {
            let (first, count) = frame.map_or((0, 0), Frame::transfer);
            record.set(layout.first_transferred, first);
            record.set(layout.transferred_count, count);
        }
        b'f' | b'L' => {}
        _ => return false,
    }
    true
}

fn describe_source(state: State, function: Val, record: Record) {
    let (layout, prototype) = (&state.abi().record, function.prototype());
    let [first, last] = prototype.map_or([-1; 2], |own| [own.line_defined, own.last_line_defined].map(i64::from));
    record.set(layout.first_line, first);
    record.set(layout.last_line, last);
    let kind = match prototype {
        None => c"C",
        Some(_) if function.is_main_chunk() => c"main",
        Some(_) => c"Lua",
    };
    record.set_text(KIND, kind);
    let source = match prototype.map(|own| &own.source) {
        None => c"=[C]".into(),
        Some(None) => c"=?".into(),
        Some(Some(source)) => names::source(state, source),
    };
    record.set_text(SOURCE, source);
    record.set(layout.source_length, function.source().len() as i64);
    record.set_short_source(layout, &function.short_source());
}

fn active_lines(vm: &mut Vm, function: Val) -> Result<Value> {
    let Some(prototype) = function.prototype() else { return Ok(Value::NIL) };
    let call = Call::new(vm);
    let lines = call.new_table(0, 0)?;
    prototype.active_lines().into_iter().try_for_each(|line| call.raw_set_integer(lines, line.into(), true))?;
    Ok(Val::from(lines).raw())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getlocal(state: State, record: Option<Record>, index: c_int) -> Text {
    let Some(record) = record else {
        let name = Val::new(state.get(-1)).prototype().and_then(|own| own.local_name(index.max(0) as usize, 0));
        return name.map_or(Text::NULL, |name| names::name(state, name));
    };
    let local = record.frame(state).map_or(Ok(None), |frame| frame.local(index));
    let Some((name, value)) = local.unwrap_or_else(|throw| state.raise(throw)) else { return Text::NULL };
    state.push(value.raw());
    names::name(state, name)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setlocal(state: State, record: Record, index: c_int) -> Text {
    let name = record.frame(state).map_or(Ok(None), |frame| frame.set_local(index, Val::new(state.get(-1))));
    let name = name.unwrap_or_else(|throw| state.raise(throw));
    state.pop((name.is_some() || state.abi().is_first_generation).into());
    let Some(name) = name else { return Text::NULL };
    if state.is_in_hook() {
        state.run(Vm::reconcile_hooked_frame);
    }
    names::name(state, name)
}
