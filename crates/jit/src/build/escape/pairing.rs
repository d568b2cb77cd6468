//! Matching the virtual objects of two paths that meet.
//!
//! ```lua
//! local p
//! if flag then p = { x = 1 } else p = { x = 2 } end
//! ```
//!
//! Each path has a virtual table of the same shape in `p`, and nowhere else. They are *paired*: after the join there is
//! one virtual table, whose `x` is a phi. It does not matter that different constructors made them.
//!
//! The pairing must be one to one, or identity would be lost. If one path had also done `q = p`, and the other `q = { x
//! = 2 }`, then `p == q` would depend on the path. So both states are walked in step, from their slots through the
//! contents of their objects. At the first object that has no partner, or would have two, that object is allocated on
//! its own path, and the walk starts again.

use gibbous_vm::deopt::Form;

use crate::build::Builder;
use crate::build::core::join::Join;
use crate::build::core::state::{Slot, State};
use crate::ir::{Lua, ValueId, VirtualObject};

/// An object that has no match, on one path or the other.
pub enum Unmatched {
    InModel(Lua),
    InOther(Lua),
}

/// Gives, for each object of `model`, its identity and that of its match in `other`.
pub fn pair(
    model: &State,
    other: &State,
    may_match: impl Fn(&VirtualObject, &VirtualObject) -> bool,
) -> Result<Vec<(ValueId, ValueId)>, Unmatched> {
    let mut pairs = Vec::new();
    if model.objects.is_empty() && other.objects.is_empty() {
        return Ok(pairs);
    }
    let slots = (0..model.slots.len().max(other.slots.len())).map(|index| (model.slot(index), other.slot(index)));
    let is_held =
        |(own, theirs): &(Slot, Slot)| own.value.payload != ValueId::NONE || theirs.value.payload != ValueId::NONE;
    let mut work: Vec<_> = slots.filter(is_held).map(|(own, theirs)| (own.value, theirs.value)).collect();
    work.extend(model.carried.zip(other.carried));
    while let Some((own, theirs)) = work.pop() {
        let (first, second) = match (model.virtual_object(own), other.virtual_object(theirs)) {
            (None, None) => continue,
            (None, Some(_)) => return Err(Unmatched::InOther(theirs)),
            (Some(_), None) => return Err(Unmatched::InModel(own)),
            (Some(first), Some(second)) => (first, second),
        };
        let pair = (first.identity, second.identity);
        if pairs.contains(&pair) {
            continue;
        }
        // What has to stay a constant: a table's metatable, unless it is virtual, and a closure's stand-in.
        let kind = |state: &State, object: &VirtualObject| {
            let has_kind = matches!(object.form, Form::Table(_) | Form::Closure);
            object.contents.first().copied().filter(|&kind| has_kind && state.virtual_object(kind).is_none())
        };
        let is_alike = first.form == second.form
            && first.contents.len() == second.contents.len()
            && kind(model, first) == kind(other, second);
        let is_taken = pairs.iter().any(|earlier| earlier.0 == pair.0 || earlier.1 == pair.1);
        if !is_alike || is_taken || !may_match(first, second) {
            return Err(Unmatched::InModel(own));
        }
        pairs.push(pair);
        work.extend(first.contents.iter().copied().zip(second.contents.iter().copied()));
    }
    Ok(pairs)
}

impl State {
    fn knows(&self, identity: ValueId) -> bool {
        self.objects.iter().any(|object| object.identity == identity)
            || self.allocated.iter().any(|allocated| allocated.0 == identity)
    }
}

impl Builder<'_> {
    /// Leaves every path with the same virtual objects, in the same places.
    pub fn reconcile_objects(&mut self, edges: &mut Join) {
        edges.iter_mut().for_each(|edge| edge.state.drop_unreachable_objects());
        let mut matches = Vec::new();
        while matches.len() + 1 < edges.len() {
            let index = matches.len() + 1;
            let (model, other) = (&edges[0].state, &edges[index].state);
            // Pairing renames an object, and the instruction being built may still hold the identity of any that was
            // made before the paths parted. So such an object can only be paired with itself.
            let may_match = |own: &VirtualObject, theirs: &VirtualObject| {
                own.identity == theirs.identity || !other.knows(own.identity) && !model.knows(theirs.identity)
            };
            match pair(model, other, may_match) {
                Ok(pairs) => matches.push(pairs),
                Err(Unmatched::InOther(object)) => _ = self.within(&mut edges[index], |builder| builder.escape(object)),
                Err(Unmatched::InModel(object)) => {
                    self.within(&mut edges[0], |builder| builder.escape(object));
                    matches.clear();
                }
            }
        }
        for (edge, mut pairs) in edges[1..].iter_mut().zip(matches) {
            pairs.retain(|pair| pair.0 != pair.1);
            if !pairs.is_empty() {
                let rename = |identity: &mut ValueId| {
                    *identity = pairs.iter().find(|pair| pair.1 == *identity).map_or(*identity, |pair| pair.0)
                };
                edge.state.values_mut().for_each(|value| rename(&mut value.payload));
                edge.state.objects.iter_mut().for_each(|object| rename(&mut object.identity));
            }
        }
    }
}
