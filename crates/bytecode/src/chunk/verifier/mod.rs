//! Checks the structure that the interpreter and the JIT rely on without checking again.
//!
//! In verified code every index is in range, control stays inside the function, and instructions that work together
//! (a test and its jump, arithmetic and its fallback, an instruction and its extra argument, open results and their
//! consumer, the two ends of a loop) appear together, with no jump into the middle.
//!
//! On that footing `loops` checks the shape of `for` loops, and `flow` the use of registers along every path. Types are
//! not tracked: nothing promises that `SetList` finds a table, or that `SelfOp`'s register key is a string.

pub(super) mod effects;
mod flow;
mod loops;

use crate::number::{ArithOp, Numbers, doubles};
use crate::{Constant, Host, Instruction, MAX_SHORT_STRING_LENGTH, OpCode, Operand, Prototype, Unlimited};
use std::fmt;

/// Why a function was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flaw {
    pub reason: &'static str,
    pub pc: Option<usize>,
}

impl Flaw {
    fn at(pc: usize) -> impl Fn(&'static str) -> Flaw {
        move |reason| Flaw { reason, pc: Some(pc) }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.reason)?;
        self.pc.map_or(Ok(()), |pc| write!(formatter, " at instruction {pc}"))
    }
}

impl std::error::Error for Flaw {}

/// Verifies a function and all that are nested in it, in linear time.
pub fn verify(prototype: &Prototype) -> Result<(), Flaw> {
    verify_at(&mut Pace { host: &mut Unlimited, steps: 0 }, prototype)
}

/// Lets a host stop the verifying of a long chunk.
pub(super) struct Pace<'a> {
    pub host: &'a mut dyn Host,
    pub steps: u16,
}

impl Pace<'_> {
    #[inline]
    fn step(&mut self) -> Result<(), Flaw> {
        self.steps = self.steps.wrapping_add(1);
        if self.steps == 0 { self.host.check(0).ok_or(Flaw { reason: "halted", pc: None }) } else { Ok(()) }
    }
}

pub(super) fn verify_at(pace: &mut Pace, prototype: &Prototype) -> Result<(), Flaw> {
    let verifier = Verifier { prototype, code: &prototype.code, must_close: must_close(prototype) };
    verifier.function().map_err(|reason| Flaw { reason, pc: None })?;
    let (mut has_loops, mut has_jumps) = (false, false);
    for (pc, instruction) in prototype.code.iter().enumerate() {
        pace.step()?;
        verifier.instruction(pc).map_err(Flaw::at(pc))?;
        has_loops |= matches!(instruction.opcode(), OpCode::ForPrep | OpCode::TForPrep);
        has_jumps |= may_jump(*instruction);
    }
    if has_loops {
        loops::check(prototype)?;
    }
    if has_jumps { flow::check(pace, prototype) } else { flow::check_straight(pace, prototype) }?;
    prototype.children.iter().try_for_each(|child| verify_at(pace, child))
}

/// The opcode may be an unknown one.
#[inline]
fn may_jump(instruction: Instruction) -> bool {
    use OpCode::*;
    let jumps = |op: OpCode| op.is_test() || matches!(op, Jmp | LFalseSkip | ForPrep | ForLoop | TForPrep | TForLoop);
    OpCode::from_raw(instruction.raw_opcode()).is_some_and(jumps)
}

/// The most memory that verifying this code can take.
pub(super) fn working_bytes(code: &[Instruction]) -> usize {
    /// The facts about a target and its place in the queue, in lists that may be doubling.
    const FOR_A_JUMP: usize = 3 * 128;
    let jumps = code.iter().filter(|&&instruction| may_jump(instruction)).count();
    if jumps == 0 { 0 } else { code.len() * size_of::<usize>() + jumps * FOR_A_JUMP }
}

type Check = Result<(), &'static str>;

fn require(condition: bool, reason: &'static str) -> Check {
    if condition { Ok(()) } else { Err(reason) }
}

