//! What the FFI keeps for one state. Every Lua object that it names is held by its table of anchors, for good.

use crate::data::Data;
use crate::native::{Callbacks, Libraries};
use crate::types::{Catalog, Kind, TypeId, Types};
use foldhash::HashMap;
use gibbous_bytecode::number::{Number, doubles};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::cache::Subject;
use gibbous_vm::call::ffi::CTypes;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::CData;
use gibbous_vm::table::Table;
use gibbous_vm::{Result, Vm};
use std::cell::RefCell;
use std::marker::PhantomPinned;

/// The registry's name for the table of anchors.
pub(crate) const ANCHORS: &str = "_FFI";

pub struct Ffi {
    pub types: Types,
    /// The texts that always mean the same type.
    pub(crate) spelled: HashMap<Box<[u8]>, TypeId>,
    pub(crate) ctypes: HashMap<TypeId, Gc<CData>>,
    pub(crate) metatypes: HashMap<TypeId, Gc<Table>>,
    pub(crate) catalog: RefCell<Catalog>,
    pub(crate) anchors: Gc<Table>,
    /// Has weak keys. False stands for a finalizer that was taken away.
    pub(crate) finalizers: Gc<Table>,
    pub(crate) libraries: Libraries,
    pub(crate) callbacks: Callbacks,
    pub(crate) needs_frames: bool,
    /// How many of the types' bytes count against the state's limit so far.
    pub(crate) reserved: usize,
    /// A callback reaches this while a caller further down has it too.
    _aliased: PhantomPinned,
}

impl Ffi {
    /// The state's FFI, once a script has required it. It lasts as long as the state.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn of(vm: &Vm) -> Option<Gc<Ffi>> {
        // SAFETY: only this crate sets that field, to a box that is never replaced.
        vm.foreign.ffi.state.as_deref().map(|state| unsafe { Gc::to(std::ptr::from_ref(state).cast::<Ffi>()) })
    }

    /// Makes the state's FFI, unless it has one. Scripts get no function by that, only a metatable for C data.
    pub(crate) fn ensure(call: &Call) -> Result<()> {
        if Ffi::of(call.vm()).is_some() {
            return Ok(());
        }
        let mut types = Types::new(call.dialect().ffi);
        let catalog = if types.facts.numbers_types { Catalog::new(&mut types) } else { Catalog::default() };
        let (anchors, finalizers, weak) = (call.registry_table(ANCHORS)?, call.new_table(0, 0)?, call.new_table(0, 1)?);
        call.raw_set_field(weak, "__mode", call.new_string("k")?)?;
        call.set_metatable(finalizers.into(), Some(weak));
        call.raw_set_field(anchors, "finalizers", finalizers)?;
        crate::meta::install(call)?;
        call.vm().foreign.ffi.state = Some(Box::new(Ffi {
            types,
            catalog: catalog.into(),
            spelled: HashMap::default(),
            ctypes: HashMap::default(),
            metatypes: HashMap::default(),
            anchors: Val::from(anchors).raw().table(),
            finalizers: Val::from(finalizers).raw().table(),
            libraries: Libraries::default(),
            callbacks: Callbacks::default(),
            needs_frames: false,
            reserved: 0,
            _aliased: PhantomPinned,
        }));
        Ok(())
    }

    /// The type that a text stands for, if a script has used the text and it will always mean that type.
    pub fn spelled_type(&self, text: &[u8]) -> Option<TypeId> {
        self.spelled.get(text).copied()
    }

    /// The one ctype object of a type, if it has been made. It is never collected.
    pub fn existing_ctype(&self, id: TypeId) -> Option<Gc<CData>> {
        self.ctypes.get(&id).copied()
    }

    /// The metatable that serves C data with this id: that of the type, or of what it points or refers to, or of what
    /// a ctype object stands for. Once there is one it never changes; until then, see [`Ffi::metatype_subject`].
    pub fn metatype(&self, id: TypeId) -> Option<Gc<Table>> {
        let id = self.types.referent(id);
        let owner = if let Kind::Pointer(target) = self.types[id].kind { target } else { id };
        self.metatypes.get(&self.types[owner].plain).copied()
    }

    /// Whether a callback has been made, or a function bound from a library that uses C++. Until then, no C function can
    /// call back into the state or throw. See [`Ffi::frames_subject`].
    pub fn needs_frames(&self) -> bool {
        self.needs_frames
    }

    /// Fires when that becomes true.
    pub fn frames_subject(&self) -> Subject {
        Subject::Object(self.anchors.object())
    }

    /// Fires whenever a type is given its metatype.
    pub fn metatype_subject(&self) -> Subject {
        Subject::Object(self.finalizers.object())
    }

    /// The name by which the function at an address was bound, or else what the dynamic linker knows of it.
    pub(crate) fn symbol_name(&self, address: usize) -> String {
        self.libraries.name_of(address)
    }
}

impl CTypes for Ffi {
    fn to_number(&self, cdata: Gc<CData>) -> Option<Number> {
        let Some(data) = Data::of(&self.types, cdata) else {
            if !self.types.facts.numbers_types {
                return None;
            }
            let id = TypeId(cdata.type_id).denoted()?;
            return Some(Number::Integer(self.catalog.borrow_mut().number(id).into()));
        };
        match data.number(&self.types)? {
            Number::Integer(bits @ ..0) if data.is_unsigned_64(&self.types) => Some(Number::Float(bits as u64 as f64)),
            Number::Integer(value) if self.types.facts.boxes_wide_integers => Some(doubles::of_integer(value)),
            number => Some(number),
        }
    }

    fn to_wrapped_number(&self, cdata: Gc<CData>) -> Option<Number> {
        Data::of(&self.types, cdata)?.number(&self.types)
    }

    fn to_long_integer(&self, cdata: Gc<CData>) -> Option<i64> {
        let data = Data::of(&self.types, cdata).filter(|data| matches!(data.id, TypeId::INT64 | TypeId::UINT64))?;
        data.number(&self.types)?.to_integer()
    }

    fn first_word(&self, cdata: Gc<CData>) -> Option<u64> {
        let data = Data::of(&self.types, cdata)?;
        if data.id != TypeId(cdata.type_id) {
            // It is a reference.
            return Some(data.place.address());
        }
        (self.types[data.id].size? >= 8).then(|| data.place.word())
    }

    fn void_pointer(&self) -> u32 {
        TypeId::VOID_POINTER.0
    }

    fn has_elements(&self, cdata: Gc<CData>) -> bool {
        let kind = Data::of(&self.types, cdata).map(|data| self.types[data.id].kind);
        matches!(kind, Some(Kind::Array(..) | Kind::Pointer(_) | Kind::Vector(_) | Kind::Complex(_)))
    }
}
