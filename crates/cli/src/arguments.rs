//! The command line. Short options follow `lua`'s own rules: they are never grouped, they end at the script's name,
//! and `-e`, `-l` and `-W` take effect in the order given. In Lua 5.1 they are `luajit`'s.

use crate::{bundle, luajit};
use gibbous_bytecode::Dialect;
use gibbous_bytecode::dialect::CommandLine;
use gibbous_vm::api::Settings;
use gibbous_vm::debugging::Endpoint;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const SHORT_OPTIONS: &str = " [options] [script [args]]
Available options are:
  -e stat   execute string 'stat'
  -i        enter interactive mode after executing 'script'
  -l mod    require library 'mod' into global 'mod'
  -l g=mod  require library 'mod' into global 'g'
  -v        show version information
  -E        ignore environment variables
  -W        turn warnings on
  --        stop handling options
  -         stop handling options and execute stdin
";

const LONG_OPTIONS: &str = "
  --lua=5.4|5.5|5.1|5.1-puc         the dialect (default: 5.4, or that of a name such as lua5.5 or luajit)
  --compile [--strip] -o OUT FILE   write FILE as a binary chunk, without running it
  --bundle [--strip] -o APP FILE    write one executable that has FILE and the modules that it requires
  --bundle-module=NAME              also this module, all those in NAME.*, or the one in NAME=FILE
  --bundle-file=PATH                also this data file, or all those in this folder
  --symbols=FILE                    with --bundle --strip: write the names and lines there
  --symbolize=FILE                  copy stdin to stdout, putting those names and lines back in tracebacks
  --host PROGRAM [args]             run a program that links Lua on Gibbous, with the long options before this
  --timeout=SECONDS                 stop after this long, with exit code 124
  --max-memory=SIZE                 let scripts hold no more than this (such as 64M or 1G)
  --sandbox                         allow no files, processes, C modules, binary chunks or debug library
  --jit=on|off|eager                when to compile to machine code (default: on)
  --threads=on|off                  whether to compile on another core, if there is one (default: on)
  --dap                             be a debug adapter on stdin and stdout, for an editor to launch programs
  --dap=PORT [--dap-wait]           let a debugger attach on this loopback port, perhaps before anything runs
  --profile[=FILE]                  print where the time goes, or write it as .svg, .folded, .json or .txt
  --profile-memory[=FILE]           the same for the memory that each line allocates, and what is still live
  --heap-snapshot[=FILE]            print what keeps memory alive, or write it as .heapsnapshot or .txt
  --explain                         print where the time went, and what to change
  --coverage[=FILE]                 print how much of each file has run, or add that to a .info or .html file
  --coverage-include=PATTERN        cover only such files
  --coverage-exclude=PATTERN        leave out such files
  --stats                           print counters as JSON on stderr at exit
  --dump=bytecode,ir,asm,points     print these forms of each function on stderr
  --perf-map                        name compiled code for perf
  --stress=deopt,gc,alloc,threads   make these rare events common
  --seed=N                          seed the stress modes
  --jit-limit=N                     compile only the first N functions
  --jit-skip=PASS,...               leave out these optimizations
  --version                         show the version
  --help                            show this text
  -h                                the same
Long options may also be given in GIBBOUS_OPTIONS.
";

pub fn usage(program: &[u8], dialect: Dialect) -> Vec<u8> {
    match dialect.command.line {
        CommandLine::Lua => [b"usage: ", program, SHORT_OPTIONS.as_bytes(), LONG_OPTIONS.as_bytes()].concat(),
        CommandLine::LuaJit => [&luajit::usage(program), LONG_OPTIONS.as_bytes()].concat(),
    }
}

