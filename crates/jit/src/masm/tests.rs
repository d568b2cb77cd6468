//! Runs the operations of this processor's target, at the edges of its encodings, and compares them with Rust's own.

use gibbous_bytecode::number::{float_to_integer, integer_floor_divide, integer_modulo};
use gibbous_sys::code::CodeMemory;

use super::*;
use crate::backend::Native;

const A: Register = Native::C.integer_arguments[0];
const B: Register = Native::C.integer_arguments[1];
const X: Register = Native::C.float_arguments[0];
const Y: Register = Native::C.float_arguments[1];
const RESULT: Register = Native::C.function;

const WORDS: [i64; 24] = [
    0,
    1,
    -1,
    2,
    3,
    7,
    -9,
    63,
    255,
    4095,
    4096,
    -4096,
    4097,
    -70_000,
    0xff_f000,
    0x100_0000,
    0x8000_0000,
    0xffff_ffff,
    0x1_0000_0001,
    0x5555_5555_5555_5555,
    0x1234_5678_9abc_def0,
    -0x1234_5678_9abc,
    i64::MAX,
    i64::MIN,
];

const TWO_TO_63: f64 = (1u64 << 63) as f64;
const FLOATS: [f64; 14] = [
    0.0,
    -0.0,
    0.5,
    -1.5,
    3.0,
    0.1,
    TWO_TO_63,
    -TWO_TO_63,
    TWO_TO_63 - 1024.0,
    -TWO_TO_63 - 2048.0,
    1e300,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(move |&left| values.iter().map(move |&right| (left, right)))
}

fn conditions() -> impl Iterator<Item = Condition> {
    use Condition::*;
    let plain = [Equal, Less, Greater, Below, Disjoint, FloatEqual, FloatLess, FloatLessOrEqual];
    plain.into_iter().flat_map(|condition| [condition, condition.negated()])
}

/// Many small pieces of code, which are made executable all at once. Each finds its two operands in `A` and `B`, and
/// also in `X` and `Y`, and leaves what it has to in `RESULT`.
struct Batch {
    masm: Native,
    /// The offset, operands, result and description of each.
    cases: Vec<(usize, [u64; 2], u64, String)>,
}

impl Batch {
    fn new(reach: usize) -> Batch {
        Batch { masm: Native::with_reach(reach), cases: Vec::new() }
    }

    fn expect(&mut self, what: String, operands: [u64; 2], expected: u64, body: impl FnOnce(&mut Native)) {
        self.cases.push((self.masm.offset(), operands, expected, what));
        self.masm.mov(X, A);
        self.masm.mov(Y, B);
        body(&mut self.masm);
        self.masm.mov(Native::C.integer_results[0], RESULT);
        self.masm.return_from_stub();
    }

    fn expect_branch(&mut self, what: String, operands: [u64; 2], is_taken: bool, body: impl Fn(&mut Native, Label)) {
        self.expect(what, operands, is_taken.into(), |masm| {
            let taken = masm.label();
            masm.mov(RESULT, 1);
            body(masm, taken);
            masm.mov(RESULT, 0);
            masm.bind(taken);
        });
    }

    fn run(self) -> Result<(), TooLong> {
        let mut memory = CodeMemory::default();
        let start = memory.install(&self.masm.finish()?.bytes).expect("the system gives executable memory");
        for (offset, [a, b], expected, what) in self.cases {
            // SAFETY: the code there follows the C convention, and touches only memory that its test has given it.
            let function: extern "C" fn(u64, u64) -> u64 = unsafe { std::mem::transmute(start + offset) };
            assert_eq!(function(a, b), expected, "{what} with {a:#x} and {b:#x}");
        }
        Ok(())
    }
}

/// Runs a batch with the shortest forms, and with the longest.
fn check(fill: impl Fn(&mut Batch)) {
    for reach in [0, usize::MAX] {
        let mut batch = Batch::new(reach);
        fill(&mut batch);
        batch.run().expect("a batch is short");
    }
}

