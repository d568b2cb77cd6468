//! The layout of structs and unions, as GCC makes it.

use super::{Detail, Kind, LARGEST_SIZE, Length, Refusal, TagKind, TypeId, Types};
use foldhash::HashMap;
use gibbous_abi::DATA_MODEL;
use std::rc::Rc;

/// Where a bit field lies in the little-endian number that starts at its field's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The length of that number: 1, 2, 4 or 8, except in some packed records, where it may be anything up to 9.
    pub bytes: u8,
    pub shift: u8,
    pub width: u8,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// None for padding, and for a struct or union whose fields count as the outer one's.
    pub name: Option<Rc<[u8]>>,
    pub id: TypeId,
    pub offset: usize,
    pub bits: Option<Bits>,
}

pub struct Record {
    pub is_union: bool,
    /// In the order of their declaration.
    pub fields: Vec<Field>,
    /// The size, less any elements of a variable-length array.
    pub fixed_size: usize,
    /// Whether a field is `const`, at any depth.
    pub has_constant_field: bool,
    /// The most that a member is aligned to. An attribute of the whole may ask for more.
    pub(crate) member_alignment: usize,
    /// The offset and size of each bit field that GCC passes as it would an ordinary integer.
    pub(crate) whole_bit_fields: Vec<(usize, usize)>,
    named: HashMap<Rc<[u8]>, Field>,
    pub(super) constants: HashMap<Rc<[u8]>, i64>,
}

/// What attributes ask of a member or of a whole record.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub is_packed: bool,
    pub alignment: Option<usize>,
}

/// A field as it is declared.
pub struct Member {
    pub name: Option<Rc<[u8]>>,
    pub id: TypeId,
    pub width: Option<usize>,
    pub packing: Packing,
}

struct Layout {
    size: usize,
    alignment: usize,
    member_alignment: usize,
    /// Where each member starts, in bits.
    positions: Vec<usize>,
}

impl Record {
    /// The field with this name, which may belong to an unnamed member.
    #[inline]
    pub fn field(&self, name: &[u8]) -> Option<&Field> {
        self.named.get(name)
    }

    /// A `static const` or a constant of an enum that was declared inside.
    pub fn constant(&self, name: &[u8]) -> Option<i64> {
        self.constants.get(name).copied()
    }
}

/// The offset and the bits by which to reach `width` bits at `position`, without leaving a record of `size` bytes.
fn window(position: usize, width: usize, unit: usize, size: usize) -> (usize, Bits) {
    let (first, end) = (position / 8, (position + width).div_ceil(8));
    let rounded = (end - first).next_power_of_two();
    let candidates = [(first / unit * unit, unit), (first.min(size.saturating_sub(rounded)), rounded)];
    let fits = |&(start, bytes): &(usize, usize)| bytes <= 8 && (end..=size).contains(&(start + bytes));
    let (start, bytes) = candidates.into_iter().find(fits).unwrap_or((first, end - first));
    (start, Bits { bytes: bytes as u8, shift: (position - 8 * start) as u8, width: width as u8 })
}

impl Types {
    /// The bit at which a member starts if the first free one is `next`, and the alignment that it asks of the record.
    fn place(&self, member: &Member, next: usize, is_packed: bool, cap: Option<usize>) -> (usize, usize) {
        let (natural, is_packed) = (self[member.id].alignment, is_packed || member.packing.is_packed);
        let capped = |alignment: usize| cap.map_or(alignment, |cap| alignment.min(cap));
        let asked = member.packing.alignment.map(capped);
        let Some(width) = member.width else {
            let alignment = if is_packed { 1 } else { capped(natural) }.max(asked.unwrap_or(1));
            return (next.next_multiple_of(8 * alignment), alignment);
        };
        let asked = if width == 0 { member.packing.alignment } else { asked };
        let next = asked.map_or(next, |asked| next.next_multiple_of(8 * asked));
        let straddles = next % (8 * natural) + width > 8 * self[member.id].size.unwrap_or(0);
        let moves = width == 0 || straddles && !is_packed && cap.is_none();
        let alignment = match width {
            0 => natural,
            _ if is_packed && cap.is_none() => 1,
            _ => capped(natural),
        };
        let alignment = alignment.max(asked.unwrap_or(1));
        let unnamed_aligns = DATA_MODEL.aligns_to_unnamed_bit_fields || !self.facts.declares_as_gcc && width > 0;
        let aligns_record = member.name.is_some() || unnamed_aligns;
        (if moves { next.next_multiple_of(8 * natural) } else { next }, if aligns_record { alignment } else { 1 })
    }

