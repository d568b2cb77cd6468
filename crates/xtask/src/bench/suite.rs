//! Which programs a folder holds, and how to run each.

use crate::target::Target;
use crate::workspace;
use anyhow::{Context, Result, ensure};
use gibbous_bytecode::Dialect;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The outer and inner iterations of each Are We Fast Yet program as a whole process, and its inner ones in a warm run.
const HARNESS_ARGUMENTS: &str = include_str!("../../../../benchmarks/are-we-fast-yet.json");

pub const WARM_ITERATIONS: u32 = 10;

pub struct Program {
    pub name: String,
    pub arguments: Vec<String>,
    /// Such a program fails if its result is wrong, and may print timings, so its output is not compared.
    pub checks_itself: bool,
    /// Only the best of its iterations counts.
    pub is_warm: bool,
    /// It runs under a count hook, and says on standard error how often that has fired.
    pub is_hooked: bool,
}

impl Program {
    fn new(name: &str, arguments: Vec<String>) -> Self {
        Self { name: name.into(), arguments, checks_itself: false, is_warm: false, is_hooked: false }
    }

    pub fn start_up() -> Self {
        Self::new("start-up", vec!["-e".into(), "do end".into()])
    }

    /// For a program of Are We Fast Yet.
    pub fn warm_up(&mut self) -> Result<()> {
        ensure!(self.checks_itself, "only Are We Fast Yet has warm runs");
        let size = sizes()?[&self.name]["warm"].to_string();
        self.arguments.splice(2.., [WARM_ITERATIONS.to_string(), size]);
        self.is_warm = true;
        Ok(())
    }

    /// It goes without `table.new`, which only some engines have, and which would change its instructions.
    pub fn hook(&mut self, count: u32) {
        let prelude = format!(
            "package.preload['table.new'] = error
             local events = 0 debug.sethook(function() events = events + 1 end, '', {count})
             HOOK_REPORT = setmetatable({{}}, {{ __gc = function() io.stderr:write(events, ' events') end }})"
        );
        self.arguments.splice(..0, ["-e".into(), prelude]);
        self.is_hooked = true;
    }
}

pub fn is_harnessed(folder: &Path) -> bool {
    folder.join("harness.lua").exists()
}

pub fn title(folder: &Path) -> String {
    if is_harnessed(folder) {
        return "Are We Fast Yet".into();
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

/// The seconds of the quickest iteration that a harness has reported.
pub fn best_iteration(output: &[u8]) -> Option<f64> {
    let microseconds = |line: &str| line.split_once("runtime: ")?.1.strip_suffix("us")?.parse::<f64>().ok();
    String::from_utf8_lossy(output).lines().filter_map(microseconds).reduce(f64::min).map(|best| best / 1e6)
}

pub fn programs(folder: &Path, only: &[String]) -> Result<Vec<Program>> {
    let mut programs = if is_harnessed(folder) { harnessed()? } else { scripts(folder)? };
    for name in only {
        ensure!(programs.iter().any(|program| program.name.eq_ignore_ascii_case(name)), "there is no program '{name}'");
    }
    programs.retain(|program| only.is_empty() || only.iter().any(|name| program.name.eq_ignore_ascii_case(name)));
    ensure!(!programs.is_empty(), "{} has no Lua programs", folder.display());
    Ok(programs)
}

pub fn module_folder() -> PathBuf {
    workspace::target_folder().join("bench")
}

/// How a folder's programs reach its C code.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    CApi,
    Ffi,
}

/// Compiles each C file in `folder` to a library that every engine loads. One that opens no module is for the FFI.
pub fn build_modules(folder: &Path, dialect: Dialect) -> Result<Option<Binding>> {
    let mut binding = None;
    for entry in folder.read_dir()? {
        let source = entry?.path();
        if source.extension().is_some_and(|extension| extension == "c") {
            build_module(&source, &module_folder(), dialect)?;
            binding =
                Some(if std::fs::read_to_string(source)?.contains("luaopen_") { Binding::CApi } else { Binding::Ffi });
        }
    }
    Ok(binding)
}

fn build_module(source: &Path, folder: &Path, dialect: Dialect) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let module = folder.join(source.file_name().unwrap_or_default()).with_extension("so");
    Target::default().build_module(source, dialect, &module)
}

/// Builds a program as it is written in C, and gives the executable.
pub fn build_c_version(mut compiler: Command, folder: &Path, program: &Program) -> Result<PathBuf> {
    std::fs::create_dir_all(module_folder())?;
    let (source, executable) = (folder.join(format!("c/{}.c", program.name)), module_folder().join(&program.name));
    workspace::build(compiler.args(["-O3", "-mavx2"]).arg(source).arg("-lm").arg("-o").arg(&executable))?;
    Ok(executable)
}

/// Builds the module from which the harness of Are We Fast Yet gets the time, and gives its folder.
pub fn build_clock() -> Result<PathBuf> {
    let folder = module_folder().join("clock");
    build_module(&workspace::root().join("crates/xtask/src/bench/socket.c"), &folder, Dialect::default())
        .map(|()| folder)
}

fn sizes() -> Result<BTreeMap<String, serde_json::Value>> {
    Ok(serde_json::from_str(HARNESS_ARGUMENTS)?)
}

fn harnessed() -> Result<Vec<Program>> {
    let programs = sizes()?.into_iter().map(|(name, sizes)| {
        let [outer, inner] = [0, 1].map(|index| sizes["whole"][index].to_string());
        Program { checks_itself: true, ..Program::new(&name, vec!["harness.lua".into(), name.clone(), outer, inner]) }
    });
    Ok(programs.collect())
}

fn scripts(folder: &Path) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".lua") {
            programs.push(Program::new(name, vec![format!("./{name}.lua")]));
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_best_iteration_is_the_quickest_and_not_the_average() {
        let output = b"A: iterations=1 runtime: 900us\nA: iterations=1 runtime: 500us\nA: iterations=2 average: 7us\n";
        assert_eq!([&output[..], b""].map(super::best_iteration), [Some(0.0005), None]);
    }
}
