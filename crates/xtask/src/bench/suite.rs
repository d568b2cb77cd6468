//! Which programs a folder holds, and how to run each.

use crate::workspace;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The outer and inner iterations of each Are We Fast Yet program.
const HARNESS_ARGUMENTS: &str = include_str!("../../../../benchmarks/are-we-fast-yet.json");

pub struct Program {
    pub name: String,
    pub arguments: Vec<String>,
    /// Such a program fails if its result is wrong, and may print timings, so its output is not compared.
    pub checks_itself: bool,
}

impl Program {
    pub fn start_up() -> Self {
        Self { name: "start-up".into(), arguments: vec!["-e".into(), String::new()], checks_itself: false }
    }
}

pub fn programs(folder: &Path, only: &[String]) -> Result<Vec<Program>> {
    let mut programs = if folder.join("harness.lua").exists() { harnessed()? } else { scripts(folder)? };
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
pub fn build_modules(folder: &Path, dialect: gibbous_bytecode::Dialect) -> Result<Option<Binding>> {
    let mut binding = None;
    for entry in folder.read_dir()? {
        let source = entry?.path();
        if source.extension().is_some_and(|extension| extension == "c") {
            std::fs::create_dir_all(module_folder())?;
            let module = module_folder().join(source.file_name().unwrap_or_default()).with_extension("so");
            let mut compile = Command::new("cc");
            compile.args(["-O2", "-shared", "-fPIC", "-I"]).arg(workspace::root().join(crate::dist::headers(dialect)));
            workspace::build(compile.arg(&source).arg("-o").arg(module))?;
            binding =
                Some(if std::fs::read_to_string(source)?.contains("luaopen_") { Binding::CApi } else { Binding::Ffi });
        }
    }
    Ok(binding)
}

fn harnessed() -> Result<Vec<Program>> {
    let manifest: BTreeMap<String, [u32; 2]> = serde_json::from_str(HARNESS_ARGUMENTS)?;
    let programs = manifest.into_iter().map(|(name, [outer, inner])| Program {
        arguments: vec!["harness.lua".into(), name.clone(), outer.to_string(), inner.to_string()],
        name,
        checks_itself: true,
    });
    Ok(programs.collect())
}

fn scripts(folder: &Path) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".lua") {
            programs.push(Program {
                name: name.into(),
                arguments: vec![format!("./{name}.lua")],
                checks_itself: false,
            });
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}