/// Whether a frame of this function can have open upvalues or variables to close.
fn must_close(prototype: &Prototype) -> bool {
    let declares = |instruction: &Instruction| matches!(instruction.opcode(), OpCode::Tbc | OpCode::TForPrep);
    prototype.dialect.syntax.has_closing_value && prototype.code.iter().any(declares)
        || prototype.children.iter().any(|child| child.upvalues.iter().any(|upvalue| upvalue.in_stack))
}

/// How many registers each kind of loop has below its first variable. A generic loop's closing value is the last.
struct HiddenVariables {
    numeric: usize,
    generic: usize,
}

#[inline]
fn hidden_variables(prototype: &Prototype) -> HiddenVariables {
    let copy = usize::from(!prototype.dialect.syntax.has_read_only_loop_variable);
    HiddenVariables { numeric: 2 + copy, generic: 3 + copy }
}

fn is_binary_arithmetic(opcode: OpCode) -> bool {
    (OpCode::AddI..=OpCode::Shr).contains(&opcode)
}

/// Whether the next instruction is the second half of this one.
fn opens_pair(instruction: Instruction) -> bool {
    let opcode = instruction.opcode();
    opcode.is_test()
        || is_binary_arithmetic(opcode)
        || opcode == OpCode::TForCall
        || instruction.has_extra_argument()
        || instruction.produces_open_results()
}

/// Whether `fallback` asks the metamethod for the operation that `arithmetic` performs on numbers.
fn is_fallback_of(arithmetic: Instruction, fallback: Instruction) -> bool {
    let opcode = arithmetic.opcode();
    let event = ArithOp::from_event(fallback.c());
    let is_same = event == opcode.arith_op() && fallback.b() == arithmetic.c();
    // `x - 1` is compiled as `x + -1`, and `x << 1` as `x >> -1`.
    let is_negated = |op| event == Some(op) && fallback.sb() == -arithmetic.sc() && !fallback.k();
    let commutes = matches!(event, Some(ArithOp::Add | ArithOp::Mul | ArithOp::BAnd | ArithOp::BOr | ArithOp::BXor));
    let is_in_order = commutes || !fallback.k();
    fallback.a() == arithmetic.b()
        && match (opcode, fallback.opcode()) {
            (OpCode::AddI, OpCode::MmBinI) => is_same || is_negated(ArithOp::Sub),
            (OpCode::ShrI, OpCode::MmBinI) => is_same && is_in_order || is_negated(ArithOp::Shl),
            (OpCode::ShlI, OpCode::MmBinI) => is_same && fallback.k(),
            (_, OpCode::MmBinK) => (OpCode::AddK..=OpCode::BXorK).contains(&opcode) && is_same && is_in_order,
            (_, OpCode::MmBin) => opcode >= OpCode::Add && is_same && !fallback.k(),
            _ => false,
        }
}

struct Verifier<'a> {
    prototype: &'a Prototype,
    code: &'a [Instruction],
    must_close: bool,
}

