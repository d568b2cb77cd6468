//! Times whole processes on each engine. The engines take turns on each program and the best round counts, so that
//! the ratios of one run mean something on a noisy machine.

mod chart;
pub mod cliffs;
pub mod debugger;
mod report;
mod suite;

use crate::engines::{Engine, Locations, parse_dialect};
use crate::process::{self, Outcome};
use crate::workspace;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use gibbous_bytecode::Dialect;
use report::{Measurement, Report, Row};
use std::path::{Path, PathBuf};
use suite::{Binding, Program};

const CPU_SECONDS: u64 = 300;

/// Start-up is so short that it takes many more rounds to see it undisturbed.
const START_UP_ROUNDS: u32 = 100;

#[derive(clap::Args)]
pub struct Options {
    /// A folder of Lua programs, or the Lua folder of Are We Fast Yet [default: benchmarks]
    folder: Option<PathBuf>,
    /// Run only these programs
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "NAME")]
    only: Vec<String>,
    /// The dialect that Gibbous runs them in. The peer of 5.1 is LuaJIT alone
    #[arg(long, default_value = "5.4", value_parser = parse_dialect, value_name = "VERSION")]
    lua: Dialect,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Speeds are relative to the first [default: puc and luajit if found, interpreter, gibbous]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "ENGINE")]
    engines: Vec<EngineName>,
    /// Draw the speeds as a bar chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum EngineName {
    Puc,
    Luajit,
    /// gibbous --jit=off
    Interpreter,
    Gibbous,
}

impl EngineName {
    fn label(self) -> &'static str {
        match self {
            Self::Puc => "PUC Lua",
            Self::Luajit => "LuaJIT",
            Self::Interpreter => "Gibbous --jit=off",
            Self::Gibbous => "Gibbous",
        }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let folder = options.folder.clone().unwrap_or_else(|| workspace::root().join("benchmarks"));
    let programs = suite::programs(&folder, &options.only)?;
    let engines = engines(options, suite::build_modules(&folder, options.lua)?)?;
    let mut report = Report { engines: engines.iter().map(|(name, _)| name.label()).collect(), rows: Vec::new() };
    println!("{}", report.heading());
    for program in &programs {
        let row = measure(program, &folder, &engines, options.rounds)?;
        println!("{}", row.line());
        report.rows.push(row);
    }
    println!("{}", report.summary());
    println!("{}", measure(&Program::start_up(), &folder, &engines, START_UP_ROUNDS)?.line());
    if let Some(path) = &options.chart {
        svg::save(path, &chart::draw(&report)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    ensure!(report.rows.iter().all(|row| row.measurements.iter().all(Option::is_some)), "some programs failed");
    Ok(())
}

/// LuaJIT has another C API, so by default it sits out if the programs use C modules, as PUC Lua does if they
/// use the FFI.
fn engines(options: &Options, binding: Option<Binding>) -> Result<Vec<(EngineName, Engine)>> {
    let is_default = options.engines.is_empty();
    let (mut engines, mut gibbous) = (Vec::new(), None);
    for &name in if is_default { EngineName::value_variants() } else { &options.engines } {
        let engine = match name {
            EngineName::Puc if binding == Some(Binding::Ffi) && is_default => None,
            EngineName::Puc if options.lua == Dialect::Lua51 => None,
            EngineName::Puc => options.locations.peers.puc_lua_of(options.lua)?,
            EngineName::Luajit if binding == Some(Binding::CApi) && is_default && options.lua != Dialect::Lua51 => None,
            EngineName::Luajit => options.locations.peers.luajit()?,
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
    Ok(engines)
}

/// An engine that fails, or prints something other than the first to succeed did, gets no measurement.
fn measure(program: &Program, folder: &Path, engines: &[(EngineName, Engine)], rounds: u32) -> Result<Row> {
    let mut measurements = vec![Some(Measurement { seconds: f64::INFINITY, peak_bytes: 0 }); engines.len()];
    let mut reference: Option<Outcome> = None;
    for _ in 0..rounds {
        for ((name, engine), slot) in engines.iter().zip(&mut measurements) {
            let Some(best) = slot else { continue };
            let mut command = engine.command();
            command.args(&program.arguments).current_dir(folder);
            command.env("LUA_CPATH", suite::module_folder().join("?.so;;"));
            let outcome = process::run(command, b"", CPU_SECONDS)?;
            best.seconds = best.seconds.min(outcome.cpu_time.as_secs_f64());
            best.peak_bytes = best.peak_bytes.max(outcome.peak_bytes);
            let problem = match &reference {
                _ if !outcome.status.success() => outcome.ending(),
                Some(expected) if !program.checks_itself && !outcome.agrees_with(expected) => {
                    outcome.difference(expected)
                }
                _ => {
                    reference.get_or_insert(outcome);
                    continue;
                }
            };
            eprintln!("{} on {}: {problem}", program.name, name.label());
            *slot = None;
        }
    }
    Ok(Row { program: program.name.clone(), measurements })
}
