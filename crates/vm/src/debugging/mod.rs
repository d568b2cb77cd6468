//! What the VM does for a debugger. Nothing here is looked at on a fast path.
//!
//! A debugger hears of an instruction in one of two ways. A **trap** is a site whose opcode has been replaced;
//! optimized code leaves to the interpreter there, and is otherwise as it would be. While the state is **traced**, a
//! bit in the poll word gives each thread that runs a bit beside its hooks, so that every instruction is reported.
//!
//! The debugger runs in a hidden frame, as a hook does, and hears nothing of the Lua code that it runs itself.

mod errors;
mod stacks;
mod traps;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use gibbous_bytecode::Prototype;

pub use errors::ErrorFilter;
pub use stacks::{Level, ThreadId};
pub use traps::{Location, can_trap};

use crate::api::Call;
use crate::call::builtin::HIDDEN;
use crate::error::{Result, Throw};
use crate::heap::Poll;
use crate::limits::StopSwitch;
use crate::state::Vm;

/// The slots that a debugger is sure to have. Where a stack has no room for them, it hears nothing.
const ROOM: usize = 32;

/// Where a debugger meets its client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    StandardStreams,
    Port(u16),
    /// The process has been started by a debugger on the standard streams.
    Launcher,
}

impl Endpoint {
    pub const LAUNCHER_OPTION: &str = "--dap-launched";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugEvent {
    /// The [`Doorbell`] has rung, or a chunk has been loaded and has not yet run.
    Attention,
    /// Level 0 is about to run an instruction that is trapped or traced.
    Instruction,
    /// The value at position 1 has been raised, and no frame has been dropped yet.
    Error { is_caught: bool },
}

pub trait Debugger {
    /// Any error but an abort is dropped.
    fn notify(&self, call: &mut Call, event: DebugEvent) -> Result<()>;

    /// The doorbell has rung while the debugger was running Lua code. Tells whether that code is to fail.
    fn interrupts_itself(&self) -> bool;

    fn report_exit(&self, code: i32);
}

#[derive(Default)]
pub(crate) struct Debugging {
    debugger: Option<Rc<dyn Debugger>>,
    /// The debugger is running.
    is_busy: bool,
    /// The doorbell rang while it was.
    has_rung: bool,
    is_traced: bool,
    /// It was called from within a hook or a finalizer.
    is_aside: bool,
    /// The next instruction has been reported already, and has since called a `__close` method.
    pub repeats_instruction: bool,
    /// The addresses of the prototypes that have traps. Some may be dead.
    trapped: HashSet<usize>,
    new_chunks: Vec<Arc<Prototype>>,
    threads_made: u32,
    pub errors: ErrorFilter,
    /// The error in flight has been looked at. It passes through one run of the driver after another.
    pub has_seen_error: bool,
    /// How many times `coroutine.wrap` will raise that error again.
    rethrows: usize,
}

/// Gets a debugger's attention from any thread. It may outlive the state.
#[derive(Clone)]
pub struct Doorbell(StopSwitch);

impl Doorbell {
    pub fn ring(&self) {
        self.0.request(Poll::DEBUGGER);
    }
}

/// A state, as a debugger sees and controls it.
#[derive(Clone, Copy)]
pub struct Debuggee<'a>(pub &'a Call);

impl Debuggee<'_> {
    /// Coroutines that were made earlier stay unknown to the debugger.
    pub fn install(self, debugger: Rc<dyn Debugger>) {
        self.0.vm().debugging.debugger = Some(debugger);
    }

    pub fn doorbell(self) -> Doorbell {
        Doorbell(self.0.vm().stop_switch())
    }

    /// Whether every instruction is to be reported, from when the debugger returns.
    pub fn set_traced(self, is_traced: bool) {
        self.0.vm().debugging.is_traced = is_traced;
    }

    /// Whether the program is within a hook or a finalizer.
    pub fn is_aside(self) -> bool {
        self.0.vm().debugging.is_aside
    }

    /// The main functions of the chunks loaded since the last call.
    pub fn take_new_chunks(self) -> Vec<Arc<Prototype>> {
        std::mem::take(&mut self.0.vm().debugging.new_chunks)
    }

    /// Tells the debugger, if there is one, that the process is about to end.
    pub fn report_exit(self, code: i32) {
        self.0.vm().debugging.debugger.iter().for_each(|debugger| debugger.report_exit(code));
    }
}