impl Verifier<'_> {
    fn function(&self) -> Check {
        let prototype = self.prototype;
        let first = self.code.first().ok_or("function without code")?;
        require(prototype.is_vararg == (first.opcode() == OpCode::VarargPrep), "misplaced vararg preparation")?;
        require(prototype.parameter_count <= prototype.max_stack_size, "more parameters than registers")?;
        if let Some(register) = prototype.vararg_parameter() {
            require(register < prototype.max_stack_size.into(), "more parameters than registers")?;
        }
        require(prototype.upvalues.len() <= u8::MAX.into(), "too many upvalues")?;
        require(prototype.lines.is_consistent(self.code.len()), "inconsistent line information")?;
        for upvalue in prototype.children.iter().flat_map(|child| &child.upvalues) {
            let limit = if upvalue.in_stack { prototype.max_stack_size.into() } else { prototype.upvalues.len() };
            require(usize::from(upvalue.index) < limit, "captured variable out of range")?;
        }
        if prototype.dialect.numbers == Numbers::Doubles {
            let is_too_wide =
                |constant: &Constant| matches!(*constant, Constant::Integer(value) if !doubles::fits(value));
            require(!prototype.constants.iter().any(is_too_wide), "constant of the wrong type")?;
        }
        if prototype.dialect.has_environments { self.environment() } else { Ok(()) }
    }

    /// The hidden upvalue is there, is never assigned, and is passed on as each child's hidden upvalue and no other.
    fn environment(&self) -> Check {
        require(!self.prototype.upvalues.is_empty(), "function without an environment")?;
        let is_assignment =
            |instruction: &Instruction| instruction.opcode() == OpCode::SetUpval && instruction.b() == 0;
        require(!self.code.iter().any(is_assignment), "assignment to the environment")?;
        for (position, upvalue) in self.prototype.children.iter().flat_map(|child| child.upvalues.iter().enumerate()) {
            require((position == 0) == (!upvalue.in_stack && upvalue.index == 0), "misplaced environment")?;
        }
        Ok(())
    }

    fn instruction(&self, pc: usize) -> Check {
        let instruction = self.code[pc];
        let opcode =
            OpCode::from_raw(instruction.raw_opcode()).filter(|opcode| opcode.exists_in(self.prototype.dialect));
        let opcode = opcode.ok_or("unknown opcode")?;
        for (operand, value) in opcode.operands().into_iter().zip([instruction.a(), instruction.b(), instruction.c()]) {
            self.operand(instruction, operand, value)?;
        }
        self.register_ranges(instruction)?;
        self.first_half(pc)?;
        self.second_half(pc)?;
        self.table_sizes(pc)?;
        self.successors(pc)?;
        self.frame_protocol(pc)
    }

    fn operand(&self, instruction: Instruction, operand: Operand, value: usize) -> Check {
        match operand {
            Operand::RegisterOrConstant if instruction.k() => {
                self.constant(value, |constant| match instruction.opcode() {
                    OpCode::SelfOp => constant.as_string().is_some(),
                    opcode => !opcode.is_bit_operator() || constant.as_number().is_some(),
                })
            }
            Operand::Target | Operand::Register | Operand::RegisterOrConstant => self.registers_up_to(value + 1),
            Operand::Level => self.registers_up_to(value),
            Operand::Upvalue => require(value < self.prototype.upvalues.len(), "upvalue out of range"),
            Operand::Constant => self.constant(value, |constant| !constant.is_c_data()),
            Operand::ConstantBx => self.constant(instruction.bx(), |_| true),
            Operand::OptionalConstantBx => {
                instruction.bx().checked_sub(1).map_or(Ok(()), |index| self.constant(index, |_| true))
            }
            Operand::FieldName => self.constant(value, |constant| {
                constant.as_string().is_some_and(|name| name.len() <= MAX_SHORT_STRING_LENGTH)
            }),
            Operand::NumberConstant => self.constant(value, |constant| constant.as_number().is_some()),
            Operand::IntegerConstant => self.constant(value, |constant| matches!(constant, Constant::Integer(_))),
            Operand::ChildBx => require(instruction.bx() < self.prototype.children.len(), "function out of range"),
            Operand::Unused
            | Operand::Count
            | Operand::Signed
            | Operand::CountBx
            | Operand::SignedBx
            | Operand::Jump
            | Operand::Extra => Ok(()),
        }
    }

    fn constant(&self, index: usize, is_suitable: impl Fn(&Constant) -> bool) -> Check {
        let constant = self.prototype.constants.get(index).ok_or("constant out of range")?;
        require(is_suitable(constant), "constant of the wrong type")
    }

    fn registers_up_to(&self, end: usize) -> Check {
        require(end <= self.prototype.max_stack_size.into(), "register out of range")
    }

    /// Instructions that use a run of registers starting at A.
    fn register_ranges(&self, instruction: Instruction) -> Check {
        let (b, c) = (instruction.b(), instruction.c());
        let length = match instruction.opcode() {
            OpCode::Concat if b < 2 => return Err("concatenation of fewer than two values"),
            OpCode::TForCall if c == 0 => return Err("loop without variables"),
            OpCode::LoadNil => b + 1,
            OpCode::SetList => instruction.table_operands(self.prototype.dialect).0 + 1,
            OpCode::SelfOp => 2,
            OpCode::Concat | OpCode::TailCall => b,
            OpCode::Call => b.max(c.saturating_sub(1)),
            OpCode::Return => b.saturating_sub(1),
            OpCode::Vararg => c.saturating_sub(1),
            OpCode::ForPrep | OpCode::ForLoop => hidden_variables(self.prototype).numeric + 1,
            // The call is set up in the three registers after the loop's state.
            OpCode::TForCall => hidden_variables(self.prototype).generic + c.max(3),
            _ => return Ok(()),
        };
        self.registers_up_to(instruction.a() + length)
    }

    /// A constructor claims no more room than the function's code could fill.
    fn table_sizes(&self, pc: usize) -> Check {
        /// One `LoadNil` and one `SetList` store at most this many.
        const ITEMS_PER_INSTRUCTION: usize = 128;
        let instruction = self.code[pc];
        let fields = match instruction.opcode() {
            OpCode::NewTable => {
                let bits = instruction.table_operands(self.prototype.dialect).0;
                1usize.checked_shl(bits as u32).unwrap_or(usize::MAX) / 2
            }
            OpCode::SetList => 0,
            _ => return Ok(()),
        };
        let items = self.prototype.table_items(pc);
        let length = self.code.len();
        require(fields <= 2 * length && items <= ITEMS_PER_INSTRUCTION * length, "table size out of range")
    }

    /// An instruction that opens a pair is followed by its other half.
    fn first_half(&self, pc: usize) -> Check {
        let instruction = self.code[pc];
        if !opens_pair(instruction) {
            return Ok(());
        }
        let next = *self.code.get(pc + 1).ok_or("code runs off the end")?;
        let opcode = instruction.opcode();
        if opcode.is_test() {
            require(next.opcode() == OpCode::Jmp, "test without a jump")
        } else if is_binary_arithmetic(opcode) {
            require(is_fallback_of(instruction, next), "arithmetic without its fallback")
        } else if opcode == OpCode::TForCall {
            require(next.opcode() == OpCode::TForLoop && next.a() == instruction.a(), "unmatched loop")
        } else if instruction.has_extra_argument() {
            require(next.opcode() == OpCode::ExtraArg, "missing extra argument")?;
            if opcode == OpCode::LoadKX { self.constant(next.ax(), |_| true) } else { Ok(()) }
        } else {
            // A call's function and a list's table lie below the open values.
            let is_below = match (opcode, next.opcode()) {
                (OpCode::TailCall, consumer) => consumer == OpCode::Return && next.a() == instruction.a(),
                (_, OpCode::Return) => next.a() <= instruction.a(),
                _ => next.a() < instruction.a(),
            };
            require(next.consumes_open_results(self.prototype.dialect) && is_below, "open results without a consumer")
        }
    }

    /// An instruction that only makes sense as a second half comes after a first.
    fn second_half(&self, pc: usize) -> Check {
        let instruction = self.code[pc];
        let opcode = instruction.opcode();
        if self.needs_nil_before(pc) {
            let clears = |load: Instruction| {
                load.opcode() == OpCode::LoadNil && (load.a()..=load.a() + load.b()).contains(&(instruction.a() + 3))
            };
            return require(pc > 0 && clears(self.code[pc - 1]), "loop with a closing value");
        }
        let is_dependent = opcode.is_metamethod_fallback()
            || matches!(opcode, OpCode::ExtraArg | OpCode::TForLoop)
            || instruction.consumes_open_results(self.prototype.dialect);
        require(!is_dependent || pc > 0 && opens_pair(self.code[pc - 1]), "half of an instruction pair")
    }

    fn successors(&self, pc: usize) -> Check {
        let instruction = self.code[pc];
        let bx = instruction.bx() as isize;
        match instruction.opcode() {
            OpCode::Return | OpCode::Return0 | OpCode::Return1 => return Ok(()),
            OpCode::Jmp => return self.jump(pc, instruction.sj() as isize),
            OpCode::LFalseSkip => self.jump(pc, 1)?,
            opcode if opcode.is_test() => self.jump(pc, 1)?,
            OpCode::ForPrep => self.loop_partner(pc, bx, OpCode::ForLoop, bx + 1)?,
            OpCode::ForLoop => self.loop_partner(pc, -bx - 1, OpCode::ForPrep, bx - 1)?,
            OpCode::TForPrep => self.loop_partner(pc, bx + 1, OpCode::TForLoop, bx + 2)?,
            OpCode::TForLoop => self.loop_partner(pc, -bx - 1, OpCode::TForPrep, bx - 2)?,
            _ => {}
        }
        require(pc + 1 < self.code.len(), "code runs off the end")
    }

    fn jump(&self, pc: usize, offset: isize) -> Check {
        let target = (pc + 1).checked_add_signed(offset).filter(|&target| target < self.code.len());
        let splits_pair = match target.ok_or("jump out of range")? {
            0 => self.prototype.is_vararg,
            target => opens_pair(self.code[target - 1]) || self.needs_nil_before(target),
        };
        require(!splits_pair, "jump into the middle of an operation")
    }

    /// Where a generic loop has no closing value, the instruction before the loop puts nil in its place.
    fn needs_nil_before(&self, pc: usize) -> bool {
        !self.prototype.dialect.syntax.has_closing_value && self.code[pc].opcode() == OpCode::TForPrep
    }

    /// The other end of a loop points back at this one. That makes the loop's own jumps valid too: each lands just
    /// after one of the ends, or on the `TForCall` that must precede a `TForLoop`.
    fn loop_partner(&self, pc: usize, offset: isize, opcode: OpCode, bx: isize) -> Check {
        let partner =
            (pc + 1).checked_add_signed(offset).and_then(|pc| self.code.get(pc)).ok_or("jump out of range")?;
        let matches = partner.opcode() == opcode && partner.a() == self.code[pc].a() && partner.bx() as isize == bx;
        require(matches, "unmatched loop")
    }

    /// Entry and exit agree with the kind of frame that the function has.
    fn frame_protocol(&self, pc: usize) -> Check {
        let instruction = self.code[pc];
        let prototype = self.prototype;
        let (has_hidden, parameters) = (prototype.has_hidden_arguments(), usize::from(prototype.parameter_count));
        match instruction.opcode() {
            OpCode::VarargPrep => require(pc == 0 && instruction.a() == parameters, "misplaced vararg preparation"),
            OpCode::Vararg => {
                require(prototype.is_vararg, "'...' outside a vararg function")?;
                let is_right = |table| instruction.k() == prototype.has_vararg_table && instruction.b() == table;
                require(prototype.vararg_parameter().is_none_or(is_right), "'...' of the wrong kind")
            }
            OpCode::GetVarg => require(has_hidden, "'...' of the wrong kind"),
            OpCode::Return0 | OpCode::Return1 => require(!has_hidden && !self.must_close, "return of the wrong kind"),
            OpCode::Return | OpCode::TailCall => {
                let expected = if has_hidden { parameters + 1 } else { 0 };
                require(
                    instruction.c() == expected && (instruction.k() || !self.must_close),
                    "return of the wrong kind",
                )
            }
            _ => Ok(()),
        }
    }
}
