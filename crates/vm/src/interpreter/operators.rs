//! Operators and tests: inline for numbers and plain values, and otherwise by their general meaning.

use gibbous_bytecode::number::{self, ArithOp, Number, doubles};

use super::{Cursor, Flow};
use crate::cache::{Site, SiteKind, SitePtr};
use crate::call::Step;
use crate::error::Result;
use crate::semantics::{Comparison, Event, Outcome};
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

impl Cursor {
    /// Runs `action` if both operands are numbers, with a copy of it for each of the common pairs of tags.
    #[inline(always)]
    fn on_numbers<T>(&mut self, left: Value, right: Value, action: impl Fn(Number, Number) -> T) -> Option<T> {
        if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) {
            self.site.record_operands(Tag::Integer, Tag::Integer);
            return Some(action(Number::Integer(left), Number::Integer(right)));
        }
        if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
            self.site.record_operands(Tag::Float, Tag::Float);
            return Some(action(Number::Float(left), Number::Float(right)));
        }
        let numbers = (left.as_number()?, right.as_number()?);
        self.site.record_operands(left.tag, right.tag);
        Some(action(numbers.0, numbers.1))
    }

    /// Success skips the next instruction, which handles everything else.
    #[inline(always)]
    pub(super) fn arithmetic(&mut self, op: ArithOp, left: Value, right: Value) -> Flow {
        let target = self.a();
        let done = self.on_numbers(
            left,
            right,
            #[inline(always)]
            |left, right| number::arith(op, left, right).map(|result| target.set(result.into())).is_ok(),
        );
        if done == Some(true) { self.advance(2) } else { self.advance(1) }
    }

    /// Once a site has had to give a float for two integer forms, it always does. What follows it then sees one form, and
    /// the one that optimized code will give.
    #[inline(always)]
    fn on_doubles(mut site: SitePtr, op: ArithOp, left: Number, right: Number) -> Value {
        if let (Number::Integer(left), Number::Integer(right), false) = (left, right, site.has(Site::WIDENED)) {
            match doubles::integer_arithmetic(op, left, right) {
                Some(result) => return Value::integer(result),
                None => site.flags |= Site::WIDENED,
            }
        }
        Value::float(doubles::float_arithmetic(op, left.to_float(), right.to_float()))
    }

    #[inline(always)]
    pub(super) fn double_arithmetic(&mut self, op: ArithOp, left: Value, right: Value) -> Flow {
        let (target, site) = (self.a(), self.site);
        let done = self.on_numbers(
            left,
            right,
            #[inline(always)]
            |left, right| target.set(Cursor::on_doubles(site, op, left, right)),
        );
        if done.is_some() { self.advance(2) } else { self.advance(1) }
    }

    #[inline(always)]
    pub(super) fn negate_double(&mut self) -> Flow {
        let operand = self.b();
        self.site.record_subject(operand.tag);
        match operand.as_number() {
            Some(number) => self.produce(Cursor::on_doubles(self.site, ArithOp::Unm, number, number), 1),
            None => Flow::Slow(unary_metamethod),
        }
    }

    #[inline(always)]
    pub(super) fn bits(&mut self, right: Value) -> Flow {
        let (op, left) = (self.site.bit_operator(), self.b());
        self.site.record_operands(left.tag, right.tag);
        match left.as_number().zip(right.as_number()) {
            Some((left, right)) => self.produce(Value::integer(op.on_numbers(left, right).into()), 1),
            None => Flow::Slow(bits_of_c_data),
        }
    }

    #[inline(always)]
    pub(super) fn unary(&mut self, op: ArithOp) -> Flow {
        let operand = self.b();
        self.site.record_subject(operand.tag);
        match operand.as_number().map(|number| number::arith(op, number, number)) {
            Some(Ok(result)) => self.produce(result.into(), 1),
            _ => Flow::Slow(unary_metamethod),
        }
    }

    #[inline(always)]
    pub(super) fn length(&mut self, vm: &mut Vm) -> Flow {
        let operand = self.b();
        self.site.record_subject(operand.tag);
        let length = match operand.tag {
            Tag::Table if operand.table().metatable.is_none() => vm.raw_length(operand.table()),
            Tag::String => operand.string().length,
            _ => return Flow::Slow(unary_metamethod),
        };
        self.produce(Value::integer(length as i64), 1)
    }

    /// Takes the jump that follows a test if `condition` is what the test wants.
    #[inline(always)]
    pub(super) fn branch(&mut self, condition: bool) -> Flow {
        if condition == self.site.jumps_if() {
            // Keeps this a branch: a conditional move would make the next dispatch wait for the condition.
            std::hint::black_box(());
            self.site.count_outcome(true);
            self.go_to(self.site.jump())
        } else {
            self.site.count_outcome(false);
            self.advance(2)
        }
    }

    #[inline(always)]
    pub(super) fn test(&mut self) -> Flow {
        let value = self.a().get();
        self.site.record_left_operand(value.tag);
        self.branch(value.is_true())
    }

    #[inline(always)]
    pub(super) fn test_and_set(&mut self) -> Flow {
        let value = self.b();
        self.site.record_left_operand(value.tag);
        if value.is_true() == self.site.jumps_if() {
            self.a().set(value);
        }
        self.branch(value.is_true())
    }

    #[inline(always)]
    pub(super) fn equal(&mut self, vm: &Vm) -> Flow {
        let (left, right) = (self.a().get(), self.b());
        self.site.record_operands(left.tag, right.tag);
        let is_equal = left.raw_equals(right);
        let may_have_handler = || match left.tag.max(right.tag) {
            Tag::CData => true,
            tag if tag <= Tag::String || left.tag != right.tag => false,
            _ => vm.metatable_of(left).or(vm.metatable_of(right)).is_some(),
        };
        if !is_equal && may_have_handler() {
            return Flow::Slow(compare_slowly);
        }
        self.branch(is_equal)
    }

    #[inline(always)]
    pub(super) fn equal_to_constant(&mut self) -> Flow {
        let value = self.a().get();
        self.site.record_left_operand(value.tag);
        if value.tag == Tag::CData {
            return Flow::Slow(compare_slowly);
        }
        self.branch(value.raw_equals(self.site.constant()))
    }

    #[inline(always)]
    pub(super) fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Flow {
        let result = self.on_numbers(
            left,
            right,
            #[inline(always)]
            |left, right| {
                if comparison == Comparison::Less {
                    number::less_than(left, right)
                } else {
                    number::less_equal(left, right)
                }
            },
        );
        match result {
            Some(result) => self.branch(result),
            None => Flow::Slow(compare_slowly),
        }
    }
}

