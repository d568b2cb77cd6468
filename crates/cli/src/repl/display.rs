//! Showing results on a terminal: tables by their contents, and each type in a colour.
//!
//! A table is read raw, and only so much of it, so neither a cycle nor a million elements is a problem. The one thing that runs
//! is a `__tostring`.

use anstyle::{AnsiColor, Style};
use gibbous_profiler::printable;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Event, TableRef, Val};

use super::completion::as_name;

const WIDTH: usize = 80;
const INDENT: &str = "  ";
const DEEPEST: usize = 4;
/// The most entries that are shown of a result, of a table within it, and in all.
const MOST_OUTERMOST: usize = 100;
const MOST_INNER: usize = 20;
const MOST_IN_ALL: usize = 500;
/// A string within a table is cut after so many bytes.
const LONGEST_STRING: usize = 200;
/// So is what a result's own `__tostring` gives.
const LONGEST_RESULT: usize = 10_000;

const NUMBER: Style = AnsiColor::Yellow.on_default();
const STRING: Style = AnsiColor::Green.on_default();
const OBJECT: Style = AnsiColor::Cyan.on_default();
const REMARK: Style = Style::new().dimmed();

/// Text that may have several lines, and the columns that it takes if it has one.
struct Shown {
    text: String,
    width: Option<usize>,
}

impl Shown {
    fn then(self, between: &str, next: Shown) -> Shown {
        let width = self.width.zip(next.width).map(|widths| widths.0 + between.len() + widths.1);
        Shown { text: self.text + between + &next.text, width }
    }
}

fn plain(text: impl Into<String>) -> Shown {
    let text = text.into();
    Shown { width: Some(text.chars().count()), text }
}

fn cut(bytes: &[u8], most: usize) -> Vec<u8> {
    if bytes.len() > most { [&bytes[..most], b"..."].concat() } else { bytes.into() }
}

/// As Lua would read it.
fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => text.extend(character.escape_default()),
                _ if character.is_control() => {
                    text.extend(character.to_string().bytes().map(|byte| format!("\\x{byte:02X}")))
                }
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text + "\""
}

/// Numbers in order, then strings in order, then the rest.
fn compare_keys(first: Val, second: Val) -> std::cmp::Ordering {
    let number = |key: Val| key.as_number().map_or(f64::INFINITY, |number| number.to_float());
    let rank = |key: Val| (key.as_number().is_none(), key.as_bytes().is_none());
    rank(first)
        .cmp(&rank(second))
        .then(number(first).total_cmp(&number(second)))
        .then(first.as_bytes().cmp(&second.as_bytes()))
}

/// On one line if they fit. Otherwise a list's short elements fill lines, and any other entry has a line of its own.
fn enclose(entries: Vec<(Shown, bool)>, depth: usize) -> Shown {
    let room = WIDTH - INDENT.len() * (depth + 1);
    let width = entries.iter().map(|entry| Some(entry.0.width? + 2)).sum::<Option<usize>>();
    if entries.is_empty() {
        return plain("{}");
    }
    if width.is_some_and(|width| width + 12 <= room) {
        let all = entries.into_iter().map(|entry| entry.0).reduce(|all, entry| all.then(", ", entry));
        return all.into_iter().fold(plain("{"), |start, all| start.then(" ", all)).then(" ", plain("}"));
    }
    let (mut text, mut used) = (String::from("{"), None);
    for (entry, is_element) in entries {
        let width = if is_element { entry.width.map(|width| width + 2) } else { None };
        let longer = used.zip(width).map(|(used, width): (usize, usize)| used + width).filter(|&longer| longer <= room);
        text += &if longer.is_some() { " ".into() } else { format!("\n{}", INDENT.repeat(depth + 1)) };
        text += &(entry.text + ",");
        used = longer.or(width);
    }
    Shown { text: format!("{text}\n{}}}", INDENT.repeat(depth)), width: None }
}

struct Printer<'a> {
    call: &'a mut Call,
    has_colours: bool,
    /// The addresses of the tables that are being shown, outermost first.
    enclosing: Vec<usize>,
    entries_left: usize,
}

