//! Questions about the FFI. Each answer holds for as long as the code is valid.

use std::ops::{Deref, DerefMut};

use gibbous_ffi::Ffi;
use gibbous_ffi::types::{TypeId, Types};
use gibbous_vm::cache::Subject;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::QUEUE_CLASS;
use gibbous_vm::semantics::Event;
use gibbous_vm::string::Str;
use gibbous_vm::value::Tag;

use super::{Constant, Oracle, Referent, Table};

/// The state's C types. A type never changes once it is complete, and asking for a derived one may add it.
#[derive(Clone, Copy)]
pub struct CTypes(Gc<Ffi>);

impl Deref for CTypes {
    type Target = Types;

    fn deref(&self) -> &Types {
        &self.0.types
    }
}

impl DerefMut for CTypes {
    fn deref_mut(&mut self) -> &mut Types {
        &mut self.0.types
    }
}

impl Oracle<'_> {
    fn ffi(&self) -> Gc<Ffi> {
        Ffi::of(self.vm).expect("there is no C data before the FFI")
    }

    /// Whether there can be any C data.
    pub fn has_c_data(&mut self) -> bool {
        // Making the FFI gives C data its metatable.
        self.attempt.depend(Subject::TypeMetatable(Tag::CData.basic_type()));
        Ffi::of(self.vm).is_some()
    }

    pub fn c_types(&self) -> CTypes {
        CTypes(self.ffi())
    }

    /// The type that a text has spelled before, if it always will.
    pub fn spelled_type(&self, text: &[u8]) -> Option<TypeId> {
        self.ffi().spelled_type(text)
    }

    pub fn existing_ctype(&self, id: TypeId) -> Option<Constant> {
        self.ffi().existing_ctype(id).map(|ctype| Constant(ctype.into()))
    }

    /// Whether C has any way to call Lua, or to throw.
    pub fn has_callbacks(&mut self) -> bool {
        if self.vm.foreign.ffi.may_use_c_api {
            return true;
        }
        let ffi = self.ffi();
        if !ffi.needs_frames() {
            self.attempt.depend(ffi.frames_subject());
        }
        ffi.needs_frames()
    }

    pub fn counts_c_calls(&self) -> bool {
        self.vm.foreign.ffi.counts_calls
    }

    /// Where a C function that cannot call back may leave a result that does not fit in registers.
    pub fn c_result_buffer(&self) -> Referent {
        Referent::Address(std::ptr::from_ref(&self.vm.optimized.saved_registers).addr() as u64)
    }

    /// What a userdata has for its class if it is a `string.buffer`.
    pub fn buffer_class(&self) -> Referent {
        Referent::Address(std::ptr::from_ref(&QUEUE_CLASS).addr() as u64)
    }

    fn metatype_field(&mut self, id: TypeId, name: Gc<Str>) -> Option<Constant> {
        let Some(metatype) = self.ffi().metatype(id) else {
            self.attempt.depend(self.ffi().metatype_subject());
            return Some(Constant::NIL);
        };
        self.watch_field(Table(metatype), name)
    }

    /// The handler that a type's metatype has for an event, which may be nil. None if that cannot be watched.
    pub fn metatype_handler(&mut self, id: TypeId, event: Event) -> Option<Constant> {
        self.metatype_field(id, self.vm.names.event(event))
    }

    /// The same for `__new`.
    pub fn metatype_constructor(&mut self, id: TypeId) -> Option<Constant> {
        self.metatype_field(id, self.vm.names.constructor)
    }
}
