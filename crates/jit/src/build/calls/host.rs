//! Typed host functions, which are called like helpers, with unboxed arguments. One cannot reach the state, so
//! everything known before the call is still known after it.

use gibbous_vm::Intrinsic;
use gibbous_vm::call::direct::{Direct, MOST_DIRECT_PARAMETERS, Unboxed};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::Call;
use crate::build::{Builder, Built};
use crate::ir::{Address, Condition, Lua, Op, Width};
use crate::layout;
use crate::oracle::{Bet, Constant, Target};
use crate::runtime::Helper;

fn direct_entry(function: Constant) -> Option<&'static Direct> {
    if let Intrinsic::Host(direct) = function.intrinsic()? { Some(direct) } else { None }
}

impl Builder<'_> {
    /// Builds the call if the site has seen only closures of one typed host function, or returns false having built
    /// nothing.
    pub fn call_host(&mut self, call: Call, callee: Lua, targets: &[Target]) -> Built<bool> {
        let &[Target::NativeClosure(function)] = targets else { return Ok(false) };
        let Some(direct) = direct_entry(function) else { return Ok(false) };
        if !self.settings.intrinsics || !self.bets_on(Bet::Intrinsic) {
            return Ok(false);
        }
        let kinds: Vec<_> = direct.receiver.iter().chain(direct.parameters).copied().collect();
        if kinds.len() > MOST_DIRECT_PARAMETERS || call.count() != Some(kinds.len()) {
            return Ok(false);
        }
        let arguments: Vec<_> = (call.slot + 1..call.arguments.end).map(|index| self.read(index)).collect();
        let may_fit = |(&kind, &argument): (&Unboxed, &Lua)| match kind {
            Unboxed::Integer | Unboxed::Float => self.may_be_number(argument),
            Unboxed::Boolean => true,
            Unboxed::Userdata => self.may_be(argument, Tag::Userdata),
        };
        if !kinds.iter().zip(&arguments).all(may_fit) {
            return Ok(false);
        }
        let closure = self.expect_tag(callee, Tag::NativeClosure)?;
        let known = self.known_value(closure).and_then(Constant::native_function);
        if !known.is_some_and(|known| known.is_identical(function)) {
            let load = Op::LoadImmutable(Address::Field(layout::NATIVE_CLOSURE_FUNCTION), Width::Bits64);
            let (actual, expected) = (self.emit(load, &[closure.payload]), self.constant(function));
            self.guard(Condition::Equal, actual, expected.payload, Reason::Identity)?;
        }
        let mut operands = vec![closure.payload];
        for (kind, argument) in kinds.into_iter().zip(arguments) {
            operands.push(match kind {
                Unboxed::Integer => self.convert_to_integer(argument)?,
                Unboxed::Float => self.convert_to_float(argument).map(|float| self.emit(Op::FloatToBits, &[float]))?,
                Unboxed::Boolean => argument.tag,
                Unboxed::Userdata => self.expect_tag(argument, Tag::Userdata)?.payload,
            });
        }
        let value = self.ask_for_value(Helper::Host(direct.entry as usize), &operands)?;
        let result = match direct.result {
            Some(Unboxed::Integer) => Some(self.number_of_word(value.payload)?),
            Some(Unboxed::Float) => Some(self.refine(value, Tag::Float)),
            kind => kind.map(|_| value),
        };
        self.give(call, result.as_slice()).map(|()| true)
    }
}
