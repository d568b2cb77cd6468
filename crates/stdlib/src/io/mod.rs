//! The `io` library: opening and closing files, the default files, and the methods of a handle.

mod handle;
mod luajit;
mod read;

pub use handle::set_foreign_closer;

use crate::declare::{by_edition, compact_library, effectful, install, library, pure};
use crate::outcome::{give_exit_status, give_failure, give_outcome};
use gibbous_bytecode::dialect::Wording;
use gibbous_vm::api::stdio::{self, Stream};
use gibbous_vm::api::{Call, TableRef, Val};
use gibbous_vm::{Builtin, Result};
use handle::{Handle, Origin};

static FUNCTIONS: &[Builtin] = &[
    effectful("close", close_given_or_output),
    effectful("flush", |call| give_outcome(call, default_stream(call, OUTPUT)?.1.flush(), None)),
    effectful("input", |call| choose_default(call, INPUT, b"r")),
    effectful("open", open_file),
    effectful("output", |call| choose_default(call, OUTPUT, b"w")),
    effectful("popen", popen),
    effectful("tmpfile", |call| give_opened(call, Origin::File, None, Stream::temporary)),
    pure("type", handle_type),
];

static PUC_FUNCTIONS: &[Builtin] = &[
    effectful("lines", lines),
    effectful("read", |call| read::read::<false>(call, default_stream(call, INPUT)?.1, 1..call.top() + 1)),
    effectful("write", |call| write(call, default_stream(call, OUTPUT)?, 1)),
];

static METHODS: &[Builtin] = &[
    effectful("flush", |call| give_outcome(call, check_stream(call)?.flush(), None)),
    effectful("seek", seek),
    effectful("setvbuf", setvbuf),
];

static PUC_METHODS: &[Builtin] = &[
    effectful("close", close),
    pure("lines", |call| check_stream(call).and_then(|_| read::push_lines_iterator(call, false))),
    effectful("read", |call| read::read::<false>(call, check_stream(call)?, 2..call.top() + 1)),
    effectful("write", |call| write(call, (call.arg(1), check_stream(call)?), 2)),
];

static METAMETHODS: &[Builtin] = &[effectful("__gc", release), pure("__tostring", describe)];
static CLOSE_VARIABLE: Builtin = effectful("__close", release);

/// Where the registry keeps the default files.
const INPUT: &str = "_IO_input";
const OUTPUT: &str = "_IO_output";

pub fn open(call: &mut Call) -> Result<usize> {
    let own = by_edition(call, PUC_FUNCTIONS, luajit::FUNCTIONS);
    let io = compact_library(call, FUNCTIONS, own.len() + 3)?;
    install(call, io, own)?;
    let metatable = by_edition::<fn(&Call) -> Result<TableRef>>(call, new_metatable, luajit::new_metatable)(call)?;
    call.raw_set_field(call.registry(), handle::TYPE_NAME, metatable)?;
    let standard = [
        ("stdin", Stream::input(), Some(INPUT)),
        ("stdout", Stream::output(), Some(OUTPUT)),
        ("stderr", Stream::error(), None),
    ];
    for (name, stream, role) in standard {
        let handle = Handle::new(call)?;
        handle.attach(call, stream, Origin::Standard);
        call.raw_set_field(io, name, handle.value())?;
        if let Some(role) = role {
            call.raw_set_field(call.registry(), role, handle.value())?;
        }
    }
    call.give(io)
}

fn new_metatable(call: &Call) -> Result<TableRef<'_>> {
    let (metatable, methods) = (library(call, METAMETHODS, 3)?, library(call, METHODS, PUC_METHODS.len())?);
    install(call, methods, PUC_METHODS)?;
    call.raw_set_field(metatable, CLOSE_VARIABLE.name, &CLOSE_VARIABLE)?;
    call.raw_set_field(metatable, "__name", call.new_string(handle::TYPE_NAME)?)?;
    call.raw_set_field(metatable, "__index", methods).map(|()| metatable)
}

fn check_handle(call: &Call) -> Result<Handle<'_>> {
    Handle::of(call, call.arg(1)).ok_or_else(|| call.type_error(1, handle::TYPE_NAME))
}

fn check_stream(call: &Call) -> Result<Stream<'_>> {
    check_handle(call)?.stream().ok_or_else(|| call.error("attempt to use a closed file"))
}

