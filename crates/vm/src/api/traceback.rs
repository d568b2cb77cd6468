//! Tracebacks, and the names that they give functions.

use super::stdio::until_zero;
use super::{Call, Frame, LOADED_TABLE, Str, ThreadRef, Val};
use crate::call::builtin::Intrinsic;
use crate::error::Result;
use crate::value::Value;
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::number::NumberText;

/// How many of a deep stack's innermost and outermost levels are shown.
const INNERMOST: usize = 10;
const OUTERMOST: usize = 11;
/// This many entries cover the standard libraries several times.
const SHORT_SEARCH: usize = 1000;
const LONGEST_NAME: usize = 4096;

/// Rules out nearly all values but a few, each by one bit.
struct Filter([u64; 64]);

impl Filter {
    fn of(values: &[Val]) -> Filter {
        let mut words = [0; _];
        values.iter().map(|value| Filter::bit_of(value.0)).for_each(|(word, bit)| words[word] |= bit);
        Filter(words)
    }

    #[inline(always)]
    fn bit_of(value: Value) -> (usize, u64) {
        let hash = value.payload.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 58) as usize, 1 << (hash >> 52 & 63))
    }

    #[inline(always)]
    fn may_have(&self, value: Value) -> bool {
        let (word, bit) = Filter::bit_of(value);
        self.0[word] & bit != 0
    }
}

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
        if self.wording() == Wording::LuaJit {
            return self.write_levels_as_luajit(thread, level, write);
        }
        let count = self.frames(thread).count().saturating_sub(level);
        let hidden = if count > INNERMOST + OUTERMOST + 1 { count - INNERMOST - OUTERMOST } else { 0 };
        let mut frames = self.frames(thread);
        let skipped = |index| {
            if index == 0 {
                level
            } else if index == INNERMOST {
                hidden
            } else {
                0
            }
        };
        let shown: Vec<_> = (0..count - hidden).map_while(|index| frames.nth(skipped(index))).collect();
        let needs_global_name = |frame: &Frame| {
            let is_main = || frame.function().prototype().is_some_and(|prototype| prototype.line_defined == 0);
            !self.dialect().reporting.prefers_callers_name || frame.name().is_none() && !is_main()
        };
        let functions = shown.iter().map(|frame| if needs_global_name(frame) { frame.function() } else { Val::NIL });
        let names = self.global_names(&Vec::from_iter(functions));
        for (index, (frame, name)) in shown.iter().zip(names).enumerate() {
            if index == INNERMOST && hidden > 0 {
                // Lua's count leaves out the level that this line stands for.
                write(format!("\n\t...\t(skipping {} levels)", hidden - 1).as_bytes());
            }
            describe_level(frame, name, write);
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
        self.global_names(&[frame.function()])[0]
    }

    /// The same for each of some functions, in one search of all the modules. Nil stands for none.
    fn global_names(&self, functions: &[Val]) -> Vec<Option<[&[u8]; 3]>> {
        let mut names = vec![None; functions.len()];
        let mut missing = functions.iter().filter(|function| !function.is_nil()).count();
        let Some(loaded) = self.raw_get_field(self.registry(), LOADED_TABLE).as_table() else { return names };
        let (filter, mut searched) = (Filter::of(functions), 0);
        // A script can make the search as long as it likes, so one that has to stop gets only a short one.
        let may_go_on = |searched| searched < SHORT_SEARCH || !self.vm().is_stopping();
        for (module_name, module) in self.entries(loaded) {
            if missing == 0 || !may_go_on(searched) {
                break;
            }
            searched += 1;
            let Some(module_name) = module_name.as_bytes() else { continue };
            let mut offer = |value: Val, field| {
                for (name, _) in names.iter_mut().zip(functions).filter(|(_, function)| value.raw_equals(**function)) {
                    missing -= usize::from(name.is_none());
                    name.get_or_insert(qualified_name(module_name, field));
                }
            };
            let Some(table) = module.as_table() else {
                offer(module, None);
                continue;
            };
            let fields = table.0.field_count(&self.vm().shapes);
            if fields < SHORT_SEARCH && !table.0.any_field(&self.vm().shapes, |value| filter.may_have(value)) {
                searched += fields;
                continue;
            }
            _ = self.entries(table).try_for_each(|(key, value)| {
                searched += 1;
                if filter.may_have(value.0)
                    && let Some(field) = key.as_bytes()
                {
                    offer(value, Some(field));
                }
                may_go_on(searched).then_some(())
            });
        }
        names
    }
}

fn qualified_name<'a>(module: &'a [u8], field: Option<&'a [u8]>) -> [&'a [u8]; 3] {
    let start = until_zero(module.strip_prefix(b"_G.").unwrap_or(module));
    match field {
        Some(field) if module == b"_G" => [until_zero(field), b"", b""],
        Some(field) if !module.contains(&0) => [start, b".", until_zero(field)],
        _ => [start, b"", b""],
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
