//! Runs every `tests/lua/<topic>/<property>.lua` in every execution mode, from its own folder. A script passes if it
//! exits normally and prints what its `.out` file holds, if it has one. Those files are PUC Lua 5.4.8's output; set
//! `GIBBOUS_PUC_LUA` to that interpreter to check them against it too. The topic `lua55` is run as Lua 5.5, and its
//! reference is `GIBBOUS_PUC_LUA55`. Those that start with `lua51` are run as Lua 5.1, beside `GIBBOUS_LUAJIT`, and
//! those that start with `puc51` beside `GIBBOUS_PUC_LUA51`.
//!
//! Each run is a test named `<topic>::<property>::<mode>`, so `cargo test --test scripts -- tables:: --skip alloc` or
//! any other part of a name chooses among them.

mod common;

use common::GIBBOUS;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

/// An emergency collection keeps what is in stale registers, and so makes old what this script expects to die young.
const UPSET_BY_EMERGENCIES: &[&str] = &["hot_code::stripped_loops_hold_no_stale_objects"];

type Check = fn(&Script) -> Result<(), Failed>;

const MODES: &[(&str, Check)] = &[
    ("interpreted", |script| script.passes(&script.run(GIBBOUS, &["--jit=off"]))),
    ("hot", |script| script.passes_compiled(&["--jit=on"])),
    ("eager", |script| script.passes_compiled(&["--jit=eager"])),
    ("stress", |script| script.passes_compiled(&["--jit=eager", "--stress=deopt,gc"])),
    ("threads", |script| script.passes_compiled(&["--jit=eager", "--stress=threads,gc"])),
    ("alloc", Script::survives_failed_allocations),
];

#[derive(Clone)]
struct Script {
    topic: String,
    /// `<topic>::<property>`.
    name: String,
    path: PathBuf,
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).expect("the folder can be listed").map(|entry| entry.expect("the entry can be read").path())
}

fn scripts() -> Vec<Script> {
    let topics = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/lua")).filter(|path| path.is_dir());
    let files = topics.flat_map(|topic| entries(&topic));
    let mut scripts: Vec<_> =
        files.filter(|file| file.extension() == Some(OsStr::new("lua"))).map(Script::new).collect();
    scripts.sort_by(|left, right| left.name.cmp(&right.name));
    assert!(!scripts.is_empty());
    scripts
}

/// One of the figures that `--stats` has printed.
fn figure(output: &Output, name: &str) -> Result<u64, Failed> {
    let errors = String::from_utf8_lossy(&output.stderr);
    let found = errors.lines().rev().find_map(|line| line.parse::<serde_json::Value>().ok()?[name].as_u64());
    found.ok_or_else(|| format!("no count of {name}, and {}\n{errors}", output.status).into())
}

/// The ends of the names of the topics that also run under `--coverage`.
const COVERED_TOPICS: [&str; 4] = ["language", "debug", "lua51_syntax", "lua55"];

fn compare_lines(expected: &[u8], actual: &[u8]) -> Result<(), Failed> {
    if expected == actual {
        return Ok(());
    }
    let lines = |text: &[u8]| text.split(|&byte| byte == b'\n').map(|line| line.escape_ascii().to_string()).collect();
    let (expected, actual): (Vec<_>, Vec<_>) = (lines(expected), lines(actual));
    let index = expected.iter().zip(&actual).take_while(|(expected, actual)| expected == actual).count();
    Err(format!("line {}: expected {:?}, got {:?}", index + 1, expected.get(index), actual.get(index)).into())
}

impl Script {
    fn new(path: PathBuf) -> Script {
        let stem = |path: &Path| path.file_stem().unwrap().to_string_lossy().into_owned();
        let topic = stem(path.parent().unwrap());
        Script { name: format!("{topic}::{}", stem(&path)), topic, path }
    }

    /// The option that chooses its dialect, and the variable that names that dialect's own implementation.
    fn dialect(&self) -> (&'static str, &'static str) {
        match self.topic.split('_').next() {
            Some("lua55") => ("--lua=5.5", "GIBBOUS_PUC_LUA55"),
            Some("lua51") => ("--lua=5.1", "GIBBOUS_LUAJIT"),
            Some("puc51") => ("--lua=5.1-puc", "GIBBOUS_PUC_LUA51"),
            _ => ("--lua=5.4", "GIBBOUS_PUC_LUA"),
        }
    }

    fn run(&self, interpreter: impl AsRef<OsStr>, options: &[&str]) -> Output {
        let is_ours = interpreter.as_ref() == GIBBOUS;
        let mut command = Command::new(interpreter);
        let (dialect, reference) = self.dialect();
        // LuaJIT's compiled code sometimes disagrees with its interpreter.
        command.args(if is_ours { Some(dialect) } else { (reference == "GIBBOUS_LUAJIT").then_some("-joff") });
        command.args(options).arg(self.path.file_name().unwrap());
        command.current_dir(self.path.parent().unwrap()).stdin(Stdio::null());
        for version in ["", "_5_4", "_5_5"] {
            command.env(format!("LUA_PATH{version}"), "../?.lua;./?.lua").env(format!("LUA_INIT{version}"), "");
        }
        command.env_remove("GIBBOUS_OPTIONS");
        command.output().expect("the interpreter starts")
    }

