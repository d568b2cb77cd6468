//! `string.gsub`. A replacement function may run the collector, so the subject is looked up afresh for each match.
//!
//! `LUAJIT` stands for its rules: an empty match may follow another match directly, and `%` may escape any byte.

use super::pattern::{self, Capture, Failing, Matcher};
use gibbous_bytecode::number::NumberText;
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call, Type};
use std::ops::Range;

const SUBJECT: usize = 1;
const REPLACEMENT: usize = 3;

pub fn gsub<const LUAJIT: bool>(call: &mut Call) -> Result<usize> {
    call.restarting(substitute::<LUAJIT>, |call| match call.arg(REPLACEMENT) {
        table if table.kind() == Type::Table => !call.has_metatable(table),
        replacement => replacement.is_string_or_number(),
    })
}

fn substitute<const LUAJIT: bool>(call: &mut Call) -> Result<usize> {
    let length = call.check_bytes(SUBJECT)?.len();
    let pattern = call.hold(pattern::compiled(call, call.check_bytes(2)?, true)?);
    let most = match call.arg(4) {
        most if most.is_nil() => length as i64 + 1,
        _ if LUAJIT => (call.check_wide_integer(4)? as i32).into(),
        _ => call.check_integer(4)?,
    };
    let most = if pattern.anchored { most.min(1) } else { most };
    let kind = call.arg(REPLACEMENT).kind();
    if !matches!(kind, Type::Number | Type::String | Type::Table | Type::Function) {
        call.check(!LUAJIT, REPLACEMENT, "string/function/table expected")?;
        return Err(call.type_error(REPLACEMENT, "string/function/table"));
    }
    let mut output = call.buffer();
    // The subject up to `copied` is accounted for in the output.
    let (mut count, mut copied, mut last_end, mut changed) = (0, 0, None, false);
    while count < most {
        let string = call.check_string(SUBJECT)?;
        let mut matcher = Matcher::new(call, &pattern, string, Failing::Raises);
        let Some(whole) = matcher.search(last_end.unwrap_or(0), if LUAJIT { None } else { last_end })? else { break };
        count += 1;
        last_end = Some(whole.end + usize::from(LUAJIT && whole.is_empty()));
        call.poll()?;
        match kind {
            Type::Function => {
                call.push(call.arg(REPLACEMENT))?;
                let arguments = matcher.push_captures(matcher.value_count(), &whole)?;
                drop(matcher);
                call.call(arguments, Some(1))?;
            }
            Type::Table => {
                call.push(matcher.capture_value(0, &whole)?)?;
                drop(matcher);
                call.index(REPLACEMENT)?;
            }
            _ => {
                output.extend(call, &string.bytes()[copied..whole.start])?;
                expand::<LUAJIT>(call, &mut output, &mut matcher, string.bytes(), &whole)?;
                (copied, changed) = (whole.end, true);
                continue;
            }
        }
        let subject = call.check_bytes(SUBJECT)?;
        call.check(subject.len() == length, SUBJECT, "string changed during substitution")?;
        let value = call.last();
        if value.is_truthy() {
            if !value.is_string_or_number() {
                return Err(call.error(format!("invalid replacement value (a {})", value.type_name())));
            }
            output.extend(call, &subject[copied..whole.start])?;
            output.extend(call, call.check_bytes(call.top())?)?;
            (copied, changed) = (whole.end, true);
        }
        call.pop(1);
    }
    if changed {
        output.extend(call, &call.check_bytes(SUBJECT)?[copied..])?;
        call.give_buffer(output)?;
    } else {
        call.push(call.arg(SUBJECT))?;
    }
    call.push(count)?;
    Ok(2)
}

/// Appends the replacement string, with its `%` escapes filled in.
#[inline]
fn expand<const LUAJIT: bool>(
    call: &Call,
    output: &mut Buffer,
    matcher: &mut Matcher,
    subject: &[u8],
    whole: &Range<usize>,
) -> Result<()> {
    let mut template = call.check_bytes(REPLACEMENT)?;
    while let Some(escape) = template.iter().position(|&byte| byte == b'%') {
        output.extend(call, &template[..escape])?;
        match template.get(escape + 1) {
            Some(b'%') => output.push(call, b'%')?,
            Some(b'0') => output.extend(call, &subject[whole.clone()])?,
            Some(digit @ b'1'..=b'9') => match matcher.capture(usize::from(digit - b'1'), whole)? {
                Capture::Text(bytes) => output.extend(call, bytes)?,
                Capture::Position(position) => output.extend(call, NumberText::integer(position).as_bytes())?,
            },
            Some(&byte) if LUAJIT => output.push(call, byte)?,
            // What it escapes is the zero that ends a C string.
            None if LUAJIT => return output.push(call, 0),
            _ => return Err(call.error("invalid use of '%' in replacement string")),
        }
        template = &template[escape + 2..];
    }
    output.extend(call, template)
}
