//! Steps. A step over or out sets traps where it may end, so the calls that it passes run optimized: at the successors
//! of the statement, after the call that the frame returns to, and after each call of a native function further out,
//! since only those can catch an error or resume a coroutine. A step in, and the end of a return, are traced instead;
//! they end within a few instructions.

use std::collections::HashSet;
use std::sync::Arc;

use gibbous_bytecode::flow::{Statements, successors};
use gibbous_bytecode::operation::{Operation, Pc};
use gibbous_vm::api::{Call, CoroutineStatus, ThreadRef};
use gibbous_vm::debugging::{Debuggee, Level, Location, ThreadId};

use crate::lines::landings;

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    In,
    Over,
    Out,
    /// A step over has reached a return, and ends at whatever runs next.
    Returning,
}

pub enum Verdict {
    Stop,
    GoOn,
    /// The step goes on, with other traps.
    Replanned,
}

pub struct Step {
    kind: StepKind,
    thread: ThreadId,
    /// The position of the frame being stepped, and where it was. None in a coroutine that has not started.
    frame: Option<(usize, Location)>,
    /// The instructions of that frame at which the step ends.
    targets: Vec<usize>,
    pub traps: Vec<Location>,
    /// The thread is suspended, and the step goes on when it does.
    is_waiting: bool,
    /// A step out of a coroutine's own function also ends when that yields.
    ends_at_yield: bool,
    /// Only a step that began in a hook or a finalizer ends in one.
    is_aside: bool,
}

/// Where a level is, if that has a line to show.
fn visible_location(level: &Level) -> Option<Location> {
    level.location().filter(|location| location.function.has_line_info())
}

impl Step {
    pub fn new(call: &Call, kind: StepKind, id: ThreadId) -> Result<Step, String> {
        let debuggee = Debuggee(call);
        let thread = debuggee.thread(id).filter(|&thread| call.thread_status(thread) != CoroutineStatus::Dead);
        let thread = thread.ok_or_else(|| format!("there is no thread {}", id.0))?;
        let mut frames = debuggee.levels(thread).filter_map(|level| Some((level.position, visible_location(&level)?)));
        let frame = frames.next();
        let targets = frame.as_ref().map_or(Vec::new(), |(_, Location { function, pc })| {
            let next = Statements::new(function).all_after(function, *pc as u32);
            landings(function, next.into_iter().map(|pc| pc as usize))
        });
        let mut step = Step {
            kind: if kind == StepKind::In && thread != call.thread() { StepKind::Over } else { kind },
            thread: id,
            frame,
            targets,
            traps: Vec::new(),
            is_waiting: false,
            ends_at_yield: kind == StepKind::Out && frames.next().is_none(),
            is_aside: debuggee.is_aside(),
        };
        // A step over that begins at a return has passed the instruction that would say so.
        if let Some((_, location)) = step.frame.clone() {
            step.note_departure(&location);
        }
        step.plan(call, thread);
        Ok(step)
    }

    /// Whether every instruction must be reported.
    pub fn traces(&self) -> bool {
        !self.is_waiting && matches!(self.kind, StepKind::In | StepKind::Returning)
    }

    /// Changes a step over if its frame is about to end. Tells whether it has.
    fn note_departure(&mut self, location: &Location) -> bool {
        match location.function.operation(Pc(location.pc)) {
            _ if self.kind != StepKind::Over => return false,
            Operation::TailCall { .. } => self.kind = StepKind::Out,
            Operation::Return { .. } => self.kind = StepKind::Returning,
            _ => return false,
        }
        true
    }

