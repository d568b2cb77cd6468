//! Handles to the VM's objects. They are good for one compilation, during which nothing is collected.
//!
//! Their methods tell what cannot change, or what is only a hint. Anything else is a question for the
//! [`Oracle`](super::Oracle).

use gibbous_bytecode::operation::{Literal, Operation, Pc, Register};
use gibbous_vm::cache::{SiteKind, Target};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::{self};
use gibbous_vm::semantics::Event;
use gibbous_vm::string::Str;
use gibbous_vm::value::{Tag, TagSet, Value};
use gibbous_vm::{Builtin, Intrinsic, table};

use crate::analysis::{Loop, Registers, captures, literals_around};
use crate::ir::FieldId;

/// A Lua value that is known while compiling.
#[derive(Clone, Copy)]
pub struct Constant(pub(super) Value);

impl Constant {
    pub const NIL: Constant = Constant(Value::NIL);

    /// Nil, a boolean or a number. The bits of any other value are an address, which cannot be made up.
    pub fn plain(tag: Tag, bits: u64) -> Option<Constant> {
        (tag <= Tag::Float).then_some(Constant(Value { tag, payload: bits }))
    }

    pub fn builtin(builtin: &'static Builtin) -> Constant {
        Constant(Value::builtin(builtin))
    }

    pub fn tag(self) -> Tag {
        self.0.tag
    }

    pub fn bits(self) -> u64 {
        if self.0.tag.has_payload() { self.0.payload } else { 0 }
    }

    pub fn is_nil(self) -> bool {
        self.0.is_nil()
    }

    pub fn is_identical(self, other: Constant) -> bool {
        self.0.is_identical(other.0)
    }

    pub fn as_integer(self) -> Option<i64> {
        self.0.as_integer()
    }

    pub fn as_table(self) -> Option<Table> {
        self.0.as_table().map(Table)
    }

    /// The contents of a string.
    pub fn as_bytes<'a>(self) -> Option<&'a [u8]> {
        self.0.as_string().map(Gc::bytes)
    }

    pub fn is_short_string(self) -> bool {
        self.0.as_string().is_some_and(|string| string.is_short())
    }

    /// Whether it is a string whose own bytes, with a zero after them, are what C gets.
    pub fn is_terminated_string(self) -> bool {
        self.0.as_string().is_some_and(|string| !string.header.has(Str::INDIRECT))
    }

    /// That of a Lua function.
    pub fn prototype(self) -> Option<Prototype> {
        self.0.as_closure().map(|closure| Prototype(closure.prototype))
    }

    pub fn intrinsic(self) -> Option<Intrinsic> {
        self.0.as_builtin()?.intrinsic
    }

    /// The function that a native closure runs.
    pub fn native_function(self) -> Option<Constant> {
        self.0.as_native_closure().map(|closure| Constant(closure.function))
    }

    pub fn c_type_id(self) -> Option<u32> {
        self.0.as_cdata().map(|cdata| cdata.type_id)
    }

    /// The first word of C data.
    pub fn c_word(self) -> Option<u64> {
        self.0.as_cdata().map(|cdata| cdata.word())
    }
}

/// A short string that is used as the key of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub(super) string: Gc<Str>,
    pub id: FieldId,
}

impl Name {
    /// The event that a metatable handles under this name.
    pub fn event(self) -> Option<Event> {
        Event::named(self.string.bytes())
    }
}

