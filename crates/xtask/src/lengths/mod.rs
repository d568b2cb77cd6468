//! Compares `#` of lists with holes with that of the dialect's own implementation, on generated histories. Wherever that
//! gives one answer in every process, Gibbous must give it too, and its own modes must agree everywhere.
//!
//! LuaJIT searches much as Lua 5.4 does, so in that dialect an answer is required only if both give it.

mod histories;

use crate::engines::{Engine, Locations, Mode, parse_dialect};
use crate::process;
use anyhow::{Context, Result, bail, ensure};
use gibbous_bytecode::Dialect;
use gibbous_bytecode::dialect::TableRules;

const CPU_SECONDS: u64 = 60;
const BATCH: u64 = 500;
/// Each history runs this often, so that its last run is in optimized code under `--jit=eager`.
const RUNS: usize = 5;
/// The peers are asked this often about a history that Gibbous answers differently. Some answers come in one process of twenty.
const PROCESSES: usize = 300;
const MOST_SHOWN: usize = 20;

const PRELUDE: &str = "local lengths
local function note(length) lengths[#lengths + 1] = length end
local _, create = pcall(require, 'table.new')
local _, clear = pcall(require, 'table.clear')
create = table.create or create
local function spread(...) return ... end
local function run(history)
  for _ = 1, RUNS do
    lengths = {}
    history(true, nil)
    print(table.concat(lengths, ' '))
  end
end
";

#[derive(clap::Args)]
pub struct Options {
    /// The dialect
    #[arg(long, default_value = "5.4", value_parser = parse_dialect, value_name = "VERSION")]
    lua: Dialect,
    /// The first history's seed; the others follow it
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// [default: all]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "MODE")]
    modes: Vec<Mode>,
    #[command(flatten)]
    locations: Locations,
}

fn script(histories: &[String]) -> String {
    let calls: String = histories.iter().map(|body| format!("run(function(v, none)\n{body}\nend)\n")).collect();
    PRELUDE.replace("RUNS", &RUNS.to_string()) + &calls
}

/// The lengths that each run of each history has noted.
fn lengths(engine: &Engine, script: &str) -> Result<Vec<String>> {
    let mut command = engine.command();
    command.arg("-");
    let outcome = process::run(command, script.as_bytes(), CPU_SECONDS)?;
    ensure!(outcome.status.success(), "{engine}: {}", outcome.ending());
    Ok(String::from_utf8(outcome.stdout)?.lines().map(String::from).collect())
}

/// Whether the peers give these lengths in every process. They hash strings differently in each.
fn is_stable(peers: &[Engine], history: &str, expected: &str) -> Result<bool> {
    let script = script(&[history.into()]);
    for peer in peers.iter().cycle().take(peers.len() * PROCESSES) {
        if lengths(peer, &script)?.iter().any(|line| line != expected) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn peers(options: &Options) -> Result<Vec<Engine>> {
    let mut peers = vec![options.locations.peers.oracle(options.lua)?];
    if options.lua.runtime.table_rules == TableRules::Lua54 {
        peers.push(options.locations.peers.luajit()?.context("LuaJIT was not found")?.with("-joff"));
    }
    Ok(peers)
}

pub fn run(options: &Options) -> Result<()> {
    let (gibbous, peers) = (options.locations.gibbous()?.speaking(options.lua), peers(options)?);
    let (end, mut settled, mut alike, mut failures) = (options.seed + options.count, 0, 0, 0);
    for first in (options.seed..end).step_by(BATCH as usize) {
        let seeds = first..end.min(first + BATCH);
        let histories: Vec<_> = seeds.map(|seed| histories::generate(options.lua.runtime.table_rules, seed)).collect();
        let script = script(&histories);
        let theirs: Vec<_> = peers.iter().map(|peer| lengths(peer, &script)).collect::<Result<_>>()?;
        let modes = Mode::chosen(&options.modes).iter();
        let found: Vec<_> =
            modes.map(|mode| lengths(&gibbous.with(&mode.options(first)), &script)).collect::<Result<_>>()?;
        for (index, history) in histories.iter().enumerate() {
            let runs = index * RUNS..(index + 1) * RUNS;
            let (expected, own) = (&theirs[0][runs.start], &found[0][runs.start]);
            let variant = found.iter().flat_map(|lines| &lines[runs.clone()]).find(|&line| line != own);
            let is_settled = theirs.iter().all(|lines| &lines[runs.start] == expected)
                && (own == expected || is_stable(&peers, history, expected)?);
            settled += u64::from(is_settled);
            alike += u64::from(is_settled && own == expected);
            if variant.is_some() || is_settled && own != expected {
                failures += 1;
                if failures <= MOST_SHOWN {
                    let variant = variant.map_or(String::new(), |variant| format!(" and also {variant}"));
                    println!("-- seed {}: {expected}, but Gibbous {own}{variant}\n{history}\n", first + index as u64);
                }
            }
        }
    }
    println!("Of {} histories, {settled} have an answer to compare with. Gibbous gives it in {alike}.", options.count);
    if failures > 0 {
        bail!("Gibbous differs from its peers, or from itself, in {failures}");
    }
    Ok(())
}
