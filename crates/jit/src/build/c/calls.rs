//! The native rung of the call ladder: calls of C functions, and of ctype objects and metatypes' `__call`.
//!
//! A C function is called like a helper, so everything known before the call is still known after it. Once the state
//! has callbacks the call is given a frame too, in case it calls back; if it does, the code is dropped, and that site
//! goes through the FFI's own method from then on.

use std::ops::Range;

use gibbous_abi::{Passing, Piece, Pieces, Plan, RESULT_ADDRESS, Register, Word};
use gibbous_ffi::native::variadic_type;
use gibbous_ffi::types::{Kind, Signature, TypeId};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::convert::Rules;
use super::memory::{CLocation, MOST_INLINE_BYTES};
use super::{Operand, Typed, or_decline};
use crate::build::calls::Call;
use crate::build::core::state::Slot;
use crate::build::{Builder, Built};
use crate::ir::{Address, CCall, CFrame, CResult, Class, Condition, Exit, Lua, Op, Region, ValueId, Width};
use crate::layout;
use crate::oracle::Bet;
use crate::runtime::Helper;

/// What the native stack pointer is a multiple of in optimized code.
const STACK_ALIGNMENT: usize = 16;

fn class_of(register: Register) -> Class {
    if let Register::Integer(_) = register { Class::Word } else { Class::Float }
}

/// Whether optimized code can pass a value this way. It uses no upper half of a register, and leaves no gaps.
fn is_supported(passing: &Passing) -> bool {
    let follows = |end: u8, piece: Piece| {
        (piece.offset == end && !matches!(piece.register, Register::VectorHigh(_))).then_some(end + piece.size)
    };
    *passing != Passing::Special && pieces_of(*passing).try_fold(0, follows).is_some()
}

fn pieces_of(passing: Passing) -> impl Iterator<Item = Piece> {
    let pieces = if let Passing::Registers(pieces) = passing { Some(pieces) } else { None };
    pieces.into_iter().flat_map(Pieces::iter)
}

/// How a result that [`is_supported`] comes back.
fn result_of(passing: Passing) -> CResult {
    if passing == Passing::Memory {
        CResult::Memory
    } else if pieces_of(passing).all(|piece| matches!(piece.offset, 0 | 8)) {
        CResult::Words([0, 1].map(|index| pieces_of(passing).nth(index).map(|piece| piece.register)))
    } else {
        CResult::Gathered
    }
}

/// Where each part of a value of `size` bytes goes, and which bytes it has.
fn parts_of(passing: Passing, size: usize) -> Vec<(Word, Range<usize>)> {
    let bytes = |offset: usize, most: usize| offset..size.min(offset + most);
    if let Passing::Stack(start) = passing {
        return (0..size).step_by(8).map(|offset| (Word::Stack(start + offset), bytes(offset, 8))).collect();
    }
    let part = |piece: Piece| (Word::Register(piece.register), bytes(piece.offset.into(), piece.size.into()));
    pieces_of(passing).map(part).collect()
}

