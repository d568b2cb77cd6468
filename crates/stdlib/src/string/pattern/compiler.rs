//! Pattern text to items, in two passes: forward to parse, backward to learn what can follow each repetition.

use super::set::{ByteSet, Shape};
use super::{CaptureKind, Item, MAX_CAPTURES, MAX_DEPTH, Pattern, SetId};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::until_zero;
use gibbous_vm::api::Call;

const ITEMS_BETWEEN_POLLS: usize = 1 << 12;

/// A parsed piece and the text after it, or the item that reports why there is none.
type Parsed<'a, T> = Result<(T, &'a [u8]), Item>;

#[inline(always)]
fn is_literal(byte: u8) -> bool {
    !matches!(byte, 0 | b'(' | b')' | b'%' | b'.' | b'[' | b'$' | b'?' | b'-' | b'*' | b'+')
}

/// How many bytes at the start of `text` each stand for themselves, once.
#[inline]
fn literal_length(text: &[u8]) -> usize {
    let length = text.iter().take(u32::MAX as usize).take_while(|&&byte| is_literal(byte)).count();
    length.saturating_sub(matches!(text.get(length), Some(b'?' | b'-' | b'*' | b'+')).into())
}

/// Whether an anchored pattern starts with text that `subject` does not. Most of a lexer's or a router's patterns fail so,
/// and need not even be looked up.
#[inline(always)]
pub fn fails_at_once(source: &[u8], subject: &[u8]) -> bool {
    let [b'^', text @ ..] = source else { return false };
    let alike = text.iter().zip(subject).take_while(|&(&own, &other)| own == other && is_literal(own)).count();
    text.get(alike).is_some_and(|&byte| is_literal(byte)) && !matches!(text.get(alike + 1), Some(b'?' | b'-' | b'*'))
}

impl Pattern {
    /// A pattern with room for all that `source` can compile to, which is counted against the memory limit.
    pub(super) fn with_room_for(call: &Call, source: &[u8]) -> gibbous_vm::Result<Pattern> {
        // Each special byte ends a run of literal ones and brings an item, which has its own set and that of what follows.
        let most = 2 * source.iter().filter(|&&byte| !is_literal(byte)).count() + 1;
        let most = if call.dialect().library.empty_repetitions_nest { most + most / 2 } else { most };
        let allowance = call.allowance(source.len() + most * (size_of::<Item>() + size_of::<ByteSet>()))?;
        let (source, items, sets) =
            (Vec::with_capacity(source.len()), Vec::with_capacity(most), Vec::with_capacity(most));
        Ok(Pattern { source, items, sets, _allowance: Some(allowance), ..Pattern::default() })
    }

