//! Tests: truth, equality and order.
//!
//! A test makes no boolean. It ends the current path, and sorts the paths that follow into [`Verdicts`], each of which then
//! goes straight to its side of the jump. There may be several on a side. For
//!
//! ```lua
//! if x == "end" then ... end
//! ```
//!
//! where the tag of `x` is not known, one path has found another tag and one another address, and both are false. The
//! constant is a short string, so it is interned, and no path has to compare bytes.
//!
//! Equality tries the cheap cases first, and each case goes on only with the path that it has not decided: numbers, C data,
//! objects whose `__eq` the site has called, an operand with a known tag, and last any two values.

use gibbous_bytecode::operation::{Operand, Operation, Test};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::join::{Edge, Join};
use super::member;
use crate::analysis::Position;
use crate::build::{Builder, Built, Stop, survive};
use crate::ir::{Condition, Lua, Op, ValueId};
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

/// The paths on which a test has come out true, and those on which it has come out false.
#[derive(Default)]
struct Verdicts {
    yes: Join,
    no: Join,
}

impl Verdicts {
    fn add(&mut self, [yes, no]: [Option<Edge>; 2]) {
        self.yes.extend(yes);
        self.no.extend(no);
    }
}

impl Builder<'_> {
    /// A test, together with the jump that follows it.
    pub fn build_test(&mut self, test: Test, jumps_if: bool) -> Built<Stop> {
        let pc = self.pc();
        let mut verdicts = Verdicts::default();
        survive(self.evaluate_test(test, &mut verdicts))?;
        let (mut taken, skipped) = if jumps_if { (verdicts.yes, verdicts.no) } else { (verdicts.no, verdicts.yes) };
        self.mark_rare_outcome([&skipped, &taken]);
        self.end_watched_test(&mut taken);
        if let Test::TruthAndSet { target, source } = test {
            for edge in &mut taken {
                self.within(edge, |builder| {
                    let value = builder.register(source);
                    builder.set_register(target, value);
                });
            }
        }
        let Operation::Jump { target } = self.function().prototype.operation(pc + 1) else {
            unreachable!("a verified test has its jump")
        };
        self.send_all(taken, Position::of(target));
        self.send_all(skipped, Position::of(pc + 2));
        Ok(Stop::PathEnded)
    }

    fn evaluate_test(&mut self, test: Test, verdicts: &mut Verdicts) -> Built {
        let (left, right) = match test {
            Test::Truth(source) | Test::TruthAndSet { source, .. } => {
                let value = self.register(source);
                let outcomes = match self.tag_if_true(value) {
                    Some(tag) => self.split_on_tag_or_false(value, tag)?,
                    None => self.split_on_truth(value),
                };
                verdicts.add(outcomes);
                return Ok(());
            }
            Test::Equal(left, right) => (Operand::Register(left), right),
            Test::Less(left, right) | Test::LessOrEqual(left, right) => (left, right),
        };
        let [first, second] = self.site().operand_tags();
        if first.is_empty() {
            self.leave_if_unreached()?;
        }
        // Against nil or a boolean, guarding the tag would cost as much as comparing it.
        let is_test_of_tag = match right {
            Operand::Literal(literal) => !self.function().prototype.literal(literal).tag().has_payload(),
            Operand::Register(_) => false,
        };
        let left = if is_test_of_tag { self.operand(left) } else { self.expect_operand(left, first)? };
        let operands = [left, self.expect_operand(right, second)?];
        match test {
            Test::Equal(..) => self.equal(operands, verdicts),
            _ => self.order(matches!(test, Test::Less(..)), operands, verdicts),
        }
    }

    pub fn split_on_truth(&mut self, value: Lua) -> [Option<Edge>; 2] {
        let (bit, offset) = self.split_sum(value.tag);
        match (self.graph[bit].op, &self.graph[bit].operands[..]) {
            (Op::Compare(condition), &[left, right]) if offset == Tag::False as i64 => {
                self.split(condition, left, right)
            }
            _ => self.split(Condition::Greater, value.tag, ValueId::of_tag(Tag::False)),
        }
    }

    /// The one tag that a tested value has had whenever it was true, if it mostly was.
    fn tag_if_true(&self, value: Lua) -> Option<Tag> {
        let Operation::Test { jumps_if, .. } = self.operation() else { return None };
        let (site, is_open) =
            (self.site(), self.tags_of(value).without(Tag::Nil).without(Tag::False).single().is_none());
        let [falses, trues] = [!jumps_if, jumps_if].map(|is_taken| site.outcomes()[usize::from(is_taken)]);
        let tag = site.left_tags().without(Tag::Nil).without(Tag::False).single()?;
        let is_worthwhile = is_open && tag.is_collectable() && self.may_be(value, tag) && trues >= falses;
        (is_worthwhile && self.bets_on(Bet::TrueValuesAreAlike)).then_some(tag)
    }

    /// In `if node then node = node.next end`, one branch then both tests the value and shows it to be a table.
    fn split_on_tag_or_false(&mut self, value: Lua, tag: Tag) -> Built<[Option<Edge>; 2]> {
        let [mut has_tag, mut other] = self.split_on_tag(value, tag);
        if let Some(edge) = &mut has_tag {
            self.within(edge, |builder| builder.refine(value, tag));
        }
        let guard = |builder: &mut Self| {
            builder.guard(Condition::LessOrEqual, value.tag, ValueId::of_tag(Tag::False), Reason::Type)
        };
        if let Some(edge) = &mut other
            && survive(self.within(edge, guard))?.is_none()
        {
            self.graph.order.extend((!edge.is_placed).then_some(edge.block));
            other = None;
        }
        Ok([has_tag, other])
    }

    /// Goes on with the first path, and gives the second to `others`.
    fn narrow(&mut self, [first, second]: [Option<Edge>; 2], others: &mut Join) -> Built {
        others.extend(second);
        first.map(|edge| self.resume(edge)).ok_or(Stop::PathEnded)
    }

    fn by_metamethod(&mut self, event: Event, operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        let site = self.site();
        let result = self.operator_metamethod(site, event, operands, site.operand_tags())?;
        verdicts.add(self.split_on_truth(result));
        Ok(())
    }

    fn by_helper(&mut self, helper: Helper, first: &[ValueId], operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        let arguments = self.arguments(first, &operands);
        let result = self.ask(helper, &arguments)?;
        verdicts.add(self.split(Condition::NotEqual, result, ValueId::ZERO));
        Ok(())
    }

    /// The float equal to a number. Exits for an integer that may have none.
    pub fn exact_float(&mut self, value: Lua) -> Built<ValueId> {
        if !self.has_only_doubles() && self.may_be(value, Tag::Integer) {
            // The tag of a float follows that of an integer, so this mask leaves nothing of a float's bits.
            let mask = self.add(value.tag, -(Tag::Float as i64));
            let integer = self.emit(Op::And, &[value.payload, mask]);
            let (biased, range) = (self.add(integer, 1 << 53), self.integer(1 << 54));
            self.guard(Condition::Below, biased, range, Reason::Arithmetic)?;
        }
        self.convert_to_float(value)
    }

    /// Compares two numbers, if they are expected to be, and returns whether it did.
    fn compare_numbers(
        &mut self,
        conditions: [Condition; 2],
        [left, right]: [Lua; 2],
        verdicts: &mut Verdicts,
    ) -> Built<bool> {
        let site = self.site();
        let are_numbers = [(left, site.left_tags()), (right, site.right_tags())].iter().all(|&(value, seen)| {
            let expected = self.expected_tags(value, seen);
            !expected.is_empty() && expected.is_within(TagSet::NUMBERS)
        });
        if left.is(Tag::Integer) && right.is(Tag::Integer) {
            verdicts.add(self.split(conditions[0], left.payload, right.payload));
        } else if left.is(Tag::Float) && right.is(Tag::Float) || are_numbers && self.bets_on(Bet::ExactFloats) {
            // In a list of integers that has `math.huge` for some, most pairs are still integers.
            let [integers, others] = self.split_on_integers(left, right);
            if let Some(edge) = integers {
                self.resume(edge);
                verdicts.add(self.split(conditions[0], left.payload, right.payload));
            }
            others.map(|edge| self.resume(edge)).ok_or(Stop::PathEnded)?;
            let floats = [self.exact_float(left)?, self.exact_float(right)?];
            verdicts.add(self.split(conditions[1], floats[0], floats[1]));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn order(&mut self, is_strict: bool, operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        use Condition::*;
        if self.compare_numbers(
            if is_strict { [Less, FloatLess] } else { [LessOrEqual, FloatLessOrEqual] },
            operands,
            verdicts,
        )? {
            return Ok(());
        }
        if self.site().has_called_metamethod() || self.is_hopeless() {
            return self.by_metamethod(if is_strict { Event::Lt } else { Event::Le }, operands, verdicts);
        }
        self.by_helper(Helper::Order, &[ValueId(is_strict.into())], operands, verdicts)
    }

    fn equal(&mut self, mut operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        let site = self.site();
        if self.compare_numbers([Condition::Equal, Condition::FloatEqual], operands, verdicts)? {
            return Ok(());
        }
        self.equal_if_c_data(operands, verdicts)?;
        let may_be_objects = operands
            .iter()
            .all(|&value| [Tag::Table, Tag::Userdata].iter().any(|&tag| self.tags_of(value).contains(tag)));
        if may_be_objects && (site.has_called_metamethod() || self.is_hopeless()) {
            if operands.iter().all(|value| value.is(Tag::Table))
                && operands.iter().all(|&value| self.state.virtual_object(value).is_none())
            {
                let different = self.split(Condition::NotEqual, operands[0].payload, operands[1].payload);
                self.narrow(different, &mut verdicts.yes)?;
            } else if operands.iter().any(|&value| self.state.virtual_object(value).is_none())
                || operands[0] == operands[1]
            {
                let result = self.general_form(Event::Eq, &operands)?;
                verdicts.add(self.split_on_truth(result));
                return Ok(());
            }
            return self.by_metamethod(Event::Eq, operands, verdicts);
        }
        let mut seen = site.operand_tags();
        if operands[0].known_tag().is_some() && self.known_value(operands[1]).is_none() {
            operands.swap(0, 1);
            seen.swap(0, 1);
        }
        match operands[1].known_tag() {
            Some(tag) => self.equal_to_tag(operands, tag, seen[0], verdicts),
            None => self.equal_dynamic(operands, seen[0].union(seen[1]), verdicts),
        }
    }

    /// Goes on with the path on which neither operand is C data, which may equal a value of any type.
    fn equal_if_c_data(&mut self, operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        if !operands.iter().any(|&operand| self.may_be(operand, Tag::CData)) || !self.oracle.has_c_data() {
            return Ok(());
        }
        let (site, mut with_c_data) = (self.site(), Join::new());
        let mut rest = Some(self.suspend());
        for (operand, seen) in operands.into_iter().zip(site.operand_tags()) {
            let Some(edge) = rest.take() else { break };
            self.resume(edge);
            if seen.contains(Tag::CData) || operand.is(Tag::CData) || !self.bets_on(Bet::NoCData) {
                let [yes, no] = self.split_on_tag(operand, Tag::CData);
                with_c_data.extend(yes);
                rest = no;
            } else {
                self.guard(Condition::NotEqual, operand.tag, ValueId::of_tag(Tag::CData), Reason::Type)?;
                rest = Some(self.suspend());
            }
        }
        if survive(self.join(with_c_data))?.is_some() {
            survive(self.equal_c_data(operands, verdicts))?;
        }
        rest.map(|edge| self.resume(edge)).ok_or(Stop::PathEnded)
    }

    fn equal_c_data(&mut self, operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        if let Some(position) = operands.iter().position(|operand| operand.is(Tag::Nil))
            && self.is_null_test(Lua::new(Tag::CData, operands[1 - position].payload))?
        {
            let nullness = self.nullness(Lua::new(Tag::CData, operands[1 - position].payload));
            verdicts.add(self.split(Condition::Equal, nullness, ValueId::ZERO));
            return Ok(());
        }
        let result = match self.operate_on_c_data(self.site(), Event::Eq, operands)? {
            Some(result) => result,
            None => self.general_form(Event::Eq, &operands)?,
        };
        verdicts.add(self.split_on_truth(result));
        Ok(())
    }

    /// Equality when the second operand's tag is known.
    fn equal_to_tag(&mut self, [left, right]: [Lua; 2], tag: Tag, seen: TagSet, verdicts: &mut Verdicts) -> Built {
        if let Some(other) = TagSet::NUMBERS.without(tag).single().filter(|&other| self.tags_of(left).contains(other)) {
            if seen.contains(other) || left.is(other) || self.is_hopeless() {
                return self.by_helper(Helper::RawEqual, &[], [left, right], verdicts);
            }
            self.guard(Condition::NotEqual, left.tag, ValueId::of_tag(other), Reason::Type)?;
        }
        if self.equal_character(left, right, verdicts) || self.equal_type_name(left, right, verdicts) {
            return Ok(());
        }
        let same_tag = self.split_on_tag(left, tag);
        self.narrow(same_tag, &mut verdicts.no)?;
        let left = self.refine(left, tag);
        if !tag.has_payload() {
            verdicts.yes.push(self.suspend());
            return Ok(());
        }
        let is_short = |value| self.known_value(value).is_some_and(Constant::is_short_string);
        let needs_more =
            matches!(tag, Tag::Table | Tag::Userdata) || tag == Tag::String && !is_short(left) && !is_short(right);
        let is_virtual = self.state.virtual_object(left).is_some() || self.state.virtual_object(right).is_some();
        let [same, different] = match tag {
            _ if is_virtual && left == right => [Some(self.suspend()), None],
            _ if is_virtual => [None, Some(self.suspend())],
            Tag::Float => self.split(Condition::FloatEqual, left.payload, right.payload),
            _ => self.split(Condition::Equal, left.payload, right.payload),
        };
        if !needs_more {
            verdicts.add([same, different]);
            return Ok(());
        }
        self.narrow([different, same], &mut verdicts.yes)?;
        if tag == Tag::String {
            return self.equal_if_long([left, right], verdicts);
        }
        self.guard_lacks(left, Event::Eq)?;
        self.guard_lacks(right, Event::Eq)?;
        verdicts.no.push(self.suspend());
        Ok(())
    }

    /// Two strings at different addresses are equal only if they are long.
    fn equal_if_long(&mut self, operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        let flags = self.load_member(operands[1].payload, member::FLAGS);
        let [long, short] = self.split(Condition::Overlapping, flags, ValueId(member::LONG_STRING.into()));
        let long = self.cold(long);
        self.narrow([long, short], &mut verdicts.no)?;
        self.by_helper(Helper::RawEqual, &[], operands, verdicts)
    }

    /// Compares a string of one byte with a constant by that byte. Returns whether it did.
    fn equal_character(&mut self, left: Lua, right: Lua, verdicts: &mut Verdicts) -> bool {
        let text = self.known_value(right).and_then(Constant::as_bytes);
        let Some(&[byte]) = text else { return false };
        if !left.is(Tag::String) || self.graph[left.payload].op != Op::Character {
            return false;
        }
        let (actual, expected) = (self.graph[left.payload].operands[0], self.count(byte.into()));
        verdicts.add(self.split(Condition::Equal, actual, expected));
        true
    }

    /// Turns `type(x) == "name"` into a test of the tag. Returns whether it did.
    fn equal_type_name(&mut self, left: Lua, right: Lua, verdicts: &mut Verdicts) -> bool {
        let name = self.known_value(right).filter(|name| name.tag() == Tag::String);
        let Some(name) = name else { return false };
        if !left.is(Tag::String) || self.graph[left.payload].op != Op::TypeName {
            return false;
        }
        let tag = self.graph[left.payload].operands[0];
        let tags = Tag::ALL
            .into_iter()
            .filter(|&tag| self.oracle.type_name(tag).is_identical(name))
            .fold(TagSet::EMPTY, TagSet::with);
        if let Some(only) = tags.single() {
            let [mut yes, no] = self.split(Condition::Equal, tag, ValueId::of_tag(only));
            for value in yes.iter_mut().flat_map(|edge| edge.state.values_mut()).filter(|value| value.tag == tag) {
                value.tag = ValueId::of_tag(only);
            }
            verdicts.add([yes, no]);
        } else {
            let (bit, mask) = self.membership(tag, tags);
            verdicts.add(self.split(Condition::Overlapping, bit, mask));
        }
        true
    }

    fn equal_dynamic(&mut self, [left, right]: [Lua; 2], seen: TagSet, verdicts: &mut Verdicts) -> Built {
        if seen.contains(Tag::Float) || !self.bets_on(Bet::NoFloats) {
            return self.by_helper(Helper::Equal, &[], [left, right], verdicts);
        }
        self.guard(Condition::NotEqual, left.tag, ValueId::of_tag(Tag::Float), Reason::Type)?;
        self.guard(Condition::NotEqual, right.tag, ValueId::of_tag(Tag::Float), Reason::Type)?;
        let same_tag = self.split(Condition::Equal, left.tag, right.tag);
        self.narrow(same_tag, &mut verdicts.no)?;
        let has_payload = self.split(Condition::Greater, left.tag, ValueId::of_tag(Tag::True));
        self.narrow(has_payload, &mut verdicts.yes)?;
        let different = self.split(Condition::NotEqual, left.payload, right.payload);
        self.narrow(different, &mut verdicts.yes)?;
        let is_object = self.split(Condition::GreaterOrEqual, left.tag, ValueId::of_tag(Tag::String));
        self.narrow(is_object, &mut verdicts.no)?;
        self.by_helper(Helper::Equal, &[], [left, right], verdicts)
    }
}
