//! Narrows a miscompilation down to one compilation, and to the optimizations that it needs.

use crate::engines::Locations;
use crate::process::{self, Outcome};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

const CPU_SECONDS: u64 = 30;

#[derive(clap::Args)]
pub struct Options {
    script: PathBuf,
    /// The options with which the script goes wrong
    #[arg(long, default_value = "--jit=eager", allow_hyphen_values = true)]
    options: String,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(options: &Options) -> Result<()> {
    let gibbous = options.locations.gibbous()?.with(&options.options);
    ensure!(options.script.is_file(), "cannot find {}", options.script.display());
    let execute = |more: &str| -> Result<Outcome> {
        let mut command = gibbous.with(more).command();
        command.arg("--").arg(&options.script);
        process::run(command, b"", CPU_SECONDS)
    };
    let expected = execute("--jit=off")?;
    let fails = |more: &str| Ok(!execute(more)?.agrees_with(&expected));
    ensure!(fails("")?, "the script behaves as it does with --jit=off");
    let count =
        first_failing(|limit| fails(&format!("--jit-limit={limit}")))?.context("the failure does not repeat")?;
    ensure!(count > 0, "the script fails with nothing compiled");

    let dump = |limit: u32| Ok::<_, anyhow::Error>(execute(&format!("--jit-limit={limit} --dump=ir"))?.stderr);
    let (before, with) = (dump(count - 1)?, dump(count)?);
    let (before, with) = (String::from_utf8_lossy(&before), String::from_utf8_lossy(&with));
    let shared = before.lines().zip(with.lines()).take_while(|(before, with)| before == with).count();
    with.lines().skip(shared).for_each(|line| println!("{line}"));

    println!("\nCompilation {count} is the first that goes wrong (--jit-limit={count}).");
    let mut cures = Vec::new();
    for pass in gibbous_vm::Options::OPTIMIZATIONS {
        if !fails(&format!("--jit-limit={count} --jit-skip={pass}"))? {
            cures.push(*pass);
        }
    }
    match cures.is_empty() {
        true => println!("Skipping one optimization does not cure it."),
        false => println!("It is cured by skipping any of: {}.", cures.join(", ")),
    }
    Ok(())
}

/// The least limit that fails, given that all larger ones do.
fn first_failing(mut fails: impl FnMut(u32) -> Result<bool>) -> Result<Option<u32>> {
    let (mut low, mut high) = (0, 1u32);
    while !fails(high)? {
        let Some(doubled) = high.checked_mul(2) else { return Ok(None) };
        (low, high) = (high + 1, doubled);
    }
    while low < high {
        let middle = low.midpoint(high);
        if fails(middle)? { high = middle } else { low = middle + 1 }
    }
    Ok(Some(high))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_finds_the_first_failure() {
        for first in [0, 1, 2, 3, 64, 65, 1000] {
            assert_eq!(first_failing(|limit| Ok(limit >= first)).unwrap(), Some(first));
        }
        assert_eq!(first_failing(|_| Ok(false)).unwrap(), None);
    }
}
