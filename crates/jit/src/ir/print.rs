//! The IR's text form, which is the same on every run of a program.
//!
//! ```text
//! v2 = Load Bits64 [v1 + 16] in Field x
//! Guard(Below) v3, v4  ; Bounds [1, 2=Integer v2]
//! ```
//!
//! An access to memory shows its width, its address and its region. After a semicolon comes the exit: its reason, and
//! the slots that are live there, with their values unless the stack has them. Objects are named, and values and blocks
//! are numbered in the order in which they appear. `{:#}` keeps the graph's own numbers, which the verifier's messages
//! use.

use std::fmt::{Display, Formatter, Result};

use gibbous_vm::deopt::Form;
use gibbous_vm::value::TagSet;

use super::look_ahead::LookAhead;
use super::vector_loop::{Body, Input, VectorLoop};
use super::{Address, BlockId, Class, Condition, Exit, Graph, Lua, Op, Region, Terminator, ValueId, Width};
use crate::layout;
use crate::runtime::Helper;

/// What to call a graph's object constants and the names of its fields, by their numbers.
#[derive(Default)]
pub struct Labels {
    pub objects: Vec<String>,
    pub fields: Vec<String>,
}

/// The words of the VM that graphs use.
const VM_WORDS: [(i32, &str); 5] = [
    (layout::VM_ERRNO, "errno"),
    (layout::VM_HELPER_PAYLOAD, "helper_payload"),
    (layout::VM_INTERRUPTIONS, "interruptions"),
    (layout::VM_NESTING, "nesting"),
    (layout::VM_STACK_LIMIT, "stack_limit"),
];

