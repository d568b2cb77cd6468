//! Pattern text to items, in two passes: forward to parse, backward to learn what can follow each repetition.

use super::set::{ByteSet, Shape};
use super::{CaptureKind, Item, MAX_CAPTURES, Pattern, SetId};

/// A parsed piece and the text after it, or the item that reports why there is none.
type Parsed<'a, T> = Result<(T, &'a [u8]), Item>;

pub fn compile(source: &[u8], anchored: bool) -> Pattern {
    let (items, sets, captures) = (Vec::with_capacity(source.len()), Vec::new(), Vec::new());
    let mut pattern = Pattern { source: source.into(), anchored, items, sets, first: None, captures };
    let mut text = &source[anchored.into()..];
    while !text.is_empty() {
        let (item, rest) = pattern.parse_item(text).unwrap_or_else(|flaw| (flaw, &[]));
        pattern.items.push(item);
        text = rest;
    }
    pattern.look_ahead();
    pattern
}

/// What the rest of a pattern asks of the place where it starts.
#[derive(Clone, Copy)]
enum Demand {
    /// It matches anywhere.
    Nothing,
    /// It matches only at the end of the subject.
    End,
    /// It fails, without an error, unless one of these bytes comes next.
    Byte(ByteSet),
    /// The same, but it may also match at the end of the subject.
    ByteOrEnd(ByteSet),
    Unknown,
}

impl Pattern {
    fn add_set(&mut self, set: ByteSet) -> SetId {
        if self.sets.last() != Some(&set) {
            self.sets.push(set);
        }
        self.sets.len() as SetId - 1
    }

