//! Runs many programs in one process, each in a new state. An emulator then translates Gibbous's own code once for all
//! of them, which is over half of its work on a single program.

use crate::engines::Engine;
use crate::process::{self, Outcome};
use crate::target::Target;
use crate::workspace;
use anyhow::Result;
use gibbous_bytecode::Dialect;
use std::path::PathBuf;

/// A build of Gibbous, with the C module that makes the states.
pub struct Runner {
    gibbous: Engine,
    module: PathBuf,
}

impl Runner {
    pub fn build(gibbous: &Engine, target: &Target, dialect: Dialect) -> Result<Runner> {
        std::fs::create_dir_all(target.folder())?;
        let module = target.folder().join(format!("together-{}.so", dialect.version));
        let source = workspace::root().join("crates/xtask/src/differential/together.c");
        target.build_module(&source, dialect, &module)?;
        Ok(Runner { gibbous: gibbous.clone(), module })
    }

    pub fn run(&self, script: &str, options: &str, cpu_seconds: u64) -> Result<Outcome> {
        let mut command = self.gibbous.command();
        command.args(options.split_whitespace()).arg("-").arg(&self.module);
        process::run(command, script.as_bytes(), self.gibbous.allowance(cpu_seconds))
    }
}

/// The script that runs these programs. Its argument is the module.
pub fn script(sources: impl Iterator<Item = String>) -> String {
    let calls: String = sources.map(|source| format!("run [========[\n{source}]========]\n")).collect();
    format!("local run = assert(package.loadlib(..., 'run_alone'))\n{calls}")
}
