//! Making values, blocks and constants, and appending instructions, with value numbering.

use gibbous_vm::value::{Tag, TagSet};

use super::member::Member;
use crate::build::{Builder, Stop};
use crate::ir::{
    Address, AliasSet, Block, BlockId, Class, Exit, Lua, ObjectId, Op, Operands, Origin, Region, Terminator, ValueId,
    Width,
};
use crate::oracle::{Constant, Referent, Table};

/// A value computed further up the dominator tree than this is computed again.
const NUMBERING_REACH: u32 = 128;

impl Builder<'_> {
    pub fn origin(&self) -> Origin {
        self.functions
            .last()
            .map_or(Origin::default(), |function| Origin { function: function.number, pc: function.pc.0 as u32 })
    }

    /// Makes a value that is not yet in any block.
    pub fn new_value(&mut self, op: Op, operands: Operands, class: Option<Class>, block: BlockId) -> ValueId {
        let origin = self.origin();
        self.graph.add_value(op, operands, class, block, origin)
    }

    /// Makes a block that has no place in the order yet.
    pub fn new_block(&mut self, predecessors: &[BlockId], is_cold: bool) -> BlockId {
        let (origin, graph) = (self.origin(), &mut self.graph);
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
            counter: None,
        });
        BlockId(graph.blocks.len() as u32 - 1)
    }

    pub fn terminate(&mut self, terminator: Terminator) -> Stop {
        if matches!(terminator, Terminator::Return(_) | Terminator::TailCall(_)) {
            self.store_count();
        }
        let (block, origin) = (self.block, self.origin());
        (self.graph[block].terminator, self.graph[block].origin) = (terminator, origin);
        Stop::PathEnded
    }

    pub fn bits(&mut self, bits: u64, class: Class) -> ValueId {
        if let Some(&value) = self.constants.get(&(bits, class)) {
            return value;
        }
        let value = self.new_value(Op::Constant(bits), Operands::new(), Some(class), BlockId(0));
        self.graph[value].tags = Tag::ALL.get(bits as usize).map_or(TagSet::ANY, |&tag| TagSet::of(tag));
        self.constants.insert((bits, class), value);
        value
    }

    pub fn integer(&mut self, value: i64) -> ValueId {
        self.bits(value as u64, Class::Word)
    }

    pub fn count(&mut self, count: usize) -> ValueId {
        self.bits(count as u64, Class::Word)
    }

    /// The address of an object, on whose life the code then depends, or the number of a shape.
    pub fn object(&mut self, referent: impl Into<Referent>) -> ValueId {
        let op @ Op::Object(_, ObjectId(number), _) = self.oracle.keep(referent) else {
            unreachable!("it is an object")
        };
        let number = number as usize;
        self.objects.resize(self.objects.len().max(number + 1), None);
        let value =
            self.objects[number].unwrap_or_else(|| self.new_value(op, Operands::new(), Some(Class::Word), BlockId(0)));
        *self.objects[number].insert(value)
    }

    /// What a value is, if it is an object constant.
    pub fn referent(&self, value: ValueId) -> Option<Referent> {
        if let Op::Object(_, id, _) = self.graph[value].op { Some(self.oracle.referent(id)) } else { None }
    }

    pub fn constant(&mut self, value: impl Into<Constant>) -> Lua {
        let value: Constant = value.into();
        let payload = match value.tag() {
            Tag::Nil | Tag::False | Tag::True | Tag::Integer => self.bits(value.bits(), Class::Word),
            Tag::Float => self.bits(value.bits(), Class::Float),
            _ => self.object(value),
        };
        Lua::new(value.tag(), payload)
    }

    pub fn known_integer(&self, value: ValueId) -> Option<i64> {
        self.graph.constant(value).map(|bits| bits as i64)
    }

    pub fn known_value(&self, value: Lua) -> Option<Constant> {
        let tag = value.known_tag()?;
        let bits = if tag.has_payload() { self.graph.constant(value.payload)? } else { 0 };
        Constant::plain(tag, bits).or_else(|| match self.referent(value.payload)? {
            Referent::Value(constant) if constant.tag() == tag => Some(constant),
            _ => None,
        })
    }

    /// Whether neither the tag nor the payload has to be computed.
    pub fn is_constant(&self, value: Lua) -> bool {
        value.known_tag().is_some_and(|tag| !tag.has_payload() || self.graph.constant(value.payload).is_some())
    }

    pub fn known_table(&self, address: ValueId) -> Option<Table> {
        self.known_value(Lua::new(Tag::Table, address))?.as_table()
    }

    pub fn append(&mut self, op: Op, operands: &[ValueId], exit: Option<Exit>) -> ValueId {
        if matches!(op, Op::Call(..) | Op::CallC(..)) {
            self.store_count();
        }
        let (value, block) = (self.new_value(op, operands.into(), op.result_class(), self.block), self.block);
        self.graph[value].exit = exit;
        // Whoever asks for a helper forgets what it has changed of tables, but would not think of these.
        let unseen =
            [AliasSet::C_MEMORY, AliasSet::REACH].into_iter().filter(|&class| op.effects().writes.overlaps(class));
        if matches!(op, Op::Helper(_) | Op::CallC(..)) {
            unseen.for_each(|class| self.clobber(class));
        }
        // Any call may end in a Lua function, such as a metamethod, which then returns straight here.
        self.calls_lua |= matches!(op, Op::Call(..));
        self.may_allocate |= matches!(op, Op::Allocate(_) | Op::Helper(_));
        self.graph[block].instructions.push(value);
        value
    }

    pub fn already_computed(&self, key: &(Op, Operands)) -> Option<ValueId> {
        if !self.settings.numbering {
            return None;
        }
        let value = *self.numbered.get(key)?;
        self.is_below(self.graph[value].block).then_some(value)
    }

    /// Whether the current path is known to have come through a block.
    pub fn is_below(&self, block: BlockId) -> bool {
        self.graph.dominates(block, self.block, NUMBERING_REACH)
    }

    pub fn emit(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        if !op.effects().is_repeatable() {
            return self.append(op, operands, None);
        }
        let mut key = (op, Operands::from(operands));
        if op.is_commutative() && self.graph.constant(operands[0]).is_some() {
            key.1.swap(0, 1);
        }
        if let Some(value) = self.simplify(op, &key.1).or_else(|| self.already_computed(&key)) {
            return value;
        }
        let value = self.append(op, &key.1, None);
        self.numbered.insert(key, value);
        value
    }

    pub fn add(&mut self, value: ValueId, amount: i64) -> ValueId {
        let amount = self.integer(amount);
        self.emit(Op::Add, &[value, amount])
    }

    pub fn load_member(&mut self, pointer: ValueId, Member(offset, width, region): Member) -> ValueId {
        self.emit(Op::Load(Address::Field(offset), width, region), &[pointer])
    }

    pub fn store_member(&mut self, pointer: ValueId, Member(offset, width, region): Member, value: ValueId) {
        self.emit(Op::Store(Address::Field(offset), width, region), &[pointer, value]);
    }

    /// Stores into an object that has just been allocated.
    pub fn initialize(&mut self, pointer: ValueId, offset: i32, width: Width, value: ValueId) {
        self.store_member(pointer, Member(offset, width, Region::New), value);
    }
}
