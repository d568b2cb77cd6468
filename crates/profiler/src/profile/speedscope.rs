//! The file format of speedscope, a viewer that also shows samples in the order of time.

use std::io::{Result, Write};

use serde_json::{Value, json};

use super::{Frame, Measure, Profile, Stack};

fn frame(frame: &Frame) -> Value {
    match &frame.definition {
        Some((file, line)) => json!({ "name": frame.label, "file": file, "line": line.max(&1) }),
        None => json!({ "name": frame.label }),
    }
}

fn sampled<'a>(name: &str, unit: &str, samples: impl Iterator<Item = (&'a Stack, u64)>) -> Value {
    let (samples, weights): (Vec<_>, Vec<u64>) =
        samples.filter(|own| own.1 > 0).map(|(stack, weight)| (&stack.frames, weight)).unzip();
    json!({
        "type": "sampled",
        "name": name,
        "unit": unit,
        "startValue": 0,
        "endValue": weights.iter().sum::<u64>(),
        "samples": samples,
        "weights": weights,
    })
}

pub fn write(profile: &Profile, file: &mut dyn Write) -> Result<()> {
    let runs = profile.timeline.chunk_by(|first, second| first.0 == second.0);
    let runs = runs.map(|run| (&profile.stacks[run[0].0 as usize], run.iter().map(|&(_, time)| u64::from(time)).sum()));
    let profiles = match profile.measure {
        Measure::Time => vec![sampled("CPU time", "milliseconds", runs)],
        Measure::Memory => vec![
            sampled("Still live", "bytes", profile.stacks.iter().map(|stack| (stack, stack.live))),
            sampled("Allocated", "bytes", profile.stacks.iter().map(|stack| (stack, stack.amount))),
        ],
    };
    let document = json!({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": concat!("gibbous@", env!("CARGO_PKG_VERSION")),
        "shared": { "frames": profile.frames.iter().map(frame).collect::<Value>() },
        "profiles": profiles,
    });
    writeln!(file, "{document}")
}
