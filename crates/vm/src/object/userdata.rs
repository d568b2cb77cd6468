//! Full userdata: user values, then the host's bytes.

use crate::error::Result;
use crate::heap::{Gc, Header, Kind};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// The first three fields lie where a table's do, so that one cache serves both.
#[repr(C, align(16))]
pub struct Userdata {
    pub(crate) header: Header,
    pub(crate) user_value_count: u32,
    pub(crate) metatable: Option<Gc<Table>>,
    pub size: usize,
    /// For a Rust value: drops it when the userdata is freed. Its address also tells the value's type.
    pub class: Option<&'static UserdataClass>,
}

crate::value::object_value!(Userdata, Userdata, as_userdata, userdata);

/// What the VM knows about a Rust type that userdata hold.
pub struct UserdataClass {
    pub type_id: fn() -> std::any::TypeId,
    /// Drops the value at the given address. It must not use the state.
    pub drop: Option<unsafe fn(*mut u8)>,
}

const _: () = assert!(std::mem::offset_of!(Userdata, metatable) == std::mem::offset_of!(Table, metatable));

impl Gc<Userdata> {
    #[inline(always)]
    fn first_user_value(self) -> SlotPtr {
        // SAFETY: the user values follow the userdata.
        unsafe { SlotPtr::new(self.tail()) }
    }

    /// The slot of a user value, counting from 0. A store to it needs the write barrier.
    #[inline]
    pub(crate) fn user_value(self, index: usize) -> Option<SlotPtr> {
        (index < self.user_value_count as usize).then(|| self.first_user_value() + index)
    }

    /// The host's bytes, aligned to 16.
    #[inline]
    pub fn data(self) -> *mut u8 {
        (self.first_user_value() + self.user_value_count as usize).as_ptr().cast()
    }

    pub(crate) fn destroy(self) {
        if let Some(drop) = self.class.and_then(|class| class.drop) {
            // SAFETY: `set_userdata_class` was told that the bytes hold a value that this function drops.
            unsafe { drop(self.data()) }
        }
    }
}

impl Vm {
    /// Makes a userdata whose bytes are uninitialized.
    pub fn new_userdata(&mut self, size: usize, user_values: u16) -> Result<Gc<Userdata>> {
        let user_values = user_values.max(self.options.dialect.has_environments.into());
        let build =
            |header| Userdata { header, user_value_count: user_values.into(), metatable: None, size, class: None };
        let userdata =
            self.heap.create(Kind::Userdata, size.saturating_add(user_values as usize * SLOT_SIZE), build)?;
        (0..user_values as usize).for_each(|index| (userdata.first_user_value() + index).initialize(Value::NIL));
        self.note_new_userdata(userdata.object());
        Ok(userdata)
    }

    /// Declares that a new userdata's bytes now hold a value of this class.
    pub fn set_userdata_class(&mut self, mut userdata: Gc<Userdata>, class: &'static UserdataClass) {
        userdata.class = Some(class);
        if class.drop.is_some() {
            self.collector.destructible.push(userdata);
        }
    }
}
