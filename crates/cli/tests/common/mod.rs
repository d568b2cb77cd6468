//! The programs that the tests run. `cargo xtask emulate` names others as it builds the tests for another processor.

#![allow(dead_code, reason = "each test uses only some")]

const fn given_or(given: Option<&'static str>, usual: &'static str) -> &'static str {
    if let Some(given) = given { given } else { usual }
}

pub const EXECUTABLE: &str = env!("CARGO_BIN_EXE_gibbous");
/// The executable, or a script that runs it in an emulator.
pub const GIBBOUS: &str = given_or(option_env!("GIBBOUS_TEST_COMMAND"), EXECUTABLE);
pub const IS_EMULATED: bool = option_env!("GIBBOUS_TEST_IS_EMULATED").is_some();
pub const C_COMPILER: &str = given_or(option_env!("GIBBOUS_TEST_CC"), "cc");
