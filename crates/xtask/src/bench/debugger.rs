//! What it costs Are We Fast Yet to have a debugger attached, with a breakpoint in each program's hottest function.
//!
//! Few of those functions have a line that is never taken, so each is given one, behind a test that optimized code has
//! to make. The free run and the debugged run are of the same altered copy.

use super::ratio::{Ratio, geometric_mean};
use super::suite::{self, Program};
use crate::engines::{Engine, Locations};
use crate::process::{self, Outcome};
use anyhow::{Context, Result, ensure};
use gibbous_bytecode::Dialect;
use serde_json::json;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Prints the lines of the function that runs most instructions, the hottest first.
const FIND_HOTTEST: &str = include_str!("hottest.lua");
const NEVER_TAKEN: [&str; 3] = ["if #NEVER > 0 then", "NEVER = nil", "end"];

#[derive(clap::Args)]
pub struct Options {
    /// The Lua folder of Are We Fast Yet
    folder: PathBuf,
    /// Run only these programs
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "NAME")]
    only: Vec<String>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[command(flatten)]
    locations: Locations,
}

fn execute(engine: &Engine, folder: &Path, prelude: &str, program: &Program) -> Result<Outcome> {
    let mut command = engine.command();
    command.args(["-e", prelude]).args(&program.arguments).current_dir(folder);
    let outcome = process::run(command, b"", super::CPU_SECONDS)?;
    ensure!(outcome.status.success(), "{} failed: {}", program.name, outcome.ending());
    Ok(outcome)
}

/// Puts the new line before the hottest one that starts a statement. Returns its file and number.
fn add_never_taken_line(engine: &Engine, folder: &Path, program: &Program) -> Result<(PathBuf, usize)> {
    let report = String::from_utf8(execute(engine, folder, FIND_HOTTEST, program)?.stderr)?;
    let mut report = report.lines();
    let file = folder.join(report.next().context("no function was sampled")?);
    let text = std::fs::read_to_string(&file)?;
    for number in report.flat_map(str::parse::<usize>) {
        let mut lines = Vec::from_iter(text.lines());
        lines.splice(number - 1..number - 1, NEVER_TAKEN);
        let altered = lines.join("\n");
        if gibbous_compiler::compile(Dialect::Lua54, altered.as_bytes(), b"=altered", 0).is_ok() {
            std::fs::write(&file, altered)?;
            return Ok((file, number + 1));
        }
    }
    anyhow::bail!("no statement of {} starts a line of its hottest function", program.name)
}

/// Sets the breakpoint, and stays until the program has ended.
fn attach(port: u16, file: &Path, line: usize) -> Result<()> {
    let connect =
        |_| TcpStream::connect(("127.0.0.1", port)).inspect_err(|_| std::thread::sleep(Duration::from_millis(10))).ok();
    let mut stream = (0..1000).find_map(connect).context("the program did not listen")?;
    let requests = [
        ("initialize", json!({ "adapterID": "gibbous" })),
        ("attach", json!({})),
        ("setBreakpoints", json!({ "source": { "path": file }, "breakpoints": [{ "line": line }] })),
        ("setExceptionBreakpoints", json!({ "filters": ["uncaught"] })),
        ("configurationDone", json!({})),
    ];
    for (seq, (command, arguments)) in (1..).zip(requests) {
        let body = json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments }).to_string();
        write!(stream, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    }
    let (mut received, mut piece) = (String::new(), [0; 4096]);
    while !received.contains(r#""event":"terminated""#) {
        let count = stream.read(&mut piece)?;
        received += &String::from_utf8_lossy(&piece[..count]);
        ensure!(count > 0 && !received.contains(r#""event":"stopped""#), "the session went wrong: {received}");
    }
    let is_bound = received.contains(r#""event":"breakpoint""#) && !received.contains(r#""verified":false"#);
    ensure!(is_bound, "the breakpoint was not bound: {received}");
    Ok(())
}

/// Prints a program's row, and returns its ratio.
fn measure(engine: &Engine, options: &Options, program: &Program) -> Result<f64> {
    let copy = tempfile::tempdir()?;
    for entry in options.folder.read_dir()? {
        let path = entry?.path();
        if path.is_file() {
            std::fs::write(copy.path().join(path.file_name().unwrap_or_default()), std::fs::read(&path)?)?;
        }
    }
    let (file, line) = add_never_taken_line(engine, copy.path(), program)?;
    let time =
        |engine: &Engine| execute(engine, copy.path(), "NEVER = {}", program).map(|run| run.cpu_time.as_secs_f64());
    let mut pairs = Vec::new();
    for _ in 0..options.rounds {
        let free = time(engine)?;
        let (port, file) = (TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(), file.clone());
        let client = std::thread::spawn(move || attach(port, &file, line));
        pairs.push(time(&engine.with(&format!("--dap={port} --dap-wait")))? / free);
        client.join().expect("the client does not panic")?;
    }
    let place = format!("{}:{}", file.file_name().unwrap_or_default().display(), line - 1);
    let ratio = Ratio::of(&pairs);
    println!("{:<12}{place:<22}{ratio}", program.name);
    Ok(ratio.median)
}

pub fn run(options: &Options) -> Result<()> {
    let (programs, engine) = (suite::programs(&options.folder, &options.only)?, options.locations.gibbous()?);
    println!("{:<12}{:<22}CPU time, as a multiple of that without", "program", "breakpoint before");
    let ratios = programs.iter().map(|program| measure(&engine, options, program)).collect::<Result<Vec<_>>>()?;
    println!("{:<34}{:.2}", "geometric mean", geometric_mean(&ratios));
    Ok(())
}
