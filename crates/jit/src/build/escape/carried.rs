//! Virtual objects that go round a loop.
//!
//! ```lua
//! local sum = { x = 0, unit = "m" }
//! for i = 1, n do sum = { x = sum.x + i, unit = "m" } end
//! ```
//!
//! An object stays virtual at a loop's head if the back edge brings one like it in the same places. That may be a new
//! one, as here. The contents that differ, here `x`, are its changing [`Part`]s, and become parameters of the loop's
//! header. So this loop allocates nothing, and carries `x` in a register.
//!
//! The head is built before the back edge, so which objects stay virtual, and which of their parts change, has to be
//! guessed. A peeled iteration is good evidence: the loop is likely to do again what it has just done. At the back
//! edge, [`Builder::carry_back`] compares the guess with what has come round. An object that is virtual there and was
//! not at the head is just allocated. Any other difference corrects the guess, and the loop is built again.

use foldhash::HashMap;
use gibbous_vm::deopt::Form;
use gibbous_vm::value::{Tag, TagSet};

use super::pairing::{Unmatched, pair};
use crate::build::Builder;
use crate::build::core::state::State;
use crate::ir::{Lua, ValueId, VirtualObject};

/// Each wrong guess costs building the loop again. After this many, every object is allocated before it.
const MOST_WRONG_GUESSES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Payload,
    Tag,
}

/// The guess for one loop.
#[derive(Default)]
pub struct CarriedObjects {
    allocated: Vec<ValueId>,
    /// By an object's identity and the index of the content.
    changes: HashMap<(ValueId, usize), Change>,
    wrong_guesses: usize,
}

/// One of an object's contents, which changes.
pub struct Part {
    object: Lua,
    index: usize,
    pub initial: Lua,
    /// Its tag, if that stays.
    pub tag: Option<Tag>,
}

impl Part {
    pub fn set(&self, state: &mut State, value: Lua) {
        state.virtual_object_mut(self.object).expect("the object is carried").contents[self.index] = value;
    }
}

impl CarriedObjects {
    pub fn is_hopeless(&self) -> bool {
        self.wrong_guesses >= MOST_WRONG_GUESSES
    }

    pub fn must_allocate(&self, object: &VirtualObject) -> bool {
        self.allocated.contains(&object.identity)
    }

    pub fn changing_parts(&self, entry: &State) -> Vec<Part> {
        let mut parts = Vec::new();
        for object in &entry.objects {
            for (index, &initial) in object.contents.iter().enumerate() {
                if let Some(&change) = self.changes.get(&(object.identity, index))
                    && entry.virtual_object(initial).is_none()
                {
                    let tag = if change == Change::Payload { initial.known_tag() } else { None };
                    parts.push(Part { object: object.value(), index, initial, tag });
                }
            }
        }
        parts
    }
}

impl Builder<'_> {
    /// Guesses that the loop will do what its peeled iteration has done, starting from `before`.
    pub fn carry_like_peeled(&mut self, before: &State) -> CarriedObjects {
        let mut guess = CarriedObjects::default();
        for object in &self.state.objects {
            let earlier = before.virtual_object(object.value());
            if earlier
                .is_some_and(|earlier| earlier.form != object.form || earlier.contents.len() != object.contents.len())
            {
                guess.allocated.push(object.identity);
                continue;
            }
            let changes = |&index: &usize| match earlier {
                Some(earlier) => earlier.contents[index] != object.contents[index],
                None => !self.is_constant(object.contents[index]),
            };
            let first = usize::from(matches!(object.form, Form::Table(_) | Form::Closure));
            let changed = (first..object.contents.len()).filter(changes);
            guess.changes.extend(changed.map(|index| ((object.identity, index), Change::Payload)));
        }
        guess
    }

    /// With nothing to go by, guesses that tables escape, and that closures only count in their upvalues.
    pub fn carry_closures(&mut self) -> CarriedObjects {
        let mut guess = CarriedObjects::default();
        for object in &self.state.objects {
            if object.is_table() {
                guess.allocated.push(object.identity);
            } else if object.form == Form::ClosedUpvalue && self.tags_of(object.contents[0]).is_within(TagSet::NUMBERS)
            {
                guess.changes.insert((object.identity, 0), Change::Payload);
            }
        }
        guess
    }

    /// At the back edge: allocates the objects that the loop's head does not expect, and gives the new value of each
    /// part. Gives None, with a better guess, if the head expects something else.
    pub fn carry_back(&mut self, head: &State, parts: &[Part], guess: &mut CarriedObjects) -> Option<Vec<Lua>> {
        self.state.drop_unreachable_objects();
        let pairs = loop {
            let is_still_private = |object: &VirtualObject, _: &VirtualObject| match object.form {
                Form::OpenUpvalue(slot) => head.captured.contains(&slot) || !self.state.captured.contains(&slot),
                _ => true,
            };
            match pair(head, &self.state, is_still_private) {
                Ok(pairs) => break pairs,
                Err(Unmatched::InOther(object)) => _ = self.escape(object),
                Err(Unmatched::InModel(object)) => {
                    guess.allocated.push(object.payload);
                    guess.wrong_guesses += 1;
                    return None;
                }
            }
        };
        let successor = |object: Lua| {
            let pair =
                pairs.iter().find(|pair| pair.0 == object.payload).expect("every object at the head is reachable");
            self.state.virtual_object(Lua { payload: pair.1, ..object }).expect("it has been paired")
        };
        let mut holds = true;
        for object in &head.objects {
            let contents = object.contents.iter().zip(&successor(object.value()).contents).enumerate();
            for (index, (&expected, &found)) in
                contents.filter(|(_, (expected, _))| head.virtual_object(**expected).is_none())
            {
                let part = parts.iter().find(|part| part.object == object.value() && part.index == index);
                if !part.map_or(found == expected, |part| part.tag.is_none_or(|tag| found.is(tag))) {
                    let change = if found.tag == expected.tag { Change::Payload } else { Change::Tag };
                    guess.changes.insert((object.identity, index), change);
                    holds = false;
                }
            }
        }
        guess.wrong_guesses += usize::from(!holds);
        holds.then(|| parts.iter().map(|part| successor(part.object).contents[part.index]).collect())
    }
}
