//! Debug hooks. A thread with a hook runs in the interpreter, unless the hook [only counts](counting). Its optimized
//! frames are materialized at the next poll, and the code itself stays, so speed comes back when the hook goes.

mod counting;
mod mirror;
mod visibility;

use std::sync::atomic::{AtomicU8, Ordering, compiler_fence, fence};

use gibbous_bytecode::operation::{Operation, Pc};

use crate::api::Call;
use crate::cache::SitePtr;
use crate::call::Resumption;
use crate::call::builtin::{HIDDEN, HOOK, is_hidden};
use crate::error::{Result, Throw};
use crate::frame::LinkKind;
use crate::heap::{Gc, Poll};
use crate::object::{Status, Thread};
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

pub(crate) use counting::Counting;
use counting::IDLE_COUNT;
pub use counting::LONGEST_STRETCH;
pub(crate) use visibility::Line;
pub use visibility::is_traced;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEvent {
    Call,
    Return,
    /// With the line, unless the function is stripped.
    Line(Option<u32>),
    Count,
    TailCall,
}

/// Runs in a hidden frame, so that level 0 is the function that caused the event.
pub type HookFunction = fn(&mut Call, HookEvent) -> Result<()>;

pub struct Hooks {
    /// The events, and [`Hooks::TRACED`]. It lacks the events while a Lua hook runs that they cannot affect.
    mask: AtomicU8,
    events: AtomicU8,
    /// False while a hook or a finalizer runs, and from a hook's error until that is caught.
    pub(crate) allowed: bool,
    /// The position of the frame of a hook that has failed, or zero.
    pub(crate) failed_at: u32,
    /// The next instruction has been traced already.
    pub(crate) resumes_instruction: bool,
    /// The next instruction is a test's jump, and is to be traced as an instruction of its own.
    pub(crate) traces_jump: bool,
    /// A frame whose base is below this position has had its call interrupted: by a yield, or by an error that was
    /// caught where a yield is allowed. PUC Lua loses its C stack to both, and hooks see it finish the instruction in
    /// more steps. Only a thread with a hook keeps this up to date.
    pub interrupted_below: u32,
    /// A function has returned since the count hook was last called.
    has_returned: bool,
    /// A count or line hook has asked for the thread to yield before the instruction.
    pub wants_yield: bool,
    /// For the call or return being reported: the index in its frame of the first value passed, and how many.
    pub(crate) transfer: (u16, u16),
    pub count: u32,
    /// The instructions until the next count event.
    pub remaining: u32,
    /// Takes the place of that in a coroutine that a hook has resumed, where a state has one hook.
    paused_count: u32,
    /// The last instruction traced in the top frame.
    pub(crate) last_pc: u32,
    pub function: Option<HookFunction>,
    /// For the hook function's use. The collector marks it.
    pub value: Value,
}

impl Default for Hooks {
    fn default() -> Hooks {
        Hooks {
            mask: AtomicU8::new(0),
            events: AtomicU8::new(0),
            allowed: true,
            failed_at: 0,
            resumes_instruction: false,
            traces_jump: false,
            interrupted_below: 0,
            has_returned: false,
            wants_yield: false,
            transfer: (0, 0),
            count: 0,
            remaining: IDLE_COUNT,
            paused_count: 0,
            last_pc: 0,
            function: None,
            value: Value::NIL,
        }
    }
}

impl Hooks {
    pub const CALL: u8 = 1;
    pub const RETURN: u8 = 2;
    pub const LINE: u8 = 4;
    pub const COUNT: u8 = 8;
    /// The debugger hears of the thread's next instruction.
    const TRACED: u8 = 128;

    /// The events that the hook wants.
    pub fn events(&self) -> u8 {
        self.events.load(Ordering::Relaxed)
    }

    pub(crate) fn is_traced(&self) -> bool {
        self.mask() & Hooks::TRACED != 0
    }

    /// Zero unless the interpreter has to look at each instruction.
    #[inline(always)]
    pub(crate) fn mask(&self) -> u8 {
        self.mask.load(Ordering::Relaxed)
    }

    /// Lets hooks run again if the frame of one that has failed is among those dropped, from `position` up.
    #[inline(always)]
    pub(crate) fn drop_frames(&mut self, position: usize) {
        if self.failed_at as usize >= position {
            (self.allowed, self.failed_at, self.transfer) = (true, 0, (0, 0));
        }
    }

    /// A new thread gets its creator's hook, but not a Lua function that the debug library attached to it.
    pub(crate) fn inherited(&self) -> Hooks {
        let value = if self.value.tag.is_collectable() { Value::NIL } else { self.value };
        let (mask, events, count) = (self.events().into(), self.events().into(), self.count);
        let remaining = if self.events() & Hooks::COUNT != 0 { count } else { IDLE_COUNT };
        Hooks { mask, events, count, remaining, function: self.function, value, ..Hooks::default() }
    }
}

