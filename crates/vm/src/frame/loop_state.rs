//! The hidden variables of `for` loops, as the debug library shows and changes them.
//!
//! Where an integer loop keeps its last index, PUC Lua keeps the number of iterations left. And a loop over `next`
//! keeps a position that is good only for the table and the key that it was found with.

use gibbous_bytecode::operation::{Operation, Pc};

use super::Frame;
use crate::slot::SlotPtr;
use crate::value::{Tag, Value};

/// The position of a loop over `next` that has to look its key up.
pub const UNKNOWN_POSITION: u64 = u64::MAX;

/// A loop that is running, by its first hidden variable.
#[derive(Clone, Copy)]
pub(crate) enum LoopState {
    Numeric(SlotPtr),
    Generic(SlotPtr),
}

impl Frame {
    /// The loop of this frame that has `slot` among its hidden variables.
    pub(crate) fn loop_owning(&self, slot: SlotPtr) -> Option<LoopState> {
        let (prototype, pc) = (self.prototype()?, self.pc()?);
        prototype.bytecode.operations().take(pc).find_map(|(_, operation)| {
            let (state, size, last, make): (_, _, _, fn(_) -> _) = match operation {
                Operation::PrepareNumericLoop { state, exit } => (state, 3, exit - 1, LoopState::Numeric),
                Operation::PrepareGenericLoop { state, call } => (state, 4, call + 1, LoopState::Generic),
                _ => return None,
            };
            let first = self.slot + 1 + state.0;
            (Pc(pc) <= last && (first..first + size).contains(&slot)).then(|| make(first))
        })
    }
}

fn integers(values: [Value; 3]) -> Option<[i64; 3]> {
    let [index, last, step] = values.map(Value::as_integer);
    Some([index?, last?, step?])
}

fn values_from(first: SlotPtr) -> [Value; 3] {
    [0, 1, 2].map(|offset| (first + offset).get())
}

fn iterations_left(values: [Value; 3]) -> Option<i64> {
    let [index, last, step] = integers(values)?;
    let distance = if step > 0 { last.wrapping_sub(index) } else { index.wrapping_sub(last) };
    Some((distance as u64).checked_div(step.unsigned_abs())? as i64)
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
    /// Of an integer loop in an interpreted frame.
    pub fn iterations_left(self) -> Option<u64> {
        let LoopState::Numeric(first) = self else { return None };
        iterations_left(values_from(first)).map(|count| count as u64)
    }

    /// What shows in one of the hidden variables, if [`Frame::peek`] gives all that is needed.
    pub fn get(self, frame: &Frame, slot: SlotPtr) -> Option<Value> {
        let value = frame.peek(slot)?;
        match self {
            LoopState::Numeric(first) if slot == first + 1 => {
                let values = [frame.peek(first)?, value, frame.peek(first + 2)?];
                Some(iterations_left(values).map_or(value, Value::integer))
            }
            _ => Some(value),
        }
    }

    pub fn set(self, slot: SlotPtr, value: Value) {
        match self {
            LoopState::Numeric(first) => {
                let count = if slot == first + 1 { value.as_integer() } else { iterations_left(values_from(first)) };
                slot.set(value);
                if let Some((count, [index, _, step])) = count.zip(integers(values_from(first))) {
                    (first + 1).set(Value::integer(last_index(index, count as u64, step)));
                }
            }
            LoopState::Generic(first) => {
                slot.set(value);
                let mut closing = first + 3;
                if closing.tag == Tag::Nil {
                    closing.payload = UNKNOWN_POSITION;
                }
            }
        }
    }
}
