//! Appending instructions, with constant folding and value numbering.

use gibbous_bytecode::number;
use gibbous_vm::deopt::Reason;
use gibbous_vm::heap::Gc;
use gibbous_vm::value::{Tag, TagSet, Value};

use super::member::Member;
use super::{Builder, Built, Stop};
use crate::ir::{
    Address, AliasSet, Block, BlockId, Callee, Class, Condition, Exit, Graph, Instruction, Lua, Op, Operands, Origin,
    Region, Terminator, ValueId, Width,
};
use crate::layout;
use crate::runtime::{DECLINED, Helper};

/// A value computed further up the dominator tree than this is computed again.
const NUMBERING_REACH: u32 = 128;

fn fold(op: Op, left: u64, right: u64) -> Option<u64> {
    let (a, b, x, y) = (left as i64, right as i64, f64::from_bits(left), f64::from_bits(right));
    let float = |result: f64| (!result.is_nan()).then_some(result.to_bits());
    Some(match op {
        Op::Add => left.wrapping_add(right),
        Op::Subtract => left.wrapping_sub(right),
        Op::Multiply => left.wrapping_mul(right),
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::ShiftLeft => number::shift_left(a, b) as u64,
        Op::FloorDivide if b != 0 => number::integer_floor_divide(a, b) as u64,
        Op::Modulo if b != 0 => number::integer_modulo(a, b) as u64,
        Op::Minimum => a.min(b) as u64,
        Op::Maximum => a.max(b) as u64,
        Op::FloatAdd => float(x + y)?,
        Op::FloatSubtract => float(x - y)?,
        Op::FloatMultiply => float(x * y)?,
        Op::FloatDivide => float(x / y)?,
        Op::FloatNegate => float(-x)?,
        Op::IntegerToFloat => (a as f64).to_bits(),
        Op::FloatToBits | Op::BitsToFloat => left,
        Op::SignExtend(bits) => (a << (64 - bits) >> (64 - bits)) as u64,
        Op::Compare(condition) => condition.holds(left, right).into(),
        _ => return None,
    })
}

