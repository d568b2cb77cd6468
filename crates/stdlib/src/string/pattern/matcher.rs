//! Runs a compiled pattern by backtracking.
//!
//! "pattern too complex" is defined by how deep a plain recursive matcher would go, so every capture and every
//! repetition that consumed something counts one level here, whether or not it really recurses.

use super::set::{ByteSet, Shape};
use super::{CaptureKind, Item, MAX_CAPTURES, MAX_DEPTH, Pattern, SetId};
use gibbous_bytecode::dialect::Wording;
use gibbous_vm::api::{Call, Str, Val};
use gibbous_vm::{Result, Throw};
use std::ops::Range;

/// How many bytes may be examined between looks at the time limit.
const WORK_BETWEEN_POLLS: usize = 1 << 18;

/// The captures of most patterns fit on the native stack, where they are cheap to clear.
const INLINE_CAPTURES: usize = 6;

/// What a matcher does about a flaw in its pattern, or the time limit.
#[derive(Clone, Copy, PartialEq)]
pub enum Failing {
    Raises,
    /// It gives an `Err` that stands for nothing, and leaves the state as it is. The caller has no frame to raise one in.
    Quietly,
}

pub struct Matcher<'a> {
    call: &'a Call,
    failing: Failing,
    pattern: &'a Pattern,
    string: Str<'a>,
    subject: &'a [u8],
    inline: [(usize, usize); INLINE_CAPTURES],
    spilled: Option<Box<[(usize, usize); MAX_CAPTURES]>>,
    work: usize,
}

pub enum Capture<'a> {
    Text(&'a [u8]),
    Position(i64),
}

impl<'a> Matcher<'a> {
    #[inline(always)]
    pub fn new(call: &'a Call, pattern: &'a Pattern, string: Str<'a>, failing: Failing) -> Self {
        let spilled = (pattern.captures.len() > INLINE_CAPTURES).then(Box::default);
        Self { call, failing, pattern, string, subject: string.bytes(), inline: Default::default(), spilled, work: 0 }
    }

    /// The first match that starts at or after `start` (only at it, if anchored) and does not end at `rejected_end`.
    #[inline]
    pub fn search(&mut self, mut start: usize, rejected_end: Option<usize>) -> Result<Option<Range<usize>>> {
        let pattern = self.pattern;
        while start <= self.subject.len() {
            if let Some(first) = pattern.first.as_ref().filter(|_| !pattern.anchored) {
                let Some(skipped) = first.find(&self.subject[start..]) else { break };
                start += skipped;
            }
            match self.run(&pattern.items, start, 1)? {
                Some(end) if Some(end) != rejected_end => return Ok(Some(start..end)),
                _ if pattern.anchored => break,
                _ => start += 1,
            }
        }
        Ok(None)
    }

