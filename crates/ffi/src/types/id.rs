//! The id of a type, with its qualifiers, and the ids that every state has from the start.

use super::Kind;
use gibbous_abi::DATA_MODEL;
use gibbous_vm::object::CData;

/// A type and its qualifiers: an index into [`Types`], above four flags.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub u32);

macro_rules! primitives {
    ($($index:literal $name:ident $kind:expr, $size:literal, $spelling:literal $($alias:literal)*;)*) => {
        impl TypeId {
            $(pub const $name: TypeId = TypeId($index << TypeId::FLAGS);)*
        }

        pub(super) const PRIMITIVES: &[(Kind, usize, &str, &[&str])] = &[$(($kind, $size, $spelling, &[$($alias),*])),*];
    };
}

const SIGNED: Kind = Kind::Integer { signed: true };
const UNSIGNED: Kind = Kind::Integer { signed: false };

primitives! {
    0 VOID Kind::Void, 0, "void";
    1 BOOL Kind::Bool, 1, "bool" "bool";
    2 INT8 SIGNED, 1, "signed char" "int8_t";
    3 UINT8 UNSIGNED, 1, "unsigned char" "uint8_t";
    4 INT16 SIGNED, 2, "short" "int16_t";
    5 UINT16 UNSIGNED, 2, "unsigned short" "uint16_t";
    6 INT32 SIGNED, 4, "int" "int32_t";
    7 UINT32 UNSIGNED, 4, "unsigned int" "uint32_t";
    8 INT64 SIGNED, 8, "int64_t" "int64_t" "intptr_t" "ptrdiff_t" "ssize_t";
    9 UINT64 UNSIGNED, 8, "uint64_t" "uint64_t" "uintptr_t" "size_t";
    10 FLOAT Kind::Float, 4, "float";
    11 DOUBLE Kind::Float, 8, "double";
    12 LONG_DOUBLE Kind::Float, 16, "long double";
}

impl TypeId {
    pub(super) const FLAGS: u32 = 4;
    pub const CONST: u32 = 2;
    pub const VOLATILE: u32 = 4;
    const QUALIFIERS: u32 = TypeId::CONST | TypeId::VOLATILE;
    /// Only in C data: it is the ctype object of the type, and not a value of it.
    const CTYPE: u32 = 8;

    /// A plain `char` is not a type of its own.
    pub const CHAR: TypeId = TypeId::integer(1, DATA_MODEL.has_signed_characters);
    pub const CONST_CHAR: TypeId = TypeId(TypeId::CHAR.0 | TypeId::CONST);
    pub const VOID_POINTER: TypeId = TypeId(13 << TypeId::FLAGS | CData::POINTER);
    pub const CONST_VOID_POINTER: TypeId = TypeId(14 << TypeId::FLAGS | CData::POINTER);
    /// Lua has no such number, so it is a struct of two words, which is laid out and passed in the same way.
    pub(crate) const INT128: TypeId = TypeId(15 << TypeId::FLAGS);

    pub const fn integer(size: usize, signed: bool) -> TypeId {
        TypeId(TypeId::INT8.0 + ((2 * size.trailing_zeros() + !signed as u32) << TypeId::FLAGS))
    }

    pub const fn qualifiers(self) -> u32 {
        self.0 & TypeId::QUALIFIERS
    }

    pub const fn is_const(self) -> bool {
        self.0 & TypeId::CONST != 0
    }

    pub(crate) const fn unqualified(self) -> TypeId {
        TypeId(self.0 & !TypeId::QUALIFIERS)
    }

    /// The id that this type's ctype object carries.
    pub(crate) const fn of_ctype(self) -> TypeId {
        TypeId(self.0 | TypeId::CTYPE)
    }

    /// For the id of a ctype object, the type that it stands for.
    pub const fn denoted(self) -> Option<TypeId> {
        if self.0 & TypeId::CTYPE == 0 { None } else { Some(TypeId(self.0 & !TypeId::CTYPE)) }
    }

    pub(super) const fn index(self) -> usize {
        (self.0 >> TypeId::FLAGS) as usize
    }
}
