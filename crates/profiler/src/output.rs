//! Where a profile goes, and in which form.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gibbous_vm::api::stdio;

use super::{Profile, flame_graph, speedscope, summary};

type Format = fn(&Profile) -> io::Result<String>;

const FORMATS: [(&str, Format); 4] = [
    ("svg", flame_graph::svg),
    ("folded", |profile| Ok(flame_graph::folded(profile))),
    ("json", |profile| Ok(speedscope::json(profile))),
    ("txt", |profile| Ok(summary::text(profile))),
];

pub enum Output {
    /// The summary, on standard error.
    Terminal,
    File(PathBuf, File, Format),
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {}", path.display(), String::from_utf8_lossy(&stdio::describe(error)))
}

impl Output {
    /// The file is made now, so that no long run is wasted on a bad path.
    pub fn create(path: &Path) -> Result<Output, String> {
        let format =
            FORMATS.iter().find(|(name, _)| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(name)));
        let &(_, format) = format.ok_or_else(|| {
            format!("'--profile' needs a file ending in .svg, .folded, .json or .txt, not '{}'", path.display())
        })?;
        Ok(Output::File(path.into(), File::create(path).map_err(|error| cannot_write(path, &error))?, format))
    }

    pub fn write(self, profile: &Profile) -> Result<(), String> {
        let Output::File(path, mut file, format) = self else {
            stdio::write_error(summary::text(profile).as_bytes());
            return Ok(());
        };
        format(profile).and_then(|text| file.write_all(text.as_bytes())).map_err(|error| cannot_write(&path, &error))
    }
}
