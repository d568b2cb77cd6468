//! Calls, returns, and the closing of variables at the end of a scope.

use super::{Cursor, Flow};
use crate::cache::{Site, SiteKind, SitePtr};
use crate::call::builtin::HIDDEN;
use crate::call::{Step, receive_results};
use crate::error::Result;
use crate::frame::{Link, LinkKind};
use crate::hooks::Hooks;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

impl Cursor {
    /// The end of a call's arguments.
    #[inline(always)]
    fn end_of_list(self, vm: &Vm) -> SlotPtr {
        self.site.as_call().arguments().map_or(vm.current.top, |count| self.a() + (1 + count))
    }

    #[inline(always)]
    pub(super) fn call<const HOOKED: bool>(&mut self, vm: &mut Vm) -> Flow {
        let (function, callee) = (self.a(), self.a().get());
        self.site.as_call().count_call();
        if !self.site.as_call().has_just_called(callee) {
            vm.record_target(self.site, callee);
        }
        if let Some(closure) = callee.as_closure() {
            let (mut prototype, base) = (closure.prototype, function + 1);
            if prototype.heat > 0
                && (prototype.direct_entry == 0 || HOOKED && !vm.can_count_in_code())
                && (!HOOKED || vm.heap.poll.pending() == 0)
                && base + prototype.frame_size as usize <= vm.current.stack_end
            {
                prototype.heat -= 1;
                prototype.receive_arguments(base, self.end_of_list(vm) - base);
                if prototype.is_vararg || HOOKED {
                    vm.current.top = self.end_of_list(vm);
                }
                function.set_word(Link::interpreted(self.site).0);
                self.base = base;
                self.site = prototype.first_site();
                if HOOKED {
                    vm.current.hooks.last_pc = 0;
                    if vm.current.hooks.mask() & Hooks::CALL != 0 && !prototype.is_vararg {
                        return Flow::Slow(report_call);
                    }
                }
                return Flow::Continue;
            }
        }
        match callee.tag {
            Tag::Builtin if !HOOKED => Flow::Slow(|vm, at| call_native(vm, at, Tag::Builtin)),
            Tag::CFunction if !HOOKED => Flow::Slow(|vm, at| call_native(vm, at, Tag::CFunction)),
            Tag::NativeClosure if !HOOKED => Flow::Slow(|vm, at| call_native(vm, at, Tag::NativeClosure)),
            Tag::Builtin | Tag::CFunction | Tag::NativeClosure => Flow::Slow(call_native_hooked),
            _ => Flow::Slow(call),
        }
    }

    #[inline(always)]
    pub(super) fn return_values<const HOOKED: bool>(&mut self, vm: &mut Vm, count: usize) -> Flow {
        let (results, link) = (self.base - 1, (self.base - 1).link());
        if HOOKED {
            if link.kind() != LinkKind::Interpreted || !vm.current.hooks.ignores_calls() || vm.heap.poll.pending() != 0
            {
                return Flow::Slow(return_slowly);
            }
            vm.note_return_to(link.site().base_of_caller(results), link.site());
            vm.note_return_from_lua();
        }
        if link.kind() != LinkKind::Interpreted {
            if link.kind() == LinkKind::Vararg || vm.heap.poll.pending() != 0 {
                return Flow::Slow(return_slowly);
            }
            self.a().copy_down(results, count);
            return Flow::Leave(link, count);
        }
        self.a().copy_down(results, count);
        receive_results(vm.current, link.site(), results, count);
        self.base = link.site().base_of_caller(results);
        self.go_to(link.site().next())
    }

    #[inline(always)]
    pub(super) fn return_many<const HOOKED: bool>(&mut self, vm: &mut Vm) -> Flow {
        match self.site.as_list().count() {
            Some(count) if !self.site.closes() => self.return_values::<HOOKED>(vm, count),
            _ => Flow::Slow(return_slowly),
        }
    }

    #[inline(always)]
    pub(super) fn close(&mut self, vm: &mut Vm) -> Flow {
        vm.close_upvalues(vm.current, self.a());
        if vm.has_to_close(self.a()) { Flow::Slow(close) } else { self.advance(1) }
    }

    /// The slot in which the running function was called.
    #[inline(always)]
    fn origin(self) -> SlotPtr {
        (self.base - 1).origin()
    }
}

fn call(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let callee = at.a().get();
    if !callee.tag.is_function() {
        at.site.flags |= Site::HANDLED;
        vm.record_metatable(at.site, vm.metatable_of(callee));
    }
    vm.current.top = at.end_of_list(vm);
    vm.record_c_call(at.site, at.a());
    vm.enter(at.a(), Link::interpreted(at.site))
}

#[inline(always)]
fn call_native(vm: &mut Vm, at: Cursor, tag: Tag) -> Result<Step> {
    let (mut thread, callee) = (vm.current, at.a().get());
    (thread.base, thread.top) = (at.a() + 1, at.end_of_list(vm));
    if tag == Tag::Builtin {
        vm.record_c_call(at.site, at.a());
    }
    at.a().start_frame(Value { tag, ..callee }, Link::interpreted(at.site));
    let count = vm.invoke(Value { tag, ..callee })?;
    if vm.heap.poll.pending() | u64::from(thread.hooks.mask()) != 0 {
        return vm.finish_native(count);
    }
    return_from_native(vm, at.site, count)
}