/// Whether an access is to the tag of a Lua value.
fn is_of_tag(width: Width, region: Region) -> bool {
    use Region::*;
    width == Width::Bits8 && matches!(region, Field(_) | AnyField | Entry | AnyEntry | ElementTag | Variable | Stack)
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn displaced(base: String, offset: i32) -> String {
    match offset {
        0 => format!("[{base}]"),
        _ => format!("[{base} {} {}]", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
    }
}

struct Printer<'a> {
    graph: &'a Graph,
    /// The number under which each value and each block is printed.
    values: Vec<usize>,
    blocks: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(graph: &'a Graph, renumbers: bool) -> Printer<'a> {
        let (mut values, mut blocks): (Vec<_>, Vec<_>) =
            ((0..graph.values.len()).collect(), (0..graph.blocks.len()).collect());
        if renumbers {
            graph.order.iter().enumerate().for_each(|(number, block)| blocks[block.index()] = number);
            let defined =
                graph.order.iter().flat_map(|&block| graph[block].parameters.iter().chain(&graph[block].instructions));
            let results = defined.filter(|&&value| graph[value].class.is_some());
            results.enumerate().for_each(|(number, value)| values[value.index()] = number);
        }
        Printer { graph, values, blocks }
    }

    fn block(&self, block: BlockId) -> String {
        format!("b{}", self.blocks[block.index()])
    }

    fn value(&self, value: ValueId) -> String {
        match (self.graph[value].op, self.graph[value].class) {
            (Op::Constant(bits), Some(Class::Float)) => format!("{:?}", f64::from_bits(bits)),
            (Op::Constant(bits), _) if bits as i64 > u32::MAX.into() => format!("{bits:#x}"),
            (Op::Constant(bits), _) => format!("{}", bits as i64),
            (Op::Object(kind, id, _), _) => {
                self.graph.labels.objects.get(id.0 as usize).cloned().unwrap_or_else(|| format!("{kind:?}#{}", id.0))
            }
            _ => format!("v{}", self.values[value.index()]),
        }
    }

    fn values(&self, values: &[ValueId]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn tag(&self, tag: ValueId) -> String {
        tag.as_tag().map_or_else(|| self.value(tag), |tag| format!("{tag:?}"))
    }

    /// The operands of a comparison. A constant that is compared with a tag is shown as one.
    fn compared(&self, condition: Condition, left: ValueId, right: ValueId) -> String {
        let is_tag = match self.graph[left].op {
            Op::Load(_, width, region) => is_of_tag(width, region),
            Op::Phi => self.graph[left].tags != TagSet::ANY || !self.graph[left].operands.is_empty(),
            _ => false,
        };
        let is_mask = matches!(condition, Condition::Disjoint | Condition::Overlapping);
        format!("{}, {}", self.value(left), if is_tag && !is_mask { self.tag(right) } else { self.value(right) })
    }

    fn address(&self, address: Address, operands: &[ValueId]) -> String {
        let operand = |index: usize| self.value(operands[index]);
        match address {
            Address::Field(offset) => displaced(operand(0), offset),
            Address::Element => format!("[{} element {}]", operand(0), operand(1)),
            Address::ElementTag => format!("[{} tag {}]", operand(0), operand(1)),
            Address::Byte(offset) => displaced(format!("{} + {}", operand(0), operand(1)), offset),
            Address::Scaled(scale, offset) => {
                displaced(format!("{} + {scale} * {}", operand(0), operand(1)), offset.into())
            }
            Address::Stack(offset) => displaced("frame".into(), offset),
            Address::Vm(offset) => match VM_WORDS.iter().find(|word| word.0 == offset) {
                Some((_, name)) => format!("[vm.{name}]"),
                None => match (0..VectorLoop::MOST_INPUTS as u8).find(|&n| VectorLoop::place_of(Input(n)) == offset) {
                    Some(number) => format!("[vm.input {number}]"),
                    None => displaced("vm".into(), offset),
                },
            },
        }
    }

    /// An access to memory, up to its region. `rest` comes before any operand that is not part of the address.
    fn access(&self, address: Address, width: Width, region: Region, operands: &[ValueId], rest: &str) -> String {
        let last = operands.get(address.operands()).map_or(String::new(), |&last| {
            format!("{rest} {}", if is_of_tag(width, region) { self.tag(last) } else { self.value(last) })
        });
        let region = match region {
            Region::Field(id) => {
                format!("Field {}", self.graph.labels.fields.get(usize::from(id.0)).unwrap_or(&id.0.to_string()))
            }
            region => format!("{region:?}"),
        };
        format!("{width:?} {}{last} in {region}", self.address(address, operands))
    }

    fn operation(&self, op: Op, operands: &[ValueId]) -> String {
        match op {
            Op::Load(address, width, region) => format!("Load {}", self.access(address, width, region, operands, "")),
            Op::Store(address, width, region) => {
                format!("Store {}", self.access(address, width, region, operands, ","))
            }
            Op::GuardMemory(address, width, condition, region) => {
                format!("GuardMemory {}", self.access(address, width, region, operands, &format!(" {condition:?}")))
            }
            Op::LoadImmutable(address, width) => format!("LoadImmutable {width:?} {}", self.address(address, operands)),
            Op::Guard(condition) | Op::Compare(condition) => {
                format!("{op:?} {}", self.compared(condition, operands[0], operands[1]))
            }
            Op::Helper(Helper::Search(_)) => format!("Helper(Search) {}", self.values(operands)),
            Op::Helper(Helper::Host(_)) => format!("Helper(Host) {}", self.values(operands)),
            _ if operands.is_empty() => format!("{op:?}"),
            _ => format!("{op:?} {}", self.values(operands)),
        }
    }

    fn exit(&self, exit: Exit) -> String {
        let snapshot = &self.graph[exit.snapshot];
        let lua = |value: Lua| match snapshot.objects.iter().position(|object| object.identity == value.payload) {
            Some(index) => format!("virtual#{index}"),
            None if value.known_tag().is_some_and(|tag| !tag.has_payload()) && value.payload == ValueId::ZERO => {
                self.tag(value.tag)
            }
            None if self.graph.constant(value.tag) == Some(Lua::PARTIAL_INTEGER) => {
                format!("Integer32 {}", self.value(value.payload))
            }
            None => format!("{} {}", self.tag(value.tag), self.value(value.payload)),
        };
        let slot = |&(slot, value): &(u16, Lua)| {
            if value == Lua::UNLOADED { slot.to_string() } else { format!("{slot}={}", lua(value)) }
        };
        let mut text = format!("{:?} [{}]", exit.reason, list(snapshot.slots.iter().map(slot)));
        for (index, object) in snapshot.objects.iter().enumerate() {
            let form = match object.form {
                Form::Table(_) => "Table".into(),
                Form::CData { .. } => "CData".into(),
                form => format!("{form:?}"),
            };
            text += &format!(" virtual#{index}={form}({})", list(object.contents.iter().map(|&value| lua(value))));
        }
        text
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let operands = self.values(terminator.operands());
        match *terminator {
            Terminator::Unfinished => "unfinished".into(),
            Terminator::Jump(target, _) => format!("jump {}({operands})", self.block(target)),
            Terminator::Branch(condition, [left, right], [yes, no]) => {
                let operands = self.compared(condition, left, right);
                format!("branch {condition:?} {operands} ? {} : {}", self.block(yes), self.block(no))
            }
            Terminator::Exit(exit) => format!("exit {}", self.exit(exit)),
            Terminator::Return(_) => format!("return {operands}"),
            Terminator::TailCall(_) => format!("tail call {operands}"),
        }
    }
}

impl Display for Body {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut all = self.invariants.iter().chain(&self.step);
        all.try_for_each(|&lanes| writeln!(out, "        {}: {:?}", lanes.0, self.node(lanes)))
    }
}

impl Display for VectorLoop {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write!(out, "{}", self.body)?;
        self.appends.iter().try_for_each(|append| writeln!(out, "        appends to {:?}", append.limit))?;
        self.reductions.iter().try_for_each(|(input, reduction)| writeln!(out, "        {input:?}: {reduction:?}"))
    }
}

impl Display for LookAhead {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        for (name, stage) in [("start", &self.start), ("round", &self.round)] {
            writeln!(out, "      {name}, giving {:?}:", stage.results)?;
            stage.scalars.iter().try_for_each(|scalar| writeln!(out, "        {scalar:?}"))?;
            write!(out, "{}", stage.body)?;
        }
        Ok(())
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let printer = Printer::new(self, !out.alternate());
        for &id in &self.order {
            let block = &self[id];
            let note = match (block.is_loop_header, block.is_cold) {
                (true, _) => " loop",
                (false, true) => " cold",
                (false, false) => "",
            };
            writeln!(out, "{}({}):{note}", printer.block(id), printer.values(&block.parameters))?;
            for &value in &block.instructions {
                let instruction = &self[value];
                let result = instruction.class.map_or(String::new(), |_| format!("{} = ", printer.value(value)));
                let exit = instruction.exit.map_or(String::new(), |exit| format!("  ; {}", printer.exit(exit)));
                writeln!(out, "    {result}{}{exit}", printer.operation(instruction.op, &instruction.operands))?;
                match instruction.op {
                    Op::Vectors(index) => write!(out, "{}", self.vector_loops[index as usize])?,
                    Op::LookAhead(index) => write!(out, "{}", self.look_aheads[index as usize])?,
                    _ => {}
                }
            }
            writeln!(out, "    {}", printer.terminator(&block.terminator))?;
        }
        Ok(())
    }
}
