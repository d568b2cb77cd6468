//! Tracebacks, and the names that they give functions.

use super::stdio::until_zero;
use super::{Call, Frame, LOADED_TABLE, Str, ThreadRef};
use crate::error::Result;
use gibbous_bytecode::chunk_id;
use gibbous_bytecode::number::{Number, NumberText};
use std::cell::Cell;

/// How many of a deep stack's innermost and outermost levels are shown.
const INNERMOST: usize = 10;
const OUTERMOST: usize = 11;
/// This many entries cover the standard libraries several times.
const SHORT_SEARCH: usize = 1000;

impl Call {
    /// The calls in progress in `thread`, from `level` outward.
    pub fn traceback(&self, thread: ThreadRef, message: Option<&[u8]>, level: usize) -> Result<Str<'_>> {
        let separator: &[u8] = if message.is_some() { b"\n" } else { b"" };
        self.joined(&[message.unwrap_or_default(), separator, &self.traceback_text(thread, level)])
    }

    /// The same, without touching the heap.
    pub fn traceback_text(&self, thread: ThreadRef, level: usize) -> Vec<u8> {
        let mut text = Vec::with_capacity(512);
        text.extend(b"stack traceback:");
        let count = self.frames(thread).count().saturating_sub(level);
        let hidden = if count > INNERMOST + OUTERMOST + 1 { count - INNERMOST - OUTERMOST } else { 0 };
        let (mut frames, mut global_names) = (self.frames(thread), Vec::new());
        for index in 0..count - hidden {
            let mut skipped = if index == 0 { level } else { 0 };
            if index == INNERMOST && hidden > 0 {
                // Lua's count leaves out the level that this line stands for.
                text.extend(format!("\n\t...\t(skipping {} levels)", hidden - 1).bytes());
                skipped = hidden;
            }
            let Some(frame) = frames.nth(skipped) else { break };
            // The search is long, and a recursion would repeat it.
            let known = global_names.iter().position(|(function, _)| frame.function().raw_equals(*function));
            let known = known.unwrap_or_else(|| {
                global_names.push((frame.function(), self.global_name(&frame)));
                global_names.len() - 1
            });
            describe_level(&frame, global_names[known].1.as_deref(), &mut text);
        }
        text
    }

    /// The name under which a loaded module holds the frame's function, or is it.
    pub(super) fn global_name(&self, frame: &Frame) -> Option<Vec<u8>> {
        let function = frame.function();
        // A script can make the search as long as it likes, so one that has to stop gets only a short one.
        let searched = Cell::new(0);
        let may_go_on = |_: &_| searched.replace(searched.get() + 1) < SHORT_SEARCH || !self.vm().is_stopping();
        let named_entries =
            |table| self.entries(table).take_while(may_go_on).filter_map(|(key, value)| Some((key.as_bytes()?, value)));
        let loaded = self.raw_get_field(self.registry(), LOADED_TABLE).as_table()?;
        let name = named_entries(loaded).find_map(|(module_name, module)| {
            if module.raw_equals(function) {
                return Some(module_name.to_vec());
            }
            let (field, _) = named_entries(module.as_table()?).find(|(_, value)| value.raw_equals(function))?;
            Some([module_name, b".", field].concat())
        })?;
        Some(until_zero(name.strip_prefix(b"_G.").unwrap_or(&name)).to_vec())
    }
}

fn describe_level(frame: &Frame, global_name: Option<&[u8]>, text: &mut Vec<u8>) {
    let mut write = |pieces: &[&[u8]]| pieces.iter().for_each(|piece| text.extend_from_slice(piece));
    let numeral = |number: u32| NumberText::new(Number::Integer(number.into()));
    let source = chunk_id(frame.function().source());
    write(&[b"\n\t", &source, b":"]);
    if let Some(line) = frame.line() {
        write(&[numeral(line).as_bytes(), b":"]);
    }
    write(&[b" in "]);
    if let Some(name) = global_name {
        write(&[b"function '", name, b"'"]);
    } else if let Some(called) = frame.name() {
        write(&[called.kind.as_bytes(), b" '", &called.name, b"'"]);
    } else {
        match frame.function().prototype().map(|prototype| prototype.line_defined) {
            None => write(&[b"?"]),
            Some(0) => write(&[b"main chunk"]),
            Some(line) => write(&[b"function <", &source, b":", numeral(line).as_bytes(), b">"]),
        }
    }
    if frame.is_tail_call() {
        write(&[b"\n\t(...tail calls...)"]);
    }
}
