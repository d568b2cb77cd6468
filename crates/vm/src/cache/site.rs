//! Sites: an instruction decoded for the interpreter, with its feedback.

use std::ops::{Deref, DerefMut};

use gibbous_bytecode::{Instruction, OpCode};

use super::{Cache, CacheState};
use crate::error::Result;
use crate::heap::Gc;
use crate::object::{Prototype, Str};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::ShapeId;
use crate::value::{Tag, TagSet, Value};

/// Register operands are byte offsets from the frame's base.
#[repr(C)]
pub struct Site {
    pub op: OpCode,
    pub flags: u8,
    pub a: u16,
    pub b: u16,
    pub c: u16,
    /// The tags of the result; for an operator, of the left operand.
    pub first: TagSet,
    /// The tags of the computed key, or of the receiver of a named access; for an operator, of the right operand. For
    /// an open list of values, a bit for each length seen, the last standing for any greater one.
    pub second: TagSet,
    /// The shape for which the site's fast path holds, the distance of its jump, or its count of calls.
    pub word: u32,
    /// A constant's payload, a key, the last function called, the last table made, or a loop's count of rounds.
    pub data: u64,
    pub cache: Option<Box<Cache>>,
}

const _: () = assert!(size_of::<Site>() == 32);

impl Site {
    /// The instruction's `k` bit.
    pub const K: u8 = 1;
    /// The key was looked for outside the array part; for a named access, in a dictionary.
    pub const HASHED: u8 = 2;
    /// The key was absent, or its value nil.
    pub const MISSED: u8 = 4;
    /// A store had to make room.
    pub const GREW: u8 = 8;
    /// A metatable had a say.
    pub const INHERITED: u8 = 16;
    /// A metamethod was called.
    pub const HANDLED: u8 = 32;
    /// The receiver of a computed key was not a table.
    pub const NOT_TABLE: u8 = 64;
    /// For a call to `pcall`: it has caught an error.
    pub const CAUGHT: u8 = 128;
    /// For a call to a C function: it has called back.
    pub const CALLED_BACK: u8 = Site::CAUGHT;
    /// Lists this long and longer share a bit.
    pub const MANY_VALUES: usize = 14;
    /// The opcode of a site at which a debugger is called. No instruction is decoded to it.
    pub const TRAP: OpCode = OpCode::LoadKX;

    /// The opcode of an instruction's site. Several that differ only in how they spell a constant become one.
    pub fn operation(instruction: Instruction) -> OpCode {
        use OpCode::*;
        match instruction.opcode() {
            LoadI | LoadF | LoadKX | LoadFalse | LoadTrue => LoadK,
            AddI => AddK,
            op => op,
        }
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline(always)]
    pub fn key(&self) -> Gc<Str> {
        Gc::from_address(self.data as usize)
    }

    /// The constant operand, whose tag is in `c`.
    #[inline(always)]
    pub fn constant(&self) -> Value {
        // SAFETY: `decode` put a tag there.
        Value { payload: self.data, tag: unsafe { std::mem::transmute::<u8, Tag>(self.c as u8) } }
    }

    fn set_constant(&mut self, value: Value) {
        (self.data, self.c) = (value.payload, value.tag as u16);
    }

    #[inline(always)]
    pub fn record_count(&mut self, count: usize) {
        self.second.0 |= 1 << count.min(Site::MANY_VALUES);
    }

    #[inline(always)]
    pub fn count_call(&mut self) {
        self.word = self.word.wrapping_add(1);
    }

    /// How many times the interpreter has made this call.
    pub fn calls(&self) -> u32 {
        self.word.wrapping_sub(ShapeId::NONE.0)
    }

    pub fn is_back_edge(&self) -> bool {
        matches!(self.op, OpCode::Jmp | OpCode::ForLoop | OpCode::TForLoop) && self.word as i32 <= 0
    }

    /// The lengths of the open lists seen, if all were short.
    pub fn counts(&self) -> Option<impl Iterator<Item = usize> + use<>> {
        let bits = self.second.0;
        (bits >> Site::MANY_VALUES == 0).then(|| (0..Site::MANY_VALUES).filter(move |count| bits >> count & 1 != 0))
    }

    /// None if this kind of instruction has no cache until it meets a metamethod, and has met none.
    pub fn cache_state(&self) -> Option<CacheState> {
        use OpCode::*;
        let always_cached =
            matches!(self.op, GetTabUp | GetField | SelfOp | SetTabUp | SetField | Call | TailCall | TForCall);
        self.cache.as_ref().map(|cache| cache.state()).or(always_cached.then_some(CacheState::Unlinked))
    }
}

/// An unchecked pointer to a site, good for as long as its prototype lives.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SitePtr(pub *mut Site);

impl SitePtr {
    pub const NULL: SitePtr = SitePtr(std::ptr::null_mut());

    #[inline(always)]
    pub fn offset(self, count: isize) -> SitePtr {
        SitePtr(self.0.wrapping_offset(count))
    }

    #[inline(always)]
    pub fn next(self) -> SitePtr {
        self.offset(1)
    }

    #[inline(always)]
    pub fn jump(self) -> SitePtr {
        SitePtr(self.0.wrapping_byte_offset(self.word as i32 as isize))
    }

