//! Putting off inlining until a function has shown that it stays hot.
//!
//! Inlining is most of the cost of compiling. A compiler or a linter has hundreds of functions that are called some
//! thousand times each, and never repays it. So in a large program a function's first code is *lean*: it inlines only what
//! fits a small budget. Each call that it would otherwise have inlined is *deferred*, and counts down as it is made. At zero
//! the code exits, and the function is compiled again in full. `optimized/tiering/` in the VM says which code is lean.

use gibbous_vm::deopt::Reason;

use super::Call;
use crate::build::Builder;
use crate::build::core::member::Member;
use crate::ir::{Condition, Exit, Op, Region, ValueId, Width};
use crate::oracle::Target;

/// Takes the place of the inliner's budget.
const LEAN_BUDGET: usize = 200;

const COUNT: Member = Member(0, Width::Bits32, Region::Runtime);

impl Builder<'_> {
    /// Decides whether the current instruction's call is deferred, and if so counts it.
    pub fn consider_deferring(&mut self, call: &Call, targets: &[Target]) {
        self.deferred_call = None;
        let is_costly = |target: &Target| {
            let Target::Lua(callee, _) = *target else { return false };
            !self.fits_budget(callee, targets.len(), LEAN_BUDGET)
                && self.refusal_to_inline(callee, call, targets.len()).is_none()
        };
        if !self.settings.is_lean || !targets.iter().any(is_costly) {
            return;
        }
        self.deferred_call = Some(self.origin());
        let counter = self.object(self.oracle.deferred_calls());
        let left = self.load_member(counter, COUNT);
        let exit = Exit { may_move: false, ..self.exit(Reason::Outgrown) };
        self.append(Op::Guard(Condition::NotEqual), &[left, ValueId::ZERO], Some(exit));
        let fewer = self.add(left, -1);
        self.store_member(counter, COUNT, fewer);
    }
}
