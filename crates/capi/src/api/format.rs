//! `lua_pushfstring`.

use crate::boundary::{State, Text};
use gibbous_abi::{Arguments, variadic};
use gibbous_bytecode::number::{Number, NumberText};
use gibbous_vm::{Result, Vm};
use std::ffi::c_char;

pub fn expand(vm: &mut Vm, mut format: &[u8], arguments: &mut Arguments) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(format.len() + 32);
    while let Some(percent) = memchr::memchr(b'%', format) {
        text.extend(&format[..percent]);
        match format.get(percent + 1).copied().unwrap_or(0) {
            // SAFETY: C code passes a string for this conversion.
            b's' => text.extend(unsafe { Text::new(arguments.word() as *const c_char) }.get().unwrap_or(b"(null)")),
            b'c' => text.push(arguments.word() as u8),
            b'd' => text.extend(NumberText::integer((arguments.word() as i32).into()).as_bytes()),
            b'I' => text.extend(NumberText::integer(arguments.word() as i64).as_bytes()),
            b'f' => {
                text.extend(NumberText::new(Number::Float(arguments.float()), crate::DIALECT.float_digits).as_bytes())
            }
            b'p' => match arguments.word() {
                0 => text.extend(b"(nil)"),
                address => text.extend(format!("{address:#x}").bytes()),
            },
            b'U' => gibbous_compiler::push_utf8(&mut text, arguments.word() as u32 & 0x7fff_ffff),
            b'%' => text.push(b'%'),
            other => {
                return Err(vm.runtime_error([b"invalid option '%", &[other][..], b"' to 'lua_pushfstring'"].concat()));
            }
        }
        format = &format[percent + 2..];
    }
    text.extend(format);
    Ok(text)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushvfstring(state: State, format: Text, arguments: &mut Arguments) -> Text {
    state.reserve(1);
    state.run(|vm| {
        let text = expand(vm, format.bytes(), arguments)?;
        let string = vm.retrying(|vm| vm.new_string(&text))?;
        vm.current.push(string.into());
        drop(text);
        crate::boundary::safepoint(vm)?;
        Text::of(vm, string)
    })
}

/// Machine code can jump only to a function that no other library may replace.
extern "C-unwind" fn push_formatted(state: State, format: Text, arguments: &mut Arguments) -> Text {
    lua_pushvfstring(state, format, arguments)
}

variadic!(lua_pushfstring => push_formatted);
