//! What objects inherit, by their metatable and a name. A site that has met too many classes looks here before it follows
//! their chains. All sites share it.
//!
//! An entry holds under the same watchpoints as a case of a site's cache. Starting to watch a table changes its shape, which
//! optimized code may be relying on. So an entry is made only where the whole chain is watched already, and the interpreter sees
//! to that for the metatables that look like classes. Those of single objects, and chains of scopes, are left alone.

use super::Inheritance;
use crate::heap::{Charge, Gc};
use crate::semantics::Event;
use crate::state::Vm;
use crate::string::Str;
use crate::table::Table;
use crate::value::Value;

const ENTRIES: usize = 512;

/// A state has no entries until it has followed so many chains that could have had one.
const LOOKUPS_WITHOUT: u32 = 1000;

/// Past so many, tables that look like classes are more likely to be scopes, or objects that are cloned.
const MOST_CLASSES: u32 = 512;

#[derive(Clone, Copy)]
struct Entry {
    metatable: Option<Gc<Table>>,
    name: Gc<Str>,
    /// None if the chain has to be followed after all.
    value: Option<Value>,
    epoch: u32,
}

const UNUSED: Entry = Entry { metatable: None, name: Gc::DANGLING, value: None, epoch: 0 };

#[derive(Default)]
pub(crate) struct InheritedNames {
    entries: Option<(Box<[Entry; ENTRIES]>, Charge)>,
    lookups: u32,
    /// How many classes have been watched for its sake.
    classes: u32,
}

impl InheritedNames {
    /// Watching has made the tables and the names old, so only a full collection has to call this.
    pub fn clear(&mut self) {
        self.entries.iter_mut().for_each(|(entries, _)| entries.fill(UNUSED));
    }
}

#[inline(always)]
fn position(metatable: Gc<Table>, name: Gc<Str>) -> usize {
    (metatable.address() / 16 + name.hash as usize) % ENTRIES
}

impl Vm {
    /// What an object with no such field of its own has for a name, unless that takes a call or is an error. It changes no
    /// table's shape, so optimized code may call it.
    #[inline(always)]
    pub fn inherit_name(&mut self, object: Value, name: Gc<Str>) -> Option<Value> {
        let metatable = object.as_table().and_then(|table| table.metatable).filter(|own| own.shape.is_watched());
        let known = metatable.and_then(|metatable| {
            let entry = self.inherited_names.entries.as_ref().map(|own| &own.0[position(metatable, name)]);
            match entry
                .filter(|own| (own.metatable, own.name, own.epoch) == (Some(metatable), name, self.watchpoints.epoch))
            {
                Some(entry) => entry.value,
                None => self.add_inherited_name(metatable, name),
            }
        });
        known.or_else(|| self.inherit_without_calls(object, name.into()))
    }

    /// The same for the interpreter, which may start to watch a class.
    pub(super) fn inherit_name_and_watch(&mut self, object: Value, name: Gc<Str>) -> Option<Value> {
        if let Some(metatable) =
            object.as_table().and_then(|table| table.metatable).filter(|own| !own.shape.is_watched())
            && self.inherited_names.classes < MOST_CLASSES
            && self.metamethod_of(Some(metatable), Event::Index).as_table() == Some(metatable)
        {
            self.inherited_names.classes += 1;
            self.resolve_load(Some(metatable), name, drop);
        }
        self.inherit_name(object, name)
    }

    #[inline(never)]
    fn add_inherited_name(&mut self, metatable: Gc<Table>, name: Gc<Str>) -> Option<Value> {
        let names = &mut self.inherited_names;
        if names.entries.is_none() {
            names.lookups = names.lookups.checked_add(1).filter(|&lookups| lookups < LOOKUPS_WITHOUT).unwrap_or(0);
            let charge =
                (names.lookups == 0).then(|| Charge::new(&self.heap.allocator, size_of::<[Entry; ENTRIES]>()))?;
            names.entries = Some((Box::new([UNUSED; ENTRIES]), charge.ok()?));
        }
        let value =
            match self.is_watched_as_far_as(metatable, name).then(|| self.resolve_load(Some(metatable), name, drop)) {
                Some(Inheritance::Constant(value)) => Some(value),
                Some(Inheritance::Missing) => Some(Value::NIL),
                // Neither need be old, but an entry with no value does no harm to what takes their addresses.
                _ => None,
            };
        let entry = Entry { metatable: Some(metatable), name, value, epoch: self.watchpoints.epoch };
        self.inherited_names.entries.as_mut()?.0[position(metatable, name)] = entry;
        value
    }

    /// Whether every table is watched that a search for a name comes to.
    fn is_watched_as_far_as(&self, mut metatable: Gc<Table>, name: Gc<Str>) -> bool {
        for _ in 0..=super::resolve::LONGEST_CHAIN {
            let parent = self.metamethod_of(Some(metatable), Event::Index).as_table();
            if !metatable.shape.is_watched() || parent.is_some_and(|parent| !parent.shape.is_watched()) {
                return false;
            }
            match parent.filter(|&parent| self.raw_get_field(parent, name).is_nil()).and_then(|parent| parent.metatable)
            {
                Some(next) => metatable = next,
                None => return true,
            }
        }
        false
    }
}
