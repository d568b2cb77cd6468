//! The safe interface that libraries are written against.

use crate::state::Vm;

/// A native function's view of the VM: the running thread, whose top frame is that function's.
#[repr(transparent)]
pub struct Call {
    pub(crate) vm: Vm,
}

impl Call {
    #[inline(always)]
    pub(crate) fn new(vm: &mut Vm) -> &mut Call {
        // SAFETY: the types have the same layout.
        unsafe { &mut *std::ptr::from_mut(vm).cast() }
    }
}
