//! `lua_pushfstring`.

use crate::abis::{Abi, lua51};
use crate::boundary::{State, Text};
use gibbous_abi::{Arguments, variadic};
use gibbous_bytecode::number::{Number, NumberText};
use gibbous_vm::api::Call;
use gibbous_vm::{Result, Throw, Vm};
use std::ffi::c_char;

/// What becomes of a conversion such as `%z`.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownConversion {
    Refused,
    Kept,
    /// There are flags and more letters, and the text ends at any other.
    Printf,
}

pub fn expand(vm: &mut Vm, mut format: &[u8], arguments: &mut Arguments) -> Result<Vec<u8>> {
    let (dialect, unknown) = (vm.options.dialect, Abi::of(vm.options.dialect).unknown_conversion);
    let mut text = Vec::with_capacity(format.len() + 32);
    while let Some(percent) = memchr::memchr(b'%', format) {
        text.extend(&format[..percent]);
        if unknown == UnknownConversion::Printf {
            format = lua51::format::convert(Call::new(vm), &mut text, &format[percent + 1..], arguments)?;
            continue;
        }
        match format.get(percent + 1).copied().unwrap_or(0) {
            // SAFETY: C code passes a string for this conversion.
            b's' => text.extend(unsafe { Text::new(arguments.word() as *const c_char) }.get().unwrap_or(b"(null)")),
            b'c' => text.push(arguments.word() as u8),
            b'd' => text.extend(NumberText::integer((arguments.word() as i32).into()).as_bytes()),
            b'I' => text.extend(NumberText::integer(arguments.word() as i64).as_bytes()),
            b'f' => text.extend(NumberText::new(Number::Float(arguments.float()), dialect.float_digits).as_bytes()),
            b'p' => match arguments.word() {
                0 => text.extend(b"(nil)"),
                address => text.extend(format!("{address:#x}").bytes()),
            },
            b'U' => gibbous_compiler::push_utf8(&mut text, arguments.word() as u32 & 0x7fff_ffff),
            b'%' => text.push(b'%'),
            other if unknown == UnknownConversion::Kept => text.extend([b'%', other]),
            other => {
                return Err(vm.runtime_error([b"invalid option '%", &[other][..], b"' to 'lua_pushfstring'"].concat()));
            }
        }
        format = format.get(percent + 2..).unwrap_or_default();
    }
    text.extend(format);
    Ok(text)
}

fn push_expanded(vm: &mut Vm, format: Text, arguments: &mut Arguments) -> Result<Text> {
    let text = expand(vm, format.bytes(), arguments)?;
    let string = vm.retrying(|vm| vm.new_string(&text))?;
    vm.current.push(string.into());
    drop(text);
    crate::boundary::safepoint(vm)?;
    Text::of(vm, string)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushvfstring(state: State, format: Text, arguments: &mut Arguments) -> Text {
    state.reserve(1);
    state.run(|vm| match push_expanded(vm, format, arguments) {
        Err(Throw::Memory) if state.abi().formats_without_raising => {
            let error = vm.take_error(Throw::Memory);
            vm.current.push(error);
            Ok(Text::NULL)
        }
        outcome => outcome,
    })
}

extern "C-unwind" fn push_formatted(state: State, format: Text, arguments: &mut Arguments) -> Text {
    state.reserve(1);
    state.run(|vm| push_expanded(vm, format, arguments))
}

variadic!(lua_pushfstring => push_formatted);
