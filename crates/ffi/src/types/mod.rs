//! A state's C types, and the names that its declarations have given.
//!
//! Types are interned, so equal types have equal ids, and an id is never reused. A type changes only once, when a
//! struct, union or enum that was declared is defined. A name keeps its first meaning.

mod catalog;
mod compatibility;
mod derived;
mod id;
mod record;
mod spelling;

pub(crate) use catalog::Catalog;
pub use id::TypeId;
pub use record::{Bits, Field, Record};
pub(crate) use record::{Member, Packing};

use crate::native::Lanes;
use derived::Key;
use foldhash::HashMap;
use gibbous_abi::{DATA_MODEL, Plan};
use gibbous_bytecode::dialect::ForeignInterface;
use gibbous_vm::object::CData;
use id::PRIMITIVES;
use std::cell::OnceCell;
use std::rc::Rc;

/// How deep declarations and the types that they build may nest. It bounds every recursion over either.
pub(crate) const MOST_NESTING: usize = 100;
/// The largest type of fixed size. Any offset within one fits an instruction's displacement.
pub(crate) const LARGEST_SIZE: usize = i32::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(usize),
    /// `[?]`: each object has its own.
    Variable,
    /// `[]`.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Bool,
    Integer {
        signed: bool,
    },
    Enum {
        signed: bool,
    },
    /// `float`, `double` or `long double`, by its size.
    Float,
    Complex(TypeId),
    Vector(TypeId),
    Pointer(TypeId),
    Reference(TypeId),
    Array(TypeId, Length),
    /// A struct or a union: see [`Types::record`].
    Record,
    /// See [`Types::signature`].
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Struct,
    Union,
    Enum,
}

#[derive(Clone)]
enum Detail {
    None,
    Tagged { kind: TagKind, tag: Option<Rc<[u8]>>, record: Option<Rc<Record>> },
    Function(Rc<Signature>),
}

#[derive(Clone)]
pub struct Type {
    pub kind: Kind,
    /// None for `void`, functions, and incomplete or variable-length types.
    pub size: Option<usize>,
    pub alignment: usize,
    /// Whether it is, or ends with, an array declared with `[?]`.
    pub is_variable: bool,
    /// The same type without qualifiers or an alignment attribute.
    pub plain: TypeId,
    depth: usize,
    detail: Detail,
}

pub struct Signature {
    pub result: TypeId,
    pub parameters: Vec<TypeId>,
    pub is_variadic: bool,
    pub(crate) plan: OnceCell<Plan>,
    pub(crate) lanes: OnceCell<Lanes>,
}

/// What an identifier stands for.
#[derive(Clone)]
pub enum Declared {
    Type(TypeId),
    Constant(i64, TypeId),
    /// A function or a variable, and the symbol that `asm("...")` gives it.
    Symbol(TypeId, Option<Rc<[u8]>>),
}

/// A name that the text being read has brought in.
enum Addition {
    Name(Box<[u8]>),
    Tag(Box<[u8]>),
}

pub struct Types {
    pub facts: ForeignInterface,
    all: Vec<Type>,
    interned: HashMap<Key, TypeId>,
    names: HashMap<Box<[u8]>, Declared>,
    tags: HashMap<Box<[u8]>, TypeId>,
    additions: Vec<Addition>,
    /// Whether any struct has been given an alignment before it was defined.
    has_aligned_undefined: bool,
    /// Roughly the memory that all this takes.
    pub(crate) bytes: usize,
}

/// Why a type cannot be made.
pub type Refusal = &'static str;

impl Kind {
    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Bool | Kind::Integer { .. } | Kind::Enum { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Kind::Integer { signed: true } | Kind::Enum { signed: true })
    }

    /// Whether reading one gives a reference, and not a copy.
    pub fn is_aggregate(self) -> bool {
        matches!(self, Kind::Array(..) | Kind::Record)
    }
}

impl Type {
    #[inline]
    pub fn is_unsigned_64(&self) -> bool {
        self.kind.is_integer() && !self.kind.is_signed() && self.size == Some(8)
    }

