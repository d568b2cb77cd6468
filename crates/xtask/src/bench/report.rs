//! The table of results. A speed is the first engine's time divided by another's, so more is better. It is by the wall
//! clock unless it says otherwise.

const NAME_WIDTH: usize = 20;
const CELL_WIDTH: usize = 38;

#[derive(Clone, Copy)]
pub struct Measurement {
    /// In seconds.
    pub wall: f64,
    pub cpu: f64,
    pub peak_bytes: u64,
}

impl Measurement {
    pub const WORST: Measurement = Measurement { wall: f64::INFINITY, cpu: f64::INFINITY, peak_bytes: 0 };

    /// The least of the times, and the most memory.
    pub fn best(self, other: Measurement) -> Measurement {
        let peak_bytes = self.peak_bytes.max(other.peak_bytes);
        Measurement { wall: self.wall.min(other.wall), cpu: self.cpu.min(other.cpu), peak_bytes }
    }
}

type Clock = fn(Measurement) -> f64;
const WALL: Clock = |measurement| measurement.wall;
const CPU: Clock = |measurement| measurement.cpu;

pub struct Row {
    pub program: String,
    /// One for each engine; `None` if it failed or was skipped.
    pub measurements: Vec<Option<Measurement>>,
    /// The engines that the program has said it cannot run on.
    pub skipped: Vec<usize>,
}

pub struct Report {
    pub engines: Vec<&'static str>,
    pub rows: Vec<Row>,
}

fn line(name: &str, cells: impl Iterator<Item = String>) -> String {
    cells.fold(format!("{name:<NAME_WIDTH$}"), |line, cell| format!("{line}{cell:>CELL_WIDTH$}"))
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn ratio_text(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.2}x"))
}

impl Row {
    pub fn new(program: &str, measurements: Vec<Option<Measurement>>) -> Row {
        Row { program: program.into(), measurements, skipped: Vec::new() }
    }

    pub fn has_failed(&self, engine: usize) -> bool {
        self.measurements[engine].is_none() && !self.skipped.contains(&engine)
    }

    pub fn speed(&self, engine: usize, baseline: usize) -> Option<f64> {
        self.speed_by(WALL, engine, baseline)
    }

    fn speed_by(&self, clock: Clock, engine: usize, baseline: usize) -> Option<f64> {
        Some(clock(self.measurements[baseline]?) / clock(self.measurements[engine]?))
    }

    pub fn line(&self) -> String {
        let cells = self.measurements.iter().enumerate().map(|(engine, measurement)| match measurement {
            Some(Measurement { wall, cpu, peak_bytes }) => {
                let (wall, cpu, megabytes) = (wall * 1e3, cpu * 1e3, *peak_bytes as f64 / 1e6);
                let (decimals, speed) = (if wall < 10.0 { 2 } else { 0 }, ratio_text(self.speed(engine, 0)));
                format!("{wall:.decimals$} {cpu:>6.decimals$} ms {megabytes:>6.1} MB {speed:>7}")
            }
            None if self.has_failed(engine) => "failed".into(),
            None => "skipped".into(),
        });
        line(&self.program, cells)
    }
}

impl Report {
    pub fn heading(&self) -> String {
        let columns = self.engines.iter().map(|_| "wall    CPU       memory   speed".to_owned());
        line("", self.engines.iter().map(|engine| engine.to_string())) + "\n" + &line("", columns)
    }

    /// The geometric mean over the programs that neither engine has skipped. It exists only if neither has failed.
    pub fn mean_speed(&self, engine: usize, baseline: usize) -> Option<f64> {
        self.mean_speed_by(WALL, engine, baseline)
    }

    fn mean_speed_by(&self, clock: Clock, engine: usize, baseline: usize) -> Option<f64> {
        let shared = self.rows.iter().filter(|row| !row.skipped.contains(&engine) && !row.skipped.contains(&baseline));
        let speeds: Vec<_> = shared.map(|row| row.speed_by(clock, engine, baseline)).collect::<Option<_>>()?;
        (!speeds.is_empty()).then(|| geometric_mean(&speeds))
    }

    /// The mean speeds against each engine but the last.
    pub fn summary(&self) -> String {
        let lines = self.engines[..self.engines.len() - 1].iter().enumerate().map(|(baseline, name)| {
            let cell = |engine| {
                let [wall, cpu] = [WALL, CPU].map(|clock| ratio_text(self.mean_speed_by(clock, engine, baseline)));
                format!("{wall} ({cpu})")
            };
            line(&format!("/ {name}"), (0..self.engines.len()).map(cell))
        });
        lines.fold("\ngeometric mean speed, by wall time (and CPU time)\n".into(), |summary, line| {
            summary + &line + "\n"
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_geometric_and_a_failure_has_none() {
        let row = |times: [Option<f64>; 3]| {
            Row::new("a<b", times.map(|time| time.map(|wall| Measurement { wall, cpu: 1.0, peak_bytes: 0 })).into())
        };
        let rows = vec![row([Some(8.0), Some(1.0), None]), row([Some(2.0), Some(1.0), Some(1.0)])];
        let mut report = Report { engines: vec!["one", "two", "three"], rows };
        assert_eq!([1, 2].map(|engine| ratio_text(report.mean_speed(engine, 0))), ["4.00x", "-"]);
        assert!(report.summary().contains("4.00x (1.00x)"));
        assert!(crate::bench::chart::draw(&report).to_string().contains("a&lt;b"));
        report.rows[0].skipped.push(2);
        assert_eq!(report.mean_speed(2, 0), Some(2.0));
    }
}
