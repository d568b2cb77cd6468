//! Runs the tests of the heap and of the C boundary under Valgrind's Memcheck, with every program that they start.
//!
//! To Valgrind the heap's small objects are parts of a few large allocations. Under `--stress=gc` the heap tells it of each
//! one that it hands out or frees, so each suite has runs in that mode.

use crate::workspace;
use anyhow::{Context, Result};
use clap::ValueEnum;
use std::process::Command;

const VALGRIND_OPTIONS: &[&str] = &[
    "--quiet",
    "--error-exitcode=99",
    "--leak-check=full",
    "--trace-children=yes",
    // The tools that tests use are not under test.
    "--trace-children-skip=*/cc,*/nm,*/sh",
    // Compiled code is written, and later overwritten, in memory that belongs to no file.
    "--smc-check=all-non-file",
    // The timer's thread has to get its turn while a script spins.
    "--fair-sched=yes",
    // The tests' fibers have stacks so close together that a switch would pass for a large frame.
    "--max-stackframe=32768",
];

#[derive(clap::Args)]
pub struct Options {
    /// [default: all]
    suites: Vec<Suite>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// The histories in crates/vm/tests/model
    Model,
    /// The scripts in tests/lua/collector
    Collector,
    /// tests/c, in each dialect
    CApi,
    /// The scripts of the FFI, in Lua 5.4 and 5.1
    Ffi,
}

impl Suite {
    /// The file of its tests, and the words that choose among them.
    fn tests(self) -> (&'static str, Vec<&'static str>) {
        let other_modes = ["::interpreted", "::hot", "::eager", "::threads", "::alloc", "::puc"];
        // The scripts' harness takes only one filter.
        let under_stress = |topic| [&[topic][..], &other_modes.map(|mode| ["--skip", mode]).concat()].concat();
        match self {
            Suite::Model => ("model", Vec::new()),
            Suite::Collector => ("scripts", under_stress("collector::")),
            Suite::CApi => ("c_api", vec!["interpreted", "compiled_eagerly_under_stress"]),
            Suite::Ffi => ("scripts", under_stress("ffi")),
        }
    }
}

pub fn run(Options { suites }: &Options) -> Result<()> {
    which::which("valgrind").context("Valgrind is needed")?;
    let suppressions = format!("--suppressions={}", workspace::root().join(".ci/valgrind.supp").display());
    let runner = serde_json::to_string(&[&["valgrind", &suppressions], VALGRIND_OPTIONS].concat())?;
    for suite in if suites.is_empty() { Suite::value_variants() } else { suites } {
        let (file, filters) = suite.tests();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(workspace::root()).args(["test", "--workspace", "--test", file]);
        cargo.arg("--config").arg(format!("target.'cfg(all())'.runner = {runner}"));
        workspace::build(cargo.arg("--").args(filters))?;
    }
    Ok(())
}
