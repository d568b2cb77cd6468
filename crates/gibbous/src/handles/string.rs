//! Lua's strings, which are bytes.

use super::Handle;
use crate::{Error, Result};

/// A Lua string. It need not be UTF-8.
#[derive(Clone, Debug)]
pub struct LuaString(pub(crate) Handle);

impl LuaString {
    /// Lends the bytes to `read`, without copying them. Using the state meanwhile is [`Error::Busy`].
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let entered = self.0.lua().enter()?;
        let _shut = entered.inside().set_gate(true);
        Ok(read(self.0.raw().as_bytes().unwrap_or_default()))
    }

    /// A copy of the bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.with_bytes(<[u8]>::to_vec)
    }

    /// A copy of the text, if it is UTF-8.
    pub fn to_str(&self) -> Result<String> {
        String::from_utf8(self.to_bytes()?).map_err(|_| Error::Conversion("string is not UTF-8".into()))
    }
}

impl PartialEq for LuaString {
    fn eq(&self, other: &LuaString) -> bool {
        self.0 == other.0 || matches!((self.to_bytes(), other.to_bytes()), (Ok(left), Ok(right)) if left == right)
    }
}
