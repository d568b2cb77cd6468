//! Initializers: how lists of values, tables and strings fill structs, unions and arrays.

use super::{Converted, Place, Problem, Rules};
use crate::context::Context;
use crate::types::{Field, Kind, Length, Record, TypeId};
use gibbous_vm::api::{Call, TableRef, Val};

/// Where the fields of a record get their values.
enum Values<'a, 'b> {
    InOrder(&'b mut dyn Iterator<Item = Val<'a>>),
    ByName(TableRef<'a>),
}

impl<'a> Context<'a> {
    /// Fills a new object, which is `size` zero bytes, from the arguments that start at position `first`.
    pub fn initialize(self, id: TypeId, place: Place, size: usize, first: usize) -> Converted {
        let (kind, only) = (self.ffi.types[id].kind, self.call.arg(first));
        let mut values = (first..=self.call.top()).map(|position| self.call.arg(position));
        match ((self.call.top() + 1).saturating_sub(first), kind) {
            (0, _) => return Ok(()),
            (1, _) if !kind.is_aggregate() => return self.store(id, place, only, Rules::Implicit),
            (1, _) if self.is_whole(id, only) => return self.store_fresh(id, place, size, only),
            (_, Kind::Array(element, _) | Kind::Complex(element) | Kind::Vector(element)) => {
                return self.store_elements(id, element, place, size, values, true);
            }
            _ => {}
        }
        if let Some(record) = self.ffi.types.record(id).cloned() {
            self.store_fields(&record, place, size, &mut Values::InOrder(&mut values))?;
        }
        values.next().map_or(Ok(()), |_| Err(self.too_many(id)))
    }

    fn too_many(self, id: TypeId) -> Problem {
        Problem::Message(format!("too many initializers for '{}'", self.name(id)))
    }

    fn holds_bytes(self, id: TypeId) -> bool {
        let types = &self.ffi.types;
        matches!(types[id].kind, Kind::Array(element, _) if matches!(types[element].plain, TypeId::INT8 | TypeId::UINT8))
    }

    /// Whether a lone initializer stands for the whole of an aggregate, and not for its first member.
    fn is_whole(self, id: TypeId, value: Val) -> bool {
        let takes_string = self.holds_bytes(id)
            || self.facts().has_strict_conversions && matches!(self.ffi.types[id].kind, Kind::Array(..));
        value.as_table().is_some()
            || value.as_string().is_some() && takes_string
            || self.data(value).is_some_and(|data| self.ffi.types.are_alike(data.id, id))
    }

