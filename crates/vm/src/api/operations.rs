//! Calls, and the operations that may call metamethods. After an error from one of these, the frames of whatever failed
//! are still on the stack: pass the error on, or do the work inside [`Call::protect`].

use super::{Call, CoroutineStatus, Event, Str, TableRef, Val};
use crate::error::{Result, Throw};
use crate::semantics::{Comparison, Outcome};
use crate::value::{Tag, Value};

impl Call {
    /// Calls the function that lies under the last `arguments` values. They are all replaced by its results.
    #[inline]
    pub fn call(&mut self, arguments: usize, results: Option<usize>) -> Result<()> {
        self.vm().call(self.slot(self.top() - arguments), results)
    }

    /// Calls the function at one position with the values at others, and tells whether its result is true.
    #[inline(always)]
    pub fn test<const N: usize>(&mut self, function: usize, arguments: [usize; N]) -> Result<bool> {
        let (vm, mut thread) = (self.vm(), self.vm().current);
        vm.ensure_stack(N + 1)?;
        let (callee, arguments, slot) = (self.arg(function), arguments.map(|position| self.arg(position)), thread.top);
        slot.set(callee.0);
        arguments.iter().enumerate().for_each(|(index, argument)| (slot + 1 + index).set(argument.0));
        thread.top = slot + 1 + N;
        vm.call(slot, Some(1))?;
        Ok(thread.pop().is_true())
    }

    /// The same for no results, on a coroutine of its own, so that this thread's stack looks as it did.
    pub fn call_on_new_thread(&mut self, arguments: usize) -> Result<()> {
        let values: Vec<_> = (self.top() - arguments..=self.top()).map(|position| self.arg(position).0).collect();
        let mut thread = self.retrying(|call| call.vm().new_thread())?;
        thread.hooks.allowed = false;
        let position = thread.position(thread.top);
        self.vm().on_thread(thread, |vm| vm.protect(position, None, |vm| vm.call_values(&values)))?;
        self.pop(arguments + 1);
        Ok(())
    }

    /// Ends the running builtin with such a call, which may yield. Return what this returns.
    pub fn finish_with_call(&mut self, arguments: usize, results: Option<usize>) -> Result<usize> {
        self.vm().forward_call(self.slot(self.top() - arguments), results)
    }

    /// Ends the running builtin by passing its arguments to a Lua function, whose frame takes the place of its own.
    pub fn finish_with_tail_call(&mut self, function: usize) -> Result<usize> {
        let closure = self.arg(function).0.as_closure().expect("a Lua function");
        self.remove(function);
        self.vm().tail_call(closure)
    }

    /// Like [`Call::call`], but tells whether it succeeded. If not, the error is left in the function's place, as the
    /// message handler at position `handler` made it.
    pub fn try_call(&mut self, arguments: usize, results: Option<usize>, handler: Option<usize>) -> Result<bool> {
        let vm = self.vm();
        let position = |position| vm.current.position(self.slot(position));
        let (level, handler) = (position(self.top() - arguments), handler.map(position));
        let outcome = vm.protect(level, handler, |vm| Call::new(vm).call(arguments, results));
        self.settle(outcome)
    }

    /// Runs `action`, and tells whether it succeeded. If not, the error is left in the place of whatever it pushed.
    pub fn protect<T>(&mut self, action: impl FnOnce(&mut Call) -> Result<T>) -> Result<bool> {
        let vm = self.vm();
        let outcome = vm.protect(vm.current.position(vm.current.top), None, |vm| action(Call::new(vm)).map(drop));
        self.settle(outcome)
    }

    fn settle(&self, outcome: Result<()>) -> Result<bool> {
        outcome.map(|()| true).or_else(|throw| self.catch(throw).map(|()| false))
    }

    /// Pushes the value of an error that left no frames behind, unless it is one that scripts may not catch.
    pub fn catch(&self, throw: Throw) -> Result<()> {
        if throw == Throw::Abort { Err(throw) } else { self.push_value(self.vm().take_error(throw)) }
    }

