//! Sets of bytes, and the classes that patterns name.

use gibbous_vm::api::locale;

#[derive(Clone, Copy, PartialEq)]
pub struct ByteSet {
    words: [u64; 4],
    pub shape: Shape,
}

/// The forms of set for which there is a faster search than testing each byte.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Only(u8),
    AllBut(u8),
    All,
    Other,
}

const fn ranges(ranges: &[(u8, u8)]) -> [u64; 4] {
    let (mut words, mut index) = ([0; 4], 0);
    while index < ranges.len() {
        let mut byte = ranges[index].0 as usize;
        while byte <= ranges[index].1 as usize {
            words[byte / 64] |= 1 << (byte % 64);
            byte += 1;
        }
        index += 1;
    }
    words
}

impl ByteSet {
    pub const EMPTY: Self = Self { words: [0; 4], shape: Shape::Other };
    pub const ALL: Self = Self { words: [u64::MAX; 4], shape: Shape::All };

    #[inline]
    fn new(words: [u64; 4]) -> Self {
        Self { words, shape: Shape::Other }
    }

    /// The same set, with its shape worked out.
    #[inline]
    pub fn classified(self) -> Self {
        let only_member = |words: [u64; 4]| {
            let index = words.iter().position(|&word| word != 0)?;
            let is_alone = words[index].is_power_of_two() && words[index + 1..].iter().all(|&word| word == 0);
            is_alone.then(|| (index as u32 * 64 + words[index].trailing_zeros()) as u8)
        };
        let shape = match self.shape {
            Shape::Other if self.words == Self::ALL.words => Shape::All,
            Shape::Other => match only_member(self.words) {
                Some(byte) => Shape::Only(byte),
                None => only_member(self.complement().words).map_or(Shape::Other, Shape::AllBut),
            },
            known => known,
        };
        Self { shape, ..self }
    }

    pub fn range(first: u8, last: u8) -> Self {
        Self::new(ranges(&[(first, last)]))
    }

    #[inline]
    pub fn only(byte: u8) -> Self {
        let word = |index| u64::from(usize::from(byte / 64) == index) << (byte % 64);
        Self { words: std::array::from_fn(word), shape: Shape::Only(byte) }
    }

    /// What `%` followed by `letter` matches.
    pub fn escaped(letter: u8, follows_locale: bool) -> Self {
        let mut class = Self::new(match letter.to_ascii_lowercase() {
            b'a' => const { ranges(&[(b'a', b'z'), (b'A', b'Z')]) },
            b'c' => const { ranges(&[(0, 31), (127, 127)]) },
            b'd' => const { ranges(&[(b'0', b'9')]) },
            b'g' => const { ranges(&[(b'!', b'~')]) },
            b'l' => const { ranges(&[(b'a', b'z')]) },
            b'p' => const { ranges(&[(b'!', b'/'), (b':', b'@'), (b'[', b'`'), (b'{', b'~')]) },
            b's' => const { ranges(&[(b' ', b' '), (b'\t', b'\r')]) },
            b'u' => const { ranges(&[(b'A', b'Z')]) },
            b'w' => const { ranges(&[(b'a', b'z'), (b'A', b'Z'), (b'0', b'9')]) },
            b'x' => const { ranges(&[(b'a', b'f'), (b'A', b'F'), (b'0', b'9')]) },
            b'z' => const { ranges(&[(0, 0)]) },
            _ => return Self::only(letter),
        });
        if follows_locale
            && locale::has_classes()
            && let Some(members) = locale::class(letter.to_ascii_lowercase())
        {
            class = members.map(Self::only).fold(Self::EMPTY, Self::union);
        }
        if letter.is_ascii_uppercase() { class.complement() } else { class }
    }

    #[inline]
    pub fn complement(self) -> Self {
        Self::new(self.words.map(|word| !word))
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self::new(std::array::from_fn(|index| self.words[index] | other.words[index]))
    }

    pub fn is_disjoint(&self, other: &Self) -> bool {
        self.words.iter().zip(other.words).all(|(ours, theirs)| ours & theirs == 0)
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.words[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// How many bytes at the start of `text` are in the set.
    #[inline(always)]
    pub fn span(&self, text: &[u8]) -> usize {
        match self.shape {
            Shape::All => None,
            Shape::AllBut(byte) => memchr::memchr(byte, text),
            _ => text.iter().position(|&byte| !self.contains(byte)),
        }
        .unwrap_or(text.len())
    }

    /// The offset of the first byte of `text` that is in the set.
    #[inline(always)]
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        match self.shape {
            Shape::Only(byte) => memchr::memchr(byte, text),
            _ => text.iter().position(|&byte| self.contains(byte)),
        }
    }
}
