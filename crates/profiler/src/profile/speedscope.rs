//! The file format of speedscope, a viewer that also shows samples in the order of time.

use serde_json::{Value, json};

use super::{Frame, Profile};

fn frame(frame: &Frame) -> Value {
    match &frame.definition {
        Some((file, line)) => json!({ "name": frame.label, "file": file, "line": line.max(&1) }),
        None => json!({ "name": frame.label }),
    }
}

pub fn json(profile: &Profile) -> String {
    let runs = profile.timeline.chunk_by(|first, second| first.0 == second.0);
    let (samples, weights): (Vec<_>, Vec<u64>) = runs
        .map(|run| {
            (&profile.stacks[run[0].0 as usize].frames, run.iter().map(|&(_, time)| u64::from(time)).sum::<u64>())
        })
        .unzip();
    let document = json!({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": concat!("gibbous@", env!("CARGO_PKG_VERSION")),
        "shared": { "frames": profile.frames.iter().map(frame).collect::<Value>() },
        "profiles": [{
            "type": "sampled",
            "name": "CPU time",
            "unit": "milliseconds",
            "startValue": 0,
            "endValue": weights.iter().sum::<u64>(),
            "samples": samples,
            "weights": weights,
        }],
    });
    format!("{document}\n")
}
