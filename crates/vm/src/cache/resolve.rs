//! What an access by name does for a given shape or metatable, worked out ahead under watchpoints. The interpreter's
//! caches and the JIT both ask here, so they cannot disagree.

use super::{Effect, Place, Subject};
use crate::heap::Gc;
use crate::object::Str;
use crate::semantics::Event;
use crate::state::Vm;
use crate::table::{ShapeId, Table};
use crate::value::{Tag, Value};

/// Longer chains of `__index` tables are walked each time.
const LONGEST_CHAIN: usize = 12;

impl Vm {
    /// What loading `key` does for a receiver that has `metatable` and no such key. The answer holds until one of the
    /// subjects passed to `depend` fires.
    pub fn resolve_load(
        &mut self,
        metatable: Option<Gc<Table>>,
        key: Gc<Str>,
        mut depend: impl FnMut(Subject),
    ) -> Effect {
        self.resolve_parent(metatable, None, &mut depend)
            .map_or_else(|effect| effect, |parent| self.resolve_inherited(parent, key, depend))
    }

    /// The table that `metatable` has for `__index`, or else what a load does. `inherited` is its owner, if that is
    /// not the receiver.
    fn resolve_parent(
        &mut self,
        metatable: Option<Gc<Table>>,
        inherited: Option<Gc<Table>>,
        depend: &mut impl FnMut(Subject),
    ) -> std::result::Result<Gc<Table>, Effect> {
        let (metatable, index) = (metatable.ok_or(Effect::Constant(Value::NIL))?, self.names.event(Event::Index));
        let handler = self.watch_field(metatable, index).ok_or(Effect::Walk)?;
        depend(Subject::Field(metatable, index));
        handler.as_table().ok_or(match handler.tag {
            Tag::Nil => Effect::Constant(Value::NIL),
            tag if tag.is_function() => Effect::Call { function: handler, inherited },
            _ => Effect::Walk,
        })
    }

    /// Like [`Vm::resolve_load`], for a receiver whose `__index` is `parent`.
    pub fn resolve_inherited(
        &mut self,
        mut parent: Gc<Table>,
        key: Gc<Str>,
        mut depend: impl FnMut(Subject),
    ) -> Effect {
        for _ in 0..LONGEST_CHAIN {
            let Some(value) = self.watch_field(parent, key) else { break };
            depend(Subject::Field(parent, key));
            if !value.is_nil() {
                return Effect::Constant(value);
            }
            if !self.watch(Subject::Object(parent.object())) {
                break;
            }
            depend(Subject::Object(parent.object()));
            match self.resolve_parent(parent.metatable, Some(parent), &mut depend) {
                Ok(next) => parent = next,
                Err(effect) => return effect,
            }
        }
        Effect::Walk
    }

    /// What a store of a new key does for a receiver that has `metatable`.
    pub(crate) fn resolve_store(&mut self, metatable: Option<Gc<Table>>, mut depend: impl FnMut(Subject)) -> Effect {
        let Some(metatable) = metatable else { return Effect::Store };
        let name = self.names.event(Event::NewIndex);
        let Some(handler) = self.watch_field(metatable, name) else { return Effect::Walk };
        depend(Subject::Field(metatable, name));
        match handler.tag {
            Tag::Nil => Effect::Store,
            tag if tag.is_function() => Effect::Call { function: handler, inherited: None },
            _ => Effect::Walk,
        }
    }

    /// Where tables of a shape keep `key`. For a store, an absent key gets the shape that adding it leads to.
    pub fn resolve_place(&mut self, shape: ShapeId, key: Gc<Str>, is_store: bool) -> Place {
        if shape.is_dictionary() {
            return Place::Dictionary;
        }
        if let Some(slot) = self.shapes[shape].find(key) {
            return Place::Slot(slot as u8);
        }
        let added =
            if is_store && !shape.is_watched() { self.shapes.extended(shape, key, &mut self.heap) } else { None };
        added.map_or(Place::Absent, |added| Place::Add(added, self.shapes[shape].count))
    }
}
