//! Instructions that make tables and closures.

use super::Cursor;
use crate::cache::SitePtr;
use crate::call::Step;
use crate::error::Result;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Tag;

impl Vm {
    /// Ends an instruction that has put a new object in `result`, its frame's last live register.
    #[inline(always)]
    pub(super) fn finish_allocation(&mut self, result: SlotPtr, next: SitePtr) -> Result<Step> {
        if self.heap.poll.pending() != 0 {
            // The target of a constructor may be a local variable with others above it.
            let prototype = self.current.top_function().closure().prototype;
            let in_scope =
                (1..).take_while(|&number| prototype.bytecode.local_name(number, prototype.pc_of(next)).is_some());
            self.current.top =
                (result + 1).max(self.current.base + in_scope.count().min(prototype.frame_size as usize));
            self.safepoint()?;
        }
        self.go_on_at(next)
    }
}

pub(super) fn new_table(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let table = vm.retrying(|vm| vm.construct_table(at.site.as_constructor()))?;
    at.a().set(table.into());
    vm.finish_allocation(at.a(), at.site.offset(2))
}

pub(super) fn set_list(vm: &mut Vm, at: Cursor) -> Result<Step> {
    let (first, stored) = (at.a() + 1, at.site.as_list().stored());
    let count = at.site.as_list().count().unwrap_or_else(|| first.until(vm.current.top).count());
    if at.a().tag != Tag::Table {
        return Err(vm.runtime_error("malformed bytecode: no table to fill"));
    }
    vm.retrying(|vm| vm.tables().set_list(at.a().get().table(), stored, first, count))?;
    vm.go_on_at(at.site.offset(1 + isize::from(at.site.skips_next())))
}

pub(super) fn new_closure(vm: &mut Vm, mut at: Cursor) -> Result<Step> {
    let prototype = at.site.as_closure().prototype();
    let closure = vm.retrying(|vm| vm.instantiate(prototype, at.closure(), at.base))?;
    at.site.record_result(Tag::Closure);
    at.a().set(closure.into());
    vm.finish_allocation(at.a(), at.site.next())
}