impl Gc<Thread> {
    /// Sets or removes the hook. It only stores, so a signal handler may call it.
    pub fn set_hook(mut self, function: Option<HookFunction>, mask: u8, count: u32) {
        if self.hooks.mask() | self.hooks.events() == 0 {
            self.hooks.interrupted_below = if self.status == Status::Yielded { u32::MAX } else { 0 };
        }
        self.hooks.function = function.filter(|_| mask != 0);
        let events = if function.is_some() { mask & !Hooks::TRACED } else { 0 };
        (self.hooks.count, self.hooks.remaining) = (count, if events & Hooks::COUNT != 0 { count } else { IDLE_COUNT });
        self.hooks.events.store(events, Ordering::SeqCst);
        self.hooks.mask.store(events | self.hooks.mask() & Hooks::TRACED, Ordering::SeqCst);
        self.request_review();
    }

    /// Where a state has one hook, the running thread keeps it, and hands it to the next.
    #[cold]
    pub(crate) fn take_hook_of(mut self, previous: Gc<Thread>) {
        let (own, other) = (&mut self.hooks, &previous.hooks);
        let left = other.count_left();
        (own.function, own.value, own.count) = (other.function, other.value, other.count);
        // Nothing that a hook resumes is reported either.
        let events = if other.allowed || other.failed_at != 0 || !own.allowed { other.events() } else { 0 };
        own.events.store(other.events(), Ordering::SeqCst);
        own.mask.store(events | own.mask() & Hooks::TRACED, Ordering::SeqCst);
        own.set_count_left(left);
    }

    /// Returns whether the thread was traced before.
    pub(crate) fn set_traced(self, is_traced: bool) -> bool {
        let before = if is_traced {
            self.request_review();
            self.hooks.mask.fetch_or(Hooks::TRACED, Ordering::SeqCst)
        } else {
            self.hooks.mask.fetch_and(!Hooks::TRACED, Ordering::SeqCst)
        };
        before & Hooks::TRACED != 0
    }

    fn request_review(self) {
        // SAFETY: a state outlasts its threads.
        let vm = unsafe { Gc::<Vm>::from_address(self.vm as usize) };
        vm.heap.poll.request(Poll::REVIEW_FRAMES);
    }
}

impl Vm {
    /// The thread that keeps the hook that `thread` has. It only stores, so a signal handler may call it.
    pub fn keeper_of_hook(&mut self, thread: Gc<Thread>) -> Gc<Thread> {
        self.passes_hook_on = self.options.dialect.runtime.has_one_hook;
        if self.passes_hook_on { self.current } else { thread }
    }

    fn run_hook(&mut self, event: HookEvent) -> Result<()> {
        let mut thread = self.current;
        // Another thread may have set the hook. It stores the mask last.
        fence(Ordering::Acquire);
        let Some(function) = thread.hooks.function.filter(|_| thread.hooks.allowed) else { return Ok(()) };
        let last_pc = thread.hooks.last_pc;
        let aside = self.enter_aside(&HOOK)?;
        let position = thread.position(thread.base - 1) as u32;
        thread.hooks.allowed = false;
        let result = function(Call::new(self), event);
        thread.hooks.last_pc = last_pc;
        result.inspect_err(|_| (thread.hooks.failed_at, thread.hooks.wants_yield) = (position, false))?;
        thread.hooks.allowed = true;
        self.leave_aside(aside);
        Ok(())
    }

    /// Runs `action`, which calls a hook written in Lua. No event is reported from inside a hook, so unless its
    /// instructions count, it runs as if the thread had none: at full speed, and optimized once it is hot.
    #[inline(always)]
    pub(crate) fn run_unhooked<T>(&mut self, action: impl FnOnce(&mut Vm) -> T) -> T {
        let thread = self.current;
        let hooks = &thread.hooks;
        // Optimized frames below are still to be materialized, which takes the mask.
        if hooks.allowed || hooks.mask() & (Hooks::COUNT | Hooks::TRACED) != 0 || thread.has_optimized_frames() {
            return action(self);
        }
        hooks.mask.store(0, Ordering::Relaxed);
        let result = action(self);
        loop {
            let events = hooks.events();
            hooks.mask.store(events | hooks.mask() & Hooks::TRACED, Ordering::Relaxed);
            compiler_fence(Ordering::SeqCst);
            // A signal handler may have set a hook in between.
            if hooks.events() == events {
                return result;
            }
        }
    }

    fn report_transfer(&mut self, event: HookEvent, first: SlotPtr, count: usize) -> Result<()> {
        let mut thread = self.current;
        if thread.hooks.allowed && !thread.top_function().as_builtin().is_some_and(is_hidden) {
            thread.hooks.transfer = ((first - thread.base + 1) as u16, count as u16);
            self.run_hook(event)?;
            thread.hooks.transfer = (0, 0);
        }
        Ok(())
    }

