//! Jumps and loops. Each back edge counts down to a slow path, which polls and considers compiling the loop.
//!
//! An integer loop keeps its index, its last index and its step. A loop over `next` keeps its position in the table
//! in the payload of its closing value, which is nil. Each handler is compiled once for a variable that is a copy, and once
//! for one that is [in place](LoopLayout).

use gibbous_bytecode::number::{Number, Numbers, doubles, integer_limit, iterations_left, last_index};
use gibbous_bytecode::operation::{LoopLayout, LoopRegisters, Register};

use super::{Cursor, Flow};
use crate::cache::{Site, SiteKind};
use crate::call::Step;
use crate::call::builtin::Builtin;
use crate::call::control::{IPAIRS_STEP, NEXT};
use crate::error::Result;
use crate::frame::{Link, UNKNOWN_POSITION};
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::table::Table;
use crate::value::{Tag, Value};

/// A loop's registers, counted from its first.
#[inline(always)]
fn offsets<const IN_PLACE: bool>() -> LoopRegisters {
    LoopRegisters { first: Register(0), layout: if IN_PLACE { LoopLayout::InPlace } else { LoopLayout::Copied } }
}

impl Cursor {
    /// One of the registers of the loop that this instruction starts or steps.
    #[inline(always)]
    fn of_loop(self, offset: Register) -> SlotPtr {
        self.a() + offset.0
    }

    /// The same for the call of its iterator, whose operand is the loop's first variable.
    #[inline(always)]
    fn of_iteration<const IN_PLACE: bool>(self, offset: Register) -> SlotPtr {
        self.a() - (offsets::<IN_PLACE>().results().0 - offset.0)
    }

    #[inline(always)]
    fn jump_back(&mut self) -> Flow {
        if self.site.as_back_edge().count_iteration() {
            Flow::Slow(hot_back_edge)
        } else {
            self.go_to(self.site.jump())
        }
    }

    #[inline(always)]
    pub(super) fn jump(&mut self) -> Flow {
        if self.site.jumps_forward() { self.go_to(self.site.jump()) } else { self.jump_back() }
    }

    #[inline(always)]
    fn start_integer_loop<const IN_PLACE: bool>(&mut self, start: i64, last: Option<i64>, step: i64) -> Flow {
        let Some(mut limit) = last else { return self.go_to(self.site.jump()) };
        let state = offsets::<IN_PLACE>();
        if IN_PLACE {
            if self.site.is_exposed() {
                limit = iterations_left(start, limit, step).unwrap_or(0) as i64;
            }
            self.of_loop(state.step()).set(Value::integer(step));
        }
        self.of_loop(state.limit()).set(Value::integer(limit));
        self.of_loop(state.variable()).set(Value::integer(start));
        self.advance(1)
    }

    fn start_float_loop<const IN_PLACE: bool>(&mut self, start: f64, limit: f64, step: f64) {
        let state = offsets::<IN_PLACE>();
        for (offset, value) in
            [(state.index(), start), (state.limit(), limit), (state.step(), step), (state.variable(), start)]
        {
            self.of_loop(offset).set(Value::float(value));
        }
        self.advance(1);
    }

    #[inline(always)]
    pub(super) fn prepare_numeric_loop<const IN_PLACE: bool>(&mut self) -> Flow {
        let [start, limit, step] = [0, 1, 2].map(|index| (self.a() + index).get().as_integer());
        let step = step.filter(|&step| step != 0 && (IN_PLACE || !self.site.has(Site::WIDENED)));
        let (Some(start), Some(limit), Some(step)) = (start, limit, step) else {
            return Flow::Slow(prepare_any_numeric_loop::<IN_PLACE>);
        };
        self.site.record_operands(Tag::Integer, Tag::Integer);
        self.start_integer_loop::<IN_PLACE>(start, last_index(start, limit, step), step)
    }

    #[inline(always)]
    pub(super) fn step_numeric_loop<const IN_PLACE: bool>(&mut self) -> Flow {
        let state = offsets::<IN_PLACE>();
        let [index, limit, step] =
            [state.index(), state.limit(), state.step()].map(|offset| self.of_loop(offset).payload);
        let next = if self.of_loop(state.step()).tag == Tag::Integer {
            if IN_PLACE && self.site.is_exposed() {
                let Some(left) = limit.checked_sub(1) else { return self.advance(1) };
                self.of_loop(state.limit()).payload = left;
            } else if index == limit {
                return self.advance(1);
            }
            Value::integer(index.wrapping_add(step) as i64)
        } else {
            let (next, limit) = (f64::from_bits(index) + f64::from_bits(step), f64::from_bits(limit));
            let goes_on = if f64::from_bits(step) > 0.0 { next <= limit } else { limit <= next };
            if !goes_on {
                return self.advance(1);
            }
            Value::float(next)
        };
        let (index, variable) = (self.of_loop(state.index()), self.of_loop(state.variable()));
        index.set(next);
        variable.set(next);
        self.jump_back()
    }

