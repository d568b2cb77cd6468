//! A state's C types, and the names that its declarations have given.
//!
//! Types are interned, so equal types have equal ids, and an id is never reused. A type changes only once, when a
//! struct, union or enum that was declared is defined. A name keeps its first meaning.

#![forbid(unsafe_code)]

mod compatibility;
mod record;
mod spelling;

pub use record::{Bits, Field, Member, Packing, Record};

use crate::native::{Lanes, Plan};
use foldhash::HashMap;
use gibbous_vm::object::CData;
use std::cell::OnceCell;
use std::rc::Rc;

/// How deep declarations and the types that they build may nest. It bounds every recursion over either.
pub const MOST_NESTING: usize = 100;
/// The largest type of fixed size. Any offset within one fits an instruction's displacement.
pub const LARGEST_SIZE: usize = i32::MAX as usize;

/// A type and its qualifiers: an index into [`Types`], above four flags.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub u32);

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

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Derived(Kind, Option<usize>),
    Aligned(TypeId, usize),
    Function(TypeId, Vec<TypeId>, bool),
}

pub struct Types {
    all: Vec<Type>,
    interned: HashMap<Key, TypeId>,
    names: HashMap<Box<[u8]>, Declared>,
    tags: HashMap<Box<[u8]>, TypeId>,
    /// Roughly the memory that all this takes.
    pub(crate) bytes: usize,
}

/// Why a type cannot be made.
pub type Refusal = &'static str;

macro_rules! primitives {
    ($($index:literal $name:ident $kind:expr, $size:literal, $spelling:literal $($alias:literal)*;)*) => {
        impl TypeId {
            $(pub const $name: TypeId = TypeId($index << TypeId::FLAGS);)*
        }

        const PRIMITIVES: &[(Kind, usize, &str, &[&str])] = &[$(($kind, $size, $spelling, &[$($alias),*])),*];
    };
}

const SIGNED: Kind = Kind::Integer { signed: true };
const UNSIGNED: Kind = Kind::Integer { signed: false };

primitives! {
    0 VOID Kind::Void, 0, "void";
    1 BOOL Kind::Bool, 1, "bool" "bool";
    2 INT8 SIGNED, 1, "char" "int8_t";
    3 UINT8 UNSIGNED, 1, "unsigned char" "uint8_t";
    4 INT16 SIGNED, 2, "short" "int16_t";
    5 UINT16 UNSIGNED, 2, "unsigned short" "uint16_t";
    6 INT32 SIGNED, 4, "int" "int32_t" "wchar_t";
    7 UINT32 UNSIGNED, 4, "unsigned int" "uint32_t";
    8 INT64 SIGNED, 8, "int64_t" "int64_t" "intptr_t" "ptrdiff_t" "ssize_t";
    9 UINT64 UNSIGNED, 8, "uint64_t" "uint64_t" "uintptr_t" "size_t";
    10 FLOAT Kind::Float, 4, "float";
    11 DOUBLE Kind::Float, 8, "double";
    12 LONG_DOUBLE Kind::Float, 16, "long double";
}

impl TypeId {
    const FLAGS: u32 = 4;
    pub const CONST: u32 = 2;
    pub const VOLATILE: u32 = 4;
    const QUALIFIERS: u32 = TypeId::CONST | TypeId::VOLATILE;
    /// Only in C data: it is the ctype object of the type, and not a value of it.
    const CTYPE: u32 = 8;

    pub const VOID_POINTER: TypeId = TypeId(13 << TypeId::FLAGS | CData::POINTER);
    pub const CONST_VOID_POINTER: TypeId = TypeId(14 << TypeId::FLAGS | CData::POINTER);
    /// Lua has no such number, so it is a struct of two words, which is laid out and passed in the same way.
    pub const INT128: TypeId = TypeId(15 << TypeId::FLAGS);

