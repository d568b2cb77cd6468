//! Facts that go round a loop although it writes their alias classes.
//!
//! ```lua
//! local out = {}
//! for i = 1, n do seed = seed * 16807 % 2147483647 out[i] = list[i] + seed end  -- seed is an upvalue
//! ```
//!
//! Each iteration still stores `seed`, so an exit has nothing to put right. But the next need not wait to load it again, nor
//! check its tag: the fact about a number becomes a parameter of the header, as a register's value does. And appending to
//! `out` cannot move the array of `list`, which is older. The fact about where that array is stays just as it is.
//!
//! Both are guesses, from what the peeled iteration has left. They are checked at the back edge.

use gibbous_vm::value::Tag;

use crate::build::Builder;
use crate::build::core::facts::Fact;
use crate::ir::{AliasSet, Lua, ValueId};

/// More would take registers from the loop's own variables.
const MOST_NUMBERS: usize = 4;
/// Each wrong guess costs building the loop again. After so many, no fact goes round it.
const MOST_WRONG_GUESSES: usize = 2;

/// The guess for one loop that has a peeled iteration.
pub struct CarriedFacts {
    /// The number of that iteration's first value.
    first_value: usize,
    /// All that was known at the head of the latest attempt, and is not known at its back edge.
    lost: Vec<Fact>,
    wrong_guesses: usize,
    pub numbers: Vec<(Fact, Lua)>,
    pub unchanged: Vec<(Fact, Lua)>,
    at_head: Vec<(Fact, Lua)>,
}

impl CarriedFacts {
    pub fn new(first_value: usize) -> CarriedFacts {
        let (lost, numbers, unchanged, at_head) = Default::default();
        CarriedFacts { first_value, lost, wrong_guesses: 0, numbers, unchanged, at_head }
    }
}

impl Builder<'_> {
    /// Whether a value is likely to be the same in each iteration. One that the peeled iteration has found for itself is not.
    fn stays(&self, value: ValueId, writes: AliasSet, first_value: usize) -> bool {
        let is_older = |value: ValueId| value.index() < first_value || !self.graph.is_computed(value);
        let is_in_fixed_place = |(fact, known): (Fact, Lua)| {
            let has_fixed_place = match fact {
                Fact::Field(owner, _) | Fact::Variable(owner) => is_older(owner),
                _ => matches!(fact, Fact::Upvalue(..)),
            };
            known.payload == value && has_fixed_place && !fact.class().overlaps(writes)
        };
        is_older(value)
            || self.state.slots.iter().any(|slot| slot.is_stored && slot.value.payload == value)
            || self.state.facts.iter().any(is_in_fixed_place)
    }

    /// Before an attempt at a loop that writes these classes.
    pub(super) fn choose_carried_facts(&self, guess: &mut CarriedFacts, writes: AliasSet) {
        (guess.numbers, guess.unchanged, guess.at_head) = (Vec::new(), Vec::new(), self.state.facts.iter().collect());
        if guess.wrong_guesses >= MOST_WRONG_GUESSES {
            return;
        }
        let stays = |value| self.stays(value, writes, guess.first_value);
        for (fact, value) in self.state.facts.iter() {
            let is_number = value.is(Tag::Integer) || value.is(Tag::Float);
            let has_room = is_number && guess.numbers.len() < MOST_NUMBERS;
            match fact {
                _ if !fact.class().overlaps(writes) || guess.lost.contains(&fact) => {}
                Fact::Variable(object) | Fact::Field(object, _) if has_room && stays(object) => {
                    guess.numbers.push((fact, value))
                }
                Fact::Element(table, key) if has_room && stays(table) && stays(key) => {
                    guess.numbers.push((fact, value))
                }
                Fact::Array(table) | Fact::ArrayLength(table) | Fact::Dense(table) if stays(table) => {
                    guess.unchanged.push((fact, value))
                }
                _ => {}
            }
        }
    }

    /// At the back edge: what each number has become. None if the guess was wrong.
    pub(super) fn carry_facts_back(&self, guess: &mut CarriedFacts, writes: AliasSet) -> Option<Vec<Lua>> {
        let now = |&(fact, first): &(Fact, Lua)| {
            let may_change = matches!(fact, Fact::Variable(_) | Fact::Field(..) | Fact::Element(..));
            self.state.facts.get(fact).filter(|&last| last == first || may_change && last.tag == first.tag)
        };
        let is_lost = |known: &&(Fact, Lua)| known.0.class().overlaps(writes) && now(known).is_none();
        guess.lost.extend(guess.at_head.iter().filter(is_lost).map(|known| known.0));
        // A fact can also be pushed out by others, with nothing written.
        let is_whole = guess.numbers.iter().chain(&guess.unchanged).all(|known| now(known).is_some());
        guess.wrong_guesses += usize::from(!is_whole);
        is_whole.then(|| guess.numbers.iter().filter_map(now).collect())
    }
}