    #[inline(always)]
    pub(super) fn prepare_generic_loop<const IN_PLACE: bool, const HOOKED: bool>(&mut self) -> Flow {
        let state = offsets::<IN_PLACE>();
        let (control, mut closing) = (self.of_loop(state.control()), self.of_loop(state.closing()));
        if IN_PLACE {
            let first_control = closing.get();
            closing.set(control.get());
            control.set(first_control);
        }
        let control = control.tag;
        self.site.record_operands(closing.tag, control);
        if closing.tag != Tag::Nil {
            return Flow::Slow(prepare_closing_loop::<IN_PLACE>);
        }
        closing.payload = if control == Tag::Nil { 0 } else { UNKNOWN_POSITION };
        if HOOKED { Flow::Slow(prepare_closing_loop::<IN_PLACE>) } else { self.go_to(self.site.jump()) }
    }

    #[inline(always)]
    pub(super) fn call_iterator<const IN_PLACE: bool, const HOOKED: bool>(&mut self, vm: &mut Vm) -> Flow {
        let (results, state) = (self.a(), offsets::<IN_PLACE>());
        let [iterator, subject, control, mut closing] =
            [state.iterator(), state.subject(), state.control(), state.closing()]
                .map(|offset| self.of_iteration::<IN_PLACE>(offset));
        let (iterator, subject) = (iterator.get(), subject.get());
        if let (Some(table), Some(builtin)) = (subject.as_table(), iterator.as_builtin())
            && self.site.as_call().has_just_called(iterator)
            && (!HOOKED || vm.current.hooks.ignores_calls() && is_stepper(builtin))
        {
            if HOOKED {
                vm.note_return_to(self.base, self.site);
            }
            if std::ptr::eq(builtin, &NEXT) && closing.tag == Tag::Nil && closing.payload != UNKNOWN_POSITION {
                let Some((key, value, position)) = vm.advance(table, closing.payload as usize) else {
                    results.set_nil();
                    return self.advance(1);
                };
                closing.payload = position as u64;
                return self.produce_pair(key, value);
            }
            if let Some(index) = control.get().as_integer().filter(|_| std::ptr::eq(builtin, &IPAIRS_STEP))
                && let Some(index) = table.array_index(index.wrapping_add(1))
                && table.element_tag(index) != Tag::Nil
            {
                return self.produce_pair(Value::integer(index as i64 + 1), table.element(index));
            }
        }
        Flow::Slow(call_iterator::<IN_PLACE>)
    }

    #[inline(always)]
    fn produce_pair(&mut self, key: Value, value: Value) -> Flow {
        self.site.record_result(key.tag);
        self.site.record_second_result(value.tag);
        (self.a() + 1).set(value);
        if let Some(wanted @ 3..) = self.site.as_call().wanted() {
            (self.a() + 2).until(self.a() + wanted).for_each(|slot| slot.set_nil());
        }
        self.produce(key, 1)
    }

    #[inline(always)]
    pub(super) fn step_generic_loop<const IN_PLACE: bool>(&mut self) -> Flow {
        let state = offsets::<IN_PLACE>();
        let (control, mut closing) = (self.of_loop(state.results()).get(), self.of_loop(state.closing()));
        if control.is_nil() {
            return self.advance(1);
        }
        if !IN_PLACE {
            self.of_loop(state.control()).set(control);
        } else if self.site.is_exposed() && closing.tag == Tag::Nil {
            closing.payload = UNKNOWN_POSITION;
        }
        self.jump_back()
    }
}

/// Whether the interpreter can take the steps of this iterator itself.
#[inline(always)]
fn is_stepper(builtin: &Builtin) -> bool {
    std::ptr::eq(builtin, &NEXT) || std::ptr::eq(builtin, &IPAIRS_STEP)
}

fn hot_back_edge(vm: &mut Vm, at: Cursor) -> Result<Step> {
    at.site.as_back_edge().start_round(vm.loop_threshold());
    vm.current.top = at.base;
    vm.current.top = vm.current.frame_end();
    vm.safepoint()?;
    match vm.loop_entry(at.site) {
        Some(address) => Ok(vm.step_to_code(address, 0, 0)),
        None => vm.go_on_at(at.site.jump()),
    }
}

