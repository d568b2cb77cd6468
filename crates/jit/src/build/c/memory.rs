//! Where C objects lie, and loading and storing their bytes.
//!
//! C data that has not been allocated is a list of words. A word that holds a `double` is kept as a float, and the
//! smaller scalars are taken from theirs by shifts and masks. What has been loaded from memory or
//! stored there is remembered, but never into another iteration of a loop, where another thread may have changed it.

use gibbous_ffi::types::TypeId;
use gibbous_vm::deopt::Form;
use gibbous_vm::heap::Kind;
use gibbous_vm::value::Tag;

use super::Typed;
use crate::build::Builder;
use crate::build::core::facts::Fact;
use crate::ir::{Address, AliasSet, Class, Lua, Op, Operands, Region, ValueId, Width};
use crate::layout::{self, C_DATA_PAYLOAD};
use crate::oracle::{Constant, Referent};

/// Larger C data is allocated at once, and is not copied inline.
pub(super) const MOST_INLINE_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum CLocation {
    /// So many bytes into C data that holds its own bytes, and may be virtual.
    Within(Lua, usize),
    /// So many bytes from an address.
    At(ValueId, i64),
}

impl CLocation {
    pub fn offset(self, bytes: usize) -> CLocation {
        match self {
            CLocation::Within(object, offset) => CLocation::Within(object, offset + bytes),
            CLocation::At(address, offset) => CLocation::At(address, offset.wrapping_add(bytes as i64)),
        }
    }
}

fn width(size: usize, is_signed: bool) -> Width {
    match (size, is_signed) {
        (1, false) => Width::Bits8,
        (2, false) => Width::Bits16,
        (4, false) => Width::Bits32,
        (1, true) => Width::Signed8,
        (2, true) => Width::Signed16,
        (4, true) => Width::Signed32,
        _ => Width::Bits64,
    }
}

fn float_width(size: usize) -> Width {
    if size == 8 { Width::Float64 } else { Width::Float32 }
}

/// The offsets and sizes of the fewest scalars that cover `size` bytes.
pub(super) fn pieces(size: usize) -> impl Iterator<Item = (usize, usize)> {
    let piece = move |offset: usize| (offset < size).then(|| (offset, 1 << (size - offset).min(8).ilog2()));
    std::iter::successors(piece(0), move |&(offset, length)| piece(offset + length))
}

