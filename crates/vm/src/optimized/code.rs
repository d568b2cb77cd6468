//! Pieces of optimized code and their lifetimes.
//!
//! Code is valid until it is retired for exiting too often, or invalidated because something that it assumes has changed
//! ([`Validity`]). Neither frees it, since a frame may still have a return address in it. A full collection frees such code
//! once its marking has met no frame that runs it.
//!
//! Code holds objects weakly. If it has the address of a table as a constant, and that table dies, the same collection
//! invalidates the code.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::c_returns::CReturns;
use super::{Declined, Draft, Optimizer, Translation};
use crate::cache::{SitePtr, Subject};
use crate::deopt::{Exit, FrameState, FrameStates, SAVED_REGISTERS};
use crate::frame::{Hop, LinkKind};
use crate::heap::{Gc, Header, Poll};
use crate::object::Prototype;
use crate::sequence_points::{Point, SequencePoints};
use crate::state::Vm;
use crate::table::ShapeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CodeId {
    start: usize,
    pub(super) serial: u64,
}

impl CodeId {
    /// Stands for code that has no address yet.
    pub(super) fn of_job(serial: u64) -> CodeId {
        CodeId { start: 0, serial }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Validity {
    #[default]
    Valid,
    /// It exits too often to be entered again, but its frames may finish.
    Retired,
    /// An assumption is broken: none of it may run.
    Invalid,
}

/// A function that is part of some code, and where it was called.
#[derive(Clone, Copy)]
pub struct InlinedFunction {
    pub prototype: Gc<Prototype>,
    /// The number of the calling function and the position of the call, unless this is the outermost.
    pub caller: Option<(u32, u32)>,
}

pub struct Code {
    pub prototype: Gc<Prototype>,
    /// The jump at which the code is entered, if not at the function's start.
    pub back_edge: Option<SitePtr>,
    pub start: usize,
    pub size: usize,
    /// Where the interpreter enters. Optimized callers enter at `start`.
    pub direct_entry: usize,
    /// How many slots above its base the code may use, with all that it inlines.
    pub frame_slots: usize,
    /// Never zero, so that a thread has optimized frames just when its spill stack is in use.
    pub spill_bytes: usize,
    /// The state's, where every exit leaves the registers.
    pub saved_registers: *const [u64; SAVED_REGISTERS],
    pub points: SequencePoints,
    pub functions: Vec<InlinedFunction>,
    pub exits: Vec<Exit>,
    pub states: FrameStates,
    /// What the code assumes.
    pub dependencies: Vec<Subject>,
    /// The objects and shapes whose addresses and numbers are in it.
    pub objects: Vec<Gc<Header>>,
    pub shapes: Vec<ShapeId>,
    pub validity: Validity,
    /// The last epoch in which a frame was seen to run it, or may have started to unseen.
    pub epoch: u8,
    pub serial: u64,
    pub exits_taken: u32,
}

impl Code {
    #[inline]
    pub(crate) fn state_of(&self, exit: usize) -> Gc<FrameState> {
        // SAFETY: code is kept for as long as a frame runs it.
        unsafe { Gc::to(&raw const self.states.states[self.exits[exit].state as usize]) }
    }

    /// The function number and instruction of a point, then those of each call that it is inlined in.
    pub fn inline_chain(&self, point: &Point) -> impl Iterator<Item = (u32, u32)> {
        let caller = |&(function, _): &(u32, u32)| self.functions[function as usize].caller;
        std::iter::successors(Some((point.function, point.pc)), caller)
    }

    /// A line for each exit that has been taken: how often, why and where.
    pub(super) fn describe_exits_taken(&self) -> String {
        let points = self.points.iter().filter(|point| point.flags & Point::EXIT != 0);
        let describe = |(point, exit): (Point, &Exit)| {
            let bytecode = &self.functions[point.function as usize].prototype.bytecode;
            let source = bytecode.short_name();
            let line = bytecode.line_at(point.pc as usize).unwrap_or(0);
            format!(
                "-- retired: {:?} at {}:{line} {:?} x{}\n",
                exit.reason,
                source.escape_ascii(),
                exit.site.kind,
                exit.taken
            )
        };
        points.zip(&self.exits).filter(|(_, exit)| exit.taken > 0).map(describe).collect()
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        self.size
            + self.points.size_in_bytes()
            + self.states.size_in_bytes()
            + size_of_val(&*self.exits)
            + size_of::<Code>()
    }
}

/// What a return address identifies.
#[derive(Clone, Copy)]
struct Resolved {
    address: usize,
    code: Gc<Code>,
    exit: usize,
    hop: Hop,
}

const RECENT: usize = 64;

pub(crate) struct Codes {
    by_address: BTreeMap<usize, Box<Code>>,
    /// Walking a deep stack meets the same few return addresses again and again.
    recent: [Cell<Resolved>; RECENT],
    /// The running activation, while it is stopped at a poll.
    pub interrupted: Option<(Gc<Code>, Gc<FrameState>)>,
    pub c_returns: CReturns,
}

impl Default for Codes {
    fn default() -> Codes {
        let nothing = Resolved { address: 0, code: Gc::DANGLING, exit: 0, hop: Hop::default() };
        let recent = std::array::from_fn(|_| nothing.into());
        Codes { by_address: BTreeMap::new(), recent, interrupted: None, c_returns: CReturns::default() }
    }
}

fn pointer_to(code: &Code) -> Gc<Code> {
    // SAFETY: code is boxed, and kept for as long as a frame runs it.
    unsafe { Gc::to(code) }
}

impl Codes {
    pub fn get(&self, id: CodeId) -> Option<Gc<Code>> {
        self.by_address.get(&id.start).filter(|code| code.serial == id.serial).map(|code| pointer_to(code))
    }

    pub fn containing(&self, address: usize) -> Option<Gc<Code>> {
        let (_, code) = self.by_address.range(..=address).next_back()?;
        (address <= code.start + code.size).then(|| pointer_to(code))
    }

    /// The code and the exit that a return address belongs to.
    #[inline]
    pub fn exit_at(&self, address: usize) -> (Gc<Code>, usize) {
        let Resolved { code, exit, .. } = self.resolve(address);
        (code, exit)
    }

    /// The way from the callee that has this return address to the outermost frame of the code that called it.
    #[inline]
    pub fn hop_at(&self, address: usize) -> Hop {
        self.resolve(address).hop
    }

    #[inline(always)]
    fn resolve(&self, address: usize) -> Resolved {
        let recent = &self.recent[(address ^ address >> 6) % RECENT];
        if recent.get().address != address {
            recent.set(self.look_up(address));
        }
        recent.get()
    }

    #[inline(never)]
    fn look_up(&self, address: usize) -> Resolved {
        let code = self.containing(address - 1).expect("a return address lies in code");
        let exit = code.points.exit_at((address - code.start) as u32).expect("a return address has a sequence point");
        let frames = code.states.frames(&code.state_of(exit));
        // The last is the callee's, and is counted in the place of the outermost. A vararg function has two,
        // and so has one that was reached through `__call`.
        let is_second = |kind| matches!(kind, LinkKind::Vararg | LinkKind::Diverted);
        let count = frames.iter().filter(|frame| !is_second(frame.link.kind())).count();
        let slots = frames.last().map_or(0, |callee| callee.slot);
        Resolved { address, code, exit, hop: Hop { slots, frames: count as u16, spill_bytes: code.spill_bytes as u32 } }
    }
}

impl Vm {
    /// Makes a translation the code of its function or loop.
    pub(super) fn install(
        &mut self,
        optimizer: &mut dyn Optimizer,
        serial: u64,
        draft: Draft,
        translation: Translation,
    ) -> Result<(), Declined> {
        let code = Code { serial, epoch: self.heap.epoch, ..optimizer.install(self, draft, translation)? };
        let code = self.adopt(code);
        self.notice_new_code(&code);
        super::tiering::publish(code);
        Ok(())
    }

    /// Takes charge of new code.
    fn adopt(&mut self, mut code: Code) -> Gc<Code> {
        self.optimized.counting.code_bytes += code.size;
        self.counters.code_bytes += code.size as u64;
        self.counters.sequence_point_bytes += code.points.size_in_bytes() as u64;
        self.grow_metadata(code.size_in_bytes());
        self.heap.allocator.footprint += code.size_in_bytes();
        let id = CodeId { start: code.start, serial: code.serial };
        std::mem::take(&mut code.dependencies).into_iter().for_each(|subject| self.add_dependent(subject, id));
        pointer_to(self.optimized.codes.by_address.entry(code.start).or_insert(Box::new(code)))
    }

    pub(crate) fn invalidate(&mut self, id: CodeId, subject: Subject) {
        if let Some(code) = self.optimized.codes.get(id) {
            self.notice_invalidation(&code, Some(subject));
            self.invalidate_code(code);
        }
        self.cancel_job(id);
    }

    pub(crate) fn invalidate_code(&mut self, mut code: Gc<Code>) {
        if code.validity != Validity::Invalid {
            self.retire(code);
            code.validity = Validity::Invalid;
            self.counters.invalidations += 1;
            self.optimized.invalidation_count = self.optimized.invalidation_count.wrapping_add(1);
            self.heap.poll.request(Poll::REVIEW_FRAMES);
        }
    }

    /// Invalidates the code that has any of some functions in it. That does not count against compiling it again.
    pub(crate) fn invalidate_without_blame(&mut self, is_affected: impl Fn(Gc<Prototype>) -> bool) {
        self.cancel_jobs_without_blame(&is_affected);
        let runnable = self.optimized.codes.by_address.values().filter(|code| code.validity != Validity::Invalid);
        let affected = runnable.filter(|code| code.functions.iter().any(|function| is_affected(function.prototype)));
        for code in affected.map(|code| pointer_to(code)).collect::<Vec<_>>() {
            let (mut prototype, recompilations) = (code.prototype, code.prototype.tiering.recompilations);
            self.invalidate_code(code);
            prototype.tiering.recompilations = recompilations;
        }
    }

    /// After a full marking, looks at the first piece of code from `address` on, if there is one. It is invalidated if it
    /// mentions dead objects, and freed if nothing runs it. Gives the address to go on from, and the work done.
    pub(crate) fn sweep_code_from(&mut self, address: usize) -> Option<(usize, usize)> {
        let mut code = pointer_to(self.optimized.codes.by_address.range(address..).next()?.1);
        let (next, mut work) = (code.start + 1, 256 + 64 * (code.objects.len() + code.shapes.len()));
        code.shapes.iter().for_each(|&shape| self.shapes.mark(shape, &mut self.heap));
        if code.epoch != self.heap.epoch {
            code.epoch = 0;
        }
        if !code.objects.iter().all(|&object| self.heap.is_marked(object)) {
            self.notice_invalidation(&code, None);
            self.invalidate_code(code);
            code.objects.clear();
        }
        let is_awaited = self.optimized.codes.c_returns.awaits(code, &self.heap);
        if code.epoch == 0 && code.validity != Validity::Valid && !is_awaited {
            work += 4096;
            self.heap.unreserve(code.size_in_bytes());
            self.notice_freed_code(&code);
            self.optimized.optimizer.iter_mut().for_each(|optimizer| optimizer.release(&code));
            self.optimized.codes.by_address.remove(&{ code.start });
            self.optimized.codes.recent = Codes::default().recent;
        }
        Some((next, work))
    }
}