pub enum Action<'a> {
    Execute(&'a [u8]),
    Require(&'a [u8]),
    EnableWarnings,
    /// `-j command=a,b`
    Control(&'a [u8]),
    /// `-Oa,b`
    Tune(&'a [u8]),
    /// `-b`, with all the words from that one on.
    SaveBytecode(&'a [Vec<u8>]),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Request {
    #[default]
    Run,
    Compile,
    Bundle,
    Symbolize,
    Help,
    Version,
    /// Serve the Debug Adapter Protocol.
    Adapt,
}

#[derive(Default)]
pub struct Invocation<'a> {
    pub words: &'a [Vec<u8>],
    /// Where the script's name is among the words.
    pub script: Option<usize>,
    pub actions: Vec<Action<'a>>,
    pub interactive: bool,
    pub show_version: bool,
    pub ignore_environment: bool,
    pub request: Request,
    pub strip: bool,
    pub output: Option<&'a [u8]>,
    pub settings: Settings,
    pub bundle: bundle::Wishes,
    /// Those on the command line that a bundle is to run with.
    pub lasting_options: Vec<String>,
    /// If this executable is a bundle, what it has. Its script is then the first word.
    pub archive: Option<&'static bundle::Archive>,
}

fn complaint(before: &str, word: &[u8], after: &str) -> Vec<u8> {
    [before.as_bytes(), b"'", word, b"'", after.as_bytes()].concat()
}

/// Whoever runs `lua5.5`, `lua54` or `luajit-2.1` means that dialect, whatever the environment says.
fn dialect_named_by(program: &[u8]) -> Option<Dialect> {
    let name = str::from_utf8(program.rsplit(|&byte| byte == b'/').next()?).ok()?;
    let version = name.strip_prefix("lua")?.trim_start_matches('-');
    if version.strip_prefix("jit").is_some_and(|rest| !rest.starts_with(char::is_alphabetic)) {
        return Dialect::ALL.into_iter().find(|dialect| dialect.command.line == CommandLine::LuaJit);
    }
    Dialect::ALL.into_iter().find(|dialect| version == dialect.version || version == dialect.version.replace('.', ""))
}

/// The dialect decides what the short options mean, so it is found first. Any mistake is left for [`parse`] to report.
pub fn dialect_of(words: &[Vec<u8>]) -> Dialect {
    let (mut settings, mut options, mut ignores_environment) = (Settings::default(), Vec::new(), false);
    let mut rest = words.iter().map(Vec::as_slice).skip(1);
    while let Some(word) = rest.next() {
        match word {
            b"-E" => ignores_environment = true,
            b"-e" | b"-l" | b"-j" | b"-o" => _ = rest.next(),
            b"--" | [b'-', b'b', ..] => break,
            [b'-', _, ..] => options.push(String::from_utf8_lossy(word).into_owned()),
            _ => break,
        }
    }
    let named = words.first().and_then(|program| dialect_named_by(program));
    let inherited = Settings::environment_options().into_iter().filter(|_| !ignores_environment && named.is_none());
    settings.options.dialect = named.unwrap_or_default();
    inherited
        .chain(options)
        .filter(|option| option.starts_with("--lua="))
        .for_each(|option| _ = settings.apply(&option));
    settings.options.dialect
}

/// The error is empty where the usage is all that the dialect's own command shows.
pub fn parse(words: &[Vec<u8>], dialect: Dialect) -> Result<Invocation<'_>, Vec<u8>> {
    let is_luajit = dialect.command.line == CommandLine::LuaJit;
    let mut invocation = Invocation { words, ..Invocation::default() };
    invocation.settings.options.threads = true;
    let mut long_options = Vec::new();
    let mut rest = words.iter().map(Vec::as_slice).enumerate().skip(1);
    while let Some((index, word)) = rest.next() {
        let mut operand = || match &word[2..] {
            b"" => rest
                .next()
                .map(|(_, next)| next)
                .filter(|&next| is_luajit || !next.starts_with(b"-") || (word, next) == (b"-o", b"-")),
            attached => Some(attached),
        };
        let missing = || if is_luajit { Vec::new() } else { complaint("", word, " needs argument") };
        match word {
            b"--" => {
                invocation.script = rest.next().map(|(index, _)| index);
                break;
            }
            b"-E" => invocation.ignore_environment = true,
            b"-W" if !is_luajit => invocation.actions.push(Action::EnableWarnings),
            b"-i" => (invocation.interactive, invocation.show_version) = (true, true),
            b"-v" => invocation.show_version = true,
            b"-o" => invocation.output = Some(operand().ok_or_else(missing)?),
            [b'-', b'e', ..] => invocation.actions.push(Action::Execute(operand().ok_or_else(missing)?)),
            [b'-', b'l', ..] => invocation.actions.push(Action::Require(operand().ok_or_else(missing)?)),
            [b'-', b'j', ..] if is_luajit => invocation.actions.push(Action::Control(operand().ok_or_else(missing)?)),
            [b'-', b'O', settings @ ..] if is_luajit => invocation.actions.push(Action::Tune(settings)),
            [b'-', b'b', ..] if is_luajit && invocation.may_save_bytecode() => {
                invocation.actions.push(Action::SaveBytecode(&words[index..]));
                break;
            }
            b"-h" => long_options.push(&b"--help"[..]),
            [b'-', b'-', ..] => long_options.push(word),
            [b'-', _, ..] if is_luajit => return Err(Vec::new()),
            [b'-', _, ..] => return Err(complaint("unrecognized option ", word, "")),
            _ => {
                invocation.script = Some(index);
                break;
            }
        }
    }
    if !invocation.ignore_environment {
        invocation.apply_environment()?;
    }
    (invocation.settings.options.dialect, invocation.lasting_options) = (dialect, Vec::new());
    long_options.iter().try_for_each(|option| invocation.apply(option))?;
    invocation.check_compilation()?;
    if invocation.request == Request::Run && invocation.settings.debugger == Some(Endpoint::StandardStreams) {
        invocation.request = Request::Adapt;
        if invocation.script.is_some() || invocation.interactive {
            return Err("'--dap' takes its program from the editor; to run a script, use '--dap=PORT'".into());
        }
    }
    Ok(invocation)
}

impl Invocation<'_> {
    /// Every word after the program's name is the script's.
    pub fn of_bundle<'a>(words: &'a [Vec<u8>], archive: &'static bundle::Archive) -> Result<Invocation<'a>, String> {
        let mut invocation = Invocation { words, script: Some(0), archive: Some(archive), ..Invocation::default() };
        invocation.settings.options.threads = true;
        invocation.apply_environment()?;
        archive.options.iter().try_for_each(|option| invocation.settings.apply(option))?;
        invocation.settings.check_debugger()?;
        Ok(Invocation { request: Request::Run, ..invocation })
    }

    fn apply_environment(&mut self) -> Result<(), String> {
        let apply = |option: String| {
            self.apply(option.as_bytes()).map_err(|message| format!("{message} in {}", Settings::VARIABLE))
        };
        Settings::environment_options().into_iter().try_for_each(apply)
    }

    /// A file's name need not be UTF-8.
    fn apply(&mut self, option: &[u8]) -> Result<(), String> {
        let (text, mut parts) = (String::from_utf8_lossy(option), option.splitn(2, |&byte| byte == b'='));
        let (name, value) = (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next());
        let path = || value.filter(|value| !value.is_empty()).map(|value| PathBuf::from(OsStr::from_bytes(value)));
        let path = || path().ok_or_else(|| format!("'{name}' needs a value after '='"));
        match (&*name, value) {
            ("--help", None) => self.request = Request::Help,
            ("--version", None) => self.request = Request::Version,
            ("--compile", None) => self.request = Request::Compile,
            ("--bundle", None) => self.request = Request::Bundle,
            ("--strip", None) => self.strip = true,
            ("--bundle-module", _) => self.bundle.modules.push(path()?.to_string_lossy().into()),
            ("--bundle-file", _) => self.bundle.files.push(path()?),
            ("--symbols", _) => self.bundle.symbols = Some(path()?),
            ("--symbolize", _) => (self.request, self.bundle.symbols) = (Request::Symbolize, Some(path()?)),
            _ if self.settings.reports.apply(option)? => {}
            _ => {
                self.settings.apply(&text)?;
                self.lasting_options.push(text.into());
            }
        }
        Ok(())
    }

    /// No short option but `-O` may come before `-b`.
    fn may_save_bytecode(&self) -> bool {
        !self.show_version
            && !self.ignore_environment
            && self.actions.iter().all(|action| matches!(action, Action::Tune(_)))
    }

    fn check_compilation(&self) -> Result<(), String> {
        let name = if self.request == Request::Bundle { "'--bundle'" } else { "'--compile'" };
        let has_wishes = self.bundle != bundle::Wishes::default();
        Err(match self.request {
            Request::Compile | Request::Bundle
                if self.output.is_none() || self.script != Some(self.words.len() - 1) =>
            {
                format!("{name} needs '-o OUT' and one file")
            }
            Request::Compile | Request::Bundle if self.interactive || !self.actions.is_empty() => {
                format!("{name} runs nothing, so it takes no '-e', '-l', '-i' or '-W'")
            }
            Request::Bundle if self.output == Some(b"-") || self.words[self.words.len() - 1] == b"-" => {
                "'--bundle' needs files, not '-'".into()
            }
            Request::Bundle if self.bundle.symbols.is_some() && !self.strip => "'--symbols' needs '--strip'".into(),
            Request::Symbolize if self.script.is_some() || self.output.is_some() || !self.actions.is_empty() => {
                "'--symbolize' reads standard input, and runs nothing".into()
            }
            Request::Run | Request::Compile if has_wishes => {
                "'--bundle-module', '--bundle-file' and '--symbols' need '--bundle'".into()
            }
            Request::Run if self.output.is_some() => "unrecognized option '-o'".into(),
            Request::Run if self.strip => "'--strip' needs '--compile' or '--bundle'".into(),
            _ => return Ok(()),
        })
    }

    /// The options that a debug adapter passes on to the program that it launches.
    pub fn options_for_launch(&self) -> Vec<OsString> {
        let others = self.words.iter().skip(1).filter(|&word| word != b"--dap" && word != b"--");
        // The dialect may have come from the command's name, which the program does not get.
        let named = self.words.first().and_then(|program| dialect_named_by(program));
        let dialect = named.map(|dialect| format!("--lua={}", dialect.version).into());
        dialect.into_iter().chain(others.map(|word| OsStr::from_bytes(word).into())).collect()
    }

    /// The file that the script at `index` is read from, or `None` for standard input.
    pub fn script_file(&self, index: usize) -> Option<&[u8]> {
        (index == 0 || self.words[index] != b"-" || self.words[index - 1] == b"--").then_some(&self.words[index])
    }
}