    /// Ends the running coroutine, which is not the main thread, once this has been returned.
    pub fn close_running_thread(&self) -> Throw {
        self.vm().start_closing_itself()
    }

    /// Closes the suspended or dead coroutine at a position. Tells whether that went well, and if not pushes the error.
    pub fn close_thread(&mut self, position: usize) -> Result<bool> {
        let is_idle = |status| matches!(status, CoroutineStatus::Suspended | CoroutineStatus::Dead);
        let thread = self.arg(position).as_thread().filter(|&thread| is_idle(self.thread_status(thread)));
        let thread = thread.ok_or_else(|| self.argument_error(position, "idle coroutine expected"))?;
        self.settle(self.vm().close_thread(thread.0))
    }

    #[inline(always)]
    fn complete(&mut self, outcome: Outcome) -> Result<Value> {
        if let Outcome::Value(value) = outcome { Ok(value) } else { self.vm().complete(outcome) }
    }

    fn push_indexed(&mut self, object: Value, key: Value) -> Result<()> {
        let value = self.complete(self.vm().index(object, key)?)?;
        self.push_value(value)
    }

    /// Assigns the last value, and pops it.
    fn store_indexed(&mut self, object: Value, key: Value) -> Result<()> {
        self.complete(self.vm().assign(object, key, self.last().0, true)?)?;
        self.pop(1);
        Ok(())
    }

    /// Replaces the last value, a key, by what the value at `object` has for it.
    #[inline]
    pub fn index(&mut self, object: usize) -> Result<()> {
        self.push_indexed(self.arg(object).0, self.pop_value())
    }

    #[inline(always)]
    pub fn push_element(&mut self, list: usize, index: i64) -> Result<()> {
        match self.arg(list).as_table().map(|table| self.raw_get_integer(table, index)) {
            Some(element) if !element.is_nil() => self.push(element),
            _ => self.push_indexed(self.arg(list).0, Value::integer(index)),
        }
    }

    /// Pops a value into `list[index]`.
    #[inline(always)]
    pub fn store_element(&mut self, list: usize, index: i64) -> Result<()> {
        match self.arg(list).as_table().filter(|table| table.0.metatable.is_none()) {
            Some(table) if self.raw_set_integer(table, index, self.last()).is_ok() => {
                self.pop(1);
                Ok(())
            }
            _ => self.store_element_slowly(list, index),
        }
    }

    /// Also the second try, after a collection, at a raw store that failed.
    #[inline(never)]
    fn store_element_slowly(&mut self, list: usize, index: i64) -> Result<()> {
        let key = Value::integer(index);
        let outcome = self.retrying(|call| call.vm().assign(call.arg(list).0, key, call.last().0, false))?;
        self.complete(outcome).map(|_| self.pop(1))
    }

    pub fn push_field(&mut self, object: usize, name: impl AsRef<[u8]>) -> Result<()> {
        self.push_indexed(self.arg(object).0, self.new_string(name)?.0.into())
    }

    /// Pops a value into `object[name]`.
    pub fn store_field(&mut self, object: usize, name: impl AsRef<[u8]>) -> Result<()> {
        self.store_indexed(self.arg(object).0, self.new_string(name)?.0.into())
    }

    pub fn push_global(&mut self, name: &[u8]) -> Result<()> {
        self.push_indexed(self.globals().0, self.new_string(name)?.0.into())
    }

    /// Pops a value into a global.
    pub fn set_global(&mut self, name: &[u8]) -> Result<()> {
        self.store_indexed(self.globals().0, self.new_string(name)?.0.into())
    }

    /// `#value`, which must be an integer.
    #[inline(always)]
    pub fn length(&mut self, position: usize) -> Result<i64> {
        match self.arg(position).as_table().filter(|table| table.0.metatable.is_none()) {
            Some(table) => Ok(self.raw_length(table)),
            None => self.length_of_any(position),
        }
    }

