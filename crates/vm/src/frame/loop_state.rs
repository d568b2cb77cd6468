//! The hidden variables of `for` loops, as the debug library shows and changes them.
//!
//! Where an integer loop keeps its last index, PUC Lua keeps the number of iterations left. And a loop over `next`
//! keeps a position that is good only for the table and the key that it was found with.

use gibbous_bytecode::number::iterations_left;
use gibbous_bytecode::operation::{LoopRegisters, Operation, Pc};

use super::Frame;
use crate::slot::SlotPtr;
use crate::value::{Tag, Value};

/// The position of a loop over `next` that has to look its key up.
pub const UNKNOWN_POSITION: u64 = u64::MAX;

/// The slots of a loop that is running.
#[derive(Clone, Copy)]
pub(crate) enum LoopState {
    Numeric { index: SlotPtr, last: SlotPtr, step: SlotPtr },
    Generic { closing: SlotPtr },
}

impl Frame {
    /// The loop of this frame that keeps a part of its state in `slot`, unless it keeps nothing that depends on the rest.
    pub(crate) fn loop_owning(&self, slot: SlotPtr) -> Option<LoopState> {
        let (prototype, pc, base) = (self.prototype()?, self.pc()?, self.slot + 1);
        prototype.bytecode.operations().take(pc).find_map(|(_, operation)| {
            let (state, size, last, found) = match operation {
                Operation::PrepareNumericLoop { state, exit } => (state, 3, exit - 1, LoopState::numeric(base, state)?),
                Operation::PrepareGenericLoop { state, call } => {
                    (state, 4, call + 1, LoopState::Generic { closing: base + state.closing().0 })
                }
                _ => return None,
            };
            let first = base + state.first.0;
            (Pc(pc) <= last && (first..first + size).contains(&slot)).then_some(found)
        })
    }
}

/// Only the step says whether a loop is over integers, whatever the debug library has put in the others.
fn count([index, last, step]: [Value; 3]) -> Option<i64> {
    iterations_left(index.payload as i64, last.payload as i64, step.as_integer()?).map(|count| count as i64)
}

/// The last index of a loop that has been given a count of iterations, which is unsigned.
///
/// The index may wrap, as on PUC Lua, but the count is cut short before it could come back near its start. A count of -1
/// would otherwise give a last index just before the present one, and optimized code takes the two for the ends of all
/// the keys that the loop will use (`passes/ranges.rs` in the JIT).
fn last_index(index: i64, count: u64, step: i64) -> i64 {
    let room = index.abs_diff(if step > 0 { i64::MAX } else { i64::MIN }).max(i64::MAX as u64);
    let count = count.min(room.checked_div(step.unsigned_abs()).unwrap_or(0));
    index.wrapping_add((count as i64).wrapping_mul(step))
}

impl LoopState {
    /// None for a loop that keeps its count of iterations as it is.
    pub fn numeric(base: SlotPtr, state: LoopRegisters) -> Option<LoopState> {
        let [index, last, step] = [state.index(), state.limit(), state.step()].map(|register| base + register.0);
        (!state.is_exposed()).then_some(LoopState::Numeric { index, last, step })
    }

    /// Of an integer loop in an interpreted frame.
    pub fn iterations_left(self) -> Option<u64> {
        let LoopState::Numeric { index, last, step } = self else { return None };
        count([index, last, step].map(SlotPtr::get)).map(|count| count as u64)
    }

    /// What shows in one of the hidden variables, if [`Frame::peek`] gives all that is needed.
    pub fn get(self, frame: &Frame, slot: SlotPtr) -> Option<Value> {
        let value = frame.peek(slot)?;
        match self {
            LoopState::Numeric { index, last, step } if slot == last => {
                Some(count([frame.peek(index)?, value, frame.peek(step)?]).map_or(value, Value::integer))
            }
            _ => Some(value),
        }
    }

    pub fn set(self, slot: SlotPtr, value: Value) {
        match self {
            LoopState::Numeric { index, last, step } => {
                let left = if slot == last { value.as_integer() } else { count([index, last, step].map(SlotPtr::get)) };
                slot.set(value);
                if let Some((left, step)) = left.zip(step.get().as_integer()) {
                    last.set(Value::integer(last_index(index.payload as i64, left as u64, step)));
                }
            }
            LoopState::Generic { mut closing } => {
                slot.set(value);
                if closing.tag == Tag::Nil {
                    closing.payload = UNKNOWN_POSITION;
                }
            }
        }
    }
}
