//! A pattern or a replacement gives what it does in the dialect's own implementation.

#![no_main]

use gibbous_fuzz::{Input, library};

libfuzzer_sys::fuzz_target!(|data: &[u8]| library::compare("pattern", Input::new(data)));
