//! Times whole processes, or their best iterations, on each engine. The engines take turns on each program, and a ratio is
//! the median of those of the rounds, so that it means something on a noisy machine.

mod chart;
pub mod cliffs;
pub mod debugger;
pub mod instructions;
mod ratio;
mod report;
mod suite;

use crate::engines::{Engine, Locations, parse_dialect};
use crate::process::{self, Outcome};
use crate::workspace;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use gibbous_bytecode::Dialect;
use report::{Measurement, Report, Row, Runs};
use std::path::{Path, PathBuf};
use std::process::Command;
use suite::{Binding, Program};

const CPU_SECONDS: u64 = 300;

/// The exit code of a program that needs something which is not here, or which this engine lacks.
const SKIPPED: i32 = 77;

/// Start-up is so short that it takes many more rounds to see it undisturbed.
const START_UP_ROUNDS: u32 = 100;

#[derive(clap::Args)]
pub struct Options {
    /// Folders of Lua programs, or the Lua folder of Are We Fast Yet [default: benchmarks]
    folders: Vec<PathBuf>,
    /// Run only these programs
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "NAME")]
    only: Vec<String>,
    /// The dialect that Gibbous runs them in. The peer of 5.1 is LuaJIT alone
    #[arg(long, default_value = "5.4", value_parser = parse_dialect, value_name = "VERSION")]
    lua: Dialect,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The last is compared with each of the others [default: the peers that are found and can run them, interpreter, gibbous]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "ENGINE")]
    engines: Vec<EngineName>,
    /// Time the best of ten iterations in one process, for Are We Fast Yet [default engines: luajit, node, bun, gibbous]
    #[arg(long)]
    warm: bool,
    /// Run under a count hook, which must fire as often on every engine [default engines: puc, gibbous]
    #[arg(long, value_name = "COUNT", conflicts_with = "warm")]
    hook: Option<u32>,
    /// Draw each folder's mean and worst cases as a bar chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Programs to show in the chart besides
    #[arg(long, requires = "chart", num_args = 1.., value_delimiter = ',', value_name = "NAME")]
    show: Vec<String>,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum EngineName {
    Puc,
    Luajit,
    /// On the JavaScript versions of Are We Fast Yet
    Node,
    /// Likewise
    Bun,
    /// The versions in the folder's own folder `c`, built with `cc -O3 -mavx2`
    C,
    /// gibbous --jit=off
    Interpreter,
    Gibbous,
}

impl EngineName {
    fn label(self) -> &'static str {
        match self {
            Self::Puc => "PUC Lua",
            Self::Luajit => "LuaJIT",
            Self::Node => "Node",
            Self::Bun => "Bun",
            Self::C => "C",
            Self::Interpreter => "Gibbous --jit=off",
            Self::Gibbous => "Gibbous",
        }
    }

    /// Whether it runs the programs as they were written in another language.
    fn has_own_version(self) -> bool {
        matches!(self, Self::Node | Self::Bun | Self::C)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let default = [workspace::root().join("benchmarks")];
    let folders = if options.folders.is_empty() { &default } else { &options.folders[..] };
    let reports = folders.iter().map(|folder| run_suite(options, folder)).collect::<Result<Vec<_>>>()?;
    if let Some(path) = &options.chart {
        let chart = chart::draw(&reports, &options.show);
        svg::save(path, &chart).with_context(|| format!("cannot write {}", path.display()))?;
    }
    ensure!(!reports.iter().flat_map(|report| &report.rows).any(Row::has_failed), "some programs failed");
    Ok(())
}

fn run_suite(options: &Options, folder: &Path) -> Result<Report> {
    let mut programs = suite::programs(folder, &options.only)?;
    for program in &mut programs {
        options.hook.into_iter().for_each(|count| program.hook(count));
        if options.warm {
            program.warm_up()?;
        }
    }
    let mut engines = engines(options, folder, suite::build_modules(folder, options.lua)?)?;
    if suite::is_harnessed(folder) {
        let modules = suite::build_clock()?.join("?.so");
        for (_, engine) in &mut engines {
            *engine =
                engine.clone().with_variable("LUA_PATH", "./?.lua".into()).with_variable("LUA_CPATH", modules.clone());
        }
    }
    let labels = engines.iter().map(|(name, _)| name.label()).collect();
    let mut report = Report { suite: suite::title(folder), engines: labels, rows: Vec::new() };
    println!("{}", report.heading());
    for program in &programs {
        let row = measure(program, folder, &engines, options.rounds)?;
        println!("{}", row.line());
        report.rows.push(row);
    }
    if !options.warm && options.hook.is_none() && !engines.iter().any(|(name, _)| name.has_own_version()) {
        println!("{}", measure(&Program::start_up(), folder, &engines, START_UP_ROUNDS)?.line());
    }
    println!("{}", report.summary());
    Ok(report)
}

