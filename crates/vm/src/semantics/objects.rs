//! Making strings and tables in a state.

use gibbous_bytecode::number::{Number, NumberText, doubles};

use crate::error::Result;
use crate::heap::Gc;
use crate::state::Vm;
use crate::string::{ExternalBuffer, Str, Strings};
use crate::table::{Nominal, Table, Tables};
use crate::value::Value;

impl Vm {
    #[inline(always)]
    pub(crate) fn strings(&mut self) -> Strings<'_> {
        Strings { heap: &mut self.heap, table: &mut self.strings }
    }

    #[inline(always)]
    pub fn tables(&mut self) -> Tables<'_> {
        Tables { heap: &mut self.heap, shapes: &self.shapes }
    }

    #[inline(always)]
    pub fn new_string(&mut self, bytes: &[u8]) -> Result<Gc<Str>> {
        self.strings().new_string(bytes)
    }

    /// The string of `part`, which is some of the bytes of `whole`.
    #[inline(always)]
    pub fn new_substring(&mut self, whole: Gc<Str>, part: &[u8]) -> Result<Gc<Str>> {
        self.strings().new_substring(whole, part)
    }

    /// From a native frame. It may collect, as [`Vm::retrying`] does.
    pub fn new_external_string(&mut self, buffer: ExternalBuffer) -> Result<Gc<Str>> {
        let string = self.retrying(|vm| vm.strings().new_external_string(&buffer))?;
        if let Some(length) = buffer.owned_bytes() {
            self.collector.external_buffers.add(string, buffer);
            self.grow_metadata(length + 2 * size_of::<ExternalBuffer>());
        }
        Ok(string)
    }

    /// The number that stands for an integer of any size.
    #[inline(always)]
    pub fn integer(&self, value: i64) -> Value {
        if doubles::fits(value) { Value::integer(value) } else { self.options.dialect.numbers.of_integer(value).into() }
    }

    /// A value as programs may have it, if it could be an integer of any size.
    #[inline(always)]
    pub fn visible(&self, value: Value) -> Value {
        value.as_integer().map_or(value, |integer| self.integer(integer))
    }

    pub fn number_to_string(&mut self, number: Number) -> Result<Gc<Str>> {
        if let Number::Integer(integer) = number
            && let Some(string) = self.strings().string_of_few_digits(integer)
        {
            return string;
        }
        self.new_string(NumberText::new(number, self.options.dialect.float_digits).as_bytes())
    }

    /// Concatenates strings and numbers.
    #[inline(always)]
    pub fn join(&mut self, values: impl Iterator<Item = Value> + Clone) -> Result<Gc<Str>> {
        let digits = self.options.dialect.float_digits;
        self.strings().join(values, digits)
    }

    /// The string's bytes with a zero after them, good for as long as the string is.
    #[inline(always)]
    pub fn terminated(&mut self, string: Gc<Str>) -> Result<*const u8> {
        self.strings().terminated(string)
    }

    /// Makes a table with room for the keys 1 to `elements` and for `fields` others.
    #[inline(always)]
    pub fn new_table(&mut self, elements: usize, fields: usize) -> Result<Gc<Table>> {
        let nominal = Nominal::new(self.searcher.rules, elements, fields);
        self.tables().new_table_with_room(elements, fields, nominal)
    }
}
