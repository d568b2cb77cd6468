//! The code of a [`LookAhead`]. The VM has the outer index of the window's first column, and the index at which the next
//! window is due. Where there is no window, the first is so far back that every iteration gets the last column.
//!
//! ```text
//! inline       put what the inner loop starts with in the last column
//!              is the next window due? ──────────────────────────────────┐
//!              give the address of this iteration's column               │
//! out of line  choose a wide window, if that many iterations are left   ◀─┘
//!              note that there is no window; is either loop too short?
//!              copy the inputs into the VM; save the live registers
//!              near the outer loop's end, move the window back so that it ends there
//!              the start, and then the rounds; a failed check skips the next line
//!              fill the columns, and note the window
//!              restore the registers
//! ```

use gibbous_vm::optimized::LookAheadRoom;

use super::Lowering;
use super::arithmetic::integer_op;
use super::vector_nodes::{Pass, VectorRoles, place};
use crate::ir::look_ahead::{LookAhead, Scalar, Stage, Target, Word};
use crate::ir::vector_loop::{Input, LANES, Node};
use crate::ir::{Address, Condition, Width};
use crate::layout::{self, ARRAY_HEADER};
use crate::masm::IntegerOp::{Add, Maximum, Minimum, Subtract};
use crate::masm::{Label, MacroAssembler, Memory, Operand, Register, RegisterSet, Vector};

const LAST_COLUMN: usize = LookAheadRoom::COLUMNS - 1;

fn result<M: MacroAssembler>(row: usize, column: usize) -> Memory {
    Memory::at(M::VM, layout::VM_AHEAD_RESULTS + LookAhead::offset_of_row(row) + 8 * column as i32)
}

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    pub(super) fn look_ahead(&mut self, plan: &'a LookAhead, column: Register, inputs: &[Operand], live: RegisterSet) {
        for (row, input) in plan.parameters().enumerate() {
            self.masm.store(result::<M>(row, LAST_COLUMN), Width::Bits64, inputs[usize::from(input.0)]);
        }
        if !M::has_vectors() {
            return self.masm.load_address(column, result::<M>(0, LAST_COLUMN));
        }
        let (index, inputs, ready) =
            (inputs[usize::from(LookAhead::OUTER_INDEX.0)], inputs.to_vec(), self.masm.label());
        // The operands may die here, but the index is needed once more.
        let mut kept = live;
        if let Operand::Register(register) = index {
            kept.insert(register);
        }
        let due = self.defer(ready, move |Self { masm, .. }| {
            let open = |masm: &mut M, vectors| {
                let refused = masm.label();
                Emitter { masm, plan, vectors, registers: Vec::new(), refused }.open_window(&inputs, kept, ready);
            };
            if plan.vectors > LookAhead::NARROW_VECTORS {
                let narrow = masm.label();
                masm.integer(Subtract, M::SCRATCH, inputs[usize::from(LookAhead::OUTER_LAST.0)], index);
                masm.branch(Condition::Less, M::SCRATCH, plan.width() - 1, narrow);
                open(masm, plan.vectors);
                masm.jump(ready);
                masm.bind(narrow);
            }
            open(masm, plan.vectors.min(LookAhead::NARROW_VECTORS));
        });
        self.masm.branch(Condition::GreaterOrEqual, index, Self::vm(layout::VM_AHEAD_NEXT), due);
        self.masm.bind(ready);
        self.masm.integer(Subtract, M::SCRATCH, index, Self::vm(layout::VM_AHEAD_FIRST));
        self.masm.integer(Minimum, M::SCRATCH, M::SCRATCH, LAST_COLUMN);
        self.masm.load_address(column, Memory::indexed(M::VM, M::SCRATCH, 8, layout::VM_AHEAD_RESULTS));
    }
}

struct Emitter<'a, M> {
    masm: &'a mut M,
    plan: &'a LookAhead,
    /// How many this window has.
    vectors: usize,
    /// The cells that the rounds keep in registers.
    registers: Vec<(Input, Register)>,
    refused: Label,
}

