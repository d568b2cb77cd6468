//! The interactive loop: each entry is tried as an expression, then as statements that may run over several lines.
//! Piped into `luajit`, it takes only statements, and echoes nothing.

mod completion;
mod display;
#[allow(unsafe_code)]
mod keyboard;
mod terminal;

use crate::run::{Runner, report};
use gibbous_bytecode::dialect::Wording;
use gibbous_vm::api::stdio::{self, Stream};
use gibbous_vm::api::{Call, Loaded, Val};
use gibbous_vm::value::Tag;
use gibbous_vm::{Builtin, Result};
use std::convert::Infallible;
use std::io::IsTerminal;
use terminal::Terminal;

const CHUNK_NAME: &[u8] = b"=stdin";
/// The global that has the last result.
const LAST_RESULT: &str = "_";

static SHOW: Builtin = Builtin::new("print", |call| {
    let has_colours = !anstyle_query::no_color() && anstyle_query::term_supports_color();
    stdio::write_output(&display::results(call, has_colours)?);
    Ok(0)
});

enum Input {
    Terminal(Box<Terminal>),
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
        if std::io::stdin().is_terminal() { Self::Terminal(Terminal::new().into()) } else { Self::Piped { echoes } }
    }

    fn read(&mut self, call: &Call, prompt: &[u8]) -> Line {
        stdio::flush_output();
        match self {
            Self::Terminal(terminal) => terminal.read(call, prompt),
            Self::Piped { echoes } => read_piped(prompt, *echoes),
        }
    }

    fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal(_))
    }

    fn remember(&mut self, entry: &[u8]) {
        if let Self::Terminal(terminal) = self {
            terminal.remember(entry);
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
        if self.call.dialect().modules.has_jit {
            self.print_jit_status()?;
        }
        let program = self.program.take();
        let (mut input, mut last_result) = (Input::new(self.call.dialect().command.repl.echoes_piped_lines), None);
        loop {
            self.call.truncate(0);
            let mut entry = match self.read_line(&mut input, b"_PROMPT", b"> ")? {
                Line::Text(line) => match line.strip_prefix(b"=") {
                    Some(rest) if self.call.dialect().command.repl.has_equals_shorthand => [b"return ", rest].concat(),
                    _ => line,
                },
                Line::Cancelled => continue,
                Line::End => break,
            };
            let loaded = self.load_entry(&mut input, &mut entry)?;
            input.remember(&entry);
            match loaded {
                Some(Loaded::Function) if self.invoke(0, None)? => self.print_results(&input, &mut last_result)?,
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
        let is_set = if self.call.dialect().command.repl.converts_prompts {
            !self.call.last().is_nil()
        } else {
            self.call.last().is_string_or_number()
        };
        let prompt = if is_set { self.call.push_display(top + 1)?.bytes() } else { default_prompt }.to_vec();
        let line = input.read(self.call, stdio::until_zero(&prompt));
        self.call.truncate(top);
        Ok(line)
    }

    /// Pushes the entry's function or its syntax error, reading more lines while it is merely unfinished. Gives `None`
    /// if the user gave up on it.
    fn load_entry(&mut self, input: &mut Input, entry: &mut Vec<u8>) -> Result<Option<Loaded>> {
        if (self.call.dialect().command.repl.takes_piped_expressions || input.is_terminal())
            && self.call.load(&[b"return ", &entry[..], b";"].concat(), CHUNK_NAME, b"t")? == Loaded::Function
        {
            return Ok(Some(Loaded::Function));
        }
        let first_word = entry.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty());
        if self.call.dialect().command.repl.warns_of_locals && first_word == Some(b"local") {
            report(None, b"warning: locals do not survive across lines in interactive mode");
        }
        let end: &[u8] = match self.call.wording() {
            Wording::Puc => b"<eof>",
            Wording::LuaJit => b"'<eof>'",
        };
        loop {
            self.call.truncate(0);
            let loaded = self.call.load(entry, CHUNK_NAME, b"t")?;
            if !self.call.last().as_bytes().is_some_and(|message| message.ends_with(end)) {
                return Ok(Some(loaded));
            }
            match self.read_line(input, b"_PROMPT2", b">> ")? {
                Line::Text(line) => entry.extend([b"\n", &line[..]].concat()),
                Line::Cancelled => return Ok(None),
                Line::End => return Ok(self.call.dialect().command.repl.reports_unfinished_entry.then_some(loaded)),
            }
        }
    }

    /// A value that the program has given to that global stays there. `kept` is the last result, which may since have been collected.
    fn keep_last_result(&self, kept: &mut Option<(Tag, u64)>) -> Result<()> {
        let call = &*self.call;
        let Some(globals) = call.globals().as_table().filter(|&globals| !call.is_read_only(globals)) else {
            return Ok(());
        };
        let identity = |value: Val| Some((value.raw().tag, value.as_boolean().map_or(value.raw().payload, u64::from)));
        let now = call.raw_get_field(globals, LAST_RESULT);
        if now.is_nil() || identity(now) == *kept {
            call.raw_set_field(globals, LAST_RESULT, call.arg(1))?;
            *kept = identity(call.raw_get_field(globals, LAST_RESULT));
        }
        Ok(())
    }

    fn print_results(&mut self, input: &Input, last_result: &mut Option<(Tag, u64)>) -> Result<()> {
        let count = self.call.top();
        if count == 0 {
            return Ok(());
        }
        if input.is_terminal() {
            self.keep_last_result(last_result)?;
        }
        self.call.push_global(b"print")?;
        // A program that has a `print` of its own gets its results.
        let is_standard = self.call.last().raw().as_builtin().is_some_and(|builtin| builtin.name == "print");
        if is_standard && input.is_terminal() && std::io::stdout().is_terminal() {
            self.call.set(count + 1, (&SHOW).into());
            self.call.insert(1);
            return self.invoke(count, Some(0)).map(drop);
        }
        self.call.insert(1);
        if !self.call.try_call(count, Some(0), None)? {
            let reason = self.call.push_display(1)?.bytes();
            report(self.program, &[b"error calling 'print' (", reason, b")"].concat());
        }
        Ok(())
    }
}
