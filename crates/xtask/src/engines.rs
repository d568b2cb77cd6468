//! Finds the Lua implementations that the tasks run, builds ours, and names its modes.

use crate::target::Target;
use anyhow::{Context, Result};
use clap::ValueEnum;
use gibbous_bytecode::Dialect;
use std::path::PathBuf;
use std::process::Command;

const EMULATION_SLOWDOWN: u64 = 20;

#[derive(clap::Args)]
pub struct Locations {
    /// Use target/release/gibbous as it is
    #[arg(long)]
    no_build: bool,
    /// Use this executable instead of building one
    #[arg(long, value_name = "FILE")]
    gibbous: Option<PathBuf>,
    #[command(flatten)]
    pub target: Target,
    /// With --target, compare with this executable for this machine instead of building one
    #[arg(long, requires = "triple", value_name = "FILE")]
    native: Option<PathBuf>,
    #[command(flatten)]
    pub peers: Peers,
}

#[derive(clap::Args)]
pub struct Peers {
    /// PUC Lua 5.4 [default: lua5.4 on the PATH]
    #[arg(long, env = "GIBBOUS_PUC_LUA", value_name = "FILE")]
    puc_lua: Option<PathBuf>,
    /// PUC Lua 5.5 [default: lua5.5 on the PATH]
    #[arg(long, env = "GIBBOUS_PUC_LUA55", value_name = "FILE")]
    puc_lua55: Option<PathBuf>,
    /// LuaJIT [default: luajit on the PATH]
    #[arg(long, env = "GIBBOUS_LUAJIT", value_name = "FILE")]
    luajit: Option<PathBuf>,
    /// Node, for the benchmarks [default: node on the PATH]
    #[arg(long, env = "GIBBOUS_NODE", value_name = "FILE")]
    node: Option<PathBuf>,
    /// Bun, for the benchmarks [default: bun on the PATH]
    #[arg(long, env = "GIBBOUS_BUN", value_name = "FILE")]
    bun: Option<PathBuf>,
}

/// An executable with the options that select one of its modes.
#[derive(Clone)]
pub struct Engine {
    program: PathBuf,
    options: Vec<String>,
    variables: Vec<(&'static str, PathBuf)>,
    is_emulated: bool,
}

/// The ways of running a program that must all agree.
#[derive(Clone, Copy, ValueEnum)]
pub enum Mode {
    Off,
    On,
    Eager,
    Deopt,
    Gc,
    Threads,
}

impl Mode {
    /// The modes that were asked for, or all if none was.
    pub fn chosen(asked: &[Mode]) -> &[Mode] {
        if asked.is_empty() { Mode::value_variants() } else { asked }
    }

    pub fn options(self, seed: u64) -> String {
        match self {
            Mode::Off => "--jit=off".into(),
            Mode::On => "--jit=on".into(),
            Mode::Eager => "--jit=eager".into(),
            Mode::Deopt => format!("--jit=eager --stress=deopt --seed={seed}"),
            Mode::Gc => format!("--jit=eager --stress=gc --seed={seed}"),
            Mode::Threads if seed.is_multiple_of(2) => format!("--jit=eager --stress=threads --seed={seed}"),
            Mode::Threads => format!("--jit=eager --stress=threads,gc --seed={seed}"),
        }
    }
}

/// The value of a task's `--lua`.
pub fn parse_dialect(version: &str) -> Result<Dialect> {
    Dialect::of_version(version).context("no dialect has that version")
}

impl Locations {
    /// Gibbous for the target.
    pub fn gibbous(&self) -> Result<Engine> {
        self.given_or_built(&self.gibbous, &self.target)
    }

    /// Gibbous for this machine, with which that for another is compared.
    pub fn native_gibbous(&self) -> Result<Engine> {
        self.given_or_built(&self.native, &Target::default())
    }

