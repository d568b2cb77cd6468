//! What a library's dynamic symbols say about the interface that it was built for.
//!
//! The command exports the names of every interface, so the dynamic linker cannot tell. It would bind a module for
//! Lua 5.1 to a state of Lua 5.4. And where a module for Lua 5.4 has its own `luaL_register`, it would give it ours.

use crate::abis::Abi;
use object::elf::{FileHeader64, SHT_DYNSYM, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{NativeEndian, ReadCache, StringTable};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// Those of a library's symbols that some interface has.
#[derive(Default)]
pub struct Symbols {
    needed: Vec<&'static str>,
    defined: Vec<&'static str>,
}

impl Symbols {
    /// None if this is not the path of a library that can be read. The dynamic linker has its own words for that.
    pub fn read(path: &[u8]) -> Option<Symbols> {
        // It searches its own folders for a bare name.
        if !path.contains(&b'/') {
            return None;
        }
        let file = &ReadCache::new(std::fs::File::open(OsStr::from_bytes(path)).ok()?);
        let sections = FileHeader64::<NativeEndian>::parse(file).ok()?.section_headers(NativeEndian, file).ok()?;
        let table = sections.iter().find(|section| section.sh_type(NativeEndian) == SHT_DYNSYM)?;
        let names = sections.get(table.sh_link(NativeEndian) as usize)?.data(NativeEndian, file).ok()?;
        let names: StringTable = StringTable::new(names);
        let mut known: Vec<_> = Abi::all().flat_map(Abi::exports).collect();
        known.sort_unstable();
        let mut symbols = Symbols::default();
        for symbol in table.data_as_array::<Sym64<_>, _>(NativeEndian, file).ok()? {
            let name = symbol.name(NativeEndian, names).ok()?;
            let Ok(position) = known.binary_search_by(|known| known.as_bytes().cmp(name)) else { continue };
            if !symbol.is_undefined(NativeEndian) {
                symbols.defined.push(known[position]);
            } else if !symbol.is_weak() {
                symbols.needed.push(known[position]);
            }
        }
        Some(symbols)
    }

    /// The names that the library needs and `abi` does not have.
    pub fn needed_beyond(&self, abi: &Abi) -> Vec<&'static str> {
        beyond(&self.needed, abi)
    }

    pub fn defined_beyond(&self, abi: &Abi) -> Vec<&'static str> {
        beyond(&self.defined, abi)
    }
}

fn beyond(names: &[&'static str], abi: &Abi) -> Vec<&'static str> {
    let own: Vec<_> = abi.exports().collect();
    names.iter().copied().filter(|name| !own.contains(name)).collect()
}
