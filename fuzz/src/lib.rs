//! What the fuzz targets share. A target panics when a property does not hold, and libFuzzer saves the input.

pub mod library;
mod peer;
pub mod running;

use gibbous::Lua;
use gibbous_bytecode::Dialect;

/// The first byte of an input chooses among these. `xtask/src/fuzz/seeds.rs` has them in the same order.
const DIALECTS: [Dialect; 4] = [Dialect::Lua54, Dialect::Lua55, Dialect::Lua51, Dialect::Lua51Puc];

/// An input, taken apart. One that starts with `0` is for Lua 5.4, with `1` for 5.5, with `2` for 5.1 and with `3` for
/// 5.1-puc. `4` to `7` are the same under stress.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub dialect: Dialect,
    /// Whether code that is run meets `--stress=gc,deopt`. That overwrites freed memory, so a use of it shows.
    pub is_stressed: bool,
    pub bytes: &'a [u8],
}

impl Input<'_> {
    pub fn new(data: &[u8]) -> Input<'_> {
        let (&first, bytes) = data.split_first().unwrap_or((&0, &[]));
        Input { dialect: DIALECTS[usize::from(first) % DIALECTS.len()], is_stressed: first & 4 != 0, bytes }
    }
}

/// A state with a limit on its memory, and these further options.
pub fn new_state(dialect: Dialect, options: &str) -> Lua {
    Lua::with_options(&format!("--lua={} --max-memory=16M {options}", dialect.name)).expect("the options are valid")
}
