//! The interactive loop: each entry is tried as an expression, then as statements that may run over several lines.
//! `luajit`'s takes only statements, and echoes nothing.

use crate::keyboard::byte_by_byte;
use crate::run::{Runner, report};
use gibbous_vm::Result;
use gibbous_vm::api::Loaded;
use gibbous_vm::api::stdio::{self, Stream};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::convert::Infallible;
use std::io::{ErrorKind, IsTerminal};

const CHUNK_NAME: &[u8] = b"=stdin";

enum Input {
    Terminal(Box<DefaultEditor>),
    /// Lines come through C's `stdin`, which `io.read` shares, and may be echoed as a terminal would show them.
    Piped {
        echoes: bool,
    },
}

enum Line {
    Text(Vec<u8>),
    Cancelled,
    End,
}

impl Input {
    fn new(echoes: bool) -> Self {
        let editor = std::io::stdin().is_terminal().then(DefaultEditor::new).and_then(|editor| editor.ok());
        editor.map_or(Self::Piped { echoes }, |editor| Self::Terminal(editor.into()))
    }

    fn read(&mut self, prompt: &[u8]) -> Line {
        stdio::flush_output();
        match self {
            Self::Terminal(editor) => match byte_by_byte(|| editor.readline(&*String::from_utf8_lossy(prompt))) {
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
            },
            Self::Piped { echoes } => read_piped(prompt, *echoes),
        }
    }

    fn remember(&mut self, entry: &[u8]) {
        if let Self::Terminal(editor) = self {
            // History is kept in memory, where adding to it cannot fail.
            editor.add_history_entry(String::from_utf8_lossy(entry)).ok();
        }
    }
}

fn read_piped(prompt: &[u8], echoes: bool) -> Line {
    stdio::write_output(prompt);
    stdio::flush_output();
    let mut line = Vec::new();
    let Ok(()) = Stream::input().read_line(|piece| {
        line.extend(piece);
        Ok::<_, Infallible>(())
    });
    if line.is_empty() {
        return Line::End;
    }
    line.pop_if(|byte| *byte == b'\n');
    if echoes {
        stdio::write_output(&[&line[..], b"\n"].concat());
        stdio::flush_output();
    }
    Line::Text(line)
}

impl Runner<'_> {
    pub fn repl(&mut self) -> Result<()> {
        if self.is_luajit() {
            self.print_jit_status()?;
        }
        let program = self.program.take();
        let mut input = Input::new(!self.is_luajit());
        loop {
            self.call.truncate(0);
            let mut entry = match self.read_line(&mut input, b"_PROMPT", b"> ")? {
                Line::Text(line) => match line.strip_prefix(b"=") {
                    Some(rest) if self.call.dialect().command.has_equals_shorthand => [b"return ", rest].concat(),
                    _ => line,
                },
                Line::Cancelled => continue,
                Line::End => break,
            };
            let loaded = self.load_entry(&mut input, &mut entry)?;
            input.remember(&entry);
            match loaded {
                Some(Loaded::Function) if self.invoke(0, None)? => self.print_results()?,
                Some(Loaded::Function) | None => {}
                Some(_) => self.report_top().map(drop)?,
            }
        }
        stdio::write_output(b"\n");
        stdio::flush_output();
        self.program = program;
        Ok(())
    }

    fn read_line(&mut self, input: &mut Input, prompt_variable: &[u8], default_prompt: &[u8]) -> Result<Line> {
        let top = self.call.top();
        self.call.push_global(prompt_variable)?;
        let is_set = if self.is_luajit() { self.call.last().is_string_or_number() } else { !self.call.last().is_nil() };
        let prompt = if is_set { self.call.push_display(top + 1)?.bytes() } else { default_prompt };
        let line = input.read(stdio::until_zero(prompt));
        self.call.truncate(top);
        Ok(line)
    }

    /// Pushes the entry's function or its syntax error, reading more lines while it is merely unfinished. Gives `None`
    /// if the user gave up on it.
    fn load_entry(&mut self, input: &mut Input, entry: &mut Vec<u8>) -> Result<Option<Loaded>> {
        if !self.is_luajit()
            && self.call.load(&[b"return ", &entry[..], b";"].concat(), CHUNK_NAME, b"t")? == Loaded::Function
        {
            return Ok(Some(Loaded::Function));
        }
        let first_word = entry.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty());
        if self.call.dialect().command.warns_of_locals && first_word == Some(b"local") {
            report(None, b"warning: locals do not survive across lines in interactive mode");
        }
        let end: &[u8] = if self.is_luajit() { b"'<eof>'" } else { b"<eof>" };
        loop {
            self.call.truncate(0);
            let loaded = self.call.load(entry, CHUNK_NAME, b"t")?;
            if !self.call.last().as_bytes().is_some_and(|message| message.ends_with(end)) {
                return Ok(Some(loaded));
            }
            match self.read_line(input, b"_PROMPT2", b">> ")? {
                Line::Text(line) => entry.extend([b"\n", &line[..]].concat()),
                Line::Cancelled => return Ok(None),
                Line::End => return Ok((!self.is_luajit()).then_some(loaded)),
            }
        }
    }

    fn print_results(&mut self) -> Result<()> {
        let count = self.call.top();
        if count == 0 {
            return Ok(());
        }
        self.call.push_global(b"print")?;
        self.call.insert(1);
        if !self.call.try_call(count, Some(0), None)? {
            let reason = self.call.push_display(1)?.bytes();
            report(self.program, &[b"error calling 'print' (", reason, b")"].concat());
        }
        Ok(())
    }
}
