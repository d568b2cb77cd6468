//! Metatables and the names of their events.

use gibbous_bytecode::number::ArithOp;

use crate::cache::Subject;
use crate::error::Result;
use crate::heap::{Gc, Header};
use crate::object::Str;
use crate::state::Vm;
use crate::table::Table;
use crate::value::{TYPE_NAMES, Tag, Value};

macro_rules! events {
    ($($name:ident $text:literal)*) => {
        /// A watched metatable remembers which of the first eight it lacks.
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Event { $($name),* }

        const EVENTS: &[(Event, &str)] = &[$((Event::$name, $text)),*];
    };
}

events! {
    Index "__index" NewIndex "__newindex" Gc "__gc" Mode "__mode" Len "__len" Eq "__eq" Pairs "__pairs"
    Metatable "__metatable" Add "__add" Sub "__sub" Mul "__mul" Mod "__mod" Pow "__pow" Div "__div" IDiv "__idiv"
    BAnd "__band" BOr "__bor" BXor "__bxor" Shl "__shl" Shr "__shr" Unm "__unm" BNot "__bnot" Lt "__lt" Le "__le"
    Concat "__concat" Call "__call" Close "__close" Name "__name" ToString "__tostring"
}

impl Event {
    pub fn of(op: ArithOp) -> Event {
        EVENTS[Event::Add as usize + op as usize].0
    }

    pub fn named(name: &[u8]) -> Option<Event> {
        EVENTS.iter().find(|event| event.1.as_bytes() == name).map(|event| event.0)
    }

    pub fn from_index(index: usize) -> Event {
        EVENTS[index].0
    }

    pub fn arith_op(self) -> Option<ArithOp> {
        ArithOp::ALL.get((self as usize).checked_sub(Event::Add as usize)?).copied()
    }

    /// This event's bit in a metatable's record of what it lacks, or 0.
    #[inline(always)]
    pub fn absence_bit(self) -> u8 {
        1u8.checked_shl(self as u32).unwrap_or(0)
    }
}

/// The strings that the VM needs at hand. They are never collected.
#[repr(C)]
pub struct Names {
    /// The name of each tag's type.
    pub types: [Gc<Str>; Tag::ALL.len()],
    /// What `math.type` calls integers and floats.
    pub subtypes: [Gc<Str>; 2],
    events: [Gc<Str>; EVENTS.len()],
    pub empty: Gc<Str>,
    pub out_of_memory: Gc<Str>,
    pub error_in_handler: Gc<Str>,
    pub interrupted: Gc<Str>,
}

impl Names {
    pub(crate) const UNSET: Names = Names {
        types: [Gc::DANGLING; _],
        subtypes: [Gc::DANGLING; _],
        events: [Gc::DANGLING; _],
        empty: Gc::DANGLING,
        out_of_memory: Gc::DANGLING,
        error_in_handler: Gc::DANGLING,
        interrupted: Gc::DANGLING,
    };

    pub(crate) fn new(vm: &mut Vm) -> Result<Names> {
        let mut names = Names::UNSET;
        for tag in Tag::ALL {
            names.types[tag as usize] = vm.new_string(TYPE_NAMES[tag.basic_type()].as_bytes())?;
        }
        for &(event, name) in EVENTS {
            names.events[event as usize] = vm.new_string(name.as_bytes())?;
        }
        names.subtypes = [vm.new_string(b"integer")?, vm.new_string(b"float")?];
        names.empty = vm.new_string(b"")?;
        names.out_of_memory = vm.new_string(b"not enough memory")?;
        names.error_in_handler = vm.new_string(b"error in error handling")?;
        names.interrupted = vm.new_string(b"interrupted")?;
        Ok(names)
    }

    #[inline(always)]
    pub fn event(&self, event: Event) -> Gc<Str> {
        self.events[event as usize]
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Gc<Str>> + use<> {
        let others = [self.empty, self.out_of_memory, self.error_in_handler, self.interrupted];
        self.types.into_iter().chain(self.subtypes).chain(self.events).chain(others)
    }
}

impl Vm {
    #[inline(always)]
    pub fn metatable_of(&self, value: Value) -> Option<Gc<Table>> {
        match value.tag {
            Tag::Table => value.table().metatable,
            Tag::Userdata => value.userdata().metatable,
            tag => self.type_metatables[tag.basic_type()],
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
                self.type_metatables[tag.basic_type()] = metatable;
                return self.fire(Subject::TypeMetatables);
            }
        };
        self.heap.barrier(object, metatable.map_or(Value::NIL, Value::from));
        if !object.has(Header::FINALIZABLE) && !self.metamethod_of(metatable, Event::Gc).is_nil() {
            self.register_finalizer(value);
        }
    }
}