    /// Reports that the top frame has been called with `count` arguments.
    #[cold]
    pub(crate) fn hook_call(&mut self, count: usize, is_tail_call: bool) -> Result<()> {
        if self.current.hooks.mask() & Hooks::CALL == 0 {
            return Ok(());
        }
        let is_tail_call = is_tail_call && self.options.dialect.runtime.reports_every_transfer;
        self.report_transfer(if is_tail_call { HookEvent::TailCall } else { HookEvent::Call }, self.current.base, count)
    }

    /// Reports that the top frame is returning the `count` values below the thread's top.
    #[cold]
    pub(crate) fn hook_return(&mut self, count: usize) -> Result<()> {
        let (thread, reports_all) = (self.current, self.options.dialect.runtime.reports_every_transfer);
        let is_lua = !reports_all && thread.top_function().as_closure().is_some() && !thread.is_ending_tail_call();
        if thread.hooks.mask() & Hooks::RETURN != 0 && (reports_all || is_lua) {
            self.report_transfer(HookEvent::Return, thread.top - count, count)?;
        }
        let origin = (thread.base - 1).origin();
        if origin.link().kind() == LinkKind::Interpreted {
            self.note_return_to(origin.link().site().base_of_caller(origin), origin.link().site());
        } else {
            self.note_return(self.all_frames(thread).nth(1).and_then(|caller| caller.pc()));
        }
        if is_lua {
            self.note_return_from_lua();
        }
        Ok(())
    }

    /// Where a line starts anew after a call, makes the caller's next instruction seem to have been jumped back to.
    #[inline]
    pub(crate) fn note_return_from_lua(&mut self) {
        let restarts = self.current.hooks.allowed && self.options.dialect.runtime.restarts_line_after_call;
        self.current.hooks.last_pc += u32::from(restarts);
    }

    /// Notes a return to the call at `site`, in the interpreted frame at `base`.
    #[inline(always)]
    pub(crate) fn note_return_to(&mut self, base: SlotPtr, site: SitePtr) {
        self.note_return(Some((base - 1).function().closure().prototype.pc_of(site)));
    }

    #[inline(always)]
    fn note_return(&mut self, callers_pc: Option<usize>) {
        let mut thread = self.current;
        thread.hooks.has_returned = true;
        // A hook has the position put back when it is done.
        if let Some(pc) = callers_pc
            && (thread.hooks.allowed || self.collector.is_finalizing)
        {
            thread.hooks.last_pc = pc as u32;
        }
    }

    /// Reports the count and line events due before the top frame's next instruction. If it learns what else is on that
    /// instruction's line, it says so in `line`.
    #[inline]
    pub(crate) fn trace_instruction(&mut self, line: &mut Line) -> Result<()> {
        let mut thread = self.current;
        let prototype = thread.top_function().closure().prototype;
        let (mask, pc, bytecode) = (thread.hooks.mask(), prototype.pc_of(thread.site), &*prototype.bytecode);
        if matches!(bytecode.operation(Pc(pc)), Operation::TailCall { .. } | Operation::CallIterator { .. }) {
            thread.start_hooked_call();
        }
        *line = Line::UNKNOWN;
        // Where a line is to start anew at a probe, it does so at the instruction that hooks see next.
        if thread.hooks.last_pc as usize == pc && matches!(bytecode.operation(Pc(pc)), Operation::Probe { .. }) {
            thread.hooks.last_pc += 1;
        }
        if std::mem::take(&mut thread.hooks.resumes_instruction) || !thread.shows_instruction(bytecode, pc) {
            return Ok(());
        }
        if !bytecode.operation(Pc(pc)).takes_open_list() {
            thread.top = thread.base;
        }
        if mask & Hooks::COUNT != 0 {
            thread.hooks.remaining = thread.hooks.remaining.wrapping_sub(1);
            if thread.hooks.remaining == 0 {
                (thread.hooks.remaining, thread.hooks.has_returned) = (thread.hooks.count, false);
                self.run_hook(HookEvent::Count)?;
                // On PUC Lua, a function that the hook calls returns to this instruction, whose line then starts anew.
                if thread.hooks.has_returned {
                    thread.hooks.last_pc = pc as u32;
                }
            }
        }
        if mask & Hooks::LINE != 0 {
            let last = Some(thread.hooks.last_pc as usize).filter(|&last| last < bytecode.code.len()).unwrap_or(0);
            thread.hooks.last_pc = pc as u32;
            *line = Line::starting_at(&prototype, pc);
            if pc <= last || bytecode.line_differs(last, pc) {
                self.run_hook(HookEvent::Line(bytecode.line_at(pc)))?;
            }
        }
        if thread.hooks.wants_yield { self.yield_before_instruction() } else { Ok(()) }
    }

    /// The hidden frame takes whatever the resumer pushes.
    #[cold]
    fn yield_before_instruction(&mut self) -> Result<()> {
        let mut thread = self.current;
        let top = thread.position(thread.top);
        thread.hooks.wants_yield = false;
        thread.hooks.interrupt_calls();
        self.enter_aside(&HIDDEN)?;
        (thread.yielded, thread.resumption) = (0, Resumption::Instruction { top });
        Err(Throw::Yield)
    }
}
