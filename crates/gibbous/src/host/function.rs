//! Rust closures as Lua functions, and how their errors and panics get through Lua's frames.

use super::storage;
use crate::entry::{Inside, Shared, Thrown, from_within};
use crate::value::push_all;
use crate::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, MultiValue, Result, Value};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::NativeClosure;
use gibbous_vm::poll::Poll;
use gibbous_vm::{Builtin, Throw};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub(crate) enum Failure {
    Error(Error),
    /// The argument at this position does not convert.
    Argument(usize, Error),
    Panic(Box<dyn Any + Send>),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

pub(super) type Outcome<T> = std::result::Result<T, Failure>;

#[inline(always)]
pub(super) fn catching<T>(action: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|panic| Err(Failure::Panic(panic)))
}

/// What a host function's upvalue holds.
pub(super) struct Body<F> {
    pub shared: *const Shared,
    pub function: F,
}

// SAFETY: the pointer is to the owner of the state that holds this, and goes wherever that does.
unsafe impl<F: Send> Send for Body<F> {}

impl<F> Body<F> {
    /// # Safety
    /// The closure must have been made by [`Lua::create_closure`] of an `F`, and stay alive for `'a`.
    #[inline(always)]
    pub unsafe fn of<'a>(closure: Gc<NativeClosure>) -> &'a Body<F> {
        // SAFETY: only the debug library could replace the upvalue, and that is ruled out when it is opened.
        unsafe { storage::contents(closure.upvalue(0).unwrap_unchecked().get().userdata()) }
    }
}

#[inline(always)]
pub(super) fn running_closure(call: &Call) -> Gc<NativeClosure> {
    (call.vm().current.base - 1).function().native_closure()
}

/// The values in the running frame, after those that have been taken.
struct Arguments<'a> {
    inside: Inside<'a>,
    taken: usize,
}

impl Iterator for Arguments<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        let call = Call::new(self.inside.vm());
        self.taken += 1;
        if self.taken <= call.top() { Some(self.inside.lift(call.arg(self.taken))) } else { None }
    }
}

/// Puts the gate back as it was.
pub(crate) struct Gate<'a>(&'a Cell<bool>, bool);

impl Drop for Gate<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl<'a> Inside<'a> {
    #[inline(always)]
    pub fn set_gate(self, is_shut: bool) -> Gate<'a> {
        Gate(&self.core.is_shut, self.core.is_shut.replace(is_shut))
    }

    /// Converts the running function's arguments, from position `first` on.
    #[inline(always)]
    pub(super) fn arguments<A: FromLuaMulti>(self, first: usize) -> Outcome<A> {
        let mut values = Arguments { inside: self, taken: first - 1 };
        match A::take_from(&mut values, self.lua) {
            Ok(arguments) => Ok(arguments),
            Err(error @ Error::Conversion(_)) => Err(Failure::Argument(values.taken, error)),
            Err(error) => Err(error.into()),
        }
    }

    /// Turns a host function's failure into Lua's. A panic becomes an abort, which no script can catch.
    #[cold]
    pub(super) fn raise(self, call: &Call, failure: Failure) -> Throw {
        let (position, error) = match failure {
            Failure::Panic(panic) => {
                std::mem::forget(self.core.panic.replace(Some(panic)));
                call.vm().heap.poll.request(Poll::ABORT);
                return Throw::Abort;
            }
            Failure::Argument(position, error) => (Some(position), error),
            Failure::Error(error) => (None, error),
        };
        if let Err(throw) = call.poll() {
            return throw;
        }
        // Formatting and dropping an error run the host's code.
        let raised = catching(|| {
            let message = error.to_string().into_bytes();
            let throw = match (&error, position) {
                (Error::Memory, _) => Throw::Memory,
                (Error::Runtime(inner), _) if self.check(std::slice::from_ref(&inner.value)).is_ok() => {
                    call.throw(inner.value.raw())
                }
                (_, Some(position)) => call.argument_error(position, &message),
                (_, None) => call.error(&message),
            };
            self.core.cause.set(Some((message, error)));
            Ok(throw)
        });
        raised.unwrap_or_else(|panic| self.raise(call, panic))
    }
}

/// The builtin of closures that hold an `F`.
fn invoke<F: Fn(Inside, &mut MultiValue) -> Outcome<()>>(call: &mut Call) -> Thrown<usize> {
    // SAFETY: this builtin is only ever paired with an `F`, and the frame keeps the closure alive.
    let body = unsafe { Body::<F>::of(running_closure(call)) };
    let run = |inside: Inside| {
        let mut results = MultiValue::default();
        let outcome = catching(|| {
            let _open = inside.set_gate(false);
            (body.function)(inside, &mut results)?;
            Ok(inside.check(&results)?)
        });
        outcome.map_err(|failure| inside.raise(call, failure))?;
        push_all(call, &results).map(|()| results.len())
    };
    // SAFETY: the closure is running, in the state that made it.
    unsafe { from_within(body.shared, run) }
}

impl Lua {
    /// `builtin` must expect an `F`.
    pub(super) fn create_closure<F: Send + 'static>(&self, builtin: &'static Builtin, function: F) -> Result<Function> {
        // If there is no memory for it, it is dropped here, outside the VM.
        let mut body = Some(Body { shared: Arc::as_ptr(&self.0), function });
        self.run(|call, inside| {
            call.push(Val::NIL)?;
            call.set(1, Val::new(storage::store(call.vm(), &mut body)?.into()));
            call.retrying(|call| Ok(Function(inside.hold(call.new_closure(builtin, &[call.arg(1)])?))))
        })
    }

    /// A function that reads its own arguments, and adds its results to a list.
    pub(super) fn create_callback<F>(&self, function: F) -> Result<Function>
    where
        F: Fn(Inside, &mut MultiValue) -> Outcome<()> + Send + 'static,
    {
        let builtin =
            const { &Builtin { name: "host function", function: invoke::<F>, intrinsic: None, restartable: false } };
        self.create_closure(builtin, function)
    }

    /// Makes a Rust closure a Lua function. Its error is raised in Lua as a message; its panic passes every `pcall`,
    /// and goes on in the host.
    ///
    /// The closure goes wherever the state does, so it must be `Send`:
    ///
    /// ```compile_fail
    /// let shared = std::rc::Rc::new(1);
    /// gibbous::Lua::new().create_function(move |_, ()| Ok(*shared));
    /// ```
    pub fn create_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl Fn(&Lua, A) -> Result<R> + Send + 'static,
    ) -> Result<Function> {
        self.create_callback(move |inside, results| {
            Ok(function(inside.lua, inside.arguments(1)?)?.append_to(results, inside.lua)?)
        })
    }

    /// The same for a closure that changes what it captures. Calling it from within itself is [`Error::Borrowed`].
    pub fn create_function_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl FnMut(&Lua, A) -> Result<R> + Send + 'static,
    ) -> Result<Function> {
        let function = RefCell::new(function);
        self.create_function(move |lua, arguments| {
            function.try_borrow_mut().map_err(|_| Error::Borrowed)?(lua, arguments)
        })
    }
}

/// The failure of a method that is called on something else.
#[cold]
pub(super) fn bad_receiver(name: &str, value: &Value) -> Failure {
    Failure::Argument(1, Error::expected(name, value))
}
