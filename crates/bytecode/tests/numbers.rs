//! The number rules against known values and against plain, wider arithmetic.

use gibbous_bytecode::dialect::FloatDigits;
use gibbous_bytecode::number::Number::{Float, Integer};
use gibbous_bytecode::number::*;
use proptest::prelude::*;

const TWO_TO_63: f64 = 9_223_372_036_854_775_808.0;

fn parse(text: &[u8]) -> Option<Number> {
    Numbers::IntegersAndFloats.parse(text)
}

fn text(number: Number) -> String {
    String::from_utf8(NumberText::new(number, FloatDigits::Fourteen).as_bytes().to_vec()).unwrap()
}

fn integers() -> impl Strategy<Value = i64> {
    prop_oneof![any::<i64>(), -70..70i64, i64::MIN..i64::MIN + 3000, i64::MAX - 3000..=i64::MAX]
}

#[test]
fn numerals_follow_tonumber() {
    for (numeral, value) in [
        (" \t\x0b-12\r\n", Integer(-12)),
        ("+0x1F", Integer(31)),
        ("0x1ffffffffffffffff", Integer(-1)),
        ("-9223372036854775808", Integer(i64::MIN)),
        ("9223372036854775808", Float(TWO_TO_63)),
        ("5.", Float(5.0)),
        (".5E+1", Float(5.0)),
        ("1e999", Float(f64::INFINITY)),
        ("0x.8p1", Float(1.0)),
        ("0xA.", Float(10.0)),
        ("0x1p-1074", Float(5e-324)),
        ("0x1p-1075", Float(0.0)),
        ("0x1.000001p-1075", Float(5e-324)),
        ("0x1.00000000000008p0", Float(1.0)),
        ("0x1.000000000000080000000001p0", Float(1.0 + f64::EPSILON)),
        ("0x1.fffffffffffff8p1023", Float(f64::INFINITY)),
        ("0x1p99999999999999999999999", Float(f64::INFINITY)),
    ] {
        assert_eq!(parse(numeral.as_bytes()), Some(value), "{numeral}");
    }
    for junk in ["", " ", "-", "--1", "- 1", ".", "1e", "1 2", "0x", "0x.p1", "0x1p", "1..", "inf", "nan", "1\0", "1_0"]
    {
        assert_eq!(parse(junk.as_bytes()), None, "{junk:?}");
    }
}

#[test]
fn floats_print_as_tostring_does() {
    for (value, expected) in [
        (-0.0, "-0.0"),
        (0.1, "0.1"),
        (1.0 / 3.0, "0.33333333333333"),
        (0.999999999999999, "1.0"),
        (0.0001, "0.0001"),
        (0.00001234, "1.234e-05"),
        (99999999999999.0, "99999999999999.0"),
        (99999999999999.5, "1e+14"),
        (1234567890123.25, "1234567890123.2"),
        (100000000000005.0, "1e+14"),
        (100000000000015.0, "1.0000000000002e+14"),
        (-TWO_TO_63, "-9.2233720368548e+18"),
        (5e-324, "4.9406564584125e-324"),
        (f64::NEG_INFINITY, "-inf"),
        (f64::NAN.copysign(1.0), "nan"),
        (f64::NAN.copysign(-1.0), "-nan"),
    ] {
        assert_eq!(text(Float(value)), expected);
    }
    assert_eq!(text(Integer(i64::MIN)), "-9223372036854775808");
}