impl Builder<'_> {
    pub(super) fn graph(&self) -> &Graph {
        &self.unit.graph
    }

    fn origin(&self) -> Origin {
        self.functions
            .last()
            .map_or(Origin::default(), |function| Origin { function: function.number, pc: function.pc as u32 })
    }

    /// Makes a value that is not yet in any block.
    pub(super) fn new_value(&mut self, op: Op, operands: Operands, class: Option<Class>, block: BlockId) -> ValueId {
        let origin = self.origin();
        self.unit.graph.values.push(Instruction { op, operands, class, exit: None, block, origin, tags: TagSet::ANY });
        ValueId(self.unit.graph.values.len() as u32 - 1)
    }

    /// Makes a block that has no place in the order yet.
    pub(super) fn new_block(&mut self, predecessors: &[BlockId], is_cold: bool) -> BlockId {
        let (origin, graph) = (self.origin(), &mut self.unit.graph);
        let dominator = predecessors.iter().copied().reduce(|left, right| graph.common_dominator(left, right));
        graph.blocks.push(Block {
            parameters: Vec::new(),
            instructions: Vec::new(),
            terminator: Terminator::Unfinished,
            origin,
            predecessors: predecessors.into(),
            dominator: dominator.unwrap_or(BlockId(0)),
            depth: dominator.map_or(0, |dominator| graph[dominator].depth + 1),
            is_cold,
            is_loop_header: false,
        });
        BlockId(graph.blocks.len() as u32 - 1)
    }

    pub(super) fn terminate(&mut self, terminator: Terminator) -> Stop {
        let (block, origin) = (self.block, self.origin());
        (self.unit.graph[block].terminator, self.unit.graph[block].origin) = (terminator, origin);
        Stop::PathEnded
    }

    pub(super) fn bits(&mut self, bits: u64, class: Class) -> ValueId {
        if let Some(&value) = self.constants.get(&(bits, class)) {
            return value;
        }
        let value = self.new_value(Op::Constant(bits), Operands::new(), Some(class), BlockId(0));
        self.unit.graph[value].tags = Tag::ALL.get(bits as usize).map_or(TagSet::ANY, |&tag| TagSet::of(tag));
        self.constants.insert((bits, class), value);
        value
    }

    pub(super) fn integer(&mut self, value: i64) -> ValueId {
        self.bits(value as u64, Class::Word)
    }

    pub(super) fn count(&mut self, count: usize) -> ValueId {
        self.bits(count as u64, Class::Word)
    }

    /// The address of an object, on whose life the code then depends.
    pub(super) fn object<T>(&mut self, object: Gc<T>) -> ValueId {
        self.unit.objects.insert(object.object());
        self.count(object.address())
    }

    pub(super) fn constant(&mut self, value: Value) -> Lua {
        self.unit.objects.extend(value.as_object());
        let class = if value.tag == Tag::Float { Class::Float } else { Class::Word };
        Lua::new(value.tag, self.bits(if value.tag.has_payload() { value.payload } else { 0 }, class))
    }

    pub(super) fn known_integer(&self, value: ValueId) -> Option<i64> {
        self.graph().constant(value).map(|bits| bits as i64)
    }

    pub(super) fn known_value(&self, value: Lua) -> Option<Value> {
        let tag = value.known_tag()?;
        Some(Value { tag, payload: if tag.has_payload() { self.graph().constant(value.payload)? } else { 0 } })
    }

    pub(super) fn append(&mut self, op: Op, operands: &[ValueId], exit: Option<Exit>) -> ValueId {
        let (value, block) = (self.new_value(op, operands.into(), op.result_class(), self.block), self.block);
        self.unit.graph[value].exit = exit;
        if matches!(op, Op::Helper(_) | Op::CallC(..)) && op.effects().writes.overlaps(AliasSet::C_MEMORY) {
            self.clobber(AliasSet::C_MEMORY);
        }
        self.calls_lua |= matches!(op, Op::Call(Callee::Lua | Callee::Own | Callee::Any, ..));
        self.may_allocate |= matches!(op, Op::Allocate(_) | Op::Helper(_));
        self.unit.graph[block].instructions.push(value);
        value
    }

    fn already_computed(&self, key: &(Op, Operands)) -> Option<ValueId> {
        let value = *self.numbered.get(key).filter(|_| self.settings.numbering)?;
        self.graph().dominates(self.graph()[value].block, self.block, NUMBERING_REACH).then_some(value)
    }

    pub(super) fn emit(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        if !op.effects().is_repeatable() {
            return self.append(op, operands, None);
        }
        let mut key = (op, Operands::from(operands));
        if op.is_commutative() && self.graph().constant(operands[0]).is_some() {
            key.1.swap(0, 1);
        }
        if let Some(value) = self.simplify(op, &key.1).or_else(|| self.already_computed(&key)) {
            return value;
        }
        let value = self.append(op, &key.1, None);
        self.numbered.insert(key, value);
        value
    }

    fn simplify(&mut self, op: Op, operands: &[ValueId]) -> Option<ValueId> {
        let (&first, &last) = (operands.first()?, operands.last()?);
        let (left, right) = (self.graph().constant(first), self.graph().constant(last));
        if let Some(bits) = left.zip(right).and_then(|(left, right)| fold(op, left, right)) {
            return Some(self.bits(bits, op.result_class()?));
        }
        let inner = &self.graph()[first];
        match (op, right, inner.op) {
            (Op::Add | Op::Or | Op::Xor | Op::ShiftLeft, Some(0), _) | (Op::Multiply | Op::FloorDivide, Some(1), _) => {
                Some(first)
            }
            (Op::And | Op::Multiply, Some(0), _) => Some(ValueId::ZERO),
            (Op::SignExtend(32), ..) if self.is_sign_extended(first, 2) => Some(first),
            (Op::Subtract, Some(amount), _) => Some(self.add(first, (amount as i64).wrapping_neg())),
            (Op::Add, Some(amount), Op::Add) => {
                let (base, earlier) = (inner.operands[0], self.graph().constant(inner.operands[1])?);
                Some(self.add(base, amount.wrapping_add(earlier) as i64))
            }
            (Op::Modulo, Some(divisor), _) if divisor.is_power_of_two() && divisor as i64 > 0 => {
                let mask = self.bits(divisor - 1, Class::Word);
                Some(self.emit(Op::And, &[first, mask]))
            }
            // Dividing by a power of two is multiplying by its reciprocal, exactly.
            (Op::FloatDivide, Some(divisor), _)
                if divisor << 12 == 0 && (1.0 / f64::from_bits(divisor)).is_normal() =>
            {
                let reciprocal = self.bits((1.0 / f64::from_bits(divisor)).to_bits(), Class::Float);
                Some(self.emit(Op::FloatMultiply, &[first, reciprocal]))
            }
            (Op::FloatToBits, _, Op::BitsToFloat) | (Op::BitsToFloat, _, Op::FloatToBits) => Some(inner.operands[0]),
            _ => None,
        }
    }

    /// Whether a value is known to fit in 32 bits with its sign, looking through `depth` bitwise operations.
    fn is_sign_extended(&self, value: ValueId, depth: u32) -> bool {
        let instruction = &self.graph()[value];
        match instruction.op {
            Op::Constant(bits) => i32::try_from(bits as i64).is_ok(),
            Op::SignExtend(_) | Op::Narrow(_) => true,
            Op::Load(_, width, _) | Op::LoadImmutable(_, width) => !matches!(width, Width::Bits32 | Width::Bits64),
            Op::And | Op::Or | Op::Xor if depth > 0 => {
                instruction.operands.iter().all(|&operand| self.is_sign_extended(operand, depth - 1))
            }
            _ => false,
        }
    }

    /// A value as the sum of another, which may be zero, and a constant.
    pub(super) fn split_sum(&self, value: ValueId) -> (ValueId, i64) {
        match (self.graph()[value].op, &self.graph()[value].operands[..]) {
            (Op::Constant(bits), _) => (ValueId::ZERO, bits as i64),
            (Op::Add, &[base, amount]) => self.known_integer(amount).map_or((value, 0), |amount| (base, amount)),
            _ => (value, 0),
        }
    }

    pub(super) fn add(&mut self, value: ValueId, amount: i64) -> ValueId {
        let amount = self.integer(amount);
        self.emit(Op::Add, &[value, amount])
    }

    pub(super) fn load_member(&mut self, pointer: ValueId, Member(offset, width, region): Member) -> ValueId {
        self.emit(Op::Load(Address::Field(offset), width, region), &[pointer])
    }

    pub(super) fn store_member(&mut self, pointer: ValueId, Member(offset, width, region): Member, value: ValueId) {
        self.emit(Op::Store(Address::Field(offset), width, region), &[pointer, value]);
    }

    /// Stores into an object that has just been allocated.
    pub(super) fn initialize(&mut self, pointer: ValueId, offset: i32, width: Width, value: ValueId) {
        self.store_member(pointer, Member(offset, width, Region::New), value);
    }

    pub(super) fn exit(&mut self, reason: Reason) -> Exit {
        Exit { snapshot: self.snapshot(), reason, site: self.blamed.unwrap_or(self.site()) }
    }

    /// Ends the path by leaving to the interpreter.
    pub(super) fn leave(&mut self, reason: Reason) -> Stop {
        let (exit, block) = (self.exit(reason), self.block);
        self.unit.graph[block].is_cold |= self.graph()[block].instructions.len() < 4 && block != BlockId(0);
        self.terminate(Terminator::Exit(exit))
    }

    /// Whether the condition is known to hold, or known not to.
    pub(super) fn decide(&self, condition: Condition, left: ValueId, right: ValueId) -> Option<bool> {
        let right_bits = self.graph().constant(right);
        if let Some((left, right)) = self.graph().constant(left).zip(right_bits) {
            return Some(condition.holds(left, right));
        }
        if left == right && matches!(condition, Condition::Equal | Condition::NotEqual) {
            return Some(condition == Condition::Equal);
        }
        if let Some(bits) = right_bits.filter(|_| self.graph()[left].tags != TagSet::ANY) {
            let mut outcomes = self.graph()[left].tags.iter().map(|tag| condition.holds(tag as u64, bits));
            let first = outcomes.next()?;
            if outcomes.all(|outcome| outcome == first) {
                return Some(first);
            }
        }
        let is_guarded = |condition| self.already_computed(&(Op::Guard(condition), [left, right][..].into())).is_some();
        if is_guarded(condition) { Some(true) } else { is_guarded(condition.negated()).then_some(false) }
    }

    /// Puts a constant on the right, where it can be an immediate.
    pub(super) fn orient(&self, condition: Condition, left: ValueId, right: ValueId) -> (Condition, ValueId, ValueId) {
        match condition.mirrored().filter(|_| self.graph().constant(left).is_some()) {
            Some(mirrored) => (mirrored, right, left),
            None => (condition, left, right),
        }
    }

    pub(super) fn guard(&mut self, condition: Condition, left: ValueId, right: ValueId, reason: Reason) -> Built {
        let (condition, left, right) = self.orient(condition, left, right);
        match self.decide(condition, left, right) {
            Some(true) => {}
            Some(false) => return Err(self.leave(reason)),
            None => drop(self.check(Op::Guard(condition), &[left, right], reason)),
        }
        Ok(())
    }

    /// Appends an instruction that may exit, unless it is known to pass.
    pub(super) fn check(&mut self, op: Op, operands: &[ValueId], reason: Reason) -> ValueId {
        let key = (op, Operands::from(operands));
        if let Some(value) = self.already_computed(&key) {
            return value;
        }
        let exit = self.exit(reason);
        let value = self.append(op, operands, Some(exit));
        if op.effects().is_repeatable() {
            self.numbered.insert(key, value);
        }
        value
    }

    pub(super) fn guard_member(
        &mut self,
        pointer: ValueId,
        Member(offset, width, region): Member,
        condition: Condition,
        value: ValueId,
        reason: Reason,
    ) {
        self.check(Op::GuardMemory(Address::Field(offset), width, condition, region), &[pointer, value], reason);
    }

    /// Calls a helper, and exits if it declines.
    pub(super) fn ask(&mut self, helper: Helper, arguments: &[ValueId]) -> Built<ValueId> {
        let (result, declined) = (self.emit(Op::Helper(helper), arguments), self.bits(DECLINED, Class::Word));
        self.guard(Condition::NotEqual, result, declined, Reason::Declined)?;
        Ok(result)
    }

    /// Calls a helper that gives a Lua value.
    pub(super) fn ask_for_value(&mut self, helper: Helper, arguments: &[ValueId]) -> Built<Lua> {
        let tag = self.ask(helper, arguments)?;
        Ok(self.helper_value(tag))
    }

    /// The value whose tag a helper has just returned.
    pub(super) fn helper_value(&mut self, tag: ValueId) -> Lua {
        Lua {
            tag,
            payload: self.emit(Op::Load(Address::Vm(layout::VM_HELPER_PAYLOAD), Width::Bits64, Region::Runtime), &[]),
        }
    }
}
