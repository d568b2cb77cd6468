//! Runs seeded programs that use up all the memory that they may have. Each must catch the error and go on, with the
//! process not much larger than its cap.

use crate::engines::{Engine, Mode};
use crate::target::Target;
use crate::{process, workspace};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const CPU_SECONDS: u64 = 20;
const MEGABYTE: u64 = 1 << 20;
/// Besides a quarter of the cap.
const SPARE_BYTES: u64 = 16 * MEGABYTE;
/// The executable, the C library and the native stack take this much address space before a script runs.
const MAPPED_MEGABYTES: u64 = 32;

#[derive(clap::Args)]
pub struct Options {
    /// The first program's seed; the others follow it
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Use what is in target/release as it is
    #[arg(long)]
    no_build: bool,
}

#[derive(Clone, Copy)]
enum Cap {
    /// A host's `lua_Alloc`.
    Allocator,
    MaxMemory,
    /// `ulimit -v`.
    AddressSpace,
}

/// Builds a host that caps its state through `lua_Alloc`, and returns where it is.
fn build_host(sources: &Path) -> Result<PathBuf> {
    let (target, mut compile) = (workspace::target_folder(), Command::new("cc"));
    let host = target.join("exhaust-host");
    compile.args(["-O1", "-I"]).arg(workspace::root().join("include")).arg(sources.join("host.c"));
    compile.arg(target.join("release/liblua.a")).args(["-lm", "-ldl", "-lpthread", "-o"]).arg(&host);
    workspace::build(&mut compile).map(|()| host)
}

pub fn run(options: &Options) -> Result<()> {
    if !options.no_build {
        Target::default().build_release(&["--lib", "--bin", "gibbous"])?;
    }
    let sources = workspace::root().join("crates/xtask/src/exhaust");
    let gibbous = Engine::at(workspace::target_folder().join("release/gibbous"))?;
    let host = Engine::at(build_host(&sources)?)?;
    let (mut failures, mut highest_share) = (0, 0.0f64);
    for seed in options.seed..options.seed + options.count {
        let mut random = fastrand::Rng::with_seed(seed);
        let cap = [Cap::Allocator, Cap::MaxMemory, Cap::AddressSpace][seed as usize % 3];
        let mode = [Mode::On, Mode::On, Mode::Eager, Mode::Off][random.usize(..4)].options(seed);
        let magnitude = random.u32(..6);
        let mut megabytes = random.u64(1 << magnitude..2 << magnitude);
        let mut command = match cap {
            Cap::Allocator => host.with(&(megabytes * MEGABYTE).to_string()).command(),
            Cap::MaxMemory => gibbous.with(&format!("--max-memory={megabytes}M")).command(),
            Cap::AddressSpace => {
                megabytes += MAPPED_MEGABYTES;
                let mut shell = Command::new("sh");
                shell.args(["-c", &format!("ulimit -v {} && exec \"$@\"", megabytes * 1024), "sh"]);
                shell.arg(gibbous.command().get_program());
                shell
            }
        };
        command.env("GIBBOUS_OPTIONS", mode).arg(sources.join("program.lua")).arg(seed.to_string());
        let repeat = format!("{command:?}");
        let outcome = process::run(command, b"", CPU_SECONDS)?;
        let (allowed, said) = (megabytes * MEGABYTE * 5 / 4 + SPARE_BYTES, String::from_utf8_lossy(&outcome.stdout));
        highest_share = highest_share.max(outcome.peak_bytes as f64 / allowed as f64);
        if !outcome.status.success() || !said.ends_with("recovered\n") || outcome.peak_bytes > allowed {
            failures += 1;
            let (plan, peak) = (said.lines().next().unwrap_or_default(), outcome.peak_bytes / MEGABYTE);
            println!(
                "seed {seed}: {plan}\n    {peak} MB under a cap of {megabytes}, {}\n    {repeat}",
                outcome.ending()
            );
        }
    }
    println!("The largest process took {:.0}% of what it may.", 100.0 * highest_share);
    ensure!(failures == 0, "{failures} of {} programs failed", options.count);
    Ok(())
}
