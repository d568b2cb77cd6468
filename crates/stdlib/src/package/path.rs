//! Search paths: their initial values, and looking for a file along one.

use crate::outcome::give_nil_and_message;
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call};
use memchr::memmem;
use std::ffi::OsStr;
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

/// The registry's flag for that, which C hosts set too.
const NO_ENVIRONMENT: &str = "LUA_NOENV";

/// Makes the `package` library, when it is opened, ignore `LUA_PATH` and `LUA_CPATH`.
pub fn ignore_environment(call: &Call) -> Result<()> {
    call.raw_set_field(call.registry(), NO_ENVIRONMENT, true)
}

/// The path that the environment `variable` sets, in which the first `;;` stands for the default.
pub fn initial(call: &Call, variable: &str, default: &str) -> Vec<u8> {
    let default = default.replace('@', call.dialect().version);
    let value = std::env::var_os(call.dialect().variable(variable)).or_else(|| std::env::var_os(variable));
    let Some(path) = value.filter(|_| !call.raw_get_field(call.registry(), NO_ENVIRONMENT).is_truthy()) else {
        return default.into();
    };
    let path = path.into_vec();
    let Some(mark) = memmem::find(&path, b";;") else { return path };
    let parts = [&path[..mark], default.as_bytes(), &path[mark + 2..]];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b';')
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

/// The files that may hold the module `name`, separated as in `path`.
pub fn candidates(call: &Call, name: &[u8], path: &[u8], separator: &[u8], directory: &[u8]) -> Result<Buffer> {
    replace(call, path, b"?", replace(call, name, separator, directory)?.bytes())
}

/// The first of them that is readable. If there is none, pushes the list of files tried.
pub fn search(call: &mut Call, files: &Buffer) -> Result<Option<Buffer>> {
    for file in files.bytes().split(|&byte| byte == b';') {
        call.poll()?;
        call.admit_copies(file)?;
        if call.opening(|| std::fs::File::open(OsStr::from_bytes(file)))?.is_ok() {
            return call.copy(file).map(Some);
        }
    }
    let tried = replace(call, files.bytes(), b";", b"'\n\tno file '")?;
    call.push(call.joined(&[b"no file '", tried.bytes(), b"'"])?)?;
    Ok(None)
}

pub fn searchpath(call: &mut Call) -> Result<usize> {
    let (name, path) = (call.check_text(1)?, call.check_text(2)?);
    let files = candidates(call, name, path, call.opt_text(3)?.unwrap_or(b"."), call.opt_text(4)?.unwrap_or(b"/"))?;
    match search(call, &files)? {
        Some(file) => call.give_buffer(file),
        None => give_nil_and_message(call),
    }
}