fn default_stream<'a>(call: &'a Call, role: &str) -> Result<(Val<'a>, Stream<'a>)> {
    let file = call.raw_get_field(call.registry(), role);
    match Handle::of(call, file).and_then(Handle::stream) {
        Some(stream) => Ok((file, stream)),
        None if call.wording() == Wording::LuaJit => Err(call.error("standard file is closed")),
        None => Err(call.error(format!("default {} file is closed", role.trim_start_matches("_IO_")))),
    }
}

/// Pushes a handle for the file that `open` gives. The handle is made first, so that no file is left open without one.
fn push_opened(
    call: &mut Call,
    origin: Origin,
    open: impl FnMut() -> std::io::Result<Stream<'static>>,
) -> Result<std::io::Result<()>> {
    call.push(Handle::new(call)?.value())?;
    let opened = call.opening(open)?;
    Ok(opened.map(|stream| Handle::last(call).attach(call, stream, origin)))
}

fn give_opened(
    call: &mut Call,
    origin: Origin,
    name: Option<&[u8]>,
    open: impl FnMut() -> std::io::Result<Stream<'static>>,
) -> Result<usize> {
    push_opened(call, origin, open)?.map_or_else(|error| give_failure(call, &error, name), |()| Ok(1))
}

fn path_to_open<'a>(call: &Call, name: &'a [u8], mode: &[u8]) -> std::borrow::Cow<'a, [u8]> {
    if mode.starts_with(b"r") && !mode.contains(&b'+') { call.path_to_read(name) } else { name.into() }
}

/// Replaces the name at position 1 by its file.
fn open_or_raise(call: &mut Call, mode: &[u8]) -> Result<()> {
    let name = call.copy(call.check_text(1)?)?;
    let path = path_to_open(call, &name, mode);
    if let Err(error) = push_opened(call, Origin::File, || Stream::open(&path, mode))? {
        let reason = stdio::describe(&error);
        return Err(match call.wording() {
            Wording::Puc => call.error_from(&[b"cannot open file '", &name[..], b"' (", &reason, b")"]),
            Wording::LuaJit => call.argument_error_at(1, &[&name, b": ", &reason]),
        });
    }
    call.set(1, call.last());
    call.pop(1);
    Ok(())
}

fn open_file(call: &mut Call) -> Result<usize> {
    let (name, mode) = (call.copy(call.check_text(1)?)?, call.copy(call.opt_text(2)?.unwrap_or(b"r"))?);
    let valid = matches!(&mode[..], [b'r' | b'w' | b'a', b'+', rest @ ..] | [b'r' | b'w' | b'a', rest @ ..]
        if rest.iter().all(|&byte| byte == b'b'));
    call.check(valid || !call.dialect().library.checks_file_modes, 2, "invalid mode")?;
    let path = path_to_open(call, &name, &mode);
    give_opened(call, Origin::File, Some(&name), || Stream::open(&path, &mode))
}

fn popen(call: &mut Call) -> Result<usize> {
    let (command, mode) = (call.copy(call.check_text(1)?)?, call.copy(call.opt_text(2)?.unwrap_or(b"r"))?);
    call.check(matches!(&mode[..], b"r" | b"w") || !call.dialect().library.checks_file_modes, 2, "invalid mode")?;
    call.keep_descriptors_free()?;
    give_opened(call, Origin::Process, Some(&command), || Stream::spawn(&command, &mode))
}

fn close_given_or_output(call: &mut Call) -> Result<usize> {
    if call.top() == 0 {
        call.push(call.raw_get_field(call.registry(), OUTPUT))?;
    }
    close(call)
}

fn close(call: &mut Call) -> Result<usize> {
    check_stream(call)?;
    close_open_handle(call)
}

/// Closes the open handle at position 1, and gives the results of `file:close()`.
fn close_open_handle(call: &mut Call) -> Result<usize> {
    match check_handle(call)?.close() {
        handle::Closed::File(outcome) => give_outcome(call, outcome, None),
        handle::Closed::Process(status) if !call.dialect().library.tells_how_processes_end => {
            give_outcome(call, status.map(drop), None)
        }
        handle::Closed::Process(status) => give_exit_status(call, status),
        handle::Closed::Refused => {
            call.push(Val::NIL)?;
            call.push_bytes("cannot close standard file")?;
            Ok(2)
        }
        handle::Closed::Foreign(function) => handle::run_foreign_closer(call, function),
    }
}