    fn given_or_built(&self, given: &Option<PathBuf>, target: &Target) -> Result<Engine> {
        if given.is_none() && !self.no_build {
            target.build_release(&["--bin", "gibbous"])?;
        }
        target.engine(given.clone().unwrap_or_else(|| target.folder().join("release/gibbous")))
    }
}

impl Peers {
    pub fn puc_lua(&self) -> Result<Option<Engine>> {
        self.puc_lua_of(Dialect::Lua54)
    }

    pub fn puc_lua_of(&self, dialect: Dialect) -> Result<Option<Engine>> {
        let found = self.given(dialect).0.or_else(|| which::which(format!("lua{}", dialect.version)).ok());
        found.map(Engine::at).transpose()
    }

    /// The implementation that a dialect has to agree with.
    pub fn oracle(&self, dialect: Dialect) -> Result<Engine> {
        let variable = self.given(dialect).1;
        if dialect == Dialect::Lua51 {
            // Its compiled code sometimes disagrees with its interpreter.
            return Ok(self.luajit()?.with_context(|| format!("LuaJIT is needed: set {variable}"))?.with("-joff"));
        }
        self.puc_lua_of(dialect)?.with_context(|| format!("PUC Lua {} is needed: set {variable}", dialect.release))
    }

    /// The path that was given for a dialect's PUC Lua, and the variable that gives it.
    fn given(&self, dialect: Dialect) -> (Option<PathBuf>, &'static str) {
        match dialect {
            Dialect::Lua54 => (self.puc_lua.clone(), "GIBBOUS_PUC_LUA"),
            Dialect::Lua55 => (self.puc_lua55.clone(), "GIBBOUS_PUC_LUA55"),
            Dialect::Lua51 | Dialect::Lua51Puc => (self.luajit.clone(), "GIBBOUS_LUAJIT"),
        }
    }

    pub fn luajit(&self) -> Result<Option<Engine>> {
        find(&self.luajit, "luajit")
    }

    pub fn node(&self) -> Result<Option<Engine>> {
        find(&self.node, "node")
    }

    pub fn bun(&self) -> Result<Option<Engine>> {
        find(&self.bun, "bun")
    }
}

fn find(given: &Option<PathBuf>, name: &str) -> Result<Option<Engine>> {
    given.clone().or_else(|| which::which(name).ok()).map(Engine::at).transpose()
}

impl Engine {
    pub fn at(program: PathBuf) -> Result<Self> {
        let found = which::which(&program).with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self {
            program: std::path::absolute(found)?,
            options: Vec::new(),
            variables: Vec::new(),
            is_emulated: false,
        })
    }

    /// The same program, run by an emulator with these words, if there are any.
    pub fn under(self, emulator: &[String]) -> Result<Self> {
        let Some((program, words)) = emulator.split_first() else { return Ok(self) };
        let options = [words, &[self.program.to_string_lossy().into()], &self.options].concat();
        Ok(Self { program: Self::at(program.into())?.program, options, is_emulated: true, ..self })
    }

    /// The processor time that it may take for what would be allowed `seconds` without an emulator.
    pub fn allowance(&self, seconds: u64) -> u64 {
        if self.is_emulated { EMULATION_SLOWDOWN * seconds } else { seconds }
    }

    /// `options` are separated by spaces.
    pub fn with(&self, options: &str) -> Self {
        let options = self.options.iter().cloned().chain(options.split_whitespace().map(String::from)).collect();
        Self { options, ..self.clone() }
    }

    /// Gibbous in a dialect. The default one takes no option, so that any release can be run.
    pub fn speaking(&self, dialect: Dialect) -> Self {
        if dialect == Dialect::default() { self.clone() } else { self.with(&format!("--lua={}", dialect.version)) }
    }

    /// Sets an environment variable for its runs.
    pub fn with_variable(mut self, name: &'static str, value: PathBuf) -> Self {
        self.variables.push((name, value));
        self
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.options).envs(self.variables.iter().cloned());
        command
    }
}

impl std::fmt::Display for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.program.display())?;
        self.options.iter().try_for_each(|option| write!(formatter, " {option}"))
    }
}
