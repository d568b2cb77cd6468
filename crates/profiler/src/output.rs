//! Where a report goes, and in which form.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use gibbous_vm::api::{Destinations, stdio};

use crate::Outcome;

/// The forms of a report, by their extensions. Text comes last.
pub type Formats<F> = [(&'static str, F)];

pub struct Output<F> {
    pub format: F,
    /// None for standard error.
    file: Option<(PathBuf, File)>,
}

pub fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {}", path.display(), String::from_utf8_lossy(&stdio::describe(error)))
}

/// `what` is the report, as a message would name it.
pub fn format_of<F: Copy>(what: &str, path: &Path, formats: &Formats<F>) -> Outcome<F> {
    let found = formats.iter().find(|(name, _)| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(name)));
    found.map(|format| format.1).ok_or_else(|| {
        let names = Vec::from_iter(formats.iter().map(|format| format!(".{}", format.0)));
        let (last, others) = names.split_last().expect("there is a format");
        format!("{what} needs a file ending in {} or {last}, not '{}'", others.join(", "), path.display())
    })
}

impl<F: Copy> Output<F> {
    /// The file is made now, so that no long run is wasted on a bad path. `%p` in its name is the number of the process.
    pub fn create(what: &str, path: &Path, formats: &Formats<F>) -> Outcome<Output<F>> {
        let format = format_of(what, path, formats)?;
        let numbered = path.to_str().map(|name| name.replace("%p", &std::process::id().to_string()));
        let path = numbered.map_or_else(|| path.into(), PathBuf::from);
        let file = File::create(&path).map_err(|error| cannot_write(&path, &error))?;
        Ok(Output { format, file: Some((path, file)) })
    }

    pub fn all(option: &str, destinations: &Destinations, formats: &Formats<F>) -> Outcome<Vec<Output<F>>> {
        let files = destinations.files.iter().map(|path| Output::create(&format!("'{option}'"), path, formats));
        let text = if destinations.terminal { formats.last() } else { None };
        files.chain(text.map(|text| Ok(Output { format: text.1, file: None }))).collect()
    }

    pub fn write(self, write: impl FnOnce(F, &mut dyn Write) -> io::Result<()>) -> Outcome {
        let Some((path, file)) = self.file else {
            let mut text = Vec::new();
            write(self.format, &mut text).map_err(|error| error.to_string())?;
            stdio::flush_output();
            stdio::write_error(&text);
            return Ok(());
        };
        let mut file = BufWriter::with_capacity(1 << 16, file);
        write(self.format, &mut file).and_then(|()| file.flush()).map_err(|error| cannot_write(&path, &error))
    }
}

/// Writes to each output even if an earlier one has failed.
pub fn write_all<F: Copy>(
    outputs: Vec<Output<F>>,
    mut write: impl FnMut(F, &mut dyn Write) -> io::Result<()>,
) -> Outcome {
    Vec::from_iter(outputs.into_iter().map(|output| output.write(&mut write))).into_iter().collect()
}

/// A number of bytes, to about three digits.
pub fn bytes(count: u64) -> String {
    let units = [(30, "GB"), (20, "MB"), (10, "KB")];
    match units.into_iter().find(|unit| count >> unit.0 > 0) {
        Some((shift, name)) => format!("{:.1} {name}", count as f64 / (1u64 << shift) as f64),
        None => format!("{count} B"),
    }
}
