//! What a breakpoint does when it is reached: its condition, its hit condition and its log message.

use crate::protocol::SourceBreakpoint;
use gibbous_bytecode::Dialect;

#[derive(Default)]
pub struct Rules {
    pub condition: Option<String>,
    pub hits: Option<HitCondition>,
    /// With a message, the breakpoint does not stop.
    pub message: Option<Vec<Piece>>,
}

pub struct HitCondition {
    test: fn(u64, u64) -> bool,
    operand: u64,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Expression(String),
}

impl Rules {
    pub fn new(request: &SourceBreakpoint) -> Result<Rules, String> {
        let given = |field: &Option<String>| field.clone().filter(|text| !text.trim().is_empty());
        Ok(Rules {
            condition: given(&request.condition).map(checked_expression).transpose()?,
            hits: given(&request.hit_condition).map(|text| HitCondition::parse(&text)).transpose()?,
            message: given(&request.log_message).map(|text| parse_message(&text)).transpose()?,
        })
    }
}

/// The error is the compiler's.
pub fn check_syntax(dialect: Dialect, code: &str) -> Result<(), String> {
    let compiled = gibbous_compiler::compile(dialect, code.as_bytes(), b"=eval", 0);
    compiled.map(drop).map_err(|message| String::from_utf8_lossy(&message).into())
}

/// Whether it suits the program's own dialect is found out when it is first evaluated.
fn checked_expression(text: String) -> Result<String, String> {
    let [first, others @ ..] = Dialect::ALL.map(|dialect| check_syntax(dialect, &format!("return {text}")));
    if others.iter().any(Result::is_ok) { Ok(text) } else { first.map(|()| text) }
}

impl HitCondition {
    fn parse(text: &str) -> Result<HitCondition, String> {
        let (operator, number) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let test: Option<fn(u64, u64) -> bool> = match operator.trim() {
            "" | "=" | "==" => Some(|hits, operand| hits == operand),
            ">" => Some(|hits, operand| hits > operand),
            ">=" => Some(|hits, operand| hits >= operand),
            "<" => Some(|hits, operand| hits < operand),
            "<=" => Some(|hits, operand| hits <= operand),
            "%" => Some(u64::is_multiple_of),
            _ => None,
        };
        let parsed = test.zip(number.trim().parse().ok()).map(|(test, operand)| HitCondition { test, operand });
        parsed.ok_or_else(|| format!("a hit count is a number, perhaps after ==, >, >=, <, <= or %, not '{text}'"))
    }

    pub fn holds(&self, hits: u64) -> bool {
        (self.test)(hits, self.operand)
    }
}

/// Expressions stand in braces, and may have balanced ones inside. Outside them, a doubled brace is one brace.
fn parse_message(text: &str) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut piece, mut depth) = (Vec::new(), String::new(), 0);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, depth) {
            ('{' | '}', 0) if characters.next_if_eq(&character).is_some() => piece.push(character),
            ('{', 0) => {
                pieces.push(Piece::Text(std::mem::take(&mut piece)));
                depth = 1;
            }
            ('}', 1) => {
                pieces.push(Piece::Expression(checked_expression(std::mem::take(&mut piece))?));
                depth = 0;
            }
            _ => {
                depth += i32::from(character == '{') - i32::from(character == '}' && depth > 0);
                piece.push(character);
            }
        }
    }
    pieces.push(Piece::Text(piece));
    if depth == 0 { Ok(pieces) } else { Err("the log message has a '{' with no '}'".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hit_conditions_pick_their_hits() {
        let picked =
            |text| HitCondition::parse(text).map(|rule| Vec::from_iter((1..=5).filter(|&hit| rule.holds(hit))));
        assert_eq!(picked("3"), Ok(vec![3]));
        assert_eq!(picked(" >= 4 "), Ok(vec![4, 5]));
        assert_eq!(picked("<2"), Ok(vec![1]));
        assert_eq!(picked("%2"), Ok(vec![2, 4]));
        assert_eq!(picked("% 0"), Ok(vec![]));
        assert!(["x", "-1", "3 times", "=> 2"].into_iter().all(|text| picked(text).is_err()));
    }

    #[test]
    fn messages_are_split_at_braces() {
        let expected = [Piece::Text("{a} ".into()), Piece::Expression("#{1}".into()), Piece::Text("}".into())];
        assert_eq!(parse_message("{{a}} {#{1}}}").unwrap(), expected);
        assert!(parse_message("{a").is_err() && parse_message("{1 +}").is_err());
    }
}