impl Builder<'_> {
    /// C data made of these words, each an integer or a float.
    pub(super) fn new_c_data(&mut self, id: TypeId, words: &[ValueId]) -> Lua {
        self.make_room_for_virtual();
        let contents = words.iter().map(|&word| self.as_content(word)).collect();
        let object = self.new_virtual(Form::CData { type_id: id.0 }, contents);
        self.charge(object)
    }

    /// C data of `size` zero bytes.
    pub(super) fn zeroed_c_data(&mut self, id: TypeId, size: usize) -> Lua {
        self.new_c_data(id, &vec![ValueId::ZERO; size.div_ceil(8).max(1)])
    }

    pub(super) fn as_content(&self, word: ValueId) -> Lua {
        Lua::new(if self.graph.class(word) == Class::Float { Tag::Float } else { Tag::Integer }, word)
    }

    pub(super) fn in_class(&mut self, word: ValueId, class: Class) -> ValueId {
        match (self.graph.class(word), class) {
            (Class::Float, Class::Word) => self.emit(Op::FloatToBits, &[word]),
            (Class::Word, Class::Float) => self.emit(Op::BitsToFloat, &[word]),
            _ => word,
        }
    }

    pub fn initialize_c_data(&mut self, address: ValueId, type_id: u32, contents: &[Lua]) {
        let header = self.count(Kind::CData as usize | (type_id as usize) << (8 * layout::C_DATA_TYPE));
        self.initialize(address, 0, Width::Bits64, header);
        for (content, offset) in contents.iter().zip((C_DATA_PAYLOAD..).step_by(8)) {
            self.initialize(
                address,
                offset,
                if content.is(Tag::Float) { Width::Float64 } else { Width::Bits64 },
                content.payload,
            );
        }
        let id = self.count(type_id as usize);
        self.learn_word(Fact::CType(address), id);
    }

    /// The first word of C data in which that never changes: a scalar, or the address of its bytes.
    pub(super) fn boxed_word(&mut self, value: Lua) -> ValueId {
        let value = self.resolve(value);
        match (self.state.virtual_object(value), self.known_value(value).and_then(Constant::c_word)) {
            (Some(object), _) => self.in_class(object.contents[0].payload, Class::Word),
            (_, Some(word)) => self.object(Referent::Address(word)),
            _ => self.emit(Op::LoadImmutable(Address::Field(C_DATA_PAYLOAD), Width::Bits64), &[value.payload]),
        }
    }

    /// The object that C data holds or refers to.
    pub(super) fn place_of(&mut self, data: Typed) -> CLocation {
        if data.own == data.id && self.oracle.c_types()[data.id].is_inline() {
            CLocation::Within(data.value, 0)
        } else {
            CLocation::At(self.boxed_word(data.value), 0)
        }
    }

    /// An address, and a constant to add to it.
    pub(super) fn locate(&mut self, place: CLocation) -> (ValueId, i64) {
        let (address, offset) = match place {
            CLocation::Within(object, offset) => {
                (self.escape(object).payload, i64::from(C_DATA_PAYLOAD) + offset as i64)
            }
            CLocation::At(address, offset) => (address, offset),
        };
        let (base, amount) = self.split_sum(address);
        if base == ValueId::ZERO { (address, offset) } else { (base, offset.wrapping_add(amount)) }
    }

    pub(super) fn address_of(&mut self, place: CLocation) -> ValueId {
        let (address, offset) = self.locate(place);
        self.displace(address, offset)
    }

    /// Adds what [`Builder::locate`] has split off. An offset too large for an instruction is a constant base address.
    fn displace(&mut self, address: ValueId, offset: i64) -> ValueId {
        let offset = if i32::try_from(offset).is_ok() {
            self.integer(offset)
        } else {
            self.object(Referent::Address(offset as u64))
        };
        self.emit(Op::Add, &[address, offset])
    }

    /// The place so many elements of `stride` bytes further on.
    pub(super) fn element_at(&mut self, first: CLocation, index: ValueId, stride: usize) -> CLocation {
        let (index, constant) = self.split_sum(index);
        let distance = constant.wrapping_mul(stride as i64);
        if let CLocation::Within(object, offset) = first
            && index == ValueId::ZERO
            && (0..MOST_INLINE_BYTES as i64).contains(&distance)
        {
            return CLocation::Within(object, offset + distance as usize);
        }
        let ((base, offset), stride) = (self.locate(first), self.count(stride));
        let scaled = self.emit(Op::Multiply, &[index, stride]);
        CLocation::At(self.emit(Op::Add, &[base, scaled]), offset.wrapping_add(distance))
    }

    /// The factors of a product that an address can have in it.
    fn as_scaled(&self, value: ValueId) -> Option<(ValueId, u8)> {
        let (Op::Multiply, &[index, stride]) = (self.graph[value].op, &self.graph[value].operands[..]) else {
            return None;
        };
        self.graph.constant(stride).filter(|stride| matches!(stride, 2 | 4 | 8)).map(|stride| (index, stride as u8))
    }

    fn memory_operand(&mut self, place: CLocation) -> (Address, Operands) {
        let (base, offset) = self.locate(place);
        let Ok(offset) = i32::try_from(offset) else {
            let start = self.object(Referent::Address(offset as u64));
            return match self.as_scaled(base) {
                Some((index, stride)) => (Address::Scaled(stride, 0), [start, index][..].into()),
                None => (Address::Byte(0), [start, base][..].into()),
            };
        };
        if let (Op::Add, &[start, scaled]) = (self.graph[base].op, &self.graph[base].operands[..])
            && let Ok(offset) = i8::try_from(offset)
        {
            if let Some((index, stride)) = self.as_scaled(scaled) {
                return (Address::Scaled(stride, offset), [start, index][..].into());
            }
            if self.graph[scaled].op != Op::Multiply {
                return (Address::Byte(offset.into()), [start, scaled][..].into());
            }
        }
        (Address::Field(offset), [base][..].into())
    }

    fn memory_fact(&mut self, place: CLocation, width: Width) -> Option<Fact> {
        let (base, offset) = self.locate(place);
        Some(Fact::CMemory(base, offset.try_into().ok()?, width))
    }

    fn load_memory(&mut self, place: CLocation, width: Width) -> ValueId {
        self.clobber_where(AliasSet::C_MEMORY, |_, _| false);
        let is_narrow_integer = width.class() == Class::Word && width.bytes() < 8;
        let unsigned = if is_narrow_integer { self::width(width.bytes(), false) } else { width };
        let fact = self.memory_fact(place, unsigned);
        if let Some(known) = fact.and_then(|fact| self.known_word(fact)) {
            // What has been stored, or loaded with the other sign, is right only in its low bytes.
            let is_right = !is_narrow_integer || matches!(self.graph[known].op, Op::Load(_, own, _) if own == width);
            return if is_right { known } else { self.extract(known, 0, 8 * width.bytes() as u32, width != unsigned) };
        }
        let (address, operands) = self.memory_operand(place);
        let value = self.emit(Op::Load(address, width, Region::CMemory), &operands);
        fact.into_iter().for_each(|fact| self.learn_word(fact, value));
        value
    }

    fn store_memory(&mut self, place: CLocation, size: usize, value: ValueId) {
        let is_float = self.graph.class(value) == Class::Float;
        let ((address, mut operands), (base, start)) = (self.memory_operand(place), self.locate(place));
        let width = if is_float { float_width(size) } else { width(size, false) };
        operands.push(value);
        self.emit(Op::Store(address, width, Region::CMemory), &operands);
        self.clobber_where(AliasSet::C_MEMORY, |_, fact| match fact {
            Fact::CMemory(other, offset, width) if other == base => {
                let distance = i64::from(offset).wrapping_sub(start);
                -(width.bytes() as i64) < distance && distance < size as i64
            }
            _ => true,
        });
        if let Some(fact) = self.memory_fact(place, width) {
            self.learn_word(fact, value);
        }
    }

    /// The virtual object that has these bytes in one word, the index of that word, and the position of their first
    /// bit.
    fn virtual_word(&self, place: CLocation, size: usize) -> Option<(Lua, usize, u32)> {
        let CLocation::Within(object, offset) = place else { return None };
        let words = self.state.virtual_object(object)?.contents.len();
        (offset / 8 < words && offset % 8 + size <= 8).then_some((object, offset / 8, 8 * (offset % 8) as u32))
    }

    fn content(&self, object: Lua, index: usize) -> ValueId {
        self.state.virtual_object(object).expect("the object is virtual").contents[index].payload
    }

    fn shift_left(&mut self, word: ValueId, count: i64) -> ValueId {
        let count = self.integer(count);
        self.emit(Op::ShiftLeft, &[word, count])
    }

    /// The number in `width` bits of a word, from bit `shift` up.
    pub(super) fn extract(&mut self, word: ValueId, shift: u32, width: u32, is_signed: bool) -> ValueId {
        let word = self.shift_left(word, -i64::from(shift));
        if width == 64 {
            return word;
        }
        if is_signed && matches!(width, 8 | 16 | 32) {
            return self.emit(Op::SignExtend(width as u8), &[word]);
        }
        let (mask, sign) = (self.count((1 << width) - 1), self.count(usize::from(is_signed) << width >> 1));
        let masked = self.emit(Op::And, &[word, mask]);
        let flipped = self.emit(Op::Xor, &[masked, sign]);
        self.emit(Op::Subtract, &[flipped, sign])
    }

    /// A word with `width` of its bits, from bit `shift` up, replaced.
    pub(super) fn insert(&mut self, word: ValueId, shift: u32, width: u32, value: ValueId) -> ValueId {
        if width == 64 {
            return value;
        }
        let (kept, value) = (self.count(!(((1 << width) - 1) << shift)), self.extract(value, 0, width, false));
        let parts = [self.emit(Op::And, &[word, kept]), self.shift_left(value, shift.into())];
        self.emit(Op::Or, &parts)
    }

    pub(super) fn load_integer(&mut self, place: CLocation, size: usize, is_signed: bool) -> ValueId {
        if let Some((object, index, shift)) = self.virtual_word(place, size) {
            let word = self.in_class(self.content(object, index), Class::Word);
            return self.extract(word, shift, 8 * size as u32, is_signed);
        }
        self.load_memory(place, width(size, is_signed))
    }

    /// The value of the `float` or `double` in the low end of a register of either class.
    pub(super) fn float_in(&mut self, word: ValueId, size: usize) -> ValueId {
        let float = self.in_class(word, Class::Float);
        if size == 8 { float } else { self.emit(Op::SingleToFloat, &[float]) }
    }

    /// Loads a `float` or a `double`.
    pub(super) fn load_float(&mut self, place: CLocation, size: usize) -> ValueId {
        let word = match self.virtual_word(place, size) {
            Some((object, index, 0)) => self.content(object, index),
            Some(_) => self.load_integer(place, size, false),
            None => self.load_memory(place, float_width(size)),
        };
        self.float_in(word, size)
    }

    /// Stores the low bytes of a word, or a float of either size.
    pub(super) fn store_scalar(&mut self, place: CLocation, size: usize, mut value: ValueId) {
        if size == 4 && self.graph.class(value) == Class::Float {
            value = self.emit(Op::FloatToSingle, &[value]);
        }
        let Some((object, index, shift)) = self.virtual_word(place, size) else {
            return self.store_memory(place, size, value);
        };
        if size < 8 {
            let bits = self.in_class(value, Class::Word);
            let word = self.in_class(self.content(object, index), Class::Word);
            value = self.insert(word, shift, 8 * size as u32, bits);
        }
        let content = self.as_content(value);
        self.state.virtual_object_mut(object).expect("the object is virtual").contents[index] = content;
    }

    /// Up to 8 bytes, in a register of the class that is wanted.
    pub(super) fn load_word(&mut self, place: CLocation, size: usize, class: Class) -> ValueId {
        if size == 8 && class == Class::Float {
            return self.load_float(place, size);
        }
        let word = pieces(size).fold(ValueId::ZERO, |word, (offset, size)| {
            let piece = self.load_integer(place.offset(offset), size, false);
            let shifted = self.shift_left(piece, 8 * offset as i64);
            self.emit(Op::Or, &[word, shifted])
        });
        self.in_class(word, class)
    }

    /// Stores the low byte of a word so many times.
    pub(super) fn fill_bytes(&mut self, target: CLocation, byte: ValueId, size: usize) {
        let (byte, in_each_byte) = (self.extract(byte, 0, 8, false), self.integer(0x0101_0101_0101_0101));
        let word = self.emit(Op::Multiply, &[byte, in_each_byte]);
        pieces(size).for_each(|(offset, size)| self.store_scalar(target.offset(offset), size, word));
    }

    /// The two may overlap.
    pub(super) fn copy_bytes(&mut self, target: CLocation, source: CLocation, size: usize) {
        let load = |(offset, size)| match self.virtual_word(source.offset(offset), size) {
            Some((object, index, _)) if size == 8 => self.content(object, index),
            _ => self.load_integer(source.offset(offset), size, false),
        };
        let values: Vec<_> = pieces(size).map(load).collect();
        pieces(size)
            .zip(values)
            .for_each(|((offset, size), value)| self.store_scalar(target.offset(offset), size, value));
    }
}
