//! Where code comes from, and how a client names that.

use crate::protocol::Source;
use gibbous_bytecode::Dialect;
use gibbous_bytecode::Prototype;
use gibbous_vm::api::without_preamble;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A larger file is not compiled just to place its breakpoints.
const LARGEST_PREVIEWED: u64 = 16 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// With every link followed, so that two spellings of a path are equal.
    File(PathBuf),
    /// A chunk that is its own name.
    Text(Arc<[u8]>),
}

impl Origin {
    /// The file need not exist yet.
    pub fn file(path: &Path) -> Origin {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let resolve = |ancestor: &Path| {
            let rest = path.strip_prefix(ancestor).ok()?;
            Some(ancestor.canonicalize().ok()?.iter().chain(rest).collect())
        };
        Origin::File(path.ancestors().find_map(resolve).unwrap_or(path))
    }

    /// Compiles the source as it is now. The error is a message for the user.
    pub fn preview(&self, dialect: Dialect) -> Result<Prototype, String> {
        let compiled = match self {
            Origin::Text(text) => gibbous_compiler::compile(dialect, text, text, 0),
            Origin::File(path) => {
                let is_fit = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_PREVIEWED);
                let contents =
                    is_fit.then(|| std::fs::read(path).ok()).flatten().ok_or("the file has not been loaded")?;
                let name = format!("@{}", path.file_name().unwrap_or_default().display());
                gibbous_compiler::compile(dialect, without_preamble(&contents), name.as_bytes(), 0)
            }
        };
        compiled.map_err(|message| String::from_utf8_lossy(&message).into())
    }
}

/// What one client has been told of sources, and has said of them.
#[derive(Default)]
pub struct Sources {
    spellings: HashMap<PathBuf, PathBuf>,
    texts: Vec<Arc<[u8]>>,
    /// Zero for a name that is not Lua code.
    references: HashMap<Arc<[u8]>, usize>,
}

impl Sources {
    pub fn text(&self, reference: usize) -> Result<&Arc<[u8]>, String> {
        self.texts.get(reference.wrapping_sub(1)).ok_or_else(|| "the source is not available".into())
    }

    pub fn resolve(&mut self, source: &Source) -> Result<Origin, String> {
        if let Some(reference) = source.source_reference.filter(|&reference| reference > 0) {
            return self.text(reference).cloned().map(Origin::Text);
        }
        Ok(self.learn_spelling(source.path.as_ref().ok_or("the source needs a 'path' or a 'sourceReference'")?))
    }

    /// An editor takes another spelling of a path for another file, so its own is given back to it.
    pub fn learn_spelling(&mut self, path: &Path) -> Origin {
        let origin = Origin::file(path);
        if let (Origin::File(resolved), true) = (&origin, path.is_absolute()) {
            self.spellings.insert(resolved.clone(), path.into());
        }
        origin
    }

    /// The protocol's `Source`, or null if there is nothing to show.
    pub fn describe(&mut self, origin: &Origin) -> Json {
        match origin {
            Origin::File(path) => {
                let path = self.spellings.get(path).unwrap_or(path);
                json!({ "name": path.file_name().unwrap_or_default().to_string_lossy(), "path": path.to_string_lossy() })
            }
            Origin::Text(text) => match self.reference_to(text) {
                0 => Json::Null,
                reference => json!({ "name": format!("chunk-{reference}.lua"), "sourceReference": reference }),
            },
        }
    }

    fn reference_to(&mut self, text: &Arc<[u8]>) -> usize {
        *self.references.entry(text.clone()).or_insert_with(|| {
            let is_code = Dialect::ALL.into_iter().any(|dialect| Origin::Text(text.clone()).preview(dialect).is_ok());
            self.texts.extend(is_code.then(|| text.clone()));
            if is_code { self.texts.len() } else { 0 }
        })
    }
}
