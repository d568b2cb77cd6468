//! Debug information as C strings. Bytecode keeps it without terminators, and C code may hold on to what it is given.

use crate::boundary::{State, Text};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::{Arc, Weak};

type Terminated = Box<[u8]>;
/// The original, whose address this keeps from being used again, and its copy.
type Source = (Weak<[u8]>, Terminated);

#[derive(Default)]
struct Copies {
    names: RefCell<Names>,
    /// A chunk's name may be all of its source, so its copy goes some time after the chunk does.
    sources: RefCell<HashMap<usize, Source>>,
    /// The bytes of sources that may be copied before the dead ones are dropped.
    allowance: Cell<usize>,
}

/// A name must last as long as the function that has it, and nothing here says when that dies. But its memory is used
/// again, mostly for the names of later functions. So a copy goes when another name is met where its original was.
#[derive(Default)]
struct Names {
    /// By the address and the length of the original.
    by_place: HashMap<(usize, usize), Rc<[u8]>>,
    /// Equal names have one copy, as they do in PUC Lua, so C code may compare their addresses.
    distinct: HashSet<Rc<[u8]>>,
}

impl Names {
    fn copy_of(&mut self, name: &[u8]) -> &[u8] {
        let place = (name.as_ptr() as usize, name.len());
        if !self.by_place.get(&place).is_some_and(|copy| copy.starts_with(name)) {
            let fresh = Rc::from(terminate(name));
            let copy = self.distinct.get(&fresh).cloned().unwrap_or(fresh);
            self.distinct.insert(copy.clone());
            if let Some(dead) = self.by_place.insert(place, copy)
                && Rc::strong_count(&dead) == 2
            {
                self.distinct.remove(&dead);
            }
        }
        &self.by_place[&place]
    }
}

fn terminate(bytes: &[u8]) -> Terminated {
    [bytes, b"\0"].concat().into()
}

fn text(copy: &[u8]) -> Text {
    // SAFETY: a copy ends in a zero, never moves, and outlives the function that it describes.
    unsafe { Text::new(copy.as_ptr().cast()) }
}

/// `name` must be part of a function's bytecode, or static.
pub fn name(state: State, name: &[u8]) -> Text {
    text(state.call().extension::<Copies>().names.borrow_mut().copy_of(name))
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

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn a_name_lasts_until_no_original_is_left() {
        let (mut names, mut reused) = (Names::default(), *b"kept");
        let kept = names.copy_of(b"kept").as_ptr();
        assert_eq!(names.copy_of(&reused).as_ptr(), kept);
        for number in 1000..2000 {
            reused.copy_from_slice(number.to_string().as_bytes());
            assert_eq!(names.copy_of(&reused), format!("{number}\0").as_bytes());
        }
        assert_eq!((names.distinct.len(), names.copy_of(b"kept").as_ptr()), (2, kept));
    }
}
