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
//! In `t[i] = t[i - 1] + x`, what one iteration has stored is what the next would load, so that goes round as a parameter too.
//!
//! All are guesses, from what the peeled iteration has left. They are checked at the back edge.

use gibbous_bytecode::operation::Operation;
use gibbous_vm::value::Tag;

use crate::analysis::Loop;
use crate::build::Builder;
use crate::build::core::facts::Fact;
use crate::ir::{AliasSet, Lua, Op, ValueId};

/// More would take registers from the loop's own variables.
const MOST_NUMBERS: usize = 4;
/// Each wrong guess costs building the loop again. After so many, no fact goes round it.
const MOST_WRONG_GUESSES: usize = 2;

/// An element that each iteration stores for the next.
#[derive(Clone, Copy)]
struct Previous {
    table: ValueId,
    /// How far its key is from the index in the iteration that stores it, and in the one that loads it.
    distances: [i64; 2],
    first: Lua,
}

/// The guess for one loop that has a peeled iteration.
pub struct CarriedFacts {
    /// The number of that iteration's first value.
    first_value: usize,
    /// All that was known at the head of the latest attempt, and is not known at its back edge.
    lost: Vec<Fact>,
    wrong_guesses: usize,
    numbers: Vec<(Fact, Lua)>,
    previous: Vec<Previous>,
    loses_previous: bool,
    /// The loop's index at the head of the latest attempt, if it is an integer.
    index: Option<ValueId>,
    unchanged: Vec<(Fact, Lua)>,
    at_head: Vec<(Fact, Lua)>,
}

impl CarriedFacts {
    pub fn new(first_value: usize) -> CarriedFacts {
        let (lost, numbers, previous, unchanged, at_head) = Default::default();
        CarriedFacts {
            first_value,
            lost,
            wrong_guesses: 0,
            numbers,
            previous,
            loses_previous: false,
            index: None,
            unchanged,
            at_head,
        }
    }

    /// What each parameter starts as.
    pub fn initial(&self) -> impl Iterator<Item = Lua> {
        self.numbers.iter().map(|known| known.1).chain(self.previous.iter().map(|element| element.first))
    }
}

