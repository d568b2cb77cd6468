//! Vectors, with NEON. Its registers have two lanes, so each vector is a pair of them: `v0` and `v1`, `v2` and `v3`, and
//! so on. A core has at least two pipelines for those, and works on both halves at once.

use dynasmrt::DynasmApi;

use super::{Assembler, LEFT};
use crate::ir::Condition;
use crate::masm::{
    Arithmetic, Branches, FloatOp, IntegerOp, Label, Memory, Moves, Register, Shift, UnaryOp, Vector, Vectors,
};

/// The two scratch vectors, `v28` to `v31`.
const FIRST: Vector = Vector(14);
const SECOND: Vector = Vector(15);

fn halves(vector: Vector) -> [Register; 2] {
    [0, 1].map(|half| Register::float(2 * vector.0 + half))
}

/// An instruction on each half of two or three vectors, which it takes as lanes of this arrangement.
macro_rules! neon {
    ($assembler:expr, $mnemonic:ident $lanes:ident, $result:expr, $source:expr $(; $count:ident)?) => {
        for (result, source) in halves($result).into_iter().zip(halves($source)) {
            a64!($assembler; $mnemonic V(result).$lanes, V(source).$lanes $(, $count)?);
        }
    };
    ($assembler:expr, $mnemonic:ident $lanes:ident, $result:expr, $left:expr, $right:expr) => {
        for half in 0..2 {
            let [result, left, right] = [$result, $left, $right].map(|vector| halves(vector)[half]);
            a64!($assembler; $mnemonic V(result).$lanes, V(left).$lanes, V(right).$lanes);
        }
    };
}

impl Vectors for Assembler {
    fn has_vectors() -> bool {
        true
    }

    fn leave_vectors(&mut self) {}

    fn load_vector(&mut self, target: Vector, source: Memory) {
        let ([low, high], (base, offset)) = (halves(target), self.address_of_pair(source));
        a64!(self; ldp Q(low), Q(high), [XSP(base), offset]);
    }

    fn store_vector(&mut self, target: Memory, source: Vector) {
        let ([low, high], (base, offset)) = (halves(source), self.address_of_pair(target));
        a64!(self; stp Q(low), Q(high), [XSP(base), offset]);
    }

    fn move_vector(&mut self, target: Vector, source: Vector) {
        if target != source {
            neon!(self, orr B16, target, source, source);
        }
    }

    fn splat(&mut self, target: Vector, source: Memory) {
        let [low, high] = halves(target);
        self.mov(low, source);
        a64!(self; dup V(high).D2, V(low).D[0]; dup V(low).D2, V(low).D[0]);
    }

    /// Writing a scalar clears the rest of its register.
    fn load_first_lane(&mut self, target: Vector, source: Memory) {
        let [low, high] = halves(target);
        self.mov(low, source);
        self.mov(high, 0);
    }

    fn count_from(&mut self, target: Vector, first: Register) {
        let ([low, high], step) = (halves(target), halves(FIRST)[0]);
        self.mov(low, first);
        self.add_constant(LEFT, first, 1);
        a64!(self; ins V(low).D[1], X(LEFT));
        self.mov(LEFT, 2);
        a64!(self; dup V(step).D2, X(LEFT); add V(high).D2, V(low).D2, V(step).D2);
    }

    fn vector_integer(&mut self, op: IntegerOp, result: Vector, left: Vector, right: Vector) {
        match op {
            IntegerOp::Add => neon!(self, add D2, result, left, right),
            IntegerOp::Subtract => neon!(self, sub D2, result, left, right),
            IntegerOp::And => neon!(self, and B16, result, left, right),
            IntegerOp::Or => neon!(self, orr B16, result, left, right),
            IntegerOp::Xor => neon!(self, eor B16, result, left, right),
            IntegerOp::Multiply => self.multiply_by_halves(result, left, right),
            IntegerOp::Minimum => self.lesser_or_greater(Condition::Less, [left, right], result, [left, right]),
            IntegerOp::Maximum => self.lesser_or_greater(Condition::Less, [right, left], result, [left, right]),
        }
    }

    fn vector_float(&mut self, op: FloatOp, result: Vector, left: Vector, right: Vector) {
        match op {
            FloatOp::Add => neon!(self, fadd D2, result, left, right),
            FloatOp::Subtract => neon!(self, fsub D2, result, left, right),
            FloatOp::Multiply => neon!(self, fmul D2, result, left, right),
            FloatOp::Divide => neon!(self, fdiv D2, result, left, right),
            FloatOp::Minimum => self.lesser_or_greater(Condition::FloatLess, [left, right], result, [left, right]),
            FloatOp::Maximum => self.lesser_or_greater(Condition::FloatLess, [right, left], result, [left, right]),
        }
    }

    fn vector_unary(&mut self, op: UnaryOp, result: Vector, source: Vector) {
        match op {
            UnaryOp::FloatNegate => neon!(self, fneg D2, result, source),
            UnaryOp::FloatAbsolute => neon!(self, fabs D2, result, source),
            UnaryOp::SquareRoot => neon!(self, fsqrt D2, result, source),
            UnaryOp::Floor => neon!(self, frintm D2, result, source),
            UnaryOp::Ceiling => neon!(self, frintp D2, result, source),
            UnaryOp::IntegerToFloat => neon!(self, scvtf D2, result, source),
            _ => unreachable!("no vector loop has {op:?}"),
        }
    }

