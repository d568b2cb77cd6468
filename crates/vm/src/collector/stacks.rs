//! Scanning threads. The live slots of a stack are marked, and the others are set to nil.
//!
//! A deep stack is scanned a piece at a time, and only once for as long as its frames wait. To know which do, the scan
//! sets [`Link::SCANNED`] in a frame here and there. A frame that returns takes the flag with it. So a later scan that
//! meets it knows that none of that frame's callers has run since.

use super::Phase;
use crate::deopt::Source;
use crate::frame::{Activation, Frame, Link, LinkKind, SLACK};
use crate::heap::{Gc, Header};
use crate::object::{Thread, Upvalue};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;

/// The slots between flagged frames. A stack of fewer than [`DEEP`] such spans is scanned whole each time.
const SPACING: usize = 128;
const DEEP: usize = 16;
/// The spans of new frames that one step may scan on its way to those that it knows.
const MOST_NEW: usize = 512;
const FRAME_WORK: usize = 96;
/// A frame with a great many arguments has to be scanned whole. If that used up each step, marking would never end.
const MOST_FRAME_WORK: usize = 16 << 10;

/// What has been scanned of a deep stack in this epoch.
#[derive(Clone, Copy)]
pub(super) struct Scanned {
    /// A flag above this position is not to be trusted.
    highest: usize,
    /// Where the scan has to go on, unless it has reached the bottom. A flag below that is from another epoch.
    rest: Option<Rest>,
}

#[derive(Clone, Copy)]
struct Rest {
    /// The position of the last frame scanned, and the bytes of the spill stack that its callers use.
    origin: usize,
    spilled: usize,
    /// The first open upvalue below it.
    upvalue: Option<Gc<Upvalue>>,
}

impl Scanned {
    fn lowest(&self) -> usize {
        self.rest.map_or(0, |rest| rest.origin)
    }
}

impl Vm {
    /// Call after changing a thread's frames from the one that holds `slot` upward, while they wait.
    pub(crate) fn note_changed_frames(&mut self, thread: Gc<Thread>, slot: SlotPtr) {
        self.heap.touch_thread(thread);
        if let Some(scanned) = self.collector.deep_stacks.get_mut(&thread) {
            scanned.highest = scanned.highest.min(thread.position(slot));
        }
    }

    pub(super) fn scan_thread(&mut self, mut thread: Gc<Thread>) {
        let is_running = thread == self.current || self.roots.waiting.contains(&thread);
        let is_marking = self.collector.phase == Phase::Marking;
        if !is_running && is_marking && !self.options.stress.gc {
            self.trim_stacks(thread);
        }
        // Once marking has ended, the running thread holds nothing that is condemned, and need not be at a safepoint.
        if thread == self.current && !is_marking || !self.scan_stack(thread) {
            thread.header.color &= !Header::BLACK;
            self.collector.running.push(thread);
        }
    }

    /// Returns whether all of it has been scanned.
    fn scan_stack(&mut self, thread: Gc<Thread>) -> bool {
        self.heap.mark_buffer(thread.stack.as_ptr().cast(), thread.stack_size as usize * SLOT_SIZE);
        if thread.spill_size != 0 {
            self.heap.mark_buffer(thread.spill_start as *mut u8, thread.spill_size as usize);
        }
        self.heap.mark_value(thread.hooks.value);
        thread.globals.into_iter().for_each(|globals| self.heap.mark(globals.object()));
        let end = thread.stack_end + SLACK;
        thread.top.until(end).for_each(SlotPtr::set_nil);
        self.collector.work.spend(8 * FRAME_WORK + 2 * (end.max(thread.top) - thread.top));
        let spacing = if self.options.stress.gc { 4 } else { SPACING };
        let known =
            if self.collector.deep_stacks.is_empty() { None } else { self.collector.deep_stacks.remove(&thread) };
        if thread.position(thread.top) >= DEEP * spacing {
            return self.scan_deep_stack(thread, known, spacing);
        }
        thread.open_upvalues().for_each(|upvalue| self.heap.mark(upvalue.object()));
        let mut end = thread.top;
        let mut next = self.all_frames(thread).next();
        while let Some(frame) = &next {
            self.scan_frame(frame, &mut end);
            next = self.caller_of(frame);
        }
        true
    }

