//! Borrowing the Rust value in a userdata.

use super::Handle;
use crate::host::{UserData, object};
use crate::{Error, Result};
use std::cell::RefCell;

/// A full userdata, which may hold a host object.
///
/// A borrow cannot outlast its closure:
///
/// ```compile_fail
/// # struct Counter(i64);
/// # impl gibbous::UserData for Counter {}
/// let lua = gibbous::Lua::new();
/// let counter = lua.create_userdata(Counter(0)).unwrap();
/// let escaped: &Counter = counter.with(|counter: &Counter| counter).unwrap();
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct AnyUserData(pub(crate) Handle);

impl AnyUserData {
    fn with_cell<T: UserData, R>(&self, action: impl FnOnce(&RefCell<T>) -> Result<R>) -> Result<R> {
        let _entered = self.0.lua().enter()?;
        // SAFETY: the handle keeps the userdata alive, and the entry its state.
        let cell = unsafe { object::<T>(self.0.raw().raw().userdata()) };
        action(cell.ok_or_else(|| Error::Conversion(format!("{} expected, got userdata", T::name())))?)
    }

    /// Whether this holds a `T`.
    pub fn is<T: UserData>(&self) -> bool {
        self.with_cell::<T, _>(|_| Ok(())).is_ok()
    }

    /// Lends the host object to `action`.
    pub fn with<T: UserData, R>(&self, action: impl FnOnce(&T) -> R) -> Result<R> {
        self.with_cell(|cell| Ok(action(&*cell.try_borrow().map_err(|_| Error::Borrowed)?)))
    }

    /// Lends the host object to `action`, to change.
    pub fn with_mut<T: UserData, R>(&self, action: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.with_cell(|cell| Ok(action(&mut *cell.try_borrow_mut().map_err(|_| Error::Borrowed)?)))
    }
}