    fn length_of_any(&mut self, position: usize) -> Result<i64> {
        let length = Val::new(self.complete(self.vm().length(self.arg(position).0)?)?);
        length
            .as_integer()
            .or_else(|| self.to_integer(length))
            .ok_or_else(|| self.error("object length is not an integer"))
    }

    #[inline(always)]
    pub fn less_than(&mut self, left: usize, right: usize) -> Result<bool> {
        let (left, right) = (self.arg(left).0, self.arg(right).0);
        Comparison::Less.of_primitives(self.vm(), left, right).map_or_else(|| self.less_by_metamethod(left, right), Ok)
    }

    fn less_by_metamethod(&mut self, left: Value, right: Value) -> Result<bool> {
        self.complete(self.vm().compare(Comparison::Less, left, right)?).map(Value::is_true)
    }

    /// Pushes `count` elements of the list at a position, from index `first` on.
    pub fn push_elements(&mut self, list: usize, first: i64, count: usize) -> Result<()> {
        match self.plain_table(list) {
            Some(table) => self.push_raw_elements(table, first, count),
            None => (0..count as i64).try_for_each(|offset| self.push_element(list, first + offset)),
        }
    }

    /// The same without metamethods.
    #[inline]
    pub fn push_raw_elements(&self, list: TableRef, first: i64, count: usize) -> Result<()> {
        let (table, last) = (list.0, first.wrapping_add(count as i64 - 1));
        let (Some(start), Some(_)) = (table.array_index(first), table.array_index(last)) else {
            return (0..count as i64).try_for_each(|offset| self.push(self.raw_get_integer(list, first + offset)));
        };
        self.vm().ensure_stack(count)?;
        let mut thread = self.vm().current;
        let top = thread.top;
        (0..count).for_each(|offset| (top + offset).set(table.element(start + offset)));
        thread.top = top + count;
        Ok(())
    }

    pub fn equals(&mut self, left: usize, right: usize) -> Result<bool> {
        self.complete(self.vm().equals(self.arg(left).0, self.arg(right).0)).map(Value::is_true)
    }

    /// If the value at a position has this metamethod, calls it on the value and pushes the result.
    #[inline]
    pub fn call_metamethod(&mut self, position: usize, event: Event) -> Result<bool> {
        let handler = self.metafield(self.arg(position), event);
        if handler.is_nil() {
            return Ok(false);
        }
        self.push_value(self.vm().call_values(&[handler.0, self.arg(position).0])?).map(|()| true)
    }

    /// Pushes what `tostring` makes of the value at a position.
    #[inline]
    pub fn push_display(&mut self, position: usize) -> Result<Str<'_>> {
        if !self.call_metamethod(position, Event::ToString)? {
            self.retrying(|call| call.push(call.plain_text(call.arg(position))?))?;
        } else if !self.last().is_string_or_number() {
            return Err(self.error("'__tostring' must return a string"));
        }
        self.check_string(self.top())
    }

    /// What `tostring` makes of a value that has no `__tostring`.
    #[inline]
    pub fn plain_text<'a>(&'a self, value: Val<'a>) -> Result<Str<'a>> {
        if let Some(number) = value.as_number() {
            return self.vm().number_to_string(number).map(Str::new);
        }
        match value.0.tag {
            Tag::String => Ok(Str::new(value.0.string())),
            Tag::Nil => self.new_string("nil"),
            Tag::False => self.new_string("false"),
            Tag::True => self.new_string("true"),
            _ if self.dialect().reporting.numbers_builtins => {
                let number = self.builtin_number(value).map(|number| format!("builtin#{number}"));
                let identity = number.unwrap_or_else(|| super::pointer_text(value.address()));
                self.new_string(format!("{}: {identity}", value.type_name()))
            }
            _ => {
                let name = self.declared_type_name(value).unwrap_or(value.type_name().as_bytes());
                self.joined(&[name, format!(": {:p}", value.address()).as_bytes()])
            }
        }
    }
}