    fn parse_item<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Item> {
        Ok(match text {
            [b'(', b')', rest @ ..] => (self.open(CaptureKind::Position)?, rest),
            [b'(', rest @ ..] => (self.open(CaptureKind::Unfinished)?, rest),
            [b')', rest @ ..] => {
                let open = self.captures.iter().rposition(|&kind| kind == CaptureKind::Unfinished);
                let index = open.ok_or(Item::Flaw("invalid pattern capture"))?;
                self.captures[index] = CaptureKind::Text;
                (Item::Close(index as u8), rest)
            }
            [b'$'] => (Item::End, &[]),
            [b'%', b'b', open, close, rest @ ..] => (Item::Balanced(*open, *close), rest),
            [b'%', b'b', ..] => return Err(Item::Flaw("malformed pattern (missing arguments to '%b')")),
            [b'%', b'f', b'[', rest @ ..] => {
                let (set, rest) = parse_brackets(rest)?;
                (Item::Frontier(self.add_set(set)), rest)
            }
            [b'%', b'f', ..] => return Err(Item::Flaw("missing '[' after '%f' in pattern")),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                let index = digit.wrapping_sub(b'1');
                match self.captures.get(usize::from(index)) {
                    Some(CaptureKind::Text) => (Item::BackReference(index), rest),
                    Some(CaptureKind::Position) => (Item::One(self.add_set(ByteSet::EMPTY)), rest),
                    _ => return Err(Item::BadIndex(digit - b'0')),
                }
            }
            [byte, rest @ ..] if byte.is_ascii_alphanumeric() && !matches!(rest, [b'?' | b'-' | b'*' | b'+', ..]) => {
                (Item::Byte(*byte), rest)
            }
            _ => self.parse_repetition(text)?,
        })
    }

    fn open(&mut self, kind: CaptureKind) -> Result<Item, Item> {
        if self.captures.len() == MAX_CAPTURES {
            return Err(Item::Flaw("too many captures"));
        }
        self.captures.push(kind);
        Ok(Item::Open(self.captures.len() as u8 - 1))
    }

    fn parse_repetition<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Item> {
        let (set, rest) = match text {
            [b'.', rest @ ..] => (ByteSet::ALL, rest),
            [b'[', rest @ ..] => parse_brackets(rest)?,
            [b'%', letter, rest @ ..] => (ByteSet::escaped(*letter), rest),
            [b'%'] | [] => return Err(Item::Flaw("malformed pattern (ends with '%')")),
            [byte, rest @ ..] => (ByteSet::only(*byte), rest),
        };
        Ok(match (rest, set.shape) {
            ([b'?', rest @ ..], _) => (Item::Optional(self.add_set(set)), rest),
            ([b'-', rest @ ..], _) => (Item::Lazy { set: self.add_set(set), next: None }, rest),
            ([suffix @ (b'*' | b'+'), rest @ ..], _) => {
                (Item::Greedy { set: self.add_set(set), at_least_one: *suffix == b'+', next: None }, rest)
            }
            (_, Shape::Only(byte)) => (Item::Byte(byte), rest),
            _ => (Item::One(self.add_set(set)), rest),
        })
    }

    fn look_ahead(&mut self) {
        let mut demand = Demand::Nothing;
        for index in (0..self.items.len()).rev() {
            let item = self.items[index];
            self.items[index] = self.specialize(item, demand);
            demand = self.demand_before(item, demand);
        }
        if let Demand::Byte(first) = demand {
            self.first = Some(first);
        }
    }

    fn specialize(&mut self, item: Item, after: Demand) -> Item {
        match (item, after) {
            (Item::Greedy { set, at_least_one, .. }, Demand::Nothing | Demand::End) => {
                Item::Possessive { set, at_least_one }
            }
            (Item::Greedy { set, at_least_one, .. }, Demand::Byte(next) | Demand::ByteOrEnd(next)) => {
                if self.sets[set as usize].is_disjoint(&next) {
                    return Item::Possessive { set, at_least_one };
                }
                Item::Greedy { set, at_least_one, next: Some(self.add_set(next)) }
            }
            (Item::Lazy { set, .. }, Demand::End) => Item::Possessive { set, at_least_one: false },
            (Item::Lazy { set, .. }, Demand::Byte(next) | Demand::ByteOrEnd(next)) => {
                Item::Lazy { set, next: Some(self.add_set(next)) }
            }
            _ => item,
        }
    }

    fn demand_before(&self, item: Item, after: Demand) -> Demand {
        match item {
            Item::Byte(byte) | Item::Balanced(byte, _) => Demand::Byte(ByteSet::only(byte)),
            Item::One(set) | Item::Greedy { set, at_least_one: true, .. } => Demand::Byte(self.sets[set as usize]),
            Item::Optional(set) | Item::Greedy { set, .. } | Item::Lazy { set, .. } => {
                let set = self.sets[set as usize];
                match after {
                    Demand::Byte(next) => Demand::Byte(set.union(next)),
                    Demand::ByteOrEnd(next) => Demand::ByteOrEnd(set.union(next)),
                    Demand::End => Demand::ByteOrEnd(set),
                    Demand::Nothing | Demand::Unknown => after,
                }
            }
            Item::Open(_) | Item::Close(_) => after,
            Item::Frontier(set) if !self.sets[set as usize].contains(0) => Demand::Byte(self.sets[set as usize]),
            Item::End => Demand::End,
            _ => Demand::Unknown,
        }
    }
}

/// Parses what follows a `[`. The first member may be a `]`.
fn parse_brackets(text: &[u8]) -> Parsed<'_, ByteSet> {
    let negated = text.first() == Some(&b'^');
    let text = &text[negated.into()..];
    let mut length = 0;
    while length == 0 || text.get(length) != Some(&b']') {
        let byte = text.get(length).ok_or(Item::Flaw("malformed pattern (missing ']')"))?;
        length += if *byte == b'%' { 2 } else { 1 };
    }
    let (mut set, mut index) = (ByteSet::EMPTY, 0);
    while index < length {
        // A range that ends in `%` can leave the closing bracket to be read as an escaped member.
        let (member, size) = match text[index..=length] {
            [b'%', letter, ..] => (ByteSet::escaped(letter), 2),
            [first, b'-', last, _, ..] => (ByteSet::range(first, last), 3),
            _ => (ByteSet::only(text[index]), 1),
        };
        set = set.union(member);
        index += size;
    }
    Ok((if negated { set.complement() } else { set }, &text[length + 1..]))
}
