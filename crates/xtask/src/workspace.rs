//! Where things are in the checkout and its target folder, and running the tools that build there.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders deep")
}

pub fn target_folder() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

/// Runs a build tool, which reports its own errors.
pub fn build(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {name}"))?;
    ensure!(status.success(), "{name} failed");
    Ok(())
}

/// Keeps an input that showed a fault, and returns where.
pub fn save_finding(task: &str, name: &str, contents: &[u8]) -> Result<PathBuf> {
    let folder = target_folder().join(task);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join(name), contents)?;
    Ok(folder.join(name))
}
