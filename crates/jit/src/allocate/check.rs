//! An independent check of an allocation: it follows the moves, tracking which values each register and spill slot
//! holds on every path, and makes sure that each instruction and each exit finds its own.

use super::{Allocation, Location, Placement, Step};
use crate::ir::{BlockId, Exit, Graph, Op, Operands, Terminator, ValueId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(u8),
    Slot(Option<u16>),
    Constant(ValueId),
}

/// Each value with each place that holds it, sorted. A place may hold several values: an argument and the parameter
/// that it was passed to.
#[derive(Clone, Default, PartialEq)]
struct Contents(Vec<(Place, ValueId)>);

impl Contents {
    fn holds(&self, place: Place, value: ValueId) -> bool {
        match place {
            Place::Constant(constant) => constant == value,
            _ => self.0.binary_search(&(place, value)).is_ok(),
        }
    }

    fn add(&mut self, place: Place, value: ValueId) {
        if let Err(index) = self.0.binary_search(&(place, value))
            && place != Place::Slot(None)
        {
            self.0.insert(index, (place, value));
        }
    }

    fn range_of(&self, place: Place) -> std::ops::Range<usize> {
        self.0.partition_point(|held| held.0 < place)..self.0.partition_point(|held| held.0 <= place)
    }

    fn copy(&mut self, target: Place, source: Place) {
        let values: Operands = match source {
            Place::Constant(value) => [value][..].into(),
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
    fn place(&self, location: Location) -> Place {
        match location {
            Location::Register(register) => Place::Register(register),
            Location::Spill(value) => Place::Slot(self.allocation.spill_slots[value.index()]),
            Location::Constant(value) => Place::Constant(value),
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
        let survives = |register: u8| {
            placement.live & 1 << register != 0
                && register != placement.result
                && !matches!(instruction.op, Op::Call(..))
        };
        self.contents.0.retain(|held| !matches!(held.0, Place::Register(register) if !survives(register)));
        self.expect_exit(instruction.exit, placement)?;
        if instruction.class.is_some() {
            self.forget(value);
            self.contents.add(Place::Register(placement.result), value);
            self.spill(value, Location::Register(placement.result));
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
