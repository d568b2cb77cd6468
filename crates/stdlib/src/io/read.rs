//! Reading by format, for `read` and `lines`. `LUAJIT` stands for its rules, by which C reads numbers.

use super::handle::Handle;
use crate::declare::effectful;
use crate::outcome::give_failure;
use gibbous_bytecode::number::{DecimalPoint, Number, Numbers, doubles};
use gibbous_vm::api::stdio::{self, Stream};
use gibbous_vm::api::{Buffer, Call, Type, Val};
use gibbous_vm::{Builtin, Result, Throw};
use std::ops::Range;

static LINES_STEP: Builtin = effectful("lines", lines_step);

/// The upvalues of a `lines` iterator. Its formats follow.
const FILE: usize = 1;
const FORMAT_COUNT: usize = 2;
const CLOSES_AT_END: usize = 3;

const MAX_LINES_FORMATS: usize = 250;
const LONGEST_NUMERAL: usize = 200;

/// Reads a value for each of the `formats` on the stack, or a line if there are none, until one fails.
pub fn read<const LUAJIT: bool>(call: &Call, stream: Stream, formats: Range<usize>) -> Result<usize> {
    let top = call.top();
    stream.clear_error();
    if formats.is_empty() {
        call.push(read_line(call, stream, false)?)?;
    }
    call.check_stack(formats.len(), "too many arguments")?;
    for position in formats {
        call.push(read_format::<LUAJIT>(call, stream, position)?)?;
        if call.last().is_nil() {
            break;
        }
    }
    match stream.error_state() {
        Ok(()) => Ok(call.top() - top),
        Err(error) => give_failure(call, &error, None),
    }
}

fn read_format<'a, const LUAJIT: bool>(call: &'a Call, stream: Stream, position: usize) -> Result<Val<'a>> {
    if call.arg(position).kind() == Type::Number {
        let count = call.check_integer(position)? as usize;
        if count > isize::MAX as usize {
            return Err(Throw::Memory);
        }
        return if stream.peek().is_some() { read_bytes(call, stream, count) } else { Ok(Val::NIL) };
    }
    call.check(!LUAJIT || call.arg(position).as_string().is_some(), position, "invalid option")?;
    let format = call.check_bytes(position)?;
    match format.strip_prefix(b"*").unwrap_or(format).first() {
        Some(b'n') if LUAJIT => Ok(stream.scan_number().map(doubles::narrowest).into()),
        Some(b'n') => Ok(read_number(stream, call.dialect().numbers).into()),
        Some(b'l') => read_line(call, stream, false),
        Some(b'L') => read_line(call, stream, true),
        Some(b'a') => read_bytes(call, stream, usize::MAX),
        _ => Err(call.argument_error(position, "invalid format")),
    }
}

fn read_bytes<'a>(call: &'a Call, stream: Stream, mut wanted: usize) -> Result<Val<'a>> {
    let mut text = call.buffer();
    while wanted > 0 {
        let start = text.bytes().len();
        let size = wanted.min(start.clamp(1 << 12, 1 << 20));
        retrying(call, || text.fill(call, 0, size))?;
        let received = stream.read(&mut text.bytes_mut()[start..]);
        text.truncate(start + received);
        wanted = if received < size { 0 } else { wanted - size };
        call.poll()?;
    }
    finish(call, text)
}

/// What has been read cannot be read again, so each allocation is retried by itself. Reading keeps all of its values on
/// the stack.
fn retrying<T>(call: &Call, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
    call.vm().retrying(|_| allocate())
}

fn finish(call: &Call, buffer: Buffer) -> Result<Val<'_>> {
    retrying(call, || call.new_string(buffer.bytes())).map(Val::from)
}

