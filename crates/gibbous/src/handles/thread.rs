//! Resuming coroutines from Rust.

use super::Handle;
use crate::entry::{Inside, Thrown};
use crate::{FromLuaMulti, IntoLuaMulti, MultiValue, Result, Value};
use gibbous_vm::api::{Call, CoroutineStatus, Val};
use gibbous_vm::call::Resumed;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Thread as RawThread;

/// A coroutine.
#[derive(Clone, Debug, PartialEq)]
pub struct Thread(pub(crate) Handle);

/// What a coroutine is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStatus {
    /// It has not started, or has yielded.
    Resumable,
    /// It is running, or has resumed another.
    Running,
    /// It has returned or failed.
    Finished,
}

/// Puts arguments on the stack of a coroutine, if it can be resumed.
fn pass(call: &Call, mut thread: Gc<RawThread>, arguments: &[Value]) -> Thrown<()> {
    if let Some(refusal) = call.vm().refusal_to_resume(thread, 0) {
        return Err(call.error(refusal));
    }
    if !call.vm().retrying(|vm| vm.try_ensure_stack(thread, arguments.len()))? {
        return Err(call.error("too many arguments to resume"));
    }
    arguments.iter().for_each(|value| thread.push(value.raw_for(call.vm())));
    Ok(())
}

impl Thread {
    /// Runs the coroutine until it yields or returns, and gives those values.
    pub fn resume<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        let entered = self.0.lua().enter()?;
        let mut values = MultiValue::default();
        arguments.append_to(&mut values, self.0.lua())?;
        R::take_from(&mut self.step(entered.inside(), Some(&values))?.0.0.into_iter(), self.0.lua())
    }

    /// Also tells whether the coroutine has returned. With no arguments, it must be one that the caller has parked.
    pub(crate) fn step(&self, inside: Inside, arguments: Option<&[Value]>) -> Result<(MultiValue, bool)> {
        inside.check(arguments.unwrap_or_default())?;
        inside.run_tracing(|call, traceback| {
            let mut thread = self.0.raw().raw().thread();
            let resumed = match arguments {
                Some(arguments) => pass(call, thread, arguments).map(|()| call.vm().resume(thread, arguments.len()))?,
                None => call.vm().resume_parked(thread),
            };
            let (count, has_returned) = match resumed {
                Ok(Resumed::Yielded(count)) => (count, false),
                Ok(Resumed::Returned(count)) => (count, true),
                Err(throw) => {
                    traceback.extend(self.0.raw().as_thread().into_iter().flat_map(|own| call.traceback_text(own, 0)));
                    return Err(throw);
                }
            };
            thread.top = thread.top - count;
            let results = thread.top.until(thread.top + count).map(|slot| inside.lift(Val::new(slot.get())));
            Ok((results.collect(), has_returned))
        })
    }

    /// Whether the coroutine can be resumed.
    pub fn status(&self) -> Result<ThreadStatus> {
        let entered = self.0.lua().enter()?;
        Ok(match entered.inside().vm().coroutine_status(self.0.raw().raw().thread()) {
            CoroutineStatus::Suspended => ThreadStatus::Resumable,
            CoroutineStatus::Running | CoroutineStatus::Normal => ThreadStatus::Running,
            CoroutineStatus::Dead => ThreadStatus::Finished,
        })
    }

    /// `coroutine.close`: ends a coroutine that is not running, and closes its pending variables.
    pub fn close(&self) -> Result<()> {
        self.0.lua().run(|call, _| {
            call.push(self.0.raw())?;
            if call.close_thread(1)? { Ok(()) } else { Err(call.throw(call.last())) }
        })
    }
}
