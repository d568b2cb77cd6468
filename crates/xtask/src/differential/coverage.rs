//! Measures which lines of the JIT's builder generated programs reach. What they never reach, they cannot find fault
//! with, so the lines that are missed say how the grammar should grow.
//!
//! Only the JIT and the command are instrumented, which leaves the interpreter fast. Stable Cargo has no flags for
//! single crates, so it is given this very program as a wrapper for `rustc`.

use super::Batch;
use crate::engines::{Engine, Peers, parse_dialect};
use crate::workspace;
use anyhow::{Context, Result, ensure};
use gibbous_bytecode::Dialect;
use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set while this program is Cargo's wrapper.
const IS_WRAPPER: &str = "GIBBOUS_INSTRUMENT";
/// The command is among them so that the runtime which writes the counts is linked.
const INSTRUMENTED: [&str; 2] = ["gibbous_jit", "gibbous"];
const BUILDER: &str = "crates/jit/src/build";

#[derive(clap::Args)]
pub struct Options {
    /// The dialects, each of which gets a whole batch [default: all]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = parse_dialect, value_name = "VERSION")]
    lua: Vec<Dialect>,
    #[command(flatten)]
    batch: Batch,
    /// Print each line that no program has reached
    #[arg(long)]
    missed: bool,
    /// Fail if a smaller percentage of the lines is reached
    #[arg(long, default_value_t = 0.0, value_name = "PERCENT")]
    at_least: f64,
    /// Of the same LLVM release as `rustc -vV` names
    #[arg(long, env = "LLVM_PROFDATA", default_value = "llvm-profdata", value_name = "FILE")]
    llvm_profdata: PathBuf,
    /// Of that release too
    #[arg(long, env = "LLVM_COV", default_value = "llvm-cov", value_name = "FILE")]
    llvm_cov: PathBuf,
    #[command(flatten)]
    peers: Peers,
}

/// For each file, whether each of its lines of code was reached.
type Lines = BTreeMap<PathBuf, BTreeMap<usize, bool>>;

/// Becomes the compiler, if Cargo has started this process as its wrapper.
pub fn stand_in_for_rustc() {
    let mut arguments = std::env::args_os().skip(1);
    let (Some(_), Some(rustc)) = (std::env::var_os(IS_WRAPPER), arguments.next()) else { return };
    let is_instrumented = std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| INSTRUMENTED.contains(&name.as_str()));
    let error = Command::new(rustc).args(arguments).args(is_instrumented.then_some("-Cinstrument-coverage")).exec();
    eprintln!("error: cannot run rustc: {error}");
    std::process::exit(1);
}

pub fn run(options: &Options) -> Result<()> {
    let dialects = if options.lua.is_empty() { &Dialect::ALL[..] } else { &options.lua };
    let oracles = dialects.iter().map(|&dialect| options.peers.oracle(dialect)).collect::<Result<Vec<_>>>()?;
    for tool in [&options.llvm_profdata, &options.llvm_cov] {
        which::which(tool).with_context(|| format!("cannot run {}", tool.display()))?;
    }
    let (executable, counts) = (build_instrumented()?, tempfile::tempdir()?);
    // With `%m`, each run adds its counts to one file, under a lock.
    let gibbous = Engine::at(executable.clone())?.with_variable("LLVM_PROFILE_FILE", counts.path().join("%m.profraw"));
    let compare = |(&dialect, oracle)| {
        super::compare(super::Grammar::load(dialect), &options.batch, oracle, gibbous.clone(), None)
    };
    let agreements: Vec<_> = dialects.iter().zip(oracles).map(compare).collect();
    let lines = read_lcov(&export(options, &executable, counts.path())?, &workspace::root().join(BUILDER));
    if options.missed {
        print_missed(&lines)?;
    }
    for (file, own) in &lines {
        print_share(&short_name(file), own.values());
    }
    let percent = print_share("total", lines.values().flat_map(BTreeMap::values));
    ensure!(percent >= options.at_least, "less than {}% of the lines were reached", options.at_least);
    agreements.into_iter().collect()
}

fn build_instrumented() -> Result<PathBuf> {
    let folder = workspace::target_folder().join("coverage");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--bin", "gibbous", "--target-dir"]).arg(&folder).current_dir(workspace::root());
    workspace::build(cargo.env("RUSTC_WRAPPER", std::env::current_exe()?).env(IS_WRAPPER, "1"))?;
    Ok(folder.join("debug/gibbous"))
}

/// The counts in a folder, in LCOV's format.
fn export(options: &Options, executable: &Path, folder: &Path) -> Result<String> {
    let raw = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let merged = folder.join("merged.profdata");
    workspace::build(Command::new(&options.llvm_profdata).arg("merge").args(raw).arg("-o").arg(&merged))?;
    let mut command = Command::new(&options.llvm_cov);
    let output = command.args(["export", "--format=lcov", "--instr-profile"]).arg(merged).arg(executable).output()?;
    ensure!(output.status.success(), "llvm-cov failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Takes the files in `folder` and below it, but for those in `c/`: PUC Lua has no C data to compare with.
fn read_lcov(report: &str, folder: &Path) -> Lines {
    let read_line = |line: &str| {
        let (number, count) = line.strip_prefix("DA:")?.split_once(',')?;
        Some((number.parse().ok()?, count != "0"))
    };
    let read_file = |record: &str| {
        let file = Path::new(record.lines().find_map(|line| line.strip_prefix("SF:"))?);
        let is_wanted = file.starts_with(folder) && !file.starts_with(folder.join("c"));
        is_wanted.then(|| (file.to_owned(), record.lines().filter_map(read_line).collect()))
    };
    report.split("end_of_record").filter_map(read_file).collect()
}

fn short_name(file: &Path) -> String {
    file.strip_prefix(workspace::root().join(BUILDER)).unwrap_or(file).display().to_string()
}

fn print_missed(lines: &Lines) -> Result<()> {
    for (file, own) in lines {
        for (number, text) in (1..).zip(std::fs::read_to_string(file)?.lines()) {
            if own.get(&number) == Some(&false) {
                println!("{}:{number}: {}", short_name(file), text.trim());
            }
        }
    }
    Ok(())
}

/// Returns the percentage.
fn print_share<'a>(name: &str, lines: impl Iterator<Item = &'a bool>) -> f64 {
    let (reached, all) = lines.fold((0, 0), |(reached, all), &line| (reached + u32::from(line), all + 1));
    let percent = 100.0 * f64::from(reached) / f64::from(all);
    println!("{name:<28}{reached:>5} of {all:>5} {percent:>6.1}%");
    percent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_of_the_builder_count_but_for_c_data() {
        let report = "SF:/b/core/a.rs\nFNDA:3,f\nDA:1,3\nDA:2,0\nend_of_record\nSF:/b/c/d.rs\nDA:1,0\nend_of_record\n";
        let expected = Lines::from([("/b/core/a.rs".into(), [(1, true), (2, false)].into())]);
        assert_eq!(read_lcov(report, Path::new("/b")), expected);
    }
}
