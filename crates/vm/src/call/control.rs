//! The library functions that are part of the VM, because they transfer control or because loops know them.

use super::Step;
use super::builtin::{Builtin, Intrinsic};
use crate::api::Call;
use crate::cache::SitePtr;
use crate::error::Result;
use crate::frame::{Link, LinkKind};
use crate::heap::Gc;
use crate::object::{Closure, Thread};
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::number::doubles;

pub static PCALL: Builtin = Builtin::new("pcall", |call| pcall(call.vm())).known_as(Intrinsic::Pcall);
pub static XPCALL: Builtin = Builtin::new("xpcall", |call| xpcall(call.vm())).known_as(Intrinsic::Xpcall);
pub static RESUME: Builtin = Builtin::new("resume", |call| resume(call.vm()));
pub static YIELD: Builtin = Builtin::new("yield", |call| Err(call.vm().start_yield(call.vm().argument_count())));
/// The function behind `coroutine.wrap`. Its closure's upvalue is the thread.
pub static WRAPPED: Builtin = Builtin::new("wrapped", |call| resume_wrapped(call.vm()));
pub static NEXT: Builtin = Builtin::new("next", |call| next(call.vm())).known_as(Intrinsic::Next);
/// The iterator that `ipairs` returns.
pub static IPAIRS_STEP: Builtin =
    Builtin::new("ipairs_step", |call| ipairs_step(call.vm())).known_as(Intrinsic::IpairsStep);
/// Calls its first argument with the others, and returns the opposite of the result.
pub(crate) static NEGATE: Builtin =
    Builtin::new("(negate)", |call| call.vm().forward_call(call.vm().current.base, Some(1)));

impl Vm {
    #[inline(always)]
    fn argument_count(&self) -> usize {
        self.current.top - self.current.base
    }

    #[inline(always)]
    fn argument(&self, index: usize) -> Value {
        if index < self.argument_count() { (self.current.base + index).get() } else { Value::NIL }
    }

    /// Ends the running builtin by calling the value in `function` with those above it. The call may yield, and
    /// `wanted` of its results (or all) are the builtin's.
    pub(crate) fn forward_call(&mut self, function: SlotPtr, wanted: Option<usize>) -> Result<usize> {
        let mut thread = self.current;
        let position = thread.position(function);
        self.ensure_stack(1 + wanted.unwrap_or(0))?;
        self.nest()?;
        let below = thread.stack + position;
        below.open_gap(thread.top);
        below.set_continuation(SitePtr::NULL, wanted.map_or(0, |wanted| wanted + 1));
        thread.top = thread.top + 1;
        let step = self.step_to_call(below + 1, Link::new(LinkKind::Forwarded, below - thread.base + 2));
        self.transfer(Ok(step))
    }

    /// Ends the running builtin by a tail call, with its own arguments, to a Lua function.
    pub fn tail_call(&mut self, closure: Gc<Closure>) -> Result<usize> {
        let step = self.enter_closure(closure, (self.current.base - 1).link().tail_called());
        self.transfer(step)
    }

    pub(super) fn finish_forwarded(&mut self, results: SlotPtr, count: usize) -> Result<Step> {
        let mut thread = self.current;
        let wanted = (results - 1).continuation().1.checked_sub(1).unwrap_or(count);
        thread.top.until(results + wanted).for_each(SlotPtr::set_nil);
        thread.top = results + wanted;
        if thread.top_function().is_identical(Value::builtin(&NEGATE)) {
            results.set(Value::boolean(!results.get().is_true()));
        }
        self.finish_native(wanted)
    }
}

/// The frames of `pcall` and `xpcall` are alike: the message handler or nil, then the function called.
fn pcall(vm: &mut Vm) -> Result<usize> {
    if vm.argument_count() == 0 {
        return Err(Call::new(vm).argument_error(1, "value expected"));
    }
    vm.ensure_stack(1)?;
    let mut thread = vm.current;
    thread.base.open_gap(thread.top);
    thread.base.set_nil();
    thread.top = thread.top + 1;
    call_protected(vm, LinkKind::Protected)
}

