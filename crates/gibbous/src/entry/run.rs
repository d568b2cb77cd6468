//! Doing work in a protected frame, and turning the VM's failure into the host's [`Error`].

use super::{Inside, Thrown};
use crate::{Error, Lua, Result, RuntimeError, Value};
use gibbous_vm::Throw;
use gibbous_vm::api::{Call, Event, Val};
use gibbous_vm::call::builtin::HOST;
use gibbous_vm::limits::Stop;

impl Lua {
    /// Enters the state for one piece of work that needs no conversions.
    pub(crate) fn run<T>(&self, action: impl FnOnce(&mut Call, Inside) -> Thrown<T>) -> Result<T> {
        let entered = self.enter()?;
        entered.inside().run(|call| action(call, entered.inside()))
    }
}

impl Inside<'_> {
    /// Fails if the script has to stop.
    #[inline]
    pub fn poll(self) -> Result<()> {
        if self.vm().is_stopping() { self.run(|_| Ok(())) } else { Ok(()) }
    }

    /// Runs `action` in a protected frame of its own, with the gate shut. It may collect first.
    #[inline]
    pub fn run<T>(self, action: impl FnOnce(&mut Call) -> Thrown<T>) -> Result<T> {
        self.run_tracing(|call, _| action(call))
    }

    /// The same, where `action` may give the traceback of its failure.
    #[inline]
    pub fn run_tracing<T>(self, action: impl FnOnce(&mut Call, &mut Vec<u8>) -> Thrown<T>) -> Result<T> {
        self.drop_released_roots();
        let mut traceback = Vec::new();
        let outcome = self.protect(|call| {
            call.vm().safepoint()?;
            action(call, &mut traceback).inspect_err(|&throw| {
                if throw == Throw::Error && traceback.is_empty() {
                    traceback = call.traceback_text(call.thread(), 0);
                }
            })
        });
        outcome.map_err(|throw| self.describe(throw, &traceback))
    }

    #[inline(always)]
    fn protect<T>(self, action: impl FnOnce(&mut Call) -> Thrown<T>) -> Thrown<T> {
        let vm = self.vm();
        self.core.is_shut.set(true);
        let outcome = vm.protect(vm.current.position(vm.current.top), None, |vm| {
            let aside = vm.retrying(|vm| vm.enter_aside(&HOST))?;
            action(Call::new(vm)).inspect(|_| vm.leave_aside(aside))
        });
        self.core.is_shut.set(false);
        outcome
    }

    /// Takes the error in flight out of the VM. If it stands for a panic, that goes on instead.
    #[cold]
    pub fn describe(self, throw: Throw, traceback: &[u8]) -> Error {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (vm, cause) = (self.vm(), self.core.cause.take());
        // The value is rooted first, because dropping a failure runs the host's code, which may collect.
        let value = self.lift(Val::new(vm.take_error(throw)));
        let (raised, panic) = (value.raw(), self.core.panic.take());
        let _spent = (self.core.deferred.take(), vm.foreign.exception.take());
        if let Some(panic) = panic {
            vm.clear_stop(|_| true);
            std::panic::resume_unwind(panic);
        }
        if let Some(reason) = vm.stop_reason() {
            let traceback = text(vm.stop_traceback().unwrap_or(traceback));
            // Until every Lua frame is gone, the stop stands.
            self.core.is_stop_reported.set(true);
            self.core.has_loose_ends.set(true);
            return if reason == Stop::TimeLimit {
                Error::TimeLimit { traceback }
            } else {
                Error::Interrupted { traceback }
            };
        }
        if throw == Throw::Memory {
            // What the dropped frames held may have finalizers, which must run before another collection can free it.
            let _shut = self.set_gate(true);
            vm.collect_in_emergency();
            return Error::Memory;
        }
        let cause = cause.filter(|(message, _)| raised.as_bytes().is_some_and(|raised| raised.ends_with(message)));
        let has_text = raised.is_string_or_number() || !Call::new(vm).metafield(raised, Event::ToString).is_nil();
        let display = |call: &mut Call| call.push(raised).and_then(|()| Ok(text(call.push_display(1)?.bytes())));
        let message = match (raised.as_bytes(), has_text) {
            (Some(bytes), _) => Some(text(bytes)),
            (None, true) => match self.protect(display) {
                Err(Throw::Abort) => return self.describe(Throw::Abort, traceback),
                outcome => outcome.ok(),
            },
            (None, false) => None,
        };
        let message = message.unwrap_or_else(|| format!("(error object is a {} value)", Value::type_name(&value)));
        let cause = cause.map(|(_, error)| error);
        Error::Runtime(Box::new(RuntimeError { message, traceback: text(traceback), value, cause }))
    }
}
