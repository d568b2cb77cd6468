//! Code that counts instructions for a count hook. `hooks/counting.rs` in the VM says when it is wanted.
//!
//! The thread has the number of instructions that remain before its hook is due. The code loads that, and checks that
//! it is more than [`LONGEST_STRETCH`]. So many instructions then cost nothing: the builder counts them as it goes, and
//! each exit's frame state says how many have passed.
//!
//! ```lua
//! while n > 0 do  -- load the count; exit unless it is over 32
//!   n = n - 1     -- an exit here sets the count to what was loaded, less 2
//! end             -- store what was loaded, less 4
//! ```
//!
//! The count is stored before any other code can run, and at the head of each loop. An exit sets it and does not lower
//! it, so it does not matter whether a store has come in between.
//!
//! What counts is what `hooks/visibility.rs` shows to hooks. Three instructions show only if the call before them was
//! *interrupted*, by a yield or a caught error: the step of a generic loop, the jump of a test, and the return after a
//! tail call. The code exits to them in that case, and otherwise passes over them.

use gibbous_bytecode::operation::{Operation, Pc, Register, Test};
use gibbous_vm::deopt::Reason;
use gibbous_vm::hooks::LONGEST_STRETCH;

use super::join::{Edge, Join};
use super::member::Member;
use crate::analysis::Position;
use crate::build::{Builder, Built};
use crate::ir::{Address, BlockId, Class, Condition, Exit, Op, Region, ValueId, Width};
use crate::layout;

const REMAINING: Member = Member(layout::THREAD_HOOK_REMAINING, Width::Bits32, Region::Runtime);
const INTERRUPTED_BELOW: Member = Member(layout::THREAD_INTERRUPTED_BELOW, Width::Bits32, Region::Runtime);
const STACK: Member = Member(layout::THREAD_STACK, Width::Bits64, Region::Runtime);

/// Arithmetic and its fallback are built as one, and so are the start of a generic loop and its first call.
const MOST_AT_ONCE: u32 = 2;

/// What one path knows of the count.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// The count as it was `passed` instructions before the current one. None where the thread has it.
    loaded: Option<ValueId>,
    passed: u32,
    /// What the current instruction adds to those.
    current: u32,
    /// How many more may pass without a check.
    unchecked: u32,
}

impl Tally {
    /// What an exit to the start of the current instruction has to make of the count.
    pub fn at_exit(self) -> Option<(ValueId, u32)> {
        self.loaded.map(|loaded| (loaded, self.passed))
    }

    /// The current instruction is over.
    pub fn advance(&mut self) {
        self.passed += std::mem::take(&mut self.current);
    }
}

