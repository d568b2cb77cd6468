//! The numbers by which `tonumber` and `ffi.typeinfo` know types and their members, in the form that libraries for
//! reflection read.
//!
//! An entry is a word of flags, a size, a name, and the number of its first member or of the next one. The word has the
//! entry's class in its top four bits and the number of the type that it is made of in its low sixteen. Entries are
//! numbered as they are asked for, so a program that never reflects pays nothing.

use super::{Declared, Detail, Kind, Length, TagKind, TypeId, Types};
use foldhash::HashMap;
use std::rc::Rc;

const NUMBER: u32 = 0;
const RECORD: u32 = 1 << 28;
const POINTER: u32 = 2 << 28;
const ARRAY: u32 = 3 << 28;
const VOID: u32 = 4 << 28;
const ENUM: u32 = 5 << 28;
const FUNCTION: u32 = 6 << 28;
const QUALIFIED: u32 = 8 << 28 | 1 << 16;
const UNNAMED_MEMBER: u32 = 8 << 28 | 3 << 16;
const FIELD: u32 = 9 << 28;
const BIT_FIELD: u32 = 10 << 28;
const CONSTANT: u32 = 11 << 28;

const BOOL_OR_VECTOR: u32 = 1 << 27;
const FLOAT_OR_COMPLEX: u32 = 1 << 26;
const CONST: u32 = 1 << 25;
const VOLATILE: u32 = 1 << 24;
/// An unsigned number, a union, a reference or a variadic function.
const VARIANT: u32 = 1 << 23;
const LONG: u32 = 1 << 22;
const VARIABLE: u32 = 1 << 20;

/// A type, or the member of one at an index.
type Subject = (TypeId, Option<usize>);

#[derive(Default)]
pub struct Entry {
    pub word: u32,
    pub size: Option<u32>,
    pub next: Option<u32>,
    pub name: Option<Rc<[u8]>>,
}

#[derive(Default)]
pub struct Catalog {
    /// The first has the number 1.
    subjects: Vec<Subject>,
    numbers: HashMap<Subject, u32>,
    /// How many of the state's types have been numbered for a program that goes through all the numbers.
    listed: usize,
}

fn flag(holds: bool, flag: u32) -> u32 {
    if holds { flag } else { 0 }
}

fn qualifier_flags(qualifiers: u32) -> u32 {
    flag(qualifiers & TypeId::CONST != 0, CONST) | flag(qualifiers & TypeId::VOLATILE != 0, VOLATILE)
}

fn number_flags(kind: Kind) -> u32 {
    flag(kind == Kind::Bool, BOOL_OR_VECTOR) | flag(!kind.is_signed(), VARIANT)
}

/// The constants of an enum or of a struct, in the order of their values.
fn constants(types: &Types, id: TypeId) -> Vec<(i64, Rc<[u8]>)> {
    let of_enum = types.names.iter().filter_map(|(name, meaning)| match *meaning {
        Declared::Constant(value, owner) if owner == id => Some((value, Rc::from(&**name))),
        _ => None,
    });
    let mut constants: Vec<_> = match types.record(id) {
        Some(record) => record.constants.iter().map(|(name, &value)| (value, name.clone())).collect(),
        None if matches!(types[id].kind, Kind::Enum { .. }) => of_enum.collect(),
        None => Vec::new(),
    };
    constants.sort();
    constants
}

impl Catalog {
    /// Gives the basic types the numbers that programs know them by.
    pub fn new(types: &mut Types) -> Catalog {
        use TypeId as T;
        let [void, text] = [T::VOID, T::CHAR].map(|id| types.qualified(id, T::CONST));
        let integers = [T::INT8, T::UINT8, T::INT16, T::UINT16, T::INT32, T::UINT32, T::INT64, T::UINT64];
        let floats = [T::FLOAT, T::DOUBLE, types.complex_of(T::FLOAT), types.complex_of(T::DOUBLE)];
        let pointers = [T::VOID, void, text, T::UINT8].map(|target| types.pointer_to(target));
        let mut catalog = Catalog::default();
        for id in [&[T::VOID, void, T::BOOL, text][..], &integers, &[T::INT128; 2], &floats, &pointers].concat() {
            catalog.subjects.push((id, None));
            catalog.numbers.entry((id, None)).or_insert(catalog.subjects.len() as u32);
        }
        catalog
    }

