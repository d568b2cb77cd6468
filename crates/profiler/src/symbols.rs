//! The names of native code, from the symbols of its shared library.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::source::printable;

const PAGE: usize = 4096;

unsafe extern "C" {
    /// The start of the function that a return address is in, from the unwind tables that stripping leaves. Else null.
    fn _Unwind_FindEnclosingFunction(address: *const c_void) -> *const c_void;
}

/// A shared library. It is never closed, so that its addresses mean the same when the program has ended.
struct Library {
    path: CString,
    base: usize,
    handle: *mut c_void,
    /// The end and the name of each function, by its start. Read on first use.
    symbols: Option<BTreeMap<usize, (usize, String)>>,
}

/// A function of a shared library.
pub struct Symbol {
    pub name: Option<String>,
    pub library: String,
    /// Where in the library it starts.
    pub offset: usize,
}

#[derive(Default)]
pub struct Libraries {
    libraries: Vec<Library>,
    /// Which library each page that has been met is part of.
    pages: HashMap<usize, Option<usize>>,
}

/// The path and the base of the executable or library that holds `address`.
fn object_at(address: usize) -> Option<(CString, usize)> {
    // SAFETY: zeros are a valid `Dl_info`, in which a successful `dladdr` leaves a C string.
    unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as *const c_void, &mut place) != 0;
        is_found.then(|| (CStr::from_ptr(place.dli_fname).into(), place.dli_fbase as usize))
    }
}

impl Libraries {
    /// Whether `address` is in a shared library, and not in Gibbous itself. If so, it can be resolved at any later
    /// time.
    pub fn retain(&mut self, address: usize) -> bool {
        let libraries = &mut self.libraries;
        let find = || {
            let own = object_at(object_at as *const () as usize);
            let (path, base) = object_at(address).filter(|object| Some(object) != own.as_ref())?;
            libraries.iter().position(|library| library.base == base).or_else(|| {
                // SAFETY: the library is loaded already, so none of its code runs. The program may be about to read
                // `errno`.
                let handle = unsafe {
                    let error = *libc::__errno_location();
                    let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
                    *libc::__errno_location() = error;
                    handle
                };
                libraries.push(Library { path, base, handle, symbols: None });
                Some(libraries.len() - 1)
            })
        };
        self.pages.entry(address / PAGE).or_insert_with(find).is_some()
    }

    /// The function that a retained address is in.
    pub fn resolve(&mut self, address: usize) -> Option<Symbol> {
        let library = &mut self.libraries[(*self.pages.get(&(address / PAGE))?)?];
        // SAFETY: it only reads tables.
        let enclosing = unsafe { _Unwind_FindEnclosingFunction((address + 1) as *const c_void) } as usize;
        let symbols = library.symbols.take().or_else(|| library.read_symbols()).unwrap_or_default();
        let before = library.symbols.insert(symbols).range(..=address).next_back();
        let found = before.filter(|&(&start, &(end, _))| address < end || start == enclosing);
        let start = found.map_or(if enclosing == 0 { address } else { enclosing }, |(&start, _)| start);
        let file = library.path.as_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        Some(Symbol {
            name: found.map(|(_, (_, name))| name.clone()),
            library: printable(file),
            offset: start - library.base,
        })
    }
}

impl Library {
    /// Where the process has mapped the library from. A relative path may have lost its meaning since then.
    fn file(&self) -> Option<Vec<u8>> {
        let (maps, start) = (std::fs::read("/proc/self/maps").ok()?, format!("{:08x}-", self.base));
        let line = maps.split(|&byte| byte == b'\n').find(|line| line.starts_with(start.as_bytes()))?;
        std::fs::read(OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..])).ok()
    }

    fn read_symbols(&self) -> Option<BTreeMap<usize, (usize, String)>> {
        let bytes = self.file()?;
        let file = object::File::parse(&*bytes).ok()?;
        let mut functions = Vec::new();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if symbol.kind() != SymbolKind::Text || symbol.is_undefined() {
                continue;
            }
            let (name, start) = (symbol.name_bytes().ok()?, self.base + symbol.address() as usize);
            let plainness = Reverse((name.starts_with(b"_"), symbol.is_weak(), name.len(), name));
            // The C library picks `strlen`, `cos` and the like from nameless versions for each kind of processor.
            let chosen = (symbol.is_global() && !self.handle.is_null()).then(|| CString::new(name).ok()).flatten();
            // SAFETY: the handle is open.
            let chosen = chosen.map(|name| unsafe { libc::dlsym(self.handle, name.as_ptr()) } as usize);
            functions.extend(chosen.filter(|&chosen| chosen != start).map(|chosen| (plainness, chosen, chosen)));
            functions.push((plainness, start, start + symbol.size() as usize));
        }
        // Of a function's aliases, the plainest comes last and stays.
        functions.sort_by_key(|&(plainness, ..)| plainness);
        Some(functions.into_iter().map(|(Reverse((.., name)), start, end)| (start, (end, printable(name)))).collect())
    }
}
