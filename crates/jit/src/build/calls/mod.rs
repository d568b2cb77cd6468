//! Calls. For each target that a site has seen, the builder goes down a ladder and takes the first rung that fits:
//! inlining, an intrinsic, a direct call to a host or C function, and last a real call, which may do anything.

mod bytes;
mod deferral;
mod host;
pub mod inlining;
mod intrinsics;
mod math_intrinsics;
mod metatable_intrinsics;
mod real;
pub mod recursion;
mod returns;
mod scalar_intrinsics;
mod searches;
mod varargs;

use gibbous_bytecode::operation::{Count, Operation, Register};
use gibbous_vm::call::builtin::HIDDEN;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::core::join::Join;
use crate::build::core::state::{OpenList, Slot};
use crate::build::{Builder, Built};
use crate::ir::{Address, Callee, Condition, InlineFrame, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant, Prototype, Site, Target};
use crate::runtime::Helper;

/// A call whose function and arguments are in the state's slots. Its results take their place.
#[derive(Clone, Copy)]
pub struct Call {
    pub slot: usize,
    pub arguments: OpenList,
    /// The callee's link as the interpreter would make it, with what lies below the frame of a metamethod.
    pub link: Link,
    pub site: Site,
    pub remaining: usize,
    /// None for all the results.
    pub wanted: Option<usize>,
}

impl Call {
    pub fn frame(&self, function: Lua) -> InlineFrame {
        InlineFrame { slot: self.slot, function, link: self.link, site: self.site.origin, remaining: self.remaining }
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
pub type Enter<'b> = fn(&mut Builder<'b>, Call, Lua, Option<Prototype>) -> Built;

impl<'b> Builder<'b> {
    /// The call that the current instruction makes.
    pub fn current_call(&self, function: Register, arguments: Count, wanted: Count) -> Call {
        let (site, slot) = (self.site(), self.slot_of(function));
        Call { slot, arguments: self.list(slot + 1, arguments), link: site.link(), site, remaining: 0, wanted }
    }

    fn is_at_tail_call(&self) -> bool {
        matches!(self.operation(), Operation::TailCall { .. })
    }

    /// The prototype of a closure that is a constant, or that this code has made.
    fn known_prototype(&self, callee: Lua) -> Option<Prototype> {
        if !callee.is(Tag::Closure) {
            return None;
        }
        let model = self.state.virtual_object(callee).map_or(callee, |closure| closure.contents[0]);
        self.known_value(model)
            .and_then(Constant::prototype)
            .or_else(|| self.made_closures.get(&callee.payload).copied())
    }

    /// A call for which there is no feedback.
    pub fn call_unprofiled(&mut self, call: Call) -> Built {
        let callee = self.read(call.slot);
        if callee.is(Tag::Closure) {
            self.call_lua(call, callee, self.known_prototype(callee))
        } else {
            self.call_other(call, callee)
        }
    }

    /// A call by the current instruction.
    pub fn call_profiled(&mut self, call: Call, enter: Enter<'b>) -> Built {
        let site = self.site();
        if !site.has_cache() {
            self.leave_if_unreached()?;
        }
        let targets = if self.bets_on(Bet::Targets) { site.targets().unwrap_or_default() } else { Vec::new() };
        self.consider_deferring(&call, &targets);
        let seen = if site.has_called_metamethod() {
            TagSet::ANY
        } else {
            targets.iter().map(|target| target.tag()).fold(TagSet::EMPTY, TagSet::with)
        };
        let callee = self.read_expecting(call.slot, seen)?;
        if !site.has_called_metamethod() || self.is_hopeless() {
            return self.call_function(call, callee, &targets, seen, enter);
        }
        if self.call_c_data(call, callee)? {
            return Ok(());
        }
        let (bit, functions) = self.membership(callee.tag, TagSet::FUNCTIONS);
        let split = if site.has_cache() && !site.has_called_function() && self.bets_on(Bet::OnlyObjectsAreCalled) {
            [None, Some(self.suspend())]
        } else {
            self.split(Condition::Overlapping, bit, functions)
        };
        self.either(
            split,
            |builder| builder.call_function(call, callee, &targets, seen, enter),
            |builder| {
                let handler = builder.call_handler_of(call, callee)?;
                // A Lua function that is tail-called takes over the frame, with that frame's count of added arguments.
                let takes_over = builder.is_at_tail_call() && handler.is(Tag::Closure);
                if builder.oracle.dialect().runtime.most_call_handlers.is_some() && !takes_over {
                    return builder.call_diverted(call, handler);
                }
                let call = builder.insert_call_handler(call, handler, call.slot);
                builder.call_function(call, handler, &[], TagSet::ANY, enter)
            },
        )
    }

