//! How much of each file has been covered.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use lcov::Report;
use lcov::report::section;

use crate::source::printable;

pub const COLUMNS: [&str; 3] = ["lines", "branches", "functions"];

#[derive(Clone, Copy, Default)]
pub struct Share {
    pub covered: usize,
    pub all: usize,
}

impl Share {
    fn of(counts: impl ExactSizeIterator<Item = u64>) -> Share {
        Share { all: counts.len(), covered: counts.filter(|&count| count > 0).count() }
    }
}

/// It is rounded down, so that 100% means all.
impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (1000 * self.covered).checked_div(self.all) {
            Some(tenths) => formatter.pad(&format!("{}/{} {:3}.{}%", self.covered, self.all, tenths / 10, tenths % 10)),
            None => formatter.pad("-"),
        }
    }
}

/// One for each of the columns.
pub fn shares(section: &section::Value) -> [Share; 3] {
    [
        Share::of(section.lines.values().map(|line| line.count)),
        Share::of(section.branches.values().map(|branch| branch.taken.unwrap_or(0))),
        Share::of(section.functions.values().map(|function| function.count)),
    ]
}

pub fn totals(report: &Report) -> [Share; 3] {
    let add = |sum: Share, share: Share| Share { covered: sum.covered + share.covered, all: sum.all + share.all };
    report
        .sections
        .values()
        .map(shares)
        .fold(Default::default(), |sums, own| std::array::from_fn(|index| add(sums[index], own[index])))
}

pub fn name(file: &Path, folder: &Path) -> String {
    printable(file.strip_prefix(folder).unwrap_or(file).as_os_str().as_bytes())
}

pub fn text(report: &Report, folder: &Path) -> String {
    if report.sections.is_empty() {
        return "Coverage: no wanted file was loaded\n".into();
    }
    let row = |[lines, branches, functions]: [String; 3], name: &str| {
        format!("{lines:>19}{branches:>19}{functions:>19}  {name}\n")
    };
    let files = report.sections.iter().map(|(key, section)| (shares(section), name(&key.source_file, folder)));
    let rows = files
        .chain([(totals(report), "in all".into())])
        .map(|(shares, name)| row(shares.map(|share| share.to_string()), &name));
    format!("Coverage:\n{}{}", row(COLUMNS.map(String::from), "file"), rows.collect::<String>())
}
