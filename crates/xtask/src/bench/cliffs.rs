//! Looks for cliffs: programs on which Gibbous is slower or much larger than PUC Lua, at their own size or a multiple.

use super::report::{CPU, Measurement};
use super::{EngineName, measure, suite};
use crate::engines::Locations;
use crate::workspace;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

const MEGABYTE: f64 = (1 << 20) as f64;
/// Peak memory may be this multiple of PUC Lua's, and [`SPARE_MEGABYTES`] more.
const MEMORY_FACTOR: f64 = 1.25;
const SPARE_MEGABYTES: f64 = 8.0;

#[derive(clap::Args)]
pub struct Options {
    /// A folder of programs whose first argument multiplies their size [default: benchmarks/cliffs]
    folder: Option<PathBuf>,
    /// Run only these programs
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "NAME")]
    only: Vec<String>,
    #[arg(long, num_args = 1.., value_delimiter = ',', default_values_t = [1, 10], value_name = "SIZE")]
    sizes: Vec<u32>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[command(flatten)]
    locations: Locations,
}

fn megabytes(measurement: Measurement) -> f64 {
    measurement.peak_bytes as f64 / MEGABYTE
}

/// How `ours`, which takes this multiple of PUC Lua's time, loses to it, or nothing.
fn loss(time: f64, ours: Measurement, puc: Measurement) -> &'static str {
    let is_larger = megabytes(ours) > MEMORY_FACTOR * megabytes(puc) + SPARE_MEGABYTES;
    match (time > 1.0, is_larger) {
        (false, false) => "",
        (true, false) => "slower",
        (false, true) => "larger",
        (true, true) => "slower, larger",
    }
}

pub fn run(options: &Options) -> Result<()> {
    let folder = options.folder.clone().unwrap_or_else(|| workspace::root().join("benchmarks/cliffs"));
    let puc = options.locations.peers.puc_lua()?.context("PUC Lua 5.4 was not found")?;
    let engines = [(EngineName::Puc, puc), (EngineName::Gibbous, options.locations.gibbous()?)];
    println!("{:<30}{:>5}{:>20}{:>20}{:>20}{:>8}", "program", "size", "PUC Lua", "Gibbous", "time", "memory");
    let (mut runs, mut losses) = (0, 0);
    for mut program in suite::programs(&folder, &options.only)? {
        for size in &options.sizes {
            program.arguments.splice(1.., [size.to_string()]);
            runs += 1;
            let row = measure(&program, &folder, &engines, options.rounds)?;
            let (Some(puc), Some(ours), Some(time)) =
                (row.runs[0].typical(), row.runs[1].typical(), row.speed(CPU, 0, 1))
            else {
                losses += 1;
                continue;
            };
            let cell = |it: Measurement| format!("{:.3} s {:>5.0} MB", it.cpu, megabytes(it));
            let memory = megabytes(ours) / megabytes(puc);
            let loss = loss(time.median, ours, puc);
            println!("{:<30}{size:>5}{:>20}{:>20}{time:>20}{memory:>8.2}  {loss}", program.name, cell(puc), cell(ours));
            losses += usize::from(!loss.is_empty());
        }
    }
    ensure!(losses == 0, "Gibbous fails or loses in {losses} of {runs}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_has_an_allowance_and_time_has_none() {
        let run = |cpu, megabytes: u64| Measurement { wall: 0.0, cpu, peak_bytes: megabytes << 20 };
        let losses = [run(1.0, 133), run(1.01, 100), run(0.5, 134)].map(|ours| loss(ours.cpu, ours, run(1.0, 100)));
        assert_eq!(losses, ["", "slower", "larger"]);
    }
}
