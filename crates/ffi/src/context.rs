//! What the FFI's builtins work through: types from arguments, ctype objects, anchors and the memory limit.

use crate::parser::{Error, Parameter, Parser, join_split_words};
use crate::state::Ffi;
use crate::types::{Kind, TypeId};
use gibbous_bytecode::dialect::ForeignInterface;
use gibbous_vm::api::{Call, TableRef, Val};
use gibbous_vm::heap::Gc;
use gibbous_vm::table::Table;
use gibbous_vm::{Result, Throw};

/// A builtin's view of the state and of its FFI.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub call: &'a Call,
    pub ffi: Gc<Ffi>,
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub fn new(call: &'a Call) -> Context<'a> {
        Context { call, ffi: Ffi::of(call.vm()).expect("the FFI's functions come after its state") }
    }

    #[inline(always)]
    pub fn facts(self) -> ForeignInterface {
        self.ffi.types.facts
    }

    /// Keeps `value` alive for as long as it is stored under `key`.
    pub fn anchor(self, key: Val, value: Val) -> Result<()> {
        self.call.raw_set(self.table(self.ffi.anchors), key, value)
    }

    pub fn table(self, table: Gc<Table>) -> TableRef<'a> {
        Val::new(table.into()).as_table().expect("it is a table")
    }

    /// Counts against the memory limit what the types have grown by, and `more` bytes.
    pub fn account(mut self, more: usize) -> Result<()> {
        self.call.vm().heap.reserve(self.ffi.types.bytes + more - self.ffi.reserved)?;
        self.ffi.types.bytes += more;
        self.ffi.reserved = self.ffi.types.bytes;
        Ok(())
    }

    fn parse<T>(
        mut self,
        text: &[u8],
        parameters: &[Parameter],
        read: impl FnOnce(Parser) -> std::result::Result<T, Error>,
    ) -> Result<T> {
        self.account(0)?;
        let allocator = &self.call.vm().heap.allocator;
        let room = allocator.limit.saturating_sub(allocator.footprint);
        let parsed = read(Parser::new(&mut self.ffi.types, &join_split_words(text), parameters, room));
        let keeps_names = parsed.is_ok() || self.facts().declares_as_gcc;
        self.ffi.types.settle(keeps_names);
        self.account(0)?;
        parsed
            .map_err(|error| if let Error::Syntax(message) = error { self.call.error(message) } else { Throw::Memory })
    }

    /// The arguments from the second on, as what each `$` stands for.
    fn parameters(self) -> Result<Vec<Parameter<'a>>> {
        let parameter = |position| {
            let value = self.call.arg(position);
            let name = || value.as_bytes().map(Parameter::Name);
            let number = || match value.as_number()? {
                number if self.facts().declares_as_gcc => number.to_integer().map(Parameter::Number),
                number => Some(Parameter::Number((number.to_float() as i32).into())),
            };
            let parameter = self.type_of(value).map(Parameter::Type).or_else(name).or_else(number);
            parameter.ok_or_else(|| self.call.type_error(position, "type parameter"))
        };
        (2..=self.call.top()).map(parameter).collect()
    }

    pub fn declare(self) -> Result<()> {
        self.parse(self.call.check_bytes(1)?, &self.parameters()?, |parser| parser.declarations())
    }

    /// The type of C data, or the one that a ctype object stands for.
    #[inline]
    pub fn type_of(self, value: Val) -> Option<TypeId> {
        value.raw().as_cdata().map(|cdata| TypeId(cdata.type_id)).map(|id| id.denoted().unwrap_or(id))
    }

    /// The type that the first argument gives.
    #[inline]
    pub fn check_type(mut self) -> Result<TypeId> {
        let Some(text) = self.call.arg(1).as_bytes() else {
            return self.type_of(self.call.arg(1)).ok_or_else(|| self.call.type_error(1, "C type"));
        };
        if let Some(id) = self.ffi.spelled_type(text) {
            return Ok(id);
        }
        let (id, is_constant) = self.parse(text, &[], |parser| parser.single_type())?;
        if is_constant {
            self.account(text.len() + 64)?;
            self.ffi.spelled.insert(text.into(), id);
        }
        Ok(id)
    }

    /// The same, with the other arguments as its parameters.
    pub fn check_parameterized_type(self) -> Result<TypeId> {
        match self.call.arg(1).as_bytes() {
            Some(text) if self.call.top() > 1 => {
                Ok(self.parse(text, &self.parameters()?, |parser| parser.single_type())?.0)
            }
            _ => {
                let (id, is_alone) = (self.check_type()?, self.call.top() == 1 || self.facts().declares_as_gcc);
                self.call.check(is_alone, 1, "wrong number of type parameters").map(|()| id)
            }
        }
    }

    pub fn ctype(mut self, id: TypeId) -> Result<Val<'a>> {
        if let Some(known) = self.ffi.existing_ctype(id) {
            return Ok(Val::new(known.into()));
        }
        self.account(32)?;
        // The word keeps the ctype of a pointer from equalling nil.
        let ctype = self.call.vm().new_cdata_box(id.of_ctype().0, 1)?;
        self.anchor(Val::new(ctype.into()), true.into())?;
        self.ffi.ctypes.insert(id, ctype);
        Ok(Val::new(ctype.into()))
    }

    /// What the metatype of a value has under this name.
    pub fn metamethod(self, value: Val, name: &str) -> Option<Val<'a>> {
        let metatype = self.ffi.metatype(TypeId(value.raw().as_cdata()?.type_id))?;
        Some(self.call.raw_get_field(self.table(metatype), name)).filter(|handler| !handler.is_nil())
    }

    /// The type of a value, for messages.
    pub fn describe(mut self, value: Val) -> String {
        let is_detailed = self.facts().has_detailed_errors;
        match (self.data(value), value.raw().as_cdata()) {
            (Some(data), _) if is_detailed => self.ffi.types.spell(data.id),
            (Some(data), _) => {
                let types = &mut self.ffi.types;
                let id = if types[data.id].kind == Kind::Function { types.pointer_to(data.id) } else { data.id };
                let id = types.underlying(id);
                self.name(id)
            }
            (_, Some(_)) => if is_detailed { "ctype" } else { "int" }.into(),
            _ => value.type_name().into(),
        }
    }

    /// A type as messages name it.
    pub fn name(self, id: TypeId) -> String {
        let is_tagged = matches!(self.ffi.types[id].kind, Kind::Record | Kind::Enum { .. });
        self.ffi.types.spell(if is_tagged && !self.facts().has_detailed_errors { id.unqualified() } else { id })
    }
}
