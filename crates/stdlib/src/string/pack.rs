//! `string.pack`, `string.packsize` and `string.unpack`.

use super::start_offset;
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call};

const MAX_INTEGER_SIZE: usize = 16;
const NATIVE_ALIGNMENT: usize = 8;
const NATIVE_IS_LITTLE: bool = cfg!(target_endian = "little");

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Double,
    FixedString,
    /// A string after its length; the field's size is that of the length.
    CountedString,
    ZeroTerminated,
    Padding,
    /// Aligns as the next option would, which is otherwise ignored.
    Alignment,
    Setting,
}

struct Field {
    kind: Kind,
    size: usize,
    /// The bytes that go before the field to align it.
    padding: usize,
}

struct Format<'a> {
    call: &'a Call,
    text: &'a [u8],
    little_endian: bool,
    max_alignment: usize,
}

impl<'a> Format<'a> {
    fn new(call: &'a Call) -> Result<Self> {
        Ok(Self { call, text: call.check_text(1)?, little_endian: NATIVE_IS_LITTLE, max_alignment: 1 })
    }

    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.text
            && number.is_none_or(|number| number <= (self.call.dialect().library.longest_string - 9) / 10)
        {
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            self.text = rest;
        }
        number
    }

    fn integer_size(&mut self, default: usize) -> Result<usize> {
        match self.number().unwrap_or(default) {
            size @ 1..=MAX_INTEGER_SIZE => Ok(size),
            size => {
                Err(self.call.error(format!("integral size ({}) out of limits [1,{MAX_INTEGER_SIZE}]", size as i32)))
            }
        }
    }

    fn option(&mut self) -> Result<Option<(Kind, usize)>> {
        let Some(&letter) = self.text.split_off_first() else { return Ok(None) };
        let integer = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        match letter {
            b'<' => self.little_endian = true,
            b'>' => self.little_endian = false,
            b'=' => self.little_endian = NATIVE_IS_LITTLE,
            b'!' => self.max_alignment = self.integer_size(NATIVE_ALIGNMENT)?,
            _ => {}
        }
        Ok(Some(match letter {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'l' | b'L' | b'j' | b'J' | b'T' => (integer, 8),
            b'i' | b'I' => (integer, self.integer_size(4)?),
            b'f' => (Kind::Float, 4),
            b'd' | b'n' => (Kind::Double, 8),
            b's' => (Kind::CountedString, self.integer_size(8)?),
            b'c' => {
                let size = self.number().ok_or_else(|| self.call.error("missing size for format option 'c'"))?;
                (Kind::FixedString, size)
            }
            b'z' => (Kind::ZeroTerminated, 0),
            b'x' => (Kind::Padding, 1),
            b'X' => (Kind::Alignment, 0),
            b' ' | b'<' | b'>' | b'=' | b'!' => (Kind::Setting, 0),
            _ => return Err(self.call.error([b"invalid format option '", &[letter, b'\''][..]].concat())),
        }))
    }

    /// The next field, given that it would start at `offset`.
    fn field(&mut self, offset: usize) -> Result<Option<Field>> {
        let Some((kind, size)) = self.option()? else { return Ok(None) };
        let alignment = match kind {
            Kind::FixedString => 1,
            Kind::Alignment => match self.option()? {
                Some((next, size)) if next != Kind::FixedString && size > 0 => size,
                _ => return Err(self.call.argument_error(1, "invalid next option for option 'X'")),
            },
            _ => size.max(1),
        };
        let alignment = alignment.min(self.max_alignment);
        self.call.check(alignment.is_power_of_two(), 1, "format asks for alignment not power of 2")?;
        Ok(Some(Field { kind, size, padding: offset.wrapping_neg() & (alignment - 1) }))
    }

    fn write(&self, output: &mut Buffer, value: i128, size: usize) -> Result<()> {
        if self.little_endian {
            output.extend(self.call, &value.to_le_bytes()[..size])
        } else {
            output.extend(self.call, &value.to_be_bytes()[MAX_INTEGER_SIZE - size..])
        }
    }

    fn read(&self, bytes: &[u8], signed: bool) -> Result<i64> {
        let append = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
        let bits = if self.little_endian { bytes.iter().rfold(0, append) } else { bytes.iter().fold(0, append) };
        let unused = 8 * (MAX_INTEGER_SIZE - bytes.len());
        let value = if signed {
            i64::try_from((bits << unused) as i128 >> unused).ok()
        } else {
            u64::try_from(bits).ok().map(|value| value as i64)
        };
        value.ok_or_else(|| self.call.error(format!("{}-byte integer does not fit into Lua Integer", bytes.len())))
    }
}

