//! What compiles passes the verifier, survives being written and read as a chunk, and runs.

#![no_main]

use gibbous_bytecode::chunk;
use gibbous_fuzz::{Input, running};

/// Longer source is only compiled. Running it would take the time of hundreds of other inputs.
const LONGEST_RUN: usize = 2048;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = Input::new(data);
    let Ok(prototype) = gibbous_compiler::compile(input.dialect, input.bytes, b"=fuzz", 0) else { return };
    assert_eq!(chunk::read(input.dialect, &chunk::write(&prototype, false), b"=fuzz"), Ok(prototype));
    if input.bytes.len() <= LONGEST_RUN {
        running::run_in_both_tiers(input);
    }
});
