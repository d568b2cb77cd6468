//! Rust closures as Lua functions: their entries, arguments and results.

use super::failure::{Failure, Outcome, catching};
use super::storage;
use crate::convert::Source;
use crate::entry::{Inside, Shared, Thrown, from_within};
use crate::value::push_all;
use crate::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, MultiValue, Result, Value};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::direct::Framed;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::NativeClosure;
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::Tag;
use gibbous_vm::{Builtin, Intrinsic, Vm};
use std::cell::RefCell;
use std::sync::Arc;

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
    call.vm().current.top_function().native_closure()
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

impl Inside<'_> {
    /// Converts the running function's remaining arguments.
    #[inline(always)]
    pub(super) fn arguments<A: FromLuaMulti>(self, mut source: Source) -> Outcome<A> {
        let taken = source.taken;
        match A::read_all_plain(&mut source) {
            Some(arguments) => Ok(arguments),
            None => self.convert_arguments(taken),
        }
    }

    #[cold]
    fn convert_arguments<A: FromLuaMulti>(self, taken: usize) -> Outcome<A> {
        let mut values = Arguments { inside: self, taken };
        match A::take_from(&mut values, self.lua) {
            Ok(arguments) => Ok(arguments),
            Err(error @ Error::Conversion(_)) => Err(Failure::Argument(values.taken, error).into()),
            Err(error) => Err(error.into()),
        }
    }

    /// Pushes the running function's results, and gives their count.
    #[inline(always)]
    pub(super) fn give(self, results: impl IntoLuaMulti) -> Outcome<usize> {
        match self.push_plain(|sink| results.write_all_plain(sink)) {
            Some(count) => Ok(count),
            None => self.convert_results(results),
        }
    }

    #[cold]
    fn convert_results(self, results: impl IntoLuaMulti) -> Outcome<usize> {
        let mut values = MultiValue::default();
        results.append_to(&mut values, self.lua)?;
        self.check(&values)?;
        let _shut = self.set_gate(true);
        push_all(Call::new(self.vm()), &values).map_err(Failure::Thrown)?;
        Ok(values.len())
    }
}

/// A function that reads its own arguments, pushes its results, and gives their count.
pub(super) trait Callback: Fn(Inside, Source) -> Outcome<usize> {}

impl<F: Fn(Inside, Source) -> Outcome<usize>> Callback for F {}

/// Runs the closure whose frame is on top. Only the entries that are paired with an `F` call this.
#[inline(always)]
fn run<F: Callback>(vm: &mut Vm, closure: Gc<NativeClosure>, base: SlotPtr, count: usize) -> Thrown<usize> {
    // SAFETY: the closure holds an `F`, and the frame keeps it alive.
    let body = unsafe { Body::<F>::of(closure) };
    let run = |inside: Inside| {
        inside.core.is_shut.set(false);
        let outcome = catching(|| (body.function)(inside, Source::new(inside, base, count)));
        inside.core.is_shut.set(true);
        outcome.map_err(|failure| inside.raise(Call::new(inside.vm()), failure))
    };
    // SAFETY: the closure is running, in the state that made it.
    unsafe { from_within(body.shared, vm, run) }
}

fn invoke<F: Callback>(call: &mut Call) -> Thrown<usize> {
    run::<F>(call.vm(), running_closure(call), call.vm().current.base, call.top())
}

extern "C" fn enter<F: Callback>(vm: &mut Vm, base: SlotPtr, count: usize, _: usize, spill: usize) -> isize {
    vm.call_in_frame(
        Tag::NativeClosure,
        base,
        count,
        spill,
        #[inline(always)]
        |vm, callee| run::<F>(vm, callee.native_closure(), base, count),
    )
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

    pub(super) fn create_callback<F>(&self, function: F) -> Result<Function>
    where
        F: Fn(Inside, Source) -> Outcome<usize> + Send + 'static,
    {
        let builtin = const {
            &Builtin {
                name: "host function",
                function: invoke::<F>,
                intrinsic: Some(Intrinsic::FramedHost(&Framed(enter::<F>))),
                restartable: false,
            }
        };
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
        self.create_callback(
            #[inline(always)]
            move |inside, source| inside.give(function(inside.lua, inside.arguments(source)?)?),
        )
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
