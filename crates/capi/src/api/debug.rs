//! Describing frames and functions, and reaching local variables.

use super::names;
use crate::boundary::{State, Text};
use gibbous_bytecode::chunk_id;
use gibbous_vm::api::{Call, Frame, Val};
use gibbous_vm::heap::Gc;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Vm};
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// `lua_Debug`. C code need not have initialized any of it.
#[repr(C)]
pub struct Record {
    pub event: MaybeUninit<c_int>,
    name: MaybeUninit<Text>,
    name_kind: MaybeUninit<Text>,
    kind: MaybeUninit<Text>,
    source: MaybeUninit<Text>,
    source_length: MaybeUninit<usize>,
    pub current_line: MaybeUninit<c_int>,
    lines_defined: MaybeUninit<[c_int; 2]>,
    /// The counts of upvalues and parameters, and whether there are varargs.
    counts: MaybeUninit<[u8; 3]>,
    is_tail_call: MaybeUninit<u8>,
    transfer: MaybeUninit<[u16; 2]>,
    short_source: MaybeUninit<[u8; 60]>,
    pub frame: FrameId,
}

const _: () = assert!(size_of::<Record>() == 136);

/// A thread and the position of one of its frames, in the one word that `lua_Debug` has for that.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct FrameId(usize);

impl FrameId {
    const POSITION_BITS: u32 = 20;
    const THREAD_ALIGNMENT: usize = 16;

    pub fn at_level(state: State, level: usize) -> Option<FrameId> {
        let position = state.call().frame(state.view(), level)?.position();
        Some(FrameId((state.thread().address() / Self::THREAD_ALIGNMENT) << Self::POSITION_BITS | position))
    }

    fn find<'a>(self) -> Option<Frame<'a>> {
        // SAFETY: the C API requires a `lua_Debug` whose thread is still alive.
        let state = State::of(unsafe { Gc::from_address((self.0 >> Self::POSITION_BITS) * Self::THREAD_ALIGNMENT) });
        state.call().frame_at_position(state.view(), self.0 % (1 << Self::POSITION_BITS))
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getstack(state: State, level: c_int, record: &mut Record) -> c_int {
    let frame = usize::try_from(level).ok().and_then(|level| FrameId::at_level(state, level));
    frame.map(|frame| record.frame = frame).is_some().into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getinfo(state: State, options: Text, record: &mut Record) -> c_int {
    let (options, function, frame) = match options.bytes() {
        [b'>', options @ ..] => (options, Val::new(state.thread().pop()), None),
        options => {
            let Some(frame) = record.frame.find() else { return 0 };
            (options, frame.function(), Some(frame))
        }
    };
    let invalid = options.iter().filter(|&&option| !describe(state, option, function, frame.as_ref(), record)).count();
    if options.contains(&b'f') {
        let exact = frame.as_ref().map_or(Ok(function), Frame::exact_function);
        state.push(exact.unwrap_or_else(|throw| state.raise(throw)).raw());
    }
    if options.contains(&b'L') {
        state.push(state.run(|vm| active_lines(vm, function)));
    }
    (invalid == 0).into()
}

/// Returns whether the option exists.
fn describe(state: State, option: u8, function: Val, frame: Option<&Frame>, record: &mut Record) -> bool {
    let prototype = function.prototype();
    match option {
        b'S' => describe_source(state, function, record),
        b'l' => _ = record.current_line.write(frame.and_then(Frame::line).map_or(-1, |line| line as c_int)),
        b'u' => {
            let (parameters, is_vararg) = prototype.map_or((0, true), |own| (own.parameter_count, own.is_vararg));
            record.counts.write([function.upvalue_count() as u8, parameters, is_vararg.into()]);
        }
        b'n' => {
            let called = frame.and_then(Frame::name);
            record.name.write(called.as_ref().map_or(Text::NULL, |called| names::name(state, called.name)));
            record.name_kind.write(called.map_or(c"".into(), |called| names::name(state, called.kind.as_bytes())));
        }
        b't' => _ = record.is_tail_call.write(frame.is_some_and(Frame::is_tail_call).into()),
        b'r' => _ = record.transfer.write(frame.map_or((0, 0), Frame::transfer).into()),
        b'f' | b'L' => {}
        _ => return false,
    }
    true
}

fn describe_source(state: State, function: Val, record: &mut Record) {
    let prototype = function.prototype();
    let lines = prototype.map_or([-1; 2], |own| [own.line_defined as c_int, own.last_line_defined as c_int]);
    record.lines_defined.write(lines);
    record.kind.write(Text::from(match lines[0] {
        -1 => c"C",
        0 => c"main",
        _ => c"Lua",
    }));
    record.source.write(match prototype.map(|own| &own.source) {
        None => c"=[C]".into(),
        Some(None) => c"=?".into(),
        Some(Some(source)) => names::source(state, source),
    });
    record.source_length.write(function.source().len());
    let id = chunk_id(function.source());
    record.short_source.write([0; _])[..id.len()].copy_from_slice(&id);
}

fn active_lines(vm: &mut Vm, function: Val) -> Result<Value> {
    let Some(prototype) = function.prototype() else { return Ok(Value::NIL) };
    let call = Call::new(vm);
    let lines = call.new_table(0, 0)?;
    prototype.active_lines().into_iter().try_for_each(|line| call.raw_set_integer(lines, line.into(), true))?;
    Ok(Val::from(lines).raw())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getlocal(state: State, record: Option<&Record>, index: c_int) -> Text {
    let Some(record) = record else {
        let name = Val::new(state.get(-1)).prototype().and_then(|own| own.local_name(index.max(0) as usize, 0));
        return name.map_or(Text::NULL, |name| names::name(state, name));
    };
    let local = record.frame.find().map_or(Ok(None), |frame| frame.local(index));
    let Some((name, value)) = local.unwrap_or_else(|throw| state.raise(throw)) else { return Text::NULL };
    state.push(value.raw());
    names::name(state, name)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setlocal(state: State, record: &Record, index: c_int) -> Text {
    let name = record.frame.find().map_or(Ok(None), |frame| frame.set_local(index, Val::new(state.get(-1))));
    let Some(name) = name.unwrap_or_else(|throw| state.raise(throw)) else { return Text::NULL };
    state.pop(1);
    if state.is_in_hook() {
        state.run(Vm::reconcile_hooked_frame);
    }
    names::name(state, name)
}
