//! Writes our instructions for each step.
//!
//! A step may become several instructions. Its constant is an operand where our instruction has room for that; otherwise it
//! is first loaded into a *borrowed* register, one that [`Usage`] says is free at that step. So the distance of a jump is
//! known only at the end: jumps are written with the step that they go to, and aimed last, as are the ranges of locals.
//!
//! Whatever does not fit our encoding gives None, and the chunk is refused.

use super::format::Function;
use super::steps::{Input, Kind, Step};
use super::usage::Usage;
use crate::number::ArithOp;
use crate::operation::Count;
use crate::{Constant, HIDDEN_LOCAL, Instruction, LineTableBuilder, MAX_SHORT_STRING_LENGTH, OpCode, Prototype, trim};
use std::sync::Arc;

pub struct Emitter<'a> {
    pub function: Function<'a>,
    pub code: Vec<Instruction>,
    /// Where each of the pool's constants is among the prototype's, once an instruction has needed it.
    placed: Vec<Option<u32>>,
    /// The next register that the current step may borrow.
    pub free: usize,
    /// Where the code of each step so far starts.
    starts: Vec<usize>,
    /// The instructions that are still to be aimed, each with the step that it goes to.
    jumps: Vec<(usize, usize)>,
    /// The `NewTable` instructions, each with the room that it wants for items and for fields.
    pub constructors: Vec<(usize, usize, usize)>,
    must_close: bool,
}

fn count_operand(count: Count) -> Option<u8> {
    count.map_or(Some(0), |count| (count + 1).try_into().ok())
}

pub fn emit(function: Function, usage: &Usage) -> Option<Prototype> {
    let (targets, line_defined) = (function.jump_targets(), function.prototype.line_defined);
    let mut emitter = Emitter {
        code: Vec::with_capacity(function.steps.len()),
        placed: Vec::new(),
        free: 0,
        starts: Vec::with_capacity(function.steps.len() + 1),
        jumps: Vec::new(),
        constructors: Vec::new(),
        must_close: function.children.iter().flat_map(|child| &child.upvalues).any(|upvalue| upvalue.in_stack),
        function,
    };
    let mut lines = LineTableBuilder::new(line_defined);
    if emitter.function.prototype.is_vararg {
        emitter.add(OpCode::VarargPrep, emitter.function.prototype.parameter_count, 0, 0);
        emitter.function.lines.first().into_iter().for_each(|_| lines.push(line_defined));
    }
    for (pc, &is_target) in targets.iter().enumerate() {
        let (step, start) = (emitter.function.steps[pc], emitter.code.len());
        emitter.starts.push(start);
        emitter.free = usage.first_free(&step, pc);
        let line = emitter.function.lines.get(pc).copied();
        // A hook sees a mark only if it is the one step on its line.
        let is_alone = line != emitter.function.lines.get(pc + 1).copied() && (is_target || line != lines.last());
        if step.kind != Kind::Mark || is_alone {
            emitter.step(&step, pc, usage.is_on_top(&step, pc, emitter.free))?;
        }
        if let Some(line) = line {
            (start..emitter.code.len()).for_each(|_| lines.push(line));
        }
    }
    emitter.function.prototype.lines = lines.finish();
    emitter.finish()
}

