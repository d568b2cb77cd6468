//! The top functions and lines, as text.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gibbous_vm::observation::Tier;

use super::{Kind, Line, Profile};

const ROWS: usize = 15;
/// With fewer samples than this, a share may well be off by ten points.
const FEW_SAMPLES: usize = 100;
const TIERS: [(Tier, &str); 3] =
    [(Tier::Inlined, "inlined"), (Tier::Optimized, "optimized"), (Tier::Interpreted, "interpreted")];

#[derive(Clone, Default)]
struct Times {
    own: u64,
    with_callees: u64,
    by_tier: [u64; TIERS.len()],
    /// The last stack that was counted with the callees, so that recursion counts once.
    last_stack: Option<usize>,
}

impl Times {
    /// How the function mostly ran, and any other way that took a tenth of its time.
    fn tiers(&self) -> String {
        let mut tiers: Vec<_> =
            self.by_tier.iter().zip(TIERS).filter(|(time, _)| 10 * **time >= self.own.max(1)).collect();
        tiers.sort_by_key(|(time, _)| Reverse(**time));
        tiers.iter().map(|(_, (_, name))| *name).collect::<Vec<_>>().join(", ")
    }
}

pub fn text(profile: &Profile) -> String {
    let (total, samples): (u64, _) =
        (profile.stacks.iter().map(|stack| stack.milliseconds).sum(), profile.timeline.len());
    if samples == 0 {
        return "Profile: the program ended before the first sample\n".into();
    }
    let caveat = if samples < FEW_SAMPLES { ", too few for more than a rough idea" } else { "" };
    let percent = |time: u64| format!("{:5.1}%", 100.0 * time as f64 / total as f64);
    let (functions, lines) = (top_functions(profile, percent), top_lines(profile, percent));
    format!("Profile: {total} ms of CPU time in {samples} samples{caveat}\n\n{functions}\n{lines}")
}

fn top_functions(profile: &Profile, percent: impl Fn(u64) -> String) -> String {
    let mut times = vec![Times::default(); profile.frames.len()];
    for (number, stack) in profile.stacks.iter().enumerate() {
        for &frame in &stack.frames {
            if times[frame].last_stack.replace(number) != Some(number) {
                times[frame].with_callees += stack.milliseconds;
            }
        }
        let innermost = &mut times[stack.frames[stack.frames.len() - 1]];
        innermost.own += stack.milliseconds;
        if let Some(tier) = TIERS.iter().position(|&(tier, _)| Some(tier) == stack.tier) {
            innermost.by_tier[tier] += stack.milliseconds;
        }
    }
    let mut rows: Vec<_> = profile.frames.iter().zip(times).filter(|(frame, _)| frame.kind != Kind::Line).collect();
    rows.sort_by_key(|(frame, times)| (Reverse((times.own, times.with_callees)), &frame.label));
    let rows = rows.iter().take(ROWS).map(|(frame, times)| {
        (format!("{}  {}  {}", percent(times.own), percent(times.with_callees), frame.label), times.tiers())
    });
    table(("  self   total  function", "ran"), rows)
}

/// A line's time includes that of the builtins and C code that it calls, but not the collector's or the compiler's.
fn top_lines(profile: &Profile, percent: impl Fn(u64) -> String) -> String {
    let mut times = BTreeMap::<&str, (u64, &Line)>::new();
    for stack in &profile.stacks {
        let is_own = profile.frames[stack.frames[stack.frames.len() - 1]].kind != Kind::Runtime;
        if let Some(line) = stack.line.as_ref().filter(|_| is_own) {
            times.entry(&line.place).or_insert((0, line)).0 += stack.milliseconds;
        }
    }
    let mut rows: Vec<_> = times.into_values().collect();
    rows.sort_by_key(|&(time, _)| Reverse(time));
    let rows = rows.into_iter().take(ROWS).map(|(time, line)| {
        let quote = profile.functions.quote(line.function, line.number);
        (format!("{}  {}", percent(time), line.place), quote.unwrap_or_default())
    });
    table(("  time  line", ""), rows)
}

/// Two columns.
fn table(heading: (&str, &str), rows: impl Iterator<Item = (String, String)>) -> String {
    let rows: Vec<_> = std::iter::once((heading.0.into(), heading.1.into())).chain(rows).collect();
    let width = rows.iter().map(|(left, _)| left.chars().count()).max().unwrap_or(0).min(100);
    rows.iter().map(|(left, right)| format!("{}\n", format!("{left:width$}  {right}").trim_end())).collect()
}