impl Builder<'_> {
    /// Builds a call whose site has called only C data, or returns false having built nothing.
    pub fn call_c_data(&mut self, call: Call, callee: Lua) -> Built<bool> {
        let site = self.site();
        let has_other_targets = site.has_called_function();
        let is_c_data = callee.is(Tag::CData)
            || !has_other_targets && self.may_be(callee, Tag::CData) && self.bets_on(Bet::SeenCTypes);
        if !is_c_data || !self.is_c_site(site, Event::Call) {
            return Ok(false);
        }
        let callee = Operand { value: self.expect_tag(callee, Tag::CData)?, site, position: 0 };
        let generic = |builder: &mut Self| {
            builder.emit_call(call, crate::ir::Callee::Native, Some(callee.value.tag)).map(|()| Lua::NIL)
        };
        self.on_c_types(callee, |builder, data| Ok(builder.call_typed(call, data)?.map(|()| Lua::NIL)), generic)?;
        Ok(true)
    }

    fn call_typed(&mut self, call: Call, callee: Typed) -> Built<Option<()>> {
        let arguments = or_decline!(self.c_arguments(call));
        let handler = match (callee.own.denoted(), self.oracle.c_types().signature(callee.id).cloned()) {
            (None, Some(signature)) => return self.call_c_function(call, callee, &signature, &arguments),
            (None, None) => or_decline!(self.oracle.metatype_handler(callee.own, Event::Call)),
            (Some(id), _) => {
                let handler = or_decline!(self.oracle.metatype_constructor(callee.own));
                if handler.is_nil() {
                    let object = or_decline!(self.construct(id, &arguments)?);
                    return self.give(call, &[object]).map(Some);
                }
                handler
            }
        };
        if handler.tag() != Tag::Closure {
            return Ok(None);
        }
        self.snapshot();
        let (arguments, handler) = (self.move_list(call.slot, call.arguments, call.slot + 1), self.constant(handler));
        self.put(call.slot, Slot::holding(handler));
        self.call_unprofiled(Call { arguments, ..call }.tail_called()).map(Some)
    }

    /// The types of all of a call's parameters, those of `...` too.
    fn parameter_types(&mut self, signature: &Signature, arguments: &[Operand]) -> Built<Option<Vec<TypeId>>> {
        let mut types = signature.parameters.clone();
        let extra = or_decline!(arguments.get(types.len()..).filter(|extra| extra.is_empty() || signature.is_variadic));
        for &argument in extra {
            let tags = self.operand_tags(argument);
            let tag = or_decline!(if tags == TagSet::BOOLEANS { Some(Tag::True) } else { tags.single() });
            if tags != TagSet::BOOLEANS {
                self.expect_tag(argument.value, tag)?;
            }
            let own = if tag == Tag::CData { Some(or_decline!(self.typed(argument)?).own) } else { None };
            types.push(variadic_type(&mut self.oracle.c_types(), tag, own));
        }
        Ok(Some(types))
    }

    /// Where each part of an argument goes, and its value.
    fn pass_to_c(&mut self, id: TypeId, passing: Passing, argument: Operand) -> Built<Option<Vec<(Word, ValueId)>>> {
        if let Some((place, size)) = self.whole_aggregate(id, argument)? {
            let load = |(target, bytes): (Word, Range<usize>)| {
                let class = if let Word::Register(register) = target { class_of(register) } else { Class::Word };
                (target, self.load_word(place.offset(bytes.start), bytes.len(), class))
            };
            return Ok(Some(parts_of(passing, size).into_iter().map(load).collect()));
        }
        let (own, scalar) = (self.c_type(id), or_decline!(self.convert_to_scalar(id, argument, Rules::Implicit)?));
        let word = match (own.kind, or_decline!(own.size)) {
            (Kind::Float, 4) => self.emit(Op::FloatToSingle, &[scalar]),
            (Kind::Float, _) => scalar,
            (kind, size) => self.extract(scalar, 0, 8 * size as u32, kind.is_signed()),
        };
        Ok(Some(parts_of(passing, 1).into_iter().map(|(target, _)| (target, word)).collect()))
    }

    fn call_c_function(
        &mut self,
        call: Call,
        callee: Typed,
        signature: &Signature,
        arguments: &[Operand],
    ) -> Built<Option<()>> {
        let result = self.c_type(signature.result);
        let is_small_record = result.kind == Kind::Record
            && result.is_inline()
            && result.size.is_some_and(|size| size <= MOST_INLINE_BYTES);
        let has_plain_result = result.kind == Kind::Void || self.is_scalar(signature.result) || is_small_record;
        if !has_plain_result || self.site().has_been_called_back() {
            return Ok(None);
        }
        let parameters = or_decline!(self.parameter_types(signature, arguments)?);
        let plan = or_decline!(Plan::new(&*self.oracle.c_types(), signature.result, &parameters).ok());
        if plan.stack_alignment > STACK_ALIGNMENT || !plan.arguments.iter().chain([&plan.result]).all(is_supported) {
            return Ok(None);
        }
        let (address, _) = or_decline!(self.held_pointer(callee));
        self.guard(Condition::NotEqual, address, ValueId::ZERO, Reason::Missing)?;
        let (mut passed, mut copies, mut stack_bytes) = (Vec::new(), Vec::new(), plan.stack_bytes);
        for ((&id, mut passing), &argument) in parameters.iter().zip(plan.arguments).zip(arguments) {
            // Copies lie on the native stack, above the arguments.
            if let Passing::Copy(address) = passing {
                let own = self.c_type(id);
                let size = or_decline!(own.size.filter(|_| own.alignment <= STACK_ALIGNMENT));
                copies.push((address, stack_bytes));
                passing = Passing::Stack(stack_bytes);
                stack_bytes += size.next_multiple_of(STACK_ALIGNMENT);
            }
            passed.extend(or_decline!(self.pass_to_c(id, passing, argument)?));
        }
        let values = std::iter::once(callee.value).chain(arguments.iter().map(|argument| argument.value));
        let mut kept: Vec<_> = values.map(|value| self.resolve(value)).collect();
        let mut in_memory = None;
        if plan.result == Passing::Memory {
            // Callbacks may use the VM's buffer, or make calls that do.
            let object =
                self.oracle.has_callbacks().then(|| self.zeroed_c_data(signature.result, result.size.unwrap_or(0)));
            let buffer = self.object(self.oracle.c_result_buffer());
            let place = object.map_or(CLocation::At(buffer, 0), |object| CLocation::Within(object, 0));
            passed.push((Word::Register(RESULT_ADDRESS), self.address_of(place)));
            kept.extend(object.map(|object| self.resolve(object)));
            in_memory = Some(place);
        }
        let (frame, exit) = self.frame_for_callbacks(call, &kept, signature.result)?.unzip();
        if self.oracle.counts_c_calls() {
            self.emit(Op::Helper(Helper::CountCall), &[address]);
        }
        let (targets, words): (Vec<_>, Vec<_>) = passed.into_iter().unzip();
        let way = result_of(plan.result);
        self.graph.c_calls.push(CCall {
            arguments: targets,
            copies,
            result: way,
            result_pieces: pieces_of(plan.result).collect(),
            stack_bytes,
            vector_count: plan.vector_count,
            frame,
        });
        if way == CResult::Gathered {
            in_memory = Some(CLocation::At(self.object(self.oracle.c_result_buffer()), 0));
        }
        let registers = if let CResult::Words(registers) = way { registers } else { [None; 2] };
        let op = Op::CallC(self.graph.c_calls.len() as u32 - 1, registers[0].map_or(Class::Word, class_of));
        let mut words = vec![self.append(op, &[&[address], &words[..]].concat(), exit)];
        words.extend(registers[1].map(|register| {
            let width = if class_of(register) == Class::Float { Width::Float64 } else { Width::Bits64 };
            self.emit(Op::Load(Address::Vm(layout::VM_HELPER_PAYLOAD), width, Region::Runtime), &[])
        }));
        let value = self.c_result(signature.result, in_memory, words);
        self.give(call, value.as_slice()).map(Some)
    }

    fn c_result(&mut self, id: TypeId, in_memory: Option<CLocation>, mut words: Vec<ValueId>) -> Option<Lua> {
        let size = self.c_type(id).size?;
        Some(match in_memory {
            Some(CLocation::Within(object, _)) => self.resolve(object),
            Some(buffer) => {
                let object = self.zeroed_c_data(id, size);
                self.copy_bytes(CLocation::Within(object, 0), buffer, size);
                object
            }
            None if self.is_scalar(id) => self.scalar_value(id, words[0]),
            None => {
                words.resize(size.div_ceil(8).max(1), ValueId::ZERO);
                self.new_c_data(id, &words)
            }
        })
    }

    /// Unless nothing can call back, describes the frame of a C call, which keeps these values alive.
    fn frame_for_callbacks(&mut self, call: Call, values: &[Lua], result: TypeId) -> Built<Option<(CFrame, Exit)>> {
        if !self.oracle.has_callbacks() {
            return Ok(None);
        }
        self.guard_nesting(0)?;
        let method = self.c_method(Event::Call);
        let is_allocated = |value: &Lua| {
            self.state.virtual_object(*value).is_none() && self.tags_of(*value).iter().any(Tag::is_collectable)
        };
        let kept: Vec<_> = values.iter().copied().filter(is_allocated).collect();
        kept.iter().enumerate().for_each(|(index, &value)| _ = self.store_in_stack(call.slot + 1 + index, value));
        self.reserve_slots(call.slot + 2 + kept.len().max(call.wanted.unwrap_or(0)));
        let frame = CFrame {
            slot: call.slot,
            values: kept.len(),
            nesting: self.counted_frames(),
            method: method.expect("the site has checked the method").bits(),
            result: result.0,
        };
        Ok(Some((frame, self.exit_during(call))))
    }
}
