//! A chunk that the reader and the verifier accept can be listed, searched for names, written again and run. In Lua 5.1
//! it may be LuaJIT's.

#![no_main]

use gibbous_bytecode::{Prototype, chunk, listing, names};
use gibbous_fuzz::{Input, running};
use std::hint::black_box;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = Input::new(data);
    let Ok(prototype) = chunk::read(input.dialect, input.bytes, b"=fuzz") else { return };
    inspect(&prototype);
    black_box(listing(&prototype));
    let written = chunk::write(&prototype, false);
    assert_eq!(chunk::read(input.dialect, &written, b"=fuzz").map(|again| chunk::write(&again, false)), Ok(written));
    running::run_in_both_tiers(input);
});

fn inspect(prototype: &Prototype) {
    black_box(prototype.active_lines());
    for (pc, instruction) in prototype.code.iter().enumerate() {
        assert_eq!(prototype.line_at(pc).is_some(), prototype.has_line_info());
        black_box((names::called_function_name(prototype, pc), names::register_name(prototype, pc, instruction.a())));
    }
    prototype.children.iter().for_each(|child| inspect(child));
}
