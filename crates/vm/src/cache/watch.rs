//! Watchpoints: the one registry of what caches and optimized code assume will not change.
//!
//! Whatever changes a subject fires it. That voids every cached lookup and invalidates the code that depends on it.
//! A subject that has fired a few times can no longer be watched, so nothing is recompiled without end.

use foldhash::HashMap;

use crate::heap::{Gc, Header};
use crate::object::Prototype;
use crate::optimized::CodeId;
use crate::slot::Slot;
use crate::state::Vm;
use crate::string::Str;
use crate::table::{ShapeId, Table};
use crate::value::Value;

const MOST_FIRINGS: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The value, or the absence, of a short string key in a table.
    Field(Gc<Table>, Gc<Str>),
    /// A table's metatable, an upvalue's value, or which upvalues a prototype's closures have.
    Object(Gc<Header>),
    /// That all closures of a prototype have the same upvalue in this position.
    SharedUpvalue(Gc<Prototype>, u8),
    /// The metatable of a type whose values have none of their own, by `Tag::basic_type`.
    TypeMetatable(usize),
    /// That captured variables change only where bytecode assigns to them.
    CapturedVariables,
}

impl Subject {
    pub fn objects(self) -> impl Iterator<Item = Gc<Header>> {
        match self {
            Subject::Field(table, key) => [Some(table.object()), Some(key.object())],
            Subject::Object(object) => [Some(object), None],
            Subject::SharedUpvalue(prototype, _) => [Some(prototype.object()), None],
            Subject::TypeMetatable(_) | Subject::CapturedVariables => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Default)]
pub(crate) struct Watch {
    is_armed: bool,
    firings: u8,
    dependents: Vec<CodeId>,
}

#[derive(Default)]
pub struct Watchpoints {
    watches: HashMap<Subject, Watch>,
    /// Counts those that have fired. A cached lookup is good while this stays the same.
    pub(crate) epoch: u32,
    /// The debug library has made it possible for a captured variable to change though no bytecode assigns to it.
    pub captured_variables_are_volatile: bool,
}

impl Vm {
    /// Starts watching `subject`, unless it has changed too often.
    pub fn watch(&mut self, subject: Subject) -> bool {
        subject.objects().for_each(|object| self.heap.mark(object));
        let watch = self.watchpoints.watches.entry(subject).or_default();
        watch.is_armed |= watch.firings < MOST_FIRINGS;
        watch.is_armed
    }

    /// Sends all of a table's stores of string keys, and changes of its metatable, past the watchpoints.
    pub(crate) fn watch_table(&mut self, mut table: Gc<Table>) {
        table.shape.0 |= ShapeId::WATCHED;
    }

    /// Watches a field, and returns the value that it will keep until the watchpoint fires.
    pub fn watch_field(&mut self, table: Gc<Table>, mut key: Gc<Str>) -> Option<Value> {
        if !self.watch(Subject::Field(table, key)) {
            return None;
        }
        self.watch_table(table);
        if !key.header.has(Str::WATCHED_KEY) {
            key.header.flags |= Str::WATCHED_KEY;
        }
        let Some(mut slot) = table.find_field(&self.shapes, key) else { return Some(Value::NIL) };
        slot.watch |= Slot::WATCHED;
        Some(slot.get())
    }

    /// Whether replacing `old` by `new` in a watched table would fire a watchpoint.
    pub fn store_would_fire(&self, table: Gc<Table>, key: Value, old: Value, new: Value) -> bool {
        let key = key.as_string().filter(|key| key.header.has(Str::WATCHED_KEY) && !old.is_identical(new));
        key.is_some_and(|key| {
            self.watchpoints.watches.get(&Subject::Field(table, key)).is_some_and(|watch| watch.is_armed)
        })
    }

    pub(crate) fn add_dependent(&mut self, subject: Subject, code: CodeId) {
        subject.objects().for_each(|object| self.heap.mark(object));
        let watch = self.watchpoints.watches.entry(subject).or_default();
        watch.is_armed = true;
        watch.dependents.push(code);
    }

    #[cold]
    pub fn fire(&mut self, subject: Subject) {
        let Some(watch) = self.watchpoints.watches.get_mut(&subject).filter(|watch| watch.is_armed) else { return };
        watch.is_armed = false;
        watch.firings = watch.firings.saturating_add(1);
        self.watchpoints.epoch = self.watchpoints.epoch.wrapping_add(1);
        std::mem::take(&mut watch.dependents).into_iter().for_each(|code| self.invalidate(code, subject));
    }

    pub(crate) fn sweep_watchpoints(&mut self) {
        let (watchpoints, heap, optimized) = (&mut self.watchpoints, &self.heap, &self.optimized);
        watchpoints.watches.retain(|subject, watch| {
            watch.dependents.retain(|&code| optimized.codes.get(code).is_some() || optimized.jobs.contains(code));
            subject.objects().all(|object| heap.is_marked(object))
        });
    }
}
