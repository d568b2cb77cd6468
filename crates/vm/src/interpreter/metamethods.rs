//! Instructions that call a metamethod. The call goes on top of the frame, with the instruction's site under it, and
//! the driver comes back to finish the instruction with its result.

use super::{Cursor, Flow};
use crate::cache::{Site, SiteKind, SitePtr};
use crate::call::Step;
use crate::call::builtin::Intrinsic;
use crate::error::Result;
use crate::frame::{Link, LinkKind};
use crate::semantics::{Event, Outcome};
use crate::state::Vm;
use crate::value::Value;

impl Vm {
    /// Notes the metatable of the first operand that has a handler for `event`.
    pub(super) fn record_handler(&mut self, site: SitePtr, operands: [Value; 2], event: Event) {
        if let Some(&operand) = operands.iter().find(|&&operand| !self.metamethod(operand, event).is_nil()) {
            self.record_metatable(site, self.metatable_of(operand));
        }
    }

    /// Ends the instruction at `site` with an operation's outcome.
    pub(super) fn conclude(&mut self, site: SitePtr, outcome: Outcome) -> Result<Step> {
        self.conclude_with(site, 0, outcome)
    }

    pub(super) fn conclude_with(&mut self, site: SitePtr, remaining: usize, outcome: Outcome) -> Result<Step> {
        match outcome.into_call() {
            Err(value) => {
                self.current.start_hooked_call();
                self.finish_instruction(site, remaining, value)
            }
            Ok((values, count)) => {
                self.current.top = self.current.base;
                self.call_metamethod(site, remaining, &values[..count])
            }
        }
    }

    /// Calls a metamethod above the top frame. [`Vm::finish_instruction`] gets its result, and `remaining`.
    pub(super) fn call_metamethod(&mut self, mut site: SitePtr, remaining: usize, values: &[Value]) -> Result<Step> {
        let mut thread = self.current;
        site.flags |= Site::HANDLED;
        thread.start_hooked_call();
        if values[0].as_builtin().is_some_and(|handler| matches!(handler.intrinsic, Some(Intrinsic::CData(_)))) {
            self.record_c_operands(site, values[1..].iter().copied());
            self.warm_by_c_operation(thread.base);
        }
        thread.top = thread.frame_end();
        self.ensure_stack(values.len() + 1)?;
        self.nest()?;
        thread.top.set_continuation(site, remaining);
        let function = thread.top + 1;
        thread.top = function;
        values.iter().for_each(|&value| thread.push(value));
        Ok(self.step_to_call(function, Link::new(LinkKind::Metamethod, function - thread.base + 1)))
    }

    /// Ends the top frame's instruction at `site`, given the result of its operation or of its metamethod.
    pub(crate) fn finish_instruction(&mut self, site: SitePtr, remaining: usize, result: Value) -> Result<Step> {
        use SiteKind::*;
        let mut at = Cursor { base: self.current.base, site };
        self.current.site = site;
        match at.kind() {
            GetUpvalueField | GetKeyed | GetElement | GetField | GetMethod | Unm | UnmDouble | BNot | Length => {
                at.load(result)
            }
            Bits | BitsConstant => at.produce(result, 1),
            Fallback | FallbackConstant => {
                at.base.at_byte(site.offset(-1).a).set(result);
                at.advance(1)
            }
            Equal | EqualConstant | EqualNumber | Less | LessOrEqual | LessThanNumber | AtMostNumber
            | GreaterThanNumber | AtLeastNumber => {
                if result.is_true() == site.jumps_if() && self.current.was_interrupted() {
                    self.current.hooks.traces_jump = true;
                    at.site.count_outcome(true);
                    at.advance(1)
                } else {
                    at.branch(result.is_true())
                }
            }
            Concatenate => {
                (at.a() + (remaining - 2)).set(result);
                return self.concatenate_registers(at.a(), remaining - 1);
            }
            Close | Return => {
                self.current.top = at.a() + remaining;
                self.debugging.repeats_instruction = site.kind == SiteKind::Trap;
                self.current.hooks.resumes_instruction =
                    self.current.hooks.mask() != 0 && !self.current.was_interrupted();
                Flow::Continue
            }
            kind => {
                debug_assert!(
                    matches!(kind, SetUpvalueField | SetField | SetKeyed | SetElement),
                    "{kind:?} drops its result"
                );
                at.advance(1)
            }
        };
        self.go_on_at(at.site)
    }
}