    /// Completes a struct or a union. `cap` is the alignment that `#pragma pack` allows.
    pub(crate) fn define_record(
        &mut self,
        id: TypeId,
        members: Vec<Member>,
        constants: HashMap<Rc<[u8]>, i64>,
        packing: Packing,
        cap: Option<usize>,
    ) -> Result<(), Refusal> {
        let is_union = matches!(self[id].detail, Detail::Tagged { kind: TagKind::Union, .. });
        let Layout { size, alignment, member_alignment, positions } = self.lay_out(&members, is_union, packing, cap)?;
        let depth = 1 + members.iter().map(|member| self[member.id].depth).max().unwrap_or(0);
        if depth > super::MOST_NESTING {
            return Err("declaration is nested too deeply");
        }
        let is_variable = members.last().is_some_and(|member| self[member.id].is_variable);
        let as_whole = |(member, &position): (&Member, &usize)| {
            let (width, is_packed) = (member.width?, packing.is_packed || member.packing.is_packed);
            let is_whole = matches!(width, 16 | 32 | 64) && position.is_multiple_of(width) && !is_packed;
            (is_union || is_whole).then_some((position / 8, width.div_ceil(8).next_power_of_two()))
        };
        let whole_bit_fields = members.iter().zip(&positions).filter_map(as_whole).collect();
        let lay = |(Member { name, id, width, .. }, position): (Member, usize)| {
            let window = width.map(|width| window(position, width, self[id].size.unwrap_or(1), size));
            Field {
                name,
                id,
                offset: window.map_or(position / 8, |window| window.0),
                bits: window.map(|window| window.1),
            }
        };
        let fields: Vec<_> = members.into_iter().zip(positions).map(lay).collect();
        let named = self.name_fields(&fields);
        let has_constant_field = fields.iter().any(|field| self.is_partly_constant(field.id));
        let name_bytes =
            fields.iter().filter_map(|field| field.name.as_ref()).chain(constants.keys()).map(|name| name.len());
        self.bytes += size_of::<Record>()
            + name_bytes.sum::<usize>()
            + (fields.len() + 2 * named.len() + constants.len()) * size_of::<(Rc<[u8]>, Field)>();
        let entry = &mut self.all[id.index()];
        (entry.size, entry.alignment) = ((!is_variable).then_some(size), alignment);
        (entry.is_variable, entry.depth) = (is_variable, depth);
        if let Detail::Tagged { record, .. } = &mut entry.detail {
            *record = Some(Rc::new(Record {
                is_union,
                fields,
                fixed_size: size,
                has_constant_field,
                member_alignment,
                whole_bit_fields,
                named,
                constants,
            }));
        }
        self.complete_aligned(id);
        Ok(())
    }

    fn is_partly_constant(&self, id: TypeId) -> bool {
        match self[id].kind {
            Kind::Array(element, _) => self.is_partly_constant(element),
            _ => id.is_const() || self.record(id).is_some_and(|record| record.has_constant_field),
        }
    }

    /// Whether the whole of an object may be assigned to.
    #[inline]
    pub fn is_writable(&self, id: TypeId) -> bool {
        if self.facts.guards_constant_objects {
            !self.is_partly_constant(id)
        } else {
            self.qualifiers_of(id) & TypeId::CONST == 0
        }
    }

    fn lay_out(
        &self,
        members: &[Member],
        is_union: bool,
        packing: Packing,
        cap: Option<usize>,
    ) -> Result<Layout, Refusal> {
        let (mut end, mut member_alignment, mut positions) = (0, 1, Vec::new());
        for (index, member) in members.iter().enumerate() {
            let size = match self[member.id].kind {
                Kind::Array(_, Length::Unknown) => 0,
                Kind::Array(_, Length::Variable) if index + 1 == members.len() && !is_union => 0,
                _ => self[member.id].size.ok_or("size of field is unknown")?,
            };
            let (position, needed) = self.place(member, if is_union { 0 } else { end }, packing.is_packed, cap);
            end = end.max(position + member.width.unwrap_or(8 * size));
            member_alignment = member_alignment.max(needed);
            positions.push(position);
        }
        let alignment = member_alignment.max(packing.alignment.unwrap_or(1));
        let size = end.div_ceil(8).next_multiple_of(alignment);
        if size > LARGEST_SIZE {
            return Err("C type is too large");
        }
        Ok(Layout { size, alignment, member_alignment, positions })
    }

    /// Of two fields with one name, the first is found.
    fn name_fields(&mut self, fields: &[Field]) -> HashMap<Rc<[u8]>, Field> {
        let mut named = HashMap::default();
        for field in fields.iter().rev() {
            if let Some(name) = &field.name {
                named.insert(name.clone(), field.clone());
            } else if let Some(inner) = self.record(field.id).cloned() {
                for (name, own) in &inner.named {
                    let id = self.qualified(own.id, field.id.qualifiers());
                    named.insert(name.clone(), Field { id, offset: field.offset + own.offset, ..own.clone() });
                }
            }
        }
        named
    }
}
