//! Turning ticks into stacks.
//!
//! A signal may come at any instruction, so it only notes the program counter and sets a bit in the poll word. The
//! stack is walked at the next check of that bit, and observed code has enough checks for the frame that was running to
//! be still there: the interpreter's come after each instruction, and those of optimized code before each return and
//! each call to a native function, and after each call to a helper. Within optimized code, the sequence points then put
//! the tick where its program counter was, not where the check is.
//!
//! The walk reads only links and sequence points, so it needs no frame state at the check.

use super::inbox::Activity;
use super::{Event, Observation, Position};
use crate::cache::SitePtr;
use crate::call::builtin::{Builtin, is_hidden};
use crate::frame::LinkKind;
use crate::heap::{Gc, Poll};
use crate::hooks::Hooks;
use crate::object::Prototype;
use crate::optimized::Code;
use crate::sequence_points::Point;
use crate::slot::SlotPtr;
use crate::state::Vm;

/// Only this many of the innermost frames are walked, which bounds the cost of a sample.
const DEEPEST: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    Interpreted,
    Optimized,
    Inlined,
}

/// One level of a sampled stack.
#[derive(Clone)]
pub enum Place {
    Lua(Position, Tier),
    Builtin(&'static Builtin),
    /// A `lua_CFunction`.
    CFunction(usize),
    /// A program counter outside optimized code: in the VM itself, or in anything that it has called.
    Machine(usize),
    Collector,
    Compiler,
    /// The frames that were too deep to walk.
    Elided,
}

/// A frame that is really in a stack.
#[derive(Clone, Copy)]
enum Frame {
    /// The function's slot, and its instruction if it is a Lua function.
    Plain(SlotPtr, SitePtr),
    /// The outermost function's slot, the code, and an address in it.
    Optimized(SlotPtr, Gc<Code>, usize),
}

impl Position {
    /// None if the site is another function's.
    pub(super) fn of(prototype: &Prototype, site: SitePtr) -> Option<Position> {
        let is_own = prototype.sites.as_ptr_range().contains(&site.as_ptr().cast_const());
        is_own.then(|| Position::new(prototype, prototype.pc_of(site)))
    }
}

impl Frame {
    /// Whether it is a Lua function that has done nothing yet. The time until then is its caller's.
    fn is_fresh(self) -> bool {
        let Frame::Plain(slot, site) = self else { return false };
        slot.function().as_closure().is_some_and(|closure| closure.prototype.first_site() == site)
    }

    fn runs(self, wanted: Gc<Code>) -> bool {
        matches!(self, Frame::Optimized(_, code, _) if code == wanted)
    }
}

/// Called by a check in optimized code, whose frame starts at `base`.
pub extern "C" fn sample_from_optimized(vm: &mut Vm, base: SlotPtr, return_address: usize) {
    vm.sample_optimized(base, return_address);
}

impl Vm {
    #[inline(always)]
    pub(crate) fn has_ticks(&self) -> bool {
        self.heap.poll.pending() & Poll::SAMPLE != 0
    }

    /// Takes any samples that are due. The running frame is not optimized.
    #[inline]
    pub(crate) fn sample(&self) {
        if self.has_ticks() {
            self.take_samples(Frame::Plain(self.current.base - 1, self.current.site), true);
        }
    }

    /// The same, just after the interpreter has run the instruction at `previous`.
    #[cold]
    pub(crate) fn sample_instruction(&self, previous: SitePtr) {
        let slot = self.current.base - 1;
        match Position::of(&slot.function().closure().prototype, previous) {
            Some(_) => self.take_samples(Frame::Plain(slot, previous), false),
            None => self.sample(),
        }
    }

    /// The same for an optimized frame that has made a call from just before `return_address`.
    #[inline]
    pub(crate) fn sample_optimized(&self, base: SlotPtr, return_address: usize) {
        if self.has_ticks() {
            let code = self.optimized.codes.containing(return_address - 1).expect("a return address lies in code");
            self.take_samples(Frame::Optimized(base - 1, code, return_address - 1), false);
        }
    }

