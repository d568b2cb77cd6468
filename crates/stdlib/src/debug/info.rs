//! `debug.getinfo`.

use super::{check_int, frame_at, subject_thread};
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Frame, TableRef, Val};

/// Each with the number of fields that it gives. LuaJIT lacks the last two.
const OPTIONS: [(u8, usize); 8] =
    [(b'S', 5), (b'l', 1), (b'u', 3), (b'n', 2), (b'L', 1), (b'f', 1), (b'r', 2), (b't', 1)];

/// The order in which the options add their fields.
const FIELD_ORDER: [usize; 8] = [0, 1, 2, 3, 6, 7, 4, 5];

pub fn getinfo(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    let options = call.opt_text(first + 1)?.unwrap_or(b"flnSrtu");
    call.check(!options.starts_with(b">"), first + 1, "invalid option '>'")?;
    let (function, frame) = if call.arg(first).is_function() {
        (call.arg(first), None)
    } else {
        let Some(frame) = frame_at(call, thread, check_int(call, first)?) else { return call.give(Val::NIL) };
        (frame.function(), Some(frame))
    };
    give_description(call, (function, frame), (options, first + 1), &OPTIONS)
}

pub fn getinfo_as_luajit(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    let options = call.opt_text(first + 1)?.unwrap_or(b"flnSu");
    let subject = if call.arg(first).is_function() {
        (call.arg(first), None)
    } else {
        call.check(call.to_number(call.arg(first)).is_some(), first, "function or level expected")?;
        let Some(frame) = frame_at(call, thread, call.check_wide_integer(first)? as i32) else {
            return call.give(Val::NIL);
        };
        (frame.function(), Some(frame))
    };
    give_description(call, subject, (options, first + 1), &OPTIONS[..6])
}

/// The options come with their position, and must be among those `allowed`.
#[inline]
fn give_description<'a>(
    call: &'a Call,
    (function, frame): (Val<'a>, Option<Frame>),
    (options, position): (&[u8], usize),
    allowed: &[(u8, usize)],
) -> Result<usize> {
    let mut wanted = 0u8;
    for option in options {
        let index = allowed.iter().position(|(known, _)| known == option);
        wanted |= 1 << index.ok_or_else(|| call.argument_error(position, "invalid option"))?;
    }
    let wanted = || FIELD_ORDER.into_iter().filter(|index| wanted >> index & 1 != 0).map(|index| OPTIONS[index]);
    let info = call.new_table_for_fields(wanted().map(|(_, fields)| fields).sum())?;
    for (option, _) in wanted() {
        describe(call, info, option, function, frame.as_ref())?;
    }
    call.give(info)
}

fn describe<'a>(
    call: &'a Call,
    info: TableRef<'a>,
    option: u8,
    function: Val<'a>,
    frame: Option<&Frame>,
) -> Result<()> {
    let text = |name, bytes: &[u8]| call.raw_set_field(info, name, call.new_string(bytes)?);
    let number = |name, number: i64| call.raw_set_field(info, name, number);
    let prototype = function.prototype();
    match option {
        b'S' => {
            let source = function.source();
            text("source", source)?;
            text("short_src", &function.short_source())?;
            number("linedefined", prototype.map_or(-1, |prototype| prototype.line_defined.into()))?;
            number("lastlinedefined", prototype.map_or(-1, |prototype| prototype.last_line_defined.into()))?;
            match prototype {
                None => text("what", b"C"),
                Some(_) if function.is_main_chunk() => text("what", b"main"),
                Some(_) => text("what", b"Lua"),
            }
        }
        b'l' => number("currentline", frame.and_then(Frame::shown_line).map_or(-1, i64::from)),
        b'u' => {
            number("nups", function.upvalue_count() as i64)?;
            number("nparams", prototype.map_or(0, |prototype| prototype.parameter_count.into()))?;
            call.raw_set_field(info, "isvararg", prototype.is_none_or(|prototype| prototype.is_vararg))
        }
        b'n' => match frame.and_then(Frame::name) {
            Some(name) => text("name", name.name).and_then(|()| text("namewhat", name.kind.as_bytes())),
            None => text("namewhat", b""),
        },
        b'r' => {
            let (first, count) = frame.map_or((0, 0), Frame::transfer);
            number("ftransfer", first as i64)?;
            number("ntransfer", count as i64)
        }
        b't' => {
            if call.dialect().runtime.most_call_handlers.is_some() {
                number("extraargs", frame.map_or(0, Frame::added_arguments).into())?;
            }
            call.raw_set_field(info, "istailcall", frame.is_some_and(Frame::is_tail_call))
        }
        b'L' => {
            let Some(prototype) = prototype else { return Ok(()) };
            let lines = call.new_table(0, 0)?;
            prototype.active_lines().into_iter().try_for_each(|line| call.raw_set_integer(lines, line.into(), true))?;
            call.raw_set_field(info, "activelines", lines)
        }
        _ => call.raw_set_field(info, "func", frame.map_or(Ok(function), Frame::exact_function)?),
    }
}
