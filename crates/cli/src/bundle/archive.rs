//! What a bundle has after its executable: a line of JSON, and then the contents of the entries that it lists.
//!
//! ```text
//! {"format":"gibbous bundle","version":1,"options":["--lua=5.4"],"entries":[["script","",120],["library","lfs",27000]]}
//! ```
//!
//! An entry is its kind, its name and its length. They lie in that order.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Outcome;

const FORMAT: &str = "gibbous bundle";
const VERSION: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// This and the next are binary chunks.
    Script,
    Module,
    /// A shared library, by the name of the module that its path is for.
    Library,
    File,
}

const KINDS: [(Kind, &str); 4] =
    [(Kind::Script, "script"), (Kind::Module, "module"), (Kind::Library, "library"), (Kind::File, "file")];

#[derive(Default)]
pub struct Builder {
    entries: Vec<Value>,
    contents: Vec<u8>,
}

impl Builder {
    pub fn add(&mut self, kind: Kind, name: &str, bytes: &[u8]) {
        self.entries.push(json!([KINDS[kind as usize].1, name, bytes.len()]));
        self.contents.extend(bytes);
    }

    pub fn finish(self, options: &[String]) -> Vec<u8> {
        let index = json!({ "format": FORMAT, "version": VERSION, "options": options, "entries": self.entries });
        [format!("{index}\n").into_bytes(), self.contents].concat()
    }
}

pub struct Archive {
    /// The long options with which it runs.
    pub options: Vec<String>,
    entries: HashMap<(Kind, String), &'static [u8]>,
}

impl Archive {
    pub fn read(bytes: &'static [u8]) -> Outcome<Archive> {
        Archive::parse(bytes).ok_or_else(|| "this bundle is damaged: it has been cut short, stripped or changed".into())
    }

    fn parse(bytes: &'static [u8]) -> Option<Archive> {
        let (index, mut rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        let index = serde_json::from_slice::<Value>(index)
            .ok()
            .filter(|index| index["format"] == FORMAT && index["version"] == VERSION)?;
        let entry = |entry: &Value| {
            let kind = KINDS.iter().find(|kind| entry[0] == kind.1)?.0;
            Some(((kind, entry[1].as_str()?.into()), rest.split_off(..usize::try_from(entry[2].as_u64()?).ok()?)?))
        };
        Some(Archive {
            entries: index["entries"].as_array()?.iter().map(entry).collect::<Option<_>>()?,
            options: index["options"]
                .as_array()?
                .iter()
                .map(|option| option.as_str().map(String::from))
                .collect::<Option<_>>()?,
        })
    }

    pub fn get(&self, (kind, name): (Kind, &str)) -> Option<&'static [u8]> {
        self.entries.get(&(kind, name.into())).copied()
    }
}
