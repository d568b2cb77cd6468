//! `gibbous [long options] --host PROGRAM ARGS`: running another program on our libraries.
//!
//! This looks at the program, so as to say at once if that cannot work, and then becomes it. `host.c` in the `liblua`
//! crate does the rest.

use gibbous_vm::api::Settings;
use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{NativeEndian, Object, ObjectSymbol, ReadCache};
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const OPTION: &[u8] = b"--host";
const SHIM: &str = "libgibbous-host.so";
/// Where the libraries are from the folder above the command's: in the tarball, and in the Debian package.
const LIBRARY_FOLDERS: [&str; 2] = ["lib", "lib/gibbous/lib"];
/// A program that calls one of these may get its Lua with a plug-in, as nginx does.
const PLUG_IN_LOADERS: [&str; 4] = ["dlopen", "lt_dlopen", "g_module_open", "apr_dso_load"];
/// The set-user-ID and set-group-ID bits of a file's mode.
const CHANGES_IDENTITY: u32 = 0o6000;

pub struct Request<'a> {
    options: &'a [Vec<u8>],
    command: &'a [Vec<u8>],
}

impl<'a> Request<'a> {
    /// `words` are those after the command's name. Only long options may come before `--host`.
    pub fn among(words: &'a [Vec<u8>]) -> Option<Request<'a>> {
        let mut long_options = words.iter().take_while(|word| word.starts_with(b"--") && word.len() > 2);
        let position = long_options.position(|word| word == OPTION)?;
        Some(Request { options: &words[..position], command: &words[position + 1..] })
    }

    /// Returns only if it has failed, with a message.
    pub fn run(&self) -> Result<Infallible, String> {
        let (name, arguments) = self.command.split_first().ok_or("'--host' needs a program")?;
        let (name, options) = (OsStr::from_bytes(name), self.checked_options()?);
        let failure = |reason: &dyn std::fmt::Display| format!("cannot run {} on Gibbous: {reason}", name.display());
        let program = which::which(name).map_err(|_| failure(&"there is no such program"))?;
        let libraries = library_folder().map_err(|reason| failure(&reason))?;
        check_program(&program, &libraries).map_err(|reason| failure(&reason))?;
        let mut host = Command::new(&program);
        host.arg0(name).args(arguments.iter().map(|word| OsStr::from_bytes(word))).env("GIBBOUS_HOST_OPTIONS", options);
        // A space would split a path in the second, so there the auditor is left to find the file.
        for (variable, mut value) in [("LD_AUDIT", OsString::from(libraries.join(SHIM))), ("LD_PRELOAD", SHIM.into())] {
            if let Some(others) = std::env::var_os(variable) {
                value.extend([OsStr::new(":"), &others]);
            }
            host.env(variable, value);
        }
        crate::signals::pass_on_broken_pipe(&mut host);
        Err(failure(&host.exec()))
    }

    fn checked_options(&self) -> Result<String, String> {
        let options = Vec::from_iter(self.options.iter().map(|option| String::from_utf8_lossy(option)));
        let mut settings = Settings::default();
        options.iter().try_for_each(|option| settings.apply(option)).map_err(|problem| problem + " before '--host'")?;
        settings.check_debugger().map(|()| options.join(" "))
    }
}

fn library_folder() -> Result<PathBuf, &'static str> {
    let command = std::env::current_exe().map_err(|_| "the command's own folder is not known")?;
    let mut folders = command.ancestors().nth(2).into_iter().flat_map(|top| LIBRARY_FOLDERS.map(|lib| top.join(lib)));
    match folders.find(|folder| folder.join(SHIM).exists()) {
        None => Err("the libraries are not installed; they come with the tarball and the Debian package"),
        Some(folder) if folder.as_os_str().as_bytes().contains(&b':') => Err("the libraries' path has a colon in it"),
        Some(folder) => Ok(folder),
    }
}

/// The libraries that a program names itself. It reads only a few pages of the file.
pub fn direct_needs(path: &Path) -> Option<Vec<String>> {
    let file = ReadCache::new(std::fs::File::open(path).ok()?);
    let sections = FileHeader64::<NativeEndian>::parse(&file).ok()?.sections(NativeEndian, &file).ok()?;
    let table = sections.dynamic_table(NativeEndian, &file).ok()?;
    let names = table.iter().filter(|entry| entry.tag == DT_NEEDED).filter_map(|entry| table.string(entry).ok());
    Some(names.map(|name| String::from_utf8_lossy(name).into()).collect())
}

/// The error says why the program cannot use the libraries.
fn check_program(path: &Path, libraries: &Path) -> Result<(), String> {
    if path.metadata().map_err(|error| error.to_string())?.permissions().mode() & CHANGES_IDENTITY != 0 {
        return Err("it is set-user-ID or set-group-ID".into());
    }
    let is_replaced = |name: &str| name.starts_with("liblua") && libraries.join(name).exists();
    // Most hosts are settled here. What follows would take as long as Neovim does to start.
    if direct_needs(path).is_some_and(|names| names.iter().any(|name| is_replaced(name))) {
        return Ok(());
    }
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let not_dynamic = "it is not a dynamically linked program";
    let program = ElfFile64::<NativeEndian>::parse(&*bytes).map_err(|_| not_dynamic)?;
    let mut segments = program.elf_program_headers().iter();
    let linker = segments.find_map(|segment| segment.interpreter(NativeEndian, &*bytes).ok()?).ok_or(not_dynamic)?;
    let symbols = || program.dynamic_symbols().filter_map(|symbol| Some((symbol.name().ok()?, symbol.is_undefined())));
    if symbols().any(|symbol| symbol == ("lua_gettop", false)) {
        return Err("its Lua is built into it, and is not a library".into());
    }
    // Each line starts with the name of a library that it needs, directly or not. None of its code is run.
    // Our libraries are on the path, since the system need not have the ones that they replace.
    let search = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let search = [libraries.as_os_str(), &search].join(OsStr::new(":"));
    let listing =
        Command::new(OsStr::from_bytes(linker)).arg("--list").arg(path).env("LD_LIBRARY_PATH", search).output();
    let listing = String::from_utf8_lossy(&listing.map_err(|error| error.to_string())?.stdout).into_owned();
    let needed = listing.lines().filter_map(|line| line.split_whitespace().next()?.rsplit('/').next());
    let luas = Vec::from_iter(needed.filter(|name| name.starts_with("liblua")));
    match luas.first() {
        _ if luas.iter().any(|name| is_replaced(name)) => Ok(()),
        Some(other) => Err(format!("it uses {other}, which Gibbous cannot replace")),
        None if symbols().any(|(name, is_needed)| is_needed && PLUG_IN_LOADERS.contains(&name)) => Ok(()),
        None => Err("it uses no Lua library".into()),
    }
}