pub fn pack(call: &mut Call) -> Result<usize> {
    let mut format = Format::new(call)?;
    let mut output = call.buffer();
    let mut argument = 1;
    // A missing argument is reported as nil.
    call.push(gibbous_vm::api::Val::NIL)?;
    while let Some(Field { kind, size, padding }) = format.field(output.bytes().len())? {
        call.check(output.bytes().len() + padding + size <= i64::MAX as usize, argument, "result too long")?;
        output.fill(call, 0, padding)?;
        if matches!(kind, Kind::Padding | Kind::Alignment | Kind::Setting) {
            output.fill(call, 0, size)?;
            continue;
        }
        argument += 1;
        match kind {
            Kind::Signed => {
                let value = call.check_wide_integer(argument)?;
                call.check(size >= 8 || matches!(value >> (8 * size - 1), 0 | -1), argument, "integer overflow")?;
                format.write(&mut output, value.into(), size)?;
            }
            Kind::Unsigned => {
                let value = call.check_wide_integer(argument)? as u64;
                call.check(size >= 8 || value >> (8 * size) == 0, argument, "unsigned overflow")?;
                format.write(&mut output, value.into(), size)?;
            }
            Kind::Float => format.write(&mut output, (call.check_float(argument)? as f32).to_bits().into(), size)?,
            Kind::Double => format.write(&mut output, call.check_float(argument)?.to_bits().into(), size)?,
            Kind::FixedString => {
                let text = call.check_bytes(argument)?;
                call.check(text.len() <= size, argument, "string longer than given size")?;
                output.extend(call, text)?;
                output.fill(call, 0, size - text.len())?;
            }
            Kind::CountedString => {
                let text = call.check_bytes(argument)?;
                let fits = size >= 8 || text.len() >> (8 * size) == 0;
                call.check(fits, argument, "string length does not fit in given size")?;
                format.write(&mut output, text.len() as i128, size)?;
                output.extend(call, text)?;
            }
            _ => {
                let text = call.check_bytes(argument)?;
                call.check(!text.contains(&0), argument, "string contains zeros")?;
                output.extend(call, text)?;
                output.push(call, 0)?;
            }
        }
    }
    call.give_buffer(output)
}

pub fn packsize(call: &mut Call) -> Result<usize> {
    let mut format = Format::new(call)?;
    let mut total = 0;
    while let Some(field) = format.field(total)? {
        call.check(!matches!(field.kind, Kind::CountedString | Kind::ZeroTerminated), 1, "variable-length format")?;
        total += field.padding + field.size;
        call.check(total <= call.dialect().library.longest_string, 1, "format result too large")?;
    }
    call.give(total as i64)
}

pub fn unpack(call: &mut Call) -> Result<usize> {
    let mut format = Format::new(call)?;
    let data = call.check_bytes(2)?;
    let start = start_offset(call.opt_integer(3, 1)?, data.len());
    let mut rest = data.get(start..).ok_or_else(|| call.argument_error(3, "initial position out of string"))?;
    let too_short = || call.argument_error(2, "data string too short");
    let top = call.top();
    while let Some(Field { kind, size, padding }) = format.field(data.len() - rest.len())? {
        let bytes = &rest.split_off(..padding + size).ok_or_else(too_short)?[padding..];
        call.check_stack(2, "too many results")?;
        match kind {
            Kind::Signed | Kind::Unsigned => call.push(format.read(bytes, kind == Kind::Signed)?)?,
            Kind::Float => call.push(f64::from(f32::from_bits(format.read(bytes, false)? as u32)))?,
            Kind::Double => call.push(f64::from_bits(format.read(bytes, false)? as u64))?,
            Kind::FixedString => call.push_bytes(bytes)?,
            Kind::CountedString => {
                call.push_bytes(rest.split_off(..format.read(bytes, false)? as usize).ok_or_else(too_short)?)?;
            }
            Kind::ZeroTerminated => {
                let length = memchr::memchr(0, rest);
                let length = length.ok_or_else(|| call.argument_error(2, "unfinished string for format 'z'"))?;
                call.push_bytes(&rest[..length])?;
                rest = &rest[length + 1..];
            }
            Kind::Padding | Kind::Alignment | Kind::Setting => {}
        }
    }
    call.push((data.len() - rest.len() + 1) as i64)?;
    Ok(call.top() - top)
}
