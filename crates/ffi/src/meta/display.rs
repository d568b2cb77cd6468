//! What `tostring` makes of C data.

use super::hand_over;
use crate::context::Context;
use crate::types::Kind;
use gibbous_bytecode::dialect::FloatDigits;
use gibbous_bytecode::number::{Number, NumberText};
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Val};

fn complex(parts: [f64; 2], digits: FloatDigits) -> String {
    let [real, imaginary] =
        parts.map(|part| String::from_utf8_lossy(NumberText::new(Number::Float(part), digits).unmarked()).into_owned());
    let (sign, unit) =
        (if imaginary.starts_with('-') { "" } else { "+" }, if parts[1].is_finite() { 'i' } else { 'I' });
    format!("{real}{sign}{imaginary}{unit}")
}

pub fn to_string(call: &mut Call) -> Result<usize> {
    let (context, value) = (Context::new(call), call.arg(1));
    let (types, id) = (&context.ffi.types, context.type_of(value).ok_or_else(|| call.type_error(1, "cdata"))?);
    let Some(data) = context.data(value) else { return call.give_bytes(format!("ctype<{}>", types.spell(id))) };
    if let Some(handler) = context.metamethod(value, "__tostring").map(Val::raw) {
        return hand_over(call, handler);
    }
    let (place, is_plain) = (data.place, call.dialect().float_digits == FloatDigits::Plain);
    let digits = if is_plain { FloatDigits::Plain } else { FloatDigits::Fourteen };
    call.give_bytes(match (types[data.id].kind, types[data.id].size) {
        (Kind::Integer { signed: true }, Some(8)) => format!("{}LL", place.word() as i64),
        (Kind::Integer { signed: false }, Some(8)) => format!("{}ULL", place.word()),
        (Kind::Complex(_), Some(size)) => {
            complex([place, place.offset(size / 2)].map(|part| part.float(size / 2)), digits)
        }
        (Kind::Enum { signed }, Some(size)) => {
            format!("cdata<{}>: {}", types.spell(id), place.integer(size, signed || is_plain))
        }
        _ => match data.pointer(types).map_or(place.address(), |(address, _)| address) {
            0 => format!("cdata<{}>: NULL", types.spell(id)),
            address => {
                let digits = 2 * (address.ilog2() as usize / 8 + 1).max(4);
                format!("cdata<{}>: 0x{address:0digits$x}", types.spell(id))
            }
        },
    })
}