impl Vm {
    pub(super) fn concatenate_registers(&mut self, first: SlotPtr, mut count: usize) -> Result<Step> {
        let site = self.current.site;
        while count > 1 {
            let run = first.until(first + count).rev().take_while(|slot| slot.get().is_text()).count();
            if run < 2 {
                let (left, right) = ((first + (count - 2)).get(), (first + (count - 1)).get());
                self.record_handler(site, [left, right], Event::Concat);
                let outcome = self.concatenate(left, right, count - 2)?;
                return self.conclude_with(site, count, outcome);
            }
            let start = first + (count - run);
            start.set(self.retrying(|vm| vm.join(start.until(first + count).map(SlotPtr::get)))?.into());
            count -= run - 1;
        }
        self.finish_allocation(first, site.next())
    }
}

pub(super) fn binary_metamethod(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (op, has_constant) = (at.site.as_fallback().op(), at.site.kind == SiteKind::FallbackConstant);
    let (mut left, mut right) = (at.a().get(), if has_constant { at.site.constant() } else { at.b() });
    if at.site.as_fallback().is_constant_first() {
        std::mem::swap(&mut left, &mut right);
    }
    at.site.record_operands(left.tag, right.tag);
    vm.record_handler(at.site, [left, right], Event::of(op));
    if left.tag == Tag::Integer && right.tag == Tag::Integer {
        // A division by zero, which is the error of the arithmetic itself and has no metamethod to name.
        vm.current.site = at.site.offset(-1);
    }
    let outcome = vm.arithmetic(op, left, right)?;
    vm.conclude(at.site, outcome)
}

fn bits_of_c_data(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let (left, right) = (at.b(), if at.kind() == SiteKind::Bits { at.c() } else { at.site.constant() });
    vm.record_c_operands(at.site, [left, right].into_iter());
    vm.warm_by_c_operation(at.base);
    at.a().set(vm.retrying(|vm| vm.bit_operation(at.site.bit_operator(), left, right))?);
    vm.go_on_at(at.site.next())
}

fn unary_metamethod(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let operand = at.b();
    at.site.flags |= Site::INHERITED;
    vm.record_metatable(at.site, vm.metatable_of(operand));
    let outcome = match at.kind() {
        SiteKind::Unm | SiteKind::UnmDouble => vm.arithmetic(ArithOp::Unm, operand, operand),
        SiteKind::BNot => vm.arithmetic(ArithOp::BNot, operand, operand),
        _ => vm.length(operand),
    }?;
    vm.conclude(at.site, outcome)
}

fn compare_slowly(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (left, right) = match at.kind() {
        SiteKind::Equal | SiteKind::Less | SiteKind::LessOrEqual => (at.a().get(), at.b()),
        SiteKind::EqualConstant | SiteKind::EqualNumber | SiteKind::LessThanNumber | SiteKind::AtMostNumber => {
            (at.a().get(), at.site.constant())
        }
        _ => (at.site.constant(), at.a().get()),
    };
    at.site.record_operands(left.tag, right.tag);
    let (event, outcome) = match at.kind() {
        SiteKind::Equal | SiteKind::EqualConstant | SiteKind::EqualNumber => {
            at.site.flags |= Site::INHERITED;
            (Event::Eq, vm.equals(left, right))
        }
        SiteKind::Less | SiteKind::LessThanNumber | SiteKind::GreaterThanNumber => {
            (Event::Lt, vm.compare(Comparison::Less, left, right)?)
        }
        _ => (Event::Le, vm.compare(Comparison::LessOrEqual, left, right)?),
    };
    if !matches!(outcome, Outcome::Value(_)) {
        vm.record_handler(at.site, [left, right], event);
    }
    vm.conclude(at.site, outcome)
}

pub(super) fn concatenate(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (first, count) = (at.a(), at.site.as_list().fixed_count());
    first.until(first + count).for_each(|operand| at.site.record_subject(operand.tag));
    vm.concatenate_registers(first, count)
}
