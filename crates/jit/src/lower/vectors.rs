//! The code of a [`VectorLoop`]. Only the test that the loop is long enough is inline, so a short loop loses little.
//!
//! ```text
//! copy the inputs into the VM; save the live registers
//! work out how many iterations are within all bounds, and make room for those that append
//! point a register at each stream
//! too near, or the same array? ──────────────────────────────────┐
//! while a group of steps is left:                                │
//!     a tag differs, or the poll word is set? ───────────────────┤
//!     each step of the group ────────────────────────────────────┤
//! the same, with groups of one step                              │
//! leave the reductions in the VM, and set the new lengths  ◀─────┘
//! restore the registers
//! ```

use gibbous_vm::deopt::SAVED_REGISTERS;
use gibbous_vm::heap::Poll;

use super::Lowering;
use super::arithmetic::{float_op, integer_op};
use super::vector_nodes::{Pass, VectorRoles, place};
use crate::ir::vector_loop::{Input, LANES, Reduction, Start, TagAccess, VectorLoop};
use crate::ir::{Condition, Op, Width};
use crate::layout::{self, ARRAY_HEADER};
use crate::masm::IntegerOp::{self, Add, Subtract};
use crate::masm::{Label, MacroAssembler, Memory, Operand, Register, RegisterSet, Vector};
use crate::runtime::Helper;

/// A group has as many steps as fit in about so many nodes, and at most four. Its tags are checked together.
const NODES_IN_GROUP: usize = 40;

/// After the inputs, the VM has a word for the tags of each stream, and then room for a vector.
const FIRST_TAGS: usize = VectorLoop::MOST_INPUTS;
const SPARE_VECTOR: usize = FIRST_TAGS + VectorLoop::MOST_STREAMS;
const _: () = assert!(SPARE_VECTOR + LANES <= SAVED_REGISTERS);

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    pub(super) fn vector_loop(
        &mut self,
        plan: &'a VectorLoop,
        result: Register,
        inputs: &[Operand],
        live: RegisterSet,
    ) {
        let is_result = |number: u8| plan.reductions.iter().any(|own| own.0 == Input(number));
        let (results, others): (Vec<_>, Vec<_>) = (0..).zip(inputs.to_vec()).partition(|own| is_result(own.0));
        results.into_iter().for_each(|(number, input)| self.masm.store(place::<M>(number), Width::Bits64, input));
        let (first, last, done) = (inputs[0], inputs[1], self.masm.label());
        if M::has_vectors() {
            let long = self.defer(done, move |this| {
                others
                    .into_iter()
                    .for_each(|(number, input)| this.masm.store(place::<M>(number), Width::Bits64, input));
                this.masm.push(live);
                this.run_vector_loop(plan);
                this.masm.pop(live);
                this.masm.mov(result, M::SCRATCH);
            });
            let (high, low) = if plan.is_downward { (first, last) } else { (last, first) };
            self.masm.integer(Subtract, M::SCRATCH, high, low);
            self.masm.branch(Condition::GreaterOrEqual, M::SCRATCH, VectorLoop::FEWEST_ITERATIONS, long);
        }
        self.masm.mov(result, first);
        self.masm.bind(done);
    }

    /// Takes in `SCRATCH` how many iterations there are before the last, and gives there the index to go on with.
    fn run_vector_loop(&mut self, plan: &VectorLoop) {
        let (refused, stopped, counts) = (self.masm.label(), self.masm.label(), RegisterSet::of(&[M::MOVED, M::LEFT]));
        self.masm.mov(M::LEFT, M::SCRATCH);
        self.masm.mov(M::MOVED, 0);
        Emitter { masm: &mut self.masm, plan }.apply_bounds(refused);
        for append in &plan.appends {
            Emitter { masm: &mut self.masm, plan }.compute(M::SPARE, &append.start, append.constant);
            let arguments = [place::<M>(append.limit.0).into(), M::SPARE.into(), M::LEFT.into()];
            self.call_helper(Helper::StartAppends, &arguments, counts);
            self.masm.mov(M::LEFT, M::SCRATCH);
        }
        Emitter { masm: &mut self.masm, plan }.run(stopped);
        self.masm.bind(stopped);
        // The other counters have moved on already. Once the index has too, each start is where its appends have ended.
        self.masm.integer(Add, M::SPARE, M::MOVED, place::<M>(Input::FIRST.0));
        self.masm.store(place::<M>(Input::FIRST.0), Width::Bits64, M::SPARE);
        for append in &plan.appends {
            Emitter { masm: &mut self.masm, plan }.compute(M::SPARE, &append.start, append.constant);
            let arguments = [place::<M>(append.limit.0).into(), M::SPARE.into(), M::MOVED.into()];
            self.call_helper(Helper::FinishAppends, &arguments, counts);
        }
        self.masm.bind(refused);
        self.masm.mov(M::SCRATCH, place::<M>(Input::FIRST.0));
    }
}

