//! Describing machine code to the VM: frame states for its exits, and sequence points.

#![forbid(unsafe_code)]

use std::sync::Arc;

use foldhash::HashMap;
use gibbous_vm::deopt::{
    self, FrameState, FrameStates, HookCount, OpenValues, Reason, SlotState, Source, Span, VirtualFrame,
};
use gibbous_vm::optimized::Outline;
use gibbous_vm::sequence_points::Point;

use crate::allocate::{Allocation, Location};
use crate::analysis::Statements;
use crate::ir::{Exit, Graph, Lua, Origin, Snapshot, SnapshotId, ValueId};
use gibbous_vm::cache::SitePtr;

pub struct Description<'a> {
    graph: &'a Graph,
    /// By their numbers in the graph.
    functions: &'a [Outline],
    allocation: &'a Allocation,
    pub states: FrameStates,
    pub exits: Vec<deopt::Exit>,
    pub points: Vec<Point>,
    constants: HashMap<u64, u16>,
    /// By the address of the bytecode.
    statements: HashMap<usize, Statements>,
    /// The last state encoded, which the next exit often shares.
    last_state: Option<(SnapshotId, &'a [Location])>,
    last_origin: Option<Origin>,
    last_line: Option<(u32, u32)>,
    /// Set if the code has more constants than a frame state can name.
    pub has_overflowed: bool,
}

/// Appends to one of the lists of frame states, unless the same things end it already.
fn append<T: PartialEq>(all: &mut Vec<T>, new: Vec<T>) -> Span {
    let length = new.len();
    if !all.ends_with(&new) {
        all.extend(new);
    }
    Span { start: (all.len() - length) as u32, end: all.len() as u32 }
}

