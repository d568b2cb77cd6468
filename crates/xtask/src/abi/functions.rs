//! Random signatures. Each gets, in both languages, a body that hashes its arguments and a driver that calls one.

use super::Program;
use super::types::{Code, Scalar, Type, any_scalar};
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Value,
    Pointer,
    /// For `...`.
    Extra,
}

fn any_type(random: &mut Rng, records: &[Type], record_odds: u8) -> Type {
    let record = random.choice(records).filter(|_| random.u8(..4) < record_odds);
    record.cloned().unwrap_or_else(|| any_scalar(random))
}

fn any_parameters(random: &mut Rng, records: &[Type], record_odds: u8) -> Vec<(Type, Passing)> {
    let most = if random.u8(..3) == 0 { 16 } else { 5 };
    let mut parameters = Vec::new();
    for _ in 0..random.u8(..=most) {
        let own = any_type(random, records, record_odds);
        let passing = if own.scalar.is_none() && random.u8(..5) == 0 { Passing::Pointer } else { Passing::Value };
        parameters.push((own, passing));
    }
    if random.u8(..6) == 0 {
        parameters.push((Type::scalar("int", Scalar::Integer(32)), Passing::Value));
        for _ in 0..random.u8(1..=12) {
            let extras = [("int64_t", Scalar::Integer(64)), ("double", Scalar::Float), ("void *", Scalar::Pointer)];
            let (name, scalar) = extras[random.usize(..extras.len())];
            parameters.push((Type::scalar(name, scalar), Passing::Extra));
        }
    }
    parameters
}

pub fn generate(random: &mut Rng, program: &mut Program, records: &[Type], index: usize) {
    let (name, record_odds) = (format!("function{index}"), random.u8(..4));
    let parameters = any_parameters(random, records, record_odds);
    let result = (random.u8(..8) != 0).then(|| any_type(random, records, record_odds));

    let (mut body, mut driver) = (Code::default(), Code::default());
    let (mut declared, mut names, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    body.add("uint64_t h = 1;", "local h = 1");
    let fixed = parameters.iter().filter(|(_, passing)| *passing != Passing::Extra).count();
    let is_variadic = fixed < parameters.len();
    if is_variadic {
        body.c += &format!("  va_list extras; va_start(extras, a{});\n", fixed - 1);
    }
    for (position, (own, passing)) in parameters.iter().enumerate() {
        let (variable, type_name) = (format!("a{position}"), &own.name);
        let (pointer, address) = if *passing == Passing::Pointer { ("*", "&") } else { ("", "") };
        match passing {
            Passing::Extra => body.c += &format!("  {type_name} {variable} = va_arg(extras, {type_name});\n"),
            _ => declared.push(format!("{type_name} {pointer}{variable}")),
        }
        own.hash(&mut body, [&format!("({pointer}{variable})"), &variable]);
        own.fill(random, &mut driver, &variable, "i");
        arguments.push(format!("{address}{variable}"));
        names.push(variable);
    }
    body.add("last[0] = h;", "last[0] = h");
    let (names, arguments) = (names.join(", "), arguments.join(", "));
    if let Some(result) = &result {
        result.fill(random, &mut body, "r", "h");
        body.add("return r;", "return r");
        driver.add(format!("{} r = f({arguments});", result.name), format!("local r = f({names})"));
    } else {
        driver.add(format!("f({arguments});"), format!("f({names})"));
    }
    driver.add("uint64_t h = last[0];", "local h = last[0]");
    result.iter().for_each(|result| result.hash(&mut driver, ["r", "r"]));
    driver.add("return h;", "return h");

    declared.extend(is_variadic.then(|| "...".into()));
    let (declared, result) = (
        if declared.is_empty() { "void".into() } else { declared.join(", ") },
        result.map_or("void".into(), |result| result.name),
    );
    let heads = [
        format!("{result} {name}({declared})"),
        format!("int64_t {name}_drive({name}_pointer f, uint64_t i)"),
        format!("int64_t {name}_expected(uint64_t i)"),
    ];
    program.declarations += &format!("typedef {result} (*{name}_pointer)({declared});\n{};\n", heads.join(";\n"));
    for (head, code) in heads.iter().zip([body.c, driver.c, format!("  return {name}_drive({name}, i);\n")]) {
        program.c += &format!("{head} {{\n{code}}}\n");
    }
    let callback = if is_variadic { "nil".into() } else { format!("function({names})\n{}end", body.lua) };
    program.lua += &format!(
        "functions[#functions + 1] = {{ name = '{name}', expected = library.{name}_expected, body = {callback}, \
         drive = function(f, i)\n{}end }}\n",
        driver.lua
    );
}