    fn number_of(&mut self, subject: Subject) -> u32 {
        *self.numbers.entry(subject).or_insert_with(|| {
            self.subjects.push(subject);
            self.subjects.len() as u32
        })
    }

    pub fn number(&mut self, id: TypeId) -> u32 {
        self.number_of((id, None))
    }

    pub fn entry(&mut self, types: &Types, number: usize) -> Option<Entry> {
        if number > self.subjects.len() {
            types.ids().skip(self.listed).for_each(|id| _ = self.number(id));
            self.listed = types.count();
        }
        let (id, member) = *self.subjects.get(number.checked_sub(1)?)?;
        let entry = match member {
            None => self.describe(types, id),
            Some(index) => self.describe_member(types, id, index)?,
        };
        let following = member.map_or(0, |index| index + 1);
        let has_more = id.qualifiers() == 0 && self.describe_member(types, id, following).is_some();
        Some(Entry { next: has_more.then(|| self.number_of((id, Some(following)))), ..entry })
    }

    fn describe(&mut self, types: &Types, id: TypeId) -> Entry {
        let (own, qualifiers) = (&types[id], qualifier_flags(types.qualifiers_of(id)));
        let mut entry = Entry { size: own.size.map(|size| size as u32), ..Entry::default() };
        let class = match (own.kind, &own.detail) {
            (_, Detail::Tagged { .. }) if qualifiers != 0 => {
                return Entry { word: QUALIFIED | self.number(id.unqualified()), size: Some(qualifiers), ..entry };
            }
            (_, Detail::Tagged { kind, tag, record }) => {
                entry.name = tag.clone();
                let is_constant = record.as_ref().is_some_and(|record| record.has_constant_field);
                match kind {
                    TagKind::Enum => ENUM | self.number(types.underlying(id)),
                    _ => RECORD | flag(*kind == TagKind::Union, VARIANT) | flag(is_constant, CONST),
                }
            }
            (_, Detail::Function(signature)) => {
                entry.size = Some(signature.parameters.len() as u32);
                FUNCTION | flag(signature.is_variadic, VARIANT) | self.number(signature.result)
            }
            (Kind::Void, _) => VOID,
            (Kind::Float, _) => NUMBER | FLOAT_OR_COMPLEX,
            (Kind::Pointer(target), _) => POINTER | self.number(target),
            (Kind::Reference(target), _) => POINTER | CONST | VARIANT | self.number(target),
            (Kind::Complex(part), _) => ARRAY | FLOAT_OR_COMPLEX | self.number(part),
            (Kind::Vector(element), _) => ARRAY | BOOL_OR_VECTOR | self.number(element),
            (Kind::Array(element, length), _) => {
                ARRAY | flag(length == Length::Variable, VARIABLE) | self.number(element)
            }
            (kind, _) => NUMBER | number_flags(kind) | flag(own.size == Some(8), LONG),
        };
        Entry {
            word: class | qualifiers | flag(own.is_variable, VARIABLE) | own.alignment.ilog2().min(15) << 16,
            ..entry
        }
    }

    /// A parameter, a field, or a constant. Those of a struct come after its fields.
    fn describe_member(&mut self, types: &Types, id: TypeId, index: usize) -> Option<Entry> {
        let entry = |word, size: usize, name| Some(Entry { word, size: Some(size as u32), next: None, name });
        if let Detail::Function(signature) = &types[id].detail {
            return entry(FIELD | self.number(*signature.parameters.get(index)?), index, None);
        }
        let fields = types.record(id).map_or(&[][..], |record| &record.fields);
        let Some(field) = fields.get(index) else {
            let (value, name) = constants(types, id).into_iter().nth(index - fields.len())?;
            let holder = TypeId::integer(4, i32::try_from(value).is_ok());
            return entry(CONSTANT | CONST | self.number(holder), value as usize, Some(name));
        };
        let word = match (field.bits, &field.name) {
            (Some(bits), _) => {
                let place = u32::from(bits.bytes) << 16 | u32::from(bits.width) << 8 | u32::from(bits.shift);
                BIT_FIELD | number_flags(types[field.id].kind) | qualifier_flags(field.id.qualifiers()) | place
            }
            (None, Some(_)) => FIELD | types[field.id].alignment.ilog2().min(15) << 16 | self.number(field.id),
            (None, None) => UNNAMED_MEMBER | self.number(field.id),
        };
        entry(word, field.offset, field.name.clone())
    }
}