impl Builder<'_> {
    /// Whether a value is likely to be the same in each iteration. One that the peeled iteration has found for itself is not.
    fn stays(&self, value: ValueId, writes: AliasSet, first_value: usize) -> bool {
        let is_older = |value: ValueId| value.index() < first_value || !self.graph.is_computed(value);
        let is_in_fixed_place = |(fact, known): (Fact, Lua)| {
            let has_fixed_place = match fact {
                Fact::Field(owner, _) | Fact::Variable(owner) => is_older(owner),
                // A row. See `tables/rows.rs`.
                Fact::Element(matrix, key) if known.payload == value && value.index() > matrix.max(key).index() => {
                    return self.is_row(known) && [matrix, key].iter().all(|&own| self.stays(own, writes, first_value));
                }
                _ => matches!(fact, Fact::Upvalue(..)),
            };
            known.payload == value && has_fixed_place && !fact.class().overlaps(writes)
        };
        is_older(value)
            || self.state.slots.iter().any(|slot| slot.is_stored && slot.value.payload == value)
            || self.state.facts.iter().any(is_in_fixed_place)
    }

    /// Before an attempt at a loop that writes these classes.
    pub(super) fn choose_carried_facts(&self, found: Loop, guess: &mut CarriedFacts, writes: AliasSet) {
        guess.previous.clear();
        (guess.numbers, guess.unchanged, guess.at_head) = (Vec::new(), Vec::new(), self.state.facts.iter().collect());
        if guess.wrong_guesses >= MOST_WRONG_GUESSES {
            return;
        }
        let stays = |value| self.stays(value, writes, guess.first_value);
        for (fact, value) in self.state.facts.iter() {
            let is_number = value.is(Tag::Integer) || value.is(Tag::Float);
            let has_room = is_number && guess.numbers.len() < MOST_NUMBERS;
            // Where the loop starts from a value that is older, the key of such an element only seems to stay.
            if let Fact::Element(table, key) = fact
                && (has_room && stays(table) && !guess.loses_previous && fact.class().overlaps(writes))
                && let Some(element) =
                    self.as_previous(found, table, key, value, stays(key).then_some(guess.first_value))
            {
                guess.previous.push(element);
                continue;
            }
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
                Fact::Element(table, key) if self.is_row(value) && stays(table) && stays(key) => {
                    guess.unchanged.push((fact, value))
                }
                _ => {}
            }
        }
    }

    /// The index of a numeric loop over integers, as it is now.
    fn integer_index(&self, found: Loop) -> Option<ValueId> {
        let Operation::PrepareNumericLoop { state, .. } = self.function().prototype.operation(found.head.pc()) else {
            return None;
        };
        let index = self.state.slot(self.slot_of(state.variable())).value;
        let is_plain = found.head.is_head_of_for() && !state.is_exposed() && index.payload != ValueId::NONE;
        (is_plain && index.is(Tag::Integer)).then_some(index.payload)
    }

    /// After the peeled iteration: whether it has stored this element, and used the one that an earlier iteration would have.
    /// If the key is older than the loop, that one may only have been used before it. So it must be used from `since` on.
    fn as_previous(
        &self,
        found: Loop,
        table: ValueId,
        key: ValueId,
        value: Lua,
        since: Option<usize>,
    ) -> Option<Previous> {
        let next = &self.graph[self.integer_index(found)?];
        let (Op::Add, &[index, step]) = (next.op, &next.operands[..]) else { return None };
        let ((base, first), (own_base, own)) = (self.split_sum(index), self.split_sum(key));
        let (step, stored) = (self.known_integer(step)?, own.wrapping_sub(first));
        let is_used = |before: ValueId| {
            since.is_none_or(|first| self.graph.values[first..].iter().any(|user| user.operands.contains(&before)))
        };
        let is_before = |(fact, before): (Fact, Lua)| {
            let Fact::Element(other, key) = fact else { return false };
            other == table && self.split_sum(key) == (base, own.wrapping_sub(step)) && is_used(before.payload)
        };
        let is_stored = !matches!(self.graph[value.payload].op, Op::Load(..) | Op::BitsToFloat);
        (base == own_base && is_stored && self.state.facts.iter().any(is_before)).then_some(Previous {
            table,
            distances: [stored, stored.wrapping_sub(step)],
            first: value,
        })
    }

    /// At the head of the loop, whose parameters for the guess these are.
    pub(super) fn learn_carried_facts(&mut self, found: Loop, guess: &mut CarriedFacts, parameters: &[Lua]) {
        guess.numbers.iter().zip(parameters).for_each(|(known, &parameter)| self.learn(known.0, parameter));
        guess.unchanged.iter().for_each(|&(fact, value)| self.learn(fact, value));
        guess.index = self.integer_index(found);
        let Some(index) = guess.index else { return };
        for (element, &parameter) in guess.previous.iter().zip(&parameters[guess.numbers.len()..]) {
            let key = self.add(index, element.distances[1]);
            self.learn(Fact::Element(element.table, key), parameter);
        }
    }

    /// At the back edge: what each number has become. None if the guess was wrong.
    pub(super) fn carry_facts_back(&mut self, guess: &mut CarriedFacts, writes: AliasSet) -> Option<Vec<Lua>> {
        let stored = |element: &Previous| {
            let key = self.add(guess.index?, element.distances[0]);
            self.state.facts.get(Fact::Element(element.table, key)).filter(|last| last.tag == element.first.tag)
        };
        let previous: Option<Vec<_>> = guess.previous.iter().map(stored).collect();
        guess.loses_previous |= previous.is_none();
        let now = |&(fact, first): &(Fact, Lua)| {
            let is_row = matches!(fact, Fact::Element(..)) && first.is(Tag::Table);
            let may_change = matches!(fact, Fact::Variable(_) | Fact::Field(..) | Fact::Element(..)) && !is_row;
            self.state.facts.get(fact).filter(|&last| last == first || may_change && last.tag == first.tag)
        };
        let is_lost = |known: &&(Fact, Lua)| known.0.class().overlaps(writes) && now(known).is_none();
        guess.lost.extend(guess.at_head.iter().filter(is_lost).map(|known| known.0));
        // A fact can also be pushed out by others, with nothing written.
        let is_whole = guess.numbers.iter().chain(&guess.unchanged).all(|known| now(known).is_some());
        guess.wrong_guesses += usize::from(!is_whole);
        if !is_whole {
            return None;
        }
        previous.map(|previous| guess.numbers.iter().filter_map(now).chain(previous).collect())
    }
}
