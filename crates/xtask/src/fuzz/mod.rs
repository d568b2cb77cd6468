//! Seeded mutation fuzzing. Whatever the input, a parser must give a result or an error.
//!
//! The front end's parsers run in this process. The others run in `gibbous`, in batches, under a script that prints one
//! line for each input; if PUC Lua is at hand, the lines must also match its own.

mod corpus;
mod mutator;
mod properties;

use crate::engines::{Engine, Locations, parse_dialect};
use crate::process::{self, Outcome};
use crate::workspace;
use anyhow::{Result, bail};
use gibbous_bytecode::Dialect;
use mutator::Mutator;
use std::time::{Duration, Instant};

/// The operand of `-e` must not start with a dash, as the script's first comment does.
const DRIVER: &str = concat!(" ", include_str!("driver.lua"));
const SERIALIZED_DRIVER: &str = concat!(" ", include_str!("serialized.lua"));
const BATCH_SIZE: usize = 2000;
const CPU_SECONDS: u64 = 60;

#[derive(clap::Args)]
pub struct Options {
    target: Target,
    /// The dialect of the targets that run under a script
    #[arg(long, default_value = "5.4", value_parser = parse_dialect, value_name = "VERSION")]
    lua: Dialect,
    #[arg(long, default_value = "1", value_parser = crate::parse_minutes)]
    minutes: Duration,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Target {
    /// The compiler
    Source,
    /// The reader and verifier of binary chunks
    Chunks,
    /// The translator of LuaJIT's chunks
    Luajit,
    /// The virtual machine, on corrupt chunks that the verifier accepts
    Bytecode,
    /// The FFI's parser of C declarations
    Declarations,
    Numerals,
    Patterns,
    /// string.format
    Format,
    /// string.pack, packsize and unpack
    Pack,
    /// The decoder of string.buffer, which is always run in Lua 5.1
    Serialized,
}

impl Target {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub fn run(options: &Options) -> Result<()> {
    let target = options.target;
    let mut mutator = Mutator::new(corpus::of(target, options.lua), options.seed);
    let scripted = properties::of(target).is_none().then(|| Scripted::new(options)).transpose()?;
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed() < options.minutes {
        let finding = match (&scripted, properties::of(target)) {
            (Some(scripted), _) => scripted.check_batch(&mut mutator)?,
            (None, property) => property.and_then(|property| check_batch(property, &mut mutator)),
        };
        if let Some((input, problem)) = finding {
            let path = workspace::save_finding("fuzz", &format!("{}-{}", target.name(), options.seed), &input)?;
            bail!("{problem}\nThe input is in {}", path.display());
        }
        count += BATCH_SIZE;
    }
    println!("{}: {count} inputs from seed {}, no faults", target.name(), options.seed);
    Ok(())
}

/// An input, and what went wrong with it.
type Finding = Option<(Vec<u8>, String)>;

fn check_batch(property: properties::Property, mutator: &mut Mutator) -> Finding {
    for _ in 0..BATCH_SIZE {
        let input = mutator.next();
        match std::panic::catch_unwind(|| property(&input)) {
            Ok(true) => mutator.keep(input),
            Ok(false) => {}
            Err(_) => return Some((input, "panicked".into())),
        }
    }
    None
}

struct Scripted {
    target: Target,
    dialect: Dialect,
    gibbous: Engine,
    oracle: Option<Engine>,
}

impl Scripted {
    fn new(options: &Options) -> Result<Self> {
        let target = options.target;
        let dialect = if target == Target::Serialized { Dialect::Lua51 } else { options.lua };
        let gibbous = options.locations.gibbous()?.speaking(dialect);
        Ok(match target {
            // PUC Lua trusts bytecode, so it has no say on corrupt chunks.
            Target::Bytecode => Self { target, dialect, gibbous: gibbous.with("--jit=eager"), oracle: None },
            // LuaJIT allocates whatever size a table claims to have.
            Target::Serialized => Self { target, dialect, gibbous, oracle: None },
            _ => Self { target, dialect, gibbous, oracle: options.locations.peers.puc_lua_of(dialect)? },
        })
    }

    fn check_batch(&self, mutator: &mut Mutator) -> Result<Finding> {
        let is_wanted = |input: &Vec<u8>| {
            self.target != Target::Bytecode || gibbous_bytecode::chunk::read(self.dialect, input, b"").is_ok()
        };
        let batch: Vec<_> = std::iter::repeat_with(|| mutator.next()).filter(is_wanted).take(BATCH_SIZE).collect();
        let mut suspects = &batch[..];
        let Some(mut problem) = self.problem(suspects)? else {
            batch.into_iter().step_by(100).for_each(|input| mutator.keep(input));
            return Ok(None);
        };
        'halving: while suspects.len() > 1 {
            for half in suspects.chunks(suspects.len().div_ceil(2)) {
                if let Some(found) = self.problem(half)? {
                    (suspects, problem) = (half, found);
                    continue 'halving;
                }
            }
            break;
        }
        Ok(Some((records(suspects), problem)))
    }

    fn problem(&self, inputs: &[Vec<u8>]) -> Result<Option<String>> {
        let input = records(inputs);
        let found = self.execute(&self.gibbous, &input)?;
        if !found.status.success() {
            return Ok(Some(found.ending()));
        }
        let expected = self.oracle.as_ref().map(|oracle| self.execute(oracle, &input)).transpose()?;
        Ok(expected
            .filter(|expected| expected.status.success() && !found.agrees_with(expected))
            .map(|expected| found.difference(&expected)))
    }

    fn execute(&self, engine: &Engine, input: &[u8]) -> Result<Outcome> {
        let mut command = engine.command();
        let driver = if self.target == Target::Serialized { SERIALIZED_DRIVER } else { DRIVER };
        command.args(["-e", driver]).env("TARGET", self.target.name());
        process::run(command, input, CPU_SECONDS)
    }
}

/// Each input after its length, as the driver reads them.
fn records(inputs: &[Vec<u8>]) -> Vec<u8> {
    inputs.iter().flat_map(|input| [&(input.len() as u32).to_le_bytes()[..], input].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_front_end_survives_a_batch_of_each_kind() {
        for target in [Target::Source, Target::Chunks, Target::Luajit, Target::Declarations, Target::Numerals] {
            let mut mutator = Mutator::new(corpus::of(target, Dialect::default()), 1);
            assert_eq!(check_batch(properties::of(target).unwrap(), &mut mutator), None);
        }
    }
}
