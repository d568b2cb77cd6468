//! Jumps and loops. Each back edge counts down to a slow path, which polls and considers compiling the loop.
//!
//! An integer loop keeps its index, its last index and its step. A loop over `next` keeps its position in the table
//! in the payload of its closing value, which is nil.

use gibbous_bytecode::number::{Number, integer_limit, last_index};

use super::{Cursor, Flow};
use crate::cache::{Site, SiteKind};
use crate::call::Step;
use crate::call::builtin::Builtin;
use crate::call::control::{IPAIRS_STEP, NEXT};
use crate::error::Result;
use crate::frame::{Link, UNKNOWN_POSITION};
use crate::heap::Gc;
use crate::state::Vm;
use crate::table::Table;
use crate::value::{Tag, Value};

impl Cursor {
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
    fn start_integer_loop(&mut self, start: i64, last: Option<i64>) -> Flow {
        let Some(last) = last else { return self.go_to(self.site.jump()) };
        (self.a() + 1).set(Value::integer(last));
        (self.a() + 3).set(Value::integer(start));
        self.advance(1)
    }

    #[inline(always)]
    pub(super) fn prepare_numeric_loop(&mut self) -> Flow {
        let [start, limit, step] = [0, 1, 2].map(|index| (self.a() + index).get().as_integer());
        let (Some(start), Some(limit), Some(step)) = (start, limit, step.filter(|&step| step != 0)) else {
            return Flow::Slow(prepare_any_numeric_loop);
        };
        self.site.record_operands(Tag::Integer, Tag::Integer);
        self.start_integer_loop(start, last_index(start, limit, step))
    }

    #[inline(always)]
    pub(super) fn step_numeric_loop(&mut self) -> Flow {
        let state = self.a();
        let (index, limit, step) = (state.payload, (state + 1).payload, (state + 2).payload);
        let next = if (state + 2).tag == Tag::Integer {
            if index == limit {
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
        state.set(next);
        (state + 3).set(next);
        self.jump_back()
    }

    #[inline(always)]
    pub(super) fn prepare_generic_loop<const HOOKED: bool>(&mut self) -> Flow {
        let mut closing = self.a() + 3;
        let control = (self.a() + 2).tag;
        self.site.record_operands(closing.tag, control);
        if closing.tag != Tag::Nil {
            return Flow::Slow(prepare_closing_loop);
        }
        closing.payload = if control == Tag::Nil { 0 } else { UNKNOWN_POSITION };
        if HOOKED { Flow::Slow(prepare_closing_loop) } else { self.go_to(self.site.jump()) }
    }

    #[inline(always)]
    pub(super) fn call_iterator<const HOOKED: bool>(&mut self, vm: &mut Vm) -> Flow {
        let results = self.a();
        let (iterator, subject, mut closing) = ((results - 4).get(), (results - 3).get(), results - 1);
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
            if let Some(index) = (results - 2).get().as_integer().filter(|_| std::ptr::eq(builtin, &IPAIRS_STEP))
                && let Some(index) = table.array_index(index.wrapping_add(1))
                && table.element_tag(index) != Tag::Nil
            {
                return self.produce_pair(Value::integer(index as i64 + 1), table.element(index));
            }
        }
        Flow::Slow(call_iterator)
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
    pub(super) fn step_generic_loop(&mut self) -> Flow {
        let control = (self.a() + 4).get();
        if control.is_nil() {
            return self.advance(1);
        }
        (self.a() + 2).set(control);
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

fn prepare_any_numeric_loop(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let [start, limit, step] = [0, 1, 2].map(|index| (at.a() + index).get());
    at.site.record_operands(start.tag, limit.tag);
    at.site.record_left_operand(step.tag);
    let number = |vm: &mut Vm, value: Value, role: &str| {
        value.to_number().ok_or_else(|| {
            let found = vm.type_name(value);
            vm.runtime_error_from(&[b"bad 'for' ", role.as_bytes(), b" (number expected, got ", found, b")"])
        })
    };
    if let (Some(start), Some(step)) = (start.as_integer(), step.as_integer()) {
        if step == 0 {
            return Err(vm.runtime_error("'for' step is zero"));
        }
        let limit = match number(vm, limit, "limit")? {
            Number::Integer(limit) => Some(limit),
            Number::Float(limit) => integer_limit(limit, step),
        };
        at.start_integer_loop(start, limit.and_then(|limit| last_index(start, limit, step)));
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
    [start, limit, step, start]
        .into_iter()
        .enumerate()
        .for_each(|(index, value)| (at.a() + index).set(Value::float(value)));
    vm.go_on_at(at.site.next())
}

fn prepare_closing_loop(vm: &mut Vm, at: Cursor) -> Result<Step> {
    vm.mark_to_close(at.a() + 3)?;
    // To hooks, the first call of the iterator is part of this instruction.
    vm.current.hooks.resumes_instruction = vm.current.hooks.mask() != 0;
    vm.go_on_at(at.site.jump())
}

fn call_iterator(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (function, mut closing) = (at.a(), at.a() - 1);
    let (iterator, subject, control) = ((function - 4).get(), (function - 3).get(), (function - 2).get());
    let was_linked = at.site.as_call().has_just_called(iterator);
    let is_hooked = vm.current.hooks.mask() != 0 || at.site.kind == SiteKind::Trap;
    if !was_linked {
        vm.record_target(at.site, iterator);
    }
    let is_next = iterator.is_identical(Value::builtin(&NEXT)) && closing.tag == Tag::Nil;
    if let Some(table) = subject.as_table().filter(|_| is_next && !is_hooked)
        && let Some(position) = table.position_after(&vm.shapes, control)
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
    (function - 4).copy_down(function, 3);
    vm.current.top = function + 3;
    if is_hooked && iterator.tag == Tag::Builtin {
        vm.current.base = function + 1;
        function.start_frame(iterator, Link::interpreted(at.site));
        return super::calls::run_native_hooked(vm, at.site, iterator);
    }
    vm.enter(function, Link::interpreted(at.site))
}
