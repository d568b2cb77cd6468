//! The long options that ask for a report on a run. The `profiler` crate makes the reports.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Where one report goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Destinations {
    /// Whether its text form goes to standard error.
    pub terminal: bool,
    /// Each gets the form that its extension names.
    pub files: Vec<PathBuf>,
}

impl Destinations {
    pub fn is_empty(&self) -> bool {
        !self.terminal && self.files.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reports {
    pub time: Destinations,
    pub memory: Destinations,
    pub heap: Destinations,
    pub explanation: bool,
    pub coverage: Destinations,
    /// Patterns for the files whose coverage is wanted, and for those of them whose is not.
    pub included: Vec<String>,
    pub excluded: Vec<String>,
    /// Whether to add to a parent process's coverage, unless some is asked for here.
    pub inherits_coverage: bool,
}

impl Reports {
    /// The environment implies it. No user writes it.
    pub(super) const INHERITING_OPTION: &str = "--coverage-of-parent";

    /// Tells whether the option is one of these. A file's name need not be UTF-8. The error is a message for the user.
    pub fn apply(&mut self, option: &[u8]) -> Result<bool, String> {
        let mut parts = option.splitn(2, |&byte| byte == b'=');
        let (name, value) = (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next());
        let mut add_pattern = |to_included: bool| {
            let pattern = value.filter(|value| !value.is_empty()).ok_or_else(|| format!("'{name}' needs a pattern"))?;
            let list = if to_included { &mut self.included } else { &mut self.excluded };
            list.push(String::from_utf8_lossy(pattern).into());
            Ok(true)
        };
        let destinations = match &*name {
            "--coverage-include" => return add_pattern(true),
            "--coverage-exclude" => return add_pattern(false),
            "--explain" if value.is_none() => {
                self.explanation = true;
                return Ok(true);
            }
            Reports::INHERITING_OPTION => {
                self.inherits_coverage = true;
                return Ok(true);
            }
            "--profile" => &mut self.time,
            "--profile-memory" => &mut self.memory,
            "--heap-snapshot" => &mut self.heap,
            "--coverage" => &mut self.coverage,
            _ => return Ok(false),
        };
        match value.map(|file| PathBuf::from(OsStr::from_bytes(file))) {
            None => destinations.terminal = true,
            Some(file) if destinations.files.contains(&file) => {}
            Some(file) => destinations.files.push(file),
        }
        Ok(true)
    }
}
