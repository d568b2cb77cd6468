//! Lua functions that C code calls. One runs on the thread that called C, above that call's frame, and cannot yield.

use super::boundary::{self, Registers};
use super::plan::{Passing, Register};
use super::thunks::{Slot, Thunks};
use crate::data::{Converted, Place, Problem, Rules};
use crate::state::Context;
use crate::types::{Kind, Signature, TypeId};
use foldhash::HashMap;
use gibbous_stdlib::declare::effectful;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::value::Value;
use gibbous_vm::{Builtin, Result, Vm};
use std::rc::Rc;

pub static CALLBACK_METHODS: &[Builtin] = &[effectful("free", free), effectful("set", set)];

pub struct Callback {
    vm: *mut Vm,
    /// Nil once the callback is freed. It is anchored under the thunk's address.
    function: Value,
    /// The state's types keep it alive.
    signature: *const Signature,
    is_shared: bool,
}

#[derive(Default)]
pub struct Callbacks {
    thunks: Thunks,
    /// Nothing can free a callback that a conversion made implicitly, so a function gets just one for each signature.
    shared: HashMap<(u64, *const Signature), u64>,
}

impl Callbacks {
    pub fn any_was_made(&self) -> bool {
        self.thunks.has_pages()
    }
}

impl Context<'_> {
    fn make_callback(mut self, signature: &Rc<Signature>, function: Val, is_shared: bool) -> Converted<u64> {
        let refuse = |refusal: &str| Problem::Message(format!("cannot make a callback: {refusal}"));
        if signature.is_variadic {
            return Err(refuse("the function is variadic"));
        }
        signature.plan(&self.ffi.types).map_err(refuse)?;
        if self.ffi.callbacks.thunks.is_exhausted() {
            self.account(Thunks::GROWTH)?;
            if !self.ffi.has_callbacks() {
                self.call.vm().fire(self.ffi.callback_subject());
            }
            self.ffi.callbacks.thunks.grow();
        }
        let address = self.ffi.callbacks.thunks.next_free().ok_or_else(|| refuse("there is no executable memory"))?;
        self.anchor(Val::light_userdata(address as *mut _), function)?;
        let (vm, signature) = (std::ptr::from_mut(self.call.vm()), Rc::as_ptr(signature));
        self.ffi.callbacks.thunks.take(Callback { vm, function: function.raw(), signature, is_shared });
        Ok(address as u64)
    }

    fn callback_signature(self, id: TypeId, function: Val) -> Converted<Rc<Signature>> {
        let types = &self.ffi.types;
        types.signature(types.referent(id)).cloned().ok_or_else(|| self.mismatch(function, id))
    }

    /// The address of a callback for a pointer to a function, which lasts until it is freed.
    pub fn new_callback(self, id: TypeId, function: Val) -> Converted<u64> {
        self.make_callback(&self.callback_signature(id, function)?, function, false)
    }

    pub fn shared_callback(mut self, id: TypeId, function: Val) -> Converted<u64> {
        let signature = self.callback_signature(id, function)?;
        let key = (function.raw().payload, Rc::as_ptr(&signature));
        if let Some(&address) = self.ffi.callbacks.shared.get(&key) {
            return Ok(address);
        }
        let address = self.make_callback(&signature, function, true)?;
        self.ffi.callbacks.shared.insert(key, address);
        Ok(address)
    }

    /// Gives the callback in the first argument another function, or frees it if that is nil.
    fn replace_callback(mut self, function: Val) -> Result<()> {
        let call = self.call;
        let address =
            self.data(call.arg(1)).and_then(|data| data.pointer(&self.ffi.types)).map_or(0, |pointer| pointer.0);
        let context = self;
        let Callbacks { thunks, shared } = &mut self.ffi.callbacks;
        let callback = thunks.slot(address as usize).and_then(|slot| slot.callback.as_mut());
        let callback =
            callback.filter(|callback| !callback.function.is_nil()).ok_or_else(|| call.error("bad callback"))?;
        context.anchor(Val::light_userdata(address as *mut _), function)?;
        if std::mem::take(&mut callback.is_shared) {
            shared.remove(&(callback.function.payload, callback.signature));
        }
        callback.function = function.raw();
        if function.is_nil() {
            thunks.release(address as usize);
        }
        Ok(())
    }
}

fn free(call: &mut Call) -> Result<usize> {
    Context::new(call).replace_callback(Val::NIL).map(|()| 0)
}

fn set(call: &mut Call) -> Result<usize> {
    Context::new(call).replace_callback(call.check_function(2)?).map(|()| 0)
}

