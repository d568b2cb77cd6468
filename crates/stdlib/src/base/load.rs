//! `load`, `loadfile` and `dofile`.

use crate::outcome::give_nil_and_message;
use gibbous_bytecode::until_zero;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Loaded};

const ANY_MODE: &[u8] = b"bt";

fn check_mode(call: &Call, position: usize) -> Result<&[u8]> {
    let mode = call.opt_bytes(position)?.unwrap_or(ANY_MODE);
    let is_for_c = call.dialect().library.has_fixed_buffer_mode && until_zero(mode).contains(&b'B');
    call.check(!is_for_c, position, "invalid mode").map(|()| mode)
}

pub fn load(call: &mut Call) -> Result<usize> {
    check_mode(call, 3)?;
    call.opt_bytes(2)?;
    load_chunk(call, call.top() >= 4)
}

/// The same where an environment that is not a table is ignored.
pub fn load_with_table(call: &mut Call) -> Result<usize> {
    call.opt_bytes(2)?;
    call.opt_bytes(3)?;
    load_chunk(call, call.arg(4).as_table().is_some())
}

fn load_chunk(call: &mut Call, has_environment: bool) -> Result<usize> {
    let from_reader = !call.arg(1).is_string_or_number() && call.buffered_bytes(call.arg(1)).is_none();
    if from_reader {
        call.check_function(1)?;
    }
    call.set_top(4)?;
    let environment = has_environment.then_some(4);
    if !from_reader {
        let loaded = call.retrying(|call| {
            let text = call.check_bytes_or_buffer(1)?;
            let name = call.arg(1).as_bytes().unwrap_or_default();
            call.load(text, call.opt_bytes(2)?.unwrap_or(name), call.opt_bytes(3)?.unwrap_or(ANY_MODE))
        });
        return finish(call, loaded, environment);
    }
    let mut loaded = Loaded::SyntaxError;
    call.protect(|call| {
        // A reader may call `load` in turn, so these copies have to be counted.
        let name = call.copy(call.opt_bytes(2)?.unwrap_or(b"=(load)"))?;
        let mode = call.copy(call.opt_bytes(3)?.unwrap_or(ANY_MODE))?;
        call.load_pieces(read_piece, name.bytes(), mode.bytes()).map(|outcome| loaded = outcome)
    })?;
    finish(call, Ok(loaded), environment)
}

/// Appends what the reader at position 1 gives next.
fn read_piece(call: &mut Call, source: &mut Vec<u8>) -> Result<()> {
    call.push(call.arg(1))?;
    call.call(0, Some(1))?;
    if call.last().is_string_or_number() {
        call.retrying(|call| {
            let piece = call.check_bytes(call.top())?;
            call.admit(piece.len()).map(|()| source.extend(piece))
        })?;
    } else if !call.last().is_nil() {
        return Err(call.error("reader function must return a string"));
    }
    call.pop(1);
    Ok(())
}

pub fn loadfile(call: &mut Call) -> Result<usize> {
    load_named_file(call, call.top() >= 3)
}

pub fn loadfile_with_table(call: &mut Call) -> Result<usize> {
    load_named_file(call, call.arg(3).as_table().is_some())
}

fn load_named_file(call: &mut Call, has_environment: bool) -> Result<usize> {
    let environment = has_environment.then_some(3);
    let file = call.opt_bytes(1)?.map(|file| call.copy(file)).transpose()?;
    let mode = call.copy(check_mode(call, 2)?)?;
    let loaded = call.load_file(file.as_deref(), &mode);
    finish(call, loaded, environment)
}

/// Turns the outcome of loading into the results of `load`. Running out of memory is one more way to fail.
fn finish(call: &mut Call, loaded: Result<Loaded>, environment: Option<usize>) -> Result<usize> {
    match loaded {
        Ok(Loaded::Function) => {
            match environment {
                Some(position) if call.dialect().has_environments => {
                    call.retrying(|call| call.set_environment(call.last(), call.check_table(position)?))?;
                }
                Some(position) => _ = call.set_function_upvalue(call.last(), 1, call.arg(position)),
                None => {}
            }
            Ok(1)
        }
        Ok(_) => give_nil_and_message(call),
        Err(throw) => {
            call.catch(throw)?;
            give_nil_and_message(call)
        }
    }
}

pub fn dofile(call: &mut Call) -> Result<usize> {
    push_file(call)?;
    call.finish_with_call(0, None)
}

pub fn dofile_without_yields(call: &mut Call) -> Result<usize> {
    push_file(call)?;
    call.call(0, None)?;
    Ok(call.top() - 1)
}

/// Leaves the file's name and its function on the stack.
fn push_file(call: &mut Call) -> Result<()> {
    call.set_top(1)?;
    let file = call.opt_bytes(1)?.map(|file| call.copy(file)).transpose()?;
    match call.load_file(file.as_deref(), ANY_MODE)? {
        Loaded::Function => Ok(()),
        _ => Err(call.throw(call.last())),
    }
}