/// LuaJIT has another C API, so by default it sits out if the programs use C modules, as PUC Lua does if they
/// use the FFI. Another language always sits out where the programs have no version in it.
fn engines(options: &Options, folder: &Path, binding: Option<Binding>) -> Result<Vec<(EngineName, Engine)>> {
    let is_default = options.engines.is_empty();
    let (mut engines, mut gibbous) = (Vec::new(), None);
    let names = match options {
        _ if !is_default => &options.engines[..],
        Options { warm: true, .. } => &[EngineName::Luajit, EngineName::Node, EngineName::Bun, EngineName::Gibbous],
        Options { hook: Some(_), .. } => &[EngineName::Puc, EngineName::Gibbous],
        _ => &[EngineName::Puc, EngineName::Luajit, EngineName::Interpreter, EngineName::Gibbous],
    };
    for &name in names {
        ensure!(options.hook.is_none() || !name.has_own_version(), "{} has no hooks", name.label());
        let engine = match name {
            EngineName::Puc if binding == Some(Binding::Ffi) && is_default => None,
            EngineName::Puc if options.lua == Dialect::Lua51 => None,
            EngineName::Puc => options.locations.peers.puc_lua_of(options.lua)?,
            EngineName::Luajit if binding == Some(Binding::CApi) && is_default && options.lua != Dialect::Lua51 => None,
            EngineName::Luajit => options.locations.peers.luajit()?,
            EngineName::Node | EngineName::Bun if !suite::is_harnessed(folder) => continue,
            EngineName::C if !folder.join("c").exists() => continue,
            EngineName::C => Some(Engine::at("cc".into())?),
            EngineName::Node => options.locations.peers.node()?,
            EngineName::Bun => options.locations.peers.bun()?,
            EngineName::Interpreter | EngineName::Gibbous => {
                let built: &Engine = match &mut gibbous {
                    Some(built) => built,
                    empty => empty.insert(options.locations.gibbous()?.speaking(options.lua)),
                };
                Some(built.with(if name == EngineName::Interpreter { "--jit=off" } else { "" }))
            }
        };
        ensure!(engine.is_some() || is_default, "{} was not found; see --help", name.label());
        engines.extend(engine.map(|engine| (name, engine)));
    }
    ensure!(!engines.is_empty(), "none of these engines can run {}", folder.display());
    Ok(engines)
}

fn execute(program: &Program, folder: &Path, name: EngineName, engine: &Engine) -> Result<Outcome> {
    let mut command = engine.command();
    match name {
        EngineName::Node | EngineName::Bun => {
            let arguments = program.arguments.iter().map(|argument| argument.replace("harness.lua", "harness.js"));
            command.args(arguments).current_dir(folder.join("../JavaScript"));
        }
        EngineName::C => command = Command::new(suite::build_c_version(command, folder, program)?),
        _ => _ = command.args(&program.arguments).current_dir(folder),
    }
    if !suite::is_harnessed(folder) {
        command.env("LUA_CPATH", suite::module_folder().join("?.so;;"));
    }
    process::run(command, b"", CPU_SECONDS)
}

/// A warm run has the wall time of its best iteration, and the mean of its iterations for CPU time.
fn measurement(program: &Program, outcome: &Outcome) -> Option<Measurement> {
    let (cpu, peak_bytes) = (outcome.cpu_time.as_secs_f64(), outcome.peak_bytes);
    Some(match program.is_warm {
        true => Measurement {
            wall: suite::best_iteration(&outcome.stdout)?,
            cpu: cpu / f64::from(suite::WARM_ITERATIONS),
            peak_bytes,
        },
        false => Measurement { wall: outcome.wall_time.as_secs_f64(), cpu, peak_bytes },
    })
}

/// What is wrong with a run, beside the first that has succeeded.
fn problem(program: &Program, outcome: &Outcome, expected: Option<&Outcome>) -> Option<String> {
    let events = |outcome: &Outcome| String::from_utf8_lossy(&outcome.stderr).into_owned();
    match expected {
        _ if !outcome.status.success() => Some(outcome.ending()),
        Some(expected) if !program.checks_itself && !outcome.agrees_with(expected) => {
            Some(outcome.difference(expected))
        }
        Some(expected) if program.is_hooked && outcome.stderr != expected.stderr => {
            Some(format!("{}, not {}", events(outcome), events(expected)))
        }
        _ => None,
    }
}

/// An engine that fails, or prints something other than the first to succeed did, gets no measurement.
fn measure(program: &Program, folder: &Path, engines: &[(EngineName, Engine)], rounds: u32) -> Result<Row> {
    let mut row = Row { program: program.name.clone(), runs: vec![Runs::Measured(Vec::new()); engines.len()] };
    let mut reference: Option<Outcome> = None;
    for _ in 0..rounds {
        for ((name, engine), runs) in engines.iter().zip(&mut row.runs) {
            let Runs::Measured(earlier) = runs else { continue };
            let outcome = execute(program, folder, *name, engine)?;
            if outcome.status.code() == Some(SKIPPED) {
                *runs = Runs::Skipped;
            } else if let Some(problem) = problem(program, &outcome, reference.as_ref()) {
                eprintln!("{} on {}: {problem}", program.name, name.label());
                *runs = Runs::Failed;
            } else {
                earlier.push(measurement(program, &outcome).context("the harness has reported no time")?);
                reference.get_or_insert(outcome);
            }
        }
    }
    Ok(row)
}
