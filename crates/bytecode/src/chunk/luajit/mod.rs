//! Translates the functions of a LuaJIT 2.1 chunk to our instructions. Nothing here is trusted: any input gives a
//! prototype or None, and the verifier has the last word on the prototype.
//!
//! | Stage | Job |
//! |---|---|
//! | `format` | Reads a function's bytes: its constants, its debug information and its instructions, as `steps` |
//! | `layout` | Joins the steps that are one instruction here, and renumbers LuaJIT's slots as our registers |
//! | `usage` | Finds which registers are in use at each step, and with that makes operands of short-lived constants |
//! | `emit` | Writes the instructions, in the registers that are not in use where it needs more |
//!
//! A chunk is a header and then its functions, each after its length, children first, and then a zero.

mod emit;
mod format;
mod layout;
mod steps;
mod tables;
mod usage;

use crate::Prototype;

/// The byte after the signature.
pub const VERSION: u8 = 2;

/// The most memory that translating takes for each byte of a function.
pub const WORKING_BYTES: usize = 160;

/// The header's flags.
#[derive(Clone, Copy)]
pub struct Flags(u32);

impl Flags {
    const BIG_ENDIAN: u32 = 1;
    const STRIPPED: u32 = 2;
    const WIDE_FRAMES: u32 = 8;
    /// The two others say that the chunk has C data, and bit operators.
    const ALL: u32 = 0x1f;

    pub fn new(bits: u32) -> Option<Flags> {
        (bits & !Flags::ALL == 0).then_some(Flags(bits))
    }

    pub fn is_stripped(self) -> bool {
        self.0 & Flags::STRIPPED != 0
    }

    fn is_big_endian(self) -> bool {
        self.0 & Flags::BIG_ENDIAN != 0
    }

    /// How many slots lie between a function that is being called and its arguments.
    fn gap(self) -> usize {
        usize::from(self.0 & Flags::WIDE_FRAMES != 0)
    }
}

/// A function that waits for the one that it is nested in.
pub struct Translated {
    /// The variables that it captures are still numbered as slots.
    pub prototype: Prototype,
    /// How many levels of functions are nested in it.
    pub depth: usize,
}

/// Takes the function's children from the end of `waiting`. `blank` has its dialect and its source. `may_go_on` is asked
/// between passes over the function.
pub fn translate(
    bytes: &[u8],
    flags: Flags,
    blank: Prototype,
    waiting: &mut Vec<Translated>,
    may_go_on: &mut dyn FnMut() -> Option<()>,
) -> Option<Translated> {
    let mut function = format::read(bytes, flags, blank, waiting)?;
    let floors = layout::arrange(&mut function, flags.gap())?;
    let usage = usage::Usage::find(&function, floors, may_go_on)?;
    usage.fold_operands(&mut function);
    Some(Translated { depth: function.depth, prototype: emit::emit(function, &usage)? })
}
