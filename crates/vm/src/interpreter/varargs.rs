//! Functions that take `...`. The frame moves above the extra arguments, which stay where they were passed.

use super::{Cursor, Flow};
use crate::call::Step;
use crate::error::Result;
use crate::frame::{Link, LinkKind};
use crate::slot::SlotPtr;
use crate::state::Vm;

impl Cursor {
    /// The first of the frame's extra arguments, and how many there are.
    #[inline(always)]
    fn extra_arguments(self, parameters: usize) -> (SlotPtr, usize) {
        let count = (self.base - 1).link().data() - 1 - parameters;
        (self.base - 1 - count, count)
    }

    #[inline(always)]
    pub(super) fn get_vararg(&mut self, vm: &Vm) -> Flow {
        let (first, count) = self.extra_arguments(self.closure().prototype.parameter_count.into());
        let key = self.b();
        self.site.record_subject(key.tag);
        self.load(vm.vararg(first, count, key))
    }
}

/// Moves the function and its parameters above the extra arguments.
#[inline(always)]
fn move_frame(vm: &mut Vm, mut at: Cursor) -> Result<()> {
    let (mut thread, prototype) = (vm.current, at.closure().prototype);
    let parameters = prototype.parameter_count as usize;
    thread.top = thread.top.max(at.base + parameters);
    at.site.record_count(thread.top - at.base - parameters);
    vm.retrying(|vm| vm.ensure_stack(1 + prototype.frame_size as usize))?;
    let (origin, function) = (thread.base - 1, thread.top);
    function.start_frame(origin.function(), Link::new(LinkKind::Vararg, function - origin));
    (origin + 1).copy_down(function + 1, parameters);
    (origin + 1).until(origin + 1 + parameters).for_each(SlotPtr::set_nil);
    (thread.base, thread.top) = (function + 1, function + 1 + parameters);
    Ok(())
}

/// Goes on to the function's body, which is where hooks hear of the call.
#[inline(always)]
fn begin_body(vm: &mut Vm, is_news: bool) -> Result<Step> {
    let mut thread = vm.current;
    thread.site = thread.site.next();
    if thread.hooks.mask() != 0 {
        let at = Cursor::of(vm);
        if is_news {
            vm.hook_call(
                at.closure().prototype.parameter_count.into(),
                (at.base - 1).origin().link().is_tail_called(),
            )?;
        }
        thread.hooks.last_pc = 1;
    }
    Ok(Step::Interpret)
}

pub(super) fn prepare(vm: &mut Vm, at: Cursor) -> Result<Step> {
    move_frame(vm, at)?;
    begin_body(vm, true)
}

pub(super) fn prepare_parameter(vm: &mut Vm, at: Cursor) -> Result<Step> {
    // Optimized code has moved the frame before it starts, and may leave the rest of this instruction to the interpreter.
    let is_new = (at.base - 1).link().kind() != LinkKind::Vararg;
    if is_new {
        move_frame(vm, at)?;
    }
    let (at, mut thread) = (Cursor::of(vm), vm.current);
    at.a().set_nil();
    thread.top = at.a() + 1;
    if at.site.makes_table() {
        let (first, count) = at.extra_arguments(at.a() - at.base);
        at.a().set(vm.retrying(|vm| vm.pack_varargs(first, count))?.into());
        first.until(first + count).for_each(SlotPtr::set_nil);
    }
    begin_body(vm, is_new)
}

/// Gives how many values `...` is to leave, having made room if that is all `count` of them. The stack may have moved.
#[inline(always)]
fn make_room(vm: &mut Vm, mut at: Cursor, count: usize) -> Result<usize> {
    at.site.record_count(count);
    if let Some(wanted) = at.site.as_varargs().wanted() {
        return Ok(wanted);
    }
    vm.current.top = at.a();
    vm.retrying(|vm| vm.ensure_stack(count))?;
    vm.current.top = Cursor::of(vm).a() + count;
    Ok(count)
}

pub(super) fn spread(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let (_, count) = at.extra_arguments(at.site.as_varargs().parameters());
    let wanted = make_room(vm, at, count)?;
    let mut at = Cursor::of(vm);
    (at.base - 1 - count).copy_down(at.a(), count.min(wanted));
    (at.a() + count).until(at.a() + wanted).for_each(SlotPtr::set_nil);
    at.a().until(at.a() + wanted.min(4)).for_each(|slot| at.site.record_result(slot.tag));
    vm.go_on_at(at.site.next())
}

pub(super) fn spread_table(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let parameter = (at.base + at.site.as_varargs().parameters()).get();
    let Some(count) = vm.vararg_table_count(parameter) else {
        return Err(vm.runtime_error("vararg table has no proper 'n'"));
    };
    let wanted = make_room(vm, at, count)?;
    let first = Cursor::of(vm).a();
    (0..wanted).for_each(|index| (first + index).set(parameter.table().vararg_at(index, count)));
    vm.go_on_at(at.site.next())
}
