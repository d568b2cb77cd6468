//! Ties the session's breakpoints to the functions that are loaded, and those functions to their sources.

use crate::lines::entries_of_line;
use crate::session::Session;
use crate::session::breakpoints::{Breakpoint, Placement, Trigger, place};
use crate::session::sources::Origin;
use gibbous_bytecode::{Definitions, Prototype};
use gibbous_vm::debugging::{Debuggee, Location};
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

/// The file that a chunk's name stands for. Many hosts leave out the `@`.
fn file_named(name: &[u8]) -> Option<&Path> {
    let is_bare = name.ends_with(b".lua") && !name.contains(&b'\n') && !name.starts_with(b"return ");
    let path = name.strip_prefix(b"@").or(is_bare.then(|| name.strip_prefix(b"=").unwrap_or(name)));
    path.map(|path| Path::new(OsStr::from_bytes(path)))
}

/// A host such as LÖVE names its chunks relative to a folder that it was given, so a file that is not in the current
/// folder is looked for in those on the command line.
fn locate(path: &Path) -> Origin {
    let elsewhere = std::env::args_os().skip(1).map(|folder| Path::new(&folder).join(path));
    Origin::file(&std::iter::once(path.into()).chain(elsewhere).find(|file| file.is_file()).unwrap_or(path.into()))
}

type Key = (*const Prototype, usize);

fn key(location: &Location) -> Key {
    (Arc::as_ptr(&location.function), location.pc)
}

#[derive(Default)]
pub struct Bindings {
    /// What each chunk name meant when it was loaded. The program may have changed its folder since.
    files: HashMap<Arc<[u8]>, Origin>,
    /// How many there were when those of dead chunks were last dropped.
    live_files: usize,
    pub definitions: Definitions,
    bound: HashMap<Key, (Location, Vec<Arc<Trigger>>)>,
    is_active: bool,
}

impl Bindings {
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.bound.values().map(|(location, _)| location)
    }

    pub fn triggers_at(&self, location: &Location) -> &[Arc<Trigger>] {
        self.bound.get(&key(location)).map_or(&[], |(_, triggers)| triggers)
    }

    fn origin(&self, function: &Prototype) -> Option<Origin> {
        let name = function.source.as_ref()?;
        match file_named(name) {
            Some(path) => Some(self.files.get(name).cloned().unwrap_or_else(|| locate(path))),
            None => (!name.starts_with(b"=")).then(|| Origin::Text(name.clone())),
        }
    }

    /// The protocol's source and line for a location. The source is null if there is none to show.
    pub fn describe(&self, location: &Location, session: &mut Session) -> (Json, u32) {
        match self.origin(&location.function).zip(location.function.line_at(location.pc)) {
            Some((origin, line)) => (session.sources.describe(&origin), line.saturating_sub(1 - session.first_line)),
            None => (Json::Null, 0),
        }
    }

    fn learn(&mut self, chunk: &Arc<Prototype>) {
        self.definitions.learn(chunk);
        if self.files.len() > 2 * self.live_files {
            self.files.retain(|name, _| Arc::strong_count(name) > 1);
            self.live_files = self.files.len();
        }
        if let Some((name, path)) = chunk.source.as_ref().and_then(|name| Some((name, file_named(name)?))) {
            // The key must be the newest chunk's, which tells how long the entry is needed.
            self.files.remove(name);
            self.files.insert(name.clone(), locate(path));
        }
    }

    /// Takes in new chunks and changed breakpoints. Tells whether the locations may have changed.
    pub fn update(&mut self, debuggee: Debuggee, session: &mut Session) -> bool {
        let mut has_changed = std::mem::take(&mut session.breakpoints.have_changed);
        has_changed |= std::mem::replace(&mut self.is_active, session.is_debugging) != session.is_debugging;
        for chunk in debuggee.take_new_chunks() {
            self.learn(&chunk);
            if let Some(breakpoints) =
                self.origin(&chunk).and_then(|origin| session.breakpoints.by_origin.get_mut(&origin))
            {
                place(breakpoints.iter_mut(), [&*chunk]);
                has_changed = true;
            }
        }
        if has_changed {
            self.bound.clear();
            if self.is_active && !session.breakpoints.by_origin.is_empty() {
                self.bind_all(debuggee, session);
            }
        }
        has_changed
    }

    fn bind_all(&mut self, debuggee: Debuggee, session: &mut Session) {
        let mut chunks: HashMap<_, Vec<_>> = HashMap::new();
        for function in debuggee.functions() {
            chunks.entry(function.source.as_ref().map(|name| name.as_ptr())).or_default().push(function);
        }
        for functions in chunks.values() {
            let Some(origin) = self.origin(&functions[0]) else { continue };
            let Some(breakpoints) = session.breakpoints.by_origin.get_mut(&origin) else { continue };
            let pending =
                breakpoints.iter_mut().filter(|breakpoint| matches!(breakpoint.placement, Placement::Pending(_)));
            place(pending, functions.iter().map(|function| &**function));
            let source = session.sources.describe(&origin);
            for breakpoint in breakpoints {
                self.bind(breakpoint, functions);
                let is_news = breakpoint.announced.replace(breakpoint.placement.clone()) != breakpoint.announced;
                if let Some(outbox) = session.outbox.as_mut()
                    && is_news
                {
                    let breakpoint = breakpoint.describe(&source, session.first_line);
                    outbox.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
                }
            }
        }
    }

    fn bind(&mut self, breakpoint: &Breakpoint, functions: &[Arc<Prototype>]) {
        let Placement::Line(line) = breakpoint.placement else { return };
        for function in functions {
            for pc in entries_of_line(function, line) {
                let location = Location { function: function.clone(), pc };
                self.bound.entry(key(&location)).or_insert((location, Vec::new())).1.push(breakpoint.trigger.clone());
            }
        }
    }
}
