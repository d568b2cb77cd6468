//! Adding code just before a loop, where a guard that fails leaves to the interpreter at the start of the first
//! iteration.

use gibbous_vm::deopt::Reason;

use crate::ir::{BlockId, Class, Exit, Graph, Loop, Op, Operands, Origin, SnapshotId, ValueId};

pub struct Preheader<'a> {
    pub graph: &'a mut Graph,
    header: BlockId,
    block: BlockId,
    /// Every loop starts with a poll, whose snapshot is the state at the start of any iteration.
    poll: ValueId,
    /// That state in the first iteration, once something has needed it.
    snapshot: Option<SnapshotId>,
}

impl<'a> Preheader<'a> {
    pub fn of(graph: &'a mut Graph, found: &Loop) -> Preheader<'a> {
        let poll = graph[found.header].instructions[0];
        debug_assert_eq!(graph[poll].op, Op::Poll);
        Preheader { graph, header: found.header, block: found.preheader, poll, snapshot: None }
    }

    /// What a value is in the first iteration, if it is a parameter of the header or is defined before the loop.
    pub fn initial(&self, value: ValueId) -> ValueId {
        self.graph.passed(self.block, self.header, value).unwrap_or(value)
    }

    /// Changes what a parameter of the header is in the first iteration.
    pub fn start_with(&mut self, parameter: ValueId, value: ValueId) {
        let position = self.graph.position_of(parameter);
        self.graph[self.block].terminator.operands_mut()[position] = value;
        self.snapshot = None;
    }

    fn snapshot(&mut self) -> SnapshotId {
        if let Some(snapshot) = self.snapshot {
            return snapshot;
        }
        let mut snapshot = self.graph[self.graph[self.poll].exit.expect("a poll can exit").snapshot].clone();
        snapshot.for_each_value(|value| *value = self.initial(*value));
        self.graph.snapshots.push(snapshot);
        *self.snapshot.insert(SnapshotId(self.graph.snapshots.len() as u32 - 1))
    }

    /// Appends an instruction, which the caller takes out of any other block.
    pub fn adopt(&mut self, value: ValueId) {
        let exit = self.graph[value].exit.map(|exit| Exit { snapshot: self.snapshot(), seen: None, ..exit });
        let origin = self.graph[self.poll].origin;
        let instruction = &mut self.graph[value];
        (instruction.block, instruction.origin, instruction.exit) = (self.block, origin, exit);
        self.graph[self.block].instructions.push(value);
    }

    pub fn integer(&mut self, value: i64) -> ValueId {
        let op = Op::Constant(value as u64);
        self.graph.add_value(op, Operands::new(), Some(Class::Word), BlockId(0), Origin::default())
    }

    pub fn append(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        let value = self.graph.add_value(op, operands.into(), op.result_class(), self.block, Origin::default());
        self.adopt(value);
        value
    }

    pub fn check(&mut self, op: Op, operands: [ValueId; 2], reason: Reason, site: Origin) {
        let guard = self.append(op, &operands);
        self.graph[guard].exit = Some(Exit {
            snapshot: self.snapshot(),
            reason,
            site,
            may_move: false,
            holds_on_every_path: false,
            seen: None,
        });
    }
}