    /// Whether C data of this type has its bytes at [`CData::PAYLOAD`]. If not, their address is there.
    pub fn is_inline(&self) -> bool {
        match self.kind {
            Kind::Array(..) | Kind::Record => self.alignment <= CData::INLINE_ALIGNMENT && !self.is_variable,
            kind => kind != Kind::Function,
        }
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.all[id.index()]
    }
}

impl Types {
    pub fn new(facts: ForeignInterface) -> Types {
        let (all, interned, names, tags, additions) = Default::default();
        let mut types = Types { facts, all, interned, names, tags, additions, has_aligned_undefined: false, bytes: 0 };
        for &(kind, size, _, aliases) in PRIMITIVES {
            let id = types.add(kind, (size > 0).then_some(size), size.max(1), 0, Detail::None);
            aliases.iter().for_each(|alias| types.declare(alias.as_bytes(), Declared::Type(id)));
        }
        let pointers = [0, TypeId::CONST].map(|qualifiers| types.pointer_to(TypeId(TypeId::VOID.0 | qualifiers)));
        debug_assert_eq!(pointers, [TypeId::VOID_POINTER, TypeId::CONST_VOID_POINTER]);
        types.declare(b"wchar_t", Declared::Type(TypeId::integer(4, DATA_MODEL.has_signed_characters)));
        let half = |name: &str, alignment| Member {
            name: Some(name.as_bytes().into()),
            id: TypeId::UINT64,
            width: None,
            packing: Packing { is_packed: false, alignment },
        };
        let (halves, packing) = (vec![half("low", Some(16)), half("high", None)], Packing::default());
        let wide = types.tagged(TagKind::Struct, Some(b"__int128"));
        let wide = wide.and_then(|id| types.define_record(id, halves, HashMap::default(), packing, None).map(|()| id));
        debug_assert_eq!(wide, Ok(TypeId::INT128));
        for name in ["va_list", "__builtin_va_list", "__gnuc_va_list"] {
            types.declare(name.as_bytes(), Declared::Type(TypeId::VOID_POINTER));
        }
        if !facts.declares_as_gcc {
            [&b"int128_t"[..], b"uint128_t"]
                .into_iter()
                .for_each(|name| types.declare(name, Declared::Type(TypeId::INT128)));
        }
        types.settle(true);
        types
    }