impl Emitter<'_> {
    fn finish(mut self) -> Option<Prototype> {
        self.starts.push(self.code.len());
        for &(pc, target) in &self.jumps {
            let (jump, distance) = (self.code[pc], self.starts[target] as i64 - pc as i64 - 1);
            let with_bx = |bx: i64| {
                let bx = usize::try_from(bx).ok().filter(|&bx| bx <= Instruction::MAX_BX)?;
                Some(Instruction::from_abx(jump.opcode(), jump.a() as u8, bx))
            };
            self.code[pc] = match jump.opcode() {
                OpCode::ForPrep => with_bx(distance - 1)?,
                OpCode::TForPrep => with_bx(distance)?,
                OpCode::ForLoop | OpCode::TForLoop => with_bx(-distance)?,
                _ => Instruction::jump(short_enough(distance)?),
            };
        }
        self.set_table_sizes()?;
        let Function { mut prototype, locals, slots, .. } = self.function;
        for mut local in locals {
            // A parameter is there from the start, and the fourth register of a loop only once it has been cleared.
            let is_fourth = *local.name == *HIDDEN_LOCAL.as_bytes();
            let is_parameter = local.start_pc == 0 && prototype.locals.len() < prototype.parameter_count.into();
            local.start_pc =
                if is_parameter { 0 } else { self.starts[local.start_pc as usize] as u32 + u32::from(is_fourth) };
            local.end_pc = self.starts[local.end_pc as usize] as u32;
            prototype.locals.push(local);
        }
        (prototype.code, prototype.max_stack_size) = (self.code, slots.max(2).try_into().ok()?);
        trim(&mut prototype.code);
        trim(&mut prototype.constants);
        trim(&mut prototype.children);
        trim(&mut prototype.locals);
        Some(prototype)
    }

    pub fn add(&mut self, opcode: OpCode, a: u8, b: u8, c: u8) {
        self.add_with_k(opcode, a, b, (c, false));
    }

    fn add_with_k(&mut self, opcode: OpCode, a: u8, b: u8, (c, k): (u8, bool)) {
        self.code.push(Instruction::from_abc(opcode, a, b, c).with_k(k));
    }

    fn add_jump(&mut self, opcode: OpCode, a: u8, target: usize) {
        self.jumps.push((self.code.len(), target));
        self.add(opcode, a, 0, 0);
    }

    pub fn borrow_register(&mut self) -> Option<u8> {
        self.free += 1;
        self.function.slots = self.function.slots.max(self.free);
        u8::try_from(self.free).ok().map(|end| end - 1)
    }

    /// The place of a constant in the prototype.
    fn place(&mut self, index: u32) -> usize {
        let Function { prototype, pool, .. } = &mut self.function;
        self.placed.resize(pool.constants.len(), None);
        *self.placed[index as usize].get_or_insert_with(|| {
            prototype.constants.push(pool.constants[index as usize].clone());
            prototype.constants.len() as u32 - 1
        }) as usize
    }

    /// An operand for `input`, if it is a suitable constant and is near enough.
    fn constant(&mut self, input: Input, is_suitable: impl Fn(&Constant) -> bool) -> Option<u8> {
        let Input::Constant(index) = input else { return None };
        if is_suitable(self.function.pool.get(input)?) { self.place(index).try_into().ok() } else { None }
    }

    fn number(&mut self, input: Input) -> Option<u8> {
        self.constant(input, |constant| constant.as_number().is_some())
    }

    fn field_name(&mut self, input: Input) -> Option<u8> {
        self.constant(input, |constant| constant.as_string().is_some_and(|name| name.len() <= MAX_SHORT_STRING_LENGTH))
    }

    /// The constant integer that `input` is, plus a bias, if that fits.
    fn small<T: TryFrom<i64>>(&self, input: Input, bias: i32) -> Option<T> {
        let &Constant::Integer(value) = self.function.pool.get(input)? else { return None };
        (value + i64::from(bias)).try_into().ok()
    }

    fn register(&mut self, input: Input) -> Option<u8> {
        if let Input::Slot(register) = input {
            return register.try_into().ok();
        }
        let register = self.borrow_register()?;
        self.load(register, input).map(|()| register)
    }

    fn register_or(&mut self, constant: Option<u8>, input: Input) -> Option<(u8, bool)> {
        Some(if let Some(index) = constant { (index, true) } else { (self.register(input)?, false) })
    }

    pub fn load(&mut self, target: u8, input: Input) -> Option<()> {
        let immediate = self.small(input, Instruction::BX_BIAS).filter(|&bx| bx <= Instruction::MAX_BX);
        match (input, self.function.pool.get(input), immediate) {
            (Input::Slot(source), ..) => self.add(OpCode::Move, target, source.try_into().ok()?, 0),
            (Input::Upvalue(index), ..) => self.add(OpCode::GetUpval, target, index, 0),
            (_, Some(Constant::Nil), _) => self.add(OpCode::LoadNil, target, 0, 0),
            (_, Some(Constant::Boolean(false)), _) => self.add(OpCode::LoadFalse, target, 0, 0),
            (_, Some(Constant::Boolean(true)), _) => self.add(OpCode::LoadTrue, target, 0, 0),
            (.., Some(bx)) => self.code.push(Instruction::from_abx(OpCode::LoadI, target, bx)),
            (Input::Constant(index), ..) => match self.place(index) {
                index @ ..=Instruction::MAX_BX => self.code.push(Instruction::from_abx(OpCode::LoadK, target, index)),
                index @ ..=Instruction::MAX_AX => {
                    self.add(OpCode::LoadKX, target, 0, 0);
                    self.code.push(Instruction::from_ax(OpCode::ExtraArg, index));
                }
                _ => return None,
            },
            (Input::None, ..) => return None,
        }
        Some(())
    }

    /// The opcodes that get and that set `table[key]`, and the operands for those two.
    fn access(&mut self, table: Input, key: Input) -> Option<([OpCode; 2], u8, u8)> {
        use OpCode::*;
        Some(match (table, self.field_name(key), self.small(key, 0)) {
            (Input::Upvalue(upvalue), Some(name), _) => ([GetTabUp, SetTabUp], upvalue, name),
            (_, Some(name), _) => ([GetField, SetField], self.register(table)?, name),
            (_, _, Some(index)) => ([GetI, SetI], self.register(table)?, index),
            _ => ([GetTable, SetTable], self.register(table)?, self.register(key)?),
        })
    }

    pub fn set(&mut self, [table, key, value]: [Input; 3]) -> Option<()> {
        let (([_, opcode], table, key), constant) = (self.access(table, key)?, self.constant(value, |_| true));
        self.register_or(constant, value).map(|value| self.add_with_k(opcode, table, key, value))
    }

    fn compare(&mut self, opcode: OpCode, left: Input, right: Input, jumps_if: bool) -> Option<()> {
        use OpCode::*;
        let [small_left, small_right] = [left, right].map(|input| self.small::<u8>(input, Instruction::BYTE_BIAS));
        let constant = if opcode == Eq && small_right.is_none() { self.constant(right, |_| true) } else { None };
        let (opcode, a, b) = match (opcode, small_left, small_right, constant) {
            (Eq, _, Some(number), _) => (EqI, self.register(left)?, number),
            (_, _, Some(number), _) => (if opcode == Lt { LtI } else { LeI }, self.register(left)?, number),
            (Lt | Le, Some(number), ..) => (if opcode == Lt { GtI } else { GeI }, self.register(right)?, number),
            (.., Some(index)) => (EqK, self.register(left)?, index),
            _ => (opcode, self.register(left)?, self.register(right)?),
        };
        self.add_with_k(opcode, a, b, (0, jumps_if));
        Some(())
    }

    fn arithmetic(&mut self, op: ArithOp, target: u8, left: Input, right: Input) -> Option<()> {
        let swapped = if matches!(op, ArithOp::Add | ArithOp::Mul) { self.number(left) } else { None };
        let (family, fallback, register, operand) = match (swapped, self.number(right)) {
            (Some(index), _) => (OpCode::AddK, OpCode::MmBinK, self.register(right)?, index),
            (_, Some(index)) => (OpCode::AddK, OpCode::MmBinK, self.register(left)?, index),
            _ => (OpCode::Add, OpCode::MmBin, self.register(left)?, self.register(right)?),
        };
        self.add(OpCode::ALL[family as usize + op as usize], target, register, operand);
        self.add_with_k(fallback, register, operand, (op.event(), swapped.is_some()));
        Some(())
    }

    fn leave(&mut self, opcode: OpCode, first: u8, count: Count) -> Option<()> {
        let Prototype { is_vararg, parameter_count, .. } = self.function.prototype;
        match (opcode, count) {
            (OpCode::Return, Some(0)) if !is_vararg && !self.must_close => self.add(OpCode::Return0, first, 0, 0),
            (OpCode::Return, Some(1)) if !is_vararg && !self.must_close => self.add(OpCode::Return1, first, 0, 0),
            _ => {
                let offset = if is_vararg { parameter_count.checked_add(1)? } else { 0 };
                self.add_with_k(opcode, first, count_operand(count)?, (offset, self.must_close));
            }
        }
        Some(())
    }

    /// Makes an object where that destroys nothing, and leaves it in `target`.
    fn make(&mut self, kind: Kind, target: u8, is_on_top: bool) -> Option<()> {
        let register = if is_on_top { target } else { self.borrow_register()? };
        match kind {
            Kind::NewTable(items, fields) => self.new_table(register, items, fields),
            Kind::CopyTable(template) => self.copy_table(register, template)?,
            Kind::Closure(child) => {
                let Function { prototype, children, .. } = &mut self.function;
                let index = Some(prototype.children.len()).filter(|&index| index <= Instruction::MAX_BX)?;
                prototype.children.push(Arc::new(std::mem::take(&mut children[child])));
                self.code.push(Instruction::from_abx(OpCode::Closure, register, index));
            }
            _ => return None,
        }
        if is_on_top { Some(()) } else { self.load(target, Input::Slot(register.into())) }
    }

    /// The end of a generic loop that has no fourth register. `pc` is its call.
    fn iterate_plainly(&mut self, state: u8, variables: usize, pc: usize) -> Option<()> {
        let Kind::StepGeneric(body) = self.function.steps[pc + 1].kind else { return None };
        let length = short_enough((self.code.len() - self.starts.get(body)?) as i64)?;
        state.checked_add(5)?;
        self.code.extend(Instruction::plain_iteration(state, count_operand(Some(variables))? - 1, length));
        Some(())
    }

    fn step(&mut self, step: &Step, pc: usize, is_on_top: bool) -> Option<()> {
        let (a, [first, second, _]) = (u8::try_from(step.slot.unwrap_or(0)).ok()?, step.inputs);
        match step.kind {
            Kind::Nothing => {}
            Kind::Mark => self.code.push(Instruction::jump(0)),
            Kind::Load => self.load(a, first)?,
            Kind::LoadNil(count) => self.add(OpCode::LoadNil, a, (count - 1) as u8, 0),
            Kind::SetUpvalue(index) => self.register(first).map(|value| self.add(OpCode::SetUpval, value, index, 0))?,
            Kind::Compare(opcode, jumps_if) => self.compare(opcode, first, second, jumps_if)?,
            Kind::Test(jumps_if) => match (step.slot, self.register(first)?) {
                (Some(_), source) => self.add_with_k(OpCode::TestSet, a, source, (0, jumps_if)),
                (None, source) => self.add_with_k(OpCode::Test, source, 0, (0, jumps_if)),
            },
            Kind::Unary(opcode) => self.register(first).map(|source| self.add(opcode, a, source, 0))?,
            Kind::Arithmetic(op) => self.arithmetic(op, a, first, second)?,
            Kind::Bits(op) => {
                let (left, constant) = (self.register(first)?, self.number(second));
                self.register_or(constant, second).map(|right| self.add_with_k(op.opcode(), a, left, right))?
            }
            Kind::Concatenate(count) => {
                let start = self.register(first)?;
                self.add(OpCode::Concat, start, count.try_into().ok()?, 0);
                if start != a {
                    self.load(a, first)?;
                }
            }
            Kind::Get => self.access(first, second).map(|([opcode, _], table, key)| self.add(opcode, a, table, key))?,
            Kind::GetMethod => {
                self.free = self.free.max(usize::from(a) + 2);
                let (object, constant) = (self.register(first)?, self.constant(second, |_| true));
                self.register_or(constant, second).map(|name| self.add_with_k(OpCode::SelfOp, a, object, name))?
            }
            Kind::Set => self.set(step.inputs)?,
            Kind::NewTable(..) | Kind::CopyTable(_) | Kind::Closure(_) => self.make(step.kind, a, is_on_top)?,
            Kind::SetList(stored) => self.set_list(a, 0, stored)?,
            Kind::Close(target) => {
                self.add(OpCode::Close, a, 0, 0);
                if target != pc + 1 {
                    self.add_jump(OpCode::Jmp, 0, target);
                }
            }
            Kind::Jump(target) => self.add_jump(OpCode::Jmp, 0, target),
            Kind::Call(arguments, results) => {
                self.add(OpCode::Call, a, count_operand(arguments)?, count_operand(results)?)
            }
            Kind::TailCall(arguments) => {
                self.leave(OpCode::TailCall, a, arguments)?;
                self.leave(OpCode::Return, a, None)?;
            }
            Kind::Return(count) => self.leave(OpCode::Return, a, count)?,
            Kind::Varargs(count) => self.add(OpCode::Vararg, a, 0, count_operand(count)?),
            Kind::PrepareNumeric(exit) => self.add_jump(OpCode::ForPrep, a, exit),
            Kind::StepNumeric(body) => self.add_jump(OpCode::ForLoop, a, body),
            Kind::PrepareGeneric(call) if self.function.is_frugal => self.add_jump(OpCode::Jmp, 0, call),
            Kind::CallIterator(variables) if self.function.is_frugal => self.iterate_plainly(a, variables, pc)?,
            Kind::StepGeneric(_) if self.function.is_frugal => {}
            Kind::PrepareGeneric(call) => {
                self.add(OpCode::LoadNil, a.checked_add(3)?, 0, 0);
                self.add_jump(OpCode::TForPrep, a, call);
            }
            Kind::CallIterator(variables) => self.add(OpCode::TForCall, a, 0, variables as u8),
            Kind::StepGeneric(body) => self.add_jump(OpCode::TForLoop, a, body),
        }
        Some(())
    }
}

/// The distance of a jump, if it fits with room to spare.
fn short_enough(distance: i64) -> Option<i32> {
    (distance.abs() < i64::from(Instruction::JUMP_BIAS / 2)).then_some(distance as i32)
}
