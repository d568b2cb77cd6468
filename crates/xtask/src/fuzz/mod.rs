//! Gives one of the targets in `fuzz/` its seeds, its dictionary and its peers, and runs it with cargo-fuzz.
//!
//! The seeds are written anew for each run. What libFuzzer adds goes to a corpus beside them, which later runs go on from.

mod dictionary;
mod seeds;

use crate::engines::Peers;
use crate::workspace;
use anyhow::Result;
use gibbous_bytecode::Dialect;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// An input that takes longer counts as a hang.
const SECONDS_PER_INPUT: u32 = 20;

#[derive(clap::Args)]
pub struct Options {
    target: Target,
    #[arg(long, default_value = "1", value_parser = crate::parse_minutes)]
    minutes: Duration,
    /// Run just this input, such as a finding
    #[arg(long, conflicts_with = "minutes", value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    peers: Peers,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Target {
    /// The compiler, and both tiers on what it accepts
    Source,
    /// The readers and the verifier of binary chunks, and both tiers on what they accept
    Chunks,
    /// string.find, match, gmatch and gsub
    Patterns,
    /// string.format, string.pack, os.date and tonumber
    Formats,
    /// The FFI's parser of C declarations
    Declarations,
    /// The decoder of string.buffer
    Buffer,
}

impl Target {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn longest_input(self) -> usize {
        match self {
            Target::Source | Target::Chunks => 1 << 16,
            Target::Declarations => 1 << 13,
            Target::Formats => 2000,
            Target::Buffer => 1 << 10,
            Target::Patterns => 49,
        }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (target, folder) = (options.target, std::path::absolute(workspace::target_folder().join("fuzz"))?);
    let mut cargo = Command::new(env!("CARGO"));
    // Stable Rust has no sanitizers.
    cargo.current_dir(workspace::root()).args(["fuzz", "run", "--sanitizer", "none"]);
    // The tests' profile has debug assertions and overflow checks, and after a fix it recompiles little.
    cargo.args(["--dev", "--features", "libfuzzer", "--target-dir"]).arg(&folder).arg(target.name());
    if matches!(target, Target::Patterns | Target::Formats) {
        name_peers(&options.peers, &mut cargo);
    }
    if let Some(input) = &options.input {
        cargo.arg(std::path::absolute(input)?).arg("--");
    } else {
        let [corpus, seeds, words] = ["corpus", "seeds", "words"].map(|part| folder.join(target.name()).join(part));
        fs::create_dir_all(&corpus)?;
        write_seeds(target, &seeds)?;
        fs::write(&words, dictionary::of(target))?;
        cargo.args([corpus, seeds]).arg("--").arg(format!("-dict={}", words.display()));
        cargo.arg(format!("-max_len={}", target.longest_input()));
        // To libFuzzer, no time at all means no limit.
        cargo.arg(format!("-max_total_time={}", options.minutes.as_secs().max(1)));
        cargo.args(["-entropic_scale_per_exec_time=1", "-print_final_stats=1"]);
    }
    workspace::build(cargo.arg(format!("-timeout={SECONDS_PER_INPUT}")))
}

fn name_peers(peers: &Peers, cargo: &mut Command) {
    for dialect in Dialect::ALL {
        match peers.oracle(dialect) {
            Ok(peer) => _ = cargo.env(dialect.variable("GIBBOUS_PEER"), peer.command().get_program()),
            Err(error) => eprintln!("Results in {dialect} are not compared. {error:#}"),
        }
    }
}

fn write_seeds(target: Target, folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    for (index, seed) in seeds::of(target)?.iter().enumerate() {
        fs::write(folder.join(index.to_string()), seed)?;
    }
    Ok(())
}
