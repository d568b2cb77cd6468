//! The decoder of `string.buffer` has the properties that `scripts/buffer.lua` checks. Only Lua 5.1 has it, so no byte
//! chooses a dialect. There is no peer either, as LuaJIT allocates whatever size a table claims to have.

#![no_main]

use gibbous::{Function, Lua};
use gibbous_bytecode::Dialect;

thread_local! {
    static DRIVER: (Lua, Function) = start();
}

fn start() -> (Lua, Function) {
    let lua = gibbous_fuzz::new_state(Dialect::Lua51, "");
    // SAFETY: only our script runs, and it needs the FFI just so that 64-bit integers and complex numbers are decoded.
    unsafe { lua.allow_ffi() }.expect("the state is idle");
    let driver = lua.load(include_str!("../scripts/buffer.lua")).call(()).expect("the script gives a function");
    (lua, driver)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let outcome = DRIVER.with(|(lua, driver)| driver.call::<()>(lua.create_string(data)?));
    outcome.unwrap_or_else(|error| panic!("{error:#}"));
});