fn release(call: &mut Call) -> Result<usize> {
    if check_handle(call)?.stream().is_some() {
        close_open_handle(call)?;
    }
    Ok(0)
}

fn describe(call: &mut Call) -> Result<usize> {
    match check_handle(call)?.stream() {
        Some(stream) => call.give_bytes(format!("file ({:p})", stream.as_raw())),
        None => call.give_bytes("file (closed)"),
    }
}

fn handle_type(call: &mut Call) -> Result<usize> {
    match Handle::of(call, call.check_any(1)?).map(Handle::stream) {
        Some(Some(_)) => call.give_bytes("file"),
        Some(None) => call.give_bytes("closed file"),
        None => call.give(Val::NIL),
    }
}

fn choose_default(call: &mut Call, role: &str, mode: &[u8]) -> Result<usize> {
    // What is neither a name nor a file is an error either way: PUC Lua calls it a bad file, and LuaJIT a bad name.
    let is_name = match call.wording() {
        Wording::Puc => call.arg(1).is_string_or_number(),
        Wording::LuaJit => !call.arg(1).is_nil() && call.arg(1).as_userdata().is_none(),
    };
    if is_name {
        open_or_raise(call, mode)?;
    } else if !call.arg(1).is_nil() {
        check_stream(call)?;
    }
    if !call.arg(1).is_nil() {
        call.raw_set_field(call.registry(), role, call.arg(1))?;
    }
    call.give(call.raw_get_field(call.registry(), role))
}

fn lines(call: &mut Call) -> Result<usize> {
    call.set_top(call.top().max(1))?;
    if call.arg(1).is_nil() {
        call.set(1, call.raw_get_field(call.registry(), INPUT));
        check_stream(call)?;
        return read::push_lines_iterator(call, false);
    }
    open_or_raise(call, b"r")?;
    read::push_lines_iterator(call, true)?;
    [Val::NIL, Val::NIL, call.arg(1)].into_iter().try_for_each(|value| call.push(value))?;
    Ok(4)
}

fn seek(call: &mut Call) -> Result<usize> {
    let stream = check_stream(call)?;
    let origins = [("set", libc::SEEK_SET), ("cur", libc::SEEK_CUR), ("end", libc::SEEK_END)];
    let origin = call.check_option(2, Some("cur"), &origins)?;
    match stream.seek(origin, if call.arg(3).is_nil() { 0 } else { call.check_wide_integer(3)? }) {
        Ok(position) => call.give(call.wide_integer(position)),
        Err(error) => give_failure(call, &error, None),
    }
}

fn setvbuf(call: &mut Call) -> Result<usize> {
    let stream = check_stream(call)?;
    let mode = call.check_option(2, None, &[("no", libc::_IONBF), ("full", libc::_IOFBF), ("line", libc::_IOLBF)])?;
    give_outcome(call, stream.set_buffering(mode, call.opt_integer(3, 1024)? as usize), None)
}

fn write<'a>(call: &'a Call, (file, stream): (Val<'a>, Stream<'a>), first: usize) -> Result<usize> {
    let (marks_floats, counts_bytes) =
        (call.dialect().library.write_marks_floats, call.dialect().library.write_counts_bytes);
    let (mut outcome, mut total) = (Ok(()), 0);
    for position in first..=call.top() {
        let numeral = call.arg(position).as_number().map(|number| call.number_text(number));
        let text = match &numeral {
            Some(numeral) if marks_floats => numeral.as_bytes(),
            Some(numeral) => numeral.unmarked(),
            None => call.check_bytes(position)?,
        };
        if counts_bytes {
            if let Err(error) = stream.write_counting(text, &mut total) {
                give_failure(call, &error, None)?;
                return call.push(total as i64).map(|()| 4);
            }
        } else if outcome.is_ok() || numeral.is_some() {
            // After a failure, Lua still writes numbers.
            outcome = outcome.and(stream.write(text));
        }
    }
    match outcome {
        Ok(()) => call.give(file),
        Err(error) => give_failure(call, &error, None),
    }
}
