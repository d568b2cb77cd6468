//! Keeping a program's names and lines apart from it, and putting them back in what it prints.
//!
//! Each line of each function gets a *position*, a number that is its own in the whole program. A chunk has those in the place of
//! its lines, and the program's identity in the place of its file. So a message says `#5e1f09a2:1207:` for `parser.lua:88:`.
//!
//! ```text
//! {"format":"gibbous symbols","version":1,"identity":"#5e1f09a2","functions":[["parser.lua","Parser:block",[80,81,88]]]}
//! ```
//!
//! A function is its file, its name, and the line of each of its positions. Those are numbered from 1, through all the functions.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use gibbous_bytecode::{Definitions, LineTableBuilder, Prototype, Text, chunk};
use gibbous_profiler::printable;
use serde_json::{Value, json};

use super::{Outcome, failure};

const FORMAT: &str = "gibbous symbols";
const VERSION: u64 = 1;
/// A `#` and eight hexadecimal digits.
const IDENTITY_LENGTH: usize = 9;

pub struct Symbols {
    identity: String,
    /// A main chunk has no name.
    functions: Vec<(String, Option<String>, Vec<u32>)>,
    positions: u32,
}

impl Symbols {
    /// The identity differs between any two programs whose positions do.
    pub fn for_chunks<'a>(chunks: impl Iterator<Item = &'a Prototype>) -> Symbols {
        let mut hasher = DefaultHasher::new();
        chunks.for_each(|function| hasher.write(&chunk::write(function, false)));
        Symbols { identity: format!("#{:08x}", hasher.finish() as u32), functions: Vec::new(), positions: 0 }
    }

    /// The chunk with positions for its lines, and with no names of variables.
    pub fn take_from(&mut self, chunk: &Prototype) -> Prototype {
        let mut definitions = Definitions::default();
        definitions.learn(chunk);
        self.take(chunk, &definitions, &format!("={}", self.identity).as_bytes().into())
    }

    fn take(&mut self, function: &Prototype, definitions: &Definitions, source: &Arc<[u8]>) -> Prototype {
        let (mut lines, mut known, first) = (Vec::new(), HashMap::new(), self.positions + 1);
        let mut position = |line: u32| {
            *known.entry(line).or_insert_with(|| {
                lines.push(line);
                first + lines.len() as u32 - 1
            })
        };
        let mut new = Prototype { source: Some(source.clone()), ..function.clone() };
        if function.line_defined != 0 {
            (new.line_defined, new.last_line_defined) =
                (position(function.line_defined), position(function.last_line_defined));
        }
        let mut table = LineTableBuilder::new(new.line_defined);
        function.instruction_lines().for_each(|line| table.push(position(line)));
        new.lines = table.finish();
        // The scopes stay, since optimized code goes by them, and so do the names that the program has not chosen.
        let is_own = |name: &[u8]| !name.starts_with(b"(") && name != function.dialect.environment_name().as_bytes();
        let names = new
            .locals
            .iter_mut()
            .map(|local| &mut local.name)
            .chain(new.upvalues.iter_mut().flat_map(|upvalue| &mut upvalue.name));
        names.filter(|name| is_own(name)).for_each(|name| *name = Text::from(&b"?"[..]));

        let file = printable(function.chunk_name().get(1..).unwrap_or_default());
        let anonymous = || format!("<{file}:{}>", function.line_defined);
        let name = definitions.name(function).map_or_else(anonymous, |name| format!("'{}'", printable(name)));
        self.positions += lines.len() as u32;
        self.functions.push((file, (function.line_defined != 0).then_some(name), lines));
        new.children = function.children.iter().map(|child| self.take(child, definitions, source).into()).collect();
        new
    }

    pub fn is_start_of_file(start: &[u8]) -> bool {
        start.starts_with(format!("{{\"format\":\"{FORMAT}\"").as_bytes())
    }

    pub fn to_json(&self) -> String {
        format!(
            "{}\n",
            json!({ "format": FORMAT, "version": VERSION, "identity": self.identity, "functions": self.functions })
        )
    }

    fn read(path: &Path) -> Outcome<Symbols> {
        let text = std::fs::read(path).map_err(|error| failure("read", path, &error))?;
        let mut document: Value = serde_json::from_slice(&text).unwrap_or_default();
        if document["format"] == FORMAT && document["version"] != VERSION {
            return Err(format!(
                "{} has version {} of the symbols' format, and this reads {VERSION}",
                path.display(),
                document["version"]
            ));
        }
        let identity = document["identity"].as_str().filter(|_| document["format"] == FORMAT).map(String::from);
        let parts =
            identity.and_then(|identity| Some((identity, serde_json::from_value(document["functions"].take()).ok()?)));
        let (identity, functions) =
            parts.ok_or_else(|| format!("{} is not a file that '--symbols' has written", path.display()))?;
        Ok(Symbols { identity, functions, positions: 0 })
    }
}

/// If a text starts with an identity and a position: those, and the rest.
fn split_position(text: &[u8]) -> Option<(&[u8], usize, &[u8])> {
    let (identity, rest) =
        text.split_at_checked(IDENTITY_LENGTH).filter(|parts| parts.0[1..].iter().all(u8::is_ascii_hexdigit))?;
    let rest = rest.strip_prefix(b":")?;
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((identity, str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

/// The length of what a line of a traceback says after its position, if that names no function: ` in upvalue '?'`.
fn nameless_description(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b": in ")?;
    let described = match rest.strip_prefix(b"function <") {
        Some(place) => split_position(place)?.2.strip_prefix(b">")?,
        None => ["local '?'", "upvalue '?'", "function '?'", "?"]
            .iter()
            .find_map(|words| rest.strip_prefix(words.as_bytes()))?,
    };
    Some(text.len() - described.len())
}

/// Copies standard input to standard output, with files, lines and functions' names in the place of positions.
pub fn symbolize(path: &Path) -> Outcome {
    let symbols = Symbols::read(path)?;
    let places =
        symbols.functions.iter().flat_map(|(file, name, lines)| lines.iter().map(move |line| (file, name, line)));
    let (places, mut other, mut output) = (Vec::from_iter(places), None, std::io::stdout().lock());
    for line in std::io::stdin().lock().split(b'\n') {
        let line = line.map_err(|error| failure("read", "standard input".as_ref(), &error))?;
        let (mut text, mut rest) = (Vec::new(), &line[..]);
        while let Some(start) = memchr::memchr(b'#', rest) {
            text.extend(rest.split_off(..start).unwrap_or_default());
            let found = split_position(rest);
            other =
                other.or(found.filter(|found| found.0 != symbols.identity.as_bytes()).map(|found| printable(found.0)));
            let own = found.filter(|found| found.0 == symbols.identity.as_bytes());
            let Some((&(file, name, line), after)) =
                own.and_then(|own| Some((places.get(own.1.wrapping_sub(1))?, own.2)))
            else {
                text.extend(rest.split_off_first());
                continue;
            };
            text.extend(format!("{file}:{line}").bytes());
            rest = after;
            if let Some((name, length)) = name.as_ref().zip(nameless_description(rest)) {
                text.extend(format!(": in function {name}").bytes());
                rest = &rest[length..];
            }
        }
        output
            .write_all(&[&text, rest, b"\n"].concat())
            .map_err(|error| failure("write", "standard output".as_ref(), &error))?;
    }
    other.map_or(Ok(()), |other| {
        Err(format!("positions of {other} were left as they are: {} is for {}", path.display(), symbols.identity))
    })
}