/// Runs the callback of a slot. `stack` is where the arguments in memory start.
pub unsafe extern "C" fn enter(slot: &Slot, registers: &mut Registers, stack: *mut u8) {
    let Some(&Callback { vm, function, signature, .. }) = slot.callback.as_deref() else { return };
    // SAFETY: a slot lasts no longer than its state, and the script vouches that this thread is the one using it.
    let (vm, signature) = unsafe { (&mut *vm, &*signature) };
    let (landing, errno) = (vm.foreign.ffi.landing, boundary::errno());
    vm.foreign.ffi.errno = *errno;
    let thread = vm.current;
    let outcome = if is_ffi_call((thread.base - 1).function()) {
        run(vm, function, signature, registers, Place(stack))
    } else {
        run_unexpected(vm, function, signature, registers, Place(stack));
        Ok(())
    };
    (vm.foreign.ffi.landing, vm.foreign.ffi.was_called_back, *errno) = (landing, true, vm.foreign.ffi.errno);
    if let Err(throw) = outcome {
        // SAFETY: the frame on top was that of a call from the FFI, whose landing this is.
        unsafe { boundary::jump(vm, throw) }
    }
}

#[inline(always)]
fn is_ffi_call(function: Value) -> bool {
    use gibbous_vm::{Intrinsic, api::Event};
    function.as_builtin().is_some_and(|builtin| matches!(builtin.intrinsic, Some(Intrinsic::CData(Event::Call))))
}

/// Runs a callback that a C module or the host has called. There is nowhere for an error to go: it becomes a warning,
/// as in a finalizer, and the result is zero.
#[cold]
fn run_unexpected(vm: &mut Vm, function: Value, signature: &Signature, registers: &mut Registers, stack: Place) {
    let (level, hidden) = (vm.current.position(vm.current.top), *registers.at(Register::Integer(0)));
    let Err(throw) = vm.protect(level, None, |vm| run(vm, function, signature, registers, stack)) else { return };
    let message =
        vm.take_error(throw).as_string().map_or(&b"error object is not a string"[..], |message| message.bytes());
    let warning = [b"error in callback (", message, b")"].concat();
    vm.protect(level, None, |vm| vm.warn(&warning, false)).ok();
    match signature.plan.get().map(|plan| plan.result) {
        Some(Passing::Memory) => *registers.at(Register::Integer(0)) = hidden,
        passing => passing.into_iter().for_each(|passing| registers.scatter(passing, [0; 2])),
    }
}

#[inline(always)]
fn run(vm: &mut Vm, function: Value, signature: &Signature, registers: &mut Registers, stack: Place) -> Result<()> {
    let plan = signature.plan.get().expect("a callback is made with its plan");
    if function.is_nil() {
        return Err(Call::new(vm).error("bad callback"));
    }
    vm.ensure_stack(1 + plan.arguments.len())?;
    let mut thread = vm.current;
    let callee = thread.top;
    thread.push(function);
    for (&id, &passing) in signature.parameters.iter().zip(&plan.arguments) {
        let scalar = match passing {
            Passing::Registers([Some(register), None]) => {
                Context::new(Call::new(vm)).load_word(id, *registers.at(register))
            }
            _ => None,
        };
        let argument = match scalar {
            Some(Ok(value)) => value.raw(),
            _ => receive(vm, id, passing, registers, stack)?,
        };
        thread.push(argument);
    }
    vm.call(callee, Some(1))?;
    let (context, value) = (Context::new(Call::new(vm)), Val::new((thread.top - 1).get()));
    let stored = match plan.result {
        Passing::Registers([None, None]) => Ok(()),
        Passing::Registers([Some(register), None]) => match context.to_word(signature.result, value, Rules::Implicit) {
            Some(word) => word.map(|word| *registers.at(register) = word),
            None => give(context, signature.result, plan.result, value, registers),
        },
        passing => give(context, signature.result, passing, value, registers),
    };
    thread.pop();
    stored.map_err(|problem| problem.raise(|message| context.call.error(format!("bad result of callback ({message})"))))
}

/// Any argument. A struct is copied, as C's own is gone when the callback returns.
#[inline(never)]
fn receive(vm: &mut Vm, id: TypeId, passing: Passing, registers: &mut Registers, stack: Place) -> Result<Value> {
    let mut words = registers.gather(passing);
    let place = if let Passing::Stack(offset) = passing { stack.offset(offset) } else { Place::of(&mut words) };
    vm.retrying(|vm| {
        let context = Context::new(Call::new(vm));
        if context.ffi.types[id].kind == Kind::Record { context.copy_of(id, place) } else { context.load(id, place) }
            .map(Val::raw)
    })
}

#[inline(never)]
fn give(context: Context, id: TypeId, passing: Passing, value: Val, registers: &mut Registers) -> Converted {
    if passing == Passing::Memory {
        return context.store(id, Place::at(*registers.at(Register::Integer(0))), value, Rules::Implicit);
    }
    let mut words = [0; 2];
    context.store(id, Place::of(&mut words), value, Rules::Implicit).map(|()| registers.scatter(passing, words))
}