    pub const fn integer(size: usize, signed: bool) -> TypeId {
        TypeId(TypeId::INT8.0 + ((2 * size.trailing_zeros() + !signed as u32) << TypeId::FLAGS))
    }

    pub const fn qualifiers(self) -> u32 {
        self.0 & TypeId::QUALIFIERS
    }

    pub const fn is_const(self) -> bool {
        self.0 & TypeId::CONST != 0
    }

    pub const fn unqualified(self) -> TypeId {
        TypeId(self.0 & !TypeId::QUALIFIERS)
    }

    /// The id that this type's ctype object carries.
    pub const fn of_ctype(self) -> TypeId {
        TypeId(self.0 | TypeId::CTYPE)
    }

    /// For the id of a ctype object, the type that it stands for.
    pub const fn denoted(self) -> Option<TypeId> {
        if self.0 & TypeId::CTYPE == 0 { None } else { Some(TypeId(self.0 & !TypeId::CTYPE)) }
    }

    const fn index(self) -> usize {
        (self.0 >> TypeId::FLAGS) as usize
    }
}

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

impl Default for Types {
    fn default() -> Types {
        let (interned, names, tags) = Default::default();
        let mut types = Types { all: Vec::new(), interned, names, tags, bytes: 0 };
        for &(kind, size, _, aliases) in PRIMITIVES {
            let id = types.add(kind, (size > 0).then_some(size), size.max(1), 0, Detail::None);
            aliases.iter().for_each(|alias| types.declare(alias.as_bytes(), Declared::Type(id)));
        }
        let pointers = [0, TypeId::CONST].map(|qualifiers| types.pointer_to(TypeId(TypeId::VOID.0 | qualifiers)));
        debug_assert_eq!(pointers, [TypeId::VOID_POINTER, TypeId::CONST_VOID_POINTER]);
        let half = |name: &str| Member {
            name: Some(name.as_bytes().into()),
            id: TypeId::UINT64,
            width: None,
            packing: Packing::default(),
        };
        let (halves, packing) = (vec![half("low"), half("high")], Packing { is_packed: false, alignment: Some(16) });
        let wide = types.tagged(TagKind::Struct, Some(b"__int128"));
        let wide = wide.and_then(|id| types.define_record(id, halves, HashMap::default(), packing, None).map(|()| id));
        debug_assert_eq!(wide, Ok(TypeId::INT128));
        for name in ["va_list", "__builtin_va_list", "__gnuc_va_list"] {
            types.declare(name.as_bytes(), Declared::Type(TypeId::VOID_POINTER));
        }
        types
    }
}

impl Types {
    fn add(&mut self, kind: Kind, size: Option<usize>, alignment: usize, depth: usize, detail: Detail) -> TypeId {
        let pointer = if matches!(kind, Kind::Pointer(_)) { CData::POINTER } else { 0 };
        let plain = TypeId((self.all.len() as u32) << TypeId::FLAGS | pointer);
        let is_variable = matches!(kind, Kind::Array(_, Length::Variable));
        self.all.push(Type { kind, size, alignment, is_variable, plain, depth, detail });
        self.bytes += 2 * (size_of::<Type>() + size_of::<Key>());
        plain
    }

    fn derive(&mut self, kind: Kind, from: TypeId, size: Option<usize>, alignment: usize) -> TypeId {
        if let Some(&known) = self.interned.get(&Key::Derived(kind, size)) {
            return known;
        }
        // Nothing that follows a pointer goes on into a struct's fields.
        let is_opaque = self[from].kind == Kind::Record && matches!(kind, Kind::Pointer(_) | Kind::Reference(_));
        let id = self.add(kind, size, alignment, if is_opaque { 1 } else { self[from].depth + 1 }, Detail::None);
        self.interned.insert(Key::Derived(kind, size), id);
        id
    }

    /// Refuses a type that a declaration has nested too deeply.
    pub(crate) fn check_depth(&self, id: TypeId) -> Result<TypeId, Refusal> {
        if self[id].depth <= MOST_NESTING { Ok(id) } else { Err("declaration is nested too deeply") }
    }

