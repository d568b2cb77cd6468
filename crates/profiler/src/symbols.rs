//! The names of native code, from the symbols of its shared library.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::CString;

use foldhash::HashMap;
use gibbous_sys::libraries::{self, Module, function_at, module_at, module_base, read_module};
use gibbous_sys::pages;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::source::printable;

/// A shared library. It is never closed, so that its addresses mean the same when the program has ended.
struct Library {
    path: CString,
    base: usize,
    handle: Option<libraries::Library>,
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

impl Libraries {
    /// Whether `address` is in a shared library, and not in Gibbous itself. If so, it can be resolved at any later
    /// time.
    pub fn retain(&mut self, address: usize) -> bool {
        let known = &mut self.libraries;
        let find = || {
            let own = module_base(Libraries::retain as *const () as usize);
            let Module { path, base, .. } = module_at(address).filter(|module| module.base != own)?;
            known.iter().position(|library| library.base == base).or_else(|| {
                let handle = libraries::Library::pin(&path);
                known.push(Library { path, base, handle, symbols: None });
                Some(known.len() - 1)
            })
        };
        self.pages.entry(address / pages::SMALLEST_SIZE).or_insert_with(find).is_some()
    }

    /// The function that a retained address is in.
    pub fn resolve(&mut self, address: usize) -> Option<Symbol> {
        let library = &mut self.libraries[(*self.pages.get(&(address / pages::SMALLEST_SIZE))?)?];
        let enclosing = function_at(address);
        let symbols = library.symbols.take().or_else(|| library.read_symbols()).unwrap_or_default();
        let before = library.symbols.insert(symbols).range(..=address).next_back();
        let found = before.filter(|&(&start, &(end, _))| address < end || Some(start) == enclosing);
        let start = found.map_or(enclosing.unwrap_or(address), |(&start, _)| start);
        let file = library.path.as_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        Some(Symbol {
            name: found.map(|(_, (_, name))| name.clone()),
            library: printable(file),
            offset: start - library.base,
        })
    }
}

impl Library {
    fn read_symbols(&self) -> Option<BTreeMap<usize, (usize, String)>> {
        let bytes = read_module(self.base)?;
        let file = object::File::parse(&*bytes).ok()?;
        let mut functions = Vec::new();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if symbol.kind() != SymbolKind::Text || symbol.is_undefined() {
                continue;
            }
            let (name, start) = (symbol.name_bytes().ok()?, self.base + symbol.address() as usize);
            let plainness = Reverse((name.starts_with(b"_"), symbol.is_weak(), name.len(), name));
            // The C library picks `strlen`, `cos` and the like from nameless versions for each kind of processor.
            let exported = self.handle.zip(symbol.is_global().then(|| CString::new(name).ok()).flatten());
            // SAFETY: the handle is open.
            let chosen = exported.map(|(handle, name)| unsafe { handle.symbol(&name) } as usize);
            functions.extend(chosen.filter(|&chosen| chosen != start).map(|chosen| (plainness, chosen, chosen)));
            functions.push((plainness, start, start + symbol.size() as usize));
        }
        // Of a function's aliases, the plainest comes last and stays.
        functions.sort_by_key(|&(plainness, ..)| plainness);
        Some(functions.into_iter().map(|(Reverse((.., name)), start, end)| (start, (end, printable(name)))).collect())
    }
}
