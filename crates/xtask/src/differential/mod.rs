//! Runs generated programs on a dialect's own implementation and in each of our execution modes, and shrinks any on which they disagree.
//! A build for another processor is compared with the interpreter of this one's instead.
//!
//! Each run is a fresh process that reads the program on its standard input, so a saved program and the command that
//! is printed for it repeat the failure exactly. With `--together`, only the programs of a group that has failed run so.

pub mod coverage;
mod generator;
mod grammar;
mod prelude;
mod shrinker;
mod together;
mod tree;

use crate::engines::{Engine, Locations, Mode, parse_dialect};
use crate::process::{self, Outcome};
use crate::target::Target;
use crate::workspace;
use anyhow::{Result, ensure};
use gibbous_bytecode::Dialect;
use grammar::Grammar;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use together::Runner;

/// Most programs take milliseconds, but a rare one traverses a table that it keeps growing.
const ORACLE_SECONDS: u64 = 120;

/// What each mode gets for every second that PUC Lua has begun. This leaves room for the stress modes.
const SECONDS_PER_SECOND: u64 = 10;

fn time_allowed(expected: &Outcome) -> u64 {
    SECONDS_PER_SECOND * (expected.cpu_time.as_secs() + 1)
}

#[derive(clap::Args)]
pub struct Options {
    /// The dialect
    #[arg(long, default_value = "5.4", value_parser = parse_dialect, value_name = "VERSION")]
    lua: Dialect,
    #[command(flatten)]
    batch: Batch,
    /// Print the program for --seed and run nothing
    #[arg(long)]
    print: bool,
    /// With --target, run this many programs in each process, which saves the emulator's time
    #[arg(long, requires = "triple", value_parser = clap::value_parser!(u64).range(1..), value_name = "COUNT")]
    together: Option<u64>,
    #[command(flatten)]
    locations: Locations,
}

/// Which programs to run, and how.
#[derive(clap::Args)]
struct Batch {
    /// The first program's seed; the others follow it
    #[arg(long, default_value_t = 1)]
    seed: u32,
    #[arg(long, default_value_t = 500)]
    count: u64,
    /// Run for this long instead of for a count
    #[arg(long, conflicts_with = "count", value_parser = crate::parse_minutes)]
    minutes: Option<Duration>,
    /// [default: all]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "MODE")]
    modes: Vec<Mode>,
    /// Stop after this many programs have failed
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    failures: u64,
    /// Programs to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<std::num::NonZeroUsize>,
}

/// How programs are run several to a process.
struct Groups {
    size: u64,
    oracle: Runner,
    gibbous: Runner,
}

struct Campaign<'a> {
    options: &'a Batch,
    grammar: Grammar,
    oracle: Engine,
    gibbous: Engine,
    groups: Option<Groups>,
    start: Instant,
    started: AtomicU64,
    agreed: AtomicU64,
    failed: AtomicU64,
}

pub fn run(options: &Options) -> Result<()> {
    let grammar = Grammar { is_across_processors: options.locations.target.is_foreign(), ..Grammar::load(options.lua) };
    if options.print {
        print!("{}", generator::program(&grammar, options.batch.seed.into()));
        return Ok(());
    }
    let oracle = match options.locations.target.is_foreign() {
        true => options.locations.native_gibbous()?.speaking(options.lua).with("--jit=off"),
        false => options.locations.peers.oracle(options.lua)?,
    };
    let gibbous = options.locations.gibbous()?;
    let groups = options.together.map(|size| -> Result<Groups> {
        let oracle = Runner::build(&oracle, &Target::default(), options.lua)?;
        let gibbous = Runner::build(&gibbous.speaking(options.lua), &options.locations.target, options.lua)?;
        Ok(Groups { size, oracle, gibbous })
    });
    compare(grammar, &options.batch, oracle.clone(), gibbous, groups.transpose()?)
}

fn compare(grammar: Grammar, options: &Batch, oracle: Engine, gibbous: Engine, groups: Option<Groups>) -> Result<()> {
    let (gibbous, start) = (gibbous.speaking(grammar.dialect), Instant::now());
    let [started, agreed, failed] = Default::default();
    let campaign = Campaign { options, grammar, oracle, gibbous, groups, start, started, agreed, failed };
    let jobs = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(|| campaign.work())).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    let (agreed, failed) = (campaign.agreed.into_inner(), campaign.failed.into_inner());
    println!("{agreed} programs from seed {} agreed in {:.0?}", options.seed, campaign.start.elapsed());
    ensure!(failed == 0, "{failed} did not");
    Ok(())
}

fn execute(engine: &Engine, source: &str, cpu_seconds: u64) -> Result<Outcome> {
    let mut command = engine.command();
    command.arg("-");
    process::run(command, source.as_bytes(), engine.allowance(cpu_seconds))
}