    pub fn pointer_to(&mut self, target: TypeId) -> TypeId {
        self.derive(Kind::Pointer(target), target, Some(8), 8)
    }

    pub fn reference_to(&mut self, target: TypeId) -> TypeId {
        self.derive(Kind::Reference(target), target, Some(8), 8)
    }

    pub(crate) fn complex_of(&mut self, part: TypeId) -> TypeId {
        self.derive(Kind::Complex(part), part, self[part].size.map(|size| 2 * size), self[part].alignment)
    }

    pub(crate) fn vector_of(&mut self, element: TypeId, size: usize) -> Result<TypeId, Refusal> {
        let is_number = matches!(self[element].kind, Kind::Integer { .. } | Kind::Float);
        if !is_number || !size.is_power_of_two() || Some(size) < self[element].size || size > LARGEST_SIZE {
            return Err("invalid vector type");
        }
        let vector = self.derive(Kind::Vector(self[element].plain), element, Some(size), size);
        Ok(self.qualified(vector, element.qualifiers()))
    }

    pub(crate) fn array_of(&mut self, element: TypeId, length: Length) -> Result<TypeId, Refusal> {
        let stride = self[element].size.ok_or("size of array element is unknown")?;
        let size = match length {
            _ if matches!(self[element].kind, Kind::Reference(_)) => return Err("invalid C type"),
            Length::Fixed(count) if count.saturating_mul(stride) > LARGEST_SIZE => return Err("C type is too large"),
            Length::Fixed(count) => Some(count * stride),
            Length::Variable | Length::Unknown => None,
        };
        Ok(self.derive(Kind::Array(element, length), element, size, self[element].alignment))
    }

    pub(crate) fn function(&mut self, result: TypeId, parameters: Vec<TypeId>, is_variadic: bool) -> TypeId {
        let key = Key::Function(result, parameters.clone(), is_variadic);
        if let Some(&known) = self.interned.get(&key) {
            return known;
        }
        self.bytes += size_of::<Signature>() + 32 * parameters.len();
        let signature =
            Rc::new(Signature { result, parameters, is_variadic, plan: OnceCell::new(), lanes: OnceCell::new() });
        let id = self.add(Kind::Function, None, 1, self[result].depth + 1, Detail::Function(signature));
        self.interned.insert(key, id);
        id
    }

    /// The type with another alignment. One that is incomplete keeps its own.
    pub(crate) fn aligned(&mut self, id: TypeId, alignment: usize) -> TypeId {
        let (model, key) = (self[id].clone(), Key::Aligned(self[id].plain, alignment));
        if model.alignment == alignment || model.size.is_none() && !model.is_variable {
            return id;
        }
        let aligned = self.interned.get(&key).copied().unwrap_or_else(|| {
            let aligned = self.add(model.kind, None, 1, 0, Detail::None);
            self.all[aligned.index()] = Type { alignment, ..model };
            self.interned.insert(key, aligned);
            aligned
        });
        TypeId(aligned.0 | id.qualifiers())
    }

    /// Adds qualifiers. An array's go to its elements.
    #[inline]
    pub fn qualified(&mut self, id: TypeId, qualifiers: u32) -> TypeId {
        match self[id].kind {
            _ if qualifiers == 0 => id,
            Kind::Array(element, length) => {
                let element = self.qualified(element, qualifiers);
                let array = self.derive(Kind::Array(element, length), element, self[id].size, self[element].alignment);
                self.aligned(array, self[id].alignment)
            }
            Kind::Function | Kind::Reference(_) => id,
            _ => TypeId(id.0 | qualifiers),
        }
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
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = TypeId> {
        self.all.iter().map(|own| own.plain)
    }

    pub fn declared(&self, name: &[u8]) -> Option<&Declared> {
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
