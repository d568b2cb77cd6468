//! Vectors, with AVX2. It lacks several operations on 64-bit integers, which are put together from others.
//!
//! `dynasm` swaps the two sources of `vcmppd` and `vpblendd`, so neither is used.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::Assembler;
use crate::ir::Condition;
use crate::masm::{FloatOp, IntegerOp, Label, Memory, Register, Shift, UnaryOp, Vector, Vectors};

/// The two scratch registers, `ymm14` and `ymm15`.
const FIRST: Vector = Vector(14);
const SECOND: Vector = Vector(15);
const SIGN: u64 = 1 << 63;

/// An instruction on three whole registers.
macro_rules! avx {
    ($assembler:expr, $mnemonic:ident, $result:expr, $left:expr, $right:expr) => {
        x64!($assembler; $mnemonic Ry($result), Ry($left), Ry($right))
    };
}

impl Vectors for Assembler {
    fn has_vectors() -> bool {
        std::arch::is_x86_feature_detected!("avx2")
    }

    /// SSE instructions are slow while any register's upper half is in use.
    fn leave_vectors(&mut self) {
        x64!(self; vzeroupper);
    }

    fn load_vector(&mut self, target: Vector, source: Memory) {
        with_memory!(self, source, [vmovupd Ry(target),], []);
    }

    fn store_vector(&mut self, target: Memory, source: Vector) {
        with_memory!(self, target, [vmovupd], [, Ry(source)]);
    }

    fn move_vector(&mut self, target: Vector, source: Vector) {
        x64!(self; vmovapd Ry(target), Ry(source));
    }

    fn splat(&mut self, target: Vector, source: Memory) {
        with_memory!(self, source, [vbroadcastsd Ry(target), QWORD], []);
    }

    fn load_first_lane(&mut self, target: Vector, source: Memory) {
        with_memory!(self, source, [vmovsd Rx(target), QWORD], []);
    }

    fn count_from(&mut self, target: Vector, first: Register) {
        let bytes = self.pooled(0x0302_0100);
        x64!(self
            ; vmovq Rx(target), Rq(first); vpbroadcastq Ry(target), Rx(target)
            ; vmovsd xmm15, QWORD [=>bytes]; vpmovzxbq ymm15, xmm15
        );
        avx!(self, vpaddq, target, target, SECOND);
    }

    fn vector_integer(&mut self, op: IntegerOp, result: Vector, left: Vector, right: Vector) {
        match op {
            IntegerOp::Add => avx!(self, vpaddq, result, left, right),
            IntegerOp::Subtract => avx!(self, vpsubq, result, left, right),
            IntegerOp::And => avx!(self, vpand, result, left, right),
            IntegerOp::Or => avx!(self, vpor, result, left, right),
            IntegerOp::Xor => avx!(self, vpxor, result, left, right),
            IntegerOp::Multiply => self.multiply_by_halves(result, left, right),
            IntegerOp::Minimum | IntegerOp::Maximum => {
                avx!(self, vpcmpgtq, FIRST, left, right);
                let (yes, no) = if op == IntegerOp::Maximum { (left, right) } else { (right, left) };
                self.select(result, FIRST, yes, no);
            }
        }
    }

    fn vector_float(&mut self, op: FloatOp, result: Vector, left: Vector, right: Vector) {
        match op {
            FloatOp::Add => avx!(self, vaddpd, result, left, right),
            FloatOp::Subtract => avx!(self, vsubpd, result, left, right),
            FloatOp::Multiply => avx!(self, vmulpd, result, left, right),
            FloatOp::Divide => avx!(self, vdivpd, result, left, right),
            FloatOp::Minimum => avx!(self, vminpd, result, left, right),
            FloatOp::Maximum => avx!(self, vmaxpd, result, left, right),
        }
    }

    fn vector_unary(&mut self, op: UnaryOp, result: Vector, source: Vector) {
        match op {
            UnaryOp::FloatNegate => self.with_constant(IntegerOp::Xor, result, source, SIGN),
            UnaryOp::FloatAbsolute => self.with_constant(IntegerOp::And, result, source, !SIGN),
            UnaryOp::SquareRoot => x64!(self; vsqrtpd Ry(result), Ry(source)),
            UnaryOp::Floor => x64!(self; vroundpd Ry(result), Ry(source), 9),
            UnaryOp::Ceiling => x64!(self; vroundpd Ry(result), Ry(source), 10),
            UnaryOp::IntegerToFloat => self.convert_by_halves(result, source),
            _ => unreachable!("no vector loop has {op:?}"),
        }
    }

    fn vector_shift(&mut self, shift: Shift, result: Vector, source: Vector, count: u8) {
        match shift {
            Shift::Left => x64!(self; vpsllq Ry(result), Ry(source), count as i8),
            Shift::Right => self.shift_right(result, source, count),
            // A negative number is complemented, shifted and complemented again.
            Shift::RightSigned => {
                avx!(self, vpxor, FIRST, FIRST, FIRST);
                avx!(self, vpcmpgtq, FIRST, FIRST, source);
                avx!(self, vpxor, result, source, FIRST);
                self.vector_shift(Shift::Right, result, result, count);
                avx!(self, vpxor, result, result, FIRST);
            }
            Shift::RotateLeft | Shift::RotateRight => unreachable!("no vector loop rotates"),
        }
    }

