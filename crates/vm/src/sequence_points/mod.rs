//! Sequence points: the map between optimized code and the program, one table for each piece of code.
//!
//! A point ties a native offset to a position (an instruction, in one of the functions inlined there). Points that
//! can leave the code, calls included, also stand for the next of its exits, which lead to frame states. The table
//! is a stream of variable-length deltas with a sparse index, so it is small and costs nothing until something looks.

mod varint;

use varint::{Reader, write_signed, write_unsigned};

/// One index entry for this many points: fewer makes lookups faster and tables larger.
const INDEX_INTERVAL: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub offset: u32,
    /// Which of the code's inlined functions; 0 is the outermost.
    pub function: u32,
    pub pc: u32,
    pub flags: u8,
    /// For the start of a statement, the instructions of the same function at which the next ones can start.
    pub successors: Vec<u32>,
}

impl Point {
    pub const STATEMENT: u8 = 1;
    pub const CALL_RETURN: u8 = 2;
    pub const LOOP_HEAD: u8 = 4;
    /// The offset is a return address that identifies an exit or a call.
    pub const EXIT: u8 = 8;
    /// Leaving the statement runs `__close` methods before it reaches a successor.
    pub const CLOSES: u8 = 16;
    const CHANGES_FUNCTION: u8 = 32;
    const HAS_SUCCESSORS: u8 = 64;
    /// The instruction at the offset need not follow the one before it. Only observed code says so.
    pub const JUMP_TARGET: u8 = 128;
}

/// The decoder's state before some point.
#[derive(Clone, Copy, Default)]
struct Bookmark {
    byte: u32,
    offset: u32,
    function: u32,
    pc: u32,
    exits: u32,
}

#[derive(Default)]
pub struct SequencePoints {
    bytes: Box<[u8]>,
    index: Box<[Bookmark]>,
}

impl SequencePoints {
    /// Encodes points that are in the order of their offsets.
    pub fn new(points: &[Point]) -> SequencePoints {
        let (mut bytes, mut index, mut last) = (Vec::new(), Vec::new(), Bookmark::default());
        for (number, point) in points.iter().enumerate() {
            if number % INDEX_INTERVAL == 0 {
                index.push(Bookmark { byte: bytes.len() as u32, ..last });
            }
            let changes_function = if point.function == last.function { 0 } else { Point::CHANGES_FUNCTION };
            let has_successors = if point.successors.is_empty() { 0 } else { Point::HAS_SUCCESSORS };
            bytes.push(point.flags | changes_function | has_successors);
            write_unsigned(&mut bytes, point.offset - last.offset);
            write_signed(&mut bytes, point.pc.wrapping_sub(last.pc) as i32);
            if changes_function != 0 {
                write_unsigned(&mut bytes, point.function);
            }
            if has_successors != 0 {
                write_unsigned(&mut bytes, point.successors.len() as u32);
                point
                    .successors
                    .iter()
                    .for_each(|successor| write_signed(&mut bytes, successor.wrapping_sub(point.pc) as i32));
            }
            let exits = last.exits + u32::from(point.flags & Point::EXIT != 0);
            last = Bookmark { byte: 0, offset: point.offset, function: point.function, pc: point.pc, exits };
        }
        SequencePoints { bytes: bytes.into(), index: index.into() }
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.index)
    }

    /// Each point from `start` on, with the number of exits before it.
    fn decode_from(&self, mut last: Bookmark) -> impl Iterator<Item = (Point, usize)> {
        let mut reader = Reader(&self.bytes[last.byte as usize..]);
        std::iter::from_fn(move || {
            let flags = reader.byte()?;
            last.offset += reader.unsigned()?;
            last.pc = last.pc.wrapping_add_signed(reader.signed()?);
            if flags & Point::CHANGES_FUNCTION != 0 {
                last.function = reader.unsigned()?;
            }
            let count = if flags & Point::HAS_SUCCESSORS != 0 { reader.unsigned()? } else { 0 };
            let successors = (0..count).map_while(|_| Some(last.pc.wrapping_add_signed(reader.signed()?))).collect();
            let (exits, flags) = (last.exits, flags & !(Point::CHANGES_FUNCTION | Point::HAS_SUCCESSORS));
            last.exits += u32::from(flags & Point::EXIT != 0);
            Some((
                Point { offset: last.offset, function: last.function, pc: last.pc, flags, successors },
                exits as usize,
            ))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Point> {
        self.decode_from(Bookmark::default()).map(|(point, _)| point)
    }

    /// The points up to `offset`, starting shortly before it.
    fn approach(&self, offset: u32) -> impl Iterator<Item = (Point, usize)> {
        let after = self.index.partition_point(|bookmark| bookmark.offset < offset);
        let start = self.index.get(after.saturating_sub(2)).copied().unwrap_or_default();
        self.decode_from(start).take_while(move |(point, _)| point.offset <= offset)
    }

    /// The point that governs the instruction at `offset`.
    pub(crate) fn at(&self, offset: u32) -> Option<Point> {
        self.approach(offset).last().map(|(point, _)| point)
    }

    /// The point that an interrupt at `offset` counts for. A processor stops after the instruction that it has waited
    /// for, so that is the one before, where it is known.
    pub(crate) fn interrupted_at(&self, offset: u32) -> Option<Point> {
        let is_target = |point: &Point| point.offset == offset && point.flags & Point::JUMP_TARGET != 0;
        let candidates = self.approach(offset).map(|(point, _)| point);
        candidates.filter(|point| point.offset < offset || is_target(point)).last()
    }

    /// The number of the exit whose return address is at `offset`.
    pub fn exit_at(&self, offset: u32) -> Option<usize> {
        self.approach(offset)
            .find(|(point, _)| point.offset == offset && point.flags & Point::EXIT != 0)
            .map(|(_, exit)| exit)
    }

    /// The offsets of the code for an instruction of an inlined function.
    pub fn offsets_of(&self, function: u32, pc: u32) -> impl Iterator<Item = u32> {
        self.iter().filter(move |point| (point.function, point.pc) == (function, pc)).map(|point| point.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_agree_with_a_plain_list() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut offset = 0;
            let mut new_point = |_| {
                offset += random.u32(1..400);
                let successors = (0..random.u8(..3)).map(|_| random.u32(..70_000)).collect();
                Point {
                    offset,
                    function: random.u32(..3),
                    pc: random.u32(..70_000),
                    flags: random.u8(..) & !(Point::CHANGES_FUNCTION | Point::HAS_SUCCESSORS),
                    successors,
                }
            };
            let points: Vec<Point> = (0..length).map(&mut new_point).collect();
            let table = SequencePoints::new(&points);
            assert_eq!(table.iter().collect::<Vec<_>>(), points);
            for (index, point) in points.iter().enumerate() {
                assert_eq!(table.at(point.offset).as_ref(), Some(point));
                assert_eq!(table.at(point.offset - 1).as_ref(), index.checked_sub(1).map(|before| &points[before]));
                let blamed = if point.flags & Point::JUMP_TARGET != 0 { point.offset } else { point.offset - 1 };
                assert_eq!(table.interrupted_at(point.offset), table.at(blamed));
                assert!(table.offsets_of(point.function, point.pc).any(|offset| offset == point.offset));
                let exits = points[..index].iter().filter(|point| point.flags & Point::EXIT != 0).count();
                assert_eq!(table.exit_at(point.offset), (point.flags & Point::EXIT != 0).then_some(exits));
            }
        }
    }
}
