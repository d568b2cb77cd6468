//! The conversions of LuaJIT's `lua_pushfstring`. They are read as `string.format`'s are, but only those of integers
//! heed their flags.

use crate::boundary::Text;
use gibbous_abi::Arguments;
use gibbous_bytecode::number::{Number, NumberText};
use gibbous_vm::Result;
use gibbous_vm::api::Call;
use std::ffi::c_char;

/// Expands the conversion with which `format` starts, after its `%`. Gives the rest of the format, of which nothing is
/// left after a conversion that is not understood.
pub fn convert<'a>(call: &Call, text: &mut Vec<u8>, format: &'a [u8], arguments: &mut Arguments) -> Result<&'a [u8]> {
    let (modifiers, rest) = format.split_at(format.iter().take_while(|byte| b"-+ #.0123456789".contains(byte)).count());
    let (&letter, rest) = rest.split_first().unwrap_or((&0, rest));
    let mut integer =
        |value| gibbous_stdlib::format_integer(call, modifiers, letter, value).map(|digits| text.extend(&*digits));
    match letter {
        b'%' if modifiers.is_empty() => text.push(b'%'),
        b'd' | b'i' => integer((arguments.word() as i32).into())?,
        b'u' | b'o' | b'x' | b'X' => integer((arguments.word() as u32).into())?,
        b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
            text.extend(NumberText::new(Number::Float(arguments.float()), call.dialect().float_digits).as_bytes());
        }
        // SAFETY: C code passes a string for these conversions.
        b's' | b'q' => text.extend(unsafe { Text::new(arguments.word() as *const c_char) }.get().unwrap_or(b"(null)")),
        b'c' => text.push(arguments.word() as u8),
        b'p' => match arguments.word() {
            0 => text.extend(b"NULL"),
            address => {
                let bytes = (address.ilog2() as usize / 8 + 1).max(4);
                text.extend(format!("0x{address:0digits$x}", digits = 2 * bytes).bytes());
            }
        },
        _ => {
            text.push(b'?');
            return Ok(b"");
        }
    }
    Ok(rest)
}