impl From<Name> for Constant {
    fn from(name: Name) -> Constant {
        Constant(name.string.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Table(pub(super) Gc<table::Table>);

impl Table {
    /// Whether it is a metatable that no program may hold.
    pub fn is_shared(self) -> bool {
        self.0.header.has(table::Table::SHARED)
    }
}

/// None stands for no metatable.
pub type Metatable = Option<Table>;

impl From<Table> for Constant {
    fn from(table: Table) -> Constant {
        Constant(table.0.into())
    }
}

#[derive(Clone, Copy)]
pub struct Upvalue(pub(super) Gc<object::Upvalue>);

impl Upvalue {
    /// Whether its variable has left the stack, which is for good.
    pub fn is_closed(self) -> bool {
        !self.0.is_open()
    }

    /// If so, it will never be watched again.
    pub fn has_been_assigned(self) -> bool {
        self.0.header.has(object::Upvalue::ASSIGNED)
    }
}

/// Where a new closure gets one of its upvalues from.
#[derive(Clone, Copy)]
pub enum Capture {
    Register(Register),
    /// This upvalue of the function that makes it.
    Upvalue(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Prototype(pub(super) Gc<object::Prototype>);

impl Prototype {
    pub fn operation(self, pc: Pc) -> Operation {
        self.0.bytecode.operation(pc)
    }

    /// Whether hooks see an instruction, unless that depends on what has come before it.
    pub fn is_shown_to_hooks(self, pc: Pc) -> bool {
        gibbous_vm::hooks::is_traced(&self.0.bytecode, pc.0)
    }

    pub fn literal(self, literal: Literal) -> Constant {
        Constant(self.0.literal(literal))
    }

    /// How many instructions it has, or 0 if it has never run.
    pub fn length(self) -> usize {
        self.0.sites.len()
    }

    pub fn frame_size(self) -> usize {
        self.0.frame_size.into()
    }

    pub fn parameter_count(self) -> usize {
        self.0.parameter_count.into()
    }

    pub fn is_vararg(self) -> bool {
        self.0.is_vararg
    }

    /// Where its body starts, after any instruction that does no more than set `...` aside.
    pub fn first_pc(self) -> Pc {
        Pc((self.operation(Pc(0)) == Operation::PrepareVarargs).into())
    }

    /// Whether it lacks the debug information that says which registers are in scope.
    pub fn is_stripped(self) -> bool {
        self.0.bytecode.line_at(0).is_none()
    }

    pub fn child(self, index: usize) -> Prototype {
        Prototype(self.0.children[index])
    }

    pub fn registers_captured_by(self, child: usize) -> Registers {
        captures(&self.0.bytecode, child)
    }

    pub fn literals_around(self, around: Loop) -> Registers {
        literals_around(&self.0.bytecode, around)
    }

    pub fn captures(self) -> impl ExactSizeIterator<Item = Capture> {
        (0..self.0.captures.len()).map(move |index| match self.0.captures[index] {
            (true, register) => Capture::Register(Register(register.into())),
            (false, upvalue) => Capture::Upvalue(upvalue.into()),
        })
    }

    /// The tags that the interpreter has seen a parameter have.
    pub fn parameter_tags(self, index: usize) -> TagSet {
        self.0.parameter_tags[index]
    }

    /// How many times the interpreter has started it.
    pub fn calls(self) -> u32 {
        self.0.calls
    }

    pub fn fresh_argument(self, call: Pc) -> Option<Register> {
        self.0.bytecode.fresh_argument(call)
    }

    /// Whether the debug library has needed its frames' values.
    pub fn is_inspected(self) -> bool {
        self.0.tiering.is_inspected
    }

    /// Whether it has called a function of the `bit` module.
    pub fn works_on_bits(self) -> bool {
        let is_of_bit = |target: &Target| matches!(*target, Target::Native(function) if matches!(Constant(function).intrinsic(), Some(Intrinsic::Bit(_))));
        let calls = self.0.sites.iter().filter(|site| matches!(site.kind, SiteKind::Call | SiteKind::TailCall));
        calls.filter_map(|site| site.cache.as_deref()).flat_map(|cache| &cache.targets).any(is_of_bit)
    }

    pub fn has_called_itself(self) -> bool {
        let is_own = |target: &Target| match *target {
            Target::Closure(closure) => closure.prototype == self.0,
            Target::Prototype(prototype) => prototype == self.0,
            _ => false,
        };
        let calls = self.0.sites.iter().filter(|site| site.kind == SiteKind::Call);
        calls.filter_map(|site| site.cache.as_deref()).flat_map(|cache| &cache.targets).any(is_own)
    }
}
