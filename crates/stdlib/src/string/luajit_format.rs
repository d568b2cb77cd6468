//! LuaJIT's `string.format`. Any conversion takes any flag, `%q` quotes the text of any value, and integers are cut
//! from doubles.

use super::format::write_quoted;
use super::printf::Conversion;
use gibbous_bytecode::number::doubles;
use gibbous_bytecode::until_zero;
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call, Event, Type, pointer_text};

pub fn format(call: &mut Call) -> Result<usize> {
    let count = call.top();
    let fill_in = |call: &mut Call| format_from(call, 1).and_then(|output| call.give_buffer(output));
    call.restarting(fill_in, |call| (2..=count).all(|nth| call.metafield(call.arg(nth), Event::ToString).is_nil()))
}

/// Fills in the format at position `format` with the arguments that follow it.
#[inline]
pub fn format_from(call: &mut Call, format: usize) -> Result<Buffer> {
    let mut output = call.buffer();
    let (top, mut argument, mut offset) = (call.top(), format, 0);
    loop {
        // `__tostring` may run the collector, so no view of the format lasts from one conversion to the next.
        let whole = call.check_bytes(format)?;
        let rest = whole.get(offset..).unwrap_or_default();
        let (literal, escape) = rest.split_at(rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len()));
        output.extend(call, literal)?;
        let Some(mut rest) = escape.get(1..) else { return Ok(output) };
        if rest.first() == Some(&b'%') {
            output.push(call, b'%')?;
            offset += literal.len() + 2;
            continue;
        }
        let is_plain = rest.first().is_some_and(u8::is_ascii_alphabetic);
        let conversion = if is_plain { Conversion::plain(rest[0]) } else { Conversion::take(&mut rest) };
        if !matches!(conversion.letter, b'a' | b'A' | b'c'..=b'g' | b'E'..=b'G' | b'i' | b'o'..=b'q' | b's' | b'u' | b'x' | b'X')
        {
            let shown = &escape[..escape.len() - rest.len() + usize::from(conversion.letter >= b' ')];
            return Err(call.error_from(&[b"invalid option '", until_zero(shown), b"' to 'format'"]));
        }
        (argument, offset) = (argument + 1, whole.len() - rest.len() + 1);
        call.check(argument <= top, argument, "value expected")?;
        convert(call, &mut output, argument, conversion, is_plain)?;
    }
}

#[inline]
fn convert(
    call: &mut Call,
    output: &mut Buffer,
    argument: usize,
    conversion: Conversion,
    is_plain: bool,
) -> Result<()> {
    match conversion.letter {
        b'd' | b'i' if is_plain => {
            output.extend(call, itoa::Buffer::new().format(check_bits(call, argument, doubles::to_long)?).as_bytes())
        }
        b'd' | b'i' => conversion.write_integer(call, output, check_bits(call, argument, doubles::to_long)?),
        b'u' | b'o' | b'x' | b'X' => conversion.write_integer(call, output, check_bits(call, argument, to_unsigned)?),
        b'c' => conversion.without_precision().write_text(call, output, &[call.check_integer(argument)? as u8]),
        b'p' => output.extend(call, pointer_text(call.arg(argument).address()).as_bytes()),
        b's' | b'q' => {
            let has_pushed =
                call.arg(argument).as_string().is_none() && call.call_metamethod(argument, Event::ToString)?;
            let text = call.plain_text(if has_pushed { call.last() } else { call.arg(argument) })?.bytes();
            match conversion.letter {
                b'q' => write_quoted(call, output, text)?,
                _ if is_plain => output.extend(call, text)?,
                _ => conversion.write_text(call, output, text)?,
            }
            call.pop(has_pushed.into());
            Ok(())
        }
        _ => conversion.write_float_as_luajit(call, output, call.check_float(argument)?),
    }
}

/// The 64 bits of a number, or of a 64-bit integer in C data.
#[inline]
fn check_bits(call: &Call, position: usize, truncate: impl Fn(f64) -> i64) -> Result<i64> {
    let value = call.arg(position);
    let exact = if value.kind() == Type::CData { call.long_integer_in(value) } else { value.as_integer() };
    exact.map_or_else(|| call.check_float(position).map(truncate), Ok)
}

/// A double that is too large for a signed integer is taken modulo 2^64.
fn to_unsigned(value: f64) -> i64 {
    match doubles::to_long(value) {
        i64::MIN => doubles::to_long(value - 2f64.powi(64)),
        bits => bits,
    }
}
