//! Calling any value: the general case of what the interpreter and optimized code do inline for the common ones.

use super::Step;
use super::builtin::{Builtin, CFunction, HIDDEN};
use crate::api::Call;
use crate::error::{Result, Throw};
use crate::frame::{Link, LinkKind};
use crate::heap::Gc;
use crate::object::{Closure, Prototype};
use crate::semantics::Event;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

impl Prototype {
    /// Sets missing arguments to nil, and notes the parameters' tags.
    #[inline(always)]
    pub(crate) fn receive_arguments(&mut self, base: SlotPtr, count: usize) {
        self.calls = self.calls.wrapping_add(1);
        for (index, tags) in self.parameter_tags.iter_mut().enumerate() {
            if index >= count {
                (base + index).set_nil();
            }
            tags.insert((base + index).tag);
        }
    }
}

impl Vm {
    /// Calls the value in `function` with the values from there to the thread's top.
    #[inline]
    pub(crate) fn enter(&mut self, function: SlotPtr, link: Link) -> Result<Step> {
        let mut thread = self.current;
        let mut callee = function.get();
        thread.base = function + 1;
        if !callee.tag.is_function() {
            function.start_frame(Value::builtin(&HIDDEN), link);
            let counted;
            (callee, counted) = self.find_call_handler(callee, thread.position(thread.base))?;
            if counted > 0 {
                return self.enter_diverted(callee, counted);
            }
        }
        if let Some(closure) = callee.as_closure() {
            return self.enter_closure(closure, link);
        }
        (thread.base - 1).start_frame(callee, link);
        if thread.hooks.mask() != 0 {
            self.hook_call(thread.top - thread.base, false)?;
        }
        let count = self.invoke(callee)?;
        self.finish_native(count)
    }

    /// Follows `__call` from `callee` to a function, making each value on the way the first of the arguments, which
    /// start at `position`. Also gives how many those are, if the function's frame has to know.
    #[cold]
    pub(crate) fn find_call_handler(&mut self, mut callee: Value, position: usize) -> Result<(Value, usize)> {
        let mut thread = self.current;
        // Calling a C function through the FFI is an ordinary call, as far as programs can tell.
        let most = self.options.dialect.runtime.most_call_handlers.filter(|_| callee.tag != Tag::CData);
        let mut added = 0;
        while !callee.tag.is_function() {
            self.check_abort()?;
            let handler = self.metamethod(callee, Event::Call);
            if handler.is_nil() || !handler.tag.is_function() && !self.options.dialect.runtime.chains_call_handlers {
                return Err(self.call_error(callee));
            }
            if most == Some(added) {
                return Err(self.runtime_error("'__call' chain too long"));
            }
            self.ensure_stack(1)?;
            (thread.stack + position).open_gap(thread.top);
            (thread.stack + position).set(callee);
            thread.top = thread.top + 1;
            (callee, added) = (handler, added + 1);
        }
        Ok((callee, if most.is_some() { added } else { 0 }))
    }

    /// Calls a `__call` handler with the values of the hidden frame on top, of which the first `added` are `__call`'s own.
    /// The handler's frame starts that many slots higher, so that its link tells the number.
    pub(crate) fn enter_diverted(&mut self, handler: Value, added: usize) -> Result<Step> {
        let mut thread = self.current;
        self.ensure_stack(added)?;
        for _ in 0..added {
            thread.base.open_gap(thread.top);
            thread.base.set_nil();
            thread.top = thread.top + 1;
        }
        let function = thread.base + (added - 1);
        function.set(handler);
        Ok(self.step_to_call(function, Link::new(LinkKind::Diverted, added)))
    }

    /// Starts a Lua function whose arguments lie between the thread's base and top.
    #[inline(always)]
    pub(crate) fn enter_closure(&mut self, closure: Gc<Closure>, link: Link) -> Result<Step> {
        let (mut thread, mut prototype) = (self.current, closure.prototype);
        let count = thread.top - thread.base;
        let has_room = thread.base + count.max(prototype.frame_size as usize) <= thread.stack_end;
        if !has_room || prototype.heat <= 0 || self.heap.poll.pending() | u64::from(thread.hooks.mask()) != 0 {
            return self.enter_closure_slowly(closure, link);
        }
        (thread.base - 1).start_frame(closure.into(), link);
        if prototype.direct_entry != 0 {
            return Ok(self.step_to_code(prototype.direct_entry, count, 0));
        }
        prototype.heat -= 1;
        prototype.receive_arguments(thread.base, count);
        thread.site = prototype.first_site();
        Ok(Step::Interpret)
    }

    /// Also makes room, polls, compiles and calls hooks.
    #[inline(never)]
    pub(crate) fn enter_closure_slowly(&mut self, closure: Gc<Closure>, link: Link) -> Result<Step> {
        let (mut thread, mut prototype) = (self.current, closure.prototype);
        let count = thread.top - thread.base;
        // Until the frame is whole, a failure belongs to the caller.
        (thread.base - 1).start_frame(Value::builtin(&HIDDEN), link);
        self.roots.pinned = closure.into();
        let prepared = self.retrying(|vm| {
            vm.ensure_stack((prototype.frame_size as usize).saturating_sub(count))?;
            vm.prepare_sites_for_call(prototype)
        });
        self.roots.pinned = Value::NIL;
        prepared?;
        (thread.base - 1).start_frame(closure.into(), (thread.base - 1).link());
        prototype.receive_arguments(thread.base, count);
        thread.top = thread.top.max(thread.base + prototype.parameter_count as usize);
        thread.site = prototype.first_site();
        self.safepoint()?;
        if let Some(address) = self.function_entry(prototype) {
            return Ok(self.step_to_code(address, thread.top - thread.base, 0));
        }
        thread.hooks.last_pc = 0;
        if thread.hooks.mask() != 0 && !prototype.is_vararg {
            self.hook_call(prototype.parameter_count.into(), link.is_tail_called())?;
        }
        Ok(Step::Interpret)
    }

    /// Runs the native function whose frame is on top.
    #[inline(always)]
    pub(crate) fn invoke(&mut self, callee: Value) -> Result<usize> {
        let function = callee.without_upvalues();
        if let Some(builtin) = function.as_builtin() {
            return self.invoke_builtin(builtin);
        }
        debug_assert_eq!(function.tag, Tag::CFunction);
        // SAFETY: only `Value::c_function` makes values with this tag.
        let function = unsafe { std::mem::transmute::<usize, CFunction>(function.payload as usize) };
        match self.foreign.call_c_function {
            Some(call) => call(self, function),
            None => Err(self.runtime_error("C functions are not available")),
        }
    }

    #[inline(always)]
    pub(crate) fn invoke_builtin(&mut self, builtin: &'static Builtin) -> Result<usize> {
        let arguments = self.current.top - self.current.base;
        match (builtin.function)(Call::new(self)) {
            Err(Throw::Memory) if builtin.restartable => self.restart_builtin(builtin, arguments),
            result => result,
        }
    }

    #[cold]
    fn restart_builtin(&mut self, builtin: &'static Builtin, arguments: usize) -> Result<usize> {
        let mut thread = self.current;
        // If the builtin has called anything, it was that which failed, and its frames are still there.
        if !thread.top_function().runs(builtin) || thread.top < thread.base + arguments {
            return Err(Throw::Memory);
        }
        thread.top = thread.base + arguments;
        self.collect_in_emergency();
        (builtin.function)(Call::new(self))
    }
}
