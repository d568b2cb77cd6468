//! Arithmetic and comparison on C data: 64-bit integers, pointers, and the handlers of metatypes.

use gibbous_bytecode::number::ArithOp;
use gibbous_ffi::types::{Kind, TypeId};
use gibbous_vm::call::ffi::BitOperation::ShiftRightSigned;
use gibbous_vm::deopt::Reason;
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
    /// With whether it is a `uint64_t`. A float is truncated once that is known of both operands.
    Number(Lua, bool),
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
        let find = |test: fn(TagSet) -> bool| operands.into_iter().find(|&operand| test(self.operand_tags(operand)));
        let always_c_data = find(|tags| tags == TagSet::of(Tag::CData));
        let first = or_decline!(always_c_data.or_else(|| find(|tags| tags.contains(Tag::CData))));
        let in_general = |builder: &mut Self| builder.general_form_at(site, 0, event, &values);
        let operate = |builder: &mut Self, data: Typed| {
            let operands =
                operands.map(|own| if own.value == first.value { Operand { value: data.value, ..own } } else { own });
            builder.for_each_kind(&operands, &mut |builder, operands| {
                let result = builder.operate_on_terms(event, [operands[0], operands[1]])?;
                result.map_or_else(|| in_general(builder), Ok).map(Some)
            })
        };
        self.on_c_types(first, operate, in_general).map(Some)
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
            return Ok(self.c_number(operand)?.map(|(number, _)| (Term::Number(number, false), None)));
        }
        if tags == TagSet::of(Tag::Nil) {
            self.expect_tag(operand.value, Tag::Nil)?;
            return Ok(Some((
                if wants_value { Term::Pointer(ValueId::ZERO, TypeId::VOID) } else { Term::Object },
                None,
            )));
        }
        let data = or_decline!(if tags == TagSet::of(Tag::CData) { self.typed(operand)? } else { None });
        let term = match or_decline!(data.own.denoted().is_none().then(|| self.c_type(data.id).kind)) {
            Kind::Record => Term::Object,
            Kind::Pointer(_) | Kind::Array(..) | Kind::Function => {
                let (address, target) = or_decline!(self.held_pointer(data));
                Term::Pointer(address, target)
            }
            _ => Term::Number(or_decline!(self.held_number(data)), self.is_unsigned_64(data.id)),
        };
        Ok(Some((term, Some(data.own))))
    }

    fn operate_on_terms(&mut self, event: Event, operands: [Operand; 2]) -> Built<Option<Lua>> {
        let is_record = |&operand: &Operand| self.expected_kind(operand) == Some(Kind::Record);
        let wants_values = !operands.iter().any(is_record) && event != Event::Len;
        let (left, left_type) = or_decline!(self.term(operands[0], wants_values)?);
        let (right, right_type) = or_decline!(self.term(operands[1], wants_values)?);
        let has_object = matches!(left, Term::Object) || matches!(right, Term::Object);
        if wants_values {
            return match event.arith_op() {
                Some(op) => self.c_arithmetic(op, left, right),
                None => self.c_comparison(event, left, right),
            };
        }
        let mut values = operands.map(|operand| operand.value);
        if event == Event::Len && !self.oracle.dialect().runtime.asks_tables_for_length {
            values[1] = Lua::NIL;
        }
        // `__eq` is not called for an object and itself. Two operands are known to be different objects only if one of
        // them is virtual, so any other equality is left to the FFI.
        let has_nil = values.iter().any(|value| value.is(Tag::Nil));
        let are_distinct = has_nil
            || values.iter().any(|&value| self.state.virtual_object(value).is_some())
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
        // No struct lies at the null address.
        Ok((event == Event::Eq && has_nil).then_some(Lua::boolean(false)))
    }

    /// The result of an operation in 64 bits.
    pub(super) fn wide_result(&mut self, value: ValueId, is_unsigned: bool) -> Lua {
        let is_boxed = is_unsigned || self.c_facts().boxes_wide_integers;
        if is_boxed {
            self.new_c_data(TypeId::integer(8, !is_unsigned), &[value])
        } else {
            Lua::new(Tag::Integer, value)
        }
    }

    fn wide_arithmetic(&mut self, op: ArithOp, left: ValueId, right: ValueId, is_unsigned: bool) -> ValueId {
        let all_ones = self.integer(-1);
        match op {
            ArithOp::Unm => self.emit(Op::Subtract, &[ValueId::ZERO, left]),
            ArithOp::BNot => self.emit(Op::Xor, &[left, all_ones]),
            ArithOp::Div | ArithOp::Mod if self.known_integer(right).is_some_and(|divisor| divisor > 1) => {
                self.divide_by_constant(op, left, right, is_unsigned)
            }
            ArithOp::Div | ArithOp::IDiv | ArithOp::Mod | ArithOp::Pow => {
                let arguments = [self.count(op as usize), left, right, self.count(is_unsigned.into())];
                self.emit(Op::Helper(Helper::WideArithmetic), &arguments)
            }
            op => self.wrapping_arithmetic(op, left, right),
        }
    }

    /// C's `/` or `%` by a constant above 1, out of the division that rounds down, which becomes a product.
    fn divide_by_constant(&mut self, op: ArithOp, dividend: ValueId, divisor: ValueId, is_unsigned: bool) -> ValueId {
        let constant = self.known_integer(divisor).expect("the divisor is a constant") as u64;
        let [last_bit, one_right] = [63, -1].map(|count| self.integer(count));
        let quotient = if is_unsigned && constant.is_power_of_two() {
            let shift = constant.ilog2();
            return if op == ArithOp::Div {
                self.extract(dividend, shift, 64, false)
            } else {
                self.extract(dividend, 0, shift, false)
            };
        } else if is_unsigned {
            // Half the dividend is not negative. Twice its quotient is right, or one too small.
            let half = self.emit(Op::ShiftLeft, &[dividend, one_right]);
            let of_half = self.emit(Op::FloorDivide, &[half, divisor]);
            let estimate = self.emit(Op::Add, &[of_half, of_half]);
            let product = self.emit(Op::Multiply, &[estimate, divisor]);
            let rest = self.emit(Op::Subtract, &[dividend, product]);
            let shortfall = self.emit(Op::Compare(Condition::AboveOrEqual), &[rest, divisor]);
            self.emit(Op::Add, &[estimate, shortfall])
        } else {
            // A negative dividend is raised by one less than the divisor, so that rounding down goes toward zero.
            let (sign, most) = (self.emit(Op::Wide(ShiftRightSigned), &[dividend, last_bit]), self.add(divisor, -1));
            let bias = self.emit(Op::And, &[sign, most]);
            let raised = self.emit(Op::Add, &[dividend, bias]);
            self.emit(Op::FloorDivide, &[raised, divisor])
        };
        if op == ArithOp::Div {
            return quotient;
        }
        let product = self.emit(Op::Multiply, &[quotient, divisor]);
        self.emit(Op::Subtract, &[dividend, product])
    }

    fn c_arithmetic(&mut self, op: ArithOp, left: Term, right: Term) -> Built<Option<Lua>> {
        use Term::{Number, Pointer};
        let (address, target, count) = match (op, left, right) {
            (_, Number(left, first), Number(right, second)) => {
                let is_unsigned = first || second && !matches!(op, ArithOp::Shl | ArithOp::Shr);
                let (left, right) = (self.truncate(left, is_unsigned)?, self.truncate(right, is_unsigned)?);
                let result = self.wide_arithmetic(op, left, right, is_unsigned);
                return Ok(Some(self.wide_result(result, is_unsigned)));
            }
            (ArithOp::Sub, Pointer(left, target), Pointer(right, other)) => {
                let agree = self.oracle.c_types().pointees_agree(target, other);
                let stride = or_decline!(self.c_type(target).size.filter(|&size| size != 0 && agree));
                let (bytes, divisor) = (self.emit(Op::Subtract, &[left, right]), self.count(stride));
                let count = if stride == 1 { bytes } else { self.wide_arithmetic(ArithOp::Div, bytes, divisor, false) };
                if self.has_only_doubles() {
                    self.guard_fits(count);
                }
                return Ok(Some(Lua::new(Tag::Integer, count)));
            }
            (ArithOp::Add, Pointer(address, target), Number(count, _))
            | (ArithOp::Add, Number(count, _), Pointer(address, target)) => {
                (address, target, self.truncate(count, false)?)
            }
            (ArithOp::Sub, Pointer(address, target), Number(count, _)) => {
                let count = self.truncate(count, false)?;
                (address, target, self.emit(Op::Subtract, &[ValueId::ZERO, count]))
            }
            _ => return Ok(None),
        };
        let place = self.element_at(CLocation::At(address, 0), count, or_decline!(self.c_type(target).size));
        let (id, address) = (self.oracle.c_types().pointer_to(target), self.address_of(place));
        Ok(Some(self.new_c_data(id, &[address])))
    }

    fn c_comparison(&mut self, event: Event, left: Term, right: Term) -> Built<Option<Lua>> {
        let (left, right, is_unsigned) = match (left, right) {
            (Term::Number(left, first), Term::Number(right, second)) => {
                let is_unsigned = first || second;
                (self.truncate(left, is_unsigned)?, self.truncate(right, is_unsigned)?, is_unsigned)
            }
            (Term::Pointer(left, target), Term::Pointer(right, other))
                if event == Event::Eq || self.oracle.c_types().pointees_agree(target, other) =>
            {
                (left, right, true)
            }
            _ => return Ok(None),
        };
        Ok(Some(match (event, is_unsigned) {
            (Event::Eq, _) => self.boolean(Condition::Equal, left, right),
            (Event::Lt, false) => self.boolean(Condition::Less, left, right),
            (Event::Le, false) => self.boolean(Condition::LessOrEqual, left, right),
            (Event::Lt, true) => self.boolean(Condition::Below, left, right),
            (Event::Le, true) => self.boolean(Condition::AboveOrEqual, right, left),
            _ => return Ok(None),
        }))
    }

    /// Whether `== nil` at the current instruction is just a test for a null pointer. Where a metatype may have a say,
    /// that holds until the instruction has met anything but a pointer, for which it then exits.
    pub fn is_null_test(&mut self, value: Lua) -> Built<bool> {
        if self.c_facts().compares_as_tables {
            return Ok(true);
        }
        if self.site().has_met_c_data() || self.is_hopeless() {
            return Ok(false);
        }
        let (id, pointer) = (self.load_type_id(value), self.count(member::C_POINTER as usize));
        self.guard(Condition::Overlapping, id, pointer, Reason::Type).map(|()| true)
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
