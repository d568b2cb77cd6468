//! Tracebacks, and the names that they give functions.

use super::stdio::until_zero;
use super::{Call, Frame, LOADED_TABLE, Str, ThreadRef};
use crate::call::builtin::Intrinsic;
use crate::error::Result;
use gibbous_bytecode::number::NumberText;
use std::cell::Cell;

/// How many of a deep stack's innermost and outermost levels are shown.
const INNERMOST: usize = 10;
const OUTERMOST: usize = 11;
/// This many entries cover the standard libraries several times.
const SHORT_SEARCH: usize = 1000;
const LONGEST_NAME: usize = 4096;

impl Call {
    /// The calls in progress in `thread`, from `level` outward.
    pub fn traceback(&self, thread: ThreadRef, message: Option<&[u8]>, level: usize) -> Result<Str<'_>> {
        // No buffer, as the time limit stops those and a host may want to know where that left a script.
        let (mut text, mut allowances) = (Vec::with_capacity(512), Ok(Vec::new()));
        self.write_traceback(thread, level, &mut |piece| {
            if piece.len() > LONGEST_NAME
                && let Ok(held) = &mut allowances
                && let Err(throw) = self.allowance(2 * piece.len()).map(|allowance| held.push(allowance))
            {
                allowances = Err(throw);
            }
            if allowances.is_ok() {
                text.extend_from_slice(piece);
            }
        });
        let (_allowances, separator) = (allowances?, if message.is_some() { &b"\n"[..] } else { b"" });
        self.joined(&[message.unwrap_or_default(), separator, &text])
    }

    /// The same for a host. It cannot fail, and so cuts a name that is longer than [`LONGEST_NAME`].
    pub fn traceback_text(&self, thread: ThreadRef, level: usize) -> Vec<u8> {
        let mut text = Vec::new();
        self.write_traceback(thread, level, &mut |piece| text.extend(&piece[..piece.len().min(LONGEST_NAME)]));
        text
    }

    fn write_traceback(&self, thread: ThreadRef, level: usize, write: &mut dyn FnMut(&[u8])) {
        write(b"stack traceback:");
        if !self.has_modern_wording() {
            return self.write_levels_as_luajit(thread, level, write);
        }
        let count = self.frames(thread).count().saturating_sub(level);
        let hidden = if count > INNERMOST + OUTERMOST + 1 { count - INNERMOST - OUTERMOST } else { 0 };
        let (mut frames, mut global_names) = (self.frames(thread), Vec::new());
        for index in 0..count - hidden {
            let mut skipped = if index == 0 { level } else { 0 };
            if index == INNERMOST && hidden > 0 {
                // Lua's count leaves out the level that this line stands for.
                write(format!("\n\t...\t(skipping {} levels)", hidden - 1).as_bytes());
                skipped = hidden;
            }
            let Some(frame) = frames.nth(skipped) else { break };
            let is_main = || frame.function().prototype().is_some_and(|prototype| prototype.line_defined == 0);
            if self.dialect().runtime.prefers_callers_name && (frame.name().is_some() || is_main()) {
                describe_level(&frame, None, write);
                continue;
            }
            // The search is long, and a recursion would repeat it.
            let known = global_names.iter().position(|(function, _)| frame.function().raw_equals(*function));
            let known = known.unwrap_or_else(|| {
                global_names.push((frame.function(), self.global_name(&frame)));
                global_names.len() - 1
            });
            describe_level(&frame, global_names[known].1, write);
        }
    }

    /// LuaJIT cuts a deep stack at a fixed level, wherever the traceback starts, and knows only callers' names.
    fn write_levels_as_luajit(&self, thread: ThreadRef, level: usize, write: &mut dyn FnMut(&[u8])) {
        const CUT_LEVEL: usize = 12;
        const KEPT_AFTER_CUT: usize = 10;
        // An operator that fails on C data fails in the script's own frame.
        let is_of_c_data = |frame: &Frame| {
            matches!(frame.function().0.as_builtin().and_then(|own| own.intrinsic), Some(Intrinsic::CData(_)))
        };
        let outermost = self.frames(thread).skip(level).take_while(is_of_c_data).enumerate().last();
        let operator = outermost.filter(|(_, frame)| frame.name().is_some_and(|called| called.kind == "metamethod"));
        let level = level + operator.map_or(0, |(index, _)| index + 1);
        let (cut, count) = (level.max(CUT_LEVEL), self.frames(thread).count());
        let is_deep = count.saturating_sub(cut) > KEPT_AFTER_CUT + 1;
        let before = self.frames(thread).skip(level).take(if is_deep { cut - level } else { count });
        before.for_each(|frame| self.describe_level_as_luajit(&frame, write));
        if is_deep {
            write(b"\n\t...");
            let after = self.frames(thread).skip(count - KEPT_AFTER_CUT);
            after.for_each(|frame| self.describe_level_as_luajit(&frame, write));
        }
    }

    fn describe_level_as_luajit(&self, frame: &Frame, write: &mut dyn FnMut(&[u8])) {
        let mut write = |pieces: &[&[u8]]| pieces.iter().for_each(|piece| write(piece));
        let (function, name) = (frame.function(), frame.name());
        let source = function.short_source();
        match name.is_none().then(|| self.builtin_number(function)).flatten() {
            Some(number) => write(&[format!("\n\t[builtin#{number}]:").as_bytes()]),
            None => write(&[b"\n\t", &source, b":"]),
        }
        if let Some(line @ 1..) = frame.line() {
            write(&[NumberText::integer(line.into()).as_bytes(), b":"]);
        }
        match (name, function.prototype()) {
            (Some(called), _) => write(&[b" in function '", called.name, b"'"]),
            (_, None) => write(&[b" at ", super::pointer_text(function.address()).as_bytes()]),
            _ if function.is_main_chunk() => write(&[b" in main chunk"]),
            (_, Some(own)) => write(&[b" in function <", &source, format!(":{}>", own.line_defined).as_bytes()]),
        }
    }

    /// The name under which a loaded module holds the frame's function, or is it: in pieces, such as `io`, `.` and `read`.
    pub(super) fn global_name(&self, frame: &Frame) -> Option<[&[u8]; 3]> {
        let function = frame.function();
        // A script can make the search as long as it likes, so one that has to stop gets only a short one.
        let searched = Cell::new(0);
        let may_go_on = |_: &_| searched.replace(searched.get() + 1) < SHORT_SEARCH || !self.vm().is_stopping();
        let named_entries =
            |table| self.entries(table).take_while(may_go_on).filter_map(|(key, value)| Some((key.as_bytes()?, value)));
        let loaded = self.raw_get_field(self.registry(), LOADED_TABLE).as_table()?;
        let (module, field) = named_entries(loaded).find_map(|(module_name, module)| {
            if module.raw_equals(function) {
                return Some((module_name, None));
            }
            let (field, _) = named_entries(module.as_table()?).find(|(_, value)| value.raw_equals(function))?;
            Some((module_name, Some(field)))
        })?;
        let start = until_zero(module.strip_prefix(b"_G.").unwrap_or(module));
        Some(match field {
            Some(field) if module == b"_G" => [until_zero(field), b"", b""],
            Some(field) if !module.contains(&0) => [start, b".", until_zero(field)],
            _ => [start, b"", b""],
        })
    }
}

fn describe_level(frame: &Frame, global_name: Option<[&[u8]; 3]>, write: &mut dyn FnMut(&[u8])) {
    let mut write = |pieces: &[&[u8]]| pieces.iter().for_each(|piece| write(piece));
    let numeral = |number: u32| NumberText::integer(number.into());
    let source = frame.function().short_source();
    write(&[b"\n\t", &source, b":"]);
    if let Some(line) = frame.line() {
        write(&[numeral(line).as_bytes(), b":"]);
    }
    write(&[b" in "]);
    if let Some([module, dot, field]) = global_name {
        write(&[b"function '", module, dot, field, b"'"]);
    } else if let Some(called) = frame.name() {
        write(&[called.kind.as_bytes(), b" '", called.name, b"'"]);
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
