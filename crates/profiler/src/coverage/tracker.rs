//! Giving probes to each chunk that comes from a wanted file, and reading their counters into a report.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use gibbous_bytecode::probes::{Counted, with_probes};
use gibbous_bytecode::{Definitions, Prototype};
use gibbous_vm::api::{stdio, without_preamble};
use gibbous_vm::observation::{Counts, Function};
use lcov::Report;
use lcov::report::section::{self, branch, function, line};

use super::filter::Filter;
use super::source::{Checksums, Source};
use super::store::merged_with;
use crate::source::{Quoter, printable};

/// A chunk is compared with only so many of the latest that had its name.
const LOADS_COMPARED: usize = 4;

/// A file as it was loaded. A test suite may load one again for each test, and those loads share their counters.
struct Chunk {
    probed: Function,
    source: Source,
    first_counter: usize,
    counted: Vec<Counted>,
    /// The name of each function whose calls are counted, in order.
    names: Vec<String>,
}

pub struct Tracker {
    pub filter: Filter,
    quoter: Quoter,
    files: BTreeMap<PathBuf, Vec<Chunk>>,
    counters: usize,
}

fn warn(path: &Path, reason: &str) {
    stdio::write_error(
        format!("gibbous: no coverage for {}: {reason}\n", printable(path.as_os_str().as_bytes())).as_bytes(),
    );
}

/// The function within `outer` that is `original` with probes.
fn find_probed(outer: &Function, original: &Function) -> Option<Function> {
    let mut around = outer
        .children
        .iter()
        .filter(|child| (child.line_defined..=child.last_line_defined).contains(&original.line_defined));
    around.find_map(|child| {
        if child.without_probes.as_ref() == Some(original) { Some(child.clone()) } else { find_probed(child, original) }
    })
}

impl Tracker {
    pub fn new(filter: Filter, quoter: Quoter) -> Tracker {
        Tracker { filter, quoter, files: BTreeMap::new(), counters: 0 }
    }

    fn wanted_file(&self, chunk: &Prototype) -> Option<(PathBuf, Source)> {
        let name = Path::new(OsStr::from_bytes(chunk.source.as_deref()?.strip_prefix(b"@")?));
        let path = name.canonicalize().ok().filter(|path| self.quoter.may_read(name) && self.filter.wants(path))?;
        let source = Source::read(&path)?;
        if path.to_str().is_none_or(|name| name.contains(['\n', '\r'])) {
            warn(&path, "LCOV cannot hold its name");
            return None;
        }
        Some((path, source))
    }

    /// What to run in the place of a chunk.
    pub fn track(&mut self, chunk: &Function) -> Function {
        let Some((path, source)) = self.wanted_file(chunk) else { return chunk.clone() };
        if chunk.line_defined == 0 {
            return self.track_whole(chunk, path, &source);
        }
        // `string.dump` has copied one function of the file, perhaps for another thread. It gets the probes that it has in
        // the whole, so that its counts merge with those of the original.
        let loads = self.files.get(&path).map_or(&[][..], Vec::as_slice);
        let mut latest = loads.iter().rev().take(LOADS_COMPARED).filter(|load| load.source == source);
        if let Some(probed) = latest.find_map(|load| find_probed(&load.probed, chunk)) {
            return probed;
        }
        let name = chunk.source.as_deref().unwrap_or_default();
        let whole =
            gibbous_compiler::compile(chunk.dialect, without_preamble(&source.text), name, 0).map(Function::new);
        let probed = whole.ok().map(|whole| self.track_whole(&whole, path, &source));
        probed.and_then(|probed| find_probed(&probed, chunk)).unwrap_or_else(|| chunk.clone())
    }

    fn track_whole(&mut self, chunk: &Function, path: PathBuf, source: &Source) -> Function {
        let loads = self.files.entry(path.clone()).or_default();
        if let Some(same) = loads
            .iter()
            .rev()
            .take(LOADS_COMPARED)
            .find(|load| load.source == *source && load.probed.without_probes.as_ref() == Some(chunk))
        {
            return same.probed.clone();
        }
        let (mut definitions, first_counter, mut counted, mut names) =
            (Definitions::default(), self.counters, Vec::new(), Vec::new());
        definitions.learn(chunk);
        let probed = with_probes(chunk, &mut |function, what| {
            if matches!(what, Counted::Calls(1..)) {
                // A comma would end the name in LCOV.
                names.push(definitions.name(function).map_or("anonymous".into(), printable).replace(',', "\u{ff0c}"));
            }
            counted.push(what);
            first_counter + counted.len() - 1
        });
        let Ok(probed) = probed else {
            warn(&path, "it is too large");
            return chunk.clone();
        };
        self.counters += counted.len();
        loads.push(Chunk { probed: probed.clone(), source: source.clone(), first_counter, counted, names });
        probed
    }

    /// Counts for a file that has since been changed or removed are left out.
    pub fn report(&self, counts: &Counts) -> Report {
        let mut report = Report::new();
        for (path, loads) in &self.files {
            let Some(source) = Source::read(path) else { continue };
            let checksums = source.checksums();
            for load in loads.iter().filter(|load| load.source == source) {
                let key = section::Key { test_name: String::new(), source_file: path.clone() };
                report = merged_with(report, Report { sections: [(key, load.section(counts, &checksums))].into() });
            }
        }
        report.sections.retain(|_, section| !section.lines.is_empty());
        report
    }
}

impl Chunk {
    /// Code that was generated from a file may claim lines that the file does not have. Those are left out.
    fn section(&self, counts: &Counts, checksums: &Checksums) -> section::Value {
        let (mut section, mut tests) = (section::Value::default(), HashMap::<u32, u32>::default());
        let (mut names, mut uses) = (self.names.iter(), HashMap::<&str, usize>::default());
        self.names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        for (counter, &counted) in (self.first_counter..).zip(&self.counted) {
            let count = counts.get(counter);
            let mut cover = |line: u32, count: u64| {
                checksums.has_line(line).then(|| {
                    let new = || line::Value { count, checksum: checksums.of(line) };
                    let known = section.lines.entry(line::Key { line }).or_insert_with(new);
                    known.count = known.count.max(count);
                })
            };
            match counted {
                Counted::Calls(0) | Counted::Outcome { jumps: true, .. } => {}
                Counted::Line(line) => _ = cover(line, count),
                Counted::Calls(line) => {
                    let name = names.next().expect("each function has one");
                    // LCOV knows a function by its name alone.
                    let mut name = if uses[&name[..]] == 1 && name != "anonymous" {
                        name.clone()
                    } else {
                        format!("{name}@{line}")
                    };
                    if section.functions.contains_key(&function::Key { name: name.clone() }) {
                        name += &format!("#{}", section.functions.len());
                    }
                    let value = function::Value { start_line: Some(line), count };
                    section.functions.extend(checksums.has_line(line).then_some((function::Key { name }, value)));
                }
                // The counter of the other outcome is the next.
                Counted::Outcome { line, jumps: false } => {
                    let outcomes = [count, counts.get(counter + 1)];
                    if cover(line, outcomes[0] + outcomes[1]).is_some() {
                        let block = *tests.entry(line).and_modify(|block| *block += 1).or_default();
                        for (branch, taken) in (0..).zip(outcomes) {
                            let taken = (outcomes != [0, 0]).then_some(taken);
                            section.branches.insert(branch::Key { line, block, branch }, branch::Value { taken });
                        }
                    }
                }
            }
        }
        section
    }
}