    /// How many values the last match gives: its captures, or else itself.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.pattern.captures.len().max(1)
    }

    #[inline]
    pub fn capture(&mut self, index: usize, whole: &Range<usize>) -> Result<Capture<'a>> {
        match self.pattern.captures.get(index) {
            Some(CaptureKind::Text) => Ok(Capture::Text(self.captured(index))),
            Some(CaptureKind::Position) => Ok(Capture::Position(self.bounds(index).0 as i64 + 1)),
            Some(CaptureKind::Unfinished) => Err(self.flaw("unfinished capture")),
            None if index == 0 => Ok(Capture::Text(&self.subject[whole.clone()])),
            None => Err(self.bad_index(index + 1)),
        }
    }

    #[inline]
    pub fn capture_value(&mut self, index: usize, whole: &Range<usize>) -> Result<Val<'a>> {
        Ok(match self.capture(index, whole)? {
            Capture::Text(bytes) => self.call.substring(self.string, bytes)?.into(),
            Capture::Position(position) => position.into(),
        })
    }

    /// Pushes the first `count` values of the last match.
    #[inline]
    pub fn push_captures(&mut self, count: usize, whole: &Range<usize>) -> Result<usize> {
        for index in 0..count {
            self.call.push(self.capture_value(index, whole)?)?;
        }
        Ok(count)
    }

    #[inline(always)]
    fn bounds(&mut self, index: usize) -> &mut (usize, usize) {
        match &mut self.spilled {
            Some(spilled) => &mut spilled[index],
            None => &mut self.inline[index],
        }
    }

    #[inline]
    fn captured(&mut self, index: usize) -> &'a [u8] {
        let (start, end) = *self.bounds(index);
        &self.subject[start..end]
    }

    #[inline(always)]
    fn set(&self, id: SetId) -> &'a ByteSet {
        &self.pattern.sets[id as usize]
    }

    #[inline(always)]
    fn accepts(&self, id: SetId, at: usize) -> bool {
        self.subject.get(at).is_some_and(|&byte| self.set(id).contains(byte))
    }

    /// Whether the rest of the pattern, which begins with a byte of `next`, is worth trying at `at`.
    #[inline(always)]
    fn may_continue(&self, next: Option<SetId>, at: usize) -> bool {
        next.is_none_or(|next| self.subject.get(at).is_none_or(|&byte| self.set(next).contains(byte)))
    }

    #[inline(always)]
    fn deeper(&self, depth: u32) -> Result<u32> {
        if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(self.flaw("pattern too complex")) }
    }

    #[cold]
    fn flaw(&self, message: &str) -> Throw {
        if self.failing == Failing::Raises { self.call.error(message) } else { Throw::Error }
    }

    #[inline]
    fn poll(&self) -> Result<()> {
        match self.failing {
            _ if !self.call.is_stopping() => Ok(()),
            Failing::Raises => self.call.poll(),
            Failing::Quietly => Err(Throw::Abort),
        }
    }

    #[cold]
    fn bad_index(&self, index: usize) -> Throw {
        let shown = match self.call.wording() {
            Wording::Puc => format!(" %{index}"),
            Wording::LuaJit => String::new(),
        };
        self.flaw(&format!("invalid capture index{shown}"))
    }

    /// Matches `items` at `at`, and tells where the match ends.
    fn run(&mut self, mut items: &'a [Item], mut at: usize, mut depth: u32) -> Result<Option<usize>> {
        self.work += items.len() + 1;
        if self.work > WORK_BETWEEN_POLLS {
            self.work = 0;
            self.poll()?;
        }
        let subject = self.subject;
        while let [item, rest @ ..] = items {
            items = rest;
            match *item {
                Item::Byte(byte) if subject.get(at) == Some(&byte) => at += 1,
                Item::One(set) if self.accepts(set, at) => at += 1,
                Item::End if at == subject.len() => {}
                Item::Byte(_) | Item::One(_) | Item::End => return Ok(None),
                Item::Text { start, length } => {
                    let text = &self.pattern.source[start..start + length as usize];
                    let alike = text.iter().zip(&subject[at..]).take_while(|(ours, theirs)| ours == theirs).count();
                    self.work += alike;
                    if alike < text.len() {
                        return Ok(None);
                    }
                    at += alike;
                }
                Item::Possessive { set, at_least_one } | Item::Greedy { set, at_least_one, .. }
                    if !self.accepts(set, at) =>
                {
                    if at_least_one {
                        return Ok(None);
                    }
                }
                Item::Optional(set) | Item::Lazy { set, .. } if !self.accepts(set, at) => {}
                Item::Possessive { set, .. } => {
                    depth = self.deeper(depth)?;
                    at = self.skip(set, at + 1);
                }
                Item::Greedy { set, at_least_one, next } => {
                    let depth = self.deeper(depth)?;
                    for end in (at + usize::from(at_least_one)..self.skip(set, at + 1) + 1).rev() {
                        if self.may_continue(next, end)
                            && let found @ Some(_) = self.run(items, end, depth)?
                        {
                            return Ok(found);
                        }
                    }
                    return Ok(None);
                }
                Item::Lazy { set, next } => return self.run_lazy(items, at, self.deeper(depth)?, set, next),
                Item::Optional(_) => {
                    if let found @ Some(_) = self.run(items, at + 1, self.deeper(depth)?)? {
                        return Ok(found);
                    }
                }
                Item::Open(index) => {
                    depth = self.deeper(depth)?;
                    self.bounds(index.into()).0 = at;
                }
                Item::Close(index) => {
                    depth = self.deeper(depth)?;
                    self.bounds(index.into()).1 = at;
                }
                Item::BackReference(index) => {
                    let text = self.captured(index.into());
                    self.work += text.len();
                    if !subject[at..].starts_with(text) {
                        return Ok(None);
                    }
                    at += text.len();
                }
                Item::Balanced(open, close) => match self.skip_balanced(at, open, close)? {
                    Some(end) => at = end,
                    None => return Ok(None),
                },
                Item::Frontier(set) => {
                    let inside = |at: usize| self.set(set).contains(subject.get(at).copied().unwrap_or(0));
                    if inside(at.wrapping_sub(1)) || !inside(at) {
                        return Ok(None);
                    }
                }
                Item::DeeperWithout(set) if self.accepts(set, at) => {}
                Item::DeeperWithout(_) => depth = self.deeper(depth)?,
                Item::Flaw(message) => return Err(self.flaw(message)),
                Item::BadIndex(index) => return Err(self.bad_index(index.into())),
            }
        }
        Ok(Some(at))
    }

    #[inline(always)]
    fn skip(&mut self, set: SetId, at: usize) -> usize {
        let length = self.set(set).span(&self.subject[at..]);
        self.work += length;
        at + length
    }

    fn run_lazy(
        &mut self,
        items: &'a [Item],
        mut at: usize,
        depth: u32,
        set: SetId,
        next: Option<SetId>,
    ) -> Result<Option<usize>> {
        let leap = next.filter(|_| self.set(set).shape == Shape::All).map(|next| self.set(next));
        loop {
            let rest = &self.subject[at..];
            let skipped = leap.map_or(0, |next| next.find(rest).unwrap_or(rest.len()));
            at += skipped;
            self.work += skipped + 1;
            if self.may_continue(next, at)
                && let found @ Some(_) = self.run(items, at, depth)?
            {
                return Ok(found);
            }
            if !self.accepts(set, at) {
                return Ok(None);
            }
            at += 1;
        }
    }

    fn skip_balanced(&mut self, at: usize, open: u8, close: u8) -> Result<Option<usize>> {
        let Some(inside) = self.subject[at..].strip_prefix(&[open]) else { return Ok(None) };
        let mut unclosed = 1usize;
        for offset in memchr::memchr2_iter(open, close, inside) {
            unclosed = if inside[offset] == close { unclosed - 1 } else { unclosed + 1 };
            if unclosed == 0 {
                self.work += offset;
                return Ok(Some(at + offset + 2));
            }
            self.poll()?;
        }
        self.work += inside.len();
        Ok(None)
    }
}
