//! The speeds as groups of horizontal bars, on a logarithmic axis that starts from the first engine's speed.

use super::report::Report;
use svg::Document;
use svg::node::element::{Line, Rectangle, Text};

const WIDTH: f64 = 760.0;
const PLOT_LEFT: f64 = 190.0;
const PLOT_WIDTH: f64 = 520.0;
const PLOT_TOP: f64 = 56.0;
const BAR_HEIGHT: f64 = 11.0;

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

pub fn draw(report: &Report) -> Document {
    let others = 1..report.engines.len();
    let mut groups: Vec<(&str, Vec<Option<f64>>)> = report
        .rows
        .iter()
        .map(|row| (&*row.program, others.clone().map(|engine| row.speed(engine, 0)).collect()))
        .collect();
    groups.push(("geometric mean", others.clone().map(|engine| report.mean_speed(engine, 0)).collect()));

    let doublings = || groups.iter().flat_map(|(_, speeds)| speeds).flatten().map(|speed| speed.log2());
    let (lowest, highest) = (doublings().fold(0.0, f64::min).floor(), doublings().fold(1.0, f64::max).ceil());
    let x_of = |speed: f64| PLOT_LEFT + (speed.log2() - lowest) / (highest - lowest) * PLOT_WIDTH;
    let group_height = BAR_HEIGHT * report.engines.len() as f64;
    let bottom = PLOT_TOP + group_height * groups.len() as f64;

    let mut chart = Document::new()
        .set("viewBox", (0, 0, WIDTH, bottom + 24.0))
        .set("font-family", "sans-serif")
        .set("font-size", 12)
        .add(rectangle(0.0, 0.0, WIDTH, bottom + 24.0, "white"))
        .add(text(format!("Speed as a multiple of {}'s; more is better", report.engines[0]), PLOT_LEFT, 18.0, "start"));
    for (index, (name, colour)) in report.engines[1..].iter().zip(COLOURS.iter().cycle()).enumerate() {
        let x = PLOT_LEFT + 160.0 * index as f64;
        chart = chart.add(rectangle(x, 30.0, BAR_HEIGHT, BAR_HEIGHT, colour)).add(text(*name, x + 16.0, 40.0, "start"));
    }
    for speed in (lowest as i32..=highest as i32).map(|power| 2f64.powi(power)) {
        let x = x_of(speed).round();
        let rule = Line::new().set("x1", x).set("x2", x).set("y1", PLOT_TOP - 4.0).set("y2", bottom);
        chart = chart.add(rule.set("stroke", if speed == 1.0 { "#333" } else { "#ddd" }));
        chart = chart.add(text(format!("{speed}×"), x, bottom + 14.0, "middle"));
    }
    for (group, (name, speeds)) in groups.iter().enumerate() {
        let top = PLOT_TOP + group_height * group as f64;
        chart = chart.add(text(*name, PLOT_LEFT - 10.0, top + group_height / 2.0, "end"));
        for (bar, (speed, colour)) in speeds.iter().zip(COLOURS.iter().cycle()).enumerate() {
            let Some(speed) = *speed else { continue };
            let (left, right, y) = (x_of(speed.min(1.0)), x_of(speed.max(1.0)), top + BAR_HEIGHT * bar as f64);
            chart = chart.add(rectangle(left, y, right - left, BAR_HEIGHT - 1.0, colour));
            chart = chart.add(text(format!("{speed:.2}"), right + 4.0, y + 9.0, "start").set("font-size", 10));
        }
    }
    chart
}
