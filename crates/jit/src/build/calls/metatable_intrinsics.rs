//! `getmetatable` and `setmetatable`. Like the interpreter, they let objects share a metatable that each would have had
//! to itself, and never give such a one out (`semantics/shared_metatables.rs` in the VM).

use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::Tag;

use crate::build::core::facts::Fact;
use crate::build::core::member;
use crate::build::{Builder, Built};
use crate::ir::{AliasSet, Condition, Lua, Op, ValueId};
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

impl Builder<'_> {
    pub(super) fn get_metatable(&mut self, object: Lua) -> Built<Lua> {
        let table = self.expect_tag(object, Tag::Table)?;
        self.guard_lacks(table, Event::Metatable)?;
        let metatable = self.metatable(table);
        let split = self.split(Condition::Equal, metatable, ValueId::ZERO);
        self.choose(split, |_| Ok(Lua::NIL), |builder| builder.own_metatable(table, metatable))
    }

    fn own_metatable(&mut self, table: Lua, metatable: ValueId) -> Built<Lua> {
        let (present, shared) = (Lua::new(Tag::Table, metatable), self.count(member::SHARED_METATABLE.into()));
        let is_new = matches!(self.graph[metatable].op, Op::Allocate(_));
        if is_new || self.known_table(metatable).is_some_and(|known| !known.is_shared()) {
            return Ok(present);
        }
        if self.bets_on(Bet::OwnMetatables) {
            self.guard_member(metatable, member::SHAPE_FLAGS, Condition::Disjoint, shared, Reason::Metatable);
            return Ok(present);
        }
        let (address, flags) = (self.escape(table).payload, self.load_member(metatable, member::SHAPE_FLAGS));
        let [own, shared] = self.split(Condition::Disjoint, flags, shared);
        let unshare = |builder: &mut Self| {
            let own = builder.ask(Helper::Unshare, &[address])?;
            builder.clobber(AliasSet::METATABLES);
            Ok(Lua::new(Tag::Table, own))
        };
        let split = [own, self.cold(shared)];
        self.choose(split, |_| Ok(present), unshare)
    }

    /// The shared metatable that serves for the current call's second argument, if any does.
    fn shared_in_place_of(&mut self, metatable: Lua) -> Option<Lua> {
        let class = self.known_value(self.virtual_handler(metatable, Event::Index)?)?.as_table()?;
        let prototype = self.function().prototype;
        let argument = prototype.fresh_argument(self.pc())?;
        if prototype.is_inspected() {
            return None;
        }
        // By way of `__call`, the arguments are not those that the source has.
        if self.site().has_called_metamethod() || self.state.slot(self.slot_of(argument)).value != metatable {
            return None;
        }
        Some(self.constant(self.oracle.shared_metatable(class)?))
    }

    pub(super) fn set_metatable(&mut self, table: Lua, metatable: Lua) -> Built<Lua> {
        let (table, metatable) = (self.expect_tag(table, Tag::Table)?, self.expect_tag(metatable, Tag::Table)?);
        self.guard_lacks(table, Event::Metatable)?;
        let metatable = self.shared_in_place_of(metatable).unwrap_or(metatable);
        let is_never_finalized = self.oracle.dialect().collection.finalizes_only_userdata;
        let is_harmless =
            [Event::Gc, Event::Mode].map(|event| self.virtual_handler(metatable, event)) == [Some(Lua::NIL); 2];
        if let Some(unallocated) = self.virtual_table_mut(table)
            && is_harmless
        {
            unallocated.contents[0] = metatable;
            return Ok(table);
        }
        let metatable = self.escape(metatable);
        let known = self.known_metatable(metatable.payload);
        let mut lacks = |event| known.and_then(|known| self.oracle.handler(known, event)).is_some_and(Constant::is_nil);
        let (has_no_finalizer, is_strong) = (is_never_finalized || lacks(Event::Gc), lacks(Event::Mode));
        if has_no_finalizer
            && is_strong
            && let Some(unallocated) = self.virtual_table_mut(table)
        {
            unallocated.contents[0] = metatable;
            return Ok(table);
        }
        if !has_no_finalizer && !is_harmless {
            self.check(Op::GuardLacks(Event::Gc), &[metatable.payload], Reason::Metatable);
        }
        let table = self.escape(table);
        if self.known_shape(table.payload).is_none_or(ShapeId::is_watched) {
            let watched = self.count(ShapeId::WATCHED as usize);
            self.guard_member(table.payload, member::SHAPE, Condition::Disjoint, watched, Reason::Shape);
        }
        self.store_member(table.payload, member::METATABLE, metatable.payload);
        self.barrier(table.payload, metatable);
        self.clobber_where(
            AliasSet::METATABLES,
            |builder, fact| matches!(fact, Fact::Metatable(other) if builder.may_be_same(other, table.payload)),
        );
        self.learn_word(Fact::Metatable(table.payload), metatable.payload);
        Ok(table)
    }
}
