//! What a bundle does as it runs. Its modules come before any on the paths, and its data files before any on disk.
//!
//! The system wants a path for a library or a stream, so those entries are copied to files that are only in memory.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use gibbous_vm::api::{Call, Loaded};
use gibbous_vm::{Builtin, Result};

use super::SCRIPT;
use super::archive::{Archive, Kind};
use super::gather::name_of_file;

struct Running {
    archive: &'static Archive,
    /// Where the script would take itself to be, going by `arg[0]`.
    folder: PathBuf,
    /// By the address and the length of their contents.
    copies: Mutex<BTreeMap<(usize, usize), File>>,
}

static RUNNING: OnceLock<Running> = OnceLock::new();

static SEARCHER: Builtin = Builtin::new("bundle searcher", search);

fn running() -> &'static Running {
    RUNNING.get().expect("only a bundle is served")
}

/// A copy is never closed, so that no other gets its path: the dynamic linker knows libraries by those.
fn path_of_copy(contents: &'static [u8]) -> std::io::Result<Vec<u8>> {
    let (mut copies, key) = (
        running().copies.lock().expect("nothing panics while it is locked"),
        (contents.as_ptr().addr(), contents.len()),
    );
    let file = match copies.remove(&key) {
        Some(file) => file,
        None => gibbous_sys::descriptors::file_in_memory(contents)?,
    };
    Ok(format!("/proc/self/fd/{}", copies.entry(key).or_insert(file).as_raw_fd()).into())
}

fn substitute_file(name: &[u8]) -> Option<Vec<u8>> {
    let (path, running) = (Path::new(OsStr::from_bytes(name)), running());
    let paths = [Some(path), path.strip_prefix(&running.folder).ok()];
    let contents = paths.into_iter().find_map(|path| running.archive.get((Kind::File, &name_of_file(path?)?)))?;
    path_of_copy(contents).ok()
}

fn search(call: &mut Call) -> Result<usize> {
    let (name, archive) = (String::from_utf8_lossy(call.check_text(1)?).into_owned(), running().archive);
    let failure = |call: &Call, reason: &[u8]| {
        call.error_from(&[b"error loading module '", name.as_bytes(), b"' from the bundle:\n\t", reason])
    };
    let library =
        [&name, name.split('.').next().unwrap_or(&name)].into_iter().find_map(|own| archive.get((Kind::Library, own)));
    if let Some(chunk) = archive.get((Kind::Module, &name)) {
        if gibbous_stdlib::is_asked_by_itself(call, &name) {
            return Ok(0);
        }
        if load_trusted(call, chunk, name.as_bytes())? != Loaded::Function {
            return Err(failure(call, call.last().as_bytes().unwrap_or_default()));
        }
    } else if let Some(library) = library {
        let path = path_of_copy(library).map_err(|error| failure(call, error.to_string().as_bytes()))?;
        match gibbous_stdlib::load_opener(call, &path, name.as_bytes())? {
            None => {}
            // The library is that of the module's root, and does not have this one.
            Some(gibbous_stdlib::LoadFailure::Symbol) if archive.get((Kind::Library, &name)).is_none() => return Ok(0),
            Some(_) => return Err(failure(call, call.last().as_bytes().unwrap_or_default())),
        }
    } else {
        let start = if call.dialect().modules.searchers_start_lines { "\n\t" } else { "" };
        return call
            .give_bytes(format!("{start}no module '{name}' in the bundle (add it with --bundle-module={name})"));
    }
    if call.dialect().modules.has_loader_data { call.push_bytes(":bundle:").map(|()| 2) } else { Ok(1) }
}

/// The bundle's own chunks load even in a sandbox.
fn load_trusted(call: &mut Call, chunk: &[u8], name: &[u8]) -> Result<Loaded> {
    let allowed = std::mem::replace(&mut call.vm().host.allows_binary_chunks, true);
    let loaded = call.retrying(|call| call.load(chunk, name, b"b"));
    call.vm().host.allows_binary_chunks = allowed;
    loaded
}

/// Call it once the libraries are open. `program` is the name by which the bundle was started.
pub fn serve(call: &Call, archive: &'static Archive, program: &[u8]) -> Result<()> {
    let folder = Path::new(OsStr::from_bytes(program)).parent().map(PathBuf::from).unwrap_or_default();
    RUNNING.get_or_init(|| Running { archive, folder, copies: Mutex::default() });
    call.vm().host.substitute_file = Some(substitute_file);
    let field = call.dialect().modules.searchers_field;
    let package = call.globals().as_table().and_then(|globals| call.raw_get_field(globals, "package").as_table());
    let Some(searchers) = package.and_then(|package| call.raw_get_field(package, field).as_table()) else {
        return Ok(());
    };
    for index in (2..=call.raw_length(searchers)).rev() {
        call.raw_set_integer(searchers, index + 1, call.raw_get_integer(searchers, index))?;
    }
    call.raw_set_integer(searchers, 2, &SEARCHER)
}

pub fn load_script(call: &mut Call, archive: &Archive) -> Result<Loaded> {
    load_trusted(call, archive.get(SCRIPT).unwrap_or_default(), b"=bundle")
}
