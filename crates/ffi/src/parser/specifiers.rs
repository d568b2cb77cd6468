//! Keywords, and the specifiers with which a declaration starts.

use super::attributes::Attributes;
use super::tagged::Constants;
use super::{Parameter, Parsed, Parser};
use crate::types::{Declared, Kind, Packing, TagKind, TypeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Other,
    Typedef,
    Static,
    Extern,
    Register,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    Storage(Storage),
    /// Its flag, or 0 if it changes nothing here.
    Qualifier(u32),
    Basic(TypeId),
    Short,
    Long,
    Signed(bool),
    Complex,
    Tag(TagKind),
    Attribute,
    Declspec,
    Alignas,
    Asm,
    Sizeof,
    Alignof,
}

pub struct Specifiers {
    pub id: TypeId,
    pub storage: Storage,
    pub attributes: Attributes,
}

/// The words that modify a basic type.
#[derive(Clone, Copy, Default, PartialEq)]
struct Modifiers {
    shorts: usize,
    longs: usize,
    signed: Option<bool>,
    is_complex: bool,
}

impl Parser<'_> {
    pub(super) fn keyword(&self) -> Option<Keyword> {
        Some(match self.token.text {
            b"typedef" => Keyword::Storage(Storage::Typedef),
            b"static" => Keyword::Storage(Storage::Static),
            b"extern" => Keyword::Storage(Storage::Extern),
            b"register" => Keyword::Storage(Storage::Register),
            b"auto" => Keyword::Storage(Storage::Other),
            b"const" | b"__const" | b"__const__" => Keyword::Qualifier(TypeId::CONST),
            b"volatile" | b"__volatile" | b"__volatile__" => Keyword::Qualifier(TypeId::VOLATILE),
            b"restrict" | b"__restrict" | b"__restrict__" | b"inline" | b"__inline" | b"__inline__" | b"_Noreturn"
            | b"__extension__" | b"__cdecl" | b"__stdcall" | b"__fastcall" | b"__thiscall" | b"__ptr64" => {
                Keyword::Qualifier(0)
            }
            b"void" => Keyword::Basic(TypeId::VOID),
            b"_Bool" => Keyword::Basic(TypeId::BOOL),
            b"char" => Keyword::Basic(TypeId::CHAR),
            b"__int8" => Keyword::Basic(TypeId::INT8),
            b"__int16" => Keyword::Basic(TypeId::INT16),
            b"int" | b"__int32" => Keyword::Basic(TypeId::INT32),
            b"__int64" => Keyword::Basic(TypeId::INT64),
            b"__int128" => Keyword::Basic(TypeId::INT128),
            b"float" => Keyword::Basic(TypeId::FLOAT),
            b"double" => Keyword::Basic(TypeId::DOUBLE),
            b"short" => Keyword::Short,
            b"long" => Keyword::Long,
            b"signed" | b"__signed" | b"__signed__" => Keyword::Signed(true),
            b"unsigned" => Keyword::Signed(false),
            b"complex" | b"_Complex" | b"__complex" | b"__complex__" => Keyword::Complex,
            b"struct" => Keyword::Tag(TagKind::Struct),
            b"union" => Keyword::Tag(TagKind::Union),
            b"enum" => Keyword::Tag(TagKind::Enum),
            b"__attribute" | b"__attribute__" => Keyword::Attribute,
            b"__declspec" => Keyword::Declspec,
            b"_Alignas" => Keyword::Alignas,
            b"asm" | b"__asm" | b"__asm__" => Keyword::Asm,
            b"sizeof" => Keyword::Sizeof,
            b"_Alignof" | b"__alignof" | b"__alignof__" => Keyword::Alignof,
            _ => return None,
        })
    }

    /// The type that the token names.
    fn named_type(&self) -> Option<TypeId> {
        match (self.parameter, self.types.declared(self.token.text)) {
            (Some(Parameter::Type(id)), _) | (None, Some(&Declared::Type(id))) => Some(id),
            _ => None,
        }
    }

    pub(super) fn starts_type(&self) -> bool {
        self.keyword().map_or(self.named_type().is_some(), |word| !matches!(word, Keyword::Sizeof | Keyword::Alignof))
    }

    /// The constants of an enum that is defined here are also added to `scope`. `classes` are those that make sense here.
    pub(super) fn specifiers(&mut self, mut scope: Option<&mut Constants>, classes: &[Storage]) -> Parsed<Specifiers> {
        let (mut base, mut modifiers, mut qualifiers) = (None, Modifiers::default(), 0);
        let (mut storage, mut attributes) = (Storage::Other, Attributes::default());
        loop {
            self.attributes(&mut attributes)?;
            match self.keyword() {
                Some(Keyword::Storage(class)) => {
                    self.needs_gcc(!classes.contains(&class), "bad storage class")?;
                    storage = class;
                }
                Some(Keyword::Basic(TypeId::INT32)) if base == Some(TypeId::BOOL) && !self.is_gcc() => {
                    base = Some(self.types.wide_bool());
                }
                Some(Keyword::Qualifier(flag)) => qualifiers |= flag,
                Some(Keyword::Basic(id)) if base.is_none() => base = Some(id),
                Some(Keyword::Short) => modifiers.shorts += 1,
                Some(Keyword::Long) => modifiers.longs += 1,
                Some(Keyword::Signed(signed)) => modifiers.signed = Some(signed),
                Some(Keyword::Complex) => modifiers.is_complex = true,
                Some(Keyword::Tag(kind)) if base.is_none() => {
                    let declared = Packing { alignment: attributes.type_alignment, is_packed: false };
                    let packing = if self.is_gcc() { declared } else { attributes.packing };
                    base = Some(self.nested(|parser| parser.tagged_type(kind, packing, scope.as_deref_mut()))?);
                    continue;
                }
                None if base.is_none() && modifiers == Modifiers::default() && self.named_type().is_some() => {
                    base = self.named_type();
                }
                _ => break,
            }
            self.advance()?;
        }
        if base.is_none() && modifiers == Modifiers::default() {
            return Err(self.error("declaration specifier expected"));
        }
        let id = self
            .modified(base, modifiers)
            .or_else(|| self.loosely_modified(base, modifiers))
            .ok_or_else(|| self.error("invalid C type"))?;
        Ok(Specifiers { id: self.types.qualified(id, qualifiers), storage, attributes })
    }

    /// What a parser that does not check makes of words that contradict each other, as in `long long long`.
    fn loosely_modified(&mut self, base: Option<TypeId>, modifiers: Modifiers) -> Option<TypeId> {
        let base = base.unwrap_or(TypeId::INT32);
        Some(match base {
            _ if self.is_gcc() => return None,
            TypeId::INT32 | TypeId::FLOAT if modifiers.is_complex => self.types.complex_of(TypeId::FLOAT),
            TypeId::FLOAT | TypeId::DOUBLE if modifiers.longs > 0 => TypeId::LONG_DOUBLE,
            TypeId::INT32 | TypeId::INT64 => {
                TypeId::integer(if modifiers.shorts > 0 { 2 } else { 8 }, modifiers.signed != Some(false))
            }
            _ => base,
        })
    }

    fn modified(&mut self, base: Option<TypeId>, modifiers: Modifiers) -> Option<TypeId> {
        let base = base.unwrap_or(if modifiers.is_complex { TypeId::DOUBLE } else { TypeId::INT32 });
        let sized = match (base, modifiers.shorts, modifiers.longs) {
            (_, 0, 0) => base,
            (TypeId::INT32, 1, 0) => TypeId::INT16,
            (TypeId::INT32, 0, 1 | 2) => TypeId::INT64,
            (TypeId::DOUBLE, 0, 1) => TypeId::LONG_DOUBLE,
            _ => return None,
        };
        match (self.types[sized].kind, modifiers.signed, modifiers.is_complex) {
            (_, None, false) => Some(sized),
            (_, _, false) if sized == TypeId::INT128 => Some(sized),
            (Kind::Integer { .. }, Some(signed), false) => Some(TypeId::integer(self.types[sized].size?, signed)),
            (Kind::Float, None, true) => Some(self.types.complex_of(sized)),
            _ => None,
        }
    }
}