struct Emitter<'a, M> {
    masm: &'a mut M,
    plan: &'a VectorLoop,
}

impl<M: MacroAssembler> Emitter<'_, M> {
    fn run(&mut self, refused: Label) {
        let [stopped, single] = [(); 2].map(|()| self.masm.label());
        for input in &self.plan.arrays {
            self.masm.mov(M::SPARE, place::<M>(input.0));
            self.masm.copy(place::<M>(input.0).into(), Memory::at(M::SPARE, layout::ARRAY).into());
        }
        self.place_streams(refused);
        self.start_vectors(stopped);
        let steps = (NODES_IN_GROUP / self.plan.body.step.len().max(1)).clamp(1, 4);
        if steps > 1 {
            self.groups(1 << steps.ilog2(), single);
        }
        self.masm.bind(single);
        self.groups(1, stopped);
        self.masm.bind(stopped);
        self.finish_reductions();
        self.masm.leave_vectors();
    }

    fn compute(&mut self, result: Register, start: &Start, constant: i64) {
        self.masm.mov(result, constant as u64);
        for &(input, is_subtracted) in start {
            self.masm.integer(if is_subtracted { Subtract } else { Add }, result, result, place::<M>(input.0));
        }
    }

    fn apply_bounds(&mut self, refused: Label) {
        for bound in &self.plan.bounds {
            let (value, limit) = (M::SPARE, place::<M>(bound.limit.0));
            self.compute(value, &bound.start, bound.constant);
            self.masm.branch(Condition::Less, limit, 0, refused);
            self.masm.branch(Condition::AboveOrEqual, value, limit, refused);
            match self.plan.is_downward {
                true => self.masm.integer(Add, value, value, 1),
                false => self.masm.integer(Subtract, value, limit, value),
            }
            self.masm.integer(IntegerOp::Minimum, M::LEFT, M::LEFT, value);
        }
    }

    fn place_streams(&mut self, refused: Label) {
        for ((number, stream), &pointer) in self.plan.streams.iter().enumerate().zip(M::STREAMS) {
            self.compute(M::SPARE, &stream.start, 0);
            self.masm.mov(pointer, place::<M>(stream.base.0));
            self.masm.integer(Subtract, M::SCRATCH, pointer, M::SPARE);
            self.masm.store(place::<M>(FIRST_TAGS + number), Width::Bits64, M::SCRATCH);
            self.masm.load_address(pointer, Memory::indexed(pointer, M::SPARE, 8, 0));
        }
        for &[earlier, later] in &self.plan.distances {
            let (ahead, behind) = if self.plan.is_downward { (earlier, later) } else { (later, earlier) };
            let [to, from] = [ahead, behind].map(|access| M::STREAMS[usize::from(access.stream)]);
            self.masm.integer(Subtract, M::SPARE, to, from);
            self.masm.integer(Add, M::SPARE, M::SPARE, ahead.offset - behind.offset - 1);
            self.masm.branch(Condition::Below, M::SPARE, 8 * LANES - 1, refused);
        }
        for &[left, right] in &self.plan.distinct {
            self.masm.branch(Condition::Equal, place::<M>(left.0), place::<M>(right.0), refused);
        }
    }

    fn start_vectors(&mut self, stop: Label) {
        for (total, &(input, reduction)) in (0..).map(Vector).zip(&self.plan.reductions) {
            match reduction {
                Reduction::Counter => {}
                // With the other operations, it does no harm that each lane starts with the first value.
                Reduction::ByLanes { op: Op::Add | Op::Xor, .. } => {
                    self.masm.load_first_lane(total, place::<M>(input.0))
                }
                _ => self.masm.splat(total, place::<M>(input.0)),
            }
        }
        Pass { body: &self.plan.body, lowest: 0, first_total: 0, in_place: None, stop }
            .emit(self.masm, &self.plan.body.invariants);
    }

    /// The signed distance that so many iterations move the index.
    fn along(&self, iterations: usize) -> i32 {
        if self.plan.is_downward { -(iterations as i32) } else { iterations as i32 }
    }

    /// How far from the present index the lowest of `count` iterations is, after `skipped` others.
    fn lowest(&self, skipped: usize, count: usize) -> i32 {
        self.along(skipped).min(self.along(skipped + count - 1))
    }

    fn advance(&mut self, iterations: usize) {
        self.masm.integer(Add, M::MOVED, M::MOVED, self.along(iterations));
        self.masm.integer(Subtract, M::LEFT, M::LEFT, iterations);
    }

    /// A loop that does so many steps at a time, and ends by going to `stop` or running into it.
    fn groups(&mut self, steps: usize, stop: Label) {
        let (again, count) = (self.masm.label(), steps * LANES);
        let may_stop = self.plan.body.step.iter().any(|lanes| self.plan.body.node(*lanes).is_stop());
        self.masm.branch(Condition::Less, M::LEFT, count, stop);
        self.masm.align_loop(usize::MAX);
        self.masm.bind(again);
        let poll = Memory::at(M::VM, layout::VM_POLL);
        if self.plan.appends.is_empty() {
            self.masm.branch_if_polled(poll, stop);
        } else {
            // Making room may well have asked for a collection. That can wait, as the steps allocate nothing.
            self.masm.mov(M::SPARE, !Poll::COLLECT);
            self.masm.branch_on_memory(Condition::Overlapping, poll, Width::Bits64, M::SPARE, stop);
        }
        self.check_tags(count, stop);
        for step in 0..steps {
            // If any step may stop, the index has to be right before each.
            self.step(self.lowest(if may_stop { 0 } else { step * LANES }, LANES), stop);
            if may_stop {
                self.advance(LANES);
            }
        }
        if !may_stop {
            self.advance(count);
        }
        self.masm.branch(Condition::GreaterOrEqual, M::LEFT, count, again);
    }

    /// Makes `SCRATCH` the stream's array less its present key.
    fn point_at_tags(&mut self, stream: u8) {
        self.masm.integer(Subtract, M::SCRATCH, place::<M>(FIRST_TAGS + usize::from(stream)), M::MOVED);
    }

    /// Where so many tags start, from that of a key upward. They run backward in memory.
    fn tags(key: i32, count: usize) -> Memory {
        Memory::at(M::SCRATCH, ARRAY_HEADER - key - (count as i32 - 1))
    }

    /// Those of `t[i - 1]`, `t[i]` and `t[i + 1]` overlap, and are checked as one run.
    fn check_tags(&mut self, count: usize, stop: Label) {
        let overlap =
            |a: &TagAccess, b: &TagAccess| (a.stream, a.tag) == (b.stream, b.tag) && b.key - a.key <= count as i32;
        let mut in_spare = None;
        for run in self.plan.expected_tags.chunk_by(overlap) {
            let (first, pattern) = (run[0].key + self.lowest(0, count), u64::from_le_bytes([run[0].tag as u8; 8]));
            let length = count + (run[run.len() - 1].key - run[0].key) as usize;
            let (width, expected): (_, Operand) =
                if length < 8 { (Width::Bits32, (pattern as u32).into()) } else { (Width::Bits64, M::SPARE.into()) };
            if width == Width::Bits64 && in_spare.replace(pattern) != Some(pattern) {
                self.masm.mov(M::SPARE, pattern);
            }
            self.point_at_tags(run[0].stream);
            for start in (0..length).step_by(width.bytes()).map(|start| start.min(length - width.bytes())) {
                let tags = Self::tags(first + start as i32, width.bytes());
                self.masm.branch_on_memory(Condition::NotEqual, tags, width, expected, stop);
            }
        }
    }

    /// `lowest` is how far its first lane is from the present index.
    fn step(&mut self, lowest: i32, stop: Label) {
        let pass = Pass { body: &self.plan.body, lowest, first_total: 0, in_place: None, stop };
        pass.emit(self.masm, &self.plan.body.step);
        for stored in &self.plan.stored_tags {
            self.point_at_tags(stored.stream);
            let pattern = u32::from_le_bytes([stored.tag as u8; LANES]);
            self.masm.store(Self::tags(stored.key + lowest, LANES), Width::Bits32, pattern);
        }
        for (total, &(_, reduction)) in (0..).map(Vector).zip(&self.plan.reductions) {
            match reduction {
                Reduction::Counter => {}
                Reduction::ByLanes { next, .. } => self.masm.move_vector(total, pass.vector(next)),
                Reduction::InOrder { op, term, is_left } => {
                    self.masm.fold(float_op(op).expect("it is on floats"), total, pass.vector(term), is_left)
                }
            }
        }
    }

    fn finish_reductions(&mut self) {
        for (total, &(input, reduction)) in (0..).map(Vector).zip(&self.plan.reductions) {
            if let Reduction::Counter = reduction {
                self.masm.integer(Add, M::SPARE, M::MOVED, place::<M>(input.0));
            } else {
                self.masm.store_vector(place::<M>(SPARE_VECTOR), total);
                self.masm.mov(M::SPARE, place::<M>(SPARE_VECTOR));
            }
            if let Reduction::ByLanes { op, .. } = reduction {
                let op = integer_op(op).expect("it is on integers");
                (1..LANES).for_each(|lane| self.masm.integer(op, M::SPARE, M::SPARE, place::<M>(SPARE_VECTOR + lane)));
            }
            self.masm.store(place::<M>(input.0), Width::Bits64, M::SPARE);
        }
    }
}