    fn scan_deep_stack(&mut self, thread: Gc<Thread>, mut known: Option<Scanned>, spacing: usize) -> bool {
        let (top, spill_end) = (thread.position(thread.top), thread.spill_start + thread.spill_size as usize);
        let (mut next, mut upvalue) = (self.all_frames(thread).next(), thread.open_upvalues().next());
        let (mut end, mut flagged, mut rest) = (thread.top, top, None);
        // The spans that this scan has flagged, and the position that it has to get down to.
        let (mut new_spans, mut goal) = (0, top);
        while let Some(frame) = next {
            next = self.caller_of(&frame);
            if !self.scan_frame(&frame, &mut end) {
                continue;
            }
            while let Some(open) = upvalue.filter(|open| open.location >= frame.origin) {
                self.heap.mark(open.object());
                upvalue = open.next_open();
            }
            let (origin, link) = (thread.position(frame.origin), frame.origin.link());
            let is_known = |known: &mut Scanned| (known.lowest()..=known.highest).contains(&origin);
            if let Some(known) = known.take_if(|known| link.0 & Link::SCANNED != 0 && is_known(known)) {
                let Some(rest) = known.rest else { break };
                // Frames that cannot be flagged are scanned in each step. If they used it up, the rest would wait for ever.
                goal = rest.origin.saturating_sub(top - origin);
                (end, flagged, upvalue) = (thread.stack + rest.origin, rest.origin, rest.upvalue);
                next = self.caller_below(end, spill_end - rest.spilled);
                continue;
            }
            known.take_if(|known| origin < known.lowest() || new_spans > MOST_NEW);
            // The callers of other kinds of frame may be changed while they wait, as by a hook.
            if origin + spacing <= flagged && matches!(link.kind(), LinkKind::Optimized | LinkKind::Interpreted) {
                frame.origin.set_word(link.0 | Link::SCANNED);
                (flagged, new_spans) = (origin, new_spans + 1);
                if known.is_none()
                    && origin <= goal
                    && !self.collector.work.is_left()
                    && self.collector.phase == Phase::Marking
                {
                    rest = Some(Rest { origin, spilled: spill_end - frame.spill_of_caller(), upvalue });
                    break;
                }
            }
        }
        self.collector.deep_stacks.insert(thread, Scanned { highest: top, rest });
        rest.is_none()
    }

    /// Scans a frame up to `end`, which then moves below it. An inlined frame is left to its activation's outermost
    /// one, and gives false.
    #[inline(always)]
    fn scan_frame(&mut self, frame: &Frame, end: &mut SlotPtr) -> bool {
        match frame.activation {
            Some(activation) if frame.is_root() => self.scan_activation(activation, *end),
            Some(_) => return false,
            None => self.mark_slots(frame.slot + 1, frame.end),
        }
        self.heap.mark_value(frame.function);
        self.mark_slots(frame.origin + 1, frame.slot);
        let bytes = SLOT_SIZE * ((*end).max(frame.origin) - frame.origin);
        self.collector.widest_frame = self.collector.widest_frame.max(bytes);
        self.collector.work.spend(FRAME_WORK + bytes.min(MOST_FRAME_WORK));
        *end = frame.origin;
        true
    }

    /// The frame state is the stack map: whatever else optimized code still holds, it could also load from there.
    fn scan_activation(&mut self, mut activation: Activation, end: SlotPtr) {
        activation.code.epoch = self.heap.epoch;
        let (states, state) = (&activation.code.states, activation.state);
        let mut unscanned = activation.root + 1;
        for slot in states.slots(&state).iter().filter(|slot| slot.source == Source::InMemory) {
            let slot = activation.root + slot.slot as usize;
            unscanned.until(slot).for_each(SlotPtr::set_nil);
            self.heap.mark_value(slot.get());
            unscanned = slot + 1;
        }
        let open = state.open_values.map_or(end, |open| (activation.root + open.start as usize).min(end));
        unscanned.until(open).for_each(SlotPtr::set_nil);
        self.mark_slots(open, end);
        states
            .sources(&state)
            .filter_map(|source| activation.read(source))
            .for_each(|value| self.heap.mark_value(value));
    }
}
