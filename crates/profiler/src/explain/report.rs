//! The report: where the time went, and then the notes that are worth following, by source line, the costliest first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::journal::{Category, Journal};
use super::libraries::{self, StandIn};
use super::notes::{Note, Writer};
use crate::functions::Functions;
use crate::profile::{Kind, Profile};

const MOST_LINES: usize = 8;
const MOST_FUNCTIONS: usize = 5;
/// A change that could save less of the run, or less time, is not worth a note. One tick of the timer is several milliseconds.
const LEAST_SHARE: f64 = 0.03;
const LEAST_COST: Duration = Duration::from_millis(5);
/// The collector's share of a run, in percent, from which it is worth a word.
const MUCH_COLLECTING: u64 = 20;
const WIDTH: usize = 100;

struct Line {
    place: String,
    cost: Duration,
    /// The costliest first. There is at least one.
    notes: Vec<Note>,
}

fn milliseconds(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        ..0.05 => "0 ms".into(),
        time @ ..9.95 => format!("{time:.1} ms"),
        time => format!("{time:.0} ms"),
    }
}

fn paragraph(text: &str, first_indent: &str) -> String {
    let options =
        textwrap::Options::new(WIDTH).initial_indent(first_indent).subsequent_indent("    ").break_words(false);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

/// Gathers notes by line. Those of one line that say the same become one.
fn lines(functions: &Functions, mut notes: Vec<Note>) -> Vec<Line> {
    notes.sort_by(|first, second| (second.cost, &first.headline).cmp(&(first.cost, &second.headline)));
    let mut lines = BTreeMap::new();
    for note in notes {
        let line = lines.entry(functions.place(note.function, note.line));
        let line =
            line.or_insert_with_key(|place| Line { place: place.clone(), cost: Duration::ZERO, notes: Vec::new() });
        line.cost += note.cost;
        match line.notes.iter_mut().find(|other| other.headline == note.headline) {
            Some(same) => same.cost += note.cost,
            None => line.notes.push(note),
        }
    }
    let mut lines: Vec<_> = lines.into_values().collect();
    lines.iter_mut().for_each(|line| line.notes.sort_by_key(|note| Reverse(note.cost)));
    lines.sort_by_key(|line| Reverse(line.cost));
    lines
}

/// Time in the C library counts for the function that has called it.
fn busiest_functions(profile: &Profile) -> String {
    let (mut times, mut total) = (BTreeMap::<&str, u64>::new(), 0);
    for stack in &profile.stacks {
        let mut frames = stack.frames.iter().map(|&frame| &profile.frames[frame]);
        let owner =
            frames.rfind(|frame| frame.kind != Kind::Line && (frame.kind != Kind::C || frame.address.is_some()));
        owner.into_iter().for_each(|frame| *times.entry(&frame.label).or_default() += stack.amount);
        total += stack.amount;
    }
    let mut rows = Vec::from_iter(times.into_iter().map(|(label, time)| (time as f64 / total as f64, label)));
    rows.sort_by(|first, second| second.0.total_cmp(&first.0));
    let rows = rows.iter().take(MOST_FUNCTIONS).filter(|row| row.0 >= LEAST_SHARE);
    rows.map(|(share, label)| format!("{:5.0}%  {label}\n", 100.0 * share)).collect()
}

impl Journal {
    /// The report on a run that has taken `total`.
    pub fn explain(&self, profile: &Profile, stand_in: &StandIn, total: Duration) -> String {
        let (functions, least) = (profile.functions, total.mul_f64(LEAST_SHARE).max(LEAST_COST));
        let mut notes = Writer { journal: self, functions }.notes();
        notes.extend(libraries::notes(profile, stand_in, self.loaded_bytes[1] > self.loaded_bytes[0]));
        notes.retain(|note| !note.advice.is_empty());
        let mut lines = lines(functions, notes);
        lines.iter_mut().for_each(|line| line.notes.retain(|note| note.cost >= least / 2));
        lines.retain(|line| line.cost >= least && !line.notes.is_empty());
        let (mut text, general) =
            (self.overview(total) + &busiest_functions(profile), self.general_notes(profile, total));
        if lines.is_empty() && general.is_empty() {
            return text + "\nNo small change stands out that would make it faster.\n";
        }
        text += &general;
        for line in lines.iter().take(MOST_LINES) {
            let (function, share) = (line.notes[0].function, 100.0 * line.cost.div_duration_f64(total).min(1.0));
            text += &format!(
                "\n{} in {}: about {} ({share:.1}%)\n",
                line.place,
                functions.name(function),
                milliseconds(line.cost)
            );
            text.extend(functions.quote(function, line.notes[0].line).map(|quote| format!("  | {quote}\n")));
            for (index, note) in line.notes.iter().enumerate() {
                text += &paragraph(format!("{}. {}", note.headline, note.detail).trim_end(), "  - ");
                if line.notes[..index].iter().all(|other| other.advice != note.advice) {
                    text += &paragraph(&format!("Try: {}", note.advice), "    ");
                }
            }
        }
        text
    }

    /// In percent.
    fn share(&self, category: Category) -> u64 {
        100 * self.categories.get(&category).copied().unwrap_or(0) / self.categories.values().sum::<u64>().max(1)
    }

    /// Those that are about no one line.
    fn general_notes(&self, profile: &Profile, total: Duration) -> String {
        let mut notes = Vec::new();
        if self.has_jit && self.hooked >= (total / 4).max(LEAST_COST) {
            notes.push((
                format!("A hook for lines, calls or returns kept {} in the interpreter.", milliseconds(self.hooked)),
                "Remove the hook. For coverage, --coverage needs none, and nor does --profile.",
            ));
        }
        let is_forced = |frame: &usize| profile.frames[*frame].label == "collectgarbage [builtin]";
        let forced: u64 =
            profile.stacks.iter().filter(|stack| stack.frames.iter().any(is_forced)).map(|stack| stack.amount).sum();
        let paced = self.categories.get(&Category::Collector).copied().unwrap_or(0).saturating_sub(forced);
        if Duration::from_millis(paced) >= (total * MUCH_COLLECTING as u32 / 100).max(4 * LEAST_COST) {
            notes.push((
                format!("The collector took {paced} ms."),
                "Keep fewer new objects alive. --profile-memory shows the lines that make them.",
            ));
        }
        let note =
            |(what, advice): (String, &str)| format!("\n{what}\n{}", paragraph(&format!("Try: {advice}"), "    "));
        notes.into_iter().map(note).collect()
    }

    fn overview(&self, total: Duration) -> String {
        let share = |category| self.share(category);
        let names = [
            (Category::Optimized, "optimized code"),
            (Category::Interpreter, "interpreter"),
            (Category::Native, "builtins and C"),
            (Category::Collector, "collector"),
            (Category::Compiler, "compiler"),
        ];
        let shares = names
            .iter()
            .filter(|name| share(name.0) > 0)
            .map(|&(category, name)| format!(", {}% {name}", share(category)));
        let mut text = format!("Explanation: {} of CPU time{}\n", milliseconds(total), shares.collect::<String>());
        if !self.has_jit {
            text += "The JIT is off, so only megamorphic sites are known.\n";
        }
        text
    }
}