fn read_line<'a>(call: &'a Call, stream: Stream, keep_newline: bool) -> Result<Val<'a>> {
    let mut line = call.buffer();
    stream.read_line(|piece| call.poll().and_then(|()| retrying(call, || line.extend(call, piece))))?;
    match line.bytes() {
        [] => return Ok(Val::NIL),
        [text @ .., b'\n'] if !keep_newline => line.truncate(text.len()),
        _ => {}
    }
    finish(call, line)
}

/// Takes the longest prefix of the input that could begin a numeral.
struct NumeralReader<'a> {
    stream: Stream<'a>,
    text: Vec<u8>,
    overlong: bool,
}

impl NumeralReader<'_> {
    fn accept(&mut self, wanted: impl Fn(&u8) -> bool) -> bool {
        let Some(byte) = self.stream.peek().filter(wanted) else { return false };
        self.overlong = self.text.len() == LONGEST_NUMERAL;
        if !self.overlong {
            self.stream.read_byte();
            self.text.push(byte);
        }
        !self.overlong
    }

    fn accept_one_of(&mut self, bytes: &[u8]) -> bool {
        self.accept(|byte| bytes.contains(byte))
    }

    /// Whether there were any.
    fn accept_digits(&mut self, is_digit: fn(&u8) -> bool) -> bool {
        std::iter::from_fn(|| self.accept(is_digit).then_some(())).count() > 0
    }
}

fn read_number(stream: Stream, numbers: Numbers) -> Option<Number> {
    while matches!(stream.peek(), Some(b' ' | b'\t'..=b'\r')) {
        stream.read_byte();
    }
    let mut reader = NumeralReader { stream, text: Vec::new(), overlong: false };
    reader.accept_one_of(b"+-");
    let zero = reader.accept_one_of(b"0");
    let hexadecimal = zero && reader.accept_one_of(b"xX");
    let is_digit = if hexadecimal { u8::is_ascii_hexdigit } else { u8::is_ascii_digit };
    let whole = reader.accept_digits(is_digit) || zero && !hexadecimal;
    let fraction =
        reader.accept_one_of(&[b'.', DecimalPoint::current().as_bytes()[0]]) && reader.accept_digits(is_digit);
    if (whole || fraction) && reader.accept_one_of(if hexadecimal { b"pP" } else { b"eE" }) {
        reader.accept_one_of(b"+-");
        reader.accept_digits(u8::is_ascii_digit);
    }
    if reader.overlong { None } else { numbers.parse(&reader.text) }
}

/// Pushes an iterator over the file at position 1, with the formats after it.
pub fn push_lines_iterator(call: &Call, closes_at_end: bool) -> Result<usize> {
    let count = call.top() - 1;
    call.check(count <= MAX_LINES_FORMATS, MAX_LINES_FORMATS + 2, "too many arguments")?;
    let mut upvalues = vec![call.arg(1), (count as i64).into(), closes_at_end.into()];
    upvalues.extend((2..=call.top()).map(|position| call.arg(position)));
    call.give(call.new_closure(&LINES_STEP, &upvalues)?)
}

fn lines_step(call: &mut Call) -> Result<usize> {
    call.set_top(1)?;
    call.set(1, call.upvalue(FILE));
    let stream = Handle::of(call, call.arg(1)).and_then(Handle::stream);
    let stream = stream.ok_or_else(|| call.error("file is already closed"))?;
    let count = (call.upvalue(FORMAT_COUNT).as_integer().unwrap_or(0) as usize).min(MAX_LINES_FORMATS);
    (1..=count).try_for_each(|format| call.push(call.upvalue(CLOSES_AT_END + format)))?;
    let results = read::<false>(call, stream, 2..count + 2)?;
    let first = call.top() + 1 - results;
    if call.arg(first).is_truthy() {
        return Ok(results);
    }
    if let Some(message) = call.arg(first + 1).as_bytes() {
        return Err(call.error(stdio::until_zero(message)));
    }
    if call.upvalue(CLOSES_AT_END).is_truthy() {
        call.truncate(1);
        super::close_open_handle(call)?;
    }
    Ok(0)
}
