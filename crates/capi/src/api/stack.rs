//! Rearranging a frame's values, and the slots that are to be closed.

use crate::boundary::State;
use gibbous_vm::Vm;
use gibbous_vm::slot::SlotPtr;
use std::ffi::c_int;

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_absindex(state: State, index: c_int) -> c_int {
    if index > 0 || state.is_pseudo_index(index) { index } else { lua_gettop(state) + 1 + index }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_gettop(state: State) -> c_int {
    (state.thread().top - state.thread().base) as c_int
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_settop(state: State, index: c_int) {
    let mut thread = state.thread();
    let origin = if index >= 0 { thread.base } else { thread.top + 1 };
    let top = origin.offset(index as isize);
    // Destructors that run after a panic function has thrown pop values that the panic has taken away.
    let top = top.max(thread.base);
    if top > thread.top || thread.stack + thread.last_to_close as usize >= top {
        return set_top_slowly(state, thread.position(top));
    }
    thread.top = top;
}

#[inline(never)]
fn set_top_slowly(state: State, position: usize) {
    let mut thread = state.thread();
    match position.checked_sub(thread.position(thread.top)) {
        Some(more) => state.reserve(more),
        None => close_from(state, position),
    }
    thread.top.until(thread.stack + position).for_each(SlotPtr::set_nil);
    thread.top = thread.stack + position;
}

fn close_from(state: State, position: usize) {
    let close = |vm: &mut Vm| {
        while let Some(object) = vm.next_to_close(vm.current.stack + position).map(SlotPtr::get) {
            let (values, count) = vm.call_to_close(object, None);
            vm.call_values(&values[..count])?;
        }
        Ok(())
    };
    // A stop ends one method at a time.
    while state.run_script(close).is_none() {}
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_toclose(state: State, index: c_int) {
    state.run(|vm| vm.mark_to_close(state.stack_slot(index)));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_closeslot(state: State, index: c_int) {
    close_from(state, state.thread().position(state.stack_slot(index)));
    state.stack_slot(index).set_nil();
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushvalue(state: State, index: c_int) {
    state.push(state.get(index));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_rotate(state: State, index: c_int, count: c_int) {
    let (start, end) = (state.stack_slot(index), state.thread().top);
    match count {
        1 => {
            let last = (end - 1).get();
            start.open_gap(end - 1);
            start.set(last);
        }
        -1 => {
            let first = start.get();
            (start + 1).copy_down(start, end - start - 1);
            (end - 1).set(first);
        }
        _ => {
            let middle = if count >= 0 { end - count as usize } else { start + count.unsigned_abs() as usize };
            [(start, middle), (middle, end), (start, end)].into_iter().for_each(|(from, to)| reverse(from, to));
        }
    }
}

fn reverse(start: SlotPtr, end: SlotPtr) {
    for (low, high) in start.until(end).zip(start.until(end).rev()).take_while(|(low, high)| low < high) {
        let value = low.get();
        low.set(high.get());
        high.set(value);
    }
}

/// `lua_remove(state, -2)`.
pub fn remove_next_to_last(state: State) {
    state.replace_last(2, state.get(-1));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_copy(state: State, from: c_int, to: c_int) {
    state.set(to, state.get(from));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_checkstack(state: State, count: c_int) -> c_int {
    if count.saturating_add(lua_gettop(state)) > state.abi().most_slots {
        return 0;
    }
    let (thread, count) = (state.thread(), count.max(0) as usize);
    let grow = || state.run(|vm| Ok(vm.retrying(|vm| vm.try_ensure_stack(thread, count)) == Ok(true)));
    (thread.top + count <= thread.stack_end || grow()).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_xmove(from: State, to: State, count: c_int) {
    if from != to {
        let (mut target, count) = (to.thread(), count as usize);
        to.reserve(count);
        from.pop(count);
        from.thread().top.copy_down(target.top, count);
        target.top = target.top + count;
        to.note_store();
    }
}
