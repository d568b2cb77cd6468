//! Stores that change an array part's length or make holes in it, and `table.insert` and `table.remove`.
//!
//! Appending to a dense array and removing its last element are done inline. So is clearing an element of an array that
//! already has holes. Everything else calls the VM, which keeps the table's nominal sizes.

use gibbous_bytecode::dialect::TableRules;
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::table::{ArrayHeader, FIRST_CAPACITY};
use gibbous_vm::value::Tag;

use crate::build::core::facts::Fact;
use crate::build::core::join::{Edge, Join};
use crate::build::core::member;
use crate::build::{Builder, Built, survive};
use crate::ir::{AliasSet, Condition, Lua, Op, ValueId};
use crate::oracle::Bet;
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn table_rules(&self) -> TableRules {
        self.oracle.dialect().runtime.table_rules
    }

    /// The flags of a table's array part, which are zero if it is dense.
    pub fn array_flags(&mut self, table: ValueId) -> ValueId {
        if self.state.facts.get(Fact::Dense(table)).is_some() {
            return ValueId::ZERO;
        }
        let array = self.recall(Fact::Array(table));
        self.load_member(array, member::ARRAY_FLAGS)
    }

    pub fn guard_dense(&mut self, table: ValueId) {
        if self.state.facts.get(Fact::Dense(table)).is_none() {
            let array = self.recall(Fact::Array(table));
            self.guard_member(array, member::ARRAY_FLAGS, Condition::Equal, ValueId::ZERO, Reason::Bounds);
            self.learn_word(Fact::Dense(table), ValueId::ONE);
        }
    }

    pub fn guard_flags_lack(&mut self, table: ValueId, unwanted: u8) -> Built {
        let (flags, unwanted) = (self.array_flags(table), self.count(unwanted.into()));
        self.guard(Condition::Disjoint, flags, unwanted, Reason::Shape)
    }

    /// The path on which a table's array part hides no values, and the rare one on which it may.
    pub fn split_on_hiding(&mut self, table: ValueId) -> [Option<Edge>; 2] {
        let (flags, hiding) = (self.array_flags(table), self.count(ArrayHeader::HIDING.into()));
        let [plain, hiding] = self.split(Condition::Disjoint, flags, hiding);
        [plain, self.cold(hiding)]
    }

    /// Notes that the program has cleared a key, or used one beyond the array part's length.
    pub fn reach_to(&mut self, table: ValueId, key: ValueId) {
        if self.table_rules() == TableRules::Lua54 && self.known_integer(key).is_none_or(|key| key > 0) {
            let array = self.recall(Fact::Array(table));
            self.emit(Op::Reach, &[table, array, key]);
            self.clobber(AliasSet::REACH);
        }
    }

    /// Forgets, of any table that may be this one, the facts in these classes for which `is_lost` holds.
    fn forget_of(&mut self, table: ValueId, classes: AliasSet, is_lost: fn(Fact) -> bool) {
        self.clobber_where(classes, |builder, fact| match fact {
            Fact::Array(other) | Fact::ArrayLength(other) | Fact::Dense(other) | Fact::Length(other) => {
                is_lost(fact) && builder.may_be_same(other, table)
            }
            _ => false,
        });
    }

    /// After a call to the VM that may have moved an array part, lengthened it or made holes in it.
    pub fn forget_array(&mut self, table: ValueId) {
        self.forget_of(table, AliasSet::ARRAYS, |_| true);
    }

    /// After something that may have shortened an array part.
    pub fn forget_length(&mut self, table: ValueId) {
        self.forget_of(table, AliasSet::BORDERS, |_| true);
    }

    /// Stores a value other than nil just after a dense array that has room, and otherwise does `otherwise`. The key is
    /// not in the array part, and the table has no `__newindex`.
    pub(super) fn append_or(
        &mut self,
        table: ValueId,
        key: ValueId,
        value: Lua,
        otherwise: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        let (index, length) = self.bounds(table, key);
        let (mut ended, mut others) = (Join::new(), Join::new());
        let append = |builder: &mut Self, others: &mut Join| {
            builder.go_on_if(Condition::Equal, index, length, others)?;
            let flags = builder.array_flags(table);
            builder.go_on_if(Condition::Equal, flags, ValueId::ZERO, others)?;
            let array = builder.recall(Fact::Array(table));
            let capacity = builder.load_member(array, member::ARRAY_CAPACITY);
            builder.go_on_if(Condition::Below, index, capacity, others)?;
            let limit = builder.append_limit(array);
            builder.go_on_if(Condition::Below, index, limit, others)?;
            builder.store_member(table, member::GREATER_ARRAY_LENGTH, key);
            builder.forget_of(table, AliasSet::ARRAYS, |fact| matches!(fact, Fact::ArrayLength(_) | Fact::Length(_)));
            builder.store_element(table, key, value);
            Ok(())
        };
        if survive(append(self, &mut others))?.is_some() {
            ended.push(self.suspend());
        }
        if !self.site().has_hashed() {
            others.iter().filter(|edge| !edge.is_placed).for_each(|edge| self.graph[edge.block].is_cold = true);
        }
        if survive(self.join(others).and_then(|()| otherwise(self)))?.is_some() {
            ended.push(self.suspend());
        }
        self.join(ended)
    }

    /// How long a dense array may get before the VM has to change its nominal size.
    fn append_limit(&mut self, array: ValueId) -> ValueId {
        let operands = [self.load_member(array, member::ARRAY_NOMINAL_SIZE), self.count(FIRST_CAPACITY)];
        self.emit(Op::Maximum, &operands)
    }

    /// Goes on where the condition holds, and adds the other path to `others`.
    pub fn go_on_if(&mut self, condition: Condition, left: ValueId, right: ValueId, others: &mut Join) -> Built {
        let [holds, fails] = self.split(condition, left, right);
        others.extend(fails);
        self.join(holds.into_iter().collect())
    }

    /// Stores a value other than nil under a key that is not in the array part, and is expected to belong there.
    fn extend_array(&mut self, table: ValueId, key: ValueId, value: Lua) -> Built {
        self.append_or(table, key, value, |builder| {
            let length = builder.ask(Helper::ExtendArray, &[table, key])?;
            builder.forget_array(table);
            builder.store_member(table, member::GREATER_ARRAY_LENGTH, length);
            builder.store_element(table, key, value);
            Ok(())
        })
    }

    /// Stores a value other than nil under an integer key that is not in the array part.
    pub fn store_beyond_array(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        let (site, is_wary) = (self.site(), !self.bets_on(Bet::KeyInArray));
        let is_hashed = site.has_hashed() || is_wary;
        if is_hashed && !site.has_grown() || is_wary && site.has_met_metatable() {
            return self.store_hashed(table, key, value);
        }
        self.guard_no_store_handler(table)?;
        if is_hashed {
            self.append_or(table.payload, key.payload, value, |builder| builder.store_hashed(table, key, value))
        } else {
            self.extend_array(table.payload, key.payload, value)
        }
    }

    fn guard_no_store_handler(&mut self, table: Lua) -> Built {
        if !self.site().has_met_metatable() && self.bets_on(Bet::NoMetatable) {
            self.expect_metatable(table, None)?;
        }
        self.guard_lacks(table, Event::NewIndex)
    }

    /// Stores nil under an integer key.
    pub fn clear_element(&mut self, table: Lua, key: Lua) -> Built {
        let (address, index) = (table.payload, key.payload);
        let beyond = |builder: &mut Self| {
            builder.reach_to(address, index);
            if builder.site().has_hashed() || !builder.bets_on(Bet::KeyInArray) {
                return builder.store_hashed(table, key, Lua::NIL);
            }
            if builder.table_rules() == TableRules::LuaJit {
                // Any higher key would take a node.
                let size = builder.nominal_size(address);
                builder.guard(Condition::LessOrEqual, index, size, Reason::Bounds)?;
            }
            // A read-only table is a dictionary.
            builder.guard_lacks_low_keys(address)?;
            builder.guard_flags_lack(address, ArrayHeader::HIDING)?;
            builder.guard_no_store_handler(table)
        };
        let by_helper = |builder: &mut Self| {
            builder.ask(Helper::ClearElement, &[address, index])?;
            builder.forget_length(address);
            builder.forget_element(address, index, Lua::NIL);
            Ok(())
        };
        let within = |builder: &mut Self| {
            let flags = builder.array_flags(address);
            let dense = |builder: &mut Self| {
                let length = builder.recall(Fact::ArrayLength(address));
                let [last, inner] = builder.split(Condition::Equal, index, length);
                let inner = builder.cold(inner);
                builder.either([last, inner], |builder| builder.drop_last(address, index), by_helper)
            };
            let with_holes = |builder: &mut Self| {
                builder.reach_to(address, index);
                builder.store_checked_element(table, index, Lua::NIL)
            };
            let split = builder.split(Condition::Equal, flags, ValueId::ZERO);
            builder.either(split, dense, with_holes)
        };
        let split = self.split_on_bounds(address, index);
        self.either(split, within, beyond)
    }

    fn nominal_size(&mut self, table: ValueId) -> ValueId {
        let array = self.recall(Fact::Array(table));
        self.load_member(array, member::ARRAY_NOMINAL_SIZE)
    }

    /// Removes the last element of a dense array. Its tag stays.
    fn drop_last(&mut self, table: ValueId, length: ValueId) -> Built {
        if self.table_rules() == TableRules::Lua55 {
            // These are the lengths at which `Table::prepare_to_shorten` has anything to do.
            let size = self.nominal_size(table);
            self.rarely(Condition::Below, size, length, |builder| {
                let two = builder.count(2);
                builder.rarely(Condition::Below, two, length, |builder| {
                    builder.emit(Op::Helper(Helper::PrepareToShorten), &[table]);
                    Ok(())
                })
            })?;
        }
        self.reach_to(table, length);
        let shorter = self.add(length, -1);
        self.store_member(table, member::ARRAY_LENGTH, shorter);
        self.forget_of(table, AliasSet::BORDERS, |fact| !matches!(fact, Fact::Dense(_)));
        self.forget_element(table, length, Lua::NIL);
        self.learn_word(Fact::ArrayLength(table), shorter);
        Ok(())
    }

    /// A table that has no holes and none of these metamethods, if the library asks for those, and its length.
    pub fn plain_list(&mut self, table: Lua, events: &[Event]) -> Built<(Lua, ValueId)> {
        let table = self.expect_tag(table, Tag::Table)?;
        if !self.oracle.dialect().library.tables_are_raw {
            if self.bets_on(Bet::NoMetatable) && self.virtual_table(table).is_none() {
                self.expect_metatable(table, None)?;
            }
            events.iter().try_for_each(|&event| self.guard_lacks(table, event))?;
        }
        let length = self.length_of_list(table);
        Ok((self.resolve(table), length))
    }

    /// `table.insert` with two arguments.
    pub fn append_element(&mut self, table: Lua, value: Lua) -> Built {
        self.guard(Condition::NotEqual, value.tag, ValueId::ZERO, Reason::Type)?;
        let (table, length) = self.plain_list(table, &[Event::Len, Event::NewIndex])?;
        let key = self.add(length, 1);
        if self.set_virtual_element(table, Lua::new(Tag::Integer, key), self.resolve(value)) {
            return Ok(());
        }
        let (table, value) = (self.escape(table).payload, self.escape(value));
        self.guard_dense(table);
        self.extend_array(table, key, value)
    }

    /// `table.remove` with one argument.
    pub fn remove_last(&mut self, table: Lua, wanted: Option<usize>) -> Built<Lua> {
        let (table, length) = self.plain_list(table, &[Event::Len, Event::Index, Event::NewIndex])?;
        let table = self.escape(table).payload;
        self.guard_dense(table);
        let [empty, filled] = self.split(Condition::Equal, length, ValueId::ZERO);
        let remove = |builder: &mut Self| {
            let cell = builder.element(table, length);
            let value = builder.load(cell);
            builder.drop_last(table, length).map(|()| value)
        };
        self.choose([filled, empty], remove, |builder| match builder.oracle.dialect().library.tables_are_raw {
            // There is no result at all, which is nil only if a fixed number are wanted.
            true if wanted.is_none() => Err(builder.leave(Reason::Count)),
            true => Ok(Lua::NIL),
            // Removing from an empty table reads and clears key 0.
            false => builder.guard_lacks_low_keys(table).map(|()| Lua::NIL),
        })
    }

    /// `table.insert` with a position. The value is appended, and then goes to its place.
    pub fn insert_at(&mut self, table: Lua, position: Lua, value: Lua) -> Built {
        self.guard(Condition::NotEqual, value.tag, ValueId::ZERO, Reason::Type)?;
        let position = self.convert_to_integer(position)?;
        let (table, length) = self.plain_list(table, &[Event::Len, Event::Index, Event::NewIndex])?;
        let (index, key) = (self.add(position, -1), self.add(length, 1));
        self.guard(Condition::Below, index, key, Reason::Declined)?;
        let (table, value) = (self.escape(table).payload, self.escape(value));
        self.guard_dense(table);
        self.extend_array(table, key, value)?;
        self.reposition(table, length, index);
        Ok(())
    }

    /// `table.remove` with a position. The element goes to the end, and is dropped there.
    pub fn remove_at(&mut self, table: Lua, position: Lua) -> Built<Lua> {
        let position = self.convert_to_integer(position)?;
        let (table, length) = self.plain_list(table, &[Event::Len, Event::Index, Event::NewIndex])?;
        let (index, last) = (self.add(position, -1), self.add(length, -1));
        self.guard(Condition::Below, index, length, Reason::Declined)?;
        let table = self.escape(table).payload;
        self.guard_dense(table);
        let cell = self.element(table, position);
        let value = self.load(cell);
        self.reposition(table, index, last);
        self.drop_last(table, length).map(|()| value)
    }

    fn reposition(&mut self, table: ValueId, from: ValueId, to: ValueId) {
        self.emit(Op::Helper(Helper::Reposition), &[table, from, to]);
        self.clobber(AliasSet::ELEMENTS);
    }

    /// Tells the VM of a field that is about to be added, if the table has had elements.
    pub fn admit_field(&mut self, table: ValueId, value: Lua) -> Built {
        let array = self.recall(Fact::Array(table));
        // The pointer is a constant only in a table that this code has just allocated with no array part, and such a
        // table has never had elements.
        if value.is(Tag::Nil) || self.known_integer(array).is_some() {
            return Ok(());
        }
        if !self.site().has_added_field_to_list() && self.bets_on(Bet::NeverAList) {
            self.guard_member(array, member::ARRAY_FIRST_TAG, Condition::Equal, ValueId::ZERO, Reason::Shape);
            return Ok(());
        }
        let first_tag_and_flags = self.load_member(array, member::ARRAY_FIRST_TAG);
        self.rarely(Condition::NotEqual, first_tag_and_flags, ValueId::ZERO, |builder| {
            builder.ask(Helper::AdmitField, &[table, value.tag])?;
            builder.forget_array(table);
            builder.forget_length(table);
            builder.clobber(AliasSet::ELEMENTS);
            Ok(())
        })
    }
}