impl<'a> Description<'a> {
    pub fn new(graph: &'a Graph, functions: &'a [Outline], allocation: &'a Allocation) -> Description<'a> {
        Description {
            graph,
            functions,
            allocation,
            states: FrameStates::default(),
            exits: Vec::new(),
            points: Vec::new(),
            constants: HashMap::default(),
            statements: HashMap::default(),
            last_state: None,
            last_origin: None,
            last_line: None,
            has_overflowed: false,
        }
    }

    /// Notes that the code at `offset` belongs to `origin`. That starts a statement if the line has changed.
    pub fn note_position(&mut self, offset: usize, origin: Origin, is_loop_head: bool) {
        if self.last_origin.replace(origin) == Some(origin) && !is_loop_head {
            return;
        }
        let bytecode = &self.functions[origin.function as usize].bytecode;
        let statements =
            self.statements.entry(Arc::as_ptr(bytecode).addr()).or_insert_with(|| Statements::new(bytecode));
        let mut point =
            Point { offset: offset as u32, function: origin.function, pc: origin.pc, flags: 0, successors: Vec::new() };
        let line = statements.line(origin.pc).map(|line| (origin.function, line));
        if line.is_some() && std::mem::replace(&mut self.last_line, line) != line {
            let closes;
            (point.successors, closes) = statements.after(bytecode, origin.pc);
            point.flags = Point::STATEMENT | if closes { Point::CLOSES } else { 0 };
        }
        point.flags |= if is_loop_head { Point::LOOP_HEAD } else { 0 };
        if point.flags != 0 {
            self.points.push(point);
        }
    }

    /// Notes that the code at `offset` belongs to `origin`, even within a statement or out of line.
    pub fn note_origin(&mut self, offset: usize, Origin { function, pc }: Origin, is_jump_target: bool) {
        if is_jump_target || self.points.last().is_none_or(|last| (last.function, last.pc) != (function, pc)) {
            let flags = if is_jump_target { Point::JUMP_TARGET } else { 0 };
            self.points.push(Point { offset: offset as u32, function, pc, flags, ..Point::default() });
        }
    }

    /// Notes an exit or a call whose return address is at `offset`.
    pub fn note_exit(&mut self, offset: usize, origin: Origin, exit: Exit, locations: std::ops::Range<u32>) {
        let locations = &self.allocation.exit_locations[locations.start as usize..locations.end as usize];
        if self.last_state.replace((exit.snapshot, locations)) != Some((exit.snapshot, locations)) {
            let state = self.encode(&self.graph[exit.snapshot], locations);
            self.states.states.push(state);
        }
        self.exits.push(deopt::Exit {
            state: self.states.states.len() as u32 - 1,
            reason: exit.reason,
            site: self.site(exit.site),
            seen: exit.seen,
            taken: 0,
        });
        let flags = Point::EXIT | if exit.reason == Reason::Call { Point::CALL_RETURN } else { 0 };
        self.points.push(Point {
            offset: offset as u32,
            function: origin.function,
            pc: origin.pc,
            flags,
            successors: Vec::new(),
        });
    }

    fn site(&self, Origin { function, pc }: Origin) -> SitePtr {
        self.functions[function as usize].site(pc as usize)
    }

    fn location(&mut self, value: ValueId, snapshot: &Snapshot, locations: &[Location]) -> deopt::Location {
        match snapshot.values.binary_search(&value).map(|index| locations[index]) {
            Ok(Location::Register(register)) => deopt::Location::Register(register.index() as u8),
            Ok(_) => deopt::Location::Spill(
                self.allocation.spill_slots[value.index()].expect("a value that is in no register is spilled"),
            ),
            Err(_) => {
                let bits = self.graph.constant(value).expect("a value that has no place is a constant");
                let constants = &mut self.states.constants;
                self.has_overflowed |= constants.len() > u16::MAX as usize;
                deopt::Location::Constant(*self.constants.entry(bits).or_insert_with(|| {
                    constants.push(bits);
                    (constants.len() - 1) as u16
                }))
            }
        }
    }

    fn source(&mut self, value: Lua, snapshot: &Snapshot, locations: &[Location]) -> Source {
        if value == Lua::UNLOADED {
            return Source::InMemory;
        }
        if let Some(index) = snapshot.objects.iter().position(|object| object.identity == value.payload) {
            return Source::Virtual(index as u16);
        }
        let payload = self.location(value.payload, snapshot, locations);
        match value.known_tag() {
            Some(tag) => Source::Known(tag, payload),
            None if self.graph.constant(value.tag) == Some(Lua::PARTIAL_INTEGER) => Source::Integer32(payload),
            None => Source::Dynamic(self.location(value.tag, snapshot, locations), payload),
        }
    }

    fn encode(&mut self, snapshot: &Snapshot, locations: &[Location]) -> FrameState {
        let slots = snapshot
            .slots
            .iter()
            .map(|&(slot, value)| SlotState { slot, source: self.source(value, snapshot, locations) })
            .collect();
        let frames = snapshot.frames.iter().map(|frame| VirtualFrame {
            slot: frame.slot as u16,
            function: self.source(frame.function, snapshot, locations),
            link: frame.link,
            site: self.site(frame.site),
            remaining: frame.remaining as u16,
        });
        let frames = frames.collect();
        let objects = snapshot.objects.iter().map(|object| {
            let contents = object.contents.iter().map(|&value| self.source(value, snapshot, locations)).collect();
            deopt::VirtualObject { form: object.form, contents: append(&mut self.states.contents, contents) }
        });
        let objects = objects.collect();
        FrameState {
            site: self.site(snapshot.site),
            tail_called: self.source(snapshot.tail_called, snapshot, locations),
            frames: append(&mut self.states.frames, frames),
            slots: append(&mut self.states.slots, slots),
            objects: append(&mut self.states.objects, objects),
            hook_count: snapshot.hook_count.map(|(count, passed)| HookCount {
                count: self.location(count, snapshot, locations),
                passed: passed as u8,
            }),
            open_values: snapshot.open.map(|(start, count)| OpenValues {
                start: start as u16,
                count: self.location(count, snapshot, locations),
            }),
        }
    }
}