    fn plan(&mut self, call: &Call, thread: ThreadRef) {
        self.traps.clear();
        self.is_waiting = call.thread_status(thread) == CoroutineStatus::Suspended;
        if self.is_waiting {
            return Debuggee(call).trace_once(thread);
        }
        if self.traces() {
            return;
        }
        let Some((position, Location { function, pc })) = self.frame.clone() else { return };
        if self.kind == StepKind::Over {
            let line = function.line_at(pc);
            let leaves =
                |pc: usize| matches!(function.operation(Pc(pc)), Operation::Return { .. } | Operation::TailCall { .. });
            let departures =
                function.instruction_lines().enumerate().filter(|&(pc, own)| Some(own) == line && leaves(pc));
            let all = departures.map(|(pc, _)| pc).chain(self.targets.iter().copied());
            self.traps.extend(all.map(|pc| Location { function: function.clone(), pc }));
        }
        self.trap_callers(Debuggee(call), thread, position);
    }

    fn trap_callers(&mut self, debuggee: Debuggee, thread: ThreadRef, position: usize) {
        let own = debuggee.levels(thread).skip_while(|level| level.position >= position);
        let resumers = debuggee.active_threads().skip_while(|&active| active != thread).skip(1);
        let (mut is_wanted, mut seen) = (self.kind == StepKind::Out, HashSet::new());
        for level in own.chain(resumers.flat_map(|resumer| debuggee.levels(resumer))) {
            match visible_location(&level) {
                Some(Location { function, pc }) if is_wanted => {
                    let next = successors(&function, pc);
                    // A return that is calling a `__close` method leads to the next caller.
                    is_wanted = next.is_empty();
                    if seen.insert((Arc::as_ptr(&function), pc)) {
                        let landings = landings(&function, next).into_iter();
                        self.traps.extend(landings.map(|pc| Location { function: function.clone(), pc }));
                    }
                }
                Some(_) => {}
                None => is_wanted = true,
            }
        }
    }

    /// Decides about the instruction that the running thread is about to run.
    pub fn judge(&mut self, call: &Call) -> Verdict {
        let debuggee = Debuggee(call);
        let top = debuggee.levels(call.thread()).next().filter(|_| self.is_aside || !debuggee.is_aside());
        let here = top.and_then(|level| Some((level.position, visible_location(&level)?)));
        let Some(thread) = debuggee.thread(self.thread) else {
            return if here.is_some() { Verdict::Stop } else { Verdict::GoOn };
        };
        let (status, was_waiting) = (call.thread_status(thread), self.is_waiting);
        let mut has_changed = was_waiting != (status == CoroutineStatus::Suspended);
        if let Some((position, location)) = here {
            let ends = match status {
                CoroutineStatus::Running => self.ends_at(debuggee, position, &location),
                CoroutineStatus::Dead => true,
                _ if was_waiting => false,
                CoroutineStatus::Normal => self.kind == StepKind::In,
                CoroutineStatus::Suspended => self.kind == StepKind::In || self.ends_at_yield,
            };
            if ends {
                return Verdict::Stop;
            }
            let is_own =
                status == CoroutineStatus::Running && self.frame.as_ref().is_some_and(|frame| frame.0 == position);
            has_changed |= is_own && self.note_departure(&location);
        }
        if !has_changed {
            return Verdict::GoOn;
        }
        self.plan(call, thread);
        Verdict::Replanned
    }

    /// For an instruction of the stepped thread.
    fn ends_at(&self, debuggee: Debuggee, position: usize, location: &Location) -> bool {
        let Some((own_position, own)) = self.frame.as_ref().filter(|frame| frame.0 <= position) else { return true };
        let is_own_function = |location: &Location| Arc::ptr_eq(&location.function, &own.function);
        match self.kind {
            StepKind::Out => false,
            StepKind::Over => {
                position == *own_position && (!is_own_function(location) || self.targets.contains(&location.pc))
            }
            // The frame is still there while its `__close` methods run.
            StepKind::Returning if position > *own_position => {
                let level = debuggee.levels(debuggee.0.thread()).find(|level| level.position <= *own_position);
                let own = level.filter(|level| level.position == *own_position).and_then(|level| level.location());
                !own.is_some_and(|own| is_own_function(&own))
            }
            StepKind::In | StepKind::Returning => {
                let is_new_call = !is_own_function(location) || location.pc == usize::from(own.function.is_vararg);
                position > *own_position || is_new_call || self.targets.contains(&location.pc)
            }
        }
    }
}
