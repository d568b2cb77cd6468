//! Turning bytecode into sites, when a function is first called. Whatever the interpreter would otherwise work out each
//! time is worked out here: registers become byte offsets, constants are fetched, and jumps become distances in bytes.

use gibbous_bytecode::{Instruction, OpCode};

use super::sites::Windows;
use super::{Site, Sites};
use crate::error::Result;
use crate::heap::Gc;
use crate::object::Prototype;
use crate::slot::SLOT_SIZE;
use crate::state::Vm;
use crate::table::ShapeId;
use crate::value::{TagSet, Value};

/// What the small vectors of a function that has run are taken to cost.
const FUNCTION_BYTES: usize = 256;
/// A longer function with no loop may well run only once, and so may a chunk's main function. Caches would take several
/// times the memory of their sites and save no time, so outside loops they wait for the second run.
const LONGEST_ALWAYS_CACHED: usize = 256;

const SITES_BETWEEN_POLLS: usize = 1 << 16;

/// The address space that mapping sites must leave for Rust's allocator, besides a share of what the state holds.
const MARGIN: usize = 4 << 20;

/// Has the sites that are in no loop run once without a cache.
fn postpone_caches(sites: &mut [Site]) {
    use OpCode::*;
    let mut loop_start = usize::MAX;
    for (index, site) in sites.iter_mut().enumerate().rev() {
        if site.is_back_edge() {
            loop_start =
                loop_start.min(index.wrapping_add_signed(site.word as i32 as isize / size_of::<Site>() as isize));
        } else if index < loop_start && matches!(site.op, GetTabUp | GetField | SetTabUp | SetField | Call | TailCall) {
            site.flags |= Site::UNTRIED;
        }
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
    /// Gives a prototype its sites for a call. The first call of a very long function gets only its first window.
    #[inline]
    pub(crate) fn prepare_sites_for_call(&mut self, mut prototype: Gc<Prototype>) -> Result<()> {
        let windows = if prototype.sites.is_empty() { Windows::of(&prototype.bytecode.code) } else { None };
        let Some((windows, longest)) = windows else { return self.prepare_sites(prototype) };
        self.count_sites(prototype, longest)?;
        let margin = MARGIN + self.heap.allocator.held() / 4;
        prototype.sites = Sites::windowed(prototype.bytecode.code.len(), windows, margin)?;
        self.decode_next_window(prototype);
        Ok(())
    }

    /// Gives a prototype all of its sites.
    pub(crate) fn prepare_sites(&mut self, mut prototype: Gc<Prototype>) -> Result<()> {
        let (length, heat) = (prototype.bytecode.code.len(), self.loop_threshold());
        if prototype.sites.is_empty() {
            self.count_sites(prototype, length)?;
            let mut sites = Vec::with_capacity(length);
            for pc in 0..length {
                self.check_abort_at(pc)?;
                sites.push(decode(&prototype, pc, heat));
            }
            if prototype.is_main || length > LONGEST_ALWAYS_CACHED && !sites.iter().any(Site::is_back_edge) {
                postpone_caches(&mut sites);
            }
            prototype.sites = sites.into_boxed_slice().into();
        } else if prototype.sites.is_partial() {
            self.count_sites(prototype, length)?;
            // The site that ends the window comes last, so that the window still works if this is stopped.
            let window = prototype.sites.decoded();
            for pc in (0..window.start).chain((window.end..length).rev()) {
                self.check_abort_at(pc)?;
                prototype.sites[pc] = decode(&prototype, pc, heat);
            }
            prototype.sites.finish_decoding();
        }
        Ok(())
    }

    #[inline(always)]
    fn check_abort_at(&mut self, pc: usize) -> Result<()> {
        if (pc + 1).is_multiple_of(SITES_BETWEEN_POLLS) { self.check_abort() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn decode_next_window(&mut self, mut prototype: Gc<Prototype>) {
        let (window, heat) = (prototype.sites.next_window(), self.loop_threshold());
        window.clone().for_each(|pc| prototype.sites[pc] = decode(&prototype, pc, heat));
        postpone_caches(&mut prototype.sites[window]);
    }

    /// Counts this many sites of a prototype against the limit, in the place of those counted before.
    fn count_sites(&mut self, mut prototype: Gc<Prototype>, count: usize) -> Result<()> {
        let more = (FUNCTION_BYTES + count * size_of::<Site>()).saturating_sub(prototype.site_bytes);
        // A function goes on to need memory for its caches, so it does not start with the very last that there is.
        let spare = more.min(self.heap.allocator.held() / 32);
        self.heap.reserve(more + spare)?;
        self.heap.unreserve(spare);
        prototype.site_bytes += more;
        self.grow_metadata(more);
        Ok(())
    }
}
