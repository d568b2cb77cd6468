//! What a state keeps for its host and its libraries, outside the heap.

use super::Call;
use super::held::Ledger;
use crate::state::WarningHandler;
use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::cell::UnsafeCell;

/// Gives the file to read in the place of the one that a script names, if there is one.
type Substitute = fn(&[u8]) -> Option<Vec<u8>>;

pub struct Host {
    pub warning_handler: Option<WarningHandler>,
    pub allows_binary_chunks: bool,
    pub substitute_file: Option<Substitute>,
    pub(super) ledger: Ledger,
    /// Only ever added to, so a reference to one lasts as long as the state.
    extensions: UnsafeCell<Vec<(TypeId, Box<dyn Any>)>>,
}

impl Host {
    pub(crate) fn new(allows_binary_chunks: bool) -> Host {
        let (ledger, extensions) = Default::default();
        Host { warning_handler: None, allows_binary_chunks, substitute_file: None, ledger, extensions }
    }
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
        match unsafe { &*self.host().extensions.get() }.last() {
            // SAFETY: each box holds the type that is noted beside it.
            Some((id, value)) if *id == TypeId::of::<T>() => unsafe { &*std::ptr::from_ref(&**value).cast() },
            _ => self.find_extension(),
        }
    }

    /// The path at which to open a file that is only to be read.
    pub fn path_to_read<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        self.host().substitute_file.and_then(|find| find(name)).map_or(Cow::Borrowed(name), Cow::Owned)
    }

    #[inline(always)]
    pub fn generators(&self) -> &crate::random::Generators {
        &self.vm().generators
    }

    /// Puts the extension last in the list, as it is likely to be the next one wanted too.
    #[inline(never)]
    fn find_extension<T: Any + Default>(&self) -> &T {
        // SAFETY: as in `extension`. The values are boxed, and stay where they are.
        let list = || unsafe { &mut *self.host().extensions.get() };
        match list().iter().position(|(id, _)| *id == TypeId::of::<T>()) {
            Some(index) => {
                let last = list().len() - 1;
                list().swap(index, last);
            }
            None => {
                let value = Box::<T>::default();
                list().push((TypeId::of::<T>(), value));
            }
        }
        self.extension()
    }
}