impl Vm {
    /// A function's first call polls, so the debugger hears of a chunk before it runs.
    pub(crate) fn note_new_chunk(&mut self, bytecode: &Arc<Prototype>) {
        if self.debugging.debugger.is_some() {
            self.debugging.new_chunks.push(bytecode.clone());
            self.heap.poll.request(Poll::DEBUGGER);
        }
    }

    /// Serves the debugger's bits of the poll word.
    #[cold]
    pub(crate) fn serve_debugger(&mut self) -> Result<()> {
        if self.debugging.is_busy {
            self.debugging.has_rung |= self.heap.poll.take(Poll::DEBUGGER);
            if self.debugging.debugger.as_ref().is_some_and(|debugger| debugger.interrupts_itself()) {
                // Should the error be caught, the next poll raises it again.
                self.heap.poll.request(Poll::DEBUGGER);
                return Err(self.raise_message(b"interrupted"));
            }
        } else if self.heap.poll.pending() & Poll::DEBUGGER != 0 {
            self.notify_debugger(DebugEvent::Attention)?;
        }
        if self.heap.poll.pending() & Poll::TRACE != 0 {
            self.current.set_traced(true);
        }
        Ok(())
    }

    /// Reports the top frame's next instruction, which is trapped or traced.
    #[cold]
    pub(crate) fn report_instruction(&mut self) -> Result<()> {
        let mut thread = self.current;
        let prototype = thread.top_function().closure().prototype;
        let pc = prototype.pc_of(thread.site);
        let repeats = std::mem::take(&mut self.debugging.repeats_instruction);
        if repeats || self.debugging.is_busy || !can_trap(&prototype.bytecode, pc) {
            return Ok(());
        }
        let operation = prototype.bytecode.operation(gibbous_bytecode::operation::Pc(pc));
        if !operation.takes_open_list() {
            thread.top = thread.base;
        }
        self.pass_trap(prototype.address(), operation);
        self.notify_debugger(DebugEvent::Instruction)
    }

    fn notify_debugger(&mut self, event: DebugEvent) -> Result<()> {
        let mut thread = self.current;
        let has_room = self.try_ensure_stack(thread, thread.frame_end() - thread.top + ROOM).unwrap_or(false);
        if !has_room {
            return Ok(());
        }
        let Some(debugger) = self.debugging.debugger.clone() else { return Ok(()) };
        let aside = self.enter_aside(&HIDDEN)?;
        thread.push(self.roots.error_value);
        let hooks = (std::mem::replace(&mut thread.hooks.allowed, false), thread.hooks.last_pc, thread.hooks.remaining);
        let count = thread.hooks.count;
        let stays_traced = thread.set_traced(false) && event != DebugEvent::Instruction;
        self.heap.poll.take(Poll::TRACE | if event == DebugEvent::Attention { Poll::DEBUGGER } else { 0 });
        (self.debugging.is_busy, self.debugging.is_aside) = (true, !hooks.0);

        let outcome = self.protect(thread.position(thread.top), None, |vm| {
            let top = vm.current.position(vm.current.top);
            debugger.notify(Call::new(vm), event).map(|()| vm.current.top = vm.current.stack + top)
        });

        self.debugging.is_busy = false;
        (thread.hooks.allowed, thread.hooks.last_pc) = (hooks.0, hooks.1);
        // The debugger's own instructions do not count, but a hook that it has set starts afresh.
        thread.hooks.remaining = if thread.hooks.count == count { hooks.2 } else { thread.hooks.count };
        if std::mem::take(&mut self.debugging.has_rung) {
            self.heap.poll.request(Poll::DEBUGGER);
        }
        if self.debugging.is_traced {
            self.heap.poll.request(Poll::TRACE);
        }
        thread.set_traced(self.debugging.is_traced || stays_traced);
        if outcome == Err(Throw::Abort) {
            return outcome;
        }
        self.roots.error_value = thread.pop();
        self.leave_aside(aside);
        Ok(())
    }
}