fn prepare_any_numeric_loop<const IN_PLACE: bool>(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let [start, limit, step] = [0, 1, 2].map(|index| (at.a() + index).get());
    at.site.record_operands(start.tag, limit.tag);
    at.site.record_left_operand(step.tag);
    if vm.options.dialect.numbers == Numbers::Doubles {
        return prepare_loop_of_doubles::<IN_PLACE>(vm, at, [start, limit, step]);
    }
    let number = Vm::loop_operand;
    if let (Some(start), Some(step)) = (start.as_integer(), step.as_integer()) {
        if step == 0 {
            return Err(vm.runtime_error("'for' step is zero"));
        }
        let limit = match number(vm, limit, "limit")? {
            Number::Integer(limit) => Some(limit),
            Number::Float(limit) => integer_limit(limit, step),
        };
        at.start_integer_loop::<IN_PLACE>(start, limit.and_then(|limit| last_index(start, limit, step)), step);
        return vm.go_on_at(at.site);
    }
    let (limit, step) = (number(vm, limit, "limit")?.to_float(), number(vm, step, "step")?.to_float());
    let start = number(vm, start, "initial value")?.to_float();
    if step == 0.0 {
        return Err(vm.runtime_error("'for' step is zero"));
    }
    if if step > 0.0 { limit < start } else { start < limit } {
        return vm.go_on_at(at.site.jump());
    }
    at.start_float_loop::<IN_PLACE>(start, limit, step);
    vm.go_on_at(at.site)
}

fn prepare_loop_of_doubles<const IN_PLACE: bool>(vm: &mut Vm, mut at: Cursor, values: [Value; 3]) -> Result<Step> {
    let start = vm.loop_operand(values[0], "initial value")?.to_float();
    let limit = vm.loop_operand(values[1], "limit")?.to_float();
    let step = vm.loop_operand(values[2], "step")?.to_float();
    if !at.site.has(Site::WIDENED)
        && let Some([start, limit, step]) = doubles::integer_loop(start, limit, step)
    {
        at.a().set(Value::integer(start));
        (at.a() + 2).set(Value::integer(step));
        at.start_integer_loop::<IN_PLACE>(start, last_index(start, limit, step), step);
        return vm.go_on_at(at.site);
    }
    at.site.flags |= Site::WIDENED;
    let runs = if step.is_sign_positive() { start <= limit } else { limit <= start };
    if !runs {
        return vm.go_on_at(at.site.jump());
    }
    // A loop that starts with a step of zero never ends. Stepping takes it to go down, so it needs its start as its limit.
    at.start_float_loop::<IN_PLACE>(start, if step == 0.0 { start } else { limit }, step);
    vm.go_on_at(at.site)
}

fn prepare_closing_loop<const IN_PLACE: bool>(vm: &mut Vm, at: Cursor) -> Result<Step> {
    vm.mark_to_close(at.of_loop(offsets::<IN_PLACE>().closing()))?;
    // To hooks, the first call of the iterator is part of this instruction.
    vm.current.hooks.resumes_instruction = vm.current.hooks.mask() != 0;
    vm.go_on_at(at.site.jump())
}

fn call_iterator<const IN_PLACE: bool>(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (function, state) = (at.a(), offsets::<IN_PLACE>());
    let mut closing = at.of_iteration::<IN_PLACE>(state.closing());
    let [iterator, subject, control] =
        [state.iterator(), state.subject(), state.control()].map(|offset| at.of_iteration::<IN_PLACE>(offset).get());
    let was_linked = at.site.as_call().has_just_called(iterator);
    let is_hooked = vm.current.hooks.mask() != 0 || at.site.kind == SiteKind::Trap;
    if !was_linked {
        vm.record_target(at.site, iterator);
    }
    let is_next = iterator.is_identical(Value::builtin(&NEXT)) && closing.tag == Tag::Nil;
    if let Some(table) = subject.as_table().filter(|_| is_next && !is_hooked)
        && let Some(position) = vm.position_after(table, control)
    {
        closing.payload = position as u64;
        return Ok(Step::Interpret);
    }
    if is_next {
        closing.payload = UNKNOWN_POSITION;
    }
    if iterator.is_identical(Value::builtin(&IPAIRS_STEP)) {
        let is_plain = |table: &Gc<Table>| table.metatable.is_none();
        at.site.flags |= if subject.tag != Tag::Table {
            Site::NOT_TABLE
        } else if subject.as_table().filter(is_plain).is_none() {
            Site::INHERITED
        } else {
            0
        };
        if let (Some(table), Some(index), false) =
            (subject.as_table().filter(is_plain), control.as_integer(), is_hooked)
        {
            let (key, value) = (index.wrapping_add(1), table.get_integer(index.wrapping_add(1)));
            at.site.flags |= if value.is_nil() { Site::MISSED } else { 0 };
            at.site.flags |= if table.may_have_beyond(key) { Site::HASHED } else { 0 };
            if value.is_nil() {
                at.produce(value, 1)
            } else {
                at.produce_pair(Value::integer(key), value)
            };
            return vm.go_on_at(at.site);
        }
    }
    function.set(iterator);
    (function + 1).set(subject);
    (function + 2).set(control);
    vm.current.top = function + 3;
    if is_hooked && iterator.tag == Tag::Builtin {
        vm.current.base = function + 1;
        function.start_frame(iterator, Link::interpreted(at.site));
        return super::calls::run_native_hooked(vm, at.site, iterator);
    }
    vm.enter(function, Link::interpreted(at.site))
}