    fn vector_compare(&mut self, condition: Condition, mask: Vector, left: Vector, right: Vector) {
        use Condition::*;
        match condition {
            FloatEqual => avx!(self, vcmpeqpd, mask, left, right),
            FloatLess => avx!(self, vcmpltpd, mask, left, right),
            FloatLessOrEqual => avx!(self, vcmplepd, mask, left, right),
            FloatNotEqual => avx!(self, vcmpneqpd, mask, left, right),
            FloatNotLess => avx!(self, vcmpnltpd, mask, left, right),
            FloatNotLessOrEqual => avx!(self, vcmpnlepd, mask, left, right),
            Equal => avx!(self, vpcmpeqq, mask, left, right),
            Greater => avx!(self, vpcmpgtq, mask, left, right),
            Less => avx!(self, vpcmpgtq, mask, right, left),
            Below => {
                self.with_constant(IntegerOp::Xor, FIRST, left, SIGN);
                self.with_constant(IntegerOp::Xor, SECOND, right, SIGN);
                avx!(self, vpcmpgtq, mask, SECOND, FIRST);
            }
            Disjoint => {
                avx!(self, vpand, FIRST, left, right);
                avx!(self, vpxor, SECOND, SECOND, SECOND);
                avx!(self, vpcmpeqq, mask, FIRST, SECOND);
            }
            NotEqual | GreaterOrEqual | LessOrEqual | AboveOrEqual | Overlapping => {
                self.vector_compare(condition.negated(), mask, left, right);
                avx!(self, vpcmpeqq, FIRST, FIRST, FIRST);
                avx!(self, vpxor, mask, mask, FIRST);
            }
        }
    }

    fn select(&mut self, result: Vector, mask: Vector, yes: Vector, no: Vector) {
        x64!(self; vblendvpd Ry(result), Ry(no), Ry(yes), Ry(mask));
    }

    fn branch_if_any(&mut self, mask: Vector, target: Label) {
        x64!(self; vptest Ry(mask), Ry(mask));
        self.jump_if(Condition::Overlapping, target.into());
    }

    fn branch_unless_narrow(&mut self, source: Vector, bits: u32, target: Label) {
        self.with_constant(IntegerOp::Add, FIRST, source, 1 << (bits - 1));
        self.vector_shift(Shift::Right, FIRST, FIRST, bits as u8);
        self.branch_if_any(FIRST, target);
    }

    fn fold(&mut self, op: FloatOp, total: Vector, terms: Vector, is_left: bool) {
        x64!(self; vextractf128 xmm14, Ry(terms), 1);
        for pair in [terms, FIRST] {
            x64!(self; vunpckhpd xmm15, Rx(pair), Rx(pair));
            for term in [pair, SECOND] {
                let (left, right) = if is_left { (total, term) } else { (term, total) };
                macro_rules! scalar {
                    ($mnemonic:ident) => { x64!(self; $mnemonic Rx(total), Rx(left), Rx(right)) };
                }
                match op {
                    FloatOp::Add => scalar!(vaddsd),
                    FloatOp::Subtract => scalar!(vsubsd),
                    FloatOp::Multiply => scalar!(vmulsd),
                    FloatOp::Divide => scalar!(vdivsd),
                    FloatOp::Minimum => scalar!(vminsd),
                    FloatOp::Maximum => scalar!(vmaxsd),
                }
            }
        }
    }
}

impl Assembler {
    /// `vpsrlq`, which `dynasm` always encodes for 128 bits.
    fn shift_right(&mut self, result: Vector, source: Vector, count: u8) {
        // The prefix has the source's high bit and the result's number, both inverted; then 256 bits, and prefix 0x66.
        let prefix = [0xc4, !(source.0 >> 3 << 5) & 0xe0 | 0x01, (!result.0 & 15) << 3 | 0b101];
        self.code.extend(prefix.into_iter().chain([0x73, 0xd0 | source.0 & 7, count]));
    }

    fn splat_constant(&mut self, target: Vector, bits: u64) {
        let constant = self.pooled(bits);
        x64!(self; vbroadcastsd Ry(target), QWORD [=>constant]);
    }

    /// It uses only the second scratch register, which `source` is not.
    fn with_constant(&mut self, op: IntegerOp, result: Vector, source: Vector, bits: u64) {
        self.splat_constant(SECOND, bits);
        self.vector_integer(op, result, source, SECOND);
    }

    /// `vpmuludq` multiplies low halves. The product of the two high halves is wholly beyond 64 bits.
    fn multiply_by_halves(&mut self, result: Vector, left: Vector, right: Vector) {
        for (cross, high, low) in [(FIRST, left, right), (SECOND, right, left)] {
            self.vector_shift(Shift::Right, cross, high, 32);
            avx!(self, vpmuludq, cross, cross, low);
        }
        avx!(self, vpaddq, FIRST, FIRST, SECOND);
        self.vector_shift(Shift::Left, FIRST, FIRST, 32);
        avx!(self, vpmuludq, result, left, right);
        avx!(self, vpaddq, result, result, FIRST);
    }

    /// A float from 2^52 up to 2^53 has a whole number in the low bits of its word, and one from 2^84 has a multiple of
    /// 2^32 there. So each half of the integer is put in such a float, the high one with 2^31 added for its sign. Taking
    /// all those extras from the second is exact, and adding the first then rounds just once.
    fn convert_by_halves(&mut self, result: Vector, source: Vector) {
        let [low_extra, sign_extra, high_extra] = [52, 63, 84].map(|power| 2f64.powi(power));
        self.with_constant(IntegerOp::And, FIRST, source, u32::MAX.into());
        self.with_constant(IntegerOp::Or, FIRST, FIRST, low_extra.to_bits());
        self.vector_shift(Shift::Right, result, source, 32);
        self.with_constant(IntegerOp::Xor, result, result, (high_extra + sign_extra).to_bits());
        self.splat_constant(SECOND, (high_extra + sign_extra + low_extra).to_bits());
        avx!(self, vsubpd, result, result, SECOND);
        avx!(self, vaddpd, result, result, FIRST);
    }
}
