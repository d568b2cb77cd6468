//! The call ladder: choosing between inlining, an intrinsic, and a real call, for each target that a site has seen.

use gibbous_vm::cache::{Site, SitePtr, Target};
use gibbous_vm::call::MOST_NESTING;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::join::Join;
use super::state::{OpenList, Slot};
use super::types::{Cell, only_count};
use super::{Builder, Built};
use crate::ir::{Address, AliasSet, Callee, Condition, Exit, InlineFrame, Lua, Op, Region, ValueId, Width};
use crate::layout;
use crate::runtime::Helper;

/// A call whose function and arguments are in the state's slots. Its results take their place.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub slot: usize,
    pub arguments: OpenList,
    /// The callee's link as the interpreter would make it, with what lies below the frame of a metamethod.
    pub link: Link,
    pub site: SitePtr,
    pub remaining: usize,
    /// None for all the results.
    pub wanted: Option<usize>,
}

impl Call {
    pub fn frame(&self, function: Lua) -> InlineFrame {
        InlineFrame { slot: self.slot, function, link: self.link, site: self.site, remaining: self.remaining }
    }

    pub fn tail_called(self) -> Call {
        Call { link: self.link.tail_called(), ..self }
    }

    /// The number of arguments, if that is fixed.
    pub fn count(&self) -> Option<usize> {
        self.arguments.more.is_none().then(|| self.arguments.end - self.slot - 1)
    }
}

/// What to do with a Lua function once it is known which: call it, or tail-call it.
pub(super) type Enter<'b> = fn(&mut Builder<'b>, Call, Lua, Option<Gc<Prototype>>) -> Built;

impl<'b> Builder<'b> {
    /// The call that the current instruction makes.
    pub(super) fn current_call(&self) -> Call {
        let (site, slot) = (self.site(), self.function().base + self.instruction().a());
        let arguments = self.state.open.filter(|_| site.b == 0).unwrap_or(OpenList::ending_at(slot + site.b as usize));
        Call {
            slot,
            arguments,
            link: Link::interpreted(site),
            site,
            remaining: 0,
            wanted: (site.c as usize).checked_sub(1),
        }
    }

    pub(super) fn build_call(&mut self) -> Built {
        self.call_profiled(self.current_call(), Self::call_lua)
    }

    /// The prototype of a closure that is a constant, or that this code has made.
    fn known_prototype(&self, callee: Lua) -> Option<Gc<Prototype>> {
        let model = self
            .state
            .removed(callee)
            .filter(|_| callee.is(Tag::Closure))
            .map_or(callee, |closure| closure.contents[0]);
        let constant = self.known_value(model).and_then(|model| model.as_closure()).map(|closure| closure.prototype);
        constant.or_else(|| self.made_closures.get(&callee.payload).copied().filter(|_| callee.is(Tag::Closure)))
    }

    /// A call for which there is no feedback.
    pub(super) fn call_unprofiled(&mut self, call: Call) -> Built {
        let callee = self.read(call.slot);
        if callee.is(Tag::Closure) {
            self.call_lua(call, callee, self.known_prototype(callee))
        } else {
            self.call_other(call, callee)
        }
    }

    /// A call by the current instruction.
    pub(super) fn call_profiled(&mut self, call: Call, enter: Enter<'b>) -> Built {
        let site = self.site();
        if site.cache.is_none() {
            self.leave_if_unreached()?;
        }
        let cache = site.cache.as_deref().filter(|cache| !cache.many_targets && self.failures() < 3);
        let targets = cache.map_or(Vec::new(), |cache| cache.targets.clone());
        let tag_of = |target: &Target| match *target {
            Target::Closure(_) | Target::Prototype(_) => Tag::Closure,
            Target::Native(function) => function.tag,
            Target::NativeClosure(_) => Tag::NativeClosure,
        };
        let seen = if site.has(Site::HANDLED) {
            TagSet::ANY
        } else {
            targets.iter().map(tag_of).fold(TagSet::EMPTY, TagSet::with)
        };
        let callee = self.read_expecting(call.slot, seen)?;
        if !site.has(Site::HANDLED) || self.is_hopeless() {
            return self.call_function(call, callee, &targets, seen, enter);
        }
        if self.call_c_data(call, callee)? {
            return Ok(());
        }
        let (bit, functions) = self.membership(callee.tag, TagSet::FUNCTIONS);
        let split = if targets.is_empty()
            && site.cache.as_ref().is_some_and(|cache| !cache.many_targets)
            && self.failures() == 0
        {
            [None, Some(self.suspend())]
        } else {
            self.split(Condition::Overlapping, bit, functions)
        };
        self.either(
            split,
            |builder| builder.call_function(call, callee, &targets, seen, enter),
            |builder| {
                let (call, handler) = builder.insert_call_handler(call, callee)?;
                builder.call_function(call, handler, &[], TagSet::ANY, enter)
            },
        )
    }

