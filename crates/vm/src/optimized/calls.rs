//! Calls that optimized code makes to anything but a Lua function: natives, values with `__call`, and operations that
//! may need a metamethod. They return straight to the code where they can, and leave a step for the driver otherwise.

use gibbous_bytecode::operation::BitOperator;

use crate::call::Step;
use crate::call::builtin::{HIDDEN, Intrinsic};
use crate::call::direct::Framed;
use crate::error::{Result, Throw};
use crate::frame::{Link, LinkKind};
use crate::heap::Gc;
use crate::hooks::Hooks;
use crate::object::{NativeClosure, Thread};
use crate::semantics::{Comparison, Event, Outcome};
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

/// Called by optimized code for a callee that is not a Lua function, or, when `what` is past the tags, for the
/// operation of that event. The callee's slot holds its payload and the return address.
///
/// Returns the number of results if the caller can go straight on; -2 less that number if optimized code on another
/// thread can; and otherwise -1, having left the next step pending.
pub extern "C" fn call_from_optimized(vm: &mut Vm, base: SlotPtr, count: usize, what: usize, spill: usize) -> isize {
    if vm.options.stress.deopt {
        return call_anything(vm, base, count, what, spill);
    }
    if what == Tag::NativeClosure as usize {
        // SAFETY: that is the function's tag.
        let function = unsafe { Gc::<NativeClosure>::from_address((base - 1).payload as usize) }.function;
        return match function.as_builtin().and_then(|builtin| builtin.intrinsic) {
            Some(Intrinsic::FramedHost(Framed(entry))) => entry(vm, base, count, what, spill),
            _ => call_native_closure(vm, base, count, what, spill),
        };
    }
    call_anything(vm, base, count, what, spill)
}

/// The same for a callee that is known to be a builtin.
pub extern "C" fn call_builtin_from_optimized(
    vm: &mut Vm,
    base: SlotPtr,
    count: usize,
    _: usize,
    spill: usize,
) -> isize {
    vm.call_in_frame(Tag::Builtin, base, count, spill, Vm::invoke)
}

#[inline(never)]
extern "C" fn call_native_closure(vm: &mut Vm, base: SlotPtr, count: usize, _: usize, spill: usize) -> isize {
    vm.call_in_frame(Tag::NativeClosure, base, count, spill, Vm::invoke)
}

#[inline(never)]
extern "C" fn call_anything(vm: &mut Vm, base: SlotPtr, count: usize, what: usize, spill: usize) -> isize {
    let mut thread = vm.current;
    (thread.base, thread.top, thread.spill) = (base, base + count, spill);
    let (function, link) = (base - 1, (base - 1).link());
    let step = match Tag::ALL.get(what) {
        Some(&tag @ (Tag::Builtin | Tag::CFunction | Tag::NativeClosure)) => {
            let callee = Value { payload: function.payload, tag };
            function.start_frame(callee, link);
            if vm.options.stress.deopt {
                vm.invalidate_by_chance();
            }
            vm.invoke(callee).and_then(|count| vm.finish_native(count))
        }
        Some(&tag) => {
            function.set(Value { payload: function.payload, tag });
            Ok(vm.step_to_call(function, link))
        }
        None => vm.operate(Event::from_index(what - Tag::ALL.len()), link),
    };
    vm.return_to_optimized(thread, step)
}

