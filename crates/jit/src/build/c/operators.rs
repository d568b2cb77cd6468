//! Arithmetic and comparison on C data: 64-bit integers, pointers, and the handlers of metatypes.

use gibbous_bytecode::number::ArithOp;
use gibbous_ffi::types::{Kind, TypeId};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::memory::CLocation;
use super::{Operand, Typed, or_decline};
use crate::build::core::member;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op, ValueId};
use crate::oracle::Site;
use crate::runtime::Helper;

#[derive(Clone, Copy)]
enum Term {
    /// With whether it is a `uint64_t`.
    Integer(ValueId, bool),
    /// With the type of what is there.
    Pointer(ValueId, TypeId),
    /// A struct or a union, which only its metatype can make anything of.
    Object,
}

impl Builder<'_> {
    /// An operator, unless the site has met no C data. A comparison's result has to be tested for truth.
    pub fn operate_on_c_data(&mut self, site: Site, event: Event, values: [Lua; 2]) -> Built<Option<Lua>> {
        if !self.is_c_site(site, event) {
            return Ok(None);
        }
        let operands = Operand::all(site, values);
        let first = or_decline!(operands.into_iter().find(|&operand| self.operand_tags(operand).contains(Tag::CData)));
        let operate = |builder: &mut Self, data: Typed| {
            let operands =
                operands.map(|own| if own.value == first.value { Operand { value: data.value, ..own } } else { own });
            builder.operate_on_terms(event, operands)
        };
        self.on_c_types(first, operate, |builder| builder.general_form_at(site, 0, event, &values)).map(Some)
    }

    /// An operand's part in an operation, and its type if it is C data.
    fn term(&mut self, operand: Operand, wants_value: bool) -> Built<Option<(Term, Option<TypeId>)>> {
        let tags = self.operand_tags(operand);
        if tags.is_within(TagSet::NUMBERS) && !wants_value {
            let (number, _) = or_decline!(self.c_number(operand)?);
            return self
                .on_number(number, |_, _| Ok(Lua::NIL), |_, _| Ok(Lua::NIL))
                .map(|_| Some((Term::Object, None)));
        }
        if tags.is_within(TagSet::NUMBERS) {
            return Ok(self.c_integer(operand)?.map(|integer| (Term::Integer(integer, false), None)));
        }
        let data = or_decline!(if tags == TagSet::of(Tag::CData) { self.typed(operand)? } else { None });
        let term = match or_decline!(data.own.denoted().is_none().then(|| self.c_type(data.id).kind)) {
            Kind::Record => Term::Object,
            Kind::Pointer(_) | Kind::Array(..) | Kind::Function => {
                let (address, target) = or_decline!(self.held_pointer(data));
                Term::Pointer(address, target)
            }
            _ => {
                let number = or_decline!(self.held_number(data));
                Term::Integer(self.truncate(number)?, self.is_unsigned_64(data.id))
            }
        };
        Ok(Some((term, Some(data.own))))
    }

    fn operate_on_terms(&mut self, event: Event, operands: [Operand; 2]) -> Built<Option<Lua>> {
        let is_record = |operand: &Operand| match self.expected_c_types(*operand)[..] {
            [own] if self.operand_tags(*operand) == TagSet::of(Tag::CData) => {
                self.c_type(self.oracle.c_types().referent(own)).kind == Kind::Record
            }
            _ => false,
        };
        let wants_values = !operands.iter().any(is_record) && event != Event::Len;
        let (left, left_type) = or_decline!(self.term(operands[0], wants_values)?);
        let (right, right_type) = or_decline!(self.term(operands[1], wants_values)?);
        let has_object = matches!(left, Term::Object) || matches!(right, Term::Object);
        if wants_values {
            return Ok(match event.arith_op() {
                Some(op) => self.c_arithmetic(op, left, right),
                None => self.c_comparison(event, left, right),
            });
        }
        let values = operands.map(|operand| operand.value);
        // `__eq` is not called for an object and itself. Two operands are known to be different objects only if one of
        // them is virtual, so any other equality is left to the FFI.
        let are_distinct = values.iter().any(|&value| self.state.virtual_object(value).is_some())
            && values[0].payload != values[1].payload;
        if event == Event::Eq && !are_distinct || event != Event::Len && !has_object {
            return Ok(None);
        }
        for id in [left_type, right_type].into_iter().flatten() {
            let handler = or_decline!(self.oracle.metatype_handler(id, event));
            if !handler.is_nil() {
                return self.hand_over(operands[0].site, handler, &values);
            }
        }
        Ok(None)
    }

    /// The result of an operation in 64 bits.
    pub(super) fn wide_result(&mut self, value: ValueId, is_unsigned: bool) -> Lua {
        if is_unsigned { self.new_c_data(TypeId::UINT64, &[value]) } else { Lua::new(Tag::Integer, value) }
    }

    fn wide_arithmetic(&mut self, op: ArithOp, left: ValueId, right: ValueId, is_unsigned: bool) -> ValueId {
        let all_ones = self.integer(-1);
        match op {
            ArithOp::Unm => self.emit(Op::Subtract, &[ValueId::ZERO, left]),
            ArithOp::BNot => self.emit(Op::Xor, &[left, all_ones]),
            ArithOp::Div | ArithOp::IDiv | ArithOp::Mod | ArithOp::Pow => {
                let arguments = [self.count(op as usize), left, right, self.count(is_unsigned.into())];
                self.emit(Op::Helper(Helper::WideArithmetic), &arguments)
            }
            op => self.wrapping_arithmetic(op, left, right),
        }
    }

    fn c_arithmetic(&mut self, op: ArithOp, left: Term, right: Term) -> Option<Lua> {
        use Term::{Integer, Pointer};
        let (address, target, count) = match (op, left, right) {
            (_, Integer(left, first), Integer(right, second)) => {
                let is_unsigned = first || second && !matches!(op, ArithOp::Shl | ArithOp::Shr);
                let result = self.wide_arithmetic(op, left, right, is_unsigned);
                return Some(self.wide_result(result, is_unsigned));
            }
            (ArithOp::Sub, Pointer(left, target), Pointer(right, other)) => {
                let stride = self
                    .c_type(target)
                    .size
                    .filter(|&size| size != 0 && self.oracle.c_types().pointees_agree(target, other))?;
                let (bytes, divisor) = (self.emit(Op::Subtract, &[left, right]), self.count(stride));
                let count = if stride == 1 { bytes } else { self.wide_arithmetic(ArithOp::Div, bytes, divisor, false) };
                return Some(Lua::new(Tag::Integer, count));
            }
            (ArithOp::Add, Pointer(address, target), Integer(count, _))
            | (ArithOp::Add, Integer(count, _), Pointer(address, target)) => (address, target, count),
            (ArithOp::Sub, Pointer(address, target), Integer(count, _)) => {
                (address, target, self.emit(Op::Subtract, &[ValueId::ZERO, count]))
            }
            _ => return None,
        };
        let place = self.element_at(CLocation::At(address, 0), count, self.c_type(target).size?);
        let (id, address) = (self.oracle.c_types().pointer_to(target), self.address_of(place));
        Some(self.new_c_data(id, &[address]))
    }

    fn c_comparison(&mut self, event: Event, left: Term, right: Term) -> Option<Lua> {
        let (left, right, is_unsigned) = match (left, right) {
            (Term::Integer(left, first), Term::Integer(right, second)) => (left, right, first || second),
            (Term::Pointer(left, target), Term::Pointer(right, other))
                if event == Event::Eq || self.oracle.c_types().pointees_agree(target, other) =>
            {
                (left, right, true)
            }
            _ => return None,
        };
        Some(match (event, is_unsigned) {
            (Event::Eq, _) => self.boolean(Condition::Equal, left, right),
            (Event::Lt, false) => self.boolean(Condition::Less, left, right),
            (Event::Le, false) => self.boolean(Condition::LessOrEqual, left, right),
            (Event::Lt, true) => self.boolean(Condition::Below, left, right),
            (Event::Le, true) => self.boolean(Condition::AboveOrEqual, right, left),
            _ => return None,
        })
    }

    /// A word that is zero just when C data is a null pointer.
    pub fn nullness(&mut self, value: Lua) -> ValueId {
        let (id, pointer) = (self.load_type_id(value), self.count(member::C_POINTER as usize));
        let bit = self.emit(Op::And, &[id, pointer]);
        // The first word of anything else may change, but then it does not count.
        let parts = [self.emit(Op::Xor, &[bit, pointer]), self.boxed_word(value)];
        self.emit(Op::Or, &parts)
    }
}
