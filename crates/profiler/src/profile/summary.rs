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
    /// The way in which the function ran for most of its own time, and for how much of that.
    fn tier(&self) -> String {
        let most = self.by_tier.into_iter().zip(TIERS).filter(|&(time, _)| time > 0).max_by_key(|&(time, _)| time);
        most.map(|(time, (_, name))| format!("{:3}% {name}", 100 * time / self.own)).unwrap_or_default()
    }
}

pub fn text(profile: &Profile) -> String {
    let (total, samples): (u64, _) = (profile.stacks.iter().map(|stack| stack.amount).sum(), profile.timeline.len());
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
                times[frame].with_callees += stack.amount;
            }
        }
        let innermost = &mut times[stack.frames[stack.frames.len() - 1]];
        innermost.own += stack.amount;
        if let Some(tier) = TIERS.iter().position(|&(tier, _)| Some(tier) == stack.tier) {
            innermost.by_tier[tier] += stack.amount;
        }
    }
    let mut rows: Vec<_> = profile.frames.iter().zip(times).filter(|(frame, _)| frame.kind != Kind::Line).collect();
    rows.sort_by_key(|(frame, times)| (Reverse((times.own, times.with_callees)), &frame.label));
    let rows = rows.iter().take(ROWS).map(|(frame, times)| {
        format!("{}  {}  {:16}  {}\n", percent(times.own), percent(times.with_callees), times.tier(), frame.label)
    });
    format!("  self   total  ran               function\n{}", rows.collect::<String>())
}

/// A line's time includes that of the builtins and C code that it calls, but not the collector's or the compiler's.
fn top_lines(profile: &Profile, percent: impl Fn(u64) -> String) -> String {
    let mut times = BTreeMap::<&str, (u64, &Line)>::new();
    for stack in &profile.stacks {
        let is_own = profile.frames[stack.frames[stack.frames.len() - 1]].kind != Kind::Runtime;
        if let Some(line) = stack.line.as_ref()
            && is_own
        {
            times.entry(&line.place).or_insert((0, line)).0 += stack.amount;
        }
    }
    let mut rows: Vec<_> = times.into_values().collect();
    rows.sort_by_key(|&(time, _)| Reverse(time));
    rows.truncate(ROWS);
    let width = rows.iter().map(|(_, line)| line.place.chars().count()).max().unwrap_or(0).min(100);
    let rows = rows.iter().map(|&(time, line)| {
        let quote = profile.functions.quote(line.function, line.number).unwrap_or_default();
        format!("{}  {:width$}  {quote}", percent(time), line.place).trim_end().to_owned() + "\n"
    });
    format!("  time  line\n{}", rows.collect::<String>())
}
