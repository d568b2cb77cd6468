//! Checks the FFI against the system's C compiler, on generated types and signatures.
//!
//! A seed gives a C library and a Lua script that do the same things: each can call each function and be called, and
//! folds every value that it receives into a hash. The script fails if a layout or a hash differs from C's own.

mod functions;
mod types;

use crate::engines::{Locations, Mode};
use crate::process;
use crate::workspace;
use anyhow::{Result, bail};
use std::process::Command;

const CPU_SECONDS: u64 = 60;
const TYPES: usize = 24;
const FUNCTIONS: usize = 12;

#[derive(clap::Args)]
pub struct Options {
    /// The first library's seed; the others follow it
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 20)]
    count: u64,
    /// [default: all]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "MODE")]
    modes: Vec<Mode>,
    #[command(flatten)]
    locations: Locations,
}

/// What both sides declare, and the code of each.
#[derive(Default)]
struct Program {
    declarations: String,
    c: String,
    lua: String,
}

/// The C source and the script.
fn generate(seed: u64) -> (String, String) {
    let (mut random, mut program) = (fastrand::Rng::with_seed(seed), Program::default());
    let types = types::generate(&mut random, &mut program, TYPES);
    (0..FUNCTIONS).for_each(|index| functions::generate(&mut random, &mut program, &types, index));
    let Program { declarations, c, lua } = program;
    let script = include_str!("driver.lua").replace("DECLARATIONS", &declarations).replace("-- CHECKS", &lua);
    let headers = ["stdarg", "stdbool", "stddef", "stdint", "string"].map(|name| format!("#include <{name}.h>\n"));
    (format!("{}int64_t last[1];\n{declarations}{c}", headers.concat()), script)
}

pub fn run(options: &Options) -> Result<()> {
    let (gibbous, folder) = (options.locations.gibbous()?, workspace::target_folder().join("abi"));
    for seed in options.seed..options.seed + options.count {
        let (source, script) = generate(seed);
        let source = workspace::save_finding("abi", &format!("{seed}.c"), source.as_bytes())?;
        let script = workspace::save_finding("abi", &format!("{seed}.lua"), script.as_bytes())?;
        let library = folder.join(format!("{seed}.so"));
        let flags = ["-O1", "-shared", "-fPIC", "-w", "-Wno-psabi", "-Wno-packed-bitfield-compat", "-o"];
        workspace::build(Command::new(options.locations.target.c_compiler()).args(flags).arg(&library).arg(&source))?;
        for &mode in Mode::chosen(&options.modes) {
            // Only `on` waits for code to get hot, and `gc` here has both kinds of stress.
            let (options, rounds) = match mode {
                Mode::On => (mode.options(seed), "2500"),
                Mode::Gc => (mode.options(seed) + " --stress=deopt", "40"),
                _ => (mode.options(seed), "40"),
            };
            let engine = gibbous.with(&options);
            let mut command = engine.command();
            command.arg(&script).arg(&library).arg(rounds);
            let outcome = process::run(command, b"", engine.allowance(CPU_SECONDS))?;
            if !outcome.status.success() {
                bail!("{}\nTo repeat: {engine} {} {} {rounds}", outcome.ending(), script.display(), library.display());
            }
        }
        [source, script, library].iter().try_for_each(std::fs::remove_file)?;
    }
    let (types, functions) = (options.count * TYPES as u64, options.count * FUNCTIONS as u64);
    println!("{types} types and {functions} signatures from seed {} agree with the C compiler", options.seed);
    Ok(())
}
