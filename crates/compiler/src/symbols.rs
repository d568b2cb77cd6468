//! Numbers the distinct names and strings of a chunk, so that the rest of the compiler compares and indexes by integer.

use foldhash::fast::RandomState;
use gibbous_bytecode::{Dialect, Text};
use hashbrown::HashTable;
use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub const ENV: Symbol = Symbol(0);
    pub const SELF: Symbol = Symbol(1);
    /// The label at the end of every loop. It is a keyword, so no label of the program has this name.
    pub const BREAK: Symbol = Symbol(2);
    pub const FOR_STATE: Symbol = Symbol(3);
}

/// Enough that the tables of a short chunk never grow.
const ROOM: usize = 28;

pub struct Symbols {
    /// Each with its hash, so that growing the table touches no text.
    by_text: HashTable<(Symbol, u32)>,
    hasher: RandomState,
    texts: Vec<Text>,
    text_bytes: usize,
}

/// The table takes its positions from the low bits of a hash, and its filter from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Symbols {
    pub fn new(dialect: Dialect) -> Self {
        let (by_text, texts) = (HashTable::with_capacity(ROOM), Vec::with_capacity(ROOM));
        let mut symbols = Self { by_text, hasher: RandomState::default(), texts, text_bytes: 0 };
        for text in [dialect.environment_name(), "self", "break", "(for state)"] {
            symbols.intern(text.as_bytes());
        }
        symbols
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text);
        let hash = hasher.finish() as u32;
        let is_same = |&(symbol, own): &(Symbol, u32)| own == hash && *self.texts[symbol.0 as usize] == *text;
        if let Some(&(symbol, _)) = self.by_text.find(spread(hash), is_same) {
            return symbol;
        }
        let (symbol, text) = (Symbol(self.texts.len() as u32), Text::from(text));
        self.text_bytes += text.bytes_outside();
        self.texts.push(text);
        self.by_text.insert_unique(spread(hash), (symbol, hash), |&(_, hash)| spread(hash));
        symbol
    }

    pub fn bytes_held(&self) -> usize {
        /// An entry in each of the two tables, which may be growing, and one in each [`SymbolMap`].
        const OVERHEAD: usize = 128;
        self.text_bytes + self.texts.len() * OVERHEAD
    }

    pub fn text(&self, symbol: Symbol) -> &Text {
        &self.texts[symbol.0 as usize]
    }

    /// The text of an identifier, in a dialect where that is ASCII.
    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.text(symbol))
    }
}

/// An optional index for each symbol.
#[derive(Default)]
pub struct SymbolMap(Vec<Option<u32>>);

impl SymbolMap {
    pub fn get(&self, symbol: Symbol) -> Option<u32> {
        *self.0.get(symbol.0 as usize)?
    }

    pub fn slot(&mut self, symbol: Symbol) -> &mut Option<u32> {
        let index = symbol.0 as usize;
        if index >= self.0.len() {
            self.0.resize(index + ROOM, None);
        }
        &mut self.0[index]
    }
}
