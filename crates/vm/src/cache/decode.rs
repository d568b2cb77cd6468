//! Turning bytecode into sites, when a function is first called. Whatever the interpreter would otherwise work out each
//! time is worked out here: registers become byte offsets, constants are fetched, and jumps become distances in bytes.

use gibbous_bytecode::{Instruction, OpCode};

use super::{Cache, Site};
use crate::error::Result;
use crate::heap::{Charge, Gc};
use crate::object::Prototype;
use crate::slot::SLOT_SIZE;
use crate::state::Vm;
use crate::table::ShapeId;
use crate::value::{TagSet, Value};

/// What the small vectors of a function that has run are taken to cost.
const FUNCTION_BYTES: usize = 256;
/// What a cache is taken to cost, with a case or two.
const CACHE_BYTES: usize = size_of::<Cache>() + 96;
/// A longer function with no loop may well run only once, as a data file does. Caches would take several times the memory
/// of its sites and save no time, so they wait for the second run.
const LONGEST_ALWAYS_CACHED: usize = 256;

fn is_cached(site: &Site) -> bool {
    use OpCode::*;
    matches!(site.op, GetTabUp | GetField | SetTabUp | SetField | Call)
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
    let wide_c = || c + if instruction.k() { following.ax() << 8 } else { 0 };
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
            let fields = if b == 0 { 0 } else { 1usize << (b - 1).min(16) };
            (site.b, site.c) = (fields.min(u16::MAX.into()) as u16, wide_c().min(u16::MAX.into()) as u16);
            site.declare_sizes(site.c, b as u8);
        }
        AddI | ShrI | ShlI => site.set_constant(Value::integer(instruction.sc().into())),
        AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK => site.set_constant(constant(c)),
        MmBinI => site.set_constant(Value::integer(instruction.sb().into())),
        MmBinK | EqK => site.set_constant(constant(b)),
        EqI | LtI | LeI | GtI | GeI if c != 0 => site.set_constant(Value::float(instruction.sb().into())),
        EqI | LtI | LeI | GtI | GeI => site.set_constant(Value::integer(instruction.sb().into())),
        Jmp => (site.word, site.a, site.b, site.c) = (distance(instruction.sj() + 1), 0, 0, loop_heat),
        ForLoop | TForLoop => (site.word, site.c) = (distance(1 - instruction.bx() as i32), loop_heat),
        ForPrep => site.word = distance(instruction.bx() as i32 + 2),
        TForPrep => site.word = distance(instruction.bx() as i32 + 1),
        Call => (site.b, site.c) = (b as u16, c as u16),
        TailCall | Return => (site.b, site.c) = (b as u16, 0),
        TForCall => (site.a, site.c) = (offset(a + 4), c as u16 + 1),
        Vararg => (site.b, site.c) = (prototype.parameter_count.into(), c as u16),
        SetList => (site.b, site.data) = (b as u16, wide_c() as u64),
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
    pub(crate) fn prepare_sites(&mut self, mut prototype: Gc<Prototype>) -> Result<()> {
        if prototype.sites.is_empty() {
            let length = prototype.bytecode.code.len();
            let bytes = FUNCTION_BYTES + length * size_of::<Site>();
            self.heap.reserve(bytes)?;
            prototype.site_bytes = bytes;
            self.grow_metadata(prototype.site_bytes);
            let heat = self.loop_threshold();
            prototype.sites = (0..length).map(|pc| decode(&prototype, pc, heat)).collect();
            if length > LONGEST_ALWAYS_CACHED && !prototype.sites.iter().any(Site::is_back_edge) {
                prototype.sites.iter_mut().filter(|site| is_cached(site)).for_each(|site| site.flags |= Site::UNTRIED);
            }
        }
        Ok(())
    }

    /// A site's cache, which is made if need be.
    pub(super) fn cache_of<'a>(&mut self, site: &'a mut Site) -> &'a mut Cache {
        site.cache.get_or_insert_with(|| {
            self.grow_metadata(CACHE_BYTES);
            Box::new(Cache { _charge: Some(Charge::unchecked(&self.heap.allocator, CACHE_BYTES)), ..Cache::default() })
        })
    }
}