    fn call_function(&mut self, call: Call, callee: Lua, targets: &[Target], seen: TagSet, enter: Enter<'b>) -> Built {
        let site = self.site();
        if callee.known_tag().is_none() && targets.is_empty() && site.op != gibbous_bytecode::OpCode::TailCall {
            return self.emit_call(call, Callee::Any, Some(callee.tag));
        }
        let lua = |builder: &mut Self| {
            let callee = builder.refine(callee, Tag::Closure);
            builder.call_one_of(call, callee, targets, enter)
        };
        let other = |builder: &mut Self| {
            if builder.call_host(call, callee, targets)? {
                return Ok(());
            }
            let mut natives = targets
                .iter()
                .filter_map(|target| if let Target::Native(function) = target { Some(*function) } else { None });
            let only = natives.next().filter(|function| {
                natives.next().is_none() && function.as_builtin().is_some_and(|builtin| builtin.intrinsic.is_some())
            });
            let callee = match only
                .filter(|_| builder.known_value(callee).is_none() && seen.without(Tag::Closure).single().is_some())
            {
                Some(function) => builder.expect_value(callee, function)?,
                None => callee,
            };
            if site.op == gibbous_bytecode::OpCode::TailCall {
                // Only the interpreter makes a proper tail call through `__call`.
                let (bit, functions) = builder.membership(callee.tag, TagSet::FUNCTIONS);
                builder.guard(Condition::Overlapping, bit, functions, Reason::Type)?;
            }
            builder.call_other(call, callee)
        };
        let split = self.split_on_tag(callee, Tag::Closure);
        self.either(split, lua, other)
    }

    pub(super) fn expect_value(&mut self, value: Lua, expected: gibbous_vm::value::Value) -> Built<Lua> {
        let (value, constant) = (self.expect_tag(value, expected.tag)?, self.constant(expected));
        let value = self.escape(value);
        self.guard(Condition::Equal, value.payload, constant.payload, Reason::Identity)?;
        Ok(self.replace(value, constant))
    }

    /// Makes the call of an object one to its `__call` handler.
    fn insert_call_handler(&mut self, call: Call, callee: Lua) -> Built<(Call, Lua)> {
        if call.count().is_none() {
            // No exit may follow once the arguments have been moved in the stack.
            self.guard_nesting(0)?;
        }
        let only = self
            .seen_metatables(self.site())
            .filter(|seen| seen.len() == 1 && self.failures() == 0)
            .map(|seen| seen[0]);
        let constant = only.and_then(|metatable| self.constant_handler(metatable, Event::Call));
        let handler = match only
            .zip(constant)
            .filter(|(_, handler)| handler.tag == Tag::Closure || call.count().is_some() && handler.tag.is_function())
        {
            Some((metatable, handler)) => {
                let object = self.expect_tag(callee, Tag::Table)?;
                self.expect_metatable(object, metatable)?;
                self.constant(handler)
            }
            None => {
                let arguments = self.arguments(&[], &[callee]);
                Lua::new(Tag::Closure, self.ask(Helper::CallHandler, &arguments)?)
            }
        };
        self.snapshot();
        let arguments = self.move_list(call.slot, call.arguments, call.slot + 1);
        self.put(call.slot, Slot::holding(handler));
        self.state.open = self.state.open.and(Some(arguments));
        Ok((Call { arguments, ..call }, handler))
    }

