//! What LuaJIT's instructions do. There is one step for each, so they are numbered alike, but for the header that LuaJIT
//! counts and does not store.
//!
//! An instruction has its opcode in its lowest byte and A in the next. The upper half is D, or else C and then B.

use super::format::{Function, Object};
use crate::chunk::verifier::effects::Registers;
use crate::number::ArithOp;
use crate::operation::{BitOperator, Count};
use crate::{Constant, OpCode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    None,
    Slot(u16),
    /// Counted with the hidden one.
    Upvalue(u8),
    /// In the function's [`Pool`](super::format::Pool).
    Constant(u32),
}

#[derive(Clone, Copy)]
pub struct Step {
    pub kind: Kind,
    /// Where the result goes, or the first of the run of slots that the step works on.
    pub slot: Option<u16>,
    pub inputs: [Input; 3],
}

/// A number that is not a count is that of a step, unless it is said to be something else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Nothing,
    /// The start of a loop's body, which only hooks see.
    Mark,
    Load,
    LoadNil(usize),
    SetUpvalue(u8),
    /// `Eq`, `Lt` or `Le`, and the outcome for which the jump that follows is taken.
    Compare(OpCode, bool),
    /// With a slot, it also copies its input there if it takes the jump.
    Test(bool),
    Unary(OpCode),
    Arithmetic(ArithOp),
    Bits(BitOperator),
    /// Of this many slots, from its input on.
    Concatenate(usize),
    /// From a table and a key.
    Get,
    /// The same for a method, with the object in the next slot.
    GetMethod,
    /// A table, a key and a value.
    Set,
    /// With room for this many items and fields.
    NewTable(usize, usize),
    /// With the number of its template.
    CopyTable(usize),
    /// An open list, whose first key follows this one.
    SetList(usize),
    /// With the number of its child.
    Closure(usize),
    /// Then it jumps.
    Close(usize),
    Jump(usize),
    Call(Count, Count),
    TailCall(Count),
    Return(Count),
    Varargs(Count),
    PrepareNumeric(usize),
    StepNumeric(usize),
    PrepareGeneric(usize),
    CallIterator(usize),
    StepGeneric(usize),
}

impl Step {
    pub const NOTHING: Step = Step { kind: Kind::Nothing, slot: None, inputs: [Input::None; 3] };

    /// Whether control may go on to the next step, and where else it may go.
    #[inline(always)]
    pub fn successors(&self, pc: usize) -> (bool, Option<usize>) {
        use Kind::*;
        match self.kind {
            Return(_) | TailCall(_) => (false, None),
            Jump(target) | Close(target) | PrepareGeneric(target) => (false, Some(target)),
            PrepareNumeric(target) | StepNumeric(target) | StepGeneric(target) => (true, Some(target)),
            Compare(..) | Test(_) => (true, Some(pc + 2)),
            _ => (true, None),
        }
    }

    #[inline(always)]
    pub fn reads(&self) -> Registers {
        use Kind::*;
        let slot = self.slot.map_or(0, usize::from);
        let run = |count: Count| count.map_or(Registers::above(slot), |count| Registers::range(slot..slot + count));
        let width = if let Concatenate(count) = self.kind { count } else { 1 };
        let implied = match self.kind {
            Call(arguments, _) | TailCall(arguments) => run(arguments.map(|count| count + 1)),
            Return(count) => run(count),
            SetList(_) => run(None),
            PrepareNumeric(_) | StepNumeric(_) | PrepareGeneric(_) | CallIterator(_) => run(Some(3)),
            _ => Registers::default(),
        };
        self.inputs.iter().fold(implied, |all, &input| match input {
            Input::Slot(first) => all | Registers::range(first.into()..usize::from(first) + width),
            _ => all,
        })
    }

    /// Those that have no value afterwards, or a new one.
    #[inline(always)]
    pub fn writes(&self) -> Registers {
        use Kind::*;
        let Some(slot) = self.slot.map(usize::from) else { return Registers::default() };
        match self.kind {
            LoadNil(count) | Varargs(Some(count)) => Registers::range(slot..slot + count),
            GetMethod => Registers::range(slot..slot + 2),
            Call(..) | TailCall(_) | Varargs(None) => Registers::above(slot),
            PrepareNumeric(_) | StepNumeric(_) | PrepareGeneric(_) | CallIterator(_) => Registers::above(slot + 3),
            Close(_) | Return(_) | SetList(_) | StepGeneric(_) => Registers::default(),
            _ => Registers::one(slot),
        }
    }
}

/// In the order of each family of five opcodes.
const ARITHMETIC: [ArithOp; 5] = [ArithOp::Add, ArithOp::Sub, ArithOp::Mul, ArithOp::Div, ArithOp::Mod];

