//! The one description of each dialect.
//!
//! Code elsewhere never asks which dialect it has. It asks for the one fact that it needs, so a new dialect is a new
//! [`Description`], and new facts only where it is unlike all the others.

mod facts;
mod lua51;
mod lua54;
mod lua55;

pub use facts::*;

use std::fmt;
use std::ops::Deref;

/// A version of Lua. It belongs to a state and to all of its functions, and never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Lua 5.4, as PUC Lua 5.4.8 has it.
    #[default]
    Lua54,
    /// Lua 5.5, as PUC Lua 5.5.0 has it.
    Lua55,
    /// Lua 5.1, as the default build of LuaJIT 2.1 has it.
    Lua51,
    /// The same with what only PUC Lua 5.1 accepts, such as `arg` for `...`.
    Lua51Puc,
}

impl Dialect {
    /// One for each version.
    pub const ALL: [Dialect; 3] = [Dialect::Lua54, Dialect::Lua55, Dialect::Lua51];

    /// Every dialect, in the order of their declaration.
    pub const WITH_VARIANTS: [Dialect; 4] = [Dialect::Lua54, Dialect::Lua55, Dialect::Lua51, Dialect::Lua51Puc];

    /// `version` is as in `5.4`.
    pub fn of_version(version: &str) -> Option<Dialect> {
        Dialect::ALL.into_iter().find(|dialect| dialect.version == version)
    }

    /// `name` is as in `5.4` or `5.1-puc`.
    pub fn named(name: &str) -> Option<Dialect> {
        Dialect::WITH_VARIANTS.into_iter().find(|dialect| dialect.name == name)
    }

    /// The name of the variable that has the globals. Where it is hidden, no program can spell it.
    pub fn environment_name(self) -> &'static str {
        if self.has_environments { "(environment)" } else { "_ENV" }
    }

    /// The name of the dialect's own form of an environment variable, such as `LUA_PATH_5_4`.
    pub fn variable(self, name: &str) -> String {
        format!("{name}_{}", self.version.replace('.', "_"))
    }
}

impl Deref for Dialect {
    type Target = Description;

    #[inline(always)]
    fn deref(&self) -> &Description {
        match self {
            Dialect::Lua54 => &lua54::LUA_54,
            Dialect::Lua55 => &lua55::LUA_55,
            Dialect::Lua51 => &lua51::LUA_51,
            Dialect::Lua51Puc => &lua51::LUA_51_PUC,
        }
    }
}

/// As `_VERSION` has it.
impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Lua {}", self.version)
    }
}
