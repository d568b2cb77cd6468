//! Developer tasks, run as `cargo xtask NAME`. `docs/development.md` describes them.

#![deny(unsafe_code)]

mod abi;
mod bench;
mod bisect;
mod differential;
mod dist;
mod emulate;
mod engines;
mod exhaust;
mod fuzz;
mod lengths;
mod memcheck;
#[allow(unsafe_code)]
mod process;
mod target;
mod workspace;

use clap::Parser;
use std::time::Duration;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Developer tasks for Gibbous")]
enum Task {
    /// Compare the FFI with the C compiler on generated types and signatures
    Abi(abi::Options),
    /// Time programs on Gibbous and on its peers
    Bench(bench::Options),
    /// Time Are We Fast Yet with and without a debugger attached
    BenchDebugger(bench::debugger::Options),
    /// Find the function and the optimization that make a script behave differently when compiled
    Bisect(bisect::Options),
    /// Look for programs that are slower or much larger than on PUC Lua
    Cliffs(bench::cliffs::Options),
    /// Measure which lines of the JIT's builder generated programs reach
    Coverage(differential::coverage::Options),
    /// Compare every execution mode with PUC Lua on generated programs
    Differential(differential::Options),
    /// Lay out the command, the C libraries and their headers in target/dist
    Dist(dist::Options),
    /// Run the tests for another processor, under QEMU
    Emulate(emulate::Options),
    /// Check that generated programs survive running out of memory
    Exhaust(exhaust::Options),
    /// Run one of the targets in fuzz/ with cargo-fuzz
    Fuzz(fuzz::Options),
    /// Compare the number of instructions in compiled loops with another processor's
    Instructions(bench::instructions::Options),
    /// Compare the lengths of lists with holes with PUC Lua's and LuaJIT's
    Lengths(lengths::Options),
    /// Run the tests of the heap and of the C boundary under Valgrind
    Memcheck(memcheck::Options),
}

fn main() -> std::process::ExitCode {
    differential::coverage::stand_in_for_rustc();
    let result = match Task::parse() {
        Task::Abi(options) => abi::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::BenchDebugger(options) => bench::debugger::run(&options),
        Task::Bisect(options) => bisect::run(&options),
        Task::Cliffs(options) => bench::cliffs::run(&options),
        Task::Coverage(options) => differential::coverage::run(&options),
        Task::Differential(options) => differential::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Emulate(options) => emulate::run(&options),
        Task::Exhaust(options) => exhaust::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Instructions(options) => bench::instructions::run(&options),
        Task::Lengths(options) => lengths::run(&options),
        Task::Memcheck(options) => memcheck::run(&options),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

fn parse_minutes(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()? * 60.0)?)
}
