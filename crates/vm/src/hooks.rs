//! Debug hooks. A thread with a hook runs in the interpreter; its optimized frames are materialized at the next poll,
//! and the code itself stays, so speed comes back when the hook goes.

use std::sync::atomic::{AtomicU8, Ordering};

use gibbous_bytecode::OpCode;

use crate::api::Call;
use crate::cache::Site;
use crate::call::Resumption;
use crate::call::builtin::{HIDDEN, HOOK};
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::object::Thread;
use crate::poll::Poll;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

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
    mask: AtomicU8,
    /// False while a hook or a finalizer runs.
    pub(crate) allowed: bool,
    /// The next instruction has been traced already.
    pub(crate) resumes_instruction: bool,
    /// A frame whose base is below this position has seen a yield since it last called a `__close` method. PUC Lua
    /// then traces the closing instruction again.
    pub(crate) yielded_below: usize,
    /// A count or line hook has asked for the thread to yield before the instruction.
    pub wants_yield: bool,
    /// For the call or return being reported: the index in its frame of the first value passed, and how many.
    pub(crate) transfer: (u16, u16),
    pub count: u32,
    pub(crate) remaining: u32,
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
            allowed: true,
            resumes_instruction: false,
            yielded_below: 0,
            wants_yield: false,
            transfer: (0, 0),
            count: 0,
            remaining: 0,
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
        self.mask() & !Hooks::TRACED
    }

    pub(crate) fn is_traced(&self) -> bool {
        self.mask() & Hooks::TRACED != 0
    }

    /// Zero unless the thread must run in the interpreter.
    #[inline(always)]
    pub(crate) fn mask(&self) -> u8 {
        self.mask.load(Ordering::Relaxed)
    }

    /// Counts an ordinary instruction if that is all there is to do for it. Returns whether it was.
    #[inline(always)]
    pub(crate) fn count_quietly(&mut self, op: OpCode) -> bool {
        use OpCode::*;
        let is_ordinary = !matches!(op, ExtraArg | VarargPrep | TForCall | TForLoop | Jmp | Site::TRAP);
        let is_quiet = self.mask() & (Hooks::LINE | Hooks::COUNT | Hooks::TRACED) == Hooks::COUNT
            && self.remaining > 1
            && is_ordinary
            && !self.resumes_instruction;
        self.remaining -= u32::from(is_quiet);
        is_quiet
    }

    /// A new thread gets its creator's hook, but not a Lua function that the debug library attached to it.
    pub(crate) fn inherited(&self) -> Hooks {
        let value = if self.value.tag.is_collectable() { Value::NIL } else { self.value };
        let mask = AtomicU8::new(self.events());
        Hooks { mask, count: self.count, remaining: self.count, function: self.function, value, ..Hooks::default() }
    }
}

impl Gc<Thread> {
    /// Sets or removes the hook. It only stores, so a signal handler may call it.
    pub fn set_hook(mut self, function: Option<HookFunction>, mask: u8, count: u32) {
        self.hooks.function = function.filter(|_| mask != 0);
        (self.hooks.count, self.hooks.remaining) = (count, count);
        let events = if function.is_some() { mask & !Hooks::TRACED } else { 0 };
        self.hooks.mask.store(events | self.hooks.mask() & Hooks::TRACED, Ordering::SeqCst);
        self.request_review();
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
        Gc::<Vm>::from_address(self.vm as usize).heap.poll.request(Poll::REVIEW_FRAMES);
    }
}

/// PUC Lua runs some instructions as part of the one before, where hooks do not see them.
pub(crate) fn is_traced(bytecode: &gibbous_bytecode::Prototype, pc: usize) -> bool {
    match bytecode.code[pc].opcode() {
        OpCode::VarargPrep | OpCode::TForLoop => false,
        OpCode::Jmp => pc == 0 || !bytecode.code[pc - 1].opcode().is_test(),
        _ => true,
    }
}

impl Vm {
    fn run_hook(&mut self, event: HookEvent) -> Result<()> {
        let mut thread = self.current;
        let Some(function) = thread.hooks.function.filter(|_| thread.hooks.allowed) else { return Ok(()) };
        let last_pc = thread.hooks.last_pc;
        let aside = self.enter_aside(&HOOK)?;
        thread.hooks.allowed = false;
        let result = function(Call::new(self), event);
        (thread.hooks.allowed, thread.hooks.last_pc) = (true, last_pc);
        result.inspect_err(|_| thread.hooks.wants_yield = false)?;
        self.leave_aside(aside);
        Ok(())
    }

    fn report_transfer(&mut self, event: HookEvent, first: SlotPtr, count: usize) -> Result<()> {
        let mut thread = self.current;
        if thread.hooks.allowed {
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
        self.report_transfer(if is_tail_call { HookEvent::TailCall } else { HookEvent::Call }, self.current.base, count)
    }

    /// Reports that the top frame is returning the `count` values below the thread's top.
    #[cold]
    pub(crate) fn hook_return(&mut self, count: usize) -> Result<()> {
        let mut thread = self.current;
        if thread.hooks.mask() & Hooks::RETURN != 0 {
            self.report_transfer(HookEvent::Return, thread.top - count, count)?;
        }
        // A hook has the position put back when it is done.
        if (thread.hooks.allowed || self.collector.is_finalizing)
            && let Some(pc) = self.all_frames(thread).nth(1).and_then(|caller| caller.pc())
        {
            thread.hooks.last_pc = pc as u32;
        }
        Ok(())
    }

    /// Reports the count and line events due before the top frame's next instruction.
    pub(crate) fn trace_instruction(&mut self) -> Result<()> {
        let mut thread = self.current;
        let prototype = thread.top_function().closure().prototype;
        let (mask, pc) = (thread.hooks.mask(), prototype.pc_of(thread.site));
        if std::mem::take(&mut thread.hooks.resumes_instruction) || !is_traced(&prototype.bytecode, pc) {
            return Ok(());
        }
        if !prototype.bytecode.code[pc].consumes_open_results() {
            thread.top = thread.base;
        }
        if mask & Hooks::COUNT != 0 {
            thread.hooks.remaining = thread.hooks.remaining.wrapping_sub(1);
            if thread.hooks.remaining == 0 {
                thread.hooks.remaining = thread.hooks.count;
                self.run_hook(HookEvent::Count)?;
            }
        }
        if mask & Hooks::LINE != 0 {
            let last = Some(thread.hooks.last_pc as usize).filter(|&last| last < prototype.sites.len()).unwrap_or(0);
            thread.hooks.last_pc = pc as u32;
            if pc <= last || prototype.bytecode.line_differs(last, pc) {
                self.run_hook(HookEvent::Line(prototype.bytecode.line_at(pc)))?;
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
        self.enter_aside(&HIDDEN)?;
        (thread.yielded, thread.resumption) = (0, Resumption::Instruction { top });
        Err(Throw::Yield)
    }
}
