//! The heap checker, for `--stress=gc`: before anything is freed, all that can be reached must be marked or new.
//!
//! It walks the heap as programs see it and shares no code with marking, so it finds a missed barrier, a root left
//! out of a frame state, and a reference to memory that has been freed and poisoned.

use foldhash::HashSet;

use crate::heap::{Gc, Header, Kind};
use crate::object::{Object, Thread};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// One collection in this many is checked. A fault that lasts is still found, as a reference to poison.
const CHECK_INTERVAL: u32 = 16;

struct Checker<'a> {
    vm: &'a Vm,
    seen: HashSet<usize>,
    pending: Vec<Gc<Header>>,
    /// The kind of the object being visited, unless it is the roots.
    holder: Option<Kind>,
}

impl Vm {
    #[cold]
    pub(super) fn check_heap(&self) {
        if !self.collector.collections.is_multiple_of(CHECK_INTERVAL) {
            return;
        }
        let mut checker = Checker { vm: self, seen: HashSet::default(), pending: Vec::new(), holder: None };
        checker.roots();
        while let Some(object) = checker.pending.pop() {
            checker.visit(object);
        }
    }
}

impl Checker<'_> {
    fn object(&mut self, object: Gc<Header>) {
        let (heap, is_large) = (&self.vm.heap, object.has(Header::LARGE));
        let is_kept = object.is_permanent() || !heap.is_condemned(object) && heap.keeps(object.address(), is_large);
        assert!(is_kept, "heap check: {:?} refers to {:#x}, which is not marked", self.holder, object.address());
        if object.kind != Kind::String && self.seen.insert(object.address()) {
            self.pending.push(object);
        }
    }

    fn values(&mut self, values: impl IntoIterator<Item = Value>) {
        values.into_iter().filter_map(Value::as_object).for_each(|object| self.object(object));
    }

    fn buffer(&self, buffer: *mut u8, size: usize) {
        let is_kept = self.vm.heap.keeps(buffer as usize, size > crate::heap::LARGEST_CELL);
        assert!(is_kept, "heap check: {:?} owns the buffer {buffer:p}, which is not marked", self.holder);
    }

    fn roots(&mut self) {
        let vm = self.vm;
        vm.roots.waiting.iter().chain([&vm.current, &vm.roots.main]).for_each(|thread| self.object(thread.object()));
        self.values(vm.roots.type_metatables.iter().flatten().chain([&vm.roots.registry]).map(|&table| table.into()));
        self.values([vm.roots.error_value, vm.roots.pinned]);
        vm.collector.due_for_finalizers().chain(vm.collector.finalizable.iter()).for_each(|object| self.object(object));
    }

    fn visit(&mut self, object: Gc<Header>) {
        self.holder = Some(object.kind);
        match object.typed() {
            Object::Table(table) => self.table(table),
            Object::Thread(thread) => self.thread(thread),
            Object::Closure(closure) => {
                self.object(closure.prototype.object());
                (0..closure.upvalue_count as usize).for_each(|index| self.object(closure.upvalue(index).object()));
            }
            Object::Upvalue(upvalue) => self.values([upvalue.get()]),
            Object::NativeClosure(closure) => {
                self.values(closure.environment.map(Value::from));
                self.values((0..).map_while(|index| Some(closure.upvalue(index)?.get())));
            }
            Object::Userdata(userdata) => {
                self.values(userdata.metatable.map(Value::from));
                self.values((0..).map_while(|index| Some(userdata.user_value(index)?.get())));
            }
            Object::Prototype(prototype) => {
                self.values(prototype.constants.iter().copied().chain(prototype.stand_in.map(Value::from)));
                prototype.children.iter().for_each(|child| self.object(child.object()));
            }
            Object::String(_) | Object::Bytes => {}
        }
    }

    fn table(&mut self, table: Gc<Table>) {
        for (buffer, size) in [table.array_buffer(), table.slot_buffer()].into_iter().flatten() {
            self.buffer(buffer, size);
        }
        self.values(table.metatable.map(Value::from));
        self.values(table.contents(&self.vm.shapes).flat_map(|(key, value)| [key, value]));
    }

    fn thread(&mut self, thread: Gc<Thread>) {
        self.values(thread.globals.map(Value::from));
        let size = thread.stack_size as usize;
        self.buffer(thread.stack.as_ptr().cast(), size * crate::slot::SLOT_SIZE);
        self.values(thread.stack.until(thread.stack + size).map(|slot| slot.get()).chain([thread.hooks.value]));
        thread.open_upvalues().for_each(|upvalue| self.object(upvalue.object()));
        for frame in self.vm.all_frames(thread) {
            self.values([frame.function]);
            if let Some(activation) = frame.activation
                && frame.is_root()
            {
                let sources = activation.code.states.sources(&activation.state);
                self.values(sources.filter_map(|source| activation.read(source)));
            }
        }
    }
}
