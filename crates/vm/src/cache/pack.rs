//! Packing an operation into a site. Whatever the interpreter would otherwise work out each time is worked out here:
//! registers become byte offsets, constants are fetched, and jumps become distances in bytes.

use gibbous_bytecode::operation::{Literal, Operand, Operation, Pc, Receiver, Register, Test};

use super::views::pack_count;
use super::{Site, SiteKind};
use crate::object::Prototype;
use crate::slot::SLOT_SIZE;
use crate::table::{Nominal, ShapeId};
use crate::value::{TagSet, Value};

fn offset(register: Register) -> u16 {
    (register.0 * SLOT_SIZE) as u16
}

impl Prototype {
    pub fn literal(&self, literal: Literal) -> Value {
        match literal {
            Literal::Pooled(index) => self.constants[index],
            Literal::Integer(value) => Value::integer(value),
            Literal::Float(value) => Value::float(value),
            Literal::Boolean(value) => Value::boolean(value),
        }
    }

    /// The kind of a site, whether or not a trap has taken its place.
    pub(crate) fn kind_at(&self, pc: Pc) -> SiteKind {
        SiteKind::of(self.bytecode.operation(pc))
    }
}

/// A site that is being filled in.
struct Packer<'a> {
    prototype: &'a Prototype,
    pc: Pc,
    site: Site,
}

