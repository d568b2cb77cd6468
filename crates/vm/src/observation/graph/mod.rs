//! The heap as a graph, with Lua's names on its edges. Looking at it allocates nothing in the heap, and changes nothing.

mod census;

use std::marker::PhantomData;

use gibbous_bytecode::until_zero;

pub use self::census::Census;
use super::Function;
use crate::api::{Call, Val};
use crate::frame::Frame;
use crate::heap::{Gc, Header, Kind};
use crate::object::{Object, Thread};
use crate::semantics::Event;
use crate::slot::SLOT_SIZE;
use crate::state::Vm;
use crate::table::Table;
use crate::value::{TYPE_NAMES, Value};

/// An object that can be reached. Its address is a multiple of 8.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node<'a>(Gc<Header>, PhantomData<&'a Call>);

impl<'a> Node<'a> {
    /// None for a value that is no object.
    pub fn of(value: Val<'a>) -> Option<Node<'a>> {
        value.raw().as_object().map(|object| Node(object, PhantomData))
    }

    pub fn address(self) -> usize {
        self.0.address()
    }
}

/// What a node is.
pub enum Nature<'a> {
    String(&'a [u8]),
    /// `class` is the `__name` in its metatable, unless it is `_G` or the registry, and `fields` are the keys of its shape.
    Table {
        class: Option<&'a [u8]>,
        fields: Vec<&'a [u8]>,
        has_elements: bool,
        is_dictionary: bool,
    },
    Closure(Function),
    Bytecode(Function),
    Userdata {
        class: Option<&'a [u8]>,
    },
    NativeFunction,
    Thread,
    CData,
    /// A part of another object.
    Internal(&'static str),
}

/// How a node refers to another.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    /// As the value for this key of a table.
    Value(Val<'a>),
    Key,
    Upvalue(&'a [u8]),
    /// As a variable of a call in progress.
    Local(&'a [u8]),
    /// As something that has no name in Lua.
    Other(&'static str),
    /// As the metatable of the values of this type.
    TypeMetatable(&'static str),
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    pub link: Link<'a>,
    pub target: Node<'a>,
    /// It does not keep its target alive.
    pub is_weak: bool,
}

#[derive(Clone, Copy)]
pub struct Graph<'a>(&'a Vm);

struct Visitor<'a, F>(F, PhantomData<&'a Call>);

impl<'a, F: FnMut(Edge<'a>)> Visitor<'a, F> {
    fn object(&mut self, link: Link<'a>, object: Gc<Header>, is_weak: bool) {
        self.0(Edge { link, target: Node(object, PhantomData), is_weak });
    }

    fn value(&mut self, link: Link<'a>, value: Value) {
        value.as_object().into_iter().for_each(|object| self.object(link, object, false));
    }

    fn others<T: Into<Value>>(&mut self, name: &'static str, values: impl IntoIterator<Item = T>) {
        values.into_iter().for_each(|value| self.value(Link::Other(name), value.into()));
    }

    fn frame(&mut self, frame: &Frame) {
        self.value(Link::Other("running function"), frame.function);
        let place = frame.prototype().map(Gc::bytecode).zip(frame.pc());
        for (index, slot) in (frame.slot + 1).until(frame.end).enumerate() {
            let name = place.and_then(|(function, pc)| function.local_name(index + 1, pc));
            let link = name.filter(|name| !name.starts_with(b"(")).map_or(Link::Other("temporary"), Link::Local);
            frame.peek(slot).into_iter().for_each(|value| self.value(link, value));
        }
        self.others("vararg", (frame.origin + 1).until(frame.slot).filter_map(|slot| frame.peek(slot)));
        if let Some(activation) = frame.activation
            && frame.is_root()
        {
            // These include what is in objects that the code has done without.
            let sources = activation.code.states.sources(&activation.state);
            self.others("temporary", sources.filter_map(|source| activation.read(source)));
        }
    }
}

impl Call {
    /// Collects, so that no weak table has a dead entry, and gives what is left. No finalizer runs.
    pub fn heap_graph(&self) -> Graph<'_> {
        self.vm().collect_for_tool();
        Graph(self.vm())
    }
}

impl<'a> Graph<'a> {
    /// Those by which a program would name things come first.
    pub fn roots(self, visit: impl FnMut(Edge<'a>)) {
        let (vm, mut visitor) = (self.0, Visitor(visit, PhantomData));
        let roots = &vm.roots;
        visitor.others("_G", [vm.globals()]);
        visitor.others("main thread", [roots.main]);
        visitor.others("the script's last call", [roots.last_callee]);
        visitor.others("registry", [roots.registry]);
        let running = roots.waiting.iter().chain([&vm.current]).filter(|&&thread| thread != roots.main);
        visitor.others("running coroutine", running.copied());
        for (name, metatable) in TYPE_NAMES.iter().zip(roots.type_metatables) {
            metatable.into_iter().for_each(|table| visitor.value(Link::TypeMetatable(name), table.into()));
        }
        visitor.others("environment", roots.environments.iter().map(|own| own.1).chain(roots.first_globals));
        visitor.others("host's handle", roots.handles.iter().copied());
        visitor.others("error", [roots.error_value, roots.pinned]);
        vm.collector
            .due_for_finalizers()
            .for_each(|object| visitor.object(Link::Other("awaiting its finalizer"), object, false));
    }

    /// The functions that have been loaded and are still alive.
    pub fn functions(self) -> impl Iterator<Item = &'a Function> {
        self.0.collector.prototypes.iter().map(|prototype| &prototype.bytecode)
    }

