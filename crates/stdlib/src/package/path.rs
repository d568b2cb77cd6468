//! Search paths: their initial values, and looking for a file along one.

use crate::outcome::give_nil_and_message;
use gibbous_bytecode::dialect::{Modules, Wording};
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call};
use memchr::memmem;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// In both defaults, `@` stands for the dialect's version.
pub const DEFAULT_PATH: &str = "/usr/local/share/lua/@/?.lua;/usr/local/share/lua/@/?/init.lua;\
    /usr/local/lib/lua/@/?.lua;/usr/local/lib/lua/@/?/init.lua;\
    /usr/share/lua/@/?.lua;/usr/share/lua/@/?/init.lua;./?.lua;./?/init.lua";

macro_rules! default_cpath {
    ($architecture:literal) => {
        concat!(
            "/usr/local/lib/lua/@/?.so;/usr/lib/",
            $architecture,
            "-linux-gnu/lua/@/?.so;/usr/lib/lua/@/?.so;/usr/local/lib/lua/@/loadall.so;./?.so"
        )
    };
}

pub const DEFAULT_CPATH: &str =
    if cfg!(target_arch = "aarch64") { default_cpath!("aarch64") } else { default_cpath!("x86_64") };

/// LuaJIT's, as it has them when it is installed under `/usr`, but for the folder of its own `jit.*` modules.
pub const LUAJIT_PATH: &str = "./?.lua;/usr/local/share/lua/5.1/?.lua;/usr/local/share/lua/5.1/?/init.lua;\
    /usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua";

macro_rules! luajit_cpath {
    ($architecture:literal) => {
        concat!(
            "./?.so;/usr/local/lib/lua/5.1/?.so;/usr/lib/",
            $architecture,
            "-linux-gnu/lua/5.1/?.so;/usr/lib/lua/5.1/?.so;/usr/local/lib/lua/5.1/loadall.so"
        )
    };
}

pub const LUAJIT_CPATH: &str =
    if cfg!(target_arch = "aarch64") { luajit_cpath!("aarch64") } else { luajit_cpath!("x86_64") };

/// The registry's flag for that, which C hosts set too.
const NO_ENVIRONMENT: &str = "LUA_NOENV";

/// Makes the `package` library, when it is opened, ignore `LUA_PATH` and `LUA_CPATH`.
pub fn ignore_environment(call: &Call) -> Result<()> {
    call.raw_set_field(call.registry(), NO_ENVIRONMENT, true)
}

fn read_variable(call: &Call, name: &str) -> Option<OsString> {
    if call.raw_get_field(call.registry(), NO_ENVIRONMENT).is_truthy() { None } else { std::env::var_os(name) }
}

/// The path that the environment `variable` sets, in which the first `;;` stands for the default.
pub fn initial(call: &Call, variable: &str, default: &str) -> Vec<u8> {
    let default = default.replace('@', call.dialect().version);
    let Some(path) = read_variable(call, &call.dialect().variable(variable)).or_else(|| read_variable(call, variable))
    else {
        return default.into();
    };
    let path = path.into_vec();
    let Some(mark) = memmem::find(&path, b";;") else { return path };
    let parts = [&path[..mark], default.as_bytes(), &path[mark + 2..]];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b';')
}

/// The same as LuaJIT reads it: the variable has no form with a version, and every `;;` keeps both of its semicolons.
pub fn initial_as_luajit(call: &Call, variable: &str, default: &str) -> Result<Buffer> {
    match read_variable(call, variable) {
        Some(path) => replace(call, path.as_bytes(), b";;", format!(";{default};").as_bytes()),
        None => call.copy(default.as_bytes()),
    }
}

fn replace(call: &Call, text: &[u8], old: &[u8], new: &[u8]) -> Result<Buffer> {
    let (mut output, mut copied) = (call.buffer(), 0);
    for start in memmem::find_iter(text, old).take_while(|_| !old.is_empty()) {
        output.extend(call, &text[copied..start])?;
        output.extend(call, new)?;
        copied = start + old.len();
    }
    output.extend(call, &text[copied..])?;
    Ok(output)
}

/// A search for the first readable file that a path has for a module.
pub struct Search {
    /// Separated as in the path.
    files: Buffer,
}

impl Search {
    pub fn new(call: &Call, name: &[u8], path: &[u8], separator: &[u8], directory: &[u8]) -> Result<Search> {
        let name = replace(call, name, separator, directory)?;
        Ok(Search { files: replace(call, path, b"?", &name)? })
    }

    /// If there is no such file, pushes the list.
    pub fn run(&self, call: &mut Call) -> Result<Option<Buffer>> {
        let Modules { skips_empty_templates, searchers_start_lines, .. } = call.dialect().modules;
        let mut tried = call.buffer();
        for file in self.files.split(|&byte| byte == b';').filter(|file| !(skips_empty_templates && file.is_empty())) {
            call.poll()?;
            call.admit_copies(file)?;
            let path = call.path_to_read(file);
            if call.opening(|| std::fs::File::open(OsStr::from_bytes(&path)))?.is_ok() {
                return call.copy(file).map(Some);
            }
            let start: &[u8] = if tried.is_empty() && !searchers_start_lines { b"no file '" } else { b"\n\tno file '" };
            [start, file, b"'"].into_iter().try_for_each(|piece| tried.extend(call, piece))?;
        }
        call.give_buffer(tried).map(|_| None)
    }
}

pub fn searchpath(call: &mut Call) -> Result<usize> {
    // LuaJIT checks its arguments from the last to the first.
    if call.wording() == Wording::LuaJit {
        call.opt_text(4).and_then(|_| call.opt_text(3)).and_then(|_| call.check_text(2))?;
    }
    let (name, path) = (call.check_text(1)?, call.check_text(2)?);
    let search = Search::new(call, name, path, call.opt_text(3)?.unwrap_or(b"."), call.opt_text(4)?.unwrap_or(b"/"))?;
    match search.run(call)? {
        Some(file) => call.give_buffer(file),
        None => give_nil_and_message(call),
    }
}
