//! Wording errors.

use crate::api::format::expand;
use crate::api::read::{lua_type, lua_typename};
use crate::api::stack::lua_absindex;
use crate::api::types;
use crate::boundary::{State, Text};
use gibbous_abi::{Arguments, variadic};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::number::{Number, NumberText};
use gibbous_vm::api::{Call, Val};
use std::ffi::c_int;

extern "C-unwind" fn raise_formatted(state: State, format: Text, arguments: &mut Arguments) -> ! {
    state.fail(|call| expand(call.vm(), format.bytes(), arguments).map_or_else(|throw| throw, |text| call.error(text)))
}

variadic!(luaL_error => raise_formatted);

/// The number by which a message calls an argument. LuaJIT counts a negative index from the top, after it has `pushed`
/// any words that it had to put together.
pub fn position(state: State, index: c_int, pushed: c_int) -> i64 {
    let is_counted = state.abi().is_first_generation && index < 0 && !state.is_pseudo_index(index);
    (if is_counted { lua_absindex(state, index) + pushed } else { index }).into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_argerror(state: State, index: c_int, problem: Text) -> ! {
    state.fail(|call| call.argument_error_at(position(state, index, 0), &[problem.get().unwrap_or(b"(null)")]))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_typeerror(state: State, index: c_int, expected: Text) -> ! {
    state.fail(|call| {
        let name = call.declared_type_name(Val::new(state.get(index)));
        let actual = name.unwrap_or(match lua_type(state, index) {
            types::LIGHT_USERDATA if call.wording() == Wording::Puc => b"light userdata",
            kind => lua_typename(Some(state), kind).bytes(),
        });
        call.argument_error_at(position(state, index, 1), &[expected.bytes(), b" expected, got ", actual])
    })
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_where(state: State, level: c_int) {
    state.push_new(|vm| {
        let location = Call::new(vm).location(level as usize);
        vm.new_string(&location)
    });
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_traceback(state: State, subject: State, message: Text, level: c_int) {
    state.push_new(|vm| Ok(Val::from(Call::new(vm).traceback(subject.view(), message.get(), level as usize)?).raw()));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checkversion_(state: State, version: f64, numeric_sizes: usize) {
    if numeric_sizes != size_of::<i64>() * 16 + size_of::<f64>() {
        state.fail(|call| call.error("core and library have incompatible numeric types"));
    }
    let own = state.abi().version;
    if version != own {
        let text = |version| NumberText::new(Number::Float(version), state.call().dialect().float_digits);
        let (needed, own) = (text(version), text(own));
        let words = [b"version mismatch: app. needs ", needed.as_bytes(), b", Lua core provides ", own.as_bytes()];
        state.fail(|call| call.error(words.concat()));
    }
}