    /// For a call, the base of the frame that makes it, given the slot of the function called.
    #[inline(always)]
    pub fn base_of_caller(self, function: SlotPtr) -> SlotPtr {
        SlotPtr(function.0.wrapping_byte_sub(self.a as usize))
    }
}

impl Deref for SitePtr {
    type Target = Site;

    #[inline(always)]
    fn deref(&self) -> &Site {
        // SAFETY: the type's invariant.
        unsafe { &*self.0 }
    }
}

impl DerefMut for SitePtr {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Site {
        // SAFETY: the type's invariant.
        unsafe { &mut *self.0 }
    }
}

fn offset(register: usize) -> u16 {
    (register * SLOT_SIZE) as u16
}

fn distance(instructions: i32) -> u32 {
    (instructions * size_of::<Site>() as i32) as u32
}

/// Decodes the instruction at `pc`.
fn decode(prototype: &Prototype, pc: usize, loop_heat: u16) -> Site {
    use OpCode::*;
    let code = &prototype.bytecode.code;
    let instruction = code[pc];
    let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
    let following = code.get(pc + 1).copied().unwrap_or(Instruction(0));
    let constant = |index: usize| prototype.constants[index];
    let mut site = Site {
        op: Site::operation(instruction),
        flags: u8::from(instruction.k()),
        a: offset(a),
        b: offset(b),
        c: offset(c),
        first: TagSet::EMPTY,
        second: TagSet::EMPTY,
        word: ShapeId::NONE.0,
        data: 0,
        cache: None,
    };
    let mut load = |value| site.set_constant(value);
    match instruction.opcode() {
        LoadI => load(Value::integer(instruction.sbx().into())),
        LoadF => load(Value::float(instruction.sbx().into())),
        LoadK => load(constant(instruction.bx())),
        LoadKX => load(constant(following.ax())),
        LoadFalse => load(Value::boolean(false)),
        LoadTrue => load(Value::boolean(true)),
        GetUpval | SetUpval | LoadNil | Concat => site.b = b as u16,
        GetTabUp => (site.b, site.data) = (b as u16, constant(c).payload),
        GetField => site.data = constant(c).payload,
        SelfOp if instruction.k() && constant(c).as_string().is_some_and(|key| key.is_short()) => {
            site.data = constant(c).payload
        }
        GetI => site.data = c as u64,
        SetTabUp => (site.a, site.data) = (a as u16, constant(b).payload),
        SetField => site.data = constant(b).payload,
        SetI => site.data = b as u64,
        NewTable => {
            // The sizes, which grow as the site learns. `word` is the collection in which `data` was made.
            let elements = c + if instruction.k() { following.ax() << 8 } else { 0 };
            let fields = if b == 0 { 0 } else { 1usize << (b - 1).min(16) };
            (site.b, site.c) = (fields.min(u16::MAX.into()) as u16, elements.min(u16::MAX.into()) as u16);
        }
        AddI | ShrI | ShlI => site.set_constant(Value::integer(instruction.sc().into())),
        AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK => site.set_constant(constant(c)),
        MmBinI => site.set_constant(Value::integer(instruction.sb().into())),
        MmBinK | EqK => site.set_constant(constant(b)),
        EqI | LtI | LeI | GtI | GeI if c != 0 => site.set_constant(Value::float(instruction.sb().into())),
        EqI | LtI | LeI | GtI | GeI => site.set_constant(Value::integer(instruction.sb().into())),
        Jmp => (site.word, site.c) = (distance(instruction.sj() + 1), loop_heat),
        ForLoop | TForLoop => (site.word, site.c) = (distance(1 - instruction.bx() as i32), loop_heat),
        ForPrep => site.word = distance(instruction.bx() as i32 + 2),
        TForPrep => site.word = distance(instruction.bx() as i32 + 1),
        Call => (site.b, site.c) = (b as u16, c as u16),
        TailCall | Return => (site.b, site.c) = (b as u16, 0),
        TForCall => (site.a, site.c) = (offset(a + 4), c as u16 + 1),
        Vararg => (site.b, site.c) = (prototype.parameter_count.into(), c as u16),
        SetList => (site.b, site.data) = (b as u16, (c + if instruction.k() { following.ax() << 8 } else { 0 }) as u64),
        Closure => site.data = prototype.children[instruction.bx()].address() as u64,
        _ => {}
    }
    if instruction.opcode().is_test() {
        // A backward jump is left to its own site, which counts iterations.
        site.word = distance(if following.sj() < 0 { 1 } else { following.sj() + 2 });
    }
    site
}

impl Vm {
    /// Gives a prototype its sites, if it has none yet.
    pub fn prepare_sites(&mut self, mut prototype: Gc<Prototype>) -> Result<()> {
        if prototype.sites.is_empty() {
            // Caches are bounded, so an allowance for each site stands for them.
            let length = prototype.bytecode.code.len();
            self.heap.reserve(length * 2 * size_of::<Site>())?;
            prototype.site_bytes = length * 2 * size_of::<Site>();
            self.grow_metadata(prototype.site_bytes);
            let heat = self.loop_threshold();
            prototype.sites = (0..length).map(|pc| decode(&prototype, pc, heat)).collect();
        }
        Ok(())
    }
}