    pub fn edges(self, node: Node<'a>, visit: impl FnMut(Edge<'a>)) {
        let mut visitor = Visitor(visit, PhantomData);
        match node.0.typed() {
            Object::Table(table) => self.edges_of_table(table, &mut visitor),
            Object::Thread(thread) => self.edges_of_thread(thread, &mut visitor),
            Object::Closure(closure) => {
                for index in 0..closure.upvalue_count as usize {
                    let name = closure.prototype.bytecode().upvalue_name(index).unwrap_or(b"?");
                    // The cell has no edge of its own, so that a path takes one step through a closure.
                    visitor.value(Link::Upvalue(name), closure.upvalue(index).get());
                    visitor.object(Link::Other("upvalue cell"), closure.upvalue(index).object(), false);
                }
                visitor.object(Link::Other("bytecode"), closure.prototype.object(), false);
            }
            Object::NativeClosure(closure) => {
                visitor.others("upvalue", (0..).map_while(|index| Some(closure.upvalue(index)?.get())));
                visitor.others("environment", closure.environment);
            }
            Object::Userdata(userdata) => {
                visitor.others("user value", (0..).map_while(|index| Some(userdata.user_value(index)?.get())));
                visitor.others("metatable", userdata.metatable);
            }
            Object::Prototype(prototype) => {
                visitor.others("constant", prototype.constants.iter().copied());
                prototype
                    .children
                    .iter()
                    .for_each(|child| visitor.object(Link::Other("nested"), child.object(), false));
            }
            Object::String(string) => string.parts().for_each(|part| visitor.object(Link::Other("bytes"), part, false)),
            Object::Upvalue(_) | Object::Bytes => {}
        }
    }

    fn edges_of_table(self, table: Gc<Table>, visitor: &mut Visitor<'a, impl FnMut(Edge<'a>)>) {
        let mode = self.0.metamethod_of(table.metatable, Event::Mode);
        let mode = until_zero(mode.as_string().map_or(&[], Gc::bytes));
        let is_weak = |letter: u8, object: Gc<Header>| mode.contains(&letter) && object.kind != Kind::String;
        for (key, value) in table.contents(&self.0.shapes) {
            if let Some(object) = value.as_object() {
                visitor.object(Link::Value(Val::new(key)), object, is_weak(b'v', object));
            }
            // The keys of a shape belong to all the tables that have it.
            if let Some(object) = key.as_object()
                && table.shape.is_dictionary()
            {
                visitor.object(Link::Key, object, is_weak(b'k', object));
            }
        }
        visitor.others("metatable", table.metatable);
    }

    fn edges_of_thread(self, mut thread: Gc<Thread>, visitor: &mut Visitor<'a, impl FnMut(Edge<'a>)>) {
        // The running frame reaches as far as it did for the collection.
        let top = thread.top;
        thread.top = if thread == self.0.current { thread.frame_end() } else { top };
        let frames = Vec::from_iter(self.0.all_frames(thread));
        thread.top = top;
        // An outer frame's variable says more about what keeps a value than the parameters that it is passed on in.
        frames.iter().rev().for_each(|frame| visitor.frame(frame));
        visitor.others("environment", thread.globals);
        visitor.others("hook", [thread.hooks.value]);
    }

    /// The bytes of a node, with those of the buffers that only it has.
    pub fn size(self, node: Node) -> usize {
        let heap = &self.0.heap;
        let buffers = match node.0.typed() {
            Object::Table(table) => {
                let buffers = [table.array_buffer(), table.slot_buffer()].into_iter().flatten();
                buffers.map(|(buffer, size)| heap.size_of_buffer(buffer, size)).sum()
            }
            Object::Thread(thread) => thread.stack_size as usize * SLOT_SIZE + thread.spill_size as usize,
            Object::Prototype(prototype) => prototype.bytecode_bytes + prototype.site_bytes,
            _ => 0,
        };
        heap.size_of_object(node.0) + buffers
    }

    pub fn nature(self, node: Node<'a>) -> Nature<'a> {
        let class = |metatable| self.0.metamethod_of(metatable, Event::Name).as_string().map(Gc::bytes);
        match node.0.typed() {
            Object::String(string) => Nature::String(string.bytes()),
            Object::Table(table) => {
                let is_dictionary = table.shape.is_dictionary();
                let keys = if is_dictionary { &[] } else { self.0.shapes[table.shape].keys() };
                let fields = keys.iter().map(|key| key.bytes()).collect();
                let known = [(self.0.roots.registry.into(), "registry"), (self.0.globals(), "_G")];
                let known =
                    known.iter().find(|known| Value::as_table(known.0) == Some(table)).map(|known| known.1.as_bytes());
                Nature::Table {
                    class: known.or(class(table.metatable)),
                    fields,
                    has_elements: table.array_extent() > 0,
                    is_dictionary,
                }
            }
            Object::Closure(closure) => Nature::Closure(closure.prototype.bytecode.clone()),
            Object::Prototype(prototype) => Nature::Bytecode(prototype.bytecode.clone()),
            Object::Userdata(userdata) => Nature::Userdata { class: class(userdata.metatable) },
            Object::NativeClosure(_) => Nature::NativeFunction,
            Object::Thread(_) => Nature::Thread,
            Object::Upvalue(_) => Nature::Internal("upvalue cell"),
            Object::Bytes if node.0.kind == Kind::CData => Nature::CData,
            Object::Bytes => Nature::Internal("bytes of strings"),
        }
    }
}
