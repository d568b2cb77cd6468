//! Questions about closures and their upvalues. Each answer holds for as long as the code is valid.

use gibbous_bytecode::operation::{Pc, Register};
use gibbous_vm::cache::Subject;
use gibbous_vm::object::{self, SharedUpvalue};

use super::{Capture, Constant, Oracle, Prototype, Upvalue};
use crate::analysis::can_write_before_closing;

/// The frames to look through, at most, for the one that has an open upvalue's variable.
const DEEPEST_SEARCH: usize = 2000;

impl Oracle<'_> {
    /// The upvalue that all closures of a prototype have. When it dies they are free to share another, so the code has
    /// to die with it.
    pub fn shared_upvalue(&mut self, prototype: Prototype, index: usize) -> Option<Upvalue> {
        let upvalue = Upvalue(prototype.0.shared_upvalues[index].get()?);
        self.attempt.depend(Subject::SharedUpvalue(prototype.0, index as u8));
        self.keep(upvalue);
        Some(upvalue)
    }

    /// An upvalue of a closure whose function is part of the code, unless `debug.upvaluejoin` has been at that
    /// function.
    pub fn upvalue_of(&self, closure: Constant, index: usize) -> Option<Upvalue> {
        let closure = closure.0.as_closure().filter(|closure| !closure.prototype.was_joined)?;
        Some(Upvalue(closure.upvalue(index)))
    }

    /// Optimized code does not keep track of which upvalues all closures share, so that has to be settled before it
    /// makes closures of `child`. Returns false if that has ended some sharing, on which earlier answers may have
    /// relied.
    pub fn settle_sharing(&mut self, parent: Prototype, child: Prototype) -> bool {
        for (index, capture) in child.captures().enumerate() {
            let shared = child.0.shared_upvalues[index];
            match capture {
                Capture::Upvalue(source) if shared.get().is_some() && shared == parent.0.shared_upvalues[source] => {
                    self.shared_upvalue(parent, source);
                }
                _ if shared == SharedUpvalue::VARIES => {}
                _ => {
                    self.vm.stop_sharing(child.0, index);
                    return false;
                }
            }
        }
        true
    }

    /// The closure that frames show in the place of a virtual one. None if there is no memory for it.
    pub fn stand_in(&mut self, prototype: Prototype) -> Option<Constant> {
        self.vm.stand_in(prototype.0).ok().map(|closure| Constant(closure.into()))
    }

    /// Whether captured variables may change where no bytecode assigns to them, as by `debug.setupvalue`.
    pub fn captured_variables_are_volatile(&mut self) -> bool {
        if !self.vm.watchpoints.captured_variables_are_volatile {
            self.attempt.depend(Subject::CapturedVariables);
        }
        self.vm.watchpoints.captured_variables_are_volatile
    }

    /// The value of an upvalue that has never been assigned.
    pub fn constant_variable(&mut self, Upvalue(mut upvalue): Upvalue) -> Option<Constant> {
        if upvalue.header.has(object::Upvalue::ASSIGNED) {
            return None;
        }
        if upvalue.is_open() && !upvalue.header.has(object::Upvalue::WATCHED) && !self.is_settled(Upvalue(upvalue)) {
            return None;
        }
        upvalue.header.flags |= object::Upvalue::WATCHED;
        self.attempt.depend(Subject::Object(upvalue.object()));
        Some(Constant(upvalue.get()))
    }

    /// Whether the function that declared an open upvalue's variable will not assign to it again. That function writes
    /// to its own register, which no watchpoint sees.
    fn is_settled(&mut self, Upvalue(upvalue): Upvalue) -> bool {
        let vm = &*self.vm;
        *self.attempt.settled_upvalues.entry(upvalue).or_insert_with(|| {
            let location = upvalue.location;
            let thread = vm
                .roots
                .waiting
                .iter()
                .chain([&vm.current])
                .find(|thread| (thread.stack..thread.stack + thread.stack_size as usize).contains(&location));
            let owner = thread
                .and_then(|&thread| vm.all_frames(thread).take(DEEPEST_SEARCH).find(|frame| frame.slot < location));
            let can_write = owner.and_then(|frame| {
                let register = Register(location - frame.slot - 1);
                Some(can_write_before_closing(&frame.prototype()?.bytecode, Pc(frame.pc()?), register))
            });
            can_write == Some(false)
        })
    }
}
