//! Debug information as C strings. Bytecode keeps it without terminators, and C code may hold on to what it is given.

use crate::boundary::{State, Text};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

type Terminated = Box<[u8]>;
/// The original, whose address this keeps from being used again, and its copy.
type Source = (Weak<[u8]>, Terminated);

#[derive(Default)]
struct Copies {
    /// Identifiers are short and few, so they last as long as the state.
    names: RefCell<HashSet<Terminated>>,
    /// A chunk's name may be all of its source, so its copy goes some time after the chunk does.
    sources: RefCell<HashMap<usize, Source>>,
    /// The bytes of sources that may be copied before the dead ones are dropped.
    allowance: Cell<usize>,
}

fn terminate(bytes: &[u8]) -> Terminated {
    [bytes, b"\0"].concat().into()
}

fn text(copy: &[u8]) -> Text {
    // SAFETY: a copy ends in a zero, never moves, and outlives the function that it describes.
    unsafe { Text::new(copy.as_ptr().cast()) }
}

pub fn name(state: State, name: &[u8]) -> Text {
    let (mut names, copy) = (state.call().extension::<Copies>().names.borrow_mut(), terminate(name));
    if let Some(known) = names.get(&copy) {
        return text(known);
    }
    let result = text(&copy);
    names.insert(copy);
    result
}

pub fn source(state: State, source: &Arc<[u8]>) -> Text {
    /// About what an entry costs besides its bytes.
    const OVERHEAD: usize = 64;
    let copies = state.call().extension::<Copies>();
    let (mut sources, key) = (copies.sources.borrow_mut(), source.as_ptr() as usize);
    if let Some((_, known)) = sources.get(&key) {
        return text(known);
    }
    copies.allowance.set(copies.allowance.get().checked_sub(source.len() + OVERHEAD).unwrap_or_else(|| {
        sources.retain(|_, (original, _)| original.strong_count() > 0);
        sources.values().map(|(_, copy)| copy.len() + OVERHEAD).sum()
    }));
    text(&sources.entry(key).or_insert((Arc::downgrade(source), terminate(source))).1)
}
