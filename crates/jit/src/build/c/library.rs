//! The functions of the `ffi` module that become IR, and `tonumber` of C data.

use gibbous_ffi::types::TypeId;
use gibbous_vm::Intrinsic;
use gibbous_vm::call::ffi::BufferMethod::{PutCData, Set};
use gibbous_vm::call::ffi::{BitOperation, FfiFunction};
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::LinkKind;
use gibbous_vm::value::{Tag, TagSet};

use super::convert::Rules;
use super::memory::{CLocation, MOST_INLINE_BYTES};
use super::{Operand, or_decline};
use crate::build::calls::Call;
use crate::build::{Builder, Built};
use crate::ir::{Address, Class, Condition, Lua, Op, Region, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

impl Builder<'_> {
    /// The arguments of a call by the current instruction, if their number is fixed.
    pub(super) fn c_arguments(&mut self, call: Call) -> Option<Vec<Operand>> {
        if call.site != self.site() || call.link.kind() != LinkKind::Interpreted {
            return None;
        }
        let count = call.count()?;
        Some(
            (1..=count)
                .map(|position| Operand { value: self.read(call.slot + position), site: call.site, position })
                .collect(),
        )
    }

    /// Builds a call to one of the FFI's functions, or returns false having had no effect.
    pub fn build_c_intrinsic(&mut self, intrinsic: Intrinsic, call: Call) -> Built<bool> {
        let is_ours = matches!(
            intrinsic,
            Intrinsic::Ffi(_) | Intrinsic::Bit(_) | Intrinsic::ToNumber | Intrinsic::Buffer(PutCData | Set)
        );
        let Some(arguments) = is_ours.then(|| self.c_arguments(call)).flatten() else { return Ok(false) };
        let results = match (intrinsic, &arguments[..]) {
            (Intrinsic::Ffi(function), _) => self.ffi_function(function, &arguments)?,
            (Intrinsic::Bit(operation), _)
                if arguments.iter().any(|&own| self.operand_tags(own).contains(Tag::CData)) =>
            {
                self.for_each_kind(&arguments, &mut |builder, operands| builder.bit_operation(operation, operands))?
                    .map(Some)
            }
            (Intrinsic::Bit(operation), _) => self.bit_operation(operation, &arguments)?.map(Some),
            (Intrinsic::Buffer(method), _) => self.take_c_memory(method, &arguments)?.map(Some),
            (_, &[only]) if self.operand_tags(only).contains(Tag::CData) => {
                self.for_each_kind(&[only], &mut |builder, operands| builder.data_to_number(operands[0]))?.map(Some)
            }
            _ => None,
        };
        results.map_or(Ok(false), |result| self.give(call, result.as_slice()).map(|()| true))
    }

    /// `tonumber`. An integer that is too wide for Lua's becomes a float; until one has been, that is an exit.
    fn data_to_number(&mut self, operand: Operand) -> Built<Option<Lua>> {
        if self.operand_tags(operand) != TagSet::of(Tag::CData) {
            return Ok((operand.value.is(Tag::Integer) || operand.value.is(Tag::Float)).then_some(operand.value));
        }
        let (number, is_unsigned) = or_decline!(self.c_number(operand)?);
        let has_only_doubles = self.has_only_doubles();
        if !number.is(Tag::Integer) || !is_unsigned && !has_only_doubles {
            return Ok(Some(number));
        }
        if has_only_doubles && !self.bets_on(Bet::WholeNumbersFit) {
            return Ok(Some(Lua::new(Tag::Float, self.wide_to_float(number.payload, is_unsigned))));
        }
        if is_unsigned {
            self.guard(Condition::GreaterOrEqual, number.payload, ValueId::ZERO, Reason::Declined)?;
        }
        if has_only_doubles {
            self.guard_fits(number.payload);
        }
        Ok(Some(number))
    }

    /// The double that is nearest to an integer of 64 bits.
    fn wide_to_float(&mut self, word: ValueId, is_unsigned: bool) -> ValueId {
        if !is_unsigned || self.is_shifted_right(word) {
            return self.emit(Op::IntegerToFloat, &[word]);
        }
        // Each half converts exactly, so their sum is rounded just once.
        let halves = [32, 0].map(|shift| self.extract(word, shift, 32, false));
        let [high, low] = halves.map(|half| self.emit(Op::IntegerToFloat, &[half]));
        let scale = self.bits(2f64.powi(32).to_bits(), Class::Float);
        let high = self.emit(Op::FloatMultiply, &[high, scale]);
        self.emit(Op::FloatAdd, &[high, low])
    }

    /// Whether a word has no top bit for that reason, as in `tonumber(bit.rshift(random, 11))`.
    fn is_shifted_right(&self, word: ValueId) -> bool {
        let instruction = &self.graph[word];
        instruction.op == Op::Wide(BitOperation::ShiftRight)
            && self.graph.constant(instruction.operands[1]).is_some_and(|count| count % 64 != 0)
    }

    /// The type that a constant text spells, that a ctype object stands for, or that C data has.
    fn denoted_type(&mut self, operand: Operand) -> Built<Option<TypeId>> {
        if let Some(text) = self.known_value(operand.value).and_then(Constant::as_bytes) {
            return Ok(self.oracle.spelled_type(text));
        }
        let data = if self.operand_tags(operand) == TagSet::of(Tag::CData) { self.typed(operand)? } else { None };
        Ok(data.map(|data| data.own.denoted().unwrap_or(data.own)))
    }

    /// A count of bytes. Exits if it is negative.
    fn byte_count(&mut self, operand: Operand) -> Built<Option<ValueId>> {
        let count = or_decline!(self.c_integer(operand)?);
        let count = if self.c_facts().has_wide_sizes { count } else { self.emit(Op::SignExtend(32), &[count]) };
        self.guard(Condition::GreaterOrEqual, count, ValueId::ZERO, Reason::Bounds).map(|()| Some(count))
    }

    /// A pointer that is about to be followed. Exits if it is null.
    pub(super) fn followed(&mut self, id: TypeId, operand: Operand) -> Built<Option<ValueId>> {
        let address = or_decline!(self.convert_to_scalar(id, operand, Rules::Implicit)?);
        self.guard(Condition::NotEqual, address, ValueId::ZERO, Reason::Missing).map(|()| Some(address))
    }

    /// The function's result, if it has one.
    fn ffi_function(&mut self, function: FfiFunction, arguments: &[Operand]) -> Built<Option<Option<Lua>>> {
        use FfiFunction::*;
        let result = match (function, arguments) {
            (Errno, []) => {
                let errno = self.emit(Op::Load(Address::Vm(layout::VM_ERRNO), Width::Signed32, Region::Runtime), &[]);
                Lua::new(Tag::Integer, errno)
            }
            (String, &[pointer, ref length @ ..]) => {
                let id = self.oracle.c_types().text_pointer(!length.is_empty());
                let length = match *length {
                    [] => self.integer(-1),
                    [length] => or_decline!(self.byte_count(length)?),
                    _ => return Ok(None),
                };
                let address = or_decline!(self.followed(id, pointer)?);
                Lua::new(Tag::String, self.ask(Helper::CString, &[address, length])?)
            }
            (Copy, &[target, source, ref length @ ..]) => {
                let length = match *length {
                    // A string is copied with the zero after it.
                    [] if self.operand_tags(source) == TagSet::of(Tag::String) => {
                        let string = self.expect_tag(source.value, Tag::String)?;
                        let length = self.string_length(string);
                        self.add(length, 1)
                    }
                    [length] => or_decline!(self.byte_count(length)?),
                    _ => return Ok(None),
                };
                let target = or_decline!(self.followed(TypeId::VOID_POINTER, target)?);
                let source = or_decline!(self.followed(TypeId::CONST_VOID_POINTER, source)?);
                match self.known_integer(length).map(|length| length as usize) {
                    Some(length @ ..=MOST_INLINE_BYTES) => {
                        self.copy_bytes(CLocation::At(target, 0), CLocation::At(source, 0), length)
                    }
                    _ => drop(self.emit(Op::Helper(Helper::CopyBytes), &[target, source, length])),
                }
                return Ok(Some(None));
            }
            (Fill, &[target, length, ref byte @ ..]) => {
                let length = or_decline!(self.byte_count(length)?);
                let byte = or_decline!(byte.first().map_or(Ok(Some(ValueId::ZERO)), |&byte| self.c_integer(byte))?);
                let target = or_decline!(self.followed(TypeId::VOID_POINTER, target)?);
                match self.known_integer(length).map(|length| length as usize) {
                    Some(length @ ..=MOST_INLINE_BYTES) => self.fill_bytes(CLocation::At(target, 0), byte, length),
                    _ => drop(self.emit(Op::Helper(Helper::FillBytes), &[target, byte, length])),
                }
                return Ok(Some(None));
            }
            (New | Cast | TypeOf | SizeOf | AlignOf | OffsetOf | IsType, &[first, ref others @ ..]) => {
                let id = or_decline!(self.denoted_type(first)?);
                or_decline!(self.function_of_type(function, id, others)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Some(result)))
    }

    fn function_of_type(&mut self, function: FfiFunction, id: TypeId, others: &[Operand]) -> Built<Option<Lua>> {
        use FfiFunction::*;
        let (types, mut figure) = (self.oracle.c_types(), None);
        let object = types.referent(id);
        match (function, others) {
            (New, _) => return self.construct(id, others),
            (Cast, &[value]) => return self.cast(id, value),
            (TypeOf, []) => return Ok(self.oracle.existing_ctype(id).map(|ctype| self.constant(ctype))),
            (IsType, &[value]) => {
                let actual = match self.expected_c_types(value)[..] {
                    [own] => Some(own),
                    _ if value.seen().types.is_empty() => None,
                    _ => return Ok(None),
                };
                let of_c_data = |builder: &mut Self| {
                    let Some(own) = actual else { return Err(builder.leave(Reason::Type)) };
                    builder.expect_c_type(value.value, own)?;
                    Ok(Lua::boolean(types.is_type(id, own.denoted().unwrap_or(own))))
                };
                let split = self.split_on_tag(value.value, Tag::CData);
                return self.choose(split, of_c_data, |_| Ok(Lua::boolean(false))).map(Some);
            }
            (SizeOf, []) => figure = types[object].size,
            (AlignOf, []) => figure = types[object].size.map(|_| types[object].alignment),
            (OffsetOf, &[name]) => {
                let name = or_decline!(self.known_value(name.value).and_then(Constant::as_bytes));
                let field = types.record(object).and_then(|record| record.field(name));
                figure = field.filter(|field| field.bits.is_none()).map(|field| field.offset);
            }
            _ => {}
        }
        Ok(figure.map(|figure| Lua::new(Tag::Integer, self.count(figure))))
    }
}
