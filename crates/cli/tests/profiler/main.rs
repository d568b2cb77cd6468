//! Profiles, explanations, snapshots and coverage, as a user meets them.

#[path = "../common/mod.rs"]
mod common;
mod coverage;
mod explain;
mod formats;
mod memory;
mod on_demand;
mod stacks;

use common::{GIBBOUS, IS_EMULATED};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Defines `busy(f)`, which calls `f` for long enough to be sampled dozens of times, and to dwarf the start of the
/// process. It takes one line.
const BUSY: &str = if IS_EMULATED {
    "local function busy(f) local stop = os.clock() + 1.5 while os.clock() < stop do f() end end\n"
} else {
    "local function busy(f) local stop = os.clock() + 0.25 while os.clock() < stop do f() end end\n"
};

/// A test's own folder, with its script in `s.lua`.
struct Folder(PathBuf);

impl Folder {
    fn with(script: &str) -> Folder {
        let test = std::thread::current().name().unwrap().replace(':', "-");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("profiler").join(test);
        std::fs::remove_dir_all(&folder).ok();
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("s.lua"), script).unwrap();
        Folder(folder)
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = Command::new(GIBBOUS);
        command.args(options).arg("s.lua").env_clear().current_dir(&self.0);
        command
    }

    fn output(&self, options: &[&str]) -> Output {
        self.command(options).output().unwrap()
    }

    /// Runs the script, which must succeed, and gives what it has written on standard error.
    #[track_caller]
    fn run(&self, options: &[&str]) -> String {
        let output = self.output(options);
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{:?}: {errors}", output.status);
        errors
    }

    fn add(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.0.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.join(file)).unwrap()
    }

    #[track_caller]
    fn profile(&self, options: &[&str]) -> Folded {
        self.run(&[options, &["--profile=p.folded"]].concat());
        Folded(self.read("p.folded"))
    }
}

const DIALECTS: [&str; 3] = ["--lua=5.4", "--lua=5.5", "--lua=5.1"];

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

struct Folded(String);

impl Folded {
    /// The percentage of the time in stacks that contain `part`. A stack ends in a semicolon here.
    fn share(&self, part: &str) -> f64 {
        let stacks = self.0.lines().map(|line| line.rsplit_once(' ').unwrap());
        let time = |part: &str| -> f64 {
            let matching = stacks.clone().filter(|(stack, _)| format!("{stack};").contains(part));
            matching.map(|(_, time)| time.parse::<f64>().unwrap()).sum()
        };
        100.0 * time(part) / time("")
    }

    #[track_caller]
    fn has(&self, part: &str, least: f64) {
        assert!(self.share(part) >= least, "{part} has {:.1}% of\n{}", self.share(part), self.0);
    }
}