    #[cold]
    fn take_samples(&self, top: Frame, may_be_fresh: bool) {
        self.heap.poll.take(Poll::SAMPLE);
        let Some(observation) = &self.observation else { return };
        let tops = self.roots.waiting.iter().rev().map(|thread| Frame::Plain(thread.base - 1, thread.site));
        let threads = std::iter::once(top).chain(tops);
        let frames = threads.flat_map(|top| std::iter::successors(Some(top), |&frame| self.frame_under(frame)));
        let frames: Vec<Frame> = frames.take(DEEPEST + 1).collect();
        let (mut observer, mut stack) = (observation.observer.borrow_mut(), Vec::new());
        if observation.wants_location.take() {
            observation.describe(&frames, &mut stack);
            observer.noticed(Event::Located(&stack));
        }
        let fresh = usize::from(may_be_fresh && top.is_fresh());
        if let Some(sampler) = self.heap.sampler.as_ref().filter(|sampler| sampler.has_unplaced()) {
            stack.clear();
            observation.describe(&frames[fresh..], &mut stack);
            stack.extend((frames.len() > DEEPEST).then_some(Place::Elided));
            sampler.place(|bytes| observer.allocated(&stack, bytes));
        }
        while let Some(tick) = observation.inbox.take() {
            stack.clear();
            let skipped = match (tick.activity, self.optimized.codes.containing(tick.address)) {
                (Activity::Running, Some(code)) => {
                    let point = code.points.interrupted_at((tick.address - code.start) as u32);
                    observation.describe_code(code, point, &mut stack);
                    // The code is on top, or has just made a call. Otherwise it has returned since its last check.
                    frames.iter().take(2).position(|frame| frame.runs(code)).map_or(fresh, |index| index + 1)
                }
                (Activity::Running, None) => {
                    stack.push(Place::Machine(tick.address));
                    fresh
                }
                (activity, _) => {
                    stack.push(if activity == Activity::Collecting { Place::Collector } else { Place::Compiler });
                    0
                }
            };
            observation.describe(&frames[skipped..], &mut stack);
            stack.extend((frames.len() > DEEPEST).then_some(Place::Elided));
            observer.sampled(&stack, tick.milliseconds);
            if self.current.hooks.events() & !Hooks::COUNT != 0 {
                observer.noticed(Event::Hooked(tick.milliseconds));
            }
        }
    }

    /// A frame that is returning has written results over its function's slot, but never over its link.
    fn frame_under(&self, frame: Frame) -> Option<Frame> {
        let (Frame::Plain(slot, _) | Frame::Optimized(slot, ..)) = frame;
        let origin = slot.origin();
        let link = origin.link();
        let site = match link.kind() {
            LinkKind::Bottom => return None,
            LinkKind::Optimized => {
                let (code, exit) = self.optimized.codes.exit_at(link.data());
                let callee = code.states.frames(&code.state_of(exit)).last().expect("a call has a callee").slot;
                return Some(Frame::Optimized(origin - usize::from(callee), code, link.data() - 1));
            }
            LinkKind::Interpreted => link.site(),
            LinkKind::Metamethod | LinkKind::Aside => (origin - 1).continuation().0,
            _ => SitePtr::NULL,
        };
        Some(Frame::Plain(link.caller(origin), site))
    }
}

impl Observation {
    fn describe(&self, frames: &[Frame], stack: &mut Vec<Place>) {
        for &frame in frames {
            match frame {
                Frame::Optimized(_, code, address) => {
                    self.describe_code(code, code.points.at((address - code.start) as u32), stack)
                }
                Frame::Plain(slot, site) => stack.extend(place_of(slot, site)),
            }
        }
    }

    fn describe_code(&self, code: Gc<Code>, point: Option<Point>, stack: &mut Vec<Place>) {
        // Code from before the observer came has been dropped, but may have frames left.
        let (point, Some(functions)) = (point.unwrap_or_default(), self.functions.get(&code.serial)) else { return };
        stack.extend(code.inline_chain(&point).map(|(number, pc)| {
            let position = Position { function: functions[number as usize].clone(), pc: pc as usize };
            Place::Lua(position, if number == 0 { Tier::Optimized } else { Tier::Inlined })
        }));
    }
}

fn place_of(slot: SlotPtr, site: SitePtr) -> Option<Place> {
    let function = slot.function();
    if let Some(closure) = function.as_closure() {
        let position = Position::of(&closure.prototype, site).unwrap_or_else(|| Position::new(&closure.prototype, 0));
        return Some(Place::Lua(position, Tier::Interpreted));
    }
    let function = function.without_upvalues();
    match function.as_builtin() {
        Some(builtin) => (!is_hidden(builtin)).then_some(Place::Builtin(builtin)),
        None => Some(Place::CFunction(function.payload as usize)),
    }
}
