//! The binary interfaces: what is particular to each of them, and which one a caller means.
//!
//! They use the same names, and the command exports them all at once. So a function that differs between them asks its
//! state for a fact of the [`Abi`]. The few that have no state ask the process. A function that only one interface has
//! is in that one's file.

pub mod lua51;
mod lua54;
mod lua55;

pub use lua55::luaL_alloc;

use crate::api::collector::Request;
use crate::api::format::UnknownConversion;
use crate::api::record::Layout;
use crate::boundary::State;
use gibbous_bytecode::Dialect;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Abi {
    pub dialect: Dialect,
    /// `LUA_VERSION_NUM`.
    pub version: f64,
    /// The names that its library exports, between spaces.
    exports: &'static str,
    /// Whether the functions that Lua 5.2 and 5.3 redefined have their first form. So `lua_resume` and `lua_load` take
    /// fewer arguments, the key of `lua_rawgeti` is an `int`, `luaL_Buffer` has no capacity, and `luaopen_io` sets a global.
    pub is_first_generation: bool,
    /// `LUA_REGISTRYINDEX`.
    pub registry_index: c_int,
    /// `lua_upvalueindex(0)`.
    pub upvalue_origin: c_int,
    /// What `lua_type` gives for C data.
    pub c_data_type: c_int,
    /// The key under which `luaL_ref` keeps the first free reference.
    pub free_list_key: i64,
    /// The most values that `lua_checkstack` lets a frame have.
    pub most_slots: c_int,
    /// What `lua_gc` does, by number.
    pub collector_requests: &'static [Request],
    /// Whether a finalizer may call it.
    pub collector_answers_finalizers: bool,
    /// `lua_Debug`.
    pub record: Layout,
    pub unknown_conversion: UnknownConversion,
    /// Whether `lua_pushvfstring` gives null when memory is short, and pushes the error.
    pub formats_without_raising: bool,
    /// Whether `lua_dump` ends with a call that has no bytes.
    pub signals_end_of_dump: bool,
    /// The most bytes that a `luaL_Buffer` tries to hold, and the error for more.
    pub buffer_limit: (usize, &'static str),
}

static ALL: [&Abi; 3] = [&lua54::ABI, &lua55::ABI, &lua51::ABI];

/// Where [`dialect_of_process`] is in [`Dialect::WITH_VARIANTS`], unless the process has one of our libraries.
static ADOPTED: AtomicUsize = AtomicUsize::new(0);

/// The dialect for which C code was built that calls `luaL_newstate`. A library has its name from `abi.c` in the `liblua`
/// crate. Elsewhere that code is a module, which some state has loaded.
pub fn dialect_of_process() -> Dialect {
    let linked = gibbous_abi::weak_symbol!("liblua_dialect") as *const c_char;
    // SAFETY: the symbol is a constant C string.
    let name = (!linked.is_null()).then(|| unsafe { CStr::from_ptr(linked) });
    let dialect = name.and_then(|name| Dialect::named(name.to_str().ok()?));
    dialect.unwrap_or_else(|| Dialect::WITH_VARIANTS[ADOPTED.load(Ordering::Relaxed)])
}

/// Notes that a state of this dialect is about to load C code.
pub fn adopt(dialect: Dialect) {
    ADOPTED.store(dialect as usize, Ordering::Relaxed);
}

impl Abi {
    #[inline]
    pub fn of(dialect: Dialect) -> &'static Abi {
        match dialect {
            Dialect::Lua54 => &lua54::ABI,
            Dialect::Lua55 => &lua55::ABI,
            Dialect::Lua51 | Dialect::Lua51Puc => &lua51::ABI,
        }
    }

    pub fn all() -> impl Iterator<Item = &'static Abi> {
        ALL.into_iter()
    }

    pub fn of_process() -> &'static Abi {
        Abi::of(dialect_of_process())
    }

    pub fn exports(&self) -> impl Iterator<Item = &'static str> {
        self.exports.split_ascii_whitespace()
    }
}

impl State {
    #[inline]
    pub fn abi(self) -> &'static Abi {
        Abi::of(self.vm().options.dialect)
    }
}