impl<M: MacroAssembler> Emitter<'_, M> {
    fn width(&self) -> usize {
        self.vectors * LANES
    }

    fn open_window(&mut self, inputs: &[Operand], live: RegisterSet, ready: Label) {
        let (width, masm) = (self.width(), &mut *self.masm);
        let outer = [LookAhead::OUTER_INDEX, LookAhead::OUTER_FIRST, LookAhead::OUTER_LAST];
        let ([index, outer_first, outer_last], first, last) =
            (outer.map(|input| inputs[usize::from(input.0)]), inputs[0], inputs[1]);
        let [window, next] = [layout::VM_AHEAD_FIRST, layout::VM_AHEAD_NEXT].map(|offset| Memory::at(M::VM, offset));
        for (place, distance) in [(window, -(LAST_COLUMN as i32)), (next, width as i32)] {
            masm.integer(Add, M::SCRATCH, index, distance);
            masm.store(place, Width::Bits64, M::SCRATCH);
        }
        let [high, low] = if self.plan.counters[0].1 == Word::Bits(1) { [last, first] } else { [first, last] };
        for (high, low, fewest) in [
            (outer_last, outer_first, width - 1),
            (outer_last, index, LookAhead::FEWEST_LEFT - 1),
            (high, low, LookAhead::FEWEST_ROUNDS),
        ] {
            masm.integer(Subtract, M::SCRATCH, high, low);
            masm.branch(Condition::Less, M::SCRATCH, fewest, ready);
        }
        (0u8..).zip(inputs).for_each(|(number, &input)| masm.store(place::<M>(number), Width::Bits64, input));
        masm.push(live);
        masm.mov(M::LEFT, M::SCRATCH);
        masm.mov(M::MOVED, 0);
        self.move_back();
        self.stage(&self.plan.start);
        self.rounds();
        self.fill_columns();
        self.masm.copy(window.into(), place::<M>(LookAhead::OUTER_INDEX.0).into());
        self.masm.bind(self.refused);
        self.masm.leave_vectors();
        self.masm.pop(live);
    }

    /// Makes the inputs that move what they are in the window's first iteration.
    fn move_back(&mut self) {
        let [index, last] = [LookAhead::OUTER_INDEX, LookAhead::OUTER_LAST].map(|input| place::<M>(input.0));
        self.masm.integer(Subtract, M::SPARE, index, last);
        self.masm.integer(Add, M::SPARE, M::SPARE, self.width() - 1);
        self.masm.integer(Maximum, M::SPARE, M::SPARE, 0);
        for input in &self.plan.moving {
            self.masm.integer(Subtract, M::SCRATCH, place::<M>(input.0), M::SPARE);
            self.masm.store(place::<M>(input.0), Width::Bits64, M::SCRATCH);
        }
    }

    /// Gives the registers that no stream has to the counters and the results, but for those that nodes read from memory.
    fn choose_registers(&mut self) {
        let Stage { scalars, body, .. } = &self.plan.round;
        let streams = scalars.iter().filter(|scalar| matches!(scalar, Scalar::Point(..))).count();
        let results = scalars.iter().filter_map(|scalar| match *scalar {
            Scalar::Compute(cell, ..) | Scalar::Load(cell, ..) => Some(cell),
            _ => None,
        });
        let is_spread =
            |cell: Input| body.nodes.contains(&Node::Splat(cell)) || body.nodes.contains(&Node::Counter(cell));
        let cells = self.plan.counters.iter().map(|counter| counter.0).chain(results).filter(|&cell| !is_spread(cell));
        self.registers = cells.zip(M::STREAMS[streams..].iter().copied()).collect();
    }

    fn rounds(&mut self) {
        let again = self.masm.label();
        self.choose_registers();
        for &(counter, _) in &self.plan.counters {
            if let Operand::Register(register) = self.cell(counter) {
                self.masm.mov(register, place::<M>(counter.0));
            }
        }
        self.masm.align_loop(usize::MAX);
        self.masm.bind(again);
        self.masm.branch_if_polled(Memory::at(M::VM, layout::VM_POLL), self.refused);
        self.stage(&self.plan.round);
        for &(counter, step) in &self.plan.counters {
            let (own, step) = (self.cell(counter), self.word(step));
            self.define(counter, |masm, result| masm.integer(Add, result, own, step));
        }
        self.masm.integer(Subtract, M::LEFT, M::LEFT, 1);
        self.masm.branch(Condition::NotEqual, M::LEFT, 0, again);
    }

    fn fill_columns(&mut self) {
        let LookAhead { counters, totals, moving, .. } = self.plan;
        for (row, (counter, _)) in counters.iter().enumerate() {
            let cell = self.cell(*counter);
            self.masm.mov(M::SPARE, cell);
            for column in 0..self.width() {
                self.masm.store(result::<M>(row, column), Width::Bits64, M::SPARE);
                if moving.contains(counter) {
                    self.masm.integer(Add, M::SPARE, M::SPARE, 1);
                }
            }
        }
        for number in 0..self.vectors * totals.len() {
            let place = result::<M>(counters.len() + number % totals.len(), number / totals.len() * LANES);
            self.masm.store_vector(place, Vector(number as u8));
        }
    }

    fn stage(&mut self, stage: &Stage) {
        stage.scalars.iter().for_each(|&scalar| self.scalar(scalar));
        let first = Pass { body: &stage.body, lowest: 0, first_total: 0, in_place: None, stop: self.refused };
        first.emit(self.masm, &stage.body.invariants);
        // Nothing reads a total after the last node, which can therefore put its result there.
        let last = stage.body.step.last().filter(|&last| stage.results == [*last]).copied();
        for vector in 0..self.vectors {
            let first_total = (vector * stage.results.len()) as u8;
            let pass = Pass { lowest: (vector * LANES) as i32, first_total, in_place: last, ..first };
            pass.emit(self.masm, &stage.body.step);
            for (total, &result) in (first_total..).zip(&stage.results).filter(|own| Some(*own.1) != last) {
                self.masm.move_vector(Vector(total), pass.vector(result));
            }
        }
    }

    fn cell(&self, cell: Input) -> Operand {
        self.registers.iter().find(|own| own.0 == cell).map_or(place::<M>(cell.0).into(), |own| own.1.into())
    }

    fn word(&self, word: Word) -> Operand {
        match word {
            Word::Cell(cell) => self.cell(cell),
            Word::Bits(bits) => bits.into(),
        }
    }

    fn define(&mut self, cell: Input, compute: impl FnOnce(&mut M, Register)) {
        match self.cell(cell) {
            Operand::Register(register) => compute(self.masm, register),
            place => {
                compute(self.masm, M::SPARE);
                self.masm.copy(place, M::SPARE.into());
            }
        }
    }

    /// It may use `SPARE`, and for an element `SCRATCH`.
    fn memory(&mut self, address: Address, operands: [Word; 2]) -> Memory {
        let [base, key] = operands.map(|word| self.word(word));
        match address {
            Address::Field(offset) => Memory::at(self.masm.in_register(base, M::SPARE), offset),
            Address::Element => {
                Memory::indexed(self.masm.in_register(base, M::SPARE), self.masm.in_register(key, M::SCRATCH), 8, -8)
            }
            Address::ElementTag => {
                self.masm.integer(Subtract, M::SPARE, base, key);
                Memory::at(M::SPARE, ARRAY_HEADER)
            }
            _ => unreachable!("a plan has no other address"),
        }
    }

    fn scalar(&mut self, scalar: Scalar) {
        let (refused, width) = (self.refused, self.width());
        match scalar {
            Scalar::Compute(cell, op, operands) => {
                let ([left, right], op) =
                    (operands.map(|word| self.word(word)), integer_op(op).expect("it is on words"));
                self.define(cell, |masm, result| masm.integer(op, result, left, right));
            }
            Scalar::Load(cell, address, width, operands) => {
                let (memory, width) =
                    (self.memory(address, operands), if width == Width::Float64 { Width::Bits64 } else { width });
                self.define(cell, |masm, result| masm.load(result, memory, width));
            }
            Scalar::Require(condition, operands) => {
                let [left, right] = operands.map(|word| self.word(word));
                self.masm.branch(condition.negated(), left, right, refused);
            }
            Scalar::RequireInMemory(condition, address, width, operands, expected) => {
                let (memory, expected) = (self.memory(address, operands), self.word(expected));
                self.masm.load(M::SPARE, memory, width);
                self.masm.branch(condition.negated(), M::SPARE, expected, refused);
            }
            Scalar::RequireUnwritten(table) => {
                for &target in &self.plan.targets {
                    let target = match target {
                        Target::Known(word) => self.word(word),
                        Target::Noted(number) => Memory::at(M::VM, LookAhead::place_of_target(number)).into(),
                    };
                    let table = self.word(table);
                    self.masm.branch(Condition::Equal, table, target, refused);
                }
            }
            Scalar::RequireBounds([table, key]) => {
                let (length, key) = (self.memory(Address::Field(layout::ARRAY_LENGTH), [table; 2]), self.word(key));
                self.masm.load(M::SPARE, length, Width::Bits32);
                self.masm.integer(Subtract, M::SPARE, M::SPARE, width - 1);
                self.masm.branch(Condition::Less, M::SPARE, key, refused);
                self.masm.branch(Condition::Less, key, 1, refused);
            }
            Scalar::RequireTags(tag, operands) => {
                assert!(width.is_multiple_of(8), "tags are checked eight at a time");
                self.memory(Address::ElementTag, operands);
                self.masm.mov(M::SCRATCH, u64::from_le_bytes([tag as u8; 8]));
                for last in (7..width as i32).step_by(8) {
                    let tags = Memory::at(M::SPARE, ARRAY_HEADER - last);
                    self.masm.branch_on_memory(Condition::NotEqual, tags, Width::Bits64, M::SCRATCH, refused);
                }
            }
            Scalar::Point(stream, operands) => {
                let [array, key] = operands.map(|word| self.word(word));
                let (array, key) = (self.masm.in_register(array, M::SPARE), self.masm.in_register(key, M::SCRATCH));
                self.masm.load_address(M::STREAMS[usize::from(stream)], Memory::indexed(array, key, 8, 0));
            }
        }
    }
}
