//! The roots: what a state itself keeps alive, apart from its running thread and its [names](crate::semantics::Names).

use super::CollectorMode;
use crate::error::Throw;
use crate::heap::Gc;
use crate::object::Thread;
use crate::state::Vm;
use crate::table::Table;
use crate::value::{TYPE_NAMES, Value};

pub struct Roots {
    pub main: Gc<Thread>,
    /// The threads that wait for the running one: outermost first, unless the host interleaves its calls.
    pub waiting: Vec<Gc<Thread>>,
    pub registry: Gc<Table>,
    /// In a dialect that has environments: that of every object that has been given none.
    pub(crate) first_globals: Option<Gc<Table>>,
    /// The environments that have been given to native functions that are not objects.
    pub(crate) environments: Vec<(Value, Gc<Table>)>,
    /// The metatables of the types whose values have none of their own, by `Tag::basic_type`.
    pub type_metatables: [Option<Gc<Table>>; TYPE_NAMES.len()],
    /// The value of the error in flight.
    pub(crate) error_value: Value,
    /// The error of a `__close` method, while the coroutine that was closing itself goes on unwinding.
    pub(crate) closing_failure: Option<(Throw, Value)>,
    /// Keeps a value alive across an emergency collection.
    pub(crate) pinned: Value,
    /// For a tool that looks at the heap when the script ends: the function that the script has ended by calling.
    pub(crate) last_callee: Value,
    /// The values that the host's handles keep alive.
    pub handles: Vec<Value>,
}

impl Roots {
    /// The main thread and the registry must be made before anything is collected.
    pub(crate) const UNSET: Roots = Roots {
        main: Gc::DANGLING,
        waiting: Vec::new(),
        registry: Gc::DANGLING,
        first_globals: None,
        environments: Vec::new(),
        type_metatables: [None; _],
        error_value: Value::NIL,
        closing_failure: None,
        pinned: Value::NIL,
        last_callee: Value::NIL,
        handles: Vec::new(),
    };
}

impl Vm {
    pub(super) fn mark_roots(&mut self) {
        // One name stands for all, so this comes before any other root can mark it.
        if !self.heap.is_marked(self.names.interrupted.object()) {
            self.names.all().for_each(|string| self.heap.mark(string.object()));
        }
        for &thread in self.roots.waiting[..self.waiting_roots()].iter().chain([&self.current, &self.roots.main]) {
            self.heap.mark(thread.object());
        }
        self.heap.touch(self.current);
        self.heap.mark(self.roots.registry.object());
        let environments = self.roots.environments.iter().map(|own| own.1).chain(self.roots.first_globals);
        for table in self.roots.type_metatables.into_iter().flatten().chain(environments) {
            self.heap.mark(table.object());
        }
        self.roots.closing_failure.into_iter().for_each(|(_, value)| self.heap.mark_value(value));
        for values in [
            &[self.roots.error_value, self.roots.pinned, self.roots.last_callee, self.limits.message],
            &self.roots.handles[..],
        ] {
            values.iter().for_each(|&value| self.heap.mark_value(value));
        }
        if !self.collector.is_full && self.collector.mode() == CollectorMode::Incremental {
            for &object in self.collector.finalizable.young() {
                if self.is_owner(object) {
                    self.heap.mark(object);
                }
            }
        }
        self.collector.has_fresh_roots = true;
    }
}
