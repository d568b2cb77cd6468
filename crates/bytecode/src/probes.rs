//! Rewriting a function so that it counts its calls, its lines and the outcomes of its tests.
//!
//! A *probe* is an instruction that adds one to a counter and can do nothing else. Both tiers run it as they run any other, so the
//! counts are exact whatever is inlined or deoptimized. Hooks and the debugger pass over it.
//!
//! ```text
//! Test x           Test x
//! Jump else        Jump taken
//!                  Probe: it went on
//!                  Jump then
//!           taken: Probe: it jumped
//!                  Jump else
//! Call f     then: Probe: the line of the call
//!                  Call f
//! ```

use std::sync::Arc;

use crate::operation::{Operation, Pc};
use crate::{Instruction, LineTableBuilder, LocalVariable, OpCode, Prototype};

/// A probe's `Ax` field has the number of its counter, and below that whether it stands for an outcome of a test.
pub const MOST_COUNTERS: usize = Instruction::MAX_AX.div_ceil(2);

/// What a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    /// The calls of a function, which is defined on this line.
    Calls(u32),
    /// How often control has come to some part of this line from another line, or by going round a loop.
    Line(u32),
    /// How often a test on this line has taken its jump, or has not.
    Outcome { line: u32, jumps: bool },
}

/// The function has a jump that its probes would make too long, or there are no more counters.
#[derive(Debug)]
pub struct TooLarge;

/// Gives the number of a new counter for something in a function.
pub type Counters<'a> = &'a mut dyn FnMut(&Prototype, Counted) -> usize;

/// Whether a probe may not stand just before this instruction, or would only say that an `end` or a `}` has been passed.
fn is_silent(function: &Prototype, pc: usize) -> bool {
    use Operation::*;
    let (operation, previous) = (function.operation(Pc(pc)), pc.checked_sub(1).map(|pc| function.operation(Pc(pc))));
    let is_final_return = pc == function.code.len() - 1 && matches!(operation, Return { count: Some(0), .. });
    let is_part = matches!(operation, Nothing | Fallback { .. } | PrepareVarargs | PrepareVarargParameter { .. })
        || matches!(previous, Some(Test { .. } | LoadFalseAndSkip { .. }))
        || operation.takes_open_list();
    let ends_loop = matches!(operation, StepNumericLoop { .. } | CallIterator { .. } | StepGenericLoop { .. });
    let ends_construct = matches!(operation, Close { .. } | SetList { .. });
    is_part || ends_loop || ends_construct || is_final_return
}

/// For each instruction: None if it can never run, and otherwise whether control may have just entered its line.
fn entries_to_lines(function: &Prototype, lines: &[u32]) -> Vec<Option<bool>> {
    let (mut enters, mut work) = (vec![None; lines.len()], vec![(0, true)]);
    while let Some((pc, is_entry)) = work.pop() {
        if enters[pc] >= Some(is_entry) {
            continue;
        }
        enters[pc] = Some(is_entry);
        let is_still_due = is_entry && is_silent(function, pc);
        let successors = function.operation(Pc(pc)).successors(Pc(pc));
        work.extend(successors.iter().map(|&Pc(next)| (next, is_still_due || next <= pc || lines[next] != lines[pc])));
    }
    enters
}

struct Rewriter<'a> {
    function: &'a Prototype,
    counters: Counters<'a>,
    code: Vec<Instruction>,
    lines: LineTableBuilder,
    /// Where each jump and each end of a loop is now, and where it was.
    jumps: Vec<(usize, Pc)>,
}

