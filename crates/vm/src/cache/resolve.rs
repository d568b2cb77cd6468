//! What an access by name does for a given shape or metatable, worked out ahead under watchpoints. The interpreter's
//! caches and the JIT both ask here, so they cannot disagree.

use super::{Addition, FieldPlace, Inheritance, Subject};
use crate::heap::Gc;
use crate::semantics::Event;
use crate::state::Vm;
use crate::string::Str;
use crate::table::{ShapeId, Table};
use crate::value::Tag;

/// Longer chains of `__index` tables are walked each time.
pub(super) const LONGEST_CHAIN: usize = 12;

impl Vm {
    /// What loading `key` does for a receiver that has `metatable` and no such key. The answer holds until one of the
    /// subjects passed to `depend` fires.
    pub fn resolve_load(
        &mut self,
        metatable: Option<Gc<Table>>,
        key: Gc<Str>,
        mut depend: impl FnMut(Subject),
    ) -> Inheritance {
        self.resolve_parent(metatable, None, &mut depend)
            .map_or_else(|inheritance| inheritance, |parent| self.resolve_inherited(parent, key, depend))
    }

    /// The table that `metatable` has for `__index`, or else what a load does. `inherited` is its owner, if that is
    /// not the receiver.
    fn resolve_parent(
        &mut self,
        metatable: Option<Gc<Table>>,
        inherited: Option<Gc<Table>>,
        depend: &mut impl FnMut(Subject),
    ) -> std::result::Result<Gc<Table>, Inheritance> {
        let (metatable, index) = (metatable.ok_or(Inheritance::Missing)?, self.names.event(Event::Index));
        let handler = self.watch_field(metatable, index).ok_or(Inheritance::Walk)?;
        depend(Subject::Field(metatable, index));
        handler.as_table().ok_or(match handler.tag {
            Tag::Nil => Inheritance::Missing,
            tag if tag.is_function() => Inheritance::Call { function: handler, inherited },
            _ => Inheritance::Walk,
        })
    }

    /// Like [`Vm::resolve_load`], for a receiver whose `__index` is `parent`.
    pub fn resolve_inherited(
        &mut self,
        mut parent: Gc<Table>,
        key: Gc<Str>,
        mut depend: impl FnMut(Subject),
    ) -> Inheritance {
        for _ in 0..LONGEST_CHAIN {
            let Some(value) = self.watch_field(parent, key) else { break };
            depend(Subject::Field(parent, key));
            if !value.is_nil() {
                return Inheritance::Constant(value);
            }
            if !self.watch(Subject::Object(parent.object())) {
                break;
            }
            depend(Subject::Object(parent.object()));
            match self.resolve_parent(parent.metatable, Some(parent), &mut depend) {
                Ok(next) => parent = next,
                Err(inheritance) => return inheritance,
            }
        }
        Inheritance::Walk
    }

    /// What a store of a new key does for a receiver that has `metatable`.
    pub(crate) fn resolve_store(
        &mut self,
        metatable: Option<Gc<Table>>,
        mut depend: impl FnMut(Subject),
    ) -> Inheritance {
        let Some(metatable) = metatable else { return Inheritance::Store };
        let name = self.names.event(Event::NewIndex);
        let Some(handler) = self.watch_field(metatable, name) else { return Inheritance::Walk };
        depend(Subject::Field(metatable, name));
        match handler.tag {
            Tag::Nil => Inheritance::Store,
            tag if tag.is_function() => Inheritance::Call { function: handler, inherited: None },
            _ => Inheritance::Walk,
        }
    }

    /// Where tables of a shape keep `key`. For a store, an absent key gets the shape that adding it leads to.
    pub fn resolve_place(&mut self, shape: ShapeId, key: Gc<Str>, is_store: bool) -> FieldPlace {
        if shape.is_dictionary() {
            return FieldPlace::Dictionary;
        }
        if let Some(slot) = self.shapes[shape].find(key) {
            return FieldPlace::Slot(slot as u8);
        }
        let added =
            if is_store && !shape.is_watched() { self.shapes.extended(shape, key, &mut self.heap) } else { None };
        added.map_or(FieldPlace::Absent, |added| {
            FieldPlace::Add(Addition { shape: added, slot: self.shapes[shape].count })
        })
    }
}
