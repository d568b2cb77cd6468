//! One metatable for all the objects that were each given `{ __index = Class }`.
//!
//! ```lua
//! function Point.new(x, y) return setmetatable({ x = x, y = y }, { __index = Point }) end
//! ```
//!
//! Taken literally, that makes two tables for each point, and a call of a method has to look into the second. But the
//! constructor's table goes straight to `setmetatable`, so the program has no way to it except by asking the point for its
//! metatable. Until it does, any equal table serves. So the first such table for each class becomes *shared*, and takes the
//! place of the later ones. Caches and optimized code then see an ordinary class.
//!
//! The invariant: no program or host ever holds a shared metatable. Whatever hands a metatable out calls
//! [`Vm::own_metatable`], which first gives the object a copy of its own.

use foldhash::HashMap;
use gibbous_bytecode::operation::{Pc, Register};

use super::Event;
use crate::Intrinsic;
use crate::cache::SitePtr;
use crate::heap::{Gc, class_of};
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// Past this many classes, objects keep their own metatables. A program that makes a chain of scopes in this way has a
/// "class" for each scope, and gains nothing.
const MOST_CLASSES: usize = 1024;

/// For each class, its shared metatable. None once an object of it has been asked for its own, as others are likely to be.
#[derive(Default)]
pub(crate) struct SharedMetatables(HashMap<Gc<Table>, Option<Gc<Table>>>);

impl SharedMetatables {
    pub(crate) fn size_in_bytes(&self) -> usize {
        self.0.capacity() * 3 * size_of::<usize>()
    }
}

impl Vm {
    /// The metatable that objects of a class share, if they do.
    pub fn shared_metatable(&self, class: Gc<Table>) -> Option<Gc<Table>> {
        self.shared_metatables.0.get(&class).copied().flatten()
    }

    /// Call when the interpreter has stored `__index` in the table in `register`. If that has ended a constructor which is
    /// the last argument of `setmetatable`, the shared metatable takes the table's place.
    #[cold]
    pub(crate) fn share_if_metatable(&mut self, site: SitePtr, register: SlotPtr) {
        let (prototype, number) = (self.current.top_function().closure().prototype, register - self.current.base);
        // A hook or the debug library could see the argument.
        let is_observed = self.current.hooks.events() != 0 || prototype.tiering.is_inspected;
        if is_observed || prototype.bytecode.fresh_argument(Pc(prototype.pc_of(site) + 1)) != Some(Register(number)) {
            return;
        }
        let function = (register - 2).get().as_builtin().and_then(|builtin| builtin.intrinsic);
        if function == Some(Intrinsic::SetMetatable)
            && let Some(shared) = register.get().as_table().and_then(|fresh| self.share(fresh))
        {
            register.set(shared.into());
        }
    }

    fn share(&mut self, mut fresh: Gc<Table>) -> Option<Gc<Table>> {
        let class = self.raw_get_field(fresh, self.names.event(Event::Index)).as_table()?;
        let classes = &mut self.shared_metatables.0;
        if let Some(&known) = classes.get(&class) {
            return known;
        }
        if classes.len() == MOST_CLASSES || fresh.shape.is_dictionary() || classes.try_reserve(1).is_err() {
            return None;
        }
        classes.insert(class, Some(fresh));
        fresh.header.flags |= Table::SHARED;
        // Only a full collection looks at the list.
        self.heap.mark(fresh.object());
        Some(fresh)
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
        let size = Table::inline_size(0, 1).expect("one field fits in a cell");
        let overdraw = |vm: &mut Vm| {
            vm.heap.keep_reserve();
            vm.heap.overdraw(class_of(size))
        };
        let Ok(cell) = self.heap.allocate(size).or_else(|_| overdraw(self)) else { return shared };
        let (mut own, class) = (Table::in_cell(cell, 0, 1, shared.nominal()), shared.slots.get());
        own.shape = shared.shape.unwatched();
        own.slots.initialize(class);
        self.set_metatable(object, Some(own));
        self.shared_metatables.0.entry(class.table()).and_modify(|entry| *entry = None);
        own
    }

    /// In a full collection: a shared metatable lives as long as its class, so that code which expects it stays valid while
    /// there are no objects. It refers to nothing else, so marking it keeps nothing else alive.
    pub(crate) fn mark_shared_metatables(&mut self) {
        for (class, shared) in &self.shared_metatables.0 {
            if let Some(shared) = shared
                && self.heap.is_marked(class.object())
            {
                self.heap.mark(shared.object());
            }
        }
    }

    /// As marking ends in a full collection.
    pub(crate) fn forget_dead_classes(&mut self) {
        self.shared_metatables.0.retain(|class, _| self.heap.is_marked(class.object()));
    }
}