    /// Ends the reading of a text. Unless its names are to be kept, they have no meaning again.
    pub(crate) fn settle(&mut self, keeps_names: bool) {
        let additions = std::mem::take(&mut self.additions);
        if keeps_names {
            return;
        }
        for addition in additions {
            match addition {
                Addition::Name(name) => drop(self.names.remove(&name)),
                Addition::Tag(tag) => drop(self.tags.remove(&tag)),
            }
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn has_tag(&self, tag: &[u8]) -> bool {
        self.tags.contains_key(tag)
    }

    fn add(&mut self, kind: Kind, size: Option<usize>, alignment: usize, depth: usize, detail: Detail) -> TypeId {
        let pointer = if matches!(kind, Kind::Pointer(_)) { CData::POINTER } else { 0 };
        let plain = TypeId((self.all.len() as u32) << TypeId::FLAGS | pointer);
        let is_variable = matches!(kind, Kind::Array(_, Length::Variable));
        self.all.push(Type { kind, size, alignment, is_variable, plain, depth, detail });
        self.bytes += 2 * (size_of::<Type>() + size_of::<Key>());
        plain
    }

    /// The type with this tag, which is declared if need be; or a new type without a tag.
    pub(crate) fn tagged(&mut self, kind: TagKind, tag: Option<&[u8]>) -> Result<TypeId, Refusal> {
        if let Some(&known) = tag.and_then(|tag| self.tags.get(tag)) {
            let agrees = matches!(self[known].detail, Detail::Tagged { kind: own, .. } if own == kind);
            return if agrees { Ok(known) } else { Err("tag is declared as another kind of type") };
        }
        let detail = Detail::Tagged { kind, tag: tag.map(Rc::from), record: None };
        let id = self.add(
            if kind == TagKind::Enum { Kind::Enum { signed: true } } else { Kind::Record },
            None,
            1,
            0,
            detail,
        );
        self.tags.extend(tag.map(|tag| (tag.into(), id)));
        self.additions.extend(tag.map(|tag| Addition::Tag(tag.into())));
        self.bytes += tag.map_or(0, |tag| 2 * tag.len() + 64);
        Ok(id)
    }

    pub(crate) fn define_enum(&mut self, id: TypeId, size: usize, signed: bool) {
        let entry = &mut self.all[id.index()];
        (entry.kind, entry.size, entry.alignment) = (Kind::Enum { signed }, Some(size), size);
    }

    pub(crate) fn is_defined(&self, id: TypeId) -> bool {
        self[id].size.is_some() || self[id].is_variable
    }

    /// Gives a name a meaning, unless it has one.
    pub(crate) fn declare(&mut self, name: &[u8], meaning: Declared) {
        if !self.names.contains_key(name) {
            self.bytes += name.len() + 2 * size_of::<(Box<[u8]>, Declared)>();
            self.names.insert(name.into(), meaning);
            self.additions.push(Addition::Name(name.into()));
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = TypeId> {
        self.all.iter().map(|own| own.plain)
    }

    pub(crate) fn declared(&self, name: &[u8]) -> Option<&Declared> {
        self.names.get(name)
    }

    /// The fields of a struct or union that has been defined.
    #[inline]
    pub fn record(&self, id: TypeId) -> Option<&Rc<Record>> {
        if let Detail::Tagged { record, .. } = &self[id].detail { record.as_ref() } else { None }
    }

    /// The signature of a function, or of a pointer to one.
    #[inline]
    pub fn signature(&self, id: TypeId) -> Option<&Rc<Signature>> {
        let function = if let Kind::Pointer(target) = self[id].kind { target } else { id };
        if let Detail::Function(signature) = &self[function].detail { Some(signature) } else { None }
    }

    /// What a reference refers to; any other type itself.
    #[inline]
    pub fn referent(&self, id: TypeId) -> TypeId {
        if let Kind::Reference(target) = self[id].kind { target } else { id }
    }

    /// The integer type that holds an enum; any other type itself.
    pub(crate) fn underlying(&self, id: TypeId) -> TypeId {
        match (self[id].kind, self[id].size) {
            (Kind::Enum { signed }, Some(size)) => TypeId::integer(size, signed),
            _ => id,
        }
    }

    /// Whether reading one gives C data that holds an integer, not a Lua number.
    #[inline]
    pub fn is_boxed_integer(&self, id: TypeId) -> bool {
        self.facts.boxes_wide_integers && matches!(self[id].kind, Kind::Integer { .. }) && self[id].size == Some(8)
    }

    /// The type that a field has when it is read from a struct of type `owner`.
    #[inline]
    pub fn field_as_read(&mut self, field: TypeId, owner: TypeId) -> TypeId {
        let inherits = self.facts.qualifies_nested_members || !self[field].kind.is_aggregate();
        if inherits { self.qualified(field, owner.qualifiers()) } else { field }
    }

    /// For a variable-length type, the size of its fixed part and that of each element.
    pub fn variable_layout(&self, id: TypeId) -> Option<(usize, usize)> {
        match (self[id].kind, self.record(id)) {
            (Kind::Array(element, Length::Variable), _) => Some((0, self[element].size?)),
            (_, Some(record)) => Some((record.fixed_size, self.variable_layout(record.fields.last()?.id)?.1)),
            _ => None,
        }
    }

    /// The value of the constant of an enum that has this name.
    pub fn enum_constant(&self, id: TypeId, name: &[u8]) -> Option<i64> {
        match self.declared(name)? {
            &Declared::Constant(value, owner) if owner == self[id].plain => Some(value),
            _ => None,
        }
    }
}