    /// Calls a Lua function, telling apart those of the targets that are worth inlining.
    fn call_one_of(&mut self, call: Call, callee: Lua, targets: &[Target], enter: Enter<'b>) -> Built {
        let callee = self.resolve(callee);
        if let Some(prototype) = self.known_prototype(callee) {
            return enter(self, call, callee, Some(prototype));
        }
        let cases: Vec<_> = targets
            .iter()
            .filter_map(|target| match *target {
                Target::Closure(closure) => Some((closure.prototype, Some(closure).filter(|_| self.failures() == 0))),
                Target::Prototype(prototype) => Some((prototype, None)),
                _ => None,
            })
            .collect();
        let inlined: Vec<_> = cases
            .iter()
            .copied()
            .filter(|case| {
                self.should_inline(case.0, &call, cases.len()) || cases.len() == 1 && self.may_recur_into(case.0)
            })
            .collect();
        let (mut done, mut rest) = (Join::new(), Some(self.suspend()));
        for (index, &(prototype, closure)) in inlined.iter().enumerate() {
            let Some(edge) = rest.take() else { break };
            self.resume(edge);
            let (actual, expected) = match closure {
                Some(closure) => (callee.payload, self.object(closure)),
                None => (self.prototype_of(callee), self.object(prototype)),
            };
            let miss = (index + 1 == cases.len()).then_some(Reason::Identity);
            let [matched, others] = self.split_case(actual, expected, miss)?;
            let callee = if closure.is_some() { Lua::new(Tag::Closure, expected) } else { callee };
            rest = others;
            self.arm(matched, &mut done, |builder| enter(builder, call, callee, Some(prototype)))?;
        }
        self.arm(rest, &mut done, |builder| enter(builder, call, callee, None))?;
        self.join(done)
    }

    pub(super) fn prototype_of(&mut self, closure: Lua) -> ValueId {
        match self.known_prototype(closure) {
            Some(prototype) => self.object(prototype),
            None => self
                .emit(Op::LoadImmutable(Address::Field(layout::CLOSURE_PROTOTYPE), Width::Bits64), &[closure.payload]),
        }
    }

    pub(super) fn call_lua(&mut self, call: Call, callee: Lua, prototype: Option<Gc<Prototype>>) -> Built {
        if let Some(prototype) = prototype.filter(|&prototype| self.should_inline(prototype, &call, 1)) {
            return self.inline(call, callee, prototype);
        }
        let address = match prototype {
            Some(prototype) => self.object(prototype),
            None => self.prototype_of(callee),
        };
        self.emit_call(call, Callee::Lua, Some(address))
    }

    fn call_other(&mut self, call: Call, callee: Lua) -> Built {
        let intrinsic = self.known_value(callee).and_then(|callee| callee.as_builtin()?.intrinsic);
        if let Some(intrinsic) = intrinsic.filter(|_| self.settings.intrinsics && self.failures() < 2)
            && (self.build_c_intrinsic(intrinsic, call)? || self.build_intrinsic(intrinsic, call)?)
        {
            return Ok(());
        }
        self.emit_call(
            call,
            if self.tags_of(callee).contains(Tag::Closure) { Callee::Any } else { Callee::Native },
            Some(callee.tag),
        )
    }

    pub(super) fn counted_frames(&self) -> usize {
        self.frames.iter().filter(|frame| frame.link.is_counted()).count()
    }

    /// Exits unless the inlined frames, and `more`, can be counted as nested calls.
    pub(super) fn guard_nesting(&mut self, more: usize) -> Built {
        let needed = self.counted_frames() + more;
        if needed > self.state.checked_nesting {
            let limit = self.count(MOST_NESTING as usize - needed);
            self.check(
                Op::GuardMemory(Address::Vm(layout::VM_NESTING), Width::Bits32, Condition::Below, Region::Runtime),
                &[limit],
                Reason::Nesting,
            );
            self.state.checked_nesting = needed;
        }
        Ok(())
    }

