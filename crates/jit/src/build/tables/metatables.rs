//! Dispatching on metatables, and calling metamethods.
//!
//! For `v + w`, there is one arm for each metatable that the site has seen `v` have, and an exit for any other. Within an
//! arm the metatable is a constant, so the oracle can give its `__add` under a watchpoint, and that call may be inlined.
//!
//! Where the metatables are too many, or the handler is not known to be a function, the code calls the operation's
//! *general form*: the VM's own routine, which looks the handler up each time. Either call is set up above the frame, as
//! the interpreter sets it up, so an exit or an error inside the handler finds the stack that it expects.

use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::calls::Call;
use crate::build::core::facts::Fact;
use crate::build::core::join::Join;
use crate::build::core::state::{OpenList, Slot};
use crate::build::{Builder, Built};
use crate::ir::{Address, Callee, Condition, Lua, Op, Region, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant, Metatable, Site};

impl Builder<'_> {
    /// The address of the metatable of a value whose tag is known, or 0.
    pub fn metatable(&mut self, value: Lua) -> ValueId {
        let value = self.resolve(value);
        if let Some(table) = self.virtual_table(value) {
            return self.escape(table.metatable()).payload;
        }
        let tag = value.known_tag().expect("the caller has fixed the tag");
        if matches!(tag, Tag::Table | Tag::Userdata) {
            return self.recall(Fact::Metatable(value.payload));
        }
        let address = Address::Vm(layout::VM_TYPE_METATABLES + 8 * tag.basic_type() as i32);
        match self.oracle.type_metatable(tag) {
            Some(metatable) => self.metatable_constant(metatable),
            None => self.emit(Op::Load(address, Width::Bits64, Region::Metatable), &[]),
        }
    }

    fn metatable_constant(&mut self, metatable: Metatable) -> ValueId {
        metatable.map_or(ValueId::ZERO, |metatable| self.constant(metatable).payload)
    }

    pub fn known_metatable(&self, address: ValueId) -> Option<Metatable> {
        if address == ValueId::ZERO { Some(None) } else { self.known_table(address).map(Some) }
    }

    /// The metatables that `site` has seen, unless they are too many.
    pub fn seen_metatables(&self, site: Site) -> Option<Vec<Metatable>> {
        if self.bets_on(Bet::Metatables) { site.metatables() } else { None }
    }

    /// The metatables to expect of `object`: the one that it is known to have, or those that `site` has seen.
    pub fn expected_metatables(&mut self, object: Lua, site: Site) -> Option<Vec<Metatable>> {
        let address = self.metatable(object);
        match (self.known_metatable(address), self.known_value(object)) {
            (Some(known), _) => Some(vec![known]),
            (_, Some(object)) if self.bets_on(Bet::ConstantStaysAlike) => {
                Some(vec![self.oracle.present_metatable(object)])
            }
            _ => self.seen_metatables(site),
        }
    }

    pub fn expect_metatable(&mut self, object: Lua, expected: Metatable) -> Built {
        let (address, constant) = (self.metatable(object), self.metatable_constant(expected));
        self.guard(Condition::Equal, address, constant, Reason::Metatable)?;
        if address != constant {
            self.learn_word(Fact::Metatable(self.resolve(object).payload), constant);
        }
        Ok(())
    }

    /// Builds an arm for each metatable that `object` may have, and exits for any other.
    pub fn on_metatables(
        &mut self,
        object: Lua,
        cases: &[Metatable],
        mut build: impl FnMut(&mut Self, Metatable) -> Built<Lua>,
    ) -> Built<Lua> {
        let address = self.metatable(object);
        self.on_tables(address, cases, |builder, case| {
            if builder.known_metatable(address).is_none() {
                let constant = builder.metatable_constant(case);
                builder.learn_word(Fact::Metatable(builder.resolve(object).payload), constant);
            }
            build(builder, case)
        })
    }

    /// Builds an arm for each table that may be at `address`, and exits for any other.
    pub fn on_tables(
        &mut self,
        address: ValueId,
        cases: &[Metatable],
        mut build: impl FnMut(&mut Self, Metatable) -> Built<Lua>,
    ) -> Built<Lua> {
        let (mut results, mut rest) = (Join::new(), Some(self.suspend()));
        for (index, &case) in cases.iter().enumerate() {
            let Some(edge) = rest.take() else { break };
            self.resume(edge);
            let (constant, is_last) = (self.metatable_constant(case), index + 1 == cases.len());
            let [matched, others] = self.split_case(address, constant, is_last.then_some(Reason::Metatable))?;
            rest = others;
            self.value_arm(matched, &mut results, |builder| build(builder, case))?;
        }
        self.join_values(results)
    }

    /// The handler that a virtual table has for `event`.
    pub fn virtual_handler(&self, metatable: Lua, event: Event) -> Option<Lua> {
        let table = self.virtual_table(metatable)?;
        Some(
            self.oracle.slot_of_handler(table.table().shape, event).map_or(Lua::NIL, |index| table.contents[1 + index]),
        )
    }

    /// The handler that a virtual table has for `event`, where its metatable is virtual too.
    pub fn handler_of_virtual(&self, object: Lua, event: Event) -> Option<Lua> {
        self.virtual_handler(self.virtual_table(object)?.metatable(), event)
    }

    /// Whether `object` is known to have no handler for `event`.
    pub fn is_known_to_lack(&mut self, object: Lua, event: Event) -> bool {
        if let Some(handler) = self.handler_of_virtual(object, event) {
            return handler.is(Tag::Nil);
        }
        let address = self.metatable(object);
        self.known_metatable(address)
            .and_then(|metatable| self.oracle.handler(metatable, event))
            .is_some_and(Constant::is_nil)
    }

    /// Exits if `object` has a handler for `event`.
    pub fn guard_lacks(&mut self, object: Lua, event: Event) -> Built {
        if !self.is_known_to_lack(object, event) {
            let address = self.metatable(object);
            self.guard_metatable_lacks(address, event)?;
        }
        Ok(())
    }

    pub fn guard_metatable_lacks(&mut self, metatable: ValueId, event: Event) -> Built {
        self.check(Op::GuardLacks(event), &[metatable], Reason::Metatable);
        Ok(())
    }

    /// Sets up a call above the frame, as the interpreter does for a metamethod of the instruction at `site`.
    pub fn metamethod_call(&mut self, site: Site, remaining: usize, function: Lua, arguments: &[Lua]) -> Call {
        self.snapshot();
        let base = self.function().base;
        let slot = self.state.slots.len().max(base + self.function().prototype.frame_size()) + 1;
        for (index, &value) in std::iter::once(&function).chain(arguments).enumerate() {
            self.put(slot + index, Slot::holding(self.resolve(value)));
        }
        let link = Link::new(LinkKind::Metamethod, slot - (base - 1));
        Call {
            slot,
            arguments: OpenList::ending_at(slot + 1 + arguments.len()),
            link,
            site,
            remaining,
            wanted: Some(1),
        }
    }

    pub fn metamethod_result(&mut self, call: Call, open: Option<OpenList>) -> Lua {
        let result = self.read(call.slot);
        self.state.slots.truncate(call.slot - 1);
        self.state.open = open;
        result
    }

    pub fn call_handler(&mut self, site: Site, handler: Constant, arguments: &[Lua]) -> Built<Lua> {
        self.guard_room_to_inline()?;
        let function = self.constant(handler);
        self.call_metamethod(site, 0, function, arguments)
    }

    pub fn call_metamethod(&mut self, site: Site, remaining: usize, function: Lua, arguments: &[Lua]) -> Built<Lua> {
        let open = self.state.open;
        let call = self.metamethod_call(site, remaining, function, arguments);
        self.call_unprofiled(call)?;
        Ok(self.metamethod_result(call, open))
    }

    /// The VM's general form of the current instruction's operation.
    pub fn general_form(&mut self, event: Event, operands: &[Lua]) -> Built<Lua> {
        self.general_form_at(self.site(), 0, event, operands)
    }

    pub fn general_form_at(&mut self, site: Site, remaining: usize, event: Event, operands: &[Lua]) -> Built<Lua> {
        let open = self.state.open;
        let call = self.metamethod_call(site, remaining, Lua::NIL, operands);
        self.emit_call(call, Callee::Operation(event), None)?;
        Ok(self.metamethod_result(call, open))
    }

    /// Calls the first operand's handler if the second has the same metatable. Another may have the same handler too.
    fn compare_if_alike(&mut self, event: Event, own: Metatable, handler: Constant, operands: [Lua; 2]) -> Built<Lua> {
        let (site, own, other) = (self.site(), self.metatable_constant(own), self.metatable(operands[1]));
        let [alike, unlike] = self.split(Condition::Equal, other, own);
        let unlike = self.cold(unlike);
        self.choose(
            [alike, unlike],
            |builder| builder.call_handler(site, handler, &operands),
            |builder| builder.general_form(event, &operands),
        )
    }

    /// An operator whose operands are expected to have a metamethod for it.
    pub fn operator_metamethod(
        &mut self,
        site: Site,
        event: Event,
        mut operands: [Lua; 2],
        seen: [TagSet; 2],
    ) -> Built<Lua> {
        if let Some(result) = self.operate_on_c_data(site, event, operands)? {
            return Ok(result);
        }
        operands[0] = self.speculate(operands[0], seen[0])?;
        let is_object = |value: Lua| value.is(Tag::Table) || value.is(Tag::Userdata);
        let dialect = self.oracle.dialect();
        let needs_both = dialect.runtime.compares_only_alike && matches!(event, Event::Eq | Event::Lt | Event::Le);
        if !is_object(operands[0]) || needs_both {
            operands[1] = self.speculate(operands[1], seen[1])?;
        }
        let asks_only_userdata = event == Event::Len && !dialect.runtime.asks_tables_for_length;
        if needs_both && operands[0].tag != operands[1].tag || asks_only_userdata && !operands[0].is(Tag::Userdata) {
            return self.general_form_at(site, 0, event, &operands);
        }
        let first_has_none =
            self.is_number(operands[0]) && self.is_known_to_lack(Lua::new(Tag::Integer, ValueId::ZERO), event);
        let owner = Some(operands[usize::from(first_has_none)]).filter(|&owner| is_object(owner));
        let Some((owner, cases)) = owner.and_then(|owner| Some((owner, self.expected_metatables(owner, site)?))) else {
            return self.general_form_at(site, 0, event, &operands);
        };
        self.on_metatables(owner, &cases, |builder, metatable| {
            match builder.oracle.handler(metatable, event).filter(|handler| handler.tag().is_function()) {
                Some(handler) if needs_both => builder.compare_if_alike(event, metatable, handler, operands),
                Some(handler) if asks_only_userdata => builder.call_handler(site, handler, &[operands[0], Lua::NIL]),
                Some(handler) => builder.call_handler(site, handler, &operands),
                None => builder.general_form_at(site, 0, event, &operands),
            }
        })
    }
}
