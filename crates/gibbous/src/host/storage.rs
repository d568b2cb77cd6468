//! Keeping a Rust value in a userdata, until the collector drops it.

use crate::entry::Thrown;
use gibbous_vm::Vm;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::{Userdata, UserdataClass};
use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a userdata's bytes are aligned.
const ALIGNMENT: usize = 16;

#[inline(always)]
fn place<T>(data: *mut u8) -> *mut T {
    if align_of::<T>() <= ALIGNMENT { data } else { data.map_addr(|address| address.next_multiple_of(align_of::<T>())) }
        .cast()
}

/// The collector cannot be unwound, so a destructor's panic ends here, the panic hook having reported it.
unsafe fn destroy<T>(data: *mut u8) {
    // SAFETY: the VM calls this once, on the bytes that `store` filled.
    let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { place::<T>(data).drop_in_place() }));
    // Dropping the payload could panic again.
    std::mem::forget(outcome);
}

/// A crate has one copy of this for each type, so its address nearly always tells the type without a call.
#[inline(never)]
fn type_id<T: 'static>() -> TypeId {
    TypeId::of::<T>()
}

fn class<T: 'static>() -> &'static UserdataClass {
    const {
        &UserdataClass {
            type_id: type_id::<T>,
            drop: if std::mem::needs_drop::<T>() { Some(destroy::<T>) } else { None },
        }
    }
}

/// The userdata is not rooted.
pub(super) fn store<T: Send + 'static>(vm: &mut Vm, value: &mut Option<T>) -> Thrown<Gc<Userdata>> {
    let size = size_of::<T>() + align_of::<T>().saturating_sub(ALIGNMENT);
    let userdata = vm.retrying(|vm| vm.new_userdata(size, 0))?;
    if let Some(value) = value.take() {
        // SAFETY: the bytes have room for a `T` wherever its alignment puts it.
        unsafe { place::<T>(userdata.data()).write(value) };
        vm.set_userdata_class(userdata, class::<T>());
    }
    Ok(userdata)
}

#[inline(always)]
pub(super) fn holds<T: 'static>(userdata: Gc<Userdata>) -> bool {
    let is_same =
        |own: fn() -> TypeId| std::ptr::fn_addr_eq(own, type_id::<T> as fn() -> TypeId) || own() == TypeId::of::<T>();
    userdata.class.is_some_and(|class| is_same(class.type_id))
}

/// # Safety
/// The userdata must hold a `T`, and stay alive for `'a`.
#[inline(always)]
pub(super) unsafe fn contents<'a, T>(userdata: Gc<Userdata>) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*place(userdata.data()) }
}