impl Rewriter<'_> {
    fn push(&mut self, instruction: Instruction, line: u32) {
        self.code.push(instruction);
        self.lines.push(line);
    }

    fn probe(&mut self, counted: Counted, line: u32) -> Result<(), TooLarge> {
        let counter = (self.counters)(self.function, counted);
        if counter >= MOST_COUNTERS {
            return Err(TooLarge);
        }
        let is_outcome = matches!(counted, Counted::Outcome { .. });
        self.push(Instruction::from_ax(OpCode::Probe, 2 * counter + usize::from(is_outcome)), line);
        Ok(())
    }

    /// Goes between a test and its jump, as the example above has it.
    fn probe_outcomes(&mut self, line: u32) -> Result<(), TooLarge> {
        self.push(Instruction::jump(2), line);
        self.probe(Counted::Outcome { line, jumps: false }, line)?;
        self.push(Instruction::jump(2), line);
        self.probe(Counted::Outcome { line, jumps: true }, line)
    }

    /// `starts` has where control now goes in the place of each old instruction.
    fn aim_jumps(&mut self, starts: &[usize]) -> Result<(), TooLarge> {
        use Operation::*;
        for &(at, old) in &self.jumps {
            let (instruction, distance_to) = (self.code[at], |Pc(target)| starts[target] as isize - at as isize - 1);
            let distance = match self.function.operation(old) {
                Jump { target } => {
                    let distance = distance_to(target);
                    if distance.abs() >= Instruction::JUMP_BIAS as isize {
                        return Err(TooLarge);
                    }
                    self.code[at] = Instruction::jump(distance as i32);
                    continue;
                }
                PrepareNumericLoop { exit, .. } => distance_to(exit) - 1,
                PrepareGenericLoop { call, .. } => distance_to(call),
                StepNumericLoop { body, .. } | StepGenericLoop { body, .. } => -distance_to(body),
                _ => continue,
            };
            if distance as usize > Instruction::MAX_BX {
                return Err(TooLarge);
            }
            self.code[at] = Instruction::from_abx(instruction.opcode(), instruction.a() as u8, distance as usize);
        }
        Ok(())
    }
}

/// The same function with probes, as are all those in it. One that has no lines stays as it is.
pub fn with_probes(function: &Arc<Prototype>, counters: Counters) -> Result<Arc<Prototype>, TooLarge> {
    let lines = Vec::from_iter(function.instruction_lines());
    if lines.is_empty() {
        return Ok(function.clone());
    }
    let (enters, table) = (entries_to_lines(function, &lines), LineTableBuilder::new(function.line_defined));
    let mut new = Rewriter { function, counters, code: Vec::new(), lines: table, jumps: Vec::new() };
    let (mut starts, mut follows_test) = (Vec::with_capacity(lines.len() + 1), false);
    for (pc, operation) in function.operations() {
        let line = lines[pc.0];
        // A loop may go back to the first instruction, and must then pass over this probe.
        if pc.0 == usize::from(function.is_vararg) {
            new.probe(Counted::Calls(function.line_defined), line)?;
        }
        if follows_test {
            new.probe_outcomes(lines[pc.0 - 1])?;
        }
        starts.push(new.code.len());
        if enters[pc.0] == Some(true) && !is_silent(function, pc.0) {
            // The instruction that makes a function is on the line of its `end`, and counts for its first.
            let made = if let Operation::NewClosure { child, .. } = operation { Some(child) } else { None };
            new.probe(Counted::Line(made.map_or(line, |child| function.children[child].line_defined)), line)?;
        }
        if operation.successors(pc)[..] != [pc + 1] || matches!(operation, Operation::Jump { .. }) {
            new.jumps.push((new.code.len(), pc));
        }
        new.push(function.code[pc.0], line);
        follows_test = matches!(operation, Operation::Test { .. }) && enters[pc.0].is_some();
    }
    starts.push(new.code.len());
    new.aim_jumps(&starts)?;

    // Parameters are in scope from the very start.
    let moved =
        |pc: u32| if pc <= function.is_vararg.into() { pc } else { starts[lines.len().min(pc as usize)] as u32 };
    let local =
        |old: &LocalVariable| LocalVariable { start_pc: moved(old.start_pc), end_pc: moved(old.end_pc), ..old.clone() };
    let Rewriter { code, lines, counters, .. } = new;
    Ok(Arc::new(Prototype {
        code,
        lines: lines.finish(),
        locals: function.locals.iter().map(local).collect(),
        children: function.children.iter().map(|child| with_probes(child, counters)).collect::<Result<_, _>>()?,
        without_probes: Some(function.clone()),
        ..Prototype::clone(function)
    }))
}