    fn expected_output(&self) -> Option<Vec<u8>> {
        fs::read(self.path.with_extension("out")).ok()
    }

    fn passes(&self, output: &Output) -> Result<(), Failed> {
        if !output.status.success() {
            return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
        }
        self.expected_output().map_or(Ok(()), |expected| compare_lines(&expected, &output.stdout))
    }

    /// A script about hot code would pass for the wrong reason if it never got hot.
    fn passes_compiled(&self, options: &[&str]) -> Result<(), Failed> {
        if !self.topic.ends_with("hot_code") || !cfg!(feature = "jit") {
            return self.passes(&self.run(GIBBOUS, options));
        }
        let output = self.run(GIBBOUS, &[options, &["--stats"]].concat());
        self.passes(&output)?;
        if figure(&output, "compiled_functions")? == 0 { Err("nothing was compiled".into()) } else { Ok(()) }
    }

    /// Probes change nothing that a script can see.
    fn passes_with_probes(&self) -> Result<(), Failed> {
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.info", self.name));
        fs::write(&file, "")?;
        self.passes(&self.run(GIBBOUS, &["--jit=eager", &format!("--coverage={}", file.display())]))
    }

    /// Most failed allocations are tried again, and then nothing may show. One that becomes an error ends the script,
    /// whose output must be right so far, or else is caught, after which the script may do anything but crash.
    fn survives_failed_allocations(&self) -> Result<(), Failed> {
        let output = self.run(GIBBOUS, &["--jit=eager", "--stress=alloc", "--stats"]);
        let (raised, errors) = (figure(&output, "memory_errors")?, String::from_utf8_lossy(&output.stderr));
        if raised == 0 && !UPSET_BY_EMERGENCIES.contains(&self.name.as_str()) {
            return self.passes(&output);
        }
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(format!("{}\n{errors}", output.status).into());
        }
        let was_uncaught = raised == 1 && errors.starts_with(&format!("{GIBBOUS}: not enough memory\n"));
        match self.expected_output() {
            Some(expected) if was_uncaught && !expected.starts_with(&output.stdout) => {
                compare_lines(&expected, &output.stdout)
            }
            _ => Ok(()),
        }
    }

    fn trials(&self) -> Vec<Trial> {
        let trial = |&(mode, check): &(&str, Check)| {
            let script = self.clone();
            Trial::test(format!("{}::{mode}", self.name), move || check(&script))
        };
        let mut trials: Vec<_> = MODES.iter().map(trial).collect();
        if cfg!(feature = "jit") && COVERED_TOPICS.iter().any(|topic| self.topic.ends_with(topic)) {
            trials.push(trial(&("covered", Script::passes_with_probes)));
        }
        // PUC Lua has no FFI, and what only Gibbous has is in topics that end with `own`.
        if let Some(reference) = std::env::var_os(self.dialect().1)
            && self.topic != "ffi"
            && !self.topic.ends_with("_own")
        {
            let script = self.clone();
            trials.push(Trial::test(format!("{}::puc", self.name), move || script.passes(&script.run(reference, &[]))));
        }
        trials
    }
}

#[cfg(feature = "jit")]
fn the_scripts_reach_every_operation_and_take_every_kind_of_exit() -> Result<(), Failed> {
    use gibbous_vm::deopt::Reason;
    use std::collections::BTreeSet;

    let mut unreached: BTreeSet<&str> = gibbous_jit::OPERATIONS.iter().chain(Reason::COUNTERS).copied().collect();
    // The IR shows the first four only as operands, and code never leaves by the exit that describes a call. Eager
    // code is never lean.
    unreached.retain(|name| !["Constant", "Object", "Phi", "Virtual", "exits_Call", "exits_Outgrown"].contains(name));
    for script in scripts() {
        let output = script.run(GIBBOUS, &["--jit=eager", "--dump=ir", "--stats"]);
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            if let Some(instruction) = line.strip_prefix("    ") {
                let operation = instruction.split_once(" = ").map_or(instruction, |(_, operation)| operation);
                unreached.remove(operation.split(['(', ' ']).next().unwrap());
            } else if let Ok(figures) = line.parse::<serde_json::Value>() {
                unreached.retain(|&name| figures[name].as_u64().is_none_or(|count| count == 0));
            }
        }
        if unreached.is_empty() {
            return Ok(());
        }
    }
    Err(format!("no script reaches {unreached:?}").into())
}

fn main() -> ExitCode {
    let mut trials = Vec::new();
    // It takes the longest, so it starts first.
    #[cfg(feature = "jit")]
    trials.push(Trial::test(
        "the_scripts_reach_every_operation_and_take_every_kind_of_exit",
        the_scripts_reach_every_operation_and_take_every_kind_of_exit,
    ));
    trials.extend(scripts().iter().flat_map(Script::trials));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