impl Campaign<'_> {
    fn work(&self) -> Result<()> {
        let size = self.groups.as_ref().map_or(1, |groups| groups.size);
        let count = if self.options.minutes.is_some() { u64::MAX } else { self.options.count };
        loop {
            let index = self.started.fetch_add(size, Relaxed);
            let is_over = index >= count || self.options.minutes.is_some_and(|limit| self.start.elapsed() >= limit);
            if is_over || self.failed.load(Relaxed) >= self.options.failures {
                return Ok(());
            }
            let (first, end) = (u64::from(self.options.seed), count.min(index + size));
            match &self.groups {
                Some(groups) => self.check_group(groups, first + index..first + end)?,
                None => self.check(first + index)?,
            }
            if end.is_multiple_of(5000) {
                println!("{end} programs in {:.0?}", self.start.elapsed());
            }
        }
    }

    fn check_group(&self, groups: &Groups, seeds: Range<u64>) -> Result<()> {
        let script = together::script(seeds.clone().map(|seed| generator::program(&self.grammar, seed).to_string()));
        let expected = groups.oracle.run(&script, "--jit=off", ORACLE_SECONDS)?;
        if !expected.status.success() {
            return seeds.into_iter().try_for_each(|seed| self.check(seed));
        }
        for mode in Mode::chosen(&self.options.modes) {
            let options = mode.options(seeds.start);
            let found = groups.gibbous.run(&script, &options, time_allowed(&expected))?;
            if !found.agrees_with(&expected) {
                let path =
                    workspace::save_finding("differential", &format!("{}.group.lua", seeds.start), script.as_bytes())?;
                println!("seeds {seeds:?} with {options}, in {}: {}", path.display(), found.difference(&expected));
                // The group has failed even if each of its programs passes alone.
                self.failed.fetch_add(1, Relaxed);
                return seeds.into_iter().try_for_each(|seed| self.check(seed));
            }
        }
        self.agreed.fetch_add(seeds.end - seeds.start, Relaxed);
        Ok(())
    }

    fn check(&self, seed: u64) -> Result<()> {
        let program = generator::program(&self.grammar, seed);
        let source = program.to_string();
        let expected = execute(&self.oracle, &source, ORACLE_SECONDS)?;
        // An uncaught error is behaviour like any other; a program that hangs or does not compile tests nothing.
        if expected.status.code().is_none()
            || gibbous_compiler::compile(self.grammar.dialect, source.as_bytes(), b"=stdin", 0).is_err()
        {
            self.failed.fetch_add(1, Relaxed);
            println!("seed {seed}: the program is at fault, as the oracle ends with {}", expected.ending());
            return Ok(());
        }
        for mode in Mode::chosen(&self.options.modes) {
            let engine = self.gibbous.with(&mode.options(seed));
            let found = execute(&engine, &source, time_allowed(&expected))?;
            if !found.agrees_with(&expected) {
                self.failed.fetch_add(1, Relaxed);
                return self.report(seed, program, &engine, &expected, found);
            }
        }
        self.agreed.fetch_add(1, Relaxed);
        Ok(())
    }

    fn report(
        &self,
        seed: u64,
        program: tree::Node,
        engine: &Engine,
        expected: &Outcome,
        found: Outcome,
    ) -> Result<()> {
        let whole =
            workspace::save_finding("differential", &format!("{seed}.whole.lua"), program.to_string().as_bytes())?;
        let mut difference = found.difference(expected);
        println!("seed {seed}: {difference}\n  {engine} - < {}", whole.display());
        // Waiting out the whole limit for each candidate would make a hang too slow to shrink.
        let cpu_seconds = if found.timed_out() { 1 } else { time_allowed(expected) };
        let small = shrinker::shrink(&self.grammar, program, |source| {
            let outcome = execute(engine, source, cpu_seconds)?;
            if outcome.status != found.status {
                return Ok(false);
            }
            let expected = execute(&self.oracle, source, 1)?;
            let still_fails = expected.status.code().is_some() && !outcome.agrees_with(&expected);
            if still_fails {
                difference = outcome.difference(&expected);
            }
            Ok(still_fails)
        })?;
        let path = workspace::save_finding("differential", &format!("{seed}.lua"), small.as_bytes())?;
        println!("seed {seed} in {} lines: {difference}\n  {engine} - < {}", small.lines().count(), path.display());
        Ok(())
    }
}

/// The source of some generated programs.
pub fn samples(count: u64) -> Vec<String> {
    let grammars = Dialect::ALL.map(Grammar::load);
    (0..count)
        .zip(grammars.iter().cycle())
        .map(|(seed, grammar)| generator::program(grammar, seed).to_string())
        .collect()
}