/// The opcodes that are left out are for LuaJIT's own library, or are put in as a function runs.
pub fn decode(function: &mut Function, word: u32, pc: usize) -> Option<Step> {
    use Kind::*;
    let [opcode, a, c, b] = word.to_le_bytes().map(usize::from);
    let d = (word >> 16) as usize;
    let slot = |number: usize| u8::try_from(number).ok().map(|number| Input::Slot(number.into()));
    let upvalue = |number: usize| u8::try_from(number + 1).ok();
    let jump = || (pc + 1 + d).checked_sub(0x8000);
    let is_even = opcode % 2 == 0;
    // The four kinds of operand come in this order, for equality and for stores to upvalues.
    let mut of_family = |member| match member {
        0 => slot(d),
        1 => function.string(d),
        2 => function.number(d),
        _ => function.primitive(d),
    };
    let (kind, first, inputs): (Kind, Option<usize>, &[Input]) = match opcode {
        0..=3 => (Compare(if opcode < 2 { OpCode::Lt } else { OpCode::Le }, is_even), None, &[slot(a)?, slot(d)?]),
        4..=11 => (Compare(OpCode::Eq, is_even), None, &[slot(a)?, of_family((opcode - 4) / 2)?]),
        12..=15 => (Test(is_even), (opcode < 14).then_some(a), &[slot(d)?]),
        18 => (Load, Some(a), &[slot(d)?]),
        19..=21 => (Unary([OpCode::Not, OpCode::Unm, OpCode::Len][opcode - 19]), Some(a), &[slot(d)?]),
        22..=26 => (Arithmetic(ARITHMETIC[opcode - 22]), Some(a), &[slot(b)?, function.number(c)?]),
        27..=31 => (Arithmetic(ARITHMETIC[opcode - 27]), Some(a), &[function.number(c)?, slot(b)?]),
        32..=36 => (Arithmetic(ARITHMETIC[opcode - 32]), Some(a), &[slot(b)?, slot(c)?]),
        37 => (Arithmetic(ArithOp::Pow), Some(a), &[slot(b)?, slot(c)?]),
        38 => (Concatenate(c.checked_sub(b)? + 1), Some(a), &[slot(b)?]),
        39 => (Load, Some(a), &[function.string(d)?]),
        40 => (Load, Some(a), &[function.c_data(d)?]),
        41 => (Load, Some(a), &[function.pool.integer((d as i16).into())]),
        42 => (Load, Some(a), &[function.number(d)?]),
        43 => (Load, Some(a), &[function.primitive(d)?]),
        44 => (LoadNil(usize::from(u8::try_from(d).ok()?).checked_sub(a)? + 1), Some(a), &[]),
        45 => (Load, Some(a), &[Input::Upvalue(upvalue(d)?)]),
        46..=49 => (SetUpvalue(upvalue(a)?), None, &[of_family(opcode - 46)?]),
        50 => (Close(jump()?), Some(a), &[]),
        51 | 53 => match (opcode, function.take_object(d)?) {
            (51, Object::Child(child)) => (Closure(child), Some(a), &[]),
            (53, Object::Template(template)) => (CopyTable(template), Some(a), &[]),
            _ => return None,
        },
        52 => {
            // The array part has a place for the key 0. Its largest size stands for a little more.
            let (array, node_bits) = (if d & 0x7ff == 0x7ff { 0x801 } else { d & 0x7ff }, d >> 11);
            (NewTable(array.saturating_sub(1), if node_bits == 0 { 0 } else { 1 << node_bits }), Some(a), &[])
        }
        54 => (Get, Some(a), &[Input::Upvalue(0), function.string(d)?]),
        55 => (Set, None, &[Input::Upvalue(0), function.string(d)?, slot(a)?]),
        56..=58 | 60..=62 => {
            let key = match opcode % 4 {
                0 => slot(c)?,
                1 => function.string(c)?,
                _ => function.pool.integer(c as i64),
            };
            if opcode < 60 { (Get, Some(a), &[slot(b)?, key]) } else { (Set, None, &[slot(b)?, key, slot(a)?]) }
        }
        63 => (SetList((*function.numbers.get(d)?).low_word()?.checked_sub(1)?), Some(a.checked_sub(1)?), &[]),
        65 => (Call(None, b.checked_sub(1)), Some(a), &[]),
        66 => (Call(Some(c.checked_sub(1)?), b.checked_sub(1)), Some(a), &[]),
        67 => (TailCall(None), Some(a), &[]),
        68 => (TailCall(Some(d.checked_sub(1)?)), Some(a), &[]),
        // A generic loop's instructions name its first variable, which follows its state.
        69 | 70 => (CallIterator(b.checked_sub(1)?), Some(a.checked_sub(3)?), &[]),
        82 => (StepGeneric(jump()?), Some(a.checked_sub(3)?), &[slot(a)?]),
        71 => (Varargs(b.checked_sub(1)), Some(a), &[]),
        72 | 88 => (Jump(jump()?), None, &[]),
        73 => (Return(None), Some(a), &[]),
        74..=76 => (Return(Some(d.checked_sub(1)?)), Some(a), &[]),
        77 => (PrepareNumeric(jump()?), Some(a), &[]),
        79 => (StepNumeric(jump()?), Some(a), &[]),
        85 => (Mark, None, &[]),
        89 => (Unary(OpCode::BitNot), Some(a), &[slot(d)?]),
        90..=95 => (Bits(BitOperator::ALL[opcode - 89]), Some(a), &[slot(b)?, slot(c)?]),
        _ => return None,
    };
    let inputs = std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(Input::None));
    Some(Step { kind, slot: first.map(|slot| slot as u16), inputs })
}

impl Function<'_> {
    fn primitive(&mut self, number: usize) -> Option<Input> {
        (number < 3).then(|| self.pool.primitive(number))
    }

    fn number(&mut self, index: usize) -> Option<Input> {
        Some(self.pool.number(*self.numbers.get(index)?))
    }

    fn constant_that(&self, index: usize, is_suitable: fn(&Constant) -> bool) -> Option<Input> {
        match *self.objects.get(index)? {
            Object::Constant(input) => self.pool.get(input).is_some_and(is_suitable).then_some(input),
            _ => None,
        }
    }

    fn string(&self, index: usize) -> Option<Input> {
        self.constant_that(index, |constant| constant.as_string().is_some())
    }

    fn c_data(&self, index: usize) -> Option<Input> {
        self.constant_that(index, Constant::is_c_data)
    }

    /// A child or a template serves one instruction, so a function grows by no more than their size.
    fn take_object(&mut self, index: usize) -> Option<Object> {
        Some(std::mem::replace(self.objects.get_mut(index)?, Object::Taken))
    }
}
