//! The interpreter's implementation of the steps of cache cases, which does each of them at once.

use super::{AddField, Inherit, Locate, Site, SitePtr};
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::string::Str;
use crate::table::{ShapeId, Table};
use crate::value::{Tag, Value};

pub(super) struct Locating(pub Gc<Table>, pub Gc<Str>);

impl Locate for Locating {
    type Slot = SlotPtr;

    #[inline(always)]
    fn slot_at(&mut self, index: u8) -> SlotPtr {
        self.0.slots + usize::from(index)
    }

    #[inline(always)]
    fn search_dictionary(&mut self) -> Option<SlotPtr> {
        self.0.find_short(self.1)
    }
}

pub(super) struct Adding<'a> {
    pub vm: &'a mut Vm,
    pub site: SitePtr,
    pub table: Gc<Table>,
    pub value: Value,
}

impl AddField for Adding<'_> {
    type Failure = Throw;

    #[inline(always)]
    fn make_room(&mut self, slot: u8) -> Result<()> {
        if u32::from(slot) >= self.table.slot_capacity {
            self.site.flags |= Site::GREW;
            self.vm.tables().grow_slots(self.table)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn set_shape(&mut self, shape: ShapeId) {
        self.table.shape = shape;
    }

    #[inline(always)]
    fn initialize(&mut self, slot: u8) {
        (self.table.slots + usize::from(slot)).initialize(self.value);
    }

    #[inline(always)]
    fn barrier(&mut self) {
        self.vm.heap.barrier(self.table, self.value);
    }
}

pub(super) struct Inheriting<'a> {
    pub vm: &'a mut Vm,
    pub object: Value,
    pub key: Gc<Str>,
}

impl Inherit<Value, Gc<Table>> for Inheriting<'_> {
    /// None leaves the load to the slow path, which can call and can raise an error.
    type Outcome = Option<Value>;

    #[inline(always)]
    fn receiver_is_table(&self) -> bool {
        self.object.tag == Tag::Table
    }

    #[inline(always)]
    fn give(self, value: Option<Value>) -> Option<Value> {
        Some(value.unwrap_or(Value::NIL))
    }

    #[inline(always)]
    fn call(self, _: Value, _: Option<Gc<Table>>) -> Option<Value> {
        None
    }

    #[inline(always)]
    fn walk(self) -> Option<Value> {
        self.vm.inherit_name_and_watch(self.object, self.key)
    }
}