#[test]
fn arithmetic_at_the_edges() {
    assert_eq!(arith(ArithOp::IDiv, Integer(1), Integer(0)), Err(ArithError::DivideByZero));
    assert_eq!(arith(ArithOp::Mod, Integer(1), Integer(0)), Err(ArithError::ModuloByZero));
    assert_eq!(arith(ArithOp::BOr, Integer(1), Float(TWO_TO_63)), Err(ArithError::NoIntegerRepresentation));
    assert_eq!(arith(ArithOp::IDiv, Integer(i64::MIN), Integer(-1)), Ok(Integer(i64::MIN)));
    assert_eq!(arith(ArithOp::Mod, Integer(i64::MIN), Integer(-1)), Ok(Integer(0)));
    assert_eq!(arith(ArithOp::IDiv, Integer(1), Float(0.0)), Ok(Float(f64::INFINITY)));
    assert_eq!(arith(ArithOp::Pow, Integer(2), Integer(10)), Ok(Float(1024.0)));
    assert_eq!(
        [(5.5, -2.0), (-5.5, 2.0), (-1.0, -3.0), (7.0, 4.0)].map(|(a, b)| float_modulo(a, b)),
        [-0.5, 0.5, -1.0, 3.0]
    );
    assert_eq!(float_modulo(-1.0, f64::INFINITY), f64::INFINITY);
    assert!(float_modulo(-4.0, 2.0).is_sign_negative());
    assert_eq!([1, 63, 64, -1, -64, i64::MIN].map(|count| shift_right(-1, count)), [i64::MAX, 1, 0, -2, 0, 0]);
    assert_eq!((floor_to_integer(-1.5), ceil_to_integer(-1.5), floor_to_integer(f64::NAN)), (Some(-2), Some(-1), None));
}

#[test]
fn nan_is_unordered() {
    for (a, b) in [(Integer(0), Float(f64::NAN)), (Float(f64::NAN), Integer(0))] {
        assert!(!less_than(a, b) && !less_equal(a, b) && !equal(a, b));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: prop::test_runner::RngSeed::Fixed(54), ..Default::default() })]

    #[test]
    fn division_rounds_down(a in integers(), b in integers().prop_filter("zero", |b| *b != 0)) {
        let (quotient, remainder) = (integer_floor_divide(a, b), integer_modulo(a, b));
        prop_assert_eq!(quotient.wrapping_mul(b).wrapping_add(remainder), a);
        prop_assert!(remainder.unsigned_abs() < b.unsigned_abs() && (remainder == 0 || (remainder < 0) == (b < 0)));
    }

    #[test]
    fn mixed_comparison_is_exact(integer in integers(), offset in -4..4i32, scale in prop_oneof![Just(0.5), Just(1024.0)]) {
        let float = integer as f64 + f64::from(offset) * scale;
        let order = (i128::from(integer) * 2).cmp(&((float * 2.0) as i128));
        let (integer, float) = (Integer(integer), Float(float));
        prop_assert_eq!((less_than(integer, float), less_equal(integer, float)), (order.is_lt(), order.is_le()));
        prop_assert_eq!((less_than(float, integer), less_equal(float, integer)), (order.is_gt(), order.is_ge()));
        prop_assert_eq!(equal(integer, float), order.is_eq());
    }

    #[test]
    fn floats_print_with_fourteen_correct_digits(fraction in 0.0..1.0f64, exponent in -12..18i32) {
        let value = fraction * 10f64.powi(exponent);
        prop_assert_eq!(parse(text(Float(value)).as_bytes()), Some(Float(format!("{value:.13e}").parse().unwrap())));
    }

    #[test]
    fn hexadecimal_floats_round_to_nearest(mantissa: u128, exponent in -800..800i32) {
        let numeral = format!("0x{mantissa:x}p{exponent}");
        prop_assert_eq!(parse(numeral.as_bytes()), Some(Float(mantissa as f64 * 2f64.powi(exponent))));
    }
}

fn text_with_enough_digits(value: f64) -> String {
    String::from_utf8(NumberText::new(Float(value), FloatDigits::Enough).as_bytes().to_vec()).unwrap()
}

#[test]
fn enough_digits_are_fifteen_or_seventeen() {
    for (value, expected) in [
        (0.1, "0.1"),
        (0.1 + 0.2, "0.30000000000000004"),
        (1.0 / 3.0, "0.33333333333333331"),
        (1e14, "100000000000000.0"),
        (1e15, "1e+15"),
        (9007199254740992.0, "9007199254740992.0"),
        (TWO_TO_63, "9.2233720368547758e+18"),
        (-1.2345678901234568e-5, "-1.2345678901234568e-05"),
        (5e-324, "4.94065645841247e-324"),
        (f64::MAX, "1.7976931348623157e+308"),
    ] {
        assert_eq!(text_with_enough_digits(value), expected);
    }
}

proptest! {
    #[test]
    fn enough_digits_read_back(value in prop_oneof![any::<f64>(), (1.0..10.0, -9..18).prop_map(|(x, e)| x * 10f64.powi(e))]) {
        prop_assert_eq!(text_with_enough_digits(value).parse(), Ok(value));
    }
}
