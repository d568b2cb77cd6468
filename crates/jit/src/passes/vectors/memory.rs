//! What a vector loop reads and writes: only words whose keys move with the index, so that a step's are side by side.
//!
//! A step does one instruction for all its lanes before the next. That changes the order of two accesses if a later
//! iteration's comes earlier in the body. In
//!
//! ```lua
//! for i = 1, n do a[i + 1] = b[i] * 2 end
//! ```
//!
//! each load would then come before the previous iteration's store, which matters if `a` and `b` are one table. Where that
//! cannot be told now, the loop compares the addresses before it starts.

use gibbous_vm::value::Tag;

use super::values::{constant_tag, expected_tag};
use super::{Known, Mask, Planner, Source, position_in};
use crate::ir::vector_loop::{Access, Body, Bound, Input, Node, Start, Stream, TagAccess, VectorLoop};
use crate::ir::{Address, Condition, Region, ValueId};
use crate::layout;
use crate::passes::sums::Sum;

/// More pairs of accesses than this take too long to compare.
const MOST_DISTANCES: usize = 24;

impl Planner<'_> {
    /// A value that moves with the index, as it is in the first iteration.
    pub(super) fn moving(&mut self, value: ValueId) -> Option<(Start, i64)> {
        let mut sum = Sum::of(self.graph, value, &|value| self.is_inside(value));
        let counter = sum.take_varying(|value| self.is_inside(value)).filter(|own| self.counters.contains(own))?;
        sum.terms.sort_unstable();
        let terms = sum.terms.iter().map(|&(term, is_subtracted)| (Source::Value(term), is_subtracted));
        let terms = [(Source::Initial(counter), false)].into_iter().chain(terms);
        Some((terms.map(|(source, sign)| Some((self.inputs.of(source)?, sign))).collect::<Option<_>>()?, sum.constant))
    }

    /// A loop that may append loads the arrays and the lengths of its tables in each iteration. But they stay the same for as
    /// long as the vector loop runs.
    fn array(&mut self, value: ValueId) -> Option<Input> {
        if !self.is_inside(value) {
            return self.inputs.of(Source::Value(value));
        }
        let input = self.inputs.of(Source::Array(self.owner(value, layout::ARRAY, Region::Array)?))?;
        position_in(&mut self.plan.arrays, input);
        Some(input)
    }

    /// The stream that a key is in, and how many keys along.
    fn stream(&mut self, base: ValueId, key: ValueId) -> Option<(u8, i32)> {
        let (base, (start, constant)) = (self.array(base)?, self.moving(key)?);
        let index = position_in(&mut self.plan.streams, Stream { base, start });
        (index < VectorLoop::MOST_STREAMS && constant.unsigned_abs() < 1 << 24)
            .then_some((index as u8, constant as i32))
    }

    pub(super) fn access(
        &mut self,
        address: Address,
        region: Region,
        [base, key]: [ValueId; 2],
        mask: Mask,
    ) -> Option<Access> {
        let offset = match (address, region) {
            (Address::Element, _) => -8,
            (Address::Scaled(8, offset), Region::CMemory) if mask.is_none() => offset.into(),
            _ => return None,
        };
        self.touches_c_memory |= region == Region::CMemory;
        self.stream(base, key).map(|(stream, key)| Access { stream, offset: offset + 8 * key })
    }

    /// Keeps the loop to where a condition holds, if that is a check of bounds, or the test of `while i <= n`. What is below a
    /// limit that is not negative is also less than it.
    pub(super) fn bound(&mut self, condition: Condition, [value, limit]: [ValueId; 2]) -> Option<()> {
        let limit = match self.is_inside(limit) {
            true => Source::Length(self.owner(limit, layout::ARRAY_LENGTH, Region::Length)?),
            false => Source::Value(limit),
        };
        matches!(condition, Condition::Below | Condition::Less | Condition::LessOrEqual)
            .then(|| self.add_bound(value, 0, limit))?
    }

    /// The same for a value that may have only so many bits with its sign.
    pub(super) fn bound_to_bits(&mut self, value: ValueId, bits: u32) -> Option<()> {
        self.add_bound(value, 1 << (bits - 1), Source::Bits(1 << bits))
    }

    fn add_bound(&mut self, value: ValueId, bias: i64, limit: Source) -> Option<()> {
        let (start, constant) = self.moving(value)?;
        let bound = Bound { start, constant: constant.wrapping_add(bias), limit: self.inputs.of(limit)? };
        self.plan.bounds.push(bound);
        Some(())
    }

    fn tag_access(&mut self, array: ValueId, key: ValueId, tag: Tag) -> Option<TagAccess> {
        self.stream(array, key).map(|(stream, key)| TagAccess { stream, tag, key })
    }

    pub(super) fn load_tag(&mut self, load: ValueId, array: ValueId, key: ValueId) -> Option<()> {
        let tag = expected_tag(self.graph, self.found, load);
        let access = self.tag_access(array, key, tag)?;
        self.plan.expected_tags.push(access);
        self.known.insert(load, Known::Bits(tag as u64));
        Some(())
    }

    pub(super) fn guard_tag(&mut self, array: ValueId, key: ValueId, condition: Condition, tag: ValueId) -> Option<()> {
        let access = self.tag_access(array, key, constant_tag(self.graph, &self.known, tag)?)?;
        match (condition, access.tag) {
            (Condition::Equal, _) => self.plan.expected_tags.push(access),
            (Condition::NotEqual, Tag::Nil) => self.present.push(access),
            _ => return None,
        }
        Some(())
    }

    /// A store that only some lanes make needs the tag to be there already.
    pub(super) fn store_tag(&mut self, array: ValueId, key: ValueId, tag: ValueId, mask: Mask) -> Option<()> {
        let access = self.tag_access(array, key, constant_tag(self.graph, &self.known, tag)?)?;
        match (mask, access.tag) {
            (None, _) => self.plan.stored_tags.push(access),
            (Some(_), Tag::Integer | Tag::Float) => self.plan.expected_tags.push(access),
            _ => return None,
        }
        Some(())
    }

    /// Tags are checked before a step and written after it. That is the same as doing each in its place, provided that no
    /// array is given one tag and expected to have, or given, another.
    pub(super) fn settle_tags(&mut self) -> Option<()> {
        let VectorLoop { expected_tags: expected, stored_tags: stored, streams, distinct, .. } = &mut self.plan;
        for present in &self.present {
            let is_same =
                |own: &&TagAccess| (own.stream, own.key) == (present.stream, present.key) && own.tag != Tag::Nil;
            expected.push(*expected.iter().chain(&*stored).find(is_same)?);
        }
        expected.sort_unstable();
        expected.dedup();
        for (own, other) in stored.iter().flat_map(|own| expected.iter().chain(&*stored).map(move |other| (own, other)))
        {
            let arrays = [own, other].map(|access| streams[usize::from(access.stream)].base);
            if own.tag != other.tag && !distinct.contains(&arrays) {
                distinct.push(arrays);
            }
        }
        stored.retain(|own| !expected.contains(own));
        distinct.iter().all(|[left, right]| left != right).then_some(())
    }

    /// Finds the pairs of accesses that a step might reorder.
    pub(super) fn keep_order(&mut self) -> Option<()> {
        let VectorLoop { body: Body { nodes, step, .. }, distances, is_downward, .. } = &mut self.plan;
        let accesses = step.iter().filter_map(|lanes| match nodes[lanes.index()] {
            Node::Load(access) => Some((access, false)),
            Node::Store(access, _) => Some((access, true)),
            _ => None,
        });
        let accesses: Vec<_> = accesses.collect();
        for (index, &(later, is_store)) in accesses.iter().enumerate() {
            for &(earlier, _) in accesses[..index].iter().filter(|earlier| earlier.1 || is_store) {
                let distance = i64::from(later.offset - earlier.offset);
                if earlier.stream != later.stream && !distances.contains(&[earlier, later]) {
                    distances.push([earlier, later]);
                } else if earlier.stream == later.stream
                    && VectorLoop::is_too_near(if *is_downward { -distance } else { distance })
                {
                    return None;
                }
            }
        }
        (distances.len() <= MOST_DISTANCES).then_some(())
    }
}
