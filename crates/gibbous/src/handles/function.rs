//! Calling Lua from Rust.

use super::Handle;
use crate::convert::Source;
use crate::entry::Inside;
use crate::{Error, FromLuaMulti, IntoLuaMulti, MultiValue, Result};
use gibbous_vm::Throw;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::Checkpoint;

/// A Lua function, or a host function that Lua can call.
#[derive(Clone, Debug, PartialEq)]
pub struct Function(pub(crate) Handle);

impl Function {
    /// Calls the function. Several arguments or results are a tuple.
    #[inline]
    pub fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        let entered = self.0.lua().enter()?;
        let inside = entered.inside();
        let pushed =
            inside.push_plain(|sink| sink.put(self.0.raw().raw()).and_then(|()| arguments.write_all_plain(sink)));
        let count = match pushed {
            Some(count) => count,
            None => self.push_with(inside, arguments)?,
        };
        // The top frame is always a native one, so the callee can go straight on top of it.
        let (vm, mut thread) = (inside.vm(), inside.vm().current);
        let (checkpoint, level) = (vm.checkpoint(), thread.position(thread.top - count));
        inside.drop_released_roots();
        inside.core.is_shut.set(true);
        let count = match vm.call_for_all(thread.top - count) {
            Ok(count) => count,
            Err(throw) => return Err(recover(inside, checkpoint, level, throw)),
        };
        inside.core.is_shut.set(false);
        match R::read_all_plain(&mut Source::new(inside, thread.top - count, count)) {
            Some(results) => {
                thread.top = thread.top - count;
                Ok(results)
            }
            None => pop_results(inside, count),
        }
    }

    /// Pushes the function and any arguments, and gives their count.
    #[inline(never)]
    fn push_with(&self, inside: Inside, arguments: impl IntoLuaMulti) -> Result<usize> {
        let mut values = MultiValue::default();
        arguments.append_to(&mut values, inside.lua)?;
        inside.check(&values)?;
        inside.run(|call| call.vm().retrying(|vm| vm.ensure_stack(1 + values.len())))?;
        let mut thread = inside.vm().current;
        thread.push(self.0.raw().raw());
        values.iter().for_each(|value| thread.push(value.raw_for(inside.vm())));
        Ok(1 + values.len())
    }
}

#[inline(never)]
fn pop_results<R: FromLuaMulti>(inside: Inside, count: usize) -> Result<R> {
    let mut thread = inside.vm().current;
    thread.top = thread.top - count;
    let results: MultiValue =
        thread.top.until(thread.top + count).map(|slot| inside.lift(Val::new(slot.get()))).collect();
    R::take_from(&mut results.0.into_iter(), inside.lua)
}

/// Drops the frames of a call that has failed.
#[cold]
fn recover(inside: Inside, checkpoint: Checkpoint, level: usize, throw: Throw) -> Error {
    let call = Call::new(inside.vm());
    let traceback = if throw == Throw::Error { call.traceback_text(call.thread(), 0) } else { Vec::new() };
    let throw = inside.vm().restore(checkpoint, level, Err(throw)).err().unwrap_or(throw);
    inside.core.is_shut.set(false);
    inside.describe(throw, &traceback)
}
