//! `string.format`: walks the format, checks each conversion against its argument, and writes `%q` literals.

use super::printf::Conversion;
use gibbous_bytecode::number::{DecimalPoint, Number};
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call, Event, Type};

/// The most flags and digits that a conversion may have.
const LONGEST_MODIFIERS: usize = 20;

pub fn format(call: &mut Call) -> Result<usize> {
    let count = call.top();
    call.restarting(fill_in, |call| (2..=count).all(|nth| call.metafield(call.arg(nth), Event::ToString).is_nil()))
}

fn fill_in(call: &mut Call) -> Result<usize> {
    format_from(call, 1).and_then(|output| call.give_buffer(output))
}

/// Fills in the format at a position with the arguments that follow it.
pub fn format_from(call: &mut Call, position: usize) -> Result<Buffer> {
    let (top, mut argument, mut offset) = (call.top(), position, 0);
    let mut output = call.buffer();
    loop {
        // `__tostring` may run the collector, so no view of the format lasts from one conversion to the next.
        let rest = call.check_bytes(position)?.get(offset..).unwrap_or_default();
        let literal = rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len());
        output.extend(call, &rest[..literal])?;
        let Some(rest) = rest.get(literal + 1..) else { return Ok(output) };
        if rest.first() == Some(&b'%') {
            output.push(call, b'%')?;
            offset += literal + 2;
            continue;
        }
        argument += 1;
        call.check(argument <= top, argument, "no value")?;
        let length =
            rest.iter().take_while(|byte| matches!(byte, b'-' | b'+' | b' ' | b'#' | b'.' | b'0'..=b'9')).count();
        if length > LONGEST_MODIFIERS {
            return Err(call.error("invalid format (too long)"));
        }
        let mut modifiers = [0; LONGEST_MODIFIERS];
        modifiers.iter_mut().zip(&rest[..length]).for_each(|(copy, byte)| *copy = *byte);
        let letter = rest.get(length).copied().unwrap_or(0);
        offset += literal + length + 2;
        convert(call, &mut output, argument, &modifiers[..length], letter)?;
    }
}

#[inline]
fn convert(call: &mut Call, output: &mut Buffer, argument: usize, modifiers: &[u8], letter: u8) -> Result<()> {
    let from_c = match letter {
        b's' | b'p' | b'q' => None,
        b'a' | b'A' | b'e' | b'E' | b'f' | b'g' | b'G' => call.c_number(call.arg(argument)),
        _ => call.wrapped_c_number(call.arg(argument)),
    };
    from_c.into_iter().for_each(|number| call.set(argument, number.into()));
    let complain = |call: &Call, before: &str, after: &str| {
        let letter: &[u8] = if letter == 0 { b"" } else { &[letter] };
        call.error([before.as_bytes(), b"'%", modifiers, letter, b"'", after.as_bytes()].concat())
    };
    let parse = |call: &Call, flags: &[u8], has_precision: bool| {
        Conversion::parse(modifiers, letter, flags, has_precision)
            .ok_or_else(|| complain(call, "invalid conversion specification: ", ""))
    };
    match letter {
        b'd' | b'i' if modifiers.is_empty() => {
            output.extend(call, itoa::Buffer::new().format(call.check_wide_integer(argument)?).as_bytes())
        }
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
            let value = call.check_wide_integer(argument)?;
            let flags: &[u8] = match letter {
                b'd' | b'i' => b"-+ 0",
                b'u' => b"-0",
                _ => b"-#0",
            };
            parse(call, flags, true)?.write_integer(call, output, value)
        }
        b'a' | b'A' => parse(call, b"-+ #0", true)?.write_float(call, output, call.check_float(argument)?),
        b'e' | b'E' | b'f' | b'g' | b'G' => {
            let value = call.check_float(argument)?;
            parse(call, b"-+ #0", true)?.write_float(call, output, value)
        }
        b'c' => parse(call, b"-", false)?.write_text(call, output, &[call.check_wide_integer(argument)? as u8]),
        b'p' => {
            let address = call.arg(argument).address();
            let text = if address.is_null() { "(null)".into() } else { format!("{address:p}") };
            parse(call, b"-", false)?.write_text(call, output, text.as_bytes())
        }
        b's' => {
            call.push_display(argument)?;
            let text = call.last().as_bytes().unwrap_or_default();
            if modifiers.is_empty() {
                output.extend(call, text)?;
            } else {
                call.check(!text.contains(&0), argument, "string contains zeros")?;
                parse(call, b"-", true)?.write_text(call, output, text)?;
            }
            call.pop(1);
            Ok(())
        }
        b'q' if modifiers.is_empty() => write_literal(call, output, argument),
        b'q' => Err(call.error("specifier '%q' cannot have modifiers")),
        _ => Err(complain(call, "invalid conversion ", " to 'format'")),
    }
}

/// Writes source text that reads back as the argument.
fn write_literal(call: &mut Call, output: &mut Buffer, argument: usize) -> Result<()> {
    let value = call.arg(argument);
    if let Some(text) = value.as_bytes() {
        return write_quoted(call, output, text);
    }
    match value.as_number() {
        Some(Number::Integer(i64::MIN)) => output.extend(call, b"0x8000000000000000"),
        Some(Number::Float(f64::INFINITY)) => output.extend(call, b"1e9999"),
        Some(Number::Float(f64::NEG_INFINITY)) => output.extend(call, b"-1e9999"),
        Some(Number::Float(float)) if float.is_nan() => output.extend(call, b"(0/0)"),
        Some(Number::Float(float)) => write_hexadecimal(call, output, float),
        Some(integer) => output.extend(call, call.number_text(integer).as_bytes()),
        None if matches!(value.kind(), Type::Nil | Type::Boolean) => convert(call, output, argument, b"", b's'),
        None => Err(call.argument_error(argument, "value has no literal form")),
    }
}

/// Source has a dot for its decimal point, whatever the locale.
fn write_hexadecimal(call: &Call, output: &mut Buffer, float: f64) -> Result<()> {
    let start = output.bytes().len();
    Conversion::plain(b'a').write_float(call, output, float)?;
    let Some(text) = DecimalPoint::current().replaced_by_dot(&output.bytes()[start..]) else { return Ok(()) };
    output.truncate(start);
    output.extend(call, &text)
}

pub fn write_quoted(call: &Call, output: &mut Buffer, mut text: &[u8]) -> Result<()> {
    output.push(call, b'"')?;
    while let Some(offset) = text.iter().position(|byte| byte.is_ascii_control() || matches!(byte, b'"' | b'\\')) {
        output.extend(call, &text[..offset])?;
        output.push(call, b'\\')?;
        let byte = text[offset];
        text = &text[offset + 1..];
        if matches!(byte, b'"' | b'\\' | b'\n') {
            output.push(call, byte)?;
        } else {
            let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit);
            let needed = if text.first().is_some_and(u8::is_ascii_digit) { 3 } else { byte.max(1).ilog10() + 1 };
            output.extend(call, &digits[3 - needed as usize..])?;
        }
    }
    output.extend(call, text)?;
    output.push(call, b'"')
}
