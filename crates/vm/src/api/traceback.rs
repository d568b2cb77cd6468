//! Tracebacks, and the names that they give functions.

use super::stdio::until_zero;
use super::{Call, Frame, LOADED_TABLE, Str, ThreadRef};
use crate::error::Result;
use gibbous_bytecode::chunk_id;
use std::cell::Cell;

/// How many of a deep stack's innermost and outermost levels are shown.
const INNERMOST: usize = 10;
const OUTERMOST: usize = 11;
/// This many entries cover the standard libraries several times.
const SHORT_SEARCH: usize = 1000;

impl Call {
    /// The calls in progress in `thread`, from `level` outward.
    pub fn traceback(&self, thread: ThreadRef, message: Option<&[u8]>, level: usize) -> Result<Str<'_>> {
        let mut text = message.map(|message| [message, b"\n"].concat()).unwrap_or_default();
        text.extend(self.traceback_text(thread, level));
        self.new_string(text)
    }

    /// The same, without touching the heap.
    pub fn traceback_text(&self, thread: ThreadRef, level: usize) -> Vec<u8> {
        let mut text = b"stack traceback:".to_vec();
        let count = self.frames(thread).skip(level).count();
        let hidden = if count > INNERMOST + OUTERMOST + 1 { INNERMOST..count - OUTERMOST } else { 0..0 };
        for (index, frame) in self.frames(thread).skip(level).enumerate() {
            if !hidden.contains(&index) {
                self.describe_level(&frame, &mut text);
            } else if index == hidden.start {
                // Lua's count leaves out the level that this line stands for.
                text.extend(format!("\n\t...\t(skipping {} levels)", hidden.len() - 1).bytes());
            }
        }
        text
    }

    fn describe_level(&self, frame: &Frame, text: &mut Vec<u8>) {
        let source = chunk_id(frame.function().source());
        let line = frame.line().map(|line| format!("{line}:")).unwrap_or_default();
        text.extend([b"\n\t", &source[..], b":", line.as_bytes(), b" in "].concat());
        let named = |kind: &str, name: &[u8]| [kind.as_bytes(), b" '", name, b"'"].concat();
        let global = self.global_name(frame).map(|name| named("function", &name));
        let name = global.or_else(|| frame.name().map(|called| named(called.kind, &called.name)));
        text.extend(name.unwrap_or_else(
            || match frame.function().prototype().map(|prototype| prototype.line_defined) {
                None => "?".into(),
                Some(0) => "main chunk".into(),
                Some(line) => [b"function <", &source[..], format!(":{line}>").as_bytes()].concat(),
            },
        ));
        if frame.is_tail_call() {
            text.extend(b"\n\t(...tail calls...)");
        }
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