    /// A table's values up to the first nil, from 0 if it has that key and otherwise from 1.
    fn listed(self, table: TableRef<'a>) -> impl Iterator<Item = Val<'a>> {
        let call: &'a Call = self.call;
        let element = move |index: i64| Some(call.raw_get_integer(table, index)).filter(|value| !value.is_nil());
        (i64::from(element(0).is_none())..).map_while(element).fuse()
    }

    /// How many bytes a string or a table fills of an array whose type has no length.
    pub(super) fn filled_size(self, id: TypeId, value: Val<'a>) -> Option<usize> {
        let Kind::Array(element, _) = self.ffi.types[id].kind else { return None };
        let count = match value.as_bytes() {
            Some(bytes) => self.holds_bytes(id).then_some(bytes.len() + 1)?,
            None => self.listed(value.as_table()?).count(),
        };
        count.checked_mul(self.ffi.types[element].size?)
    }

    /// Replaces all `size` bytes of an aggregate, except that a string leaves those after its terminator.
    pub(super) fn store_aggregate(self, id: TypeId, place: Place, size: usize, value: Val<'a>) -> Converted {
        if let Some(table) = value.as_table() {
            // The table may hold references into the object, so the new value is put together elsewhere.
            if self.call.entries(table).any(|(_, value)| value.as_number().is_none()) {
                let (_, scratch) = self.allocate(id, size)?;
                self.store_table(id, scratch, size, table)?;
                place.copy_from(scratch, size);
                return Ok(());
            }
            place.fill(0, size);
            return self.store_table(id, place, size, table);
        }
        if let Some(bytes) = value.as_bytes().filter(|_| self.holds_bytes(id)) {
            place.copy_from(Place(bytes.as_ptr().cast_mut()), bytes.len().min(size));
            place.offset(bytes.len()).fill(0, usize::from(bytes.len() < size));
            return Ok(());
        }
        let source = self.data(value).filter(|data| self.ffi.types.is_copied_to(data.id, id));
        let (source, own) = source.zip(self.size_of(value)).ok_or_else(|| self.mismatch(value, id))?;
        place.copy_from(source.place, size.min(own));
        Ok(())
    }

    /// Fills zero bytes from a table.
    fn store_table(self, id: TypeId, place: Place, size: usize, table: TableRef<'a>) -> Converted {
        let mut list = self.listed(table).peekable();
        match (self.ffi.types[id].kind, self.ffi.types.record(id).cloned()) {
            (Kind::Array(element, Length::Variable), _) => self.store_elements(id, element, place, size, list, false),
            (Kind::Complex(part), _) => {
                self.store_elements(id, part, place, size, list, self.facts().repeats_lone_complex_part)
            }
            (Kind::Array(element, _) | Kind::Vector(element), _) => {
                self.store_elements(id, element, place, size, list, true)
            }
            (_, Some(record)) => {
                let mut values = if list.peek().is_some() { Values::InOrder(&mut list) } else { Values::ByName(table) };
                self.store_fields(&record, place, size, &mut values).map(drop)
            }
            _ => Err(self.mismatch(table.into(), id)),
        }
    }

    /// Fills a member that is `size` zero bytes.
    fn store_fresh(self, id: TypeId, place: Place, size: usize, value: Val<'a>) -> Converted {
        match (self.ffi.types[id].kind.is_aggregate(), value.as_table()) {
            (true, Some(table)) => self.store_table(id, place, size, table),
            (true, None) => self.store_aggregate(id, place, size, value),
            (false, _) => self.store(id, place, value, Rules::Implicit),
        }
    }

    /// If `repeats`, a lone value goes to every element.
    fn store_elements(
        self,
        id: TypeId,
        element: TypeId,
        place: Place,
        size: usize,
        values: impl Iterator<Item = Val<'a>>,
        repeats: bool,
    ) -> Converted {
        let (stride, mut offset) = (self.ffi.types[element].size.unwrap_or(0), 0);
        for value in values {
            if offset >= size {
                return Err(self.too_many(id));
            }
            self.store_fresh(element, place.offset(offset), stride, value)?;
            offset += stride;
        }
        if repeats && offset == stride {
            self.replicate(element, place, size);
        }
        Ok(())
    }

    /// Copies the first element to the others.
    pub(super) fn replicate(self, element: TypeId, place: Place, size: usize) {
        let mut done = self.ffi.types[element].size.unwrap_or(0);
        while 0 < done && done < size {
            place.offset(done).copy_from(place, done.min(size - done));
            done *= 2;
        }
    }

    /// Tells whether any field was given a value. A union takes only one.
    fn store_fields(self, record: &Record, place: Place, size: usize, values: &mut Values<'a, '_>) -> Converted<bool> {
        self.call.poll()?;
        let mut has_stored = false;
        for &Field { ref name, id, offset, bits } in &record.fields {
            let own = &self.ffi.types[id];
            let (place, size) =
                (place.offset(offset), own.size.unwrap_or(if own.is_variable { size - record.fixed_size } else { 0 }));
            let value = match (name, &mut *values) {
                (None, _) => None,
                (Some(_), Values::InOrder(list)) => list.next(),
                (Some(name), &mut Values::ByName(table)) => {
                    Some(self.call.raw_get(table, self.call.new_string(name)?.into())).filter(|value| !value.is_nil())
                }
            };
            match (value, self.ffi.types.record(id).filter(|_| name.is_none()).cloned()) {
                (Some(value), _) if bits.is_some() => self.store_member(id, place, bits, value)?,
                (Some(value), _) => self.store_fresh(id, place, size, value)?,
                (None, Some(inner)) if self.store_fields(&inner, place, size, values)? => {}
                (None, _) => continue,
            }
            has_stored = true;
            if record.is_union {
                break;
            }
        }
        Ok(has_stored)
    }
}
