//! `jit.profile`: a Lua function that is called as the program uses CPU time, and compact descriptions of stacks.

use crate::declare::{compact_library, effectful, pure};
use gibbous_vm::api::{Buffer, Call, Frame, ThreadRef, Val, pointer_text};
use gibbous_vm::{Builtin, Result};
use std::time::Duration;

static FUNCTIONS: &[Builtin] = &[pure("dumpstack", dumpstack), effectful("start", start), effectful("stop", stop)];

/// Where the registry keeps the function to call.
const CALLBACK: &str = "_PROFILER";
const DEFAULT_MILLISECONDS: u64 = 10;

pub fn open(call: &mut Call) -> Result<usize> {
    call.give(compact_library(call, FUNCTIONS, 0)?)
}

/// What a mode such as `li5` asks for. Its letters for precision change nothing here.
pub fn sampling_interval(mode: &[u8]) -> Duration {
    let digits =
        memchr::memrchr(b'i', mode).map(|start| mode[start + 1..].iter().take_while(|byte| byte.is_ascii_digit()));
    let value = |count: u32, digit: &u8| count.saturating_mul(10).saturating_add((digit - b'0').into());
    Duration::from_millis(digits.map_or(DEFAULT_MILLISECONDS, |digits| digits.fold(0, value).max(1).into()))
}

fn start(call: &mut Call) -> Result<usize> {
    let interval = sampling_interval(call.opt_text(1)?.unwrap_or_default());
    call.raw_set_field(call.registry(), CALLBACK, call.check_function(2)?)?;
    match call.start_ticker(interval, call_back) {
        // As in LuaJIT, a second profiler in a process just gets no samples.
        Err(error) if error.kind() != std::io::ErrorKind::ResourceBusy => {
            Err(call.error(format!("cannot start the profiler's timer: {error}")))
        }
        _ => Ok(0),
    }
}

fn call_back(call: &mut Call, samples: u32, state: u8) -> Result<()> {
    call.push(call.raw_get_field(call.registry(), CALLBACK))?;
    call.push(call.thread())?;
    call.push(i64::from(samples))?;
    call.push_bytes([state])?;
    call.call_on_new_thread(3)
}

fn stop(call: &mut Call) -> Result<usize> {
    call.stop_ticker();
    call.raw_set_field(call.registry(), CALLBACK, Val::NIL).map(|()| 0)
}

fn dumpstack(call: &mut Call) -> Result<usize> {
    let (thread, first) = call.arg(1).as_thread().map_or((call.thread(), 1), |thread| (thread, 2));
    let text = dump_stack(call, thread, call.check_text(first)?, call.check_integer(first + 1)? as i32)?;
    call.give_buffer(text)
}

/// Fills in `format` for each of the innermost `depth` frames. A negative depth gives the outermost of them first.
pub fn dump_stack<'a>(call: &'a Call, thread: ThreadRef<'a>, format: &[u8], depth: i32) -> Result<Buffer> {
    let mut frames: Vec<_> = call.frames(thread).take(depth.unsigned_abs() as usize).collect();
    if depth < 0 {
        frames.reverse();
    }
    let (mut text, mut keeps_folders, mut end) = (call.buffer(), false, 0);
    for frame in &frames {
        for &letter in format {
            call.poll()?;
            match letter {
                b'p' => keeps_folders = true,
                b'f' | b'F' | b'l' => describe(call, &mut text, frame, letter, keeps_folders)?,
                b'Z' => end = text.len(),
                _ => text.push(call, letter)?,
            }
        }
    }
    if end > 0 {
        text.truncate(end);
    }
    Ok(text)
}

/// `f` is the function's name, `F` has its file before that, and `l` is its file and line.
fn describe(call: &Call, text: &mut Buffer, frame: &Frame, letter: u8, keeps_folders: bool) -> Result<()> {
    let (function, name) = (frame.function(), frame.name().filter(|_| letter != b'l').map(|called| called.name));
    let Some(prototype) = function.prototype() else {
        let identity = || match call.builtin_number(function) {
            Some(number) => format!("[builtin#{number}]"),
            None => format!("@{}", pointer_text(function.address())),
        };
        return if let Some(name) = name { text.extend(call, name) } else { text.extend(call, identity().as_bytes()) };
    };
    if name.is_none() || letter == b'F' {
        let file = match function.source() {
            [b'@' | b'=', path @ ..] if keeps_folders => path,
            [b'@' | b'=', path @ ..] => path.rsplit(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or(path),
            _ => b"[string]",
        };
        text.extend(call, file)?;
        text.push(call, b':')?;
    }
    let line = match frame.shown_line() {
        Some(line) if letter == b'l' => line,
        _ => prototype.line_defined,
    };
    text.extend(call, name.unwrap_or(itoa::Buffer::new().format(line).as_bytes()))
}
