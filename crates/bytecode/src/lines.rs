//! The source line of each instruction, in the form that binary chunks store.
//!
//! Each instruction has a one-byte difference from the line before. An anchor, which holds a whole line number, takes
//! the place of a difference that does not fit, and also interrupts long runs so that a lookup sums few bytes.

use crate::trim;

/// The difference that means "this instruction has an anchor".
const ANCHORED: i8 = i8::MIN;

/// The longest run of instructions between anchors.
const LONGEST_RUN: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Anchor {
    pub pc: u32,
    pub line: u32,
}

/// Empty in a stripped function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineTable {
    pub(crate) differences: Vec<i8>,
    pub(crate) anchors: Vec<Anchor>,
}

impl LineTable {
    #[inline]
    pub(crate) fn line_at(&self, first_line: u32, pc: usize) -> Option<u32> {
        let earlier = self.differences.get(..=pc)?;
        let anchors = &self.anchors[..self.anchors.partition_point(|anchor| anchor.pc as usize <= pc)];
        let (start, line) = anchors.last().map_or((0, first_line), |anchor| (anchor.pc as usize + 1, anchor.line));
        Some(earlier[start..].iter().fold(line, |line, &difference| line.wrapping_add_signed(difference.into())))
    }

    /// How many lines lie between two instructions, unless they are far apart or have an anchor between them.
    #[inline]
    pub(crate) fn distance(&self, earlier: usize, pc: usize) -> Option<i32> {
        let between = self.differences.get(earlier + 1..=pc).filter(|between| between.len() <= 8)?;
        between.iter().try_fold(0, |sum, &difference| (difference != ANCHORED).then(|| sum + i32::from(difference)))
    }

    pub(crate) fn iter(&self, first_line: u32) -> impl Iterator<Item = u32> {
        let mut anchors = self.anchors.iter();
        self.differences.iter().scan(first_line, move |line, &difference| {
            *line = match difference {
                ANCHORED => anchors.next()?.line,
                _ => line.wrapping_add_signed(difference.into()),
            };
            Some(*line)
        })
    }

    /// Whether the table is empty, or covers every instruction and has an anchor exactly where it says so.
    pub(crate) fn is_consistent(&self, code_length: usize) -> bool {
        let marked = self.differences.iter().enumerate().filter(|(_, difference)| **difference == ANCHORED);
        self.differences.is_empty()
            || self.differences.len() == code_length
                && marked.map(|(pc, _)| pc).eq(self.anchors.iter().map(|anchor| anchor.pc as usize))
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        size_of_val(&self.differences[..]) + size_of_val(&self.anchors[..])
    }
}

/// Grows a [`LineTable`] in step with a function's code.
#[derive(Debug)]
pub struct LineTableBuilder {
    table: LineTable,
    line_defined: u32,
    line: u32,
    run: u32,
}

impl LineTableBuilder {
    pub fn new(line_defined: u32) -> Self {
        Self { table: LineTable::default(), line_defined, line: line_defined, run: 0 }
    }

    #[inline]
    pub fn push(&mut self, line: u32) {
        match i8::try_from(i64::from(line) - i64::from(self.line)) {
            Ok(difference) if difference != ANCHORED && self.run < LONGEST_RUN => {
                if self.table.differences.capacity() == 0 {
                    self.table.differences.reserve_exact(64);
                }
                self.table.differences.push(difference);
                self.run += 1;
            }
            _ => {
                self.table.anchors.push(Anchor { pc: self.table.differences.len() as u32, line });
                self.table.differences.push(ANCHORED);
                self.run = 1;
            }
        }
        self.line = line;
    }

    /// Forgets the last instruction's line.
    #[inline]
    pub fn pop(&mut self) {
        match self.table.differences.pop() {
            Some(ANCHORED) => {
                self.table.anchors.pop();
                // The line before is no longer known, so the next instruction must be anchored too.
                self.run = LONGEST_RUN + 1;
            }
            Some(difference) if self.run <= LONGEST_RUN => {
                self.line = self.line.wrapping_add_signed(-i32::from(difference));
                self.run -= 1;
            }
            _ => {}
        }
    }

    /// The line of the last instruction.
    #[inline]
    pub fn last(&self) -> Option<u32> {
        let pc = self.table.differences.len().checked_sub(1)?;
        if self.run <= LONGEST_RUN { Some(self.line) } else { self.table.line_at(self.line_defined, pc) }
    }

    /// Forgets the lines from `pc` on, and gives them.
    pub fn split_off(&mut self, pc: usize) -> Vec<u32> {
        let later = pc..self.table.differences.len();
        let lines: Vec<_> = later.filter_map(|pc| self.table.line_at(self.line_defined, pc)).collect();
        lines.iter().for_each(|_| self.pop());
        lines
    }

    pub fn finish(mut self) -> LineTable {
        trim(&mut self.table.differences);
        trim(&mut self.table.anchors);
        self.table
    }
}