impl Printer<'_> {
    fn styled(&self, style: Style, text: String) -> Shown {
        let shown = plain(text);
        if self.has_colours { Shown { text: format!("{style}{}{style:#}", shown.text), ..shown } } else { shown }
    }

    fn by_tostring(&mut self, position: usize) -> Result<Vec<u8>> {
        let (top, value) = (self.call.top(), self.call.arg(position));
        self.call.push(value)?;
        let mut text = Vec::new();
        let succeeded =
            self.call.protect(|call| call.push_display(top + 1).map(|shown| text = shown.bytes().into()))?;
        if !succeeded {
            let message = self.call.last().as_bytes().unwrap_or(b"?");
            // Ctrl-C ends all the showing, since the next entry might take as long.
            if message.ends_with(b"interrupted!") {
                return Err(self.call.throw(self.call.last()));
            }
            text = [b"<error in __tostring: ", message, b">"].concat();
        }
        self.call.truncate(top);
        Ok(text)
    }

    fn value(&mut self, position: usize) -> Result<Shown> {
        let value = self.call.arg(position);
        if let Some(bytes) = value.as_bytes() {
            let start = self.styled(STRING, quoted(&bytes[..bytes.len().min(LONGEST_STRING)]));
            let rest = bytes.len().saturating_sub(LONGEST_STRING);
            return Ok(if rest == 0 {
                start
            } else {
                start.then("", self.styled(REMARK, format!("... {rest} more bytes")))
            });
        }
        if value.as_table().is_some() && self.call.metafield(value, Event::ToString).is_nil() {
            return self.table(position);
        }
        let style = match value {
            _ if value.is_nil() => REMARK,
            _ if value.as_number().is_some() || value.as_boolean().is_some() => NUMBER,
            _ => OBJECT,
        };
        let text = self.by_tostring(position)?;
        let text = cut(&text, if self.enclosing.is_empty() { LONGEST_RESULT } else { LONGEST_STRING });
        let lines = Vec::from_iter(text.split(|&byte| byte == b'\n').map(printable));
        Ok(self.styled(style, lines.join(if self.enclosing.is_empty() { "\n" } else { "\\n" })))
    }

    /// Pushes the keys and values to show, since a `__tostring` may change the table. Gives how many of them start it as a list,
    /// and how many entries are left out.
    fn push_entries(&self, table: TableRef, most: usize) -> Result<(usize, usize)> {
        let call = &*self.call;
        let length = (1..).take_while(|&index| !call.raw_get_integer(table, index).is_nil()).count();
        let (mut others, mut count) = (Vec::new(), length);
        for entry in call
            .entries(table)
            .filter(|entry| !entry.0.as_integer().is_some_and(|key| (1..=length as i64).contains(&key)))
        {
            count += 1;
            others.insert(others.partition_point(|other: &(Val, Val)| compare_keys(other.0, entry.0).is_le()), entry);
            others.truncate(most);
        }
        // A long list leaves room for its fields.
        let elements = length.min(most - others.len().min(most / 2));
        let list = (1..=elements as i64).map(|index| (Val::from(index), call.raw_get_integer(table, index)));
        let shown = Vec::from_iter(list.chain(others).take(most));
        shown.iter().try_for_each(|&(key, value)| call.push(key).and_then(|()| call.push(value)))?;
        Ok((elements, count - shown.len()))
    }

    fn table(&mut self, position: usize) -> Result<Shown> {
        let (value, depth, top) = (self.call.arg(position), self.enclosing.len(), self.call.top());
        let (table, address) = (value.as_table().expect("it is a table"), value.address() as usize);
        let class = self
            .call
            .metafield(value, Event::Name)
            .as_bytes()
            .map(|name| self.styled(OBJECT, printable(&cut(name, LONGEST_STRING))));
        if self.enclosing.contains(&address) {
            return Ok(self.styled(REMARK, "<cycle>".into()));
        }
        if (depth == DEEPEST || self.entries_left == 0) && !self.call.is_empty(table) {
            return Ok(self.styled(REMARK, "{...}".into()));
        }
        let most = self.entries_left.min(if depth == 0 { MOST_OUTERMOST } else { MOST_INNER });
        self.call.poll()?;
        let ((elements, left_out), mut entries) = (self.push_entries(table, most)?, Vec::new());
        self.entries_left -= (self.call.top() - top) / 2;
        self.enclosing.push(address);
        for (index, key) in (top + 1..self.call.top()).step_by(2).enumerate() {
            let key_shown =
                match self.call.arg(key).as_bytes().and_then(as_name).filter(|name| name.len() <= LONGEST_STRING) {
                    _ if index < elements => None,
                    Some(name) => Some(plain(name)),
                    None => Some(plain("[").then("", self.value(key)?).then("", plain("]"))),
                };
            let value = self.value(key + 1)?;
            entries.push((if let Some(key) = key_shown { key.then(" = ", value) } else { value }, index < elements));
        }
        self.enclosing.pop();
        self.call.truncate(top);
        entries.extend((left_out > 0).then(|| (self.styled(REMARK, format!("... {left_out} more")), false)));
        let contents = enclose(entries, depth);
        Ok(if let Some(class) = class { class.then(" ", contents) } else { contents })
    }
}

/// A line for all the values in the frame. A string by itself is written as `print` would write it.
pub fn results(call: &mut Call, has_colours: bool) -> Result<Vec<u8>> {
    let mut texts = Vec::new();
    for position in 1..=call.top() {
        texts.push(match call.arg(position).as_bytes() {
            Some(bytes) => bytes.to_vec(),
            None => Printer { call, has_colours, enclosing: Vec::new(), entries_left: MOST_IN_ALL }
                .value(position)?
                .text
                .into(),
        });
    }
    Ok([texts.join(&b'\t'), b"\n".into()].concat())
}