    fn call_function(&mut self, call: Call, callee: Lua, targets: &[Target], seen: TagSet, enter: Enter<'b>) -> Built {
        let is_tail_call = self.is_at_tail_call();
        if callee.known_tag().is_none() && targets.is_empty() && !is_tail_call {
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
            let only = natives.next().filter(|function| natives.next().is_none() && function.intrinsic().is_some());
            let is_worth_guarding =
                builder.known_value(callee).is_none() && seen.without(Tag::Closure).single().is_some();
            let callee = match only {
                Some(function) if is_worth_guarding => builder.expect_value(callee, function)?,
                _ => callee,
            };
            if is_tail_call {
                // Only the interpreter makes a proper tail call through `__call`.
                let (bit, functions) = builder.membership(callee.tag, TagSet::FUNCTIONS);
                builder.guard(Condition::Overlapping, bit, functions, Reason::Type)?;
            }
            builder.call_other(call, callee)
        };
        let split = self.split_on_tag(callee, Tag::Closure);
        self.either(split, lua, other)
    }

    pub fn expect_value(&mut self, value: Lua, expected: Constant) -> Built<Lua> {
        let (value, constant) = (self.expect_tag(value, expected.tag())?, self.constant(expected));
        let value = self.escape(value);
        self.guard(Condition::Equal, value.payload, constant.payload, Reason::Identity)?;
        Ok(self.replace(value, constant))
    }

    /// The `__call` handler of the object that is called.
    fn call_handler_of(&mut self, call: Call, callee: Lua) -> Built<Lua> {
        if call.count().is_none() {
            // No exit may follow once the arguments have been moved in the stack.
            self.guard_nesting(0)?;
        }
        let only = self
            .seen_metatables(self.site())
            .filter(|seen| seen.len() == 1 && self.bets_on(Bet::SameCallHandler))
            .map(|seen| seen[0]);
        let constant = only.and_then(|metatable| self.oracle.handler(metatable, Event::Call));
        Ok(
            match only.zip(constant).filter(|(_, handler)| {
                handler.tag() == Tag::Closure || call.count().is_some() && handler.tag().is_function()
            }) {
                Some((metatable, handler)) => {
                    let object = self.expect_tag(callee, Tag::Table)?;
                    self.expect_metatable(object, metatable)?;
                    self.constant(handler)
                }
                None => {
                    let arguments = self.arguments(&[], &[callee]);
                    Lua::new(Tag::Closure, self.ask(Helper::CallHandler, &arguments)?)
                }
            },
        )
    }

    /// Makes the call of an object one to its `__call` handler, which goes in `slot`.
    fn insert_call_handler(&mut self, call: Call, handler: Lua, slot: usize) -> Call {
        self.snapshot();
        let arguments = self.move_list(call.slot, call.arguments, slot + 1);
        self.put(slot, Slot::holding(handler));
        self.state.open = self.state.open.and(Some(arguments));
        Call { slot, arguments, ..call }
    }

    /// Calls a `__call` handler above a hidden frame, as the interpreter does where frames count their added arguments.
    fn call_diverted(&mut self, call: Call, handler: Lua) -> Built {
        self.guard_nesting(call.link.is_counted().into())?;
        let inner =
            Call { link: Link::new(LinkKind::Diverted, 1), ..self.insert_call_handler(call, handler, call.slot + 1) };
        self.put(call.slot, Slot::DEAD);
        let hidden = self.constant(Constant::builtin(&HIDDEN));
        self.frames.push(call.frame(hidden));
        let result = if handler.is(Tag::Closure) {
            self.call_unprofiled(inner)
        } else {
            self.emit_call(inner, Callee::Native, Some(handler.tag))
        };
        self.frames.pop();
        result?;
        let results = self.state.open.unwrap_or(OpenList::ending_at(inner.slot + call.wanted.unwrap_or(0)));
        self.deliver(inner.slot, results, call.slot, call.wanted)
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
                Target::Lua(prototype, closure) if self.bets_on(Bet::SameClosure) => Some((prototype, closure)),
                Target::Lua(prototype, _) => Some((prototype, None)),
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

    pub fn prototype_of(&mut self, closure: Lua) -> ValueId {
        match self.known_prototype(closure) {
            Some(prototype) => self.object(prototype),
            None => self
                .emit(Op::LoadImmutable(Address::Field(layout::CLOSURE_PROTOTYPE), Width::Bits64), &[closure.payload]),
        }
    }

    pub fn call_lua(&mut self, call: Call, callee: Lua, prototype: Option<Prototype>) -> Built {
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
        let intrinsic = self.known_value(callee).and_then(Constant::intrinsic);
        if let Some(intrinsic) = intrinsic
            && self.settings.intrinsics
            && self.bets_on(Bet::Intrinsic)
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
}