#[test]
fn integers_are_computed_from_registers_and_constants() {
    use IntegerOp::*;
    type Model = fn(i64, i64) -> i64;
    let models: [(IntegerOp, Model); 8] = [
        (Add, i64::wrapping_add),
        (Subtract, i64::wrapping_sub),
        (Multiply, i64::wrapping_mul),
        (And, |a, b| a & b),
        (Or, |a, b| a | b),
        (Xor, |a, b| a ^ b),
        (Minimum, i64::min),
        (Maximum, i64::max),
    ];
    check(|batch| {
        for ((op, model), (a, b)) in models.into_iter().flat_map(|own| pairs(&WORDS).map(move |pair| (own, pair))) {
            let (operands, expected) = ([a as u64, b as u64], model(a, b) as u64);
            let [left, right] = operands.map(Operand::Immediate);
            for (left, right) in [(A.into(), B.into()), (A.into(), right), (left, B.into())] {
                batch.expect(format!("{op:?}"), operands, expected, |masm| masm.integer(op, RESULT, left, right));
            }
        }
    });
}

#[test]
fn division_rounds_down_and_products_are_checked() {
    check(|batch| {
        for (a, b) in pairs(&WORDS).filter(|&(_, b)| b != 0) {
            let operands = [a as u64, b as u64];
            let parts = [(Division::Quotient, integer_floor_divide(a, b)), (Division::Remainder, integer_modulo(a, b))];
            for (part, expected) in parts {
                batch.expect(format!("{part:?}"), operands, expected as u64, |masm| {
                    masm.divide(part, RESULT, A.into(), Divisor::Any(B.into()), RegisterSet::EMPTY)
                });
            }
            batch.expect_branch("overflow".into(), operands, a.checked_mul(b).is_none(), |masm, overflow| {
                masm.multiply_checked(A, A.into(), B.into(), overflow)
            });
        }
    });
}

#[test]
fn shifts_take_their_counts_modulo_the_width() {
    let value = 0x9234_5678_9abc_def1u64;
    check(|batch| {
        for count in [0u32, 1, 13, 31, 32, 33, 63, 64] {
            let (low, operands) = (value as u32, [value, count.into()]);
            let results = [
                (Shift::Left, low.wrapping_shl(count), value.wrapping_shl(count)),
                (Shift::Right, low.wrapping_shr(count), value.wrapping_shr(count)),
                (Shift::RightSigned, (low as i32).wrapping_shr(count) as _, (value as i64).wrapping_shr(count) as _),
                (Shift::RotateLeft, low.rotate_left(count), value.rotate_left(count)),
                (Shift::RotateRight, low.rotate_right(count), value.rotate_right(count)),
            ];
            for (shift, narrow, wide) in results {
                for count in [B.into(), Operand::from(count)] {
                    batch.expect(format!("{shift:?}"), operands, wide, |masm| {
                        masm.shift(shift, ShiftWidth::Bits64, RESULT, A, count)
                    });
                    batch.expect(format!("narrow {shift:?}"), operands, narrow.into(), |masm| {
                        masm.shift(shift, ShiftWidth::Bits32, RESULT, A, count);
                        masm.integer(IntegerOp::And, RESULT, RESULT, u32::MAX);
                    });
                }
            }
        }
    });
}

#[test]
fn conditions_hold_as_the_ir_says() {
    for condition in conditions() {
        let (values, left, right) = match condition.class() {
            crate::ir::Class::Word => (WORDS.map(|word| word as u64).to_vec(), A, B),
            crate::ir::Class::Float => (FLOATS.map(f64::to_bits).to_vec(), X, Y),
        };
        check(|batch| {
            for (a, b) in pairs(&values) {
                let (what, holds) = (|| format!("{condition:?}"), condition.holds(a, b));
                for right in [right.into(), Operand::Immediate(b)] {
                    batch
                        .expect_branch(what(), [a, b], holds, |masm, taken| masm.branch(condition, left, right, taken));
                    batch.expect(what(), [a, b], holds.into(), |masm| {
                        masm.set_if(condition, RESULT, left.into(), right)
                    });
                }
            }
        });
    }
}

#[test]
fn floats_at_the_edges_convert_and_compare_as_in_the_interpreter() {
    check(|batch| {
        for (x, y) in pairs(&FLOATS) {
            let results =
                [(FloatOp::Minimum, if x < y { x } else { y }), (FloatOp::Maximum, if x > y { x } else { y })];
            for (op, expected) in results {
                batch.expect(format!("{op:?}"), [x, y].map(f64::to_bits), expected.to_bits(), |masm| {
                    masm.float(op, X, X.into(), y.to_bits().into());
                    masm.mov(RESULT, X);
                });
            }
        }
        for x in FLOATS {
            let operands = [x.to_bits(), 0];
            let whole = if (-TWO_TO_63..TWO_TO_63).contains(&x) { x as i64 } else { i64::MIN };
            batch.expect("truncation".into(), operands, whole as u64, |masm| masm.unary(UnaryOp::Truncate, RESULT, X));
            batch.expect_branch("inexact".into(), operands, float_to_integer(x).is_none(), |masm, inexact| {
                masm.convert_exactly(A, X.into(), inexact)
            });
        }
    });
}

