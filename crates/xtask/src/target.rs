//! The machine that a task builds for. For another processor than this one's, it takes Debian's cross tools and
//! libraries, and runs what it has built in QEMU.

use crate::engines::Engine;
use crate::workspace;
use anyhow::Result;
use gibbous_bytecode::Dialect;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const TRIPLES: [&str; 2] = ["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"];

#[derive(Clone, Default, clap::Args)]
pub struct Target {
    /// Build for this target, and run under QEMU [default: this machine]
    #[arg(long = "target", value_name = "TRIPLE", value_parser = TRIPLES)]
    triple: Option<String>,
    /// The size of a page under QEMU
    #[arg(long, requires = "triple", value_name = "BYTES")]
    page_size: Option<u32>,
}

impl Target {
    /// As Rust and Linux name it.
    pub fn architecture(&self) -> &str {
        self.triple.as_ref().and_then(|triple| triple.split('-').next()).unwrap_or(std::env::consts::ARCH)
    }

    pub fn debian_architecture(&self) -> &str {
        if self.architecture() == "aarch64" { "arm64" } else { "amd64" }
    }

    pub fn is_foreign(&self) -> bool {
        self.architecture() != std::env::consts::ARCH
    }

    /// What the names of the cross tools start with, and the folder of their libraries in `/usr`.
    fn prefix(&self) -> String {
        format!("{}-linux-gnu", self.architecture())
    }

    pub fn c_compiler(&self) -> String {
        if self.is_foreign() { format!("{}-gcc", self.prefix()) } else { "cc".into() }
    }

    /// Compiles a C module for a dialect.
    pub fn build_module(&self, source: &Path, dialect: Dialect, module: &Path) -> Result<()> {
        let mut compile = Command::new(self.c_compiler());
        compile.args(["-O2", "-shared", "-fPIC", "-I"]).arg(workspace::root().join(crate::dist::headers(dialect)));
        workspace::build(compile.arg(source).arg("-o").arg(module))
    }

    /// One of the GNU binary utilities.
    pub fn tool(&self, name: &str) -> Command {
        Command::new(if self.is_foreign() { format!("{}-{name}", self.prefix()) } else { name.into() })
    }

    /// Where what is made for it goes.
    pub fn folder(&self) -> PathBuf {
        workspace::target_folder().join(self.triple.as_deref().unwrap_or_default())
    }

    /// The words before a program's own on the command line that runs it. There are none for this machine.
    pub fn emulator(&self) -> Vec<String> {
        if !self.is_foreign() {
            return Vec::new();
        }
        let mut words = vec![format!("qemu-{}", self.architecture()), "-L".into(), format!("/usr/{}", self.prefix())];
        // The oldest version of the architecture, so that a later instruction fails.
        words.extend(["-cpu", "cortex-a72"].map(String::from).into_iter().filter(|_| self.architecture() == "aarch64"));
        // QEMU keeps a record of every page that was ever reserved, so the heap's windows would fill the machine's memory.
        // In so small an address space there are none.
        words.extend(["-R", "16G"].map(String::from));
        words.extend(self.page_size.into_iter().flat_map(|size| ["-p".into(), size.to_string()]));
        words
    }

    pub fn engine(&self, program: PathBuf) -> Result<Engine> {
        Engine::at(program)?.under(&self.emulator())
    }

    /// A command of Cargo's, on the release profile.
    pub fn cargo(&self, command: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([command, "--release"]).current_dir(workspace::root());
        let Some(triple) = &self.triple else { return cargo };
        cargo.args(["--target", triple]);
        if self.is_foreign() {
            let variable = |name: &str| format!("CARGO_TARGET_{}_{name}", triple.to_uppercase().replace('-', "_"));
            cargo.env(variable("LINKER"), self.c_compiler()).env(variable("RUNNER"), self.emulator().join(" "));
        }
        cargo
    }

    /// Builds the targets that `selection` picks from the whole workspace. Naming packages instead would give their
    /// dependencies other features than `cargo build` does, and so compile everything a second time.
    pub fn build_release(&self, selection: &[&str]) -> Result<()> {
        workspace::build(self.cargo("build").args(selection))
    }
}
