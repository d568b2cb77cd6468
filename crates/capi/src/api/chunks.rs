//! Loading and dumping functions.

use crate::boundary::{State, Text, must_pass, status};
use gibbous_bytecode::chunk;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Loaded};
use std::ffi::{c_char, c_int};

/// Runs `load`, which pushes a function or a message. Any error in it becomes a message too.
pub fn load_protected(state: State, load: impl FnOnce(&mut Call) -> Result<Loaded>) -> c_int {
    state.reserve(1);
    state.run(|vm| {
        let mut thread = vm.current;
        let level = thread.position(thread.top);
        let (status, result) = match vm.protect(level, None, |vm| load(Call::new(vm))) {
            Ok(Loaded::Function) => (status::OK, thread.pop()),
            Ok(Loaded::SyntaxError) => (status::SYNTAX, thread.pop()),
            Ok(Loaded::FileError) => (status::FILE, thread.pop()),
            Err(throw) if must_pass(vm, throw) => return Err(throw),
            Err(throw) => (status::of(vm, throw), vm.take_error(throw)),
        };
        thread.push(result);
        crate::boundary::safepoint(vm).map(|()| status)
    })
}

pub fn load_bytes(call: &mut Call, bytes: &[u8], name: Text, mode: Text) -> Result<Loaded> {
    call.retrying(|call| call.load(bytes, name.get().unwrap_or(b"?"), mode.get().unwrap_or(b"bt")))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_load(state: State, reader: usize, data: usize, name: Text, mode: Text) -> c_int {
    load_from_reader(state, reader, data, name, if state.abi().is_first_generation { Text::NULL } else { mode })
}

pub fn load_from_reader(state: State, reader: usize, data: usize, name: Text, mode: Text) -> c_int {
    let read = |call: &mut Call, source: &mut Vec<u8>| {
        let mut size = 0usize;
        let piece = state.call_back(reader, [data, &raw mut size as usize, 0])?;
        if piece != 0 {
            call.admit(size)?;
            // SAFETY: a reader's piece lasts until it is called again.
            source.extend(unsafe { Text::new(piece as *const c_char) }.first(size));
        }
        Ok(())
    };
    load_protected(state, |call| call.load_pieces(read, name.get().unwrap_or(b"?"), mode.get().unwrap_or(b"bt")))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_dump(state: State, writer: usize, data: usize, strip: c_int) -> c_int {
    let Some(closure) = state.get(-1).as_closure() else { return 1 };
    let strips = strip != 0 && !state.abi().is_first_generation;
    state.run(|vm| {
        let allowance = Call::new(vm).allowance(chunk::room_to_write(&closure.prototype.bytecode))?;
        let _allowance = Call::new(vm).hold(Box::new(allowance));
        let bytes = Call::new(vm).hold(chunk::write(&closure.prototype.bytecode, strips));
        let top = vm.current.position(vm.current.top);
        let mut status = state.call_back(writer, [bytes.as_ptr() as usize, bytes.len(), data])? as c_int;
        if state.abi().signals_end_of_dump {
            if status == 0 {
                status = state.call_back(writer, [0, 0, data])? as c_int;
            }
            vm.current.top = vm.current.top.min(vm.current.stack + top);
        }
        Ok(status)
    })
}
