//! Laying out the notes by source line, the costliest first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::journal::{Category, Journal};
use super::notes::{Note, Writer};
use crate::functions::Functions;

/// The most lines that are explained in full, and the most notes after those that get a row each.
const IN_FULL: usize = 12;
const IN_BRIEF: usize = 12;
/// A line that costs less of the run than this is not worth explaining in full, unless it is among the first few.
const WORTHWHILE: f64 = 0.005;
const ALWAYS_IN_FULL: usize = 3;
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

impl Journal {
    /// The report on a run that has taken `total`.
    pub fn explain(&self, functions: &Functions, total: Duration) -> String {
        let mut text = self.overview(total);
        let lines = lines(functions, Writer { journal: self, functions }.notes());
        if lines.is_empty() {
            return text + "\nNothing was deoptimized or megamorphic, and no hot call was left out of line.\n";
        }
        let worthwhile = lines.iter().take_while(|line| line.cost >= total.mul_f64(WORTHWHILE)).count();
        let (first, rest) = lines.split_at(worthwhile.clamp(lines.len().min(ALWAYS_IN_FULL), IN_FULL));
        for line in first {
            let (function, share) = (line.notes[0].function, 100.0 * line.cost.div_duration_f64(total).min(1.0));
            text += &format!(
                "\n{} in {}: about {} ({share:.1}%)\n",
                line.place,
                functions.name(function),
                milliseconds(line.cost)
            );
            text.extend(functions.quote(function, line.notes[0].line).map(|quote| format!("  | {quote}\n")));
            for (index, note) in line.notes.iter().enumerate() {
                text += &paragraph(&format!("{}. {}", note.headline, note.detail), "  - ");
                if !note.advice.is_empty() && line.notes[..index].iter().all(|other| other.advice != note.advice) {
                    text += &paragraph(&format!("Try: {}", note.advice), "    ");
                }
            }
        }
        if !rest.is_empty() {
            text += "\nLesser notes:\n";
        }
        for line in rest.iter().take(IN_BRIEF) {
            let headlines: Vec<_> = line.notes.iter().map(|note| note.headline.as_str()).collect();
            text += &format!("{:>8}  {}: {}\n", milliseconds(line.cost), line.place, headlines.join("; "));
        }
        if let Some(unlisted) = rest.get(IN_BRIEF..).filter(|unlisted| !unlisted.is_empty()) {
            let cost = milliseconds(unlisted.iter().map(|line| line.cost).sum());
            text += &format!("{cost:>8}  in all on the remaining lines ({})\n", unlisted.len());
        }
        text
    }

    fn overview(&self, total: Duration) -> String {
        let sampled: u64 = self.categories.values().sum();
        let share = |category| 100 * self.categories.get(&category).copied().unwrap_or(0) / sampled.max(1);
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
        if share(Category::Collector) >= 20 {
            text += "The collector's share is large: reuse tables, and build strings with table.concat.\n";
        }
        text
    }
}
