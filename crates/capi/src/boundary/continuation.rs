//! Calls from a C function's frame that may outlive its native frame.
//!
//! What must happen after such a call is written in a [`Record`], in two slots below the callee, where it reads as two
//! nils. While the native frame waits, the callee's link is an ordinary one. When a yield or an error abandons that
//! frame, the link is changed, so that the VM comes back to [`reenter`].

use super::{run_in_frame, status};
use gibbous_vm::call::builtin::HIDDEN;
use gibbous_vm::call::{Checkpoint, Reentry};
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Throw, Vm};
use std::ffi::c_int;

const RECORD_SLOTS: usize = 2;

#[derive(Clone, Copy)]
pub struct Continuation {
    /// A `lua_KFunction`.
    pub function: usize,
    pub context: isize,
    pub wanted: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Record {
    /// `lua_callk`.
    Call(Continuation),
    /// `lua_pcallk`, with the position of the message handler, or 0.
    Protected(Continuation, usize),
    /// A `__close` method runs after the protected call at position `failed`, which now holds the error.
    Recovering { failed: usize, status: c_int },
    /// A `__close` method runs before the frame returns its last `count` values.
    Returning { count: usize },
}

impl Record {
    fn write(self, mut first: SlotPtr) {
        let pack =
            |next: Continuation| (next.function, next.context as usize, next.wanted.map_or(0, |count| count + 1));
        let (kind, (function, context, small), handler) = match self {
            Record::Call(next) => (0, pack(next), 0),
            Record::Protected(next, handler) => (1, pack(next), handler),
            Record::Recovering { failed, status } => (2, (failed, 0, status as usize), 0),
            Record::Returning { count } => (3, (0, 0, count), 0),
        };
        let mut second = first + 1;
        first.initialize(Value { payload: function as u64, ..Value::NIL });
        second.initialize(Value { payload: context as u64, ..Value::NIL });
        (first.key_tag, first.next, second.next) = (kind, small as u32, handler as u32);
    }

    fn below(vm: &Vm, callee: usize) -> Record {
        let first = vm.current.stack + (callee - RECORD_SLOTS);
        let (second, small) = (first + 1, first.next as usize);
        let function = first.payload as usize;
        let next = Continuation { function, context: second.payload as isize, wanted: small.checked_sub(1) };
        match first.key_tag {
            0 => Record::Call(next),
            1 => Record::Protected(next, second.next as usize),
            2 => Record::Recovering { failed: function, status: small as c_int },
            _ => Record::Returning { count: small },
        }
    }

    fn wanted(self) -> Option<usize> {
        match self {
            Record::Call(next) | Record::Protected(next, _) => next.wanted,
            Record::Recovering { .. } | Record::Returning { .. } => Some(0),
        }
    }
}

/// Calls the function under the last `arguments` values. After an `Err`, which the caller must pass on, `record` says
/// what happens when control comes back to this frame.
pub fn call(vm: &mut Vm, arguments: usize, record: Record) -> Result<()> {
    vm.retrying(|vm| vm.ensure_stack(RECORD_SLOTS))?;
    let mut thread = vm.current;
    let first = thread.top - arguments - 1;
    first.until(thread.top).rev().for_each(|slot| (slot + RECORD_SLOTS).set(slot.get()));
    record.write(first);
    thread.top = thread.top + RECORD_SLOTS;
    let (base, callee) = (thread.position(thread.base), thread.position(first) + RECORD_SLOTS);
    let Err(throw) = vm.call_yieldable(first + RECORD_SLOTS, None) else { return receive(vm, callee, record) };
    let catches = matches!(record, Record::Protected(..) | Record::Recovering { .. });
    let link = Link::new(if catches { LinkKind::Guarded } else { LinkKind::Continued }, callee - base + 1);
    let slot = thread.stack + callee;
    if thread.position(thread.base) == base {
        // The call failed before it had a frame.
        slot.start_frame(Value::builtin(&HIDDEN), link);
        thread.base = slot + 1;
    } else {
        slot.set_word(slot.link().relinked(link).0);
    }
    Err(throw)
}

/// Moves the results of the call at `callee` over its record, and adjusts their number.
fn receive(vm: &mut Vm, callee: usize, record: Record) -> Result<()> {
    let mut thread = vm.current;
    let results = thread.stack + callee;
    let count = thread.top - results;
    results.copy_down(results - RECORD_SLOTS, count);
    thread.top = thread.top - RECORD_SLOTS;
    let wanted = record.wanted().unwrap_or(count);
    vm.ensure_stack(wanted.saturating_sub(count))?;
    let end = thread.top - count + wanted;
    thread.top.until(end).for_each(SlotPtr::set_nil);
    thread.top = end;
    Ok(())
}

pub fn reenter(vm: &mut Vm, reason: Reentry) -> Result<usize> {
    match reason {
        Reentry::Resumed { function, context } => run_in_frame(vm, function, status::YIELD as usize, context),
        Reentry::Returning { count } => close_before_return(vm, count),
        Reentry::Returned { callee } => {
            let record = Record::below(vm, callee);
            receive(vm, callee, record)?;
            match record {
                Record::Call(next) | Record::Protected(next, _) => {
                    run_in_frame(vm, next.function, status::YIELD as usize, next.context)
                }
                Record::Recovering { failed, status } => recover(vm, failed, status),
                Record::Returning { count } => close_before_return(vm, count),
            }
        }
        Reentry::Failed { callee, checkpoint, throw } => catch(vm, callee, checkpoint, throw),
    }
}

fn catch(vm: &mut Vm, callee: usize, checkpoint: Checkpoint, mut throw: Throw) -> Result<usize> {
    let thread = vm.current;
    let failed = if let Record::Recovering { failed, .. } = Record::below(vm, callee) { failed } else { callee };
    if let Record::Protected(_, handler @ 1..) = Record::below(vm, failed) {
        throw = vm.run_message_handler((thread.stack + handler).get(), throw);
        if throw == Throw::Abort {
            return Err(throw);
        }
    }
    vm.drop_frames(checkpoint, failed);
    (thread.stack + failed).initialize(vm.take_error(throw));
    recover(vm, failed, status::of(vm, throw))
}

/// Closes the variables above a protected call that failed, and gives its continuation the error.
fn recover(vm: &mut Vm, failed: usize, status: c_int) -> Result<usize> {
    let mut thread = vm.current;
    while let Some(variable) = vm.next_to_close(thread.stack + failed) {
        thread.top = variable + 1;
        close(vm, variable.get(), Some((thread.stack + failed).get()), Record::Recovering { failed, status })?;
    }
    let Record::Protected(next, _) = Record::below(vm, failed) else { unreachable!("only these catch") };
    let error = (thread.stack + failed).get();
    thread.top = thread.stack + (failed - RECORD_SLOTS);
    thread.push(error);
    vm.end_overflow(thread);
    run_in_frame(vm, next.function, status as usize, next.context)
}

/// Closes the slots that a C function has marked with `lua_toclose`, keeping its last `count` values.
pub fn close_before_return(vm: &mut Vm, count: usize) -> Result<usize> {
    while let Some(variable) = vm.next_to_close(vm.current.base) {
        close(vm, variable.get(), None, Record::Returning { count })?;
    }
    Ok(count)
}

fn close(vm: &mut Vm, object: Value, error: Option<Value>, record: Record) -> Result<()> {
    vm.ensure_stack(3)?;
    let (values, count) = vm.call_to_close(object, error);
    values[..count].iter().for_each(|&value| vm.current.push(value));
    call(vm, count - 1, record)
}