impl Vm {
    /// Makes the frame of a native function that optimized code has called, runs `invoke` in it, and returns from it.
    #[inline(always)]
    pub fn call_in_frame(
        &mut self,
        tag: Tag,
        base: SlotPtr,
        count: usize,
        spill: usize,
        invoke: impl FnOnce(&mut Vm, Value) -> Result<usize>,
    ) -> isize {
        let (mut thread, callee) = (self.current, Value { payload: (base - 1).payload, tag });
        (base - 1).start_frame(callee, (base - 1).link());
        (thread.base, thread.top, thread.spill) = (base, base + count, spill);
        let count = match invoke(self, callee) {
            Ok(count) => count,
            Err(throw) => return self.return_to_optimized(thread, Err(throw)),
        };
        let (results, link) = (thread.base - 1, (thread.base - 1).link());
        if self.heap.poll.pending() | u64::from(thread.hooks.mask() & !Hooks::COUNT) != 0
            || link.kind() != LinkKind::Optimized
        {
            return self.finish_native_slowly(count);
        }
        self.optimized.helper_payload = link.data() as u64;
        results.set(if count == 0 { Value::NIL } else { (thread.top - count).get() });
        if count == 2 {
            (results + 1).set((thread.top - 1).get());
        } else if count > 2 {
            (thread.top - (count - 1)).copy_down(results + 1, count - 1);
        }
        count as isize
    }

    #[inline(never)]
    fn finish_native_slowly(&mut self, count: usize) -> isize {
        let (thread, step) = (self.current, self.finish_native(count));
        self.return_to_optimized(thread, step)
    }

    /// Ends a call that optimized code on `caller` has made. A switch to a coroutine that goes on in optimized code
    /// needs no help from the driver.
    #[inline(never)]
    fn return_to_optimized(&mut self, caller: Gc<Thread>, step: Result<Step>) -> isize {
        let step = match step {
            Err(Throw::Transfer) => self.step.pending,
            Err(Throw::Yield) if !self.current.is_entry => self.yield_to_resumer(),
            step => step,
        };
        if !matches!(step, Ok(Step::Return)) || self.step.link.kind() != LinkKind::Optimized {
            self.step.pending = step;
            return -1;
        }
        let (results, count) = (self.step.slot, self.step.count);
        if count == 0 {
            results.set_nil();
        }
        (self.current.base, self.optimized.helper_payload) = (results + 1, self.step.link.data() as u64);
        if self.current == caller { count as isize } else { -2 - count as isize }
    }

    /// Performs an operation for optimized code, which has passed its operands as the arguments of a call.
    fn operate(&mut self, event: Event, link: Link) -> Result<Step> {
        let mut thread = self.current;
        (thread.base - 1).start_frame(Value::builtin(&HIDDEN), link);
        let (base, count) = (thread.base, thread.top - thread.base);
        let [first, second, third] =
            [0, 1, 2].map(|index| if index < count { (base + index).get() } else { Value::NIL });
        let outcome = self.retrying(|vm| match event {
            Event::Index => vm.index(first, second),
            Event::NewIndex => vm.assign(first, second, third, count > 3),
            Event::Len => vm.length(first),
            Event::Eq => Ok(vm.equals(first, second)),
            Event::Lt => vm.compare(Comparison::Less, first, second),
            Event::Le => vm.compare(Comparison::LessOrEqual, first, second),
            Event::Concat => vm.concatenate(first, second, third.payload as usize),
            // A third operand makes this stand for any operator on 32 bits, as those have no events.
            Event::BAnd if count > 2 => {
                vm.bit_operation(BitOperator::ALL[third.payload as usize], first, second).map(Outcome::Value)
            }
            Event::Close => Ok(match vm.next_to_close(vm.current.stack + 1).map(SlotPtr::get) {
                Some(object) => {
                    let ([function, object, error], count) = vm.call_to_close(object, None);
                    Outcome::Call { function, arguments: [object, error, Value::NIL], count: count - 1 }
                }
                None => Outcome::Value(Value::NIL),
            }),
            event => vm.arithmetic(event.arith_op().expect("optimized code asks only for operations"), first, second),
        })?;
        thread.top = base;
        match outcome.into_call() {
            Err(value) => {
                thread.push(value);
                self.finish_native(1)
            }
            Ok((values, count)) => {
                thread.top = base - 1;
                values[..count].iter().for_each(|&value| thread.push(value));
                Ok(self.step_to_call(base - 1, link))
            }
        }
    }
}
