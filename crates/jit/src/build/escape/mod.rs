//! Scalar replacement, by partial escape analysis. A new table, closure, upvalue or piece of C data is *virtual*: it
//! exists only in the builder's state, as a list of its contents, until something needs its address.
//!
//! ```lua
//! local p = { x = a, y = b }
//! p.x = p.x + 1
//! if p.y < 0 then report(p) end
//! return p.x
//! ```
//!
//! The constructor and the store append no IR, but change the list, and the loads read it. The call needs a real table,
//! so there `p` *escapes*: it is allocated on that path alone, with the contents that it has by then, and so is any
//! virtual object among them. If that path has never run it is an exit, and the function allocates nothing at all. A
//! snapshot describes the virtual objects that it can reach, and the VM allocates them if the exit is taken.
//!
//! A virtual object's payload is an `Op::Virtual`, its *identity*, which no instruction may use. [`Builder::escape`]
//! replaces it by the address throughout the state. It cannot reach the copies that the instruction being built has in
//! its own variables, so such a copy must go through [`Builder::resolve`] or `escape` before it is used again.

pub mod carried;
mod closures;
mod lists;
mod pairing;
mod tables;

use gibbous_vm::deopt::Form;
use gibbous_vm::heap::{CELL_SIZES, class_of};
use gibbous_vm::value::Tag;

use crate::build::Builder;
use crate::ir::{Class, Lua, Op, Operands, ValueId, VirtualObject};

/// Each virtual object is copied at every branch, so a function keeps about this many at most.
const MOST_VIRTUAL: usize = 16;
/// What a virtual object costs the collector's budget: enough that a loop of them still brings a collection on.
const CHARGE: u32 = 16;
/// Less for C data, of which a tight loop makes several in each round: `points[i].x` makes a reference.
const C_DATA_CHARGE: u32 = 1;

impl Builder<'_> {
    /// Allocates the oldest virtual objects if there are too many. Values read before this have to be resolved.
    pub fn make_room_for_virtual(&mut self) {
        self.state.drop_unreachable_objects();
        while self.state.objects.len() >= MOST_VIRTUAL {
            let oldest = self.state.objects.iter().min_by_key(|object| object.identity).map(VirtualObject::value);
            self.escape(oldest.expect("there are many"));
        }
    }

    /// Makes an object without allocating it.
    pub fn new_virtual(&mut self, form: Form, contents: Vec<Lua>) -> Lua {
        let identity = self.new_value(Op::Virtual, Operands::new(), Some(Class::Word), self.block);
        self.state.objects.push(VirtualObject { identity, form, contents });
        let object = Lua::new(form.tag(), identity);
        if self.settings.escape_analysis { object } else { self.escape(object) }
    }

    /// Makes an object that the program has asked for count toward the next collection, even if it stays virtual.
    pub fn charge(&mut self, object: Lua) -> Lua {
        if self.state.virtual_object(object).is_some() {
            self.emit(Op::Charge(if object.is(Tag::CData) { C_DATA_CHARGE } else { CHARGE }), &[]);
        }
        object
    }

    /// Brings up to date a value that was read before its object was allocated.
    pub fn resolve(&self, value: Lua) -> Lua {
        self.state
            .allocated
            .iter()
            .find(|pair| pair.0 == value.payload)
            .map_or(value, |pair| Lua { payload: pair.1, ..value })
    }

    /// Makes sure that a value exists at run time.
    pub fn escape(&mut self, value: Lua) -> Lua {
        let Some(index) = self.state.objects.iter().position(|object| object.identity == value.payload) else {
            return self.resolve(value);
        };
        let mut object = self.state.objects.swap_remove(index);
        let address = match object.form {
            Form::OpenUpvalue(slot) => self.capture(slot),
            form => self.allocate(form.size(object.contents.len())),
        };
        if matches!(self.graph[address].op, Op::Allocate(_)) {
            // A profile is to blame the line that made the object, not the one at which it escaped.
            self.graph[address].origin = self.graph[object.identity].origin;
        }
        self.state.allocated.push((object.identity, address));
        let allocated = self.replace(value, Lua { payload: address, ..value });
        object.contents.iter_mut().for_each(|value| *value = self.escape(*value));
        match object.form {
            Form::Table(_) => self.initialize_table(allocated, &mut object),
            Form::Closure => self.initialize_closure(address, &object.contents),
            Form::ClosedUpvalue => self.initialize_upvalue(address, object.contents[0]),
            Form::CData { type_id } => self.initialize_c_data(address, type_id, &object.contents),
            Form::OpenUpvalue(_) => {}
        }
        allocated
    }

    fn allocate(&mut self, size: usize) -> ValueId {
        self.emit(Op::Allocate(CELL_SIZES[class_of(size)].into()), &[])
    }

    /// Allocates each virtual object of which `must` holds.
    pub fn escape_where(&mut self, must: impl Fn(&VirtualObject) -> bool) {
        self.state.drop_unreachable_objects();
        while let Some(object) = self.state.objects.iter().rfind(|object| must(object)) {
            self.escape(object.value());
        }
    }
}