fn call_native_hooked(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let (mut thread, callee) = (vm.current, at.a().get());
    thread.top = at.end_of_list(vm);
    vm.record_c_call(at.site, at.a());
    thread.base = at.a() + 1;
    at.a().start_frame(callee, Link::interpreted(at.site));
    run_native_hooked(vm, at.site, callee)
}

/// Runs the native function on top, which the instruction at `site` has called.
#[inline]
pub(super) fn run_native_hooked(vm: &mut Vm, site: SitePtr, callee: Value) -> Result<Step> {
    vm.hook_call(vm.current.top - vm.current.base, false)?;
    let count = vm.invoke(callee)?;
    vm.attend_before_return(count)?;
    return_from_native(vm, site, count)
}

#[inline(always)]
fn return_from_native(vm: &mut Vm, site: SitePtr, count: usize) -> Result<Step> {
    let mut thread = vm.current;
    let results = thread.base - 1;
    (thread.top - count).copy_down(results, count);
    receive_results(thread, site, results, count);
    thread.base = site.base_of_caller(results);
    vm.go_on_at(site.next())
}

/// Tells the hook of the Lua function that has just been entered.
fn report_call(vm: &mut Vm, at: Cursor) -> Result<Step> {
    vm.hook_call(at.closure().prototype.parameter_count.into(), false).map(|()| Step::Interpret)
}

pub(super) fn tail_call(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let (mut thread, mut callee) = (vm.current, at.a().get());
    at.site.as_call().count_call();
    if !at.site.as_call().has_just_called(callee) {
        vm.record_target(at.site, callee);
    }
    thread.top = at.end_of_list(vm);
    vm.record_c_call(at.site, at.a());
    if at.site.closes() {
        vm.close_upvalues(thread, at.base);
    }
    if !callee.tag.is_function() {
        at.site.flags |= Site::HANDLED;
        vm.record_metatable(at.site, vm.metatable_of(callee));
        let counted;
        (callee, counted) = vm.find_call_handler(callee, thread.position(at.a()) + 1)?;
        at = Cursor::of(vm);
        // A Lua function takes over the frame as it is, with that frame's own count of added arguments.
        if counted > 0 && callee.tag != Tag::Closure {
            thread.base = at.a() + 1;
            at.a().start_frame(Value::builtin(&HIDDEN), Link::interpreted(at.site));
            return vm.enter_diverted(callee, counted);
        }
        at.a().set(callee);
    }
    // A native function is called as usual, and the next instruction returns its results.
    let Some(closure) = callee.as_closure() else { return vm.enter(at.a(), Link::interpreted(at.site)) };
    let (origin, count) = (at.origin(), thread.top - at.a() - 1);
    (at.a() + 1).copy_down(origin + 1, count);
    (thread.base, thread.top) = (origin + 1, origin + 1 + count);
    vm.enter_closure(closure, origin.link().tail_called())
}

fn return_slowly(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let mut thread = vm.current;
    let count = match at.kind() {
        SiteKind::ReturnNothing => 0,
        SiteKind::ReturnOne => 1,
        _ => at.site.as_list().count().unwrap_or_else(|| at.a().until(thread.top).count()),
    };
    thread.top = at.a() + count;
    if at.site.closes() {
        vm.close_upvalues(thread, at.base);
        if let Some(variable) = vm.next_to_close(at.base) {
            return call_close_method(vm, at.site, variable, count);
        }
    }
    if thread.hooks.mask() != 0 {
        thread.site = at.site.offset(-isize::from(thread.is_ending_tail_call()));
        vm.hook_return(count)?;
        thread.site = at.site;
        at = Cursor::of(vm);
    }
    vm.review_before_leaving()?;
    let (results, link) = (at.origin(), at.origin().link());
    at.a().copy_down(results, count);
    if link.kind() == LinkKind::Interpreted {
        vm.resume_caller(results, link, count)
    } else {
        Ok(vm.step_to_return(results, link, count))
    }
}

fn close(vm: &mut Vm, at: Cursor) -> Result<Step> {
    vm.current.top = at.base;
    match vm.next_to_close(at.a()) {
        Some(variable) => call_close_method(vm, at.site, variable, 0),
        None => vm.go_on_at(at.site.next()),
    }
}

/// The instruction runs again afterwards, with `pending` values to return.
fn call_close_method(vm: &mut Vm, site: SitePtr, variable: SlotPtr, pending: usize) -> Result<Step> {
    let (call, count) = vm.call_to_close(variable.get(), None);
    vm.call_metamethod(site, pending, &call[..count])
}

pub(super) fn declare_to_close(vm: &mut Vm, at: Cursor) -> Result<Step> {
    vm.mark_to_close(at.a())?;
    vm.go_on_at(at.site.next())
}
