//! As much of C's types as a calling convention needs to know.

use std::hash::Hash;

/// What conventions disagree on in the types themselves.
pub struct DataModel {
    /// Whether a plain `char` and a `wchar_t` have a sign.
    pub has_signed_characters: bool,
    /// Whether a bit field with no name gives its struct the alignment of its type, as one with a name does.
    pub aligns_to_unnamed_bit_fields: bool,
    /// A vector is aligned to its size, up to this.
    pub most_vector_alignment: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind<Id> {
    Void,
    /// An integer, a boolean, an enumeration or a pointer.
    Integer,
    /// `float`, `double` or `long double`, by its size.
    Float,
    /// These three have elements of another type.
    Complex(Id),
    Vector(Id),
    Array(Id),
    /// A struct or a union.
    Record {
        is_union: bool,
    },
}

/// A part of a struct or a union. Offsets are from the start of that.
#[derive(Clone, Copy)]
pub enum Member<Id> {
    Field {
        id: Id,
        offset: usize,
    },
    BitField {
        first_bit: usize,
        width: usize,
    },
    /// A bit field that GCC passes as it would an ordinary integer of `size` bytes. It is listed as a bit field too.
    WholeBitField {
        offset: usize,
        size: usize,
    },
}

/// A collection of types, each known by an id.
pub trait Types {
    type Id: Copy + Eq + Hash;

    fn kind(&self, id: Self::Id) -> Kind<Self::Id>;
    /// None for a type that is incomplete.
    fn size(&self, id: Self::Id) -> Option<usize>;
    fn alignment(&self, id: Self::Id) -> usize;
    /// The same without what an attribute of the type itself asks for. For a struct or a union, the most that a member has.
    fn natural_alignment(&self, id: Self::Id) -> usize;
    fn members(&self, id: Self::Id) -> impl Iterator<Item = Member<Self::Id>>;
}
