//! Carries out an invocation: `LUA_INIT`, the options' actions, the script, and then perhaps the REPL.

use crate::arguments::{Action, Invocation, Request};
use crate::hint::Program;
use crate::{bundle, luajit, signals};
use gibbous_bytecode::dialect::{CommandLine, Wording};
use gibbous_bytecode::{Dialect, chunk};
use gibbous_stdlib::LUAJIT_VERSION;
use gibbous_vm::api::stdio::Stream;
use gibbous_vm::api::{Call, CollectorMode, Event, Loaded, stdio};
use gibbous_vm::{Builtin, Result};
use std::ffi::OsStr;
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

static ADD_TRACEBACK: Builtin = Builtin::new("message handler", add_traceback);

fn add_traceback(call: &mut Call) -> Result<usize> {
    call.note_end_of_script();
    let describes_objects = call.dialect().command.describes_error_objects;
    let message = if call.arg(1).is_string_or_number() {
        call.check_text(1)?.to_vec()
    } else if call.call_metamethod(1, Event::ToString)? && call.last().as_string().is_some() {
        if describes_objects {
            return Ok(1);
        }
        call.check_text(call.top())?.to_vec()
    } else if describes_objects {
        format!("(error object is a {} value)", call.arg(1).type_name()).into()
    } else {
        return call.give(call.arg(1));
    };
    call.give(call.traceback(call.thread(), Some(&message), 1)?)
}

pub fn report(program: Option<&[u8]>, message: &[u8]) {
    let prefix = program.map(|program| [program, b": "].concat()).unwrap_or_default();
    stdio::write_error(&[&prefix, message, b"\n"].concat());
}

/// Scripts that look for the version here expect it first, and after Lua's they expect its makers' name last.
pub fn print_version(dialect: Dialect) {
    let (release, own) = (dialect.release, env!("CARGO_PKG_VERSION"));
    let line = match dialect.command.line {
        CommandLine::Lua => {
            format!("Lua {release}  Gibbous {own}, an implementation of the language by Lua.org, PUC-Rio\n")
        }
        CommandLine::LuaJit => {
            format!("{LUAJIT_VERSION} -- Gibbous {own}, an implementation of the dialect of https://luajit.org/\n")
        }
    };
    stdio::write_output(line.as_bytes());
    stdio::flush_output();
}

/// Each step tells whether it succeeded, having reported its error if it did not.
pub struct Runner<'a> {
    pub call: &'a mut Call,
    /// What error messages start with.
    pub program: Option<&'a [u8]>,
}

