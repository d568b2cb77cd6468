//! Library functions that become IR. Each exits, before it has done anything, for arguments that it does not handle;
//! a site whose exits are taken goes back to calling the function.

use gibbous_bytecode::operation::Count;
use gibbous_vm::Intrinsic;
use gibbous_vm::control::{IPAIRS_STEP, NEXT, PCALL, XPCALL};
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::Call;
use crate::build::core::state::{OpenList, Slot};
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op, Region, ValueId};
use crate::layout::SLOT;
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

/// A longer list is left to `table.unpack` or `string.byte` itself.
pub(super) const MOST_UNPACKED: usize = 256;

impl Builder<'_> {
    /// Builds a call to an intrinsic, or returns false having built nothing.
    pub fn build_intrinsic(&mut self, intrinsic: Intrinsic, call: Call) -> Built<bool> {
        let fixed: Vec<_> = (call.slot + 1..call.arguments.end).map(|index| self.read(index)).collect();
        match (intrinsic, &fixed[..]) {
            (Intrinsic::Pcall, [_, ..]) if !self.site().has_caught_error() => self.protected_call(call, None)?,
            (Intrinsic::Xpcall, &[_, handler, ..]) if !self.site().has_caught_error() => {
                self.protected_call(call, Some(handler))?
            }
            (Intrinsic::Next, &[table, ref key @ ..])
                if call.count().is_some() && call.wanted.is_some() && self.may_be(table, Tag::Table) =>
            {
                self.next(call, table, key.first().copied().unwrap_or(Lua::NIL))?;
            }
            (Intrinsic::Select, &[selector, ..]) => return self.select(call, selector),
            (Intrinsic::Assert, &[condition, ..]) => {
                self.guard(Condition::Greater, condition.tag, ValueId::of_tag(Tag::False), Reason::Declined)?;
                self.deliver(call.slot + 1, call.arguments, call.slot, call.wanted)?;
            }
            _ if call.count().is_none() => return Ok(false),
            (Intrinsic::Search(search), _) => return self.search_string(search, call, &fixed),
            _ => match self.intrinsic_results(intrinsic, &fixed, call.wanted)? {
                Some(results) => self.give(call, &results)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    pub fn may_be(&self, value: Lua, tag: Tag) -> bool {
        self.tags_of(value).contains(tag)
    }

    fn intrinsic_results(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Lua],
        wanted: Option<usize>,
    ) -> Built<Option<Vec<Lua>>> {
        use Intrinsic::*;
        let is_table = arguments.first().is_some_and(|&first| self.may_be(first, Tag::Table));
        // After one failure a list may have a metatable. After two it probably has holes, and is left to the library.
        let (expects_list, is_trusted) = (is_table && self.bets_on(Bet::Intrinsic), self.bets_on(Bet::PlausibleSizes));
        Ok(Some(match (intrinsic, arguments) {
            (Type, &[value, ..]) => vec![self.type_name(value)],
            (Ipairs, &[subject, ..]) => {
                let is_raw = self.oracle.dialect().library.tables_are_raw;
                if is_raw && !is_table {
                    return Ok(None);
                }
                let subject = if is_raw { self.expect_tag(subject, Tag::Table)? } else { subject };
                if self.may_be(subject, Tag::CData) {
                    self.guard(Condition::NotEqual, subject.tag, ValueId::of_tag(Tag::CData), Reason::Declined)?;
                }
                vec![self.constant(Constant::builtin(&IPAIRS_STEP)), subject, Lua::new(Tag::Integer, ValueId::ZERO)]
            }
            (Pairs, &[subject, ..]) if is_table => {
                let table = self.expect_tag(subject, Tag::Table)?;
                if !self.oracle.dialect().library.tables_are_raw {
                    self.guard_lacks(table, Event::Pairs)?;
                }
                let closing = self.oracle.dialect().library.pairs_has_closing_value.then_some(Lua::NIL);
                [self.constant(Constant::builtin(&NEXT)), table, Lua::NIL].into_iter().chain(closing).collect()
            }
            (RawGet, &[table, key, ..]) if is_table => {
                let table = self.expect_tag(table, Tag::Table)?;
                vec![self.own_value(table, key, TagSet::ANY, true)?]
            }
            (RawSet, &[table, key, value, ..]) if is_table => {
                let table = self.expect_tag(table, Tag::Table)?;
                let table = self.escape(table);
                self.raw_set(table.payload, key, value)?;
                vec![table]
            }
            (RawEqual, &[left, right, ..]) => {
                let arguments = self.arguments(&[], &[left, right]);
                let result = self.emit(Op::Helper(Helper::RawEqual), &arguments);
                vec![self.boolean(Condition::NotEqual, result, ValueId::ZERO)]
            }
            (RawLen, &[table, ..]) if is_table => {
                let table = self.expect_tag(table, Tag::Table)?;
                vec![self.raw_length(table)?]
            }
            (GetMetatable, &[object, ..]) if is_table => vec![self.get_metatable(object)?],
            (SetMetatable, &[table, metatable, ..]) if is_table && self.may_be(metatable, Tag::Table) => {
                vec![self.set_metatable(table, metatable)?]
            }
            (TableInsert, &[table, value]) if expects_list => self.append_element(table, value).map(|()| Vec::new())?,
            (TableRemove, &[table]) if expects_list => vec![self.remove_last(table, wanted)?],
            (TableInsert, &[table, position, value]) if expects_list && self.may_be_number(position) => {
                self.insert_at(table, position, value).map(|()| Vec::new())?
            }
            (TableRemove, &[table, position]) if expects_list && self.may_be_number(position) => {
                vec![self.remove_at(table, position)?]
            }
            (MathRandom, _) => return Ok(self.random(arguments)?.map(|result| vec![result])),
            (TableNew, &[elements, fields]) if elements.is(Tag::Integer) && fields.is(Tag::Integer) && is_trusted => {
                vec![self.new_sized_table(elements.payload, fields.payload)?]
            }
            (TableCreate, &[elements, ref rest @ ..])
                if arguments.iter().all(|size| size.is(Tag::Integer)) && is_trusted =>
            {
                vec![
                    self.new_sized_table(
                        elements.payload,
                        rest.first().map_or(ValueId::ZERO, |fields| fields.payload),
                    )?,
                ]
            }
            (StringByte, &[string, first, last]) if first != last => return self.bytes([string, first, last], wanted),
            (Buffer(method), _) => return self.buffer_method(method, arguments),
            (TableUnpack, &[table]) if expects_list => return self.unpack(table, wanted),
            _ => return Ok(self.scalar_intrinsic(intrinsic, arguments, wanted)?.map(|result| vec![result])),
        }))
    }

    fn type_name(&mut self, value: Lua) -> Lua {
        match value.known_tag() {
            Some(tag) => self.constant(self.oracle.type_name(tag)),
            None => Lua::new(Tag::String, self.emit(Op::TypeName, &[value.tag])),
        }
    }

    fn next(&mut self, call: Call, table: Lua, key: Lua) -> Built {
        let table = self.expect_tag(table, Tag::Table)?;
        let table = self.escape(table).payload;
        let position = if key.is(Tag::Nil) {
            ValueId::ZERO
        } else {
            let arguments = self.arguments(&[table], &[key]);
            self.ask(Helper::PositionAfter, &arguments)?
        };
        self.reserve_slots(call.slot + 2);
        let results = self.stack_address(call.slot);
        let found = self.advance(table, position, results);
        let split = self.split(Condition::NotEqual, found, ValueId::ZERO);
        let entry = |builder: &mut Self| {
            let pair = [0, 1].map(|index| builder.load(Cell::stack(call.slot + index)));
            builder.give(call, &pair)
        };
        self.either(split, entry, |builder| builder.give(call, &[Lua::NIL]))
    }

    /// `pcall`, or `xpcall` with its handler, becomes an inline frame. An error finds that frame by its link, and
    /// materializes it.
    fn protected_call(&mut self, call: Call, handler: Option<Lua>) -> Built {
        if let Some(handler) = handler {
            let (bit, functions) = self.membership(handler.tag, TagSet::FUNCTIONS);
            self.guard(Condition::Overlapping, bit, functions, Reason::Type)?;
        }
        self.guard_nesting(1 + usize::from(call.link.is_counted()))?;
        self.snapshot();
        let (builtin, kind, arguments) = if handler.is_some() {
            let function = self.read(call.slot + 1);
            self.put(call.slot + 2, Slot::holding(function));
            (&XPCALL, LinkKind::Handled, call.arguments)
        } else {
            (&PCALL, LinkKind::Protected, self.move_list(call.slot + 1, call.arguments, call.slot + 2))
        };
        self.put(call.slot, Slot::DEAD);
        self.put(call.slot + 1, Slot::holding(handler.unwrap_or(Lua::NIL)));
        let function = self.constant(Constant::builtin(builtin));
        self.frames.push(call.frame(function));
        let wanted = call.wanted.map(|wanted| wanted.saturating_sub(1));
        let inner = Call { slot: call.slot + 2, arguments, link: Link::new(kind, 2), wanted, ..call };
        let callee = self.read(inner.slot);
        // A builtin gets a real call, not its intrinsic. That might exit, and no exit may follow the moving of
        // arguments.
        let result = if callee.is(Tag::Closure) {
            self.call_unprofiled(inner)
        } else {
            self.emit_call(inner, crate::ir::Callee::Any, Some(callee.tag))
        };
        self.frames.pop();
        result?;
        self.put(call.slot + 1, Slot::holding(Lua::boolean(true)));
        let results = self.state.open.unwrap_or(OpenList::ending_at(inner.slot + wanted.unwrap_or(0)));
        self.deliver(call.slot + 1, results, call.slot, call.wanted)
    }

    fn select(&mut self, call: Call, selector: Lua) -> Built<bool> {
        let (first, list) = (call.slot + 2, call.arguments);
        let count = self.add(list.more.unwrap_or(ValueId::ZERO), (list.end - first) as i64);
        let known = self.known_value(selector);
        if known.and_then(Constant::as_bytes) == Some(b"#") {
            self.give(call, &[Lua::new(Tag::Integer, count)])?;
        } else if let Some(position) = known
            .and_then(Constant::as_integer)
            .filter(|&position| position >= 1 && position as usize <= list.end - first + 1)
        {
            self.deliver(first + position as usize - 1, list, call.slot, call.wanted)?;
        } else if call.wanted == Some(1) && self.may_be_number(selector) {
            let position = self.convert_to_integer(selector)?;
            let index = self.add(position, -1);
            self.guard(Condition::Below, index, count, Reason::Bounds)?;
            self.store_list(first, list);
            let (start, size) = (self.stack_address(first), self.integer(SLOT.into()));
            let offset = self.emit(Op::Multiply, &[index, size]);
            let slot = self.emit(Op::Add, &[start, offset]);
            let value = self.load(Cell::Slot(slot, 0, Region::Stack));
            self.give(call, &[value])?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `table.unpack`, where the site has always had as many results.
    fn unpack(&mut self, table: Lua, wanted: Count) -> Built<Option<Vec<Lua>>> {
        let Some(count) = wanted.or_else(|| self.site().only_count()) else {
            return Ok(None);
        };
        let (table, length) = self.plain_list(table, &[Event::Len, Event::Index])?;
        let expected = self.count(count);
        self.guard(
            if wanted.is_none() { Condition::Equal } else { Condition::GreaterOrEqual },
            length,
            expected,
            Reason::Count,
        )?;
        // The values that are not wanted would have to fit in the stack too.
        let most = self.count(count.max(MOST_UNPACKED));
        self.guard(Condition::LessOrEqual, length, most, Reason::Count)?;
        let load = |index: usize| match self.virtual_table(table) {
            Some(unallocated) => unallocated.elements()[index],
            None => {
                let key = self.count(index + 1);
                let cell = self.element(table.payload, key);
                self.load(cell)
            }
        };
        Ok(Some((0..count).map(load).collect()))
    }
}
