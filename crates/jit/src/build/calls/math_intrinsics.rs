//! The functions of `math` that become a call of a helper, or one operation on floats.

use std::f64::consts::PI;

use gibbous_vm::Intrinsic;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use crate::build::{Builder, Built};
use crate::ir::{Class, Condition, Lua, Op, ValueId};
use crate::runtime::Helper;

impl Builder<'_> {
    pub(super) fn float_function(&mut self, op: Op, arguments: &[Lua]) -> Built<Lua> {
        let operands = arguments.iter().map(|&argument| self.convert_to_float(argument)).collect::<Built<Vec<_>>>()?;
        Ok(Lua::new(Tag::Float, self.emit(op, &operands)))
    }

    /// The result of a function of floats, or None having built nothing.
    pub(super) fn function_of_floats(&mut self, intrinsic: Intrinsic, arguments: &[Lua]) -> Built<Option<Lua>> {
        use Intrinsic::*;
        let mut arguments = arguments.to_vec();
        let (op, count) = match intrinsic {
            MathSqrt => (Op::SquareRoot, 1),
            MathSin => (Op::Helper(Helper::Sine), 1),
            MathCos => (Op::Helper(Helper::Cosine), 1),
            MathTan => (Op::Helper(Helper::Tangent), 1),
            MathAsin => (Op::Helper(Helper::ArcSine), 1),
            MathAcos => (Op::Helper(Helper::ArcCosine), 1),
            MathAtan => (Op::Helper(Helper::ArcTangent), 1),
            MathAtan2 => (Op::Helper(Helper::Angle), 2),
            MathExp => (Op::Helper(Helper::Exponential), 1),
            MathLog => (Op::Helper(Helper::Logarithm), 1),
            MathLog10 => (Op::Helper(Helper::DecimalLogarithm), 1),
            MathPow => (Op::Helper(Helper::LibraryPower), 2),
            MathDeg | MathRad => {
                let factor = if intrinsic == MathDeg { 180.0 / PI } else { PI / 180.0 };
                arguments.push(Lua::new(Tag::Float, self.bits(factor.to_bits(), Class::Float)));
                (Op::FloatMultiply, 2)
            }
            _ => return Ok(None),
        };
        // Where there are integers, `math.atan` takes one argument or two.
        if intrinsic == MathAtan2 && arguments.len() == 1 && !self.has_only_doubles() {
            arguments.push(Lua::new(Tag::Integer, ValueId::ONE));
        }
        (arguments.len() == count).then(|| self.float_function(op, &arguments)).transpose()
    }

    /// `math.random`. Its guards come before it draws.
    pub(super) fn random(&mut self, arguments: &[Lua]) -> Built<Option<Lua>> {
        let bounds = match *arguments {
            [] => return Ok(Some(Lua::new(Tag::Float, self.emit(Op::Helper(Helper::RandomFraction), &[])))),
            _ if !arguments.iter().all(|&bound| self.may_be_number(bound)) => return Ok(None),
            [high] => [ValueId::ONE, self.convert_to_integer(high)?],
            [low, high] => [self.convert_to_integer(low)?, self.convert_to_integer(high)?],
            _ => return Ok(None),
        };
        if self.has_only_doubles() {
            bounds.into_iter().for_each(|bound| self.guard_fits(bound));
        }
        self.guard(Condition::LessOrEqual, bounds[0], bounds[1], Reason::Arithmetic)?;
        Ok(Some(Lua::new(Tag::Integer, self.emit(Op::Helper(Helper::RandomInteger), &bounds))))
    }
}
