//! Compares `#` of lists with holes with PUC Lua's and LuaJIT's, on generated histories. Wherever those two agree,
//! Gibbous must, and its own modes must agree everywhere. LuaJIT searches as only Lua 5.4 does, so in another dialect
//! the agreement with PUC Lua is counted, and not required.

mod histories;

use crate::engines::{Engine, Locations, Mode, parse_dialect};
use crate::process;
use anyhow::{Context, Result, bail, ensure};
use gibbous_bytecode::Dialect;

const CPU_SECONDS: u64 = 60;
const BATCH: u64 = 500;
/// Each history runs this often, so that its last run is in optimized code under `--jit=eager`.
const RUNS: usize = 5;
const PROCESSES: usize = 30;
const MOST_SHOWN: usize = 20;

const PRELUDE: &str = "local lengths
local function note(length) lengths[#lengths + 1] = length end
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
fn is_stable(peers: [&Engine; 2], history: &str, expected: &str) -> Result<bool> {
    let script = script(&[history.into()]);
    for peer in peers.iter().cycle().take(2 * PROCESSES) {
        if lengths(peer, &script)?.iter().any(|line| line != expected) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn run(options: &Options) -> Result<()> {
    let gibbous = options.locations.gibbous()?.speaking(options.lua);
    let puc = options.locations.peers.oracle(options.lua)?;
    let luajit = options.locations.peers.luajit()?.context("LuaJIT was not found")?.with("-joff");
    let (end, mut agreed, mut like_puc, mut failures) = (options.seed + options.count, 0, 0, 0);
    for first in (options.seed..end).step_by(BATCH as usize) {
        let histories: Vec<_> = (first..end.min(first + BATCH)).map(histories::generate).collect();
        let script = script(&histories);
        let (expected, other) = (lengths(&puc, &script)?, lengths(&luajit, &script)?);
        let modes = Mode::chosen(&options.modes).iter();
        let found: Vec<_> =
            modes.map(|mode| lengths(&gibbous.with(&mode.options(first)), &script)).collect::<Result<_>>()?;
        for (index, history) in histories.iter().enumerate() {
            let runs = index * RUNS..(index + 1) * RUNS;
            let (expected, other, own) = (&expected[runs.start], &other[runs.start], &found[0][runs.start]);
            let variant = found.iter().flat_map(|lines| &lines[runs.clone()]).find(|&line| line != own);
            agreed += u64::from(expected == other);
            like_puc += u64::from(expected == own);
            let is_wrong = options.lua == Dialect::Lua54
                && expected == other
                && own != expected
                && is_stable([&puc, &luajit], history, expected)?;
            if variant.is_some() || is_wrong {
                failures += 1;
                if failures <= MOST_SHOWN {
                    let variant = variant.map_or(String::new(), |variant| format!(" and also {variant}"));
                    let seed = first + index as u64;
                    println!("-- seed {seed}: PUC Lua {expected}; LuaJIT {other}; Gibbous {own}{variant}\n{history}\n");
                }
            }
        }
    }
    let count = options.count;
    println!("Of {count} histories, the peers agree on {agreed}. Gibbous gives PUC Lua's lengths in {like_puc}.");
    if failures > 0 {
        bail!("Gibbous differs from both peers, or from itself, in {failures}");
    }
    Ok(())
}