impl Packer<'_> {
    fn variant(&mut self, is_set: bool) {
        self.site.flags = if is_set { Site::VARIANT } else { 0 };
    }

    fn jump(&mut self, target: Pc) {
        self.site.word = (target.0.wrapping_sub(self.pc.0) as i32 * size_of::<Site>() as i32) as u32;
    }

    fn name(&mut self, index: usize) {
        (self.site.data, self.site.word) = (self.prototype.constants[index].payload, ShapeId::NONE.0);
    }

    fn receiver(object: Receiver) -> u16 {
        match object {
            Receiver::Register(register) => offset(register),
            Receiver::Upvalue(index) => index as u16,
        }
    }

    /// Gives what the field for a computed key should hold.
    fn key(&mut self, key: Operand) -> u16 {
        match key {
            Operand::Register(register) => offset(register),
            Operand::Literal(integer) => {
                self.site.data = self.prototype.literal(integer).payload;
                0
            }
        }
    }

    /// Where `data` is taken by a key, a constant stays in the prototype, and operand C names it.
    fn value(&mut self, value: Operand) {
        self.variant(matches!(value, Operand::Literal(_)));
        self.site.c = match value {
            Operand::Register(register) => offset(register),
            Operand::Literal(Literal::Pooled(index)) => offset(Register(index)),
            Operand::Literal(_) => unreachable!("a value to store is in a register or in the pool"),
        };
    }

    /// Gives the fields for two operands of which one may be a constant. The register then comes first.
    #[inline(always)]
    fn pair(&mut self, left: Operand, right: Operand) -> (u16, Option<u16>) {
        match (left, right) {
            (Operand::Register(left), Operand::Register(right)) => (offset(left), Some(offset(right))),
            (Operand::Register(register), Operand::Literal(constant))
            | (Operand::Literal(constant), Operand::Register(register)) => {
                self.site.set_constant(self.prototype.literal(constant));
                (offset(register), None)
            }
            _ => unreachable!("one of the operands is in a register"),
        }
    }

    fn compared(&mut self, left: Operand, right: Operand) {
        let (first, second) = self.pair(left, right);
        (self.site.a, self.site.b) = (first, second.unwrap_or(0));
    }

    fn test(&mut self, test: Test, jumps_if: bool) {
        match test {
            Test::Truth(source) => self.site.a = offset(source),
            Test::TruthAndSet { target, source } => (self.site.a, self.site.b) = (offset(target), offset(source)),
            Test::Equal(left, right) => self.compared(Operand::Register(left), right),
            Test::Less(left, right) | Test::LessOrEqual(left, right) => self.compared(left, right),
        }
        self.variant(jumps_if);
        // A test takes a forward jump itself. A backward one is left to its own site, which counts iterations.
        let jump = self.pc + 1;
        match self.prototype.bytecode.operation(jump) {
            Operation::Jump { target } if target > jump => self.jump(target),
            _ => self.jump(jump),
        }
    }

    fn constructor(&mut self, elements: usize, field_bits: usize) {
        let fields = if field_bits == 0 { 0 } else { 1usize << (field_bits - 1).min(31) };
        let declared = Nominal::new(self.prototype.bytecode.dialect.runtime.table_rules, elements, fields);
        [self.site.c, self.site.b] = [elements, fields].map(|room| room.min(u16::MAX.into()) as u16);
        (self.site.first.0, self.site.second.0) = (self.site.c, declared.rules_and_nodes.into());
    }

    /// Fills in all that `views.rs` lists, and gives operand A.
    #[inline(always)]
    fn operands(&mut self, operation: Operation, loop_heat: u16) -> u16 {
        use Operation::*;
        match operation {
            Move { target, source }
            | Unary { target, source, .. }
            | Not { target, source }
            | Length { target, source }
            | GetVararg { target, key: source } => {
                self.site.b = offset(source);
                offset(target)
            }
            Load { target, value } => {
                self.site.set_constant(self.prototype.literal(value));
                offset(target)
            }
            LoadFalseAndSkip { target: only }
            | Close { level: only }
            | DeclareToClose { variable: only }
            | CheckUndefined { value: only, .. } => offset(only),
            LoadNil { first, count } | Concatenate { first, count } => {
                self.site.b = pack_count(Some(count));
                offset(first)
            }
            GetUpvalue { target: register, upvalue } | SetUpvalue { upvalue, source: register } => {
                self.site.b = upvalue as u16;
                offset(register)
            }
            GetField { target, object, name } => {
                self.name(name);
                self.site.b = Packer::receiver(object);
                offset(target)
            }
            SetField { object, name, value } => {
                self.name(name);
                self.value(value);
                Packer::receiver(object)
            }
            GetKeyed { target, object, key } => {
                (self.site.b, self.site.c) = (offset(object), self.key(key));
                offset(target)
            }
            SetKeyed { object, key, value } => {
                self.site.b = self.key(key);
                self.value(value);
                offset(object)
            }
            GetMethod { target, object, key } => {
                (self.site.b, self.site.word) = (offset(object), ShapeId::NONE.0);
                self.value(key);
                if let Operand::Literal(Literal::Pooled(index)) = key
                    && self.prototype.constants[index].as_string().is_some_and(|key| key.is_short())
                {
                    self.name(index);
                }
                offset(target)
            }
            NewTable { target, elements, field_bits } => {
                self.constructor(elements, field_bits);
                offset(target)
            }
            SetList { table, count, stored, skips_next } => {
                (self.site.b, self.site.data) = (pack_count(count), stored as u64);
                self.variant(skips_next);
                offset(table)
            }
            Arithmetic { target, left, right, .. } => {
                let (first, second) = self.pair(left, right);
                (self.site.b, self.site.c) = (first, second.unwrap_or(self.site.c));
                offset(target)
            }
            Bits { op, target, left, right } => {
                let (first, second) = self.pair(Operand::Register(left), right);
                (self.site.b, self.site.c, self.site.word) = (first, second.unwrap_or(self.site.c), op as u32);
                offset(target)
            }
            Fallback { op, left, right } => {
                self.compared(left, right);
                self.variant(matches!(left, Operand::Literal(_)));
                self.site.word = op as u32;
                self.site.a
            }
            Test { test, jumps_if } => {
                self.test(test, jumps_if);
                self.site.a
            }
            Jump { target } => {
                self.jump(target);
                self.site.c = loop_heat;
                0
            }
            StepNumericLoop { state, body } | StepGenericLoop { state, body } => {
                self.jump(body);
                self.site.c = loop_heat;
                self.variant(state.is_exposed());
                offset(state.first)
            }
            PrepareNumericLoop { state, exit: target } | PrepareGenericLoop { state, call: target } => {
                self.jump(target);
                self.variant(state.is_exposed());
                offset(state.first)
            }
            Call { function, arguments, results } => {
                (self.site.b, self.site.c) = (pack_count(arguments), pack_count(results));
                offset(function)
            }
            TailCall { function: first, arguments: count, closes } | Return { first, count, closes } => {
                self.site.b = pack_count(count);
                self.variant(closes);
                offset(first)
            }
            CallIterator { state, results } => {
                self.site.c = pack_count(Some(results));
                offset(state.results())
            }
            NewClosure { target, child } => {
                self.site.data = self.prototype.children[child].address() as u64;
                offset(target)
            }
            Varargs { target, count } | VarargsFromTable { target, count, .. } => {
                (self.site.b, self.site.c) = (self.prototype.parameter_count.into(), pack_count(count));
                offset(target)
            }
            PrepareVarargParameter { parameter, makes_table } => {
                self.variant(makes_table);
                offset(parameter)
            }
            Probe { counter, .. } => {
                self.site.word = counter as u32;
                0
            }
            PrepareVarargs | Nothing => 0,
        }
    }
}

/// The site of the instruction at `pc`. If it is a back edge, its first round has `loop_heat` iterations.
pub(super) fn pack(prototype: &Prototype, pc: Pc, loop_heat: u16) -> Site {
    let (operation, none) = (prototype.bytecode.operation(pc), TagSet::EMPTY);
    let kind = SiteKind::of(operation);
    let site = Site { kind, flags: 0, a: 0, b: 0, c: 0, first: none, second: none, word: 0, data: 0, cache: None };
    let mut packer = Packer { prototype, pc, site };
    packer.site.a = packer.operands(operation, loop_heat);
    packer.site
}
