//! Recognising a call whose last argument is a table that nothing else can refer to.

use super::{Operand, Operation, Pc, Receiver, Register};

/// How many instructions may compute the field's value. `a.b.c` takes three.
const LONGEST_VALUE: usize = 4;

impl crate::Prototype {
    /// The register of the second and last argument of the call at `pc`, if that is always a new table with just one named
    /// field, as in `f(x, { name = a.b })`.
    pub fn fresh_argument(&self, pc: Pc) -> Option<Register> {
        let (Operation::Call { function, arguments: Some(2), .. }
        | Operation::TailCall { function, arguments: Some(2), .. }) = self.operation(pc)
        else {
            return None;
        };
        let (table, mut earlier) = (function + 2, (0..pc.0).rev().map(|pc| self.operation(Pc(pc))));
        let Operation::SetField { object, value: Operand::Register(value), .. } = earlier.next()? else { return None };
        if object != Receiver::Register(table) || value == table {
            return None;
        }
        for _ in 0..LONGEST_VALUE + 2 {
            match earlier.next()? {
                Operation::Move { target, .. }
                | Operation::GetUpvalue { target, .. }
                | Operation::GetField { target, .. }
                    if target > table => {}
                Operation::Nothing => {}
                // In `f(x, other or { name = a })` a jump comes just before the constructor, and goes round it.
                Operation::NewTable { target, elements: 0, .. } if target == table => {
                    return (!matches!(earlier.next()?, Operation::Jump { .. })).then_some(table);
                }
                _ => return None,
            }
        }
        None
    }
}
