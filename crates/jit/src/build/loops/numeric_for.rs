//! The instructions of numeric `for` loops.
//!
//! Like the interpreter, an integer loop keeps its last index in place of its limit. `for i = 1, 10, 4` keeps 9, so each step
//! tests for equality, which is right for either direction and cannot be misled by overflow. A loop whose registers are
//! exposed keeps the number of iterations left instead. A loop over floats compares with its limit.
//!
//! Where the tags or the sign of the step are not known, each possibility gets a path of its own.

use gibbous_bytecode::operation::{LoopRegisters, Operation, Pc};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::generic_for::Steps;
use crate::analysis::{Loop, Position};
use crate::build::{Builder, Built, Stop, survive};
use crate::ir::{BlockId, Class, Condition, Counter, Lua, Op, ValueId};
use crate::oracle::Bet;
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn prepare_numeric_loop(&mut self, state: LoopRegisters, exit: Pc) -> Built<Stop> {
        let [of_start_and_step, of_limit] = self.site().operand_tags();
        if of_start_and_step.is_empty() {
            self.leave_if_unreached()?;
        }
        let [start, limit, step] = [
            self.expect_register(state.first, of_start_and_step)?,
            self.expect_register(state.first + 1, of_limit)?,
            self.expect_register(state.first + 2, of_start_and_step)?,
        ];
        let mut steps = Steps::default();
        let is_widened = self.has_only_doubles() && self.is_widened();
        let [start, step] = if is_widened { [start, step] } else { self.narrow_if_only_doubles([start, step])? };
        let [integers, floats] =
            if is_widened { [None, Some(self.suspend())] } else { self.split_on_integers(start, step) };
        if let Some(edge) = integers {
            self.resume(edge);
            survive(self.prepare_integer_loop(state, start.payload, limit, step.payload, &mut steps))?;
        }
        if let Some(edge) = floats {
            self.resume(edge);
            survive(self.prepare_float_loop(state, [start, limit, step], &mut steps))?;
        }
        self.send_all(steps.onward, Position::head(self.pc()));
        self.send_all(steps.over, Position::of(exit));
        Ok(Stop::PathEnded)
    }

    /// With only doubles, a loop that has always had a whole start and step runs on integers, whatever their form.
    fn narrow_if_only_doubles(&mut self, values: [Lua; 2]) -> Built<[Lua; 2]> {
        if !self.has_only_doubles() {
            return Ok(values);
        }
        let same = |_: &mut Self, integer| Ok(Lua::new(Tag::Integer, integer));
        Ok([self.on_number(values[0], same, Self::narrow_float)?, self.on_number(values[1], same, Self::narrow_float)?])
    }

    /// Builds `build` once for each sign that the step may have, telling it whether that is positive.
    fn on_direction(&mut self, step: ValueId, mut build: impl FnMut(&mut Self, bool) -> Built) -> Built {
        let class = self.graph.class(step);
        let zero = self.bits(0, class);
        let split = self.split(if class == Class::Float { Condition::FloatLess } else { Condition::Less }, zero, step);
        for (edge, is_upward) in split.into_iter().zip([true, false]) {
            let Some(edge) = edge else { continue };
            self.resume(edge);
            survive(build(self, is_upward))?;
        }
        Ok(())
    }

    fn prepare_integer_loop(
        &mut self,
        state: LoopRegisters,
        start: ValueId,
        limit: Lua,
        step: ValueId,
        steps: &mut Steps,
    ) -> Built {
        self.guard(Condition::NotEqual, step, ValueId::ZERO, Reason::Arithmetic)?;
        self.on_direction(step, |builder, is_upward| {
            let round = |builder: &mut Self, float| {
                if builder.has_only_doubles() {
                    builder.narrow_limit([start, float, step], is_upward)
                } else {
                    builder.integer_limit(float, is_upward)
                }
            };
            let limit = builder.on_number(limit, |_, integer| Ok(Lua::new(Tag::Integer, integer)), round)?.payload;
            let [runs, skips] =
                builder.split(if is_upward { Condition::LessOrEqual } else { Condition::GreaterOrEqual }, start, limit);
            steps.over.extend(skips);
            builder.arm(runs, &mut steps.onward, |builder| {
                let is_unit = matches!(builder.known_integer(step), Some(1 | -1));
                let last = if is_unit { limit } else { builder.last_index([start, limit, step]) };
                let limit = match builder.known_integer(step) {
                    _ if !state.is_exposed() => last,
                    Some(1) => builder.emit(Op::Subtract, &[last, start]),
                    _ => builder.emit(Op::Helper(Helper::IterationsLeft), &[start, last, step]),
                };
                builder.start_loop(state, Tag::Integer, [start, limit, step]);
                Ok(())
            })
        })
    }

    /// The last value that a loop takes, which is known to run.
    fn last_index(&mut self, operands: [ValueId; 3]) -> ValueId {
        match operands.map(|operand| self.known_integer(operand)) {
            [Some(start), Some(limit), Some(step)] if step != 0 => {
                self.integer(gibbous_bytecode::number::last_index(start, limit, step).unwrap_or(start))
            }
            _ => self.emit(Op::Helper(Helper::LastIndex), &operands),
        }
    }

    fn start_loop(&mut self, state: LoopRegisters, tag: Tag, [start, limit, step]: [ValueId; 3]) {
        for (register, value) in
            [(state.index(), start), (state.limit(), limit), (state.step(), step), (state.variable(), start)]
        {
            self.set_register(register, Lua::new(tag, value));
        }
    }

    /// The integer limit that a float stands for. Infinity, as in `for i = 1, math.huge`, is the largest integer.
    fn integer_limit(&mut self, limit: ValueId, is_upward: bool) -> Built<Lua> {
        let (bound, extreme) = if is_upward { (i64::MAX as f64, i64::MAX) } else { (i64::MIN as f64, i64::MIN) };
        let bound = self.bits(bound.to_bits(), Class::Float);
        let split = if is_upward {
            self.split(Condition::FloatLessOrEqual, bound, limit)
        } else {
            self.split(Condition::FloatLessOrEqual, limit, bound)
        };
        self.choose(
            split,
            |builder| Ok(Lua::new(Tag::Integer, builder.integer(extreme))),
            |builder| {
                let rounded = builder.emit(if is_upward { Op::Floor } else { Op::Ceiling }, &[limit]);
                builder.exact_integer(rounded)
            },
        )
    }

    fn prepare_float_loop(&mut self, state: LoopRegisters, [start, limit, step]: [Lua; 3], steps: &mut Steps) -> Built {
        let [start, limit, step] =
            [self.convert_to_float(start)?, self.convert_to_float(limit)?, self.convert_to_float(step)?];
        let zero = self.bits(0, Class::Float);
        self.guard(Condition::FloatNotEqual, step, zero, Reason::Arithmetic)?;
        if self.has_only_doubles() {
            // There NaN keeps a loop from starting, which is left to the interpreter.
            for value in [start, limit, step] {
                self.guard(Condition::FloatEqual, value, value, Reason::Arithmetic)?;
            }
        }
        self.on_direction(step, |builder, is_upward| {
            let [skips, runs] = if is_upward {
                builder.split(Condition::FloatLess, limit, start)
            } else {
                builder.split(Condition::FloatLess, start, limit)
            };
            steps.over.extend(skips);
            builder.arm(runs, &mut steps.onward, |builder| {
                builder.start_loop(state, Tag::Float, [start, limit, step]);
                Ok(())
            })
        })
    }

    /// The counter of the loop whose header has just been made, if it is a numeric loop over integers.
    pub fn counter(&self, found: Loop, header: BlockId) -> Option<Counter> {
        let (prepare, is_for) = (found.head.pc(), found.head.is_head_of_for());
        let (true, Operation::PrepareNumericLoop { state, .. }) =
            (is_for, self.function().prototype.operation(prepare))
        else {
            return None;
        };
        let values = [state.limit(), state.step(), state.variable()]
            .map(|register| self.state.slot(self.slot_of(register)).value);
        if state.is_exposed() || !values.iter().all(|value| value.is(Tag::Integer) && value.payload != ValueId::NONE) {
            return None;
        }
        let [last, step, index] = values.map(|value| value.payload);
        let site = self.site_at(prepare);
        let blamed = self.oracle.allows(Bet::LoopRunsToItsEnd, site).then_some(site.origin);
        let is_parameter = |value: ValueId| self.graph[value].block == header;
        (is_parameter(index) && !is_parameter(last) && !is_parameter(step)).then_some(Counter {
            index,
            last,
            step,
            blamed,
        })
    }

    pub fn step_numeric_loop(&mut self, state: LoopRegisters, body: Pc) -> Built<Stop> {
        let [index, limit, step] = [state.index(), state.limit(), state.step()].map(|register| self.register(register));
        let mut steps = Steps::default();
        let mut advance = |builder: &mut Self, next: Lua, count: Option<Lua>, condition, left, right| {
            let [onward, over] = builder.split(condition, left, right);
            steps.over.extend(over);
            steps.onward.extend(onward.map(|mut edge| {
                builder.within(&mut edge, |builder| {
                    [state.index(), state.variable()]
                        .into_iter()
                        .for_each(|register| builder.set_register(register, next));
                    count.into_iter().for_each(|count| builder.set_register(state.limit(), count));
                });
                edge
            }));
        };
        let [integers, floats] = self.split_on_tag(step, Tag::Integer);
        if let Some(edge) = integers {
            self.resume(edge);
            let [index, limit, step] = [index, limit, step].map(|value| self.payload_bits(value));
            if state.is_exposed() {
                let [next, count] = [self.emit(Op::Add, &[index, step]), self.add(limit, -1)]
                    .map(|value| Lua::new(Tag::Integer, value));
                advance(self, next, Some(count), Condition::NotEqual, limit, ValueId::ZERO);
            } else {
                // The test is `index + step ~= last + step`, not `index ~= last`. The old index is then dead after the
                // addition, so the new one can have its register. The addition is appended as it is, neither folded nor
                // shared.
                let (end, next) = (self.emit(Op::Add, &[limit, step]), self.append(Op::Add, &[index, step], None));
                advance(self, Lua::new(Tag::Integer, next), None, Condition::NotEqual, next, end);
            }
        }
        if let Some(edge) = floats {
            self.resume(edge);
            let [index, limit, step] = [index, limit, step].map(|value| {
                if value.is(Tag::Float) { value.payload } else { self.emit(Op::BitsToFloat, &[value.payload]) }
            });
            let next = self.emit(Op::FloatAdd, &[index, step]);
            self.on_direction(step, |builder, is_upward| {
                let (low, high) = if is_upward { (next, limit) } else { (limit, next) };
                advance(builder, Lua::new(Tag::Float, next), None, Condition::FloatLessOrEqual, low, high);
                Ok(())
            })?;
        }
        self.send_all(steps.onward, Position::head(body - 1));
        self.send_all(steps.over, Position::of(self.pc() + 1));
        Ok(Stop::PathEnded)
    }
}
