//! Questions about tables, shapes and metatables. Each answer holds for as long as the code is valid, unless it says
//! not.

use gibbous_vm::cache::{FieldPlace, Inheritance, Subject};
use gibbous_vm::heap::Gc;
use gibbous_vm::semantics::Event;
use gibbous_vm::slot::Slot;
use gibbous_vm::string::Str;
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::{Tag, Value};

use super::{Constant, Metatable, Name, Oracle, Table};
use crate::ir::FieldId;

impl Oracle<'_> {
    pub(super) fn number_name(&mut self, string: Gc<Str>) -> Name {
        // Names that share a number only share an alias class, so it may wrap.
        let next = FieldId(self.names.len() as u16);
        Name { string, id: *self.names.entry(string).or_insert(next) }
    }

    /// None unless the key is a short string.
    pub fn name(&mut self, key: Constant) -> Option<Name> {
        key.0.as_string().filter(|string| string.is_short()).map(|string| self.number_name(string))
    }

    pub fn event_name(&mut self, event: Event) -> Name {
        self.number_name(self.vm.names.event(event))
    }

    /// The field of a vararg table that says how long it is.
    pub fn count_name(&mut self) -> Name {
        self.number_name(self.vm.names.count)
    }

    /// What a shape has for key 0.
    pub fn zero_name(&mut self) -> Name {
        self.number_name(self.vm.names.zero)
    }

    pub fn dialect(&self) -> gibbous_bytecode::Dialect {
        self.vm.options.dialect
    }

    /// What `type` gives.
    pub fn type_name(&self, tag: Tag) -> Constant {
        Constant(self.vm.names.types[tag as usize].into())
    }

    /// What `math.type` gives for an integer, and for a float.
    pub fn subtype_names(&self) -> [Constant; 2] {
        self.vm.names.subtypes.map(|name| Constant(name.into()))
    }

    pub fn slot_of(&self, shape: ShapeId, name: Name) -> Option<usize> {
        self.vm.shapes[shape].find(name.string)
    }

    pub fn slot_of_handler(&self, shape: ShapeId, event: Event) -> Option<usize> {
        self.vm.shapes[shape].find(self.vm.names.event(event))
    }

    pub fn name_in_slot(&mut self, shape: ShapeId, slot: usize) -> Name {
        self.number_name(self.vm.shapes[shape].keys()[slot])
    }

    /// Where tables of a shape keep a name, as the caches find it.
    pub fn place(&mut self, shape: ShapeId, name: Name, is_store: bool) -> FieldPlace {
        self.vm.resolve_place(shape, name.string, is_store)
    }

    /// The shape that a table has now. The code must guard it.
    pub fn present_shape(&mut self, table: Table) -> ShapeId {
        self.attempt.expected_shapes.push((table.0, table.0.shape));
        table.0.shape
    }

    /// The metatable that an object has now. The code must guard it.
    pub fn present_metatable(&self, object: Constant) -> Metatable {
        self.vm.metatable_of(object.0).map(Table)
    }

    /// What can take the place of a new `{ __index = class }` that only one object will have.
    pub fn shared_metatable(&self, class: Table) -> Option<Table> {
        self.vm.shared_metatable(class.0).map(Table)
    }

    /// The metatable of all values of a type whose values have none of their own.
    /// None if it has been replaced too often to be watched.
    pub fn type_metatable(&mut self, tag: Tag) -> Option<Metatable> {
        let subject = Subject::TypeMetatable(tag.basic_type());
        if !self.vm.watch(subject) {
            return None;
        }
        self.attempt.depend(subject);
        Some(self.vm.roots.type_metatables[tag.basic_type()].map(Table))
    }

    /// None if the field has changed too often to be watched.
    pub(super) fn watch_field(&mut self, table: Table, name: Gc<Str>) -> Option<Constant> {
        let value = self.vm.watch_field(table.0, name)?;
        self.attempt.depend(Subject::Field(table.0, name));
        Some(Constant(value))
    }

    /// A metatable's handler for an event, which may be nil. None if that cannot be watched.
    pub fn handler(&mut self, metatable: Metatable, event: Event) -> Option<Constant> {
        metatable.map_or(Some(Constant::NIL), |metatable| self.watch_field(metatable, self.vm.names.event(event)))
    }

    /// The value of a table's field, if it is a good bet that it will stay. Watching a table makes its stores slower
    /// and its shape its own, so instances of classes are left alone.
    pub fn constant_field(&mut self, table: Table, name: Name) -> Option<Constant> {
        let slot = table.0.find_field(&self.vm.shapes, name.string).filter(|slot| slot.tag != Tag::Nil)?;
        let is_namespace = table.0.shape.is_watched() || Value::from(table.0).is_identical(self.vm.globals());
        let is_module = table.0.metatable.is_none() && (slot.tag.is_function() || slot.tag == Tag::Table);
        let is_stable = slot.watch & Slot::REASSIGNED == 0 || slot.tag.is_function() && is_namespace;
        if is_stable && (is_namespace || is_module) { self.watch_field(table, name.string) } else { None }
    }

    /// What a load does for an object that has this metatable, and no value of its own for the name.
    pub fn inheritance(&mut self, metatable: Metatable, name: Name) -> Inheritance<Constant, Table> {
        let depend = |subject| self.attempt.depend(subject);
        self.vm.resolve_load(metatable.map(|own| own.0), name.string, depend).map(Constant, Table)
    }

    /// The same for an object whose `__index` is `parent`.
    pub fn inheritance_from(&mut self, parent: Table, name: Name) -> Inheritance<Constant, Table> {
        let depend = |subject| self.attempt.depend(subject);
        self.vm.resolve_inherited(parent.0, name.string, depend).map(Constant, Table)
    }
}
