//! The speeds as groups of horizontal bars, on a logarithmic axis that starts from the first engine's speed.
//!
//! Each suite shows its mean, the programs that were asked for, and the program on which the last engine does worst beside
//! each of the others. So the losses are always in view.

use super::report::{Report, Row, WALL};
use svg::Document;
use svg::node::element::{Line, Rectangle, Text};

const WIDTH: f64 = 760.0;
const PLOT_LEFT: f64 = 300.0;
const PLOT_WIDTH: f64 = 420.0;
const PLOT_TOP: f64 = 56.0;
const BAR_HEIGHT: f64 = 12.0;

/// Colours that stay distinct with any kind of colour blindness.
const COLOURS: [&str; 3] = ["#e69f00", "#56b4e9", "#0072b2"];

fn text(content: impl Into<String>, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(content).set("x", x.round()).set("y", y.round()).set("text-anchor", anchor)
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> Rectangle {
    Rectangle::new()
        .set("x", x.round())
        .set("y", y)
        .set("width", width.round())
        .set("height", height)
        .set("fill", colour)
}

struct Group {
    label: String,
    is_mean: bool,
    /// The engines that have run it, but for the first, with their speeds.
    bars: Vec<(&'static str, f64)>,
}

fn worst_beside(report: &Report, peer: usize) -> Option<&str> {
    let speed = |row: &Row| Some(row.speed(WALL, report.engines.len() - 1, peer)?.median);
    let speeds = report.rows.iter().filter_map(|row| Some((&*row.program, speed(row)?)));
    Some(speeds.min_by(|a, b| a.1.total_cmp(&b.1))?.0)
}

fn groups(report: &Report, shown: &[String]) -> Vec<Group> {
    let bars = |speed: &dyn Fn(usize) -> Option<f64>| {
        (1..report.engines.len()).filter_map(|engine| Some((report.engines[engine], speed(engine)?))).collect()
    };
    let mut groups = vec![Group {
        label: format!("{}: mean of {}", report.suite, report.rows.len()),
        is_mean: true,
        bars: bars(&|engine| Some(report.mean_speed(WALL, engine, 0)?.median)),
    }];
    for row in &report.rows {
        let peers = (0..report.engines.len() - 1).filter(|&peer| worst_beside(report, peer) == Some(&row.program));
        let peers: Vec<_> = peers.map(|peer| report.engines[peer]).collect();
        let label = match peers.is_empty() {
            false => format!("{}, the worst beside {}", row.program, peers.join(" and ")),
            true if shown.contains(&row.program) => row.program.clone(),
            true => continue,
        };
        groups.push(Group { label, is_mean: false, bars: bars(&|engine| Some(row.speed(WALL, engine, 0)?.median)) });
    }
    groups
}

/// The reports have the same first engine.
pub fn draw(reports: &[Report], shown: &[String]) -> Document {
    let groups: Vec<Group> = reports.iter().flat_map(|report| groups(report, shown)).collect();
    let engines = &reports.iter().map(|report| &report.engines).max_by_key(|engines| engines.len()).expect("a report");
    let colour_of = |engine| COLOURS[engines[1..].iter().position(|&each| each == engine).unwrap_or(0) % COLOURS.len()];

    let doublings = || groups.iter().flat_map(|group| &group.bars).map(|(_, speed)| speed.log2());
    let (lowest, highest) = (doublings().fold(0.0, f64::min).floor(), doublings().fold(1.0, f64::max).ceil());
    let x_of = |speed: f64| PLOT_LEFT + (speed.log2() - lowest) / (highest - lowest) * PLOT_WIDTH;
    let height_of = |group: &Group| BAR_HEIGHT * (group.bars.len() + 1) as f64;
    let bottom = PLOT_TOP + groups.iter().map(height_of).sum::<f64>();

    let title = format!("Speed of the whole process, as a multiple of {}'s; more is better", engines[0]);
    let mut chart = Document::new()
        .set("viewBox", (0, 0, WIDTH, bottom + 24.0))
        .set("font-family", "sans-serif")
        .set("font-size", 12)
        .add(rectangle(0.0, 0.0, WIDTH, bottom + 24.0, "white"))
        .add(text(title, PLOT_LEFT, 18.0, "start"));
    for (index, &name) in engines[1..].iter().enumerate() {
        let x = PLOT_LEFT + 130.0 * index as f64;
        chart = chart.add(rectangle(x, 30.0, BAR_HEIGHT, BAR_HEIGHT, colour_of(name)));
        chart = chart.add(text(name, x + 16.0, 40.0, "start"));
    }
    for speed in (lowest as i32..=highest as i32).map(|power| 2f64.powi(power)) {
        let x = x_of(speed).round();
        let rule = Line::new().set("x1", x).set("x2", x).set("y1", PLOT_TOP - 4.0).set("y2", bottom);
        chart = chart.add(rule.set("stroke", if speed == 1.0 { "#333" } else { "#ddd" }));
        chart = chart.add(text(format!("{speed}×"), x, bottom + 14.0, "middle"));
    }
    let mut top = PLOT_TOP;
    for group in &groups {
        let label = text(&group.label, PLOT_LEFT - 10.0, top + height_of(group) / 2.0 - 2.0, "end");
        chart = chart.add(label.set("font-weight", if group.is_mean { "bold" } else { "normal" }));
        for (index, &(engine, speed)) in group.bars.iter().enumerate() {
            let (left, right, y) = (x_of(speed.min(1.0)), x_of(speed.max(1.0)), top + BAR_HEIGHT * index as f64);
            chart = chart.add(rectangle(left, y, right - left, BAR_HEIGHT - 1.0, colour_of(engine)));
            chart = chart.add(text(format!("{speed:.1}"), right + 4.0, y + 9.0, "start").set("font-size", 10));
        }
        top += height_of(group);
    }
    chart
}

#[cfg(test)]
mod tests {
    use super::super::report::tests::row;
    use super::*;

    #[test]
    fn the_worst_cases_are_shown_without_being_asked_for() {
        let rows = vec![
            row("a<b", &[&[2.0], &[4.0], &[1.0]]),
            row("best", &[&[9.0], &[9.0], &[1.0]]),
            row("chosen", &[&[8.0], &[8.0], &[1.0]]),
            row("lost", &[&[4.0], &[0.5], &[1.0]]),
        ];
        let report = Report { suite: "Some".into(), engines: vec!["one", "two", "ours"], rows };
        let labels: Vec<_> = groups(&report, &["chosen".into()]).into_iter().map(|group| group.label).collect();
        assert_eq!(labels, ["Some: mean of 4", "a<b, the worst beside one", "chosen", "lost, the worst beside two"]);
        assert!(draw(&[report], &[]).to_string().contains("a&lt;b"));
    }
}
