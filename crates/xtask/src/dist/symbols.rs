//! Keeping debug symbols apart from the command and the shared libraries.
//!
//! Those of `lib/liblua5.4.so.0` go to `lib/.debug/liblua5.4.so.0.debug`. The stripped file keeps that name, by which
//! gdb, perf and Valgrind find them there, and its build id, by which they find them in `/usr/lib/debug`. It also keeps
//! all that is used as it runs: the symbols that it exports, and the tables for unwinding.

use crate::target::Target;
use crate::workspace::build;
use anyhow::{Context, Result};
use object::Object;
use std::fs;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = ".debug";

pub fn file_of(binary: &Path) -> PathBuf {
    let name = binary.file_name().expect("a binary has a name");
    binary.with_file_name(FOLDER).join(format!("{}.debug", name.display()))
}

pub fn split(target: &Target, binary: &Path) -> Result<()> {
    let symbols = file_of(binary);
    fs::create_dir_all(binary.with_file_name(FOLDER))?;
    build(target.tool("objcopy").args(["--only-keep-debug", "--compress-debug-sections"]).args([binary, &symbols]))?;
    build(target.tool("objcopy").args(["--strip-all", "--add-gnu-debuglink"]).args([&symbols, binary]))
}

/// In hexadecimal.
pub fn build_id(binary: &Path) -> Result<String> {
    let bytes = fs::read(binary)?;
    let id = object::File::parse(&*bytes)?.build_id()?;
    let id = id.with_context(|| format!("the linker gave {} no build id", binary.display()))?;
    Ok(id.iter().map(|byte| format!("{byte:02x}")).collect())
}