fn xpcall(vm: &mut Vm) -> Result<usize> {
    let (function, handler) = (vm.argument(0), vm.argument(1));
    if !handler.tag.is_function() {
        let call = Call::new(vm);
        if call.wording() == Wording::LuaJit {
            call.check_any(1)?;
        }
        return Err(call.type_error(2, "function"));
    }
    vm.current.base.set(handler);
    (vm.current.base + 1).set(function);
    call_protected(vm, LinkKind::Handled)
}

#[inline(always)]
fn call_protected(vm: &mut Vm, kind: LinkKind) -> Result<usize> {
    let (function, link) = (vm.current.base + 1, Link::new(kind, 2));
    if let Err(throw) = vm.nest() {
        // The overflow happens inside the protected call, which catches it.
        function.start_frame(Value::builtin(&super::builtin::HIDDEN), link);
        vm.current.base = function + 1;
        vm.nesting += 1;
        return Err(throw);
    }
    let step = vm.step_to_call(function, link);
    vm.transfer(Ok(step))
}

fn resume(vm: &mut Vm) -> Result<usize> {
    let Some(thread) = vm.argument(0).as_thread() else { return Err(Call::new(vm).thread_expected(1)) };
    let step = resume_with(vm, thread, vm.argument_count() - 1);
    vm.transfer(step)
}

fn resume_wrapped(vm: &mut Vm) -> Result<usize> {
    let closure = vm.current.top_function().as_native_closure();
    let step = match closure.and_then(|closure| closure.upvalue(0)?.get().as_thread()) {
        Some(thread) => resume_with(vm, thread, vm.argument_count()),
        None => vm.refuse_resume("cannot resume dead coroutine"),
    };
    vm.transfer(step)
}

#[inline(always)]
fn resume_with(vm: &mut Vm, mut target: Gc<Thread>, count: usize) -> Result<Step> {
    if let Some(refusal) = vm.refusal_to_resume(target, 0) {
        return vm.refuse_resume(refusal);
    }
    if !vm.try_ensure_stack(target, count)? {
        return vm.refuse_resume("too many arguments to resume");
    }
    let mut thread = vm.current;
    thread.top = thread.top - count;
    thread.top.copy_down(target.top, count);
    target.top = target.top + count;
    thread.nesting = vm.nesting as u16;
    vm.start_resuming(target, count)
}

fn next(vm: &mut Vm) -> Result<usize> {
    let Some(table) = vm.argument(0).as_table() else { return Err(Call::new(vm).type_error(1, "table")) };
    let entry = vm.next(table, vm.argument(1))?;
    push_pair(vm, entry)
}

fn ipairs_step(vm: &mut Vm) -> Result<usize> {
    if vm.options.dialect.library.tables_are_raw {
        return raw_ipairs_step(Call::new(vm));
    }
    let index = Call::new(vm).check_integer(2)?;
    let key = Value::integer(index.wrapping_add(1));
    let outcome = vm.index(vm.argument(0), key)?;
    let value = vm.complete(outcome)?;
    push_pair(vm, (value.tag != Tag::Nil).then_some((key, value)))
}

fn raw_ipairs_step(call: &Call) -> Result<usize> {
    let (table, key) = (call.check_table(1)?, call.check_float(2)? + 1.0);
    let value = call.raw_get_integer(table, doubles::to_int(key).into());
    if value.is_nil() { Ok(0) } else { call.push(doubles::narrowest(key)).and_then(|()| call.push(value)).map(|()| 2) }
}

#[inline(always)]
fn push_pair(vm: &mut Vm, pair: Option<(Value, Value)>) -> Result<usize> {
    vm.ensure_stack(2)?;
    vm.current.push(pair.map_or(Value::NIL, |pair| pair.0));
    pair.into_iter().for_each(|pair| vm.current.push(pair.1));
    Ok(1 + usize::from(pair.is_some()))
}
