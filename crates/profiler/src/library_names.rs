//! What Lua's modules call the native functions that they hold.

use foldhash::HashMap;
use gibbous_vm::api::{Call, LOADED_TABLE};

use crate::source::printable;

/// The names under which loaded modules hold native functions, by the address of the builtin or the C function.
pub struct LibraryNames(HashMap<usize, Vec<String>>);

impl LibraryNames {
    pub fn of(call: &Call) -> LibraryNames {
        let named_entries = |table| call.entries(table).filter_map(|(key, value)| Some((key.as_bytes()?, value)));
        let loaded = call.raw_get_field(call.registry(), LOADED_TABLE).as_table();
        let mut names = HashMap::<_, Vec<_>>::default();
        for (module_name, module) in loaded.into_iter().flat_map(named_entries) {
            let prefix = if module_name == b"_G" { Vec::new() } else { [module_name, b"."].concat() };
            let fields = module.as_table().into_iter().flat_map(named_entries);
            for (field, function) in fields.filter(|(_, value)| value.is_function() && value.prototype().is_none()) {
                names.entry(function.address() as usize).or_default().push(printable(&[&prefix, field].concat()));
            }
        }
        LibraryNames(names)
    }

    /// The first name that ends as given. Modules are in the order of loading, so a function's own module comes before
    /// any that re-exports it.
    pub fn get(&self, address: usize, ending: &str) -> Option<&str> {
        self.0.get(&address)?.iter().map(String::as_str).find(|name| name.ends_with(ending))
    }
}