    fn vector_shift(&mut self, shift: Shift, result: Vector, source: Vector, count: u8) {
        let count = u32::from(count);
        match shift {
            // A shift to the right cannot say 0.
            _ if count == 0 => self.move_vector(result, source),
            Shift::Left => neon!(self, shl D2, result, source; count),
            Shift::Right => neon!(self, ushr D2, result, source; count),
            Shift::RightSigned => neon!(self, sshr D2, result, source; count),
            Shift::RotateLeft | Shift::RotateRight => unreachable!("no vector loop rotates"),
        }
    }

    fn vector_compare(&mut self, condition: Condition, mask: Vector, left: Vector, right: Vector) {
        use Condition::*;
        match condition {
            FloatEqual => neon!(self, fcmeq D2, mask, left, right),
            FloatLess => neon!(self, fcmgt D2, mask, right, left),
            FloatLessOrEqual => neon!(self, fcmge D2, mask, right, left),
            Equal => neon!(self, cmeq D2, mask, left, right),
            Greater => neon!(self, cmgt D2, mask, left, right),
            GreaterOrEqual => neon!(self, cmge D2, mask, left, right),
            Less => neon!(self, cmgt D2, mask, right, left),
            LessOrEqual => neon!(self, cmge D2, mask, right, left),
            Below => neon!(self, cmhi D2, mask, right, left),
            AboveOrEqual => neon!(self, cmhs D2, mask, left, right),
            Overlapping => neon!(self, cmtst D2, mask, left, right),
            FloatNotEqual | FloatNotLess | FloatNotLessOrEqual | NotEqual | Disjoint => {
                self.vector_compare(condition.negated(), mask, left, right);
                neon!(self, not B16, mask, mask);
            }
        }
    }

    /// There is an instruction for each of the three operands that the result may overwrite.
    fn select(&mut self, result: Vector, mask: Vector, yes: Vector, no: Vector) {
        if result == no {
            neon!(self, bit B16, result, yes, mask);
        } else if result == yes {
            neon!(self, bif B16, result, no, mask);
        } else {
            self.move_vector(result, mask);
            neon!(self, bsl B16, result, yes, no);
        }
    }

    fn branch_if_any(&mut self, mask: Vector, target: Label) {
        let ([low, high], any) = (halves(mask), halves(FIRST)[0]);
        a64!(self; orr V(any).B16, V(low).B16, V(high).B16; umaxp V(any).S4, V(any).S4, V(any).S4);
        self.mov(LEFT, any);
        self.branch(Condition::NotEqual, LEFT, 0, target);
    }

    /// A lane is narrow if extending its sign from so many bits changes nothing.
    fn branch_unless_narrow(&mut self, source: Vector, bits: u32, target: Label) {
        let spare = 64 - bits as u8;
        self.vector_shift(Shift::Left, FIRST, source, spare);
        self.vector_shift(Shift::RightSigned, FIRST, FIRST, spare);
        self.vector_integer(IntegerOp::Xor, FIRST, FIRST, source);
        self.branch_if_any(FIRST, target);
    }

    fn fold(&mut self, op: FloatOp, total: Vector, terms: Vector, is_left: bool) {
        let (total, second_lane) = (halves(total)[0], halves(FIRST)[0]);
        for half in halves(terms) {
            a64!(self; dup V(second_lane).D2, V(half).D[1]);
            for term in [half, second_lane] {
                let (left, right) = if is_left { (total, term) } else { (term, total) };
                self.float(op, total, left.into(), right.into());
            }
        }
    }
}

impl Assembler {
    /// A base and an offset. An access to two registers has no index, and counts its offset in 7 bits, by 16 bytes.
    fn address_of_pair(&mut self, memory: Memory) -> (Register, i32) {
        let offset = if memory.offset % 16 == 0 && (-1024..1024).contains(&memory.offset) { memory.offset } else { 0 };
        if memory == Memory::at(memory.base, offset) {
            return (memory.base, offset);
        }
        self.load_address(LEFT, Memory { offset: memory.offset - offset, ..memory });
        (LEFT, offset)
    }

    /// Takes `yes` where `low` is less than `high`, and `no` elsewhere.
    fn lesser_or_greater(&mut self, less: Condition, [low, high]: [Vector; 2], result: Vector, [yes, no]: [Vector; 2]) {
        self.vector_compare(less, FIRST, low, high);
        self.select(result, FIRST, yes, no);
    }

    /// NEON multiplies only 32 bits by 32. Swapping the halves of each lane of `right` gives the two cross products at
    /// once. Their sum is shifted up, and the whole product of the low halves is added.
    fn multiply_by_halves(&mut self, result: Vector, left: Vector, right: Vector) {
        let ([cross, _], [left_low, right_low]) = (halves(FIRST), halves(SECOND));
        for half in 0..2 {
            let [result, left, right] = [result, left, right].map(|vector| halves(vector)[half]);
            a64!(self
                ; rev64 V(cross).S4, V(right).S4
                ; mul V(cross).S4, V(cross).S4, V(left).S4
                ; uaddlp V(cross).D2, V(cross).S4
                ; xtn V(left_low).S2, V(left).D2
                ; xtn V(right_low).S2, V(right).D2
                ; shl V(result).D2, V(cross).D2, 32
                ; umlal V(result).D2, V(left_low).S2, V(right_low).S2
            );
        }
    }
}
