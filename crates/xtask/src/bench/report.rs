//! The table of results. A speed is the first engine's time divided by another's, so more is better.

const NAME_WIDTH: usize = 20;
const CELL_WIDTH: usize = 29;

#[derive(Clone, Copy)]
pub struct Measurement {
    pub seconds: f64,
    pub peak_bytes: u64,
}

pub struct Row {
    pub program: String,
    /// One for each engine; `None` if it failed.
    pub measurements: Vec<Option<Measurement>>,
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
    pub fn speed(&self, engine: usize, baseline: usize) -> Option<f64> {
        Some(self.measurements[baseline]?.seconds / self.measurements[engine]?.seconds)
    }

    pub fn line(&self) -> String {
        let cells = self.measurements.iter().enumerate().map(|(engine, measurement)| match measurement {
            Some(Measurement { seconds, peak_bytes }) => {
                let (milliseconds, megabytes) = (seconds * 1e3, *peak_bytes as f64 / 1e6);
                let decimals = if milliseconds < 10.0 { 2 } else { 0 };
                format!("{milliseconds:.decimals$} ms {megabytes:>6.1} MB {:>7}", ratio_text(self.speed(engine, 0)))
            }
            None => "failed".into(),
        });
        line(&self.program, cells)
    }
}

impl Report {
    pub fn heading(&self) -> String {
        line("", self.engines.iter().map(|engine| engine.to_string()))
    }

    /// The geometric mean, which exists only if both engines ran every program.
    pub fn mean_speed(&self, engine: usize, baseline: usize) -> Option<f64> {
        let speeds: Option<Vec<_>> = self.rows.iter().map(|row| row.speed(engine, baseline)).collect();
        Some(geometric_mean(&speeds?))
    }

    /// The mean speeds against each engine but the last.
    pub fn summary(&self) -> String {
        let engines = 0..self.engines.len();
        let lines = self.engines[..self.engines.len() - 1].iter().enumerate().map(|(baseline, name)| {
            line(&format!("/ {name}"), engines.clone().map(|engine| ratio_text(self.mean_speed(engine, baseline))))
        });
        lines.fold("\ngeometric mean speed\n".into(), |summary, line| summary + &line + "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_geometric_and_a_failure_has_none() {
        let row = |times: [Option<f64>; 3]| Row {
            program: "a<b".into(),
            measurements: times.map(|time| time.map(|seconds| Measurement { seconds, peak_bytes: 0 })).into(),
        };
        let rows = vec![row([Some(8.0), Some(1.0), None]), row([Some(2.0), Some(1.0), Some(1.0)])];
        let report = Report { engines: vec!["one", "two", "three"], rows };
        assert_eq!([1, 2].map(|engine| ratio_text(report.mean_speed(engine, 0))), ["4.00x", "-"]);
        assert!(crate::bench::chart::draw(&report).to_string().contains("a&lt;b"));
    }
}
