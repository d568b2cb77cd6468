//! Making, changing and freeing callbacks: Lua functions that C code calls. `reentry.rs` runs them.

use super::reentry::Lanes;
use super::scalar_entry::{self, ScalarEntry};
use super::thunks::Thunks;
use crate::context::Context;
use crate::data::{Converted, Problem};
use crate::types::{Signature, TypeId};
use foldhash::HashMap;
use gibbous_abi::errno_offset;
use gibbous_stdlib::declare::effectful;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::value::Value;
use gibbous_vm::{Builtin, Result, Vm};
use std::rc::Rc;

pub static CALLBACK_METHODS: &[Builtin] = &[effectful("free", free), effectful("set", set)];

pub struct Callback {
    vm: *mut Vm,
    /// Nil once the callback is freed. It is anchored under the thunk's address.
    pub function: Value,
    /// The state's types keep it alive.
    signature: *const Signature,
    pub errno_offset: isize,
    pub scalar_entry: Option<ScalarEntry>,
    is_shared: bool,
}

impl Callback {
    /// The script must vouch that this thread is the one using the state.
    #[inline(always)]
    pub unsafe fn parts<'a>(&self) -> (&'a mut Vm, &'a Signature) {
        // SAFETY: a callback lasts no longer than its state.
        unsafe { (&mut *self.vm, &*self.signature) }
    }
}

#[derive(Default)]
pub struct Callbacks {
    thunks: Thunks,
    /// Nothing can free a callback that a conversion made implicitly, so a function gets just one for each signature.
    shared: HashMap<(u64, *const Signature), u64>,
}

impl Context<'_> {
    /// From now on C may call back, or throw.
    pub(super) fn require_frames(mut self) {
        if !std::mem::replace(&mut self.ffi.needs_frames, true) {
            self.call.vm().fire(self.ffi.frames_subject());
        }
    }

    fn make_callback(mut self, signature: &Rc<Signature>, function: Val, is_shared: bool) -> Converted<u64> {
        let refuse = |refusal: &str| Problem::Message(format!("cannot make a callback: {refusal}"));
        if signature.is_variadic {
            return Err(refuse("the function is variadic"));
        }
        let plan = signature.plan(&self.ffi.types).map_err(refuse)?;
        let scalar_entry =
            scalar_entry::of(signature.lanes.get_or_init(|| Lanes::new(&self.ffi.types, signature, plan)));
        if self.ffi.callbacks.thunks.is_exhausted() {
            self.account(Thunks::growth())?;
            self.require_frames();
            self.ffi.callbacks.thunks.grow();
        }
        let address = self.ffi.callbacks.thunks.next_free().ok_or_else(|| refuse("there is no executable memory"))?;
        self.anchor(Val::light_userdata(address as *mut _), function)?;
        let (vm, signature) = (std::ptr::from_mut(self.call.vm()), Rc::as_ptr(signature));
        self.ffi.callbacks.thunks.take(Callback {
            vm,
            function: function.raw(),
            signature,
            errno_offset: errno_offset(),
            scalar_entry,
            is_shared,
        });
        Ok(address as u64)
    }

    fn callback_signature(self, id: TypeId, function: Val) -> Converted<Rc<Signature>> {
        let types = &self.ffi.types;
        let is_possible = |signature: &&Rc<Signature>| !signature.is_variadic || types.facts.has_detailed_errors;
        types.signature(types.referent(id)).filter(is_possible).cloned().ok_or_else(|| self.mismatch(function, id))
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
