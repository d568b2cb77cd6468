//! Leaving frames, by returning or by a tail call.

use gibbous_bytecode::operation::{Count, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::Link;

use super::Call;
use crate::analysis::Registers;
use crate::build::core::state::{OpenList, Slot};
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built, Stop};
use crate::ir::{Address, Callee, Class, Condition, Lua, Op, Region, Terminator, ValueId, Width};
use crate::layout::SLOT_LINK;
use crate::oracle::Prototype;
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn build_return(&mut self, register: Register, count: Count) -> Built<Stop> {
        let first = self.slot_of(register);
        let list = self.list(first, count);
        if list.more.is_some() && !(self.open_from(Register(0)) & self.function().analysis.to_close).is_empty() {
            // There is no fixed place above the results from which to call `__close`.
            return Err(self.leave(Reason::Count));
        }
        if self.function().continuation.is_none() {
            self.poll_before_returning();
        }
        self.close_from(Register(0), list.end - first, Registers::run(register, list.end - first))?;
        match self.function().continuation {
            Some(continuation) => {
                self.deliver(
                    first,
                    list,
                    self.continuations[continuation].slot,
                    self.continuations[continuation].wanted,
                )?;
                Ok(self.continue_in_caller(continuation))
            }
            None => {
                let (link, count) = self.overwrite_frame(first, list, 0);
                if list.end == first {
                    self.rarely(Condition::Equal, count, ValueId::ZERO, |builder| {
                        builder.store(Cell::stack(0), Lua::NIL);
                        Ok(())
                    })?;
                }
                Ok(self.terminate(Terminator::Return([link, count])))
            }
        }
    }

    /// Code polls at its entry and in its loops. A deep recursion that allocates on its way back, as in
    /// `return { copy(node.next) }`, passes neither, so without this it would not collect or meet its memory limit.
    fn poll_before_returning(&mut self) {
        if self.calls_lua && (self.may_allocate || !self.state.objects.is_empty()) {
            let exit = self.exit(Reason::Poll);
            self.append(Op::Poll, &[], Some(exit));
        }
    }

    fn continue_in_caller(&mut self, continuation: usize) -> Stop {
        self.state.snapshot = None;
        self.state.allocated.clear();
        let edge = self.suspend();
        self.continuations[continuation].join.push(edge);
        Stop::PathEnded
    }

    /// Writes a list over the outermost frame, from slot `target` of where it was called. Gives the frame's link and
    /// the list's length.
    fn overwrite_frame(&mut self, first: usize, list: OpenList, target: usize) -> (ValueId, ValueId) {
        let is_in_place = first == target && !self.root.is_vararg();
        let indices: Vec<_> =
            (first..list.end).filter(|&index| !(is_in_place && self.state.slot(index).is_stored)).collect();
        let values: Vec<_> = indices.iter().map(|&index| self.read(index)).collect();
        let values: Vec<_> = values.into_iter().map(|value| self.escape(value)).collect();
        let source = list.more.map(|_| self.stack_address(list.end));
        if self.root.is_vararg() {
            self.emit(Op::LeaveVarargFrame, &[]);
        }
        let link = self.emit(Op::Load(Address::Stack(SLOT_LINK), Width::Bits64, Region::Stack), &[]);
        indices
            .into_iter()
            .zip(values)
            .for_each(|(index, value)| self.store(Cell::stack(target + index - first), value));
        if let Some((source, more)) = source.zip(list.more) {
            let target = self.stack_address(target + list.end - first);
            self.emit(Op::Helper(Helper::MoveValues), &[target, source, more]);
        }
        (link, self.add(list.more.unwrap_or(ValueId::ZERO), (list.end - first) as i64))
    }

    pub fn tail_call_lua(&mut self, call: Call, callee: Lua, prototype: Option<Prototype>) -> Built {
        let continuation = self.function().continuation;
        let can_replace_root =
            |prototype: Prototype| !self.root.is_vararg() && !prototype.is_vararg() && prototype != self.root;
        let inlined = prototype.filter(|&prototype| {
            self.should_inline(prototype, &call, 1) && (continuation.is_some() || can_replace_root(prototype))
        });
        if inlined.is_none() {
            self.guard_nesting(0)?;
        }
        self.close_from(Register(0), 0, Registers::from(Register(call.slot - self.function().base)))?;
        let Some(continuation) = continuation else {
            let callee = self.escape(callee);
            let Some(prototype) = inlined else { return Err(self.leave_by_tail_call(call, callee)) };
            let call = Call { slot: 0, arguments: self.move_list(call.slot + 1, call.arguments, 1), ..call };
            let outer = std::mem::replace(&mut self.tail_called, callee);
            let result = self.build_callee(call, callee, prototype, None);
            self.tail_called = outer;
            return result.and(Err(Stop::PathEnded));
        };
        // The callee takes the place of the inlined frame, and returns where that would have.
        let own_frames = self.frames.split_off(self.continuations[continuation].frames);
        let frame = own_frames[0];
        let arguments = self.move_list(call.slot + 1, call.arguments, frame.slot + 1);
        self.put(frame.slot, Slot::holding(callee));
        let (link, wanted) = (frame.link.tail_called(), self.continuations[continuation].wanted);
        let call = Call {
            slot: frame.slot,
            arguments,
            link,
            site: self.oracle.site(frame.site),
            remaining: frame.remaining,
            wanted,
        };
        let result = match inlined {
            Some(prototype) => {
                self.frames.push(call.frame(callee));
                self.build_callee(call, callee, prototype, Some(continuation))
            }
            None => {
                let prototype = self.prototype_of(callee);
                self.emit_call(call, Callee::Lua, Some(prototype)).map(|()| _ = self.continue_in_caller(continuation))
            }
        };
        self.frames.truncate(self.continuations[continuation].frames);
        self.frames.extend(own_frames);
        result.and(Err(Stop::PathEnded))
    }

    fn leave_by_tail_call(&mut self, call: Call, callee: Lua) -> Stop {
        let prototype = self.prototype_of(callee);
        let (link, count) = self.overwrite_frame(call.slot + 1, call.arguments, 1);
        let flag = self.bits(Link::TAIL_CALLED, Class::Word);
        let link = self.emit(Op::Or, &[link, flag]);
        self.emit(Op::Store(Address::Stack(0), Width::Bits64, Region::Stack), &[callee.payload]);
        self.emit(Op::Store(Address::Stack(SLOT_LINK), Width::Bits64, Region::Stack), &[link]);
        self.terminate(Terminator::TailCall([prototype, count]))
    }

    /// The value in `cell` if `index` is below `count`, or else nil.
    pub fn value_or_nil(&mut self, count: ValueId, index: usize, cell: Cell) -> Built<Lua> {
        let index = self.count(index);
        let split = self.split(Condition::Greater, count, index);
        self.choose(split, |builder| Ok(builder.load(cell)), |_| Ok(Lua::NIL))
    }
}
