//! Checks that a graph is well formed: definitions dominate uses, classes agree, and edges match their blocks.

use super::{BlockId, Class, Graph, Op, Terminator, ValueId};

fn operand_class(op: Op, position: usize) -> Option<Class> {
    let is_in_address = op.address().is_some_and(|address| position < address.operands());
    if is_in_address { Some(Class::Word) } else { op.operand_class() }
}

/// The values that the place being checked may use.
struct Available {
    is_defined: Vec<bool>,
    /// Whether each block dominates that place.
    is_above: Vec<bool>,
}

impl Graph {
    pub fn verify(&mut self) -> Result<(), String> {
        let mut available =
            Available { is_defined: vec![false; self.values.len()], is_above: vec![false; self.blocks.len()] };
        for position in 0..self.order.len() {
            let id = self.order[position];
            self.dominators(id).for_each(|block| available.is_above[block.index()] = true);
            self.verify_block(id, &mut available).map_err(|problem| format!("b{}: {problem}", id.0))?;
            self.dominators(id).for_each(|block| available.is_above[block.index()] = false);
        }
        Ok(())
    }

    /// A block, and all that dominate it.
    fn dominators(&self, id: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(id), |&block| (self[block].depth > 0).then(|| self[block].dominator))
    }

    fn verify_block(&mut self, id: BlockId, available: &mut Available) -> Result<(), String> {
        self[id].parameters.iter().for_each(|parameter| available.is_defined[parameter.index()] = true);
        // The guards of one instruction share a snapshot, and what the first can use, the others can.
        let mut last_snapshot = None;
        for index in 0..self[id].instructions.len() {
            let value = self[id].instructions[index];
            for (position, &operand) in self[value].operands.iter().enumerate() {
                self.verify_use(operand, available, operand_class(self[value].op, position))
                    .map_err(|problem| format!("v{}: {problem}", value.0))?;
            }
            if self[value].block != id || self[value].op.effects().exits && self[value].exit.is_none() {
                return Err(format!("v{} is in the wrong block, or lacks its exit", value.0));
            }
            if let Some(exit) = self[value].exit
                && last_snapshot.replace(exit.snapshot) != Some(exit.snapshot)
            {
                self.verify_exit(exit, available)?;
            }
            available.is_defined[value.index()] = true;
        }
        if let Some(exit) = self[id].terminator.exit() {
            self.verify_exit(exit, available)?;
        }
        self.verify_terminator(id, available)
    }

    fn verify_use(&self, value: ValueId, available: &Available, class: Option<Class>) -> Result<(), String> {
        let instruction = self.values.get(value.index()).ok_or("an operand is missing")?;
        if instruction.class.is_none() || class.is_some_and(|class| instruction.class != Some(class)) {
            return Err(format!("v{} is of the wrong class", value.0));
        }
        let is_available = self.constant(value).is_some()
            || available.is_defined[value.index()] && available.is_above[instruction.block.index()];
        if is_available { Ok(()) } else { Err(format!("v{} does not dominate its use", value.0)) }
    }

    fn verify_exit(&mut self, exit: super::Exit, available: &Available) -> Result<(), String> {
        let mut values = Vec::with_capacity(2 * self[exit.snapshot].slots.len() + 8);
        self[exit.snapshot].for_each_value(|value| values.push(*value));
        let is_described = |value: &ValueId| self[exit.snapshot].objects.iter().any(|object| object.identity == *value);
        let mut others = values.into_iter().filter(|value| !is_described(value));
        others
            .try_for_each(|value| self.verify_use(value, available, None))
            .map_err(|problem| format!("an exit: {problem}"))
    }

    fn verify_terminator(&self, id: BlockId, available: &Available) -> Result<(), String> {
        let terminator = &self[id].terminator;
        let classes: Vec<_> = match terminator {
            Terminator::Unfinished => return Err("it has no terminator".into()),
            Terminator::Jump(target, _) => {
                self[*target].parameters.iter().map(|&parameter| self.class(parameter)).collect()
            }
            Terminator::Branch(condition, ..) => vec![condition.class(); 2],
            _ => vec![Class::Word; terminator.operands().len()],
        };
        if classes.len() != terminator.operands().len() {
            return Err("it passes the wrong number of arguments".into());
        }
        for &successor in terminator.successors() {
            let target = &self[successor];
            let is_critical = terminator.successors().len() > 1 && target.predecessors.len() > 1;
            if is_critical || !target.predecessors.contains(&id) || !available.is_above[target.dominator.index()] {
                return Err(format!("its edge to b{} is malformed", successor.0));
            }
        }
        terminator
            .operands()
            .iter()
            .zip(classes)
            .try_for_each(|(&value, class)| self.verify_use(value, available, Some(class)))
    }
}