    /// Exits unless any number of inlined metamethods stays within the limit on nested calls, which must be met
    /// exactly. The count is the same all through an activation, so this is checked once, and not in a peeled loop.
    pub(super) fn guard_room_to_inline(&mut self) -> Built {
        let nesting = self.emit(Op::LoadImmutable(Address::Vm(layout::VM_NESTING), Width::Bits32), &[]);
        let limit = self.count(MOST_NESTING as usize - 2 * (super::frames::DEEPEST + 1));
        self.guard(Condition::Below, nesting, limit, Reason::Nesting)
    }

    /// Makes a real call.
    pub(super) fn emit_call(&mut self, call: Call, callee: Callee, operand: Option<ValueId>) -> Built {
        self.guard_nesting(call.link.is_counted().into())?;
        let address = operand.filter(|_| callee == Callee::Lua).and_then(|prototype| self.graph().constant(prototype));
        let prototype = address.map(|address| Gc::from_address(address as usize));
        let own_effects = self.note_call(call, prototype);
        let effects = own_effects.unwrap_or(AliasSet::ALL);
        if self.root.tiering.is_inspected {
            self.escape_where(|_| true);
        }
        let (callee, operands) = match self.unbox_arguments(call, prototype)? {
            Some(payloads) => (Callee::Own, payloads),
            None => (callee, std::iter::once(self.store_list(call.slot + 1, call.arguments)).chain(operand).collect()),
        };
        // The callee writes its link over the function's tag.
        if !self.state.slot(call.slot).is_stored && operand.is_some() {
            let function = self.read(call.slot);
            let function = self.escape(function);
            self.store_over(Cell::stack(call.slot), function, Some(function.tag));
        }
        self.reserve_slots(call.slot + 1 + call.wanted.unwrap_or(0));
        let nesting = self.counted_frames() + usize::from(call.link.is_counted());
        let exit = Exit {
            snapshot: self.take_snapshot(Some(call.frame(Lua::UNLOADED))),
            reason: Reason::Call,
            site: self.site(),
        };
        let results = self.append(Op::Call(callee, call.slot as u16, nesting as u8), &operands, Some(exit));
        self.state.slots.truncate(call.slot);
        self.state.slots.resize(call.slot, Slot::DEAD);
        (self.effects, self.state.snapshot, self.state.open) = (self.effects | effects, None, None);
        self.forget(effects);
        match call.wanted {
            None => self.state.open = Some(OpenList { end: call.slot, more: Some(results) }),
            Some(wanted) => {
                // A callee that returns nothing leaves nil in its own slot.
                for index in 1..wanted {
                    let position = self.count(index);
                    self.rarely(Condition::LessOrEqual, results, position, |builder| {
                        builder.store(Cell::stack(call.slot + index), Lua::NIL);
                        Ok(())
                    })?;
                }
                (0..wanted).for_each(|index| self.put(call.slot + index, Slot::STORED));
            }
        }
        let is_own_call = call.link == Link::interpreted(self.site());
        if is_own_call && self.failures() < 3 {
            self.expect_results(call, own_effects.is_some(), results)
        } else {
            Ok(())
        }
    }

    /// Guards that the current instruction's results are like those seen. An exit goes on at the next instruction.
    fn expect_results(&mut self, call: Call, keeps_facts: bool, count: ValueId) -> Built {
        debug_assert_eq!(call.link.kind(), LinkKind::Interpreted);
        let (site, pc) = (call.site, self.function().pc);
        (self.blamed, self.function_mut().pc) = (Some(site), pc + 1);
        if keeps_facts {
            self.guard_uninterrupted();
        }
        if let Some(expected) = only_count(site).filter(|_| call.wanted.is_none()) {
            let constant = self.count(expected);
            self.check(Op::Guard(Condition::Equal), &[count, constant], Reason::Results);
            (0..expected).for_each(|index| self.put(call.slot + index, Slot::STORED));
            (self.state.open, self.state.snapshot) = (Some(OpenList::ending_at(call.slot + expected)), None);
        }
        let is_used = self.function().analysis.live[pc + 1].contains(call.slot - self.function().base)
            && self.state.slot(call.slot).is_stored;
        if let Some(tag) = site.first.single().filter(|_| is_used) {
            self.guard_stored_tag(call.slot, tag, Reason::Results);
        }
        (self.blamed, self.function_mut().pc, self.state.snapshot) = (None, pc, None);
        Ok(())
    }
}
