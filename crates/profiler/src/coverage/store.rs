//! An output file, to which runs add their counts. A process holds its lock while it does so.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use lcov::report::section;
use lcov::{Reader, Report};

use super::page;
use super::source::Source;
use crate::Outcome;
use crate::output::{cannot_write, format_of};

#[derive(Clone, Copy)]
enum Format {
    Lcov,
    Page,
}

pub struct Store {
    pub path: PathBuf,
    format: Format,
    /// It is a parent process's, and is neither made nor missed if that has removed it.
    is_inherited: bool,
}

/// Whether counts from an earlier run are for the file as it was before a change. Those with no checksums, as from another tool, and
/// those for a file that is not here, as from another machine, are taken to be good.
fn is_stale(file: &Path, section: &section::Value) -> bool {
    let Some(source) = Source::read(file) else { return false };
    let checksums = source.checksums();
    section.lines.iter().any(|(key, line)| line.checksum.is_some() && line.checksum != checksums.of(key.line))
}

/// Merging goes through every record, which is needless for a file that only one of the two has.
pub fn merged_with(mut all: Report, more: Report) -> Report {
    for (key, section) in more.sections {
        match all.sections.contains_key(&key) {
            true => all.merge_lossy(Report { sections: [(key, section)].into() }),
            false => _ = all.sections.insert(key, section),
        }
    }
    all
}

pub fn lcov_text(report: &Report) -> String {
    let mut text = String::new();
    report.clone().into_records().for_each(|record| writeln!(text, "{record}").expect("a string takes any text"));
    text
}

impl Store {
    /// Makes the file if there is none, and checks what it has, so that no long run is wasted.
    pub fn open(path: &Path, is_inherited: bool) -> Outcome<Store> {
        let format = format_of("'--coverage'", path, &[("info", Format::Lcov), ("html", Format::Page)])?;
        let mut store = Store { path: path.into(), format, is_inherited };
        if is_inherited {
            return Ok(store);
        }
        store.path =
            store.lock_and_read().and_then(|_| path.canonicalize()).map_err(|error| cannot_write(path, &error))?;
        Ok(store)
    }

    fn lock_and_read(&self) -> io::Result<(File, Report)> {
        let mut file =
            File::options().read(true).write(true).create(!self.is_inherited).truncate(false).open(&self.path)?;
        let foreign = || io::Error::other("it has something other than coverage, which would be lost");
        if !file.metadata()?.is_file() {
            return Err(foreign());
        }
        file.lock()?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        let text = String::from_utf8_lossy(&text);
        let records = match self.format {
            Format::Page if !text.is_empty() => page::records_in(&text).ok_or_else(foreign)?,
            _ => text[..].into(),
        };
        Ok((file, Report::from_reader(Reader::new(records.as_bytes())).map_err(|_| foreign())?))
    }

    /// Gives what the file then has.
    pub fn add(&self, report: Report, folder: &Path) -> Outcome<Report> {
        let merge = || {
            let (mut file, mut merged) = self.lock_and_read()?;
            merged.sections.retain(|key, section| !is_stale(&folder.join(&key.source_file), section));
            let merged = merged_with(merged, report);
            let text = match self.format {
                Format::Lcov => lcov_text(&merged),
                Format::Page => page::html(&merged, folder),
            };
            file.rewind()?;
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64).map(|()| merged)
        };
        match merge() {
            Err(error) if self.is_inherited && error.kind() == io::ErrorKind::NotFound => Ok(Report::new()),
            merged => merged.map_err(|error| cannot_write(&self.path, &error)),
        }
    }
}
