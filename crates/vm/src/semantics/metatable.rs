//! Finding a value's metatable and its handlers, and replacing it.

use super::Event;
use crate::cache::Subject;
use crate::heap::Gc;
use crate::state::Vm;
use crate::table::Table;
use crate::value::{Tag, Value};

impl Vm {
    #[inline(always)]
    pub fn metatable_of(&self, value: Value) -> Option<Gc<Table>> {
        match value.tag {
            Tag::Table => value.table().metatable,
            Tag::Userdata => value.userdata().metatable,
            tag => self.roots.type_metatables[tag.basic_type()],
        }
    }

    /// A metatable's handler for `event`, or nil. It changes no table's shape, so optimized code may call it.
    #[inline(always)]
    pub fn metamethod_of(&self, metatable: Option<Gc<Table>>, event: Event) -> Value {
        let Some(mut metatable) = metatable.filter(|metatable| metatable.header.extra & event.absence_bit() == 0)
        else {
            return Value::NIL;
        };
        let may_have = self.shapes[metatable.shape].absent_events & event.absence_bit() == 0;
        let handler = if may_have { self.raw_get_field(metatable, self.names.event(event)) } else { Value::NIL };
        if handler.is_nil() && metatable.shape.is_watched() {
            metatable.header.extra |= event.absence_bit();
        }
        handler
    }

    #[inline(always)]
    pub fn metamethod(&self, value: Value, event: Event) -> Value {
        self.metamethod_of(self.metatable_of(value), event)
    }

    #[inline]
    pub fn set_metatable(&mut self, value: Value, metatable: Option<Gc<Table>>) {
        let object = match value.tag {
            Tag::Table => {
                let mut table = value.table();
                if table.shape.is_watched() && table.metatable != metatable {
                    self.fire(Subject::Object(table.object()));
                }
                table.metatable = metatable;
                table.object()
            }
            Tag::Userdata => {
                value.userdata().metatable = metatable;
                value.userdata().object()
            }
            tag => {
                self.roots.type_metatables[tag.basic_type()] = metatable;
                return self.fire(Subject::TypeMetatable(tag.basic_type()));
            }
        };
        self.heap.barrier(object, metatable.map_or(Value::NIL, Value::from));
        if !self.metamethod_of(metatable, Event::Gc).is_nil() {
            self.note_finalizer(object);
        }
    }
}
