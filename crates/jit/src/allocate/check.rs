//! An independent check of an allocation: it follows the moves, tracking which values each register and spill slot
//! holds on every path, and makes sure that each instruction and each exit finds its own.
//!
//! It shares no reasoning with the allocator. Where paths meet, it keeps only what is true on all of them, and it goes
//! round loops until nothing changes. Suppose `v1` is in `w5` on the way into a loop, whose body reads it there and
//! later computes `v2` in `w5`. The first visit finds nothing wrong. But the back edge does not have `v1` in `w5`, so
//! the header loses that fact, and the second visit reports the read.

use super::{Allocation, Location, Placement, Register, Step};
use crate::ir::{BlockId, Exit, Graph, Op, Operands, Terminator, ValueId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Storage {
    Register(Register),
    Slot(Option<u16>),
    Constant(ValueId),
}

/// Each value with each place that holds it, sorted. A place may hold several values: an argument and the parameter
/// that it was passed to.
#[derive(Clone, Default, PartialEq)]
struct Contents(Vec<(Storage, ValueId)>);

impl Contents {
    fn holds(&self, place: Storage, value: ValueId) -> bool {
        match place {
            Storage::Constant(constant) => constant == value,
            _ => self.0.binary_search(&(place, value)).is_ok(),
        }
    }

    fn add(&mut self, place: Storage, value: ValueId) {
        if let Err(index) = self.0.binary_search(&(place, value))
            && place != Storage::Slot(None)
        {
            self.0.insert(index, (place, value));
        }
    }

    fn range_of(&self, place: Storage) -> std::ops::Range<usize> {
        self.0.partition_point(|held| held.0 < place)..self.0.partition_point(|held| held.0 <= place)
    }

    fn copy(&mut self, target: Storage, source: Storage) {
        let values: Operands = match source {
            Storage::Constant(value) => [value][..].into(),
            _ => self.0[self.range_of(source)].iter().map(|held| held.1).collect(),
        };
        self.0.drain(self.range_of(target));
        values.into_iter().for_each(|value| self.add(target, value));
    }
}

struct Checker<'a> {
    graph: &'a Graph,
    allocation: &'a Allocation,
    contents: Contents,
}

impl Checker<'_> {
    fn place(&self, location: Location) -> Storage {
        match location {
            Location::Register(register) => Storage::Register(register),
            Location::Spill(value) => Storage::Slot(self.allocation.spill_slots[value.index()]),
            Location::Constant(value) => Storage::Constant(value),
        }
    }

    fn expect(&self, values: &[ValueId], locations: &[Location]) -> Result<(), String> {
        let misplaced =
            values.iter().zip(locations).find(|&(&value, &location)| !self.contents.holds(self.place(location), value));
        misplaced.map_or(Ok(()), |(value, location)| Err(format!("v{} is not in {location:?}", value.0)))
    }

    fn expect_exit(&self, exit: Option<Exit>, placement: &Placement) -> Result<(), String> {
        let locations = &self.allocation.exit_locations[placement.exit.start as usize..placement.exit.end as usize];
        exit.map_or(Ok(()), |exit| self.expect(&self.graph[exit.snapshot].values, locations))
    }

    fn forget(&mut self, value: ValueId) {
        self.contents.0.retain(|held| held.1 != value);
    }

    fn spill(&mut self, value: ValueId, from: Location) {
        if self.allocation.spill_slots[value.index()].is_some() {
            self.contents.copy(self.place(Location::Spill(value)), self.place(from));
        }
    }

    fn run_instruction(&mut self, value: ValueId, placement: &Placement) -> Result<(), String> {
        let instruction = &self.graph[value];
        self.expect(&instruction.operands, &placement.operands)?;
        let survives = |register: Register| {
            placement.live.contains(register)
                && Some(register) != placement.result
                && !matches!(instruction.op, Op::Call(..))
        };
        self.contents.0.retain(|held| !matches!(held.0, Storage::Register(register) if !survives(register)));
        self.expect_exit(instruction.exit, placement)?;
        if instruction.class.is_some() {
            let result = placement.result.ok_or("the result has no register")?;
            self.forget(value);
            self.contents.add(Storage::Register(result), value);
            self.spill(value, Location::Register(result));
        }
        Ok(())
    }

    fn run_block(&mut self, id: BlockId) -> Result<(), String> {
        let (block, allocated) = (&self.graph[id], &self.allocation.blocks[id.index()]);
        block
            .parameters
            .iter()
            .zip(&allocated.parameters)
            .for_each(|(&parameter, &location)| self.spill(parameter, location));
        for step in &allocated.steps {
            match step {
                Step::Move { target, source } => self.contents.copy(self.place(*target), self.place(*source)),
                Step::Instruction(value, placement) => {
                    self.run_instruction(*value, placement).map_err(|problem| format!("at v{}: {problem}", value.0))?
                }
            }
        }
        let Terminator::Jump(target, arguments) = &block.terminator else {
            self.expect(block.terminator.operands(), &allocated.terminator.operands)?;
            return self.expect_exit(block.terminator.exit(), &allocated.terminator);
        };
        let (parameters, locations) =
            (&self.graph[*target].parameters, &self.allocation.blocks[target.index()].parameters);
        self.expect(arguments, locations)?;
        parameters.iter().for_each(|&parameter| self.forget(parameter));
        for (&parameter, &location) in parameters.iter().zip(locations) {
            self.contents.add(self.place(location), parameter);
        }
        Ok(())
    }
}

pub fn check(graph: &Graph, allocation: &Allocation) -> Result<(), String> {
    let mut entries: Vec<Option<Contents>> = vec![None; graph.blocks.len()];
    let mut is_stale = vec![false; graph.blocks.len()];
    (entries[graph.order[0].index()], is_stale[graph.order[0].index()]) = (Some(Contents::default()), true);
    while is_stale.contains(&true) {
        for &block in &graph.order {
            let Some(contents) =
                std::mem::take(&mut is_stale[block.index()]).then(|| entries[block.index()].clone()).flatten()
            else {
                continue;
            };
            let mut checker = Checker { graph, allocation, contents };
            checker.run_block(block).map_err(|problem| format!("in b{}: {problem}", block.0))?;
            for successor in graph[block].terminator.successors() {
                let mut met = checker.contents.clone();
                if let Some(earlier) = &entries[successor.index()] {
                    met.0.retain(|&(place, value)| earlier.holds(place, value));
                }
                is_stale[successor.index()] |= entries[successor.index()].as_ref() != Some(&met);
                entries[successor.index()] = Some(met);
            }
        }
    }
    Ok(())
}