impl Runner<'_> {
    pub fn run(&mut self, invocation: &Invocation) -> Result<bool> {
        if invocation.show_version {
            print_version(self.call.dialect());
        }
        if let (Request::Compile, Some(script), Some(output)) =
            (invocation.request, invocation.script, invocation.output)
        {
            return self.compile(invocation.script_file(script), output, invocation.strip);
        }
        self.prepare(invocation)?;
        if let (Request::Bundle, Some(script), Some(output)) =
            (invocation.request, invocation.script, invocation.output)
        {
            let (program, files) = (self.program, [&invocation.words[script][..], output]);
            let warn = |message: &str| report(program, format!("warning: {message}").as_bytes());
            let made = bundle::make(self.call, invocation, files, &warn);
            return Ok(made.inspect_err(|message| report(program, message.as_bytes())).is_ok());
        }
        if let Some(archive) = invocation.archive {
            bundle::serve(self.call, archive, self.program.unwrap_or_default())?;
        } else if !invocation.ignore_environment && !self.run_initialization()? {
            return Ok(false);
        }
        if self.call.dialect().runtime.starts_with_warnings_on {
            self.call.warn(b"@off", false)?;
        }
        for (number, action) in (1..).zip(&invocation.actions) {
            let is_last = number == invocation.actions.len() && invocation.script.is_none() && !invocation.interactive;
            if !self.perform(action, is_last)? {
                return Ok(false);
            }
        }
        if let Some(script) = invocation.script
            && !self.run_script(invocation, script)?
        {
            return Ok(false);
        }
        let executed =
            invocation.actions.iter().any(|action| matches!(action, Action::Execute(_) | Action::SaveBytecode(_)));
        if invocation.interactive {
            self.repl()?;
        } else if invocation.script.is_none() && !executed && !invocation.show_version {
            if std::io::stdin().is_terminal() {
                print_version(self.call.dialect());
                self.repl()?;
            } else {
                // As with `lua`, an error in a program that is merely piped in does not change the exit code.
                match self.call.load_file(None, b"bt")? {
                    Loaded::Function => self.invoke(0, Some(0))?,
                    _ => self.report_unloadable_file(None)?,
                };
            }
        }
        Ok(true)
    }

    /// Opens the libraries and makes `arg`.
    fn prepare(&mut self, invocation: &Invocation) -> Result<()> {
        let call = &mut *self.call;
        if invocation.ignore_environment {
            gibbous_stdlib::ignore_environment(call)?;
        }
        gibbous_stdlib::open_all(call)?;
        let without_script = if call.dialect().command.counts_arguments_from_end { invocation.words.len() } else { 0 };
        let script = invocation.script.unwrap_or(without_script);
        let arguments = call.new_table(invocation.words.len().saturating_sub(script + 1), 0)?;
        for (index, word) in (-(script as i64)..).zip(invocation.words) {
            call.raw_set_integer(arguments, index, call.new_string(word)?)?;
        }
        call.push(arguments)?;
        call.set_global(b"arg")?;
        call.start_allocation_stress();
        call.set_collector_mode(CollectorMode::Generational);
        call.grant_whole_nursery();
        Ok(())
    }

    fn run_initialization(&mut self) -> Result<bool> {
        let dialect = self.call.dialect();
        let versioned = dialect.command.has_versioned_init.then(|| dialect.variable("LUA_INIT"));
        let mut names = versioned.into_iter().chain(["LUA_INIT".into()]);
        let found = names.find_map(|name| std::env::var_os(&name).map(|value| (name, value)));
        let Some((name, value)) = found else { return Ok(true) };
        let loaded = match value.as_bytes() {
            [b'@', file @ ..] => self.call.load_file(Some(file), b"bt")?,
            source => self.call.load(source, format!("={name}").as_bytes(), b"bt")?,
        };
        self.run_loaded(loaded)
    }

    /// `is_last` says whether the program ends with it.
    fn perform(&mut self, action: &Action, is_last: bool) -> Result<bool> {
        match *action {
            Action::Execute(source) => match self.call.load(source, b"=(command line)", b"bt")? {
                Loaded::Function => {
                    if is_last {
                        self.call.set_script(self.call.last())?;
                    }
                    self.invoke(0, Some(0))
                }
                _ => self.report_unloadable(Program::Text(source)),
            },
            Action::Require(library) if self.call.dialect().command.requires_into_global => self.require(library),
            Action::Require(library) => self.require_only(library),
            Action::Control(command) => self.control(command),
            Action::Tune(settings) => self.tune(settings),
            Action::SaveBytecode(words) => luajit::save_bytecode(self, words),
            Action::EnableWarnings => self.call.warn(b"@on", false).map(|()| true),
        }
    }

    /// `library` is `global=module`, or a module whose name, up to any hyphen, is also the global's.
    fn require(&mut self, library: &[u8]) -> Result<bool> {
        let find = |wanted| library.iter().position(|&byte| byte == wanted);
        let (global, module) = match find(b'=') {
            Some(index) => (&library[..index], &library[index + 1..]),
            None => (&library[..find(b'-').unwrap_or(library.len())], library),
        };
        self.call.push_global(b"require")?;
        self.call.push_bytes(module)?;
        let succeeded = self.invoke(1, Some(1))?;
        if succeeded {
            self.call.set_global(global)?;
        }
        Ok(succeeded)
    }

    fn run_script(&mut self, invocation: &Invocation, script: usize) -> Result<bool> {
        if let Some(archive) = invocation.archive {
            if bundle::load_script(self.call, archive)? != Loaded::Function {
                return self.report_top();
            }
        } else if self.call.load_file(invocation.script_file(script), b"bt")? != Loaded::Function {
            return self.report_unloadable_file(invocation.script_file(script));
        }
        if !invocation.interactive {
            self.call.set_script(self.call.last())?;
        }
        if self.call.dialect().command.arguments_end_at_nil {
            let count = self.push_raw_arguments()?;
            return self.invoke(count, Some(0));
        }
        let call = &mut *self.call;
        call.push_global(b"arg")?;
        let list = call.top();
        if call.last().as_table().is_none() {
            return Err(call.error("'arg' is not a table"));
        }
        let count = call.length(list)?.max(0);
        call.check_stack(count as usize, "too many arguments to script")?;
        if let Some(table) = call.arg(list).as_table() {
            (1..=count).try_for_each(|index| call.push(call.raw_get_integer(table, index)))?;
        }
        call.remove(list);
        self.invoke(count as usize, Some(0))
    }

    fn compile(&mut self, file: Option<&[u8]>, output: &[u8], strip: bool) -> Result<bool> {
        self.call.load_file(file, b"bt")?;
        let Some(prototype) = self.call.last().prototype() else { return self.report_unloadable_file(file) };
        Ok(self.write_output(&chunk::write(prototype, strip), Some(file.unwrap_or(b"/dev/stdin")), output))
    }

    /// Writes a file, or for `-` standard output, unless that would replace the text of `input`.
    pub fn write_output(&self, bytes: &[u8], input: Option<&[u8]>, output: &[u8]) -> bool {
        let path = Path::new(OsStr::from_bytes(output));
        let written = if output == b"-" {
            Stream::output().write(bytes).and_then(|()| Stream::output().flush())
        } else if input.is_some_and(|input| is_source_of(Path::new(OsStr::from_bytes(input)), path)) {
            report(self.program, &[b"cannot write ", output, b": it is the source"].concat());
            return false;
        } else {
            std::fs::write(path, bytes)
        };
        if let Err(error) = &written {
            report(self.program, &[b"cannot write ", output, b": ", &stdio::describe(error)].concat());
        }
        written.is_ok()
    }

    fn run_loaded(&mut self, loaded: Loaded) -> Result<bool> {
        if loaded == Loaded::Function { self.invoke(0, Some(0)) } else { self.report_top() }
    }

    /// Calls the function under its arguments, with a traceback on errors and with Ctrl-C stopping it.
    pub fn invoke(&mut self, arguments: usize, results: Option<usize>) -> Result<bool> {
        let handler = self.call.top() - arguments;
        self.call.push(&ADD_TRACEBACK)?;
        self.call.insert(handler);
        let succeeded = signals::interruptibly(self.call, |call| call.try_call(arguments, results, Some(handler)))?;
        self.call.remove(handler);
        if succeeded {
            return Ok(true);
        }
        // In a sandbox there are no files, and a script could name any.
        let message = if self.call.vm().options.sandbox { None } else { self.call.last().as_bytes() };
        match message.and_then(Program::module_in).map(Vec::from) {
            Some(file) => self.report_unloadable(Program::File(&file)),
            None => self.report_top(),
        }
    }

    /// None stands for standard input.
    pub fn report_unloadable_file(&mut self, file: Option<&[u8]>) -> Result<bool> {
        let input = self.call.take_refused_input();
        self.report_unloadable(file.map_or(Program::Text(&input), Program::File))
    }

    fn report_unloadable(&mut self, program: Program) -> Result<bool> {
        self.report_top()?;
        program.hint(&self.call.vm().options).into_iter().for_each(|hint| report(self.program, hint.as_bytes()));
        Ok(false)
    }

    /// Reports and pops the error on top of the stack.
    pub fn report_top(&mut self) -> Result<bool> {
        match self.call.last() {
            error if error.is_string_or_number() => report(self.program, self.call.check_text(self.call.top())?),
            _ if self.call.wording() == Wording::Puc => report(self.program, b"(error message not a string)"),
            error if error.is_nil() => {}
            _ => report(self.program, b"(error object is not a string)"),
        }
        self.call.pop(1);
        Ok(false)
    }
}

/// Whether writing `output` would destroy the text of `input`. A chunk may be replaced, as by a stripped one.
fn is_source_of(input: &Path, output: &Path) -> bool {
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    identity(input).is_some_and(|file| identity(output) == Some(file))
        && std::fs::read(input).is_ok_and(|bytes| !bytes.starts_with(b"\x1b"))
}
