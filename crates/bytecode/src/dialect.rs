//! The one description of each dialect.
//!
//! Code elsewhere never asks which dialect it has. It asks for the one fact that it needs, so a new dialect is a new
//! [`Description`], and new facts only where it is unlike all the others.

use std::fmt;
use std::ops::Deref;

/// A version of Lua. It belongs to a state and to all of its functions, and never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Lua 5.4, as PUC Lua 5.4.8 has it.
    #[default]
    Lua54,
    /// Lua 5.5, as PUC Lua 5.5.0 has it.
    Lua55,
}

impl Dialect {
    pub const ALL: [Dialect; 2] = [Dialect::Lua54, Dialect::Lua55];
}

impl Deref for Dialect {
    type Target = Description;

    #[inline(always)]
    fn deref(&self) -> &Description {
        match self {
            Dialect::Lua54 => &LUA_54,
            Dialect::Lua55 => &LUA_55,
        }
    }
}

/// As `_VERSION` has it.
impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Lua {}", self.version)
    }
}

pub struct Description {
    /// As in `5.4`.
    pub version: &'static str,
    pub float_digits: FloatDigits,
    pub syntax: Syntax,
    pub encoding: Encoding,
    pub compilation: Compilation,
}

/// How many significant digits `tostring` gives a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatDigits {
    Fourteen,
    /// Fifteen if they read back as the same float, and otherwise seventeen, which always do.
    Enough,
}

/// What programs may say.
pub struct Syntax {
    /// `global x`, `global function f` and `global *`.
    pub has_global_declarations: bool,
    /// `local <const> a, b`, whose attribute is for each name that has none of its own.
    pub has_leading_attributes: bool,
    /// `function f(...t)`. The parameter has a register even where it has no name.
    pub has_vararg_parameter: bool,
    /// The first variable of a `for` loop is read-only, since it is the loop's own index or control value, not a copy.
    /// The loop then takes one register fewer.
    pub has_read_only_loop_variable: bool,
}

/// How functions are stored.
pub struct Encoding {
    pub chunk_format: ChunkFormat,
    /// How many of the 16 bits that `NewTable` and `SetList` have for B and C go to C.
    pub table_size_bits: u32,
    /// Whether `SelfOp` takes only a short string from the constants. Any other method is fetched by `GetTable`.
    pub method_needs_short_name: bool,
    /// An upvalue's `kind` for a variable that is to be closed.
    pub kind_to_close: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChunkFormat {
    Lua54,
    Lua55,
}

/// The choices that the dialect's own compiler makes. Programs can see them, through hooks, limits and messages.
pub struct Compilation {
    /// Whether a function may have 255 registers, not 254. The messages about that limit differ too.
    pub uses_every_register: bool,
    /// Whether the limit of 200 locals counts only those that have a register, and only as they come into scope.
    pub limits_only_registers: bool,
    /// Whether each function remembers its own constants. Otherwise one cache serves the whole chunk.
    pub caches_constants_by_function: bool,
    /// Whether a `goto` finds its label when the label's block ends, and closes variables itself. Otherwise it finds
    /// the label as soon as both are known, and a jump forward leaves the closing to the label.
    pub settles_gotos_late: bool,
    /// Whether the test of `if x then break end` jumps straight out of the loop.
    pub fuses_conditional_break: bool,
    /// Whether a constructor stores its items in smaller batches as registers get scarce.
    pub shrinks_batches: bool,
    /// Whether `function f() end` checks that it may assign to `f` before it reads the body.
    pub checks_function_name_first: bool,
    /// Whether a broken rule of scope has the line of the last token consumed, not of the next one.
    pub blames_last_token: bool,
}

static LUA_54: Description = Description {
    version: "5.4",
    float_digits: FloatDigits::Fourteen,
    syntax: Syntax {
        has_global_declarations: false,
        has_leading_attributes: false,
        has_vararg_parameter: false,
        has_read_only_loop_variable: false,
    },
    encoding: Encoding {
        chunk_format: ChunkFormat::Lua54,
        table_size_bits: 8,
        method_needs_short_name: false,
        kind_to_close: 2,
    },
    compilation: Compilation {
        uses_every_register: false,
        limits_only_registers: false,
        caches_constants_by_function: false,
        settles_gotos_late: false,
        fuses_conditional_break: true,
        shrinks_batches: false,
        checks_function_name_first: false,
        blames_last_token: false,
    },
};

static LUA_55: Description = Description {
    version: "5.5",
    float_digits: FloatDigits::Enough,
    syntax: Syntax {
        has_global_declarations: true,
        has_leading_attributes: true,
        has_vararg_parameter: true,
        has_read_only_loop_variable: true,
    },
    encoding: Encoding {
        chunk_format: ChunkFormat::Lua55,
        table_size_bits: 10,
        method_needs_short_name: true,
        kind_to_close: 3,
    },
    compilation: Compilation {
        uses_every_register: true,
        limits_only_registers: true,
        caches_constants_by_function: true,
        settles_gotos_late: true,
        fuses_conditional_break: false,
        shrinks_batches: true,
        checks_function_name_first: true,
        blames_last_token: true,
    },
};
