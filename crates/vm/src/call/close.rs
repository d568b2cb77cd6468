//! To-be-closed variables: a chain through their own slots, so that declaring one cannot fail for want of memory.

use crate::error::Result;
use crate::semantics::Event;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

impl Vm {
    /// Declares a slot of the running thread to be closed.
    pub fn mark_to_close(&mut self, mut variable: SlotPtr) -> Result<()> {
        let mut thread = self.current;
        // Optimized code may exit after declaring the variable, and the instruction is then run again.
        if !variable.get().is_true() || thread.position(variable) == thread.last_to_close as usize {
            return Ok(());
        }
        if self.metamethod(variable.get(), Event::Close).is_nil() {
            let name = self
                .frames(thread)
                .next()
                .and_then(|frame| frame.prototype()?.bytecode().local_name(variable - frame.slot, frame.pc()?));
            let is_native = thread.top_function().as_closure().is_none();
            let name = name.unwrap_or(if is_native { b"(C temporary)" } else { b"(temporary)" });
            return Err(self.runtime_error_from(&[b"variable '", name, b"' got a non-closable value"]));
        }
        variable.next = thread.last_to_close;
        thread.last_to_close = thread.position(variable) as u32;
        Ok(())
    }

    /// The method that closes `object` and its arguments, and how many of these values there are.
    #[inline]
    pub fn call_to_close(&self, object: Value, error: Option<Value>) -> ([Value; 3], usize) {
        let has_second = error.is_some() || self.options.dialect.runtime.passes_nil_to_close;
        ([self.metamethod(object, Event::Close), object, error.unwrap_or(Value::NIL)], 2 + usize::from(has_second))
    }

    #[inline(always)]
    pub fn has_to_close(&self, level: SlotPtr) -> bool {
        self.current.stack + self.current.last_to_close as usize >= level
    }

    /// Takes the innermost variable at `level` or above off the chain.
    #[inline]
    pub fn next_to_close(&mut self, level: SlotPtr) -> Option<SlotPtr> {
        let mut thread = self.current;
        let variable = Some(thread.stack + thread.last_to_close as usize).filter(|&variable| variable >= level)?;
        thread.last_to_close = variable.next.min(thread.last_to_close - 1);
        Some(variable)
    }
}
