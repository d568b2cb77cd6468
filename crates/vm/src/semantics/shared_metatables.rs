//! One metatable for all the objects that were each given `{ __index = Class }`.
//!
//! ```lua
//! function Point.new(x, y) return setmetatable({ x = x, y = y }, { __index = Point }) end
//! ```
//!
//! Taken literally, that makes two tables for each point, and a call of a method has to look into the second. But the
//! constructor's table goes straight to `setmetatable`, so the program has no way to it except by asking the point for its
//! metatable. Until it does, any equal table serves. So each class has one that is *shared*, which `setmetatable`
//! stores in the place of its argument. Caches and optimized code then see an ordinary class.
//!
//! The invariant: no program or host ever holds a shared metatable, and no stack has one. Whatever hands a metatable out calls
//! [`Vm::own_metatable`], which first gives the object a copy of its own.
//!
//! Optimized code holds its constants weakly, so it may store only those that something alive is sure to reach. A shared
//! metatable is stored without being loaded from anywhere. So it lives for as long as its class does, whatever else happens.

use std::ptr::NonNull;

use foldhash::HashMap;
use gibbous_bytecode::operation::Pc;

use super::Event;
use crate::frame::LinkKind;
use crate::heap::{Gc, class_of};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// Past this many classes, objects keep their own metatables. A program that makes a chain of scopes in this way has a
/// "class" for each scope, and gains nothing.
const MOST_CLASSES: usize = 1024;

/// For each class, its shared metatable.
#[derive(Default)]
pub(crate) struct SharedMetatables(HashMap<Gc<Table>, Shared>);

#[derive(Clone, Copy)]
struct Shared {
    metatable: Gc<Table>,
    /// False once an object has been asked for its own, as others are likely to be. Code that was compiled before goes on using it.
    is_offered: bool,
}

impl Shared {
    fn offered(self) -> Option<Gc<Table>> {
        self.is_offered.then_some(self.metatable)
    }
}

impl SharedMetatables {
    pub(crate) fn size_in_bytes(&self) -> usize {
        self.0.capacity() * 4 * size_of::<usize>()
    }
}

fn size_of_copy() -> usize {
    Table::inline_size(0, 1).expect("one field fits in a cell")
}

/// Copies a table that has just one field, into a new cell.
fn copy(original: Gc<Table>, cell: NonNull<u8>) -> Gc<Table> {
    let mut table = Table::in_cell(cell, 0, 1, original.nominal());
    table.shape = original.shape.unwatched();
    table.slots.initialize(original.slots.get());
    table
}

impl Vm {
    /// The metatable that objects of a class share, if they do.
    pub fn shared_metatable(&self, class: Gc<Table>) -> Option<Gc<Table>> {
        self.shared_metatables.0.get(&class)?.offered()
    }

    /// What the running `setmetatable` is to store, given its second argument.
    #[inline]
    pub(crate) fn shared_in_place_of(&mut self, given: Gc<Table>) -> Gc<Table> {
        let may_share = self.shapes[given.shape].count() == 1 && self.is_last_argument_fresh();
        if may_share { self.share(given).unwrap_or(given) } else { given }
    }

    fn is_last_argument_fresh(&self) -> bool {
        let (thread, function) = (self.current, self.current.base - 1);
        // A hook could see the argument, and so could the debug library while the constructor runs.
        if function.link().kind() != LinkKind::Interpreted
            || thread.top != thread.base + 2
            || thread.hooks.events() != 0
        {
            return false;
        }
        let caller = function.link().caller(function).function().closure().prototype;
        !caller.tiering.is_inspected
            && caller.bytecode.fresh_argument(Pc(caller.pc_of(function.link().site()))).is_some()
    }

    fn share(&mut self, fresh: Gc<Table>) -> Option<Gc<Table>> {
        let class = self.raw_get_field(fresh, self.names.event(Event::Index)).as_table()?;
        let classes = &mut self.shared_metatables.0;
        if let Some(&known) = classes.get(&class) {
            return known.offered();
        }
        if classes.len() == MOST_CLASSES || classes.try_reserve(1).is_err() {
            return None;
        }
        let mut shared = copy(fresh, self.heap.allocate(size_of_copy()).ok()?);
        classes.insert(class, Shared { metatable: shared, is_offered: true });
        shared.header.flags |= Table::SHARED;
        // Only a full collection looks at the list.
        self.heap.mark(shared.object());
        Some(shared)
    }

    /// A value's metatable, for a program to hold.
    #[inline]
    pub fn own_metatable(&mut self, value: Value) -> Option<Gc<Table>> {
        match self.metatable_of(value) {
            Some(shared) if shared.header.has(Table::SHARED) => Some(self.unshare(value, shared)),
            own => own,
        }
    }

    /// `lua_getmetatable` may not fail, so this overdraws if it must, and the next poll then raises the error.
    #[cold]
    fn unshare(&mut self, object: Value, shared: Gc<Table>) -> Gc<Table> {
        let overdraw = |vm: &mut Vm| {
            vm.heap.keep_reserve();
            vm.heap.overdraw(class_of(size_of_copy()))
        };
        let Ok(cell) = self.heap.allocate(size_of_copy()).or_else(|_| overdraw(self)) else { return shared };
        let own = copy(shared, cell);
        self.set_metatable(object, Some(own));
        self.shared_metatables.0.entry(shared.slots.get().table()).and_modify(|entry| entry.is_offered = false);
        own
    }

    /// In a full collection, once finalizers have had their say on which classes live. A shared metatable refers only to its class,
    /// so marking it keeps nothing else alive.
    pub(crate) fn mark_shared_metatables(&mut self) {
        for (class, shared) in &self.shared_metatables.0 {
            if self.heap.is_marked(class.object()) {
                self.heap.mark(shared.metatable.object());
            }
        }
    }

    pub(crate) fn forget_dead_classes(&mut self) {
        self.shared_metatables.0.retain(|class, _| self.heap.is_marked(class.object()));
    }
}
