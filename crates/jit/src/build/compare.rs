//! Tests: truth, equality and order. Each ends the path, and sorts what follows into two sets of paths.

use gibbous_bytecode::OpCode;
use gibbous_vm::cache::Site;
use gibbous_vm::deopt::Reason;
use gibbous_vm::object::Str;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::join::{Edge, Join};
use super::{Builder, Built, Stop, member, survive};
use crate::analysis::successors;
use crate::ir::{Condition, Lua, Op, ValueId};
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
    pub(super) fn build_test(&mut self) -> Built<Stop> {
        let (instruction, pc) = (self.instruction(), self.function().pc);
        let mut verdicts = Verdicts::default();
        survive(self.evaluate_test(&mut verdicts))?;
        let (mut taken, skipped) =
            if instruction.k() { (verdicts.yes, verdicts.no) } else { (verdicts.no, verdicts.yes) };
        self.mark_rare_outcome([&skipped, &taken]);
        if instruction.opcode() == OpCode::TestSet {
            for edge in &mut taken {
                self.within(edge, |builder| {
                    let value = builder.register(instruction.b());
                    builder.set_register(instruction.a(), value);
                });
            }
        }
        self.send_all(taken, 2 * successors(&self.function().prototype.bytecode.code, pc + 1)[0]);
        self.send_all(skipped, 2 * (pc + 2));
        Ok(Stop::PathEnded)
    }

    fn evaluate_test(&mut self, verdicts: &mut Verdicts) -> Built {
        use OpCode::*;
        let (instruction, site) = (self.instruction(), self.site());
        let (a, b) = (instruction.a(), instruction.b());
        if matches!(site.op, Test | TestSet) {
            let value = self.register(if site.op == Test { a } else { b });
            verdicts.add(self.split_on_truth(value));
            return Ok(());
        }
        if site.first.is_empty() {
            self.leave_if_unreached()?;
        }
        let operands = match site.op {
            Eq | Lt | Le => [self.expect_register(a, site.first)?, self.expect_register(b, site.second)?],
            GtI | GeI => [self.constant(site.constant()), self.expect_register(a, site.second)?],
            // Checking the tag costs as much as comparing it.
            EqK if !site.constant().tag.has_payload() => [self.register(a), self.constant(site.constant())],
            _ => [self.expect_register(a, site.first)?, self.constant(site.constant())],
        };
        match site.op {
            Eq | EqK | EqI => self.equal(operands, verdicts),
            Lt | LtI | GtI => self.order(true, operands, verdicts),
            _ => self.order(false, operands, verdicts),
        }
    }

    pub(super) fn split_on_truth(&mut self, value: Lua) -> [Option<Edge>; 2] {
        let (bit, offset) = self.split_sum(value.tag);
        match (self.graph()[bit].op, &self.graph()[bit].operands[..]) {
            (Op::Compare(condition), &[left, right]) if offset == Tag::False as i64 => {
                self.split(condition, left, right)
            }
            _ => self.split(Condition::Greater, value.tag, ValueId::of_tag(Tag::False)),
        }
    }

    /// Goes on with the first path, and gives the second to `others`.
    fn narrow(&mut self, [first, second]: [Option<Edge>; 2], others: &mut Join) -> Built {
        others.extend(second);
        first.map(|edge| self.resume(edge)).ok_or(Stop::PathEnded)
    }

    fn by_metamethod(&mut self, event: Event, operands: [Lua; 2], verdicts: &mut Verdicts) -> Built {
        let site = self.site();
        let result = self.operator_metamethod(site, event, operands, [site.first, site.second])?;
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
    pub(super) fn exact_float(&mut self, value: Lua) -> Built<ValueId> {
        let convert = |builder: &mut Self, integer| {
            let (biased, range) = (builder.add(integer, 1 << 53), builder.integer(1 << 54));
            builder.guard(Condition::Below, biased, range, Reason::Arithmetic)?;
            Ok(Lua::new(Tag::Float, builder.emit(Op::IntegerToFloat, &[integer])))
        };
        Ok(self.on_number(value, convert, |_, float| Ok(Lua::new(Tag::Float, float)))?.payload)
    }

    /// Compares two numbers, if they are expected to be, and returns whether it did.
    fn compare_numbers(
        &mut self,
        conditions: [Condition; 2],
        [left, right]: [Lua; 2],
        verdicts: &mut Verdicts,
    ) -> Built<bool> {
        let site = self.site();
        let are_numbers = [(left, site.first), (right, site.second)].iter().all(|&(value, seen)| {
            let expected = self.expected_tags(value, seen);
            !expected.is_empty() && expected.is_within(TagSet::NUMBERS)
        });
        if left.is(Tag::Integer) && right.is(Tag::Integer) {
            verdicts.add(self.split(conditions[0], left.payload, right.payload));
        } else if left.is(Tag::Float) && right.is(Tag::Float) || are_numbers && self.failures() < 2 {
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
        if self.site().has(Site::HANDLED) || self.is_hopeless() {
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
        if may_be_objects && (site.has(Site::HANDLED) || self.is_hopeless()) {
            if operands.iter().all(|value| value.is(Tag::Table))
                && operands.iter().all(|&value| self.state.removed(value).is_none())
            {
                let different = self.split(Condition::NotEqual, operands[0].payload, operands[1].payload);
                self.narrow(different, &mut verdicts.yes)?;
            } else if operands.iter().any(|&value| self.state.removed(value).is_none()) || operands[0] == operands[1] {
                let result = self.operation(Event::Eq, &operands)?;
                verdicts.add(self.split_on_truth(result));
                return Ok(());
            }
            return self.by_metamethod(Event::Eq, operands, verdicts);
        }
        let mut seen = [site.first, site.second];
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
        if !operands.iter().any(|&operand| self.may_be(operand, Tag::CData)) || !self.has_c_data() {
            return Ok(());
        }
        let (site, mut with_c_data) = (self.site(), Join::new());
        let mut rest = Some(self.suspend());
        for (operand, seen) in operands.into_iter().zip([site.first, site.second]) {
            let Some(edge) = rest.take() else { break };
            self.resume(edge);
            if seen.contains(Tag::CData) || operand.is(Tag::CData) || self.failures() > 0 {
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
        if let Some(position) = operands.iter().position(|operand| operand.is(Tag::Nil)) {
            let nullness = self.nullness(Lua::new(Tag::CData, operands[1 - position].payload));
            verdicts.add(self.split(Condition::Equal, nullness, ValueId::ZERO));
            return Ok(());
        }
        let result = match self.operate_on_c_data(self.site(), Event::Eq, operands)? {
            Some(result) => result,
            None => self.operation(Event::Eq, &operands)?,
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
        let is_short =
            |value| self.known_value(value).and_then(|value| value.as_string()).is_some_and(|string| string.is_short());
        let needs_more =
            matches!(tag, Tag::Table | Tag::Userdata) || tag == Tag::String && !is_short(left) && !is_short(right);
        let is_removed = self.state.removed(left).is_some() || self.state.removed(right).is_some();
        let [same, different] = match tag {
            _ if is_removed && left == right => [Some(self.suspend()), None],
            _ if is_removed => [None, Some(self.suspend())],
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
        let [long, short] = self.split(Condition::Overlapping, flags, ValueId(Str::LONG.into()));
        let long = self.cold(long);
        self.narrow([long, short], &mut verdicts.no)?;
        self.by_helper(Helper::RawEqual, &[], operands, verdicts)
    }

    /// Compares a string of one byte with a constant by that byte. Returns whether it did.
    fn equal_character(&mut self, left: Lua, right: Lua, verdicts: &mut Verdicts) -> bool {
        let text = self.known_value(right).and_then(|value| value.as_string()).map(|string| string.bytes());
        let Some(&[byte]) = text.filter(|_| left.is(Tag::String) && self.graph()[left.payload].op == Op::Character)
        else {
            return false;
        };
        let (actual, expected) = (self.graph()[left.payload].operands[0], self.count(byte.into()));
        verdicts.add(self.split(Condition::Equal, actual, expected));
        true
    }

    /// Turns `type(x) == "name"` into a test of the tag. Returns whether it did.
    fn equal_type_name(&mut self, left: Lua, right: Lua, verdicts: &mut Verdicts) -> bool {
        let name = self.known_value(right).and_then(|value| value.as_string());
        let Some(name) = name.filter(|_| left.is(Tag::String) && self.graph()[left.payload].op == Op::TypeName) else {
            return false;
        };
        let tag = self.graph()[left.payload].operands[0];
        let tags = Tag::ALL
            .into_iter()
            .filter(|&tag| self.vm.names.types[tag as usize] == name)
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
        if seen.contains(Tag::Float) || self.failures() > 1 {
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