#[test]
fn memory_is_reached_at_any_offset() {
    const WORD: u64 = 0x8182_8384_8586_8788;
    let loads = [
        (Width::Bits8, WORD as u8 as u64),
        (Width::Bits16, WORD as u16 as u64),
        (Width::Bits32, WORD as u32 as u64),
        (Width::Signed8, WORD as i8 as u64),
        (Width::Signed16, WORD as i16 as u64),
        (Width::Signed32, WORD as i32 as u64),
        (Width::Bits64, WORD),
    ];
    let cell = std::cell::Cell::new(0u64);
    let offsets = [0, 1, 8, 255, 256, 257, 4095, 4096, 32760, 32768, -1, -256, -257, -70_000, i32::MAX, i32::MIN];
    check(|batch| {
        for (offset, scale) in offsets.into_iter().flat_map(|offset| [0, 1, 2, 4, 8].map(|scale| (offset, scale))) {
            let memory = if scale == 0 { Memory::at(A, offset) } else { Memory::indexed(A, B, scale, offset) };
            let base = (cell.as_ptr() as u64).wrapping_sub(offset as u64).wrapping_sub(3 * u64::from(scale));
            for (width, expected) in loads {
                let what = || format!("{width:?} at {offset}, by {scale}");
                let store = |masm: &mut Native| {
                    masm.store(memory, Width::Bits64, 0);
                    masm.store(memory, width, WORD);
                };
                batch.expect(what(), [base, 3], expected, |masm| {
                    store(masm);
                    masm.load(RESULT, memory, width);
                });
                if matches!(width, Width::Bits8 | Width::Bits32 | Width::Bits64) {
                    batch.expect_branch(what(), [base, 3], true, |masm, taken| {
                        store(masm);
                        masm.branch_on_memory(Condition::Equal, memory, width, WORD, taken);
                    });
                }
            }
        }
    });
}

#[test]
fn an_address_is_computed_afresh_once_its_parts_may_have_changed() {
    let list = [10u64, 20, 30, 40];
    let element = Memory::indexed(A, B, 8, -8);
    let changes: [fn(&mut Native); 5] = [
        |masm| masm.integer(IntegerOp::Add, A, A, 8),
        |masm| masm.integer(IntegerOp::Add, B, B, 1),
        |masm| masm.mov(B, 2),
        |masm| masm.shift(Shift::Left, ShiftWidth::Bits64, B, B, 1),
        // The second load is reached from elsewhere too.
        |masm| {
            let [join, other, start] = [(); 3].map(|()| masm.label());
            masm.jump(start);
            masm.bind(other);
            masm.mov(B, 2);
            masm.jump(join);
            masm.bind(start);
            masm.mov(RESULT, Memory::indexed(A, B, 8, -8));
            masm.branch(Condition::Equal, RESULT, 10, other);
            masm.bind(join);
        },
    ];
    check(|batch| {
        for (number, change) in changes.into_iter().enumerate() {
            batch.expect(format!("change {number}"), [list.as_ptr() as u64, 1], 20, |masm| {
                masm.mov(RESULT, element);
                change(masm);
                masm.mov(RESULT, element);
            });
        }
    });
}

#[test]
fn code_that_is_too_long_for_its_branches_is_made_again() {
    for length in [40_000, 1_100_000] {
        let attempt = |reach| {
            let mut batch = Batch::new(reach);
            batch.expect("a far branch".into(), [4, 0], 0x1234_5678_9abc_def0, |masm| {
                let [start, far, done] = [(); 3].map(|()| masm.label());
                masm.bind(start);
                masm.load_label(B, start);
                masm.mov(RESULT, 0x1234_5678_9abc_def0u64);
                masm.branch(Condition::Overlapping, A, 4, far);
                while masm.offset() < length {
                    masm.mov(RESULT, 0);
                }
                masm.bind(far);
                masm.load_label(A, start);
                masm.branch(Condition::Equal, A, B, done);
                masm.mov(RESULT, 0);
                masm.bind(done);
            });
            batch.run()
        };
        attempt(0).or_else(|TooLong(size)| attempt(size)).expect("its own size is reach enough");
    }
}
