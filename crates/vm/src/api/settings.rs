//! The long options, which the command takes from its arguments and every host from the environment.

use super::Reports;
use crate::debugging::Endpoint;
use crate::options::{JitMode, Options};
use gibbous_bytecode::Dialect;
use std::str::FromStr;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub options: Options,
    /// Whether to print the statistics at exit.
    pub stats: bool,
    pub reports: Reports,
    #[doc(hidden)]
    pub debugger: Option<Endpoint>,
    #[doc(hidden)]
    pub waits_for_debugger: bool,
}

impl Settings {
    pub const VARIABLE: &str = "GIBBOUS_OPTIONS";

    /// By this a process tells its children where to add their coverage. It has an option on each line.
    pub const COVERAGE_VARIABLE: &str = "GIBBOUS_COVERAGE";

    /// The options that the environment gives, in order.
    pub fn environment_options() -> Vec<String> {
        let [own, inherited] =
            [Self::VARIABLE, Self::COVERAGE_VARIABLE].map(|name| std::env::var_os(name).unwrap_or_default());
        let (own, inherited) = (own.to_string_lossy(), inherited.to_string_lossy());
        // The parent has had the same options, and has made them fit for any folder.
        let own = own.split_whitespace().filter(|option| inherited.is_empty() || !option.starts_with("--coverage"));
        own.chain((!inherited.is_empty()).then_some(Reports::INHERITING_OPTION)).map(String::from).collect()
    }

    /// Applies one option, such as `--jit=off`. The error is a message for the user.
    pub fn apply(&mut self, option: &str) -> Result<(), String> {
        if self.reports.apply(option.as_bytes())? {
            return Ok(());
        }
        let Options {
            dialect,
            jit,
            threads,
            dump,
            stress,
            seed,
            jit_limit,
            jit_skip,
            perf_map,
            timeout,
            max_memory,
            sandbox,
        } = &mut self.options;
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let expected = |what: &str| format!("'{name}' needs {what}, not '{value}'");
        match name {
            "--stats" if name == option => self.stats = true,
            "--dap" if name == option => self.debugger = Some(Endpoint::StandardStreams),
            "--dap" => self.debugger = Some(Endpoint::Port(value.parse().map_err(|_| expected("a port's number"))?)),
            "--dap-wait" if name == option => self.waits_for_debugger = true,
            Endpoint::LAUNCHER_OPTION if name == option => self.debugger = Some(Endpoint::Launcher),
            "--perf-map" if name == option => *perf_map = true,
            "--sandbox" if name == option => *sandbox = true,
            "--timeout" => *timeout = Some(seconds(value).ok_or_else(|| expected("a positive number of seconds"))?),
            "--max-memory" => *max_memory = Some(size(value).ok_or_else(|| expected("a size such as 64M or 1G"))?),
            "--lua" => {
                let versions = || Dialect::ALL.map(|dialect| dialect.version).join(" or ");
                *dialect = Dialect::named(value).ok_or_else(|| expected(&versions()))?;
            }
            "--jit" => {
                *jit = match value {
                    "on" => JitMode::On,
                    "off" => JitMode::Off,
                    "eager" => JitMode::Eager,
                    _ => return Err(expected("on, off or eager")),
                }
            }
            "--threads" => {
                *threads = match value {
                    "on" => true,
                    "off" => false,
                    _ => return Err(expected("on or off")),
                }
            }
            "--dump" => {
                let flags = [&mut dump.bytecode, &mut dump.ir, &mut dump.asm, &mut dump.points];
                raise_flags(value, ["bytecode", "ir", "asm", "points"], flags).map_err(|names| expected(&names))?;
            }
            "--stress" => {
                let flags = [&mut stress.deopt, &mut stress.gc, &mut stress.alloc, &mut stress.threads];
                raise_flags(value, ["deopt", "gc", "alloc", "threads"], flags).map_err(|names| expected(&names))?;
            }
            "--seed" => *seed = u64::from_str(value).map_err(|_| expected("a whole number"))?,
            "--jit-limit" => *jit_limit = Some(u32::from_str(value).map_err(|_| expected("a whole number"))?),
            "--jit-skip" => {
                let chosen = choices(value, Options::OPTIMIZATIONS).map_err(|names| expected(&names))?;
                jit_skip.extend(chosen.into_iter().map(|index| Options::OPTIMIZATIONS[index]));
            }
            _ => return Err(format!("unrecognized option '{option}'")),
        }
        Ok(())
    }

    /// Fails if the options of the debugger make no sense for a state that already has its program.
    pub fn check_debugger(&self) -> Result<(), String> {
        match self.debugger {
            None if self.waits_for_debugger => Err("'--dap-wait' needs '--dap=PORT'".into()),
            Some(Endpoint::StandardStreams) => Err("'--dap' needs a port".into()),
            _ => Ok(()),
        }
    }
}

/// Where each name in `list` is in `names`. The error says what the list may hold.
fn choices(list: &str, names: &[&str]) -> Result<Vec<usize>, String> {
    let positions: Option<_> = list.split(',').map(|word| names.iter().position(|&name| name == word)).collect();
    positions.ok_or_else(|| format!("any of {}", names.join(",")))
}

fn raise_flags<const N: usize>(list: &str, names: [&str; N], flags: [&mut bool; N]) -> Result<(), String> {
    choices(list, &names).map(|chosen| chosen.into_iter().for_each(|index| *flags[index] = true))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok().filter(|duration| !duration.is_zero())
}

/// A number of bytes, or of the binary units `K`, `M` or `G`.
fn size(text: &str) -> Option<usize> {
    let unit = |(suffix, shift)| Some((text.strip_suffix::<[char; 2]>(suffix)?, shift));
    let units = [(['K', 'k'], 10), (['M', 'm'], 20), (['G', 'g'], 30)];
    let (digits, shift) = units.into_iter().find_map(unit).unwrap_or((text, 0));
    usize::from_str(digits).ok()?.checked_mul(1 << shift).filter(|&bytes| bytes > 0)
}
