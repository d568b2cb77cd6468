//! What a state keeps for its libraries, outside the heap.

use super::Call;
use super::held::Ledger;
use std::any::{Any, TypeId};
use std::cell::UnsafeCell;

#[derive(Default)]
pub(crate) struct Host {
    pub(super) ledger: Ledger,
    /// Only ever added to, so a reference to one lasts as long as the state.
    extensions: UnsafeCell<Vec<(TypeId, Box<dyn Any>)>>,
}

impl Call {
    #[inline(always)]
    pub(super) fn host(&self) -> &Host {
        &self.vm().host
    }

    /// The state's one value of type `T`, made on first use: a library's memory of its own. It cannot hold Lua values.
    #[inline]
    pub fn extension<T: Any + Default>(&self) -> &T {
        // SAFETY: the list is changed only below, while no reference to the list itself is alive.
        let known = unsafe { &*self.host().extensions.get() }.iter().find(|(id, _)| *id == TypeId::of::<T>());
        match known {
            // SAFETY: each box holds the type that is noted beside it.
            Some((_, value)) => unsafe { &*std::ptr::from_ref(&**value).cast() },
            None => self.add_extension(),
        }
    }

    #[cold]
    fn add_extension<T: Any + Default>(&self) -> &T {
        let value = Box::<T>::default();
        // SAFETY: as in `extension`. The values are boxed, and stay where they are.
        unsafe { &mut *self.host().extensions.get() }.push((TypeId::of::<T>(), value));
        self.extension()
    }
}
