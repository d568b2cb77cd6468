//! What the graph's object constants refer to. The graph has only their kinds, numbers and bits.

use foldhash::HashMap;
use gibbous_vm::heap::{Gc, Header};
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::{Tag, Value};

use super::{Constant, Oracle, Prototype, Site, Upvalue};
use crate::ir::{Labels, ObjectId, ObjectKind, Op};

/// A string is named by at most this many of its bytes.
const LONGEST_LABEL: usize = 40;

/// Something whose bits mean nothing outside this run of the program.
#[derive(Clone, Copy)]
pub enum Referent {
    Value(Constant),
    Prototype(Prototype),
    Upvalue(Upvalue),
    Shape(ShapeId),
    /// The first word of a new table, which has this shape in it.
    TableHeader(u64, ShapeId),
    Site(Site),
    /// Memory that is not the collector's, or a place inside an object.
    Address(u64),
}

macro_rules! referents {
    ($($type:ident => $variant:ident,)*) => {$(
        impl From<$type> for Referent {
            fn from(handle: $type) -> Referent {
                Referent::$variant(handle)
            }
        }
    )*};
}

referents! {
    Constant => Value,
    Prototype => Prototype,
    Upvalue => Upvalue,
    ShapeId => Shape,
    Site => Site,
}

impl Referent {
    fn kind_and_bits(self) -> (ObjectKind, u64) {
        match self {
            Referent::Value(value) => (ObjectKind::Value(value.tag()), value.bits()),
            Referent::Prototype(prototype) => (ObjectKind::Prototype, prototype.0.address() as u64),
            Referent::Upvalue(upvalue) => (ObjectKind::Upvalue, upvalue.0.address() as u64),
            Referent::Shape(shape) => (ObjectKind::Shape, shape.0.into()),
            Referent::TableHeader(word, _) => (ObjectKind::TableHeader, word),
            Referent::Site(site) => (ObjectKind::Site, std::ptr::from_ref(&*site.pointer).addr() as u64),
            Referent::Address(address) => (ObjectKind::Address, address),
        }
    }
}

#[derive(Default)]
pub(super) struct Referents {
    /// By their numbers.
    all: Vec<Referent>,
    numbers: HashMap<(ObjectKind, u64), ObjectId>,
}

impl Referents {
    pub fn objects(&self) -> Vec<Gc<Header>> {
        let object = |referent: &Referent| match *referent {
            Referent::Value(value) => value.0.as_object(),
            Referent::Prototype(prototype) => Some(prototype.0.object()),
            Referent::Upvalue(upvalue) => Some(upvalue.0.object()),
            _ => None,
        };
        self.all.iter().filter_map(object).collect()
    }

    pub fn shapes(&self) -> Vec<ShapeId> {
        let shape = |referent: &Referent| match *referent {
            Referent::Shape(shape) | Referent::TableHeader(_, shape) => Some(shape),
            _ => None,
        };
        self.all.iter().filter_map(shape).collect()
    }
}

fn printable(bytes: &[u8]) -> String {
    format!(
        "{}{}",
        bytes[..bytes.len().min(LONGEST_LABEL)].escape_ascii(),
        if bytes.len() > LONGEST_LABEL { "..." } else { "" }
    )
}

impl Oracle<'_> {
    /// Makes the code depend on the life of an object, or keep a shape alive. Gives the operation for its constant.
    pub fn keep(&mut self, referent: impl Into<Referent>) -> Op {
        let (referent, Referents { all, numbers }) = (referent.into(), &mut self.attempt.referents);
        let (kind, bits) = referent.kind_and_bits();
        let id = *numbers.entry((kind, bits)).or_insert_with(|| {
            all.push(referent);
            ObjectId(all.len() as u32 - 1)
        });
        Op::Object(kind, id, bits)
    }

    pub fn referent(&self, id: ObjectId) -> Referent {
        self.attempt.referents.all[id.0 as usize]
    }

    pub(super) fn labels(&self) -> Labels {
        let mut counts: HashMap<String, usize> = HashMap::default();
        let distinct = |&referent: &Referent| {
            let (label, needs_number) = self.label(referent);
            let count = counts.entry(label.clone()).or_default();
            *count += 1;
            if needs_number || *count > 1 { format!("{label}#{count}") } else { label }
        };
        let objects = self.attempt.referents.all.iter().map(distinct).collect();
        let mut names: Vec<_> = self.names.iter().map(|(string, id)| (id.0, printable(string.bytes()))).collect();
        names.sort();
        Labels { objects, fields: names.into_iter().map(|(_, name)| name).collect() }
    }

    /// With whether that says no more than what kind of thing it is.
    fn label(&self, referent: Referent) -> (String, bool) {
        match referent {
            Referent::Value(value) => self.label_value(value.0),
            Referent::Prototype(prototype) => (format!("function:{}", prototype.0.bytecode.line_defined), false),
            Referent::Shape(shape) => (self.label_shape(shape), false),
            Referent::TableHeader(_, shape) => (format!("header{}", self.label_shape(shape)), false),
            Referent::Upvalue(_) => ("upvalue".into(), true),
            Referent::Site(_) => ("site".into(), true),
            Referent::Address(_) => ("address".into(), true),
        }
    }

    fn label_value(&self, value: Value) -> (String, bool) {
        let label = match (value.tag, value.as_builtin()) {
            (_, Some(builtin)) => format!("builtin:{}", builtin.name),
            (Tag::String, _) => format!("\"{}\"", printable(Constant(value).as_bytes().unwrap_or_default())),
            _ if value.is_identical(self.vm.globals()) => "globals".into(),
            _ => match value.as_closure() {
                Some(closure) => format!("closure:{}", closure.prototype.bytecode.line_defined),
                None => return (value.tag.type_name().into(), true),
            },
        };
        (label, false)
    }

    fn label_shape(&self, shape: ShapeId) -> String {
        let watched = if shape.is_watched() { "watched " } else { "" };
        if shape.is_dictionary() {
            return format!("{{{watched}dictionary}}");
        }
        let keys: Vec<_> = self.vm.shapes[shape].keys().iter().map(|key| printable(key.bytes())).collect();
        format!("{{{watched}{}}}", keys.join(" "))
    }
}
