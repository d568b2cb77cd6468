//! Developer tasks, run as `cargo xtask NAME`. `docs/development.md` describes them.

mod abi;
mod bench;
mod bisect;
mod differential;
mod dist;
mod engines;
mod fuzz;
mod process;

use clap::Parser;
use std::path::{Path, PathBuf};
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
    /// Compare every execution mode with PUC Lua on generated programs
    Differential(differential::Options),
    /// Lay out the command, the C libraries and their headers in target/dist
    Dist(dist::Options),
    /// Feed mutated input to one of the parsers
    Fuzz(fuzz::Options),
}

fn main() -> std::process::ExitCode {
    let result = match Task::parse() {
        Task::Abi(options) => abi::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::BenchDebugger(options) => bench::debugger::run(&options),
        Task::Bisect(options) => bisect::run(&options),
        Task::Differential(options) => differential::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders deep")
}

fn target_folder() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| workspace_root().join("target"), PathBuf::from)
}

/// Runs a build tool, which reports its own errors.
fn build(command: &mut std::process::Command) -> anyhow::Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().map_err(|error| anyhow::anyhow!("cannot run {name}: {error}"))?;
    anyhow::ensure!(status.success(), "{name} failed");
    Ok(())
}

/// Keeps an input that showed a fault, and returns where.
fn save_finding(task: &str, name: &str, contents: &[u8]) -> anyhow::Result<PathBuf> {
    let folder = target_folder().join(task);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join(name), contents)?;
    Ok(folder.join(name))
}

fn parse_minutes(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()? * 60.0)?)
}
