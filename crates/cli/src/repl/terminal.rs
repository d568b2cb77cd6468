//! Reading entries from a terminal, with editing, completion, and a history that is kept between runs.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use gibbous_vm::api::Call;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::{CompletionType, Config, Context, Editor};

use super::keyboard::byte_by_byte;
use super::{Line, completion};
use crate::run::report;

const MOST_ENTRIES: usize = 1000;
const HISTORY_VARIABLE: &str = "GIBBOUS_HISTORY";
/// The editor writes this first.
const HISTORY_START: &[u8] = b"#V2\n";

struct Helper<'a>(&'a Call);

impl Completer for Helper<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(completion::complete(self.0, &line[..cursor]))
    }
}

impl rustyline::hint::Hinter for Helper<'_> {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Helper<'_> {}
impl rustyline::validate::Validator for Helper<'_> {}
impl rustyline::Helper for Helper<'_> {}

pub struct Terminal {
    config: Config,
    history: FileHistory,
    /// None if the history is kept only until the end.
    file: Option<PathBuf>,
}

fn history_file() -> Option<PathBuf> {
    if let Some(file) = std::env::var_os(HISTORY_VARIABLE) {
        return std::path::absolute(file).ok();
    }
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")))?.join("gibbous/history"))
}

/// What is typed may be secret, so only its owner may read the file, even if it was there before.
fn make_private(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
    let (mut start, is_there) = (Vec::new(), path.exists());
    // Any other file would be rewritten as a history.
    if is_there && (!path.is_file() || File::open(path)?.take(4).read_to_end(&mut start)? > 0 && start != HISTORY_START)
    {
        return Err(ErrorKind::InvalidInput.into());
    }
    File::options().create(true).append(true).mode(0o600).open(path)?.set_permissions(Permissions::from_mode(0o600))
}

impl Terminal {
    /// A history that cannot be read is left as it is.
    pub fn new() -> Terminal {
        let builder = Config::builder().completion_type(CompletionType::List).history_ignore_space(true);
        let config = builder.max_history_size(MOST_ENTRIES).expect("that is a valid size").build();
        let mut history = FileHistory::with_config(&config);
        let file = history_file().filter(|file| make_private(file).is_ok() && history.load(file).is_ok());
        Terminal { config, history, file }
    }

    /// An editor lasts for one line, since it borrows the state to complete names.
    fn edit(&mut self, call: &Call, prompt: &str) -> rustyline::Result<String> {
        let mut editor = Editor::with_history(self.config.clone(), FileHistory::new())?;
        editor.set_helper(Some(Helper(call)));
        std::mem::swap(editor.history_mut(), &mut self.history);
        let line = byte_by_byte(|| editor.readline(prompt));
        std::mem::swap(editor.history_mut(), &mut self.history);
        line
    }

    pub fn read(&mut self, call: &Call, prompt: &[u8]) -> Line {
        match self.edit(call, &String::from_utf8_lossy(prompt)) {
            Ok(line) => Line::Text(line.into()),
            Err(ReadlineError::Interrupted) => Line::Cancelled,
            Err(ReadlineError::Eof) => Line::End,
            Err(ReadlineError::Io(error)) if error.kind() == ErrorKind::InvalidData => {
                report(None, br"the line is not UTF-8: write other bytes as \xNN");
                Line::Cancelled
            }
            Err(error) => {
                report(None, format!("cannot read the terminal: {error}").as_bytes());
                Line::End
            }
        }
    }

    /// The entry is written at once, as it may end the process.
    pub fn remember(&mut self, entry: &[u8]) {
        let added = self.history.add(&String::from_utf8_lossy(entry));
        if let Err(error) = added.and_then(|_| self.file.as_ref().map_or(Ok(()), |file| self.history.append(file))) {
            report(None, format!("cannot keep the history: {error}").as_bytes());
            self.file = None;
        }
    }
}
