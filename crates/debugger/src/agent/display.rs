//! Values as text. No metamethod is run, and no more of a value is read than is shown.

use gibbous_vm::api::{Call, Event, TableRef, Type, Val};

/// How many bytes of a string are shown: inside a table's preview, as a variable or a key, and when it is asked for.
const GLIMPSE: usize = 40;
const EXCERPT: usize = 1000;
const WHOLE: usize = 1 << 20;
const PREVIEWED_ENTRIES: usize = 8;

const KEYWORDS: &str =
    "and break do else elseif end false for function goto if in local nil not or repeat return then true until while";

pub fn is_name(bytes: &[u8]) -> bool {
    let is_word = bytes.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_word
        && bytes.first().is_some_and(|byte| !byte.is_ascii_digit())
        && KEYWORDS.split(' ').all(|word| word.as_bytes() != bytes)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// A literal that Lua reads as the same bytes, unless it has been cut.
fn quoted(bytes: &[u8], limit: usize) -> String {
    let mut literal = String::from('"');
    for chunk in bytes[..bytes.len().min(limit)].utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => literal.push(character),
                _ if character.is_ascii() => literal += &(character as u8).escape_ascii().to_string(),
                _ => literal.push(character),
            }
        }
        literal += &chunk.invalid().escape_ascii().to_string();
    }
    if bytes.len() > limit { format!("{literal}\"… ({} bytes)", bytes.len()) } else { literal + "\"" }
}

/// A Lua function by where it is defined, and any other by what is known of it.
pub fn function(function: Val) -> String {
    let native = function.raw().as_native_closure().map_or(function.raw(), |closure| closure.function);
    match (function.prototype(), native.as_builtin()) {
        (Some(prototype), _) => format!("function <{}:{}>", text(&function.short_source()), prototype.line_defined),
        (None, Some(builtin)) => format!("function <{}>", builtin.name),
        (None, None) => format!("function: {:p}", function.address()),
    }
}

fn class_name(call: &Call, value: Val) -> Option<String> {
    call.metafield(value, Event::Name).as_bytes().map(|name| text(&name[..name.len().min(EXCERPT)]))
}

/// A value without what it contains.
fn outline(call: &Call, value: Val, limit: usize) -> String {
    match (value.kind(), value.as_bytes(), value.as_number(), value.as_thread()) {
        (_, Some(bytes), ..) => quoted(bytes, limit),
        (_, _, Some(number), _) => text(call.number_text(number).as_bytes()),
        (.., Some(thread)) => format!("thread: {:p} ({})", value.address(), call.thread_status(thread).name()),
        (Type::Nil, ..) => "nil".into(),
        (Type::Boolean, ..) => value.is_truthy().to_string(),
        (Type::Function, ..) => function(value),
        _ => format!("{}: {:p}", class_name(call, value).as_deref().unwrap_or(value.type_name()), value.address()),
    }
}

fn key_within(call: &Call, key: Val, limit: usize) -> String {
    match key.as_bytes().filter(|bytes| bytes.len() <= limit && is_name(bytes)) {
        Some(name) => text(name),
        None if key.is_function() => format!("[function: {:p}]", key.address()),
        None => format!("[{}]", outline(call, key, limit)),
    }
}

/// A key, as a table constructor would have it.
pub fn key(call: &Call, key: Val) -> String {
    key_within(call, key, EXCERPT)
}

fn preview(call: &Call, table: TableRef) -> String {
    let (mut parts, mut next_index) = (Vec::new(), 1);
    for (key, value) in call.entries(table).take(PREVIEWED_ENTRIES + 1) {
        let shown = match value.kind() {
            Type::Table => "{…}".into(),
            Type::Function => "function".into(),
            _ => outline(call, value, GLIMPSE),
        };
        let is_next = key.as_integer() == Some(next_index);
        next_index += i64::from(is_next);
        parts.push(if is_next { shown } else { format!("{} = {shown}", key_within(call, key, GLIMPSE)) });
    }
    parts.get_mut(PREVIEWED_ENTRIES).into_iter().for_each(|rest| *rest = "…".into());
    format!("{}{{{}}}", class_name(call, table.into()).map_or(String::new(), |name| name + " "), parts.join(", "))
}

/// For a list of variables.
pub fn briefly(call: &Call, value: Val) -> String {
    value.as_table().map_or_else(|| outline(call, value, EXCERPT), |table| preview(call, table))
}

/// For the result of an evaluation.
pub fn fully(call: &Call, value: Val) -> String {
    value.as_bytes().map_or_else(|| briefly(call, value), |bytes| quoted(bytes, WHOLE))
}

/// For a message, in which a string stands for itself.
pub fn plainly(call: &Call, value: Val) -> String {
    value.as_bytes().map_or_else(|| briefly(call, value), |bytes| text(&bytes[..bytes.len().min(WHOLE)]))
}
