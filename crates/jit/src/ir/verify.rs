//! Checks that a graph is well formed: definitions dominate uses, classes agree, and edges match their blocks.

use super::{BlockId, Callee, Class, Graph, Op, Terminator, ValueId, Width};

fn operand_class(op: Op, position: usize) -> Option<Class> {
    use Op::*;
    Some(match op {
        FloatAdd | FloatSubtract | FloatMultiply | FloatDivide | FloatMinimum | FloatMaximum | FloatNegate
        | FloatAbsolute | SquareRoot | Floor | Ceiling | FloatToInteger | FloatToBits | Truncate | TruncateToByte
        | FloatToSingle | SingleToFloat => Class::Float,
        Compare(condition) | Guard(condition) => condition.class(),
        Store(address, Width::Float | Width::Single) if position == address.operands() => Class::Float,
        Helper(_) | CallC(..) | Call(Callee::Own, ..) => return None,
        _ => Class::Word,
    })
}

impl Graph {
    pub fn verify(&mut self) -> Result<(), String> {
        let mut defined = vec![false; self.values.len()];
        for position in 0..self.order.len() {
            let id = self.order[position];
            self[id].parameters.iter().for_each(|parameter| defined[parameter.index()] = true);
            for index in 0..self[id].instructions.len() {
                let value = self[id].instructions[index];
                for (position, &operand) in self[value].operands.iter().enumerate() {
                    self.verify_use(operand, id, &defined, operand_class(self[value].op, position))
                        .map_err(|problem| format!("v{}: {problem}", value.0))?;
                }
                self.verify_exit(self[value].exit, id, &defined)?;
                defined[value.index()] = true;
            }
            self.verify_exit(self[id].terminator.exit(), id, &defined)?;
            self.verify_terminator(id, &defined).map_err(|problem| format!("b{}: {problem}", id.0))?;
        }
        Ok(())
    }

    fn verify_use(&self, value: ValueId, block: BlockId, defined: &[bool], class: Option<Class>) -> Result<(), String> {
        let instruction = self.values.get(value.index()).ok_or("an operand is missing")?;
        if instruction.class.is_none() || class.is_some_and(|class| instruction.class != Some(class)) {
            return Err(format!("v{} is of the wrong class", value.0));
        }
        let is_available = matches!(instruction.op, Op::Constant(_))
            || defined[value.index()] && self.dominates(instruction.block, block, u32::MAX);
        if is_available { Ok(()) } else { Err(format!("v{} does not dominate its use", value.0)) }
    }

    fn verify_exit(&mut self, exit: Option<super::Exit>, block: BlockId, defined: &[bool]) -> Result<(), String> {
        let Some(exit) = exit else { return Ok(()) };
        let mut values = Vec::new();
        self[exit.snapshot].for_each_value(|value| values.push(*value));
        let is_described = |value: &ValueId| self[exit.snapshot].objects.iter().any(|object| object.identity == *value);
        let mut others = values.into_iter().filter(|value| !is_described(value));
        others
            .try_for_each(|value| self.verify_use(value, block, defined, None))
            .map_err(|problem| format!("an exit of b{}: {problem}", block.0))
    }

    fn verify_terminator(&self, id: BlockId, defined: &[bool]) -> Result<(), String> {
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
            if is_critical || !target.predecessors.contains(&id) || !self.dominates(target.dominator, id, u32::MAX) {
                return Err(format!("its edge to b{} is malformed", successor.0));
            }
        }
        terminator
            .operands()
            .iter()
            .zip(classes)
            .try_for_each(|(&value, class)| self.verify_use(value, id, defined, Some(class)))
    }
}