    /// Makes this the pattern for `source`, in the memory that it has. It gives up, and is of no use, once
    /// `may_go_on` says no.
    pub(super) fn compile(&mut self, source: &[u8], anchored: bool, may_go_on: &dyn Fn() -> bool) {
        source.clone_into(&mut self.source);
        (self.anchored, self.first) = (anchored, None);
        self.items.clear();
        self.sets.clear();
        self.captures.clear();
        let source = if self.dialect.library.patterns_end_at_zero { until_zero(source) } else { source };
        let mut text = &source[anchored.into()..];
        while let [first, ..] = *text
            && (self.items.len() % ITEMS_BETWEEN_POLLS > 1 || may_go_on())
        {
            let (item, rest) = match literal_length(text) {
                0 => self.parse_item(text).unwrap_or_else(|flaw| (flaw, &[])),
                1 => (Item::Byte(first), &text[1..]),
                length => (Item::Text { start: source.len() - text.len(), length: length as u32 }, &text[length..]),
            };
            // A short pattern cannot get too deep.
            if let Item::Greedy { set, at_least_one: false, .. } | Item::Lazy { set, .. } = item
                && self.dialect.library.empty_repetitions_nest
                && source.len() >= MAX_DEPTH as usize
            {
                self.items.push(Item::DeeperWithout(set));
            }
            self.items.push(item);
            text = rest;
        }
        self.look_ahead(may_go_on);
    }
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
        let set = set.classified();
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
                let index = open.ok_or(Item::Flaw(&"invalid pattern capture"))?;
                self.captures[index] = CaptureKind::Text;
                (Item::Close(index as u8), rest)
            }
            [b'$'] => (Item::End, &[]),
            [b'%', b'b', open, close, rest @ ..] => (Item::Balanced(*open, *close), rest),
            [b'%', b'b', ..] if self.dialect.reporting.wording == Wording::LuaJit => {
                return Err(Item::Flaw(&"unbalanced pattern"));
            }
            [b'%', b'b', ..] => return Err(Item::Flaw(&"malformed pattern (missing arguments to '%b')")),
            [b'%', b'f', b'[', rest @ ..] => {
                let (set, rest) = parse_brackets(rest, self.dialect.runtime.follows_locale)?;
                (Item::Frontier(self.add_set(set)), rest)
            }
            [b'%', b'f', ..] => return Err(Item::Flaw(&"missing '[' after '%f' in pattern")),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                let index = digit.wrapping_sub(b'1');
                match self.captures.get(usize::from(index)) {
                    Some(CaptureKind::Text) => (Item::BackReference(index), rest),
                    Some(CaptureKind::Position) => (Item::One(self.add_set(ByteSet::EMPTY)), rest),
                    _ => return Err(Item::BadIndex(digit - b'0')),
                }
            }
            _ => self.parse_repetition(text)?,
        })
    }

    fn open(&mut self, kind: CaptureKind) -> Result<Item, Item> {
        if self.captures.len() == MAX_CAPTURES {
            return Err(Item::Flaw(&"too many captures"));
        }
        self.captures.push(kind);
        Ok(Item::Open(self.captures.len() as u8 - 1))
    }

    fn parse_repetition<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Item> {
        let (set, rest) = match text {
            [b'.', rest @ ..] => (ByteSet::ALL, rest),
            [b'[', rest @ ..] => parse_brackets(rest, self.dialect.runtime.follows_locale)?,
            [b'%', letter, rest @ ..] => (ByteSet::escaped(*letter, self.dialect.runtime.follows_locale), rest),
            [b'%'] | [] => return Err(Item::Flaw(&"malformed pattern (ends with '%')")),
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

    fn look_ahead(&mut self, may_go_on: &dyn Fn() -> bool) {
        let mut demand = Demand::Nothing;
        for index in
            (0..self.items.len()).rev().take_while(|index| !index.is_multiple_of(ITEMS_BETWEEN_POLLS) || may_go_on())
        {
            let item = self.items[index];
            self.items[index] = self.specialize(item, demand);
            demand = self.demand_before(item, demand);
        }
        if let Demand::Byte(first) = demand {
            self.first = Some(first.classified());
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
            Item::Text { start, .. } => Demand::Byte(ByteSet::only(self.source[start])),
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
fn parse_brackets(text: &[u8], follows_locale: bool) -> Parsed<'_, ByteSet> {
    let negated = text.first() == Some(&b'^');
    let text = &text[negated.into()..];
    let mut length = 0;
    while length == 0 || text.get(length) != Some(&b']') {
        let byte = text.get(length).ok_or(Item::Flaw(&"malformed pattern (missing ']')"))?;
        length += if *byte == b'%' { 2 } else { 1 };
    }
    let (mut set, mut index) = (ByteSet::EMPTY, 0);
    while index < length {
        // A range that ends in `%` can leave the closing bracket to be read as an escaped member.
        let (member, size) = match text[index..=length] {
            [b'%', letter, ..] => (ByteSet::escaped(letter, follows_locale), 2),
            [first, b'-', last, _, ..] => (ByteSet::range(first, last), 3),
            _ => (ByteSet::only(text[index]), 1),
        };
        set = set.union(member);
        index += size;
    }
    Ok((if negated { set.complement() } else { set }, &text[length + 1..]))
}
