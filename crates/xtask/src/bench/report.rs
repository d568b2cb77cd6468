//! The tables of results. A speed is another engine's time divided by an engine's own, so more is better. It is the median of
//! the rounds, and by the wall clock unless it says otherwise.

use super::ratio::{Ratio, geometric_mean, median};

const NAME_WIDTH: usize = 24;
const CELL_WIDTH: usize = 30;

#[derive(Clone, Copy)]
pub struct Measurement {
    /// In seconds.
    pub wall: f64,
    pub cpu: f64,
    pub peak_bytes: u64,
}

pub type Clock = fn(&Measurement) -> f64;
pub const WALL: Clock = |measurement| measurement.wall;
pub const CPU: Clock = |measurement| measurement.cpu;

/// What one engine has done with one program.
#[derive(Clone)]
pub enum Runs {
    /// One for each round.
    Measured(Vec<Measurement>),
    /// The program has said that it cannot run on this engine.
    Skipped,
    Failed,
}

impl Runs {
    fn rounds(&self) -> Option<&[Measurement]> {
        if let Runs::Measured(rounds) = self { Some(rounds) } else { None }
    }

    /// The median times, and the most memory.
    pub fn typical(&self) -> Option<Measurement> {
        let rounds = self.rounds()?;
        let [wall, cpu] = [WALL, CPU].map(|clock| median(rounds.iter().map(clock)));
        Some(Measurement { wall, cpu, peak_bytes: rounds.iter().map(|round| round.peak_bytes).max()? })
    }
}

pub struct Row {
    pub program: String,
    /// One for each engine.
    pub runs: Vec<Runs>,
}

pub struct Report {
    /// What the programs are called together.
    pub suite: String,
    pub engines: Vec<&'static str>,
    pub rows: Vec<Row>,
}

fn line(name: &str, cells: impl Iterator<Item = String>) -> String {
    cells.fold(format!("{name:<NAME_WIDTH$}"), |line, cell| format!("{line}{cell:>CELL_WIDTH$}"))
}

fn ratio_text(ratio: Option<Ratio>) -> String {
    ratio.map_or("-".into(), |ratio| ratio.to_string())
}

impl Row {
    pub fn has_failed(&self) -> bool {
        self.runs.iter().any(|runs| matches!(runs, Runs::Failed))
    }

    /// The speed of `engine` as a multiple of that of `baseline`.
    pub fn speed(&self, clock: Clock, engine: usize, baseline: usize) -> Option<Ratio> {
        Some(Ratio::of(&self.speed_in_each_round(clock, engine, baseline)?))
    }

    fn speed_in_each_round(&self, clock: Clock, engine: usize, baseline: usize) -> Option<Vec<f64>> {
        let pairs = self.runs[baseline].rounds()?.iter().zip(self.runs[engine].rounds()?);
        Some(pairs.map(|(theirs, own)| clock(theirs) / clock(own)).collect())
    }

    pub fn line(&self) -> String {
        let cells = self.runs.iter().map(|runs| match runs.typical() {
            Some(Measurement { wall, cpu, peak_bytes }) => {
                let (wall, cpu, megabytes) = (wall * 1e3, cpu * 1e3, peak_bytes as f64 / 1e6);
                let decimals = if wall < 10.0 { 2 } else { 0 };
                format!("{wall:.decimals$} {cpu:>6.decimals$} ms {megabytes:>6.1} MB")
            }
            None if matches!(runs, Runs::Failed) => "failed".into(),
            None => "skipped".into(),
        });
        line(&self.program, cells)
    }
}

impl Report {
    pub fn heading(&self) -> String {
        let columns = self.engines.iter().map(|_| "wall    CPU       memory".to_owned());
        line(&self.suite, self.engines.iter().map(|engine| engine.to_string())) + "\n" + &line("", columns)
    }

    /// The geometric mean over the programs that neither engine has skipped, taken in each round. It exists only if neither
    /// has failed.
    pub fn mean_speed(&self, clock: Clock, engine: usize, baseline: usize) -> Option<Ratio> {
        let is_shared = |row: &&Row| [engine, baseline].iter().all(|&each| !matches!(row.runs[each], Runs::Skipped));
        let speeds = self.rows.iter().filter(is_shared).map(|row| row.speed_in_each_round(clock, engine, baseline));
        let speeds: Vec<Vec<f64>> = speeds.collect::<Option<_>>()?;
        let mean_of = |round: usize| geometric_mean(&speeds.iter().map(|speed| speed[round]).collect::<Vec<_>>());
        Some(Ratio::of(&(0..speeds.first()?.len()).map(mean_of).collect::<Vec<_>>()))
    }

    /// The last engine's speeds as multiples of each other one's.
    pub fn summary(&self) -> String {
        let last = self.engines.len() - 1;
        let title = format!("\nThe speed of {}: the median of the rounds (and their range)", self.engines[last]);
        let mut lines = vec![title, line("as a multiple of", self.engines[..last].iter().map(|name| name.to_string()))];
        for row in &self.rows {
            lines.push(line(&row.program, (0..last).map(|baseline| ratio_text(row.speed(WALL, last, baseline)))));
        }
        for (name, clock) in [("geometric mean", WALL), ("the same by CPU time", CPU)] {
            lines.push(line(name, (0..last).map(|baseline| ratio_text(self.mean_speed(clock, last, baseline)))));
        }
        lines.join("\n") + "\n"
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Each engine has its wall time in each round, or none if it has failed.
    pub fn row(program: &str, times: &[&[f64]]) -> Row {
        let runs = |times: &&[f64]| match times {
            [] => Runs::Failed,
            _ => Runs::Measured(times.iter().map(|&wall| Measurement { wall, cpu: 1.0, peak_bytes: 0 }).collect()),
        };
        Row { program: program.into(), runs: times.iter().map(runs).collect() }
    }

    #[test]
    fn a_slow_spell_that_meets_both_engines_changes_nothing() {
        let speed = row("", &[&[2.0, 6.0, 2.0], &[1.0, 3.0, 1.0]]).speed(WALL, 1, 0);
        assert_eq!(speed, Some(Ratio { median: 2.0, lowest: 2.0, highest: 2.0 }));
    }

    #[test]
    fn means_are_geometric_and_a_failure_has_none() {
        let rows = vec![row("a", &[&[8.0], &[], &[1.0]]), row("b", &[&[2.0], &[1.0], &[1.0]])];
        let mut report = Report { suite: String::new(), engines: vec!["one", "two", "three"], rows };
        assert_eq!([0, 1].map(|baseline| ratio_text(report.mean_speed(WALL, 2, baseline))), ["4.0 (4.0–4.0)", "-"]);
        report.rows[0].runs[1] = Runs::Skipped;
        assert_eq!(ratio_text(report.mean_speed(WALL, 1, 0)), "2.00 (2.00–2.00)");
    }
}
