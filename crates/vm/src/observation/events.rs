//! What an observer is told besides samples: the optimizer's decisions, and what undoes them.

use super::{Place, Position};
use crate::cache::Subject;
use crate::deopt::Reason;
use crate::heap::{Kind, Poll};
use crate::object::{Closure, Prototype};
use crate::optimized::{Code, Validity};
use crate::state::Vm;
use crate::table::Shapes;

/// Why a call is not inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Inlining is switched off, or the callee has never run.
    Unavailable,
    /// The number of arguments is not fixed.
    OpenArguments,
    Recursive,
    /// Too many functions, or too many slots, are inlined around the call already.
    TooDeep,
    /// The debug library has needed the callee's variables.
    Inspected,
    /// The callee has more instructions than this.
    TooLong(usize),
    /// The caller has grown too large for how often it makes the call.
    OverBudget,
}

pub enum Event<'a> {
    /// A chunk's main function, before it runs.
    Loaded(&'a Prototype),
    /// A function that was loaded before the observer came.
    Present(&'a Prototype),
    Compiling,
    /// Its code may still be on its way, from another thread.
    Compiled(&'a Prototype),
    NotInlined {
        call: Position,
        callee: &'a Prototype,
        refusal: Refusal,
    },
    /// The code of `root` has left to the interpreter, having guessed wrong about an instruction.
    Exited {
        root: &'a Prototype,
        position: Position,
        reason: Reason,
    },
    /// The code of `root` is void, because `subject` has changed.
    Invalidated {
        root: &'a Prototype,
        subject: Subject,
    },
    /// The code of `root` is void, because it mentions an object that has died. That is a closure if one has.
    Outlived {
        root: &'a Prototype,
        closure: Option<&'a Prototype>,
    },
    /// So many milliseconds have been spent in a thread that its hook keeps in the interpreter, the hook included.
    Hooked(u32),
    /// The stack of whatever has changed the subjects of the latest invalidations.
    Located(&'a [Place]),
    /// The last look at a function's feedback. Its caches may name dead objects unless there are `shapes`.
    Reviewed {
        prototype: &'a Prototype,
        shapes: Option<&'a Shapes>,
    },
}

impl Vm {
    #[inline]
    pub fn notice<'a>(&self, event: impl FnOnce() -> Event<'a>) {
        if let Some(observation) = &self.observation {
            observation.observer.borrow_mut().noticed(event());
        }
    }

    pub(crate) fn notice_new_code(&mut self, code: &Code) {
        let Some(observation) = &mut self.observation else { return };
        let functions = code.functions.iter().map(|function| function.prototype.bytecode.clone());
        observation.functions.insert(code.serial, functions.collect());
    }

    pub(crate) fn notice_freed_code(&mut self, code: &Code) {
        if let Some(observation) = &mut self.observation {
            observation.functions.remove(&code.serial);
        }
    }

    pub(crate) fn notice_exit(&self, code: &Code, exit: usize) {
        if !self.is_observed() || code.validity == Validity::Invalid {
            return;
        }
        let (site, reason) = (code.exits[exit].site, code.exits[exit].reason);
        let mut prototypes = code.functions.iter().map(|function| &function.prototype);
        if let Some(position) = prototypes.find_map(|prototype| Position::of(prototype, site)) {
            self.notice(|| Event::Exited { root: &code.prototype, position, reason });
        }
    }

    /// Call it before invalidating `code`: for `subject`, or else for objects that marking has not reached.
    pub(crate) fn notice_invalidation(&self, code: &Code, subject: Option<Subject>) {
        let Some(observation) = self.observation.as_ref() else { return };
        if code.validity != Validity::Valid {
            return;
        }
        let Some(subject) = subject else {
            let mut dead = code.objects.iter().filter(|&&object| !self.heap.is_marked(object));
            let closure = dead.find(|object| object.kind == Kind::Closure);
            // SAFETY: its kind has just been tested.
            let prototype = closure.map(|closure| unsafe { closure.cast::<Closure>() }.prototype);
            return self.notice(|| Event::Outlived { root: &code.prototype, closure: prototype.as_deref() });
        };
        self.notice(|| Event::Invalidated { root: &code.prototype, subject });
        // Only the next sample can tell which instruction is running.
        observation.wants_location.set(true);
        self.heap.poll.request(Poll::SAMPLE);
    }
}