impl Builder<'_> {
    fn thread(&mut self) -> ValueId {
        self.emit(Op::LoadImmutable(Address::Vm(layout::VM_CURRENT), Width::Bits64), &[])
    }

    /// Counts the instruction that is about to be built. For a generic loop's call, `is_head` says whether this is the
    /// call itself, or only the way to it.
    pub fn count_instruction(&mut self, is_head: bool) -> Built {
        if !self.settings.counts {
            return Ok(());
        }
        self.check_count();
        let (operation, pc, prototype) = (self.operation(), self.pc(), self.function().prototype);
        let follows_tail_call = pc > Pc(0) && matches!(prototype.operation(pc - 1), Operation::TailCall { .. });
        let closed = match operation {
            Operation::Close { level } => Some(level),
            Operation::Return { .. } => Some(Register(0)),
            _ => None,
        };
        // Such an instruction is dispatched again after each `__close` that is interrupted.
        if closed.is_some_and(|level| !(self.open_from(level) & self.function().analysis.to_close).is_empty()) {
            return Err(self.leave(Reason::Hook));
        }
        let is_counted = match operation {
            // The first call is not counted, so it is counted in the place of this.
            Operation::PrepareGenericLoop { .. } => false,
            Operation::CallIterator { .. } => is_head,
            Operation::Return { count: None, .. } if follows_tail_call => {
                self.guard_not_interrupted();
                false
            }
            _ => prototype.is_shown_to_hooks(pc),
        };
        if matches!(operation, Operation::TailCall { .. }) || self.may_compare_by_call() {
            self.start_watched_call();
        }
        if is_counted {
            self.count_one();
        }
        Ok(())
    }

    /// Counts one more for the current instruction.
    pub fn count_one(&mut self) {
        if self.settings.counts {
            self.state.tally.current += 1;
            self.state.tally.unchecked -= 1;
        }
    }

    /// At the start of an instruction, exits unless the hook is far enough off.
    fn check_count(&mut self) {
        if self.state.tally.unchecked >= MOST_AT_ONCE {
            return;
        }
        let count = self.count_now().unwrap_or_else(|| {
            let thread = self.thread();
            self.load_member(thread, REMAINING)
        });
        self.state.tally = Tally { loaded: Some(count), passed: 0, current: 0, unchecked: LONGEST_STRETCH };
        let stretch = self.integer(LONGEST_STRETCH.into());
        self.guard_for_hooks(Condition::Greater, [count, stretch], Reason::Hook);
    }

    /// Such a guard is no bet, and belongs just where it is.
    fn guard_for_hooks(&mut self, condition: Condition, operands: [ValueId; 2], reason: Reason) {
        let exit = Exit { may_move: false, ..self.exit(reason) };
        self.append(Op::Guard(condition), &operands, Some(exit));
    }

    /// The count after the current instruction.
    fn count_now(&mut self) -> Option<ValueId> {
        let Tally { loaded, passed, current, .. } = self.state.tally;
        loaded.map(|loaded| self.add(loaded, -i64::from(passed + current)))
    }

    /// Gives the count back to the thread, as other code may run.
    pub fn store_count(&mut self) {
        if let Some(count) = self.count_now() {
            let thread = self.thread();
            self.store_member(thread, REMAINING, count);
        }
        self.state.tally = Tally::default();
    }

    /// The same for a path that goes to `position`, if a loop starts there.
    pub fn store_count_before_loop(&mut self, position: Position) {
        if self.settings.counts && self.function().analysis.loop_at(position).is_some() {
            self.store_count();
        }
    }

    /// The tally where paths meet, in `block`. They differ only between instructions, or after a call.
    pub fn merge_tallies(&mut self, block: BlockId, edges: &mut Join) -> Tally {
        let first = edges[0].state.tally;
        if edges.iter().all(|edge| edge.state.tally == first) {
            return first;
        }
        if edges.iter().any(|edge| edge.state.tally.loaded.is_none()) {
            edges.iter_mut().for_each(|edge| self.within(edge, Self::store_count));
            return Tally::default();
        }
        let unchecked = edges.iter().map(|edge| edge.state.tally.unchecked).min().unwrap_or(0);
        for edge in edges {
            let count = self.within(edge, Self::count_now).expect("every path has loaded it");
            self.pass(edge.block, count);
        }
        Tally { loaded: Some(self.new_parameter(block, Class::Word)), passed: 0, current: 0, unchecked }
    }

    /// The thread, and the position of the current function's base in its stack.
    fn frame_position(&mut self) -> (ValueId, ValueId) {
        let (thread, base) = (self.thread(), self.stack_address(self.function().base));
        let (stack, to_slots) = (self.load_member(thread, STACK), self.integer(-i64::from(layout::SLOT.ilog2())));
        let bytes = self.emit(Op::Subtract, &[base, stack]);
        (thread, self.emit(Op::ShiftLeft, &[bytes, to_slots]))
    }

    /// Notes that the current instruction's call has not been interrupted yet.
    pub fn start_watched_call(&mut self) {
        if self.settings.counts {
            let (thread, position) = self.frame_position();
            let before = self.load_member(thread, INTERRUPTED_BELOW);
            let lowered = self.emit(Op::Minimum, &[before, position]);
            self.store_member(thread, INTERRUPTED_BELOW, lowered);
        }
    }

    fn guard_not_interrupted(&mut self) {
        let (thread, position) = self.frame_position();
        let limit = self.load_member(thread, INTERRUPTED_BELOW);
        self.guard_for_hooks(Condition::GreaterOrEqual, [position, limit], Reason::Resumed);
    }

    /// Exits to the next instruction if the current one's call was interrupted.
    pub fn end_watched_call(&mut self) {
        if !self.settings.counts {
            return;
        }
        let pc = self.pc();
        self.state.tally.advance();
        (self.function_mut().pc, self.state.snapshot) = (pc + 1, None);
        self.guard_not_interrupted();
        (self.function_mut().pc, self.state.snapshot) = (pc, None);
    }

    /// Whether the current instruction is a test that may be built as a call.
    fn may_compare_by_call(&mut self) -> bool {
        matches!(
            self.operation(),
            Operation::Test { test: Test::Equal(..) | Test::Less(..) | Test::LessOrEqual(..), .. }
        ) && (self.site().has_called_metamethod() || self.is_hopeless() || self.oracle.has_c_data())
    }

    /// Ends such a test on the paths that take its jump.
    pub fn end_watched_test(&mut self, taken: &mut [Edge]) {
        if self.settings.counts && self.may_compare_by_call() {
            taken.iter_mut().for_each(|edge| self.within(edge, Self::end_watched_call));
        }
    }
}
